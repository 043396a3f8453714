"""A cluster of an earlier release is upgraded one node at a time. SHERD_EARLIER_BUILD names that release's build."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import Cluster, eventually

EARLIER = os.environ.get("SHERD_EARLIER_BUILD")


@pytest.mark.skipif(not EARLIER, reason="needs SHERD_EARLIER_BUILD, the build folder of an earlier release")
def test_an_upgrade_rolls_under_load(processes, flawless_load):
    earlier = Path(EARLIER)
    knows_epochs = b"reshare" in subprocess.run([earlier / "sherd", "--help"], capture_output=True).stdout
    cluster = Cluster(processes)
    shutil.rmtree(cluster.folder)
    subprocess.run(
        [earlier / "sherd", "init", cluster.folder, "--base-port", str(cluster.base_port), "--no-password"], check=True
    )
    for name in cluster.names:
        processes.start(name, earlier / "sherd-node", *cluster.command(name)[1:])

    def upgrade(name):
        assert processes.stop(name) == 0
        cluster.start(name)
        eventually(lambda: cluster.node(name).get("ready"))

    with flawless_load(cluster, ["t2"]):
        for name in ("u1", "u2", "t1", "u3"):
            upgrade(name)
        if knows_epochs:
            cluster.admin("reshare")
        else:
            assert "older Sherd" in cluster.refused("reshare")
        assert subprocess.run([earlier / "sherd", "status", "--cluster", cluster.folder]).returncode == 0
    count = cluster.client().dbsize()
    upgrade("t2")
    upgrade("u4")

    # Until the first change, a node can go back.
    assert processes.stop("u1") == 0
    processes.start("u1", earlier / "sherd-node", *cluster.command("u1")[1:])
    eventually(lambda: cluster.node("u1").get("links") == ["t1", "t2"])
    upgrade("u1")
    cluster.admin("credentials", "rotate", "--ca")
    processes.kill("u2")
    cluster.take_in("replace", "u2")
    assert cluster.client().dbsize() == count
    if knows_epochs:
        return

    processes.kill("u1")
    done = subprocess.run(
        [earlier / "sherd-node", *cluster.command("u1")[1:]], capture_output=True, text=True, timeout=30
    )
    assert done.returncode == 1 and "disk format version 2" in done.stderr
