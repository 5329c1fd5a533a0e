"""A cube, and the records that describe it."""

from __future__ import annotations

import json
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timezone
from typing import Any, Literal

from . import _tables
from ._errors import StoreError
from ._native import Row, StoreHandle, native
from ._progress import ProgressOption, reporting


@dataclass(frozen=True)
class Segment:
    """The rows in a half-open range of the partition column. Rows with no such value have no range."""

    start: date | int | None
    end: date | int | None
    rows: int
    bytes: int


@dataclass(frozen=True)
class Cuboid:
    """A stored aggregate, summed over the segments."""

    dimensions: list[str]
    cells: int
    bytes: int
    hits: int
    """The queries that it has served through this Store since the cube last changed."""


@dataclass(frozen=True)
class Job:
    """A change to a cube, which took effect whole or not at all."""

    id: int
    kind: str
    state: Literal["pending", "running", "done", "failed", "discarded"]
    rows: int
    error: str | None
    summary: dict[str, Any]
    started: datetime | None
    finished: datetime | None


class Cube:
    """One cube in a store. Get it from `Store.create_cube` or `Store.cube`."""

    def __init__(self, store: StoreHandle, name: str) -> None:
        self._store = store
        self.name = name

    def __repr__(self) -> str:
        return f"<libcube.Cube {self.name!r}>"

    @property
    def model(self) -> dict[str, Any]:
        """The model as it is stored, with absolute paths."""
        model: dict[str, Any] = json.loads(find_cube(self._store, self.name)[4])
        return model

    def build(self, tables: _tables.Tables | None = None, *, progress: ProgressOption = None) -> Job:
        """Loads everything afresh. A table in `tables` stands in for the model's source of that name.

        `progress` is called with a `Progress` after each step, and cancels the job by returning False. Left out,
        a terminal or a notebook shows a bar; True always shows one, and False never does.
        """
        given = _tables.checked(tables)
        names = {_fold(name) for name in given}
        parquet = {name: path for name, path in _parquet_sources(self.model) if _fold(name) not in names}
        with reporting(self.name, progress) as report:
            exported = _tables.export({**parquet, **given})
            job_id, jobs = native.build(self._store, self.name, exported, report, _ctrl_c_interrupts())
        return next(_make_job(*row) for row in native.rows(jobs, 0, None) if row[0] == job_id)

    def segments(self) -> list[Segment]:
        """In order of their start."""
        return [Segment(*row) for row in self._list("segments")]

    def cuboids(self) -> list[Cuboid]:
        return [Cuboid(json.loads(dimensions), *counts) for dimensions, *counts in self._list("cuboids")]

    def jobs(self) -> list[Job]:
        """Oldest first."""
        return [_make_job(*row) for row in self._list("jobs")]

    def _list(self, listing: Literal["segments", "cuboids", "jobs"]) -> list[Row]:
        return native.rows(native.listing(self._store, listing, self.name), 0, None)


def list_cubes(store: StoreHandle) -> list[Row]:
    return native.rows(native.listing(store, "cubes"), 0, None)


def find_cube(store: StoreHandle, name: str) -> Row:
    cubes = list_cubes(store)
    for row in cubes:
        if _fold(row[0]) == _fold(name):
            return row
    known = ", ".join(f'"{row[0]}"' for row in cubes) or "none; add one with create_cube"
    raise StoreError(f'there is no cube "{name}"; the store has {known}')


def _fold(name: str) -> bytes:
    """Names ignore the case of ASCII letters."""
    return name.encode().lower()


def _parquet_sources(model: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The C library reads no Parquet, so these tables are handed to each job as streams."""
    for role in (model["fact"], *model.get("lookups", ())):
        source = role.get("source")
        path = source.get("csv") if isinstance(source, dict) else source
        if path and _tables.is_parquet(path):
            yield role.get("table", role["name"]), path


def _ctrl_c_interrupts() -> bool:
    """Whether Ctrl-C would raise KeyboardInterrupt in this thread."""
    return (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )


def _make_job(
    job_id: int,
    kind: str,
    state: Any,
    rows: int | None,
    error: str | None,
    summary: str | None,
    *times: datetime | None,
) -> Job:
    started, finished = (time and time.replace(tzinfo=timezone.utc) for time in times[:2])
    return Job(job_id, kind, state, rows or 0, error, json.loads(summary or "{}"), started, finished)
