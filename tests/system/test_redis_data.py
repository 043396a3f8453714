"""What random commands do not reach: the cost of an edit, limits, rights, long scans, and RESTORE's input."""

import random
import struct

import pytest
from differential import values_at
from harness import Cluster, eventually
from raw_resp import Wire, leaves, start_redis

GROUPS = {b"string", b"bitmap", b"generic", b"hash", b"list", b"set", b"sorted-set"}
MiB = 1024 * 1024


def wire_to(cluster, node="t1"):
    cluster.client(node).close()
    return Wire(cluster.resp_port(node))


def started(processes, *settings):
    cluster = Cluster(processes)
    cluster.settings |= {node: ["storage.segment_size=1MiB"] for node in cluster.names}
    for node in ("t1", "t2"):
        cluster.settings[node] += settings
    return cluster.start()


def refusal(wire, *words):
    kind, text = wire.ask(*words)
    assert kind == "-", words[0]
    return text.decode()


def test_every_data_command_is_there_with_the_arity_flags_and_keys_that_redis_gives_it(cluster, processes):
    sherd, redis = wire_to(cluster), Wire(start_redis(processes))
    docs = redis.ask("COMMAND", "DOCS")[1]
    groups = {
        name: leaves(doc)[leaves(doc).index(b"group") + 1] for (_, name), doc in zip(docs[::2], docs[1::2], strict=True)
    }
    names = {name for name, group in groups.items() if group in GROUPS} - {b"migrate"}
    assert len(names) > 140

    def row(wire, name):
        _, arity, flags, *keys = wire.ask("COMMAND", "INFO", name)[1][0][1][:6]
        described = wire.get("COMMAND", "DOCS", name)
        return arity, {*leaves(flags)} - {b"movablekeys"}, keys, described[described.index(b"group") + 1]

    for name in names:
        assert row(sherd, name) == row(redis, name), name


def test_a_change_to_one_element_of_a_huge_value_adds_little_to_the_log(processes):
    cluster = started(processes)
    wire = wire_to(cluster)

    def logged():
        """Shares are random, and a segment's unused part is zeros."""
        cluster.await_caught_up()
        segments = [path.read_bytes() for path in (cluster.folder / "u1/data").rglob("*") if path.is_file()]
        return sum(len(segment) - segment.count(0) for segment in segments)

    members = [b"member %d" % number for number in range(20_000)]
    paired = [word for number, member in enumerate(members) for word in (number, member)]
    empty = logged()
    wire.get("SET", "string", "x" * 500_000)
    for words in (("RPUSH", "list", *members), ("SADD", "set", *members), ("HSET", "hash", *paired)):
        wire.get(*words)
    wire.get("ZADD", "sorted", *paired)
    full = logged()
    assert full - empty > 2 * MiB

    edits = """APPEND string y, SETRANGE string 7 z, SETBIT string 8 1, BITFIELD string INCRBY u8 99 1,
        SETRANGE string 900000 z, EXPIRE string 999, HSET hash 5 x, HINCRBY hash new 1, HDEL hash 6, SADD set x,
        SMOVE set other x, ZINCRBY sorted 1 x, ZPOPMIN sorted, ZREMRANGEBYRANK sorted 500 500, LPUSH list x,
        SPOP set, RPOP list,
        LSET list 10000 pivot, LINSERT list BEFORE pivot x, LREM list 1 x, LMOVE list list LEFT RIGHT, LTRIM list 1 -2,
        RENAME set renamed, MOVE hash 1, DEL renamed, PEXPIRE sorted 999999, ZREMRANGEBYRANK sorted 1 -2"""
    for edit in edits.split(","):
        assert wire.get(*edit.split()) != [None]
    edited = logged()
    assert 0 < edited - full < 1000 * len(edits.split(","))
    assert wire.get("ZCARD", "sorted") == [b"2"] and int(wire.get("TTL", "sorted")[0]) > 0

    # Again and again in one place, where the labels soon have no gap left.
    expected = wire.get("LRANGE", "list", 0, -1)
    inserted = [b"%d" % number for number in range(1000)]
    wire.send([("LINSERT", "list", "BEFORE", "pivot", value) for value in inserted])
    assert [wire.read()[0] for _ in inserted] == [":"] * len(inserted)
    place = expected.index(b"pivot")
    assert wire.get("LRANGE", "list", 0, -1) == expected[:place] + inserted + expected[place:]
    assert logged() - edited < 1000 * len(inserted)


