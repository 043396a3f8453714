"""The dealer in front of a real Byzantine cluster. Nobody lies here: the simulator has the liars."""

import collections
import contextlib
import re
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
import test_dealer
from harness import Processes, connect, eventually, sherd
from libsherd import Dealer, Refused
from raw_resp import Wire, start_redis
from test_dealer import MIB, NIL, OK, Site, error_of, number, pipeline

PATIENT = ("--deadline", "60s")
LAYOUTS = {"commitments": [], "quorum": ["--checking", "quorum"]}


def byzantine_site(processes, *flags):
    site = Site(processes, layout=["--byzantine", *flags])
    site.cluster.start()
    return site


def facts(port):
    with connect(port) as client:
        return client.info()


def ready_dealer(site, *flags, folder=None):
    port = site.dealer(*PATIENT, *flags, folder=folder)
    eventually(lambda: facts(port)["voters_reached"] == len(site.cluster.names))
    return port


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """One running cluster for each way of checking."""
    with contextlib.ExitStack() as cleanup:
        found = {}
        for name, flags in LAYOUTS.items():
            processes = Processes(tmp_path_factory.mktemp(name))
            cleanup.callback(shutil.rmtree, processes.folder, ignore_errors=True)
            cleanup.callback(lambda processes=processes: processes.kill(*processes.running))
            site = found[name] = byzantine_site(processes, *flags)
            site.plain, site.other, site.veiled = (ready_dealer(site, *flags) for flags in ([], [], ["--veil"]))
            site.redis = start_redis(processes)
        yield found
        for site in found.values():
            assert not any(facts(port)["caught"] for port in (site.plain, site.other, site.veiled))


@pytest.fixture(params=LAYOUTS)
def either(sites, request):
    return sites[request.param]


@pytest.fixture
def site(sites):
    return sites["commitments"]


@pytest.mark.parametrize(("dealers", "version"), [(("plain", "other"), 2), (("veiled", "veiled"), 3)])
def test_replies_are_those_of_redis(either, dealers, version):
    test_dealer.test_replies_are_those_of_redis(either, dealers, version)


def test_racing_dealers_lose_no_update(either):
    test_dealer.test_racing_dealers_lose_no_update(either)


@pytest.mark.parametrize("depth", [1, 100])
def test_integers(either, depth):
    test_dealer.check_integers(either, depth, evaluates=False)


def test_refusals_name_their_cause_and_large_reads_are_split(either):
    test_dealer.test_refusals_name_their_cause(either)


def test_a_long_pipeline_of_integers_is_cut_and_a_long_transaction_is_refused(site):
    wire = Wire(site.plain)
    additions = [["INT.ADD", f"many{index % 7}", index] for index in range(1025)]
    total = ["INT.SUM", *(f"many{index}" for index in range(7))]
    replies = pipeline(wire, [["MULTI"], *additions, ["EXEC"], total])
    assert "over the limit of 1024 integers" in error_of(replies[-3])
    assert error_of(replies[-2]).startswith("EXECABORT")
    assert replies[-1] == number(0)
    assert pipeline(wire, [*additions, total]) == [OK] * 1025 + [number(sum(range(1025)))]


def test_a_sum_over_more_integers_than_the_nodes_add_up_is_exact(either):
    wire = Wire(either.plain)
    keys = [f"term{index}" for index in range(1100)]
    assert pipeline(wire, [["INT.SET", key, index] for index, key in enumerate(keys)]) == [OK] * len(keys)
    for count in (1024, 1025, 1100):
        assert wire.ask("INT.SUM", *keys[:count]) == number(sum(range(count)))


def test_a_transaction_sent_in_one_piece_is_answered_in_one(site):
    with contextlib.closing(Wire(ready_dealer(site))) as wire:
        wire.send([["MULTI"], ["SET", "piece", 1], ["EXEC"]])
        assert wire.socket.recv(100) == b"+OK\r\n+QUEUED\r\n*1\r\n+OK\r\n"


def test_each_kind_of_cluster_names_what_it_does_not_offer(site, processes):
    wire, standard = Wire(site.plain), Wire(Site(processes).dealer())
    assert "'int.eval': the dealer does not offer it in a Byzantine" in error_of(wire.ask("INT.EVAL", "a = 1", 1, "k"))
    assert "'random': the dealer offers it only in a Byzantine" in error_of(standard.ask("RANDOM"))
    assert "'access': the dealer offers it only in a Byzantine" in error_of(standard.ask("ACCESS", "LIST"))
    for each, absent in ((wire, [False, True]), (standard, [True, False])):
        assert [reply == NIL for reply in each.ask("COMMAND", "INFO", "random", "int.eval")[1]] == absent


