"""Real nodes under partitions, loss, kills, pauses and power cuts, while Porcupine checks what their clients saw.

SHERD_FAULT_SEED picks the faults' order and victims, and SHERD_FAULT_ROUNDS how often each is dealt.
"""

import contextlib
import os
import random
import signal
import time
from collections import Counter

import pytest
from harness import eventually
from histories import Clients, assert_linearizable
from loop_disks import LoopDisk, lack_of_loop_devices
from namespaces import BridgedCluster, lack_of_privilege

SEED = int(os.environ.get("SHERD_FAULT_SEED", "1"))
ROUNDS = int(os.environ.get("SHERD_FAULT_ROUNDS", "1"))
# So that a fault of a second or two outlasts both times, and meets snapshots and new segments.
HASTE = (
    "tuning.election_timeout=400ms",
    "resp.request_deadline=700ms",
    "storage.snapshot_after=64KiB",
    "storage.segment_size=1MiB",
)


class Faults:
    """Each strikes, shows that it did, lasts a while and is undone."""

    def __init__(self, cluster, chance, disks):
        self.cluster = cluster
        self.chance = chance
        self.disks = disks

    def linger(self):
        time.sleep(self.chance.uniform(1, 2))

    def others(self, *names):
        return [name for name in self.cluster.names if name not in names]

    def some_others(self, leader, least, most):
        return self.chance.sample(self.others(leader), self.chance.randint(least, most))

    def cut(self, *directions, protocols=("udp", "tcp")):
        self.cluster.drop(*(self.cluster.between(*way, protocol) for protocol in protocols for way in directions))
        eventually(lambda: any(self.cluster.dropped()[: len(directions)]))
        self.linger()
        self.cluster.heal()

    def isolate_the_leader(self, leader):
        self.cut(([leader], self.others(leader)), (self.others(leader), [leader]))

    def deafen_the_leader(self, leader):
        self.cut((self.others(leader), [leader]))

    def silence_the_leaders_datagrams(self, leader):
        self.cut(([leader], self.others(leader)), protocols=["udp"])

    def split(self, leader):
        side = [leader, *self.some_others(leader, 1, 3)]
        self.cut((side, self.others(*side)), (self.others(*side), side))

    def lose_packets(self, _):
        def retransmitted():
            nodes = self.cluster.status()["nodes"]
            return sum(node["counters"]["datagrams_retransmitted"] for node in nodes if node["up"])

        before = retransmitted()
        percent = self.chance.randint(10, 30)
        self.cluster.drop(*(f"ip protocol {kind} numgen random mod 100 < {percent}" for kind in ("udp", "tcp")))
        eventually(lambda: self.cluster.dropped()[0] > 20 and retransmitted() > before)
        self.linger()
        self.cluster.heal()

    def kill(self, *names):
        self.cluster.processes.kill(*names)
        self.linger()
        self.cluster.start(*names)

    def kill_the_leader(self, leader):
        self.kill(leader)

    def kill_several(self, leader):
        self.kill(*self.some_others(leader, 2, 4))

    def pause_the_leader(self, leader):
        victims = [self.cluster.processes.running[name] for name in (leader, *self.some_others(leader, 0, 1))]
        for victim in victims:
            victim.send_signal(signal.SIGSTOP)
        for victim in victims:
            assert os.waitid(os.P_PID, victim.pid, os.WSTOPPED).si_code == os.CLD_STOPPED
        self.linger()
        for victim in victims:
            victim.send_signal(signal.SIGCONT)

    def cut_power(self, *names):
        self.cluster.processes.kill(*names)
        for name in names:
            self.disks[name].lose_power()
        self.cluster.start(*names)

    def cut_all_power(self, _):
        self.cut_power(*self.cluster.names)

    def cut_the_leaders_power(self, leader):
        self.cut_power(leader, *self.some_others(leader, 1, 3))


