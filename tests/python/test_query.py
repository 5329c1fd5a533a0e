"""libcube.query, and the kinds of table that it takes."""

import os
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

import libcube
from libcube._query import names_every_column

TABLE = pa.table({"Shop": ["north", "south", "north"], "unused": [1.5, 2.5, 3.5], "amount": [10, 5, 7]})


def as_file(write, path):
    write(TABLE, path)
    return path


def as_sqlite(folder):
    with closing(sqlite3.connect(folder / "t.db")) as database:
        TABLE.to_pandas().to_sql("t", database, index=False)
    return {"sqlite": folder / "t.db", "table": "t"}


KINDS = {
    "pyarrow": lambda _: TABLE,
    "batch": lambda _: TABLE.to_batches()[0],
    "reader": lambda _: TABLE.to_reader(),
    "polars": lambda _: pl.DataFrame(TABLE),
    "pandas": lambda _: TABLE.to_pandas(),
    "duckdb": lambda _: duckdb.from_arrow(TABLE),
    "result": lambda _: libcube.query("SELECT * FROM t", tables={"t": TABLE}),
    "csv": lambda folder: as_file(pa.csv.write_csv, folder / "t.csv"),
    "parquet": lambda folder: as_file(pa.parquet.write_table, str(folder / "t.parquet")),
    "sqlite": as_sqlite,
}


@pytest.fixture(params=KINDS)
def tables(request, tmp_path):
    return {"t": KINDS[request.param](tmp_path)}


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT shop, sum(AMOUNT * 2) FROM T GROUP BY 1 ORDER BY 1", [("north", 34), ("south", 10)]),
        ("SELECT count(*) FROM t", [(3,)]),
        ("SELECT * FROM t WHERE amount = 5", [("south", 2.5, 5)]),
    ],
)
def test_each_kind_of_table(tables, sql, rows):
    assert libcube.query(sql, tables=tables, threads=2).fetchall() == rows


def test_a_mistyped_column_gets_a_suggestion(tables):
    with pytest.raises(libcube.QueryError, match="amount"):
        libcube.query("SELECT sum(amuont) FROM t", tables=tables)


def test_a_mistyped_table_gets_a_suggestion():
    with pytest.raises(libcube.QueryError, match="orders"):
        libcube.query("SELECT count(*) FROM ordres", tables={"orders": TABLE})


def test_what_the_sql_does_not_name_is_not_converted():
    frame = pd.DataFrame({'say "hi"': [1, 2], "mixed": [1, "two"]})
    tables = {"t": frame, "absent": "absent.parquet"}
    assert libcube.query('SELECT sum("say ""hi""") FROM t', tables=tables).fetchall() == [(3,)]
    with pytest.raises(libcube.SourceError, match="mixed"):
        libcube.query("SELECT * FROM t", tables=tables)


@pytest.mark.parametrize("sql", ["count( * )", "a*b", "sum(a) * (1 - b)", "count(*) * 2", '"a" * ?'])
def test_a_star_that_stands_for_no_columns(sql):
    assert names_every_column(f"select {sql} from t")


@pytest.mark.parametrize(
    "sql", ["*", "*, a", "a, *", "t.*", "distinct *", "all\n*", "-- a\n* where", "/* a */ *", "a from u natural join"]
)
def test_sql_that_may_use_columns_without_naming_them(sql):
    assert not names_every_column(f"select {sql} from t")


def test_only_a_named_pandas_index_becomes_a_column():
    frame = TABLE.to_pandas()
    filtered = libcube.query("SELECT * FROM t", tables={"t": frame.iloc[[2, 0, 1]]})
    assert filtered.columns == TABLE.column_names
    grouped = libcube.query("SELECT * FROM t", tables={"t": frame.groupby("Shop")[["amount"]].sum()})
    assert grouped.fetchall() == [("north", 17), ("south", 5)]


def test_parquet_files_with_different_columns_are_joined_by_name(tmp_path):
    pa.parquet.write_table(TABLE.select(["Shop"]), tmp_path / "a.parquet")
    pa.parquet.write_table(TABLE, tmp_path / "b.parquet")
    result = libcube.query("SELECT count(*), sum(amount) FROM t", tables={"t": tmp_path / "*.parquet"})
    assert result.fetchall() == [(6, 22)]


