"""libsherd while nodes die, hang and lose their quorum, and while the network loses its commands or their replies."""

import collections
import itertools
import os
import random
import signal
import subprocess
import sys

import pytest
from harness import BUILD, ROOT, Cluster, Processes, eventually
from libsherd import Client, Refused
from resp_proxy import Proxy


def address_of(cluster, name):
    return f"127.0.0.1:{cluster.resp_port(name)}"


def leader_and_follower(cluster):
    leader = eventually(lambda: cluster.status()["leader"])
    return leader, "t2" if leader == "t1" else "t1"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("lib"))
    try:
        yield Cluster(processes).start()
    finally:
        processes.kill(*processes.running)


@pytest.fixture
def direct(shared):
    with shared.client() as client:
        client.delete("n", "k")
        yield client


def first_write(verdict):
    verdicts = iter([verdict])
    return lambda words: next(verdicts, None) if words[0] == b"ONCE.RUN" else None


def test_every_increment_counts_once_and_in_order_through_kills_and_a_hang(cluster):
    leader, follower = leader_and_follower(cluster)
    expected = itertools.count(1)
    window = collections.deque()

    def load(count):
        for _ in range(count):
            window.append(client.start("INCR", "n", timeout=60_000))
            if len(window) > 50:
                assert window.popleft().result() == next(expected)

    with Client(address_of(cluster, follower), address_of(cluster, leader), patience_ms=200) as client:
        # First the leader behind the client's node, then its own node, then the one that it has moved to.
        for victim in (leader, follower, leader):
            load(300)
            cluster.processes.kill(victim)
            load(300)
            cluster.start(victim).client(victim).close()
        cluster.processes.running[follower].send_signal(signal.SIGSTOP)
        load(300)
        cluster.processes.running[follower].send_signal(signal.SIGCONT)
        load(300)
        assert [call.result() for call in window] == [next(expected) for _ in window]
    assert cluster.client(follower).get("n") == b"2400"


def test_without_a_quorum_a_write_is_failed_only_if_it_never_runs(processes):
    cluster = Cluster(processes)
    cluster.settings["t1"] = cluster.settings["t2"] = ["resp.request_deadline=500ms"]
    leader, follower = leader_and_follower(cluster.start())
    voters = [processes.running[name] for name in ("u1", "u2", "u3")]
    addresses = address_of(cluster, leader), address_of(cluster, follower)
    with Client(*addresses, patience_ms=100) as client, Client(*addresses) as newcomer:
        assert client("INCR", "doubt") == 1
        for voter in voters:
            voter.send_signal(signal.SIGSTOP)
        # The leader has proposed it, so no later refusal makes it safe to call failed.
        with pytest.raises(Refused, match=r"^uncertain: .*no leader with a quorum"):
            client("INCR", "doubt", timeout=1500)
        for caller, command in ((client, "INCR"), (newcomer, "INCR"), (client, "GET")):
            with pytest.raises(Refused, match=r"^failed"):
                caller(command, "never", timeout=200)
        patient = client.start("INCR", "patient", timeout=60_000)
        for voter in voters:
            voter.send_signal(signal.SIGCONT)
        assert patient.result() == 1
        assert client("MGET", "doubt", "never") in ([b"1", None], [b"2", None])

        # A connection that closed while it was idle is noticed before a write goes into it.
        processes.kill("t1", "t2")
        with pytest.raises(Refused, match=r"^failed: .*Connection refused"):
            client("INCR", "never", timeout=100)


def test_lost_replies_and_refusals_change_neither_count_nor_order(shared, direct):
    dice = random.Random(1)
    verdicts = collections.Counter()

    def judge(words):
        verdict = dice.choices([None, "cut", "refuse"], [94, 3, 3])[0] if words[0] in (b"ONCE.RUN", b"GET") else None
        verdicts[verdict] += 1
        return verdict

    with Proxy(shared.base_port, judge) as proxy, Client(*[proxy.address] * 8, timeout_ms=60_000) as client:
        for start in range(0, 400, 10):
            calls = [
                (client.start("INCR", "n"), client.start("GET", "n") if number % 5 == 3 else None, number + 1)
                for number in range(start, start + 10)
            ]
            for write, read, count in calls:
                assert write.result() == count
                assert read is None or read.result() == b"%d" % count
    assert direct.get("n") == b"400" and verdicts["cut"] > 3 and verdicts["refuse"] > 3


@pytest.mark.parametrize(("first", "status", "value"), [("refuse", "failed", None), ("cut", "uncertain", b"1")])
def test_refusals_mean_failed_only_if_every_attempt_got_one(shared, direct, first, status, value):
    once = first_write(first)
    failing = []

    def judge(words):
        if failing and words[0].startswith(b"ONCE."):
            return "refuse"
        verdict = once(words)
        failing.extend([verdict] if verdict else [])
        return verdict

    with Proxy(shared.base_port, judge) as proxy, Client(proxy.address) as client:
        with pytest.raises(Refused, match=f"^{status}"):
            client("INCR", "n", timeout=1000)
        assert failing == [first]
    assert direct.get("n") == value


def test_a_session_that_has_ended_is_replaced_unless_an_attempt_may_have_run(shared, direct):
    def end_session():
        direct.execute_command("ONCE.CLOSE", [words[1] for words in proxy.commands if words[0] == b"ONCE.RUN"][-1])

    with Proxy(shared.base_port, first_write("cut"), end_session) as proxy, Client(proxy.address) as client:
        with pytest.raises(Refused, match=r"^uncertain: the session ended"):
            client("INCR", "n")
        assert client("INCR", "n") == 2
        end_session()
        assert [call.result() for call in [client.start("INCR", "n") for _ in range(3)]] == [3, 4, 5]


def test_a_write_that_was_given_up_never_runs_after_a_later_one(shared, direct):
    with Proxy(shared.base_port, first_write("swallow")) as proxy, Client(proxy.address) as client:
        with pytest.raises(Refused, match=r"^uncertain"):
            client("SET", "k", "early", timeout=1000)
        assert client("SET", "k", "late") == "OK"
        delayed = next(words for words in proxy.commands if words[0] == b"ONCE.RUN")
        with pytest.raises(Exception, match=r"^NOSESSION"):
            direct.execute_command(*delayed)
    assert direct.get("k") == b"late"


def test_a_connection_that_goes_dead_is_left_though_its_node_lives(shared, direct):
    with Proxy(shared.base_port, first_write("swallow")) as proxy, Client(proxy.address, patience_ms=250) as client:
        assert client("INCR", "n") == 1
        assert [b"PING"] in proxy.commands


BROKEN_PIPE = """
import signal, socket, sys, threading
from libsherd import Client, Refused
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
listener = socket.create_server(sys.argv[1], family=socket.AF_UNIX)
connections = []
def serve():
    while True:
        connections.append(listener.accept()[0])
        connections[-1].recv(1000)
        connections[-1].shutdown(socket.SHUT_RD)
        connections[-1].send(b"+OK\\r\\n", socket.MSG_NOSIGNAL)
threading.Thread(target=serve, daemon=True).start()
try:
    Client(f"unix:{sys.argv[1]}")("PING", timeout=500)
except Refused as refusal:
    print(refusal)
"""


def test_a_node_that_stops_reading_raises_no_signal(tmp_path):
    program = [sys.executable, "-c", BROKEN_PIPE, tmp_path / "socket"]
    env = os.environ | {"SHERD_BUILD": str(BUILD)}
    done = subprocess.run(program, cwd=ROOT / "tests/system", env=env, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and "Broken pipe" in done.stdout, done.stderr
