"""`sherd init --from`, `sherd config check`, and what every command has in common."""

import json
import re
import socket

import pytest
import redis
from harness import BUILD, await_serving, connect, free_base_port, sherd
from namespaces import Namespace, lack_of_privilege

PROVIDERS = ["aws", "gcp", "ovh"]


def cluster_file(control, data, resp, port=7400):
    text = "[cluster]\nthreshold = 2\n"
    for index, provider in enumerate([None, *PROVIDERS]):
        text += f'\n[[node]]\nname = "{provider or "site"}"\n'
        text += f'provider = "{provider}"\n' if provider else f'trusted = true\nresp = "{resp}:{port}"\n'
        text += f'control = "{control}:{port + 10 + index}"\ndata = "{data}:{port + 20 + index}"\n'
    return text


def lay_out(processes, text):
    (processes.folder / "the hosts.toml").write_text(text)
    done = sherd("init", processes.folder / "cluster", "--from", processes.folder / "the hosts.toml")
    assert done.returncode == 0, done.stderr
    return (processes.folder / "cluster/password").read_text().strip()


def start_apart(processes):
    for name in ("site", *PROVIDERS):
        bundle = (processes.folder / "cluster" / name).rename(processes.folder / f"host {name}")
        processes.start(name, BUILD / "sherd-node", "--config", bundle / "node.toml")


def test_each_bundle_holds_only_its_own_secrets_and_runs_by_host_name(processes):
    port = free_base_port()
    password = lay_out(processes, cluster_file("localhost", "localhost", "127.0.0.1", port))
    keys = {}
    for name in ("site", *PROVIDERS):
        texts = [path.read_text() for path in (processes.folder / "cluster" / name).iterdir() if path.is_file()]
        (keys[name],) = [text for text in texts if "PRIVATE KEY" in text]
        assert any(password in text for text in texts) == (name == "site")
    assert len(set(keys.values())) == 4
    start_apart(processes)
    assert await_serving(port, password=password).set("key", "value")
    assert sherd("status", "--cluster", processes.folder / "cluster").returncode == 0


@pytest.mark.skipif(bool(lack_of_privilege()), reason=str(lack_of_privilege()))
def test_over_ipv6_and_off_loopback_clients_need_tls_unless_that_is_waived(processes):
    network = Namespace()
    try:
        network.run("ip", "-batch", "-", given="link set lo up\naddress add 2001:db8::1/128 dev lo nodad")
        with network.entered():
            password = lay_out(processes, cluster_file("[2001:db8::1]", "[2001:db8::1]", "0.0.0.0"))
            start_apart(processes)
            tls = {"ssl": True, "ssl_ca_certs": processes.folder / "cluster/admin/ca.crt"}
            assert await_serving(7400, password=password, **tls).set("key", "value")
            with pytest.raises(redis.ConnectionError):
                connect(7400, password=password).ping()
            processes.kill("site")
            processes.start(
                "site",
                BUILD / "sherd-node",
                "--config",
                processes.folder / "host site/node.toml",
                "--set",
                "resp.tls=waived",
            )
            assert await_serving(7400, password=password).get("key") == b"value"
    finally:
        network.close()


def check(path, content):
    path.write_bytes(content)
    return sherd("config", "check", path)


