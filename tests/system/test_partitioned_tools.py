"""Tenants, libsherd's dealer, status, backups and salvage, for the partitioned keyspace."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import socket
import ssl
import stat
import struct
import subprocess
import sys
import tomllib
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import redis
from harness import BUILD, ROOT, Cluster, Processes, await_serving, eventually, free_base_port, sherd
from libsherd import LIBRARY, Dealer, Refused, library, made, vector

HELLO, STATUS_REQUEST, NODE_STATUS, REFUSAL, PARTITIONED = 0, 7, 8, 10, 24
BULLETIN, LISTING = 0, 3
VEIL = 1
PATIENT = 30_000

STRINGS = {b"canary": b"a canary in the coal mine", b"": b"", bytes(range(256)): random.Random(1).randbytes(700_000)}
STRINGS |= {b"key %d" % number: b"value %d" % number for number in range(2000)}
LARGEST = 2**63 - 1


@contextlib.contextmanager
def running(folder, *flags, **options):
    processes = Processes(folder)
    try:
        yield Cluster(processes, *flags, **options).start()
    finally:
        processes.kill(*processes.running)


def bundle_for(cluster, tenant):
    return Path(cluster.admin("tenant", "add", tenant)["folder"])


def dealer_for(cluster, tenant, flags=0):
    return Dealer(bundle_for(cluster, tenant), flags, PATIENT)


def refusal(function, *arguments):
    with pytest.raises(Refused) as caught:
        function(*arguments)
    return str(caught.value)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with running(tmp_path_factory.mktemp("shared"), password=True) as cluster:
        cluster.bundle_of_shop = bundle_for(cluster, "shop")
        yield cluster


@pytest.fixture
def shop(shared):
    with Dealer(shared.bundle_of_shop, timeout=PATIENT) as dealer:
        dealer("DEL", "k", "n")
        yield dealer


class Line:
    """A control stream to one of the cluster's nodes, with those credentials."""

    def __init__(self, cluster, node, credentials):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(cluster.folder / "admin/ca.crt")
        context.load_cert_chain(f"{credentials}.crt", f"{credentials}.key")
        self.tls = context.wrap_socket(socket.create_connection(("127.0.0.1", cluster.control_port(node)), 30))
        self.input = self.tls.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.input.close()
        self.tls.close()

    def tell(self, message):
        self.tls.sendall(struct.pack("<I", len(message)) + message)

    def tell_depot(self, message):
        self.tell(struct.pack("<BI", PARTITIONED, len(message)) + message)

    def greet_as_dealer(self, tenant=b""):
        self.tell_depot(struct.pack("<BB16sI", 1, 0, os.urandom(16), len(tenant)) + tenant)

    def hear(self):
        """None once it is closed."""
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            if size := self.input.read(4):
                return self.input.read(*struct.unpack("<I", size))
        return None

    def hears_from_depot(self, kind):
        while message := self.hear():
            if message[0] == PARTITIONED and message[5] == kind:
                return True
        return False

    def refusal(self):
        message = self.hear()
        assert message[0] == REFUSAL and self.hear() is None
        return message[5:].decode()


def test_a_bundle_holds_one_tenants_credentials_and_is_never_overwritten(shared, processes):
    bundle = shared.bundle_of_shop
    assert sorted(file.name for file in bundle.iterdir()) == ["ca.crt", "nodes", "password", "tenant.crt", "tenant.key"]
    assert all(stat.S_IMODE((bundle / name).stat().st_mode) == 0o600 for name in ("tenant.key", "password"))
    password = (bundle / "password").read_text().strip()
    assert password != shared.options["password"]

    before = {file: file.read_bytes() for file in bundle.iterdir()}
    assert str(bundle) in shared.refused("tenant", "add", "shop", "--out", bundle)
    second = bundle_for(shared, "shop")
    assert {file: file.read_bytes() for file in bundle.iterdir()} == before
    assert (second / "tenant.key").read_bytes() != before[bundle / "tenant.key"]
    for name, reason in (("a b", "no space"), ("x" * 33, "1 to 32"), ("", "1 to 32"), ("../up", "Give --out")):
        assert reason in shared.refused("tenant", "add", name)

    port = free_base_port()
    processes.start("dealer", BUILD / "sherd", "dealer", "--cluster", bundle, "--port", port)
    await_serving(port, password=password).set("through", "the first")
    with Dealer(second, timeout=PATIENT) as again:
        assert again("GET", "through") == b"the first"


