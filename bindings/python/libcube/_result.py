"""The answer to a query."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ._native import ResultHandle, Row, native

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

_ITERATION_ROWS = 4096
_SHOWN_ROWS = 20
_SHOWN_CHARACTERS = 40
_NUMBERS = ("int", "float", "decimal")


class Plan(NamedTuple):
    """What a query read."""

    rows_read: int
    """Fact rows."""
    cells_read: int
    """Cuboid cells."""
    segments_read: int


class Result:
    """Rows that never change. They can be read any number of times, also after the store is closed."""

    __slots__ = ("_handle",)

    def __init__(self, handle: ResultHandle) -> None:
        self._handle = handle

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return [name for name, _ in native.columns(self._handle)]

    @property
    def types(self) -> list[str]:
        """The columns' types: bool, int, float, decimal, text, date, timestamp or null."""
        return [type_name for _, type_name in native.columns(self._handle)]

    @property
    def plan(self) -> Plan:
        return Plan(*native.plan(self._handle))

    def fetchall(self) -> list[Row]:
        """Every row, as a tuple of int, float, Decimal, str, date, datetime, bool and None."""
        return native.rows(self._handle, 0, None)

    def __len__(self) -> int:
        return native.row_count(self._handle)

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), _ITERATION_ROWS):
            yield from native.rows(self._handle, start, start + _ITERATION_ROWS)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows as an Arrow stream, without a copy. As the protocol allows, the types are not negotiated."""
        return native.export(self._handle)

    def to_arrow(self) -> pyarrow.Table:
        import pyarrow

        return pyarrow.table(self)

    def to_pandas(self) -> pandas.DataFrame:
        """Needs pyarrow. An int or bool column with NULLs gets pandas' nullable type, so that it stays exact."""
        import pandas
        import pyarrow

        table = self.to_arrow()
        nullable = {pyarrow.int64(): pandas.Int64Dtype(), pyarrow.bool_(): pandas.BooleanDtype()}
        with_nulls = {column.type for column in table.columns if column.null_count} & nullable.keys()
        frame = table.to_pandas(types_mapper={kind: nullable[kind] for kind in with_nulls}.get)
        for index, column in enumerate(table.columns):
            if column.type in with_nulls and not column.null_count:
                frame.isetitem(index, column.to_pandas())
        return frame

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self)

    def __repr__(self) -> str:
        count = len(self)
        shown = min(count, _SHOWN_ROWS)
        columns = [
            _lay_out([name, *(native.cell_text(self._handle, row, index) for row in range(shown))], kind in _NUMBERS)
            for index, (name, kind) in enumerate(native.columns(self._handle))
        ]
        footer = f"({count:,} row{'' if count == 1 else 's'}{f', {shown} shown' if shown < count else ''})"
        return "\n".join([*("  ".join(line).rstrip() for line in zip(*columns, strict=True)), footer])


def _lay_out(cells: list[str | None], flush_right: bool) -> list[str]:
    """A column's name, a rule and its cells, all of one width."""
    texts = [_printable(cell) for cell in cells]
    width = max(map(_width, texts))
    gaps = [" " * (width - _width(text)) for text in texts]
    lines = [gap + text if flush_right else text + gap for text, gap in zip(texts, gaps, strict=True)]
    return [lines[0], "-" * width, *lines[1:]]


def _printable(cell: str | None) -> str:
    if cell is None:
        return "NULL"
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in cell[:_SHOWN_CHARACTERS])
    return text + "..." if len(cell) > _SHOWN_CHARACTERS else text


def _width(text: str) -> int:
    """In a terminal's columns."""
    return sum(
        1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text if not unicodedata.combining(letter)
    )
