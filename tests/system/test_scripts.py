"""Lua scripts: their replies beside Redis's, their sandbox and limits, and their survival."""

import hashlib
import subprocess
from pathlib import Path

import pytest
import redis
from harness import BUILD, Cluster, eventually
from raw_resp import Wire, start_redis

LINES = (Path(__file__).parent / "script_corpus.txt").read_text().splitlines()
CORPUS = [line.replace("¶", "\n") for line in LINES if not line.startswith("--")]
OK = ("+", b"OK")
TOO_LONG, TOO_BIG = b"(resp.script_time)", b"(resp.script_memory)"


def digest(script):
    return hashlib.sha1(script.encode()).hexdigest()


def start(processes, *settings, **options):
    """A busy machine must not stop a script that is meant to finish."""
    cluster = Cluster(processes, **options)
    for name in ("t1", "t2"):
        cluster.settings[name] = ["resp.script_time=20s", *settings]
    return cluster.start()


def wire_to(cluster, name="t2", version=2):
    cluster.client(name).close()
    return Wire(cluster.resp_port(name), version)


def error_of(reply):
    assert reply[0] == "-", reply
    return reply[1]


def test_scripts_and_their_commands_answer_as_in_redis(processes):
    cluster, redis_port = start(processes), start_redis(processes)
    known = digest("return 1")
    commands = [(verb, script, 1, "key", "one", "") for script in CORPUS for verb in ("EVAL", "EVAL_RO")]
    commands += [("EVAL", "return 1", count) for count in (-1, 1, "x", 0)]
    commands += [(verb, name, 0) for verb in ("EVALSHA", "EVALSHA_RO") for name in (known, known.upper(), "0" * 40, "")]
    commands += [
        ("SCRIPT", "LOAD", "("),
        ("SCRIPT", "LOAD", "#!x\n"),
        ("SCRIPT", "LOAD", "return 2"),
        ("SCRIPT", "EXISTS", known, digest("("), digest("return 2"), "x"),
        ("SCRIPT", "KILL"),
        ("SCRIPT", "FLUSH", "soon"),
        ("SCRIPT", "FLUSH", "async"),
        ("EVALSHA", known, 0),
        ("MULTI",),
        ("SCRIPT", "LOAD", "return 1"),
        ("EVALSHA", known, 0),
        ("EVAL", "redis.call('select', 1) error('x')", 0),
        ("GET", "a"),
        ("EXEC",),
    ]
    for version in (2, 3):
        ours, theirs = wire_to(cluster, version=version), Wire(redis_port, version)
        ours.send(commands)
        theirs.send(commands)
        replies = [(command, ours.read(), theirs.read()) for command in commands]
        assert [row for row in replies if row[1] != row[2]] == []


