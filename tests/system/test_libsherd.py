"""libsherd against real clusters. test_libsherd_faults.py has what it does when they fail."""

import contextlib
import ctypes
import os
import select
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_uint64

import pytest
from harness import BUILD, ROOT, Cluster, Processes, eventually
from libsherd import CALLBACK, LIBRARY, PROTOTYPES, Client, Refused, do, library, made, name_of, taken, vector
from resp_proxy import Proxy

# Released, so never to be taken away or moved to another version.
SHERD_1 = """
call_free call_notify call_reply call_status call_wait close command command_async delete descriptor get last_error open
options_free options_new options_set process replay_free replay_next replay_open reply_count reply_double reply_element
reply_free reply_integer reply_string reply_type set status_name stream_append stream_append_async stream_delete
stream_info stream_list stream_open stream_snapshot stream_stage stream_stage_async stream_trim version
"""
SHERD_2 = "conversation_close conversation_command conversation_open dealer_close dealer_command dealer_open"
MIB = 1 << 20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """t1 is plain and has a Unix socket, and t2 has TLS."""
    processes = Processes(tmp_path_factory.mktemp("lib"))
    try:
        cluster = Cluster(processes, password=True)
        cluster.settings["t1"] = [f"resp.socket={processes.folder}/resp"]
        cluster.settings["t2"] = ["resp.tls=on"]
        cluster.start().client().close()
        cluster.address = f"127.0.0.1:{cluster.base_port}"
        yield cluster
    finally:
        processes.kill(*processes.running)


@pytest.fixture
def client(shared):
    with Client(shared.address, **shared.options) as opened:
        opened("DEL", "n", "k")
        yield opened


