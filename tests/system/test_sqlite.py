"""SQLite on streams, through real programs. SHERD_SQLITE_SEED and SHERD_SQLITE_ROUNDS lengthen the random test."""

import contextlib
import json
import os
import random
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import pytest
import sqlite_workload
from harness import ROOT, Cluster, Processes, eventually, sherd
from sqlite_lab import PUPPET, SHIM, Database, Puppet, query

BYPASS = "without Sherd"
FAILED = "disk I/O error"
BRIEF = ("--commit-timeout", "500ms")


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    processes = Processes(tmp_path_factory.mktemp("sqlite"))
    try:
        cluster = Cluster(processes, "--trusted", 1, "--untrusted", 4, password=True).start()
        cluster.client().close()
        yield cluster
    finally:
        processes.kill(*processes.running)
        shutil.rmtree(processes.folder)


@pytest.fixture
def base(shared, tmp_path, request):
    with contextlib.closing(Database(shared.folder, tmp_path, request.node.name)) as database:
        yield database
    shutil.rmtree(tmp_path)


@contextlib.contextmanager
def paused(cluster, *names):
    for name in names:
        cluster.processes.running[name].send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for name in names:
            cluster.processes.running[name].send_signal(signal.SIGCONT)
        cluster.client().close()


def without_quorum(cluster):
    return paused(cluster, "u1", "u2", "u3")


def pretend_reboot(base):
    ledger = Path(f"{base.path}-sherd")
    boot = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
    assert boot in ledger.read_bytes()
    with ledger.open("r+b") as file:
        file.seek(ledger.read_bytes().index(boot))
        file.write(b"earlier")


def commits_in(program):
    return [int(number) for number in re.findall(r"^committed (\d+)$", program.said(), re.MULTILINE)]


@pytest.mark.parametrize("mode", ["wal", "delete", "truncate", "persist", "memory", "off", "wal async"])
def test_a_random_workload_is_killed_and_the_cluster_has_every_commit(base, mode):
    seed = int(os.environ.get("SHERD_SQLITE_SEED", "1"))
    dice = random.Random(f"{seed} {mode}")
    mode, *asynchronous = mode.split()
    flags = ["--async"] * len(asynchronous)
    # In the other modes a kill can damage the local file, as it would without Sherd. It must then be restored.
    wrong = f"Traceback|{BYPASS}|generation [2-9]" + "|set-aside|cannot" * (mode in ("delete", "truncate", "persist"))
    intended = set()
    for turn in range(int(os.environ.get("SHERD_SQLITE_ROUNDS", "2"))):
        workload = [sys.executable, sqlite_workload.__file__, base.path, mode, 1000 * seed + turn]
        program = base.start(base.command(*workload, flags=flags))
        wanted = dice.randrange(20, 60)
        eventually(lambda: len(commits_in(program)) >= wanted or program.process.poll() is not None)  # noqa: B023
        time.sleep(dice.random() / 50)
        program.kill()
        assert not re.search(wrong, program.said()) and len(commits_in(program)) >= wanted
        intended |= set(re.findall(r"intends (\w+)", program.said()))
        if asynchronous:
            assert base.run(flags=flags).returncode == 0

        with contextlib.closing(sqlite3.connect(base.restore())) as copy:
            assert copy.execute("pragma integrity_check").fetchall() == [("ok",)]
            assert copy.execute("select value from counter").fetchone()[0] >= max(commits_in(program))
            assert sqlite_workload.digest(copy) in intended
        if dice.random() < 0.2:
            base.destroy()

    settled = base.run(flags=flags)
    assert settled.returncode == 0 and not re.search(wrong, settled.stderr), settled.stderr
    assert query(base.path, "select value from counter")[0][0] >= max(commits_in(program))
    restored = base.restore().read_bytes()
    assert restored == base.path.read_bytes()[: len(restored)]
    assert len(base.generations()) == 1


def test_an_existing_database_is_adopted_and_a_missing_one_restored_before_the_program_starts(base):
    query(base.path, "create table t as select 'old' as v")
    assert base.run().returncode == 0
    assert base.replicated() == [("old",)]
    base.destroy()
    done = base.run("cp", base.path, base.folder / "first sight.db")
    assert done.returncode == 0 and "restoring generation 1" in done.stderr
    assert query(base.folder / "first sight.db", "select * from t") == [("old",)]


