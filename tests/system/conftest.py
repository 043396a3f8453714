import shutil

import pytest
from harness import Cluster, Processes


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