@pytest.fixture
def nowhere():
    """An address at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_library_exports_what_its_header_declares_and_nothing_else():
    exported = {line.split()[-1] for line in output("nm", "-D", "--defined-only", LIBRARY).splitlines()}
    versions = {"SHERD_1": SHERD_1.split(), "SHERD_2": SHERD_2.split(), "SHERD_3": ["dealer_open_keyspace"]}
    versions["SHERD_4"] = ["dealer_open_replica"]
    assert exported == {*versions} | {f"sherd_{name}@@{version}" for version in versions for name in versions[version]}
    assert {name for _, name, _ in PROTOTYPES} == {f"sherd_{name}" for names in versions.values() for name in names}
    assert "[libsherd.so.1]" in output("readelf", "-d", LIBRARY)
    assert "librte" not in output("ldd", LIBRARY)
    assert ",".join(map(name_of, range(14))) == (
        "ok,not found,end,pending,failed,uncertain,error,denied,invalid,busy,fenced,position,trimmed,unknown"
    )
    assert ctypes.string_at(library().sherd_version()).decode() == output(BUILD / "sherd", "--version").split()[1]


def test_the_examples_run_against_the_installed_library(shared, client, tmp_path):
    output("meson", "install", "-C", BUILD, "--no-rebuild", "--tags", "devel,libsherd", "--destdir", tmp_path)
    (description,) = tmp_path.rglob("sherd.pc")
    env = os.environ | {"PKG_CONFIG_PATH": description.parent, "LD_LIBRARY_PATH": description.parents[1]}
    flags = output("pkg-config", "--cflags", "--libs", "sherd", env=env | {"PKG_CONFIG_SYSROOT_DIR": tmp_path}).split()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    output("cc", *strict, ROOT / "examples/tally.c", *flags, "-o", tmp_path / "tally")
    password = shared.folder / "password"
    totals = [output(tmp_path / "tally", shared.address, amount, password, env=env) for amount in "5739"]
    assert totals == ["5\n", "12\n", "15\n", "24\n"]
    assert [piece[:2] for piece in client.replay(b"tally")] == [("part", 0), ("record", 4)]
    counter = [sys.executable, ROOT / "examples/counter.py", shared.address, password]
    assert [output(*counter, env=env) for _ in range(2)] == ["1\n", "2\n"]


def test_strings_are_binary_and_a_missing_key_is_no_empty_one(client):
    key = b"a\0\r\n"
    for value in (b"", b"\0$3\r\n\xff", os.urandom(9 * MIB)):
        do("set", client.handle, key, len(key), value, len(value), 0)
        assert taken(made("get", client.handle, key, len(key), 0)) == value
    do("delete", client.handle, key, len(key), 0)
    with pytest.raises(Refused, match=r"^not found"):
        made("get", client.handle, key, len(key), 0)
    with pytest.raises(Refused, match=r"^not found"):
        do("delete", client.handle, key, len(key), 0)


def test_replies_are_typed_trees(client):
    assert client("set", "k", "v") == "OK"
    assert client("MGET", "k", "none") == [b"v", None]
    assert client("DECRBY", "n", 2**62) == -(2**62)
    assert client("HSET", "h", "f", "v") == 1 and client("HGETALL", "h") == {b"f": b"v"}
    assert client("SADD", "s", "m") == 1 and client("SMEMBERS", "s") == {b"m"}
    assert client("ZADD", "z", 1.5, "a", "-inf", "b") == 2
    assert client("ZRANGE", "z", 0, -1, "WITHSCORES") == [[b"b", float("-inf")], [b"a", 1.5]]
    assert client("LRANGE", "none", 0, -1) == []
    assert client("INFO", "server").startswith(b"# Server")
    with pytest.raises(Refused, match=r"^error: WRONGTYPE"):
        client("INCR", "h")
    with pytest.raises(Refused, match=r"^error: ERR unknown command"):
        client("NONSENSE")


def test_only_writes_go_through_the_session(shared, client):
    with Proxy(shared.base_port) as proxy, Client(proxy.address, **shared.options, database=3) as other:
        script = "return {redis.call('GET', 'n'), redis.error_reply('MINE oops')}"
        assert other("INCR", "n") == 1 and other("GET", "n") == b"1"
        assert other("PING") == "PONG" and other("STREAM.INFO", "none") is None
        assert other("EVAL", script, 0) == other("EVAL_RO", script, 0) == [b"1", ("error", "MINE oops")]
        assert other("SCRIPT", "EXISTS", other("SCRIPT", "LOAD", script)) == [1]
        wrapped = [words[4:6] for words in proxy.commands if words[0] == b"ONCE.RUN"]
        assert wrapped == [[b"INCR", b"n"], [b"EVAL", script.encode()], [b"SCRIPT", b"LOAD"]]
        for command in ([b"PUBLISH", b"c", b"m"], [b"SPUBLISH", b"c", b"m"], [b"SCRIPT", b"FLUSH"]):
            other(*command)
            assert proxy.commands[-1][4:] == command
    assert client("GET", "n") is None
    assert shared.client(db=3).get("n") == b"1"


@pytest.mark.parametrize("command", ["MULTI", "watch k", "Subscribe c", "SELECT 1", "HELLO 2", "QUIT", "BLPOP k 0"])
def test_commands_that_a_failover_would_break_are_refused(client, command):
    with pytest.raises(Refused, match=f"^invalid: libsherd does not carry {command.split()[0].lower()}"):
        client(*command.split())
    assert client("INCR", "n") == 1


@pytest.mark.parametrize("code", ["NOSESSION", "EARLY", "NOQUORUM", "NOPERM", "NOAUTH", "FENCED", "NOSTREAM"])
def test_a_script_that_writes_and_then_fails_has_run_once_whatever_its_error_says(client, code):
    with pytest.raises(Refused, match=f"^error: (ERR )?{code} mine"):
        client("EVAL", "redis.call('incr', 'n') return {err = ARGV[1]}", 0, f"{code} mine", timeout=3000)
    assert client("GET", "n") == b"1"


def test_pipelined_reads_and_writes_keep_their_order(client):
    calls = [client.start(*words) for _ in range(300) for words in (["INCR", "n"], ["INCR", "n"], ["GET", "n"])]
    assert [call.result() for call in calls] == [each for n in range(2, 601, 2) for each in (n - 1, n, b"%d" % n)]


def test_an_event_loop_drives_callbacks_and_deadlines_and_then_sleeps(client, nowhere):
    def loop(driven, finished):
        descriptor = library().sherd_descriptor(driven.handle)
        while not finished():
            assert select.select([descriptor], [], [], 30)[0]
            do("process", driven.handle)
        return descriptor

    seen = []

    @CALLBACK
    def chain(call, context):
        seen.append((name_of(library().sherd_call_status(call)), context))
        library().sherd_call_free(call)
        if len(seen) < 20:
            do("call_notify", client.start("INCR", "n").handle, chain, len(seen))

    dropped = client.start("INCR", "n")
    do("call_notify", dropped.handle, chain, 99)
    library().sherd_call_free(dropped.handle)
    do("call_notify", client.start("INCR", "n").handle, chain, 100)
    assert client("GET", "n") == b"2" and seen == [], "a blocking call runs no callback"
    descriptor = loop(client, lambda: len(seen) == 20)
    assert seen == [("ok", context) for context in (100, *range(1, 20))]
    do("process", client.handle)
    eventually(lambda: do("process", client.handle) or not select.select([descriptor], [], [], 0.05)[0])

    with Client(nowhere) as lost:
        call = lost.start("INCR", "n", timeout=100)
        assert call.status() == "pending"
        loop(lost, lambda: call.status() != "pending")
        with pytest.raises(Refused, match=f"^failed: .*{nowhere}: Connection refused"):
            call.result()


def test_pending_calls_are_bounded_and_outlive_their_client(nowhere):
    with Client(nowhere) as lost:
        words = vector(["SET", "k", bytes(60 * MIB)])
        calls = [made("command_async", lost.handle, *words, 0) for _ in range(4)]
        with pytest.raises(Refused, match=r"^busy"):
            made("command_async", lost.handle, *words, 0)
    for call in calls:
        with pytest.raises(Refused, match=r"^failed: the client was closed"):
            do("call_wait", call)
        library().sherd_call_free(call)


def test_threads_share_a_client_while_another_runs_its_loop(client):
    stop = threading.Event()

    def loop():
        while not stop.is_set():
            select.select([library().sherd_descriptor(client.handle)], [], [], 0.05)
            do("process", client.handle)

    with ThreadPoolExecutor(9) as pool:
        looping = pool.submit(loop)
        try:
            counts = list(pool.map(lambda _: client("INCR", "n"), range(800)))
        finally:
            stop.set()
        looping.result()
    assert sorted(counts) == list(range(1, 801))


FORKING = """
import os, sys
from libsherd import Client
def descriptors():
    return {number for number in range(100) if os.path.exists(f"/proc/self/fd/{number}")}
