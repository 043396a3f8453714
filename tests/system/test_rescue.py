"""After a disaster: `sherd recover` and `sherd salvage`, on real nodes."""

import contextlib
import hashlib
import io
import json
import os
import pty
import random
import shutil
import subprocess
import threading

import pytest
import redis
from harness import BUILD, Cluster, await_serving, connect, eventually, free_base_port, sherd

TRUSTED = ("t1", "t2")
UNTRUSTED = ("u1", "u2", "u3", "u4")


class Load:
    """Writers that note each acknowledged write, until their connection fails."""

    def __init__(self, *ports):
        self.acknowledged = {}
        self.writers = [threading.Thread(target=self.write, args=(port,), daemon=True) for port in ports * 2]
        for writer in self.writers:
            writer.start()
        eventually(lambda: len(self.acknowledged) > 300)

    def write(self, port):
        with contextlib.suppress(redis.RedisError), await_serving(port) as client:
            while True:
                key, value = random.randbytes(12), random.randbytes(random.randrange(2000))
                client.set(key, value)
                self.acknowledged[key] = value

    def finish(self):
        for writer in self.writers:
            writer.join(60)
            assert not writer.is_alive()
        return self.acknowledged


class Site:
    """A node made from the cluster's kit."""

    def __init__(self, cluster, name, *flags, password=False):
        self.processes, self.name = cluster.processes, name
        self.folder, self.port = self.processes.folder / name, free_base_port()
        flags += ("--base-port", self.port, *([] if password else ["--no-password"]))
        self.made = sherd("recover", "--kit", cluster.folder / "recovery-kit", "--out", self.folder, *flags)
        assert self.made.returncode == 0, self.made.stderr
        self.options = {"password": (self.folder / "password").read_text().strip()} if password else {}

    def start(self):
        config = self.folder / "node.toml"
        self.processes.start(self.name, BUILD / "sherd-node", "--config", config, "--set", "resp.request_deadline=1s")
        return self

    def client(self):
        return await_serving(self.port, **self.options)

    def status(self):
        return json.loads(sherd("status", "--cluster", self.folder, "--json").stdout)


def fill(client, count=200):
    values = {random.randbytes(9): random.randbytes(size * 7) for size in range(count)}
    assert all(client.set(key, value) for key, value in values.items())
    return values


def holds(client, values):
    return client.mget(list(values)) == list(values.values())


def start_compacted(processes):
    """A cluster whose log no longer has its start, and what it holds."""
    cluster = Cluster(processes)
    for name in TRUSTED:
        cluster.settings[name].append("storage.snapshot_after=1MiB")
    client = cluster.start().client()
    values = fill(client)
    assert client.delete(values.popitem()[0]) == 1
    for number in range(400):
        values[b"hot:%d" % (number % 5)] = value = random.randbytes(100_000)
        assert client.set(b"hot:%d" % (number % 5), value)
    cluster.await_caught_up()
    assert all(node["floor"] > 200 for node in cluster.status()["nodes"])
    return cluster, values


def assert_shut_out(port):
    with connect(port) as client:
        with pytest.raises(redis.ResponseError, match=r"NOQUORUM|UNCERTAIN"):
            client.set("stale", 1)
        with pytest.raises(redis.ResponseError, match="NOQUORUM"):
            client.get("stale")


def assert_old_site_gets_nothing(cluster):
    for name in TRUSTED:
        (cluster.processes.folder / f"{name}.log").unlink()
        cluster.settings[name].append("resp.request_deadline=500ms")
    cluster.start(*TRUSTED)
    for name in TRUSTED:
        eventually(lambda name=name: cluster.processes.log(name).count("fenced for good") >= len(UNTRUSTED))
        assert_shut_out(cluster.resp_port(name))
        assert "connected to u" not in cluster.processes.log(name)
    cluster.processes.kill(*TRUSTED)


