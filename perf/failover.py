"""Times how long writes stop after kill -9 of the leader, for Sherd and for etcd by turns, both with default settings.
Then puts Sherd under full load and counts its elections.

Without an etcd on PATH, Debian's etcd-server package is unpacked into build/etcd/. That installs no service.
"""

import argparse
import contextlib
import functools
import http.client
import json
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import lab

BAR = 0.3
# A write that reaches etcd before it has a new leader hangs for seconds. So a fresh one starts this often, for both.
PROBE_SECONDS = 0.005
PROBE_PATIENCE_SECONDS = 0.5


class Members:
    """Processes that can be killed and started again."""

    def __init__(self, commands: dict[str, list[str]]) -> None:
        self.commands = commands
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str) -> None:
        self.running[name] = subprocess.Popen(self.commands[name], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def kill(self, name: str) -> None:
        process = self.running.pop(name)
        process.kill()
        process.wait()

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        try:
            for name in self.commands:
                self.start(name)
            yield
        finally:
            for name in list(self.running):
                self.kill(name)


class Store(Protocol):
    members: Members
    # The members that take writes.
    ports: dict[str, int]

    def leader(self) -> str | None:
        """None unless every member is up and has caught up."""

    def write(self, name: str) -> bool: ...


class Sherd:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        base = lab.free_ports()
        init = [str(lab.BUILD / "sherd"), "init", str(folder), "--base-port", str(base), "--no-password"]
        subprocess.run(init, stdout=subprocess.DEVNULL, check=True)
        node = [str(lab.BUILD / "sherd-node"), "--config"]
        self.members = Members({path.parent.name: [*node, str(path)] for path in folder.glob("*/node.toml")})
        self.ports = {"t1": base, "t2": base + 1}

    def status(self) -> Any:
        command = [str(lab.BUILD / "sherd"), "status", "--cluster", str(self.folder), "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    def leader(self) -> str | None:
        status = self.status()
        settled = len({node.get("committed") for node in status["nodes"]}) == 1
        return str(status["leader"]) if settled and status["leader"] else None

    def write(self, name: str) -> bool:
        address = ("127.0.0.1", self.ports[name])
        with contextlib.suppress(OSError), socket.create_connection(address, PROBE_PATIENCE_SECONDS) as client:
            client.sendall(b"SET key value\r\n")
            return client.recv(5) == b"+OK\r\n"
        return False

    def campaigns(self) -> int:
        return sum(node["counters"]["campaigns"] for node in self.status()["nodes"])


class Etcd:
    def __init__(self, program: str, folder: Path) -> None:
        base = lab.free_ports()
        self.ports = {f"e{number}": base + number for number in range(5)}
        peers = {name: f"http://127.0.0.1:{port + 10}" for name, port in self.ports.items()}
        everyone = ",".join(f"{name}={url}" for name, url in peers.items())
        commands = {}
        for name, port in self.ports.items():
            commands[name] = [program, f"--name={name}", f"--data-dir={folder / name}", f"--initial-cluster={everyone}"]
            commands[name] += [f"--{flag}-peer-urls={peers[name]}" for flag in ("listen", "initial-advertise")]
            commands[name] += [f"--{flag}-client-urls=http://127.0.0.1:{port}" for flag in ("listen", "advertise")]
        self.members = Members(commands)

    def post(self, name: str, path: str, body: dict[str, str]) -> Any:
        """None on any failure."""
        client = http.client.HTTPConnection("127.0.0.1", self.ports[name], timeout=PROBE_PATIENCE_SECONDS)
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(client):
            client.request("POST", path, json.dumps(body))
            response = client.getresponse()
            return json.load(response) if response.status == http.client.OK else None
        return None

    def leader(self) -> str | None:
        reports = {name: self.post(name, "/v3/maintenance/status", {}) for name in self.ports}
        if None in reports.values() or len({report.get("raftIndex") for report in reports.values()}) != 1:
            return None
        return next((name for name, said in reports.items() if said.get("leader") == said["header"]["member_id"]), None)

    def write(self, name: str) -> bool:
        return self.post(name, "/v3/kv/put", {"key": "a2V5", "value": "dmFsdWU="}) is not None


def find_etcd() -> str:
    folder = lab.BUILD / "etcd"
    program = shutil.which("etcd") or str(folder / "usr/bin/etcd")
    if not Path(program).exists():
        print(f"Unpacking Debian's etcd-server into {folder}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as downloads:
            try:
                subprocess.run(["apt-get", "download", "etcd-server"], cwd=downloads, capture_output=True, check=True)
                subprocess.run(["dpkg-deb", "--extract", next(Path(downloads).glob("*.deb")), folder], check=True)
            except (OSError, subprocess.CalledProcessError) as error:
                raise SystemExit(f"cannot fetch etcd ({error}); run apt-get update, or put etcd on PATH") from None
    return program


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.05)


def settled_leader(store: Store) -> str:
    for name in store.ports:
        wait_for(f"a write through {name}", functools.partial(store.write, name))
    # A member that has just started is not in the state of one that has run for days.
    time.sleep(2)
    wait_for("a leader", store.leader)
    return store.leader() or settled_leader(store)


def failover_seconds(store: Store) -> float:
    leader = settled_leader(store)
    survivor = next(name for name in store.ports if name != leader)
    acknowledged: list[float] = []

    def probe() -> None:
        if store.write(survivor):
            acknowledged.append(time.monotonic())

    with ThreadPoolExecutor(round(2 * PROBE_PATIENCE_SECONDS / PROBE_SECONDS)) as pool:
        killed = time.monotonic()
        store.members.kill(leader)
        while not acknowledged:
            if time.monotonic() > killed + 60:
                raise SystemExit(f"no write through {survivor} within a minute of killing {leader}")
            pool.submit(probe)
            time.sleep(PROBE_SECONDS)
    store.members.start(leader)
    return min(acknowledged) - killed


def elections_under_load(sherd: Sherd, seconds: float) -> int:
    port = sherd.ports[settled_leader(sherd)]
    before = sherd.campaigns()
    writes, began = 0, time.monotonic()
    while time.monotonic() < began + seconds:
        options = f"-p {port} -t set -d 50 -c 50 -P 64 -r 100000 -n 1280000 -q"
        subprocess.run(["redis-benchmark", *options.split()], stdout=subprocess.DEVNULL, timeout=600, check=True)
        writes += 1_280_000
    elapsed, elections = time.monotonic() - began, sherd.campaigns() - before
    print(f"Elections in {elapsed:.0f} s at {writes / elapsed:,.0f} writes a second: {elections} (the bar is none)")
    return elections


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--load-seconds", type=float, default=60)
    options = parser.parse_args()
    if options.rounds < 1 or options.load_seconds <= 0:
        parser.error("--rounds and --load-seconds must be above zero")
    if not (lab.BUILD / "sherd-node").exists():
        parser.error("there is no build/sherd-node; run scripts/test first")
    program = find_etcd()

    with tempfile.TemporaryDirectory(prefix="sherd-perf-") as folder:
        sherd = Sherd(Path(folder, "sherd"))
        with sherd.members.started():
            settled_leader(sherd)
            etcd = Etcd(program, Path(folder))
            with etcd.members.started():
                rounds = [(failover_seconds(sherd), failover_seconds(etcd)) for _ in range(options.rounds)]
            print("| Until writes resume, in ms | Median | Least | Most |\n|---|---|---|---|")
            medians = []
            for name, times in zip(("Sherd, 2+4", "etcd, five members"), zip(*rounds, strict=True), strict=True):
                medians.append(statistics.median(times))
                print(f"| {name} | {medians[-1] * 1e3:.0f} | {min(times) * 1e3:.0f} | {max(times) * 1e3:.0f} |")
            ratio = medians[0] / medians[1]
            print(f"\nRatio of the medians: {ratio:.3f} (the bar is {BAR})", flush=True)
            elections = elections_under_load(sherd, options.load_seconds)
    return 0 if ratio <= BAR and elections == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
