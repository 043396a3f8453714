"""Concurrent clients that record what they asked and were told, and the Porcupine checker that judges the record."""

import contextlib
import functools
import itertools
import json
import random
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, ROOT

COMMANDS = {"get": "GET", "set": "SET", "swap": "SET", "incr": "INCR", "del": "DEL"}
# A large value is its number over and over, so that it spans many datagrams and any wrong byte shows.
LARGE_DIGITS, LARGE_REPEATS = 16, 2500


@functools.cache
def checker():
    program = BUILD / "tests/check_history"
    subprocess.run(["go", "build", "-buildvcs=false", "-o", program], cwd=ROOT / "tests/faults", check=True)
    return program


def assert_linearizable(history, timeout="60s"):
    text = "\n".join(map(json.dumps, history))
    done = subprocess.run([checker(), "-timeout", timeout], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def value_of(key, number):
    return b"%0*d" % (LARGE_DIGITS, number) * LARGE_REPEATS if key.startswith("large") else b"%d" % number


def exchange(stream, name, key, argument):
    """The outcome and the reply, as the checker takes them. Raises OSError if the connection drops."""
    words = [COMMANDS[name].encode(), key.encode()]
    words += [value_of(key, argument)] * (name in ("set", "swap")) + [b"GET"] * (name == "swap")
    stream.sendall(b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(word), word) for word in words))
    with stream.makefile("rb") as replies:
        line = replies.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError
        if line.startswith((b"-NOQUORUM", b"-UNCERTAIN")):
            return "never" if line.startswith(b"-NOQUORUM") else "maybe", 0
        if line in (b"+OK\r\n", b"$-1\r\n"):
            return "ok", 0
        assert line[:1] in b":$", line
        if line.startswith(b":"):
            return "ok", int(line[1:])
        value = replies.read(int(line[1:]) + 2)
    if not value.endswith(b"\r\n"):
        raise ConnectionError
    number = int(value[:LARGE_DIGITS])
    assert value[:-2] == value_of(key, number), f"{key} holds bytes that nobody wrote"
    return "ok", number


class Clients:
    """While entered, runs some clients on each of `nodes`. `dial(node)` returns a connected socket."""

    def __init__(self, nodes, dial, seed, each=3):
        self.homes = nodes * each
        self.dial = dial
        self.seed = seed
        self.history = []
        # Far enough apart that no run of INCR leads from one to the next.
        self.numbers = itertools.count(1_000_000, 1_000_000)
        self.began = time.monotonic()
        self.stopping = threading.Event()
        self.pool = ThreadPoolExecutor(len(self.homes))

    def __enter__(self):
        self.runs = [self.pool.submit(self.run, client) for client in range(len(self.homes))]
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.pool.shutdown()
        for run in self.runs:
            run.result()

    def perform(self, stream, client, name, key):
        record = {"client": client, "name": name, "key": key, "argument": next(self.numbers), "outcome": "maybe"}
        record["call"] = time.monotonic_ns()
        try:
            record["outcome"], record["reply"] = exchange(stream, name, key, record["argument"])
        finally:
            record["return"] = time.monotonic_ns()
            self.history.append(record)
        return record["outcome"]

    def run(self, client):
        chance = random.Random(f"{self.seed} {client}")
        while not self.stopping.wait(0.05):
            with contextlib.suppress(OSError), self.dial(self.homes[client]) as stream:
                while not self.stopping.wait(chance.uniform(0, 0.01)):
                    self.perform(stream, client, *self.choose(chance, reads_only=client < len(set(self.homes))))

    def choose(self, chance, reads_only):
        # The search is exponential in one key's uncertain writes, so writers move on to new keys. Those that they
        # leave keep the last writes before each fault in evidence.
        period = int(time.monotonic() - self.began)
        key = f"{chance.choice(['a', 'a', 'a', 'b', 'b', 'b', 'large'])}:"
        # A client that only reads is not held up by a write, so it goes on asking a leader that has been cut off.
        if reads_only:
            return "get", key + str(period if chance.random() < 0.8 else chance.randint(0, period))
        names = ["get", "set", "swap", "del"] + ["incr"] * (0 if key == "large:" else 4)
        return chance.choice(names), key + str(period)

    def all_served_since(self, moment_ns):
        """Whether every node has acknowledged a write that was sent after that moment."""
        for run in self.runs:
            assert not run.done(), run.result()
        recent = [record for record in self.history if record["call"] > moment_ns and record["outcome"] == "ok"]
        return {self.homes[record["client"]] for record in recent if record["name"] != "get"} == set(self.homes)

    def failures(self):
        return [record for record in self.history if record["outcome"] != "ok"]

    def read_everything(self):
        with self.dial(self.homes[0]) as stream:
            for key in sorted({record["key"] for record in self.history}):
                assert any(self.perform(stream, 0, "get", key) == "ok" for _ in range(30)), f"cannot read {key}"
