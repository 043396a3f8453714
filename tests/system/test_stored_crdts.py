"""CRDTs that an earlier build stored must open whole. Run this file to store them in today's format."""

import re
import sys
import tarfile

import pytest
from crdt_lab import Client, Site
from harness import BUILD, ROOT, eventually, free_base_port, scratch_processes

NAMES = ("t1", "u1", "u2", "u3")
MOMENTS = ("compacted", "logged")


@pytest.mark.parametrize("stored", ["crdts-1.tar.xz"])
def test_a_stored_cluster_serves_every_type_under_its_stored_keys(processes, stored):
    with tarfile.open(ROOT / "tests/fixtures" / stored) as archive:
        archive.extractall(processes.folder)
    folder, port = processes.folder / "cluster", free_base_port()
    for file in folder.glob("*/*.toml"):
        moved = re.sub(r"127.0.0.1:\d*(\d\d)", lambda found: f"127.0.0.1:{port + int(found[1])}", file.read_text())
        file.write_text(moved)
    for name in NAMES:
        processes.start(name, BUILD / "sherd-node", "--config", folder / name / "node.toml")
    flags = ["--cluster", folder, "--port", port + 8, "--replica", "u1", "--deadline", "30s"]
    processes.start("dealer", BUILD / "sherd", "dealer", *flags)
    eventually(lambda: "Dealing for" in processes.log("dealer"), 60)
    client = Client(port + 8)
    for when in MOMENTS:
        assert client("CRDT.GET", f"register {when}") == b"new"
        assert client("CRDT.MVGET", f"multi {when}") == [b"u1", b"u2"]
        assert client("CRDT.SMEMBERS", f"set {when}") == [b"kept", b"u1", b"u2"]
        assert client("CRDT.SISMEMBER", f"set {when}", "kept") == 1
        assert client("CRDT.COUNT", f"counter {when}") == -14
        assert [client("BOUND.RIGHTS", f"bounded {when}", name) for name in ("u1", "u2", "u3")] == [5, 5, 6]
        assert client.pipeline([("BOUND.DECRBY", f"bounded {when}", 5), ("CRDT.COUNT", f"bounded {when}")]) == [
            "OK",
            111,
        ]


def write_every_kind(site, dealers, when):
    """At two replicas that do not see each other."""
    for name, client in dealers.items():
        site.only(name)
        client("CRDT.SET", f"register {when}", "old" if name == "u1" else "new")
        client("CRDT.MVSET", f"multi {when}", name)
        client("CRDT.SADD", f"set {when}", "kept", "gone", name)
        client("CRDT.SREM", f"set {when}", "gone")
        client("CRDT.INCRBY", f"counter {when}", -7)
        client("BOUND.CREATE", f"bounded {when}", 100)
        client("BOUND.INCRBY", f"bounded {when}", 10)
        client("BOUND.DECRBY", f"bounded {when}", 2)
        client("BOUND.TRANSFER", f"bounded {when}", 3, "u3")
    site.only(*NAMES)
    eventually(lambda: dealers["u1"]("CRDT.COUNT", f"bounded {when}") == 116)


def store(processes, archive_path):
    """Once before a compaction, and once after. Then a crash."""
    site = Site(processes, "storage.snapshot_after=64KiB")
    dealers = {name: site.dealer(name) for name in ("u1", "u2")}
    write_every_kind(site, dealers, "compacted")

    def compacted():
        dealers["u1"].pipeline([("CRDT.SET", "filler", "x")] * 100)
        return site.cluster.node("u1")["counters"]["crdt_compactions"]

    eventually(compacted, 120)
    write_every_kind(site, dealers, "logged")
    # It is answered once all before it is durable.
    dealers["u1"]("CRDT.SET", "filler", "y")
    site.only()
    with tarfile.open(archive_path, "x:xz") as archive:
        for name in (*NAMES, "admin"):
            archive.add(site.cluster.folder / name, f"cluster/{name}")


if __name__ == "__main__":
    with scratch_processes() as started:
        store(started, sys.argv[1])
