"""Each limit of a query is met just below it, and refused by name just above."""

import pyarrow as pa
import pytest

import libcube

TABLES = {"t": pa.table({"a": [1]}), "wide": pa.table({f"c{i}": [1] for i in range(65)})}
# The limit, what the message calls it, the query, and an item of its list.
LIMITS = [
    (64, "tables", "SELECT count(*) FROM {}", "t t{}"),
    (4096, "result columns", "SELECT {} FROM t", "a + {}"),
    (4096, "result columns", "VALUES ({})", "{}"),
    (4096, "keys in GROUP BY", "SELECT count(*) FROM t GROUP BY {}", "a + {}"),
    (4096, "keys in ORDER BY", "SELECT a FROM t ORDER BY {}", "a + {}"),
    (4096, "aggregates", "SELECT greatest({}) FROM t", "sum(a + {})"),
    (4096, "window functions", "SELECT greatest({}) FROM t", "lag(a, {}) OVER ()"),
    (512, "different windows", "SELECT greatest({}) FROM t", "rank() OVER (ORDER BY a + {})"),
    (4096, "names in WITH", "WITH {} SELECT * FROM w0", "w{} AS (SELECT 1)"),
    (64, "keys in grouping sets", "SELECT count(*) FROM t GROUP BY ROLLUP ({})", "a + {}"),
    (64, "columns of the queries around it", "SELECT (SELECT a FROM t WHERE a IN ({})) FROM wide", "c{}"),
    (256, "names", "SELECT rank() OVER w0 FROM t WINDOW {}", "w{} AS (ORDER BY a)"),
]


@pytest.mark.parametrize(("limit", "name", "form", "item"), LIMITS, ids=[each[1] for each in LIMITS])
def test_a_list_may_be_as_long_as_its_limit(limit, name, form, item):
    def ask(count):
        return libcube.query(form.format(", ".join(map(item.format, range(count)))), tables=TABLES)

    assert ask(limit).fetchall()
    with pytest.raises(libcube.QueryError, match=f"limit of {limit} {name}"):
        ask(limit + 1)


@pytest.mark.parametrize(
    ("holder", "sql"),
    [
        ("a sort", "SELECT n FROM t ORDER BY n"),
        ("a join", "SELECT count(*) FROM t a JOIN t b USING (n)"),
        ("a window", "SELECT row_number() OVER (ORDER BY n) FROM t"),
    ],
)
def test_a_table_of_too_many_rows_to_hold_is_refused_unread(holder, sql):
    rows = pa.Table.from_batches([pa.record_batch({"n": pa.repeat(1, 2**20)})] * 2**12)
    with pytest.raises(libcube.QueryError, match=f"{holder} would hold {2**32} rows, and the limit is {2**32 - 3}"):
        libcube.query(sql, tables={"t": rows}, timeout=2)
