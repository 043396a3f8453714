"""`sherd snapshot`."""

import json
import random
import resource
import shutil
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from harness import BUILD, Cluster, Processes, await_serving, free_base_port, sherd

DATA = {b"canary": b"a canary in the coal mine", b"": b"", bytes(range(256)): random.Random(1).randbytes(700_000)}
DATA |= {b"key %d" % number: b"value %d" % number for number in range(3000)}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Two backups of one state in shares, and one in plaintext. The cluster is gone."""
    processes = Processes(tmp_path_factory.mktemp("saved"))
    try:
        cluster = Cluster(processes, "--scheme", "auto").start()
        cluster.client().mset(DATA)
        for name, flags in (("a backup", []), ("another", []), ("plain", ["--plaintext"])):
            assert cluster.admin("snapshot", "save", processes.folder / name, *flags)["keys"] == len(DATA)
    finally:
        processes.kill(*processes.running)
    shutil.rmtree(cluster.folder)
    yield processes.folder
    shutil.rmtree(processes.folder)


def restored(processes, *arguments):
    folder, port = processes.folder / "restored", free_base_port()
    flags = [] if "--from" in arguments else ["--base-port", port]
    done = sherd("snapshot", "restore", *arguments, "--out", folder, "--no-password", *flags)
    assert done.returncode == 0, done.stderr
    return folder, port


def start_all(processes, folder):
    for config in folder.glob("*/node.toml"):
        processes.start(config.parent.name, BUILD / "sherd-node", "--config", config)


def test_there_is_one_private_file_of_shares_for_each_node_and_plaintext_only_on_request(saved):
    files = sorted((saved / "a backup").iterdir())
    assert [file.stem for file in files] == ["t1", "t2", "u1", "u2", "u3", "u4"]
    assert all(stat.S_IMODE(file.stat().st_mode) == 0o600 and b"canary" not in file.read_bytes() for file in files)
    assert DATA[b"canary"] in (saved / "plain/plaintext.sherd").read_bytes()
    assert json.loads(sherd("snapshot", "verify", saved / "a backup", "--json").stdout)["keys"] == len(DATA)
    assert "Intact" in sherd("snapshot", "verify", files[0], "--partial").stdout


def test_t_files_restore_into_a_cluster_with_other_names_addresses_n_and_t(saved, processes):
    port = free_base_port()
    hosts = processes.folder / "hosts.toml"
    text = "[cluster]\nthreshold = 3\n"
    for index, name in enumerate(["hq", "ams", "fra", "lon", "par", "zrh"]):
        text += f'[[node]]\nname = "{name}"\ncontrol = "localhost:{port + 10 + index}"\n'
        text += f'data = "127.0.0.1:{port + 20 + index}"\n'
        text += f'provider = "{name}"\n' if index else f'trusted = true\nresp = "127.0.0.1:{port}"\n'
    hosts.write_text(text)
    folder, _ = restored(processes, saved / "a backup/u2.sherd", saved / "a backup/t1.sherd", "--from", hosts)
    assert not any(b"canary" in path.read_bytes() for path in folder.glob("*/data/*"))
    dump = subprocess.run(
        [BUILD / "sherd", "salvage", *(folder / name for name in ("ams", "lon", "zrh"))], capture_output=True
    )
    assert DATA[b"canary"] in dump.stdout

    start_all(processes, folder)
    client = await_serving(port)
    assert client.dbsize() == len(DATA) and client.mget(list(DATA)) == list(DATA.values())
    assert client.incr("after") == 1
    assert sherd("reshare", "--cluster", folder).returncode == 0
    assert client.mget(["after", "canary"]) == [b"1", DATA[b"canary"]]


def test_a_plaintext_backup_restores(saved, processes):
    folder, port = restored(processes, saved / "plain", "--trusted", 1, "--untrusted", 3)
    start_all(processes, folder)
    assert await_serving(port).mget(list(DATA)) == list(DATA.values())


def test_a_cut_or_damaged_file_fails_by_name_before_anything_changes(saved, tmp_path):
    whole = (saved / "a backup/u1.sherd").read_bytes()
    chance = random.Random(3)
    places = [
        0,
        7,
        8,
        12,
        30,
        53,
        54,
        60,
        len(whole) - 9,
        len(whole) - 8,
        len(whole) - 1,
        *chance.sample(range(len(whole)), 5),
    ]
    spoilt = [whole[:place] for place in places] + [whole + b"\0"]
    spoilt += [whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :] for place in places]
    bad = tmp_path / "u1.sherd"
    for content in spoilt:
        bad.write_bytes(content)
        for command in (["verify"], ["restore", "--out", tmp_path / "new"]):
            done = sherd("snapshot", *command, saved / "a backup/u2.sherd", saved / "a backup/u3.sherd", bad)
            assert done.returncode == 1 and str(bad) in done.stderr
    assert list(tmp_path.iterdir()) == [bad]


@pytest.mark.parametrize(
    ("paths", "reason"),
    [
        (["a backup/u1.sherd"], "it takes 2 of this backup's files"),
        (["a backup/u1.sherd", "another/u2.sherd"], "different backups"),
        (["a backup", "a backup/u2.sherd"], "the same shares"),
        (["missing"], "No such file"),
        (["."], "holds no file"),
    ],
)
def test_files_that_do_not_make_a_backup_are_refused(saved, paths, reason):
    done = sherd("snapshot", "verify", *(saved / path for path in paths))
    assert done.returncode == 1 and reason in done.stderr


def test_a_backup_under_load_is_the_state_at_one_instant(cluster, processes):
    client = cluster.client()
    keys = [f"account {number}" for number in range(200)]
    client.mset({f"ballast {number}": bytes(50_000) for number in range(400)} | dict.fromkeys(keys, 0))
    stopping = Event()

    def write():
        with cluster.client("t2") as writer:
            while not stopping.is_set():
                writer.mset(dict.fromkeys(keys, writer.incr("round")))

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            client.set("before", "yes")
            cluster.admin("snapshot", "save", processes.folder / "busy")
        finally:
            stopping.set()
        writing.result()
    processes.kill(*processes.running)
    folder, port = restored(processes, processes.folder / "busy", "--trusted", 1, "--untrusted", 3)
    start_all(processes, folder)
    client = await_serving(port)
    (value,) = set(client.mget(keys))
    assert int(client.get("round")) - int(value) in (0, 1) and client.get("before") == b"yes"


def test_a_save_that_fails_leaves_nothing_and_none_overwrites(cluster, tmp_path):
    assert cluster.client().ping()
    assert cluster.admin("snapshot", "save", tmp_path / "empty")["keys"] == 0
    assert "Nothing is ever overwritten" in cluster.refused("snapshot", "save", tmp_path / "empty")
    cluster.client().set("large", bytes(3_000_000))
    done = subprocess.run(
        [BUILD / "sherd", "snapshot", "save", tmp_path / "cut", "--cluster", cluster.folder],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and "File too large" in done.stderr
    assert not (tmp_path / "cut").exists()
