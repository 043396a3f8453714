"""`sherd dealer` in front of real nodes. SHERD_DEALER_COMMANDS and SHERD_DEALER_SEED choose another random run."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from harness import BUILD, Cluster, Processes, connect, eventually, sherd
from raw_resp import Wire, leaves, start_redis

COMMANDS = int(os.environ.get("SHERD_DEALER_COMMANDS", "1500"))
SEED = int(os.environ.get("SHERD_DEALER_SEED", "1"))
OK, QUEUED, NIL, NIL_ARRAY = ("+", b"OK"), ("+", b"QUEUED"), ("$", None), ("*", None)
MIB = 1 << 20
TRANSFER = "ok = KEYS[1] >= ARGV[1]; KEYS[1] = KEYS[1] - ok * ARGV[1]; KEYS[2] = KEYS[2] + ok * ARGV[1]; KEYS[3] = ok"


class Site:
    """Five nodes unless it is told otherwise, and dealers that are started as they are asked for."""

    def __init__(self, processes, password=False, layout=("--trusted", 1, "--untrusted", 4)):
        self.processes = processes
        self.cluster = Cluster(processes, *layout, password=password)
        self.ports = itertools.count(self.cluster.base_port + 8)

    def dealer(self, *flags, folder=None):
        port = next(self.ports)
        command = ["dealer", "--cluster", folder or self.cluster.folder, "--port", port, *flags]
        self.processes.start(f"dealer{port}", BUILD / "sherd", *command)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        eventually(listens)
        return port


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("dealers"))
    try:
        running = Site(processes)
        running.cluster.start()
        running.plain, running.other = (running.dealer("--deadline", "60s") for _ in range(2))
        running.veiled = running.dealer("--deadline", "60s", "--veil")
        running.redis = start_redis(processes)
        yield running
    finally:
        processes.kill(*processes.running)
        shutil.rmtree(processes.folder, ignore_errors=True)


def pipeline(wire, commands):
    wire.send(commands)
    return [wire.read() for _ in commands]


def error_of(reply):
    assert reply[0] == "-", reply
    return reply[1].decode()


def number(value):
    return ":", b"%d" % value


def random_command(chance, keys):
    def key():
        return chance.choice(keys)

    def value():
        edges = [b"", b"007", b"1.5", b" 1", 2**63 - 1, -(2**63), 2**63]
        return chance.choice([chance.randint(-9, 9)] * 4 + [chance.randbytes(chance.randrange(400)), *edges])

    def some(make):
        return [word for _ in range(chance.randint(1, 4)) for word in make()]

    return chance.choice(
        [
            *[lambda: ["GET", key()]] * 3,
            *[lambda: ["SET", key(), value()]] * 3,
            lambda: ["set", key(), value(), *chance.choices(["NX", "xx", "nx", "XX", "what"], k=chance.randint(1, 2))],
            lambda: [chance.choice(["DEL", "EXISTS", "MGET"]), *some(lambda: [key()])],
            lambda: [chance.choice(["DEL", "EXISTS", "MGET"]), *some(lambda: [key()])],
            lambda: ["MSET", *some(lambda: [key(), value()]), *[key()] * (chance.random() < 0.1)],
            lambda: [chance.choice(["INCR", "DECR"]), key()],
            lambda: [chance.choice(["INCRBY", "DECRBY"]), key(), value()],
            lambda: chance.choice([["PING"], ["ECHO", value()], ["SELECT", 0], ["UNWATCH"], ["PING", 1, 2]]),
        ]
    )()


def random_episode(chance, keys):
    """Whole transactions only, but it may leave keys watched."""
    commands = []
    for _ in range(chance.choice([1, 1, 3, 30])):
        roll = chance.random()
        if roll < 0.1:
            commands.append(["WATCH", *chance.sample(keys, chance.randint(1, 2))])
        elif roll < 0.25:
            body = [random_command(chance, keys) for _ in range(chance.randrange(5))]
            mistakes = [["GET"], ["MULTI"], ["WATCH", keys[0]]]
            body += [chance.choice(mistakes)] * (chance.random() < 0.15)
            commands += [["MULTI"], *body, [chance.choice(["EXEC"] * 6 + ["DISCARD"])]]
        elif roll < 0.28:
            commands.append(chance.choice([["EXEC"], ["DISCARD"], ["EXEC", 1], ["INCR"], ["SET", keys[0]]]))
        else:
            commands.append(random_command(chance, keys))
    return commands


@pytest.mark.parametrize(("dealers", "version"), [(("plain", "other"), 2), (("veiled", "veiled"), 3)])
def test_replies_are_those_of_redis(site, dealers, version):
    chance = random.Random(f"{SEED} {version}")
    keys = [b"%d:%b" % (version, name) for name in (b"a", b"b", b"c", b"", b"\0\r\n", b"long" * 50)]
    pairs = [(Wire(getattr(site, name), version), Wire(site.redis, version)) for name in dealers]
    count, outcomes = 0, set()
    while count < COMMANDS:
        ours, theirs = chance.choice(pairs)
        commands = random_episode(chance, keys)
        for command, got, wanted in zip(commands, pipeline(ours, commands), pipeline(theirs, commands), strict=True):
            assert got == wanted, (command, commands)
            if command == ["EXEC"]:
                outcomes.add("nil" if leaves(got) == [None] and not got[1] else got[0])
        count += len(commands)
    assert outcomes == {"nil", "*", "-"}


def test_watch_sees_a_key_that_came_and_went_in_one_transaction(site):
    watcher = Wire(site.plain)
    watcher.get("WATCH", "brief")
    replies = pipeline(Wire(site.other), [["MULTI"], ["SET", "brief", 1], ["DEL", "brief"], ["EXEC"]])
    assert replies[-1] == ("*", [OK, number(1)])
    assert pipeline(watcher, [["MULTI"], ["EXEC"], ["GET", "brief"]]) == [OK, NIL_ARRAY, NIL]


def test_a_refused_watch_does_not_leave_its_transaction_unguarded(site):
    commands = [["WATCH", "guarded", "k" * 70_000], ["MULTI"], ["SET", "guarded", 1], ["EXEC"], ["GET", "guarded"]]
    replies = pipeline(Wire(site.plain), commands)
    assert "its WATCH was refused" in error_of(replies[3])
    assert replies[4] == NIL


def test_a_client_that_leaves_in_the_middle_of_a_command_is_let_go(site):
    port = site.dealer()
    dealer = site.processes.running[f"dealer{port}"]
    with socket.create_connection(("127.0.0.1", port), 10) as client:
        client.sendall(b"PING\r\n")
        assert client.recv(7) == b"+PONG\r\n"
        dealer.send_signal(signal.SIGSTOP)
        client.sendall(b"*2\r\n$3\r\nGET")
        client.shutdown(socket.SHUT_WR)
        dealer.send_signal(signal.SIGCONT)
        assert client.recv(1) == b""


def test_racing_dealers_lose_no_update(site):
    ports = [site.plain, site.other, site.veiled] * 2

    def count_up(port):
        wire = Wire(port)
        return [int(reply[1]) for depth in (1, 7) * 8 for reply in pipeline(wire, [["INCR", "hot"]] * depth)]

    def move(port):
        wire = Wire(port)
        for _ in range(6):
            while True:
                left, right = (int(text) for text in wire.get("WATCH", "l", "r") and wire.get("MGET", "l", "r"))
                assert left + right == 100
                if pipeline(wire, [["MULTI"], ["MSET", "l", left - 1, "r", right + 1], ["EXEC"]])[-1] != NIL_ARRAY:
                    break

    Wire(site.plain).get("MSET", "l", 100, "r", 0)
    with ThreadPoolExecutor(len(ports)) as pool:
        seen = list(pool.map(count_up, ports))
        list(pool.map(move, ports))
    assert all(numbers == sorted(numbers) for numbers in seen)
    assert sorted(itertools.chain(*seen)) == list(range(1, 6 * 64 + 1))
    assert Wire(site.other).get("MGET", "l", "r") == [b"64", b"36"]


@pytest.mark.parametrize("depth", [1, 100])
def test_integers(site, depth):
    check_integers(site, depth, evaluates=True)


def check_integers(site, depth, evaluates):
    a, b, text, none = (f"{name}{depth}" for name in ("a", "b", "text", "none"))
    wrong = ("-", b"WRONGTYPE Operation against a key holding the wrong kind of value")
    too_large = ("-", b"ERR the integer is outside the signed 64-bit range")
    script = [
        (["INT.GET", a], NIL),
        (["INT.ADD", a, 5], OK),
        (["INT.ADD", a, -12], OK),
        (["INT.SET", b, 2**63 - 1], OK),
        (["INT.GET", a], number(-7)),
        (["INT.SUM", a, none, b, a], number(2**63 - 15)),
        (["INT.CMP", a, b], number(-1)),
        (["INT.CMP", none, a], number(1)),
        (["INT.CMP", b, b], number(0)),
        (["INT.ADD", b, 1], OK),
        (["INT.GET", b], too_large),
        (["INT.SUM", b], too_large),
        (["INT.SUM", b, a], number(2**63 - 7)),
        (["INT.ADD", a, "1.5"], ("-", b"ERR value is not an integer or out of range")),
        (["SET", text, 1], OK),
        *[([name, text, 1], wrong) for name in ("INT.ADD", "INT.SUM", "INT.CMP")],
        (["INT.GET", text], wrong),
        *[(["INT.EVAL", "KEYS[1] = KEYS[2]", 2, a, text], wrong)] * evaluates,
        (["GET", a], wrong),
        (["INCR", a], wrong),
        (["MGET", a, text], ("*", [NIL, ("$", b"1")])),
        (["SET", a, 1, "NX"], NIL),
        (["MULTI"], OK),
        (["INT.SET", text, 3], QUEUED),
        (["INT.ADD", text, 4], QUEUED),
        (["SET", b, "now a string"], QUEUED),
        (["INT.ADD", b, 4], QUEUED),
        (["EXEC"], ("*", [OK, OK, OK, wrong])),
        (["INT.SUM", text, a], number(0)),
        (["EXISTS", a, b, none], number(2)),
        (["DEL", a, b, none], number(2)),
        (["INT.GET", a], NIL),
    ]
    wire = Wire(site.plain)
    for start in range(0, len(script), depth):
        commands = [command for command, _ in script[start : start + depth]]
        assert list(zip(commands, pipeline(wire, commands), strict=True)) == script[start : start + depth]


def test_a_transfer_happens_only_if_the_balance_suffices(site):
    wire = Wire(site.plain)
    wire.get("INT.SET", "alice", 100)

    def pay(index):
        own = Wire([site.plain, site.other][index % 2])
        assert own.ask("INT.EVAL", TRANSFER, 3, "alice", "bob", f"paid{index}", 30) == OK
        assert own.ask("INT.SUM", "alice", "bob") == number(100)
        return int(own.get("INT.GET", f"paid{index}")[0])

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(pay, range(6))) == [0, 0, 0, 1, 1, 1]
    assert wire.ask("INT.EVAL", TRANSFER, 3, "alice", "alice", "paid", 10) == OK
    assert [wire.ask("INT.GET", key) for key in ("alice", "bob", "paid")] == [number(10), number(90), number(1)]
    assert "column" in error_of(wire.ask("INT.EVAL", "KEYS[1] = (", 1, "alice"))
    assert "greater than" in error_of(wire.ask("INT.EVAL", TRANSFER, 3, "alice"))
    replies = pipeline(wire, [["MULTI"], ["INT.EVAL", TRANSFER, 3, "alice", "bob", "paid", 1], ["EXEC"]])
    assert "int.eval" in error_of(replies[1])
    assert error_of(replies[2]).startswith("EXECABORT")


def test_what_the_veil_writes_back_is_no_change_and_no_key(site):
    plain, veiled = Wire(site.plain), Wire(site.veiled)
    plain.get("SET", "seen", "x")
    plain.get("WATCH", "seen", "unseen")
    for _ in range(2):
        assert veiled.get("MGET", "seen", "unseen", "v1", "v2", "v3") == [b"x", None, None, None, None]
    assert pipeline(plain, [["MULTI"], ["EXISTS", "seen", "unseen"], ["EXEC"]])[-1] == ("*", [number(1)])
    plain.get("WATCH", "seen")
    veiled.get("SET", "seen", "x")
    veiled.get("GET", "seen")
    assert pipeline(plain, [["MULTI"], ["EXEC"]])[-1] == NIL_ARRAY

    assert plain.ask("INT.SUM", "v1", "v2") == number(0)
    assert pipeline(plain, [["INT.ADD", "v1", 2], ["INT.SET", "v1", 5], ["INT.ADD", "v3", 1]]) == [OK] * 3
    assert plain.ask("INT.EVAL", "KEYS[1] = KEYS[1] + KEYS[2]", 2, "v2", "v1") == OK
    assert [veiled.ask("INT.GET", key) for key in ("v1", "v2", "v3")] == [number(5), number(5), number(1)]
    assert error_of(veiled.ask("GET", "v1")).startswith("WRONGTYPE")
    assert veiled.ask("DEL", "v1", "unseen") == number(1)
    assert plain.ask("INT.GET", "v1") == NIL


def test_with_the_veil_a_read_needs_room_as_a_write_does(processes):
    """The one thing that a node shows of the difference: only what is written takes memory."""
    site = Site(processes)
    for name in site.cluster.names:
        site.cluster.settings[name] = ["partitioned.max_memory=1MiB"]
    site.cluster.start()
    plain, veiled = Wire(site.dealer("--deadline", "60s")), Wire(site.dealer("--deadline", "60s", "--veil"))
    assert plain.ask("SET", "big", bytes(600_000)) == OK
    assert plain.ask("GET", "big") == ("$", bytes(600_000))
    assert error_of(veiled.ask("GET", "big")).startswith("OOM")
    replies = pipeline(plain, [["INCR", "n"], ["SET", "more", bytes(600_000), "NX"], ["INCR", "n"], ["DEL", "big"]])
    assert [reply[1][:3] for reply in replies] == [b"1", b"OOM", b"2", b"1"]


def test_refusals_name_their_cause(site):
    wire = Wire(site.plain)
    value = bytes(4 * MIB - 2)
    for command, cause in [
        (["LPUSH", "k", 1], "unknown command 'LPUSH'"),
        (["SET", "k", 1, "EX", 5], "'EX'"),
        (["CONFIG", "SET", "save", ""], "'SET'"),
        (["SELECT", 1], "out of range"),
        (["GET", bytes(65537)], "65536 bytes"),
        (["SET", "big", value], f"{4 * MIB} bytes"),
        (["MSET", "b1", value, "b2", value, "b3", value], f"{12 * MIB} bytes"),
        (["EXISTS", *range(16385)], "16384 keys"),
    ]:
        assert cause in error_of(wire.ask(*command))
    assert wire.ask("EXISTS", "k", "b1", *range(16382)) == number(0)
    replies = pipeline(wire, [["MULTI"], ["SET", "k", 1], ["SET", "k", 1, "PX", 5], ["EXEC"], ["GET", "k"]])
    assert error_of(replies[3]).startswith("EXECABORT")
    assert replies[4] == NIL

    names = ["b1", "b2", "b3", "b4"]
    for name in names:
        assert wire.ask("SET", name, value) == OK
    assert f"{12 * MIB} bytes" in error_of(wire.ask("MGET", *names))
    assert f"{128 * MIB} bytes" in error_of(wire.ask("MGET", *["b1"] * 40))
    assert pipeline(wire, [["GET", name] for name in names]) == [("$", value)] * 4
    assert wire.ask("DEL", *names) == number(4)

    wire.socket.sendall(b"PING\r\n*1\r\n$x\r\n")
    assert wire.read() == ("+", b"PONG")
    assert "Protocol error" in error_of(wire.read())
    assert wire.input.read() == b""


def test_the_usual_clients_connect(site):
    def run(*command, **options):
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, **options)

    with connect(site.plain, protocol=3, client_name="me") as client:
        assert client.client_getname() in ("me", b"me")
        assert client.set("py", 1) is True
        assert client.info()["voters"] == 5
    with connect(site.plain) as client:
        assert client.command()["mset"]["step_count"] == 2
    assert run("redis-cli", "-p", site.plain, "incr", "py").stdout == "2\n"
    piped = run("redis-cli", "-p", site.plain, "--pipe", input="INCR py\r\n" * 5000)
    assert "errors: 0, replies: 5000" in piped.stdout
    load = run("redis-benchmark", "-p", site.plain, "-t", "set,get,incr", "-n", 1000, "-q")
    assert load.stderr == ""
    assert Wire(site.other).get("MGET", "py", "counter:__rand_int__") == [b"5002", b"1000"]
    wire = Wire(site.plain)
    assert pipeline(wire, [["SET", "py", 0], ["QUIT"]]) == [OK, OK]
    assert wire.input.read() == b""


def test_tenants_have_their_own_keys(site):
    ours, theirs = Wire(site.plain), Wire(site.dealer("--tenant", "shop", "--deadline", "60s"))
    assert [wire.ask("SET", "mine", index, "NX") for index, wire in enumerate((ours, theirs))] == [OK, OK]
    assert [wire.get("GET", "mine") for wire in (ours, theirs)] == [[b"0"], [b"1"]]


def test_a_bad_folder_or_tenant_is_named(site, tmp_path):
    def complaint(folder, *flags):
        done = sherd("dealer", "--cluster", folder, "--port", site.plain, *flags)
        assert done.returncode == 1
        return done.stderr

    assert "is not a cluster's folder" in complaint(tmp_path)
    assert "a tenant's name" in complaint(site.cluster.folder, "--tenant", "two words")
    shutil.copy(site.cluster.folder / "admin/admin.crt", tmp_path / "tenant.crt")
    assert "is not a tenant's certificate" in complaint(tmp_path)


def test_commands_take_effect_once_through_a_reshare_and_a_paused_leader(site):
    stopping = threading.Event()

    def repeat(port, *command):
        wire, count = Wire(port), 0
        while not stopping.wait(0.005):
            wire.get(*command)
            count += 1
        return count

    def facts():
        with connect(site.plain) as client:
            return client.info()

    with ThreadPoolExecutor(3) as pool:
        runs = [
            pool.submit(repeat, site.plain, "INT.ADD", "added", 1),
            pool.submit(repeat, site.veiled, "INCR", "counted"),
            pool.submit(repeat, site.other, "INT.EVAL", "KEYS[1] = KEYS[1] + ARGV[1] * ARGV[1]", 1, "squared", -1),
        ]
        try:
            site.cluster.admin("reshare")
            leader = eventually(lambda: (now := facts())["epoch"] == 2 and now["leader"])
            site.processes.running[leader].send_signal(signal.SIGSTOP)
            eventually(lambda: facts()["leader"] not in ("", leader))
            site.processes.running[leader].send_signal(signal.SIGCONT)
        finally:
            stopping.set()
    replies = pipeline(Wire(site.plain), [["INT.GET", "added"], ["GET", "counted"], ["INT.GET", "squared"]])
    assert [int(reply[1]) for reply in replies] == [run.result() for run in runs]


def test_the_password_and_life_without_a_quorum(processes):
    site = Site(processes, password=True)
    port = site.dealer("--deadline", "300ms", folder=site.cluster.folder / "admin")
    wire = Wire(port)
    assert error_of(wire.ask("GET", "k")).startswith("NOAUTH")
    assert error_of(wire.ask("AUTH", "guess")).startswith("WRONGPASS")
    assert wire.ask("AUTH", site.cluster.options["password"]) == OK
    replies = pipeline(wire, [["WATCH", "k"], ["SET", "never", 1], ["PING"]])
    assert all(error_of(reply).startswith("NOQUORUM no node has let this dealer in") for reply in replies[:2])
    assert replies[2] == ("+", b"PONG")

    # The trusted node is never started.
    site.cluster.start("u1", "u2", "u3", "u4")
    eventually(lambda: wire.ask("SET", "k", 1) == OK)
    assert "its WATCH had failed" in error_of(pipeline(wire, [["MULTI"], ["SET", "never", 1], ["EXEC"]])[-1])

    frozen = [processes.running[name] for name in ("u1", "u2")]
    for process in frozen:
        process.send_signal(signal.SIGSTOP)
    assert error_of(wire.ask("INT.ADD", "once", 1)).startswith("UNCERTAIN")
    assert error_of(wire.ask("GET", "k")).startswith("NOQUORUM")
    processes.kill("u1", "u2")
    eventually(lambda: b"voters_reached:2" in wire.get("INFO")[0])
    began = time.monotonic()
    assert error_of(wire.ask("SET", "never", 1)).startswith("NOQUORUM only 2 of 5 voters can be reached")
    assert time.monotonic() - began >= 0.29, "it did not wait for the nodes"

    site.cluster.start("u1", "u2")
    eventually(lambda: wire.ask("SET", "k", 2) == OK)
    with connect(port, **site.cluster.options) as client:

        def read():
            with contextlib.suppress(redis.ResponseError):
                return [client.exists("never"), client.execute_command("INT.GET", "once")]

        assert eventually(read) == [0, 1]
    assert processes.stop(f"dealer{port}") == 0
