"""CRDTs through kills, lost answers, changes of members, altered journals and a restore."""

import os
import shutil
import signal
from pathlib import Path

import pytest
from crdt_lab import Refused, Relay, Site, ciphertexts, editing
from harness import eventually, sherd

MIB = 1 << 20


@pytest.fixture
def site(processes):
    return Site(processes)


def test_a_node_alone_takes_updates_durably_and_all_converge(site):
    dealers = {name: site.dealer(name) for name in ("t1", "u1", "u2")}
    t1, u1, u2 = dealers.values()
    hasty = site.dealer("u3", deadline="200ms")
    u1.pipeline([("CRDT.SADD", "s", "kept", "gone"), ("BOUND.CREATE", "b", 0), ("BOUND.INCRBY", "b", 10)])
    u1("BOUND.TRANSFER", "b", 4, "u2")
    eventually(lambda: u2.pipeline([("BOUND.RIGHTS", "b"), ("CRDT.SMEMBERS", "s")]) == [4, [b"gone", b"kept"]])
    # What it has merged is on its disk only with its next update.
    u2("CRDT.SET", "r", "early")

    site.only("u1")
    updates = [("CRDT.SET", "r", "first"), ("CRDT.MVSET", "m", "u1"), ("CRDT.INCRBY", "c", 40)]
    updates += [("CRDT.SADD", "s", "kept", "u1"), ("BOUND.DECRBY", "b", 6)]
    assert u1.pipeline(updates) == ["OK", "OK", "OK", 1, "OK"]
    u1("BOUND.CREATE", "both", 7)
    with pytest.raises(Refused, match="NOQUORUM the replica u3 cannot be reached"):
        hasty("CRDT.INCRBY", "c", 1000)
    site.only("u2")
    updates = [("CRDT.SET", "r", "second"), ("CRDT.MVSET", "m", "u2"), ("CRDT.INCRBY", "c", -7)]
    assert u2.pipeline([*updates, ("CRDT.SREM", "s", "kept", "gone", "u1")]) == ["OK", "OK", "OK", 2]
    with pytest.raises(Refused, match="NORIGHTS"):
        u2("BOUND.DECRBY", "b", 5)
    u2("BOUND.DECRBY", "b", 4)
    u2("CRDT.INCRBY", "both", 1)

    site.only(*site.cluster.names)
    reads = [("CRDT.GET", "r"), ("CRDT.MVGET", "m"), ("CRDT.COUNT", "c"), ("CRDT.SMEMBERS", "s"), ("CRDT.COUNT", "b")]
    wanted = [b"second", [b"u1", b"u2"], 33, [b"kept", b"u1"], 0]
    for dealer in (*dealers.values(), hasty):
        eventually(lambda dealer=dealer: dealer.pipeline(reads) == wanted)
    assert u2.pipeline([("BOUND.RIGHTS", "both"), ("CRDT.COUNT", "both")]) == [0, 7]
    t1("CRDT.MVSET", "m", "settled")
    eventually(lambda: u1("CRDT.MVGET", "m") == [b"settled"])


def test_updates_whose_answers_were_lost_count_once_across_a_kill(site):
    bundle = Path(site.cluster.admin("tenant", "add", "shop")["folder"])
    watcher = site.dealer("u1", bundle)
    direct = site.cluster.control_port("u1")
    with Relay(direct) as relay:
        (bundle / "nodes").write_text((bundle / "nodes").read_text().replace(f":{direct}", f":{relay.port}"))
        dealer = site.dealer("u1", bundle)
        dealer.pipeline([("CRDT.SET", "r", "old"), ("BOUND.CREATE", "b", 0)])
        relay.deaf = True
        commands = [("CRDT.GET", "r"), ("CRDT.SET", "r", "new"), ("CRDT.GET", "other"), ("CRDT.SADD", "s", "a")]
        commands += [("BOUND.CREATE", "b", 0), *[("CRDT.INCRBY", "c", 1)] * 10, ("CRDT.GET", "r")]
        dealer.send(commands)
        eventually(lambda: watcher("CRDT.COUNT", "c") == 10)
        assert watcher("CRDT.SREM", "s", "a") == 1
        site.only()
        relay.deaf = False
        site.only("u1")
        replies = [str(reply) if isinstance(reply, Refused) else reply for reply in dealer.replies(len(commands))]
        overtaken = "NOQUORUM the connection to the replica u1 broke"
        assert replies == [overtaken, "OK", overtaken, 1, *["OK"] * 11, b"new"]
        assert dealer.pipeline([("CRDT.COUNT", "c"), ("CRDT.SMEMBERS", "s")]) == [10, []]