@pytest.mark.parametrize("algorithm", [[], ["threshold"], ["AGREED"]])
def test_random(site, algorithm):
    def draws(port):
        wire = Wire(port)
        return [reply[1] for depth in (1, 1, 50) for reply in pipeline(wire, [["RANDOM", *algorithm]] * depth)]

    with ThreadPoolExecutor(4) as pool:
        values = [value for each in pool.map(draws, [site.plain, site.other] * 2) for value in each]
    assert len(set(values)) == 4 * 52
    assert all(re.fullmatch(rb"[0-9a-f]{64}", value) for value in values)

    def integers(low, high, count):
        return [int(reply[1]) for reply in pipeline(Wire(site.plain), [["RANDOM", low, high, *algorithm]] * count)]

    # Each bound is over seven standard deviations away.
    faces = collections.Counter(integers(-2, 3, 3000))
    assert sorted(faces) == list(range(-2, 4))
    assert all(350 < count < 650 for count in faces.values())
    assert integers(7, 7, 2) == [7, 7]
    assert {value < 0 for value in integers(-(2**63), 2**63 - 1, 64)} == {False, True}
    # Without rejection, the first third of this range would come up half the time.
    assert 800 < sum(value < -(2**62) for value in integers(-(2**63), 2**62 - 1, 3000)) < 1200


def test_draws_keep_their_places_in_a_pipeline(site):
    commands = [["SET", "among", 1], ["RANDOM", 1, 1], ["PING"], ["RANDOM", 2, 2], ["RANDOM", 3, 3, "AGREED"]]
    replies = pipeline(Wire(site.plain), [*commands, ["INCR", "among"], ["RANDOM", 4, 4], ["GET", "among"]])
    assert replies == [OK, number(1), ("+", b"PONG"), number(2), number(3), number(2), number(4), ("$", b"2")]


def test_bad_arguments_are_named(site):
    wire = Wire(site.plain)
    for command, cause in [
        ("RANDOM 5", "expected RANDOM [low high]"),
        ("RANDOM 1 2 FAIR", "expected RANDOM [low high]"),
        ("RANDOM 2 1", "the range is empty"),
        ("RANDOM 1 AGREED", "not an integer"),
        (f"RANDOM 0 {2**63}", "not an integer"),
        ("RANDOM 1 2 AGREED AGREED", "wrong number of arguments"),
        ("ACCESS", "wrong number of arguments"),
        ("ACCESS GRANT", "unknown subcommand 'GRANT'"),
        ("ACCESS SET a b", "wrong number of arguments"),
        ("ACCESS SET a b read,", "unknown rights 'read,'"),
        ("ACCESS SET a b read,all", "unknown rights"),
        (f"ACCESS SET {'a' * 33} b read", "1 to 32 printable letters"),
        ("ACCESS RESET a é", "1 to 32 printable letters"),
        ("ACCESS LIST all", "wrong number of arguments"),
        ("ACCESS MEMORY 0", "a number of bytes"),
        ("ACCESS MEMORY 1GiB", "a number of bytes"),
    ]:
        assert cause in error_of(wire.ask(*command.split())), command
    for command in (["RANDOM"], ["ACCESS", "LIST"]):
        replies = pipeline(wire, [["MULTI"], command, ["EXEC"]])
        assert "not allowed inside a transaction" in error_of(replies[1])
        assert error_of(replies[2]).startswith("EXECABORT")


def lacks(right):
    return "-", f"NOPERM this client lacks the right '{right}' in keyspace 'shop'".encode()