def test_a_script_reaches_nothing_outside_itself(processes):
    wire = wire_to(start(processes))
    for name in ["io", "os", "debug", "package", "require", "module", "dofile", "loadfile", "newproxy", "setfenv"]:
        assert b"nonexistent global variable" in error_of(wire.ask("EVAL", f"return {name}", 0))
    bytecode = wire.get("EVAL", "return string.dump(function() return 1 end)", 0)[0]
    assert b"bytecode cannot be loaded" in error_of(wire.ask("EVAL", bytecode, 0))
    for load in ("loadstring(ARGV[1])", "load(function() return table.remove(ARGV) end)"):
        assert wire.get("EVAL", f"return select(2, {load})", 0, bytecode) == [b"bytecode cannot be loaded"]

    probe = "return {('a'):upper(), cjson.encode(1/3), tostring(pcall(function() return left end)), redis.call('ping')}"
    expected = [b"A", b"0.33333333333333", b"false", b"PONG"]
    vandal = """
        rawset(_G, 'left', 1) rawset(_G, 'tostring', type) redis.call = nil cjson.encode_number_precision(2)
        string.upper = string.lower getmetatable('').__index = {} setmetatable(table, {}) redis.setresp(3) return left
    """
    assert [wire.get("EVAL", script, 0) for script in (probe, vandal, probe)] == [expected, [b"1"], expected]

    for script, reply in [
        ("error({})", b"ERR unknown error"),
        ("return unpack({}, -2^31, 2^31 - 1)", b"too many results"),
        ("return ('a'):rep(1e6):match(('a?'):rep(1e6))", b"pattern too complex"),
        ("return cmsgpack.unpack(('\\145'):rep(1e6))", b"nested too deeply"),
        ("cjson.decode_max_depth(1e9) return cjson.decode(('['):rep(1e6))", b"too many nested"),
        ("local function f() ('a'):gsub('a', f) end f()", b"stack overflow"),
        ("local function f() if not pcall(f) then return bit.tohex(1) end end f()", b"nested too deeply"),
        ("return redis.call('set', ('k'):rep(65537), 1)", b"key is too long"),
        ("local t = {} for i = 1, 200 do t[i] = ARGV[1] end return redis.call('del', unpack(t))", b"exceed 128 MiB"),
    ]:
        assert reply in error_of(wire.ask("EVAL", script, 0, bytes(1 << 20))), script
    assert wire.get("EVAL", "return bit.tohex(255, -2^31)", 0) == [b"000000FF"]
    wire.send([("EVAL", "local t = {} t[1] = t return t", 0)])
    assert next(line for line in wire.input if line != b"*1\r\n") == b"-ERR reached lua stack limit\r\n"


SHARED = "local t = {} for _ = 1, 15 do t = {t, t, t, t, t, t, t, t} end"
SPARSE = "local t = {" + ", ".join(f"[{1 << power}] = 1" for power in range(30)) + "}"
ENDLESS = [
    "while true do end",
    "while true do pcall(function() while true do end end) end",
    "local function spin() while true do end end while true do xpcall(spin, spin) end",
    "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
    "local function f(n) for _ = 1, n > 0 and 9 or 0 do pcall(coroutine.wrap(f), n - 1) end end f(20)",
    "while true do redis.pcall('get', 'a') end",
    "while true do (''):rep(2^31 - 1) end",
    "return ('a'):rep(50):find(('a*'):rep(50) .. 'b')",
    "return ('a'):rep(1e6):gsub('.-b', '')",
    "for _ in ('('):rep(1e6):gmatch('%b()') do end",
    "local s, t = ('\\0'):rep(1e6), {} for i = 1, 1e4 do t[i] = s end table.sort(t)",
    "local s = (' '):rep(4e6) while true do tonumber(s) end",
    "local t = {} for i = 1, 1e5 do t[i] = {} end while true do collectgarbage() end",
    "table.insert({}, -2^31, 1)",
    f"{SPARSE} table.remove(t, 1)",
    f"{SPARSE} table.foreachi(t, redis.debug)",
    "loadstring('return ' .. ('x or '):rep(1e6) .. 'x')",
    f"{SHARED} return t",
    f"{SHARED} cjson.encode(t)",
    f"{SHARED} cmsgpack.pack(t)",
]
GREEDY = [
    "return ('x'):rep(2^30)",
    "local s = 'x' while true do pcall(function() s = s .. s end) end",
    "local t = {} for i = 1, 1e9 do t[i] = {} end",
    "return ('x'):rep(1e4):gsub('.', ('y'):rep(1e4))",
    "cjson.decode('[' .. ('{},'):rep(2e5) .. '1]')",
    "cjson.encode_sparse_array(false, 0) cjson.encode({[2^30] = 1})",
    "local s, t = ('x'):rep(1e6), {} for i = 1, 99 do t[i] = s end return t",
    "redis.call('set', 'big', ('x'):rep(1e6)) return redis.call('mget', 'big', 'big', 'big', 'big', 'big')",
]


