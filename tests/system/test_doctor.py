"""`sherd doctor` on this host, beside real nodes, and on networks made of namespaces."""

import contextlib
import ctypes
import errno
import json
import os
import platform
import shutil
import socket
import struct
import subprocess
import sys
import tempfile

import pytest
from harness import BUILD, ROOT, Cluster, eventually, sherd
from namespaces import Namespace, lack_of_privilege, run

HOSTS = ROOT / "tests/fixtures/hosts"
SMALL = ("--trusted", 1, "--untrusted", 4)
# An answer never takes this long, so a test that gets one does not depend on the machine's load.
PATIENT = ("--timeout", "30s")
# Even root then has only what a file's mode gives its owner.
UNPRIVILEGED = ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()
needs_root = pytest.mark.skipif(lack_of_privilege() is not None, reason=lack_of_privilege() or "")


class Report:
    def __init__(self, *arguments, wrapper=(), **options):
        command = [*wrapper, BUILD / "sherd", "doctor", "--json", *arguments]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120, **options)
        assert done.stderr == ""
        whole = json.loads(done.stdout)
        self.checks, self.nics, self.passed = whole["checks"], whole["nics"], whole["passed"]
        self.failed = [each["check"] for each in self.checks if each["result"] == "failed"]
        assert done.returncode == (0 if self.passed else 1)
        assert "--strict" in arguments or self.passed == (self.failed == [])
        assert all(each["fix"] for each in self.checks if each["result"] in ("warning", "failed"))
        assert not any("$USER" in (each["fix"] or "") for each in self.checks)
        run("bash", "-n", given="\n".join(each["fix"] or "" for each in self.checks))

    def results(self, check):
        return [each["result"] for each in self.checks if each["check"] == check]

    def one(self, check, result, words=""):
        [found] = [c for c in self.checks if (c["check"], c["result"]) == (check, result) and words in c["detail"]]
        return found


def settings(*each):
    return [word for setting in each for word in ("--set", setting)]


def examine(cluster, name, *arguments, **options):
    return Report("--config", cluster.folder / name / "node.toml", *arguments, **options)


def start(cluster, *names):
    cluster.start(*names)
    eventually(lambda: all("up: control" in cluster.processes.log(name) for name in names))


def files_in(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in [folder, *folder.rglob("*")]}


def has_unnamed_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600))
    except OSError as error:
        assert error.errno == errno.EOPNOTSUPP
        return False
    return True


