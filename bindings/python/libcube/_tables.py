"""Whatever table the user has, as an Arrow stream or a source for the C API."""

import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from . import _parquet
from ._errors import SourceError
from ._native import ExportedTables
from ._values import StrPath, to_json


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Table = ArrowStream | StrPath | Mapping[str, Any]
Tables = Mapping[str, Table]
Connections = Mapping[str, StrPath]
"""Where the sources that name each connection are to read from."""
Wanted = Callable[[str], bool]
"""Whether a column of this name is needed."""

_FEW_CHUNKS = 8
"""With more, pyarrow exports a table's columns faster one by one than as batches."""
_DECIMAL_DIGITS = 38


def export(tables: Tables, wanted: Wanted | None = None) -> ExportedTables:
    return [(name, _export_table(name, table, wanted)) for name, table in tables.items()]


def encode_connections(connections: Connections | None) -> list[tuple[str, bytes]]:
    if not isinstance(connections, Mapping | None):
        raise TypeError('connections must map names to paths, as in {"crm": "copy.db"}')
    return [(name, os.fsencode(path)) for name, path in (connections or {}).items()]


def checked(tables: Tables | None) -> Tables:
    if tables is None:
        return {}
    if not isinstance(tables, Mapping) or not all(isinstance(name, str) for name in tables):
        raise TypeError('tables must map names to tables, as in {"orders": frame}')
    return tables


def can_be_read_twice(table: Table) -> bool:
    if _is_instance(table, "polars", "LazyFrame"):
        return True
    return isinstance(table, str | os.PathLike | Mapping) or _is_pandas(table) or _column_names(table) is not None


def _export_table(name: str, table: Any, wanted: Wanted | None) -> object:
    if _parquet.is_parquet(table):
        table = _parquet.read(os.fsdecode(table), wanted)
    elif isinstance(table, str | os.PathLike):
        return os.fsencode(os.path.join(".", table) if os.fsdecode(table).startswith("{") else table)
    elif isinstance(table, Mapping) and table and all(isinstance(each, list) for each in table.values()):
        raise TypeError(f'table "{name}" is a dict of columns; make it a table first, as with pyarrow.table(columns)')
    elif isinstance(table, Mapping):
        return to_json(table, lambda cause: SourceError(f'table "{name}": {cause}'))
    elif _is_instance(table, "polars", "LazyFrame"):
        names = table.collect_schema().names()
        table = table.select(sys.modules["polars"].nth(_narrow(names, wanted))).collect()
    elif _is_pandas(table):
        table = _from_pandas(name, table, wanted)
    elif wanted and (names := _column_names(table)):
        table = table.select(_narrow(names, wanted)) if _is_arrow(table) else table[:, _narrow(names, wanted)]
    if not hasattr(table, "__arrow_c_stream__"):
        raise TypeError(
            f'table "{name}" is a {type(table).__name__}; pass a path, a source, '
            "or an object with __arrow_c_stream__ such as a pyarrow, Polars or pandas table"
        )
    if _is_instance(table, "pyarrow", "Table") and table.num_columns and table.column(0).num_chunks > _FEW_CHUNKS:
        return [
            (label, column.__arrow_c_stream__())
            for label, column in zip(table.schema.names, table.columns, strict=True)
        ]
    return table.__arrow_c_stream__()


def _is_instance(table: object, module: str, *classes: str) -> bool:
    """Imports nothing: a library that is not loaded has made no objects."""
    return module in sys.modules and isinstance(table, tuple(getattr(sys.modules[module], name) for name in classes))


def _is_pandas(table: object) -> bool:
    return _is_instance(table, "pandas", "DataFrame")


def _is_arrow(table: object) -> bool:
    return _is_instance(table, "pyarrow", "Table", "RecordBatch")


def _column_names(table: Any) -> list[str] | None:
    """For a pyarrow or Polars table."""
    if _is_arrow(table):
        return list(table.schema.names)
    return list(table.columns) if _is_instance(table, "polars", "DataFrame") else None


def _narrow(names: list[str], wanted: Wanted | None) -> list[int]:
    """The positions of the columns to keep. One always stays, to carry the number of rows."""
    kept = [index for index, name in enumerate(names) if wanted is None or wanted(name)]
    return kept if kept or not names else [0]


def _from_pandas(name: str, frame: Any, wanted: Wanted | None) -> object:
    """The named levels of the index become columns. Row numbers and other unnamed levels are left out."""
    import pyarrow

    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    if levels:
        frame = frame.reset_index(level=levels)
    names = [str(label) for label in frame.columns]
    columns = []
    for index in (kept := _narrow(names, wanted)):
        try:
            column = frame.iloc[:, index]
            columns.append(_from_decimals(column) or pyarrow.array(column, from_pandas=True))
        except (pyarrow.ArrowException, OverflowError) as cause:
            raise SourceError(f'table "{name}": column "{names[index]}": {cause}; give it one type') from cause
    return pyarrow.table(columns, names=[names[index] for index in kept])


def _from_decimals(column: Any) -> Any:
    """An array, if these are plain Decimals. Their texts tell the type several times faster than pyarrow finds it."""
    import pandas
    import pyarrow.compute

    if column.dtype != object or pandas.api.types.infer_dtype(column) != "decimal":
        return None
    texts = pyarrow.array(
        [None if value is None else str(value) for value in column.array.to_numpy()], pyarrow.string()
    )
    if pyarrow.compute.any(pyarrow.compute.match_substring_regex(texts, "[^-.0-9]")).as_py() is not False:
        return None
    digits = pyarrow.compute.ascii_ltrim(texts.drop_null(), "-0")
    lengths = pyarrow.compute.binary_length(digits).to_numpy()
    points = pyarrow.compute.find_substring(digits, ".").to_numpy()
    scales = (points >= 0) * (lengths - points - 1)
    wholes = lengths - scales - (points >= 0) + (lengths == 0)
    precision = int(wholes.max() + scales.max())
    return texts.cast(pyarrow.decimal128(precision, int(scales.max()))) if precision <= _DECIMAL_DIGITS else None
