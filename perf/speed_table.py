"""Measures Sherd against its speed bars, on kernel UDP and on af_xdp, and prints the table of docs/performance.md.

Every pair of figures is also written to speed.json. It exits with 1 if a row fails or misses its bar. Without root
it leaves out af_xdp and the loss row, and says so.
"""

import argparse
import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bridge
import lab
import speed_measures as measures
from speed_measures import ALONE, Pair, Pairs, Setting

NETS = ("udp", "af_xdp")
LEAST_PAIRS = 5


@dataclass(frozen=True)
class Row:
    title: str
    measure: Callable[[Setting], Pairs]
    bar: float | None = None
    aim: float | None = None
    lower_is_better: bool = False

    def reaches(self, ratio: float, goal: float) -> bool:
        return ratio <= goal if self.lower_is_better else ratio >= goal

    def verdict(self, pairs: Pairs) -> str:
        """On the better port."""
        ratios = [median_ratio(each) for each in pairs.values()]
        if self.bar is None or self.aim is None:
            return ""
        if any(len(each) < LEAST_PAIRS for each in pairs.values()):
            return "too few pairs"
        if any(self.reaches(ratio, self.aim) for ratio in ratios):
            return "aim met"
        return "bar met" if any(self.reaches(ratio, self.bar) for ratio in ratios) else "missed"


ROWS = {
    "redis": Row("Pipelined writes a second, against Redis", measures.pipelined_writes, 1, 2),
    "writes": Row("Writes a second, 1,000 in flight, against etcd", measures.writes_in_flight, 40, 100),
    "latency": Row("One client's write p50 in µs, against etcd", measures.lone_write, 1 / 4, 1 / 6, True),
    "reads": Row("Reads a second, 256 in flight, against etcd", measures.reads_in_flight, 40, 100),
    "shamir": Row("Shamir's capacity at 50 B, against t=1", measures.shamir_capacity, 0.95, 0.99),
    "ssms": Row("SSMS's writes a second at 100 KB, against t=1", measures.ssms_throughput, 1.4, 1.9),
    "seal": Row("Deal, frame and seal in MB/s, against bare AES-GCM", measures.dealing("sealing 1500"), 0.6, 0.8),
    "jumbo": Row("The same at MTU 9000", measures.dealing("sealing 9000")),
    "tail": Row("p99 in µs at half of capacity, with snapshots, against p50", measures.tail, 5, 3, True),
    "keys": Row("Writes a second with 10 million keys, against 1 million", measures.many_keys, 0.8, 0.95),
    "loss": Row("Writes a second with 1% packet loss, against none", measures.packet_loss, 0.6, 0.9),
    "workers": Row("Dealing in MB/s on two workers, against one", measures.dealing("workers")),
    "cores": Row("Bare AES-GCM in MB/s on two cores, against one", measures.dealing("ciphers")),
}
NEED_ETCD = ("writes", "latency", "reads")


def median_ratio(pairs: list[Pair]) -> float:
    return statistics.median(ours / peer for ours, peer in pairs)


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.0f}x" if ratio >= 20 else f"{ratio:.2f}x"


def cell(pairs: list[Pair] | None) -> str:
    if not pairs:
        return ""
    ours, peer = (statistics.median(figures) for figures in zip(*pairs, strict=True))
    return f"**{times(median_ratio(pairs))}** ({ours:,.0f} : {peer:,.0f})"


def line(row: Row, pairs: Pairs) -> str:
    cells = [row.title, times(row.bar), times(row.aim), cell(pairs.get("udp") or pairs.get(ALONE))]
    return f"| {' | '.join([*cells, cell(pairs.get('af_xdp')), row.verdict(pairs)])} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="perf/speed", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--net", choices=NETS, help="only this kind of data port; af_xdp and the loss row need root")
    parser.add_argument("--pairs", type=int, default=LEAST_PAIRS, help="in a row; short rows take more (default 5)")
    parser.add_argument("--without-etcd", action="store_true", help="leave out the rows that need etcd")
    parser.add_argument("--short", action="store_true", help="only show that it works, and judge nothing")
    parser.add_argument("--out", type=Path, default=lab.BUILD, help="the folder for speed.json (default: build)")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]}; choose from {', '.join(ROWS)}")
    if options.pairs < 1:
        parser.error("--pairs must be at least 1")
    if not options.out.is_dir():
        parser.error(f"{options.out} is not a folder")
    options.rows = [name for name in options.rows or ROWS if not (options.without_etcd and name in NEED_ETCD)]
    return options


def main() -> int:
    options = parse_arguments()
    nets = (options.net,) if options.net else NETS
    if obstacle := bridge.lack_of_privilege():
        if options.net == "af_xdp" or options.rows == ["loss"]:
            raise SystemExit(f"that {obstacle}")
        print(f"Leaving out af_xdp and the loss row. Each {obstacle}.", file=sys.stderr)
        nets, options.rows = ("udp",), [name for name in options.rows if name != "loss"]
    setting = Setting(nets, 1, 0.05) if options.short else Setting(nets, options.pairs)

    print("| Measure | Bar | Aim | Kernel UDP | af_xdp | |\n|---|---|---|---|---|---|", flush=True)
    found: dict[str, Pairs] = {}
    failed = False
    for name in options.rows:
        try:
            found[name] = ROWS[name].measure(setting)
        except SystemExit as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
            continue
        row = Row(ROWS[name].title, ROWS[name].measure) if options.short else ROWS[name]
        print(line(row, found[name]), flush=True)
        (options.out / "speed.json").write_text(json.dumps(found) + "\n")
        failed |= row.verdict(found[name]) == "missed"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
