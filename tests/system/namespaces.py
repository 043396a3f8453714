"""A cluster whose nodes each have a network namespace, joined by a bridge in one more, where nftables drops packets.

The namespaces have no names: the kernel removes them with the last process or descriptor, however the test ends.
The filter is on the bridge because XDP takes a node's datagrams before its own netfilter would see them.
"""

import contextlib
import ctypes
import json
import os
import socket
import subprocess

from harness import Cluster

CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000
OWN_NETWORK = "/proc/thread-self/ns/net"
# Set aside for benchmarks, though no route leads out of these namespaces.
SUBNET = "198.18.0"


def system_call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")


def run(*command, given=""):
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def lack_of_privilege():
    """Why this process cannot make namespaces, or None."""
    if os.geteuid() != 0:
        return "needs root, to make namespaces and mounts"
    done = subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, text=True)
    return f"needs the right to make namespaces: {done.stderr.strip()}" if done.returncode != 0 else None


@contextlib.contextmanager
def returning_home():
    with open(OWN_NETWORK) as home:
        try:
            yield
        finally:
            system_call("setns", home.fileno(), CLONE_NEWNET)


class Namespace:
    def __init__(self):
        with returning_home():
            system_call("unshare", CLONE_NEWNET)
            self.descriptor = os.open(OWN_NETWORK, os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self.descriptor}"

    def close(self):
        os.close(self.descriptor)

    @contextlib.contextmanager
    def entered(self):
        """For the calling thread, and the sockets and processes that it makes meanwhile."""
        with returning_home():
            system_call("setns", self.descriptor, CLONE_NEWNET)
            yield

    def run(self, *command, given=""):
        with self.entered():
            return run(*command, given=given)


class BridgedCluster(Cluster):
    """Clients reach a node on its own loopback, and `sherd status` from the bridge, so no fault hides a node."""

    def __init__(self, processes, cleanup, driver, *settings, flags=()):
        super().__init__(processes, *flags)
        self.hub = cleanup.enter_context(contextlib.closing(Namespace()))
        self.homes = {name: cleanup.enter_context(contextlib.closing(Namespace())) for name in self.names}
        self.hosts = {name: f"{SUBNET}.{number}" for number, name in enumerate(self.names, 1)}
        self.trusted = [name for name in self.names if name.startswith("t")]
        self.wire()

        admin = self.folder / "admin/cluster.toml"
        moves = []
        for name, host in self.hosts.items():
            port = self.control_port(name)
            admin.write_text(admin.read_text().replace(f"127.0.0.1:{port}", f"{host}:{port}"))
            moves.append(f"member.{name}.control={host}:{port}")
        for name, host in self.hosts.items():
            self.settings[name] = [*moves, f"data.address={host}:7400", f"data.driver={driver}"]
            self.settings[name] += ["data.device=data0"] * (driver == "af_xdp")
            self.settings[name] += [each for each in settings if name in self.trusted or not each.startswith("resp.")]

    def wire(self):
        queues = "numrxqueues 1 numtxqueues 1"
        commands = ["link add hub up type bridge stp_state 0 mcast_snooping 0", f"address add {SUBNET}.254/24 dev hub"]
        for name, home in self.homes.items():
            commands.append(f"link add {name} {queues} master hub up type veth peer data0 {queues} netns {home.path}")
        self.hub.run("ip", "-batch", "-", given="\n".join(commands))
        for name, home in self.homes.items():
            commands = [f"address add {self.hosts[name]}/24 dev data0", "link set lo up", "link set data0 up"]
            home.run("ip", "-batch", "-", given="\n".join(commands))

    def start(self, *names):
        for name in names or self.names:
            with self.homes[name].entered():
                self.processes.start(name, "setpriv", "--pdeathsig", "KILL", *self.command(name))
        return self

    def status(self):
        with self.hub.entered():
            return super().status()

    def dial(self, name):
        with self.homes[name].entered():
            return socket.create_connection(("127.0.0.1", self.resp_port(name)), 20)

    def drop(self, *matches):
        """Until heal(), the bridge drops what any of these nftables expressions matches."""
        rules = "".join(f"{match} counter drop\n" for match in matches)
        chain = f"chain forward {{\ntype filter hook forward priority 0\n{rules}}}"
        self.hub.run("nft", "-f", "-", given=f"table bridge faults {{\n{chain}\n}}\n")

    def between(self, senders, receivers, protocol):
        sources, targets = (", ".join(self.hosts[name] for name in names) for names in (senders, receivers))
        return f"ip saddr {{ {sources} }} ip daddr {{ {targets} }} ip protocol {protocol}"

    def dropped(self):
        """Packets, for each expression."""
        listing = json.loads(self.hub.run("nft", "--json", "list", "table", "bridge", "faults"))["nftables"]
        steps = [step for item in listing if "rule" in item for step in item["rule"]["expr"]]
        return [step["counter"]["packets"] for step in steps if "counter" in step]

    def heal(self):
        self.hub.run("nft", "delete", "table", "bridge", "faults")
