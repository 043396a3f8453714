"""Data ports in private network namespaces, joined by veth and a bridge that can lose datagrams.

Only the data ports enter the namespaces, as under `sherd dev`. Clients and control connections stay on loopback.
"""

import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/system"))
from namespaces import SUBNET, Namespace, lack_of_privilege

__all__ = ["Bridge", "lack_of_privilege"]

# What `sherd init` and `sherd dev` choose.
MTU = {"udp": 1500, "af_xdp": 3000}


class Bridge:
    def __init__(self, cleanup: contextlib.ExitStack, names: Sequence[str], driver: str) -> None:
        self.hub = cleanup.enter_context(contextlib.closing(Namespace()))
        # For each node, its `--set` flags.
        self.flags: dict[str, list[str]] = {}
        # One segment at a time, or the kernel would carry a run of datagrams across as one, to be lost as one.
        shape = f"mtu {MTU[driver]} numrxqueues 1 numtxqueues 1 gso_max_segs 1"
        self.hub.run("ip", *f"link add hub mtu {MTU[driver]} up type bridge stp_state 0 mcast_snooping 0".split())
        with self.hub.entered(), contextlib.suppress(OSError):
            Path("/proc/sys/net/bridge/bridge-nf-call-iptables").write_text("0")
        for number, name in enumerate(names, 1):
            home = cleanup.enter_context(contextlib.closing(Namespace()))
            pair = f"link add {name} {shape} master hub up type veth peer data0 {shape} netns {home.path}"
            self.hub.run("ip", *pair.split())
            home.run("ip", "-batch", "-", given=f"address add {SUBNET}.{number}/24 dev data0\nlink set data0 up")
            settings = [f"driver={driver}", f"address={SUBNET}.{number}:7400", f"mtu={MTU[driver]}"]
            settings += [f"network_namespace={home.path}", *["device=data0"] * (driver == "af_xdp")]
            self.flags[name] = [word for setting in settings for word in ("--set", f"data.{setting}")]

    def lose(self, percent: int) -> None:
        """From now on, each datagram in either direction is lost with that chance. At zero the work is the same."""
        rule = f"ip protocol udp counter numgen random mod 100 < {percent} counter drop"
        chain = f"chain forward {{\ntype filter hook forward priority 0\n{rule}\n}}"
        self.hub.run("nft", "-f", "-", given=f"flush ruleset\ntable bridge loss {{\n{chain}\n}}\n")

    def counts(self) -> tuple[int, int]:
        """The datagrams seen, and lost, since lose()."""
        listing = json.loads(self.hub.run("nft", "--json", "list", "table", "bridge", "loss"))["nftables"]
        steps = [step for item in listing if "rule" in item for step in item["rule"]["expr"]]
        seen, lost = (step["counter"]["packets"] for step in steps if "counter" in step)
        return seen, lost
