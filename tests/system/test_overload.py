"""Crowds of slow and greedy clients cost bounded memory, and others are still served."""

import contextlib
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import connect, eventually

MIB = 1 << 20
BUDGET = 256 * MIB
LARGEST = 64 * MIB


def memory(cluster, name, field):
    status = Path(f"/proc/{cluster.processes.running[name].pid}/status").read_text()
    return int(re.search(rf"{field}:\s+(\d+) kB", status)[1]) * 1024


def watch_growth(cluster, name):
    """Returns a function that gives how far the node's resident memory has risen, at its peak, from now on."""
    Path(f"/proc/{cluster.processes.running[name].pid}/clear_refs").write_text("5")
    before = memory(cluster, name, "VmRSS")
    return lambda: memory(cluster, name, "VmHWM") - before


def roles(cluster):
    cluster.client().close()
    leader = eventually(lambda: cluster.status()["leader"])
    return {"leader": leader, "follower": "t2" if leader == "t1" else "t1"}


def store(cluster, name, value):
    assert cluster.client(name).set("big", value)
    cluster.await_caught_up()


@contextlib.contextmanager
def crowd(cluster, name, count):
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", cluster.resp_port(name))
        yield [stack.enter_context(socket.create_connection(address, 60)) for _ in range(count)]


def count_until_some_are_closed(client, connections):
    """Every small command must succeed, until the node has begun to close the crowd's connections."""
    count = 0

    def some_are_closed():
        nonlocal count
        count += 1
        assert client.incr("count") == count
        return client.info("clients")["connected_clients"] <= connections - 6

    eventually(some_are_closed, 120)


@pytest.mark.parametrize("role", ["leader", "follower"])
def test_clients_that_never_read_cost_bounded_memory(cluster, role):
    names = roles(cluster)
    store(cluster, names["leader"], bytes(LARGEST))
    client = cluster.client(names[role])
    growth = {name: watch_growth(cluster, name) for name in names.values()}
    with crowd(cluster, names[role], 300) as deaf:
        for connection in deaf:
            connection.sendall(b"GET big\r\n")
        count_until_some_are_closed(client, len(deaf))
        for name, grown in growth.items():
            assert grown() < (BUDGET if name == names[role] else 0) + 4 * LARGEST


def test_halves_of_huge_commands_cost_bounded_memory(cluster):
    client = cluster.client()
    grown = watch_growth(cluster, "t1")
    part = bytes(MIB)
    with crowd(cluster, "t1", 200) as senders:
        sent = dict.fromkeys(senders, 0)
        for connection in senders:
            connection.sendall(b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$%d\r\n" % LARGEST)
            connection.setblocking(False)
        count = 0

        def some_are_closed():
            nonlocal count
            for connection in senders:
                with contextlib.suppress(BlockingIOError, ConnectionError):
                    sent[connection] += connection.send(part[: LARGEST // 2 - sent[connection]])
            count += 1
            assert client.incr("count") == count
            return client.info("clients")["connected_clients"] <= len(senders) - 2

        eventually(some_are_closed, 120)
        assert sum(sent.values()) > BUDGET
        assert grown() < BUDGET + 2 * LARGEST


def test_many_large_reads_through_a_follower_all_succeed(cluster):
    names = roles(cluster)
    value = bytes(range(256)) * (32 * MIB // 256)
    store(cluster, names["leader"], value)
    grown = watch_growth(cluster, names["leader"])
    expected = memoryview(b"$%d\r\n%b\r\n" % (len(value), value))

    def reads_the_value(connection):
        connection.sendall(b"GET big\r\n")
        position = 0
        while position < len(expected):
            part = connection.recv(MIB)
            if not part or part != bytes(expected[position : position + len(part)]):
                return part[:100]
            position += len(part)
        return True

    with crowd(cluster, names["follower"], 24) as readers, ThreadPoolExecutor(len(readers)) as pool:
        assert list(pool.map(reads_the_value, readers)) == [True] * len(readers)
    assert grown() < 8 * len(value)


def test_the_leader_holds_little_for_a_follower_that_stops_reading(cluster):
    names = roles(cluster)
    value = bytes(16 * MIB)
    store(cluster, names["leader"], value)
    follower = cluster.processes.running[names["follower"]]
    grown = watch_growth(cluster, names["leader"])
    with crowd(cluster, names["follower"], 100) as readers, connect(cluster.resp_port(names["leader"])) as client:
        for connection in readers:
            connection.sendall(b"GET big\r\n")
        assert readers[0].recv(1) == b"$"
        follower.send_signal(signal.SIGSTOP)
        try:
            assert [client.incr("count") for _ in range(200)] == list(range(1, 201))
            assert grown() < 12 * len(value)
        finally:
            follower.send_signal(signal.SIGCONT)
