"""Random Redis commands: mostly sensible, on few keys and members so that they meet, and now and then mangled.

In a form, a lower-case word is drawn from WORDS, `(a|b)` is a choice, `[a|b]` may be left out, `{a}` comes one to four
times, and `<a>` does too, after its count. A form that starts with a number is that many times as likely.
"""

import re

FORMS = """
4 SET string value
4 SET string value [NX|XX] [GET] [EX seconds|PX milliseconds|EXAT second|PXAT millisecond|KEEPTTL]
SET weight (small|value)
HSET weight f (small|value)
SETNX string value
SETEX string seconds value
PSETEX string milliseconds value
2 GET string
GETDEL string
GETEX string [EX seconds|PX milliseconds|EXAT second|PXAT millisecond|PERSIST]
GETSET string value
MGET {string}
MSET {string value}
MSETNX {string value}
2 APPEND string value
STRLEN string
(GETRANGE|SUBSTR) string index index
SETRANGE string offset value
2 (INCR|DECR) counter
2 (INCRBY|DECRBY) counter integer
2 INCRBYFLOAT counter real
2 LCS string string [LEN|IDX|IDX] [MINMATCHLEN index] [WITHMATCHLEN]
2 SETBIT string offset bit
GETBIT string offset
2 BITCOUNT string [index index [BYTE|BIT]|offset index [BYTE|BIT]]
2 BITPOS string bit [index [index [BYTE|BIT]]|offset index [BYTE|BIT]]
BITOP (AND|OR|XOR) string {string}
BITOP NOT string string
3 BITFIELD string {(GET width place|[OVERFLOW (WRAP|SAT|FAIL)] (SET|INCRBY) width place integer)}
BITFIELD_RO string {GET width place}
(DEL|UNLINK) key [key]
(EXISTS|TOUCH) {key}
TYPE key
EXPIRE key seconds [NX|XX|GT|LT] [XX|GT|LT]
PEXPIRE key milliseconds [NX|XX|GT|LT]
EXPIREAT key second [NX|XX|GT|LT]
PEXPIREAT key millisecond [NX|XX|GT|LT]
2 (TTL|PTTL|EXPIRETIME|PEXPIRETIME) key
PERSIST key
(RENAME|RENAMENX) (key key|list list|hash hash|set set|zset zset)
COPY (key key|list list|hash hash|set set|zset zset) [DB database] [REPLACE]
MOVE key database
SELECT database
KEYS pattern
RANDOMKEY
DBSIZE
TIME
SCAN cursor [MATCH pattern] [COUNT count] [TYPE type]
(HSCAN hash|SSCAN set|ZSCAN zset) cursor [MATCH pattern] [COUNT count]
OBJECT (ENCODING|FREQ|IDLETIME|REFCOUNT) key
DUMP key
RESTORE key (0|milliseconds|millisecond ABSTTL) payload [REPLACE] [IDLETIME count|FREQ offset]
2 (SORT|SORT_RO) (list|set|zset|numbers) [BY path] [LIMIT index index] [{GET path}] [ASC|DESC] [ALPHA|ALPHA]
SORT (list|set|zset|numbers) [BY path] [LIMIT index index] [GET path] [DESC] [ALPHA] STORE list
(RPUSH|SADD) numbers {(small|real)}
5 (HSET|HMSET) hash {member value}
HSETNX hash member value
3 (HGET|HEXISTS|HSTRLEN) hash member
2 (HMGET|HDEL) hash {member}
3 (HLEN|HKEYS|HVALS|HGETALL) hash
2 HINCRBY hash member integer
2 HINCRBYFLOAT hash member real
HRANDFIELD hash [index [WITHVALUES]]
9 (LPUSH|RPUSH) list {member}
(LPUSHX|RPUSHX) list {value}
2 (LPOP|RPOP) list [count]
LLEN list
LINDEX list index
LSET list index member
3 LRANGE list (index index|0 -1)
LTRIM list (index index|count -1|1 -2)
3 LINSERT list (BEFORE|AFTER) member member
LREM list index member
2 LPOS list member [RANK index] [COUNT count] [MAXLEN count]
2 LMOVE list list (LEFT|RIGHT) (LEFT|RIGHT)
RPOPLPUSH list list
LMPOP <list> (LEFT|RIGHT) [COUNT count]
(BLPOP|BRPOP) {list} timeout
(BLMOVE list list (LEFT|RIGHT) (LEFT|RIGHT)|BRPOPLPUSH list list) timeout
BLMPOP timeout <list> (LEFT|RIGHT) [COUNT count]
8 SADD set {member}
2 (SREM|SMISMEMBER) set {member}
SISMEMBER set member
2 (SCARD|SMEMBERS) set
SMOVE set set member
SPOP set [count]
SRANDMEMBER set [index]
3 (SUNION|SINTER|SDIFF) {set}
(SUNIONSTORE|SINTERSTORE|SDIFFSTORE) set {set}
SINTERCARD <set> [LIMIT count]
9 ZADD zset {real member}
3 ZADD zset [NX|XX] [GT|LT] [CH] ({real member}|INCR real member)
4 ZADD names {0 member}
ZINCRBY zset real member
2 (ZREM|ZMSCORE) zset {member}
3 (ZSCORE|ZRANK|ZREVRANK) zset member
ZCARD zset
2 (ZCOUNT|ZCOUNT|ZREMRANGEBYSCORE) zset score score
2 (ZLEXCOUNT|ZLEXCOUNT|ZREMRANGEBYLEX) names name name
ZREMRANGEBYRANK zset index index
2 (ZRANGE|ZREVRANGE) zset index index [WITHSCORES]
2 (ZRANGEBYSCORE|ZREVRANGEBYSCORE) zset score score [WITHSCORES] [LIMIT index index]
2 (ZRANGEBYLEX|ZREVRANGEBYLEX) names name name [LIMIT index index]
3 ZRANGE (zset index index|zset score score BYSCORE|names name name BYLEX) [REV] [LIMIT index index] [WITHSCORES]
ZRANGESTORE zset (zset index index|zset score score BYSCORE|names name name BYLEX) [REV] [LIMIT index index]
2 (ZPOPMIN|ZPOPMAX) zset [count]
ZMPOP <zset> (MIN|MAX) [COUNT count]
(BZPOPMIN|BZPOPMAX) {zset} timeout
BZMPOP timeout <zset> (MIN|MAX) [COUNT count]
ZRANDMEMBER zset [index [WITHSCORES]]
2 (ZUNION|ZINTER|ZDIFF) <(zset|set)> [AGGREGATE (SUM|MIN|MAX)] [WITHSCORES]
2 (ZUNION|ZINTER) (2 zset (zset|set) WEIGHTS real real|3 zset set zset WEIGHTS real real real) \
    [AGGREGATE (SUM|MIN|MAX)] WITHSCORES
(ZUNIONSTORE|ZINTERSTORE|ZDIFFSTORE) zset (<(zset|set)>|2 zset zset WEIGHTS real real) [AGGREGATE (SUM|MIN|MAX)]
ZINTERCARD <(zset|set)> [LIMIT count]
"""
# These would keep the keyspace empty if they came as often as the rest.
RARE_FORM = "(FLUSHDB|FLUSHALL) [SYNC|ASYNC]"

