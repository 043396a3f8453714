"""Re-shares a large keyspace while one client times its writes, and shows the longest that any waited.

It exits with 1 if that is a second or more.
"""

import argparse
import subprocess
import sys
import time

import lab
from snapshot_stalls import MIB, overwrite, probe_cluster, probe_disk, start, stop, waits_ms

LONGEST_PAUSE_MS = 1000


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mebibytes", type=int, default=1024, help="of live data")
    parser.add_argument("--value-bytes", type=int, default=4096)
    parser.add_argument("--changes", type=int, default=2)
    parser.add_argument("--untrusted", type=int, default=4, help="nodes, beside one trusted")
    options = parser.parse_args()
    keys = options.mebibytes * MIB // options.value_bytes

    with lab.sherd("udp", "--trusted", "1", "--untrusted", str(options.untrusted)) as server:
        next(count for count in overwrite(server.port, keys, options.value_bytes) if count >= keys)
        cluster_probe, disk_probe = start(probe_cluster, server), start(probe_disk, server)
        periods = []
        for _ in range(options.changes):
            began = time.monotonic()
            subprocess.run([lab.BUILD / "sherd", "reshare", "--cluster", server.folder], stdout=sys.stderr, check=True)
            periods.append((began, time.monotonic()))
        writes, syncs = stop(cluster_probe), stop(disk_probe)

    print("| Took, with erasing | Probing writes | Longest | Longest bare sync |\n|---|---|---|---|")
    for period in periods:
        waits, bare = waits_ms(writes, [period], True), waits_ms(syncs, [period], True)
        print(f"| {period[1] - period[0]:.1f} s | {len(waits):,} | {max(waits):,.0f} ms | {max(bare):,.0f} ms |")
    return int(max(waits_ms(writes, periods, True)) >= LONGEST_PAUSE_MS)


if __name__ == "__main__":
    sys.exit(main())
