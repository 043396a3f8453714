"""`sherd member`, `quorum`, `reshare` and `leader`, on running clusters."""

import json
import random
import shutil
import subprocess

import pytest
from harness import BUILD, Cluster, await_serving, eventually, sherd


def log_files(bundle):
    return {path.name for path in (bundle / "data").iterdir() if "log-" in path.name or "root-" in path.name}


def control(cluster, place):
    return f"127.0.0.1:{cluster.base_port + 31 + place}"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and "data" not in path.parts}


def test_members_threshold_and_quorums_change_under_load(cluster, flawless_load):
    with flawless_load(cluster):
        first_files = log_files(cluster.folder / "u1")
        assert cluster.take_in("add", "u5", "--provider", "fifth", "--control", control(cluster, 7))["epoch"] == 2
        assert not first_files & log_files(cluster.folder / "u1")
        assert cluster.admin("quorum", "set", "--threshold", 3, "--scheme", "ssms")["cluster"]["q1"] == 5
        assert cluster.admin("quorum", "set", "--threshold", 2, "--q1", 5)["cluster"]["q2"] == 4
        assert cluster.admin("member", "remove", "u2", "--majority")["erasure_unconfirmed"] == []
        assert cluster.admin("quorum", "set", "--grid", 3, "--accept-site-loss")["cluster"]["quorums"] == "grid"
        assert cluster.admin("quorum", "set", "--majority")["cluster"]["survives_site_loss"]
    assert log_files(cluster.folder / "u2") == set()
    assert "removed from the cluster" in cluster.processes.log("u2")
    listed = cluster.admin("member", "list")
    assert listed["epoch"] == 7
    assert [(each["name"], each["joined"]) for each in listed["members"]][-2:] == [("u4", 1), ("u5", 2)]

    # No node's file was edited, and each finds its epoch again. u5's vote is needed.
    cluster.client().set("kept", "yes")
    cluster.processes.kill(*cluster.processes.running)
    assert cluster.start("t2", "u2", "u3", "u4", "u5").client("t2").get("kept") == b"yes"
    assert "u2" not in cluster.node("t2")["links"]


def test_a_wiped_node_votes_again_only_once_it_is_replaced(cluster):
    client = cluster.client()
    value = random.Random(1).randbytes(3_000_000)
    client.set("large", value)
    cluster.processes.kill("u1")
    shutil.rmtree(cluster.folder / "u1/data")
    (cluster.folder / "u1/data").mkdir()
    assert "sherd member replace" in cluster.refusal("u1")

    cluster.take_in("replace", "u1")
    cluster.await_caught_up()
    cluster.processes.kill(*cluster.processes.running)
    dump = subprocess.run([BUILD / "sherd", "salvage", cluster.bundle("u1"), cluster.bundle("u4")], capture_output=True)
    assert value in dump.stdout
    assert cluster.start("t1", "u1", "u2", "u3").client().get("large") == value


def test_the_leader_can_be_replaced_while_it_runs(cluster, flawless_load):
    cluster.admin("leader", "transfer", "t1")
    with flawless_load(cluster, ["t2"]):
        cluster.take_in("add", "t3", "--trusted", "--control", control(cluster, 9), "--accept-site-loss")
        assert cluster.admin("member", "remove", "t1")["erasure_unconfirmed"] == []
    assert "accept_site_loss" not in (cluster.folder / "admin/cluster.toml").read_text()
    assert cluster.admin("leader", "transfer", "t3")["leader"] == "t3"
    assert await_serving(cluster.base_port + 8).dbsize() > 0


def test_the_lead_moves_without_an_error(cluster, flawless_load):
    with flawless_load(cluster):
        for _ in range(3):
            moved = cluster.admin("leader", "transfer")
            assert moved["former"] != moved["leader"] == cluster.status()["leader"]
    assert "u1 cannot lead: it is untrusted" in cluster.refused("leader", "transfer", "u1")
    assert "They are t1, t2, u1" in cluster.refused("leader", "transfer", "t9")


def test_resharing_runs_on_a_schedule_until_that_is_ended(cluster):
    cluster.client().set("kept", "yes")
    assert cluster.admin("reshare", "--every", "1s")["reshare_every_seconds"] == 1
    eventually(lambda: cluster.status()["cluster"]["epoch"] >= 4)
    assert cluster.admin("reshare", "--every", "never")["reshare_every_seconds"] == 0
    assert cluster.client().get("kept") == b"yes"


