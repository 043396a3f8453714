"""Nodes that drive a NIC, on DPDK's virtual devices, with a private namespace's kernel at the cable's other end."""

import contextlib
import os
import socket
import struct
from pathlib import Path
from typing import NamedTuple

import pytest
import redis
from harness import Cluster, connect, eventually
from namespaces import SUBNET, BridgedCluster, Namespace, lack_of_privilege

REASON = lack_of_privilege() or (None if os.access("/dev/net/tun", os.W_OK) else "needs /dev/net/tun")
pytestmark = pytest.mark.skipif(REASON is not None, reason=REASON or "")

NODE, PEER = f"{SUBNET}.1", f"{SUBNET}.2"
NODE_MAC, PEER_MAC, BROADCAST = "02:00:00:00:00:01", "02:00:00:00:00:02", "ff:ff:ff:ff:ff:ff"
IPV4, ARP, VLAN, ANY_TYPE = 0x0800, 0x0806, 0x8100, 3
SOL_PACKET, PACKET_AUXDATA, TP_STATUS_VLAN_VALID = 263, 8, 0x10
IP_MTU_DISCOVER, IP_PMTUDISC_DO = 10, 2
CORE = max(os.sched_getaffinity(0))

either_device = pytest.mark.parametrize("device", ["tap", "af_packet"])


def octets(mac):
    return bytes.fromhex(mac.replace(":", ""))


def checksum(data):
    return struct.pack("!H", 0xFFFF - ((int.from_bytes(data + b"\0" * (len(data) % 2)) - 1) % 0xFFFF + 1))


def echo(kind, number, contents):
    rest = struct.pack("!HH", 0x5348, number) + contents
    return bytes([kind, 0]) + checksum(bytes([kind, 0]) + rest) + rest


def ip_packet(source, target, protocol, contents):
    start = struct.pack("!BBHHHBB", 0x45, 0, 20 + len(contents), 0, 0x4000, 64, protocol)
    hosts = socket.inet_aton(source) + socket.inet_aton(target)
    return start + checksum(start + hosts) + hosts + contents


def arp(operation, sender_mac, sender, target_mac, target):
    ends = octets(sender_mac) + socket.inet_aton(sender) + octets(target_mac) + socket.inet_aton(target)
    return struct.pack("!HHBBH", 1, IPV4, 6, 4, operation) + ends


def arp_request(sender_mac, sender, target):
    return arp(1, sender_mac, sender, "00:00:00:00:00:00", target)


class Frame(NamedTuple):
    target: str
    vlan: int | None
    type: int
    contents: bytes


