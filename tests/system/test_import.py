"""`sherd import`, from a real redis-server into a real cluster."""

import json
import os
import signal
import socket
import subprocess

import pytest
from harness import BUILD, Cluster, Processes, await_serving, connect, eventually, free_base_port, sherd
from resp_proxy import Proxy

MIB = 1 << 20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("import"))
    try:
        yield Cluster(processes, password=True).start()
    finally:
        processes.kill(*processes.running)


@pytest.fixture
def target(shared):
    with shared.client() as client:
        client.flushall()
        yield client


@pytest.fixture
def start_redis(processes):
    def start(*settings, **login):
        port = free_base_port()
        command = ["redis-server", "--port", port, "--bind", "127.0.0.1", "--save", "", "--dir", processes.folder]
        processes.start("redis", *command, *settings)
        client = await_serving(port, **login)
        client.port, client.address = port, f"127.0.0.1:{port}"
        return client

    return start


def contents(port, **options):
    found = {}
    with connect(port, **options) as client:
        readers = {
            b"string": client.get,
            b"list": lambda key: client.lrange(key, 0, -1),
            b"set": client.smembers,
            b"hash": client.hgetall,
            b"zset": lambda key: client.zrange(key, 0, -1, withscores=True),
        }
        for key in client.scan_iter(count=1000):
            found[key] = readers[client.type(key)](key), client.pexpiretime(key)
    return found


def outcome(cluster, address, *flags, code=0):
    done = cluster.attempt("import", "--from", address, *flags, "--json")
    assert done.returncode == code, done.stderr
    return json.loads(done.stdout) | {"stderr": done.stderr}


def fill(client, name, count):
    items = [b"%d\0\r\n" % number for number in range(count)]
    client.rpush(f"{name} list", *items, *items)
    client.sadd(f"{name} set", *items)
    client.hset(f"{name} hash", mapping=dict(zip(items, reversed(items), strict=True)))
    client.zadd(f"{name} zset", {item: number / 7 for number, item in enumerate(items)} | {"top": "inf", "": -1e-300})
    client.set(f"{name} string", b"".join(items))


def test_every_type_database_and_expiry_arrives(shared, target, start_redis):
    source = start_redis()
    for name, count in (("small", 3), ("even", 512), ("large", 5000), ("expiring small", 2), ("expiring large", 3000)):
        fill(source, name, count)
    for number, key in enumerate(source.keys("expiring*")):
        source.pexpire(key, 3_600_000 + number)
    source.mset({f"key {number}": number for number in range(700)} | {b"\xff\0": "", "": "nameless"})
    source.sadd("integers", *range(100))
    source.rpush("uneven", *[b"x"] * 300, *[os.urandom(MIB) for _ in range(3)])
    fill(connect(source.port, db=15), "last", 2)
    before = {db: contents(source.port, db=db) for db in (0, 1, 15)}

    result = outcome(shared, source.address)
    assert (result["copied"], result["left_out"], result["source_changed"]) == (734, 0, False)
    assert {db: contents(shared.base_port, db=db, **shared.options) for db in before} == before


def test_keys_in_the_cluster_are_overwritten_only_when_asked(shared, target, start_redis):
    source = start_redis()
    fill(source, "a", 3)
    fill(source, "b", 2000)
    theirs = dict.fromkeys(source.scan_iter(), (b"ours", -1)) | {b"only ours": (b"ours", -1)}
    target.mset(dict.fromkeys(theirs, "ours"))
    source.set("only theirs", 1)
    assert "already has 11 keys" in outcome(shared, source.address, code=1)["error"]
    assert contents(shared.base_port, **shared.options) == theirs

    result = outcome(shared, source.address, "--existing", "keep")
    assert (result["copied"], result["kept"]) == (1, 10)
    assert contents(shared.base_port, **shared.options) == theirs | {b"only theirs": (b"1", -1)}

    assert outcome(shared, source.address, "--existing", "replace")["copied"] == 11
    assert contents(shared.base_port, **shared.options) == contents(source.port) | {b"only ours": (b"ours", -1)}


def test_each_key_that_cannot_be_copied_is_named_and_the_rest_arrive(shared, target, start_redis):
    source = start_redis("--databases", 20)
    source.set("fine", 1)
    source.xadd("events\x1b", {"a": 1})
    source.setrange("huge", 64 * MIB, "x")
    source.rpush("huge element", "first", bytes(64 * MIB + 1))
    source.set("k" * 70_000, 1)
    connect(source.port, db=16).set("far", 1)
    result = outcome(shared, source.address, code=1)
    reasons = {each["key"][:20]: each["reason"] for each in result["reasons"]}
    expected = {"events\\x1b": "no type stream", "huge": "64 MiB", "huge element": "64 MiB", "k" * 20: "64 KiB"}
    for key, words in (expected | {"far": "0 to 15"}).items():
        assert words in reasons[key] and f'left out "{key}' in result["stderr"]
    assert (result["copied"], result["left_out"], result["error"]) == (1, 5, "5 keys could not be copied")
    assert target.keys() == [b"fine"]


def test_writes_on_either_side_meanwhile_are_reported(shared, target, start_redis):
    source = start_redis()
    source.mset({"clash": "theirs", "removed": 1, "retyped": 1})
    source.sadd("removed midway", *range(5000))

    def meddle(words):
        if words[:2] == [b"GET", b"clash"]:
            target.set("clash", "ours")
        elif words[:2] == [b"GET", b"retyped"]:
            source.pipeline().delete("retyped").sadd("retyped", 1).execute()
        elif words[:2] == [b"GET", b"removed"] or (words[0] == b"SSCAN" and words[2] != b"0"):
            source.delete(words[1])

    with Proxy(source.port, meddle) as proxy:
        result = outcome(shared, proxy.address, code=1)
    assert (result["copied"], result["vanished"], result["source_changed"]) == (0, 2, True)
    assert sorted(each["key"] for each in result["reasons"]) == ["clash", "retyped"]
    assert contents(shared.base_port, **shared.options) == {b"clash": (b"ours", -1)}


