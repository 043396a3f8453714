"""`sherd bench line-rate` on DPDK's ring and memif ports: what it counts, how it labels that, and what it refuses."""

import json
import math
import os
import re
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, eventually

PROGRAM = BUILD / "sherd-line-rate"
STAGES = ["deal", "random", "buffers", "seal", "transmit", "receive", "open", "link", "protocol"]
CORES = sorted(os.sched_getaffinity(0))
NOBODY = 65534

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="built without DPDK")
two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


def line_rate(flags, **options):
    return subprocess.run([PROGRAM, *flags.split()], capture_output=True, text=True, timeout=120, **options)


def report_of(flags, **options):
    done = line_rate(f"--json --ramp 20ms {flags}", **options)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def assert_conserved(report, share_bytes):
    """`share_bytes` is what a voter gets of one batch, which is one entry."""
    settings, committed = report["settings"], report["committed"]
    assert report["passed"]
    assert {name: check["passed"] for name, check in report["checks"].items()} == dict.fromkeys(
        ["committed", "stored", "recombined", "authentic"], True
    )
    assert committed["values"] == committed["batches"] * settings["batch_values"] > 0
    assert committed["values_per_second"] * report["seconds"] == pytest.approx(committed["values"])
    every_batch = report["ramp_batches"] + committed["batches"]
    assert f"{every_batch + 1} entries and {every_batch * share_bytes} bytes" in report["checks"]["stored"]["finding"]

    # On a busy machine some are sent twice, so these are floors. The unit tests have the exact counts.
    shares = committed["batches"] * (settings["nodes"] - 1)
    sent, arrived = report["to_voters"]["sent"], report["to_voters"]["arrived"]
    fragments = shares * math.ceil(share_bytes / (settings["mtu"] - 28 - 64))
    assert min(sent["fragments"] - report["repeated_fragments"], arrived["fragments"]) >= fragments
    assert arrived["udp_bytes"] > shares * share_bytes
    assert report["to_leader"]["arrived"]["packets"] > report["to_leader"]["sent"]["fragments"] == 0

    # Preamble, Ethernet, VLAN, IP, UDP, checksum and gap.
    overhead = 8 + 14 + (4 if settings["vlan"] else 0) + 20 + 8 + 4 + 12
    for flow in (report["to_voters"], report["to_leader"]):
        assert flow["wire_bytes"] == flow["arrived"]["udp_bytes"] + overhead * flow["arrived"]["packets"]
        assert flow["wire_bits_per_second"] * report["seconds"] == pytest.approx(8 * flow["wire_bytes"])
    for side in (report["leader"], report["voters"]):
        total = side["total"]
        assert total["per_wire_byte"] * report["to_voters"]["wire_bytes"] == pytest.approx(total["cycles"])
        assert total["per_packet"] * arrived["packets"] == pytest.approx(total["cycles"])
        if side["stages"] is not None:
            assert list(side["stages"]) == STAGES
            assert sum(stage["cycles"] for stage in side["stages"].values()) == total["cycles"]

    assert (report["disk"], report["virtual_port"]) == (False, True)
    assert "Without the disk" in report["labels"][0]
    assert "not line rate" in report["labels"][1]