def test_tenants_with_the_same_keys_do_not_see_or_overwrite_each_other(shared, shop, processes):
    with dealer_for(shared, "default") as other:
        shop("SET", "k", "the shop's")
        shop("INT.SET", "n", 5)
        assert other("MGET", "k", "n") == [None, None]
        other("MSET", "k", "the other's", "n", "a string")
        assert (shop("GET", "k"), shop("INT.GET", "n")) == (b"the shop's", 5)
        assert shop("DEL", "k", "n") == 2
    port = free_base_port()
    processes.start("dealer", BUILD / "sherd", "dealer", "--cluster", shared.folder, "--port", port)
    assert await_serving(port, **shared.options).mget("k", "n") == [b"the other's", b"a string"]


@pytest.mark.parametrize("node", ["t1", "u2"])
def test_a_certificate_allows_only_what_its_role_does(shared, shop, node):
    tenant, admin = shared.bundle_of_shop / "tenant", shared.folder / "admin/admin"
    described = tomllib.loads((shared.folder / "u1/node.toml").read_text())
    cluster_id = bytes.fromhex(described["cluster"]["id"])
    folder_of_u1 = bytes.fromhex(next(each["folder"] for each in described["member"] if each["name"] == "u1"))

    with Line(shared, node, tenant) as line:
        line.greet_as_dealer(b"default")
        assert "for the tenant shop alone" in line.refusal()
    with Line(shared, node, shared.folder / "u1/node") as line:
        line.greet_as_dealer(b"shop")
        assert "u1 is a node, and may not deal" in line.refusal()

    hello = struct.pack("<BBB16sI", HELLO, 1, 2, cluster_id, 0)
    with Line(shared, node, admin) as line:
        line.tell(hello)
        line.tell(bytes([STATUS_REQUEST]))
        assert [line.hear()[0], line.hear()[0]] == [HELLO, NODE_STATUS]
    namesake = bundle_for(shared, "u1") / "tenant"
    for credentials in (namesake, bundle_for(shared, "admin") / "tenant"):
        with Line(shared, node, credentials) as line:
            line.tell(hello)
            assert "is a tenant, and may only deal" in line.refusal()
    with Line(shared, node, namesake) as line:
        line.tell_depot(struct.pack("<BB16s16s", 1, 1, cluster_id, folder_of_u1))
        assert line.refusal()


def test_only_an_administrator_may_export_everything(shared, shop):
    everything = struct.pack("<BQIII?", 2, 1, 0, 0, 0, True)
    leader = eventually(lambda: shared.status()["partitioned"]["leader"])
    for credentials, allowed in ((shared.folder / "admin/admin", True), (shared.bundle_of_shop / "tenant", False)):
        with Line(shared, leader, credentials) as line:
            line.greet_as_dealer()
            assert line.hears_from_depot(BULLETIN)
            line.tell_depot(everything)
            assert line.hears_from_depot(LISTING) == allowed