def refusal_after_writes(wire, script):
    error = error_of(wire.ask("EVAL", f"redis.call('set', 'a', 'changed'); redis.call('set', 'b', 1); {script}", 0))
    assert wire.get("MGET", "a", "b") == [b"kept", None], script
    return error


def test_a_script_that_runs_too_long_is_undone_and_the_leader_leads_on(processes):
    cluster = start(processes, "resp.script_time=60ms")
    wire = wire_to(cluster)
    wire.ask("SET", "a", "kept")
    ballot = cluster.node("t1")["leader"]
    for script in ENDLESS:
        assert b"the limit is 60 ms (resp.script_time)" in refusal_after_writes(wire, script), script

    # Each of these would outlast the followers' patience if the scripts ran back to back.
    spin = ("EVAL", ENDLESS[0], 0)
    wire.send([spin] * 25)
    assert all(TOO_LONG in error_of(wire.read()) for _ in range(25))
    crowd = [Wire(cluster.resp_port("t1")) for _ in range(25)]
    for member in crowd:
        member.send([spin])
    assert all(TOO_LONG in error_of(member.read()) for member in crowd)
    wire.send([("MULTI",), *[spin] * 200, ("EXEC",)])
    replies = [wire.read() for _ in range(202)][-1][1]
    assert len(replies) == 200 and all(TOO_LONG in error_of(reply) for reply in replies)
    assert cluster.node("t1")["promised"] == cluster.node("t2")["promised"] == ballot


def test_memory_is_limited_within_a_script_and_by_the_cap(processes):
    wire = wire_to(start(processes, "resp.script_memory=4MiB", "resp.max_memory=2MiB"))
    wire.ask("SET", "a", "kept")
    for script in GREEDY:
        assert TOO_BIG in refusal_after_writes(wire, script), script
    assert wire.get("EVAL", "local s for i = 1, 200 do s = ('x'):rep(5e5) .. i end return #s", 0) == [b"500003"]

    stored = "return redis.call('incr', 'n')"
    wire.ask("SCRIPT", "LOAD", stored)
    filler = [wire.ask("SCRIPT", "LOAD", f"return {n} --" + "x" * 1_100_000)[0] for n in range(3)]
    assert filler == ["$", "$", "-"]
    assert error_of(wire.ask("EVALSHA", digest(stored), 0)).startswith(b"OOM")
    assert error_of(wire.ask("EVAL", "#!lua\nreturn 1", 0)).startswith(b"OOM")
    for count, allowed in enumerate([f"redis.call('del', 'a') {stored}", f"#!lua flags=allow-oom\n{stored}"], 1):
        assert wire.ask("EVAL", allowed, 0) == (":", b"%d" % count)
        assert wire.get("SCRIPT", "EXISTS", digest(allowed)) == [b"0"]
    assert wire.ask("SCRIPT", "FLUSH") == wire.ask("SET", "a", "room") == OK


def test_a_limit_that_is_passed_on_the_way_into_a_coroutine_stops_only_the_script(processes):
    wire = wire_to(start(processes, "resp.script_memory=1MiB"))
    wire.ask("SET", "a", "kept")
    # Nearly all the memory goes to the stacks that take these arguments.
    hoard = "local t, kept = {}, {} for i = 1, 4000 do t[i] = i end for i = 1, 99 do kept[i] = coroutine."
    pause = "(function() coroutine.yield() end)"
    for script in (f"wrap{pause} kept[i](unpack(t))", f"create{pause} coroutine.resume(kept[i], unpack(t))"):
        assert TOO_BIG in refusal_after_writes(wire, f"{hoard}{script} end")


def test_a_scripts_own_error_does_not_pass_for_the_nodes(processes):
    wire = wire_to(start(processes))
    for text in ("NOQUORUM x", "UNCERTAIN x", "NOSESSION x", "EARLY"):
        for script in ("return {err = ARGV[1]}", "error({err = ARGV[1]})"):
            assert error_of(wire.ask("EVAL", script, 0, text)).startswith(f"ERR {text}".encode())
    assert error_of(wire.ask("EVAL", "return {err = 'EARLYBIRD x'}", 0)) == b"EARLYBIRD x"


