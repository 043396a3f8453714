"""The rules of the source tree."""

import re
import subprocess

from harness import BUILD, ROOT

FOLDERS = [
    "base",
    "sharing",
    "protocol",
    "link",
    "bpf",
    "dataplane",
    "controlplane",
    "client",
    "sidecar",
    "node",
    "cli",
]


def includes(folder, pattern=r'#include "([^"]+)"'):
    sources = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".cpp", ".hpp", ".c", ".h")]
    return {(str(path.relative_to(ROOT)), name) for path in sources for name in re.findall(pattern, path.read_text())}


def allowed(folder):
    earlier = FOLDERS[: FOLDERS.index(folder) + 1]
    if folder == "client":
        return [*FOLDERS[: FOLDERS.index("link") + 1], "client"]
    return [other for other in earlier if (folder, other) != ("controlplane", "dataplane")]


def test_a_folder_includes_only_those_before_it_and_the_planes_never_each_other():
    found = {(folder, *include) for folder in FOLDERS for include in includes(folder)}
    assert len(found) > 100
    known = [*FOLDERS, "tests", "perf", ".."]
    wrong = [(path, name) for folder, path, name in found if name.split("/")[0] in set(known) - set(allowed(folder))]
    assert wrong == []


def test_protocol_code_reads_no_clock_draws_no_randomness_and_makes_no_system_call():
    symbols = subprocess.run(
        ["nm", "-uC", BUILD / "protocol/libprotocol.a"], capture_output=True, text=True, check=True
    )
    assert "sherd::assertion_failed" in symbols.stdout
    forbidden = r"clock::now|clock_gettime|getrandom|Randomness|Dealing::fresh|sherd::log::"
    forbidden += r"|U (read|write|open|syscall|time|rand)\b"
    assert [line for line in symbols.stdout.splitlines() if re.search(forbidden, line)] == []


def libraries(program):
    return subprocess.run(["ldd", BUILD / program], capture_output=True, text=True, check=True).stdout


def test_only_the_node_loads_dpdk():
    assert "librte_eal" in libraries("sherd-node")
    assert "librte" not in libraries("sherd")
    assert not re.search("librte|libbpf|liburing", libraries("tests/test_scenarios"))
