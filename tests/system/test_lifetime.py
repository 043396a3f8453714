"""Years of operation in one run: each node in a network namespace, with Porcupine checking the clients throughout."""

import contextlib
import itertools
import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import BUILD, eventually, sherd
from histories import Clients, assert_linearizable, exchange
from namespaces import SUBNET, Namespace, lack_of_privilege

TRUSTED, UNTRUSTED = ["t1", "t2"], ["u1", "u2", "u3", "u4", "u5"]


class Estate:
    """Hosts on one bridge. The administrator works from the bridge's own namespace."""

    def __init__(self, processes, cleanup):
        self.processes, self.cleanup = processes, cleanup
        self.hub = cleanup.enter_context(contextlib.closing(Namespace()))
        self.hub.run("ip", "-batch", "-", given=f"link add hub up type bridge\naddress add {SUBNET}.254/24 dev hub")
        self.numbers = itertools.count(1)
        self.homes, self.bundles = {}, {}
        self.folder = processes.folder / "site"

    def rent(self, name):
        """A blank host, in place of any that had the name. Returns its address."""
        number = next(self.numbers)
        home = self.homes[name] = self.cleanup.enter_context(contextlib.closing(Namespace()))
        self.hub.run(
            "ip",
            "link",
            "add",
            f"host{number}",
            "master",
            "hub",
            "up",
            "type",
            "veth",
            "peer",
            "eth0",
            "netns",
            home.path,
        )
        home.run(
            "ip", "-batch", "-", given=f"address add {SUBNET}.{number}/24 dev eth0\nlink set lo up\nlink set eth0 up"
        )
        return f"{SUBNET}.{number}"

    def sherd(self, *words):
        with self.hub.entered():
            done = sherd(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def admin(self, *words):
        return self.sherd(*words, "--cluster", self.folder)

    def start(self, name, bundle=None):
        self.bundles[name] = Path(bundle or self.bundles[name])
        with self.homes[name].entered():
            self.processes.start(
                name,
                "setpriv",
                "--pdeathsig",
                "KILL",
                BUILD / "sherd-node",
                "--config",
                self.bundles[name] / "node.toml",
            )

    def replace(self, name, *flags):
        words = ["member", "replace", name, "--control", f"{self.rent(name)}:7411", *flags]
        self.start(name, self.admin(*words, "--prepare")["bundle"])
        return self.admin(*words)

    def await_failures_left(self, count):
        def has_them():
            with self.hub.entered():
                status = json.loads(sherd("status", "--cluster", self.folder, "--json").stdout)
            return status["leader"] and status["cluster"]["failures_left"] == count

        eventually(has_them)

    def dial(self, name):
        with self.homes[name if name in self.processes.running else self.stand_in()].entered():
            return socket.create_connection(("127.0.0.1", 7379), 20)

    def stand_in(self):
        return next((name for name in ("recovered", *TRUSTED) if name in self.processes.running), "t1")


def write_once_each(estate, stopping):
    """The checked clients overwrite their keys. These writes stay, so that the loss of any one shows."""
    acknowledged, numbers = [], itertools.count(1)
    while not stopping.wait(0.05):
        with contextlib.suppress(OSError), estate.dial("t2") as stream:
            while not stopping.wait(0.005):
                number = next(numbers)
                if exchange(stream, "set", f"once:{number}", number)[0] == "ok":
                    acknowledged.append(number)
    return acknowledged


def operate(estate, clients, kit):
    processes = estate.processes

    def await_service():
        now = time.monotonic_ns()
        eventually(lambda: clients.all_served_since(now), 60)

    await_service()
    began = time.monotonic_ns()
    processes.running["former u2"] = processes.running.pop("u2")
    assert estate.replace("u2", "--provider", "another")["erasure_unconfirmed"] == []
    processes.kill("former u2")
    assert estate.admin("quorum", "set", "--threshold", 3)["cluster"]["threshold"] == 3
    estate.admin("credentials", "rotate", "--ca")
    await_service()
    assert [record for record in clients.failures() if record["call"] > began] == []

    for name in [*UNTRUSTED, *TRUSTED]:
        assert processes.stop(name) == 0
        estate.start(name)
        estate.await_failures_left(2)
        await_service()

    processes.kill(*TRUSTED)
    for path in estate.folder.iterdir():
        if not path.name.startswith("u"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    estate.folder = processes.folder / "new site"
    estate.sherd("recover", "--kit", kit, "--out", estate.folder, "--host", estate.rent("recovered"), "--no-password")
    estate.start("recovered", estate.folder)
    await_service()
    estate.await_failures_left(0)

    estate.admin("credentials", "rotate", "--ca")
    for name in TRUSTED:
        estate.replace(name)
    estate.admin("member", "remove", "recovered")
    assert processes.stop("recovered") == 0
    estate.await_failures_left(2)
    await_service()
    processes.kill("u1", "u2")
    await_service()


@pytest.mark.skipif(bool(lack_of_privilege()), reason=str(lack_of_privilege()))
def test_no_acknowledged_write_is_lost_in_a_clusters_whole_life(processes):
    with contextlib.ExitStack() as cleanup:
        estate = Estate(processes, cleanup)
        text = ""
        for name in [*TRUSTED, *UNTRUSTED]:
            host = estate.rent(name)
            text += f'[[node]]\nname = "{name}"\ncontrol = "{host}:7411"\ndata = "{host}:7443"\n'
            text += "trusted = true\n" if name in TRUSTED else f'provider = "{name}"\n'
        (processes.folder / "hosts.toml").write_text(text)
        estate.sherd("init", estate.folder, "--from", processes.folder / "hosts.toml", "--no-password")
        # It stays as it was on the first day.
        kit = (estate.folder / "recovery-kit").rename(processes.folder / "kit")
        for name in [*TRUSTED, *UNTRUSTED]:
            estate.start(name, estate.folder / name)

        stopping = threading.Event()
        with ThreadPoolExecutor() as pool, Clients(TRUSTED, estate.dial, seed=1, each=2) as clients:
            writer = pool.submit(write_once_each, estate, stopping)
            try:
                operate(estate, clients, kit)
            finally:
                stopping.set()
        clients.read_everything()
        assert_linearizable(clients.history)
        with estate.dial("t1") as stream:
            assert len(writer.result()) > 100
            assert [
                number for number in writer.result() if exchange(stream, "get", f"once:{number}", 0) != ("ok", number)
            ] == []
