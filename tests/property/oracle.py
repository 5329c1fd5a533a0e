"""DuckDB as the judge of answers, and the seeds that the tests draw from."""

import json
import math
import os
import re

import duckdb
import pyarrow as pa


def seeds(count):
    """The usual seeds, or those that CUBE_SEEDS names: "500" for the first 500, or "500:600". "/3" is a
    third of the usual ones."""
    named = os.environ.get("CUBE_SEEDS", "/1")
    if named.startswith("/"):
        return range(0, count, int(named[1:]))
    first, _, last = named.rpartition(":")
    return range(int(first or 0), int(last))


def _translated(sql):
    """DATE_TRUNC in capitals takes a date, and so must give one."""
    return re.sub(r"\bDATE_TRUNC\(", "truncated_date(", sql)


class Oracle:
    def __init__(self, tables):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("SET ieee_floating_point_ops = false")
        self.connection.execute("SET error_on_division_by_zero = false")
        # It takes an outer join to an empty side for empty, and then lets sums over that join wrap at 64 bits.
        self.connection.execute("SET disabled_optimizers = 'statistics_propagation'")
        self.connection.execute("CREATE MACRO truncated_date(unit, d) AS CAST(date_trunc(unit, d) AS DATE)")
        for name, table in tables.items():
            self.connection.from_arrow(table).create(name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.connection.close()

    def execute(self, sql):
        return self.connection.sql(_translated(sql))

    def rounds(self, sql):
        """Whether its plan drops digits to fit two decimals in one type, as in `weight UNION sum(price)`.

        A sum has all 38 digits there, and the other side takes its scale. libcube keeps the larger scale."""
        nodes = []
        [(plan,)] = self.connection.execute("SELECT json_serialize_plan(?::VARCHAR)", [_translated(sql)]).fetchall()
        json.loads(plan, object_hook=lambda node: nodes.append(node) or node)
        casts = [(*node["arguments"], node["return_type"]) for node in nodes if node.get("type") == "OPERATOR_CAST"]
        types = [[type.get("type_info") or {} for type in cast] for cast in casts]
        return any(to.get("width") == 38 and to["scale"] < source.get("scale", 0) for source, to in types)

    def rows(self, sql):
        return self.execute(sql).fetchall()

    def table(self, sql):
        return self.execute(sql).to_arrow_table()


def same_value(a, b):
    if type(a) is not type(b):
        return False
    if isinstance(a, float):
        return math.isclose(a, b, rel_tol=1e-11, abs_tol=1e-11) or (math.isnan(a) and math.isnan(b))
    return a == b


def _sort_key(row):
    """Floats come last and rounded, so that their last digits do not decide the order."""
    exact = [(0,) if value is None else (1, value) for value in row if not isinstance(value, float)]
    rounded = [(1, 0) if math.isnan(value) else (0, float(f"{value:.7e}")) for value in row if isinstance(value, float)]
    return [type(value).__name__ for value in row], exact, rounded


def assert_same_rows(actual, expected, ordered, context):
    if not ordered:
        actual, expected = sorted(actual, key=_sort_key), sorted(expected, key=_sort_key)
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=False)):
        if len(ours) != len(theirs) or not all(map(same_value, ours, theirs)):
            raise AssertionError(f"{context}\nrow {index} is {ours}\nand should be {theirs}")
    assert len(actual) == len(expected), f"{context}\n{len(actual)} rows, and should be {len(expected)}"


def _sorted(table):
    return table.sort_by([(name, "ascending") for name in table.column_names])


def assert_same_table(result, expected, ordered, context):
    """For large answers. Those that Arrow cannot show to be equal are compared row by row."""
    names = [str(index) for index in range(expected.num_columns)]
    expected = expected.rename_columns(names)
    actual = pa.table(result).rename_columns(names)
    actual.validate(full=True)
    actual = pa.table([_widened(column) for column in actual.columns], names)
    expected = pa.table([_widened(column) for column in expected.columns], names)
    if not ordered:
        actual, expected = _sorted(actual), _sorted(expected)
    if not actual.equals(expected):
        rows = [list(zip(*(column.to_pylist() for column in t.columns), strict=True)) for t in (actual, expected)]
        assert_same_rows(*rows, ordered, context)


def _widened(column):
    """The engines differ in the widths that they choose for the same values."""
    if pa.types.is_dictionary(column.type):
        return _widened(column.cast(column.type.value_type))
    if pa.types.is_integer(column.type):
        return column.cast(pa.decimal128(38, 0))
    if pa.types.is_decimal(column.type):
        return column.cast(pa.decimal128(38, column.type.scale))
    return column
