import contextlib
import shutil
import socket
import time

import pytest
from harness import Cluster, Processes, eventually
from histories import Clients, assert_linearizable


@pytest.fixture
def processes(tmp_path):
    started = Processes(tmp_path)
    yield started
    try:
        started.kill(*started.running)
    finally:
        for log in sorted(tmp_path.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-3000:]}")
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def cluster(processes):
    """The default six nodes, running."""
    return Cluster(processes).start()


@pytest.fixture
def flawless_load():
    """While entered, clients use both trusted nodes. None may see an error or a break, and the history must hold."""

    @contextlib.contextmanager
    def load(cluster, nodes=("t1", "t2")):
        for name in nodes:
            cluster.client(name).close()
        with Clients(
            list(nodes), lambda name: socket.create_connection(("127.0.0.1", cluster.resp_port(name)), 20), 1, 2
        ) as clients:
            eventually(lambda: clients.all_served_since(0))
            yield clients
            ended = time.monotonic_ns()
            eventually(lambda: clients.all_served_since(ended))
        assert clients.failures() == []
        clients.read_everything()
        assert_linearizable(clients.history)

    return load
