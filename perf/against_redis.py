"""Runs redis-benchmark against Sherd on each kind of data port and against one durable Redis, by turns."""

import argparse
import contextlib
import csv
import os
import statistics
import subprocess
import time
from pathlib import Path

import lab

WORKLOADS = {
    "Pipelined writes a second, to one key": ("-t set -d 50 -c 50 -P 64 -n 1280000", "rps"),
    "Pipelined reads a second": ("-t get -c 50 -P 64 -n 1280000 -r 100000", "rps"),
    "One client's write, p50 in ms": ("-t set -d 50 -c 1 -n 2000", "p50_latency_ms"),
}


def measure(server: lab.Server, options: str, column: str) -> float:
    command = ["redis-benchmark", "-p", str(server.port), "--csv", *options.split()]
    output = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    return float(next(csv.DictReader(output.splitlines()))[column])


def busiest_idle_percent(server: lab.Server, seconds: float = 5) -> float:
    def running_ns(pid: int) -> int:
        return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))

    before = {pid: running_ns(pid) for pid in server.children()}
    time.sleep(seconds)
    return max(running_ns(pid) - spent for pid, spent in before.items()) / seconds / 1e7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--trusted", default="1")
    options = parser.parse_args()
    nets = ["udp", "af_xdp"] if os.geteuid() == 0 else ["udp"]

    with contextlib.ExitStack() as stack:
        redis = stack.enter_context(lab.durable_redis())
        clusters = [stack.enter_context(lab.sherd(net, "--trusted", options.trusted)) for net in nets]
        print(f"| Measure | Redis | {' | '.join(f'Sherd, {net}' for net in nets)} |\n|---|---|{'---|' * len(nets)}")
        for name, workload in WORKLOADS.items():
            rounds = [[measure(server, *workload) for server in (redis, *clusters)] for _ in range(options.rounds)]
            cells = []
            for column in range(1 + len(nets)):
                figure = statistics.median(row[column] for row in rounds)
                ratio = statistics.median(row[column] / row[0] for row in rounds)
                text = f"{figure:,.0f}" if figure > 100 else f"{figure:.2f}"
                cells.append(f"{text} ({ratio:.2f}x)" if column else text)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        idle = " | ".join(f"{busiest_idle_percent(cluster):.1f}%" for cluster in clusters)
        print(f"| Busiest idle node, of one core | | {idle} |")


if __name__ == "__main__":
    main()
