"""A Byzantine cluster as its operator meets it. No node lies here: the simulator has those."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import socket
import ssl
import struct
import subprocess
from pathlib import Path

import pytest
import redis
from harness import BUILD, ROOT, Cluster, await_serving, eventually, free_base_port, sherd
from loop_disks import LoopDisk, lack_of_loop_devices

SECRET = b"the vault opens at 0451. " * 40
HOSTS = re.search(r"```toml\n(.*?)```", (ROOT / "docs/byzantine.md").read_text(), re.DOTALL)[1]


class Council(Cluster):
    def __init__(self, processes, *flags, password=False):
        super().__init__(processes, "--byzantine", *flags, password=password)
        self.ports = itertools.count(self.base_port)
        for name in self.names:
            self.settings[name] = ["storage.segment_size=384KiB"]

    def dealer(self, *flags, folder=None, deadline="30s"):
        port = next(self.ports)
        command = ["dealer", "--cluster", folder or self.folder, "--port", port, "--deadline", deadline, *flags]
        self.processes.start(f"dealer{port}", BUILD / "sherd", *command)
        return await_serving(port, **self.options)

    def counter(self, name, counter):
        return self.node(name).get("counters", {}).get(f"byzantine_{counter}")

    def await_whole(self, name):
        self.await_caught_up()
        eventually(lambda: self.counter(name, "lacking") == 0, 60)

    def write_past_checkpoints(self, client, slots):
        """Until the nodes no longer have the requests that one which is down has missed."""
        goal = max(node.get("floor", 0) for node in self.status()["nodes"]) + slots

        def passed():
            for _ in range(20):
                client.set("filler", "x")
            return max(node.get("floor", 0) for node in self.status()["nodes"]) >= goal

        eventually(passed, 120)


def fill(client, count=12):
    for number in range(count):
        assert client.set(f"key {number}", SECRET + b"%d" % number)
        assert client.execute_command("INT.ADD", "total", number) is not None


def assert_filled(client, count=12):
    assert client.mget([f"key {number}" for number in range(count)]) == [SECRET + b"%d" % n for n in range(count)]
    assert int(client.execute_command("INT.GET", "total")) == sum(range(count))


def assert_nobody_accused(cluster):
    store = cluster.status()["byzantine"]
    assert (store["caught"], store["accused"]) == ([], [])


def test_init_gives_each_node_its_own_key_and_everyone_one_constitution(processes):
    cluster = Council(processes, "--faults", 2, "--checking", "quorum", "--commitments", "kzg", password=True)
    assert cluster.names == [f"b{number}" for number in range(1, 8)]
    cluster.admin("tenant", "add", "shop")
    cluster.admin("credentials", "issue", "deputy", "--admin", "--out", cluster.folder / "deputy")
    copies = [path.read_text() for path in cluster.folder.rglob("constitution")]
    assert len(copies) == 10 and len(set(copies)) == 1
    keys = list(cluster.folder.rglob("byzantine.key"))
    assert len({key.read_text() for key in keys}) == len(keys) == 7
    assert {key.stat().st_mode & 0o777 for key in keys} == {0o600}
    assert not list(cluster.folder.rglob("recovery*")) and not list(cluster.folder.glob("b*/password"))

    checked = json.loads(sherd("config", "check", cluster.folder, "--json").stdout)
    assert (checked["checking"], checked["commitments"], checked["warnings"]) == ("quorum", "kzg", [])
    assert (checked["cluster"]["failures_survived"], checked["colluding_providers_withstood"]) == (2, 2)
    status = cluster.attempt("status")
    assert status.returncode == 3 and "No primary is serving: that takes 5 nodes. 0 of 7" in status.stdout


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--faults 1", "--faults requires --byzantine"),
        ("--checking quorum", "--checking requires --byzantine"),
        ("--byzantine --faults 0", "from 1 to 5"),
        ("--byzantine --faults 6", "from 1 to 5"),
        ("--byzantine --commitments feldman", "pedersen|kzg"),
        ("--byzantine --trusted 1", "excludes"),
        ("--byzantine --threshold 2", "excludes"),
        ("--byzantine --faults 1 --from hosts.toml", "excludes"),
    ],
)
def test_init_refuses_flags_that_do_not_go_together(tmp_path, flags, complaint):
    done = sherd("init", tmp_path / "new", *flags.split())
    assert done.returncode == 2 and complaint in done.stderr
    assert not (tmp_path / "new").exists()


def test_the_manuals_cluster_file_lays_out_real_hosts(tmp_path):
    (tmp_path / "hosts.toml").write_text(HOSTS)
    done = sherd("init", tmp_path / "new", "--byzantine", "--from", tmp_path / "hosts.toml")
    assert done.returncode == 0, done.stderr
    moved = shutil.move(tmp_path / "new/b3", tmp_path / "elsewhere")
    assert "Any 1 of them may fail or lie" in sherd("config", "check", moved).stdout


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('"azure"', '"AWS"', 'provider "AWS" hosts b1, b2'),
        ('provider = "azure"', "trusted = true", "b2 is trusted"),
        ('provider = "azure"', 'provider = "azure"\ndataplane = "udp"', "needs the address of a data port"),
        ("[cluster]", "[cluster]\nthreshold = 3", "has a threshold of 2"),
        ("[cluster]", '[cluster]\nscheme = "ssms"', "no other scheme"),
        ("[cluster]", "[cluster]\naccept_site_loss = true", "no trusted site"),
        ('quorums = "byzantine"', "", 'this key needs quorums = "byzantine"'),
        (HOSTS[HOSTS.rindex("[[node]]") :], "", "and this one has 3"),
    ],
)
def test_an_unsafe_cluster_file_is_refused_at_its_line(tmp_path, old, new, complaint):
    (tmp_path / "hosts.toml").write_text(HOSTS.replace(old, new))
    done = sherd("init", tmp_path / "new", "--from", tmp_path / "hosts.toml")
    assert done.returncode == 1 and complaint in done.stderr and re.search(r"hosts.toml:\d+: ", done.stderr)
    assert not (tmp_path / "new").exists()


def test_a_node_does_not_start_with_anothers_files_or_with_settings_that_mean_nothing(processes):
    cluster = Council(processes)
    other = processes.folder / "other"
    assert sherd("init", other, "--byzantine").returncode == 0
    home = cluster.bundle("b1")
    cut = processes.folder / "cut"
    cut.write_text((home / "constitution").read_text()[:-20])
    for file, source, complaint in [
        ("constitution", other / "b1/constitution", "belongs to another cluster"),
        ("constitution", cut, "is damaged or cut short"),
        ("constitution", home / "byzantine.key", "is not the constitution"),
        ("byzantine.key", cluster.bundle("b2") / "byzantine.key", "belongs to b2, and this node is b1"),
        ("byzantine.key", other / "b1/byzantine.key", "belongs to a node of another cluster"),
    ]:
        own = (home / file).read_text()
        (home / file).write_text(source.read_text())
        assert f"{home / file} {complaint}" in cluster.refusal("b1")
        assert complaint in sherd("config", "check", cluster.folder).stderr
        (home / file).write_text(own)
    assert "belongs to b2" in cluster.refusal("b1", f"node.data_folder={cluster.bundle('b2') / 'data'}")
    assert "another cluster" in cluster.refusal("b1", f"node.data_folder={other / 'b1/data'}")
    assert "sherd access memory" in cluster.refusal("b1", "partitioned.max_memory=2GiB")
    (home / "byzantine.key").unlink()
    assert "byzantine.key: No such file" in cluster.refusal("b1")
    assert "byzantine.key: No such file" in sherd("doctor", "--config", home / "node.toml", "--offline").stdout


def test_each_command_for_the_other_kind_is_refused_by_name(processes):
    cluster = Council(processes)
    scratch = processes.folder / "scratch"
    for command in [
        "member add b5 --provider p --control 127.0.0.1:1",
        "member replace b1",
        "member remove b1",
        "quorum set --threshold 3",
        "reshare",
        "leader transfer",
        "user list",
        "user remove x",
        f"credentials kit {scratch}",
        f"snapshot save {scratch}",
        f"sqlite restore --name a --out {scratch}",
        "import --from 127.0.0.1:1",
        "bench",
    ]:
        words = command.split()
        done = cluster.attempt(*words)
        assert done.returncode == 1 and re.search(f"`sherd {words[0]}.*` is not for a Byzantine", done.stderr), command
    (processes.folder / "hosts.toml").write_text(HOSTS)
    backup = ROOT / "tests/fixtures/backup-2"
    for words in [
        ["sqlite", "run", "--cluster", cluster.folder, "--name", "a", "--db", scratch, "--", "true"],
        ["salvage", *map(cluster.bundle, cluster.names)],
        ["salvage", *map(cluster.bundle, cluster.names), "--tenant", "default"],
        ["recover", "--kit", cluster.folder / "recovery-kit", "--out", scratch],
        ["snapshot", "restore", backup, "--out", scratch, "--from", processes.folder / "hosts.toml"],
    ]:
        done = sherd(*words)
        assert (done.returncode, done.stdout) == (1, "") and "is not for a Byzantine cluster" in done.stderr, words
    assert not scratch.exists()

    standard = processes.folder / "standard"
    assert sherd("init", standard, "--trusted", 1, "--untrusted", 3).returncode == 0
    shutil.rmtree(standard / "u1/data")
    for words in [
        ["access", "list", "--cluster", standard],
        ["member", "pardon", "u1", "--cluster", standard],
        ["member", "reformat", standard / "u1"],
    ]:
        assert "is only for a Byzantine cluster" in sherd(*words).stderr
    assert not (standard / "u1/data").exists()
    assert "--byzantine (it has trusted nodes)" in sherd("dev", "--dir", standard, "--byzantine", "--net", "udp").stderr


@pytest.mark.parametrize("flags", [(), ("--checking", "quorum"), ("--commitments", "kzg")], ids=" ".join)
def test_data_outlives_the_primary_and_then_every_node_and_is_on_no_disk(processes, flags):
    cluster = Council(processes, *flags).start()
    client = cluster.dealer()
    fill(client)
    before = eventually(lambda: (status := cluster.status())["leader"] and status)
    processes.kill(before["leader"])
    assert_filled(client)
    after = eventually(lambda: (status := cluster.status())["leader"] and status)
    assert after["leader"] != before["leader"] and after["byzantine"]["view"] > before["byzantine"]["view"]
    table = cluster.attempt("status")
    assert table.returncode == 0 and table.stdout.endswith("3 of 4 nodes up.\nIt can take no more faults.\n")
    assert re.search(rf"^{after['leader']} .* primary ", table.stdout, re.MULTILINE)

    assert client.set("last", SECRET)
    processes.kill(*processes.running)
    assert cluster.attempt("status").returncode == 3
    files = [path.read_bytes() for path in processes.folder.rglob("*") if path.is_file()]
    assert not [content for content in files if SECRET[:24] in content or b"key 11" in content]
    client = cluster.start().dealer()
    assert_filled(client)
    assert client.get("last") == SECRET
    assert_nobody_accused(cluster)
    assert [processes.stop(name) for name in cluster.names] == [0] * 4


def test_a_node_that_was_long_away_fetches_the_state_and_recovers_its_shares(processes):
    cluster = Council(processes)
    cluster.settings["b4"].append(f"cores.log={max(os.sched_getaffinity(0))}")
    client = cluster.start("b1", "b2", "b3").dealer()
    fill(client)
    cluster.write_past_checkpoints(client, 300)
    cluster.start("b4").await_whole("b4")
    assert cluster.counter("b4", "transfers") >= 1 and cluster.counter("b4", "recovered") >= 12
    assert processes.stop("b4") == 0
    cluster.settings["b4"].pop()

    # With b2 down and b3 blank, nothing can be read without the shares that b4 has recovered.
    processes.kill("b2", "b3")
    shutil.rmtree(cluster.bundle("b3") / "data")
    assert sherd("member", "reformat", cluster.bundle("b3")).returncode == 0
    cluster.start("b3", "b4").await_caught_up()
    assert_filled(client)
    assert_nobody_accused(cluster)


@pytest.mark.parametrize("checking", ["commitments", "quorum"])
def test_a_node_that_lost_its_disk_comes_back_with_all_but_its_bare_shares(processes, checking):
    cluster = Council(processes, "--checking", checking).start()
    eventually(lambda: all(len(node.get("links", [])) == 3 for node in cluster.status()["nodes"]))
    client = cluster.dealer()
    fill(client)
    processes.kill("b3")
    home = cluster.bundle("b3")
    assert "is not empty, and this erases nothing" in sherd("member", "reformat", home).stderr
    shutil.rmtree(home / "data")
    (home / "data").mkdir()
    assert "not a formatted data folder" in cluster.refusal("b3")
    cluster.write_past_checkpoints(client, 64)
    assert sherd("member", "reformat", home / "node.toml").returncode == 0
    cluster.start("b3").await_whole("b3")
    assert_filled(client)
    if checking == "quorum":
        assert cluster.counter("b3", "lost") > 0 and "b3 has lost its bare shares" in cluster.attempt("status").stdout
        client.delete("total")
        fill(client)
    eventually(lambda: cluster.counter("b3", "lost") == 0)
    processes.kill("b4")
    assert_filled(client)
    assert_nobody_accused(cluster)


def test_a_damaged_journal_stops_its_node_unless_amnesia_is_accepted(processes):
    cluster = Council(processes).start()
    client = cluster.dealer()
    fill(client)
    cluster.await_caught_up()
    assert processes.stop("b2") == 0
    segment = min((cluster.bundle("b2") / "data").glob("log-*"))
    content = bytearray(segment.read_bytes())
    # In the middle of a batch of several sectors, which keeps its summary and loses a note.
    used = [at for at in range(0, len(content) - 1536, 4096) if any(content[at + 512 : at + 1024].strip(b"\0")[:-12])]
    for at in used[len(used) // 2 :][:3]:
        content[at + 200] ^= 0xFF
    segment.write_bytes(content)

    assert "accept_amnesia" in cluster.refusal("b2")
    cluster.settings["b2"].append("byzantine.accept_amnesia=true")
    cluster.start("b2")
    cluster.write_past_checkpoints(client, 64)
    cluster.await_whole("b2")
    assert processes.stop("b2") == 0
    cluster.settings["b2"].pop()
    cluster.start("b2").await_whole("b2")
    processes.kill("b4")
    assert_filled(client)


def test_full_disks_refuse_writes_serve_all_else_and_resume_once_freed(processes):
    if reason := lack_of_loop_devices():
        pytest.skip(reason)
    cluster = Council(processes)
    with contextlib.ExitStack() as stack:
        disks = []
        for name in ("b1", "b2"):
            cluster.settings[name] = []
            disks.append(stack.enter_context(contextlib.closing(LoopDisk(cluster.folder / name / "data", 256))))
        client = cluster.start().dealer()
        value = os.urandom(500_000)
        assert client.mset({"kept": value, "gone": value})
        for disk in disks:
            disk.fill()
        with pytest.raises(redis.ResponseError, match=r"^NOQUORUM the disks of too many nodes are full"):
            for key in range(200):
                client.set(key, value)
        assert client.mget("gone", key) == [value, None]
        assert client.delete("gone") == 1
        # More than the nodes have contributions ready for.
        assert [client.execute_command("RANDOM", 7, 7, "AGREED") for _ in range(12)] == [7] * 12
        assert cluster.dealer().mget("gone", "kept") == [None, value]

        def writes():
            with contextlib.suppress(redis.ResponseError):
                return client.set("afterwards", value)

        for disk in disks:
            disk.free()
        eventually(writes)
        assert client.mget(key, "afterwards") == [None, value]


def test_access_rules_change_at_run_time_and_outlive_a_restart(processes):
    cluster = Council(processes).start()
    shop, till = (Path(cluster.admin("tenant", "add", name)["folder"]) for name in ("shop", "till"))
    owner = cluster.dealer(folder=shop)
    owner.execute_command("INT.SET", "stock", 10)
    assert cluster.admin("access", "list")["rules"] == []

    cluster.admin("access", "set", "till", "shop", "read,add")
    guest = cluster.dealer("--tenant", "shop", folder=till)
    guest.execute_command("INT.ADD", "stock", -1)
    with pytest.raises(redis.exceptions.NoPermissionError):
        guest.set("stock", "gone")
    cluster.admin("access", "memory", "64MiB")
    assert "a size from 64KiB" in cluster.attempt("access", "memory", 64).stderr
    mistaken = cluster.attempt("access", "set", "till", "shop", "steal")
    assert mistaken.returncode == 2 and "rights" in mistaken.stderr

    processes.kill(*cluster.names)
    assert "nothing was changed" in cluster.refused("access", "list", "--timeout", "300ms", code=3)
    cluster.start()
    assert cluster.admin("access", "list")["rules"] == [{"tenant": "till", "keyspace": "shop", "rights": "read,add"}]
    assert cluster.admin("access", "memory")["memory_bytes"] == 64 << 20
    assert int(guest.execute_command("INT.GET", "stock")) == 9
    cluster.admin("access", "reset", "till", "shop")
    with pytest.raises(redis.exceptions.NoPermissionError):
        guest.execute_command("INT.GET", "stock")
    assert "There are no rules" in cluster.attempt("access", "list").stdout


def test_certificates_are_renewed_and_revoked_online(processes):
    cluster = Council(processes).start()
    bundle = cluster.admin("tenant", "add", "shop")
    tenant = cluster.dealer(folder=bundle["folder"], deadline="2s")
    client = cluster.dealer()
    fill(client, 2)

    def serials():
        return {holder["serial"] for holder in cluster.admin("credentials", "list")["holders"]}

    before = serials()
    cluster.admin("credentials", "rotate", "--all-nodes")
    assert len(before & serials()) == 1
    assert_filled(client, 2)

    processes.kill("b3", "b4")
    assert "which is no quorum" in cluster.refused("credentials", "revoke", bundle["serial"])
    cluster.start("b3")
    eventually(lambda: cluster.node("b3")["up"])
    assert cluster.admin("credentials", "revoke", bundle["serial"])["not_reached"] == ["b4"]
    cluster.start("b4")
    with pytest.raises(redis.ResponseError, match=r"NOQUORUM|UNCERTAIN"):
        tenant.set("after", "revocation")
    assert cluster.admin("credentials", "revoke", bundle["serial"])["not_reached"] == []

    cluster.admin("credentials", "rotate", "--ca")
    processes.running["b1"].send_signal(signal.SIGHUP)
    eventually(lambda: "credentials reloaded" in processes.log("b1"))
    assert_filled(cluster.dealer(), 2)
    assert cluster.dealer("--tenant", "shop").get("after") is None


def test_the_doctor_the_list_of_members_and_a_pardon_work_on_running_nodes(processes):
    cluster = Council(processes).start("b1", "b2", "b3")
    eventually(lambda: cluster.status()["leader"])
    done = sherd("doctor", "--config", cluster.bundle("b2") / "node.toml")
    assert re.findall(r"(b\d) at \S+ accepts this node's certificate", done.stdout) == ["b1", "b3"]
    assert done.returncode == 1 and re.search("b4 at .*Connection refused", done.stdout)
    assert "has its keys" in done.stdout and "packets of 1500 bytes reach" in done.stdout
    states = sorted(member["state"] for member in cluster.admin("member", "list")["members"])
    assert states == ["down", "leader", "up", "up"]
    assert cluster.admin("member", "pardon", "b4") == {"pardoned": ["b4"], "not_reached": ["b4"]}
    assert "there is no member" in cluster.refused("member", "pardon", "b9")


def complain(cluster, bundle, to, about):
    """As the tenant's dealer would, of a wrong share."""
    report = sherd("doctor", "--config", cluster.bundle(to) / "node.toml", "--offline").stdout
    council = bytes.fromhex(re.search(r"under the constitution (\w+)", report)[1])
    context = ssl.create_default_context(cafile=bundle / "ca.crt")
    context.check_hostname = False
    context.load_cert_chain(bundle / "tenant.crt", bundle / "tenant.key")
    greeting = bytes([1, 2]) + council + os.urandom(16)
    complaint = struct.pack("<BHB", 2, cluster.names.index(about) + 1, 3)
    with context.wrap_socket(socket.create_connection(("127.0.0.1", cluster.control_port(to)), 20)) as stream:
        for message in (greeting, complaint):
            stream.sendall(struct.pack("<IBI", len(message) + 5, 24, len(message)) + message)
        eventually(lambda: cluster.counter(to, "accused") == 1)