class Sniffer:
    """A packet socket on every interface of a namespace. The kernel gives it a frame's tag apart."""

    def __init__(self, namespace, cleanup):
        with namespace.entered():
            self.socket = cleanup.enter_context(
                socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ANY_TYPE))
            )
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.socket.setblocking(False)
        self.seen = []

    def arrivals(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                frame, notes, _, (_, _, direction, _, _) = self.socket.recvmsg(65536, 256)
                status, *_, tag, _ = struct.unpack("IIIHHHH", notes[0][2])
                if direction != socket.PACKET_OUTGOING:
                    vlan = tag if status & TP_STATUS_VLAN_VALID else None
                    self.seen.append(Frame(frame[:6].hex(":"), vlan, int.from_bytes(frame[12:14]), frame[14:]))
        return self.seen

    def count(self, target, vlan, kind, contents):
        """Frames may be padded."""
        return sum(
            frame[:3] == (target, vlan, kind) and frame.contents.startswith(contents) for frame in self.arrivals()
        )

    def send(self, target, vlan, kind, contents):
        tag = b"" if vlan is None else struct.pack("!HH", VLAN, vlan)
        self.socket.sendto(octets(target) + octets(PEER_MAC) + tag + struct.pack("!H", kind) + contents, ("e0", 0))


def ip(namespace, *commands):
    return namespace.run("ip", "-batch", "-", given="\n".join(commands))


class LoneNode:
    """u1 by itself. Its cable ends at the interface e0 of `peer`."""

    def __init__(self, processes, cleanup, device, *settings, mtu=1500, through=()):
        self.processes = processes
        self.peer, own = (cleanup.enter_context(contextlib.closing(Namespace())) for _ in range(2))
        self.sniffer = Sniffer(self.peer, cleanup)
        if device == "tap":
            port = [f"data.device=net_tap0,iface=e0,mac={NODE_MAC}", f"data.network_namespace={self.peer.path}"]
        else:
            port = ["data.device=net_af_packet0,iface=e0", f"data.network_namespace={own.path}"]
            ip(own, f"link add e0 address {NODE_MAC} mtu {mtu} up type veth peer e0 mtu {mtu} netns {self.peer.path}")
            ip(self.peer, "link set e0 up")
        port += ["data.driver=vdev", f"data.address={NODE}:7400", f"data.mtu={mtu}"]
        command = Cluster(processes).command("u1", *port, *settings)
        processes.start("u1", *through, "setpriv", "--pdeathsig", "KILL", *command)
        self.await_log("link is up")
        ip(self.peer, f"link set e0 address {PEER_MAC}", f"address add {PEER}/24 dev e0")

    def log(self):
        return self.processes.log("u1")

    def await_log(self, text, times=1):
        eventually(lambda: self.log().count(text) == times)

    def announcements(self, vlan=None):
        return self.sniffer.count(BROADCAST, vlan, ARP, arp_request(NODE_MAC, NODE, NODE))

    def ping(self, size):
        """Through the kernel's stack, which first has to find the node by ARP."""
        contents = os.urandom(size)
        with self.peer.entered(), socket.socket(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_ICMP) as pinger:
            pinger.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO)
            pinger.settimeout(30)
            pinger.sendto(echo(8, 1, contents), (NODE, 0))
            reply, (sender, _) = pinger.recvfrom(65536)
        assert (sender, reply[20:]) == (NODE, echo(0, 1, contents))


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.mark.parametrize(
    ("device", "mtu", "offloads"), [("tap", 1500, "true"), ("tap", 1500, "false"), ("af_packet", 9000, "true")]
)
def test_a_node_answers_pings_and_announces_itself_after_each_flap(processes, cleanup, device, mtu, offloads):
    node = LoneNode(processes, cleanup, device, f"data.offloads={offloads}", mtu=mtu)
    assert ("link interrupt" in node.log()) == (device == "tap" and offloads == "true")
    eventually(node.announcements)
    for size in (0, 1, 56, mtu - 28):
        node.ping(size)
    assert NODE_MAC in ip(node.peer, f"neighbour show {NODE}")

    for flap in (1, 2):
        ip(node.peer, "link set e0 down")
        node.await_log("warning: the vdev port's link is down", flap)
        node.sniffer.arrivals().clear()
        ip(node.peer, "link set e0 up")
        node.await_log("link is up", flap + 1)
        eventually(node.announcements)
        node.ping(56)
    assert "also claims" not in node.log()
    assert processes.stop("u1") == 0


@either_device
def test_a_node_speaks_and_listens_on_its_vlan_only(processes, cleanup, device):
    node = LoneNode(processes, cleanup, device, "data.vlan=7")
    eventually(lambda: node.announcements(vlan=7))
    # The last is VLAN 7 with a priority. Frames are answered in order, so its answer comes after any wrong one.
    for number, vlan in enumerate([None, 0, 8, 7, 0xA007]):
        node.sniffer.send(BROADCAST, vlan, ARP, arp_request(PEER_MAC, f"{SUBNET}.{10 + number}", NODE))
        node.sniffer.send(NODE_MAC, vlan, IPV4, ip_packet(PEER, NODE, 1, echo(8, number, b"x" * 1472)))

    def pongs(number):
        return node.sniffer.count(PEER_MAC, 7, IPV4, ip_packet(NODE, PEER, 1, echo(0, number, b"x" * 1472)))

    def arp_replies(number):
        return node.sniffer.count(PEER_MAC, 7, ARP, arp(2, NODE_MAC, NODE, PEER_MAC, f"{SUBNET}.{10 + number}"))

    eventually(lambda: pongs(4))
    assert [pongs(number) for number in range(5)] == [0, 0, 0, 1, 1]
    assert [arp_replies(number) for number in range(5)] == [0, 0, 0, 1, 1]
    assert {frame.vlan for frame in node.sniffer.arrivals() if frame.type in (ARP, IPV4)} == {7}


