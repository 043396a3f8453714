"""A Redis connection that keeps each reply's exact shape, and a redis-server to compare with."""

import contextlib
import os
import socket

from harness import eventually, free_base_port

AGGREGATES = {"*": 1, "~": 1, ">": 1, "%": 2}
NULLS = (("$", None), ("*", None), ("_", b""))


def word_of(argument):
    return argument if isinstance(argument, bytes) else str(argument).encode()


def encode(words):
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in map(word_of, words))


def leaves(reply):
    """Its strings and numbers in order, whatever the protocol version."""
    if isinstance(reply[1], list):
        return [leaf for part in reply[1] for leaf in leaves(part)]
    return [None if reply in NULLS else reply[1]]


class Wire:
    """A reply is a pair: its type's character, and bytes, a list of replies or None."""

    def __init__(self, port, version=2):
        self.socket = socket.create_connection(("127.0.0.1", port), 90)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.input = self.socket.makefile("rb")
        if version == 3:
            assert self.ask("HELLO", 3)[0] == "%"

    def close(self):
        self.input.close()
        self.socket.close()

    def send(self, commands):
        self.socket.sendall(b"".join(map(encode, commands)))

    def read(self):
        line = self.input.readline()
        assert line.endswith(b"\r\n"), f"the connection ended at {line}"
        kind, text = chr(line[0]), line[1:-2]
        if kind in "$=":
            return kind, None if text == b"-1" else self.input.read(int(text) + 2)[:-2]
        if kind in AGGREGATES:
            return kind, None if text == b"-1" else [self.read() for _ in range(int(text) * AGGREGATES[kind])]
        return kind, text

    def ask(self, *words):
        self.socket.sendall(encode(words))
        return self.read()

    def get(self, *words):
        """The leaves of a reply that must be no error."""
        reply = self.ask(*words)
        assert reply[0] != "-", (words, reply)
        return leaves(reply)


def start_redis(processes, name="redis"):
    """Returns its port. It has Sherd's limit on values, sorts text by bytes, and ends short waits on time."""
    port = free_base_port()
    settings = {"port": port, "bind": "127.0.0.1", "save": "", "proto-max-bulk-len": "64mb", "hz": 500}
    settings["enable-debug-command"] = "local"
    flags = [word for key, value in settings.items() for word in (f"--{key}", value)]
    processes.start(name, "redis-server", *flags, cwd=processes.folder, env={**os.environ, "LC_ALL": "C"})

    def listens():
        with contextlib.suppress(ConnectionError), contextlib.closing(Wire(port)) as wire:
            return wire.ask("PING") == ("+", b"PONG")

    eventually(listens)
    return port
