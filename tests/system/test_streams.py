"""Streams and exactly-once sessions, as their commands show them, and through everything that moves data on disk."""

import random
import subprocess

import pytest
import redis
from harness import BUILD, Cluster, await_serving, eventually, free_base_port, sherd

MIB = 1 << 20


class Stream:
    """A writer, and what it has written."""

    def __init__(self, client, name):
        self.client, self.name = client, name
        self.token = client.execute_command("STREAM.OPEN", name)[b"writer"]
        self.first, self.records, self.parts = 1, [], []

    def call(self, verb, *words):
        return self.client.execute_command(f"STREAM.{verb}", self.name, self.token, *words)

    def append(self, *records):
        position = self.first + len(self.records)
        assert self.call("APPEND", position, *records) == position + len(records) - 1
        self.records += records

    def snapshot(self, parts, keep):
        for index, part in enumerate(parts):
            self.call("STAGE", index, part)
        dropped = len(self.records) - keep
        self.call("SNAPSHOT", self.first + dropped - 1, len(parts))
        assert self.call("TRIM", self.first + dropped - 1) == dropped
        self.first, self.records, self.parts = self.first + dropped, self.records[dropped:], parts

    def is_in(self, client):
        info = client.execute_command("STREAM.INFO", self.name)
        parts = [
            client.execute_command("STREAM.PART", self.name, info[b"snapshot"], index)
            for index in range(info[b"snapshot-parts"])
        ]
        records = []
        while more := client.execute_command("STREAM.READ", self.name, info[b"first"] + len(records), 1000):
            records += more
        sizes = (sum(map(len, records)), sum(map(len, parts)))
        assert (info[b"record-bytes"], info[b"snapshot-bytes"]) == sizes
        return (info[b"first"], records, parts) == (self.first, self.records, self.parts)


def varied_stream(client, name="s"):
    dice = random.Random(name)
    stream = Stream(client, name)
    for size in [0, 1, 4 * MIB, 256 * 1024, *(dice.randrange(30_000) for _ in range(100))]:
        stream.append(dice.randbytes(size))
        client.set("between", dice.randbytes(100))
    stream.snapshot([dice.randbytes(size) for size in (MIB, 0, 700_000)], keep=len(stream.records) - 1)
    stream.append(*(dice.randbytes(50) for _ in range(3000)))
    return stream


def refusal(client, *words):
    with pytest.raises(redis.ResponseError) as error:
        client.execute_command(*words)
    return str(error.value)


def test_a_stream_takes_only_its_writers_next_record_and_trims_only_under_a_snapshot(cluster):
    client = cluster.client("t2")
    old = Stream(client, "s")
    old.append(b"one", b"two")
    old.call("STAGE", 0, b"left over")
    new = Stream(cluster.client("t1"), "s")
    for code, words in [
        ("FENCED", ("APPEND", "s", old.token, 3, "x")),
        ("FENCED", ("STAGE", "s", old.token, 0, "x")),
        ("FENCED", ("DELETE", "s", old.token)),
        ("FENCED", ("APPEND", "absent", new.token, 1, "x")),
        ("POSITION", ("APPEND", "s", new.token, 2, "x")),
        ("POSITION", ("APPEND", "s", new.token, 4, "x")),
        ("POSITION", ("STAGE", "s", new.token, 1, "x")),
        ("POSITION", ("SNAPSHOT", "s", new.token, 2, 1)),
        ("POSITION", ("SNAPSHOT", "s", new.token, 3, 0)),
        ("POSITION", ("TRIM", "s", new.token, 1)),
        ("NOSTREAM", ("READ", "absent", 1, 1)),
        ("BUSYKEY", ("CREATE", "s", 1)),
        ("record is too long", ("APPEND", "s", new.token, 3, "x", bytes(4 * MIB + 1))),
        ("stream name is too long", ("OPEN", "n" * 1025)),
        ("value is not an integer", ("APPEND", "s", "token", 3, "x")),
    ]:
        assert refusal(client, f"STREAM.{words[0]}", *words[1:]).startswith(code), words[:4]
    assert old.is_in(client)

    new.records = old.records
    new.snapshot([b"first"], keep=1)
    replaced = client.execute_command("STREAM.INFO", "s")[b"snapshot"]
    new.snapshot([b"second", b"half"], keep=1)
    assert refusal(client, "STREAM.READ", "s", 1, 1).startswith("TRIMMED")
    assert refusal(client, "STREAM.PART", "s", replaced, 0).startswith("TRIMMED")
    assert new.is_in(client)
    with client.pipeline(transaction=False) as mixed:
        mixed.set("k", 1).execute_command("STREAM.READ", "s", 2, 5).incr("k")
        assert mixed.execute() == [True, [b"two"], 2]

    assert client.execute_command("STREAM.LIST") == [b"s"] and client.dbsize() == 1
    assert new.call("DELETE") == 1
    assert client.execute_command("STREAM.INFO", "s") is None
    assert Stream(client, "s").token > new.token