def test_revoking_a_tenants_certificate_cuts_it_off_from_every_node(shared, shop):
    doomed = shared.admin("tenant", "add", "shop")
    ping = struct.pack("<BQQ", 0, 0, 0)

    def is_served(line):
        with contextlib.suppress(ConnectionError, ssl.SSLError):
            line.tell_depot(ping)
        return line.hears_from_depot(BULLETIN)

    with contextlib.ExitStack() as stack:
        lines = [stack.enter_context(Line(shared, name, f"{doomed['folder']}/tenant")) for name in shared.names]
        for line in lines:
            line.greet_as_dealer()
            assert line.hears_from_depot(BULLETIN) and is_served(line)
        assert shared.admin("credentials", "revoke", doomed["serial"])["not_reached"] == []
        assert [is_served(line) for line in lines] == [False] * 6
    with Dealer(doomed["folder"], timeout=300) as revoked:
        assert refusal(revoked, "SET", "k", "too late").startswith("failed: NOQUORUM")
    assert shop("GET", "k") is None


def test_the_library_gives_replies_and_errors_as_for_any_client(shared, shop, tmp_path):
    assert shop("SET", b"\0\xff", b"\r\n\0") == "OK"
    assert shop("MGET", b"\0\xff", "k") == [b"\r\n\0", None]
    assert shop("INCRBY", "k", 7) == 7
    assert shop("CONFIG", "GET", "databases") == {b"databases": b"1"}
    assert refusal(shop, "INT.ADD", "k", 1).startswith("error: WRONGTYPE")
    assert refusal(shop, "LPUSH", "k", 1).startswith("error: ERR unknown command 'LPUSH'")
    for words in ([], ["multi"], ["WATCH", "k"], ["HELLO", 2], ["QUIT"]):
        assert refusal(shop, *words).startswith("invalid")
    assert refusal(made, "dealer_command", None, *vector(["PING"])) == "invalid: `dealer` is null"
    assert refusal(Dealer, shared.bundle_of_shop, 6).startswith("invalid: the flags")
    assert re.match("invalid: .* is not a tenant's bundle", refusal(Dealer, shared.folder))
    mixed = shutil.copytree(shared.bundle_of_shop, tmp_path / "mixed")
    shutil.copy(shared.folder / "u1/node.key", mixed / "tenant.key")
    assert re.match("invalid: .*tenant.key", refusal(Dealer, mixed))

    with shop.conversation() as talk:
        assert refusal(talk, "POST").startswith("error")
        assert refusal(talk, "PING") == "invalid: an earlier command has ended this conversation"
    closed = Dealer(shared.bundle_of_shop)
    with closed.conversation() as talk:
        library().sherd_dealer_close(closed.handle)
        assert refusal(talk, "PING") == "invalid: the dealer is closed"


def test_threads_share_a_dealer_and_each_has_transactions_of_its_own(shop):
    with shop.conversation() as talk:
        talk("WATCH", "k")
        shop("SET", "k", 0)
        assert [talk("MULTI"), talk("SET", "k", -1), talk("EXEC")] == ["OK", "QUEUED", None]
        talk("MULTI")
        talk("SET", "k", -1)

    def count(_):
        with shop.conversation() as talk:
            for _ in range(5):
                shop("INT.ADD", "n", 1)
                done = None
                while not done:
                    talk("WATCH", "k")
                    value = int(talk("GET", "k"))
                    talk("MULTI")
                    talk("SET", "k", value + 1)
                    done = talk("EXEC")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(4)))
    assert (shop("GET", "k"), shop("INT.GET", "n")) == (b"20", 20)


FORKING = """
import os, re, signal, sys
from pathlib import Path
from libsherd import Dealer, Refused

signal.signal(signal.SIGPIPE, signal.SIG_DFL)
dealer = Dealer(os.path.relpath(sys.argv[1]), timeout=30000)
os.chdir("/")
dealer("INT.SET", "n", 0)
(own,) = (task for task in Path("/proc/self/task").iterdir() if int(task.name) != os.getpid())
blocked = int(re.search(r"SigBlk:\\s*(\\w+)", (own / "status").read_text())[1], 16)
assert all(blocked >> (each - 1) & 1 for each in (signal.SIGINT, signal.SIGPIPE, signal.SIGCHLD, signal.SIGALRM))
with dealer.conversation() as talk:
    children = []
    while len(children) < 3 and (child := os.fork()):
        children.append(child)
    for _ in range(10):
        dealer("INT.ADD", "n", 1)
    if child:
        assert [os.waitpid(each, 0)[1] for each in children] == [0, 0, 0]
        print(talk("INT.GET", "n"))
    else:
        try:
            sys.exit(talk("PING"))
        except Refused as error:
            assert "the parent process's" in str(error)
"""