def test_access_rules_change_at_run_time_and_judge_each_command_alone(either):
    admin = Wire(either.plain)
    bundles = {name: either.cluster.admin("tenant", "add", name)["folder"] for name in ("shop", "till")}
    owner = Wire(either.dealer(*PATIENT, folder=bundles["shop"]))
    guest = Wire(either.dealer(*PATIENT, "--tenant", "shop", folder=bundles["till"]))

    def allow(rights):
        assert admin.ask("ACCESS", "SET", "till", "shop", rights) == OK

    assert error_of(guest.ask("GET", "text")) == "NOPERM this client has no right in keyspace 'shop'"
    assert guest.ask("RANDOM") == lacks("random")
    assert error_of(owner.ask("ACCESS", "SET", "till", "shop", "all")).startswith("NOPERM only an administrator")
    allow("random,ADD")
    assert "to make its tag key" in error_of(guest.ask("INT.ADD", "n", 1))
    assert guest.ask("RANDOM", 1, 1) == number(1)
    assert owner.ask("SET", "text", "x") == OK
    assert admin.get("ACCESS", "LIST") == [b"till", b"shop", b"add,random"]

    add, get, put = ["INT.ADD", "n", 1], ["INT.GET", "n"], ["SET", "text", "y"]
    wrong = ("-", b"WRONGTYPE Operation against a key holding the wrong kind of value")
    assert pipeline(guest, [add, get, add, put] * 3) == [OK, lacks("read"), OK, lacks("write")] * 3
    assert pipeline(guest, [add, ["INT.ADD", "text", 1], add]) == [OK, wrong, OK]
    assert pipeline(guest, [["MULTI"], add, add, ["EXEC"]])[-1] == ("*", [OK, OK])
    assert pipeline(guest, [["MULTI"], add, put, ["EXEC"]])[-1] == lacks("write")
    allow("read,add")
    assert pipeline(guest, [add, get] * 3) == [reply for total in (11, 12, 13) for reply in (OK, number(total))]
    allow("read")
    assert pipeline(guest, [add, ["DEL", "text"], ["GET", "text"]]) == [lacks("add"), lacks("write"), ("$", b"x")]
    allow("write")
    assert pipeline(guest, [put, add, ["INCR", "count"], get]) == [OK, OK, lacks("read"), lacks("read")]
    assert admin.ask("ACCESS", "RESET", "till", "shop") == OK
    assert pipeline(guest, [put, add]) == [lacks("write"), lacks("add")]

    assert admin.ask("ACCESS", "SET", "shop", "shop", "none") == OK
    assert admin.get("ACCESS", "LIST") == [b"shop", b"shop", b"none"]
    assert owner.ask(*get) == lacks("read")
    assert admin.ask("ACCESS", "RESET", "shop", "shop") == OK
    assert pipeline(owner, [get, ["GET", "text"]]) == [number(14), ("$", b"y")]
    assert admin.ask("ACCESS", "LIST") == ("*", [])


def test_the_memory_limit_changes_at_run_time(site):
    wire = Wire(site.plain)
    assert pipeline(wire, [["SET", "room", 1], ["ACCESS", "MEMORY"]]) == [OK, number(1024 * MIB)]
    try:
        assert pipeline(wire, [["ACCESS", "MEMORY", 1000], ["ACCESS", "MEMORY"]]) == [OK, number(1000)]
        assert error_of(wire.ask("SET", "room", bytes(2000))).startswith("OOM")
        assert wire.ask("GET", "room") == ("$", b"1")
    finally:
        assert wire.ask("ACCESS", "MEMORY", 1024 * MIB) == OK
    assert wire.ask("SET", "room", bytes(2000)) == OK


def test_libsherd(site, tmp_path):
    def refusal(function, *arguments, **options):
        with pytest.raises(Refused) as caught:
            function(*arguments, **options)
        return str(caught.value)

    bundle = site.cluster.admin("tenant", "add", "app")["folder"]
    deputy = shutil.copytree(bundle, tmp_path / "deputy")
    for kind in ("crt", "key"):
        shutil.copy(site.cluster.folder / f"admin/admin.{kind}", deputy / f"tenant.{kind}")
    with (
        Dealer(bundle, timeout=60_000) as own,
        Dealer(bundle, timeout=60_000, keyspace="default") as visitor,
        Dealer(deputy, timeout=60_000) as admin,
    ):
        assert [own("SET", "whose", "app"), admin("SET", "whose", "default")] == ["OK", "OK"]
        assert own("RANDOM", 5, 5, "AGREED") == 5
        assert refusal(own, "ACCESS", "LIST").startswith("error: NOPERM")
        assert refusal(visitor, "GET", "whose").startswith("error: NOPERM")
        assert admin("ACCESS", "SET", "app", "default", "read") == "OK"
        assert admin("ACCESS", "LIST") == [[b"app", b"default", b"read"]]
        assert [own("GET", "whose"), visitor("GET", "whose")] == [b"app", b"default"]
        assert admin("ACCESS", "RESET", "app", "default") == "OK"
    for keyspace in ("", "two words"):
        assert refusal(Dealer, bundle, keyspace=keyspace).startswith("invalid: that is not a keyspace")
    (deputy / "constitution").unlink()
    for kind in ("crt", "key"):
        shutil.copy(f"{bundle}/tenant.{kind}", deputy)
    assert "cannot act for default" in refusal(Dealer, deputy, keyspace="default")


