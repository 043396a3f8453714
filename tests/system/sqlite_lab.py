"""One replicated database, and programs that use it under `sherd sqlite run`."""

import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

from harness import BUILD, eventually, sherd

SHIM = BUILD / "libsherd-sqlite.so"

# Runs each line as Python. `sql` gives a statement's rows, and an error is answered with its text.
PUPPET = """
import json, os, sqlite3, sys
def connect():
    global database
    database = sqlite3.connect(sys.argv[1], isolation_level=None)
def sql(statement):
    return database.execute(statement).fetchall()
connect()
for line in sys.stdin:
    try:
        print(json.dumps(eval(line), default=repr), flush=True)
    except sqlite3.Error as error:
        print(json.dumps(str(error)), flush=True)
"""


def query(path, statement):
    """Without Sherd."""
    with contextlib.closing(sqlite3.connect(path, isolation_level=None, timeout=30)) as database:
        return database.execute(statement).fetchall()


def group_is_gone(group):
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, _, its_group, *_ = stat.read_text().rpartition(")")[2].split()
            if int(its_group) == group and (state != "Z" or len(list(stat.parent.glob("task/*"))) > 1):
                return False
    return True


class Running:
    """A command in a process group of its own."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as errors:
            options = {"stdout": errors, "stdin": subprocess.DEVNULL} | options
            self.process = subprocess.Popen(
                list(map(str, command)), stderr=errors, text=True, start_new_session=True, **options
            )

    def said(self):
        return self.log.read_text()

    def kill(self):
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.communicate()
            eventually(lambda: group_is_gone(self.process.pid))


class Puppet(Running):
    def __init__(self, command, log, **options):
        super().__init__(command, log, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **options)

    def begin(self, expression):
        print(expression, file=self.process.stdin, flush=True)

    def answer(self):
        answer = self.process.stdout.readline()
        assert answer, self.said()
        return json.loads(answer)

    def do(self, expression):
        self.begin(expression)
        return self.answer()

    def attempt(self, statement):
        return self.do(f"sql({statement!r})")

    def sql(self, *statements):
        for statement in statements:
            rows = self.attempt(statement)
            assert isinstance(rows, list), f"{statement}: {rows}\n{self.said()}"
        return [tuple(row) for row in rows]

    def finish(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0, self.said()


class Database:
    def __init__(self, cluster_folder, folder, name):
        self.where = ["--cluster", cluster_folder, "--name", name]
        self.name, self.folder, self.path = name, folder, folder / "a base.db"
        self.started = []

    def command(self, *program, flags=(), path=None):
        return [BUILD / "sherd", "sqlite", "run", *self.where, "--db", path or self.path, *flags, "--", *program]

    def run(self, *program, **options):
        return sherd(*self.command(*program or ["true"], **options)[1:])

    def shell(self, statements, **options):
        done = self.run("sqlite3", options.get("path") or self.path, statements, **options)
        assert done.returncode == 0, done.stderr
        return done

    def start(self, command, kind=Running, **options):
        self.started.append(kind(command, self.folder / f"program-{len(self.started)}.txt", **options))
        return self.started[-1]

    def puppet(self, *flags, path=None):
        path = path or self.path
        return self.start(self.command(sys.executable, "-c", PUPPET, path, flags=flags, path=path), Puppet)

    def restore(self, *flags):
        out = self.folder / "restored.db"
        out.unlink(missing_ok=True)
        done = sherd("sqlite", "restore", *self.where, "--out", out, *flags)
        assert done.returncode == 0, done.stderr
        return out

    def replicated(self, statement="select * from t", *flags):
        out = self.restore(*flags)
        assert query(out, "pragma integrity_check") == [("ok",)]
        return query(out, statement)

    def generations(self):
        return json.loads(sherd("sqlite", "restore", *self.where, "--list", "--json").stdout)["generations"]

    def status(self):
        return json.loads(sherd("sqlite", "status", "--db", self.path, "--json").stdout)

    def destroy(self):
        for path in self.folder.glob(f"{self.path.name}*"):
            path.unlink()

    def close(self):
        for program in self.started:
            program.kill()
            print(f"--- {program.log.name}\n{program.said()[-1500:]}")