def test_a_commit_costs_one_small_record_and_other_databases_cost_none(base, shared):
    def stream():
        return shared.client(protocol=3).execute_command("STREAM.INFO", f"{base.name}.sqlite.1")

    program = base.puppet()
    program.sql("create table t(v, pad)", "insert into t values(0, randomblob(3000))")
    for mode in ("delete", "wal"):
        program.sql(f"pragma journal_mode={mode}")
        before = stream()
        program.sql(f"update t set v = '{mode[:3]}'", "update t set v = 'abc'")
        middle = stream()
        program.sql("update t set v = 'xyz'", "select * from t", "begin immediate", "commit")
        program.sql(f"attach '{base.folder}/{mode}.db' as {mode}_", f"create table {mode}_.other(v)")
        after = stream()
        assert (middle[b"last"], after[b"last"]) == (before[b"last"] + 2, before[b"last"] + 3)
        assert after[b"record-bytes"] - middle[b"record-bytes"] < 200


def test_the_programs_exit_code_and_signals_pass_through_and_no_command_line_has_the_password(base, shared):
    assert base.run("sh", "-c", "exit 7").returncode == 7
    assert base.run("sh", "-c", "kill -USR1 $$").returncode == -signal.SIGUSR1
    missing = base.run("no-such-program")
    assert missing.returncode == 127 and "cannot run no-such-program" in missing.stderr

    program = base.puppet()
    for pid in (program.process.pid, program.do("os.getpid()")):
        assert shared.options["password"].encode() not in Path(f"/proc/{pid}/cmdline").read_bytes()
    program.do("__import__('signal').signal(15, lambda *_: os._exit(9))")
    program.process.terminate()
    assert program.process.wait(30) == 9


def test_restore_overwrites_nothing_and_refuses_what_it_cannot_verify(base, shared):
    def refusal(out, *flags):
        done = sherd("sqlite", "restore", *base.where, "--out", out, "--json", *flags)
        assert done.returncode == 1
        return json.loads(done.stdout)["error"]

    out = base.folder / "out" / "copy.db"
    out.parent.mkdir()
    assert "no database named" in refusal(out)
    base.shell("create table t as select 'precious' as v")
    assert "never overwritten" in refusal(base.path)
    Path(f"{out}-wal").touch()
    assert "copy.db-wal exists" in refusal(out)
    Path(f"{out}-wal").unlink()
    assert "no generation 2" in refusal(out, "--generation", 2)
    assert sherd("sqlite", "restore", *base.where).returncode == 2

    client, stream = shared.client(protocol=3), f"{base.name}.sqlite.1"
    state = client.execute_command("STREAM.OPEN", stream)
    [record] = client.execute_command("STREAM.READ", stream, state[b"last"], 1)
    spoilt = {
        "checksum": record.replace(b"precious", b"spurious"),
        "damaged": record[:-3],
        "format 2": b"\2" + record[1:],
    }
    for position, (cause, bad) in enumerate(spoilt.items(), state[b"last"] + 1):
        client.execute_command("STREAM.APPEND", stream, state[b"writer"], position, bad)
        assert cause in refusal(out)
    assert list(out.parent.iterdir()) == []


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_without_a_quorum_commits_fail_reads_go_on_and_the_cluster_is_put_right_afterwards(base, shared, mode):
    program = base.puppet("--commit-timeout", "1s")
    program.sql(f"pragma journal_mode={mode}", "create table t(v)", "create table u(v)", "insert into t values(1)")
    with without_quorum(shared):
        assert program.attempt("insert into u values(randomblob(20000))") == FAILED
        program.do("connect()")
        program.sql("pragma cache_size=1", "begin", "insert into t values(randomblob(200000))", "rollback")
        assert program.sql("select * from t union all select * from u") == [(1,)]
        if mode == "delete":
            # Once the outage is known, a commit waits without shutting readers out.
            program.do("connect(), sql('begin'), sql('delete from t')")
            program.begin("sql('commit')")
            time.sleep(0.05)
            assert query(base.path, "select * from t") == [(1,)] and Path(f"{base.path}-journal").exists()
            assert program.answer() == FAILED
    assert "cannot commit" in program.said()
    # The leader still had it, so the cluster holds a commit that SQLite rolled back.
    eventually(lambda: base.replicated("select count(*) from u") == [(1,)])
    eventually(lambda: program.attempt("insert into t values(2)") == [])
    assert base.replicated("select * from t union all select * from u") == [(1,), (2,)]
    assert BYPASS not in program.said()