def test_an_update_is_uncertain_if_its_replica_is_silent_or_forgets_the_session(site):
    dealer, hasty = site.dealer("u1"), site.dealer("u1", deadline="500ms")
    site.processes.running["u1"].send_signal(signal.SIGSTOP)
    dealer.send([("CRDT.SADD", "s", "lost")])
    update, read = hasty.pipeline([("CRDT.SADD", "s", "late"), ("CRDT.GET", "r")])
    assert str(update).startswith("UNCERTAIN the replica u1 did not answer in time")
    assert str(read).startswith("NOQUORUM")
    site.processes.kill("u1")
    for file in (site.cluster.bundle("u1") / "data").glob("crdt.*"):
        file.unlink()
    site.cluster.start("u1")
    assert str(dealer.replies(1)[0]).startswith("UNCERTAIN the replica u1 has ended this dealer's session")
    assert dealer.pipeline([("CRDT.SADD", "s", "fresh"), ("CRDT.SMEMBERS", "s")]) == [1, [b"fresh"]]


def test_a_new_member_catches_up_and_a_removed_one_hands_over_its_rights(site):
    cluster = site.cluster
    leaving, staying = site.dealer("u3"), site.dealer("u1")
    leaving.pipeline([("BOUND.CREATE", "b", 0), ("BOUND.INCRBY", "b", 9), ("CRDT.SADD", "s", "a")])
    cluster.take_in("add", "u4", "--provider", "fifth", "--control", f"127.0.0.1:{cluster.base_port + 38}")
    new = site.dealer("u4")
    eventually(lambda: new.pipeline([("CRDT.COUNT", "b"), ("CRDT.SMEMBERS", "s")]) == [9, [b"a"]])
    leaving("BOUND.TRANSFER", "b", 2, "u4")
    cluster.admin("member", "remove", "u3")
    eventually(lambda: sum(staying("BOUND.RIGHTS", "b", name) for name in ("t1", "u1", "u2", "u4")) == 9)
    eventually(lambda: "the replica u3 is not a member" in str(leaving.pipeline([("CRDT.GET", "r")])))
    heir = next(name for name in ("t1", "u1", "u2", "u4") if staying("BOUND.RIGHTS", "b", name) >= 7)
    spender = site.dealer(heir)
    eventually(lambda: spender.pipeline([("BOUND.DECRBY", "b", 7)]) == ["OK"])
    eventually(lambda: new("CRDT.COUNT", "b") == 2)


def test_memory_and_disk_stay_bounded_as_updates_go_on(processes):
    site = Site(processes, "storage.snapshot_after=1MiB", "crdt.max_memory=2MiB")
    dealer = site.dealer("u1")
    site.only("u1")
    value = os.urandom(64 * 1024)

    def churn(start):
        members = [f"member {number}" for number in range(start, start + 500)]
        updates = [("CRDT.SADD", "s", *members), ("CRDT.SREM", "s", *members)]
        updates += [("CRDT.SET", "r", value), ("CRDT.MVSET", "m", value)] * 64
        assert dealer.pipeline(updates) == [500, 500, *["OK"] * 128]

    churn(0)
    early = site.cluster.node("u1")["counters"]["crdt_bytes"]
    for turn in range(1, 20):
        churn(500 * turn)
    assert site.cluster.node("u1")["counters"]["crdt_bytes"] < 1.1 * early
    # 160 MiB have been written.
    eventually(lambda: sum(file.stat().st_size for file in site.journal("u1")) <= 96 * MIB)
    with pytest.raises(Refused, match=r"OOM .* max_memory"):
        dealer("CRDT.SET", "too much", os.urandom(2 * MIB))
    site.only("u1")
    assert dealer.pipeline([("CRDT.GET", "r"), ("CRDT.SMEMBERS", "s")]) == [value, []]


