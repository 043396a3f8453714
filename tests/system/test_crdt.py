"""The CRDT commands, through `sherd dealer --replica` and libsherd, on real nodes that are all up."""

import os
import random
import re
import shutil
import socket
import subprocess
import sys
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import libsherd
import pytest
from crdt_lab import Client, Refused, Site
from harness import BUILD, ROOT, Cluster, Processes, eventually, sherd

MOST, LEAST = 2**63 - 1, -(2**63)
MIB = 1 << 20
WRITES = {
    "register": ("CRDT.SET", "a"),
    "multi-value register": ("CRDT.MVSET", "a"),
    "set": ("CRDT.SADD", "a"),
    "counter": ("CRDT.INCRBY", 1),
    "bounded counter": ("BOUND.CREATE", 0),
}
OTHER_COMMANDS = {
    "register": [("CRDT.GET",)],
    "multi-value register": [("CRDT.MVGET",)],
    "set": [("CRDT.SREM", "a"), ("CRDT.SISMEMBER", "a"), ("CRDT.SMEMBERS",)],
    "counter": [],
    "bounded counter": [("BOUND.INCRBY", 2), ("BOUND.DECRBY", 1), ("BOUND.RIGHTS",), ("BOUND.TRANSFER", 1, "u2")],
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("crdt"))
    try:
        running = Site(processes)
        running.one, running.two = running.dealer("u1", bits=None), running.dealer("u2")
        running.bundle = running.cluster.admin("tenant", "add", "shop")["folder"]
        yield running
    finally:
        processes.kill(*processes.running)
        shutil.rmtree(processes.folder, ignore_errors=True)


def refusal(client, *words):
    with pytest.raises(Refused) as caught:
        client(*words)
    return str(caught.value)


def test_each_type_reads_as_empty_and_then_as_written_at_every_replica(site):
    reads = [("CRDT.GET", "r"), ("CRDT.MVGET", "m"), ("CRDT.SMEMBERS", "s"), ("CRDT.SISMEMBER", "s", "")]
    reads += [("CRDT.COUNT", "c"), ("CRDT.COUNT", "b")]
    assert site.one.pipeline(reads) == [None, [], [], 0, 0, 0]
    writes = [
        (("CRDT.SET", "r", "old"), "OK"),
        (("crdt.set", "r", b"\0\r\n"), "OK"),
        (("CRDT.MVSET", "m", "old"), "OK"),
        (("CRDT.MVSET", "m", ""), "OK"),
        (("CRDT.SADD", "s", "a", "b", "a", ""), 3),
        (("CRDT.SREM", "s", "b", "c"), 1),
        (("CRDT.INCRBY", "c", 5), "OK"),
        (("CRDT.INCRBY", "c", -12), "OK"),
        (("BOUND.CREATE", "b", -3), "OK"),
        (("BOUND.CREATE", "b", -3), "OK"),
        (("BOUND.INCRBY", "b", 10), "OK"),
        (("BOUND.DECRBY", "b", 4), "OK"),
        (("BOUND.TRANSFER", "b", 5, "u2"), "OK"),
        (("BOUND.RIGHTS", "b"), 1),
        (("BOUND.RIGHTS", "b", "u2"), 5),
    ]
    assert site.one.pipeline([command for command, _ in writes]) == [reply for _, reply in writes]
    wanted = [b"\0\r\n", [b""], [b"", b"a"], 1, -7, 3]
    assert site.one.pipeline(reads) == wanted
    eventually(lambda: site.two.pipeline(reads) == wanted)
    assert site.two.pipeline([("BOUND.DECRBY", "b", 5), ("CRDT.COUNT", "b"), ("GET", "r")]) == ["OK", -2, None]
    assert [reply[0] for reply in map(Client(site.one.port, 3).ask, ("CRDT.SMEMBERS", "CRDT.GET"), "s?")] == ["~", "_"]


