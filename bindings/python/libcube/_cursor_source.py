"""The rows of a query on any PEP 249 connection, as an Arrow stream.

Drivers do not agree on how to name types, and the last row may have the longest fraction. So the batches are first
fetched into a temporary file while their values settle the types, and are then encoded one at a time.
"""

import contextlib
import pickle
import tempfile
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, timezone
from decimal import Context, Decimal
from itertools import accumulate
from typing import IO, Any
from uuid import UUID

from ._errors import SourceError
from ._native import native

_Values = Sequence[Any]
_Buffers = tuple[bytes, ...]

_KINDS = (bool, int, float, Decimal, str, UUID, datetime, date)
"""A subclass stands before its base."""
_WIDER: dict[frozenset[type], type] = {
    frozenset({int, float}): float,
    frozenset({int, Decimal}): Decimal,
    frozenset({date, datetime}): datetime,
}
_NARROW_DIGITS, _WIDE_DIGITS = 18, 38
_EPOCH = datetime(1970, 1, 1)


def from_dbapi(
    connection: Any, sql: str, params: Sequence[Any] | Mapping[str, Any] | None = None, *, batch_rows: int = 10_000
) -> "CursorSource":
    """A table that runs `sql` on a PEP 249 connection each time a job or query reads it.

    `params` go to the driver as they are. `batch_rows` rows are in memory at a time.
    """
    if not isinstance(batch_rows, int) or batch_rows < 1:
        raise ValueError("batch_rows must be a positive integer")
    return CursorSource(connection, sql, params, batch_rows)