before = descriptors()
with Client(sys.argv[1], password=sys.argv[2]) as client:
    client("INCR", "n")
    assert descriptors() > before and not any(map(os.get_inheritable, descriptors() - before))
    pending = client.start("INCR", "n")
    child = os.fork()
    if child:
        assert pending.result() == 2
    else:
        assert pending.status() == "uncertain"
    for _ in range(100):
        client("INCR", "n")
    if child:
        assert os.waitpid(child, 0)[1] == 0
        print(client("INCR", "n"))
"""


def test_a_client_works_on_both_sides_of_a_fork(shared, client):
    program = [sys.executable, "-c", FORKING, shared.address, shared.options["password"]]
    assert output(*program, cwd=ROOT / "tests/system", env=os.environ | {"SHERD_BUILD": str(BUILD)}) == "203\n"


def test_names_unix_sockets_and_tls(shared, client, nowhere):
    authority = {"tls_authority": shared.folder / "admin/ca.crt"}
    secure = shared.resp_port("t2")
    large = os.urandom(3 * MIB)
    for count, (address, settings) in enumerate(
        [
            (f"localhost:{shared.base_port}", {}),
            (f"unix:{shared.processes.folder}/resp", {}),
            (f"tls://127.0.0.1:{secure}", authority),
            (f"tls://localhost:{secure}", authority),
        ]
    ):
        with Client(nowhere, address, password_file=shared.folder / "password", **settings) as other:
            assert other("INCR", "n") == count + 1
            assert other("SET", count, large) == "OK" and other("GET", count) == large


def test_a_node_that_does_not_verify_is_told_nothing(shared, processes):
    secure = f"tls://127.0.0.1:{shared.resp_port('t2')}"
    stranger = Cluster(processes).folder / "admin/ca.crt"
    for settings in ({}, {"tls_authority": stranger}):
        with (
            Client(secure, **shared.options, **settings) as other,
            pytest.raises(Refused, match=r"^denied.*not verify"),
        ):
            other("INCR", "n")


def test_a_certificate_that_names_no_host_as_an_untrusted_nodes_does_not_pass_by_its_subject(processes):
    cluster = Cluster(processes)
    own, key = processes.folder / "own.crt", processes.folder / "own.key"
    output(
        "openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost", "-out", own, "-keyout", key
    )
    cluster.settings["t1"] = ["resp.tls=on", f"resp.certificate={own}", f"resp.key={key}"]
    cluster.start("t1")
    for host in ("localhost", "127.0.0.1"):
        with (
            Client(f"tls://{host}:{cluster.base_port}", tls_authority=own) as other,
            pytest.raises(Refused, match=r"^denied.*mismatch"),
        ):
            other("PING")


def test_users_and_passwords(shared, client, tmp_path):
    for settings, words in (({}, "needs a password"), ({"password": "wrong"}, "WRONGPASS")):
        with Client(shared.address, **settings) as other, pytest.raises(Refused, match=f"^denied.*{words}"):
            other("INCR", "n")
    shared.admin("user", "add", "app", "--password-file", tmp_path / "app", "--prefix", "app:")
    shared.admin("user", "add", "reader", "--password-file", tmp_path / "reader", "--read-only")
    with Client(shared.address, user="app", password_file=tmp_path / "app") as app:
        with pytest.raises(Refused, match=r"^denied: NOPERM"):
            app("INCR", "n")
        with pytest.raises(Refused, match=r"^denied: NOPERM"):
            app("EVAL", "return 1", 1, "n")
        assert app("INCR", "app:n") == 1
    with Client(shared.address, user="reader", password_file=tmp_path / "reader") as reader:
        with pytest.raises(Refused, match=r"^denied: NOPERM"):
            reader("INCR", "app:n")
        assert reader("GET", "app:n") == b"1"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, '"addresses" is not set'),
        *[({"addresses": text}, "is not an address") for text in ("", "host", "a:1,", "a:0", "a:70000", "redis://a:1")],
        ({"addresses": "unix:/" + "x" * 200}, "socket's whole path"),
        ({"adresses": "a:1"}, 'no option "adresses"'),
        ({"database": 16}, "from 0 to 15"),
        ({"timeout_ms": "5s"}, "whole number"),
        ({"password_file": "/nonexistent"}, "cannot read /nonexistent"),
        ({"password_file": __file__}, "on one line"),
        ({"addresses": "tls://a:1", "tls_authority": __file__}, "does not hold a certificate"),
        ({"addresses": "a:1", "tls_authority": __file__}, "none would use TLS"),
    ],
)
def test_bad_options_are_named(settings, words):
    with pytest.raises(Refused, match=f"^invalid: .*{words}"):
        Client(**settings)


def test_null_pointers_are_refused_by_every_function(client):
    for result, name, _ in PROTOTYPES:
        function = getattr(library(), name)
        for first in (None, client.handle) if "stream_" in name or "command" in name else (None,):
            zeros = [None if kind is ctypes.c_void_p else 0 for kind in function.argtypes]
            answer = function(*([first, *zeros[1:]] if zeros and zeros[0] is None else zeros))
            if result == "sherd_status":
                assert name_of(answer) == "invalid", name


def test_what_is_past_a_limit_is_refused_before_it_is_sent(client):
    writer = client.write(b"limits")
    for attempt in (
        lambda: client("SET", "k", bytes(64 * MIB + 1)),
        lambda: client("MSET", "a", bytes(64 * MIB), "b", bytes(64 * MIB)),
        lambda: writer.append(1, bytes(4 * MIB + 1)),
        lambda: client.write(b"n" * 1025),
    ):
        with pytest.raises(Refused, match=r"^invalid: .*(limit|up to)"):
            attempt()
    with pytest.raises(Refused, match=r"^invalid: `state_size`"):
        do("stream_info", client.handle, b"limits", 0, byref(c_uint64()), 8)
    longer = (c_uint64 * 10)(*[7] * 10)
    do("stream_info", client.handle, b"limits", 0, longer, ctypes.sizeof(longer))
    assert list(longer) == [writer.opened["writer"], 1] + [0] * 8


@pytest.mark.parametrize("answer", [b"HTTP/1.1 400\r\n", b"$-7\r\n", b"$1\r\nabc", b"*1\r\n" * 5000, b":x\r\n", b"+\n"])
def test_a_server_that_is_no_node_is_passed_over(shared, client, answer):
    def serve():
        with contextlib.suppress(OSError), listener.accept()[0] as connection:
            connection.sendall(answer)
            while connection.recv(1000):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(serve)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        with Client(address, shared.address, **shared.options, patience_ms=60_000) as other:
            assert other("INCR", "n") == 1


def test_a_new_writer_fences_the_old_one(shared, client):
    old = client.write(b"fence")
    old.append(1, b"one", b"")
    with pytest.raises(Refused, match=r"^position"):
        old.append(2, b"again")
    with Client(shared.address, **shared.options) as other:
        new = other.write(b"fence")
        assert new.opened["last"] == 2
        for attempt in (lambda: old.append(3, b"late"), lambda: old.stage(0, b"x"), lambda: old.trim(0), old.delete):
            with pytest.raises(Refused, match=r"^fenced"):
                attempt()
        new.append(3, b"three")
        assert list(client.replay(b"fence")) == [("record", 1, b"one"), ("record", 2, b""), ("record", 3, b"three")]
        assert taken(made("stream_list", client.handle, b"fen", 0)) == [b"fence"]
        new.delete()
    for attempt in (lambda: client.state("stream_info", b"fence"), lambda: list(client.replay(b"fence"))):
        with pytest.raises(Refused, match=r"^not found"):
            attempt()
    with pytest.raises(Refused, match=r"^not found"):
        do("stream_delete", client.handle, b"fence", 0, 0)


def test_a_snapshot_is_stored_while_appends_go_on_and_a_replay_starts_from_it(client):
    writer = client.write(b"machine")
    records = [b"%d" % number for number in range(1, 5001)]
    writer.append(1, *records[:10])
    parts = [os.urandom(4 * MIB), b"", os.urandom(100)]
    calls = [
        call
        for index, part in enumerate(parts)
        for call in (writer.start_stage(index, part), writer.start_append(11 + index, records[10 + index]))
    ]
    assert [call.result() for call in calls] == ["OK", 11, "OK", 12, "OK", 13]
    writer.append(14, *records[13:])
    identity = writer.snapshot(10, 3)
    writer.trim(8)
    assert client.state("stream_info", b"machine") == {
        "writer": writer.opened["writer"],
        "first": 9,
        "last": 5000,
        "record_bytes": sum(map(len, records[8:])),
        "snapshot": identity,
        "snapshot_position": 10,
        "snapshot_parts": 3,
        "snapshot_bytes": 4 * MIB + 100,
    }
    tail = [("record", number + 1, record) for number, record in enumerate(records)]
    assert list(client.replay(b"machine")) == [("part", *each) for each in enumerate(parts)] + tail[10:]
    assert list(client.replay(b"machine", 9)) == tail[8:]
    assert list(client.replay(b"machine", 5001)) == []
    for start, status in ((8, "trimmed"), (5002, "position")):
        with pytest.raises(Refused, match=f"^{status}"):
            list(client.replay(b"machine", start))

    in_parts, in_records = client.replay(b"machine"), client.replay(b"machine", 9)
    next(in_parts), next(in_records)
    writer.stage(0, b"all")
    writer.snapshot(5000, 1)
    writer.trim(5000)
    for overtaken in (in_parts, in_records):
        with pytest.raises(Refused, match=r"^trimmed"):
            list(overtaken)
    assert list(client.replay(b"machine")) == [("part", 0, b"all")]
