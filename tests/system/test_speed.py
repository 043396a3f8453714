"""perf/speed: its short form against the real stores, and its verdicts."""

import json
import os
import subprocess
import sys

import pytest
from harness import BUILD, ROOT
from namespaces import lack_of_privilege

sys.path.append(str(ROOT / "perf"))
import speed_measures
import speed_table

HAS_ETCD = (BUILD / "perf/etcd_bench").exists()


def speed(*arguments, **options):
    command = [sys.executable, ROOT / "perf/speed_table.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


@pytest.mark.slow
def test_every_row_is_measured_beside_its_peer(tmp_path):
    (tmp_path / "tmp").mkdir()
    flags = ["--short", "--net", "udp", "--out", tmp_path, *["--without-etcd"] * (not HAS_ETCD)]
    done = speed(*flags, env={**os.environ, "TMPDIR": str(tmp_path / "tmp")})
    assert done.returncode == 0, done.stderr
    left_out = [*speed_table.NEED_ETCD * (not HAS_ETCD), *["loss"] * bool(lack_of_privilege())]
    found = json.loads((tmp_path / "speed.json").read_text())
    assert list(found) == [name for name in speed_table.ROWS if name not in left_out]
    for name, by_port in found.items():
        assert f"| {speed_table.ROWS[name].title} |" in done.stdout
        assert all(ours > 0 and peer > 0 for pairs in by_port.values() for ours, peer in pairs)
        assert by_port or len(os.sched_getaffinity(0)) == 1
    assert not list(tmp_path.glob("tmp/sherd-*"))


def test_a_verdict_is_the_median_ratio_on_the_better_port():
    faster, sooner = speed_table.ROWS["redis"], speed_table.ROWS["tail"]
    assert faster.verdict({"udp": [(1, 2), (9, 10), (9, 10), (30, 1), (30, 1)]}) == "missed"
    assert faster.verdict({"udp": [(1, 2)] * 5, "af_xdp": [(3, 3)] * 5}) == "bar met"
    assert faster.verdict({"udp": [(4, 2)] * 5, "af_xdp": [(1, 3)] * 5}) == "aim met"
    assert faster.verdict({"udp": [(4, 2)] * 4}) == "too few pairs"
    assert [sooner.verdict({"udp": [(p99, 1)] * 5}) for p99 in (6, 5, 3)] == ["missed", "bar met", "aim met"]


def test_a_store_that_falls_behind_misses_the_bar_for_the_tail():
    pair = speed_measures.tail_of({"sustained": False, "latency_us": {"p50": 500_000, "p99": 990_000}})
    assert speed_table.ROWS["tail"].verdict({"udp": [pair] * 5}) == "missed"


def test_turns_alternate_after_a_warm_up():
    order = []
    turns = {name: lambda name=name: order.append(name) or len(order) for name in "ab"}
    assert speed_measures.alternate(turns, 3) == {"a": [3, 6, 7], "b": [4, 5, 8]}


def test_a_wrong_row_is_named():
    done = speed("redsi")
    assert done.returncode == 2
    assert "there is no row redsi" in done.stderr
