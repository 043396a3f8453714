"""Stands between a client and a node on loopback, and does to chosen commands what a network or a node might."""

import contextlib
import socket
import threading

# The node echoes a marker in the refused command's turn. They are all of one length.
MARKERS = {"refuse": b"refuse-me", "full": b"disk-full"}
REFUSALS = {b"refuse-me": b"-NOQUORUM not applied\r\n", b"disk-full": b"-NOQUORUM the disks are full\r\n"}
LOSS = b"lose-me"


def encode(*words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words)


class Proxy:
    """`judge` is given each command's words, and says None, or:

    "refuse"  the node never sees it, and the reply is NOQUORUM
    "full"    the same, and the reply blames the disks
    "cut"     the node runs it, and then the connection ends without that reply or any still on its way
    "swallow" the node never sees it or what follows, and the connection stays open
    """

    def __init__(self, port, judge=lambda words: None, on_cut=lambda: None):
        self.port, self.judge, self.on_cut = port, judge, on_cut
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.sockets = []
        self.commands = []
        self.threads = []
        self.spawn(self.accept)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.hang_up(self.listener)
        self.threads[0].join()
        self.hang_up(*self.sockets)
        for thread in self.threads:
            thread.join()
        for each in (self.listener, *self.sockets):
            each.close()

    def spawn(self, work, *arguments):
        def run():
            with contextlib.suppress(OSError, ValueError):
                work(*arguments)
            self.hang_up(*arguments[:2])

        self.threads.append(threading.Thread(target=run))
        self.threads[-1].start()

    @staticmethod
    def hang_up(*sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def accept(self):
        while True:
            pair = (self.listener.accept()[0], socket.create_connection(("127.0.0.1", self.port)))
            for each in pair:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.sockets += pair
            muted = threading.Event()
            self.spawn(self.carry_commands, *pair, muted)
            self.spawn(self.carry_replies, *pair, muted)

    def carry_commands(self, client, node, muted):
        with client.makefile("rb") as source:
            while True:
                words = [source.read(int(source.readline()[1:]) + 2)[:-2] for _ in range(int(source.readline()[1:]))]
                self.commands.append(words)
                verdict = self.judge(words)
                if verdict == "cut":
                    muted.set()
                    node.sendall(encode(*words) + encode(b"ECHO", LOSS))
                elif verdict != "swallow":
                    node.sendall(encode(b"ECHO", MARKERS[verdict]) if verdict in MARKERS else encode(*words))
                    continue
                source.read()
                return

    def carry_replies(self, client, node, muted):
        with node.makefile("rb") as source:
            for line in source:
                if line == b"$%d\r\n" % len(MARKERS["refuse"]):
                    body = source.readline()
                    line = REFUSALS.get(body[:-2], line + body)
                if line == LOSS + b"\r\n":
                    self.on_cut()
                    return
                if not muted.is_set():
                    client.sendall(line)
