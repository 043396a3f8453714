"""Runs clang-tidy on the named sources, or on all of build/, but for those that passed before with the same inputs."""

import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

BUILD = Path("build")
COMMANDS = BUILD / "tidy"
PRECOMPILED = re.compile(r" -fpch-preprocess -include (\S+)")
TIDY = "clang-tidy-22"
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "sherd" / "tidy"


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def included_files() -> dict[str, list[Path]]:
    """By object file, everything that the compiler read for it."""
    listing = subprocess.run(["ninja", "-C", BUILD, "-t", "deps"], capture_output=True, text=True, check=True).stdout
    blocks = [block.splitlines() for block in listing.split("\n\n") if block.strip()]
    return {lines[0].partition(":")[0]: [BUILD / line.strip() for line in lines[1:]] for lines in blocks}


def check(source: Path, stamp: Path) -> bool:
    if stamp.exists():
        return True
    lenient = ["--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
    done = subprocess.run(
        [TIDY, "-p", COMMANDS, "--quiet", *lenient, source], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def units(named: list[str]) -> list[dict[str, str]]:
    """Those of the project's own sources: the named ones, if there are any."""
    every = json.loads((BUILD / "compile_commands.json").read_text())
    own = [unit for unit in every if re.match(r"\.\./(?!\.cache/|precompiled/)", unit["file"])]
    return [unit for unit in own if not named or unit["file"].removeprefix("../") in named]


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    COMMANDS.mkdir(exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    inputs = included_files()
    keys: dict[Path, bytes] = {}
    own = units(sys.argv[1:])
    for unit in own:
        source = Path(unit["file"].removeprefix("../"))
        read = inputs[unit["output"]]
        # Clang cannot read GCC's precompiled headers, and GCC does not list what it took from one.
        if precompiled := PRECOMPILED.search(unit["command"]):
            read = read + inputs[str(Path(unit["output"]).with_name(f"{precompiled[1]}.gch"))]
            unit["command"] = PRECOMPILED.sub("", unit["command"])
        settings = [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists()]
        contents = b"".join(digest(path) for path in [*settings, *read] if path.suffix != ".gch")
        keys[source] = keys.get(source, version) + unit["command"].encode() + contents
    (COMMANDS / "compile_commands.json").write_text(json.dumps(own))
    stamps = [PASSED / hashlib.sha256(key).hexdigest() for key in keys.values()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, keys, stamps))) else 1


if __name__ == "__main__":
    sys.exit(main())