def test_a_ciphertext_that_was_altered_or_swapped_is_refused(site):
    dealer = site.dealer("u1")
    site.only("u1")
    sealing, siv, paillier = 40, 16, 512
    writes = [("CRDT.SET", "altered", "a" * 301), ("CRDT.MVSET", "multi", "a" * 302), ("CRDT.SADD", "set", "a" * 303)]
    writes += [("CRDT.SET", "left", "l" * 304), ("CRDT.SET", "right", "r" * 304), ("CRDT.SET", "whole", "a")]
    writes += [("CRDT.INCRBY", name, 1) for name in ("first", "second", "third", "untouched")]
    writes += [("BOUND.CREATE", "stock", 0), ("BOUND.INCRBY", "stock", 5)]
    dealer.pipeline(writes)
    site.only()
    with editing(site.journal("u1")[0]) as journal:
        first, second, third, _, stock = ciphertexts(journal, paillier)
        altered = [place for size in (301 + sealing, 302 + sealing, 303 + siv) for place in ciphertexts(journal, size)]
        for place in (*altered, third, stock):
            journal[place.start + 100] ^= 1
        for one, other in (ciphertexts(journal, 304 + sealing), (first, second)):
            journal[one], journal[other] = journal[other], journal[one]
    site.only("u1")
    reads = [("CRDT.GET", name) for name in ("altered", "left", "right")]
    reads += [("CRDT.COUNT", name) for name in ("first", "second", "third")]
    reads += [("CRDT.MVGET", "multi"), ("CRDT.SMEMBERS", "set"), ("BOUND.DECRBY", "stock", 1)]
    assert [str(reply)[:23] for reply in dealer.pipeline(reads)] == ["TAMPERED the replica u1"] * len(reads)
    assert dealer.pipeline([("CRDT.GET", "whole"), ("CRDT.COUNT", "untouched")]) == [b"a", 1]


def test_a_bounded_counter_does_not_pass_for_a_plain_one(site):
    """Each node is given the sum that the other has under the same name."""
    one, two = site.dealer("u1"), site.dealer("u2")
    site.only("u1")
    one.pipeline([("BOUND.CREATE", "stock", 100), ("BOUND.INCRBY", "stock", 5)])
    site.only("u2")
    two("CRDT.INCRBY", "stock", 1)
    site.only()
    with editing(site.journal("u1")[0]) as first, editing(site.journal("u2")[0]) as second:
        (bounded,), (plain,) = ciphertexts(first, 512), ciphertexts(second, 512)
        first[bounded], second[plain] = second[plain], first[bounded]
    for name, dealer in (("u1", one), ("u2", two)):
        site.only(name)
        with pytest.raises(Refused, match="TAMPERED"):
            dealer("CRDT.COUNT", "stock")


def test_a_backup_carries_the_paillier_key_and_no_crdt(site):
    cluster = site.cluster
    dealer = site.dealer("u1", bits=2176)
    dealer.pipeline([("SET", "key", "value"), ("CRDT.INCRBY", "c", 1)])
    cluster.client().close()
    backup = cluster.folder.parent / "backup"
    saved = cluster.admin("snapshot", "save", backup)
    assert (saved["tenants"], saved["partitioned_records"]) == (1, 1)
    assert "CRDTs, which are not in backups" in cluster.attempt("snapshot", "save", f"{backup} again").stderr
    site.processes.kill(*site.processes.running)
    shutil.rmtree(cluster.folder)
    flags = ["--base-port", cluster.base_port, "--no-password", "--trusted", 1, "--untrusted", 3]
    done = sherd("snapshot", "restore", backup, "--out", cluster.folder, *flags)
    assert done.returncode == 0, done.stderr
    cluster.start()
    restored = site.dealer("u1")
    assert restored.facts()["paillier_bits"] == "2176"
    assert restored.pipeline([("GET", "key"), ("CRDT.COUNT", "c")]) == [b"value", 0]
