"""CLIENT, COMMAND, CONFIG and INFO: beside Redis's, and under the tools that read them."""

import re
import subprocess

import pytest
import redis
from harness import eventually
from raw_resp import Wire, leaves, start_redis

OK = ("+", b"OK")
MAIN_FLAGS = {b"write", b"readonly", b"denyoom", b"noscript", b"blocking", b"fast", b"no_auth", b"movablekeys"}
SUPPORTED_GROUPS = "string bitmap generic hash list set sorted-set pubsub transactions scripting connection"
NOT_IN_REDIS = r"stream\..*|once\..*|client\|setinfo"
# docs/redis.md gives each of these.
LACKING = r"function.*|fcall.*|script\|debug|migrate"


def wire_to(cluster, name="t2", version=2):
    cluster.client(name).close()
    return Wire(cluster.resp_port(name), version)


def with_subcommands(rows):
    return [row for _, parent in rows for row in (parent, *with_subcommands(parent[9][1]))]


def table_of(wire):
    """Each command's arity, main flags and key positions."""
    return {
        row[0][1].decode(): (int(row[1][1]), MAIN_FLAGS & set(leaves(row[2])), [int(n) for _, n in row[3:6]])
        for row in with_subcommands(wire.ask("COMMAND")[1])
    }


def pairs(reply):
    return {name.decode(): value for (_, name), value in zip(reply[1][::2], reply[1][1::2], strict=True)}


def groups_of(docs):
    for name, doc in pairs(docs).items():
        yield name, pairs(doc)["group"][1].decode()
        yield from groups_of(pairs(doc).get("subcommands", ("*", [])))


def test_every_row_agrees_with_redis_and_few_commands_are_lacking(cluster, processes):
    ours, theirs = wire_to(cluster), Wire(start_redis(processes))
    our_table, their_table = table_of(ours), table_of(theirs)
    # Redis gives a shard channel as a key, for its cluster's routing.
    for name in ("spublish", "ssubscribe", "sunsubscribe"):
        their_table[name][2][:] = [0, 0, 0]
    shared = [name for name in our_table if not re.fullmatch(NOT_IN_REDIS, name)]
    assert len(shared) > 200
    assert {name: (our_table[name], their_table[name]) for name in shared if our_table[name] != their_table[name]} == {}

    groups = dict(groups_of(theirs.ask("COMMAND", "DOCS")))
    lacking = [name for name in their_table.keys() - our_table.keys() if groups[name] in SUPPORTED_GROUPS.split()]
    assert [name for name in lacking if not re.fullmatch(LACKING, name)] == []
    assert dict(groups_of(ours.ask("COMMAND", "DOCS"))).keys() == our_table.keys()
    assert {name.decode() for name in ours.get("COMMAND", "LIST")} == our_table.keys()
    for container in {name.split("|")[0] for name in our_table if "|" in name}:
        assert len(ours.get(container, "HELP")) > 3

    for words in ["ACLCAT HASH", "ACLCAT sortedset", "ACLCAT blocking", "PATTERN Z*STORE", "MODULE x", "ACLCAT x"]:
        our_names, their_names = (
            set(wire.get("COMMAND", "LIST", "FILTERBY", *words.split())) for wire in (ours, theirs)
        )
        assert our_names == their_names & {name.encode() for name in shared} - {b"sort", b"sort_ro"}


QUESTIONS = """
    command getkeys mset a 1 b 2; command getkeys zunionstore d 2 a b; command getkeys eval x 1 a b
    command getkeys eval x 0; command getkeys blpop a b 0; command getkeys object encoding a; command getkeys nope a
    command getkeys echo a; command getkeys get a b; command getkeys zunion 5 a; command getkeys publish a b
    command getkeysandflags get a; command list a; command list filterby x y; command info @exec; command docs @exec
    command info get; command info zunion; client list id x; client list id 0; client list type x
    client list type master; client list a; client kill id 0; client kill a; client kill addr a; client kill user x
    client kill skipme x; client kill a b; client kill id 1 a; client kill type pubsub; client unblock x
    client unblock 1 x; client unblock 9999; client no-evict x; client no-evict on; client reply on; client reply x
    client tracking off; client trackinginfo; client getredir; client unpause; memory usage a
    memory usage a samples 0; memory usage a samples -1; memory usage a samples x; memory usage a b; role; acl whoami
    config get DATABASES; config get notify-keyspace-event?; config get nothing; info nothing
"""


def test_questions_about_the_server_get_redis_answers(cluster, processes):
    redis_port = start_redis(processes)
    commands = [question.split() for question in re.split(r"[;\n]", QUESTIONS.strip())]
    for version in (2, 3):
        ours, theirs = wire_to(cluster, version=version), Wire(redis_port, version)
        replies = [(command, ours.ask(*command), theirs.ask(*command)) for command in commands]
        assert [row for row in replies if row[1] != row[2]] == []
    for refused in ["client reply off", "client tracking on", "client caching yes", "client pause 1", "config set a b"]:
        assert re.match(rb"ERR .*(not supported|cannot be).*: ", ours.ask(*refused.split())[1])


