"""Reproduces the evaluation of the Oblivious Paxos paper, beside etcd, Redis and libgfshare, in about six minutes.

Each part prints its tables as it ends, and writes PART.md, PART.json and PART.svg. If one fails, the others still run,
and the exit status is 1. The wan part needs root, and is skipped without it.
"""

import argparse
import dataclasses
import json
import shutil
import signal
import sys
import time
import traceback
from pathlib import Path

import lab
from contenders import ETCD, ETCD_BENCH
from experiments import PARTS, Plan, Skipped

PAPER = Plan(latency_window=10, bisections=5, load_window=30, between_failures=10, wan_window=10)
SHORT = Plan(
    sizes=(50, 100_000),
    rounds=1,
    latency_window=0.1,
    rates=(200, 400),
    bisections=0,
    load_window=0.2,
    between_failures=0.7,
    failures_at_paper_rate=False,
    wan_sizes=(50, 10_000),
    wan_window=0.1,
)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="perf/evaluate", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--short", action="store_true", help="only show that it works; the figures mean nothing")
    length.add_argument("--paper", action="store_true", help="the paper's longer windows; takes over an hour")
    parser.add_argument("--without-etcd", action="store_true", help="leave etcd out")
    parser.add_argument("--out", type=Path, default=lab.BUILD / "evaluation", help="default: build/evaluation")
    parser.add_argument("--plots", type=Path, help="a folder to copy the plots to, such as docs/plots")
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in PARTS]:
        parser.error(f"there is no part named {unknown[0]}; the parts are {', '.join(PARTS)}")
    options.parts = list(dict.fromkeys(options.parts or PARTS))
    needed = [lab.BUILD / "sherd", lab.BUILD / "sherd-node"] + [ETCD_BENCH] * (not options.without_etcd)
    if options.parts != ["split"] and (missing := [path for path in needed if not path.exists()]):
        parser.error(f"there is no {missing[0]}; run perf/evaluate, which builds it")
    for folder in filter(None, (options.out, options.plots)):
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            parser.error(f"cannot make the folder {folder}: {error.strerror}")
    return options


def run_part(name: str, plan: Plan, out: Path, plots: Path | None) -> None:
    markdown, data, plot = files = [out / f"{name}.{kind}" for kind in ("md", "json", "svg")]
    # An earlier run's must not pass for this one's.
    for path in files:
        path.unlink(missing_ok=True)
    result = PARTS[name][1](plan)
    text = "\n\n".join(result.tables) + "\n"
    print(text, flush=True)
    markdown.write_text(text)
    data.write_text(json.dumps({"part": name, "plan": dataclasses.asdict(plan), **result.data}) + "\n")
    plot.write_text(result.plot(), encoding="utf-8")
    if plots and not plots.samefile(out):
        shutil.copy(plot, plots)


def main() -> int:
    options = parse_options()
    plan = SHORT if options.short else PAPER if options.paper else Plan()
    if options.without_etcd:
        plan = dataclasses.replace(plan, names=tuple(name for name in plan.names if name != ETCD))
    failed = []
    for name in options.parts:
        print(f"## {PARTS[name][0]}\n", flush=True)
        began = time.monotonic()
        try:
            run_part(name, plan, options.out, options.plots)
            print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
        except Skipped as reason:
            print(f"Skipped: it {reason}.\n", flush=True)
        except (SystemExit, Exception) as error:
            print(
                f"{name} failed: {error if isinstance(error, SystemExit) else traceback.format_exc()}", file=sys.stderr
            )
            failed.append(name)
    print(f"The results are in {options.out}." + f" Failed: {', '.join(failed)}." * bool(failed), file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    # Either signal unwinds, which stops the stores and removes their folders.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