def test_a_blank_host_has_every_write_after_the_site_is_lost_under_load(cluster, processes):
    load = Load(*map(cluster.resp_port, TRUSTED))
    processes.kill(*TRUSTED)
    values = load.finish()
    for name in (*TRUSTED, "admin", "authority"):
        shutil.rmtree(cluster.folder / name)
    site = Site(cluster, "new site", password=True)
    assert "shuts out t1, t2" in site.made.stdout
    assert "survives no failure among its 4 untrusted nodes" in site.made.stdout
    assert site.status()["leader"] is None

    client = site.start().client()
    assert holds(client, values)
    values |= fill(client)
    with pytest.raises(redis.AuthenticationError):
        connect(site.port).get("key")
    status = site.status()
    assert (status["leader"], status["cluster"]["failures_survived"]) == ("recovered", 0)
    assert [node["name"] for node in status["nodes"] if node["up"]] == [*UNTRUSTED, "recovered"]
    assert not status["nodes"][-1]["voter"]

    assert processes.stop(site.name) == 0
    assert holds(site.start().client(), values)
    processes.kill(site.name, *UNTRUSTED)
    cluster.start(*UNTRUSTED)
    assert holds(site.start().client(), values)


def test_recovery_starts_from_a_snapshot(processes):
    cluster, values = start_compacted(processes)
    processes.kill(*TRUSTED)
    client = Site(cluster, "new").start().client()
    assert holds(client, values)
    assert client.dbsize() == len(values)


def test_the_old_site_is_shut_out_when_it_returns(cluster, processes):
    values = fill(cluster.client())
    processes.kill(*TRUSTED)
    site = Site(cluster, "new").start()
    values |= fill(site.client())
    assert_old_site_gets_nothing(cluster)
    assert "follows a recovered node" in sherd("status", "--cluster", cluster.folder).stdout

    processes.kill(site.name)
    assert_old_site_gets_nothing(cluster)
    processes.kill(*UNTRUSTED)
    cluster.start(*UNTRUSTED)
    assert_old_site_gets_nothing(cluster)
    client = site.start().client()
    assert holds(client, values)
    assert client.dbsize() == len(values)


def test_the_fence_outlives_a_crash_of_everything_just_after_the_first_write(cluster, processes):
    assert cluster.client().set("key", "old")
    processes.kill(*TRUSTED)
    site = Site(cluster, "new").start()
    assert site.client().set("key", "new")
    processes.kill(*UNTRUSTED, site.name)
    cluster.start(*UNTRUSTED)
    assert_old_site_gets_nothing(cluster)
    assert site.start().client().get("key") == b"new"


def test_recovery_takes_over_from_a_site_that_still_runs(processes):
    cluster = Cluster(processes)
    for name in TRUSTED:
        cluster.settings[name].append("resp.request_deadline=1s")
    load = Load(*map(cluster.start().resp_port, TRUSTED))
    client = Site(cluster, "new").start().client()
    assert holds(client, load.finish())
    for name in TRUSTED:
        assert_shut_out(cluster.resp_port(name))
    assert client.set("fresh", 1)
    assert not client.exists("stale")


def test_a_second_use_of_the_kit_fences_the_first(cluster, processes):
    values = fill(cluster.client())
    processes.kill(*TRUSTED)
    first = Site(cluster, "first").start()
    values |= fill(first.client())
    second = Site(cluster, "second").start()
    values |= fill(second.client())
    assert_shut_out(first.port)

    processes.kill(first.name, second.name)
    (processes.folder / "first.log").unlink()
    first.start()
    eventually(lambda: processes.log(first.name).count("fenced for good") >= len(UNTRUSTED))
    assert_shut_out(first.port)
    client = second.start().client()
    assert holds(client, values)
    assert client.dbsize() == len(values)


def test_recovery_finds_a_member_that_has_moved(cluster, processes):
    values = fill(cluster.client())
    processes.kill(*TRUSTED, "u2")
    address = f"127.0.0.2:{cluster.control_port('u2')}"
    cluster.settings["u2"].append(f"member.u2.control={address}")
    cluster.start("u2")
    site = Site(cluster, "new", "--host", "127.0.0.3", "--member", f"u2={address}").start()
    assert holds(site.client(), values)
    assert site.status()["nodes"][-1]["control"] == f"127.0.0.3:{site.port + 32}"