@pytest.mark.skipif(not Path("/sys/devices/system/node").exists(), reason="needs a kernel with NUMA")
def test_the_log_tells_of_fewer_queues_a_second_owner_and_a_distant_core(processes, cleanup):
    # In a mount namespace of the node's own, the device's NUMA node has other cores.
    cores = processes.folder / "cpulist"
    cores.write_text(f"{CORE + 1}-{CORE + 4}\n")
    script = 'for list in /sys/devices/system/node/*/cpulist; do mount --bind "$0" "$list"; done; exec "$@"'
    through = ("taskset", "--cpu-list", CORE, "unshare", "--mount", "sh", "-c", script, cores)
    node = LoneNode(processes, cleanup, "tap", "data.queues=64", f"cores.dataplane={CORE}", through=through)
    for _ in range(3):
        node.sniffer.send(BROADCAST, None, ARP, arp_request(PEER_MAC, NODE, NODE))
    node.await_log(f"{PEER_MAC} also claims the address {NODE}")
    assert processes.stop("u1") == 0
    assert node.log().count("also claims") == 1
    assert "queues is 64, but virtual device net_tap0 takes only 4" in node.log()
    assert "4 receive queues with RSS" in node.log()
    assert f"set cores.dataplane to one of {CORE + 1}-{CORE + 4}" in node.log()


def test_a_node_that_lacks_hugepages_says_how_to_reserve_them(processes):
    if any(int(count.read_text()) for count in Path("/sys/kernel/mm/hugepages").glob("*/free_hugepages")):
        pytest.skip("this host has free hugepages")
    port = ("data.driver=vdev", "data.device=net_ring0", f"data.address={NODE}:7400")
    assert "vm.nr_hugepages" in Cluster(processes).refusal("u1", *port, "data.eal_arguments=--in-memory")


class NicCluster(BridgedCluster):
    """Only as many nodes run as make a quorum, so a write shows that every one of their data ports works."""

    QUORUM = ("t1", "t2", "u1", "u2")

    def __init__(self, processes, cleanup):
        super().__init__(processes, cleanup, "udp", "resp.request_deadline=1s")
        self.cleanup = cleanup
        self.taps = []

    def data_host(self, name):
        return f"{SUBNET}.{101 + self.names.index(name)}"

    def give_nic(self, name, device, *settings):
        """Its cable ends at the bridge's interface nic-NAME. The control address stays where it was."""
        if device == "tap":
            self.taps.append(name)
            home, device = self.hub, f"net_tap0,iface=nic-{name}"
        else:
            home, device = self.cleanup.enter_context(contextlib.closing(Namespace())), "net_af_packet0,iface=e0"
            ip(self.hub, f"link add nic-{name} gso_max_segs 1 master hub up type veth peer e0 netns {home.path}")
            ip(home, "link set e0 up")
        self.settings[name] += ["data.driver=vdev", f"data.device={device}", f"data.network_namespace={home.path}"]
        self.settings[name] += [f"data.address={self.data_host(name)}:7400", *settings]

    def start_quorum(self):
        self.start(*self.QUORUM)
        for name in self.taps:
            self.await_log(name, "up: control on")
            # The driver gives the kernel's end the port's own address, and a bridge would keep frames for that.
            ip(self.hub, f"link set nic-{name} address 02:00:00:00:01:{self.names.index(name):02x} master hub")

    def await_log(self, name, text, times=1):
        eventually(lambda: self.processes.log(name).count(text) >= times)

    def takes(self, key, value):
        with self.homes["t1"].entered(), contextlib.suppress(redis.RedisError), connect(self.resp_port("t1")) as client:
            return client.set(key, value)
        return False

    def read(self, name, key):
        def value():
            with (
                self.homes[name].entered(),
                contextlib.suppress(redis.RedisError),
                connect(self.resp_port(name)) as client,
            ):
                return client.get(key)

        return eventually(value)


