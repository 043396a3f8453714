"""Gives the same commands to Sherd and to Redis, and fails on the first reply that differs in a way it may not.

Both get them as pipelines, Redis first, so that it can be asked about the state in which the next command will run.
Replies must be equal, but for what `Twin.check` and `normalised` excuse, and commands whose result Redis
leaves open are not sent: see `is_defined`.
"""

import collections
import dataclasses
import itertools
import re
import time

from raw_resp import NULLS, Wire, leaves
from redis_grammar import DATABASES, LARGE, Grammar

UNORDERED = {b"KEYS", b"HKEYS", b"HVALS", b"SMEMBERS", b"SUNION", b"SINTER", b"SDIFF"}
SCANS = {b"SCAN", b"HSCAN", b"SSCAN", b"ZSCAN"}
TIMED = {b"SET", b"GETEX", b"SETEX", b"PSETEX", b"EXPIRE", b"PEXPIRE", b"EXPIREAT", b"PEXPIREAT", b"RESTORE"}
BLOCKING = {b"BLPOP", b"BRPOP", b"BLMOVE", b"BRPOPLPUSH", b"BZPOPMIN", b"BZPOPMAX", b"BLMPOP", b"BZMPOP"}
READERS = {
    b"string": (b"GET",),
    b"hash": (b"HGETALL",),
    b"list": (b"LRANGE", 0, -1),
    b"set": (b"SMEMBERS",),
    b"zset": (b"ZRANGE", 0, -1, b"WITHSCORES"),
}
# With the command that lists what each draws from.
DRAWS = {
    b"SRANDMEMBER": READERS[b"set"],
    b"HRANDFIELD": READERS[b"hash"],
    b"ZRANDMEMBER": READERS[b"zset"],
    b"RANDOMKEY": (b"KEYS", b"*"),
}
SCRATCH_DATABASE = 13
QUEUED = ("+", b"QUEUED")


def integer(word):
    return int(word) if re.fullmatch(rb"-?\d{1,20}", word) else None


def pairs(items):
    return list(zip(items[::2], items[1::2], strict=True))


def without_negative_zero(reply):
    """Redis keeps a score's sign of zero in some of its encodings only."""
    kind, body = reply
    if isinstance(body, list):
        return kind, [without_negative_zero(part) for part in body]
    return kind, b"0" if body == b"-0" else body


def normalised(name, reply):
    kind, body = reply
    if name.startswith((b"Z", b"BZ")):
        return without_negative_zero(reply)
    if isinstance(body, list) and name in UNORDERED:
        return kind, sorted(body)
    if isinstance(body, list) and name == b"HGETALL":
        return kind, sorted(pairs(body))
    return reply


def shape(reply):
    kind, body = reply
    return (kind, [shape(part) for part in body]) if isinstance(body, list) else (kind, reply in NULLS)


def values_at(wire, keys):
    def ask_all(commands):
        wire.send(commands)
        return [wire.read() for _ in commands]

    readers = [READERS[kind] for _, kind in ask_all([(b"TYPE", key) for key in keys])]
    values = ask_all([(name, key, *rest) for key, (name, *rest) in zip(keys, readers, strict=True)])
    expiries = ask_all([(b"PEXPIRETIME", key) for key in keys])
    return [
        (name, normalised(name, value), expiry)
        for (name, *_), value, expiry in zip(readers, values, expiries, strict=True)
    ]


def contents(port):
    """Every key of every database, with its type, value and expiry."""
    wire = Wire(port)
    found = {}
    for database in set(range(16)) - {SCRATCH_DATABASE}:
        wire.get(b"SELECT", database)
        keys = wire.get(b"KEYS", b"*")
        found |= {(database, key): value for key, value in zip(keys, values_at(wire, keys), strict=True)}
    wire.close()
    return found


def assert_same_contents(our_port, their_port):
    ours, theirs = contents(our_port), contents(their_port)
    for key in ours.keys() | theirs.keys():
        assert ours.get(key) == theirs.get(key), key
    return len(ours)


