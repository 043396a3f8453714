"""Byzantine clusters that an earlier build stored must open whole. Run this file to store them in today's format."""

import re
import sys
import tarfile

import pytest
from harness import BUILD, ROOT, await_serving, eventually, free_base_port, scratch_processes, sherd
from test_byzantine_cluster import Council

KINDS = {"quorum": ("--checking", "quorum"), "kzg": ("--commitments", "kzg")}
MOMENTS = ("compacted", "logged", "degraded")
# With the fourth left out, each of these must have kept its votes.
STORED = ("b1", "b2", "b3")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("stored", ["byzantine-1.tar.xz", "byzantine-2.tar.xz"])
def test_a_stored_cluster_starts_and_serves_its_strings_integers_and_rules(processes, stored, kind):
    with tarfile.open(ROOT / "tests/fixtures" / stored) as archive:
        archive.extractall(processes.folder)
    folder, port = processes.folder / kind, free_base_port()
    for file in folder.glob("*/*.toml"):
        moved = re.sub(r"127.0.0.1:\d*(\d\d)", lambda found: f"127.0.0.1:{port + int(found[1])}", file.read_text())
        file.write_text(moved)
    for name in STORED:
        processes.start(name, BUILD / "sherd-node", "--config", folder / name / "node.toml")
    processes.start("dealer", BUILD / "sherd", "dealer", "--cluster", folder, "--port", port, "--deadline", "30s")
    client = await_serving(port)
    assert client.mget(["erased", *MOMENTS]) == [None, *(when.encode() * 9 for when in MOMENTS)]
    assert int(client.execute_command("INT.GET", "sum")) == -3 * 70
    assert re.search(r"till +default +read,add", sherd("access", "list", "--cluster", folder).stdout)
    assert client.set("new", "value") and client.get("new") == b"value"


def write_every_kind(client, when):
    client.mset({when: when * 9, "erased": 1})
    client.delete("erased")
    for _ in range(10):
        client.execute_command("INT.ADD", "sum", -7)
    for algorithm in ("THRESHOLD", "AGREED"):
        client.execute_command("RANDOM", algorithm)


def store(processes, kind, archive):
    """Before a compaction, after it, and after a view change with a node down. Then a crash."""
    cluster = Council(processes, *KINDS[kind])
    for name in cluster.names:
        cluster.settings[name].append("storage.snapshot_after=64KiB")
    client = cluster.start().dealer()
    write_every_kind(client, "compacted")
    cluster.admin("access", "set", "till", "default", "read,add")
    eventually(lambda: client.set("filler", "x") and all(cluster.counter(name, "compactions") for name in STORED), 120)
    write_every_kind(client, "logged")
    processes.kill("b1")
    client.set("filler", "y")
    cluster.start("b1").await_whole("b1")
    processes.kill("b4")
    write_every_kind(client, "degraded")
    processes.kill(*processes.running)
    for name in (*STORED, "admin"):
        archive.add(cluster.folder / name, f"{kind}/{name}")


if __name__ == "__main__":
    with tarfile.open(sys.argv[1], "x:xz") as output:
        for each in KINDS:
            with scratch_processes() as started:
                store(started, each, output)
