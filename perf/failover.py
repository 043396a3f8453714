"""Times how long writes stop after kill -9 of the leader, for Sherd and for etcd by turns, both with default settings.
Then puts Sherd under full load and counts its elections.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lab
from stores import PROBE_PATIENCE_SECONDS, Etcd, Sherd, Store, find_etcd, settled_leader

BAR = 0.3
# A write that reaches etcd before it has a new leader hangs for seconds. So a fresh one starts this often, for both.
PROBE_SECONDS = 0.005
# A member that has just started is not in the state of one that has run for days.
REST_SECONDS = 2


def failover_seconds(store: Store) -> float:
    leader = settled_leader(store, REST_SECONDS)
    survivor = next(name for name in store.addresses if name != leader)
    acknowledged: list[float] = []

    def probe() -> None:
        if store.write(survivor):
            acknowledged.append(time.monotonic())

    with ThreadPoolExecutor(round(2 * PROBE_PATIENCE_SECONDS / PROBE_SECONDS)) as pool:
        killed = time.monotonic()
        store.members.kill(leader)
        while not acknowledged:
            if time.monotonic() > killed + 60:
                raise SystemExit(f"no write through {survivor} within a minute of killing {leader}")
            pool.submit(probe)
            time.sleep(PROBE_SECONDS)
    store.members.start(leader)
    return min(acknowledged) - killed


def elections_under_load(sherd: Sherd, seconds: float) -> int:
    _, port = sherd.addresses[settled_leader(sherd, REST_SECONDS)]
    before = sherd.campaigns()
    writes, began = 0, time.monotonic()
    while time.monotonic() < began + seconds:
        options = f"-p {port} -t set -d 50 -c 50 -P 64 -r 100000 -n 1280000 -q"
        subprocess.run(["redis-benchmark", *options.split()], stdout=subprocess.DEVNULL, timeout=600, check=True)
        writes += 1_280_000
    elapsed, elections = time.monotonic() - began, sherd.campaigns() - before
    print(f"Elections in {elapsed:.0f} s at {writes / elapsed:,.0f} writes a second: {elections} (the bar is none)")
    return elections


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--load-seconds", type=float, default=60)
    options = parser.parse_args()
    if options.rounds < 1 or options.load_seconds <= 0:
        parser.error("--rounds and --load-seconds must be above zero")
    if not (lab.BUILD / "sherd-node").exists():
        parser.error("there is no build/sherd-node; run scripts/test first")
    program = find_etcd()

    with tempfile.TemporaryDirectory(prefix="sherd-perf-") as folder:
        sherd = Sherd(Path(folder, "sherd"))
        with sherd.members.started():
            settled_leader(sherd, REST_SECONDS)
            etcd = Etcd(program, Path(folder))
            with etcd.members.started():
                rounds = [(failover_seconds(sherd), failover_seconds(etcd)) for _ in range(options.rounds)]
            print("| Until writes resume, in ms | Median | Least | Most |\n|---|---|---|---|")
            medians = []
            for name, times in zip(("Sherd, 2+4", "etcd, five members"), zip(*rounds, strict=True), strict=True):
                medians.append(statistics.median(times))
                print(f"| {name} | {medians[-1] * 1e3:.0f} | {min(times) * 1e3:.0f} | {max(times) * 1e3:.0f} |")
            ratio = medians[0] / medians[1]
            print(f"\nRatio of the medians: {ratio:.3f} (the bar is {BAR})", flush=True)
            elections = elections_under_load(sherd, options.load_seconds)
    return 0 if ratio <= BAR and elections == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
