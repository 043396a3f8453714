"""An emulated WAN for kernels without netem: a client and five servers, each in a private network namespace.

Each host's only link is a tun device. One thread reads them all, holds each packet for half of the round trip, and
hands it to the host that it is for. It keeps packets in order, and sets no limit on bandwidth but its own speed.
"""

import contextlib
import fcntl
import heapq
import itertools
import os
import select
import socket
import statistics
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from stores import Host

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests/system"))
from namespaces import SUBNET, Namespace, lack_of_privilege

TUN = "/dev/net/tun"
TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x1, 0x1000
DESTINATION = slice(16, 20)
# The paper's round trips.
CLIENT_SECONDS, SERVER_SECONDS = 0.005, 0.010
CLIENT = 5

# Between two hosts, in seconds. The servers are numbered from 0, and the client comes after them.
RoundTrips = Callable[[int, int], float]


def as_in_the_paper(one: int, other: int) -> float:
    return CLIENT_SECONDS if CLIENT in (one, other) else SERVER_SECONDS


def obstacle() -> str | None:
    """Why this process cannot emulate a WAN, or None."""
    return lack_of_privilege() or (None if os.access(TUN, os.R_OK | os.W_OK) else f"needs {TUN}")


def add_host(cleanup: contextlib.ExitStack, ip: str) -> tuple[Host, int]:
    namespace = cleanup.enter_context(contextlib.closing(Namespace()))
    with namespace.entered():
        device = os.open(TUN, os.O_RDWR | os.O_NONBLOCK)
        cleanup.callback(os.close, device)
        fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"wan", IFF_TUN | IFF_NO_PI))
    commands = [f"address add {ip}/24 dev wan", "link set lo up", "link set wan txqueuelen 10000 up"]
    namespace.run("ip", "-batch", "-", given="\n".join(commands))
    return Host(ip, namespace.entered), device


def carry(devices: dict[bytes, int], round_trips: RoundTrips, stop: threading.Event) -> None:
    """The devices are by packed IPv4 address, in the order of their hosts."""
    numbers = {device: number for number, device in enumerate(devices.values())}
    in_flight: list[tuple[float, int, int, bytes]] = []
    order = itertools.count()
    while not stop.is_set():
        pause = max(in_flight[0][0] - time.monotonic(), 0) if in_flight else 0.1
        for source in select.select(list(devices.values()), [], [], pause)[0]:
            with contextlib.suppress(BlockingIOError):
                while packet := os.read(source, 65536):
                    if packet[0] >> 4 == 4 and (target := devices.get(packet[DESTINATION])):
                        round_trip = round_trips(numbers[source], numbers[target])
                        heapq.heappush(in_flight, (time.monotonic() + round_trip / 2, next(order), target, packet))
        while in_flight and in_flight[0][0] <= time.monotonic():
            _, _, target, packet = heapq.heappop(in_flight)
            os.write(target, packet)


@contextlib.contextmanager
def wide_area(round_trips: RoundTrips = as_in_the_paper) -> Iterator[tuple[Host, list[Host]]]:
    """The client, and the servers."""
    with contextlib.ExitStack() as cleanup:
        links = dict(add_host(cleanup, f"{SUBNET}.{number}") for number in range(1, 7))
        *servers, client = links
        stop = threading.Event()
        devices = {socket.inet_aton(host.ip): device for host, device in links.items()}
        carrier = threading.Thread(target=carry, args=(devices, round_trips, stop))
        carrier.start()
        cleanup.callback(carrier.join)
        cleanup.callback(stop.set)
        yield client, servers


def round_trip_ms(near: Host, far: Host) -> float:
    """The median for a datagram."""
    with contextlib.ExitStack() as cleanup:
        ends = []
        for host in (near, far):
            with host.entered():
                ends.append(cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM)))
            ends[-1].bind((host.ip, 0))
            ends[-1].settimeout(10)
        times = []
        for _ in range(21):
            began = time.monotonic()
            for sender, receiver in (ends, ends[::-1]):
                sender.sendto(b"echo", receiver.getsockname())
                receiver.recv(4)
            times.append(time.monotonic() - began)
        return statistics.median(times) * 1e3
