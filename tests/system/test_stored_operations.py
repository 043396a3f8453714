"""Every kind of data that an earlier build stored must open whole. Run this file to store them in today's format."""

import contextlib
import sqlite3
import subprocess
import sys
import tarfile
import time

import pytest
from harness import BUILD, ROOT, Cluster, eventually, scratch_processes, sherd

FAR = 4_102_444_800_000
SCRIPT = "return 'stored'"
HOLDERS = ("u1", "u3")


@pytest.mark.parametrize("stored", ["operations-1.tar.xz"])
def test_stored_collections_scripts_and_streams_open_whole(cluster, stored):
    folder = cluster.processes.folder
    with tarfile.open(ROOT / "tests/fixtures" / stored) as archive:
        archive.extractall(folder)
    dump = subprocess.run(
        [BUILD / "sherd", "salvage", *(folder / name for name in HOLDERS)], capture_output=True, check=True
    ).stdout
    client = cluster.client()
    subprocess.run(["redis-cli", "-p", str(cluster.base_port), "--pipe"], input=dump, check=True)

    for suffix in ("copied", "logged"):
        assert client.get(f"string {suffix}") == b"ab\0\0e"
        assert client.hgetall(f"hash {suffix}") == {b"kept": b"1"}
        assert client.pexpiretime(f"hash {suffix}") == FAR
        assert client.lrange(f"list {suffix}", 0, -1) == [b"a", b"b", b"c"]
        assert client.zrange(f"sorted set {suffix}", 0, -1, withscores=True) == [(b"low", -0.1), (b"high", 2.0)]
        assert cluster.client(db=15).smembers(f"set {suffix}") == {b"x", b"y"}
    assert (client.dbsize(), cluster.client(db=1).dbsize()) == (8, 0)
    assert client.script_exists(client.register_script(SCRIPT).sha) == [True]
    assert client.execute_command("STREAM.READ", "stream", 2, 1) == [b"second"]
    snapshot = client.execute_command("STREAM.INFO", "stream")[b"snapshot"]
    assert client.execute_command("STREAM.PART", "stream", snapshot, 0) == b"part"

    done = sherd("sqlite", "restore", "--cluster", cluster.folder, "--name", "shop", "--out", folder / "shop.db")
    assert done.returncode == 0, done.stderr
    with contextlib.closing(sqlite3.connect(folder / "shop.db")) as database:
        assert database.execute("select * from sale").fetchall() == [(5,), (7,)]


def write_every_type(cluster, suffix):
    client = cluster.client()
    client.set(f"string {suffix}", "ab")
    client.setrange(f"string {suffix}", 4, "e")
    client.hset("before", mapping={"kept": 1, "erased": 2})
    client.hdel("before", "erased")
    client.pexpireat("before", FAR)
    client.rename("before", f"hash {suffix}")
    client.rpush(f"list {suffix}", "a", "c")
    client.linsert(f"list {suffix}", "before", "c", "b")
    client.zadd(f"sorted set {suffix}", {"low": -0.1, "high": 2})
    cluster.client(db=15).sadd(f"set {suffix}", "x", "y")
    cluster.client(db=1).set("flushed", 1)
    cluster.client(db=1).flushdb()


def store(processes, archive_path):
    """Once before a snapshot, which copies it, and once after."""
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3)
    cluster.settings["t1"] = ["storage.snapshot_after=1MiB"]
    client = cluster.start().client()
    write_every_type(cluster, "copied")
    client.script_load(SCRIPT)
    token = client.execute_command("STREAM.OPEN", "stream")[b"writer"]
    client.execute_command("STREAM.APPEND", "stream", token, 1, "first", "second")
    eventually(lambda: all(client.delete("absent") == 0 for _ in range(10)) and cluster.node("u1")["floor"])

    write_every_type(cluster, "logged")
    for words in (("STAGE", 0, "part"), ("SNAPSHOT", 1, 1), ("TRIM", 1)):
        client.execute_command(f"STREAM.{words[0]}", "stream", token, *words[1:])
    listener = client.pubsub()
    listener.subscribe("channel")
    eventually(lambda: client.publish("channel", "message"))
    client.pipeline().watch("watched")
    database = processes.folder / "shop.db"
    for sql in ("create table sale(amount); insert into sale values(5)", "insert into sale values(7)"):
        where = ("--cluster", cluster.folder, "--name", "shop", "--db", database)
        assert sherd("sqlite", "run", *where, "--", "sqlite3", database, sql).returncode == 0
    time.sleep(1)
    processes.kill(*cluster.names)
    with tarfile.open(archive_path, "x:xz") as archive:
        for name in HOLDERS:
            archive.add(cluster.folder / name / "data", name)


if __name__ == "__main__":
    with scratch_processes() as started:
        store(started, sys.argv[1])
