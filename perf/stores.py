"""Sherd, etcd and Redis as sets of processes that a benchmark can kill one by one, on loopback or on hosts of its own.

Without an etcd on PATH, Debian's etcd-server package is unpacked into build/etcd/. That installs no service.
"""

import contextlib
import functools
import http.client
import json
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import lab

PROBE_PATIENCE_SECONDS = 0.5

Address = tuple[str, int]


@dataclass(frozen=True)
class Host:
    ip: str = "127.0.0.1"
    # Processes and sockets that are made inside this belong to the host.
    entered: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext


LOOPBACK = Host()


class Members:
    """Processes that can be killed and started again. None outlives the thread that started it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.commands: dict[str, tuple[Host, list[str]]] = {}
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def start(self, name: str) -> None:
        host, command = self.commands[name]
        with host.entered(), (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen([*lab.TIED, *command], stdout=log, stderr=log)

    def kill(self, name: str) -> None:
        process = self.running.pop(name)
        process.kill()
        process.wait()

    def check_alive(self) -> None:
        for name, process in self.running.items():
            if process.poll() is not None:
                said = (self.folder / f"{name}.log").read_text(errors="replace")[-1000:]
                raise SystemExit(f"{name} ended by itself, with status {process.returncode}:\n{said}")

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
    addresses: dict[str, Address]

    def leader(self, settled: bool = True) -> str | None:
        """If settled, None unless every member is up and has caught up."""

    def write(self, name: str) -> bool: ...

    def describe(self) -> Any:
        """What the running store says that it is."""


def redis_write(address: Address, password: str | None = None) -> bool:
    commands = [f"AUTH {password}"] * bool(password) + ["SET key value"]
    with contextlib.suppress(OSError), socket.create_connection(address, PROBE_PATIENCE_SECONDS) as client:
        client.sendall("".join(f"{command}\r\n" for command in commands).encode())
        with client.makefile("rb") as replies:
            return all(replies.readline() == b"+OK\r\n" for _ in commands)
    return False


class Sherd:
    def __init__(self, folder: Path, layout: Sequence[str] = (), hosts: Sequence[Host] = ()) -> None:
        """The layout is flags of `sherd init`. Off loopback a node demands a password."""
        self.folder = folder
        base = lab.free_ports()
        init = [str(lab.BUILD / "sherd"), "init", str(folder), "--base-port", str(base), *layout]
        subprocess.run(init if hosts else [*init, "--no-password"], stdout=subprocess.DEVNULL, check=True)
        self.metrics_port = base + 16
        self.password_file = folder / "password" if hosts else None
        names = sorted(path.parent.name for path in folder.glob("*/node.toml"))
        homes = dict(zip(names, hosts or [LOOPBACK] * len(names), strict=True))
        self.members = Members(folder)
        self.addresses: dict[str, Address] = {}
        # Neither peer has TLS for its clients.
        moves = {'tls = "auto"': 'tls = "waived"'}
        for index, (name, host) in enumerate(homes.items()):
            node = [str(lab.BUILD / "sherd-node"), "--config", str(folder / name / "node.toml")]
            self.members.commands[name] = (host, node)
            if name.startswith("t"):
                self.addresses[name] = (host.ip, base + index)
            moves |= {
                f'"127.0.0.1:{base + index + step}"': f'"{host.ip}:{base + index + step}"' for step in (0, 32, 64)
            }
        for path in (*folder.glob("*/node.toml"), folder / "admin/cluster.toml"):
            path.write_text(functools.reduce(lambda text, move: text.replace(*move), moves.items(), path.read_text()))

    def status(self) -> Any:
        command = [str(lab.BUILD / "sherd"), "status", "--cluster", str(self.folder), "--json"]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    def floor(self) -> int:
        """Of t1, on loopback. Each `sherd status` would take the cores from the cluster for tens of milliseconds."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.metrics_port, timeout=60)) as node:
            node.request("GET", "/metrics")
            return int(re.findall(rb"^sherd_floor_slot (\d+)", node.getresponse().read(), re.MULTILINE)[0])

    def leader(self, settled: bool = True) -> str | None:
        status = self.status()
        level = len({node.get("committed") for node in status["nodes"]}) == 1
        return str(status["leader"]) if status["leader"] and (level or not settled) else None

    def write(self, name: str) -> bool:
        return redis_write(self.addresses[name], self.password_file.read_text().strip() if self.password_file else None)

    def describe(self) -> Any:
        status = self.status()
        nodes = [{key: node[key] for key in ("name", "trusted", "store_only")} for node in status["nodes"]]
        return {**status["cluster"], "nodes": nodes}

    def campaigns(self) -> int:
        return sum(node["counters"]["campaigns"] for node in self.status()["nodes"])


