"""Adds up the C++ test cases, the Python tests and the linters of the last run. A missing report is a failure."""

import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree


def cpp_tests(report: str) -> Iterator[str]:
    for program in map(json.loads, report.splitlines()):
        if program["result"] != "OK":
            yield "failed"
        elif cases := re.search(r"in (\d+) test cases?\)", program.get("stdout", "")):
            yield from ["passed"] * int(cases[1])
        else:
            yield "passed"


def python_tests(report: str) -> Iterator[str]:
    for case in ElementTree.fromstring(report).iter("testcase"):
        outcomes = {child.tag for child in case}
        yield "failed" if outcomes & {"failure", "error"} else "skipped" if "skipped" in outcomes else "passed"


def linters(report: str) -> Iterator[str]:
    return (line.split()[-1] for line in report.splitlines())


REPORTS: dict[str, Callable[[str], Iterator[str]]] = {
    "meson-logs/testlog.json": cpp_tests,
    "pytest.xml": python_tests,
    "lint.txt": linters,
}


def main() -> int:
    counts: Counter[str] = Counter()
    for name, read in REPORTS.items():
        path = Path("build") / name
        counts.update(read(path.read_text()) if path.exists() else ["failed"])
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    return 1 if counts["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
