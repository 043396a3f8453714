"""Usage: embed.py INPUT OUTPUT. Writes a file's bytes as the body of a C array."""

import sys
from pathlib import Path

source, target = map(Path, sys.argv[1:])
target.write_text("".join(f"{byte},\n" for byte in source.read_bytes()))