def test_a_complaint_names_its_client_outlasts_a_restart_and_is_pardoned(processes):
    cluster = Council(processes).start()
    bundle = Path(cluster.admin("tenant", "add", "shop")["folder"])
    eventually(lambda: all(node["up"] for node in cluster.status()["nodes"]))
    complain(cluster, bundle, to="b1", about="b3")
    assert "b3 is accused by b1, which proves nothing" in cluster.attempt("status").stdout
    complain(cluster, bundle, to="b2", about="b3")
    assert processes.stop("b2") == 0
    cluster.start("b2")
    caught = eventually(lambda: cluster.status()["byzantine"]["caught"])
    charge = {"offence": "wrong_share", "witness": "shop", "by": ["b1", "b2"]}
    assert caught == [{"name": "b3", "by": ["b1", "b2"], "charges": [charge]}]
    assert cluster.status()["cluster"]["failures_left"] == 0
    assert cluster.admin("member", "pardon", "b3")["not_reached"] == []
    assert_nobody_accused(cluster)


def test_status_follows_an_idle_cluster_past_a_paused_primary(processes):
    cluster = Council(processes).start()
    eventually(lambda: (status := cluster.status())["leader"] == "b1" and all(node["up"] for node in status["nodes"]))
    processes.running["b1"].send_signal(signal.SIGSTOP)
    eventually(lambda: cluster.status()["leader"] not in (None, "b1"))
    processes.running["b1"].send_signal(signal.SIGCONT)
    eventually(lambda: re.search(r"^b1 .* backup ", cluster.attempt("status").stdout, re.MULTILINE))


