"""libcube.query hands over the tables and columns that the SQL uses without naming them."""

import pyarrow as pa
import pytest

import libcube

TABLE = pa.table({"first": [1], "second": [2], "third": [3]})
COLUMNS = [("first", "int"), ("second", "int"), ("third", "int")]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("DESCRIBE t", COLUMNS),
        ("-- its columns\n desc t", COLUMNS),
        ("SHOW TABLES", [("t",), ("unused",)]),
        ("SELECT b, 'third' FROM t AS u(a, b)", [(2, "third")]),
        ("""SELECT b, 'third' FROM "t" "my t" (a, b)""", [(2, "third")]),
    ],
)
def test_what_is_not_named(sql, rows):
    assert libcube.query(sql, tables={"t": TABLE, "unused": TABLE}).fetchall() == rows