def test_a_child_deals_in_a_session_of_its_own_and_a_process_may_exit_with_its_dealer_open(shared):
    done = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", FORKING, shared.bundle_of_shop],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "40\n", "")


def test_the_library_has_no_logger_and_the_sqlite_shim_no_dealer():
    def symbols(file):
        return subprocess.run(["nm", "-C", file], capture_output=True, text=True, check=True).stdout

    assert "sherd::dealer::" in symbols(LIBRARY) and "spdlog" not in symbols(LIBRARY)
    assert "sherd::client::" in symbols(BUILD / "libsherd-sqlite.so")
    assert "dealer" not in symbols(BUILD / "libsherd-sqlite.so")


def test_a_write_without_an_answer_is_uncertain_and_a_read_has_failed(shared):
    with Dealer(shared.bundle_of_shop, timeout=500) as dealer:

        def is_ready():
            with contextlib.suppress(Refused):
                return dealer("SET", "k", "before")

        eventually(is_ready)
        # Too few voters go on for a quorum, and the dealer cannot tell at once.
        leader = shared.status()["partitioned"]["leader"]
        paused = [shared.processes.running[name] for name in shared.names if name != leader][:3]
        for process in paused:
            process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: all(") T " in Path(f"/proc/{each.pid}/stat").read_text() for each in paused))
            assert refusal(dealer, "SET", "k", "during").startswith("uncertain: UNCERTAIN")
            assert refusal(dealer, "GET", "k").startswith("failed: NOQUORUM")
        finally:
            for process in paused:
                process.send_signal(signal.SIGCONT)
        eventually(is_ready)


def fill(cluster):
    with dealer_for(cluster, "shop") as shop, dealer_for(cluster, "veiled", VEIL) as veiled:
        shop("MSET", "deleted", "soon", *(word for pair in STRINGS.items() for word in pair))
        shop("DEL", "deleted")
        for key, amounts in (("stock", [5, -12, 3]), ("huge", [LARGEST] * 3), ("-huge", [-LARGEST] * 3)):
            for amount in amounts:
                shop("INT.ADD", key, amount)
        shop("INT.EVAL", "KEYS[1] = KEYS[2] * ARGV[1]", 2, "product", "stock", 11)
        veiled("SET", "canary", "under a veil")
        assert veiled("MGET", "canary", "absent") == [b"under a veil", None]


def check_shop(shop):
    assert shop("MGET", "deleted", *STRINGS) == [None, *STRINGS.values()]
    assert (shop("INT.GET", "stock"), shop("INT.GET", "product")) == (-4, -44)
    for key, amount in (("huge", LARGEST), ("-huge", -LARGEST)):
        shop("INT.ADD", key, -amount)
        shop("INT.ADD", key, -amount)
        assert shop("INT.GET", key) == amount


def metrics_of(cluster, name):
    with urllib.request.urlopen(f"http://127.0.0.1:{cluster.control_port(name) - 16}/metrics", timeout=30) as reply:
        return dict(re.findall(r"^(sherd_partitioned\w+) (\d+)$", reply.read().decode(), re.MULTILINE))


