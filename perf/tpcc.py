"""A TPC-C-style mix on SQLite, local and replicated, by turns. Exits with 1 if a restored database differs."""

import argparse
import contextlib
import hashlib
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import lab
import tpcc_workload
from contenders import PLAIN, SHAMIR, SSMS, running
from stores import Sherd
from tpcc_workload import MIX, Scale

LOCAL = "Local"
BAR = 0.5
STORES = {"t=1": PLAIN, "Shamir": SHAMIR, "SSMS": SSMS}

# Each transaction's seconds, by type.
Turn = dict[str, list[float]]


class Contender:
    def __init__(self, path: Path, cluster: Sherd | None, journal_mode: str, synchronous: str) -> None:
        self.path, self.cluster = path, cluster
        self.command = [sys.executable, tpcc_workload.__file__, str(path), journal_mode, synchronous]
        if cluster:
            self.command = [*self.sherd("run"), "--db", str(path), "--", *self.command]
        self.turns: list[Turn] = []

    def sherd(self, verb: str) -> list[str]:
        assert self.cluster
        where = ["--cluster", str(self.cluster.folder), "--name", self.path.stem]
        return [str(lab.BUILD / "sherd"), "sqlite", verb, *where]

    @contextlib.contextmanager
    def started(self) -> Iterator[None]:
        command = [*lab.TIED, *self.command]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as self.process:
            yield

    def play(self, seed: int, decks: int) -> Turn:
        assert self.process.stdin and self.process.stdout
        print(seed, decks, file=self.process.stdin, flush=True)
        if not (answer := self.process.stdout.readline()):
            raise SystemExit(f"the workload on {self.path.name} ended by itself")
        turn: Turn = json.loads(answer)
        return turn

    def digest(self) -> str:
        """Of every row: the cluster's, if there is one."""
        path = self.path.with_suffix(".restored") if self.cluster else self.path
        if self.cluster:
            subprocess.run([*self.sherd("restore"), "--out", str(path)], stdout=subprocess.DEVNULL, check=True)
        digest = hashlib.sha256()
        with contextlib.closing(sqlite3.connect(path)) as database:
            for (table,) in database.execute("select name from sqlite_schema where type = 'table'").fetchall():
                rows = database.execute(f"select * from {table}")
                while batch := rows.fetchmany(10_000):
                    digest.update(repr(batch).encode())
        return digest.hexdigest()


def rate(turn: Turn) -> float:
    return sum(map(len, turn.values())) / sum(map(sum, turn.values()))


def print_table(contenders: dict[str, Contender]) -> None:
    local = contenders[LOCAL].turns
    print(f"| Contender | Transactions a second | Against local | {' | '.join(MIX)} |\n|{'---|' * (3 + len(MIX))}")
    for name, contender in contenders.items():
        ratio = statistics.median(rate(ours) / rate(its) for ours, its in zip(contender.turns, local, strict=True))
        verdict = "" if name == LOCAL else ", bar met" if ratio >= BAR else ", missed"
        cells = [name, f"{statistics.median(map(rate, contender.turns)):,.0f}", f"{ratio:.2f}x{verdict}"]
        for kind in MIX:
            times = [1000 * seconds for turn in contender.turns for seconds in turn[kind]]
            p99 = statistics.quantiles(times, n=100, method="inclusive")[98]
            cells.append(f"{statistics.median(times):.2f} ({p99:.2f})")
        print(f"| {' | '.join(cells)} |")
    print("\nEach type has its p50 (p99) in ms.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=11)
    parser.add_argument("--decks", type=int, default=20, help="of 100 transactions, in each turn")
    parser.add_argument("--warehouses", type=int, default=1)
    parser.add_argument("--journal-mode", choices=["wal", "delete"], default="wal")
    parser.add_argument("--short", action="store_true", help="a tiny database, only to show that it works")
    options = parser.parse_args()
    scale = Scale(options.warehouses, 500, 30) if options.short else Scale(options.warehouses)
    rounds, decks = (1, 1) if options.short else (options.rounds, options.decks)

    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sherd-perf-")))
        tpcc_workload.populate(str(folder / "seed.db"), scale)
        contenders: dict[str, Contender] = {}

        def enter(name: str, cluster: Sherd | None, synchronous: str) -> None:
            path = folder / f"contender{len(contenders)}.db"
            shutil.copy(folder / "seed.db", path)
            contender = contenders[name] = Contender(path, cluster, options.journal_mode, synchronous)
            stack.enter_context(contender.started())
            contender.play(0, decks)

        enter(LOCAL, None, "full")
        for name, store in zip(STORES, stack.enter_context(running(list(STORES.values()))), strict=True):
            assert isinstance(store.store, Sherd)
            for synchronous in ("full", "normal"):
                enter(f"{name}, {synchronous.upper()}", store.store, synchronous)

        for seed in range(1, rounds + 1):
            for contender in contenders.values():
                contender.turns.append(contender.play(seed, decks))
        print_table(contenders)

        expected = contenders[LOCAL].digest()
        if wrong := [name for name, each in contenders.items() if each.cluster and each.digest() != expected]:
            raise SystemExit(f"restored, these differ from the local database: {'; '.join(wrong)}")
        print("Every replicated database was restored, and has the local one's rows.")


if __name__ == "__main__":
    main()