def test_a_script_that_changes_too_much_changes_nothing(processes):
    wire = wire_to(start(processes), "t1")
    wire.ask("SET", "a", "kept")
    script = "local s = ('x'):rep(1e7) while true do pcall(redis.call, 'set', 'a', s) end"
    assert b"changes too much" in refusal_after_writes(wire, script)


def test_a_script_has_its_callers_rights(processes, tmp_path):
    cluster = start(processes)
    cluster.client().set("own:a", 1)
    (tmp_path / "password").write_text("a long enough password")
    wires = {}
    for name, rights in {"reader": ["--read-only"], "tenant": ["--prefix", "own:"]}.items():
        cluster.admin("user", "add", name, *rights, "--password-file", tmp_path / "password")
        wire = wires[name] = wire_to(cluster)
        eventually(lambda wire=wire, name=name: wire.ask("AUTH", name, "a long enough password") == OK)
        assert wire.get("EVAL", "return redis.call('get', 'own:a')", 0) == [b"1"]
        assert wire.get("EVAL", "return redis.acl_check_cmd('set', 'other', 1)", 0) == [None]
        assert error_of(wire.ask("SCRIPT", "FLUSH")).startswith(b"NOPERM")
    reader, tenant = wires.values()
    assert b"can't run this command" in error_of(reader.ask("EVAL", "return redis.call('del', 'own:a')", 0))
    assert b"can't run this command" in error_of(tenant.ask("EVAL", "return redis.call('dbsize')", 0))
    assert error_of(tenant.ask("EVAL", "return 1", 1, "other")).startswith(b"NOPERM")
    tenant.send([("MULTI",), ("EVAL", "return redis.call('get', 'other')", 0), ("EXEC",)])
    assert b"can't access" in error_of([tenant.read() for _ in range(3)][-1][1][0])
    assert tenant.get("EVAL", "return redis.call('incr', 'own:a')", 0) == [b"2"]


def test_scripts_and_their_effects_survive_failover_restart_and_salvage(processes):
    cluster = start(processes, "storage.snapshot_after=64KiB")
    client = cluster.client()
    draw = "local n = math.random(2^30) redis.call('set', KEYS[1], n) return n"
    read = "return redis.call('get', KEYS[1])"
    drawn = client.evalsha(client.script_load(draw), 1, "drawn")
    assert int(client.eval_ro(read, 1, "drawn")) == drawn
    assert client.lock("lock", timeout=600).acquire(token="mine")

    leader = cluster.status()["leader"]
    processes.kill(leader)
    client = cluster.client({"t1": "t2", "t2": "t1"}[leader])
    assert int(client.evalsha(digest(read), 1, "drawn")) == drawn
    with pytest.raises(redis.exceptions.LockNotOwnedError):
        client.lock("lock").do_release(b"another's")
    client.lock("lock").do_release(b"mine")

    written = cluster.node("u1")["committed"]
    eventually(lambda: client.set("churn", bytes(50_000)) and cluster.node("u1")["floor"] > written)
    processes.kill(*processes.running)
    client = cluster.start().client()
    assert client.evalsha(digest(draw), 1, "drawn") != drawn

    processes.kill(*cluster.names)
    folders = [cluster.folder / f"u{number}" for number in range(1, 5)]
    salvaged = subprocess.run([BUILD / "sherd", "salvage", *folders], capture_output=True, check=True)
    port = start_redis(processes)
    subprocess.run(["redis-cli", "-p", str(port), "--pipe"], input=salvaged.stdout, check=True)
    assert Wire(port).get("SCRIPT", "EXISTS", digest(draw), digest(read)) == [b"1", b"1"]