@pytest.fixture(scope="module")
def ended(tmp_path_factory):
    """A cluster that was backed up, lost t1, t2 and u5 in turn, and was killed under load. It notes what it showed."""
    folder = tmp_path_factory.mktemp("ended")
    with running(folder, "--untrusted", 6, "--scheme", "ssms") as cluster:
        cluster.client().set("sealed", "value")
        cluster.admin("snapshot", "save", folder / "unused")
        cluster.asleep = cluster.status(), cluster.attempt("status").stdout, metrics_of(cluster, "u1")
        cluster.files_asleep = list(cluster.folder.glob("*/data/p*"))
        fill(cluster)
        cluster.saved = cluster.admin("snapshot", "save", folder / "backup")

        def all_have_everything():
            log = cluster.status()["partitioned"]
            return log["leader"] and all(voter["lag"] == voter["lacking"] == 0 for voter in log["voters"])

        eventually(all_have_everything)
        assert cluster.processes.stop("u5") == 0
        cluster.processes.kill("t1", "t2")
        with Dealer(bundle_for(cluster, "late"), timeout=PATIENT) as late:
            late("MSET", "a", 1, "b", 2)
            late("INT.SET", "count", 0)
        cluster.siteless = cluster.status(), cluster.attempt("status"), metrics_of(cluster, "u1")

        with Dealer(bundle_for(cluster, "late"), timeout=1000) as late, ThreadPoolExecutor() as pool:
            cluster.counted = []

            def count():
                while cluster.processes.running:
                    try:
                        cluster.counted.append(late("INT.ADD", "count", 1))
                    except Refused as error:
                        cluster.counted.append(error.status)

            counting = pool.submit(count)
            try:
                # Enough for its terms to be folded.
                eventually(lambda: cluster.counted.count("OK") > 100)
            finally:
                cluster.processes.kill(*cluster.processes.running)
            counting.result()
    yield cluster
    shutil.rmtree(folder)


def test_status_metrics_and_backups_leave_an_unused_log_asleep(ended):
    status, table, metrics = ended.asleep
    assert (status["partitioned"], metrics, ended.files_asleep) == (None, {}, [])
    assert "partitioned" not in table.lower()
    assert (ended.folder.parent / "unused/u1.sherd").read_bytes()[:12] == b"sherdbak\1\0\0\0"


def test_status_and_metrics_show_the_log_with_no_trusted_node_up(ended):
    status, table, metrics = ended.siteless
    log = status["partitioned"]
    assert (status["leader"], table.returncode) == (None, 3)
    assert log["epoch"] == 1 and log["records"] > len(STRINGS)
    assert [voter["name"] for voter in log["voters"]] == ["u1", "u2", "u3", "u4", "u6"]
    assert f"{log['leader']} leads the partitioned log, in epoch 1, with {log['records']} records." in table.stdout
    assert metrics["sherd_partitioned_epoch"] == "1" and int(metrics["sherd_partitioned_records"]) > len(STRINGS)
    assert {*metrics} == {*re.findall(r"`(sherd_partitioned\w+)`", (ROOT / "docs/monitoring.md").read_text())}


def salvage(cluster, nodes, *flags):
    folders = [cluster.folder / name for name in nodes.split()]
    done = subprocess.run([BUILD / "sherd", "salvage", *folders, *flags], capture_output=True, timeout=60)
    return done.returncode, done.stdout, done.stderr.decode()


