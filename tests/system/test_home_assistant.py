"""Home Assistant, unmodified, loses its home and gets its history back.

It installs 600 MB into .cache the first time, so it needs SHERD_TEST_HOME_ASSISTANT=1. Everything runs in a network
namespace that has only loopback, since Home Assistant looks up routes to the outside however it is configured.
"""

import contextlib
import json
import os
import shutil
import subprocess
import urllib.parse
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Cluster, eventually, free_base_port, sherd
from namespaces import Namespace, lack_of_privilege
from sqlite_lab import Database

pytestmark = pytest.mark.skipif(
    not os.environ.get("SHERD_TEST_HOME_ASSISTANT"), reason="set SHERD_TEST_HOME_ASSISTANT=1"
)
REQUIREMENTS = ROOT / "tests/home-assistant-requirements.txt"
SENSOR = "sensor.hall_temperature"
# Without default_config there is no discovery, no cloud and no update check.
CONFIGURATION = """
http:
  server_host: 127.0.0.1
  server_port: {port}
recorder:
  commit_interval: 1
history:
"""


@pytest.fixture(scope="module")
def hass():
    venv = ROOT / ".cache/home-assistant"
    installed = venv / REQUIREMENTS.name
    if not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        python = shutil.which("python3.11")
        assert python, "Home Assistant 2024.3 needs python3.11 on PATH"
        subprocess.run([python, "-m", "venv", "--clear", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-deps", "-r", REQUIREMENTS], check=True)
        shutil.copy(REQUIREMENTS, installed)
    return venv / "bin/hass"


@pytest.fixture
def only_loopback(hass):
    if reason := lack_of_privilege():
        pytest.skip(reason)
    with contextlib.closing(Namespace()) as namespace, namespace.entered():
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        yield


class Home:
    """A fresh installation, with a first user."""

    def __init__(self, hass, cluster_folder, folder, flags, cleanup):
        folder.mkdir()
        port = free_base_port()
        (folder / "configuration.yaml").write_text(CONFIGURATION.format(port=port))
        self.url, self.token = f"http://127.0.0.1:{port}/", ""
        self.base = cleanup.enter_context(contextlib.closing(Database(cluster_folder, folder, "home")))
        self.base.path = folder / "home-assistant_v2.db"
        self.program = self.base.start(self.base.command(hass, "--config", folder, "--skip-pip", flags=flags))
        eventually(self.is_up, 180)

        user = {"name": "Tester", "username": "tester", "password": os.urandom(8).hex(), "language": "en"}
        code = self.call("api/onboarding/users", json.dumps(user | {"client_id": self.url}))["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code, "client_id": self.url}
        self.token = self.call("auth/token", urllib.parse.urlencode(grant))["access_token"]
        eventually(lambda: self.call("api/config")["state"] == "RUNNING", 180)
        assert not self.call("api/config")["recovery_mode"]

    def is_up(self):
        assert self.program.process.poll() is None
        with contextlib.suppress(OSError):
            return self.call("api/onboarding")

    def call(self, path, body=None):
        request = urllib.request.Request(self.url + path, body and body.encode())
        request.add_header("Authorization", f"Bearer {self.token}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=60) as response:
            return json.load(response)

    def record(self, readings):
        for reading in readings:
            self.call(f"api/states/{SENSOR}", json.dumps({"state": reading}))

    def history(self):
        since = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
        found = self.call(f"api/history/period/{since}?filter_entity_id={SENSOR}")
        return [change["state"] for changes in found for change in changes]


def local_addresses():
    """Of every socket in this namespace, as the kernel prints them."""
    tables = [Path("/proc/thread-self/net", name) for name in ("tcp", "udp", "tcp6", "udp6")]
    lines = [line for table in tables if table.exists() for line in table.read_text().splitlines()[1:]]
    return {line.split()[1].split(":")[0] for line in lines}


@pytest.mark.parametrize("flags", [(), ("--async",)])
def test_the_history_survives_the_loss_of_the_home(hass, only_loopback, processes, flags):
    cluster = Cluster(processes, password=True).start()
    cluster.client().close()
    readings = [f"{18 + step / 10:.1f}" for step in range(50)]
    with contextlib.ExitStack() as cleanup:
        home = Home(hass, cluster.folder, processes.folder / "home", flags, cleanup)
        home.record(readings)
        eventually(lambda: home.history() == readings)
        assert local_addresses() == {"0100007F"}
        assert not {"zeroconf", "ssdp", "dhcp", "cloud", "bluetooth"} & set(home.call("api/config")["components"])
        if flags:
            eventually(lambda: home.base.status()["lag_bytes"] == 0)
        assert "sherd:" not in home.program.said()
        home.program.kill()

    kit = shutil.copy(cluster.folder / "recovery-kit", processes.folder)
    processes.kill("t1", "t2")
    for lost in (home.base.folder, *(cluster.folder / name for name in ("t1", "t2", "admin", "authority"))):
        shutil.rmtree(lost)

    site = processes.folder / "new-site"
    done = sherd("recover", "--kit", kit, "--out", site, "--base-port", free_base_port())
    assert done.returncode == 0, done.stderr
    processes.start("recovered", BUILD / "sherd-node", "--config", site / "node.toml")
    with contextlib.ExitStack() as cleanup:
        home = Home(hass, site, processes.folder / "new home", flags, cleanup)
        assert home.history() == readings
        home.record(["30.0"])
        eventually(lambda: home.history() == [*readings, "30.0"])
        home.program.process.terminate()
        assert home.program.process.wait(120) == 0
        assert home.base.replicated("select count(*) from states where state = '30.0'") == [(1,)]
        assert len(home.base.generations()) == 1 and not list(home.base.folder.glob("*corrupt*"))
