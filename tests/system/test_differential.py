"""Random commands against Debian's redis-server. SHERD_DIFFERENTIAL_COMMANDS and _SEED choose another run."""

import os
import random
import re
import subprocess

from differential import Run, assert_same_contents
from harness import BUILD, Cluster, eventually
from raw_resp import start_redis
from redis_grammar import FORMS

COMMANDS = int(os.environ.get("SHERD_DIFFERENTIAL_COMMANDS", "30000"))
SEED = int(os.environ.get("SHERD_DIFFERENTIAL_SEED", "1"))
SETTINGS = ["storage.snapshot_after=64KiB", "storage.segment_size=1MiB", "resp.request_deadline=60s"]


def test_sherd_answers_as_redis_does_through_failovers_restarts_and_salvage(processes):
    cluster = Cluster(processes)
    cluster.settings |= {"t1": SETTINGS, "t2": SETTINGS}
    cluster.start()
    for node in ("t1", "t2"):
        cluster.client(node).close()
    redis_port = start_redis(processes)
    run = Run(cluster, redis_port, random.Random(SEED))

    stretch = min(COMMANDS // 4, 20_000)
    faults = 0
    while True:
        goal = min(COMMANDS, run.count + stretch)
        while run.count < goal:
            run.episode()
        run.compare_everything()
        if run.count >= COMMANDS:
            break
        leader = eventually(lambda: cluster.status()["leader"])
        run.restart(*[[leader], cluster.names, [leader, "u2"], [{"t1": "t2", "t2": "t1"}[leader]]][faults % 4])
        run.compare_everything()
        faults += 1

    while run.compare_everything() < 20:
        run.episode()
    cluster.await_caught_up()
    for node in cluster.names:
        assert processes.stop(node) == 0
    folders = [cluster.folder / node for node in ("u1", "u3")]
    salvaged = subprocess.run([BUILD / "sherd", "salvage", *folders], capture_output=True, check=True).stdout
    fresh_port = start_redis(processes, "fresh")
    subprocess.run(["redis-cli", "-p", str(fresh_port), "--pipe"], input=salvaged, capture_output=True, check=True)
    assert_same_contents(fresh_port, redis_port)

    known = set(run.scratch.get("COMMAND", "LIST"))
    named = {word.encode() for word in re.findall(r"[A-Z_]{3,}", FORMS) if word.lower().encode() in known}
    assert named - set(run.succeeded) == set(), "these never ran without an error"
    print(f"{run.count} commands, {run.succeeded.total()} neither refused nor null, {faults} faults, seed {SEED}")
