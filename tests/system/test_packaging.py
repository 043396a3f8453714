"""What the .deb holds. scripts/test-package installs it on a fresh Debian."""

import os
import re
import shutil
import socket
import subprocess

import pytest
from harness import BUILD, ROOT, Cluster

XDP = {"CAP_BPF", "CAP_PERFMON", "CAP_NET_ADMIN"}
CAPABILITIES = {"": set(), "-pci": set(), "-filter": XDP, "-af_xdp": XDP | {"CAP_NET_RAW", "CAP_IPC_LOCK"}}


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    root = tmp_path_factory.mktemp("package")
    run("dpkg-deb", "--raw-extract", run(ROOT / "scripts/package", "--build", BUILD).stdout.strip(), root)
    yield root
    shutil.rmtree(root)


def test_the_package_names_its_libraries_and_drivers_and_its_programs_run(unpacked):
    depends = re.search("^Depends: (.*)", (unpacked / "DEBIAN/control").read_text(), re.MULTILINE)[1]
    assert all(name in depends for name in ("libssl", "liburing", "librte-net-af-xdp"))
    for program in ("sherd", "sherd-node"):
        assert run(unpacked / "usr/bin" / program, "--version").stdout.startswith(program)
    assert (unpacked / "usr/share/sherd/alerts.yml").exists() and (
        unpacked / "usr/share/doc/sherd/operations.md"
    ).exists()


def test_the_package_has_what_a_program_needs_to_build_against_libsherd(unpacked):
    (description,) = unpacked.glob("usr/lib/*/pkgconfig/sherd.pc")
    assert description.read_text().startswith("prefix=/usr\n")
    assert (description.parents[1] / "libsherd.so").resolve().name.startswith("libsherd.so.1.")
    assert (unpacked / "usr/include/sherd.h").exists() and (unpacked / "usr/share/doc/sherd/examples/tally.c").exists()
    assert "ldconfig" in (unpacked / "DEBIAN/triggers").read_text()


def test_the_installed_command_finds_and_preloads_the_sqlite_shim(unpacked, cluster):
    database = cluster.processes.folder / "packaged.db"
    where = ("--cluster", cluster.folder, "--name", "packaged", "--db", database)
    script = 'echo "$LD_PRELOAD" && sqlite3 "$0" "pragma sherd_lag"'
    done = run(unpacked / "usr/bin/sherd", "sqlite", "run", *where, "--", "sh", "-c", script, database)
    assert done.stdout.split() == [str(unpacked / "usr/lib/sherd/libsherd-sqlite.so"), "0"]


@pytest.mark.parametrize("kind", CAPABILITIES)
def test_each_unit_is_valid_and_hardened_and_has_only_its_ports_capabilities(unpacked, tmp_path, kind):
    text = (unpacked / f"usr/lib/systemd/system/sherd-node{kind}@.service").read_text()
    settings = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
    assert (settings["Type"], settings["User"]) == ("notify", "sherd")
    assert (
        set(settings["CapabilityBoundingSet"].split())
        == set(settings["AmbientCapabilities"].split())
        == CAPABILITIES[kind]
    )
    assert settings["SystemCallFilter"].startswith("@system-service")
    unit = tmp_path / "sherd-node@t1.service"
    unit.write_text(text.replace("=/usr/bin/sherd-node", f"={unpacked}/usr/bin/sherd-node"))
    assert str(tmp_path) not in run("systemd-analyze", "verify", "--man=no", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=30", unit)


def test_a_node_tells_its_supervisor_when_it_is_up_and_when_it_stops(processes):
    cluster = Cluster(processes)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as supervisor:
        supervisor.bind(str(processes.folder / "notify"))
        supervisor.settimeout(30)
        processes.start("t1", *cluster.command("t1"), env=os.environ | {"NOTIFY_SOCKET": supervisor.getsockname()})
        assert supervisor.recv(100) == b"READY=1"
        assert cluster.node("t1")["up"]
        assert processes.stop("t1") == 0
        assert supervisor.recv(100) == b"STOPPING=1"


def test_every_command_has_a_man_page_that_renders(unpacked):
    pages = {page.name.removesuffix(".1.gz"): page for page in (unpacked / "usr/share/man/man1").iterdir()}
    assert {"sherd", "sherd-node", "sherd-member", "sherd-snapshot-restore", "sherd-bench-line-rate"} <= pages.keys()
    rendered = {}
    for name, page in pages.items():
        done = run("sh", "-c", 'zcat "$0" | groff -man -ww -Tascii -P-cbou -rLL=300n', page)
        assert done.stderr == "" and "EXAMPLE" in done.stdout
        rendered[name] = done.stdout
    assert re.search(r"--provider LABEL\s+Who hosts it", rendered["sherd-member-add"])
    assert "sherd member add [OPTIONS] NAME" in rendered["sherd-member-add"]


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("sherd re", ["reshare", "recover"]),
        ("sherd member re", ["replace", "remove", "reformat"]),
        ("sherd init c --checking q", ["quorum"]),
        ("sherd member add u5 --pr", ["--provider", "--prepare"]),
        ("sherd dev --net a", ["auto", "af_xdp"]),
        ("sherd-node --c", ["--config"]),
        ("sherd config check ho", []),
    ],
)
def test_bash_completes_commands_flags_and_choices(unpacked, line, offers):
    words = line.split()
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sherd "$1" "${@: -1}" "${@: -2:1}"'
    script += '; echo "${COMPREPLY[@]}"'
    assert (
        run("bash", "-c", script, unpacked / "usr/share/bash-completion/completions/sherd", *words).stdout.split()
        == offers
    )


def test_zsh_completes_commands(unpacked):
    script = '_describe() { print -l -- ${(P)2} }; words=(sherd member ""); CURRENT=3; try() { source $1 }; try $0'
    lines = run("zsh", "-fc", script, unpacked / "usr/share/zsh/vendor-completions/_sherd").stdout.splitlines()
    assert [line.split(":")[0] for line in lines] == ["add", "replace", "remove", "list", "pardon", "reformat"]
