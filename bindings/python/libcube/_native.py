"""Loads the shared library. Its functions, which bindings/python/native defines, are Python builtins."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal, NewType, Protocol

from ._errors import make_error
from ._values import Resources, encode_parameter

StoreHandle = NewType("StoreHandle", object)
ResultHandle = NewType("ResultHandle", object)
Row = tuple[Any, ...]
Params = Sequence[Any] | None
QueryParams = Params | Mapping[str, Any]
"""A value for each `?`, or for each `:name`."""
Scope = tuple[tuple[str, tuple[Any, ...]], ...]
ExportedTables = list[tuple[str, object]]
"""Each name with an Arrow stream capsule, the bytes that cube_tables_add_source takes, or a connection's (path,)."""
Report = Callable[[str, int, float, bool], object]
WorkflowAction = Literal[
    "tick", "create", "alter", "run", "resume", "signal", "enable", "disable", "drop", "runs", "workflow", "workflows"
]
RoundRunner = Callable[[Any, bytes, list[str], bool, list[bytes], int], Iterable[bytes]]
"""Takes the fields of a cube_round, and gives the outputs for the driver."""
Action = Literal["enable", "disable", "clone", "drop", "connect"]


class Native(Protocol):
    def library(self) -> tuple[str, str]: ...
    def open(self, path: bytes, read_only: bool, resources: Resources, result_cache: int = ..., /) -> StoreHandle: ...
    def close(self, store: StoreHandle, /) -> None: ...
    def upkeep(
        self,
        store: StoreHandle,
        action: Literal["check", "vacuum", "backup"],
        report: Report | None,
        path: bytes = ...,
        /,
    ) -> None: ...
    def perform(self, store: StoreHandle, action: Action, first: bytes = ..., second: str = ..., /) -> None: ...
    def create_cube(self, store: StoreHandle, model: bytes, is_path: bool, exist_ok: bool, /) -> str: ...
    def listing(
        self, store: StoreHandle, name: Literal["cubes", "segments", "cuboids", "jobs"], cube: str = ..., /
    ) -> ResultHandle: ...
    def describe(self, store: StoreHandle, cube: str, picture: str | None, /) -> ResultHandle: ...
    def list_history(
        self, store: StoreHandle, cube: str, since: int, until: int, user: str | None, min_seconds: float, /
    ) -> ResultHandle: ...
    def control_history(
        self, store: StoreHandle, action: Literal["ask", "on", "off", "clear", "share"], cube: str = ..., /
    ) -> bool: ...
    def run_job(
        self,
        store: StoreHandle,
        kind: str,
        cube: str,
        first: str | None,
        second: str | None,
        resumed_id: int,
        tables: ExportedTables,
        params: tuple[Any, ...],
        switches: tuple[bool, ...],
        report: Report | None,
        workers: RoundRunner = ...,
        keys_are_apart: bool = ...,
        /,
    ) -> ResultHandle: ...
    def read_model(self, model: bytes, is_path: bool, /) -> str: ...
    def discard_job(self, store: StoreHandle, job_id: int, /) -> ResultHandle: ...
    def query_store(
        self,
        store: StoreHandle,
        sql: str,
        params: QueryParams,
        timeout: float | None,
        rows_only: bool,
        explain: bool,
        user: str | None = ...,
        scope: Scope = ...,
        tables: ExportedTables = ...,
        /,
    ) -> ResultHandle: ...
    def query_tables(
        self,
        tables: ExportedTables,
        sql: str,
        params: QueryParams,
        timeout: float | None,
        rows_only: bool,
        explain: bool,
        resources: Resources,
        /,
    ) -> ResultHandle: ...
    def saved(self, action: str, kind: str | None, name: str | None, /, *query: Any) -> tuple[ResultHandle | None, int]:
        """`query` is all the arguments of `query_store`."""

    def claim_message(self, store: StoreHandle, now: int, seconds: float, /) -> Row | None: ...
    def settle_message(
        self, store: StoreHandle, message_id: int, attempt: int = ..., now: int = ..., reason: bytes = ..., /
    ) -> None: ...
    def format_message(self, message: object, sender: str, /) -> bytes: ...
    def post_message(
        self, store: StoreHandle, to: tuple[str, ...], subject: str, body: str, rows: ResultHandle | None, /
    ) -> None: ...
    def query_cluster(
        self,
        store: StoreHandle,
        sql: str,
        params: tuple[Any, ...],
        rows_only: bool,
        tasks: int,
        workers: RoundRunner,
        /,
    ) -> ResultHandle: ...
    def run_task(
        self,
        plan: bytes,
        inputs: Iterable[bytes],
        rows: ExportedTables,
        number: int,
        count: int,
        resources: Resources,
        /,
    ) -> list[bytes]: ...
    def infer(
        self,
        tables: ExportedTables,
        paths: tuple[bytes, ...],
        joins: tuple[bytes, ...],
        columns: tuple[bytes, ...],
        csv: bytes,
        name: str | None,
        fact: str | None,
        date: str | None,
        resources: Resources,
        /,
    ) -> tuple[str, list[bytes]]: ...
    def workflow(
        self,
        store: StoreHandle,
        host: object,
        action: WorkflowAction,
        now: int,
        run: int,
        name: str,
        /,
        *rest: bytes | bool,
    ) -> Any: ...
    def plan_build(
        self, model: bytes, is_path: bool, tables: ExportedTables, resources: Resources, /
    ) -> tuple[str, str]: ...
    def advise(
        self,
        store: StoreHandle,
        cube: str,
        queries: tuple[bytes, ...],
        budget: int,
        history: bool,
        since: int,
        until: int,
        user: str | None,
        min_seconds: float,
        /,
    ) -> tuple[str, str, str, str]: ...
    def columns(self, result: ResultHandle, /) -> list[tuple[str, str]]: ...
    def row_count(self, result: ResultHandle, /) -> int: ...
    def plan(self, result: ResultHandle, /) -> tuple[int, int, int]: ...
    def export(self, result: ResultHandle, /) -> object: ...
    def stream_batches(self, fields: tuple[tuple[str, str], ...], batches: Iterator[Row], /) -> object: ...
    def rows(self, result: ResultHandle, start: int, stop: int | None, /) -> list[Row]: ...
    def cell_text(self, result: ResultHandle, row: int, column: int, /) -> str | None: ...


def _load() -> Native:
    load = ctypes.PyDLL(os.path.join(os.path.dirname(__file__), "libcube.so")).cube_python_load
    load.argtypes = [ctypes.py_object]
    load.restype = ctypes.py_object
    module: Native = load((make_error, encode_parameter, Decimal, date.fromordinal, datetime, Mapping))
    return module


native = _load()
