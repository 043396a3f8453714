"""Starts the servers that a benchmark compares, on loopback, and stops them again."""

import contextlib
import os
import random
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("SHERD_BUILD", Path(__file__).resolve().parents[1] / "build")).resolve()
DURABLE_REDIS = ("--appendonly", "yes", "--appendfsync", "always", "--save", "")
# Put before a command, this ends it with the benchmark, even after kill -9.
TIED = ("setpriv", "--pdeathsig", "KILL")

# No range is given out twice: its servers may not be up yet, or may be in another namespace.
untried_ports = random.sample(range(11000, 32000, 100), 210)


@dataclass
class Server:
    port: int
    process: subprocess.Popen[bytes]
    folder: Path

    def children(self) -> list[int]:
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def free_ports() -> int:
    """The first of 100 free ports."""
    while untried_ports:
        base = untried_ports.pop()
        with contextlib.suppress(OSError):
            for port in range(base, base + 100):
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            return base
    raise OSError("no 100 consecutive free ports")


def takes_a_write(port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 10) as client:
        client.sendall(b"SET ready 1\r\n")
        return client.recv(5) == b"+OK\r\n"
    return False


@contextlib.contextmanager
def serve(*command: str) -> Iterator[Server]:
    """In the command, {port} and {folder} stand for a free port and an empty folder."""
    port = free_ports()
    with tempfile.TemporaryDirectory(prefix="sherd-perf-") as folder:
        words = [word.format(port=port, folder=folder) for word in command]
        with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
            try:
                deadline = time.monotonic() + 30
                while not takes_a_write(port):
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise SystemExit(f"{' '.join(words)} did not start to serve")
                    time.sleep(0.05)
                yield Server(port, process, Path(folder))
            finally:
                process.terminate()


def sherd(net: str, *layout: str) -> contextlib.AbstractContextManager[Server]:
    return serve(str(BUILD / "sherd"), "dev", "--dir", "{folder}", "--base-port", "{port}", "--net", net, *layout)


def durable_redis() -> contextlib.AbstractContextManager[Server]:
    return serve("redis-server", "--bind", "127.0.0.1", "--port", "{port}", "--dir", "{folder}", *DURABLE_REDIS)
