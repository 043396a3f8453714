"""`sherd bench`, against real clusters, a real Redis, and mocks. Times are only ever bounded from below."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import threading
import time
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT, Cluster, await_serving, eventually, free_base_port, sherd
from mock_redis import HANG_UP, MockRedis
from namespaces import Namespace, lack_of_privilege

BRIEFLY = ["--ramp", "0s", "--duration", "300ms"]
ENDLESSLY = ["--ramp", "0s", "--duration", "10m", "--interval", "50ms"]
NO_ERRORS = dict.fromkeys(["noquorum", "uncertain", "other", "dropped", "unanswered", "unsent"], 0)


def checked(text):
    """Every request is accounted for, once."""
    report = json.loads(text)
    for run in report["runs"]:
        assert run["offered"] == run["ok"] + sum(run["errors"].values())
        timeline = run["timeline"]
        assert len({len(timeline[column]) for column in ("offered", "ok", "errors", "mean_us", "max_us")}) == 1
        assert sum(timeline["offered"]) >= run["offered"]
        assert sum(timeline["ok"]) >= run["ok"]
    return report


def bench(*flags, code=0):
    done = sherd("bench", "--json", "-", *flags)
    assert done.returncode == code, done.stderr
    return checked(done.stdout)


def refusal(*flags, code=1):
    done = sherd("bench", *flags)
    assert (done.returncode, done.stdout) == (code, "")
    return done.stderr


class Background:
    def __init__(self, processes, *flags, name="bench"):
        self.processes, self.name = processes, name
        self.file = processes.folder / f"{name}.json"
        self.process = processes.start(name, BUILD / "sherd", "bench", "--json", self.file, *flags)

    def finish(self, sent=None):
        if sent:
            self.process.send_signal(sent)
        self.code = self.process.wait(60)
        del self.processes.running[self.name]
        return checked(self.file.read_text())


@pytest.fixture
def redis_server(processes):
    port = free_base_port()
    flags = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", processes.folder, "--requirepass", "sesame"]
    processes.start("redis", "redis-server", *flags)
    (processes.folder / "password").write_text("sesame\n")
    client = await_serving(port, password="sesame")
    client.set("mine", "precious")
    return client, ["--address", f"127.0.0.1:{port}", "--password-file", processes.folder / "password"]


def field_names(value):
    if isinstance(value, list):
        return {name for item in value for name in field_names(item)}
    if isinstance(value, dict):
        return {*value, *field_names([item for name, item in value.items() if name != "status"])}
    return set()


def undocumented(value):
    manual = (ROOT / "docs/bench.md").read_text()
    return [name for name in field_names(value) if f"`{name}`" not in manual]


def test_a_sweep_finds_the_cluster_reports_on_it_and_leaves_only_the_users_keys(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3, password=True).start()
    client = cluster.client()
    mine = {b"mine": b"precious", b"sherd-bench:000000000000:0000000": b"another benchmark's"}
    client.mset(mine)
    page, figures = processes.folder / "report.html", processes.folder / "report.json"
    load = ["--sizes", "50,100000", "--rate", "100,200", "--reads", 50, "--keys", 20, "--threads", 2, *BRIEFLY]
    done = sherd("bench", "--cluster", cluster.folder, *load, "--html", page, "--json", figures, "--note", "<script>")
    assert done.returncode == 0, done.stderr
    assert (client.dbsize(), client.mget(mine)) == (2, list(mine.values()))
    assert "Run 4: 97.7 KiB, 200/s: done" in done.stderr
    assert re.search(r"^ +4 +97.7 KiB +200/s ", done.stdout, re.MULTILINE)

    report = checked(figures.read_text())
    loads = [(run["value_bytes"], run["rate_per_s"]) for run in report["runs"]]
    assert loads == [(50, 100), (50, 200), (100000, 100), (100000, 200)]
    for run in report["runs"]:
        assert run["errors"] == NO_ERRORS
        assert run["read_latency_us"]["count"] + run["write_latency_us"]["count"] == run["ok"]
        assert 0.5 < run["offered_per_s"] / run["rate_per_s"] < 1.5
    assert report["keys_removed"]
    assert report["target"]["product"] == "sherd"
    assert report["target"]["status"]["cluster"]["threshold"] == 2
    assert report["hardware"]["logical_cpus"] == os.cpu_count()
    assert undocumented(report) == []

    html = page.read_text()
    titles = [ElementTree.fromstring(svg)[0].text for svg in re.findall(r"<svg.*?</svg>", html)]
    assert {"Latency by size, 100/s", "Latency against load, 50 B", "Throughput over time"} <= set(titles)
    assert report["hardware"]["cpu"] in html
    assert not re.search(r"<script|src=|href=|url\(|\bnan\b|\binf\b", html)
    assert cluster.options["password"] not in html + figures.read_text() + done.stdout + done.stderr

    assert "Those are: t1" in refusal("--cluster", cluster.folder, "--node", "u1")
    assert "Give --address" in refusal("--cluster", cluster.folder / "admin")


def test_it_rides_through_the_death_of_the_leader(processes, cluster):
    cluster.client()
    load = ["--cluster", cluster.folder, "--rate", 200, "--keys", 100000, *ENDLESSLY]
    moving = Background(processes, *load, name="moving")
    port = int(eventually(lambda: re.search(r"Measuring 127.0.0.1:(\d+)", processes.log("moving")))[1])
    leader, survivor = ("t1", "t2") if port == cluster.resp_port("t1") else ("t2", "t1")
    client = cluster.client(survivor)
    staying = Background(processes, *load, "--node", survivor, name="staying")
    eventually(lambda: all("replies/s" in processes.log(name) for name in ("moving", "staying")))
    processes.kill(leader)
    killed = time.time()
    keys = cluster.client(survivor).dbsize()
    eventually(lambda: client.dbsize() > keys + 400)

    def went_on(run):
        timeline = run["timeline"]
        return sum(timeline["ok"][int((killed - run["start_unix_s"]) / timeline["interval_s"]) + 2 :]) > 0

    report = moving.finish(signal.SIGINT)
    assert [endpoint["node"] for endpoint in report["target"]["endpoints"]] == [leader, survivor]
    assert report["target"]["status"]["leader"] != survivor
    assert report["runs"][0]["disconnects"] >= 10
    assert went_on(report["runs"][0])
    (run,) = staying.finish(signal.SIGINT)["runs"]
    assert (run["disconnects"], run["errors"]["dropped"]) == (0, 0)
    assert went_on(run)
    assert client.dbsize() == 0


def test_a_closed_loop_against_redis_counts_what_redis_counts(redis_server):
    client, target = redis_server
    report = bench(*target, *BRIEFLY, "--pipeline", 4, "--connections", 3, "--threads", 2, "--sizes", "50,8MiB")
    assert report["target"]["product"] == "redis"
    assert [(run["loop"], run["errors"]) for run in report["runs"]] == [("closed", NO_ERRORS)] * 2
    assert sum(run["ok"] for run in report["runs"]) + 1 == client.info("commandstats")["cmdstat_set"]["calls"]
    assert client.keys() == [b"mine"]


def test_it_writes_nothing_where_the_users_data_could_suffer_or_the_password_is_wrong(redis_server, tmp_path):
    client, target = redis_server
    assert "wants a password" in refusal(*target[:2])
    (tmp_path / "wrong").write_text("barley")
    assert "refuses the password" in refusal(*target[:3], tmp_path / "wrong")
    assert "cannot write" in refusal(*target, "--html", tmp_path / "no/such/folder")
    client.config_set("maxmemory", "20mb")
    assert "Lower --keys or --sizes" in refusal(*target, "--sizes", "1MiB")
    client.config_set("maxmemory-policy", "allkeys-lru")
    assert "could evict your keys" in refusal(*target)
    assert client.info("commandstats")["cmdstat_set"]["calls"] == 1


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_removes_the_keys_and_reports(processes, redis_server, sent):
    client, target = redis_server
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    running = Background(processes, *target, *ENDLESSLY, "--sizes", "50,60", "--pipeline", 8)
    signal.signal(signal.SIGHUP, inherited)
    eventually(lambda: client.dbsize() > 1)
    report = running.finish(sent)
    assert (running.code, report["interrupted"], report["keys_removed"]) == (1, True, True)
    assert [(run["cut_short"], run["errors"]) for run in report["runs"]] == [(True, NO_ERRORS)]
    assert client.keys() == [b"mine"]


def test_after_kill_9_the_command_that_it_printed_removes_the_keys(processes, redis_server):
    client, target = redis_server
    Background(processes, *target, *ENDLESSLY, "--keys", 2500, "--reads", 100)
    eventually(lambda: client.dbsize() == 2501)
    processes.kill("bench")
    done = sherd(*shlex.split(re.search("remove them with: sherd (.*)", processes.log("bench"))[1]))
    assert "Removed 2500 keys" in done.stdout
    assert client.keys() == [b"mine"]


def test_a_second_ctrl_c_does_not_wait_for_a_server_that_hangs(processes):
    released = threading.Event()
    with MockRedis(lambda number: released.wait() and None) as server:
        running = Background(processes, "--address", server.address, *ENDLESSLY, "--timeout", "10m")
        eventually(lambda: server.sets == 10)
        eventually(lambda: running.process.send_signal(signal.SIGINT) or running.process.poll() is not None)
        report = running.finish()
        released.set()
    assert (report["keys_removed"], report["runs"][0]["errors"]["unanswered"]) == (False, 10)
    assert "To try again: sherd bench --address" in processes.log("bench")


def test_latency_counts_from_the_schedule_and_not_from_the_send():
    """Only one request is ever in the stalled server. Counted from the send, it alone would be slow."""
    with MockRedis(lambda number: time.sleep(1) if number == 1 else None) as server:
        flags = ["--rate", 400, "--connections", 1, "--pipeline", 1, "--ramp", "0s", "--duration", "500ms"]
        (run,) = bench("--address", server.address, *flags, "--timeout", "40s")["runs"]
    assert run["ok"] == run["offered"] == server.sets > 150
    assert run["latency_us"]["min"] >= 500_000
    assert run["latency_us"]["max"] >= 1_000_000
    assert (run["sustained"], run["throughput_per_s"], run["longest_silence_s"]) == (False, 0, 0.5)


def test_errors_are_counted_apart_and_ridden_through():
    script = {2: b"-NOQUORUM a\r\n", 3: b"-NOQUORUM b\r\n", 5: b"-UNCERTAIN\r\n", 6: b"-OOM\r\n", 7: b":1\r\n"}
    script |= {9: HANG_UP, 11: b"rubbish\r\n", 13: HANG_UP}
    with MockRedis(script.get) as server:
        flags = ["--rate", 200, "--connections", 1, "--pipeline", 1, *BRIEFLY, "--timeout", "40s"]
        report = bench("--address", server.address, *flags)
    (run,) = report["runs"]
    assert run["errors"] == NO_ERRORS | {"noquorum": 2, "uncertain": 1, "other": 2, "dropped": 3}
    assert (run["disconnects"], run["first_error"], sum(run["timeline"]["errors"])) == (3, "NOQUORUM a", 8)
    assert run["offered"] == server.sets > 30
    assert server.data == {}
    assert all(key.decode().startswith(report["key_prefix"]) for key in server.named)


def test_writes_of_unknown_outcome_in_any_run_are_warned_of_even_when_quiet():
    def warning(script):
        with MockRedis(script.get) as server:
            flags = ["--rate", "100,100", "--connections", 1, *BRIEFLY, "--timeout", "40s", "--quiet"]
            done = sherd("bench", "--address", server.address, *flags)
        assert done.returncode == 0
        return done.stderr

    assert warning({1: b"-NOQUORUM\r\n"}) == ""
    early = warning(dict.fromkeys([1, 2], b"-UNCERTAIN\r\n"))
    assert re.fullmatch(r"sherd: the outcome of 2 writes is unknown\. .*: sherd bench .* --clean .*\n", early)


@pytest.mark.skipif(lack_of_privilege() is not None, reason=lack_of_privilege() or "")
def test_the_loopback_of_a_node_on_another_host_is_not_taken_for_this_hosts(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3)
    with contextlib.closing(Namespace()) as home, home.entered():
        home.run("ip", "link", "set", "lo", "up")
        with MockRedis() as server:
            for file, old, new in (
                ("admin/cluster.toml", cluster.control_port("t1"), "198.18.0.2:7411"),
                ("t1/node.toml", cluster.resp_port("t1"), server.address),
            ):
                path = cluster.folder / file
                path.write_text(path.read_text().replace(f"127.0.0.1:{old}", new))
            for flags in (BRIEFLY, ["--clean", "0" * 12]):
                complaint = refusal("--cluster", cluster.folder, *flags)
                assert "skipping t1, which is at 198.18.0.2" in complaint
                assert "Run this on the node's host" in complaint
            assert server.named == set()
            home.run("ip", "address", "add", "198.18.0.2/32", "dev", "lo")
            bench("--cluster", cluster.folder, "--rate", 100, "--keys", 5, *BRIEFLY)
            assert server.sets > 0


def test_reads_that_find_nothing_are_errors_and_keys_that_stay_are_a_failure():
    with MockRedis() as server:
        flags = ["--address", server.address, "--keys", 5, "--rate", 100, *BRIEFLY]
        report = bench(*flags, "--reads", 100, code=1)
        assert report["error"] == "no request succeeded"
        assert report["runs"][0]["errors"]["other"] == report["runs"][0]["offered"] > 0
        server.deletes = False
        assert not bench(*flags, code=1)["keys_removed"]


def test_a_backlog_of_millions_costs_no_memory():
    released = threading.Event()
    with MockRedis(lambda number: released.wait() and HANG_UP) as server:
        flags = ["--address", server.address, "--rate", 100_000_000, "--sizes", "1MiB", *BRIEFLY, "--timeout", "300ms"]
        command = ["prlimit", f"--data={64 << 20}", "--stack=8388608", BUILD / "sherd", "bench", "--json", "-", *flags]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=60)
        released.set()
    report = checked(done.stdout)
    assert report["error"] == "no request succeeded"
    assert 29_900_000 < report["runs"][0]["errors"]["unsent"] < 30_100_000


def test_it_says_when_the_generator_was_held_up(processes):
    with MockRedis() as server:
        running = Background(processes, "--address", server.address, "--rate", 200, *ENDLESSLY, "--timeout", "1m")
        eventually(lambda: server.sets > 0)
        running.process.send_signal(signal.SIGSTOP)
        os.waitpid(running.process.pid, os.WUNTRACED)
        time.sleep(1)
        running.process.send_signal(signal.SIGCONT)
        eventually(lambda: server.sets > 200)
        (run,) = running.finish(signal.SIGINT)["runs"]
    assert run["generator"]["send_lag_us"]["max"] >= 800_000
    assert run["generator"]["limit"] == "contention"
    assert "the generator was the limit" in processes.log("bench")


def test_the_capacity_found_is_no_more_than_the_server_has():
    """One connection, and 150 ms a request: a window of 1 s cannot hold over 6 replies.

    With this seed, a load of 1 or 2 a second is one request at the very start of the window, so a busy machine has most
    of a second to answer it, and two tries. A load of 4 is at least 7 requests.
    """
    with MockRedis(lambda number: time.sleep(0.15)) as server:
        flags = ["--capacity", "--rate", 2, "--seed", 2048, "--connections", 1, "--ramp", "0s", "--duration", "1s"]
        report = bench("--address", server.address, *flags, "--keys", 10)
    (capacity,) = report["capacities"]
    assert undocumented(capacity) == []
    best = report["runs"][capacity["run"]]
    assert best["sustained"]
    assert best["offered"] >= report["runs"][0]["offered"] == 1
    assert 1 <= capacity["capacity_per_s"] < 4
    sustained = [run["rate_per_s"] for run in report["runs"] if run["sustained"]]
    assert capacity["capacity_per_s"] == best["rate_per_s"] == max(sustained)
    assert (capacity["converged"], capacity["unsustained_per_s"]) == (True, capacity["capacity_per_s"] + 1)


def test_a_search_without_a_rate_starts_from_a_quarter_of_a_closed_loop():
    with MockRedis(lambda number: None if number <= 8 else b"-NOQUORUM\r\n") as server:
        flags = ["--capacity", "--connections", 1, "--pipeline", 1, "--ramp", "0s", "--duration", "1s", "--keys", 10]
        report = bench("--address", server.address, *flags)
    probe, *trials = report["runs"]
    assert (probe["loop"], {run["loop"] for run in trials}) == ("closed", {"open"})
    assert trials[0]["rate_per_s"] == max(probe["throughput_per_s"] // 4, 1)


def test_a_port_that_is_closed_or_is_not_redis_is_named():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"cannot reach {address}: Connection refused" in refusal("--address", address)
    with MockRedis(greeting=b"HTTP/1.1 400 Bad Request\r\n") as server:
        assert "not in the Redis protocol" in refusal("--address", server.address)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--rate", "10,"], "whole numbers from 1"),
        (["--rate", "0"], "whole numbers from 1"),
        (["--sizes", "100KB"], "such as 50,1000,64KiB"),
        (["--sizes", "65MiB"], "from 1 to 64MiB"),
        (["--reads", "101"], "from 0 to 100"),
        (["--duration", "5"], "with its unit"),
        (["--threads", "11"], "Raise --connections"),
        (["--address", "nonsense"], "addresses, such as"),
        (["--clean", "*"], "12 hex digits"),
        (["--json", "-", "--html", "-"], "same file"),
        (["line-rate"], "straight after bench"),
    ],
)
def test_bad_flags_are_refused(tmp_path, flags, complaint):
    assert complaint in refusal("--cluster", tmp_path, *flags, code=2)


def test_line_rate_is_the_program_beside_sherd_with_its_arguments_untouched(tmp_path):
    program = shutil.copy(BUILD / "sherd", tmp_path)
    arguments = ["--help", "", "a b", "--", "++", "status", "--json", ""]

    def run():
        return subprocess.run([program, "bench", "line-rate", *arguments], capture_output=True, text=True, timeout=60)

    assert "line-rate" in sherd("bench", "--help").stdout
    done = run()
    assert (done.returncode, "this build has no DPDK" in done.stderr) == (1, True)
    beside = tmp_path / "sherd-line-rate"
    beside.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 7\n')
    beside.chmod(0o755)
    done = run()
    assert (done.returncode, done.stdout.splitlines()) == (7, arguments)


def test_kept_keys_are_filled_once_and_stay_until_they_are_cleaned(redis_server):
    client, target = redis_server
    flags = [*target, "--keys", 5000, "--rate", 20, *BRIEFLY]
    report = bench(*flags, "--keep", "0123456789ab", "--fill")
    assert (report["key_prefix"], report["keys_removed"]) == ("sherd-bench:0123456789ab:", False)
    assert client.dbsize() == 5001
    bench(*flags, "--keep", "0123456789ab")
    assert client.dbsize() == 5001
    assert "12 hex digits" in refusal(*flags, "--keep", "mine", code=2)
    assert "excludes" in refusal(*flags, "--keep", "0123456789ab", "--clean", "0123456789ab", code=2)
    assert sherd("bench", *target, "--keys", 5000, "--clean", "0123456789ab").returncode == 0
    assert client.keys() == [b"mine"]
