"""Loads and queries on many machines, for any engine that can run a function on them. `libcube.spark` is one use.

The driver calls `workers` with each `Round`. That has `run_task` called on the workers, and returns what they give.
A worker opens no store, but must see the store's directory under the same path.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from . import _tables
from ._cube import Cube
from ._job import Job, Value, spell
from ._native import Params, RoundRunner, native
from ._progress import ProgressOption
from ._result import Result
from ._store import Store
from ._values import StrPath, resources

__all__ = ["SAMPLE_ROWS", "Round", "Workers", "append", "build", "merge", "query", "refresh", "run_shares", "run_task"]

SAMPLE_ROWS = 4 << 20
"""Enough for a round of the kind "sample"."""

_UNNUMBERED = -1


class Round(NamedTuple):
    """Tasks that the driver waits for.

    - "sample": one task, with the fact's first rows.
    - "load": any number of tasks, of which one gets each row of the fact.
    - "shares": a task for each share, which is its one input.
    """

    kind: Literal["sample", "load", "shares"]
    plan: bytes
    hash_columns: list[str]
    """In a load, rows that are equal in all of these must go to one task."""
    is_one_task: bool
    """In a load, all rows go to one."""
    shares: list[bytes]
    bucket_count: int
    """Unless this is 0, each task gives so many outputs. For every bucket one more task then takes that output of
    each as its inputs, and the driver gets only what those give."""


Workers = Callable[[Round], Iterable[bytes]]
"""Runs a round, and gives its outputs in any order. Of several from one task, the first counts."""


def run_task(
    plan: bytes,
    inputs: Iterable[bytes] = (),
    *,
    rows: _tables.Table | None = None,
    number: int | None = None,
    count: int | None = 1,
    threads: int | None = None,
    memory_limit: int | None = None,
    spill_directory: StrPath | None = None,
) -> list[bytes]:
    """A worker's call, which may be repeated.

    A task of a load is `number` of `count`, from 0. The count may be None for unknown, unless the model has a budget.
    """
    limits = resources(threads, memory_limit, spill_directory)
    exported = _tables.export({} if rows is None else {"rows": rows})
    return native.run_task(plan, inputs, exported, _UNNUMBERED if number is None else number, count or 0, limits)


def run_shares(round: Round, map: Callable[..., Iterable[list[bytes]]] = map) -> list[bytes]:
    """Runs a round of shares, with its buckets, through a `map` such as that of a pool of processes."""
    run = functools.partial(run_task, round.plan)
    outputs = list(map(run, [[share] for share in round.shares]))
    if round.bucket_count:
        outputs = list(map(run, zip(*outputs, strict=True)))
    return [output for (output,) in outputs]


def build(
    cube: Cube,
    tables: _tables.Tables,
    workers: Workers,
    *,
    keys_are_apart: bool = False,
    progress: ProgressOption = None,
) -> Job:
    """As `Cube.build`. The fact in `tables` gives only the columns, and has no rows.

    Where the fact has a key, one more round makes sure that no two tasks had the same. Set `keys_are_apart` to spare
    it if `workers` is certain to obey `hash_columns`.
    """
    return cube._runner.run("build", progress, tables=tables, workers=(_runner(workers), keys_are_apart))


def refresh(
    cube: Cube,
    start: Value | None,
    end: Value | None,
    tables: _tables.Tables,
    workers: Workers,
    *,
    keys_are_apart: bool = False,
    progress: ProgressOption = None,
) -> Job:
    """As `Cube.refresh`, in the way of `build`."""
    bounds = spell("start", start), spell("end", end)
    return cube._runner.run("refresh", progress, *bounds, tables=tables, workers=(_runner(workers), keys_are_apart))


def append(
    cube: Cube,
    tables: _tables.Tables,
    workers: Workers,
    batch_id: Value | None = None,
    *,
    keys_are_apart: bool = False,
    progress: ProgressOption = None,
) -> Job:
    """As `Cube.append`, in the way of `build`."""
    batch = spell("batch_id", batch_id)
    return cube._runner.run("append", progress, batch, tables=tables, workers=(_runner(workers), keys_are_apart))


def merge(
    cube: Cube,
    workers: Workers,
    start: Value | None = None,
    end: Value | None = None,
    *,
    progress: ProgressOption = None,
) -> Job:
    """As `Cube.merge`, with a task for each segment that it writes."""
    return cube._runner.run(
        "merge", progress, spell("start", start), spell("end", end), workers=(_runner(workers), True)
    )


def query(
    store: Store, sql: str, workers: Workers, params: Params = None, *, tasks: int, rows_only: bool = False
) -> Result:
    """As `Store.query`. Each aggregation of a cube's facts is a round, of at most `tasks` shares."""
    if isinstance(params, str | bytes | Mapping):
        raise TypeError("params must be a list or tuple, with one value for each ? in the SQL")
    values = () if params is None else tuple(params)
    return Result(native.query_cluster(store._handle, sql, values, rows_only, tasks, _runner(workers)))


def _runner(workers: Workers) -> RoundRunner:
    def run(*fields: Any) -> Iterable[bytes]:
        return workers(Round(*fields))

    return run
