"""Frames made with scapy, run through a node's XDP program and sent to it over veth. All in private namespaces."""

import contextlib
import json
import os
import re
import socket
import struct
import subprocess
import sys
import threading
from collections import Counter

import pytest
import wire
from harness import ROOT, await_serving, eventually, sherd
from namespaces import BridgedCluster, lack_of_privilege, run
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP, IPOption_Router_Alert, fragment
from scapy.layers.l2 import ARP, Dot1AD, Dot1Q, Ether
from xdp_runs import DROP, PASS, REDIRECT, Program, attached_program

PORTS = {
    "af_xdp": ("af_xdp",),
    "filtered udp": ("udp", "data.filter=true", "data.device=data0"),
    "bare udp": ("udp",),
}
FILTERED = ["af_xdp", "filtered udp"]
EVERY_PROTOCOL = 3


@pytest.fixture
def cleanup(processes):
    if reason := lack_of_privilege():
        pytest.skip(reason)
    with contextlib.ExitStack() as stack:
        yield stack


class Bench:
    """u1 runs alone, and the test is its leader."""

    def __init__(self, processes, cleanup, port, *settings):
        self.cluster = BridgedCluster(processes, cleanup, *PORTS[port], *settings).start("u1")
        self.peer = cleanup.enter_context(contextlib.closing(wire.Peer(self.cluster, "u1")))
        self.home = self.cluster.homes["u1"]
        self.filtered = port in FILTERED
        self.delivery = REDIRECT if port == "af_xdp" else PASS
        if self.filtered:
            self.action = cleanup.enter_context(contextlib.closing(Program(self.home))).action
        (link,) = json.loads(self.home.run("ip", "-json", "link", "show", "data0"))
        self.ethernet = Ether(src="02:00:00:00:00:01", dst=link["address"])
        with self.cluster.homes["t1"].entered():
            self.cable = cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
        self.cable.bind(("data0", 0))
        self.round = 0

    def packet(self, datagram, udp=None, **ip):
        ip = {"src": self.peer.host, "dst": self.peer.target[0], **ip}
        return IP(**ip) / UDP(**{"sport": wire.DATA_PORT, "dport": wire.DATA_PORT, **(udp or {})}) / datagram

    def frame(self, datagram, **fields):
        return self.ethernet / self.packet(datagram, **fields)

    def transmit(self, *frames):
        for frame in frames:
            self.cable.send(bytes(frame))

    def counters(self):
        return self.cluster.node("u1")["counters"]

    def next_prepare(self):
        self.round += 1
        return self.peer.prepare(self.round)

    def await_promise(self):
        assert self.peer.answer(wire.PROMISE, round=self.round) == self.peer.ballot(self.round) + bytes(8)

    @contextlib.contextmanager
    def dropping(self, **expected):
        """These drop counters rise by exactly this much, and no other does."""

        def drops():
            return Counter({name: count for name, count in self.counters().items() if "dropped" in name})

        before = drops()
        yield
        with contextlib.suppress(AssertionError):
            eventually(lambda: drops() - before == expected, 10)
        assert drops() - before == expected


