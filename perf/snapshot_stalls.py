"""Overwrites a large keyspace until a snapshot has run, and shows what that costs clients and nodes."""

import argparse
import itertools
import json
import multiprocessing
import os
import re
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import lab

MIB = 1 << 20
BATCH_BYTES = 256 * 1024
LONGEST_STALL_MS = 100
UNTRUSTED_BYTES = 128 * MIB


@dataclass
class Sample:
    """The leader's log at one moment."""

    at: float
    committed: int
    floor: int


def sample(server: lab.Server) -> Sample:
    command = [str(lab.BUILD / "sherd"), "status", "--cluster", str(server.folder), "--json"]
    at = time.monotonic()
    status = json.loads(subprocess.run(command, capture_output=True, timeout=60, check=False).stdout)
    leader = next(node for node in status["nodes"] if node["name"] == "t1")
    return Sample(at, leader["committed"], leader["floor"])


def overwrite(port: int, keys: int, value_bytes: int) -> Iterator[int]:
    """Writes every key in turn, for ever, and yields how many writes there have been."""
    value = os.urandom(value_bytes)
    batch = max(1, BATCH_BYTES // value_bytes)
    template = b"*3\r\n$3\r\nSET\r\n$12\r\n%012d\r\n$%d\r\n%b\r\n"
    with socket.create_connection(("127.0.0.1", port), 60) as client, client.makefile("rb") as replies:
        for first in itertools.count(0, batch):
            client.sendall(b"".join(template % (key % keys, value_bytes, value) for key in range(first, first + batch)))
            for _ in range(batch):
                if (reply := replies.readline()) != b"+OK\r\n":
                    raise SystemExit(f"a write was answered with {reply!r}")
            yield first + batch


def time_until_stopped(action: Callable[[], object], parent: Connection) -> None:
    """Does the action again and again until told to stop, then sends back when each began and ended."""
    spans = []
    while not parent.poll(0.002):
        began = time.monotonic()
        action()
        spans.append((began, time.monotonic()))
    parent.send(spans)


def probe_cluster(server: lab.Server, parent: Connection) -> None:
    with socket.create_connection(("127.0.0.1", server.port), 60) as client, client.makefile("rb") as replies:

        def write() -> None:
            client.sendall(b"SET probe 1\r\n")
            if (reply := replies.readline()) != b"+OK\r\n":
                raise SystemExit(f"the probe was answered with {reply!r}")

        time_until_stopped(write, parent)


def probe_disk(server: lab.Server, parent: Connection) -> None:
    """No durable write can be answered while the disk itself stalls, so its bare syncs are the peer."""
    file = os.open(server.folder / "probe", os.O_CREAT | os.O_WRONLY | os.O_DSYNC)
    time_until_stopped(lambda: os.pwrite(file, bytes(4096), 0), parent)


def start(probe: Callable[[lab.Server, Connection], None], server: lab.Server) -> Connection:
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=probe, args=(server, theirs), daemon=True).start()
    theirs.close()
    return ours


def stop(probe: Connection) -> list[tuple[float, float]]:
    probe.send(None)
    spans: list[tuple[float, float]] = probe.recv()
    return spans


def snapshot_periods(samples: list[Sample]) -> list[tuple[float, float]]:
    """A new floor is the slot where its snapshot began. Each period runs on a little, while the old log is dropped."""
    return [
        (max((early.at for early in samples if early.committed <= after.floor), default=0), after.at + 1)
        for before, after in itertools.pairwise(samples)
        if after.floor != before.floor
    ]


def folder_bytes(folder: Path) -> int:
    total = 0
    for path in folder.rglob("*"):
        try:
            total += path.stat().st_blocks * 512
        except FileNotFoundError:
            continue
    return total


def peak_resident_bytes(server: lab.Server) -> dict[str, int]:
    peaks = {}
    for pid in server.children():
        words = Path(f"/proc/{pid}/cmdline").read_text().split("\0")
        peak = re.findall(r"VmHWM:\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text())[0]
        peaks[Path(words[words.index("--config") + 1]).parent.name] = int(peak) * 1024
    return dict(sorted(peaks.items()))


def verdict(figure: float, bar: float, unit: str) -> str:
    return f"{figure:,.0f} {unit} ({'within' if figure < bar else 'OVER'} {bar:,.0f})"


def waits_ms(spans: list[tuple[float, float]], periods: list[tuple[float, float]], during: bool) -> list[float]:
    return [
        (ended - began) * 1000
        for began, ended in spans
        if any(began < last and ended > first for first, last in periods) == during
    ]


def report_stalls(
    writes: list[tuple[float, float]], syncs: list[tuple[float, float]], periods: list[tuple[float, float]]
) -> None:
    print("| When | Probing writes | Longest | Longest bare sync |\n|---|---|---|---|")
    for during, when in ((True, "During a snapshot"), (False, "At other times")):
        waits = waits_ms(writes, periods, during)
        longest = max(waits, default=0)
        shown = verdict(longest, LONGEST_STALL_MS, "ms") if during else f"{longest:,.0f} ms"
        print(f"| {when} | {len(waits):,} | {shown} | {max(waits_ms(syncs, periods, during), default=0):,.0f} ms |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=1024, help="of live data")
    parser.add_argument("--value-bytes", type=int, default=4096)
    parser.add_argument("--snapshots", type=int, default=1)
    parser.add_argument("--untrusted", type=int, default=4, help="nodes, beside one trusted")
    options = parser.parse_args()
    live_bytes = options.mebibytes * MIB
    keys = live_bytes // options.value_bytes

    with lab.sherd("udp", "--trusted", "1", "--untrusted", str(options.untrusted)) as server:
        writes = overwrite(server.port, keys, options.value_bytes)
        loaded = next(count for count in writes if count >= keys)
        cluster_probe, disk_probe = start(probe_cluster, server), start(probe_disk, server)

        samples = [sample(server)]
        largest = dict.fromkeys(peak_resident_bytes(server), 0)
        for count in writes:
            if time.monotonic() < samples[-1].at + 0.25:
                continue
            samples.append(sample(server))
            largest = {name: max(size, folder_bytes(server.folder / name)) for name, size in largest.items()}
            periods = snapshot_periods(samples)
            if len(periods) >= options.snapshots and samples[-1].at > periods[options.snapshots - 1][1]:
                break
            if (count - loaded) * options.value_bytes > options.snapshots * 10 * (live_bytes + 64 * MIB):
                raise SystemExit("the data has been overwritten many times, and too few snapshots have run")
        report_stalls(stop(cluster_probe), stop(disk_probe), periods)

        print("| Node | Peak resident | Folder at most | Folder at the end |\n|---|---|---|---|")
        for name, peak in peak_resident_bytes(server).items():
            bar = 2 * live_bytes if name.startswith("t") else UNTRUSTED_BYTES
            folders = (f"{size / MIB:,.0f} MiB" for size in (largest[name], folder_bytes(server.folder / name)))
            print(f"| {name} | {verdict(peak / MIB, bar / MIB, 'MiB')} | {' | '.join(folders)} |")


if __name__ == "__main__":
    main()
