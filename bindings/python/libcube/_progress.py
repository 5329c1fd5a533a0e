"""Telling the user how far a job is."""

import contextlib
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple, TextIO

from ._native import Report


class Progress(NamedTuple):
    """A job's state after a step."""

    step: str
    """What comes next, such as "building cuboids"."""
    rows: int
    """Fact rows read so far."""
    fraction: float
    """An estimate, from 0 to 1, that never falls."""
    done: bool


ProgressOption = Callable[[Progress], object] | bool | None


class Bar:
    """One line that redraws itself, which terminals and notebooks both understand."""

    CELLS = 24
    PAUSE_SECONDS = 0.1

    def __init__(self, title: str, stream: TextIO, delay: float) -> None:
        self._title = "".join(filter(str.isprintable, title))
        self._stream = stream
        self._next_time = time.monotonic() + delay
        self._length = 0

    def __call__(self, progress: Progress) -> None:
        now = time.monotonic()
        if now < self._next_time:
            return
        self._next_time = now + self.PAUSE_SECONDS
        cells = "#" * round(progress.fraction * self.CELLS)
        line = f"{self._title} [{cells:<{self.CELLS}}] {progress.fraction:4.0%} {progress.rows:,} rows, {progress.step}"
        self._draw(line[: shutil.get_terminal_size().columns - 1], "")

    def erase(self) -> None:
        if self._length:
            self._draw("", "\r")

    def _draw(self, line: str, end: str) -> None:
        print("\r" + line.ljust(self._length), end=end, file=self._stream, flush=True)
        self._length = len(line)


def _bar_for(title: str, forced: bool) -> Bar | None:
    """A bar that nobody asked for waits a moment, so that a short job shows none."""
    delay = 0.0 if forced else 0.25
    if "ipykernel" in sys.modules:
        return Bar(title, sys.stdout, delay)
    if sys.stderr is not None and (forced or sys.stderr.isatty()):
        return Bar(title, sys.stderr, delay)
    return None


@contextlib.contextmanager
def reporting(title: str, option: ProgressOption) -> Iterator[Report | None]:
    """The callable that C calls after each step of a job, if anybody listens."""
    if not (option is None or isinstance(option, bool) or callable(option)):
        raise TypeError("progress must be a callable, True, False or None")
    bar = _bar_for(title, forced=bool(option)) if option is None or option is True else None
    listener = option if callable(option) else bar
    try:
        yield None if listener is None else lambda *state: listener(Progress(*state))
    finally:
        if bar:
            bar.erase()
