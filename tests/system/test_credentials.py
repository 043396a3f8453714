"""Certificates, TLS and the Unix socket for clients, named users, and where secrets must not be."""

import shutil
import signal
import socket
import stat
import urllib.request
from pathlib import Path

import pytest
import redis
from harness import BUILD, Cluster, await_serving, connect, eventually, free_base_port, sherd


def certificates(cluster):
    return {holder["name"]: holder for holder in cluster.admin("credentials", "list")["holders"]}


def copy_of_admin(cluster):
    return shutil.copytree(cluster.folder / "admin", cluster.processes.folder / "another admin")


def install(files, bundle):
    for file in files.iterdir():
        shutil.copy(file, bundle)


def test_the_authority_and_every_certificate_rotate_under_load_without_a_restart(cluster, flawless_load):
    former_admin = copy_of_admin(cluster)
    with flawless_load(cluster):
        before = certificates(cluster)
        cluster.admin("credentials", "rotate", "--ca", "--prepare")
        assert {len(holder["trusts"]) for holder in certificates(cluster).values()} == {2}
        assert sherd("status", "--cluster", former_admin).returncode == 0
        authority = cluster.admin("credentials", "rotate", "--ca")["authority"]
        between = certificates(cluster)
        cluster.admin("credentials", "rotate", "--all-nodes", "--admin")
    after = certificates(cluster)
    assert all((holder["issuer"], holder["trusts"]) == (authority, [authority]) for holder in after.values())
    assert len({holder["serial"] for each in (before, between, after) for holder in each.values()}) == 3 * 7
    assert sherd("status", "--cluster", former_admin).returncode == 3

    cluster.processes.kill(*cluster.names)
    assert cluster.start().client().dbsize() > 0


def test_a_node_that_missed_a_rotation_is_shut_out_until_it_is_issued_new_files(cluster, tmp_path):
    cluster.client()
    cluster.processes.kill("u4")
    assert "--skip u4" in cluster.refused("credentials", "rotate", "--ca")
    assert "Skip fewer" in cluster.refused("credentials", "rotate", "--ca", "--skip", "u2,u3,u4")
    cluster.admin("credentials", "rotate", "--ca", "--skip", "u4")
    cluster.start("u4")
    eventually(lambda: "refused a control connection" in cluster.processes.log("u4"))
    assert not cluster.node("u4")["up"]

    cluster.admin("credentials", "issue", "u4", "--out", tmp_path / "files")
    install(tmp_path / "files", cluster.bundle("u4"))
    cluster.processes.running["u4"].send_signal(signal.SIGHUP)
    eventually(lambda: cluster.node("u4").get("links") == ["t1", "t2"])


def test_a_revocation_cuts_off_at_once_and_reaches_a_node_that_was_down(cluster, tmp_path):
    cluster.client()
    serial = cluster.admin("credentials", "issue", "--admin", "second", "--out", tmp_path / "second")["serial"]
    assert sherd("status", "--cluster", tmp_path / "second").returncode == 0
    known = certificates(cluster)
    assert "with which you ask" in cluster.refused("credentials", "revoke", known["admin"]["serial"])
    assert "could not serve" in cluster.refused("credentials", "revoke", known["t1"]["serial"], known["t2"]["serial"])
    assert "not a certificate's serial" in cluster.refused("credentials", "revoke", "u1")

    cluster.processes.kill("u4")
    assert cluster.admin("credentials", "revoke", serial.upper(), known["u1"]["serial"])["not_reached"] == ["u4"]
    eventually(lambda: "u1" not in cluster.node("t1")["links"])
    cluster.start("u4")
    eventually(
        lambda: (
            "0 of 6 nodes up" in sherd("status", "--cluster", tmp_path / "second").stdout and cluster.node("u4")["up"]
        )
    )
    assert cluster.client().set("still", "serving")


def test_revocations_and_users_outlast_the_only_trusted_node(processes, tmp_path):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3).start()
    cluster.client()
    cluster.admin("user", "add", "clerk", "--password-file", tmp_path / "clerk")
    serial = cluster.admin("credentials", "issue", "--admin", "second", "--out", tmp_path / "second")["serial"]
    moved = ["--control", f"127.0.0.1:{cluster.base_port + 40}"]
    bundle = cluster.admin("member", "replace", "t1", *moved, "--prepare")["bundle"]
    cluster.admin("credentials", "revoke", serial)
    processes.start("new t1", BUILD / "sherd-node", "--config", Path(bundle) / "node.toml")
    cluster.admin("member", "replace", "t1", *moved)
    assert [user["name"] for user in cluster.admin("user", "list")["users"]] == ["clerk"]
    shutil.copy(cluster.folder / "admin/cluster.toml", tmp_path / "second/admin")
    assert "0 of 4 nodes up" in sherd("status", "--cluster", tmp_path / "second").stdout

    processes.kill("t1", "new t1")
    site, port = tmp_path / "new site", free_base_port()
    assert (
        sherd(
            "recover", "--kit", cluster.folder / "recovery-kit", "--out", site, "--base-port", port, "--no-password"
        ).returncode
        == 0
    )
    processes.start("recovered", BUILD / "sherd-node", "--config", site / "node.toml")
    await_serving(port)
    shutil.copy(site / "admin/cluster.toml", tmp_path / "second/admin")
    assert "0 of 5 nodes up" in sherd("status", "--cluster", tmp_path / "second").stdout


