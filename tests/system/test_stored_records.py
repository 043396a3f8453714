"""Partitioned records that an earlier build stored must open whole. Run this file to store them in today's format."""

import subprocess
import sys
import tarfile
import time

import pytest
from harness import BUILD, ROOT, Cluster, connect, eventually, scratch_processes

HOLDERS = ("u1", "u3")


@pytest.mark.parametrize("stored", ["records-1.tar.xz"])
def test_stored_strings_and_integers_open_whole(tmp_path, stored):
    with tarfile.open(ROOT / "tests/fixtures" / stored) as archive:
        archive.extractall(tmp_path)
    command = [BUILD / "sherd", "salvage", *(tmp_path / name for name in HOLDERS), "--tenant", "default"]
    dump = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    words = [word for word in dump.split() if word[0] not in "*$"]
    found = set(zip(words[::3], words[1::3], words[2::3], strict=True))
    kinds = [
        ("SET", "plain", "a"),
        ("SET", "veiled", "b"),
        ("INT.SET", "folded", "-70"),
        ("INT.SET", "computed", "4900"),
    ]
    assert found == {(verb, f"{key}-{when}", value) for verb, key, value in kinds for when in ("moved", "logged")}


def write_every_kind(plain, veiled, when):
    plain.mset({f"plain-{when}": "a", "erased": 1})
    plain.delete("erased")
    veiled.set(f"veiled-{when}", "b")
    veiled.get("absent")
    for _ in range(70):
        plain.execute_command("INT.ADD", f"folded-{when}", -1)
    square = "KEYS[2] = KEYS[1] < 0 ? KEYS[1] * KEYS[1] : 0"
    plain.execute_command("INT.EVAL", square, 2, f"folded-{when}", f"computed-{when}")


def store(processes, archive_path):
    """Once before a re-sharing, which leaves a checkpoint, and once after."""
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3).start()
    clients = []
    for port, flags in enumerate(([], ["--veil"]), cluster.base_port + 8):
        processes.start(f"dealer{port}", BUILD / "sherd", "dealer", "--cluster", cluster.folder, "--port", port, *flags)
        time.sleep(1)
        clients.append(connect(port))
        eventually(clients[-1].ping)
    write_every_kind(*clients, "moved")
    cluster.admin("reshare")
    write_every_kind(*clients, "logged")
    time.sleep(1)
    processes.kill(*cluster.names)
    with tarfile.open(archive_path, "x:xz") as archive:
        for name in HOLDERS:
            archive.add(cluster.folder / name / "data", name)


if __name__ == "__main__":
    with scratch_processes() as started:
        store(started, sys.argv[1])
