"""Runs every command of docs/operations.md, in order.

All its hosts are one private network namespace, with the documentation's addresses on loopback. ssh, sudo and systemctl
are stand-ins that do there what the real ones would do on each host.
"""

import os
import re
import subprocess

import pytest
from harness import BUILD, ROOT
from namespaces import lack_of_privilege

HOSTS = {"t1": "192.0.2.11", "t2": "192.0.2.12", "rescue": "192.0.2.20"}
HOSTS |= {f"u{number}": f"203.0.113.{number}" for number in range(1, 6)}
STAND_INS = {
    "ssh": 'shift; exec bash -euc "$*"',
    "sudo": 'exec "$@"',
    "systemctl": r"""
        name=${*: -1} && name=${name#*@}
        if [[ $1 != enable && $1 != start ]]; then
          pid=$(cat "$WORK/$name.pid") && kill "$pid" && tail --pid "$pid" -s 0.02 -f /dev/null
        fi
        [[ $1 != disable && $1 != stop ]] || exit 0
        : >"$WORK/$name.log"
        sherd-node --config "/var/lib/sherd/$name/node.toml" </dev/null >>"$WORK/$name.log" 2>&1 &
        echo $! >"$WORK/$name.pid"
        until grep -q ' up: ' "$WORK/$name.log"; do kill -0 $! && sleep 0.02; done
    """,
}
PRELUDE = """
ip link set lo up
ip route add local 192.0.2.0/24 dev lo
ip route add local 203.0.113.0/24 dev lo
mount --bind "$WORK/hosts" /etc/hosts
mount --bind "$WORK/lib" /var/lib
set -x
"""
# What the text says happens, and no command does.
EVENTS = {
    "## After the loss of the site": """
        for name in t1 t2; do systemctl stop sherd-node@$name; done
        rm -r cluster /var/lib/sherd/t[12]
    """,
}


@pytest.mark.skipif(bool(lack_of_privilege()), reason=str(lack_of_privilege()))
def test_every_command_of_the_runbook_works(processes):
    work = processes.folder
    for folder in ("bin", "lib/sherd", "home"):
        (work / folder).mkdir(parents=True)
    for name, body in STAND_INS.items():
        (work / "bin" / name).write_text(f"#!/bin/bash\nset -eu\n{body}\n")
        (work / "bin" / name).chmod(0o755)
    (work / "hosts").write_text(
        "127.0.0.1 localhost\n" + "".join(f"{address} {name}.example.org\n" for name, address in HOSTS.items())
    )

    runbook = (ROOT / "docs/operations.md").read_text()
    (hosts,) = re.findall(r"```toml\n(.*?)```", runbook, re.DOTALL)
    (work / "home/hosts.toml").write_text(hosts)
    steps = re.findall(r"^(## [^\n]*)$|^```sh\n(.*?)```", runbook, re.DOTALL | re.MULTILINE)
    assert EVENTS.keys() <= {heading for heading, _ in steps}
    script = PRELUDE + "\n".join(EVENTS.get(heading, "") + commands for heading, commands in steps)

    # The nodes end with the process namespace.
    done = subprocess.run(
        [
            "unshare",
            "--net",
            "--mount",
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
            "bash",
            "-euo",
            "pipefail",
            "-c",
            script,
        ],
        cwd=work / "home",
        env=os.environ | {"WORK": str(work), "PATH": f"{work / 'bin'}:{BUILD}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    # Once through the first password, once as a named user, and once after the site was lost.
    assert done.stdout.splitlines().count("hello") == 3
    assert done.stdout.splitlines()[-2].endswith("6 of 6 nodes up.")
