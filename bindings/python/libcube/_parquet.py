"""Parquet files as an Arrow stream, by way of pyarrow."""

import glob
import os
from collections.abc import Callable, Iterator
from typing import Any

from ._errors import SourceError

_BATCH_ROWS = 1 << 16
_BUFFER_BYTES = 1 << 18
_PLAIN_TEXT_BYTES = 4
"""The least that a text takes, unless it is an index into a dictionary."""


def is_parquet(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.fsdecode(source).lower().endswith((".parquet", ".pq"))


def stream(path: bytes) -> object:
    """The engine calls this for a source that is Parquet."""
    return read(os.fsdecode(path), None).__arrow_c_stream__()


def read(pattern: str, wanted: Callable[[str], bool] | None) -> Any:
    """A stream over the files, which is read as the engine asks for rows."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as cause:
        raise SourceError(f"{pattern}: reading Parquet needs pyarrow; run `pip install pyarrow`") from cause

    paths = [pattern] if os.path.isfile(pattern) else sorted(glob.glob(pattern))
    if not paths:
        raise SourceError(f"{pattern}: no such file")
    try:
        whole = pyarrow.unify_schemas([pyarrow.parquet.read_schema(path) for path in paths])
        coded = _coded_columns(pyarrow.parquet.read_metadata(paths[0]))
    except (pyarrow.ArrowException, OSError) as cause:
        raise SourceError(f"{pattern}: {cause}") from cause
    codes = pyarrow.dictionary(pyarrow.int32(), pyarrow.string())
    fields = [
        field.with_type(codes) if field.name in coded and field.type == pyarrow.string() else field
        for field in whole
        if wanted is None or wanted(field.name)
    ]
    # With no column wanted, one that is not read carries the number of rows.
    schema = pyarrow.schema(fields or [("_".join(["", *whole.names]), pyarrow.null())])
    return pyarrow.RecordBatchReader.from_batches(
        schema, (batch for path in paths for batch in _read_file(path, schema))
    )


def _coded_columns(metadata: Any) -> set[str]:
    """Those that are stored as indexes, which are several times faster to read as such."""
    chunks = map(metadata.row_group(0).column, range(metadata.num_columns)) if metadata.num_row_groups else ()
    return {
        chunk.path_in_schema
        for chunk in chunks
        if chunk.has_dictionary_page and chunk.total_uncompressed_size < _PLAIN_TEXT_BYTES * chunk.num_values
    }


def _read_file(path: str, schema: Any) -> Iterator[Any]:
    """Columns that the file lacks are NULL. A dataset's scanner would do that too, but reads ahead without bound."""
    import pyarrow.parquet

    try:
        present = set(pyarrow.parquet.read_schema(path).names)
        fields = [field for field in schema if field.name in present]
        coded = [field.name for field in fields if pyarrow.types.is_dictionary(field.type)]
        with pyarrow.parquet.ParquetFile(
            path, read_dictionary=coded, buffer_size=_BUFFER_BYTES, pre_buffer=False
        ) as file:
            for batch in file.iter_batches(_BATCH_ROWS, columns=[field.name for field in fields]):
                columns = [
                    batch.column(field.name) if field.name in present else pyarrow.nulls(batch.num_rows, field.type)
                    for field in schema
                ]
                yield pyarrow.RecordBatch.from_arrays(columns, schema=schema)
    except (pyarrow.ArrowException, OSError) as cause:
        raise OSError(f"{path}: {' '.join(str(cause).split())}") from None
