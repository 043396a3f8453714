"""Floods a leader with forged datagrams, with its XDP filter on and off, and measures what pruning votes gains.

It needs root. Every cluster, and the flood, are in private network namespaces.
"""

import argparse
import contextlib
import csv
import ctypes
import multiprocessing
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/system"))
from harness import Processes, await_serving, eventually
from namespaces import BridgedCluster, lack_of_privilege

PORTS = {
    "udp": ("udp",),
    "udp, filtered": ("udp", "data.filter=true", "data.device=data0"),
    "af_xdp, unfiltered": ("af_xdp", "data.filter=false"),
    "af_xdp": ("af_xdp",),
}
PIPELINED = "-c 50 -P 64 -n 640000"
FLOOD_PER_SECOND = 100_000
BURST = 50
PAYLOAD_OFFSET = 42


def busy_seconds() -> float:
    """Of all cores, from an arbitrary start. It comes from the idle time, which the kernel keeps exactly."""
    idle, waiting = map(int, Path("/proc/stat").read_text().split()[4:6])
    return time.monotonic() * (os.cpu_count() or 1) - (idle + waiting) / os.sysconf("SC_CLK_TCK")


class Site:
    """A default cluster, and a cable into its leader."""

    def __init__(self, cleanup: contextlib.ExitStack, settings: tuple[str, ...]) -> None:
        processes = Processes(Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sherd-perf-"))))
        cleanup.callback(lambda: processes.kill(*processes.running))
        self.cluster = BridgedCluster(processes, cleanup, *settings).start()
        self.leader = eventually(lambda: self.cluster.status()["leader"])
        self.pid = processes.running[self.leader].pid
        with self.cluster.homes[self.leader].entered():
            await_serving(self.cluster.resp_port(self.leader)).close()

    def count(self, *endings: str) -> int:
        counters = self.cluster.node(self.leader)["counters"]
        return sum(value for name, value in counters.items() if name.endswith(endings))

    def leader_seconds(self) -> float:
        tasks = Path(f"/proc/{self.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9

    def benchmark(self, options: str, column: str = "rps") -> float:
        command = f"redis-benchmark -p {self.cluster.resp_port(self.leader)} --csv -t set -d 50 {options}"
        with self.cluster.homes[self.leader].entered():
            output = subprocess.run(command.split(), capture_output=True, text=True, timeout=300, check=True).stdout
        return float(next(csv.DictReader(output.splitlines()))[column])

    def forge(self) -> bytes:
        """A follower's own frame with a wrong SipHash, which is the forgery that takes longest to refuse."""
        with self.cluster.hub.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as tap:
            tap.bind(("u1", 3))  # Every protocol.
            leader = socket.inet_aton(self.cluster.hosts[self.leader])
            while (frame := bytearray(tap.recv(2000)))[23] != socket.IPPROTO_UDP or frame[30:34] != leader:
                pass
        frame[PAYLOAD_OFFSET - 2 : PAYLOAD_OFFSET] = bytes(2)  # No UDP checksum.
        frame[PAYLOAD_OFFSET + 32] ^= 1
        return bytes(frame)

    def flood(self, frame: bytes, sent: ctypes.c_uint64) -> None:
        with self.cluster.hub.entered(), socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as cable:
            cable.bind((self.leader, 0))
            while True:
                next_burst = time.monotonic() + BURST / FLOOD_PER_SECOND
                for _ in range(BURST):
                    with contextlib.suppress(OSError):  # A full queue.
                        cable.send(frame)
                sent.value += BURST
                time.sleep(max(0, next_burst - time.monotonic()))

    @contextlib.contextmanager
    def flooded(self) -> Iterator[ctypes.c_uint64]:
        """Yields a running count of the forgeries sent, once the leader is dropping them."""
        sent = multiprocessing.RawValue(ctypes.c_uint64)
        before = self.count("dropped_forged")
        flooder = multiprocessing.Process(target=self.flood, args=(self.forge(), sent), daemon=True)
        flooder.start()
        try:
            eventually(lambda: self.count("dropped_forged") > before)
            yield sent
            if not flooder.is_alive():
                raise SystemExit("the flood ended early")
        finally:
            flooder.kill()
            flooder.join()


def measure_flood(site: Site, seconds: float, load: str) -> tuple[float, ...]:
    def spent() -> tuple[float, float]:
        machine, leader = busy_seconds(), site.leader_seconds()
        time.sleep(seconds)
        return busy_seconds() - machine, site.leader_seconds() - leader

    quiet = spent()
    alone = site.benchmark(load)
    with site.flooded() as sent:
        before = sent.value
        flooded = spent()
        forgeries = max(1, sent.value - before)
        writes = site.benchmark(load)
    machine_ns, leader_ns = ((during - idle) / forgeries * 1e9 for during, idle in zip(flooded, quiet, strict=True))
    return forgeries / seconds, machine_ns, leader_ns, writes, 100 * writes / alone


def medians(rows: list[tuple[float, ...]]) -> list[float]:
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def report_floods(rounds: int, seconds: float, load: str) -> None:
    print("| Leader's port | Forgeries a second | Machine, ns each | Leader, ns each | Writes a second | Of no flood |")
    print("|---|---|---|---|---|---|")
    for name, settings in PORTS.items():
        with contextlib.ExitStack() as cleanup:
            site = Site(cleanup, settings)
            figures = medians([measure_flood(site, seconds, load) for _ in range(rounds)])
        print(f"| {name} | {' | '.join(f'{figure:,.0f}' for figure in figures)}% |", flush=True)


def report_pruning(rounds: int, load: str, lone_writes: int) -> None:
    print("\n| Measure | Votes kept | Votes pruned | Ratio | Pruned, of datagrams |\n|---|---|---|---|---|")
    workloads = {
        "Pipelined writes a second": (load, "rps"),
        "One client's writes a second": (f"-c 1 -n {lone_writes}", "rps"),
    }
    with contextlib.ExitStack() as cleanup:
        keeping, pruning = (Site(cleanup, ("af_xdp", f"data.prune_votes={on}")) for on in ("false", "true"))
        for name, workload in workloads.items():
            pruned, total = pruning.count("xdp_pruned"), pruning.count("xdp_pruned", "xdp_steered")
            pairs = [(keeping.benchmark(*workload), pruning.benchmark(*workload)) for _ in range(rounds)]
            off, on, ratio = medians([(*pair, pair[1] / pair[0]) for pair in pairs])
            share = (pruning.count("xdp_pruned") - pruned) / (pruning.count("xdp_pruned", "xdp_steered") - total)
            print(f"| {name} | {off:,.0f} | {on:,.0f} | {ratio:.2f}x | {share:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="only show that it runs; its figures mean nothing")
    options = parser.parse_args()
    if reason := lack_of_privilege():
        raise SystemExit(f"this benchmark {reason}")
    if options.short:
        report_floods(1, 0.3, "-c 5 -P 8 -n 2000")
        report_pruning(1, "-c 5 -P 8 -n 2000", 200)
    else:
        report_floods(3, 2, PIPELINED)
        report_pruning(7, PIPELINED, 2000)


if __name__ == "__main__":
    main()
