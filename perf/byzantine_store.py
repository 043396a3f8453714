"""The Byzantine store: its writes a second against etcd, a TPC-B-like workload, and both kinds of RANDOM.

It prints the tables of docs/performance.md, and exits with 1 if a bar is missed.
"""

import argparse
import contextlib
import csv
import functools
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import lab
from contenders import ETCD, Contender, Load, running
from partitioned import Dealer
from speed_measures import alternate, rate
from speed_table import median_ratio
from stores import Sherd, settled_leader

RATE_BAR, ADDING_BAR = 5, 1.8
PEDERSEN, KZG, QUORUM = "Commitments, Pedersen", "Commitments, KZG", "Quorum decoding"
LAYOUTS = {PEDERSEN: [], KZG: ["--commitments", "kzg"], QUORUM: ["--checking", "quorum"]}


@dataclass(frozen=True)
class Setting:
    rounds: int
    seconds: float
    faults: int
    # A short run only shows that it works.
    judges: bool

    def verdict(self, ratio: float, bar: float) -> str:
        return "" if not self.judges else ", bar met" if ratio >= bar else ", missed"


@contextlib.contextmanager
def store(name: str, setting: Setting) -> Iterator[Dealer]:
    with tempfile.TemporaryDirectory(prefix="sherd-perf-") as folder:
        cluster = Sherd(Path(folder), ["--byzantine", "--faults", str(setting.faults), *LAYOUTS[name]])
        dealer = Dealer(cluster, "dealer")
        with cluster.members.started(), dealer.members.started():
            settled_leader(dealer)
            yield dealer
            cluster.members.check_alive()


def port_of(dealer: Dealer) -> str:
    return str(dealer.addresses[dealer.name][1])


def output_of(*command: str | Path) -> str:
    done = subprocess.run([*lab.TIED, *command], capture_output=True, text=True, timeout=600, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{command[0]} failed: {done.stderr[-1000:]}")
    return done.stdout


def bare_share(dealer: Dealer) -> str:
    """A dealer turns to commitments by itself when a node is slow, so a figure must say how often it did."""
    lines = output_of("redis-cli", "-p", port_of(dealer), "info").split()
    facts = dict(line.split(":", 1) for line in lines if ":" in line)
    bare, committed, again = (int(facts[name]) for name in ("bare_writes", "committed_writes", "writes_dealt_again"))
    return f"{(bare - again) / (bare + committed - again):.0%}"


def show(*cells: str, heading: bool = False) -> None:
    print(f"| {' | '.join(cells)} |" + ("\n" + "|---" * len(cells) + "|") * heading, flush=True)


def compare_puts(setting: Setting) -> list[str]:
    loaded = Load(setting.seconds / 4, setting.seconds, closed={"connections": 10, "pipeline": 100})
    alone = Load(setting.seconds / 8, setting.seconds / 4)
    with contextlib.ExitStack() as cleanup:
        dealers = {name: cleanup.enter_context(store(name, setting)) for name in LAYOUTS}
        contenders = [Contender(name, dealer) for name, dealer in dealers.items()]
        contenders += cleanup.enter_context(running([ETCD]))
        many, one = (
            alternate({each.name: functools.partial(rate(load), each) for each in contenders}, setting.rounds, False)
            for load in (loaded, alone)
        )
        shares = {name: bare_share(dealer) for name, dealer in dealers.items()}
    show("Writes a second", "One client", "1,000 in flight", "Against etcd", "Dealt bare", heading=True)
    ratios = {name: median_ratio(list(zip(many[name], many[ETCD], strict=True))) for name in LAYOUTS}
    verdicts = {QUORUM: setting.verdict(ratios[QUORUM], RATE_BAR)}
    for name in many:
        ratio = f"{ratios[name]:.1f}x{verdicts.get(name, '')}" if name in ratios else ""
        show(name, *(f"{statistics.median(each[name]):,.0f}" for each in (one, many)), ratio, shares.get(name, ""))
    return list(verdicts.values())


def compare_transactions(setting: Setting) -> list[str]:
    def transactions(dealer: Dealer, way: str, clients: int) -> float:
        window = str(round(1000 * setting.seconds))
        return float(output_of(lab.BUILD / "perf/tpcb_bench", port_of(dealer), way, str(clients), window))

    ways = ("add", "rewrite", "watch")
    titles = ("Adding on the servers", "Reading and writing back", "The same with `WATCH`")
    show("Transactions a second", "Clients", *titles, "Adding against writing back", heading=True)
    verdicts = []
    for name in (QUORUM, PEDERSEN):
        peaks: dict[str, list[float]] = {way: [] for way in ways}
        for clients in (1, 16, 256) if setting.judges else (4,):
            with store(name, setting) as dealer:
                turns = {way: functools.partial(transactions, dealer, way, clients) for way in ways}
                figures = alternate(turns, setting.rounds, setting.judges)
            for way in ways:
                peaks[way].append(statistics.median(figures[way]))
            ratio = median_ratio(list(zip(figures["add"], figures["rewrite"], strict=True)))
            show(name, str(clients), *(f"{peaks[way][-1]:,.0f}" for way in ways), f"{ratio:.2f}x")
        ratio = max(peaks["add"]) / max(peaks["rewrite"])
        verdicts.append(setting.verdict(ratio, ADDING_BAR) if name == QUORUM else "")
        show(name, "The best of each", *(f"{max(peaks[way]):,.0f}" for way in ways), f"{ratio:.2f}x{verdicts[-1]}")
    return verdicts


def compare_draws(setting: Setting) -> list[str]:
    def draws(dealer: Dealer, algorithm: str, clients: int, depth: int) -> float:
        count = clients * depth * max(round(100 * setting.seconds), 1)
        flags = f"-p {port_of(dealer)} -c {clients} -P {depth} -n {count} --csv RANDOM {algorithm}"
        return float(next(csv.DictReader(output_of("redis-benchmark", *flags.split()).splitlines()))["rps"])

    shapes = {"One client": (1, 1), "16 clients": (16, 1), "1,000 in flight": (10, 100)}
    show("Draws a second", *shapes, heading=True)
    with store(PEDERSEN, setting) as dealer:
        for algorithm in ("THRESHOLD", "AGREED"):
            turns = {name: functools.partial(draws, dealer, algorithm, *shape) for name, shape in shapes.items()}
            figures = alternate(turns, setting.rounds, False)
            show(f"`{algorithm}`", *(f"{statistics.median(each):,.0f}" for each in figures.values()))
    return []


def main() -> int:
    parts = {"put": compare_puts, "tpcb": compare_transactions, "random": compare_draws}
    parser = argparse.ArgumentParser(prog="perf/byzantine", description=__doc__)
    parser.add_argument("--only", choices=list(parts))
    parser.add_argument("--rounds", type=int, default=5, help="of each measurement (default 5)")
    parser.add_argument("--faults", type=int, default=1, choices=range(1, 6), help="the bars are for 1, the default")
    parser.add_argument("--short", action="store_true", help="only show that it works, and judge nothing")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    setting = (
        Setting(1, 0.3, options.faults, False) if options.short else Setting(options.rounds, 2, options.faults, True)
    )
    verdicts = []
    for name in [options.only] if options.only else parts:
        verdicts += parts[name](setting)
        print(flush=True)
    return int(options.faults == 1 and ", missed" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