def test_clients_are_listed_unblocked_and_killed(cluster):
    admin = cluster.client("t2", client_name="admin")
    blocked, listener, queuer = (wire_to(cluster) for _ in range(3))
    ids = [int(wire.get("CLIENT", "ID")[0]) for wire in (blocked, listener, queuer)]
    listener.ask("SUBSCRIBE", "news")
    for words in ("SELECT 5", "MULTI", "PING"):
        queuer.ask(*words.split())
    for error, reply in [(False, ("*", None)), (True, ("-", b"UNBLOCKED client unblocked via CLIENT UNBLOCK"))]:
        blocked.send([("BLPOP", "queue", 0), ("PING",)])
        eventually(lambda: admin.info("clients")["blocked_clients"] == 1)
        seen = [
            (row["flags"], row["db"], row["sub"], row["multi"], row["cmd"]) for row in admin.client_list(client_id=ids)
        ]
        assert seen == [
            ("b", "0", "0", "-1", "blpop"),
            ("P", "0", "1", "-1", "subscribe"),
            ("x", "5", "0", "1", "ping"),
        ]
        assert admin.client_unblock(ids[0], error) and not admin.client_unblock(ids[0])
        assert [blocked.read(), blocked.read()] == [reply, ("+", b"PONG")]

    own = admin.client_info()
    assert (own["name"], own["user"], own["lib-ver"]) == ("admin", "default", redis.__version__)
    assert admin.client_kill_filter(_type="pubsub") == 1
    assert admin.client_kill("{}:{}".format(*queuer.socket.getsockname()))
    assert blocked.ask("CLIENT", "KILL", "ID", ids[0]) == (":", b"0")
    assert blocked.ask("CLIENT", "KILL", "ID", ids[0], "SKIPME", "no") == (":", b"1")
    assert [wire.input.read() for wire in (blocked, listener, queuer)] == [b""] * 3
    eventually(lambda: admin.pubsub_numsub("news") == [(b"news", 0)])


def test_a_restricted_user_reaches_only_its_own_clients(cluster, tmp_path):
    other, tenant, twin = (wire_to(cluster) for _ in range(3))
    other_id = other.get("CLIENT", "ID")[0]
    other.send([("BLPOP", "queue", 0)])
    (tmp_path / "password").write_text("a long enough password")
    cluster.admin("user", "add", "tenant", "--prefix", "own:", "--password-file", tmp_path / "password")
    eventually(lambda: all(wire.ask("AUTH", "tenant", "a long enough password") == OK for wire in (tenant, twin)))
    assert tenant.get("ACL", "WHOAMI") == [b"tenant"]
    assert re.findall(rb"user=(\S+)", tenant.get("CLIENT", "LIST")[0]) == [b"tenant"] * 2
    assert tenant.get("CLIENT", "LIST", "ID", other_id) == [b""]
    assert tenant.get("CLIENT", "UNBLOCK", other_id) == tenant.get("CLIENT", "KILL", "ID", other_id) == [b"0"]
    assert tenant.get("CLIENT", "KILL", "TYPE", "normal") == [b"1"] and twin.input.read() == b""
    for words in ("CLIENT NO-EVICT on", "MEMORY USAGE queue"):
        assert tenant.ask(*words.split())[1].startswith(b"NOPERM")
    cluster.client().rpush("queue", "still waiting")
    assert leaves(other.read()) == [b"queue", b"still waiting"]


@pytest.mark.parametrize("protocol", [2, 3])
def test_info_counts_truly_and_redis_py_reads_the_table(cluster, protocol):
    client = cluster.client(cluster.client().info("sherd")["sherd_leader"], protocol=protocol)
    before = client.info()
    client.hset("hash", mapping={"field": bytes(5000)})
    after = client.info()
    grown = {
        name: after[name] - before[name]
        for name in after
        if name.startswith(("total_", "used_memory")) and "human" not in name
    }
    assert grown["total_commands_processed"] == 2 and 5000 < grown["total_net_input_bytes"] < 5100
    assert grown["used_memory"] == client.memory_usage("hash") > 5000
    assert after["used_memory_human"] == f"{after['used_memory'] / 1024:.2f}K"
    assert after["process_id"] == cluster.processes.running[after["sherd_node"]].pid
    assert client.command()["mset"]["step_count"] == 2


def test_redis_cli_and_redis_benchmark_find_what_they_look_for(cluster):
    port = str(cluster.resp_port("t2"))
    client = cluster.client("t2")
    client.rpush("long", *range(50))
    client.set("short", 1)

    def run(*words):
        done = subprocess.run([words[0], "-p", port, *words[1:]], capture_output=True, text=True, timeout=60)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    assert sorted(run("redis-cli", "--scan").split()) == ["long", "short"]
    assert "'\"long\"' has 50 items" in run("redis-cli", "--bigkeys")
    assert f"'\"long\"' has {client.memory_usage('long')} bytes" in run("redis-cli", "--memkeys")
    eventually(lambda: client.info("keyspace")["db0"]["keys"] == 2)
    cluster.processes.start("stat", "stdbuf", "-oL", "redis-cli", "-p", port, "--stat")
    line = eventually(lambda: cluster.processes.log("stat").split("\n")[2:-1])[0]
    assert re.fullmatch(r"2 +[\d.]+[BK] +\d+ +0 +\d+ \(\+0\) +\d+ *", line)
    assert len(run("redis-benchmark", "-n", "20", "-c", "2", "--csv").splitlines()) > 15