def test_the_first_dealer_decides_the_size_of_the_paillier_key(site):
    assert [(each.facts()["replica"], each.facts()["paillier_bits"]) for each in (site.one, site.two)] == [
        ("u1", "3072"),
        ("u2", "3072"),
    ]


def test_a_pipeline_keeps_its_order_among_all_kinds_of_command(site):
    chance = random.Random(1)
    commands, wanted = [("BOUND.CREATE", "order:b", 0)], ["OK"]
    register, members, count, rights, string = None, set(), 0, 0, 0
    for step in range(3000):
        member = b"%d" % chance.randrange(20)
        kind = chance.choices(range(11), [30, 30, 30, 30, 30, 5, 1, 1, 1, 1, 2])[0]
        if kind == 0:
            command, reply, register = ("CRDT.SET", "order:r", step), "OK", b"%d" % step
        elif kind == 1:
            command, reply = ("CRDT.GET", "order:r"), register
        elif kind == 2:
            command, reply, members = ("CRDT.SADD", "order:s", member), member not in members, members | {member}
        elif kind == 3:
            command, reply, members = ("CRDT.SREM", "order:s", member), member in members, members - {member}
        elif kind == 4:
            command, reply = ("CRDT.SMEMBERS", "order:s"), sorted(members)
        elif kind == 5:
            command, reply = ("ECHO", member), member
        elif kind == 6:
            command, reply, count = ("CRDT.INCRBY", "order:c", step - 1500), "OK", count + step - 1500
        elif kind == 7:
            command, reply = ("CRDT.COUNT", "order:c"), count
        elif kind == 8:
            command, reply, rights = ("BOUND.INCRBY", "order:b", 2), "OK", rights + 2
        elif kind == 9:
            command, reply = ("BOUND.DECRBY", "order:b", 3), "OK" if rights >= 3 else "NORIGHTS"
            rights -= 3 * (rights >= 3)
        else:
            command, reply, string = ("INCR", "order:r"), string + 1, string + 1
        commands.append(command)
        wanted.append(reply)
    replies = site.one.pipeline(commands)
    assert [str(each).split()[0] if isinstance(each, Refused) else each for each in replies] == wanted


@pytest.mark.parametrize("kind", WRITES)
def test_an_object_takes_only_the_commands_of_its_type(site, kind):
    site.one(WRITES[kind][0], kind, *WRITES[kind][1:])
    for other, write in WRITES.items():
        commands = [(verb, kind, *rest) for verb, *rest in (write, *OTHER_COMMANDS[other])]
        codes = {str(reply).split()[0] if isinstance(reply, Refused) else "" for reply in site.one.pipeline(commands)}
        assert codes == {"" if other == kind else "WRONGTYPE"}
    assert ("WRONGTYPE" in str(site.one.pipeline([("CRDT.COUNT", kind)]))) == ("counter" not in kind)


