"""PEP 249's connections, cursors and exceptions."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping
from typing import Any

from . import _errors
from ._errors import Error
from ._native import QueryParams, ResultHandle, Row, Scope, StoreHandle, native
from ._result import Result

Column = tuple[str, str, None, None, None, None, None]
"""A name and a type code, which is one of `Result.types`."""

_MOST_ROWS_AHEAD = 512


class Warning(builtins.Warning):
    """Never raised."""


class InterfaceError(Error):
    """The connection or the cursor is closed."""


class DatabaseError(Error):
    """The base of the errors that the engine reports."""


class ProgrammingError(DatabaseError, _errors.QueryError):
    """The query, its parameters or the call is wrong."""


class OperationalError(DatabaseError):
    """The store cannot be read, memory ran out, or the query was stopped."""


class DataError(DatabaseError, _errors.SourceError):
    """A source holds a bad value."""


class IntegrityError(DatabaseError):
    """Never raised: a connection only reads."""


class InternalError(DatabaseError):
    """Never raised."""


class NotSupportedError(DatabaseError):
    """Never raised: SQL that is not supported is a `ProgrammingError`."""


class _StoreError(OperationalError, _errors.StoreError):
    pass


class _OutOfMemory(OperationalError, _errors.OutOfMemory):
    pass


class _Cancelled(OperationalError, _errors.Cancelled):
    pass


class _UsageError(ProgrammingError, _errors.UsageError):
    pass


def translate(error: Error) -> DatabaseError:
    """The same error in a class that both libcube's own and PEP 249's catch."""
    kinds = (ProgrammingError, DataError, _StoreError, _OutOfMemory, _Cancelled, _UsageError)
    return next((kind for kind in kinds if type(error) in kind.__bases__), DatabaseError)(*error.args)


def freeze_scope(scope: Mapping[str, Any] | None) -> Scope:
    if scope is None:
        return ()
    if not isinstance(scope, Mapping) or not all(isinstance(column, str) for column in scope):
        raise TypeError('scope must map column names to values, as in {"tenant_id": 7}')
    return tuple(
        (column, tuple(value) if isinstance(value, list | tuple | set | frozenset) else (value,))
        for column, value in scope.items()
    )


class Connection:
    """From `Store.connect`. It only reads, and each query sees the latest commit. Threads may share it."""

    Warning = Warning
    Error = Error
    InterfaceError = InterfaceError
    DatabaseError = DatabaseError
    DataError = DataError
    OperationalError = OperationalError
    IntegrityError = IntegrityError
    InternalError = InternalError
    ProgrammingError = ProgrammingError
    NotSupportedError = NotSupportedError

    def __init__(self, handle: StoreHandle, user: str | None, scope: Mapping[str, Any] | None) -> None:
        if not isinstance(user, str | None):
            raise TypeError(f"user must be a str or None, not {type(user).__name__}")
        self._handle: StoreHandle | None = handle
        self._user = user
        self._scope = freeze_scope(scope)

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._handle = None

    def commit(self) -> None:
        """There is never anything to commit."""
        self._open_handle()

    def rollback(self) -> None:
        """There is never anything to undo."""
        self._open_handle()

    def cursor(self) -> Cursor:
        self._open_handle()
        return Cursor(self)

    def execute(self, sql: str, params: QueryParams = None, *, timeout: float | None = None) -> Cursor:
        """Runs a query on a new cursor."""
        return Cursor(self).execute(sql, params, timeout=timeout)

    def query(self, sql: str, params: QueryParams = None, *, timeout: float | None = None) -> Result:
        """As `Store.query`, within this connection's scope."""
        return Result(self._answer(sql, params, timeout))

    def _open_handle(self) -> StoreHandle:
        handle = self._handle
        if handle is None:
            raise InterfaceError("the connection is closed")
        return handle

    def _answer(self, sql: str, params: QueryParams, timeout: float | None) -> ResultHandle:
        handle = self._open_handle()
        try:
            return native.query_store(handle, sql, params, timeout, False, False, self._user, self._scope)
        except Error as error:
            raise translate(error) from None


class Cursor:
    """The rows of one query after another. One thread uses it at a time."""

    lastrowid = None

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.arraysize = 1
        self._result: ResultHandle | None = None
        self._position = 0
        self._ahead: list[Row] = []  # the rows from `_position` on that are made already, the last first
        self._closed = False

    def __enter__(self) -> Cursor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Cursor:
        return self

    def __next__(self) -> Row:
        row = self.fetchone()
        if row is None:
            raise StopIteration
        return row

    @property
    def description(self) -> list[Column] | None:
        if self._result is None:
            return None
        return [(name, kind, None, None, None, None, None) for name, kind in native.columns(self._result)]

    @property
    def rowcount(self) -> int:
        """The rows of the last query's result, or -1."""
        return -1 if self._result is None else native.row_count(self._result)

    @property
    def rownumber(self) -> int | None:
        """The index of the row that is fetched next."""
        return None if self._result is None else self._position

    def close(self) -> None:
        self._closed = True
        self._forget()

    def execute(self, sql: str, params: QueryParams = None, *, timeout: float | None = None) -> Cursor:
        """Answers one query, with a value in `params` for each `?` or `:name`."""
        self._check_open()
        self._forget()
        self._result = self.connection._answer(sql, params, timeout)
        return self

    def executemany(self, sql: str, all_params: Iterable[QueryParams]) -> Cursor:
        """Runs the query with each list of parameters, and keeps the last result."""
        self._check_open()
        self._forget()
        for params in all_params:
            self.execute(sql, params)
        return self

    def fetchone(self) -> Row | None:
        if not self._ahead or self.connection._handle is None:
            self._read_ahead()
            if not self._ahead:
                return None
        self._position += 1
        return self._ahead.pop()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._fetch(self._position + max(self.arraysize if size is None else size, 0))

    def fetchall(self) -> list[Row]:
        return self._fetch(None)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as PEP 249 allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as PEP 249 allows."""

    def _check_open(self) -> None:
        self.connection._open_handle()
        if self._closed:
            raise InterfaceError("the cursor is closed")

    def _forget(self) -> None:
        self._result = None
        self._position = 0
        self._ahead = []

    def _rows_until(self, stop: int | None) -> list[Row]:
        self._check_open()
        if self._result is None:
            raise ProgrammingError("there are no rows to fetch; call execute first")
        return native.rows(self._result, self._position, stop)

    def _read_ahead(self) -> None:
        """Twice as far each time, so that one row alone stays cheap."""
        try:
            rows = self._rows_until(self._position + min(self._position + 1, _MOST_ROWS_AHEAD))
        except _errors.QueryError:  # of a value that Python lacks, which must not fail the rows before it
            rows = self._rows_until(self._position + 1)
        self._ahead = rows[::-1]

    def _fetch(self, stop: int | None) -> list[Row]:
        rows = self._rows_until(stop)
        self._ahead = []
        self._position += len(rows)
        return rows
