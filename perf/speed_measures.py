"""How each row of the speed table is measured. docs/performance.md gives the same methods in words."""

import contextlib
import csv
import functools
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import lab
from bridge import Bridge
from contenders import ETCD, PLAIN, REDIS, SHAMIR, SSMS, Contender, Load, Run, layout, running
from stores import Sherd, settled_leader

# Sherd's figure and its peer's, taken next to each other.
Pair = tuple[float, float]
# By kind of data port, or under ALONE if none is involved.
Pairs = dict[str, list[Pair]]
ALONE = "alone"

SATURATING = {"connections": 50, "pipeline": 64}
KEPT_KEYS = "5beed0000000"
LONGEST_ROUND_SECONDS = 600


@dataclass(frozen=True)
class Setting:
    nets: tuple[str, ...]
    pairs: int
    # Scales the windows, and the sizes of the large keyspaces.
    scale: float = 1

    def load(self, seconds: float, **shape: int) -> Load:
        return Load(0.2 * self.scale, seconds * self.scale, closed=shape)


def alternate(turns: Mapping[str, Callable[[], float]], rounds: int, warm_up: bool = True) -> dict[str, list[float]]:
    """Every other round runs backwards, so that a drift in the machine's speed favours nobody."""
    figures: dict[str, list[float]] = {name: [] for name in turns}
    for number in range(-warm_up, rounds):
        for name in reversed(list(turns)) if number % 2 else turns:
            figure = turns[name]()
            if number >= 0:
                figures[name].append(figure)
    return figures


def in_pairs(ours: Callable[[], float], peer: Callable[[], float], rounds: int, warm_up: bool = True) -> list[Pair]:
    figures = alternate({"ours": ours, "peer": peer}, rounds, warm_up)
    return list(zip(figures["ours"], figures["peer"], strict=True))