def test_a_program_starts_without_the_cluster_only_if_it_has_its_database(base, shared):
    base.shell("create table t as select 1 as v")
    with without_quorum(shared):
        elsewhere = base.folder / "elsewhere.db"
        waiting = base.start(base.command("touch", elsewhere, flags=(*BRIEF, "--timeout", "1s"), path=elsewhere))
        program = base.puppet(*BRIEF)
        assert program.sql("select * from t") == [(1,)]
        assert program.attempt("insert into t values(2)") == FAILED
        assert waiting.process.wait(30) == 4 and not elsewhere.exists()
    eventually(lambda: program.attempt("insert into t values(3)") == [])
    assert base.replicated() == [(1,), (3,)]


def test_asynchronous_mode_commits_without_a_quorum_reports_its_lag_and_catches_up(base, shared):
    program = base.puppet("--async", *BRIEF)
    program.sql("pragma journal_mode=wal", "create table t(v)")
    eventually(lambda: program.sql("pragma sherd_lag") == [("0",)])
    with without_quorum(shared):
        program.sql(*["insert into t values(randomblob(300000))"] * 5)
        status = base.status()
        assert (status["mode"], status["lag_commits"]) == ("async", 5) and status["lag_bytes"] > 1_500_000
        eventually(lambda: "5 commits" in program.said())
        program.kill()
        pretend_reboot(base)
        program = base.puppet("--async", *BRIEF)
        program.sql("insert into t values(6)")
        eventually(lambda: "behind" in program.said())
    eventually(lambda: "caught up" in program.said())
    assert base.status()["lag_bytes"] == 0
    assert base.replicated() == query(base.path, "select * from t")
    assert base.replicated("select count(*) from t") == [(6,)]


def test_a_second_writer_fences_the_first_which_later_catches_up(base):
    first = base.puppet()
    first.sql("create table t as select 1 as v")
    base.shell("insert into t values(2)", path=base.folder / "second.db")
    assert first.attempt("insert into t values(3)") == FAILED
    assert "another writer has taken over" in first.said() and base.status()["state"] == "halted"
    assert first.sql("select * from t") == [(1,)]
    first.finish()
    assert base.shell("insert into t values(4); select sum(v) from t").stdout == "7\n"
    assert base.replicated() == [(1,), (2,), (4,)]


def test_two_runs_on_one_file_share_it(base):
    first = base.puppet()
    first.sql("pragma journal_mode=wal", "create table t as select 1 as v")
    base.shell("insert into t values(2)")
    first.sql("insert into t values(3)")
    assert base.replicated() == [(1,), (2,), (3,)]
    assert "same name and mode" in base.run(flags=["--async"]).stderr


@pytest.mark.parametrize("loss", ["file", "folder", "power"])
def test_a_stale_copy_never_replaces_newer_data(base, loss):
    base.shell("pragma journal_mode=wal; create table t as select 'old' as v")
    saved = {path: path.read_bytes() for path in base.folder.glob("a base.db*" if loss == "folder" else "a base.db")}
    base.shell("update t set v = 'new'")
    for path, content in saved.items():
        path.write_bytes(content)
    if loss == "power":
        pretend_reboot(base)
        base.path.write_bytes(b"torn" * 2048)
    assert base.shell("select * from t").stdout == "new\n"
    assert base.replicated() == [("new",)] and len(base.generations()) == 1
    [aside] = base.folder.glob("*.set-aside-*")
    assert loss == "power" or query(aside, "select * from t") == [("old",)]


def test_another_database_is_refused_until_the_user_chooses_and_then_both_are_kept(base):
    writer = base.puppet()
    writer.sql("create table t as select 'ours' as v")
    other = base.folder / "other.db"
    query(other, "create table t as select 'theirs' as v")
    refused = base.run("touch", base.folder / "ran", path=other)
    assert refused.returncode == 1 and "--keep" in refused.stderr and not (base.folder / "ran").exists()
    writer.sql("insert into t values('not fenced')")

    assert base.run(path=other, flags=["--keep", "local"]).returncode == 0
    assert writer.attempt("delete from t") == FAILED
    assert base.replicated() == [("theirs",)]
    assert base.replicated("select * from t", "--generation", 1) == [("ours",), ("not fenced",)]
    third = base.folder / "third.db"
    query(third, "create table t(v)")
    assert base.shell("select * from t", path=third, flags=["--keep", "cluster"]).stdout == "theirs\n"


