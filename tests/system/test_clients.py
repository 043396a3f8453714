"""Real Redis clients, used as applications use them, through both trusted nodes."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from harness import BUILD, ROOT, connect, eventually
from raw_resp import start_redis

CLIENTS = ROOT / "tests/clients"


def serving_ports(cluster):
    for node in ("t1", "t2"):
        cluster.client(node).close()
    return [cluster.resp_port(node) for node in ("t1", "t2")]


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def use_redis_py(one, other):
    """Returns all that it saw."""
    seen = [one.set("text", b"a\0b", ex=3600), other.get("text"), other.persist("text"), other.get("absent")]
    seen += [one.hset("hash", mapping={"a": 1, "b": 2}), other.hgetall("hash"), other.hincrbyfloat("hash", "a", 0.5)]
    seen += [one.sadd("set", 3, 1, 2), set(other.smembers("set")), other.sort("set", desc=True)]
    seen += [one.zadd("scores", {"low": 0.1, "high": 7}), other.zrange("scores", 0, -1, withscores=True)]
    seen += [other.zpopmax("scores"), one.bitfield("bits").incrby("u4", 0, 17).get("u8", 0).execute()]
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        other.lpush("scores", "wrong")

    with other.pipeline(transaction=False) as pipeline:
        for number in range(1000):
            pipeline.hset("large", number, number).set(f"key:{number}", number)
        seen += pipeline.execute()
    seen += [dict(one.hscan_iter("large", count=100)), set(other.scan_iter("key:1*", count=100))]

    with other.pipeline() as transaction:
        transaction.watch("count")
        one.set("count", 1)
        transaction.multi()
        with pytest.raises(redis.WatchError):
            transaction.incr("count").execute()
        seen += transaction.incr("count").rpush("list", "a", "b").lrange("list", 0, -1).execute()

    with ThreadPoolExecutor() as pool:
        popped = pool.submit(other.blpop, ["nothing", "jobs"], 60)
        seen += [one.bzpopmin("nothing", 0.05), one.rpush("jobs", "first", "second"), popped.result()]

    with other.pubsub() as subscription:
        subscription.psubscribe("news.*")
        seen.append(subscription.get_message(timeout=60))
        one.publish("news.today", "hello")
        seen.append(subscription.get_message(timeout=60))

    script = one.register_script("return {redis.call('incrby', KEYS[1], ARGV[1]), 'done'}")
    return [*seen, script(["sum"], [5]), script(["sum"], [2], client=other)]


def test_redis_py_sees_what_it_sees_of_redis(cluster, processes):
    ports, redis_port = serving_ports(cluster), start_redis(processes)
    for protocol in (2, 3):
        ours = use_redis_py(*(connect(port, protocol=protocol, db=protocol) for port in ports))
        assert ours == use_redis_py(*(connect(redis_port, protocol=protocol, db=protocol) for _ in ports))
        assert ours[-3]["data"] == b"hello" and ours[-1] == [7, b"done"]


def test_a_redis_py_lock_holds_through_a_failover_and_one_that_expired_stays_free(cluster):
    serving_ports(cluster)
    leader = eventually(lambda: cluster.status()["leader"])
    client = cluster.client({"t1": "t2", "t2": "t1"}[leader])
    held, brief = client.lock("held", timeout=600), client.lock("brief", timeout=0.05)
    assert held.acquire(blocking=False) and brief.acquire(blocking=False)
    eventually(lambda: not brief.locked())
    ends_at = client.pexpiretime("held")
    assert ends_at > time.time() * 1000

    cluster.processes.kill(leader)
    assert not client.lock("held").acquire(blocking=False)
    assert held.owned() and client.pexpiretime("held") == ends_at
    with pytest.raises(redis.exceptions.LockNotOwnedError):
        brief.release()
    assert held.extend(100) and client.pexpiretime("held") >= ends_at + 100_000

    rival = cluster.start(leader).client(leader).lock("held")
    assert not rival.acquire(blocking=False)
    held.release()
    assert rival.acquire(blocking=False)


def test_hiredis_sees_what_it_sees_of_redis(cluster, processes):
    program = processes.folder / "hiredis"
    output_of("cc", "-Wall", "-Werror", "-o", program, CLIENTS / "hiredis.c", "-lhiredis")
    redis_port = start_redis(processes)
    ours = output_of(program, *serving_ports(cluster))
    assert ours == output_of(program, redis_port, redis_port)
    assert ours.endswith("[ 'message' 'news' 'hello' ] \n")


def test_go_redis(cluster):
    program = BUILD / "tests/go_redis"
    subprocess.run(["go", "build", "-buildvcs=false", "-o", program], cwd=CLIENTS / "go_redis", check=True)
    output_of(program, *(f"127.0.0.1:{port}" for port in serving_ports(cluster)))
    assert cluster.client(db=3).get("count") == b"40"