def test_recover_refuses_and_leaves_nothing(processes, tmp_path):
    cluster = Cluster(processes)
    kit, out = cluster.folder / "recovery-kit", tmp_path / "out"

    def refusal(kit, *flags, code=1):
        done = sherd("recover", "--kit", kit, "--out", out, *flags)
        assert (done.returncode, done.stdout, out.exists()) == (code, "", False)
        return done.stderr

    def edited(old, new):
        (tmp_path / "edited-kit").write_text(kit.read_text().replace(old, new))
        return tmp_path / "edited-kit"

    assert "absent" in refusal(tmp_path / "absent")
    assert "is not a recovery kit" in refusal(cluster.folder / "t1/node.toml")
    assert "newer Sherd" in refusal(edited("format = 1", "format = 2"))
    assert "edited-kit:6: kit.checksum" in refusal(edited("x = 6", "x = 7"))
    assert "no such member" in refusal(kit, "--member", "u9=127.0.0.1:1")
    assert "u1, u2 would both" in refusal(kit, "--member", f"u1=127.0.0.1:{cluster.control_port('u2')}")
    assert "--host" in refusal(kit, "--member", "u1=192.0.2.1:7413")
    assert "another --base-port" in refusal(kit, "--base-port", cluster.base_port + 2)
    assert "NAME=HOST:PORT" in refusal(kit, "--member", "u1", code=2)
    assert "--host" in refusal(kit, "--host", "0.0.0.0", code=2)
    assert sherd("init", tmp_path / "frail", "--untrusted", 3, "--accept-site-loss").returncode == 0
    assert "sherd salvage" in refusal(tmp_path / "frail/recovery-kit")

    before = fingerprint(cluster.folder)
    assert sherd("recover", "--kit", kit, "--out", cluster.folder / "t1").returncode == 1
    assert fingerprint(cluster.folder) == before


def fingerprint(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).digest()) for path in files}


def run_salvage(*folders, stdout=subprocess.PIPE):
    return subprocess.run([BUILD / "sherd", "salvage", *folders], stdout=stdout, stderr=subprocess.PIPE, timeout=60)


def salvage(cluster, *names):
    """The keyspace, and the report."""
    done = run_salvage(*(cluster.folder / name for name in names))
    assert done.returncode == 0, done.stderr
    stream, keyspace = io.BytesIO(done.stdout), {}

    def bulk():
        return stream.read(int(stream.readline().removeprefix(b"$")) + 2)[:-2]

    while header := stream.readline():
        assert (header, bulk()) == (b"*3\r\n", b"SET")
        key = bulk()
        keyspace[key] = bulk()
    return keyspace, done.stderr.decode()


def stop_all(cluster):
    cluster.await_caught_up()
    assert [cluster.processes.stop(name) for name in cluster.names] == [0] * len(cluster.names)


def rot(cluster, name, offset):
    with min((cluster.folder / name / "data").glob("log-*")).open("r+b") as segment:
        segment.seek(offset)
        segment.write(random.randbytes(64 << 10))


@pytest.mark.parametrize(
    ("flags", "names"),
    [("", ("u4", "u2/data")), ("--scheme ssms --untrusted 5 --threshold 3", ("u5", "t1", "u1"))],
)
def test_t_folders_give_what_was_committed_and_are_not_changed(processes, flags, names):
    cluster = Cluster(processes, *flags.split()).start()
    client = cluster.client()
    values = fill(client) | {b"\r\n\0": random.randbytes(5 << 20)}
    assert client.set(b"\r\n\0", values[b"\r\n\0"])
    assert client.set("gone", 1) and client.delete("gone")
    stop_all(cluster)
    before = fingerprint(cluster.folder)
    keyspace, report = salvage(cluster, *names)
    assert keyspace == values
    assert "salvaged 201 keys" in report
    assert "later writes may be missing" in report
    assert fingerprint(cluster.folder) == before


