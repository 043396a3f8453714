"""The parts of the evaluation. Each starts fresh stores, lets them take turns, and returns tables and a plot."""

import dataclasses
import functools
import itertools
import math
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import delay_line
import figures
import lab
from contenders import ETCD, EVERYONE, PLAIN, REDIS, SHAMIR, SSMS, Contender, Load, Run, running
from figures import Series, number, table, times
from stores import Store, wait_for

RATIOS = ((SHAMIR, PLAIN), (SSMS, PLAIN), (SHAMIR, ETCD), (SHAMIR, REDIS))
# The load doubles until a store falls this far behind, so that its curve shows the knee.
OVERLOADED = 0.1
# The paper's is more than etcd sustains on a small machine.
SHARED_RATE, PAPER_RATE = 1000, 10_000


@dataclass(frozen=True)
class Plan:
    """Times are in seconds."""

    names: tuple[str, ...] = EVERYONE
    sizes: tuple[int, ...] = (50, 1000, 10_000, 50_000, 100_000)
    rounds: int = 3
    latency_window: float = 0.5
    rates: tuple[int, ...] = tuple(1000 << doublings for doublings in range(14))
    bisections: int = 3
    load_window: float = 1
    between_failures: float = 2.5
    failures_at_paper_rate: bool = True
    # Above these, the delay line's own time for each packet would show.
    wan_sizes: tuple[int, ...] = (50, 1000, 10_000)
    wan_window: float = 0.5


@dataclass
class Result:
    tables: list[str]
    # Called once the tables and the data are safe.
    plot: Callable[[], str]
    data: dict[str, Any]


class Skipped(Exception):
    """This machine cannot run the part."""


def setting(contenders: Sequence[Contender]) -> dict[str, Any]:
    hardware = next((each.hardware for each in contenders if each.hardware), None)
    return {"hardware": hardware, "stores": {each.name: each.store.describe() for each in contenders}}


def ms(run: Run, statistic: str) -> float:
    return float(run["latency_us"][statistic]) / 1e3