def test_config_check_says_what_a_layout_withstands_however_its_file_was_saved(tmp_path):
    text = cluster_file("nowhere.invalid", "nowhere.invalid", "0.0.0.0")
    plain = check(tmp_path / "my hosts.toml", text.encode())
    assert plain.returncode == 0
    for words in (
        "through any 1 failure",
        "Only site can lead",
        "No provider alone learns",
        "Any 2 of aws, gcp, ovh together",
    ):
        assert words in plain.stdout
    for content in (b"\xef\xbb\xbf" + text.encode(), text.replace("\n", "\r\n").encode(), text.rstrip().encode()):
        assert check(tmp_path / "my hosts.toml", content).stdout == plain.stdout

    for index, provider in enumerate(["AWS", "hetzner"]):
        text += f'[[node]]\nname = "more{index}"\nprovider = "{provider}"\n'
        text += f'control = "more{index}:1"\ndata = "more{index}:2"\n'
    words = check(tmp_path / "hosts.toml", text.replace("threshold = 2", "threshold = 3").encode()).stdout
    assert "It has no quorum without aws." in words and "aws + gcp\n" in words and "gcp + ovh + hetzner" in words
    facts = json.loads(sherd("config", "check", tmp_path / "hosts.toml", "--json").stdout)
    assert facts["colluding_providers_withstood"] == 1 and len(facts["coalitions_that_can_read"]) == 4


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('provider = "gcp"', 'provider = "AWS"', r":19: node.provider: .* enough to read the data"),
        ('provider = "gcp"', 'provder = "gcp"', r":19: .*Did you mean provider"),
        ("host:7412", "host:7411", r"node.control: host:7411 is also aws's address"),
        ("host:7412", "host", r"node.control: expected"),
        ("10.0.0.1:7422", "[2001:db8::1]:7422", r"all IPv4 or all IPv6"),
        ('name = "gcp"', 'name = "admin"', r"cannot be named admin"),
        ("threshold = 2", "threshold = 3", r"would not survive"),
        ('name = "gcp"', 'name = "gcp"\ndataplane = "pci"', r"pci dataplane needs"),
    ],
)
def test_a_mistake_in_a_cluster_file_is_named_by_check_and_by_init(tmp_path, old, new, complaint):
    done = check(tmp_path / "hosts.toml", cluster_file("host", "10.0.0.1", "0.0.0.0").replace(old, new).encode())
    assert done.returncode == 1 and re.search(complaint, done.stderr), done.stderr
    assert sherd("init", tmp_path / "cluster", "--from", tmp_path / "hosts.toml").stderr == done.stderr
    assert not (tmp_path / "cluster").exists()


def test_config_check_reads_bundles_and_kits_and_warns_of_readable_secrets(tmp_path):
    assert sherd("init", tmp_path).returncode == 0
    for path in (".", "t1", "u1/node.toml", "recovery-kit", "admin", "admin/cluster.toml"):
        assert json.loads(sherd("config", "check", tmp_path / path, "--json").stdout)["warnings"] == []
    (tmp_path / "u2/node.key").chmod(0o644)
    assert "chmod 600" in sherd("config", "check", tmp_path).stdout
    (tmp_path / "u2/node.key").write_bytes((tmp_path / "u1/node.key").read_bytes())
    assert "is not the key of u2's certificate" in sherd("config", "check", tmp_path).stderr


def commands(*words):
    text = sherd(*words, "--help").stdout
    listing = text.partition("Subcommands:\n")[2].partition("\n\n")[0]
    below = re.findall(r"^  (\S+)", listing, re.MULTILINE)
    if words and (not below or words == ("bench",)):
        yield words, text
    for word in below:
        yield from commands(*words, word)


def test_every_command_has_help_with_an_example_json_and_a_time_out():
    found = dict(commands())
    assert len(found) > 25
    for words, text in found.items():
        assert re.search(rf"Example:\n\s+(sudo )?sherd {' '.join(words)}", text), words
        assert "--json" in text and "--timeout" in text, words
        assert sherd(*words, "--timeout", "10").returncode == 2, words


def test_a_time_out_ends_a_command_whose_node_never_answers(tmp_path):
    port = free_base_port()
    assert sherd("init", tmp_path / "cluster", "--base-port", port).returncode == 0
    with socket.create_server(("127.0.0.1", port + 32)):
        done = sherd(
            "snapshot", "save", tmp_path / "backup", "--cluster", tmp_path / "cluster", "--timeout", "200ms", "--json"
        )
    assert done.returncode == 4 and "--timeout" in json.loads(done.stdout)["error"]
    assert not (tmp_path / "backup").exists()