def needs_state(words):
    """Whether Redis must be asked about it first, which cannot be done within a transaction."""
    name = words[0].upper()
    return name in DRAWS or name == b"SPOP" or name.startswith(b"SORT") or any(b"LEX" in w.upper() for w in words)


def sort_is_defined(peek, words, options):
    """Redis leaves open the order of a set that is not sorted, of equal texts, and of texts with a zero byte."""
    paths = [words[index + 1] for index in range(2, len(words) - 1) if options[index] == b"BY"]
    if len(paths) > 1:
        return False
    if paths and b"*" not in paths[0]:
        return options[-2] == b"STORE" or peek((b"TYPE", words[1])) != [("+", b"set")]
    if b"ALPHA" not in options:
        return True
    texts = leaves(*peek((b"SORT", words[1], b"BY", b"nosort", b"GET", paths[0] if paths else b"#")))
    return not any(b"\0" in text for text in texts if text) and (not paths or len(set(texts)) == len(texts))


def is_defined(peek, words, nested):
    """False if the result depends on timing, is left open by Redis, or is a listed difference."""
    options = [word.upper() for word in words]
    name = options[0]
    if len(words) < 2:
        return True
    if name in TIMED and (name != b"SET" or b"EX" in options or b"PX" in options):
        # Nothing may expire while the test runs, as a span or as a time.
        numbers = [integer(word) or 0 for word in words[2 : 3 if name == b"RESTORE" else None]]
        if any(0 < number < 10**8 for number in numbers) and name not in (b"EXPIREAT", b"PEXPIREAT"):
            return False
    if name in TIMED and any(2**63 - 500 <= (integer(word) or 0) < 2**63 for word in words[2:]):
        # Redis overflows on the last half second of time, in RESTORE and in EXPIRETIME.
        return name not in (b"RESTORE", b"PEXPIREAT") and b"PXAT" not in options
    if name in BLOCKING and not nested:
        return words[1 if name.endswith(b"MPOP") else -1] in (b"0.002", b"-1", b"x", b"", b"nan")
    if name in DRAWS and len(words) > 2:
        return not -(2**63) < (integer(words[2]) or 0) < -1000
    if name == b"LPOS":
        # Redis cannot negate this rank, and Sherd refuses it.
        return (b"RANK", b"%d" % -(2**63)) not in itertools.pairwise(options)
    if name == b"BITFIELD" and b"SAT" in options:
        # Redis's own arithmetic overflows, and saturates these upwards.
        return not any((integer(word) or 0) <= -(2**62) for word in words)
    if name.startswith(b"SORT"):
        return sort_is_defined(peek, words, options)
    if any(b"LEX" in option for option in options):
        key = words[2 if name == b"ZRANGESTORE" and len(words) > 2 else 1]
        lowest, highest = peek(*((b"ZRANGE", key, rank, rank, b"WITHSCORES") for rank in (0, -1)))
        return leaves(lowest)[1:] == leaves(highest)[1:]
    return True


@dataclasses.dataclass
class Step:
    sent: tuple
    # Without the EVAL around it.
    words: tuple
    began: float
    # For a draw, the step that lists what it draws from; for EXEC, the steps since MULTI; or "timed".
    context: object = None
    theirs: tuple = None


