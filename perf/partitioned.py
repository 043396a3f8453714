"""The partitioned keyspace: its writes a second against etcd, and its latency across an emulated WAN."""

import argparse
import contextlib
import socket
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import delay_line
import lab
from contenders import ETCD, SHAMIR, Contender, Load, layout, running
from speed_measures import rate
from stores import LOOPBACK, Address, Host, Members, Sherd, redis_write, settled_leader, wait_for

RATE_BAR, SAVING_BAR = 10, 0.2
# Round trips in ms. The hub is at home, the four clouds lie 14 to 24 ms from it, and the remote client beyond them.
SMART_HOME = (
    (0, 14, 16, 24, 18, 46),
    (14, 0, 16, 18, 14, 32),
    (16, 16, 0, 20, 10, 44),
    (24, 18, 20, 0, 12, 22),
    (18, 14, 10, 12, 0, 34),
    (46, 32, 44, 22, 34, 0),
)
EVEN_MS = 20
ACTION = '{"state":"on"}'


class Dealer:
    """A `sherd dealer` in front of a cluster, as a store of its own."""

    def __init__(self, cluster: Sherd, name: str, host: Host = LOOPBACK) -> None:
        port = lab.free_ports()
        self.cluster, self.name, self.host = cluster, name, host
        self.addresses = {name: ("127.0.0.1", port)}
        self.members = Members(cluster.folder)
        command = [str(lab.BUILD / "sherd"), "dealer", "--cluster", str(cluster.folder), "--port", str(port)]
        self.members.commands[name] = (host, command)

    def leader(self, settled: bool = True) -> str | None:
        return self.name if not settled or self.write(self.name) else None

    def write(self, name: str) -> bool:
        with self.host.entered():
            return redis_write(self.addresses[name], password_of(self.cluster))

    def describe(self) -> Any:
        return self.cluster.describe()

    def count(self, counter: str) -> int:
        with self.host.entered():
            nodes = self.cluster.status()["nodes"]
        return sum(node.get("counters", {}).get(f"partitioned_{counter}", 0) for node in nodes)


def password_of(cluster: Sherd) -> str | None:
    return cluster.password_file.read_text().strip() if cluster.password_file else None


@contextlib.contextmanager
def cluster_of_five(hosts: Sequence[Host] = (), fast_rounds: bool = True) -> Iterator[Sherd]:
    with tempfile.TemporaryDirectory(prefix="sherd-perf-") as folder:
        cluster = Sherd(Path(folder), layout(SHAMIR, 1), hosts)
        for _, command in cluster.members.commands.values():
            command += ["--set", f"partitioned.fast_rounds={str(fast_rounds).lower()}"]
        with cluster.members.started():
            yield cluster


@contextlib.contextmanager
def dealing(cluster: Sherd, name: str, host: Host = LOOPBACK) -> Iterator[Dealer]:
    with host.entered():
        settled_leader(cluster)
    dealer = Dealer(cluster, name, host)
    with dealer.members.started():
        settled_leader(dealer)
        with host.entered():
            if (leader := cluster.status()["partitioned"]["leader"]) != "t1":
                raise SystemExit(f"{leader} leads the partitioned log, and the paths compare only if t1 does")
        yield dealer


def compare_rates(rounds: int, seconds: float) -> None:
    load = Load(seconds / 4, seconds, closed={"connections": 10, "pipeline": 100})
    with running([ETCD]) as (etcd,), cluster_of_five() as cluster, dealing(cluster, "dealer") as dealer:
        contenders = (Contender("Dealer", dealer), etcd)
        pairs = [[rate(load)(each) for each in contenders] for _ in range(rounds)]
    ours, theirs = (statistics.median(column) for column in zip(*pairs, strict=True))
    ratio = statistics.median(own / other for own, other in pairs)
    verdict = "bar met" if ratio >= RATE_BAR else "missed"
    print("| Writes a second | Dealer | etcd | Ratio |\n|---|---|---|---|")
    print(f"| 1,000 in flight | {ours:,.0f} | {theirs:,.0f} | {ratio:.1f}x, {verdict} |\n", flush=True)


def write_ms(host: Host, address: Address, password: str | None, count: int) -> float:
    """The median of lone writes, with a rest after each, as a household makes them."""
    with host.entered():
        client = socket.create_connection(address, 10)
    with client, client.makefile("rb") as replies:
        times = []
        for command in [f"AUTH {password}", *(f"SET device:{number % 8} '{ACTION}'" for number in range(count))]:
            began = time.monotonic()
            client.sendall(f"{command}\r\n".encode())
            if (reply := replies.readline()) != b"+OK\r\n":
                raise SystemExit(f"a write was answered with {reply!r}")
            times.append(time.monotonic() - began)
            time.sleep(0.02)
    return 1000 * statistics.median(times[1:])


def measure_paths(servers: Sequence[Host], client: Host, count: int) -> tuple[float, float, float]:
    """Through the trusted leader, through a classic round, and on the fast path."""
    with cluster_of_five(servers, fast_rounds=False) as cluster, dealing(cluster, "classic", client) as dealer:
        sealed = write_ms(client, cluster.addresses["t1"], password_of(cluster), count)
        classic = write_ms(client, dealer.addresses["classic"], password_of(cluster), count)
    with cluster_of_five(servers) as cluster, dealing(cluster, "fast", client) as dealer:
        wait_for(dealer, "a fast round", lambda: dealer.count("fast_round"))
        fast = write_ms(client, dealer.addresses["fast"], password_of(cluster), count)
        if dealer.count("fast_commits") <= count // 2:
            raise SystemExit("most of the writes did not take the fast path")
    return sealed, classic, fast


def compare_paths(count: int) -> None:
    maps: dict[str, delay_line.RoundTrips] = {
        "smart home": lambda one, other: SMART_HOME[one][other] / 1000,
        f"{EVEN_MS} ms everywhere": lambda _one, _other: EVEN_MS / 1000,
    }
    print("| A write's p50 in ms | Through the trusted leader | Classic round | Fast round | Saved against the first |")
    print("|---|---|---|---|---|")
    for name, round_trips in maps.items():
        with delay_line.wide_area(round_trips) as (remote, servers):
            clients = {"Remote": remote, "In-house": servers[0]} if name == "smart home" else {"Remote": remote}
            for place, client in clients.items():
                sealed, classic, fast = measure_paths(servers, client, count)
                saved = 1 - fast / sealed
                verdict = "" if client is not remote else ", bar met" if saved >= SAVING_BAR else ", missed"
                cells = f"{sealed:.1f} | {classic:.1f} | {fast:.1f} | {saved:.1%}{verdict}"
                print(f"| {place} client, {name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["rate", "wan"])
    parser.add_argument("--rounds", type=int, default=7, help="against etcd")
    parser.add_argument("--writes", type=int, default=100, help="on each path")
    options = parser.parse_args()
    if options.only != "rate" and (obstacle := delay_line.obstacle()):
        raise SystemExit(f"the emulated WAN {obstacle}; leave it out with --only rate")
    if options.only != "wan":
        compare_rates(options.rounds, 2)
    if options.only != "rate":
        compare_paths(options.writes)


if __name__ == "__main__":
    main()
