"""Adds one to a counter, exactly once, whichever node dies meanwhile.

python3 counter.py 127.0.0.1:7379,127.0.0.1:7380 [PASSWORD_FILE]
"""

import sys
from ctypes import CDLL, byref, c_char_p, c_int64, c_size_t, c_uint32, c_void_p

OK, FAILED, UNCERTAIN = 0, 4, 5

sherd = CDLL("libsherd.so.1")
sherd.sherd_options_new.restype = c_void_p
sherd.sherd_last_error.restype = c_char_p
sherd.sherd_reply_integer.restype = c_int64


def check(status: int) -> None:
    if status != OK:
        advice = {FAILED: " It is safe to try again.", UNCERTAIN: " Read the counter before you try again."}
        sys.exit(f"{sherd.sherd_last_error().decode()}.{advice.get(status, '')}")


options = c_void_p(sherd.sherd_options_new())
check(sherd.sherd_options_set(options, b"addresses", sys.argv[1].encode()))
if len(sys.argv) > 2:
    check(sherd.sherd_options_set(options, b"password-file", sys.argv[2].encode()))
client = c_void_p()
check(sherd.sherd_open(options, byref(client)))
sherd.sherd_options_free(options)

words = (c_char_p * 2)(b"INCR", b"visits")
reply = c_void_p()
check(sherd.sherd_command(client, c_size_t(len(words)), words, None, c_uint32(10_000), byref(reply)))
print(sherd.sherd_reply_integer(reply))
sherd.sherd_reply_free(reply)
sherd.sherd_close(client)