def endure(cluster, driver, kinds, disks=None):
    chance = random.Random(f"{SEED} {driver}")
    faults = Faults(cluster.start(), chance, disks)
    with Clients(cluster.trusted, cluster.dial, SEED) as clients:

        def await_service():
            moment = time.monotonic_ns()
            time.sleep(0.3)
            eventually(lambda: clients.all_served_since(moment), 60)

        await_service()
        eventually(lambda: any(node.get("floor") for node in cluster.status()["nodes"]), 60)
        for kind in [kind for _ in range(ROUNDS) for kind in chance.sample(kinds, len(kinds))]:
            leader = eventually(lambda: cluster.status()["leader"])
            print(f"seed {SEED}, {time.monotonic_ns()} ns: {kind.__name__}, with {leader} leading")
            kind(faults, leader)
            await_service()
    cluster.await_caught_up()
    clients.read_everything()
    assert all(node["port"] == driver and node["floor"] > 0 for node in cluster.status()["nodes"])
    outcomes = Counter(record["outcome"] for record in clients.history)
    print(outcomes)
    assert outcomes["ok"] > 100 and outcomes["maybe"] > 0
    assert_linearizable(clients.history)


@pytest.fixture
def cleanup(processes):
    with contextlib.ExitStack() as stack:
        yield stack


def skip_if(reason):
    if reason:
        pytest.skip(reason)


@pytest.mark.parametrize("driver", ["udp", "af_xdp"])
def test_histories_are_linearizable_through_partitions_loss_kills_and_pauses(processes, cleanup, driver):
    skip_if(lack_of_privilege())
    kinds = [Faults.isolate_the_leader, Faults.deafen_the_leader, Faults.silence_the_leaders_datagrams, Faults.split]
    kinds += [Faults.lose_packets, Faults.kill_the_leader, Faults.kill_several, Faults.pause_the_leader]
    endure(BridgedCluster(processes, cleanup, driver, *HASTE), driver, kinds)


@pytest.mark.parametrize("driver", ["udp", "af_xdp"])
def test_histories_are_linearizable_through_power_cuts(processes, cleanup, driver):
    skip_if(lack_of_loop_devices())
    cluster = BridgedCluster(processes, cleanup, driver, *HASTE)
    disks = {
        name: cleanup.enter_context(contextlib.closing(LoopDisk(cluster.folder / name / "data", 256)))
        for name in cluster.names
    }
    endure(cluster, driver, [Faults.cut_all_power, Faults.cut_all_power, Faults.cut_the_leaders_power], disks)


def test_a_staged_power_cut_keeps_what_was_synced_and_loses_the_rest(tmp_path):
    skip_if(lack_of_loop_devices())
    (tmp_path / "data").mkdir()
    with contextlib.closing(LoopDisk(tmp_path / "data", 16)) as disk:
        with (disk.folder / "file").open("wb", buffering=0) as file:
            file.write(b"synced")
            os.fsync(file.fileno())
            os.pwrite(file.fileno(), b"cached", 0)
        disk.lose_power()
        assert (disk.folder / "file").read_bytes() == b"synced"


def one_after_another(*commands):
    fields = ("name", "argument", "outcome", "reply")
    return [
        {"key": "k", "call": 2 * turn, "return": 2 * turn + 1, **dict(zip(fields, command, strict=True))}
        for turn, command in enumerate(commands)
    ]


@pytest.mark.parametrize(
    "commands",
    [
        pytest.param([("set", 5, "ok", 0), ("get", 0, "ok", 0)], id="a lost write"),
        pytest.param([("set", 5, "ok", 0), ("swap", 7, "ok", 5), ("get", 0, "ok", 5)], id="a stale read"),
        pytest.param([("incr", 0, "maybe", 0), ("get", 0, "ok", 2)], id="a write applied twice"),
        pytest.param([("set", 5, "never", 0), ("get", 0, "ok", 5)], id="a refused write applied"),
        pytest.param([("set", 5, "maybe", 0), ("get", 0, "ok", 5), ("del", 0, "ok", 0)], id="a write undone"),
    ],
)
def test_the_checker_rejects(commands):
    with pytest.raises(AssertionError, match="not linearizable"):
        assert_linearizable(one_after_another(*commands))


@pytest.mark.parametrize("last_read", [0, 5])
def test_the_checker_lets_an_uncertain_write_land_late_or_never(last_read):
    assert_linearizable(one_after_another(("set", 5, "maybe", 0), ("get", 0, "ok", 0), ("get", 0, "ok", last_read)))


def test_a_checker_that_runs_out_of_time_fails():
    # Ruling out every order of these would take 2^60 steps.
    history = one_after_another(*[("set", number, "maybe", 0) for number in range(1, 61)], ("get", 0, "ok", 99))
    with pytest.raises(AssertionError, match="timed out"):
        assert_linearizable(history, timeout="200ms")