@pytest.mark.parametrize("flags", [(), ("--async",)])
def test_a_database_that_the_program_replaces_is_a_new_generation(base, flags):
    program = base.puppet(*flags)
    program.sql("pragma journal_mode=wal", "create table t as select 'before' as v")
    program.do("database.close(), os.rename(sys.argv[1], sys.argv[1] + '.corrupt'), connect()")
    program.sql("create table t as select 'after' as v")
    program.finish()
    assert [each["generation"] for each in base.generations()] == [1, 2]
    assert base.replicated() == [("after",)]
    assert base.replicated("select * from t", "--generation", 1) == [("before",)]


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_writer_that_bypasses_the_shim_is_noticed_and_replicated(base, mode):
    program = base.puppet()
    program.sql(f"pragma journal_mode={mode}", "create table t(v)", "create table u as select 0 as v")
    ways = [
        ("None", "select 1", "None"),
        ("None", "pragma wal_checkpoint(truncate)", "None"),
        ("None", "select 1", "sql('pragma wal_checkpoint(restart)')"),
        ("None", "select 1", "database.close(), connect()"),
        ("database.close()", "select 1", "connect()"),
    ]
    # The commit alone must notice.
    program.process.send_signal(signal.SIGSTOP)
    for number, (before, afterwards, resume) in enumerate(ways, 1):
        program.do(before)
        query(base.path, f"update u set v = {number}")
        query(base.path, afterwards)
        program.do(resume)
        program.sql("insert into t values(0)")
        assert base.replicated("select * from u") == [(number,)]
    assert program.said().count(BYPASS) == len(ways)
    program.process.send_signal(signal.SIGCONT)

    # So must `sherd sqlite run`, with no commit to carry it.
    eventually(lambda: query(base.path, "update u set v = v + 1") or base.replicated("select * from u") != [(5,)])
    program.finish()
    query(base.path, "update u set v = 'while stopped'")
    assert "generation 2" in base.run().stderr
    assert base.replicated("select * from u") == [("while stopped",)]


def test_a_program_with_sqlite_built_in_does_not_pass_for_protected(base):
    source = """#include <sqlite3.h>
        #include <unistd.h>
        int main(int count, char** words) {
          sqlite3* database;
          if (count > 3) {
            sqlite3_open(":memory:", &database);
            sqlite3_enable_load_extension(database, 1);
            sqlite3_load_extension(database, words[3], 0, 0);
          }
          sqlite3_open(words[1], &database);
          sqlite3_exec(database, "create table if not exists t(v); insert into t values(1)", 0, 0, 0);
          return count == 3 ? pause() : 0;
        }"""
    built = base.folder / "built-in"
    subprocess.run(["cc", "-xc", "-", "-o", built, "-l:libsqlite3.a", "-lm"], input=source, text=True, check=True)
    for stays in ([], ["and stay"]):
        done = base.run(built, base.path, *stays)
        assert done.returncode == 1 and "NOT protected" in done.stderr
    assert base.replicated() == [(1,), (1,)]
    done = base.run(built, base.path, "loading", SHIM)
    assert (done.returncode, done.stderr) == (0, "")
    assert base.replicated() == [(1,)] * 3


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_the_loadable_extension(base, shared, mode):
    variables = {
        "DB": base.path,
        "NAME": base.name,
        "MODE": mode,
        "ADDRESSES": f"127.0.0.1:{shared.resp_port('t1')}",
        "PASSWORD_FILE": shared.folder / "password",
    }

    def shell(opened, *lines, **changes):
        environment = os.environ | {f"SHERD_SQLITE_{name}": str(value) for name, value in (variables | changes).items()}
        command = ["sqlite3", "-bail", opened, f".load '{SHIM}'", *lines]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)

    assert shell(":memory:", f".open '{base.path}'", "create table t as select 1 as v").returncode == 0
    assert base.replicated() == [(1,)]
    base.destroy()
    assert shell(":memory:", f".open '{base.path}'", "select * from t").stdout == "1\n"
    assert "already open" in shell(base.path, "delete from t").stderr
    assert "SHERD_SQLITE_MODE must be" in shell(":memory:", MODE="fast").stderr
    assert query(base.path, "select * from t") == [(1,)]


