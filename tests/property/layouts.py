"""The ways in which Arrow can hold one and the same table."""

from itertools import pairwise

import pyarrow as pa


def in_batches(table, sizes):
    """Slices of one buffer, so that most start at an offset, and in the middle of a validity byte."""
    ends = [0]
    while ends[-1] < table.num_rows:
        ends.append(ends[-1] + sizes[len(ends) % len(sizes)])
    return pa.concat_tables(table.slice(start, end - start) for start, end in pairwise(ends))


def recoded(table, change):
    columns = [change(column) if column.type == pa.string() else column for column in table.columns]
    return pa.table(columns, table.column_names)


def own_dictionaries(column):
    return pa.chunked_array([chunk.dictionary_encode(null_encoding="encode") for chunk in column.chunks])


LAYOUTS = {
    "whole": lambda table: table,
    "sliced": lambda table: in_batches(table, [20_001, 0, 1023, 3, 4099]),
    "tiny": lambda table: in_batches(table, [1, 61, 7, 200]),
    "views": lambda table: in_batches(recoded(table, lambda column: column.cast(pa.string_view())), [7001]),
    "large_strings": lambda table: recoded(table, lambda column: column.cast(pa.large_string())),
    "one_dictionary": lambda table: in_batches(recoded(table, lambda column: column.dictionary_encode()), [9001]),
    "own_dictionaries": lambda table: recoded(in_batches(table, [5003, 77]), own_dictionaries),
}