def test_a_write_that_is_resent_through_another_node_counts_once(cluster):
    first, second = cluster.client("t1"), cluster.client("t2")
    session = first.execute_command("ONCE.OPEN")
    assert first.execute_command("ONCE.RUN", session, 1, 1, "INCR", "n") == 1
    assert first.execute_command("ONCE.RUN", session, 2, 1, "INCR", "n") == 2
    cluster.processes.kill("t1")
    assert second.execute_command("ONCE.RUN", session, 1, 1, "INCR", "n") == 1
    assert refusal(second, "ONCE.RUN", session, 4, 3, "INCR", "n").startswith("EARLY")
    assert second.execute_command("ONCE.RUN", session, 4, 4, "INCR", "n") == 3
    for sequence in (2, 3):
        assert refusal(second, "ONCE.RUN", session, sequence, 1, "INCR", "n").startswith("NOSESSION")
    assert "cannot run within" in refusal(second, "ONCE.RUN", session, 5, 5, "STREAM.READ", "s", 1, 1)
    second.execute_command("ONCE.CLOSE", session)
    assert refusal(second, "ONCE.RUN", session, 6, 6, "INCR", "n").startswith("NOSESSION")
    assert second.get("n") == b"3"


def test_a_stream_outlives_compaction_resharing_failover_and_the_site(processes):
    cluster = Cluster(processes)
    for name in ("t1", "t2"):
        cluster.settings[name] = ["storage.snapshot_after=1MiB"]
    cluster.start()
    client = cluster.client("t2")
    stream = varied_stream(client)

    def compact():
        written = cluster.node("u1")["committed"]

        def compacted():
            for _ in range(8):
                client.set("churn", random.randbytes(MIB))
            stream.append(b"meanwhile")
            return cluster.node("u1")["floor"] > written

        eventually(compacted)

    compact()
    assert stream.is_in(client)
    cluster.admin("reshare")
    assert stream.is_in(client)
    compact()
    leader = cluster.status()["leader"]
    processes.kill(leader)
    client = stream.client = cluster.client({"t1": "t2", "t2": "t1"}[leader])
    stream.append(b"after the failover")
    assert stream.is_in(client)

    processes.kill(cluster.status()["leader"])
    port, rescue = free_base_port(), processes.folder / "rescue"
    done = sherd(
        "recover", "--kit", cluster.folder / "recovery-kit", "--out", rescue, "--base-port", port, "--no-password"
    )
    assert done.returncode == 0, done.stderr
    processes.start("rescue", BUILD / "sherd-node", "--config", rescue / "node.toml")
    assert stream.is_in(await_serving(port))


def test_a_stream_comes_back_from_a_backup_and_from_a_salvage(processes):
    cluster = Cluster(processes).start()
    stream = varied_stream(cluster.client())
    backup = processes.folder / "backup"
    cluster.admin("snapshot", "save", backup)
    processes.kill(*cluster.names)
    salvaged = subprocess.run(
        [BUILD / "sherd", "salvage", *(cluster.folder / f"u{number}" for number in range(1, 5))], capture_output=True
    )
    assert salvaged.returncode == 0 and b"1 key and 1 stream" in salvaged.stderr

    cluster.folder, cluster.base_port = processes.folder / "restored", free_base_port()
    done = sherd(
        "snapshot", "restore", backup, "--out", cluster.folder, "--base-port", cluster.base_port, "--no-password"
    )
    assert done.returncode == 0, done.stderr
    client = stream.client = cluster.start().client()
    assert stream.is_in(client)

    assert stream.call("DELETE") == 1
    subprocess.run(["redis-cli", "-p", str(cluster.base_port), "--pipe"], input=salvaged.stdout, check=True)
    assert stream.is_in(client)
