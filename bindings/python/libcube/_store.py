"""The directory that holds cubes."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from . import _saved
from ._catalog import find_cube, list_cubes
from ._cube import Cube
from ._dbapi import Connection
from ._native import QueryParams, StoreHandle, native
from ._outbox import Outbox
from ._progress import ProgressOption, reporting
from ._query import answer
from ._result import Result
from ._saved import SavedItem, User, UserRecord
from ._tables import Connections, Tables, encode_connections
from ._values import StrPath, limit, model_source, resources
from ._workflow import Scheduler


class Store(Scheduler):
    """An open store, from `libcube.open`. Many threads may use it at once. After a fork, open it again."""

    def __init__(self, handle: StoreHandle, path: str) -> None:
        self._handle = handle
        self._callbacks = {}
        self.path = path
        self.outbox = Outbox(handle)

    def __repr__(self) -> str:
        return f"<libcube.Store {self.path!r}>"

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Refuses new calls. Those under way in other threads finish, and results stay valid."""
        native.close(self._handle)

    def create_cube(self, model: Mapping[str, Any] | StrPath, *, exist_ok: bool = False) -> Cube:
        """Adds an empty cube, from a model or the path of one in JSON.

        A name that is taken is an error, unless `exist_ok` is set and that cube has the same model.
        """
        return Cube(self._handle, native.create_cube(self._handle, *model_source(model), exist_ok))

    def cube(self, name: str) -> Cube:
        return Cube(self._handle, find_cube(self._handle, name).name)

    def cubes(self) -> list[Cube]:
        """In order of name."""
        return [Cube(self._handle, cube.name) for cube in list_cubes(self._handle)]

    def query(
        self,
        sql: str,
        params: QueryParams = None,
        *,
        tables: Tables | None = None,
        timeout: float | None = None,
        rows_only: bool = False,
    ) -> Result:
        """Answers one SELECT. `params` is a list with a value for each `?`, or a dict with one for each `:name`.

        The SQL may also name `tables`, such as a frame to join with a cube. After `timeout` seconds it raises
        `Cancelled`. `rows_only` ignores the cuboids: the answer is the same, only slower.
        """
        if tables is None:
            return Result(native.query_store(self._handle, sql, params, timeout, rows_only, False))
        return self._query_with(tables, sql, params, timeout, rows_only, False)

    def explain(
        self, sql: str, params: QueryParams = None, *, tables: Tables | None = None, rows_only: bool = False
    ) -> str:
        """The query's plan in words."""
        return "\n".join(line for (line,) in self._query_with(tables, sql, params, None, rows_only, True))

    def _query_with(
        self,
        tables: Tables | None,
        sql: str,
        params: QueryParams,
        timeout: float | None,
        rows_only: bool,
        explain: bool,
    ) -> Result:
        ask = functools.partial(native.query_store, self._handle, sql, params, timeout, rows_only, explain, None, ())
        return answer(sql, tables, ask) if tables else Result(ask())

    def connect(self, user: str | None = None, scope: Mapping[str, Any] | None = None) -> Connection:
        """A PEP 249 connection. Closing it leaves the store open.

        With `scope={"tenant_id": 7}` it sees only those facts, the lookup rows that they use, and no cube that
        lacks the column. A list or set stands for any of its values. `user` is what `current_user` gives.
        """
        return Connection(self._handle, user, scope)

    def user(self, name: str, scope: Mapping[str, Any] | None = None) -> User:
        """A user's saved queries, dashboards, alerts, subscriptions and questions. `scope` is as for `connect`."""
        return User(self._handle, name, scope)

    def users(self) -> list[UserRecord]:
        """Those who have logged in or saved something, the most logins first."""
        return [UserRecord(*row) for row in _saved.list_rows(self._handle, "users")]

    def saved(self, kind: _saved.Kind | None = None) -> list[SavedItem]:
        """The items of all users."""
        return _saved.list_items(self._handle, None, kind)

    def warm(
        self, users: Sequence[str] | None = None, *, most_active: int | None = None, timeout: float | None = None
    ) -> int:
        """Fills the result cache from the dashboards of these users, of the most active, or by default of all.

        It returns how many queries were answered. `timeout` is for each.
        """
        return _saved.warm(self._handle, {"users": users, "most_active": most_active}, timeout)

    def switch_task(self, task: str, enabled: bool) -> None:
        """Switches one of the kinds in `task_switches` on or off, in every workflow."""
        _saved.call(self._handle, "enable" if enabled else "disable", task)

    def task_switches(self) -> dict[str, bool]:
        return dict(_saved.list_rows(self._handle, "switches"))

    @property
    def history_enabled(self) -> bool:
        """Whether the shapes of queries are recorded. It is true of a new store."""
        return native.control_history(self._handle, "ask")

    def enable_history(self) -> None:
        native.control_history(self._handle, "on")

    def disable_history(self) -> None:
        """Stops recording, in every process, until `enable_history`. What was recorded stays."""
        native.control_history(self._handle, "off")

    def clear_history(self) -> None:
        """Forgets the history of every cube."""
        native.control_history(self._handle, "clear")

    def check(self, *, progress: ProgressOption = None) -> None:
        """Reads every file, and raises `StoreError` at the first checksum that does not hold."""
        with reporting("check", progress) as report:
            native.upkeep(self._handle, "check", report)

    def vacuum(self, *, progress: ProgressOption = None) -> None:
        """Rewrites the segments that hold deleted or replaced rows, and removes the files that nothing refers to."""
        with reporting("vacuum", progress) as report:
            native.upkeep(self._handle, "vacuum", report)

    def backup(self, path: StrPath, *, progress: ProgressOption = None) -> None:
        """Copies the store, as of one commit, to a new or empty directory. Jobs may run meanwhile."""
        with reporting("backup", progress) as report:
            native.upkeep(self._handle, "backup", report, os.fsencode(path))


def open(
    path: StrPath,
    *,
    read_only: bool = False,
    threads: int | None = None,
    memory_limit: int | None = None,
    spill_directory: StrPath | None = None,
    result_cache: int | None = None,
    connections: Connections | None = None,
    warm: bool | Mapping[str, Any] = False,
    share_history: bool = False,
) -> Store:
    """Opens a store, and creates it unless `read_only` is set.

    `threads` is the most that one call may use; the default is every core. `memory_limit` bounds the bytes of
    working memory; by default it is three quarters of the machine's or the container's. Work that passes it goes
    to files in `spill_directory`, by default the store's.
    `result_cache` bounds the bytes of cached answers; the default is 64 MiB, and 0 keeps none.
    `connections` gives other paths for the sources that name a connection. `warm` starts with `Store.warm`: it is
    True, or that call's arguments.
    With `share_history`, a read-only store saves the history of its queries as others do.
    """
    limits = resources(threads, memory_limit, spill_directory)
    cache = () if result_cache is None else (limit("result_cache", result_cache, 64),)
    paths = encode_connections(connections)
    handle = native.open(os.fsencode(path), read_only, limits, *cache)
    for name, target in paths:
        native.perform(handle, "connect", target, name)
    if share_history:
        native.control_history(handle, "share")
    store = Store(handle, os.fsdecode(path))
    if warm is not False:
        store.warm(**({} if warm is True else warm))
    return store
