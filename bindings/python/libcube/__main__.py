"""`python -m libcube` is the `cube` command."""

import sys

from _libcube_command import main

if __name__ == "__main__":
    sys.exit(main())
