#!/usr/bin/env python3
"""Shows that the simulator's checks can fail: plants bugs in a scratch copy, one at a time, and has it find each."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from planted import byzantine, crdt, partitioned, sealed
from planted.bug import Bug

ROOT = Path(__file__).resolve().parent.parent
SIMULATOR = "tests/simulator/sherd-sim"


# An extent's checksum keeps one that is read from the wrong place from being served, so the stream is only unreadable.
ONLY_STALL = {"stale-extents"}

BUGS = [*sealed.BUGS, *partitioned.BUGS, *byzantine.BUGS, *crdt.BUGS]


class Failure(Exception):
    """Its text is for the user."""


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise Failure(f"{command[0]} is not installed; run scripts/simulate once, which installs it") from None


def require(*command: str | Path) -> str:
    result = run(*command)
    if result.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{result.stdout[-4000:]}{result.stderr[-4000:]}")
    return result.stdout


def planted(chosen: Bug) -> dict[str, str]:
    """The text of each file that the bug changes."""
    texts: dict[str, str] = {}
    for edit in chosen.edits:
        text = texts.get(edit.path) or (ROOT / edit.path).read_text()
        if text.count(edit.old) != 1:
            raise Failure(f"{chosen.name} no longer applies: {edit.path} must have `{edit.old}` once; update the edit")
        texts[edit.path] = text.replace(edit.old, edit.new)
    return texts


class Scratch:
    """A copy of the source with a build folder of its own. Files that have not changed keep their times."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder
        self.build = folder / "build"
        self.jobs = str(jobs)
        listing = require("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        self.files = [name for name in listing.split("\0") if (ROOT / name).is_file()]

    def fill(self, changed: dict[str, str]) -> None:
        for name in self.files:
            wanted = changed[name].encode() if name in changed else (ROOT / name).read_bytes()
            copy = self.folder / name
            if not copy.exists() or copy.read_bytes() != wanted:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(wanted)
                shutil.copymode(ROOT / name, copy)

    def make(self, changed: dict[str, str]) -> Path:
        """Builds the simulator with these files changed."""
        self.fill(changed)
        if not (self.build / "build.ninja").exists():
            require("meson", "setup", self.build, self.folder)
        require("ninja", "-C", self.build, "-j", self.jobs, SIMULATOR)
        return self.build / SIMULATOR

    def first_failure(self, simulator: Path, chosen: Bug, first: int, seeds: int) -> tuple[int, str] | None:
        """The lowest seed that fails, and what it violates."""
        result = run(simulator, *chosen.flags, "--first", str(first), "--seeds", str(seeds), "--jobs", self.jobs)
        found = [(int(seed), why) for seed, why in re.findall(r"^seed (\d+) failed: (.*)$", result.stdout, re.M)]
        if result.returncode != 0 and not found:
            raise Failure(f"the simulator did not run:\n{result.stderr}")
        return min(found, default=None)


def hunt(scratch: Scratch, sound: Path, chosen: Bug, seeds: int) -> bool:
    print(f"{chosen.name}: {chosen.shortcut}", flush=True)
    simulator = scratch.make(planted(chosen))
    found = scratch.first_failure(simulator, chosen, 0, seeds)
    # That a bug of safety also stalls a cluster shows nothing about the checks that should find it.
    while found is not None and found[1].startswith("progress") and chosen.name not in ONLY_STALL:
        first = found[0] + 1
        found = scratch.first_failure(simulator, chosen, first, seeds - first) if first < seeds else None
    if found is None:
        print(f"  SURVIVED {seeds} seeds", flush=True)
        return False
    seed, violation = found
    if scratch.first_failure(sound, chosen, seed, 1) is not None:
        replay = " ".join(["scripts/simulate", *chosen.flags, "--seed", str(seed), "--verbose"])
        raise Failure(f"seed {seed} fails with no bug planted; see {replay}")
    print(f"  caught at seed {seed} by {violation}", flush=True)
    return True


def main() -> int:
    names = [each.name for each in BUGS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG", help=f"only these, of: {' '.join(names)}")
    parser.add_argument(
        "--seeds", type=int, default=20_000, help="how many seeds a bug must survive to count as missed"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="how many cores to use")
    parser.add_argument("--dry-run", action="store_true", help="only check that every edit still applies")
    options = parser.parse_args()
    if unknown := sorted(set(options.bugs) - set(names)):
        parser.error(f"there is no bug {unknown[0]}; choose from {' '.join(names)}")
    if options.seeds < 1 or options.jobs < 1:
        parser.error("--seeds and --jobs must be at least 1")
    chosen = [each for each in BUGS if each.name in (options.bugs or names)]
    try:
        for each in chosen:
            planted(each)
        if options.dry_run:
            print(f"all {len(chosen)} bugs apply")
            return 0
        scratch = Scratch(ROOT / "build" / "planted", options.jobs)
        sound = Path(shutil.copy(scratch.make({}), scratch.folder / "sherd-sim"))
        caught = sum(hunt(scratch, sound, each, options.seeds) for each in chosen)
    except Failure as failure:
        print(f"plant_bugs: {failure}", file=sys.stderr)
        return 1
    print(f"{caught} of {len(chosen)} bugs were caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