@pytest.mark.parametrize("flags", [(), ("--async",)])
def test_snapshots_keep_the_stream_bounded(base, flags):
    program = base.puppet(*flags)
    program.sql("pragma journal_mode=wal", "pragma synchronous=off", "create table t(id integer primary key, v)")
    dice, mebibyte = random.Random(5), 1 << 20
    # Small commits, so that each snapshot spans many, and a database that shrinks and grows meanwhile.
    for turn in range(330):
        program.sql(f"replace into t values({dice.randrange(24)}, randomblob(100000))")
        if turn % 40 == 39:
            program.sql("delete from t where id % 2", "vacuum")
    eventually(lambda: program.sql("pragma sherd_lag") == [("0",)])
    [generation] = base.generations()
    assert generation["stream_bytes"] < 16 * mebibyte
    assert base.replicated() == query(base.path, "select * from t")
    assert program.said() == ""


def test_small_commits_are_trimmed_by_their_number_since_each_costs_the_nodes_memory(base, shared):
    program = base.puppet("--async")
    program.sql("pragma journal_mode=wal", "pragma synchronous=off", "create table t as select 0 as v")
    program.do("any(sql('update t set v = v + 1') for _ in range(3000))")
    program.finish()
    state = shared.client(protocol=3).execute_command("STREAM.INFO", f"{base.name}.sqlite.1")
    assert state[b"last"] - state[b"first"] < 2100
    assert base.replicated() == [(3000,)]


def test_an_old_image_of_an_asynchronous_host_does_not_pass_for_a_power_cut(base):
    flags = ["--async"]
    base.shell("create table t as select 'old' as v; create table pad(v)", flags=flags)
    image = {path: path.read_bytes() for path in base.folder.glob("a base.db*")}
    churn = "delete from pad; insert into pad values(randomblob(1000000));" * 11
    base.shell(f"update t set v = 'new'; {churn}", flags=flags)
    for path, content in image.items():
        path.write_bytes(content)
    pretend_reboot(base)
    refused = base.run(flags=flags)
    assert base.replicated() == [("new",)]
    assert refused.returncode == 1 and "--keep" in refused.stderr


def test_commits_still_wait_after_the_program_has_shut_sqlite_down(base):
    program = base.puppet()
    program.sql("create table t as select 1 as v")
    # It would send what the commit did not.
    program.process.send_signal(signal.SIGSTOP)
    program.do("database.close(), __import__('ctypes').CDLL('libsqlite3.so.0').sqlite3_shutdown(), connect()")
    program.sql("insert into t values(2)")
    assert base.replicated() == [(1,), (2,)]


def test_a_child_that_closes_every_descriptor_as_a_daemon_does_can_open_the_database_again(base):
    base.shell("create table t as select randomblob(200000) as v")
    source = """if True:
        import os, sqlite3, sys
        sqlite3.connect(sys.argv[1]).close()
        if os.fork():
            sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
        os.closerange(3, 1000)
        own = [os.open(os.devnull, os.O_RDONLY) for _ in range(int(sys.argv[2]))]
        if not os.fork():
            os._exit(not all(os.path.sameopenfile(each, own[0]) for each in own))
        assert os.wait()[1] == 0
        database = sqlite3.connect(sys.argv[1], isolation_level=None)
        database.execute("insert into t values('daemon')")
        """
    for descriptors in (0, 8):
        done = base.run(sys.executable, "-c", source, base.path, descriptors)
        assert query(base.path, "pragma integrity_check") == [("ok",)]
        assert (done.returncode, done.stderr) == (0, "")
    assert base.replicated("select length(v) from t") == [(200000,), (6,), (6,)]


def test_a_commit_that_is_cut_off_among_its_records_never_happened(base, shared):
    base.shell("create table t as select 1 as v")
    client, stream = shared.client(protocol=3), f"{base.name}.sqlite.1"
    before = client.execute_command("STREAM.INFO", stream)[b"last"]
    program = base.puppet()
    program.do("database.execute('begin').execute('insert into t values(randomblob(40000000))')")
    program.begin("sql('commit')")
    while client.execute_command("STREAM.INFO", stream)[b"last"] == before:
        assert program.process.poll() is None
    program.kill()
    assert base.replicated() == [(1,)]
    base.destroy()
    base.shell("insert into t values(2)")
    assert base.replicated() == [(1,), (2,)]