class Etcd:
    def __init__(self, program: str, folder: Path, options: Sequence[str] = (), hosts: Sequence[Host] = ()) -> None:
        base = lab.free_ports()
        homes = {f"e{number}": host for number, host in enumerate(hosts or [LOOPBACK] * 5)}
        self.addresses = {name: (host.ip, base + number) for number, (name, host) in enumerate(homes.items())}
        peers = {name: f"http://{ip}:{port + 10}" for name, (ip, port) in self.addresses.items()}
        everyone = ",".join(f"{name}={url}" for name, url in peers.items())
        self.members = Members(folder)
        for name, (ip, port) in self.addresses.items():
            command = [program, f"--name={name}", f"--data-dir={folder / name}", f"--initial-cluster={everyone}"]
            command += [f"--{flag}-peer-urls={peers[name]}" for flag in ("listen", "initial-advertise")]
            command += [f"--{flag}-client-urls=http://{ip}:{port}" for flag in ("listen", "advertise")]
            self.members.commands[name] = (homes[name], [*command, *options])

    def post(self, name: str, path: str, body: dict[str, str]) -> Any:
        """None on any failure."""
        client = http.client.HTTPConnection(*self.addresses[name], timeout=PROBE_PATIENCE_SECONDS)
        with contextlib.suppress(OSError, http.client.HTTPException), contextlib.closing(client):
            client.request("POST", path, json.dumps(body))
            response = client.getresponse()
            return json.load(response) if response.status == http.client.OK else None
        return None

    def reports(self) -> dict[str, Any]:
        """From the members that answer."""
        return {name: said for name in self.addresses if (said := self.post(name, "/v3/maintenance/status", {}))}

    def leader(self, settled: bool = True) -> str | None:
        reports = self.reports()
        indexes = {said.get(key) for said in reports.values() for key in ("raftIndex", "raftAppliedIndex")}
        if settled and (len(reports) < len(self.addresses) or len(indexes) != 1):
            return None
        return next((name for name, said in reports.items() if said.get("leader") == said["header"]["member_id"]), None)

    def write(self, name: str) -> bool:
        return self.post(name, "/v3/kv/put", {"key": "a2V5", "value": "dmFsdWU="}) is not None

    def describe(self) -> Any:
        return {"versions": {name: said["version"] for name, said in self.reports().items()}}


class Redis:
    def __init__(self, folder: Path, host: Host = LOOPBACK) -> None:
        port = lab.free_ports()
        self.addresses = {"redis": (host.ip, port)}
        command = ["redis-server", "--bind", host.ip, "--port", str(port), "--dir", str(folder), *lab.DURABLE_REDIS]
        # A host other than loopback is a private namespace.
        command += ["--protected-mode", "no"] * (host != LOOPBACK)
        self.members = Members(folder)
        self.members.commands["redis"] = (host, command)

    def leader(self, settled: bool = True) -> str | None:
        return "redis" if not settled or self.write("redis") else None

    def write(self, name: str) -> bool:
        return redis_write(self.addresses[name])

    def describe(self) -> Any:
        return {"version": subprocess.check_output(["redis-server", "--version"], text=True).strip()}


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


def wait_for(store: Store, what: str, condition: Callable[[], object]) -> Any:
    deadline = time.monotonic() + 60
    while not (result := condition()):
        store.members.check_alive()
        if time.monotonic() > deadline:
            raise SystemExit(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def settled_leader(store: Store, rest_seconds: float = 0) -> str:
    """Waits until writes succeed, rests, and waits until every member has caught up."""
    for name in store.addresses:
        wait_for(store, f"a write through {name}", functools.partial(store.write, name))
    time.sleep(rest_seconds)
    return str(wait_for(store, "a leader", store.leader))