@pytest.mark.parametrize(
    ("flags", "share_bytes"),
    [
        ("", 65536),
        ("--driver memif --mtu 9000 --vlan 7 --value-size 100000", 100000),
        ("--value-size 50 --batch 1 --nodes 3 --threshold 1 --mtu 1280", 50),
        ("--driver memif --scheme ssms --nodes 9 --threshold 4", 32 + 65536 // 4),
    ],
)
def test_counts_are_conserved_on_one_thread(flags, share_bytes):
    report = report_of(f"--batches 100 --link-speed 25G {flags}")
    assert_conserved(report, share_bytes)
    assert report["committed"]["batches"] == 100
    assert report["settings"]["ends"] == "one thread"
    assert "one thread" in report["labels"][2]
    assert report["to_voters"]["link_share"] == pytest.approx(report["to_voters"]["wire_bits_per_second"] / 25e9)
    assert report["leader"]["stages"]["deal"]["cycles"] > report["voters"]["stages"]["deal"]["cycles"] == 0


@two_cores
@pytest.mark.parametrize("driver", ["ring", "memif"])
def test_each_end_on_a_core_of_its_own(driver):
    report = report_of(
        f"--driver {driver} --duration 50ms --no-stages --leader-core {CORES[0]} --voters-core {CORES[1]}"
    )
    assert_conserved(report, 65536)
    assert (report["settings"]["ends"], len(report["labels"])) == ("two threads", 2)
    assert (report["leader"]["stages"], report["to_voters"]["link_share"]) == (None, None)


@two_cores
def test_a_sharing_core_takes_the_dealing_off_the_dataplanes_thread():
    report = report_of(f"--batches 50 --leader-core {CORES[0]} --voters-core {CORES[0]} --sharing-core {CORES[1]}")
    assert_conserved(report, 65536)
    leader = report["leader"]
    assert leader["total"]["cycles"] - leader["dataplane_thread"]["cycles"] == leader["stages"]["deal"]["cycles"] > 0


@pytest.mark.parametrize("driver", ["ring", "memif"])
def test_it_needs_no_privileges_and_leaves_nothing_behind(driver):
    # That user may be kept out of the build and temporary folders, and a umask may keep it from the program itself. So
    # it runs a copy in memory, and reaches its folder only as the working one, entered before the user changes.
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder, open(os.memfd_create("program"), "wb") as program:
        program.write(PROGRAM.read_bytes())
        program.flush()
        os.chmod(folder, 0o777)
        report = report_of(
            f"--driver {driver} --batches 10",
            executable=f"/proc/self/fd/{program.fileno()}",
            pass_fds=[program.fileno()],
            cwd=folder,
            env=dict.fromkeys(["TMPDIR", "XDG_RUNTIME_DIR"], "/proc/self/cwd"),
            **user,
        )
        assert os.listdir(folder) == []
    assert_conserved(report, 65536)


def test_the_table_has_the_labels_the_stages_and_the_checks():
    done = line_rate("--ramp 0s --batches 10 --link-speed 10GbE")
    assert done.returncode == 0
    lines = done.stdout.splitlines()
    assert [line.split()[0] for line in lines if line.startswith("  ")][1:] == STAGES
    assert sum(line.startswith("ok ") for line in lines) == 4
    for words in ("Without the disk", "640 in", "values/s", "packets/s", "which would be", "% of 10 Gbit/s"):
        assert words in done.stdout
    assert done.stdout.count("line rate") == done.stdout.count("not line rate") == 1


@pytest.fixture
def memif():
    """The flags of both ends. A socket's path has to be short, whatever TMPDIR is."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield f"--driver memif --device {Path(folder) / 'socket'}"


def start_voters(processes, flags):
    processes.start("voters", PROGRAM, "--end", "voters", *flags.split())
    eventually(lambda: "Waiting at" in processes.log("voters"))


def exit_code(processes, name):
    processes.running[name].wait(60)
    return processes.running.pop(name).returncode


def test_two_processes_need_only_the_port_between_them(processes, memif):
    both = f"{memif} --mtu 4000 --leader-address 198.19.0.7:9 --voters-address 198.19.1.8:10 --prefix-length 16"
    start_voters(processes, both)
    report = report_of(f"--end leader {both} --nodes 7 --threshold 3 --value-size 500 --batch 40 --batches 200")
    assert_conserved(report, 20000)
    assert (report["settings"]["ends"], report["committed"]["values"]) == ("two processes", 8000)
    assert exit_code(processes, "voters") == 0
    assert "passed its checks" in processes.log("voters")


def test_ends_that_differ_in_mtu_both_say_so(processes, memif):
    start_voters(processes, f"{memif} --mtu 9000")
    done = line_rate(f"--end leader {memif}")
    assert (done.returncode, done.stdout, exit_code(processes, "voters")) == (1, "", 1)
    for text in (done.stderr, processes.log("voters")):
        assert "MTU of 1500 and the voters' has 9000" in text


def test_a_leader_that_nobody_answers_gives_up(processes, memif):
    start_voters(processes, memif)
    processes.running["voters"].send_signal(signal.SIGSTOP)
    os.waitpid(processes.running["voters"].pid, os.WUNTRACED)
    done = line_rate(f"--end leader {memif} --patience 200ms")
    assert (done.returncode, done.stdout) == (1, "")
    assert "198.18.0.2:7400 did not answer in 200ms" in done.stderr


def test_an_interrupted_run_reports_no_figures(processes):
    run = processes.start("run", PROGRAM, "--duration", "1h")
    status = Path(f"/proc/{run.pid}/status")
    # It blocks the signal once it is ready to catch it.
    eventually(lambda: int(re.search(r"SigBlk:\s*(\w+)", status.read_text())[1], 16) >> (signal.SIGINT - 1) & 1)
    run.send_signal(signal.SIGINT)
    assert exit_code(processes, "run") == 1
    assert processes.log("run") == "sherd: the leader's end was interrupted\n"


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--nodes 17", "from 2 to 16"),
        ("--nodes 3 --threshold 3", "--nodes of at least 4"),
        ("--value-size 0", "from 1 to 4MiB"),
        ("--value-size 1MB", "from 1 to 4MiB"),
        ("--value-size 1MiB --batch 5", "--batch can be at most 4"),
        ("--value-size 1MiB --in-flight 9", "--in-flight can be at most 8"),
        ("--scheme xor", "shamir|ssms|auto"),
        ("--mtu 9001", "from 1280 to 9000"),
        ("--vlan 4095", "from 0 to 4094"),
        ("--duration 5", "a time with its unit"),
        ("--duration 1s --batches 5", "give one"),
        ("--link-speed 25", "such as 25G"),
        ("--driver udp", "ring|memif|pci|vdev"),
        ("--device 0000:3b:00.0", "with --driver"),
        ("--driver pci", "needs a --device"),
        ("--driver pci --device ffff:ff:1f.7", "--far-device"),
        ("--driver memif --far-device x", "leave it out"),
        ("--queues 2", "pci or vdev"),
        ("--end leader", "a ring joins two ports of one process"),
        ("--end voters --driver memif", "the same path with --device"),
        ("--end voters --driver memif --device x --nodes 3", "--nodes belongs with --end leader"),
        ("--end leader --driver memif --device x --voters-core 0", "belongs with --end voters"),
        ("--leader-address [::1]:7400", "an IPv4 address and a port"),
        ("--leader-address 198.18.0.2:7401", "different hosts"),
        ("--leader-address 198.19.0.1:7400", "--gateway"),
        ("--sharing-core x", "a whole number"),
        ("--sharing-core 1", "needs --leader-core"),
        ("--leader-core 0 --sharing-core 1 --sharing-core 1", "core 1 is named twice"),
        ("--fast", "--fast"),
    ],
)
def test_bad_flags_are_refused(flags, complaint):
    done = line_rate(flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert complaint in done.stderr
    assert "sherd bench line-rate --help" in done.stderr


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--leader-core 1023", "choose another for --leader-core"),
        ("--end leader --driver pci --device ffff:ff:1f.7", "no PCI device ffff:ff:1f.7"),
    ],
)
def test_what_the_host_lacks_is_named(flags, complaint):
    done = line_rate(flags)
    assert (done.returncode, done.stdout) == (1, "")
    assert complaint in done.stderr


def test_the_help_calls_it_by_the_name_that_users_type():
    done = line_rate("--help")
    assert done.returncode == 0
    assert "Usage: sherd bench line-rate" in done.stdout


SLOW_INTERRUPTS = """
#define _GNU_SOURCE
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
ssize_t recvmsg(int socket, struct msghdr* message, int flags) {
  long size = syscall(SYS_recvmsg, socket, message, flags);
  if (gettid() != getpid()) usleep(20000);
  return size;
}
__attribute__((destructor)) static void linger(void) { usleep(60000); }
"""


def test_a_memif_port_closes_while_its_driver_is_still_reading_the_peers_farewell(tmp_path):
    library = tmp_path / "slow.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=SLOW_INTERRUPTS, text=True, check=True)
    assert report_of("--driver memif --no-stages --batches 50", env={**os.environ, "LD_PRELOAD": str(library)})
