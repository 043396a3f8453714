"""Each type of CRDT against its plaintext form, and a prescription workload in the manner of FMKe.

It prints the table of docs/performance.md, and exits with 1 if a bar is missed.
"""

import argparse
import contextlib
import functools
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import lab
from byzantine_store import output_of, show
from speed_measures import alternate
from speed_table import median_ratio
from stores import Sherd, settled_leader

BAR = 0.9
REPLICA = "u1"
SECRET, PLAIN = "secret", "plain"


@dataclass(frozen=True)
class Workload:
    title: str
    has_bar: bool = True
    clients: int = 10
    depth: int = 100
    # Each window then has a new dealer, since one that outlived its window would precompute during the other's.
    uses_paillier: bool = False


WORKLOADS = {
    "register": Workload("Register, 2,500 B"),
    "small-register": Workload("Register, 50 B"),
    "multi-value": Workload("Multi-value register, 2,500 B"),
    "set": Workload("Set, read whole"),
    "membership": Workload("Set, asked for one member"),
    "counter": Workload("Counter", False, 32, 1, True),
    "bounded": Workload("Bounded counter", False, 32, 1, True),
    "prescriptions": Workload("Prescriptions", False),
}


@contextlib.contextmanager
def dealer(cluster: Sherd, form: str, port: str) -> Iterator[None]:
    """Each form is a tenant."""
    command: list[str | Path] = [lab.BUILD / "perf/plain_dealer", cluster.folder, port, form, REPLICA]
    if form == SECRET:
        command = [lab.BUILD / "sherd", "dealer", "--cluster", cluster.folder, "--port", port]
        command += ["--tenant", form, "--replica", REPLICA, "--timeout", "60s"]
    with subprocess.Popen([*lab.TIED, *command], stdout=subprocess.PIPE) as process:
        try:
            if process.stdout is None or not process.stdout.readline():
                raise SystemExit(f"the {form} dealer did not start")
            # A new dealer makes its first 16 encryptions, which are no part of a register's or a set's cost.
            time.sleep(0.3)
            yield
        finally:
            process.terminate()


def compare(cluster: Sherd, name: str, rounds: int, window_ms: int) -> dict[str, list[float]]:
    workload, first_port = WORKLOADS[name], lab.free_ports()
    ports = {SECRET: str(first_port), PLAIN: str(first_port + 1)}

    def bench(form: str, *numbers: int) -> str:
        with dealer(cluster, form, ports[form]) if workload.uses_paillier else contextlib.nullcontext():
            return output_of(lab.BUILD / "perf/crdt_bench", ports[form], name, *map(str, numbers))

    def rate(form: str) -> float:
        return float(bench(form, workload.clients, workload.depth, window_ms))

    with contextlib.ExitStack() as lasting:
        for form, port in ports.items():
            if not workload.uses_paillier:
                lasting.enter_context(dealer(cluster, form, port))
            bench(form)
        return alternate({form: functools.partial(rate, form) for form in ports}, rounds, False)


def interval_of_median(ratios: list[float]) -> str:
    """At 95% confidence, from their order alone."""
    outside = int(len(ratios) / 2 - math.sqrt(len(ratios))) - 1
    ordered = sorted(ratios)
    return f"{ordered[outside]:.0%} to {ordered[-1 - outside]:.0%}" if outside >= 0 else ""


def main() -> int:
    parser = argparse.ArgumentParser(prog="perf/crdt", description=__doc__)
    parser.add_argument("--only", choices=list(WORKLOADS))
    parser.add_argument("--rounds", type=int, default=80, help="of each measurement without Paillier (default 80)")
    parser.add_argument("--short", action="store_true", help="only show that it works, and judge nothing")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    missed = False
    with tempfile.TemporaryDirectory(prefix="sherd-perf-") as folder:
        cluster = Sherd(Path(folder), ["--trusted", "1", "--untrusted", "3"])
        with cluster.members.started():
            settled_leader(cluster)
            show("Operations a second", "Encrypted", "Plaintext", "Kept", "95% interval", heading=True)
            for name in [options.only] if options.only else WORKLOADS:
                judged = WORKLOADS[name].has_bar and not options.short
                rounds, window_ms = (5, 1000) if WORKLOADS[name].uses_paillier else (options.rounds, 400)
                figures = compare(cluster, name, *((1, 300) if options.short else (rounds, window_ms)))
                cluster.members.check_alive()
                pairs = list(zip(figures[SECRET], figures[PLAIN], strict=True))
                ratio = median_ratio(pairs)
                verdict = "" if not judged else ", bar met" if ratio >= BAR else ", missed"
                missed |= judged and ratio < BAR
                rates = (f"{statistics.median(figures[form]):,.0f}" for form in (SECRET, PLAIN))
                show(
                    WORKLOADS[name].title,
                    *rates,
                    f"{ratio:.1%}{verdict}",
                    interval_of_median([one / other for one, other in pairs]),
                )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