def sandbox(system_call, action):
    """For preexec_fn: seccomp answers that call with that action."""

    def enter():
        load_number, jump_if_equal, give = 0x20, 0x15, 0x06
        steps = [(load_number, 0, 0, 0), (jump_if_equal, 0, 1, system_call)]
        steps += [(give, 0, 0, action), (give, 0, 0, 0x7FFF0000)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        no_new_privileges, seccomp, prctl = 38, 22, ctypes.CDLL(None).prctl
        assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
        assert prctl(seccomp, 2, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0

    return enter


@pytest.fixture
def laid_out(processes):
    return Cluster(processes, *SMALL)


@pytest.fixture
def namespace():
    with contextlib.ExitStack() as cleanup:
        yield lambda: cleanup.enter_context(contextlib.closing(Namespace()))


def ip(home, *commands):
    home.run("ip", "-batch", "-", given="\n".join(commands))


def test_the_host_is_checked_in_general_and_its_capture_gives_the_same_findings(tmp_path):
    live = Report()
    assert {"cpu", "cores", "iommu", "hugepages", "locked memory", "xdp", "io_uring"} < {
        c["check"] for c in live.checks
    }
    assert live.passed
    (tmp_path / "capture").write_text(sherd("doctor", "--capture").stdout)
    captured = Report("--from", tmp_path / "capture")
    steady = ("cpu", "cores", "iommu", "locked memory", "xdp", "io_uring")
    assert [c for c in captured.checks if c["check"] in steady] == [c for c in live.checks if c["check"] in steady]


def test_a_node_is_checked_against_the_capture_of_another_host(laid_out):
    pci = settings("data.driver=pci", "data.device=b1:00.0", "data.address=198.51.100.9:7400", "cores.dataplane=5")
    ready = examine(laid_out, "t1", *pci, "--from", HOSTS / "composed-server.txt", "--strict")
    assert ready.passed
    assert [ready.results(check) for check in ("binding", "sync", "peer")] == [["ok"], ["skipped"], ["skipped"]]
    assert examine(laid_out, "t1", *pci, "--from", HOSTS / "recorded-virtual-machine.txt").failed == ["device", "cores"]


def test_strict_makes_a_warning_stop_a_script():
    bond = ("--from", HOSTS / "composed-server.txt", "--device", "bond0")
    assert Report(*bond).passed
    assert not Report(*bond, "--strict").passed
    table = sherd("doctor", *bond).stdout
    assert "WARNING  bond0 carries the default route on bond0.10" in table
    assert table.endswith("0 failures, 1 warning.\n")


def test_bad_input_is_named(laid_out, tmp_path):
    for usage in (["--device", ""], ["--config", ""], ["--set", "a.b=c"], ["--timeout", "3"], ["--capture", "--json"]):
        assert sherd("doctor", *usage).returncode == 2
    done = sherd("doctor", "--json", "--from", ROOT / "LICENSE")
    assert done.returncode == 1
    assert "sherd doctor --capture" in done.stderr
    assert json.loads(done.stdout)["passed"] is False
    assert Report("--config", tmp_path / "missing.toml").failed == ["config"]
    missing = Report("--folder", tmp_path / "missing")
    assert missing.failed == ["sync"]
    assert missing.one("sync", "failed")["fix"].startswith("sherd doctor --folder ")
    examine(laid_out, "u1", "--set", "data.drvier=udp").one("config", "failed", "Did you mean driver?")
    (tmp_path / "empty").mkdir()
    unmounted = examine(laid_out, "u1", "--offline", "--set", f"node.data_folder={tmp_path}/empty")
    unmounted.one("sync", "failed", "is empty")


def test_it_passes_beside_a_running_cluster_and_breaks_no_session(cluster):
    cluster.client().set("key", "value")
    eventually(lambda: all(cluster.processes.log(name).count("connected to") == 5 for name in ("t1", "t2")))
    for name, peers in (("t1", 5), ("u1", 2)):
        report = examine(cluster, name, *PATIENT)
        assert report.passed
        assert report.results("peer") == ["ok"] * peers
        report.one("config", "ok", "is running")
        report.one("path mtu", "ok", "1500 bytes reach 127.0.0.1")
    assert cluster.client().get("key") == b"value"
    assert [name for name in cluster.names if "connected again" in cluster.processes.log(name)] == []


def test_it_leaves_the_cluster_folder_as_it_was(laid_out):
    before = files_in(laid_out.folder)
    report = examine(laid_out, "t1", "--offline")
    assert report.passed
    [sync] = [each for each in report.checks if each["check"] == "sync"]
    if run("stat", "--file-system", "--format=%T", laid_out.folder).strip() in ("tmpfs", "ramfs"):
        assert "is in memory" in sync["detail"]
    else:
        assert ("the median of" if has_unnamed_files(laid_out.folder.parent) else "no unnamed files") in sync["detail"]
    assert "running" not in report.one("config", "ok")["detail"]
    assert files_in(laid_out.folder) == before


def test_each_kind_of_wrong_peer_is_told_apart(laid_out, processes, tmp_path):
    # u3 is of another cluster, and u2 and u4 are not started.
    start(laid_out, "u1")
    other = tmp_path / "other"
    assert sherd("init", other, "--base-port", laid_out.base_port, "--no-password", *SMALL).returncode == 0
    processes.start("stranger", BUILD / "sherd-node", "--config", other / "u3/node.toml")
    eventually(lambda: "up: control" in processes.log("stranger"))

    report = examine(laid_out, "t1", "--set", "member.u4.provider=elsewhere", *PATIENT)
    report.one("peer", "failed", "tables of u1 and t1 differ")
    report.one("peer", "failed", "not from this cluster's authority")
    refused = report.one("peer", "failed", f"u4 at 127.0.0.1:{laid_out.control_port('u4')}: Connection refused")
    assert refused["fix"].startswith("sherd-node --config u4/node.toml")
    first, second = (f"127.0.0.1:{laid_out.control_port(name)}" for name in ("u1", "u2"))
    swapped = settings(f"member.u1.control={second}", f"member.u2.control={first}")
    examine(laid_out, "t1", *swapped, *PATIENT).one("peer", "failed", f"u2 at {first}: u1 (untrusted) answers there")


def test_a_silent_peer_is_only_a_warning_to_a_node_that_never_dials(laid_out):
    with socket.create_server(("127.0.0.1", laid_out.control_port("t1"))):
        report = examine(laid_out, "u1", "--timeout", "100ms")
    assert report.passed
    report.one("peer", "warning", "no answer within 100ms")


def test_bad_certificates_are_named_and_the_fixes_work(laid_out, tmp_path):
    home = laid_out.folder / "u1"
    [authority_key] = [key for key in laid_out.folder.rglob("*.key") if key.stem == "ca"]

    def apply(finding):
        fix = finding["fix"].replace("ROOT_KEY", f"'{authority_key}'")
        run("bash", "-c", fix.replace("CLUSTER_FOLDER", str(tmp_path / "copy")))
        assert examine(laid_out, "u1", "--offline").results("certificates") == ["ok"]

    def finding(result, words):
        return examine(laid_out, "u1", "--offline").one("certificates", result, words)

    shutil.copytree(home, tmp_path / "copy/u1", ignore=shutil.ignore_patterns("data"))
    shutil.copy(laid_out.folder / "u2/node.key", home)
    apply(finding("failed", "is not the key of u1's certificate"))
    shutil.copy(home / "recovery-root.crt", home / "ca.crt")
    apply(finding("failed", "both the authority and the recovery root"))
    (home / "node.key").chmod(0o644)
    apply(finding("warning", "open to every user"))
    for days, result, words in ((-1, "failed", "expired"), (5, "warning", "expires within")):
        request = run("openssl", "req", "-new", "-key", home / "node.key", "-subj", "/OU=untrusted/CN=u1")
        signer = ("-CA", home / "ca.crt", "-CAkey", authority_key)
        (home / "node.crt").write_text(run("openssl", "x509", "-req", *signer, "-days", days, given=request))
        apply(finding(result, words))
        (home / "ca.crt").write_text(
            run("openssl", "x509", "-in", home / "ca.crt", "-key", authority_key, "-days", days)
        )
        apply(finding(result, words))
    shutil.copy(laid_out.folder / "u2/node.crt", home)
    examine(laid_out, "u1", "--offline").one("config", "failed", "belongs to u2")


def test_only_the_credentials_that_cannot_be_read_are_to_change_hands(laid_out):
    key = laid_out.folder / "u1/node.key"
    key.chmod(0)
    fix = examine(laid_out, "u1", "--offline", wrapper=UNPRIVILEGED).one("certificates", "failed")["fix"]
    assert fix.startswith(f"sudo chown {os.geteuid()} '{key}'  #")


def test_only_the_data_folder_is_to_move_and_not_as_printed_nor_under_a_running_node(laid_out, processes, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        data = shutil.move(laid_out.folder / "u1/data", memory)
        laid_out.settings["u1"] = [f"node.data_folder={data}"]

        def fix(*more):
            report = examine(laid_out, "u1", "--offline", *settings(*laid_out.settings["u1"]), *more)
            return report.one("sync", "warning", "is in memory")["fix"]

        def succeeds(command):
            return subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True).returncode == 0

        assert fix("--folder", memory).startswith("sherd doctor --folder ")
        move = fix()
        assert fix("--folder", data) == move
        assert not succeeds(move)
        (tmp_path / "ssd").mkdir()
        start(laid_out, "u1")
        assert not succeeds(move.replace("FOLDER_ON_AN_SSD", "ssd"))
        processes.stop("u1")
        assert succeeds(move.replace("FOLDER_ON_AN_SSD", "ssd"))
        assert (os.listdir(memory), os.listdir(tmp_path / "ssd")) == ([], ["data"])


def test_a_sandbox_that_forbids_io_uring_is_noticed():
    io_uring_setup, refuse = 425, 0x50000 | errno.EPERM
    Report(preexec_fn=sandbox(io_uring_setup, refuse)).one("io_uring", "warning", "Operation not permitted")


@needs_root
@pytest.mark.parametrize("method", ["raw ping", "ping socket", "udp"])
@pytest.mark.parametrize("version", [4, 6])
def test_a_narrow_link_beyond_a_router_is_found(laid_out, namespace, version, method):
    near, router, far = namespace(), namespace(), namespace()
    # Otherwise it cannot ask for its neighbours until its link-local addresses are a second or two old.
    router.run("sh", "-c", "echo 0 > /proc/sys/net/ipv6/conf/default/accept_dad")
    host = {4: "198.18.{}.{}", 6: "2001:db8:{}::{}"}[version].format
    mask = {4: "/24", 6: "/64 nodad"}[version]
    for side, (home, mtu) in enumerate(((near, 3000), (far, 1400)), 1):
        ip(router, f"link add side{side} mtu {mtu} up type veth peer data0 mtu {mtu} netns {home.path}")
        ip(router, f"address add {host(side, 2)}{mask} dev side{side}")
        ip(home, "link set lo up", "link set data0 up", f"address add {host(side, 1)}{mask} dev data0")
        ip(home, f"route add default via {host(side, 2)}")
    router.run("sh", "-c", "echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv6/conf/all/forwarding")
    far.run("sh", "-c", "echo 0 | tee /proc/sys/net/ipv4/icmp_ratelimit /proc/sys/net/ipv6/icmp/ratelimit")
    if method == "ping socket":
        near.run("sh", "-c", "echo 0 0 > /proc/sys/net/ipv4/ping_group_range")
    wrapper = () if method == "raw ping" else ("setpriv", "--bounding-set=-net_raw")
    here, there = ({4: "{}", 6: "[{}]"}[version].format(host(side, 1)) for side in (1, 2))
    moves = settings(f"member.u1.control={here}:7411", f"data.address={here}:7400", f"member.t1.control={there}:7411")

    def path(mtu, *arguments):
        with near.entered():
            return examine(laid_out, "u1", *moves, "--set", f"data.mtu={mtu}", *arguments, wrapper=wrapper)

    path(1400, *PATIENT).one("path mtu", "ok", "1400 bytes reach")
    narrow = path(1401, *PATIENT)
    assert narrow.failed == ["path mtu"]
    assert narrow.one("path mtu", "failed", "carries 1400")["fix"].endswith("--set data.mtu=1400")


@needs_root
def test_a_path_that_drops_large_packets_silently_is_found(laid_out, namespace):
    near, far = namespace(), namespace()
    ip(near, f"link add data0 mtu 3000 up type veth peer data0 mtu 3000 netns {far.path}")
    for number, home in enumerate((near, far), 1):
        ip(home, "link set lo up", "link set data0 up", f"address add 198.18.0.{number}/24 dev data0")
    moves = ["member.u1.control=198.18.0.1:7411", "member.t1.control=198.18.0.2:7411", "data.address=198.18.0.1:7400"]

    def path(*drops, more=()):
        rules = "".join(f"{match} drop\n" for match in drops)
        chain = f"chain input {{\ntype filter hook input priority 0\n{rules}}}"
        far.run("nft", "-f", "-", given=f"flush ruleset\ntable ip faults {{\n{chain}\n}}\n")
        with near.entered():
            return examine(laid_out, "u1", *settings(*moves, "data.mtu=3000", *more), "--timeout", "300ms")

    assert path("ip length > 2222").one("path mtu", "failed", "carries 2222 and drops")["fix"].endswith("mtu=2222")
    path("ip protocol icmp").one("path mtu", "ok")
    path("ip protocol icmp", "ip length > 2222").one("path mtu", "failed", "carries less and drops")
    path("ip protocol { icmp, udp }").one("path mtu", "warning", "answers no probe")
    path("ip length > 2900", more=["data.address=127.0.0.1:7400"]).one("path mtu", "warning", "may take another way")


@needs_root
def test_what_an_interface_carries_is_found_in_the_kernel(laid_out, processes, namespace, tmp_path):
    home, client = namespace(), namespace()
    names = ["routed", "tabled", "port22", "daemon", "login", "control", "private"]
    for number, name in enumerate(names, 1):
        ip(home, f"link add {name} up type veth peer {name} netns {client.path}")
        ip(client, f"link set {name} up", f"address add 198.18.{number}.2/24 dev {name}")
        if name != "routed":
            ip(home, f"address add 198.18.{number}.1/24 dev {name}")
    ip(
        home,
        "link add bridge0 up type bridge",
        "link set routed master bridge0",
        "address add 198.18.1.1/24 dev bridge0",
    )
    ip(home, "route add default via 198.18.1.2", "route add default via 198.18.2.2 table 7")
    # A server is known by its process's name, which is that of the link that it was started through.
    (tmp_path / "sshd").symlink_to(sys.executable)
    serve = "import socket; s = socket.create_server(('198.18.4.1', 2222)); print('up', flush=True); c = s.accept()[0]"
    with home.entered():
        processes.start("sshd", tmp_path / "sshd", "-S", "-c", serve + "; c.send(b'x'); c.recv(1); s.accept()")
        server = socket.create_server(("::", 22), family=socket.AF_INET6, dualstack_ipv6=True)
    eventually(lambda: "up" in processes.log("sshd"))
    with client.entered():
        first, second = socket.create_connection(("198.18.3.1", 22)), socket.create_connection(("198.18.4.1", 2222))
    with server, first, second, server.accept()[0], home.entered():
        assert second.recv(1) == b"x"
        environment = {**os.environ, "SSH_CONNECTION": "198.18.5.2 50000 198.18.5.1 2200"}
        carries = {nic["interface"]: nic["carries"] for nic in Report(env=environment).nics if nic["interface"]}
        enslaved = Report("--device", "routed")
        assert not Report("--strict", "--device", "private").passed
        ip(home, "address flush dev private scope global")
        Report("--device", "private").one("management", "ok")
        control = examine(laid_out, "u1", "--offline", "--device", "control", "--set", "member.u1.control=198.18.6.1:7")
    assert carries == {
        "bridge0": ["the default route"],
        "tabled": ["the default route"],
        "port22": ["SSH from 198.18.3.2"],
        "daemon": ["SSH from 198.18.4.2"],
        "login": ["SSH from 198.18.5.2"],
        "control": ["the address 198.18.6.1"],
        "private": ["the address 198.18.7.1"],
    }
    enslaved.one("management", "warning", "the default route on bridge0, the traffic of bridge bridge0")
    control.one("management", "warning", "the node's control address")


@needs_root
def test_an_af_xdp_port_is_checked_in_its_namespace_and_no_program_is_attached(laid_out, namespace):
    if "process/af_xdp ok" not in sherd("doctor", "--capture").stdout:
        pytest.skip("needs af_xdp")
    home = namespace()
    ip(home, "link add data0 numrxqueues 1 numtxqueues 1 type veth peer other numrxqueues 1 numtxqueues 1")
    port = ["data.driver=af_xdp", "data.device=data0", "data.address=198.18.0.1:7400", "data.mtu=3000"]
    port.append(f"data.network_namespace={home.path}")

    def report(name="u1", *more, **options):
        return examine(laid_out, name, "--offline", *settings(*port, *more), **options)

    bare = report()
    assert bare.failed == ["interface", "interface", "mtu"]
    for finding in bare.checks:
        if finding["result"] == "failed":
            home.run("bash", "-c", finding["fix"].removeprefix("sudo "))
    report().one("interface", "failed", "has no link")
    ip(home, "link set other mtu 3000 up")
    # No program can be loaded without bpf(), and a link would be gone again by the time that the doctor has exited.
    bpf, kill = {"x86_64": 321, "aarch64": 280}[platform.machine()], 0x80000000
    assert report(preexec_fn=sandbox(bpf, kill)).passed
    report(wrapper=("setpriv", "--bounding-set=-net_raw")).one("xdp", "failed", "lacks CAP_NET_RAW, which")
    report("u1", "data.network_namespace=missing").one("interface", "failed", "cannot open the network namespace")

    laid_out.settings["u1"] = port
    start(laid_out, "u1")
    assert report().passed
    report("u2").one("xdp", "failed", "already has XDP program")
