"""Byzantine nodes on each kind of data port, on none, and on one that stops working."""

import contextlib
import os
import re

import pytest
from harness import BUILD, await_serving, eventually, sherd
from namespaces import BridgedCluster, lack_of_privilege
from test_byzantine_cluster import HOSTS, Council, assert_filled, assert_nobody_accused, fill


def counters(cluster, counter):
    return [node.get("counters", {}).get(counter) for node in cluster.status()["nodes"]]


def remove_port(cluster, name):
    file = cluster.bundle(name) / "node.toml"
    file.write_text(re.sub(r"\[data\]\n(.+\n)+", "", file.read_text()))


def test_nodes_with_a_port_use_it_beside_one_that_has_none(processes):
    cluster = Council(processes, "--checking", "quorum")
    remove_port(cluster, "b4")
    assert "has no [data] table" in cluster.refusal("b4", "cores.dataplane=0")
    assert "has no data port" in sherd("doctor", "--config", cluster.bundle("b4") / "node.toml", "--offline").stdout
    cluster.settings["b1"].append(f"cores.dataplane={max(os.sched_getaffinity(0))}")
    client = cluster.start().dealer()
    eventually(lambda: counters(cluster, "datagram_peers") == [2, 2, 2, None])
    before = counters(cluster, "datagrams_received")[0]
    fill(client)
    assert_filled(client)
    eventually(lambda: counters(cluster, "datagrams_received")[0] > before + 100)
    assert [node["port"] for node in cluster.status()["nodes"]] == ["udp", "udp", "udp", ""]
    assert re.search(r"^b2 .* udp +2 ", cluster.attempt("status").stdout, re.MULTILINE)
    assert [processes.stop(name) for name in cluster.names] == [0] * 4


def test_a_cluster_file_gives_ports_to_the_nodes_that_name_one(tmp_path):
    hosts = HOSTS.replace('"azure"', '"azure"\ndata = "b2.example.org:7443"\ndataplane = "af_xdp"\ndevice = "eth1"')
    (tmp_path / "hosts.toml").write_text(hosts)
    done = sherd("init", tmp_path / "new", "--from", tmp_path / "hosts.toml")
    assert done.returncode == 0, done.stderr
    assert 'driver = "af_xdp"' in (tmp_path / "new/b2/node.toml").read_text()
    assert "[data]" not in (tmp_path / "new/b1/node.toml").read_text()


@pytest.mark.parametrize("driver", ["udp", "af_xdp"])
def test_writes_go_on_while_the_network_drops_every_datagram(processes, driver):
    if reason := lack_of_privilege():
        pytest.skip(reason)
    with contextlib.ExitStack() as cleanup:
        settings = ["data.filter=true", "data.device=data0", "tuning.election_timeout=3s"]
        cluster = BridgedCluster(processes, cleanup, driver, *settings, flags=["--byzantine"]).start()
        cluster.hub.run("ip", "link", "set", "lo", "up")
        cleanup.enter_context(cluster.hub.entered())
        port = cluster.base_port
        processes.start("dealer", BUILD / "sherd", "dealer", "--cluster", cluster.folder, "--port", port)
        client = await_serving(port)
        eventually(lambda: counters(cluster, "datagram_peers") == [3] * 4)
        view = cluster.status()["byzantine"]["view"]
        client.set("early", "x")
        assert {node["port"] for node in cluster.status()["nodes"]} == {driver}
        assert all(counters(cluster, "xdp_steered" if driver == "af_xdp" else "xdp_passed"))

        cluster.drop("ip protocol udp")
        fill(client)
        assert counters(cluster, "datagram_peers") == [0] * 4 and cluster.dropped()[0] > 0
        cluster.heal()
        eventually(lambda: counters(cluster, "datagram_peers") == [3] * 4)
        assert_filled(client)
        assert cluster.status()["byzantine"]["view"] == view
        assert_nobody_accused(cluster)
