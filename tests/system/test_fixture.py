"""A cluster stored by an earlier build must open whole. Run this file to store one in today's format."""

import random
import shutil
import sys
import tarfile
import tempfile
import time
from pathlib import Path
from subprocess import run

import pytest
from harness import BUILD, ROOT, Cluster, Processes, await_serving, eventually, free_base_port

FIXTURES = sorted((ROOT / "tests/fixtures").glob("format-*.tar.xz"))
NAMES = ["t1", "u1", "u2", "u3"]
EXPECTED = {
    b"before the snapshot": random.Random(1).randbytes(5000),
    b"empty": b"",
    bytes(range(256)): b"\r\n\0",
    b"after the snapshot": random.Random(2).randbytes(3000),
    b"count": b"42",
}


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def stored(request, processes):
    with tarfile.open(request.param) as archive:
        archive.extractall(processes.folder)
    return processes.folder / "cluster"


def test_there_is_a_fixture():
    assert FIXTURES


def test_a_stored_cluster_starts_and_serves_its_data(processes, stored):
    port = free_base_port()
    moved = [f"member.{name}.control=127.0.0.1:{port + 10 + index}" for index, name in enumerate(NAMES)]
    for index, name in enumerate(NAMES):
        settings = [*moved, "metrics.address=", f"data.address=127.0.0.1:{port + 20 + index}"]
        settings += [f"resp.address=127.0.0.1:{port}"] if name == "t1" else []
        overrides = [word for setting in settings for word in ("--set", setting)]
        processes.start(name, BUILD / "sherd-node", "--config", stored / name / "node.toml", *overrides)
    client = await_serving(port)
    assert client.dbsize() == len(EXPECTED)
    assert client.mget(list(EXPECTED)) == list(EXPECTED.values())
    assert client.incr("count") == 43
    for file in stored.glob("*.password"):
        assert await_serving(port, username=file.stem, password=file.read_text().strip()).get("count") == b"43"


def test_a_stored_cluster_can_be_salvaged(stored):
    assert_salvaged_whole(stored)


def test_a_stored_backup_restores(tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/format-2.tar.xz") as archive:
        archive.extractall(tmp_path, [member for member in archive if "/backup" in member.name])
    run([BUILD / "sherd", "snapshot", "restore", tmp_path / "cluster/backup", "--out", tmp_path / "new"], check=True)
    assert_salvaged_whole(tmp_path / "new")
    shutil.rmtree(tmp_path)


def assert_salvaged_whole(folder):
    dump = run([BUILD / "sherd", "salvage", folder / "u1", folder / "u3"], capture_output=True, check=True).stdout
    commands = [b"*3\r\n$3\r\nSET\r\n$%d\r\n%b\r\n$%d\r\n%b\r\n" % (len(k), k, len(v), v) for k, v in EXPECTED.items()]
    assert all(command in dump for command in commands)
    assert len(dump) == sum(map(len, commands))


def store(processes, archive_path):
    """Both schemes, a snapshot with later writes and a deletion, two epochs, a user, a backup, and a crash."""
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3, "--scheme", "auto")
    cluster.settings["t1"] = ["storage.snapshot_after=256KiB"]
    client = cluster.start().client()
    pairs = list(EXPECTED.items())
    client.mset({**dict(pairs[:3]), "deleted": "x"})
    eventually(lambda: all(client.set("count", 41) for _ in range(10)) and cluster.node("u1")["floor"])
    processes.kill("u3")
    cluster.take_in("replace", "u3")
    processes.kill("t1")
    client = cluster.start("t1").client()
    assert client.set(*pairs[3]) and client.incr("count") == 42 and client.delete("deleted")
    cluster.admin("user", "add", "stored", "--read-only", "--password-file", cluster.folder / "stored.password")
    cluster.admin("snapshot", "save", cluster.folder / "backup")
    time.sleep(1)
    processes.kill(*NAMES)
    with tarfile.open(archive_path, "x:xz") as archive:
        for name in NAMES:
            archive.add(cluster.bundle(name), f"cluster/{name}")
        for name in ("backup", "stored.password"):
            archive.add(cluster.folder / name, f"cluster/{name}")
    shutil.rmtree(cluster.folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        started = Processes(Path(scratch))
        try:
            store(started, sys.argv[1])
        finally:
            started.kill(*started.running)
