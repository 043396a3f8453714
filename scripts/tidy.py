"""Runs clang-tidy on every translation unit of build/, but for those that passed before with the same inputs."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

BUILD = Path("build")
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
    command = [TIDY, "-p", str(BUILD), "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
    done = subprocess.run([*command, source], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    version = subprocess.run([TIDY, "--version"], capture_output=True, check=True).stdout
    inputs = included_files()
    keys: dict[Path, bytes] = {}
    for unit in json.loads((BUILD / "compile_commands.json").read_text()):
        if not unit["file"].startswith("../") or unit["file"].startswith("../.cache/"):
            continue  # generated or fetched
        source = Path(unit["file"].removeprefix("../"))
        settings = [folder / ".clang-tidy" for folder in source.parents if (folder / ".clang-tidy").exists()]
        contents = b"".join(map(digest, [*settings, *inputs[unit["output"]]]))
        keys[source] = keys.get(source, version) + unit["command"].encode() + contents
    stamps = [PASSED / hashlib.sha256(key).hexdigest() for key in keys.values()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return 0 if all(list(pool.map(check, keys, stamps))) else 1


if __name__ == "__main__":
    sys.exit(main())