class Twin:
    """A connection to a node and one to Redis, in the same state."""

    def __init__(self, run, node, version):
        self.run = run
        self.node = node
        self.version = version
        self.sherd = Wire(run.cluster.resp_port(node), version)
        self.redis = Wire(run.redis_port, version)
        self.for_redis = []
        self.for_sherd = []

    def close(self):
        self.sherd.close()
        self.redis.close()

    def take_turn(self):
        if self.run.active is not self:
            self.run.active.settle()
            self.run.active = self

    def do(self, *words, wrapper=(), context=None):
        """The replies are compared by settle()."""
        self.take_turn()
        if words[0].upper() in DRAWS:
            lister, *rest = DRAWS[words[0].upper()]
            context = Step((lister, *words[1:2], *rest), (), 0)
            self.for_redis.append(context)
        if words[0].upper().startswith(b"SORT"):
            # Redis's SORT trips over an ERANGE that an earlier command left in errno. Reading a cursor clears it.
            self.for_redis.append(Step((b"SSCAN", b"absent", 0), (), 0))
        step = Step((*wrapper, *words), words, time.time(), context)
        self.for_redis.append(step)
        self.for_sherd.append(step)
        return step

    def peek(self, *commands):
        """What Redis alone answers, after all that came before."""
        self.take_turn()
        steps, self.for_redis = self.for_redis, []
        self.redis.send([*(step.sent for step in steps), *commands])
        for step in steps:
            step.theirs = self.redis.read()
        return [self.redis.read() for _ in commands]

    def settle(self, meanwhile=lambda: None):
        self.peek()
        steps, self.for_sherd = self.for_sherd, []
        self.sherd.send([step.sent for step in steps])
        meanwhile()
        for step in steps:
            ours = self.sherd.read()
            self.run.recent.append((self.node, self.version, step.sent))
            self.run.count += 1
            try:
                self.check(step, ours)
            except AssertionError as error:
                self.run.differ(f"{step.sent}\n  Sherd: {ours}\n  Redis: {step.theirs}\n  {error}")

    def check(self, step, ours):
        name, theirs = step.words[0].upper(), step.theirs
        if theirs[0] == "-" or theirs in NULLS or theirs == QUEUED:
            assert ours == theirs
            return
        self.run.succeeded[name] += 1
        assert ours[0] == theirs[0]
        if name == b"EXEC":
            assert ours[1] is not None
            queued = [inner for inner in step.context if inner.theirs == QUEUED]
            assert len(ours[1]) == len(theirs[1]) == len(queued)
            for inner, our_part, their_part in zip(queued, ours[1], theirs[1], strict=True):
                self.check(dataclasses.replace(inner, theirs=their_part), our_part)
        elif name in DRAWS:
            self.check_draw(step, ours)
        elif name in SCANS:
            # Cursors are each server's own. Run.scan compares whole scans.
            assert [part[0] for part in ours[1]] == ["$", "*"] and int(ours[1][0][1]) < 2**53
        elif name == b"DUMP":
            self.run.check_payloads(ours[1], theirs[1])
        elif name == b"OBJECT":
            # Redis's figures depend on a value's history.
            assert shape(ours) == shape(theirs)
        elif name == b"TIME":
            seconds, microseconds = map(int, leaves(ours))
            assert shape(ours) == shape(theirs) and step.began - 0.002 <= seconds + microseconds / 1e6 <= time.time()
        elif (name in (b"TTL", b"PTTL") or step.context == "timed") and int(theirs[1]) > 0:
            # Sherd ran it later: the time left can only be less, and a time that was set from a span only more.
            lag = (int(ours[1]) - int(theirs[1])) * (1 if step.context == "timed" else -1)
            most = (time.time() - self.run.settled_at) * (1 if name == b"TTL" else 1000) + 2
            # A script sees it as a double.
            slack = int(theirs[1]) >> 51
            assert -slack - 1 <= lag <= most + slack
        else:
            assert normalised(name, ours) == normalised(name, theirs)

    def check_draw(self, step, ours):
        assert shape(ours) == shape(step.theirs)
        name = step.words[0].upper()
        drawn, present = leaves(normalised(name, ours)), leaves(normalised(name, step.context.theirs))
        if name in (b"HRANDFIELD", b"ZRANDMEMBER"):
            drawn, present = (pairs(drawn), pairs(present)) if len(step.words) == 4 else (drawn, present[::2])
        assert set(drawn) <= set(present)
        assert len(set(drawn)) == len(drawn) or int(step.words[2]) < 0

    def pop_at_random(self, words):
        """Sherd goes first, and Redis is made to follow."""
        self.run.settle()
        ours = self.sherd.ask(*words)
        self.run.count += 1
        if ours[0] == "-" or leaves(ours) in ([], [None]):
            assert ours == self.redis.ask(*words), words
            return
        wanted = min(int(self.redis.get(b"SCARD", words[1])[0]), int(words[2]) if len(words) == 3 else 1)
        assert ours[0] == ("$" if len(words) == 2 else "*~"[self.version - 2])
        assert len(leaves(ours)) == wanted and self.redis.get(b"SREM", words[1], *leaves(ours)) == [b"%d" % wanted]
        self.run.succeeded[b"SPOP"] += 1