def test_no_slip_locks_the_administrator_out_or_spares_an_old_certificate(cluster, tmp_path):
    cluster.client()
    stale = shutil.copytree(cluster.folder / "authority", tmp_path / "stale")
    cluster.admin("credentials", "rotate", "--ca", "--prepare")
    hosts = cluster.admin("credentials", "issue", "t1", "--out", tmp_path / "t1", "--host", "192.0.2.1")["hosts"]
    assert {"192.0.2.1", "localhost"} <= set(hosts)
    cluster.admin("credentials", "rotate", "--ca")
    current = (cluster.folder / "authority").rename(tmp_path / "current")
    stale.rename(cluster.folder / "authority")
    assert "from before a rotation" in cluster.refused("credentials", "rotate", "--admin")
    shutil.rmtree(cluster.folder / "authority")
    current.rename(cluster.folder / "authority")

    # The revocation fails on one node, after the renewal.
    first = certificates(cluster)["u2"]["serial"]
    (cluster.folder / "t1/revoked.unfinished").mkdir()
    cluster.refused("credentials", "rotate", "--node", "u2")
    (cluster.folder / "t1/revoked.unfinished").rmdir()
    assert certificates(cluster)["u2"]["serial"] != first
    cluster.admin("credentials", "rotate", "--node", "u2")
    assert first in (cluster.folder / "u1/revoked").read_text()

    (cluster.folder / "admin/admin.key").unlink()
    cluster.admin("credentials", "issue", "--admin", "again", "--out", tmp_path / "again")
    assert sherd("status", "--cluster", tmp_path / "again").returncode == 0


def test_a_certificate_near_its_end_is_warned_of_and_renewed_for_as_long(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3, "--valid-for", "10d").start()
    cluster.client()
    assert "u1's certificate expires within 10 days" in cluster.attempt("status").stdout
    assert "expires within 10 days" in processes.log("u1")
    cluster.admin("credentials", "rotate", "--node", "u1")
    assert "u1's certificate expires within 10 days" in cluster.attempt("status").stdout
    cluster.admin("credentials", "rotate", "--all-nodes", "--valid-for", "365d")
    assert "expires" not in cluster.attempt("status").stdout


def test_clients_connect_over_tls_and_a_private_unix_socket(processes):
    cluster = Cluster(processes, "--trusted", 1, "--untrusted", 3, password=True)
    path = processes.folder / "redis.socket"
    cluster.settings["t1"] = ["resp.tls=on", f"resp.socket={path}"]
    tls = {"ssl": True, "ssl_ca_certs": cluster.folder / "admin/ca.crt", "ssl_check_hostname": True}
    client = cluster.start().client(**tls)
    assert client.set("large", bytes(2_000_000))
    with pytest.raises(redis.ConnectionError):
        connect(cluster.base_port, **cluster.options).ping()

    assert not path.stat().st_mode & stat.S_IRWXO
    assert redis.Redis(unix_socket_path=str(path), **cluster.options).strlen("large") == 2_000_000
    with pytest.raises(redis.AuthenticationError):
        redis.Redis(unix_socket_path=str(path)).get("large")

    old_authority = shutil.copy(cluster.folder / "admin/ca.crt", processes.folder)
    cluster.admin("credentials", "rotate", "--ca")
    assert client.get("large") == bytes(2_000_000)
    assert cluster.client(**tls).ping()
    with pytest.raises(redis.ConnectionError, match="certificate verify failed"):
        connect(cluster.base_port, **cluster.options, **tls | {"ssl_ca_certs": old_authority}).ping()
    processes.kill("t1")
    cluster.start("t1").client(**tls)
    assert redis.Redis(unix_socket_path=str(path), **cluster.options).ping()


@pytest.fixture
def guarded(processes):
    cluster = Cluster(processes, password=True)
    for name in cluster.names:
        cluster.settings[name] = ["log.level=debug"]
    cluster.start().client().mset({"sales:1": "100", "wages:1": "200"})
    return cluster


def log_in(cluster, user, file, node="t2"):
    return await_serving(cluster.resp_port(node), username=user, password=file.read_text().strip())


