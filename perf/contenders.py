"""The five stores that the evaluation compares, and the load generator for each."""

import contextlib
import json
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import lab
from stores import LOOPBACK, Etcd, Host, Redis, Sherd, Store, find_etcd, settled_leader

PLAIN, SHAMIR, SSMS, ETCD, REDIS = EVERYONE = ("Plain", "Shamir", "SSMS", "etcd", "Redis")
ETCD_BENCH = lab.BUILD / "perf/etcd_bench"
KEYS = 1000
# etcd keeps every version of a key, and long windows of large values would fill its default 2 GiB.
ETCD_OPTIONS = (f"--quota-backend-bytes={8 << 30}",)

# One of the `runs` in the JSON of `sherd bench`.
Run = dict[str, Any]


@dataclass(frozen=True)
class Load:
    ramp_seconds: float
    window_seconds: float
    value_bytes: int = 50
    # Poisson arrivals a second, over ten connections. Without it, a closed loop.
    rate: int | None = None
    timeout_seconds: float = 10
    interval_seconds: float = 0.1
    # The closed loop's connections, pipeline and reads.
    closed: Mapping[str, int] = field(default_factory=lambda: {"connections": 1})
    keys: int = KEYS
    # Flags that only `sherd bench` takes.
    extra: tuple[str, ...] = ()

    def flags(self) -> list[str]:
        times = {
            "ramp": self.ramp_seconds,
            "duration": self.window_seconds,
            "timeout": self.timeout_seconds,
            "interval": self.interval_seconds,
        }
        flags = [f"--{name}={round(seconds * 1000)}ms" for name, seconds in times.items()]
        flags += [f"--sizes={self.value_bytes}", f"--keys={self.keys}", *self.extra]
        loop = {"rate": self.rate, "connections": 10} if self.rate else self.closed
        return [*flags, *(f"--{name}={number}" for name, number in loop.items())]


class Contender:
    def __init__(self, name: str, store: Store) -> None:
        self.name, self.store = name, store
        # What `sherd bench` says of this machine.
        self.hardware: Any = None

    def generator(self, members: Sequence[str]) -> list[str]:
        address = "--address=" + ",".join("{}:{}".format(*self.store.addresses[name]) for name in members)
        if isinstance(self.store, Etcd):
            return [str(ETCD_BENCH), address]
        command = [str(lab.BUILD / "sherd"), "bench", address, "--json=-"]
        if isinstance(self.store, Sherd) and self.store.password_file:
            command.append(f"--password-file={self.store.password_file}")
        return command

    def measure(
        self, load: Load, meanwhile: Callable[[], None] | None = None, until: Callable[[], None] | None = None
    ) -> Run:
        """Loads the leader. If something is to happen meanwhile, the generator may use the other members too.

        The window ends early once `until` returns.
        """
        leader = settled_leader(self.store)
        others = [name for name in self.store.addresses if name != leader and meanwhile]
        command = [*lab.TIED, *self.generator([leader, *others]), *load.flags()]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as process:
            try:
                assert process.stderr
                # Each generator first speaks once it has connected.
                greeting = process.stderr.readline()
                if meanwhile:
                    meanwhile()
                if until:
                    until()
                    process.send_signal(signal.SIGINT)
                output, complaints = process.communicate(timeout=load.window_seconds + 120)
            finally:
                process.kill()
        # The exit status is no guide: an overload that fails every request is a result too.
        report = json.loads(output or "{}")
        if not report.get("runs"):
            raise SystemExit(f"cannot load {self.name}: {(greeting + complaints).decode(errors='replace')[-1000:]}")
        self.hardware = report.get("hardware")
        # What it has left to do must not slow the next contender down.
        settled_leader(self.store)
        return dict(report["runs"][0])


def layout(name: str, keyspaces: int) -> list[str]:
    """The paper's n=5, Q1=4 and Q2=3. That many nodes hold the keyspace and may lead; the others only store."""
    if name == PLAIN:
        followers = " ".join(f"t{number}" for number in range(keyspaces + 1, 6))
        flags = f"--trusted 5 --untrusted 0 --threshold 1 --store-only {followers}"
    else:
        flags = f"--trusted {keyspaces} --untrusted {5 - keyspaces} --threshold 2 --scheme {name.lower()}"
        flags += " --accept-site-loss" * (keyspaces > 1)
    return f"{flags} --q1 4 --q2 3".split()


@contextlib.contextmanager
def running(names: Sequence[str], hosts: Sequence[Host] = (), keyspaces: int = 1) -> Iterator[list[Contender]]:
    """Fresh stores, all serving. With five hosts, each store has one member on each, and Redis is on the first."""
    with contextlib.ExitStack() as cleanup:
        contenders = []
        for name in names:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sherd-perf-")))
            store: Store
            if name == ETCD:
                store = Etcd(find_etcd(), folder, ETCD_OPTIONS, hosts)
            elif name == REDIS:
                store = Redis(folder, hosts[0] if hosts else LOOPBACK)
            else:
                store = Sherd(folder, layout(name, keyspaces), hosts)
            cleanup.enter_context(store.members.started())
            contenders.append(Contender(name, store))
        for contender in contenders:
            settled_leader(contender.store)
        yield contenders