class Run:
    def __init__(self, cluster, redis_port, chance):
        self.cluster = cluster
        self.redis_port = redis_port
        self.chance = chance
        self.grammar = Grammar(chance, self.payload)
        self.scratch = Wire(redis_port)
        self.scratch.get(b"SELECT", SCRATCH_DATABASE)
        self.twins = [Twin(self, node, version) for node in ("t1", "t2") for version in (2, 3)]
        self.active = self.twins[0]
        self.count = 0
        self.succeeded = collections.Counter()
        self.recent = collections.deque(maxlen=30)
        self.settled_at = time.time()
        self.payloads = collections.deque([b"not a payload"], maxlen=20)
        self.lingering = False

    def differ(self, report):
        raise AssertionError("\n".join(repr(line)[:200] for line in self.recent) + f"\n{self.count}: {report[:3000]}")

    def settle(self, *meanwhile):
        self.active.settle(*meanwhile)
        self.settled_at = time.time()

    def payload(self):
        return self.chance.choice(self.payloads)

    def check_payloads(self, ours, theirs):
        """Redis must read the same value from both. Later commands restore Redis's on both sides."""
        restores = [(b"RESTORE", key, 0, payload, b"REPLACE") for key, payload in ((b"a", ours), (b"b", theirs))]
        self.scratch.send([*restores, *((b"DEBUG", b"DIGEST-VALUE", key) for key in (b"a", b"b")), (b"FLUSHDB",)])
        first, second, our_digest, their_digest, _ = (self.scratch.read() for _ in range(5))
        assert first == second == ("+", b"OK") and our_digest[0] == "*"
        if our_digest != their_digest:
            # It may be only the sign of a zero.
            for words in restores:
                self.scratch.get(*words)
            assert values_at(self.scratch, [b"a"]) == values_at(self.scratch, [b"b"])
        self.payloads.append(theirs)

    def draw(self, twin, nested=False):
        while True:
            words = self.grammar.command()
            if (nested and needs_state(words)) or (self.lingering and words[0].upper() == b"DBSIZE"):
                continue
            if is_defined(twin.peek, words, nested):
                return words

    def follow_up(self, words):
        """A span gives each server its own time, so that is checked and then replaced by one time for both."""
        if words[0].upper() not in TIMED or len(words) < 3 or (words[0].upper() == b"SET" and len(words) < 5):
            return []
        return [(b"PEXPIREAT", words[1], b"%d" % (7 * 10**12 + self.chance.randrange(3) * 499), b"XX")]

    def single(self, twin, words=None, wrapper=()):
        words = words or self.draw(twin)
        if words[0].upper() == b"SPOP":
            return twin.pop_at_random(words)
        twin.do(*words, wrapper=wrapper)
        for pin in self.follow_up(words):
            twin.do(b"PEXPIRETIME", words[1], context="timed")
            if words[0].upper() not in (b"EXPIREAT", b"PEXPIREAT"):
                twin.do(*pin)

    def pipeline(self, twin):
        for _ in range(self.chance.choice([3, 50, 600])):
            self.single(twin)

    def scripted(self, twin):
        for _ in range(100):
            words = self.draw(twin, nested=True)
            version = self.chance.choice([2, 3]) if twin.version == 3 else 2
            script = b"redis.setresp(%d) return redis.pcall(unpack(ARGV))" % version
            # A script's SELECT ends with it, and the clock of Redis's TIME runs on.
            if words[0].upper() not in (b"SELECT", b"TIME"):
                self.single(twin, words, wrapper=(b"EVAL", script, b"0"))

    def transaction(self, twin):
        """Watches the keys of a command that this or another connection then runs, which may or may not change them."""
        other = self.chance.choice([twin, self.chance.choice(self.twins)])
        if self.chance.random() < 0.8:
            database = b"%d" % self.chance.choice(DATABASES[:2])
            twin.do(b"SELECT", database)
            other.do(b"SELECT", database if self.chance.random() < 0.9 else b"0")
            words = self.draw(other)
            twin.do(b"WATCH", *self.chance.sample([*words[1:4], b"s1"], min(2, len(words))))
            self.single(other, words)
            if self.chance.random() < 0.05:
                twin.do(b"UNWATCH")
        body = []
        for _ in range(self.chance.randrange(6)):
            words = self.draw(twin, nested=True)
            body += [words, *self.follow_up(words)]
        twin.do(b"MULTI")
        steps = [twin.do(*words) for words in body]
        twin.do(b"EXEC" if self.chance.random() < 0.95 else b"DISCARD", context=steps)

    def scan(self, twin):
        self.settle()
        name, kind = self.chance.choice([(b"SCAN", ""), (b"HSCAN", "hash"), (b"SSCAN", "set"), (b"ZSCAN", "zset")])
        key = [self.chance.choice([self.grammar.word(kind), LARGE[kind].encode()])] if kind else []
        options = [b"MATCH", self.grammar.word("pattern"), b"COUNT", self.chance.choice([b"7", b"30", b"100"])]
        options += [b"TYPE", self.grammar.word("type")] if not kind and self.chance.random() < 0.3 else []

        def everything(wire):
            cursor, found = b"0", set()
            while (reply := wire.ask(name, *key, cursor, *options))[0] != "-":
                cursor, *items = leaves(reply)
                assert {part[0] for part in reply[1][1][1]} <= {"$"}
                if name == b"ZSCAN":
                    items = [(member, float(score)) for member, score in pairs(items)]
                found.update(pairs(items) if name == b"HSCAN" else items)
                if cursor == b"0":
                    return found
            return reply

        assert everything(twin.sherd) == everything(twin.redis), (name, key, options)

    def expiring(self, twin):
        """Lets keys expire on both sides, and goes on while either may still hold them."""
        database = b"%d" % self.chance.choice(DATABASES)
        keys = {self.grammar.word("key"): None for _ in range(4)}
        twin.do(b"SELECT", database)
        for key in keys:
            twin.do(b"PEXPIRE", key, b"1")
        self.settle()
        time.sleep(0.003)
        self.lingering = True
        for _ in range(30):
            self.single(twin)
        self.lingering = False
        twin.do(b"SELECT", database)
        twin.do(b"EXISTS", *keys)

    def filling(self, twin):
        for words in self.grammar.filling():
            twin.do(*words)

    def episode(self):
        kinds = {self.pipeline: 10, self.transaction: 20, self.scripted: 4, self.scan: 1, self.expiring: 1}
        [kind] = self.chance.choices([*kinds, self.filling], [*kinds.values(), 1])
        kind(self.chance.choice(self.twins))
        self.settle()

    def compare_everything(self):
        return assert_same_contents(self.cluster.resp_port(self.chance.choice(["t1", "t2"])), self.redis_port)

    def restart(self, *nodes):
        """Kills them, with a pipeline under way through a trusted node that is left, if there is one."""
        survivors = [twin for twin in self.twins if twin.node not in nodes]
        if survivors:
            twin = self.chance.choice(survivors)
            for _ in range(100):
                self.single(twin)
        self.settle(lambda: self.cluster.processes.kill(*nodes))
        self.cluster.start(*nodes)
        for index, twin in enumerate(self.twins):
            if twin.node in nodes:
                twin.close()
                self.cluster.client(twin.node).close()
                self.twins[index] = Twin(self, twin.node, twin.version)
        self.active = self.twins[0]