DATABASES = (0, 1, 15)
MEMBERS = [*"abcdefg", "", "aa", "1", "2", "-7", "10", "\xff\x00\r\n", "m17", "long" * 20]
SMALL = [str(number) for number in range(-3, 12)]
EXTREMES = [str(sign * 2**bits + step) for sign in (1, -1) for bits in (31, 32, 62, 63) for step in (-1, 0)]
REALS = ["1.5", "-0.25", "0.1", "3.0e3", "1e17", "1e-7", "1e308", "-1e308", "inf", "-inf", "+inf", "-0", ".5", "0x10"]
JUNK = ["", " 1", "1 ", "+1", "01", "1.0", "nan", "1e999", "1e-999", "1e9999", "x", "(", "[", "-", "#", "*", "5e-324"]
KEYS = {
    "string": ["s1", "s2", "s3", ""],
    "counter": ["n1", "n2"],
    "hash": ["h1", "h2"],
    "list": ["l1", "l2", "l3"],
    "set": ["e1", "e2", "e3"],
    "zset": ["z1", "z2", "z3"],
    "names": ["x1", "x2"],
    "numbers": ["d1", "d2"],
}
WORDS = {
    **KEYS,
    "key": [key for keys in KEYS.values() for key in keys],
    "weight": [f"w:{member}" for member in MEMBERS[:12]],
    "path": ["w:*", "w:*", "w:*->f", "w:*->", "#", "nosort", "s*", "h*->a"],
    "f": ["f"],
    "member": MEMBERS,
    "value": [*MEMBERS, "12", "1.5", "\xff" * 20, "\x00" * 20, "ohmytext", "mynewtext", "abcab" * 30, EXTREMES[6]],
    "small": SMALL,
    "count": [*"0111223345", "20", "700", "-1", EXTREMES[6]],
    "index": [*SMALL, *SMALL, *"0011", "-1", "-1", "-2", "-9", "-100", "100", "550", EXTREMES[6], EXTREMES[-1]],
    "integer": [*SMALL, "100", "127", "-128", "255", "65536", *EXTREMES],
    "real": [*SMALL, *SMALL, *REALS],
    "score": [*SMALL, *(f"({number}" for number in SMALL), *REALS, *["-inf", "+inf"] * 6, "(inf", "(-inf"],
    "name": [*(mark + member for mark in "[(" for member in MEMBERS), *"-+" * 8],
    "offset": [*map(str, range(0, 80, 3)), "200", "1000", "-1", str(2**29)],
    "place": [*map(str, range(0, 80, 7)), "#0", "#1", "#5", "#-1", "1000", str(2**29)],
    "bit": [*"0101010101", "2"],
    "width": ["i1", "u1", "i5", "u4", "i8", "u8", "i16", "u31", "i33", "i63", "u63", "i64", "i64", "u64", "i0"],
    # Every time is long past or far ahead.
    "seconds": ["100000000", "200000000", "9000000000", "0", "-5", EXTREMES[6], EXTREMES[-1], "9223372036854775"],
    "milliseconds": ["100000000", "300000000000", "9000000000000", "0", "-5"],
    "second": ["5000000000", "5000000001", "6000000000", "1000", "0", "-5", EXTREMES[6]],
    "millisecond": ["5000000000000", "5000000000499", "5000000000500", "6000000000000", "1000000000", "0", "-5"],
    "database": [*map(str, DATABASES), "0", "0", "16", "-1"],
    "pattern": ["*", "*", "**", "?", "??", "[a-e]*", "[^hl]?", "*1", "w:*", "m1*", "\\a", "", "[", "*[0-9]"],
    "cursor": [*"000000", "17", "-1", str(2**64)],
    "type": ["string", "hash", "LIST", "set", "zset", "stream"],
    "timeout": ["0.002"] * 9 + ["-1", "x"],
}
LARGE = {"hash": "H", "list": "L", "set": "E", "zset": "Z", "names": "X"}