def flipped(data, bit):
    return data[: bit // 8] + bytes([data[bit // 8] ^ 1 << bit % 8]) + data[bit // 8 + 1 :]


def with_any_body(datagram):
    return datagram[: wire.HEADER_BYTES] + os.urandom(len(datagram) - wire.HEADER_BYTES)


@pytest.mark.parametrize("port", FILTERED)
def test_the_program_gives_each_frame_its_verdict(processes, cleanup, port):
    bench = Bench(processes, cleanup, port)
    peer, action = bench.peer, bench.action
    options = [IPOption_Router_Alert(), *[IPOption_NOP()] * 36]
    with bench.dropping():
        assert action(bench.frame(peer.signal())) == bench.delivery
        assert action(bench.frame(peer.signal(), options=options)) == bench.delivery
        assert action(bytes(bench.frame(peer.signal())) + bytes(9)) == bench.delivery
        for tags in (Dot1Q(vlan=7), Dot1AD(vlan=8) / Dot1Q(vlan=7)):
            assert action(bench.ethernet / tags / bench.packet(peer.signal())) == PASS
        others = [bench.ethernet / ARP(psrc=peer.host, hwsrc="02:00:00:00:00:01", pdst=peer.target[0])]
        others.append(bench.ethernet / IP(src=peer.host, dst=peer.target[0]) / TCP(dport=wire.DATA_PORT))
        others += [bench.frame(b"junk", udp={"dport": 7401}), bench.frame(b"junk", dst="198.18.0.99")]
        others += [bench.ethernet / piece for piece in fragment(bench.packet(bytes(100)), 48)]
        assert {action(frame) for frame in others} == {PASS}
    assert bench.counters()["xdp_ip_fragments"] == 3

    good = peer.signal()
    with bench.dropping(xdp_dropped_malformed=8, xdp_dropped_unknown_link=32, xdp_dropped_forged=280):
        assert {action(bench.frame(flipped(good, bit))) for bit in range(8 * wire.HEADER_BYTES)} == {DROP}
    with bench.dropping(xdp_dropped_forged=3):
        forged = flipped(good, 300)
        assert action(bench.frame(forged, options=options)) == DROP
        assert action(bench.ethernet / Dot1Q(vlan=7) / bench.packet(forged)) == DROP
        assert action(bench.ethernet / Dot1AD(vlan=8) / Dot1Q(vlan=7) / bench.packet(forged)) == DROP

    whole = bytes(bench.frame(good))
    lies = [bench.frame(good[:size]) for size in range(wire.HEADER_BYTES + wire.TAG_BYTES)]
    lies += [whole[:size] for size in range(len(whole) - len(good), len(whole))]
    lies += [bench.frame(good, udp={"len": len(good) + 9}), bench.frame(good, len=20 + len(good))]
    lies += [bench.frame(peer.outgoing.seal(b"", kind=wire.ACCEPT, sequence=wire.SIGNAL | 500))]
    lies += [bench.frame(peer.outgoing.seal(b"", kind=wire.COMMIT, sequence=500))]
    with bench.dropping(xdp_dropped_malformed=len(lies)):
        assert {action(frame) for frame in lies} == {DROP}

    with bench.dropping(xdp_dropped_replayed=3):
        assert [action(whole), action(whole), action(bench.frame(with_any_body(good)))] == [bench.delivery, DROP, DROP]
        assert {action(bench.frame(peer.signal())) for _ in range(64)} == {bench.delivery}
        assert action(whole) == DROP
    with bench.cluster.hub.entered():
        table = sherd("status", "--cluster", bench.cluster.folder).stdout.splitlines()
    heading = next(index for index, line in enumerate(table) if line.startswith("XDP"))
    shown = dict(zip(table[heading].split(), table[heading + 1].split(), strict=True))
    assert (shown["XDP"], shown["FORGED"], shown["REPLAYED"]) == ("u1", "283", "3")


@pytest.mark.parametrize("port", PORTS)
def test_a_live_node_answers_what_is_whole_and_counts_the_rest(processes, cleanup, port):
    bench = Bench(processes, cleanup, port)
    peer = bench.peer
    early = "xdp_" if bench.filtered else ""
    wrappings = [
        lambda datagram: [bench.frame(datagram)],
        lambda datagram: [bench.frame(datagram, options=[IPOption_NOP()] * 8)],
        lambda datagram: [bench.ethernet / Dot1Q(vlan=0, prio=5) / bench.packet(datagram)],
        lambda datagram: [bench.ethernet / piece for piece in fragment(bench.packet(datagram, id=9), 32)[::-1]],
    ]
    for wrap in wrappings:
        # Only the kernel can put IP fragments together, so the node itself must check those.
        where = "" if wrap is wrappings[-1] else early
        good = bench.next_prepare()
        bad = [good[:55], flipped(good, 0), flipped(good, 50), flipped(good, 200)]
        counts = {"malformed": 2, "unknown_link": 1, "forged": 1, "replayed": 1}
        with bench.dropping(**{f"{where}dropped_{why}": count for why, count in counts.items()}):
            bench.transmit(*(frame for datagram in (*bad, good, good) for frame in wrap(datagram)))
            bench.await_promise()

    # The filter cannot see behind the header.
    with bench.dropping(dropped_forged=3):
        bench.transmit(
            *map(bench.frame, [with_any_body(peer.prepare(90)), peer.prepare(91)[:-1], peer.prepare(92) + b"!"])
        )
    assert bench.cluster.node("u1")["promised"]["round"] == bench.round

    share = os.urandom(3000)
    with bench.dropping():
        fragments = peer.accept(bench.round, 1, share)
        peer.send(*fragments[::-1])
        vote = peer.answer(wire.ACCEPTED, round=bench.round, slot=1)
    assert struct.unpack_from("<14s8x8xIQQ", vote) == (peer.ballot(bench.round), 1, 1, 1)
    with bench.dropping(dropped_forged=50):
        (late,) = peer.accept(bench.round, 2, b"its header gets there first, again and again")
        peer.send(*(with_any_body(late) for _ in range(50)), late)
        peer.answer(wire.ACCEPTED, round=bench.round, slot=2)
    if bench.filtered:
        assert DROP in {bench.action(frame) for frame in [bytes(bench.frame(fragments[0]))] * 500}
    assert any(
        share[1000:1064] in path.read_bytes() or share[1100:1164] in path.read_bytes()
        for path in (bench.cluster.folder / "u1/data").iterdir()
    )


@pytest.mark.parametrize("port", FILTERED)
def test_forgeries_and_replays_leave_a_peer_its_allowance_and_its_own_flood_does_not(processes, cleanup, port):
    bench = Bench(processes, cleanup, port, "data.flood_limit=1000")
    prefix = bytes(bench.frame(bench.peer.signal(), udp={"chksum": 0}))[:42]
    seen = bench.peer.signal()
    assert bench.action(prefix + seen) == bench.delivery
    with bench.dropping(xdp_dropped_forged=10_000, xdp_dropped_replayed=10_000):
        for number in range(10_000):
            bench.action(prefix + seen[:8] + struct.pack("<Q", wire.SIGNAL | 1000 + number) + seen[16:])
            bench.action(prefix + seen)
        bench.peer.send(bench.next_prepare())
        bench.await_promise()

    headers = [seen[:8] + struct.pack("<Q", wire.SIGNAL | 100 + number) + seen[16:32] for number in range(20_000)]
    flood = [prefix + header + bench.peer.outgoing.siphash(header) + seen[40:] for header in headers]
    actions = [bench.action(frame) for frame in flood]
    assert DROP not in actions[:4000]
    assert 0 < actions.count(DROP) == bench.counters()["xdp_dropped_flood"]


@pytest.mark.parametrize("port", FILTERED)
def test_a_stale_accept_is_dropped_but_never_for_good(processes, cleanup, port):
    bench = Bench(processes, cleanup, port)
    peer = bench.peer
    # The header hides the round from the filter, which so takes this peer for a leader that another has deposed.
    peer.send(peer.signal(wire.PREPARE, peer.ballot(5), round=0))
    peer.answer(wire.PROMISE, round=5)
    (stale,) = peer.accept(4, 1, b"share")
    with bench.dropping(xdp_dropped_stale=1):
        peer.send(stale)
    received = bench.counters()["datagrams_received"]
    eventually(lambda: peer.send(stale) or bench.counters()["datagrams_received"] > received)
    assert peer.answer(wire.REJECT, round=5) == peer.ballot(5)


@pytest.mark.parametrize("port", FILTERED)
def test_the_program_leaves_with_a_killed_node_and_old_keys_with_it(processes, cleanup, port):
    cluster = BridgedCluster(processes, cleanup, *PORTS[port]).start("u1")
    with contextlib.closing(wire.Peer(cluster, "u1")) as peer:
        old = peer.signal()
    assert attached_program(cluster.homes["u1"]) is not None
    eventually(lambda: cluster.node("u1")["links"] == [])
    with cluster.homes["t1"].entered(), socket.socket(type=socket.SOCK_DGRAM) as sender:
        before = cluster.node("u1")["counters"]["xdp_dropped_unknown_link"]
        eventually(
            lambda: (
                sender.sendto(old, peer.target) and cluster.node("u1")["counters"]["xdp_dropped_unknown_link"] > before
            )
        )
    processes.kill("u1")
    eventually(lambda: attached_program(cluster.homes["u1"]) is None)
    cleanup.enter_context(contextlib.closing(wire.Peer(cluster.start("u1"), "u1")))


@contextlib.contextmanager
def capturing(cluster):
    """Yields a list that fills with every frame that enters the bridge."""
    frames, done = [], threading.Event()
    with cluster.hub.entered():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(EVERY_PROTOCOL))
    tap.setsockopt(socket.SOL_SOCKET, 33, 1 << 27)  # SO_RCVBUFFORCE
    tap.settimeout(0.1)

    def listen():
        while True:
            try:
                frame, (_, _, direction, *_) = tap.recvfrom(1 << 17)
            except TimeoutError:
                if done.is_set():
                    return
                continue
            if direction != socket.PACKET_OUTGOING:
                frames.append(frame)

    listener = threading.Thread(target=listen)
    listener.start()
    try:
        yield frames
    finally:
        cluster.processes.kill(*cluster.processes.running)
        done.set()
        listener.join()
        _, missed = struct.unpack("II", tap.getsockopt(263, 6, 8))  # SOL_PACKET, PACKET_STATISTICS
        tap.close()
    assert missed == 0


