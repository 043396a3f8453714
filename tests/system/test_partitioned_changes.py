"""The partitioned keyspace through changes of members, of the threshold and of the authority."""

import contextlib
import json
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from harness import BUILD, Cluster, eventually, sherd
from libsherd import Dealer

STRINGS = {b"key %d" % number: b"value %d" % number for number in range(1000)}
STRINGS[b"large"] = random.Random(1).randbytes(600_000)
PATIENT = 30_000


def dealer_for(cluster):
    return Dealer(cluster.admin("tenant", "add", "shop")["folder"], timeout=PATIENT)


def epochs_on_disk(bundle):
    """Of the partitioned log's shelves."""
    return {int(found[1]) for file in (bundle / "data").iterdir() if (found := re.match(r"p(\d+)-", file.name))}


def salvage(*folders):
    done = subprocess.run([BUILD / "sherd", "salvage", *folders, "--tenant", "shop", "--json"], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.decode(), json.loads(done.stderr.splitlines()[-1])


@contextlib.contextmanager
def counting(dealer):
    """No command may fail, and each must count once."""
    stop = Event()

    def count(name):
        done = 0
        while not stop.wait(0.005):
            dealer("INT.ADD", f"{name} integer", 3)
            done += 1
            assert dealer("INCR", f"{name} string") == done
        return done

    with ThreadPoolExecutor() as pool:
        counters = {name: pool.submit(count, name) for name in "ab"}
        try:
            yield
        finally:
            stop.set()
    for name, counter in counters.items():
        assert dealer("INT.GET", f"{name} integer") == 3 * counter.result() > 0


def test_records_outlive_every_kind_of_change_and_old_shares_do_not(cluster):
    def check(changed, unconfirmed=()):
        assert changed["erasure_unconfirmed"] == list(unconfirmed)
        assert cluster.status()["partitioned"]["epoch"] == changed["epoch"]
        for name in cluster.processes.running:
            expected = {changed["epoch"]} if name in changed["cluster"]["members"] else set()
            assert epochs_on_disk(cluster.bundle(name)) == expected
        assert shop("MGET", *STRINGS) == list(STRINGS.values())

    cluster.client()
    with dealer_for(cluster) as shop:
        shop("MSET", *(word for pair in STRINGS.items() for word in pair))
        with counting(shop):
            check(cluster.admin("reshare"))
            check(
                cluster.take_in("add", "u5", "--provider", "fifth", "--control", f"127.0.0.1:{cluster.base_port + 38}")
            )
            check(cluster.admin("quorum", "set", "--threshold", 3))
            cluster.processes.kill("u1")
            check(cluster.take_in("replace", "u1"), ["the former u1"])
            check(cluster.admin("member", "remove", "u2", "--threshold", 2))

    # A bundle from between the two steps of a rotation outlasts it.
    assert "`sherd tenant add`" in cluster.attempt("credentials", "rotate", "--ca", "--prepare").stdout
    between = cluster.admin("tenant", "add", "shop")["folder"]
    cluster.admin("credentials", "rotate", "--ca")
    with Dealer(between, timeout=PATIENT) as shop:
        assert shop("GET", "key 1") == b"value 1"
    old = sherd(
        "dealer", "--cluster", cluster.folder / "tenant@shop", "--port", cluster.base_port + 9, "--timeout", "300ms"
    )
    assert old.returncode == 4 and "not from this cluster's authority" in old.stderr

    # A recovery shuts the trusted nodes out, and leaves the bundles as they are.
    cluster.processes.kill("t1", "t2", "u2")
    site = cluster.folder.parent / "new site"
    flags = ["--kit", cluster.folder / "recovery-kit", "--out", site, "--base-port", cluster.base_port + 10]
    assert sherd("recover", *flags).returncode == 0
    cluster.processes.start("recovered", BUILD / "sherd-node", "--config", site / "node.toml")
    eventually(lambda: sherd("status", "--cluster", site).returncode == 0)
    with Dealer(between, timeout=PATIENT) as shop:
        assert shop("SET", "after", "the recovery") == "OK"

    cluster.processes.kill(*cluster.processes.running)
    commands, report, facts = salvage(*map(cluster.bundle, ["u1", "u3", "u4", "u5"]))
    assert (facts["epoch"], facts["keys"], facts["complete"]) == (6, len(STRINGS) + 5, True), report
    assert STRINGS[b"large"] in commands


def test_a_log_that_cannot_follow_is_waited_for_and_is_not_stranded(processes):
    """Of five voters, three keep a leader that there is, and it takes four to elect one."""
    cluster = Cluster(processes, "--untrusted", 3, "--accept-site-loss").start()
    cluster.client()
    cluster.admin("reshare")
    assert cluster.status()["partitioned"] is None
    with dealer_for(cluster) as shop:
        shop("SET", "first use", "after a change")

    def settled():
        log = cluster.status()["partitioned"]
        return all(voter["lag"] == voter["lacking"] == 0 for voter in log["voters"]) and log["leader"]

    leader = eventually(settled)
    cluster.admin("leader", "transfer", "t2" if leader == "t1" else "t1")
    second, third = [name for name in ("u1", "u2", "u3") if name != leader][:2]
    assert [processes.stop(name) for name in (second, leader)] == [0, 0]
    copies = [shutil.copytree(cluster.bundle(name), processes.folder / f"{name} then") for name in (leader, second)]

    removal = ["member", "remove", leader, second]
    removing = processes.start("removal", BUILD / "sherd", *removal, "--cluster", cluster.folder)
    eventually(lambda: "waiting for the partitioned log to follow to epoch 3" in processes.log("removal"))
    assert "The partitioned log is still in epoch 2" in cluster.refused(*removal, code=4)
    table = cluster.attempt("status")
    assert table.returncode == 0 and "No member leads the partitioned log, in epoch 2" in table.stdout
    assert "keep those of epoch 2 running, former members too" in table.stdout
    assert cluster.node(third)["holds_earlier_shares"]
    for verb in ("remove", "replace"):
        assert "add --accept-partitioned-loss" in cluster.refused("member", verb, third)
        assert cluster.admin("member", verb, third, "--accept-partitioned-loss", "--dry-run")["epoch"] == 4
    backup = processes.folder / "backup"
    assert "partitioned keyspace is in use and cannot be read" in cluster.refused("snapshot", "save", backup)
    assert not backup.exists()

    assert removing.poll() is None
    cluster.start(leader, second)
    assert removing.wait(60) == 0
    del processes.running["removal"]
    eventually(lambda: not epochs_on_disk(cluster.bundle(leader)) | epochs_on_disk(cluster.bundle(second)))
    assert cluster.admin(*removal)["changed"] is False
    processes.kill(leader, second)
    with dealer_for(cluster) as shop:
        assert shop("GET", "first use") == b"after a change"

    # One folder of the new epoch is too few, so salvage falls back on the old.
    processes.kill(*processes.running)
    commands, report, facts = salvage(cluster.bundle(third), *copies)
    assert b"after a change" in commands and not facts["complete"]
    assert "this is epoch 2, and epoch 3 cannot be read" in report
