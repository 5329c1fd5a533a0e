"""The `cube` command. It lies beside the package, since importing that takes several times as long as most commands."""

import ctypes
import os
import sys


def main() -> int:
    library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libcube", "libcube.so"))
    words = [b"cube", *map(os.fsencode, sys.argv[1:])]
    return int(library.cube_python_command(len(words), (ctypes.c_char_p * (len(words) + 1))(*words)))
