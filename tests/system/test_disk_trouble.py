"""Real nodes whose disks fill up, rot, or go back in time."""

import contextlib
import random
import shutil
import time

import pytest
import redis
from harness import Cluster, eventually
from loop_disks import LoopDisk, lack_of_loop_devices

SECTOR = 512


def counter(cluster, name, which):
    """None while the node is down."""
    return cluster.node(name).get("counters", {}).get(which)


def error_of(client, key, value):
    try:
        client.set(key, value)
    except redis.ResponseError as error:
        return str(error)
    return None


def test_full_disks_refuse_writes_serve_reads_and_resume_once_freed(processes):
    if reason := lack_of_loop_devices():
        pytest.skip(reason)
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3)
    with contextlib.ExitStack() as stack:
        # Two of the four, which leaves no quorum with space.
        disks = [
            stack.enter_context(contextlib.closing(LoopDisk(cluster.folder / name / "data", 256)))
            for name in ("u1", "u2")
        ]
        client = cluster.start().client()
        for disk in disks:
            disk.fill()
        value = random.randbytes(500_000)
        acknowledged = []
        for key in range(200):
            error = error_of(client, key, value)
            if error is None:
                acknowledged.append(key)
            elif not error.startswith("UNCERTAIN"):
                break
        assert error and error.startswith("NOQUORUM") and "disk" in error and "full" in error
        assert [counter(cluster, name, "short_of_space") for name in cluster.names] == [0, 1, 1, 0]
        assert acknowledged and all(client.get(key) == value for key in acknowledged)

        for disk in disks:
            disk.free()
        eventually(lambda: error_of(client, "afterwards", value) is None)
        assert client.get(key) is None
        processes.kill(*cluster.names)
        client = cluster.start().client()
        assert all(client.get(key) == value for key in [*acknowledged, "afterwards"])


def flip_bits_in_shares(folder, chance):
    """One in every 32 KiB of them. Their sectors are the ones that look random."""
    flipped = 0
    for segment in folder.glob("log-*"):
        held = bytearray(segment.read_bytes())
        for start in range(0, len(held), 64 * SECTOR):
            if len(set(held[start : start + SECTOR])) > 200:
                held[start + chance.randrange(SECTOR)] ^= 1 << chance.randrange(8)
                flipped += 1
        segment.write_bytes(held)
    return flipped


def test_rotten_shares_are_repaired_and_then_relied_on(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3).start()
    chance = random.Random(1)
    values = {f"key:{number}": chance.randbytes(100_000) for number in range(8)}
    client = cluster.client()
    assert all(client.set(key, value) for key, value in values.items())
    assert client.set("last", "small")

    # Every node in turn, so that in the end no value has any of its first shares.
    for victim in cluster.names:
        cluster.await_caught_up()
        assert [processes.stop(name) for name in cluster.names] == [0] * 4
        assert flip_bits_in_shares(cluster.folder / victim / "data", chance) >= 2 * len(values)
        cluster.start(victim)
        eventually(lambda victim=victim: (counter(cluster, victim, "slots_damaged") or 0) >= len(values))
        cluster.start(*(name for name in cluster.names if name != victim))
        eventually(lambda victim=victim: counter(cluster, victim, "slots_damaged") == 0)

    processes.kill(*cluster.names)
    assert cluster.start().client().mget(list(values)) == list(values.values())
    assert [counter(cluster, name, "slots_damaged") for name in cluster.names] == [0] * 4


def test_a_folder_restored_from_an_older_copy_is_refused_for_good(processes, cluster):
    client = cluster.client()
    folder, backup = cluster.folder / "u1/data", processes.folder / "backup"
    assert processes.stop("u1") == 0
    shutil.copytree(folder, backup)
    cluster.start("u1")
    assert all(client.set(key, "after the backup") for key in range(50))
    cluster.await_caught_up()
    # A node tells its peers how far its folder has got once a second.
    time.sleep(3)
    assert processes.stop("u1") == 0
    shutil.rmtree(folder)
    backup.rename(folder)

    assert "older copy" in cluster.refusal("u1")
    assert client.set("the others", "go on")
    processes.kill(*processes.running)
    assert "older copy" in cluster.refusal("u1")