def test_a_snapshot_that_short_runs_never_finish_is_made_at_a_start(base, shared):
    base.shell("create table t as select randomblob(1000000) as v")
    client, stream = shared.client(protocol=3), f"{base.name}.sqlite.1"
    state = client.execute_command("STREAM.OPEN", stream)
    [record] = client.execute_command("STREAM.READ", stream, state[b"last"], 1)
    # The last is the first of two records, whose writer died.
    records = [record] * 20 + [record[:21] + (2).to_bytes(4, "little") + record[25:]]
    client.execute_command("STREAM.APPEND", stream, state[b"writer"], state[b"last"] + 1, *records)
    assert base.run().returncode == 0
    assert base.generations()[0]["stream_bytes"] < 4_000_000
    assert base.replicated() == query(base.path, "select * from t")


DAMAGING = {
    "torn": ["pragma journal_mode=memory", "pragma cache_size=1", "begin", "update t set v = randomblob(3000)"],
    # Debian 12's SQLite leaves these frames without checksums, and its recovery then drops the commit.
    "lost": [
        *("pragma journal_mode=wal", "pragma cache_size=1", "begin", "delete from t where id = 1", "savepoint inner"),
        *("update t set v = randomblob(3000)", "update t set v = randomblob(3000) where id between 30 and 35"),
        *("rollback to inner", "commit"),
    ],
}


@pytest.mark.parametrize(("damage", "flags"), [("torn", ()), ("lost", ()), ("lost", ("--async",))])
def test_what_a_crash_does_to_the_local_file_never_reaches_the_cluster(base, damage, flags):
    program = base.puppet(*flags)
    program.sql("create table t(id integer primary key, v)")
    program.sql(
        "with n(i) as (select 1 union select i + 1 from n limit 50) insert into t select i, zeroblob(3000) from n"
    )
    program.sql(*DAMAGING[damage])
    os.kill(program.do("os.getpid()"), signal.SIGKILL)
    assert program.process.wait(60) == -signal.SIGKILL
    committed = [(number, bytes(3000)) for number in range(1 + (damage == "lost"), 51)]
    if query(base.path, "select * from t") == committed:
        pytest.skip("this SQLite takes no damage from that")
    assert "lost commits, or was torn" in program.said()
    assert "set-aside" in base.run(flags=flags).stderr
    assert base.replicated() == query(base.path, "select * from t") == committed
    assert len(base.generations()) == 1


def test_padding_that_sqlite_splits_at_a_sector_is_written_whole(base):
    program = base.puppet()
    program.do(f"globals().update(database=sqlite3.connect('file:{base.path}?psow=0', isolation_level=None, uri=True))")
    program.sql("pragma page_size=512", "pragma journal_mode=wal", "pragma synchronous=full")
    program.sql("create table t as select 0 as v, randomblob(400) as pad")
    # The 405th frame ends 24 bytes into a sector, and so its last write has the size of a frame's header.
    frames = []
    while 405 not in frames:
        program.sql("update t set v = v + 1")
        frames.append((Path(f"{base.path}-wal").stat().st_size - 32) / (512 + 24))
        assert frames[-1].is_integer() and frames[-1] <= 405
    assert base.replicated("select v from t") == [(len(frames),)]


def test_a_commit_that_the_local_disk_refuses_is_taken_back(base):
    limited = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN)\n" + PUPPET
    program = base.start(base.command(sys.executable, "-c", limited, base.path), Puppet)
    program.sql("pragma journal_mode=wal", "create table t(v)", "create table u as select 'kept' as v")
    size = Path(f"{base.path}-wal").stat().st_size
    program.do(f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size + 100}, -1))")
    assert program.attempt("update u set v = 'lost'") == FAILED
    assert base.replicated("select * from u") == [("lost",)]
    program.do("resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))")
    program.sql("pragma wal_checkpoint(truncate)", "insert into t values(1)")
    assert base.replicated("select * from u") == [("kept",)]


def test_commits_ride_through_the_leaders_death(cluster, processes):
    cluster.client().close()
    with contextlib.closing(Database(cluster.folder, processes.folder, "failover")) as base:
        program = base.start(base.command(sys.executable, sqlite_workload.__file__, base.path, "wal", 3))
        eventually(lambda: commits_in(program))
        processes.kill(cluster.status()["leader"])
        before = len(commits_in(program))
        eventually(lambda: len(commits_in(program)) > before + 20 or program.process.poll() is not None)
        program.kill()
        assert not re.search("Traceback|sherd:", program.said())
        assert base.replicated("select value from counter")[0][0] >= max(commits_in(program))


def test_the_tpcc_benchmark_runs_and_its_databases_restore():
    command = [sys.executable, ROOT / "perf/tpcc.py", "--short"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"^\| (Local|t=1|Shamir|SSMS)", done.stdout, re.MULTILINE)) == 7
