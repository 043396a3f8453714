"""Checks the spin models of tests/model/ exhaustively, and shows that each rule is needed."""

import os
import re
import shutil
import subprocess

import pytest
from harness import ROOT

pytestmark = pytest.mark.slow

FIVE = "N=5 T=2 Q1=4 Q2=3"
FAST_FOUR = "N=4 T=2 Q1=3 Q2=3 QF=3"
FAST_FIVE = f"{FIVE} QF=4"
FAST_SEVEN = "N=7 T=2 Q1=5 Q2=4 QF=5"
FAST_SEVEN_T3 = "N=7 T=3 Q1=5 Q2=5 QF=5"


def search(folder, model, settings, *limits, optimise="-O1"):
    """The assertion that can be violated, or None if the whole state space is free of any."""

    def run(*command):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    shutil.copytree(ROOT / "tests/model", folder, dirs_exist_ok=True)
    run("spin", *(f"-D{setting}" for setting in settings.split()), "-a", f"{model}.pml")
    run("gcc", optimise, "-w", "-DSAFETY", "-DMEMLIM=2048", "-o", "pan", "pan.c")
    # -E: a run may end anywhere, as any node may crash.
    report = run("./pan", "-E", "-n", "-w22", *limits)
    print(report)
    if violation := re.search(r"assertion violated (.*) \(at depth", report):
        return violation[1]
    assert "errors: 0" in report
    assert not re.search("not completed|too small|out of memory|MEMLIM", report), "the search is incomplete"
    assert int(re.search(r"(\d+) states, stored", report)[1]) > 1000, "the model hardly moves"
    return None


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("slot", "N=4 T=2 Q1=3 Q2=3 BALLOTS=3"),
        ("slot", f"{FIVE} BALLOTS=3"),
        ("pipeline", "N=6 T=2 Q1=4 Q2=4 BALLOTS=4 SLOTS=1"),
        ("pipeline", "N=6 T=3 Q1=5 Q2=4 BALLOTS=4 SLOTS=1"),
        ("pipeline", "N=6 T=2 GRID BALLOTS=3 SLOTS=1"),
        ("pipeline", f"{FIVE} BALLOTS=3 SLOTS=2"),
        ("pipeline", "N=4 T=2 Q1=3 Q2=3 BALLOTS=3 SLOTS=3"),
    ],
)
def test_the_rules_are_safe(tmp_path, model, settings):
    assert search(tmp_path, model, settings) is None


@pytest.mark.parametrize(
    ("model", "settings", "violated"),
    [
        ("slot", f"{FIVE} BALLOTS=3 T1", "chosen"),
        ("slot", f"{FIVE} BALLOTS=3 T2", "chosen"),
        ("slot", "N=5 T=2 Q1=3 Q2=3 BALLOTS=2", "chosen"),
        ("pipeline", f"{FIVE} BALLOTS=3 SLOTS=2 T1", "chosen"),
        ("pipeline", f"{FIVE} BALLOTS=3 SLOTS=2 T2", "chosen"),
        ("pipeline", f"{FIVE} BALLOTS=3 SLOTS=2 NO_PREV", "computed_on"),
    ],
)
def test_a_weakened_rule_is_caught(tmp_path, model, settings, violated):
    assert violated in (search(tmp_path, model, settings) or "nothing")


# These searches are so short that optimising would cost more than it saves.
@pytest.mark.parametrize(
    ("settings", "violated"),
    [
        (f"{FAST_FOUR} BALLOTS=2", None),
        (f"{FAST_FIVE} BALLOTS=2", None),
        (f"{FAST_SEVEN} BALLOTS=1", None),
        (f"{FAST_SEVEN_T3} BALLOTS=1", None),
        (f"{FAST_SEVEN} BALLOTS=1 T10", "chosen"),
        (f"{FAST_FOUR} BALLOTS=2 T12", "holders"),
        (f"{FIVE} QF=3 BALLOTS=1", "chosen"),
        (f"{FAST_SEVEN_T3} BALLOTS=1 RAW_REPAIR", "pooled"),
    ],
)
def test_the_partitioned_log_is_safe_and_its_shortcuts_are_not(tmp_path, settings, violated):
    found = search(tmp_path, "partition", f"{settings} DEALERS=2", optimise="-O0")
    assert violated in (found or "nothing") if violated else found is None


@pytest.mark.skipif(not os.environ.get("SHERD_TEST_LARGE"), reason="set SHERD_TEST_LARGE=1")
@pytest.mark.parametrize(
    "settings",
    [
        f"{FAST_FOUR} BALLOTS=3 DEALERS=3",
        f"{FAST_FIVE} BALLOTS=4 DEALERS=2",
        f"{FAST_SEVEN} BALLOTS=1 DEALERS=3",
        f"{FAST_SEVEN} BALLOTS=3 DEALERS=2",
        f"{FAST_SEVEN_T3} BALLOTS=3 DEALERS=2",
    ],
)
def test_the_partitioned_log_is_safe_with_more_leaders_and_dealers(tmp_path, settings):
    assert search(tmp_path, "partition", settings, optimise="-O2") is None


def test_a_search_that_is_cut_short_fails(tmp_path):
    with pytest.raises(AssertionError, match="incomplete"):
        search(tmp_path, "slot", f"{FIVE} BALLOTS=3", "-m8")