@pytest.mark.parametrize("port", ["af_xdp", "bare udp"])
def test_a_capture_of_all_traffic_holds_no_plaintext(processes, cleanup, port):
    cluster = BridgedCluster(processes, cleanup, *PORTS[port], "storage.snapshot_after=64KiB")
    secret, canary = b"nobody may see this", b"sent in the clear"
    values = {secret + b" key": secret * 5000, b"zeros": bytes(100_000)}
    with capturing(cluster) as frames:
        cluster.start(*cluster.names[:-1])
        for name in cluster.trusted:
            with cluster.homes[name].entered(), await_serving(cluster.resp_port(name)) as client:
                assert client.mset(values) and client.mget(values) == list(values.values())
        # The last node is repaired, and a trusted one rebuilds its keyspace from shares.
        processes.kill("t2")
        cluster.start("t2", cluster.names[-1]).await_caught_up()
        with cluster.homes["t1"].entered(), socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(canary, (cluster.hosts["u1"], 9))
        eventually(lambda: any(canary in frame for frame in frames))

    assert [frame for frame in frames if secret[:8] in frame or bytes(64) in frame] == []
    carried, kinds = Counter(), set()
    for packet in (Ether(frame) for frame in frames):
        if TCP in packet:
            carried["control"] += len(packet)
        elif UDP in packet and packet.dport == wire.DATA_PORT:
            carried["data"] += len(packet)
            kinds.add(wire.Clear(bytes(packet[UDP].payload)).kind)
    assert carried["data"] > 1_000_000 and carried["control"] > 400_000
    assert kinds >= {wire.PREPARE, wire.PROMISE, wire.COMMIT, wire.ACCEPTED, wire.ACCEPT, wire.PLAIN}


