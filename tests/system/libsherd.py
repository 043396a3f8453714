"""libsherd through ctypes, with the prototypes read from its header. A status other than "ok" is raised."""

import contextlib
import ctypes
import functools
import re
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

from harness import BUILD, ROOT

LIBRARY = BUILD / "client/libsherd.so.1"
HEADER = re.sub("//.*", "", (ROOT / "client/include/sherd.h").read_text())
PROTOTYPES = re.findall(r"^(?!typedef)(\w[\w *]*?) ?(sherd_\w+)\(([^)]*)\);", HEADER, re.MULTILINE)
FIELDS = re.findall(r"^  uint64_t (\w+);", HEADER, re.MULTILINE)
CALLBACK = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)


def type_of(declaration):
    if "*" in declaration or "sherd_callback" in declaration:
        return c_void_p
    kind = declaration.split()[0]
    plain = {"void": None, "size_t": c_size_t, "double": ctypes.c_double, "int64_t": ctypes.c_int64}
    return (plain | {"uint64_t": c_uint64, "uint32_t": ctypes.c_uint32}).get(kind, ctypes.c_int)


@functools.cache
def library():
    loaded = ctypes.CDLL(LIBRARY)
    for result, name, parameters in PROTOTYPES:
        function = getattr(loaded, name)
        function.restype = type_of(result)
        function.argtypes = [] if parameters == "void" else [type_of(each) for each in parameters.split(",")]
    return loaded


class Refused(Exception):
    def __init__(self, status):
        self.status = name_of(status)
        super().__init__(f"{self.status}: {ctypes.string_at(library().sherd_last_error()).decode()}")


def name_of(status):
    return ctypes.string_at(library().sherd_status_name(status)).decode()


def do(name, *arguments):
    if status := getattr(library(), f"sherd_{name}")(*arguments):
        raise Refused(status)


def made(name, *arguments):
    """The handle that a function gives through its last parameter."""
    handle = c_void_p()
    do(name, *arguments, byref(handle))
    return handle


def value_of(reply):
    c = library()
    size = c_size_t()
    text = ctypes.string_at(c.sherd_reply_string(reply, byref(size)) or b"", size.value)
    items = [value_of(c.sherd_reply_element(reply, index)) for index in range(c.sherd_reply_count(reply))]
    return [
        lambda: None,
        lambda: c.sherd_reply_integer(reply),
        lambda: c.sherd_reply_double(reply),
        lambda: bool(c.sherd_reply_integer(reply)),
        lambda: text,
        text.decode,
        lambda: ("error", text.decode()),
        lambda: items,
        lambda: set(items),
        lambda: dict(zip(items[::2], items[1::2], strict=True)),
    ][c.sherd_reply_type(reply)]()


def taken(reply):
    value = value_of(reply)
    library().sherd_reply_free(reply)
    return value


def vector(words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return len(words), (c_char_p * len(words))(*words), (c_size_t * len(words))(*map(len, words))


class Call:
    def __init__(self, handle):
        self.handle = handle

    def status(self):
        return name_of(library().sherd_call_status(self.handle))

    def result(self):
        """Frees the call."""
        try:
            do("call_wait", self.handle)
            return value_of(library().sherd_call_reply(self.handle))
        finally:
            library().sherd_call_free(self.handle)


class Client:
    def __init__(self, *addresses, **settings):
        options = library().sherd_options_new()
        try:
            if addresses:
                do("options_set", options, b"addresses", ",".join(addresses).encode())
            for name, value in settings.items():
                do("options_set", options, name.replace("_", "-").encode(), str(value).encode())
            self.handle = made("open", options)
        finally:
            library().sherd_options_free(options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        library().sherd_close(self.handle)

    def __call__(self, *words, timeout=0):
        return taken(made("command", self.handle, *vector(words), timeout))

    def start(self, *words, timeout=0):
        return Call(made("command_async", self.handle, *vector(words), timeout))

    def state(self, function, name):
        state = (c_uint64 * len(FIELDS))()
        do(function, self.handle, name, 0, state, ctypes.sizeof(state))
        return dict(zip(FIELDS, state, strict=True))

    def write(self, name):
        return Writer(self, name)

    def replay(self, name, start=0):
        """Yields (kind, number, data)."""
        replay = made("replay_open", self.handle, name, start, 0, None, 0)
        kind, number, data, size = ctypes.c_int(), c_uint64(), c_void_p(), c_size_t()
        try:
            while not (status := library().sherd_replay_next(replay, 0, *map(byref, (kind, number, data, size)))):
                yield ("part", "record")[kind.value], number.value, ctypes.string_at(data, size.value)
            if name_of(status) != "end":
                raise Refused(status)
        finally:
            library().sherd_replay_free(replay)


class Dealer:
    def __init__(self, bundle, flags=0, timeout=0, keyspace=None, replica=None, bits=0):
        if replica is not None:
            self.handle = made("dealer_open_replica", str(bundle).encode(), replica.encode(), bits, flags, timeout)
        elif keyspace is None:
            self.handle = made("dealer_open", str(bundle).encode(), flags, timeout)
        else:
            self.handle = made("dealer_open_keyspace", str(bundle).encode(), keyspace.encode(), flags, timeout)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        library().sherd_dealer_close(self.handle)

    def __call__(self, *words):
        return taken(made("dealer_command", self.handle, *vector(words)))

    @contextlib.contextmanager
    def conversation(self):
        handle = made("conversation_open", self.handle)
        try:
            yield lambda *words: taken(made("conversation_command", handle, *vector(words)))
        finally:
            library().sherd_conversation_close(handle)


class Writer:
    def __init__(self, client, name):
        self.opened = client.state("stream_open", name)
        self.head = (client.handle, name, self.opened["writer"])

    def append(self, position, *records):
        do("stream_append", *self.head, position, *vector(records), 0)

    def start_append(self, position, *records):
        return Call(made("stream_append_async", *self.head, position, *vector(records), 0))

    def stage(self, index, part):
        do("stream_stage", *self.head, index, part, len(part), 0)

    def start_stage(self, index, part):
        return Call(made("stream_stage_async", *self.head, index, part, len(part), 0))

    def snapshot(self, position, parts):
        identity = c_uint64()
        do("stream_snapshot", *self.head, position, parts, 0, byref(identity))
        return identity.value

    def trim(self, position):
        do("stream_trim", *self.head, position, 0)

    def delete(self):
        do("stream_delete", *self.head, 0)
