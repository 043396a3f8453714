"""A Redis server on loopback whose answers a test decides."""

import contextlib
import socket
import socketserver
import threading

HANG_UP = object()


class MockRedis(socketserver.ThreadingTCPServer):
    """`on_set(N)` sees the Nth SET, from 1. It may block, and may return a reply to give instead, or HANG_UP."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, on_set=lambda number: None, greeting=b"+PONG\r\n"):
        super().__init__(("127.0.0.1", 0), Session)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.on_set = on_set
        self.greeting = greeting
        self.lock = threading.Lock()
        self.data = {}
        self.named = set()
        self.sets = 0
        self.deletes = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, name, *words):
        if name == b"PING":
            return self.greeting
        if name == b"INFO":
            return b"$15\r\nredis_version:1\r\n"
        self.named.update(words[:1] if name == b"SET" else words)
        if name == b"EXISTS":
            return b":0\r\n"
        if name == b"GET":
            return b"$-1\r\n"
        if name == b"DEL":
            if not self.deletes:
                return b"-ERR not today\r\n"
            return b":%d\r\n" % sum(self.data.pop(key, None) is not None for key in words)
        assert name == b"SET"
        with self.lock:
            self.sets += 1
            number = self.sets
        self.data[words[0]] = words[1]
        return self.on_set(number) or b"+OK\r\n"


class Session(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError, ValueError):
            while header := self.rfile.readline():
                words = [self.rfile.read(int(self.rfile.readline()[1:]) + 2)[:-2] for _ in range(int(header[1:]))]
                reply = self.server.answer(*words)
                if reply is HANG_UP:
                    self.connection.shutdown(socket.SHUT_RDWR)
                    return
                self.wfile.write(reply)