def test_insertions_anywhere_in_a_short_list_keep_its_order_and_expiry(cluster):
    wire, chance = wire_to(cluster), random.Random(1)
    for turn in range(12):
        expected = [b"a", b"b"]
        commands = [("RPUSH", turn, *expected), ("PEXPIREAT", turn, 2**50)]
        for number in range(300):
            place = [1, len(expected) - 1, len(expected) // 2, chance.randrange(len(expected))][turn % 4]
            commands.append(("LINSERT", turn, "BEFORE", expected[place], number))
            expected.insert(place, b"%d" % number)
            if turn >= 4 and number % (turn * 3) == 0:
                commands.append(("LMOVE", turn, turn, "LEFT", "RIGHT"))
                expected.append(expected.pop(0))
        wire.send(commands)
        assert {wire.read()[0] for _ in commands} <= {":", "$"}
        assert wire.get("LRANGE", turn, 0, -1) == expected and wire.get("PEXPIRETIME", turn) == [b"%d" % 2**50]


def test_past_the_memory_cap_nothing_is_evicted_and_only_what_could_add_is_refused(processes):
    wire = wire_to(started(processes, "resp.max_memory=64KiB"), "t2")
    for words in ("SET brief 1 EX 999", "SADD set a b", "ZADD sorted 1 a 2 b", "HSET hash a 1 b 2"):
        wire.get(*words.split())
    pushed = 0
    while wire.ask("RPUSH", "list", "x" * 1000)[0] == ":":
        pushed += 1
    assert 50 < pushed < 66
    wire.get("EXPIRE", "list", 999)

    adders = """SET a 1, APPEND brief 1, SETBIT a 1 1, HSET hash c 1, LSET list 0 x, LMOVE list a LEFT LEFT, SADD set c,
        ZADD sorted 1 c, SUNIONSTORE a set, ZRANGESTORE a sorted 0 -1, COPY set a, SORT set STORE a, RESTORE a 0 x"""
    for words in adders.split(","):
        assert refusal(wire, *words.split()).startswith("OOM "), words
    assert wire.get("DBSIZE") == [b"5"] and wire.get("LLEN", "list") == [b"%d" % pushed]
    for words in ("SORT_RO set ALPHA", "SUNION set", "HDEL hash a", "ZPOPMIN sorted", "RENAME set b", "LPOP list 9"):
        wire.get(*words.split())
    assert wire.get("SET", "a", 1) == [b"OK"]


def test_what_would_pass_a_limit_or_hold_up_the_leader_is_refused_and_changes_nothing(cluster):
    wire = wire_to(cluster)
    wire.get("SETRANGE", "full", 64 * MiB - 1, "x")
    wire.get("SET", "text", "ab" * 10_000)
    wire.get("SADD", "set", *range(2000))
    wire.get("SET", "k" * 60_000, 1)
    for words in ("APPEND full x", f"SETRANGE full {64 * MiB - 1} xy", f"BITFIELD full SET u16 {2**29 - 8} 1"):
        assert "exceeds maximum allowed size" in refusal(wire, *words.split())
    long_key = "k" * (64 * 1024 + 1)
    for words in ("RENAME set ?", "COPY set ?", "SORT set STORE ?", "ZUNION 2 set ?", "BITOP NOT ? text"):
        assert "key is too long" in refusal(wire, *words.replace("?", long_key).split())
    for words in (
        ("LCS", "text", "text"),
        ("SRANDMEMBER", "set", 1 - 2**63),
        ("SORT", "set", *["GET", "#"] * 1000, "STORE", "text"),
        ("SUNIONSTORE", "text", *["set"] * 5000),
        ("ZINTER", 5000, *["set"] * 5000),
        ("SORT", "set", *["GET", "#"] * 132, "STORE", "text"),
        ("SADD", "set", *[0] * (2**18 + 1)),
        ("BITOP", "OR", "text", *["full"] * 100),
        ("KEYS", "*" + "k" * 30_000 + "x"),
    ):
        assert "would take too long: the limit is" in refusal(wire, *words)
    assert wire.get("STRLEN", "full") == [b"%d" % (64 * MiB)] and wire.get("GET", "text") == [b"ab" * 10_000]


def test_lcs_of_long_strings_and_fresh_values_encodings_are_those_of_redis(cluster, processes):
    sherd, redis, chance = wire_to(cluster), Wire(start_redis(processes)), random.Random(1)

    def both(*words):
        assert sherd.get(*words) == redis.get(*words), words[:3]

    for size in (63, 64, 65, 128, 1000):
        both("MSET", "a", bytes(chance.choices(b"abc", k=size + 9)), "b", bytes(chance.choices(b"abcd", k=size)))
        both("LCS", "a", "b", "IDX", "WITHMATCHLEN")
    values = [("SET", value) for value in ("12", "012", "x" * 44, "x" * 45)]
    values += [("SADD", "a"), ("RPUSH", "a"), ("HSET", "a", "x" * 64), ("HSET", "a", "x" * 65), ("ZADD", 1, "x" * 65)]
    values += [
        (name, *range(size * width))
        for name, width in (("SADD", 1), ("HSET", 2), ("ZADD", 2))
        for size in (128, 129, 512, 513)
    ]
    for key, (name, *rest) in enumerate(values):
        both(name, key, *rest)
        both("OBJECT", "ENCODING", key)
    assert sherd.get("WAIT", 1, 0) == [b"1"] and sherd.get("WAIT", 100, 0) == [b"3"]
    assert refusal(sherd, "WAIT", 1, -1) == refusal(redis, "WAIT", 1, -1)


def test_scans_miss_nothing_across_edits_and_a_failover_and_show_no_expired_key(cluster):
    wire_to(cluster).close()
    leader = eventually(lambda: cluster.status()["leader"])
    wire = wire_to(cluster, {"t1": "t2", "t2": "t1"}[leader])
    names = {b"%d" % number for number in range(5000)}
    wire.get("MSET", *(word for name in names for word in (name, "")))
    wire.get("SADD", "set", *names)
    scans = {("SCAN",): [b"0", set()], ("SSCAN", "set"): [b"0", set()]}
    found = []
    for step in range(1000):
        if step == 10:
            cluster.processes.kill(leader)
        wire.get("MSET", *(word for number in range(50) for word in (f"new {step} {number}", "")))
        wire.get("SADD", "set", *(f"new {step} {number}" for number in range(50)))
        wire.get("SET", "expired", "", "PXAT", 1)
        for words, (cursor, seen) in list(scans.items()):
            cursor, *items = wire.get(*words, cursor, "COUNT", 200)
            assert int(cursor) < 2**53 and len(items) < 400
            scans[words] = [cursor, seen | set(items)]
            if cursor == b"0":
                found.append(scans.pop(words)[1])
        if not scans:
            break
    assert step > 10 and [(names <= seen, b"expired" in seen) for seen in found] == [(True, False)] * 2


def test_draws_reach_every_key_and_member(cluster):
    wire = wire_to(cluster)
    wire.get("MSET", "a", 1, "b", 2, "c", 3)
    wire.get("SADD", "set", *range(5))
    for words, outcomes in ((("RANDOMKEY",), 4), (("SRANDMEMBER", "set"), 5), (("SRANDMEMBER", "set", 2), 20)):
        wire.send([words] * 1000)
        assert len({tuple(leaves(wire.read())) for _ in range(1000)}) == outcomes
    wire.get("MSET", *range(6000))
    wire.send([("RANDOMKEY",)] * 1000)
    assert len({wire.read() for _ in range(1000)}) > 600


def test_a_user_with_prefixes_reaches_no_other_key(processes):
    cluster = Cluster(processes, password=True).start()
    owner = cluster.client()
    owner.mset({"secret": "1", "weight:1": "2"})
    password = processes.folder / "password"
    password.write_text("a long enough password")
    cluster.admin("user", "add", "clerk", "--prefix", "own", "--password-file", password)
    for node in ("t1", "t2"):
        wire = wire_to(cluster, node)
        eventually(lambda wire=wire: wire.ask("AUTH", "clerk", password.read_text()) == ("+", b"OK"))
        wire.get("SADD", "own", 1)
        assert wire.get("SORT", "own", "BY", "nosort", "STORE", "own2") == [b"1"]
        forbidden = """SORT own STORE secret, KEYS *, SCAN 0, RANDOMKEY, FLUSHDB, FLUSHALL, COPY secret own3,
            RENAME own secret, ZUNIONSTORE own 1 secret, ZINTERSTORE secret 1 own, ZDIFF 2 own secret, LCS own secret,
            SINTERCARD 1 secret, LMPOP 1 secret LEFT, BZMPOP 1 1 secret MIN, BLPOP own secret 1, BITOP OR own secret,
            OBJECT ENCODING secret, DUMP secret, ZRANGESTORE own secret 0 1"""
        for words in forbidden.split(","):
            assert refusal(wire, *words.split()).startswith("NOPERM"), words
        for words in ("SORT own BY weight:*", "SORT_RO own GET weight:*"):
            assert "insufficient ACL permissions" in refusal(wire, *words.split())
    assert owner.get("secret") == b"1"


def sealed(body):
    """With DUMP's version and checksum."""
    body += b"\x0a\x00"
    checksum = 0
    for byte in body:
        checksum ^= byte
        for _ in range(8):
            checksum = checksum >> 1 ^ (0x95AC9329AC4BC9B5 if checksum & 1 else 0)
    return body + struct.pack("<Q", checksum)


def ziplist(*entries):
    body, previous = b"", 0
    for entry in entries:
        link = bytes([previous]) if previous < 254 else b"\xfe" + struct.pack("<I", previous)
        body, previous = body + link + entry, len(link + entry)
    packed = struct.pack("<IIH", len(body) + 11, len(body) + 10 - previous, len(entries)) + body + b"\xff"
    return struct.pack(">H", 0x4000 | len(packed)) + packed


NUMBERS = [b"\xf1", b"\xfd", b"\xfe\x80", b"\xc0\x01\x80", b"\xf0\x01\x02\x83", b"\xd0abc\x84", b"\xe0abcdefg\x85"]
OLDER_ENCODINGS = [
    b"\x03\x03\x01a\x031.5\x01b\xfe\x01c\xff",
    b"\x0a" + ziplist(b"\x01a", b"\x41\x2c" + b"x" * 300, *NUMBERS),
    b"\x0c" + ziplist(b"\x01a", b"\xf3", b"\x01b", b"\x032.5"),
    b"\x0d" + ziplist(b"\x01a", *NUMBERS),
    b"\x0e\x02" + ziplist(b"\x01a") + ziplist(*NUMBERS),
    b"\x12\x01\x01\x05plain",
]


@pytest.fixture
def payloads(processes):
    """Redis, and the bodies of payloads in every encoding that it reads."""
    redis = Wire(start_redis(processes))
    numbers = [sign * 2**bits + step for bits in (0, 7, 12, 15, 23, 31, 62) for sign in (1, -1) for step in (-1, 0)]
    values = [("SET", value) for value in ("", -5, 300, 70000, "ab" * 500)]
    values += [("SADD", 1, -bound) for bound in (5, 2**20, 2**40)] + [("SADD", "a", 1), ("RPUSH", *numbers)]
    values += [(name, *numbers, 1, text) for name in ("HSET", "ZADD") for text in ("short", "long" * 20)]
    values += [("RPUSH", "x" * size, "y") for size in (63, 64, 125, 126, 4095, 4096, 16377, 16378, 16379)]
    bodies = list(OLDER_ENCODINGS)
    for key, (name, *rest) in enumerate(values):
        redis.get(name, key, *rest)
        bodies.append(redis.get("DUMP", key)[0][:-10])
    return redis, bodies


def test_restore_reads_every_encoding_and_is_safe_on_damaged_ones(cluster, payloads):
    sherd, (redis, bodies), chance = wire_to(cluster), payloads, random.Random(1)
    for body in bodies:
        for wire in (sherd, redis):
            wire.get("RESTORE", "key", 0, sealed(body), "REPLACE")
        assert values_at(sherd, ["key"]) == values_at(redis, ["key"]), body
    for body in (b"", b"\x01\x00", b"\x02\x02\x01a\x01a", b"\x05\x01\x01a" + b"\xff" * 8, b"\x01\x81" + b"\xff" * 8):
        assert refusal(sherd, "RESTORE", "other", 0, sealed(body)) == "ERR Bad data format"

    commands = []
    for _ in range(3000):
        body = bytearray(chance.choice(bodies))
        for _ in range(chance.randint(1, 3)):
            place = chance.randrange(len(body) + 1)
            body[place : place + chance.choice([1, 1, 1, 0, 9])] = chance.randbytes(chance.choice([1, 1, 1, 0]))
        commands.append(("RESTORE", "key", 0, sealed(bytes(body)), "REPLACE"))
    sherd.send(commands)
    assert {sherd.read() for _ in commands} == {("+", b"OK"), ("-", b"ERR Bad data format")}
