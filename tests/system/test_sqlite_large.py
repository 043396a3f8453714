"""A database of 1 GiB in bounded memory. It takes minutes and 40 GiB of disk, so it needs SHERD_TEST_LARGE=1."""

import contextlib
import filecmp
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD
from sqlite_lab import Database, query

pytestmark = pytest.mark.skipif(not os.environ.get("SHERD_TEST_LARGE"), reason="set SHERD_TEST_LARGE=1")
FILL = """with recursive n(i) as (select 1 union all select i + 1 from n where i < 275000)
          insert into t select i, randomblob(4000) from n"""


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) >> 10


@pytest.mark.parametrize("mode", ["wal", "delete async"])
def test_a_gibibyte_with_a_vacuum_replicates_and_restores_with_no_process_over_512_mib(cluster, tmp_path, mode):
    cluster.client().close()
    mode, *asynchronous = mode.split()
    began = time.monotonic()
    with contextlib.closing(Database(cluster.folder, tmp_path, "large")) as base:
        program = base.puppet("--commit-timeout", "2m", *["--async"] * len(asynchronous))
        program.sql(f"pragma journal_mode={mode}", "create table t(id integer primary key, v)")
        for statement in (FILL, "delete from t where id % 100 = 0", "vacuum", "pragma wal_checkpoint(truncate)"):
            program.sql(statement)
            print(f"{statement.split()[0]} ended at {time.monotonic() - began:.0f} s")
        while program.sql("pragma sherd_lag") != [("0",)]:
            assert time.monotonic() - began < 3000
            time.sleep(1)
        print(f"replicated at {time.monotonic() - began:.0f} s")
        peaks = {"program": peak_mib(program.do("os.getpid()")), "sherd sqlite run": peak_mib(program.process.pid)}
        program.kill()
        assert base.path.stat().st_size > 1 << 30

        out = tmp_path / "restored.db"
        with subprocess.Popen([BUILD / "sherd", "sqlite", "restore", *base.where, "--out", out]) as restore:
            _, status, usage = os.wait4(restore.pid, 0)
        assert status == 0
        print(f"restored at {time.monotonic() - began:.0f} s, from {base.generations()}")
        peaks["sherd sqlite restore"] = usage.ru_maxrss >> 10
        peaks |= {name: peak_mib(node.pid) for name, node in cluster.processes.running.items()}
        print(f"Peak resident MiB: {peaks}")
        assert filecmp.cmp(out, base.path, shallow=False)
        assert query(out, "pragma quick_check") == [("ok",)]
        assert max(peaks.values()) <= 512