def test_a_backup_restores_every_tenant_into_another_layout(ended, processes):
    backup = ended.folder.parent / "backup"
    assert (ended.saved["keys"], ended.saved["tenants"]) == (1, 2)
    assert ended.saved["partitioned_records"] == len(STRINGS) + 4 + 2
    assert all(b"canary" not in file.read_bytes() for file in backup.iterdir())
    assert "partitioned records of 2 tenants" in sherd("snapshot", "verify", backup).stdout

    restored = Cluster(processes, "--untrusted", 5, "--threshold", 3)
    shutil.rmtree(restored.folder)
    flags = ["--base-port", restored.base_port, "--no-password", "--untrusted", 5, "--threshold", 3]
    done = sherd("snapshot", "restore", backup / "u1.sherd", backup / "u6.sherd", "--out", restored.folder, *flags)
    assert done.returncode == 0, done.stderr

    # Damage to the checkpoint costs a folder only some of its shares.
    segment = min((restored.folder / "u4/data").glob("p1-*.log-*"))
    with segment.open("r+b") as file:
        file.seek(len(segment.read_bytes().rstrip(b"\0")) // 2)
        file.write(b"damage" * 100)
    code, _, report = salvage(restored, "u1 u2 u4", "--tenant", "shop", "--json")
    facts = json.loads(report.splitlines()[-1])
    assert code == 1 and "u4/data has lost some of what it once held" in report
    assert facts["keys"] > 0 and facts["lost"] > 0

    restored.start("t1", "u1", "u2", "u3", "u5")
    with dealer_for(restored, "shop") as shop, dealer_for(restored, "veiled", VEIL) as veiled:
        check_shop(shop)
        assert veiled("MGET", "canary", "absent") == [b"under a veil", None]
    assert restored.client().get("sealed") == b"value"


def test_a_stored_backup_in_format_2_restores_and_its_keys_are_found(processes):
    restored = Cluster(processes, "--trusted", 1, "--untrusted", 3)
    shutil.rmtree(restored.folder)
    flags = ["--base-port", restored.base_port, "--no-password", "--trusted", 1, "--untrusted", 3]
    done = sherd("snapshot", "restore", ROOT / "tests/fixtures/backup-2", "--out", restored.folder, *flags)
    assert done.returncode == 0, done.stderr
    with dealer_for(restored.start(), "shop") as shop:
        assert shop("MGET", "plain", "veiled", "absent") == [b"string", b"too", None]
        assert shop("INT.GET", "stock") == -7
    assert restored.client().get("sealed") == b"value"


def test_salvage_from_a_quorum_gives_every_acknowledged_write_for_a_dealer_to_load(ended, shared, processes):
    port = free_base_port()
    bundle = bundle_for(shared, "salvaged")
    (bundle / "password").unlink()
    processes.start("dealer", BUILD / "sherd", "dealer", "--cluster", bundle, "--port", port)
    client = await_serving(port)
    for tenant, keys in (("shop", len(STRINGS) + 4), ("late", 3), ("veiled", 1)):
        code, commands, report = salvage(ended, "t1 u1 u2 u5 u6", "--tenant", tenant, "--json")
        facts = json.loads(report.splitlines()[-1])
        assert (code, facts["keys"], facts["lost"], facts["complete"]) == (0, keys, 0, True), report
        loaded = subprocess.run(["redis-cli", "-p", str(port), "--pipe"], input=commands, capture_output=True)
        assert f"errors: 0, replies: {keys}" in loaded.stdout.decode()
        if tenant == "shop":
            with Dealer(bundle, timeout=PATIENT) as shop:
                check_shop(shop)
    assert client.mget("canary", "a") == [b"under a veil", b"1"]
    acknowledged = ended.counted.count("OK")
    assert acknowledged <= client.execute_command("INT.GET", "count") <= acknowledged + ended.counted.count("uncertain")
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        client.get("count")


def test_salvage_from_fewer_folders_says_what_may_be_missing(ended):
    code, commands, report = salvage(ended, "u1 u5", "--tenant", "shop")
    assert code == 0 and STRINGS[b"canary"] in commands
    assert "later writes may be missing: it takes the sound folders of 5 voters" in report

    # u5 was down when these were written.
    code, commands, report = salvage(ended, "u1 u5", "--tenant", "late")
    assert (code, commands) == (1, b"") and "4 records could not be rebuilt" in report

    for nodes, tenant, reason in (
        ("u1", "shop", "it takes the data folders of 2 voters"),
        ("u1 u1", "shop", "give each node once"),
        ("u1 u2", "nobody", "They have the tenants late, shop, veiled"),
    ):
        code, commands, report = salvage(ended, nodes, "--tenant", tenant)
        assert (code, commands) == (1, b"") and reason in report

    code, commands, report = salvage(ended, "u1 u2 u3 u4 u6")
    assert code == 0 and b"sealed" in commands and b"canary" not in commands
    assert "also hold a partitioned keyspace, with the tenants late, shop, veiled" in report
