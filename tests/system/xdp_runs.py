"""Runs frames through the XDP program of a live node, with BPF_PROG_TEST_RUN."""

import ctypes
import json
import os

DROP, PASS, REDIRECT = 1, 2, 4


class RunOptions(ctypes.Structure):
    """The start of libbpf's bpf_test_run_opts."""

    _fields_ = (
        ("size", ctypes.c_size_t),
        ("data_in", ctypes.c_char_p),
        ("data_out", ctypes.c_void_p),
        ("data_size_in", ctypes.c_uint32),
        ("data_size_out", ctypes.c_uint32),
        ("context_in", ctypes.c_void_p),
        ("context_out", ctypes.c_void_p),
        ("context_size_in", ctypes.c_uint32),
        ("context_size_out", ctypes.c_uint32),
        ("action", ctypes.c_uint32),
        ("repeat", ctypes.c_int),
    )


def attached_program(namespace):
    """Its id, or None."""
    (link,) = json.loads(namespace.run("ip", "-json", "link", "show", "data0"))
    return link.get("xdp", {}).get("prog", {}).get("id")


class Program:
    def __init__(self, namespace):
        self.library = ctypes.CDLL("libbpf.so.1")
        self.descriptor = self.library.bpf_prog_get_fd_by_id(attached_program(namespace))
        assert self.descriptor >= 0, os.strerror(-self.descriptor)

    def close(self):
        os.close(self.descriptor)

    def action(self, frame):
        frame = bytes(frame)
        options = RunOptions(size=ctypes.sizeof(RunOptions), data_in=frame, data_size_in=len(frame))
        result = self.library.bpf_prog_test_run_opts(self.descriptor, ctypes.byref(options))
        assert result == 0, os.strerror(-result)
        return options.action