@contextlib.contextmanager
def cluster(name: str, net: str, bridged: bool = False) -> Iterator[tuple[Contender, Bridge | None]]:
    """A fresh Sherd that is serving. Kernel UDP is on loopback, unless it is asked to cross a bridge."""
    with contextlib.ExitStack() as cleanup:
        store = Sherd(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sherd-perf-"))), layout(name, 1))
        bridge = Bridge(cleanup, list(store.members.commands), net) if bridged or net != "udp" else None
        for node, (_, command) in store.members.commands.items():
            command += bridge.flags[node] if bridge else []
        cleanup.enter_context(store.members.started())
        settled_leader(store)
        yield Contender(f"{name} on {net}", store), bridge


def flawless(contender: Contender, load: Load, until: Callable[[], None] | None = None) -> Run:
    run = contender.measure(load, until=until)
    # One stall of the disk can outlast a window of --short, and a closed loop then sends or ends nothing in it.
    while not (run["offered"] and run["throughput_per_s"]) and not run["first_error"] and load.window_seconds < 0.4:
        load = replace(load, window_seconds=4 * load.window_seconds)
        run = contender.measure(load, until=until)
    # An open loop that is ended early leaves unsent what had just become due.
    excused = run["errors"]["unsent"] if until else 0
    if run["first_error"] or run["ok"] + excused != run["offered"] or not run["ok"]:
        raise SystemExit(f"{contender.name} served {run['ok']} of {run['offered']} requests: {run['first_error']}")
    return run


def rate(load: Load) -> Callable[[Contender], float]:
    return lambda contender: float(flawless(contender, load)["throughput_per_s"])


def against(peer: str, setting: Setting, figure: Callable[[Contender], float], rounds: int) -> Pairs:
    """The peer's turn is between those of the two ports, so it is next to both."""
    with contextlib.ExitStack() as cleanup:
        contenders = [(net, cleanup.enter_context(cluster(SHAMIR, net))[0]) for net in setting.nets]
        contenders.insert(1, (peer, cleanup.enter_context(running([peer]))[0]))
        figures = alternate({name: functools.partial(figure, contender) for name, contender in contenders}, rounds)
    return {net: list(zip(figures[net], figures[peer], strict=True)) for net in setting.nets}


def against_plain(scheme: str, setting: Setting, load: Load, rounds: int) -> Pairs:
    found = {}
    for net in setting.nets:
        with cluster(scheme, net) as (shared, _), cluster(PLAIN, net) as (plain, _):
            found[net] = in_pairs(functools.partial(rate(load), shared), functools.partial(rate(load), plain), rounds)
    return found


def pipelined_writes(setting: Setting) -> Pairs:
    def benchmark(contender: Contender) -> float:
        port = contender.store.addresses[settled_leader(contender.store)][1]
        options = f"-p {port} -t set -d 50 -r 100000 -c 50 -P 64 -n {round(960_000 * setting.scale)} --csv"
        output = subprocess.check_output([*lab.TIED, "redis-benchmark", *options.split()], text=True, timeout=300)
        return float(next(csv.DictReader(output.splitlines()))["rps"])

    return against(REDIS, setting, benchmark, setting.pairs)


def writes_in_flight(setting: Setting) -> Pairs:
    return against(ETCD, setting, rate(setting.load(2, connections=10, pipeline=100)), setting.pairs)


def lone_write(setting: Setting) -> Pairs:
    load = setting.load(0.5, connections=1)
    return against(ETCD, setting, lambda contender: flawless(contender, load)["latency_us"]["p50"], 2 * setting.pairs)


def reads_in_flight(setting: Setting) -> Pairs:
    return against(ETCD, setting, rate(setting.load(1, connections=4, pipeline=64, reads=100)), setting.pairs)


def shamir_capacity(setting: Setting) -> Pairs:
    # The difference is far smaller than the noise of one pair.
    return against_plain(SHAMIR, setting, setting.load(0.4, **SATURATING), 5 * setting.pairs)


def ssms_throughput(setting: Setting) -> Pairs:
    load = replace(setting.load(1, connections=8, pipeline=4), value_bytes=100_000, keys=100)
    return against_plain(SSMS, setting, load, setting.pairs)


@functools.cache
def dealing_rounds() -> dict[str, list[Pair]]:
    found: dict[str, list[Pair]] = {}
    for line in subprocess.check_output([lab.BUILD / "perf/deal_bench"], text=True, timeout=300).splitlines():
        name, ours, peer = line.rsplit(maxsplit=2)
        found.setdefault(name, []).append((float(ours) / 1e6, float(peer) / 1e6))
    return found


def dealing(name: str) -> Callable[[Setting], Pairs]:
    return lambda _: {ALONE: dealing_rounds()[name]} if name in dealing_rounds() else {}


class Filled:
    """A cluster whose keys are all present. Each turn lasts from the end of one snapshot to the end of the next."""

    def __init__(self, contender: Contender, keys: int, setting: Setting) -> None:
        self.contender = contender
        kept = (f"--keep={KEPT_KEYS}",)
        self.load = Load(0, LONGEST_ROUND_SECONDS, closed=SATURATING, keys=round(keys * setting.scale), extra=kept)
        flawless(contender, replace(self.load, window_seconds=0.1, extra=(*kept, "--fill")))
        self.one_round(self.load)

    def floor(self) -> int:
        assert isinstance(self.contender.store, Sherd)
        return self.contender.store.floor()

    def one_round(self, load: Load) -> Run:
        before = self.floor()

        def await_snapshot() -> None:
            deadline = time.monotonic() + LONGEST_ROUND_SECONDS
            while self.floor() == before:
                if time.monotonic() > deadline:
                    raise SystemExit(f"{self.contender.name} took no snapshot")
                time.sleep(0.25)

        return flawless(self.contender, load, await_snapshot)

    def measure_capacity(self) -> float:
        return float(self.one_round(self.load)["throughput_per_s"])


def tail_of(run: Run) -> Pair:
    """Behind a growing backlog, p99 is only about twice p50. So a load that was not sustained has no finite tail."""
    latency = run["latency_us"]
    return latency["p99"] if run["sustained"] else math.inf, latency["p50"]


def tail(setting: Setting) -> Pairs:
    found: Pairs = {}
    for net in setting.nets:
        with cluster(SHAMIR, net) as (contender, _):
            filled = Filled(contender, 1_000_000, setting)
            for _ in range(setting.pairs):
                half = round(filled.measure_capacity() / 2)
                found.setdefault(net, []).append(tail_of(filled.one_round(replace(filled.load, rate=half))))
    return found


def many_keys(setting: Setting) -> Pairs:
    found = {}
    for net in setting.nets:
        with cluster(SHAMIR, net) as (first, _), cluster(SHAMIR, net) as (second, _):
            many, few = Filled(first, 10_000_000, setting), Filled(second, 1_000_000, setting)
            found[net] = in_pairs(many.measure_capacity, few.measure_capacity, setting.pairs, warm_up=False)
    return found


def lossy_rate(contender: Contender, bridge: Bridge, load: Load, percent: int) -> float:
    bridge.lose(percent)
    figure = rate(load)(contender)
    seen, lost = bridge.counts()
    if seen < figure * load.window_seconds * load.value_bytes / 1000:
        raise SystemExit(f"the bridge saw only {seen} datagrams, so the kernel has joined some")
    # Six standard deviations.
    if abs(lost - seen * percent / 100) > 6 * (seen * percent / 100) ** 0.5:
        raise SystemExit(f"the bridge lost {lost} of {seen} datagrams, and not {percent}%")
    return figure


def packet_loss(setting: Setting) -> Pairs:
    found = {}
    for net in setting.nets:
        with cluster(SHAMIR, net, bridged=True) as (contender, bridge):
            assert bridge
            turn = functools.partial(lossy_rate, contender, bridge, setting.load(1, **SATURATING))
            found[net] = in_pairs(functools.partial(turn, 1), functools.partial(turn, 0), setting.pairs)
    return found
