"""Whatever is sent or typed, the cause is named, nothing crashes, and nothing stored is lost."""

import random
import shutil
import socket

import pytest
from harness import Cluster, eventually, sherd


@pytest.mark.parametrize(
    "junk", [b"*1\r\n$-5\r\n", b"*x\r\n", b"*1\r\n:1\r\n", b"*1\r\n$1\r\nabc\r\n", b'get "open\r\n']
)
def test_malformed_resp_gets_a_protocol_error_and_a_closed_connection(cluster, junk):
    client = cluster.client()
    with socket.create_connection(("127.0.0.1", cluster.resp_port("t1")), 30) as raw:
        raw.sendall(b"SET k v\r\n" + junk)
        assert raw.makefile("rb").read().startswith(b"+OK\r\n-ERR Protocol error")
    assert client.get("k") == b"v"


def test_stray_datagrams_and_connections_are_counted_and_dropped(cluster):
    client = cluster.client()
    assert client.set("k", "v")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        for size in range(1, 21):
            sender.sendto(b"\1" * size, ("127.0.0.1", cluster.data_port("u1")))
            sender.sendto(b"\1" + random.randbytes(60 * size), ("127.0.0.1", cluster.data_port("u1")))
    with socket.create_connection(("127.0.0.1", cluster.control_port("u1")), 30) as raw:
        raw.sendall(b"GET / HTTP/1.0\r\n\r\n")

    def all_counted():
        counters = cluster.node("u1")["counters"]
        return (
            min(counters["dropped_malformed"], counters["dropped_unknown_link"]) >= 20 and counters["control_refused"]
        )

    eventually(all_counted)
    cluster.processes.kill("u2", "u3")
    assert client.get("k") == b"v"


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--threshold 7", "threshold"),
        ("--q1 3 --q2 3", "Q1 + Q2 must be at least 8"),
        ("--untrusted 3", "loss of its trusted"),
        ("--threshold 1", "plaintext"),
    ],
)
def test_an_unsafe_layout_is_refused_and_the_one_suggested_is_accepted(tmp_path, flags, reason):
    refused = sherd("init", tmp_path / "cluster", *flags.split())
    assert refused.returncode == 1
    assert reason in refused.stderr
    assert not (tmp_path / "cluster").exists()
    suggestion = next(line for line in refused.stderr.splitlines() if "nearest safe layout" in line)
    assert sherd("init", tmp_path / "cluster", *suggestion.partition(": ")[2].split()).returncode == 0
    shutil.rmtree(tmp_path / "cluster")


def test_init_never_overwrites(processes):
    cluster = Cluster(processes)
    before = (cluster.folder / "recovery-kit").read_bytes()
    assert sherd("init", cluster.folder).returncode == 1
    assert (cluster.folder / "recovery-kit").read_bytes() == before


def test_a_bad_configuration_names_the_file_line_and_key(processes):
    cluster = Cluster(processes)
    config = cluster.folder / "u1/node.toml"
    lines = config.read_text().splitlines()
    line = lines.index("[data]") + 1
    config.write_text("\n".join([*lines[:line], "mut = 1500", *lines[line:]]))
    assert f"{config}:{line + 1}: data.mut: unknown key" in cluster.refusal("u1")


@pytest.mark.parametrize("which", ["resp_port", "control_port", "data_port"])
def test_a_busy_port_is_named(processes, which):
    cluster = Cluster(processes)
    port = getattr(cluster, which)("t1")
    with socket.socket(type=socket.SOCK_DGRAM if which == "data_port" else socket.SOCK_STREAM) as squatter:
        squatter.bind(("127.0.0.1", port))
        if which != "data_port":
            squatter.listen()
        assert f"127.0.0.1:{port}" in cluster.refusal("t1")


def test_a_data_folder_in_use_is_named_and_its_node_is_unharmed(cluster):
    client = cluster.client()
    assert client.set("k", "v")
    said = cluster.refusal("t1")
    assert str(cluster.folder / "t1/data") in said
    assert "in use" in said
    assert client.get("k") == b"v"


def test_an_emptied_or_foreign_data_folder_never_votes(processes):
    cluster = Cluster(processes)
    assert "belongs to u2" in cluster.refusal("u1", "node.data_folder=../u2/data")
    for path in (cluster.folder / "u1/data").iterdir():
        path.unlink()
    assert str(cluster.folder / "u1/data") in cluster.refusal("u1")


def test_a_core_that_does_not_exist_is_named(processes):
    assert "core 1000" in Cluster(processes).refusal("t1", "cores.dataplane=1000")