def test_dev_leaves_a_dealer_to_connect_to_and_takes_everything_with_it(processes):
    port, folder = free_base_port(), processes.folder / "dev"
    dev = processes.start("dev", BUILD / "sherd", "dev", "--dir", folder, "--byzantine", "--base-port", port)
    eventually(lambda: f"Try `redis-cli -p {port} set" in processes.log("dev"))
    assert subprocess.check_output(["redis-cli", "-p", str(port), "set", "greeting", "hello"]) == b"OK\n"
    children = Path(f"/proc/{dev.pid}/task/{dev.pid}/children").read_text().split()
    assert len(children) == 5
    assert processes.stop("dev") == 0
    assert not any(Path(f"/proc/{child}/exe").exists() for child in children)

    refusal = sherd("dev", "--dir", folder, "--byzantine", "--faults", 2, "--checking", "quorum").stderr
    assert "--faults 2 (it has 1), --checking quorum (it has commitments)" in refusal
    with socket.create_server(("127.0.0.1", port)):
        assert "its dealer exited with status 1" in sherd("dev", "--dir", folder).stderr
    command = [BUILD / "sherd", "dev", "--dir", folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as again, contextlib.ExitStack() as stack:
        stack.callback(again.terminate)
        assert json.loads(again.stdout.readline())["resp"] == f"127.0.0.1:{port}"
        assert await_serving(port).get("greeting") == b"hello"