class _Column:
    """What the values so far say of a column's type."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.kind: type | None = None
        self.largest_integer = 0
        self.whole_digits = 1
        self.scale = 0

    def see(self, values: _Values) -> None:
        for found in set(map(type, values)) - {type(None)}:
            kind = next((kind for kind in _KINDS if issubclass(found, kind)), None)
            if kind is None:
                raise self._refuse(f"the Python type {found.__name__} is not supported")
            alike: list[Any] = [value for value in values if type(value) is found] if kind in (int, Decimal) else []
            if kind is int:
                self.largest_integer = max(self.largest_integer, max(alike), -1 - min(alike))
            elif kind is Decimal:
                self._see_decimals(alike)
            self._widen(kind)

    def _see_decimals(self, decimals: list[Decimal]) -> None:
        if not all(map(Decimal.is_finite, decimals)):
            raise self._refuse("a decimal is not a finite number")
        self.whole_digits = max(self.whole_digits, 1 + max(map(Decimal.adjusted, decimals)))
        self.scale = max(self.scale, -min(int(value.as_tuple().exponent) for value in decimals))

    def _widen(self, kind: type) -> None:
        if self.kind is None or self.kind is kind:
            self.kind = kind
        elif wider := _WIDER.get(frozenset({self.kind, kind})):
            self.kind = wider
        else:
            raise self._refuse(f"it has both {self.kind.__name__} and {kind.__name__} values")

    def settle(self) -> tuple[str, Callable[[_Values], _Buffers]]:
        """The Arrow format, and how to make the buffers that follow the validity."""
        if self.kind is Decimal or (self.kind is int and self.largest_integer >= 2**63):
            return self._settle_decimal()
        if self.kind is float and self.largest_integer > 2**53:
            raise self._refuse("it has floats, and an integer that a float may change")
        return _ENCODINGS[self.kind]

    def _settle_decimal(self) -> tuple[str, Callable[[_Values], _Buffers]]:
        digits = max(self.whole_digits, 1 + Decimal(self.largest_integer + 1).adjusted()) + self.scale
        if digits > _WIDE_DIGITS:
            raise self._refuse(f"its numbers need {digits} digits, and the limit is {_WIDE_DIGITS}")
        exact = Context(prec=_WIDE_DIGITS)

        def encode(values: _Values) -> _Buffers:
            scaled = (int(exact.scaleb(value or 0, self.scale)) for value in values)
            return (b"".join(number.to_bytes(16, "little", signed=True) for number in scaled),)

        return f"d:{_NARROW_DIGITS if digits <= _NARROW_DIGITS else _WIDE_DIGITS},{self.scale}", encode

    def _refuse(self, cause: str) -> SourceError:
        return SourceError(f'column "{self.name}": {cause}; cast it in the query, or leave it out')


def _bits(flags: Sequence[object]) -> bytes:
    return int("".join(["1" if flag else "0" for flag in reversed(flags)]), 2).to_bytes(len(flags) // 8 + 1, "little")


def _texts(values: _Values) -> _Buffers:
    texts = [b"" if value is None else str.encode(value if isinstance(value, str) else str(value)) for value in values]
    return array("q", accumulate(map(len, texts), initial=0)).tobytes(), b"".join(texts)


def _days(day: date) -> int:
    return day.toordinal() - _EPOCH.toordinal()


def _microseconds(moment: date) -> int:
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    epoch = _EPOCH if moment.utcoffset() is None else _EPOCH.replace(tzinfo=timezone.utc)
    return (moment - epoch) // timedelta(microseconds=1)


def _numbers(code: str, convert: Callable[[Any], Any]) -> Callable[[_Values], _Buffers]:
    return lambda values: (array(code, [0 if value is None else convert(value) for value in values]).tobytes(),)


_ENCODINGS: dict[type | None, tuple[str, Callable[[_Values], _Buffers]]] = {
    None: ("n", lambda values: ()),
    bool: ("b", lambda values: (_bits(values),)),
    int: ("l", _numbers("q", int)),
    float: ("g", _numbers("d", float)),
    str: ("U", _texts),
    UUID: ("U", _texts),
    date: ("tdD", _numbers("i", _days)),
    datetime: ("tsu:", _numbers("q", _microseconds)),
}


def _encode(spool: IO[bytes], encoders: list[Callable[[_Values], _Buffers]]) -> Iterator[tuple[Any, ...]]:
    def column(values: _Values, buffers: _Buffers) -> tuple[Any, ...]:
        return (len(values), _bits([value is not None for value in values]), *buffers) if buffers else (len(values),)

    with spool:
        yield ()  # The caller takes this, so that the file is closed even if no batch is asked for.
        spool.seek(0)
        while batch := pickle.load(spool):
            yield tuple(column(values, encode(values)) for values, encode in zip(batch, encoders, strict=True))


@dataclass(frozen=True)
class CursorSource:
    """What `from_dbapi` gives."""

    connection: Any
    sql: str
    params: Sequence[Any] | Mapping[str, Any] | None
    batch_rows: int

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        with contextlib.ExitStack() as until_streaming:
            spool = until_streaming.enter_context(tempfile.TemporaryFile())
            try:
                columns = self._fetch(spool)
            except (SourceError, MemoryError):
                raise
            except Exception as cause:  # Each driver has errors of its own, with no common base.
                raise SourceError(f"cannot read from the connection: {cause}") from cause
            settled = [column.settle() for column in columns]
            batches = _encode(spool, [encode for _, encode in settled])
            next(batches)
            until_streaming.pop_all()
        fields = tuple((column.name, spelling) for column, (spelling, _) in zip(columns, settled, strict=True))
        return native.stream_batches(fields, batches)

    def _fetch(self, spool: IO[bytes]) -> list[_Column]:
        with contextlib.closing(self.connection.cursor()) as cursor:
            cursor.execute(self.sql, *(() if self.params is None else (self.params,)))
            # A cursor on the server may describe its columns only after a fetch.
            rows = cursor.fetchmany(self.batch_rows)
            if not cursor.description:
                raise SourceError("the statement gives no columns; pass a SELECT")
            columns = [_Column(str(described[0])) for described in cursor.description]
            while rows:
                batch = list(zip(*(row.values() if isinstance(row, Mapping) else row for row in rows), strict=True))
                for column, values in zip(columns, batch, strict=True):
                    column.see(values)
                pickle.dump(batch, spool)
                rows = cursor.fetchmany(self.batch_rows)
        pickle.dump([], spool)
        return columns