def test_a_quorum_of_folders_gives_every_acknowledged_write_after_a_crash(cluster, processes):
    load = Load(*map(cluster.resp_port, TRUSTED))
    processes.kill(*cluster.names)
    values = load.finish()
    for names in (UNTRUSTED, ("t1", "t2", "u1", "u3"), cluster.names):
        keyspace, report = salvage(cluster, *names)
        assert values.items() <= keyspace.items()
        assert "every acknowledged write is included" in report
        assert "may be missing" not in report


def test_salvage_starts_from_a_snapshot(processes):
    cluster, values = start_compacted(processes)
    stop_all(cluster)
    assert not (cluster.folder / "u1/data/log-0000000001").exists()
    assert salvage(cluster, "u1", "u3")[0] == values
    assert salvage(cluster, *UNTRUSTED)[0] == values


def test_a_salvage_loads_into_a_new_cluster(cluster, processes):
    values = fill(cluster.client())
    stop_all(cluster)
    dump = run_salvage(cluster.folder / "u1", cluster.folder / "u2").stdout
    shutil.rmtree(cluster.folder)
    successor = Cluster(processes).start()
    client = successor.client()
    command = ["redis-cli", "-p", str(successor.resp_port("t1")), "--pipe"]
    assert b"errors: 0, replies: 200" in subprocess.run(command, input=dump, capture_output=True, timeout=60).stdout
    assert holds(client, values)


def test_folders_with_no_snapshot_in_common_are_refused(processes):
    cluster = Cluster(processes)
    for name in TRUSTED:
        cluster.settings[name].append("storage.snapshot_after=1MiB")
    client = cluster.start().client()
    assert client.set("key", "early")
    cluster.await_caught_up()
    assert processes.stop("u1") == 0
    assert all(client.set("key", random.randbytes(100_000)) for _ in range(400))
    cluster.await_caught_up()
    processes.kill(*processes.running)
    done = run_salvage(cluster.folder / "u1", cluster.folder / "u2")
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"nothing reconstructs" in done.stderr


def test_damage_ends_a_salvage_early_unless_another_folder_covers_it(cluster):
    values = fill(cluster.client(), 400)
    stop_all(cluster)
    rot(cluster, "u1", 512 << 10)
    keyspace, report = salvage(cluster, "u1", "u2")
    assert 0 < len(keyspace) < len(values)
    assert keyspace == dict(list(values.items())[: len(keyspace)])
    assert "later writes may be missing. The log goes on" in report
    assert salvage(cluster, "u1", "u2", "u3")[0] == values

    (cluster.folder / "u4/data/identity").write_bytes(bytes(64 << 10))
    keyspace, report = salvage(cluster, "u4", "absent", "u2", "u3")
    assert keyspace == values
    assert report.count("warning: left out") == 2


def test_salvage_refuses_and_prints_nothing(cluster, processes, tmp_path):
    def refusal(*folders, **options):
        done = run_salvage(*folders, **options)
        assert done.returncode == 1
        assert not done.stdout
        return done.stderr.decode()

    u1, u2 = cluster.folder / "u1", cluster.folder / "u2"
    fill(cluster.client())
    assert "left out" in refusal(u1, u2)
    stop_all(cluster)
    assert "folders of 2 voters" in refusal(u1)
    assert "folders of 2 voters" in refusal(u1, tmp_path / "absent")
    assert "does not vote" in refusal(u1, Site(cluster, "new").folder)
    assert "no voter's data folder" in refusal(cluster.folder)
    assert "both u1's folder" in refusal(u1, u1 / "data")
    assert "both u1's folder" in refusal(u1, u2, shutil.copytree(u1, tmp_path / "copy"))
    assert sherd("init", tmp_path / "other").returncode == 0
    assert "different clusters" in refusal(u1, tmp_path / "other/u2")

    terminal = pty.openpty()
    assert "terminal" in refusal(u1, u2, stdout=terminal[1])
    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in refusal(u1, u2, stdout=writer)
    for descriptor in (*terminal, writer):
        os.close(descriptor)
    with open("/dev/full", "wb") as full:
        assert "No space left" in refusal(u1, u2, stdout=full)
