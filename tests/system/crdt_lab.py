"""A cluster with dealers on its replicas, a relay that can lose answers, and an editor of a stopped node's journal."""

import contextlib
import itertools
import select
import socket
import threading

from harness import BUILD, Cluster, eventually
from raw_resp import Wire


class Refused(Exception):
    pass


def value_of(reply):
    kind, content = reply
    if isinstance(content, list):
        return sorted(map(value_of, content))
    if kind == "-":
        return Refused(content.decode())
    return int(content) if kind == ":" else content.decode() if kind == "+" else content


class Client(Wire):
    """Arrays are sorted. A call raises an error reply, and a pipeline returns it."""

    def __init__(self, port, version=2):
        super().__init__(port, version)
        self.port = port

    def __call__(self, *words):
        if isinstance(value := value_of(self.ask(*words)), Refused):
            raise value
        return value

    def replies(self, count):
        return [value_of(self.read()) for _ in range(count)]

    def pipeline(self, commands):
        self.send(commands)
        return self.replies(len(commands))

    def facts(self):
        return dict(line.split(":", 1) for line in self("INFO").decode().split() if ":" in line)


class Site:
    def __init__(self, processes, *settings):
        self.processes = processes
        self.cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3)
        self.cluster.settings = {name: list(settings) for name in self.cluster.names}
        self.cluster.start()
        self.ports = itertools.count(self.cluster.base_port + 2)

    def dealer(self, replica=None, folder=None, deadline="60s", bits=2048):
        """A client of a new dealer that has said that it is ready."""
        port = next(self.ports)
        flags = ["--cluster", folder or self.cluster.folder, "--port", port, "--deadline", deadline]
        flags += ["--replica", replica] * bool(replica) + ["--paillier-bits", bits] * bool(replica and bits)
        self.processes.start(f"dealer{port}", BUILD / "sherd", "dealer", *flags)
        eventually(lambda: "Dealing for" in self.processes.log(f"dealer{port}"), 60)
        return Client(port)

    def only(self, *names):
        """Those nodes run from now on, and they have been killed since any other did."""
        self.processes.kill(*(name for name in self.cluster.names if name in self.processes.running))
        if names:
            self.cluster.start(*names)

    def journal(self, name):
        return sorted((self.cluster.bundle(name) / "data").glob("crdt.log-*"))


class Relay:
    """Passes connections on to a port. While `deaf` is set, what comes back is lost."""

    def __init__(self, target):
        self.target = target
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.deaf = self.stopping = False
        self.thread = threading.Thread(target=self.serve)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        self.thread.join()

    def serve(self):
        others, far_ends = {}, set()
        while not self.stopping:
            for end in select.select([self.listener, *others], [], [], 0.05)[0][:1]:
                if end is self.listener:
                    near = end.accept()[0]
                    try:
                        far = socket.create_connection(("127.0.0.1", self.target))
                        others |= {near: far, far: near}
                        far_ends.add(far)
                    except OSError:
                        near.close()
                    continue
                with contextlib.suppress(OSError):
                    if data := end.recv(1 << 16):
                        if not (self.deaf and end in far_ends):
                            others[end].sendall(data)
                        continue
                for each in (others[end], end):
                    del others[each]
                    each.close()
        for end in (self.listener, *others):
            end.close()


SECTOR, PAYLOAD, CHECKED = 512, 492, 508


def crc_change(change):
    """What XORing those bytes into a sector does to its CRC32C."""
    state = 0
    for byte in change.ljust(CHECKED, b"\0"):
        state ^= byte
        for _ in range(8):
            state = state >> 1 ^ 0x82F63B78 * (state & 1)
    return state


@contextlib.contextmanager
def editing(path):
    """Gives a log file's payload, as in docs/disk-format.md, and writes it back with checksums that hold."""
    whole = bytearray(path.read_bytes())
    payload = bytearray().join(whole[start : start + PAYLOAD] for start in range(0, len(whole), SECTOR))
    yield payload
    for number, start in enumerate(range(0, len(whole), SECTOR)):
        old, new = whole[start : start + PAYLOAD], payload[number * PAYLOAD : (number + 1) * PAYLOAD]
        if old != new:
            crc = int.from_bytes(whole[start + CHECKED : start + SECTOR], "little")
            crc ^= crc_change(bytes(one ^ other for one, other in zip(old, new, strict=True)))
            whole[start : start + PAYLOAD] = new
            whole[start + CHECKED : start + SECTOR] = crc.to_bytes(4, "little")
    path.write_bytes(whole)


def ciphertexts(payload, size):
    """Where the byte strings of that size are whose start looks random."""
    places, start = [], 0
    while (start := payload.find(size.to_bytes(4, "little"), start) + 4) >= 4:
        if len(set(payload[start : start + 16])) > 10:
            places.append(slice(start, start + size))
    return places
