"""Runs the built programs on loopback, and ends every process that it started."""

import contextlib
import json
import os
import random
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SHERD_BUILD", ROOT / "build")).resolve()


def free_base_port():
    """The first of 100 free ports, below the kernel's ephemeral range."""
    for base in random.SystemRandom().sample(range(11000, 32000, 100), 50):
        with contextlib.suppress(OSError):
            for port in range(base, base + 100):
                for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                    with socket.socket(type=kind) as probe:
                        probe.bind(("127.0.0.1", port))
            return base
    raise OSError("no 100 consecutive free ports")


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.02)
    return result


def sherd(*arguments):
    return subprocess.run([BUILD / "sherd", *map(str, arguments)], capture_output=True, text=True, timeout=60)


def connect(port, **options):
    """A client that never retries."""
    return redis.Redis("127.0.0.1", port, retry=Retry(NoBackoff(), 0), socket_timeout=60, **options)


def await_serving(port, **options):
    def serves():
        with contextlib.suppress(redis.RedisError), connect(port, **options) as probe:
            return probe.exists("probe") == 0

    eventually(serves)
    return connect(port, **options)


class Processes:
    def __init__(self, folder):
        self.folder = folder
        self.running = {}

    def start(self, name, *command, **options):
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options
            )
        return self.running[name]

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def stop(self, name):
        """SIGTERM; returns the exit code."""
        self.running[name].terminate()
        code = self.running[name].wait(30)
        del self.running[name]
        return code

    def kill(self, *names):
        victims = [self.running.pop(name) for name in names]
        ended = [victim.args for victim in victims if victim.poll() is not None]
        for victim in victims:
            victim.kill()
        for victim in victims:
            victim.wait()
        assert not ended, "ended by itself"


@contextlib.contextmanager
def scratch_processes():
    """For a script. Tests have the `processes` fixture."""
    with tempfile.TemporaryDirectory() as scratch:
        started = Processes(Path(scratch))
        try:
            yield started
        finally:
            started.kill(*started.running)


class Cluster:
    """Laid out by `sherd init`; its nodes are started and killed one by one."""

    def __init__(self, processes, *flags, password=False):
        self.processes = processes
        self.base_port = free_base_port()
        self.folder = processes.folder / "a cluster"
        done = sherd(
            "init", self.folder, "--base-port", self.base_port, *flags, *([] if password else ["--no-password"])
        )
        assert done.returncode == 0, done.stderr
        self.names = sorted(config.parent.name for config in self.folder.glob("*/node.toml"))
        self.options = {"password": (self.folder / "password").read_text().strip()} if password else {}
        self.settings = {name: [] for name in self.names}
        self.bundles = {}

    def command(self, name, *settings):
        overrides = [word for setting in (*self.settings[name], *settings) for word in ("--set", setting)]
        return [BUILD / "sherd-node", "--config", self.bundle(name) / "node.toml", *overrides]

    def bundle(self, name):
        return self.bundles.get(name, self.folder / name)

    def start(self, *names):
        for name in names or self.names:
            self.processes.start(name, *self.command(name))
        return self

    def refusal(self, name, *settings):
        """What a node that must not start says."""
        done = subprocess.run(self.command(name, *settings), capture_output=True, text=True, timeout=30)
        assert done.returncode == 1, done.stderr
        return done.stderr

    def resp_port(self, name):
        return self.base_port + int(name[1:]) - 1

    def control_port(self, name):
        return self.base_port + 32 + self.names.index(name)

    def data_port(self, name):
        return self.base_port + 64 + self.names.index(name)

    def client(self, name="t1", **options):
        return await_serving(self.resp_port(name), **self.options, **options)

    def status(self):
        return json.loads(sherd("status", "--cluster", self.folder, "--json").stdout)

    def attempt(self, *words):
        return sherd(*words, "--cluster", self.folder)

    def admin(self, *words):
        """The JSON of a command that must succeed."""
        done = self.attempt(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def refused(self, *words, code=1):
        done = self.attempt(*words, "--json")
        assert done.returncode == code, done.stdout + done.stderr
        assert json.loads(done.stdout)["error"] in done.stderr
        return done.stderr

    def take_in(self, verb, name, *flags):
        """`sherd member add` or `replace`, with the start of the new node in between."""
        self.bundles[name] = Path(self.admin("member", verb, name, *flags, "--prepare")["bundle"])
        self.settings.setdefault(name, [])
        self.start(name)
        return self.admin("member", verb, name, *flags)

    def node(self, name):
        return next(node for node in self.status()["nodes"] if node["name"] == name)

    def await_caught_up(self):
        def caught_up():
            status = self.status()
            nodes = [node for node in status["nodes"] if node["name"] in self.processes.running]
            return status["leader"] and len({node.get("committed") for node in nodes}) == 1

        eventually(caught_up, 60)