def test_a_bad_amount_or_too_few_rights_change_nothing(site):
    site.one.pipeline([("BOUND.CREATE", "stock", 10), ("BOUND.INCRBY", "stock", 3)])
    eventually(lambda: site.two("CRDT.COUNT", "stock") == 13)
    for words, cause in [
        (("CRDT.INCRBY", "new", MOST + 1), "not an integer or out of range"),
        (("CRDT.INCRBY", "new", "1.5"), "not an integer or out of range"),
        (("BOUND.CREATE", "new", "low"), "not an integer or out of range"),
        (("BOUND.CREATE", "stock", 0), "exists already, with the bound 10"),
        (("BOUND.INCRBY", "stock", -1), "amount is out of range"),
        (("BOUND.DECRBY", "stock", 0), "amount is out of range"),
        (("BOUND.DECRBY", "stock", LEAST), "amount is out of range"),
        (("BOUND.TRANSFER", "stock", -1, "u2"), "amount is out of range"),
        (("BOUND.DECRBY", "stock", 4), "NORIGHTS too few rights: the replica u1 has 3, and this takes 4"),
        (("BOUND.TRANSFER", "stock", 4, "u2"), "NORIGHTS"),
        (("BOUND.TRANSFER", "stock", 1, "u1"), "to itself"),
        (("BOUND.TRANSFER", "stock", 1, "u9"), "'u9' is not a member"),
        (("BOUND.RIGHTS", "stock", "u9"), "'u9' is not a member"),
        (("BOUND.RIGHTS", "stock", ""), "'' is not a member"),
        (("BOUND.RIGHTS", "stock", "u1", "u2"), "wrong number of arguments"),
        (("BOUND.INCRBY", "new", 1), "see BOUND.CREATE"),
        (("BOUND.DECRBY", "new", 1), "see BOUND.CREATE"),
        (("CRDT.SADD", "new"), "wrong number of arguments"),
    ]:
        assert cause in refusal(site.one, *words)
    assert "the replica u2 has 0" in refusal(site.two, "BOUND.DECRBY", "stock", 1)
    assert site.one.pipeline([("CRDT.COUNT", "stock"), ("BOUND.RIGHTS", "stock"), ("CRDT.GET", "new")]) == [13, 3, None]


def test_a_sum_past_64_bits_is_told_and_not_lost(site):
    site.one.pipeline([("CRDT.INCRBY", "huge", MOST)] * 2)
    assert f"the sum is {2 * MOST}, which is out of range" in refusal(site.one, "CRDT.COUNT", "huge")
    assert site.one.pipeline([("CRDT.INCRBY", "huge", LEAST), ("CRDT.COUNT", "huge")]) == ["OK", MOST - 1]


def test_sizes_are_served_up_to_their_limits(site):
    value, name, members = os.urandom(4 * MIB), "n" * 65536, [b"%d" % number for number in range(16384)]
    assert site.one.pipeline([("CRDT.SET", name, value), ("CRDT.SADD", "wide", *members)]) == ["OK", len(members)]
    assert site.one("CRDT.SADD", "wide", name) == 1
    eventually(lambda: site.two("CRDT.SMEMBERS", "wide") == sorted([*members, name.encode()]))
    assert site.two("CRDT.GET", name) == value
    for words in [
        ("CRDT.SET", "large", value + b"!"),
        ("CRDT.GET", name + "!"),
        ("CRDT.SADD", "wide", name + "!"),
        ("CRDT.SREM", "wide", *members, "one more"),
        ("CRDT.SADD", "wide", *[name] * 193),
    ]:
        assert "over the limit" in refusal(site.one, *words)


def test_a_client_that_reads_late_gets_its_replies_in_bounded_memory(site):
    value = os.urandom(4 * MIB)
    site.one("CRDT.SET", "bulky", value)

    def read_late(commands):
        slow = Client(site.one.port)
        slow.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, MIB)
        slow.send(commands)
        slow.input.peek(1)
        # This is answered behind them all.
        assert site.one("CRDT.SISMEMBER", "nothing", "a") == 0
        return ["whole" if reply == value else str(reply)[:40] for reply in slow.replies(len(commands))]

    reads = [("CRDT.GET", "bulky")] * 40
    assert read_late(reads) == ["whole"] * 40
    *replies, last = read_late([*reads, ("CRDT.SET", "bulky", "small")])
    assert (set(replies), last) == ({"whole", f"ERR over {128 * MIB} bytes of replies wait"}, "OK")


def test_racing_dealers_never_break_a_bound(site):
    dealers = [site.one, site.dealer("u1"), site.two]
    site.one.pipeline([("BOUND.CREATE", "seats", 0), ("BOUND.INCRBY", "seats", 50)])
    site.one("BOUND.TRANSFER", "seats", 15, "u2")
    eventually(lambda: site.two.pipeline([("BOUND.RIGHTS", "seats")]) == [15])

    def sell(dealer):
        client, sold = Client(dealer.port), 0
        while (reply := client.pipeline([("BOUND.DECRBY", "seats", 1)])[0]) == "OK":
            sold += 1
        assert str(reply).startswith("NORIGHTS")
        return sold

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(sell, dealers * 2)) == 50
    eventually(lambda: [dealer("CRDT.COUNT", "seats") for dealer in dealers] == [0, 0, 0])


