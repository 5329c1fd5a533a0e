"""The `cube` command."""

import os
import signal
import sys

from ._native import native


def main() -> int:
    # Python changes these two at start-up. The command expects them as a shell leaves them.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return native.command((b"cube", *map(os.fsencode, sys.argv[1:])))


if __name__ == "__main__":
    sys.exit(main())