def test_a_leader_that_prunes_votes_serves_writes_and_reads(processes, cleanup):
    cluster = BridgedCluster(processes, cleanup, "af_xdp", "data.prune_votes=true").start()
    leader = eventually(lambda: cluster.status()["leader"])
    with cluster.homes[leader].entered(), await_serving(cluster.resp_port(leader)) as client:
        total = 0

        def prunes():
            nonlocal total
            run("redis-benchmark", "-p", cluster.resp_port(leader), "-c", 16, "-n", 2000, "incr", "n")
            total += 2000
            assert client.get("n") == b"%d" % total
            return sum(node["counters"]["xdp_pruned"] for node in cluster.status()["nodes"])

        eventually(prunes, 60)
    cluster.await_caught_up()


def test_the_flood_benchmark_runs_and_every_kind_of_port_serves_through_it(cleanup):
    command = [sys.executable, ROOT / "perf/xdp_filter.py", "--short"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    rows = {cells[1]: cells[2:] for cells in (re.split(r" ?\| ?", line) for line in done.stdout.splitlines() if line)}
    for port in ("udp", "udp, filtered", "af_xdp, unfiltered", "af_xdp"):
        _, _, _, writes, *_ = rows[port]
        assert int(writes.replace(",", "")) > 0
    assert "One client's writes a second" in rows