def quotient(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def split(_plan: Plan) -> Result:
    program = lab.BUILD / "perf/split_bench"
    if not program.exists():
        raise SystemExit(f"there is no {program}; it needs IPsec-MB and libgfshare, and perf/evaluate builds it")
    output = subprocess.run([program], stdout=subprocess.PIPE, text=True, timeout=300, check=True).stdout
    title, *sections = output.strip().split("\n\n")
    nanoseconds: dict[str, dict[int, int]] = {}
    for heading, *lines in map(str.splitlines, sections):
        for line in lines:
            name, taken, *_ = re.split(r" {2,}", line)
            nanoseconds.setdefault(name, {})[int(heading.split()[0])] = int(taken)

    peer = nanoseconds["libgfshare"]
    heads = [head for each in peer for head in (f"{figures.size(each)}, in ns", "GB/s", "Speed against libgfshare")]
    rows = [
        [name, *(cell for each, ns in row.items() for cell in (f"{ns:,}", f"{each / ns:.2f}", times(peer[each] / ns)))]
        for name, row in nanoseconds.items()
    ]
    speeds = {
        f"GB/s at {figures.size(each)}": {name: each / row[each] for name, row in nanoseconds.items()} for each in peer
    }
    plot = functools.partial(figures.bars, speeds)
    return Result([f"{title}.", table(["Splitter", *heads], rows)], plot, {"title": title, "nanoseconds": nanoseconds})


def answered(contender: Contender, load: Load) -> Run:
    """A stall can swallow the whole of a short window, which is then doubled."""
    for doublings in range(5):
        run = contender.measure(dataclasses.replace(load, window_seconds=load.window_seconds * 2**doublings))
        if run["ok"] < run["offered"]:
            raise SystemExit(f"{contender.name} failed a lone client's write: {run['first_error']}")
        if run["ok"]:
            return run
    raise SystemExit(f"{contender.name} answered no write of {load.value_bytes} bytes")


def by_size(contenders: Sequence[Contender], sizes: Sequence[int], rounds: int, window: float, wan: bool) -> Result:
    runs: dict[str, dict[int, list[Run]]] = {each.name: {size: [] for size in sizes} for each in contenders}
    for size, turn in itertools.product(sizes, range(rounds)):
        # Nobody always follows the same contender.
        for contender in contenders[:: -1 if turn % 2 else 1]:
            runs[contender.name][size].append(answered(contender, Load(min(window / 4, 1), window, size)))

    def median(name: str, size: int, statistic: str) -> float:
        return statistics.median(ms(run, statistic) for run in runs[name][size])

    def ratio(above: str, below: str, size: int) -> float:
        pairs = zip(runs[above][size], runs[below][size], strict=True)
        return statistics.median(ms(ours, "p50") / ms(theirs, "p50") for ours, theirs in pairs)

    ratios = [pair for pair in RATIOS if set(pair) <= set(runs)]
    rows = [
        [
            figures.size(size),
            *(f"{number(median(name, size, 'p50'))} ({number(median(name, size, 'p99'))})" for name in runs),
            *(times(ratio(*pair, size)) for pair in ratios),
        ]
        for size in sizes
    ]
    lines = [Series(name, [(size, median(name, size, "p50")) for size in sizes], EVERYONE.index(name)) for name in runs]
    return Result(
        [table(["p50 (p99) in ms", *runs, *map(" / ".join, ratios)], rows)],
        functools.partial(figures.curves, "Value, in bytes", "Median latency, in ms", lines, logarithmic_y=not wan),
        {**setting(contenders), "runs": {name: [*itertools.chain(*row.values())] for name, row in runs.items()}},
    )


def latency(plan: Plan) -> Result:
    with running(plan.names) as contenders:
        return by_size(contenders, plan.sizes, plan.rounds, plan.latency_window, wan=False)


def wan(plan: Plan) -> Result:
    if reason := delay_line.obstacle():
        raise Skipped(reason)
    with delay_line.wide_area() as (client, servers), client.entered(), running(plan.names, servers) as contenders:
        near, far = delay_line.round_trip_ms(client, servers[0]), delay_line.round_trip_ms(servers[0], servers[1])
        result = by_size(contenders, plan.wan_sizes, plan.rounds, plan.wan_window, wan=True)
    result.data["round_trip_ms"] = {"client": near, "servers": far}
    result.tables.append(f"Measured round trips: {near:.2f} ms from the client, and {far:.2f} ms between servers.")
    return result


def bracket(runs: dict[int, Run]) -> tuple[int | None, int | None]:
    """The highest load that was sustained, and the next one up."""
    low = max((rate for rate, run in runs.items() if run["sustained"]), default=None)
    return low, min((rate for rate in runs if rate > (low or 0)), default=None)


def rates_to_try(plan: Plan, runs: dict[int, Run]) -> Iterator[int]:
    """The caller adds each one's run before it asks for the next."""
    for rate in plan.rates:
        yield rate
        if (runs[rate]["shortfall"] or 0) >= OVERLOADED:
            break
    for _ in range(plan.bisections):
        low, high = bracket(runs)
        if high:
            yield int(float(f"{math.sqrt((low or high / 4) * high):.3g}"))


def offer(contender: Contender, rate: int, window: float) -> Run:
    """One pause at the end of a window is enough to fall behind, so the better of two tries counts."""
    offered = Load(min(window / 3, 2), window, rate=rate, timeout_seconds=3)
    first = contender.measure(offered)
    if first["sustained"]:
        return first
    return min(first, contender.measure(offered), key=lambda run: run["shortfall"] or 0)


def load_cell(run: Run | None) -> str:
    if run is None:
        return ""
    cell = f"{number(ms(run, 'p50'))} ({number(ms(run, 'p99'))})" if run["ok"] else "no answer"
    return cell if run["sustained"] else f"{cell}, {run['shortfall'] or 0:.0%} behind"


def capacity_table(runs: dict[str, dict[int, Run]]) -> str:
    brackets = {name: bracket(row) for name, row in runs.items()}
    peers = [name for name in (PLAIN, ETCD, REDIS) if name in runs]
    rows = []
    for name, (low, high) in brackets.items():
        limit = "the generator" if high and runs[name][high]["generator"]["limit"] else "the store"
        ratios = [times(quotient(low, brackets[peer][0])) for peer in peers]
        behind = f"{high:,} ({limit})" if high else "no load tried"
        most = max(run["throughput_per_s"] for run in runs[name].values())
        rows.append([name, f"{low:,}" if low else "none", *ratios, behind, f"{most:,.0f}"])
    against = [f"Against {peer}" for peer in peers]
    return table(["Writes a second", "Capacity", *against, "Fell behind at (the limit)", "Most served"], rows)


def load(plan: Plan) -> Result:
    runs: dict[str, dict[int, Run]] = {name: {} for name in plan.names}
    with running(plan.names) as contenders:
        for turn in itertools.zip_longest(*(rates_to_try(plan, runs[name]) for name in plan.names)):
            for contender, rate in zip(contenders, turn, strict=True):
                if rate:
                    runs[contender.name][rate] = offer(contender, rate, plan.load_window)
        data = {**setting(contenders), "runs": {name: list(row.values()) for name, row in runs.items()}}
    if silent := [name for name, row in runs.items() if not any(run["ok"] for run in row.values())]:
        raise SystemExit(f"no write succeeded at any load on {', '.join(silent)}")

    tried = [rate for rate in plan.rates if any(rate in row for row in runs.values())]
    rows = [[f"{rate:,}", *(load_cell(row.get(rate)) for row in runs.values())] for rate in tried]
    lines = [
        Series(name, [(rate, ms(run, "p50")) for rate, run in sorted(row.items()) if run["ok"]], EVERYONE.index(name))
        for name, row in runs.items()
    ]
    return Result(
        [capacity_table(runs), table(["Writes a second: p50 (p99) in ms", *runs], rows)],
        functools.partial(figures.curves, "Load, in writes a second", "Median latency, in ms", lines),
        data,
    )


def kill_and_restart(store: Store, ramp: float, step: float, events: dict[str, float]) -> None:
    """A follower and then the leader, a step apart. Notes when, by the system's clock."""
    began = time.monotonic() + ramp

    def at(steps: int, event: str, action: Callable[[str], None], name: str) -> None:
        time.sleep(max(began + steps * step - time.monotonic(), 0))
        events[event] = time.time()
        action(name)

    def leader() -> str:
        return str(wait_for(store, "a leader", lambda: store.leader(settled=False)))

    first = leader()
    if followers := [name for name in store.members.commands if name != first]:
        at(1, "follower killed", store.members.kill, followers[-1])
        at(2, "follower back", store.members.start, followers[-1])
    victim = leader()
    at(3, "leader killed", store.members.kill, victim)
    at(4, "leader back", store.members.start, victim)


def longest_pause_ms(run: Run, begin: float, end: float) -> float:
    """Without a success, between two times on the run's timeline."""
    step, counts = run["timeline"]["interval_s"], run["timeline"]["ok"]
    stretches = itertools.groupby(counts[max(int(begin / step), 0) : int(end / step)], key=bool)
    return float(max((len(list(steps)) for served, steps in stretches if not served), default=0) * step * 1e3)


def throughput(run: Run, end: float) -> list[tuple[float, float]]:
    """For each 100 ms, as in the paper."""
    step, counts = run["timeline"]["interval_s"], run["timeline"]["ok"]
    group = round(0.1 / step)
    starts = range(0, round(end / step) - group + 1, group)
    return [((start + group / 2) * step, sum(counts[start : start + group]) / 0.1) for start in starts]


def failures(plan: Plan) -> Result:
    trials = [(SHAMIR, PAPER_RATE)] * plan.failures_at_paper_rate
    trials += [(name, SHARED_RATE) for name in (SHAMIR, ETCD, REDIS) if name in plan.names]
    ramp, window = 0.3, 5 * plan.between_failures
    runs: dict[str, list[Run]] = {name: [] for name, _ in trials}
    with running(list(runs), keyspaces=2) as contenders:
        for name, rate in trials:
            contender = next(each for each in contenders if each.name == name)
            events: dict[str, float] = {}
            faults = functools.partial(kill_and_restart, contender.store, ramp, plan.between_failures, events)
            run = contender.measure(Load(ramp, window, rate=rate, timeout_seconds=6, interval_seconds=0.001), faults)
            if not run["ok"]:
                raise SystemExit(f"no write to {name} succeeded: {run['first_error']}")
            run["events_s"] = {event: moment - run["start_unix_s"] for event, moment in events.items()}
            runs[name].append(run)
        data = {**setting(contenders), "runs": runs}

    def leader_pause(run: Run) -> float:
        return longest_pause_ms(run, run["events_s"]["leader killed"], ramp + window)

    peer = ETCD if ETCD in runs else REDIS
    rows, lines = [], []
    for name, run in ((name, run) for name, row in runs.items() for run in row):
        label, events = f"{name}, {run['rate_per_s']:,.0f} a second", run["events_s"]
        follower = ""
        if "follower killed" in events:
            follower = f"{longest_pause_ms(run, events['follower killed'], events['leader killed']):,.0f}"
        ratio = times(quotient(leader_pause(run), leader_pause(runs[peer][0])))
        failed = f"{run['offered'] - run['ok']:,} of {run['offered']:,}"
        rows.append([label, follower, f"{leader_pause(run):,.0f}", ratio, failed, number(ms(run, "p99"))])
        lines.append(Series(label, throughput(run, ramp + window), EVERYONE.index(name), events))
    heads = ["Longest pause in ms", "Follower killed", "Leader killed", f"Against {peer}", "Failed writes", "p99 in ms"]
    return Result([table(heads, rows)], functools.partial(figures.timelines, "Seconds", "Writes a second", lines), data)


PARTS: dict[str, tuple[str, Callable[[Plan], Result]]] = {
    "split": ("The cost of a split", split),
    "latency": ("One client's writes, by size", latency),
    "load": ("Load against latency", load),
    "failures": ("Throughput through failures", failures),
    "wan": ("One client's writes over an emulated WAN", wan),
}
