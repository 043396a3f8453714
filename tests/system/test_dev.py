"""A newcomer's first run."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, await_serving, eventually, free_base_port, sherd

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
FILE = Path("/usr/share/common-licenses/GPL-3")


def children(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def gone(pids):
    return not any(Path(f"/proc/{pid}/exe").exists() for pid in pids)


@pytest.mark.parametrize(
    ("first", "second"),
    [("udp", "udp"), pytest.param("af_xdp", "udp", marks=needs_root), pytest.param("udp", "af_xdp", marks=needs_root)],
)
def test_a_file_survives_killing_everything_and_is_on_no_disk(processes, first, second):
    port, folder = free_base_port(), processes.folder / "dev"
    command = (BUILD / "sherd", "dev", "--dir", folder, "--base-port", port, "--net")
    dev = processes.start("dev", *command, first)
    eventually(lambda: "Ready" in processes.log("dev"))
    assert first in sherd("status", "--cluster", folder).stdout
    stored = subprocess.run(
        ["redis-cli", "-p", str(port), "-x", "set", "file"], input=FILE.read_bytes(), capture_output=True
    )
    assert stored.stdout == b"OK\n"

    nodes = children(dev)
    assert len(nodes) == 6
    processes.kill("dev")
    eventually(lambda: gone(nodes))
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"GNU General Public License" in path.read_bytes()]
    assert sum(path.stat().st_size for path in (folder / "u1").rglob("*")) < 256 << 20

    dev = processes.start("dev", *command, second)
    assert await_serving(port + 1).get("file") == FILE.read_bytes()
    nodes = children(dev)
    assert processes.stop("dev") == 0
    assert gone(nodes)


@needs_root
def test_an_unprivileged_user_gets_kernel_udp_and_is_told_why(processes):
    with tempfile.TemporaryDirectory() as home:
        shutil.chown(home, "nobody")
        for program in ("sherd", "sherd-node"):
            shutil.copy(BUILD / program, home)
        port = free_base_port()
        unprivileged = {"user": "nobody", "group": "nogroup", "extra_groups": [], "cwd": home}
        processes.start("dev", f"{home}/sherd", "dev", "--base-port", port, **unprivileged)
        client = await_serving(port)
        assert client.set("k", b"v" * 3_000_000)
        assert client.strlen("k") == 3_000_000
        assert processes.stop("dev") == 0
        assert "udp" in processes.log("dev")
        assert "root" in processes.log("dev")