def test_a_crowd_that_waits_past_the_deadline_is_not_blamed_on_the_replica(site):
    dealer = site.dealer("u1", deadline="2s")
    dealer.pipeline([("BOUND.CREATE", "rush", 0), ("BOUND.INCRBY", "rush", 10_000)])
    crowd = [Client(dealer.port) for _ in range(800)]
    for client in crowd:
        client.send([("BOUND.DECRBY", "rush", 1)] * 3)
    replies = Counter(str(reply) for client in crowd for reply in client.replies(3))
    for client in crowd:
        client.close()
    sold, overworked = replies.pop("OK"), "this dealer has more to do than it can in time"
    uncertain = replies.pop(f"UNCERTAIN {overworked}; the command may have been applied", 0)
    assert list(replies) == [f"NOQUORUM {overworked}"]
    assert sold <= 10_000 - site.one("CRDT.COUNT", "rush") <= sold + uncertain


def test_a_transaction_takes_no_crdt_command(site):
    replies = site.one.pipeline([("MULTI",), ("CRDT.SET", "queued", 1), ("EXEC",), ("CRDT.GET", "queued")])
    assert "not allowed inside a transaction" in str(replies[1])
    assert str(replies[2]).startswith("EXECABORT")
    assert replies[3] is None


def test_a_dealer_needs_a_replica_that_is_a_member(site):
    assert "start the dealer with --replica NAME" in refusal(site.dealer(), "CRDT.GET", "r")
    for flags, code, cause in [
        (["--replica", "u9"], 1, "the replica u9 is not a member of the cluster, which has t1, u1, u2, u3"),
        (["--replica", "u1", "--paillier-bits", 1024], 2, "2048"),
        (["--replica", "u1", "--paillier-bits", 2049], 2, "in steps of 128"),
        (["--paillier-bits", 2048], 2, "--replica"),
    ]:
        done = site.cluster.attempt("dealer", "--port", next(site.ports), *flags)
        assert (done.returncode, cause in done.stderr) == (code, True), done.stderr


def test_a_byzantine_cluster_has_no_crdts(processes):
    cluster = Cluster(processes, "--byzantine")
    done = cluster.attempt("dealer", "--port", cluster.base_port, "--replica", cluster.names[0])
    assert (done.returncode, "a Byzantine cluster has no CRDTs" in done.stderr) == (1, True)
    bundle = cluster.admin("tenant", "add", "shop")["folder"]
    with pytest.raises(libsherd.Refused, match="invalid: a Byzantine cluster has no CRDTs"):
        libsherd.Dealer(bundle, replica=cluster.names[0])
    with libsherd.Dealer(bundle) as shop, pytest.raises(libsherd.Refused, match="does not offer it in a Byzantine"):
        shop("CRDT.GET", "r")


def test_libsherd_serves_a_tenants_own_objects(site):
    site.one("CRDT.SET", "owner", "default")
    with libsherd.Dealer(site.bundle, timeout=60_000, replica="t1", bits=2048) as shop:
        assert shop("CRDT.GET", "owner") is None
        assert (shop("CRDT.SADD", "basket", "a", "b"), shop("CRDT.SMEMBERS", "basket")) == (2, {b"a", b"b"})
        with ThreadPoolExecutor(4) as pool:
            assert set(pool.map(lambda amount: shop("CRDT.INCRBY", "sales", amount), range(20))) == {"OK"}
        if (child := os.fork()) == 0:
            try:
                shop("CRDT.INCRBY", "sales", 10)
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        assert shop("CRDT.COUNT", "sales") == 200
        with pytest.raises(libsherd.Refused, match="error: WRONGTYPE"):
            shop("CRDT.GET", "sales")
    for settings, cause in [
        ({}, "error: .*sherd_dealer_open_replica"),
        ({"replica": "u9"}, "error: ERR the replica u9 is not a member"),
        ({"replica": ""}, "invalid: a replica is a member"),
        ({"replica": "u1", "bits": 1024}, "invalid: a Paillier key has 2048 to 8192 bits"),
    ]:
        with pytest.raises(libsherd.Refused, match=cause), libsherd.Dealer(site.bundle, 0, 60_000, **settings) as shop:
            shop("CRDT.GET", "owner")