def test_a_bad_bundle_is_named(sites, site, tmp_path):
    bundle = shutil.copytree(site.cluster.admin("tenant", "add", "edited")["folder"], tmp_path / "bundle")
    constitution, nodes = ((bundle / name).read_text() for name in ("constitution", "nodes"))

    def complaint(name, text):
        before = (bundle / name).read_bytes()
        (bundle / name).write_text(text)
        done = sherd("dealer", "--cluster", bundle, "--port", next(site.ports), "--timeout", "300ms")
        (bundle / name).write_bytes(before)
        assert done.returncode != 0
        return done.stderr

    flipped = constitution[:-2] + ("0" if constitution[-2] != "0" else "1") + "\n"
    for text, cause in [
        ("", "is not the constitution"),
        ((site.cluster.folder / "b1/byzantine.key").read_text(), "is not the constitution"),
        (constitution.replace("sherd-constitution 2", "sherd-constitution 3"), "is in a format that"),
        (constitution.replace("sherd-constitution 2", "sherd-constitution 1"), "is damaged"),
        *((damaged, "is damaged") for damaged in (flipped, constitution[:-40], constitution + "zz")),
    ]:
        assert f"{bundle / 'constitution'} {cause}" in complaint("constitution", text)
    assert "has a node b4" in complaint("nodes", re.sub("b4 .*", "", nodes))
    swapped = re.sub("^b[12]", lambda name: {"b1": "b2", "b2": "b1"}[name[0]], nodes, flags=re.MULTILINE)

    def obstacle(name, text):
        (bundle / name).write_text(text)
        wire = Wire(site.dealer("--deadline", "100ms", folder=bundle))
        return lambda: error_of(wire.ask("GET", "k"))

    ask = obstacle("nodes", swapped)
    eventually(lambda: re.search("only 2 of 4 nodes .* its certificate is not that of node b1", ask()))
    (bundle / "nodes").write_text(nodes)
    ask = obstacle("constitution", (sites["quorum"].cluster.folder / "admin/constitution").read_text())
    eventually(lambda: "another constitution" in ask())
    (bundle / "constitution").write_text("\ufeff" + constitution.replace("\n", " \t\r\n") + "\r\n")
    assert Wire(site.dealer(*PATIENT, folder=bundle)).ask("SET", "k", 1) == OK


@pytest.mark.parametrize(
    ("flags", "down"), [("--commitments kzg", ["b1"]), ("--faults 2 --checking quorum", ["b3", "b7"])]
)
def test_it_serves_with_f_nodes_down(processes, flags, down):
    site = byzantine_site(processes, *flags.split())
    writer = Wire(ready_dealer(site))
    assert pipeline(writer, [["SET", "before", "a"], ["INT.ADD", "n", 40]]) == [OK, OK]
    processes.kill(*down)
    assert pipeline(writer, [["SET", "after", "b"], ["INT.ADD", "n", 2]]) == [OK, OK]
    commands = [["MGET", "before", "after"], ["INT.GET", "n"], ["RANDOM", 1, 1], ["RANDOM", 2, 2, "AGREED"]]
    replies = pipeline(Wire(site.dealer(*PATIENT)), commands)
    assert replies == [("*", [("$", b"a"), ("$", b"b")]), number(42), number(1), number(2)]


def test_a_bare_write_that_a_node_holds_up_is_dealt_again_and_counts_once(processes):
    site = byzantine_site(processes, "--checking", "quorum")
    port = ready_dealer(site)
    wire, added = Wire(port), 0

    def add_is_dealt_again():
        """None unless it was bare at first."""
        nonlocal added
        before = facts(port)
        assert wire.ask("INT.ADD", "n", 1) == OK
        added += 1
        after = facts(port)
        bare, again = (after[name] > before[name] for name in ("bare_writes", "writes_dealt_again"))
        return again if bare else None

    eventually(lambda: add_is_dealt_again() is False)
    processes.running["b4"].send_signal(signal.SIGSTOP)
    assert add_is_dealt_again()
    assert wire.ask("INT.GET", "n") == number(added)
    processes.running["b4"].send_signal(signal.SIGCONT)
    eventually(lambda: add_is_dealt_again() is False)
    processes.kill("b2")
    assert wire.ask("INT.GET", "n") == number(added)


def test_without_a_quorum_what_was_dealt_is_uncertain_and_the_rest_fails(processes):
    site = byzantine_site(processes)
    port = site.dealer("--deadline", "400ms")
    wire = Wire(port)
    eventually(lambda: wire.ask("SET", "k", 1) == OK)
    for name in ("b3", "b4"):
        processes.running[name].send_signal(signal.SIGSTOP)
    assert error_of(wire.ask("INT.ADD", "once", 1)).startswith("UNCERTAIN")
    assert error_of(wire.ask("RANDOM")).startswith("UNCERTAIN")
    assert error_of(wire.ask("GET", "k")).startswith("NOQUORUM")
    processes.kill("b3", "b4")
    eventually(lambda: facts(port)["voters_reached"] == 2)
    for command in (["SET", "never", 1], ["RANDOM"]):
        assert error_of(wire.ask(*command)).startswith("NOQUORUM only 2 of 4 nodes can be reached")
    site.cluster.start("b3", "b4")
    eventually(lambda: wire.ask("SET", "k", 2) == OK)
    assert pipeline(Wire(site.dealer(*PATIENT)), [["EXISTS", "never"], ["INT.GET", "once"]]) == [number(0), number(1)]
