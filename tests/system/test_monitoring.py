"""Metrics, probes, logs, `sherd status --watch`, and the rules and dashboard in packaging/."""

import json
import re
import shutil
import subprocess
import urllib.error
import urllib.request

from harness import BUILD, ROOT, Cluster, eventually

PROMTOOL = shutil.which("promtool") or ROOT / ".cache/promtool"
MONITORING = ROOT / "packaging/monitoring"


def get(cluster, name, path):
    address = f"http://127.0.0.1:{cluster.base_port + 16 + cluster.names.index(name)}{path}"
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address, timeout=20) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def samples(cluster, name):
    lines = get(cluster, name, "/metrics")[1].splitlines()
    return {line.rsplit(" ", 1)[0]: float(line.rsplit(" ", 1)[1]) for line in lines if not line.startswith("#")}


def promtool(*arguments, given=""):
    done = subprocess.run([PROMTOOL, *arguments], input=given, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_metrics_are_clean_follow_the_cluster_and_cover_the_rules_and_the_dashboard(cluster):
    client = cluster.client()
    leader = cluster.status()["leader"]
    before = samples(cluster, "t1")
    for number in range(10):
        client.set(f"key {number}", "value")
    for name in cluster.names:
        assert promtool("check", "metrics", given=get(cluster, name, "/metrics")[1]) == ""
    after = samples(cluster, "t1")
    for series in ("sherd_commands_total", "sherd_request_duration_seconds_count"):
        assert after[series] - before[series] == 10
    eventually(lambda: samples(cluster, "t1")["sherd_keys"] == 10)
    eventually(lambda: samples(cluster, leader)["sherd_failures_tolerated"] == 2)
    cluster.processes.kill("u4")
    eventually(lambda: samples(cluster, leader)["sherd_failures_tolerated"] == 1)

    served = {series.split("{")[0] for series in samples(cluster, leader)}
    for file in (MONITORING / "alerts.yml", MONITORING / "dashboard.json"):
        used = set(re.findall(r"\bsherd_\w+", file.read_text()))
        assert len(used) > 5 and {series for series in used if "byzantine" not in series} <= served
    documented = set(re.findall(r"`(sherd_\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    assert {re.sub("_(bucket|sum|count)$", "", series) for series in served} <= documented


def test_a_byzantine_nodes_metrics_are_clean_and_cover_its_rules_and_it_is_ready_only_with_a_quorum(processes):
    cluster = Cluster(processes, "--byzantine").start()
    eventually(lambda: all(node["up"] for node in cluster.status()["nodes"]))
    eventually(lambda: all(get(cluster, name, "/readyz")[0] == 200 for name in cluster.names))
    assert promtool("check", "metrics", given=get(cluster, "b2", "/metrics")[1]) == ""
    served = {series.split("{")[0] for series in samples(cluster, "b2")}
    used = set(re.findall(r"\bsherd_byzantine_\w+", (MONITORING / "alerts.yml").read_text()))
    assert used and used | {"sherd_threshold", "sherd_disk_full"} <= served
    assert served <= set(re.findall(r"`(sherd_\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    eventually(lambda: samples(cluster, cluster.status()["leader"])["sherd_failures_tolerated"] == 1)
    processes.kill("b3", "b4")
    eventually(lambda: all(get(cluster, name, "/readyz")[0] == 503 for name in ("b1", "b2")))
    assert get(cluster, "b2", "/livez") == (200, "live\n")


def test_the_alerts_fire_when_they_should_and_the_dashboards_queries_parse(tmp_path):
    promtool("test", "rules", ROOT / "tests/fixtures/alerts-test.yml")
    alerts = set(re.findall(r"alert: (\w+)", (MONITORING / "alerts.yml").read_text()))
    assert alerts == set(re.findall(r'alertname="(\w+)"', (ROOT / "tests/fixtures/alerts-test.yml").read_text()))

    panels = json.loads((MONITORING / "dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "queries.yml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    assert f"{len(queries)} rules found" in promtool("check", "rules", tmp_path / "queries.yml")


def test_without_a_quorum_a_node_is_live_and_not_ready(cluster):
    cluster.client()
    eventually(lambda: all(get(cluster, name, "/readyz")[0] == 200 for name in cluster.names))
    cluster.processes.kill("u2", "u3", "u4")
    for name in ("t1", "t2", "u1"):
        eventually(
            lambda name=name: get(cluster, name, "/readyz") == (503, "not ready: it knows of no leader with a quorum\n")
        )
        assert get(cluster, name, "/livez") == (200, "live\n")
    assert get(cluster, "t1", "/nothing")[0] == 404
    cluster.start("u2")
    eventually(lambda: all(get(cluster, name, "/readyz")[0] == 200 for name in ("t1", "t2", "u1")))


def test_a_node_whose_datagrams_are_lost_counts_as_failed(processes):
    cluster = Cluster(processes)
    # Its peers' IPv4 sockets cannot send there.
    cluster.settings["u4"] = [f"data.address=[::1]:{cluster.data_port('u4')}"]
    cluster.start().client()
    eventually(lambda: cluster.status()["cluster"]["failures_left"] == 1 and cluster.node("u4")["up"])
    eventually(lambda: re.search(r"u4 .* cut off", cluster.attempt("status").stdout))
    eventually(lambda: samples(cluster, cluster.status()["leader"])["sherd_failures_tolerated"] == 1)


def test_json_logs_have_one_object_a_line_also_for_a_fatal_error(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3)
    cluster.settings["t1"] = ["log.format=json"]
    cluster.start().client()
    lines = [json.loads(line) for line in (processes.log("t1") + cluster.refusal("t1")).splitlines()]
    assert {tuple(line) for line in lines} == {("time", "node", "level", "message")}
    assert lines[0]["node"] == "t1" and lines[-1]["level"] == "error" and "in use" in lines[-1]["message"]


def test_status_watches_roles_lag_latency_and_the_failures_left(cluster):
    client = cluster.client()
    table = cluster.attempt("status").stdout
    assert re.search(r"STATE.*LAG +P50 +P99", table) and re.search(r"t1 .* <[\d.]+ms", table)
    eventually(lambda: cluster.attempt("status").stdout.endswith("2 more failures, if one trusted node is left.\n"))

    command = [BUILD / "sherd", "status", "--watch", "--interval", "100ms", "--json", "--cluster", cluster.folder]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            reports = (json.loads(line) for line in watch.stdout)
            eventually(lambda: next(reports)["nodes"][0]["latency_bound_us"]["p50"] is None)
            eventually(lambda: client.set("k", "v") and next(reports)["nodes"][0]["latency_bound_us"]["p50"])
            cluster.processes.kill("u3", "u4")
            eventually(lambda: next(reports)["cluster"]["failures_left"] == 0)
            eventually(lambda: next(reports)["nodes"][2]["lag"] == 0)
        finally:
            watch.terminate()
    assert cluster.attempt("status").stdout.endswith("It can take no more failures.\n")
