"""Sherd's wire format in scapy, from docs/wire-format.md, and a peer that speaks it. It shares no code with a node."""

import contextlib
import socket
import struct
import threading
import tomllib

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from harness import eventually
from nacl.bindings import crypto_shorthash_siphash24
from OpenSSL import SSL
from scapy.fields import ByteField, LEIntField, LELongField, LEShortField, StrFixedLenField
from scapy.packet import Packet

SIGNAL = 1 << 63
NONE, PREPARE, PROMISE, COMMIT, ACCEPTED, REJECT, ACCEPT, PLAIN = 0, 3, 4, 5, 6, 7, 16, 17
HELLO, KEEP_ALIVE, LINK_OFFER = 0, 1, 2
HEADER_BYTES, TAG_BYTES = 40, 16
DATA_PORT = 7400


class Clear(Packet):
    fields_desc = (
        ByteField("version", 1),
        ByteField("kind", NONE),
        LEShortField("log", 1),
        LEIntField("link", 0),
        LELongField("sequence", 0),
        LELongField("slot", 0),
        LEIntField("round", 0),
        LEIntField("epoch", 1),
        StrFixedLenField("siphash", bytes(8), 8),
    )


class Direction:
    """The keys of one direction of a link."""

    def __init__(self, stream, sender, link):
        context = struct.pack("<IH", 1, sender)
        self.link = link
        self.cipher = AESGCM(stream.export_keying_material(b"EXPORTER-sherd-link-seal", 32, context))
        self.filter_key = stream.export_keying_material(b"EXPORTER-sherd-link-filter", 16, context)

    def siphash(self, header):
        return crypto_shorthash_siphash24(header[:32], self.filter_key)

    def seal(self, body, **fields):
        header = Clear(link=self.link, **fields)
        header.siphash = self.siphash(bytes(header))
        return bytes(header) + self.cipher.encrypt(struct.pack("<4xQ", header.sequence), body, bytes(header))

    def open(self, datagram):
        header = Clear(datagram[:HEADER_BYTES])
        assert (header.version, header.link) == (1, self.link)
        assert header.siphash == self.siphash(datagram)
        nonce = struct.pack("<4xQ", header.sequence)
        return header, self.cipher.decrypt(nonce, datagram[HEADER_BYTES:], datagram[:HEADER_BYTES])


class ControlStream:
    def __init__(self, cluster, name, credentials):
        context = SSL.Context(SSL.TLS_CLIENT_METHOD)
        context.use_certificate_chain_file(str(cluster.folder / f"{credentials}.crt"))
        context.use_privatekey_file(str(cluster.folder / f"{credentials}.key"))
        with cluster.homes["t1"].entered():
            self.tls = SSL.Connection(context, socket.socket())
        self.tls.connect((cluster.hosts[name], cluster.control_port(name)))
        self.tls.do_handshake()

    def close(self):
        self.tls.close()

    def tell(self, message):
        self.tls.sendall(struct.pack("<I", len(message)) + message)

    def read(self, count):
        data = b""
        while len(data) < count:
            data += self.tls.recv(count - len(data))
        return data

    def hear(self, index):
        while (message := self.read(*struct.unpack("<I", self.read(4))))[0] != index:
            pass
        return message


def hello_of(cluster, name):
    """Every member says the same one, and says it to an administrator too."""
    identity = tomllib.loads((cluster.folder / name / "node.toml").read_text())["cluster"]["id"]
    with contextlib.closing(ControlStream(cluster, name, "admin/admin")) as stream:
        stream.tell(struct.pack("<BBB16sI", HELLO, 1, 1, bytes.fromhex(identity), 0))
        return stream.hear(HELLO)


class Peer:
    """Plays t1, with t1's credentials and in its namespace, towards one running node."""

    node_id = 1

    def __init__(self, cluster, name):
        eventually(lambda: cluster.node(name)["up"])
        self.host = cluster.hosts["t1"]
        self.target = (cluster.hosts[name], DATA_PORT)
        with cluster.homes["t1"].entered():
            self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((self.host, DATA_PORT))
        self.socket.settimeout(30)
        hello = hello_of(cluster, name)
        self.stream = ControlStream(cluster, name, "t1/node")
        self.stream.tell(hello)
        self.key_link(cluster.names.index(name) + 1)
        self.signals = self.fragments = 0
        self.closing = threading.Event()
        self.pulse = threading.Thread(target=self.keep_alive)
        self.pulse.start()
        # A signal may come before the node's dataplane has the keys.
        eventually(lambda: self.send(self.signal()) or cluster.node(name)["counters"]["datagrams_received"])

    def key_link(self, other_id):
        generation, their_link = struct.unpack_from("<xII", self.stream.hear(LINK_OFFER))
        assert (generation, their_link & 0xFF) == (1, self.node_id)
        our_link = 0xABCDEF00 | other_id
        address = struct.pack("<?16sH", False, socket.inet_aton(self.host), DATA_PORT)
        self.stream.tell(struct.pack("<BII", LINK_OFFER, 1, our_link) + address + struct.pack("<H", 1472))
        self.outgoing = Direction(self.stream.tls, self.node_id, their_link)
        self.incoming = Direction(self.stream.tls, other_id, our_link)

    def close(self):
        self.closing.set()
        self.pulse.join()
        self.stream.close()
        self.socket.close()

    def keep_alive(self):
        with contextlib.suppress(SSL.Error):
            while not self.closing.wait(0.3):
                self.stream.tell(struct.pack("<B16x", KEEP_ALIVE))

    def ballot(self, round_):
        return struct.pack("<IHQ", round_, self.node_id, 77)

    def signal(self, kind=NONE, message=b"", **fields):
        """The next signal, sealed, with an empty receipt."""
        self.signals += 1
        body = struct.pack("<QI", 0, 0) + (bytes([kind - 1]) + message if kind != NONE else b"")
        return self.outgoing.seal(body, kind=kind, sequence=SIGNAL | self.signals - 1, **fields)

    def prepare(self, round_):
        return self.signal(PREPARE, self.ballot(round_), round=round_)

    def accept(self, round_, slot, share, stride=1024):
        """The fragments of an Accept for a Shamir change that follows nothing."""
        watermark = self.ballot(round_) + bytes(8)
        entry = struct.pack("<Q", slot) + self.ballot(round_) + bytes(22) + struct.pack("<BBII", 3, 1, len(share), 0)
        message = watermark + entry + bytes(-len(watermark + entry) % 16) + share
        datagrams = []
        for index, offset in enumerate(range(0, len(message), stride)):
            body = struct.pack("<IHH", len(message), index, stride) + message[offset : offset + stride]
            datagrams.append(self.outgoing.seal(body, kind=ACCEPT, sequence=self.fragments, round=round_, slot=slot))
            self.fragments += 1
        return datagrams

    def send(self, *datagrams):
        for datagram in datagrams:
            self.socket.sendto(datagram, self.target)

    def answer(self, kind, **fields):
        """Waits for a signal whose header has these fields, and returns its message."""
        while True:
            header, body = self.incoming.open(self.socket.recv(2000))
            if header.kind == kind and all(header.getfieldval(name) == value for name, value in fields.items()):
                _, bitmap_bytes = struct.unpack_from("<QI", body)
                assert header.sequence & SIGNAL and body[12 + bitmap_bytes] == kind - 1
                return body[13 + bitmap_bytes :]