def test_a_cluster_of_every_driver_outlives_flaps_and_runs_with_a_pinned_node(processes, cleanup):
    cluster = NicCluster(processes, cleanup)
    cluster.give_nic("t1", "af_packet", "data.queues=2")
    cluster.settings["t2"] += ["data.driver=af_xdp", "data.device=data0"]
    cluster.give_nic("u1", "tap", "data.queues=4")
    cluster.start_quorum()
    value = os.urandom(300_000)
    eventually(lambda: cluster.takes("first", value))
    for name, kind in zip(cluster.QUORUM, ("vdev", "af_xdp", "vdev", "udp"), strict=True):
        assert f":7400 ({kind})" in processes.log(name)

    for name in ("u1", "t1"):
        ip(cluster.hub, f"link set nic-{name} down")
        cluster.await_log(name, "link is down")
        assert not cluster.takes("while down", name)
        ip(cluster.hub, f"link set nic-{name} up")
        cluster.await_log(name, "link is up", 2)
        eventually(lambda: cluster.takes("after", value))

    processes.kill("t1")
    cluster.settings["t1"].append(f"cores.dataplane={CORE}")
    cluster.start("t1")
    eventually(lambda: cluster.takes("pinned", value))
    threads = [int(task.name) for task in Path(f"/proc/{processes.running['t1'].pid}/task").iterdir()]
    assert {CORE} in map(os.sched_getaffinity, threads)
    assert f"is polled on core {CORE}" in processes.log("t1")
    assert "cores.dataplane to one of" not in processes.log("t1")
    assert [cluster.read("t2", key) for key in ("first", "after", "pinned")] == [value] * 3
    assert processes.stop("t1") == 0


def test_a_cluster_runs_on_a_vlan(processes, cleanup):
    cluster = NicCluster(processes, cleanup)
    for name, device in zip(cluster.QUORUM, ("tap", "af_packet", "tap", "af_packet"), strict=True):
        cluster.give_nic(name, device, "data.vlan=4094")
    cluster.start_quorum()
    eventually(lambda: cluster.takes("key", b"v" * 20_000))

    sniffer = Sniffer(cluster.hub, cleanup)

    def datagrams():
        return [frame for frame in sniffer.arrivals() if frame.type == IPV4 and frame.contents[9] == socket.IPPROTO_UDP]

    def senders():
        return {socket.inet_ntoa(frame.contents[12:16]) for frame in datagrams()}

    eventually(lambda: cluster.takes("key", b"w" * 20_000) and senders() == set(map(cluster.data_host, cluster.QUORUM)))
    assert {frame.vlan for frame in datagrams()} == {4094}
    assert {checksum(frame.contents[:20]) for frame in datagrams()} == {b"\0\0"}


def test_a_node_reports_a_router_that_drops_its_largest_datagrams(processes, cleanup):
    cluster = NicCluster(processes, cleanup)
    far = "198.19.0"
    # The bridge's own namespace routes to u2, over an interface with a smaller MTU.
    ip(cluster.hub, f"link add far mtu 1400 up type veth peer far netns {cluster.homes['u2'].path}")
    ip(cluster.hub, f"address add {far}.254/24 dev far")
    with cluster.hub.entered():
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
    ip(cluster.homes["u2"], f"address add {far}.1/24 dev far", "link set far up")
    cluster.settings["u2"].append(f"data.address={far}.1:7400")
    for name in ("t1", "t2"):
        cluster.give_nic(name, "af_packet", f"data.gateway={SUBNET}.254")
    cluster.start_quorum()
    eventually(lambda: cluster.takes("small", b"v"))
    assert not cluster.takes("large", b"v" * 20_000)
    notice = f"the router {SUBNET}.254 drops datagrams for {far}.1, because the path's MTU is 1400"
    eventually(lambda: notice in processes.log("t1") + processes.log("t2"))