@pytest.mark.parametrize("verdict", ["cut", "swallow"])
def test_an_import_that_is_cut_off_or_interrupted_leaves_no_part_of_a_key(shared, target, start_redis, verdict):
    source = start_redis()
    source.rpush("long", *range(5000))
    with Proxy(source.port, lambda words: verdict if words[:3] == [b"LRANGE", b"long", b"2048"] else None) as proxy:
        command = [BUILD / "sherd", "import", "--from", proxy.address, "--cluster", shared.folder]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
            if verdict == "swallow":
                eventually(lambda: any(words[2:3] == [b"2048"] for words in proxy.commands))
                running.send_signal(signal.SIGINT)
            said = running.communicate(timeout=60)[1]
    assert running.returncode == 1 and "stops unfinished" in said
    assert ("interrupted" if verdict == "swallow" else "closed the connection") in said
    assert target.keys() == []


def test_a_collection_whose_expiry_is_refused_does_not_arrive_without_it(shared, target, start_redis):
    source = start_redis()
    source.sadd("set", "member")
    source.expire("set", 1000)
    with Proxy(shared.base_port, lambda words: "full" if words[4:5] == [b"PEXPIREAT"] else None) as proxy:
        login = ["--address", proxy.address, "--password-file", shared.folder / "password"]
        done = sherd("import", "--from", source.address, *login)
    assert done.returncode == 1 and "the cluster is full" in done.stderr
    assert target.keys() == []


def test_a_replica_that_lacks_its_master_is_reported(shared, target, start_redis):
    source = start_redis()
    assert outcome(shared, source.address)["source_is_cut_off"] is False
    with socket.socket() as master:
        master.bind(("127.0.0.1", 0))
        source.replicaof(*master.getsockname())
        assert outcome(shared, source.address)["source_is_cut_off"] is True
        assert "not in step with its master" in shared.attempt("import", "--from", source.address).stdout


def test_a_list_arrives_exactly_through_the_leaders_death(cluster, start_redis):
    source = start_redis()
    source.rpush("long", *range(10_000))
    leader = eventually(lambda: cluster.status()["leader"])

    def kill_leader(words):
        if words[:3] == [b"LRANGE", b"long", b"5120"]:
            cluster.processes.kill(leader)

    with Proxy(source.port, kill_leader) as proxy:
        assert outcome(cluster, proxy.address)["copied"] == 1
    assert leader not in cluster.processes.running
    assert contents(cluster.resp_port("t2" if leader == "t1" else "t1")) == contents(source.port)


def test_an_older_source_with_a_user_and_tls(shared, target, start_redis, tmp_path):
    own, port = shared.bundle("t1"), free_base_port() + 1
    source = start_redis(
        *("--requirepass", "secret", "--rename-command", "PEXPIRETIME", "", "--rename-command", "MEMORY", ""),
        *("--tls-port", port, "--tls-cert-file", own / "node.crt", "--tls-key-file", own / "node.key"),
        *("--tls-auth-clients", "no", "--user", "copier", "on", ">other ", "~*", "+@read", "+info", "+select"),
        password="secret",
    )
    source.sadd("set", *map(str, range(1000)))
    source.expire("set", 1000)
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfother \r\n\r\n")
    login = ["--from-password-file", tmp_path / "password"]
    assert "Give --from-password-file" in outcome(shared, source.address, code=1)["error"]
    assert "WRONGPASS" in outcome(shared, source.address, *login, code=1)["error"]
    secure = [f"tls://localhost:{port}", *login, "--from-user", "copier"]
    assert "does not verify" in outcome(shared, *secure, code=1)["error"]
    done = sherd(
        *("import", "--from", *secure, "--from-tls-authority", own / "ca.crt"),
        *("--address", f"127.0.0.1:{shared.base_port}", "--password-file", shared.folder / "password"),
    )
    assert (done.returncode, done.stdout) == (0, "Copied 1 key.\n"), done.stderr
    assert target.scard("set") == 1000 and 900 < target.ttl("set") <= 1000


def test_a_cluster_that_is_down_full_or_recovered(processes, start_redis):
    source = start_redis()
    source.set("greeting", "hello")
    cluster = Cluster(processes)
    assert "Connection refused" in outcome(cluster, f"127.0.0.1:{source.port + 1}", code=1)["error"]
    assert "is not an address" in outcome(cluster, "redis://somewhere", code=1)["error"]
    assert "--timeout" in outcome(cluster, source.address, "--timeout", "200ms", code=4)["error"]

    site, port = processes.folder / "new site", free_base_port()
    recovered = sherd("recover", "--kit", cluster.folder / "recovery-kit", "--out", site, "--base-port", port)
    assert recovered.returncode == 0, recovered.stderr
    cluster.start("u1", "u2", "u3", "u4")
    processes.start("new", BUILD / "sherd-node", "--config", site / "node.toml", "--set", "resp.max_memory=64KiB")
    cluster.folder = site
    assert outcome(cluster, source.address)["copied"] == 1
    source.rpush("long", *[bytes(1000)] * 3000)
    assert "the cluster is full" in outcome(cluster, source.address, "--existing", "keep", code=1)["error"]
    assert connect(port, password=(site / "password").read_text().strip()).keys() == [b"greeting"]