@pytest.mark.parametrize("name", ["absent.csv", "absent.parquet", "broken.parquet"])
def test_a_bad_file_is_named(tmp_path, name):
    (tmp_path / "broken.parquet").write_text("not Parquet")
    with pytest.raises(libcube.SourceError, match=name):
        libcube.query("SELECT * FROM t", tables={"t": tmp_path / name})


@pytest.mark.parametrize("tables", [TABLE, {"t": [1, 2]}, {1: TABLE}])
def test_what_is_no_table_is_refused(tables):
    with pytest.raises(TypeError, match="table"):
        libcube.query("SELECT * FROM t", tables=tables)


def test_timeout_and_memory_limit():
    sql, tables = "SELECT n, count(*) FROM t GROUP BY n", {"t": pa.table({"n": range(200_000)})}
    with pytest.raises(libcube.Cancelled, match="timeout"):
        libcube.query(sql, tables=tables, timeout=1e-9)
    with pytest.raises(libcube.UsageError, match="timeout"):
        libcube.query(sql, tables=tables, timeout=0)
    with pytest.raises(libcube.OutOfMemory):
        libcube.query(sql, tables=tables, memory_limit=100_000)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM t a, t b WHERE a.n + b.n < 0",
        "SELECT count(*) FROM t a FULL JOIN t b ON a.n + b.n < 0",
        "SELECT count(*) FROM t a WHERE EXISTS (SELECT 1 FROM t b WHERE a.n + b.n < 0)",
    ],
)
def test_a_long_join_times_out(sql):
    with pytest.raises(libcube.Cancelled, match="timeout"):
        libcube.query(sql, tables={"t": pa.table({"n": range(1_000_000)})}, timeout=0.2)


def test_a_nested_query_may_run_out_of_memory_anywhere():
    sql = """WITH g AS (SELECT n % 50 AS k, count(*) AS c FROM t GROUP BY ROLLUP (n % 50))
             SELECT count(*), max(r) FROM (
                 SELECT rank() OVER (ORDER BY a.n) AS r FROM t a FULL JOIN g ON a.n = g.k
                 WHERE a.n NOT IN (SELECT c FROM g) AND (SELECT count(*) FROM g WHERE g.k < a.n) > 3
                 EXCEPT ALL SELECT 1)"""
    tables = {"t": pa.table({"n": range(3000)})}
    failures = 0
    for limit in range(50_000, 10**8, 20_000):
        try:
            assert libcube.query(sql, tables=tables, memory_limit=limit).fetchall() == [(2994, 2995)]
            break
        except libcube.OutOfMemory:
            failures += 1
    assert 10 < failures < 1000


@pytest.mark.parametrize(
    "wrapper",
    [
        "SELECT n FROM ({}) AS u",
        "SELECT a.n FROM ({}) AS a LEFT JOIN t b ON a.n = b.n LIMIT 5",
        "SELECT n FROM t WHERE n IN ({})",
        "SELECT * FROM ({}) UNION ALL SELECT n FROM t WHERE false",
        "SELECT max(n) OVER (PARTITION BY n) AS n FROM ({})",
    ],
)
def test_queries_nest_up_to_the_limit(wrapper):
    tables = {"t": pa.table({"n": [1]})}
    sql, depth = "SELECT n FROM t", 0
    with pytest.raises(libcube.QueryError, match="200 levels deep"):
        for depth in range(300):  # noqa: B007
            assert libcube.query(sql, tables=tables).fetchall() == [(1,)]
            sql = wrapper.format(sql)
    assert depth > 45


def test_threads_leave_the_callers_cores_as_they_were():
    cores = os.sched_getaffinity(0)
    tables = {"t": pa.table({"n": range(100_000)})}
    for _ in range(50):
        assert libcube.query("SELECT sum(n) FROM t", tables=tables, threads=8).fetchall() == [(4_999_950_000,)]
        assert os.sched_getaffinity(0) == cores