def test_users_have_only_their_rights_on_every_trusted_node(guarded, tmp_path):
    typed = tmp_path / "typed password"
    typed.write_bytes(b"\xef\xbb\xbfa long enough password\r\n")
    guarded.admin("user", "add", "clerk", "--prefix", "sales:", "--prefix", "probe", "--password-file", typed)
    guarded.admin("user", "add", "auditor", "--read-only", "--password-file", tmp_path / "auditor")
    assert [user["name"] for user in guarded.admin("user", "list")["users"]] == ["clerk", "auditor"]
    for node in ("t1", "t2"):
        clerk = await_serving(guarded.resp_port(node), username="clerk", password="a long enough password")
        auditor = log_in(guarded, "auditor", tmp_path / "auditor", node)
        assert "db0" not in clerk.info() and "db0" in auditor.info()
        assert clerk.incr("sales:1") and auditor.get("wages:1") == b"200"
        for client, command in (
            (clerk, "GET wages:1"),
            (clerk, "MGET sales:1 wages:1"),
            (clerk, "MSET sales:1 0 wages:1 0"),
            (clerk, "DEL sales:1 wages:1"),
            (clerk, "DBSIZE"),
            (auditor, "SET sales:1 0"),
            (auditor, "INCR wages:1"),
            (auditor, "DEL wages:1"),
        ):
            with pytest.raises(redis.exceptions.NoPermissionError):
                client.execute_command(*command.split())
    assert guarded.client().mget("sales:1", "wages:1") == [b"102", b"200"]

    (tmp_path / "short").write_text("short\n")
    assert "fewer than 16 bytes" in guarded.refused("user", "add", "x", "--password-file", tmp_path / "short")
    assert "a user already" in guarded.refused("user", "add", "clerk", "--password-file", typed)
    assert "empty --prefix" in guarded.refused("user", "add", "x", "--prefix", "", "--password-file", typed)


def test_a_removed_user_is_cut_off_also_on_a_node_that_was_down(guarded, tmp_path):
    guarded.admin("user", "add", "leaver", "--password-file", tmp_path / "leaver")
    password = (tmp_path / "leaver").read_text().strip()
    with socket.create_connection(("127.0.0.1", guarded.resp_port("t1")), 20) as session:
        session.sendall(f"AUTH leaver {password}\r\n".encode())
        assert session.recv(100) == b"+OK\r\n"
        guarded.processes.kill("t2")
        assert "--skip t2" in guarded.refused("user", "remove", "leaver")
        guarded.admin("user", "remove", "leaver", "--skip", "t2")
        assert session.recv(100) == b""
    guarded.start("t2").client("t2")
    eventually(lambda: "revision 2" in guarded.processes.log("t2"))
    with pytest.raises(redis.AuthenticationError):
        connect(guarded.resp_port("t2"), username="leaver", password=password).ping()


def test_the_password_rotates_with_both_valid_in_between(guarded, tmp_path):
    old = guarded.client("t2", single_connection_client=True)
    guarded.admin("user", "rotate", "default", "--password-file", tmp_path / "new")
    assert guarded.client("t2").ping() and log_in(guarded, "default", tmp_path / "new").ping()
    assert "two passwords already" in guarded.refused(
        "user", "rotate", "default", "--password-file", tmp_path / "third"
    )
    guarded.admin("user", "rotate", "default", "--finish")
    assert old.get("sales:1") == b"100"
    with pytest.raises(redis.AuthenticationError):
        connect(guarded.resp_port("t1"), **guarded.options).ping()
    assert (guarded.folder / "password").read_text() == (tmp_path / "new").read_text()


def test_secrets_stay_in_private_files(guarded, tmp_path):
    printed = ""
    for words in (
        ["user", "add", "someone", "--password-file", guarded.folder / "someone.password"],
        ["user", "list"],
        ["credentials", "rotate", "--ca", "--prepare"],
        ["credentials", "rotate", "--ca"],
        ["credentials", "list"],
        ["member", "replace", "t2", "--prepare"],
        ["status", "--json"],
    ):
        done = guarded.attempt(*words)
        assert done.returncode == 0, done.stderr
        printed += done.stdout + done.stderr
    with pytest.raises(redis.AuthenticationError):
        connect(guarded.resp_port("t1"), password="a mistyped password").ping()

    files = [path for path in guarded.folder.rglob("*") if path.is_file() and "data" not in path.parts]
    secret = [path for path in files if "PRIVATE KEY" in path.read_text() or path.name.endswith(("password", "users"))]
    assert len(secret) >= 16 and [path for path in secret if path.stat().st_mode & 0o077] == []
    for index, name in enumerate(guarded.names):
        printed += (
            guarded.processes.log(name) + Path(f"/proc/{guarded.processes.running[name].pid}/cmdline").read_text()
        )
        printed += urllib.request.urlopen(f"http://127.0.0.1:{guarded.base_port + 16 + index}/metrics").read().decode()
    needles = [path.read_text().split("PRIVATE KEY-----")[-2:][0].split()[0] for path in secret if path.name != "users"]
    assert [needle for needle in [*needles, "a mistyped password", "sales:1"] if needle in printed] == []
