"""Shows where a write's time goes, on kernel UDP: a lone write step by step, and the processors' time under load.

It needs root and perf, from Debian's linux-perf. Tracing makes a lone write somewhat slower.
"""

import argparse
import collections
import itertools
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import lab
from contenders import SHAMIR, Contender, Load
from speed_measures import SATURATING, cluster

# The system calls of x86-64 that mark a write's progress.
CALLS = {44: "send", 45: "recv", 46: "sendmsg", 299: "recvmmsg", 307: "sendmmsg", 426: "io_uring_enter"}
STEPS = (
    "Client to leader, over TCP",
    "Leader: parse, execute, deal and seal",
    "Leader to voter, over UDP",
    "Voter: open, check and lay out the record",
    "Voter: write and flush",
    "Vote to leader, and commit",
    "Leader to client, over TCP",
)
SAMPLES_A_SECOND = 2000
# The first that matches a sample's stack, if it is in the kernel, or else its symbol and library, has it.
KERNEL_STAGES = {
    "Disk, in the kernel": r"io_uring|blk_|iomap|virtblk|process_one_work",
    "UDP, in the kernel": r"sys_(send|recv)mmsg",
    "TCP, in the kernel": r"sys_(sendto|recvfrom|sendmsg)",
    "Sleeping, waking and the rest of the kernel": "",
}
USER_STAGES = {
    "Keyspace": r"Keyspace|StateCursor",
    "Parsing and executing": r"resp::|sidecar::|xxhash",
    "Dealing": r"sharing::|DealJob",
    "Sealing and opening": r"IPSec_MB|sodium|Gcm",
    "Laying out and checksumming the log": r"isal|FrameWriter|Sector|Batch(Builder|Head)|Appender",
    "Copies and allocation": r"libc\.so|jemalloc|operator (new|delete)",
    "Links, consensus and the rest": "",
}


@dataclass(frozen=True)
class Call:
    who: str
    what: str
    microseconds: float


def record(contender: Contender, load: Load, how: list[str], fields: str) -> tuple[str, int]:
    """What `perf script` prints of the whole machine under the load, and how many writes there were."""
    with tempfile.NamedTemporaryFile() as data:
        perf = ["perf", "record", "--quiet", "--no-buildid", "--all-cpus", "--output", data.name, *how, "--"]
        report = subprocess.check_output([*lab.TIED, *perf, *contender.generator(["t1"]), "--quiet", *load.flags()])
        script = subprocess.run(["perf", "script", "-i", data.name, "-F", fields], capture_output=True, check=True)
    return script.stdout.decode(errors="replace"), sum(json.loads(report)["runs"][0]["timeline"]["ok"])


def roles(contender: Contender) -> dict[int, str]:
    return {process.pid: name for name, process in contender.store.members.running.items()}


def calls_in(trace: str, nodes: dict[int, str]) -> Iterator[Call]:
    """A call that takes input counts when it returns, and any other when it begins."""
    for command, pid, seconds, edge, number in re.findall(r"(\S+) +(\d+) +([\d.]+): +\S+_(\w+): NR (\d+)", trace):
        what = CALLS[int(number)]
        who = nodes.get(int(pid), "client" if command == "sherd" else None)
        if who and (edge == "exit") == what.startswith("recv"):
            yield Call(who, what, float(seconds) * 1e6)


def follow(calls: Iterable[Call], route: list[tuple[str, str]]) -> list[float] | None:
    """The time of each of these in turn, if all are there."""
    rest = iter(calls)
    found = [next((call for call in rest if (call.who, call.what) == step), None) for step in route]
    return [call.microseconds for call in found if call] if all(found) else None


def lone_write(contender: Contender, seconds: float) -> dict[str, float]:
    wanted = " || ".join(f"id == {number}" for number in CALLS)
    how = [word for edge in ("enter", "exit") for word in ("-e", f"raw_syscalls:sys_{edge}", "--filter", wanted)]
    trace, _ = record(contender, Load(0, seconds), how, "comm,pid,time,event,trace")
    calls = list(calls_in(trace, roles(contender)))
    starts = [index for index, call in enumerate(calls) if (call.who, call.what) == ("client", "sendmsg")]
    writes = []
    for start, end in itertools.pairwise(starts):
        routes: list[list[float]] = []
        for voter in ("u1", "u2", "u3", "u4"):
            route = [("client", "sendmsg"), ("t1", "recv"), ("t1", "sendmmsg"), (voter, "recvmmsg")]
            route += [(voter, "io_uring_enter"), (voter, "sendmmsg"), ("t1", "send"), ("client", "recv")]
            routes += filter(None, [follow(calls[start:end], route)])
        if routes:
            # By way of the last voter whose vote left before the reply did.
            times = max(routes, key=lambda times: times[5])
            writes.append([later - earlier for earlier, later in itertools.pairwise(times)])
    if not writes:
        raise SystemExit("the trace shows no whole write")
    return {step: statistics.median(spans) for step, spans in zip(STEPS, zip(*writes, strict=True), strict=True)}


def under_load(contender: Contender, seconds: float) -> dict[str, collections.Counter[str]]:
    """Nanoseconds a write, by stage and then by who spent them."""
    load = Load(0, seconds, closed=SATURATING)
    # So that segments are being reused, as they are for most of a node's life.
    contender.measure(replace(load, window_seconds=1.5 * seconds))
    how = ["-e", "cpu-clock", "-g", "--freq", str(SAMPLES_A_SECOND)]
    samples, writes = record(contender, load, how, "comm,pid,ip,sym,dso")
    nodes = roles(contender)
    spent = {stage: collections.Counter[str]() for stage in (*USER_STAGES, *KERNEL_STAGES)}
    for sample in samples.strip().split("\n\n"):
        head, *stack = sample.splitlines()
        command, pid = head.strip().rsplit(maxsplit=1)
        node = nodes.get(int(pid), "")
        if not stack or not (node or command.startswith("kworker")):
            continue
        in_kernel = "kernel.kallsyms" in stack[0]
        stages, text = (KERNEL_STAGES, sample) if in_kernel else (USER_STAGES, stack[0])
        stage = next(stage for stage, pattern in stages.items() if re.search(pattern, text))
        spent[stage]["leader" if node == "t1" else "others"] += 10**9 // SAMPLES_A_SECOND
    return {stage: collections.Counter({who: ns // writes for who, ns in by.items()}) for stage, by in spent.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=3, help="of each trace (default 3)")
    options = parser.parse_args()
    if os.geteuid() != 0 or not shutil.which("perf") or platform.machine() != "x86_64":
        raise SystemExit("this needs x86-64, root, and perf: apt-get install linux-perf")
    with cluster(SHAMIR, "udp") as (contender, _):
        spent = under_load(contender, options.seconds)
        steps = lone_write(contender, options.seconds / 3)
    print("| A lone write | Median, in µs |\n|---|---|")
    print(*(f"| {step} | {microseconds:.0f} |" for step, microseconds in steps.items()), sep="\n")
    spent["All"] = sum(spent.values(), collections.Counter())
    print("\n| Under load, in ns a write | Leader | Four voters, and the kernel's workers |\n|---|---|---|")
    print(*(f"| {stage} | {by['leader']} | {by['others']} |" for stage, by in spent.items()), sep="\n")


if __name__ == "__main__":
    main()
