"""Real nodes, real clients."""

import os
import random
import signal
import socket
import subprocess
from pathlib import Path

import pytest
import redis
from harness import BUILD, Cluster, await_serving, connect, eventually, sherd


@pytest.mark.parametrize("protocol", [2, 3])
@pytest.mark.parametrize("name", ["t1", "t2"])
def test_a_stock_client_works_through_every_trusted_node(processes, name, protocol):
    cluster = Cluster(processes, password=True).start()
    client = cluster.client(name, protocol=protocol)
    key = bytes(range(256))
    assert client.mset({key: b"\r\n\0", "n": 40})
    assert client.incrby("n", 2) == 42
    assert client.mget(key, "absent", "n") == [b"\r\n\0", None, b"42"]
    with client.pipeline(transaction=False) as pipeline:
        for _ in range(2000):
            pipeline.incr("count").get("count")
        assert pipeline.execute() == [reply for count in range(1, 2001) for reply in (count, b"%d" % count)]
    assert (client.delete(key, "absent"), client.dbsize()) == (1, 2)
    with pytest.raises(redis.AuthenticationError):
        connect(cluster.resp_port(name), protocol=protocol).get("n")


def test_the_largest_value_survives_a_crash_and_a_larger_one_is_refused(cluster):
    value = random.randbytes(64 << 20)
    client = cluster.client("t2")
    assert client.set("large", value)
    with pytest.raises(redis.RedisError, match=r"64 MiB|67108864"):
        client.set("large", value + b"!")
    cluster.processes.kill(*cluster.names)
    assert cluster.start().client("t2").get("large") == value


@pytest.mark.parametrize(
    "flags",
    [
        "--scheme ssms",
        "--scheme auto --untrusted 5 --threshold 3",
        "--untrusted 6 --grid 4",
        "--trusted 1 --q1 4 --q2 3",
        "--trusted 3 --untrusted 0 --threshold 1 --store-only t2 t3",
    ],
)
def test_other_layouts_keep_data_through_a_restart(processes, flags):
    cluster = Cluster(processes, *flags.split()).start()
    values = {f"key:{size}": random.randbytes(size) for size in (0, 1, 50, 5000, 1_000_000)}
    client = cluster.client()
    assert all(client.set(key, value) for key, value in values.items())
    assert [processes.stop(name) for name in cluster.names] == [0] * len(cluster.names)
    assert cluster.start().client().mget(list(values)) == list(values.values())


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_one_connection_rides_through_the_loss_of_the_leader(cluster, how):
    cluster.client()
    leader = cluster.status()["leader"]
    standby = "t2" if leader == "t1" else "t1"
    client = cluster.client(standby, single_connection_client=True)
    identity = client.client_id()
    for count in range(1, 201):
        if count == 100 and how == signal.SIGKILL:
            cluster.processes.kill(leader)
        elif count == 100:
            cluster.processes.running[leader].send_signal(how)
        assert client.incr("n") == count
    assert client.client_id() == identity
    assert cluster.status()["leader"] == standby


def test_nodes_that_were_away_catch_up_and_can_carry_the_data(cluster):
    client = cluster.client()
    cluster.processes.kill("u3", "u4")
    values = {f"key:{number}": random.randbytes(100_000) for number in range(200)}
    assert all(client.set(key, value) for key, value in values.items())
    cluster.start("u3", "u4").await_caught_up()
    cluster.processes.kill(*cluster.names)
    assert cluster.start("t2", "u2", "u3", "u4").client("t2").mget(list(values)) == list(values.values())


def test_status_exits_zero_only_while_a_leader_serves(cluster):
    cluster.client()
    shown = sherd("status", "--cluster", cluster.folder)
    assert shown.returncode == 0
    assert all(name in shown.stdout for name in cluster.names)
    cluster.processes.kill("t1", "t2")
    assert sherd("status", "--cluster", cluster.folder).returncode != 0
    status = cluster.status()
    assert status["leader"] is None
    assert [(node["trusted"], node["voter"], node["up"]) for node in status["nodes"]] == [
        *[(True, True, False)] * 2,
        *[(False, True, True)] * 4,
    ]


def test_redis_benchmark_runs_without_complaint(cluster):
    client = cluster.client()
    options = f"-p {cluster.resp_port('t2')} -t set,get,ping_inline -d 50 -r 100 -c 50 -P 64 -n 32000 -q"
    done = subprocess.run(["redis-benchmark", *options.split()], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    assert client.dbsize() == 100


def test_a_trusted_node_dumps_no_core(cluster):
    cluster.client()
    limits = Path(f"/proc/{cluster.processes.running['t1'].pid}/limits").read_text()
    assert next(line for line in limits.splitlines() if "core" in line).split()[4:6] == ["0", "0"]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
@pytest.mark.parametrize("stage", ["sharing", "dataplane", "log", "sidecar"])
def test_a_stage_runs_on_a_core_of_its_own(processes, stage):
    cluster = Cluster(processes, "--trusted", 1)
    core = max(os.sched_getaffinity(0))
    cluster.settings["t1"] = [f"cores.{stage}={core}"]
    client = cluster.start().client()
    threads = Path(f"/proc/{processes.running['t1'].pid}/task").iterdir()
    assert {core} in [os.sched_getaffinity(int(thread.name)) for thread in threads]
    value = random.randbytes(3_000_000)
    assert client.set("k", value)
    assert processes.stop("t1") == 0
    assert cluster.start("t1").client().get("k") == value


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_the_partitioned_log_moves_with_the_disk_writer_on_a_core_of_its_own(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3)
    cluster.settings["u1"] = [f"cores.log={max(os.sched_getaffinity(0))}"]
    port = cluster.start().base_port + 8
    processes.start("dealer", BUILD / "sherd", "dealer", "--cluster", cluster.folder, "--port", port)
    await_serving(port)
    dealer, value = connect(port), random.randbytes(1_000_000)
    assert dealer.set("k", value)
    cluster.admin("reshare")
    processes.kill("u2")
    assert processes.stop("u1") == 0
    cluster.start("u1")
    await_serving(port)
    assert dealer.get("k") == value


def test_two_nodes_agree_over_memif(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 1, "--accept-site-loss")
    for host, name in enumerate(cluster.names, 1):
        # These addresses exist only inside the shared memory between the two.
        cluster.settings[name] = [
            "data.driver=memif",
            f"data.device={processes.folder}/memif",
            f"data.address=198.18.0.{host}:7000",
            f"data.memif_server={'true' if name == 't1' else 'false'}",
        ]
    cluster.start("t1")
    eventually((processes.folder / "memif").exists)
    client = cluster.start("u1").client()
    assert client.set("k", b"v" * 1_000_000)
    assert [node["port"] for node in cluster.status()["nodes"]] == ["memif", "memif"]


def test_a_client_that_closes_its_sending_half_gets_its_replies(cluster):
    cluster.client()
    with socket.create_connection(("127.0.0.1", cluster.resp_port("t2")), 30) as raw:
        raw.sendall(b'set k "a b"\r\nGET k\n')
        raw.shutdown(socket.SHUT_WR)
        assert raw.makefile("rb").read() == b"+OK\r\n$3\r\na b\r\n"