def test_a_dry_run_and_a_refusal_change_nothing(cluster):
    cluster.client()
    before, leader = contents(cluster.folder), cluster.status()["leader"]
    for words in (
        ["member", "add", "u5", "--provider", "fifth", "--control", "u5.example.org:7411"],
        ["member", "replace", "u1"],
        ["member", "remove", "t2"],
        ["quorum", "set", "--q1", 4],
        ["reshare"],
        ["leader", "transfer"],
        ["credentials", "rotate", "--ca"],
        ["credentials", "rotate", "--all-nodes", "--admin"],
        ["credentials", "revoke", "abcd"],
        ["user", "add", "someone", "--password-file", cluster.folder / "new.password"],
    ):
        assert cluster.admin(*words, "--dry-run")["dry_run"]
    for words, reason in (
        (["member", "remove", "u1"], "add --accept-site-loss"),
        (["member", "remove", "t1", "t2"], "no node may lead"),
        (["member", "remove", "u9"], 'no member "u9"'),
        (["member", "add", "u1", "--control", "a:1"], "already a member"),
        (["member", "add", "admin", "--control", "a:1"], "cannot be named admin"),
        (["member", "add", "../u5", "--control", "a:1"], "cannot be a node's name"),
        (["member", "add", "u5", "--control", "a:1"], "must name its provider"),
        (["member", "add", "u5", "--control", "a:1", "--provider", "Provider-1"], "enough to read the data"),
        (["member", "add", "u5", "--control", control(cluster, 3), "--provider", "x"], "would both be at"),
        (["quorum", "set", "--threshold", 1], "every share is the plaintext"),
        (["quorum", "set", "--threshold", 3], "would not survive the loss"),
        (["quorum", "set", "--q1", 3, "--q2", 3], "Q1 + Q2 must be at least 8"),
    ):
        assert reason in cluster.refused(*words)
    assert contents(cluster.folder) == before
    status = cluster.status()
    assert (status["cluster"]["epoch"], status["leader"]) == (1, leader)

    cluster.processes.kill("u3", "u4")
    eventually(lambda: len(cluster.node(leader)["links"]) == 3)
    assert "no quorum without u3, u4" in cluster.refused("quorum", "set", "--q1", 5, "--accept-site-loss")
    assert cluster.admin("reshare")["erasure_unconfirmed"] == ["u3", "u4"]
    cluster.processes.kill("t1", "t2")
    assert "no leader is serving" in cluster.refused("reshare", "--timeout", "300ms", code=3)


def test_a_command_that_is_run_again_does_no_harm_and_old_shares_are_not_forgotten(cluster):
    cluster.client()
    flags = ["--provider", "fifth", "--control", control(cluster, 7)]
    cluster.admin("member", "add", "u5", *flags, "--prepare")
    assert "other flags" in cluster.refused("member", "add", "u5", *flags, "--prepare", "--data", "127.0.0.2:1")
    cluster.take_in("add", "u5", *flags)
    assert cluster.admin("member", "add", "u5", *flags)["changed"] is False
    assert "nothing is left to do" in cluster.refused("member", "replace", "u5")
    cluster.processes.kill("u5")
    assert cluster.admin("member", "remove", "u5")["erasure_unconfirmed"] == ["the former u5"]
    assert cluster.admin("member", "remove", "u5")["changed"] is False
    assert cluster.admin("reshare")["erasure_unconfirmed"] == ["the former u5"]
    cluster.start("u5")
    eventually(lambda: not log_files(cluster.bundle("u5")))


def test_a_command_that_timed_out_is_taken_up_again_even_after_a_resharing(cluster):
    cluster.client()
    words = ["member", "add", "u5", "--provider", "fifth", "--control", control(cluster, 7)]
    assert "Nothing has changed" in cluster.refused(*words, "--timeout", "1s", code=4)
    cluster.bundles["u5"] = (cluster.folder / "u5").rename(cluster.processes.folder / "on its host")
    cluster.settings["u5"] = []
    cluster.start("u5")
    eventually(lambda: "waiting to be taken" in cluster.processes.log("u5"))
    cluster.admin("reshare")
    assert cluster.admin(*words)["epoch"] == 3
    assert not (cluster.folder / "u5").exists()


@pytest.mark.parametrize("victims", [["leader"], ["command", "everyone"]], ids=" and ".join)
def test_a_change_survives_a_crash_while_it_deals(cluster, victims):
    client = cluster.client()
    value = random.Random(2).randbytes(500_000)
    client.mset({f"key {number}": value for number in range(80)})
    leader = cluster.status()["leader"]
    command = [BUILD / "sherd", "quorum", "set", "--scheme", "ssms", "--cluster", cluster.folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as change:
        assert "has begun" in change.stderr.readline()
        killed = cluster.names if "everyone" in victims else [leader]
        cluster.processes.kill(*killed)
        if "command" in victims:
            change.kill()
        cluster.start(*killed)
        assert change.wait(60) == (-9 if "command" in victims else 0)
    cluster.client()
    if cluster.status()["cluster"]["scheme"] != "ssms":
        assert "command" in victims
        cluster.admin("quorum", "set", "--scheme", "ssms")
    assert cluster.client("t2").mget([f"key {number}" for number in range(80)]) == [value] * 80


def test_dev_restarts_a_cluster_whose_members_have_changed(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3).start()
    cluster.client().set("kept", "yes")
    processes.kill("u3")
    cluster.take_in("replace", "u3")
    processes.kill(*processes.running)
    processes.start(
        "dev", BUILD / "sherd", "dev", "--dir", cluster.folder, "--net", "udp", "--json", "--timeout", "30s"
    )
    assert cluster.client().get("kept") == b"yes"
    eventually(lambda: '{"leader":"t1"' in processes.log("dev"))
    assert processes.stop("dev") == 0
    assert json.loads(sherd("config", "check", cluster.folder, "--json").stdout)["warnings"] == []