def test_no_disk_has_a_name_or_a_value(site):
    secrets = [b"secret-%s" % kind for kind in (b"register", b"value", b"multi", b"set", b"member", b"count", b"stock")]
    amount = 0x1122334455667788
    site.one("CRDT.SET", *secrets[:2])
    site.one("CRDT.MVSET", secrets[2], secrets[1])
    site.one("CRDT.SADD", *secrets[3:5])
    site.one("CRDT.INCRBY", secrets[5], amount)
    site.one("BOUND.CREATE", secrets[6], amount)
    eventually(lambda: site.two("CRDT.COUNT", secrets[6]) == amount)
    assert site.journal("u1") and site.journal("u2")
    patterns = [b"secret-", b"%d" % amount, amount.to_bytes(8, "little"), amount.to_bytes(8, "big")]
    for file in site.cluster.folder.glob("*/data/*"):
        stored = file.read_bytes()
        assert [pattern for pattern in patterns if pattern in stored] == [], file


def test_salvage_gives_the_records_and_neither_key(site):
    copies = [site.processes.folder / f"copy of {name}" for name in ("u1", "u2")]
    with libsherd.Dealer(site.bundle, timeout=60_000, replica="u1", bits=2048) as shop:
        assert (shop("CRDT.COUNT", "unused"), shop("SET", "key", "value")) == (0, "OK")

    def salvaged():
        for copy in copies:
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(site.cluster.folder / copy.name[-2:] / "data", copy)
        done = subprocess.run([BUILD / "sherd", "salvage", *copies, "--tenant", "shop"], capture_output=True)
        assert b"also hold CRDTs" in done.stderr
        return b"value" in done.stdout and done.stdout

    assert eventually(salvaged).split() == b"*3 $3 SET $3 key $5 value".split()


def test_the_status_and_the_metrics_show_each_replica(site):
    site.one("CRDT.SET", "shown", 1)

    def converged():
        counters = [node["counters"] for node in site.cluster.status()["nodes"]]
        return len({(each.get("crdt_updates"), each.get("crdt_peers")) for each in counters}) == 1 and counters[0]

    counters = eventually(converged)
    assert counters["crdt_peers"] == 3
    table = sherd("status", "--cluster", site.cluster.folder).stdout
    assert re.search(rf"^CRDT +UPDATES +CELLS +BYTES +PEERS +DEALERS\nt1 +{counters['crdt_updates']} ", table, re.M)
    with urllib.request.urlopen(f"http://127.0.0.1:{site.cluster.base_port + 16}/metrics", timeout=30) as page:
        metrics = dict(re.findall(r"^sherd_(crdt_\w+?)(?:_total)? (\d+)$", page.read().decode(), re.M))
    assert set(metrics) == {name for name in counters if name.startswith("crdt_")}
    assert int(metrics["crdt_cells"]) == counters["crdt_cells"] > 0


@pytest.mark.parametrize("workload", ["bounded", "prescriptions"])
def test_the_benchmark_measures_both_forms(workload):
    command = [sys.executable, ROOT / "perf/crdts.py", "--short", "--only", workload]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert re.search(r"^\| [\w ]+ \| [\d,]+ \| [1-9][\d,]* \| [\d.]+% \| +\|$", done.stdout, re.M), done.stdout
