"""perf/evaluate: its short form against the real stores, and its arithmetic."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from harness import BUILD, ROOT

sys.path.append(str(ROOT / "perf"))
import delay_line
import experiments
import figures

pytestmark = pytest.mark.slow

# Compiling etcd's client takes a minute, so only perf/evaluate does it.
HAS_ETCD = (BUILD / "perf/etcd_bench").exists()
NAMES = ["Plain", "Shamir", "SSMS", *["etcd"] * HAS_ETCD, "Redis"]


def evaluate(*arguments, **options):
    command = [sys.executable, ROOT / "perf/evaluation.py", "--short", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("evaluation")
    (made / "tmp").mkdir()
    flags = ["--out", made / "out", "--plots", made / "plots", *["--without-etcd"] * (not HAS_ETCD)]
    done = evaluate(*flags, env={**os.environ, "TMPDIR": str(made / "tmp")})
    assert done.returncode == 0, done.stderr
    assert all(path.read_text() in done.stdout for path in made.glob("out/*.md"))
    assert not list(made.glob("tmp/sherd-*"))
    return made


def results(folder, part, series):
    """The part's JSON, once its tables and its plot are seen to have these series."""
    assert (folder / f"plots/{part}.svg").read_bytes() == (folder / f"out/{part}.svg").read_bytes()
    plot = ElementTree.parse(folder / f"out/{part}.svg")
    assert set(series) <= {text.text for text in plot.iterfind(".//{*}text")}
    assert all(f"| {name} |" in (folder / f"out/{part}.md").read_text() for name in series)
    return json.loads((folder / f"out/{part}.json").read_text())


def test_splitting_is_timed_beside_libgfshare(folder):
    timed = results(folder, "split", ["libgfshare", "Sherd", "Sherd, SSMS in packets"])["nanoseconds"]
    assert all(list(row) == ["50", "65536"] and min(row.values()) > 0 for row in timed.values())


def test_every_contender_answers_at_every_size_in_the_papers_layout(folder):
    data = results(folder, "latency", NAMES)
    for name in NAMES:
        assert [run["value_bytes"] for run in data["runs"][name]] == [50, 100_000]
        assert all(run["loop"] == "closed" and run["ok"] == run["offered"] > 0 for run in data["runs"][name])
    for name, threshold, scheme, trusted in [
        ("Plain", 1, "shamir", 5),
        ("Shamir", 2, "shamir", 1),
        ("SSMS", 2, "ssms", 1),
    ]:
        store = data["stores"][name]
        assert [store[key] for key in ("threshold", "scheme", "q1", "q2")] == [threshold, scheme, 4, 3]
        assert (len(store["nodes"]), sum(node["trusted"] for node in store["nodes"])) == (5, trusted)
        assert sum(node["trusted"] and not node["store_only"] for node in store["nodes"]) == 1


def test_every_contender_answers_an_open_loop(folder):
    runs = results(folder, "load", NAMES)["runs"]
    for name in NAMES:
        assert runs[name][0]["rate_per_s"] == 200
        assert all(run["loop"] == "open" for run in runs[name]) and any(run["ok"] for run in runs[name])


def test_members_are_killed_under_load(folder):
    runs = results(folder, "failures", ["Shamir, 1,000 a second", "Redis, 1,000 a second"])["runs"]
    assert list(runs["Shamir"][0]["events_s"]) == ["follower killed", "follower back", "leader killed", "leader back"]
    for name in ("Shamir", "Redis"):
        assert runs[name][0]["ok"] > 0 and runs[name][0]["disconnects"] > 0


def test_no_write_is_faster_than_the_emulated_wan(folder):
    if reason := delay_line.obstacle():
        assert not (folder / "out/wan.json").exists()
        pytest.skip(reason)
    data = results(folder, "wan", NAMES)
    assert data["round_trip_ms"]["client"] >= 5 and data["round_trip_ms"]["servers"] >= 10
    for name in NAMES:
        assert min(run["latency_us"]["min"] for run in data["runs"][name]) >= (5000 if name == "Redis" else 15_000)


@pytest.mark.skipif(not HAS_ETCD, reason="etcd's client takes a minute to compile; perf/evaluate --short does that")
def test_etcd_has_five_members_and_a_like_load(folder):
    data = results(folder, "failures", ["etcd, 1,000 a second"])
    assert len(data["stores"]["etcd"]["versions"]) == 5
    ours, theirs = (data["runs"][name][0] for name in ("Shamir", "etcd"))
    # Both schedules are seeded, and neither depends on how fast the machine is.
    assert theirs["offered"] == pytest.approx(ours["offered"], rel=0.1)
    assert sum(theirs["timeline"]["ok"]) >= theirs["ok"] > 0


def test_a_failed_part_leaves_no_old_results_and_the_next_still_runs(tmp_path):
    (tmp_path / "perf").mkdir()
    (tmp_path / "perf/split_bench").symlink_to(BUILD / "perf/split_bench")
    for name in ("sherd", "sherd-node"):
        (tmp_path / name).symlink_to("/bin/false")
    (tmp_path / "load.md").write_text("from an earlier run")
    done = evaluate("load", "split", "--without-etcd", "--out", tmp_path, env={**os.environ, "SHERD_BUILD": tmp_path})
    assert done.returncode == 1 and "Failed: load." in done.stderr
    assert [path.name for path in tmp_path.glob("*.md")] == ["split.md"]


def test_an_unknown_part_is_refused():
    done = evaluate("lan")
    assert done.returncode == 2 and "no part named lan; the parts are split, latency" in done.stderr


@pytest.mark.parametrize("capacity", [600, 5000, 700_000])
def test_the_search_brackets_a_capacity(capacity):
    runs = {}
    for rate in experiments.rates_to_try(experiments.Plan(), runs):
        runs[rate] = {"sustained": rate <= capacity, "shortfall": max(1 - capacity / rate, 0)}
    low, high = experiments.bracket(runs)
    assert low <= capacity < high < 1.2 * low
    assert max(runs) < 2.3 * capacity


def test_a_pause_is_the_longest_stretch_without_a_success():
    run = {"timeline": {"interval_s": 0.5, "ok": [0, 0, 0, 0, 3, 0, 1, 0, 0, 2, 0]}}
    assert experiments.longest_pause_ms(run, 2, 5) == 1000
    assert experiments.longest_pause_ms(run, 0, 5) == 2000


def test_the_same_figures_give_the_same_plot():
    lines = [figures.Series("one", [(1, 2), (10, 30)], 0)]
    assert figures.curves("x", "y", lines) == figures.curves("x", "y", lines)