def parse(tokens, closing=None):
    """A list of alternatives, each a list of words and (bracket, alternatives) pairs."""
    alternatives = [[]]
    while (token := next(tokens, None)) != closing:
        if token == "|":
            alternatives.append([])
        elif token in "([{<":
            alternatives[-1].append((token, parse(tokens, ")]}>"["([{<".index(token)])))
        else:
            alternatives[-1].append(token)
    return alternatives


def compiled(form):
    return parse(iter(re.findall(r"[][(){}<>|]|[^][(){}<>|\s]+", form)))


class Grammar:
    def __init__(self, chance, payload):
        """`payload` gives something for RESTORE."""
        self.chance = chance
        self.payload = payload
        self.rare = compiled(RARE_FORM)
        self.forms = []
        for line in FORMS.strip().splitlines():
            weight, form = re.fullmatch(r"(?:(\d) )?(.*)", line).groups()
            self.forms += [compiled(form)] * int(weight or 1)

    def word(self, kind):
        if kind == "payload":
            return self.payload()
        if kind not in WORDS:
            return kind.encode()
        if kind in KEYS or kind == "key":
            luck = self.chance.random()
            if luck < 0.03:
                return LARGE.get(kind, self.chance.choice("HLEZX")).encode()
            kind = "key" if luck < 0.07 else kind
        return self.chance.choice(WORDS[kind]).encode("latin-1")

    def expand(self, alternatives, words):
        for part in self.chance.choice(alternatives):
            if isinstance(part, str):
                words.append(self.word(part))
                continue
            bracket, inner = part
            times = 1 if bracket == "(" else self.chance.randint(*((0, 1) if bracket == "[" else (1, 4)))
            if bracket == "<":
                words.append(b"%d" % times)
            for _ in range(times):
                self.expand(inner, words)
        return words

    def mangle(self, words, form):
        chance = self.chance
        place = chance.randint(1, len(words))
        other = chance.choice([chance.choice(JUNK + EXTREMES + SMALL).encode(), chance.choice(self.expand(form, []))])
        match chance.randrange(6):
            case 0:
                del words[place : place + 1]
            case 1:
                del words[place:]
            case 2:
                words.insert(place, other)
            case 3:
                words += self.expand(form, [])[-chance.randint(1, 3) :]
            case _:
                words[place : place + 1] = [other]

    def command(self):
        form = self.rare if self.chance.random() < 0.0003 else self.chance.choice(self.forms)
        words = self.expand(form, [])
        while self.chance.random() < 0.12:
            self.mangle(words, form)
        if self.chance.random() < 0.1:
            words = [word.lower() if len(word) > 1 and word.isupper() and word.isalpha() else word for word in words]
        return words

    def filling(self):
        """Commands that make a large collection, past the size up to which Redis keeps it compact."""
        kind = self.chance.choice(list(LARGE))
        names = [b"m%d" % self.chance.randrange(2000) for _ in range(self.chance.choice([100, 800]))]
        if kind in ("zset", "hash"):
            pairs = [(self.word("real"), name) if kind == "zset" else (name, self.word("value")) for name in names]
            names = [word for pair in pairs for word in pair]
        elif kind == "names":
            names = [word for name in names for word in (b"0", name)]
        key = LARGE[kind].encode()
        return [[b"DEL", key], [{"hash": b"HSET", "list": b"RPUSH", "set": b"SADD"}.get(kind, b"ZADD"), key, *names]]
