"""Sources other than CSV files: Arrow types, PEP 249 connections, stores, and named connections."""

import json
import os
import sqlite3
import subprocess
import sys
import uuid
from contextlib import closing
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import libcube

NOON = datetime(2026, 7, 1, 12)
BERLIN = NOON.replace(hour=14, tzinfo=timezone(timedelta(hours=2)))
KEY = uuid.UUID(int=7)
REFUSED = object()


def arrow(value, kind=None):
    return pa.table({"x": pa.array([None, value, None], kind).slice(1)})


def pandas(value, kind=None):
    return pd.DataFrame({"x": pd.Series([value, None], dtype=kind)})


def polars(value, kind=None):
    return pl.DataFrame({"x": pl.Series([value, None], dtype=kind)})


def duck(value):
    return duckdb.connect().sql(f"SELECT unnest([{value}, NULL]) AS x")


ARROW = [
    *((arrow(255, kind), 255) for kind in ("uint8", "int16", "uint32", "uint64")),
    (pa.table({"x": pa.array([1.5, None]).cast("float16")}), 1.5),
    *((arrow(Decimal("-1.25"), kind(9, 2)), Decimal("-1.25")) for kind in (pa.decimal32, pa.decimal64, pa.decimal128)),
    *((arrow("é" * 9, kind), "é" * 9) for kind in (pa.large_string(), pa.string_view())),
    (arrow(NOON.date(), pa.date64()), NOON.date()),
    *((arrow(BERLIN, pa.timestamp(unit, "Europe/Berlin")), NOON) for unit in ("s", "ms", "us", "ns")),
    (arrow("a", pa.dictionary(pa.int8(), pa.string())), "a"),
    (arrow("{}", pa.json_()), "{}"),
    (arrow(1, pa.timestamp("ns")), REFUSED),
    (arrow(Decimal(1), pa.decimal256(50, 0)), REFUSED),
    (arrow(KEY.bytes, pa.uuid()), REFUSED),
    *((arrow(value), REFUSED) for value in (b"a", time(1), timedelta(1), [1], {"a": 1})),
    (arrow([("a", 1)], pa.map_(pa.string(), pa.int8())), REFUSED),
]
OTHERS = [
    (pa.table({"x": pc.run_end_encode(pa.array([1, None]))}), REFUSED),
    (arrow(1, pa.bool8()), REFUSED),
    *((pandas(7, kind), 7) for kind in ("Int8", "UInt64", "category", "int32[pyarrow]", object)),
    *((pandas("a", kind), "a") for kind in (None, "string", "category", object)),
    (pandas(True, "boolean"), True),
    (pandas(1.5, "float16"), 1.5),
    (pandas(BERLIN), NOON),
    (pandas(NOON, "datetime64[ns]"), NOON),
    (pandas(NOON, "category"), NOON),
    (pandas(Decimal("1.50")), Decimal("1.50")),
    *((pandas(value), REFUSED) for value in (pd.Period("2026-01"), pd.Interval(0, 1), timedelta(1), 1j)),
    (pandas(pd.Period("2026-01"), "category"), REFUSED),
    (pandas(1.0, "Sparse[float]"), REFUSED),
    *((polars("a", kind), "a") for kind in (pl.String, pl.Categorical, pl.Enum(["b", "a"]))),
    (polars(7, pl.UInt16), 7),
    (polars(Decimal("1.50")), Decimal("1.50")),
    (polars(BERLIN, pl.Datetime("ns", "Europe/Berlin")), NOON),
    *((polars(value), REFUSED) for value in (time(1), timedelta(1), [1], {"a": 1})),
    (polars(7, pl.Int128), REFUSED),
    *((duck(f"7::{kind}"), 7) for kind in ("UTINYINT", "UBIGINT", "HUGEINT", "DECIMAL(4,1)", "DECIMAL(38,9)", "REAL")),
    *((duck(f"'2026-07-01 12:00:00'::TIMESTAMP{unit}"), NOON) for unit in ("_S", "_MS", "", "_NS")),
    (duck("'2026-07-01 14:00:00+02'::TIMESTAMPTZ"), NOON),
    (duck("'a'::ENUM('b', 'a')"), "a"),
    (duck(f"'{KEY}'::UUID"), str(KEY)),
    *((duck(value), REFUSED) for value in ("TIME '10:00:00'", "INTERVAL 1 DAY", "'a'::BLOB", "[1]", "{'a': 1}")),
]


def check_type(store, table, expected):
    def built():
        store.create_cube({"name": "c", "fact": {"name": "t"}}).build({"t": table})
        return store.query("SELECT x FROM c ORDER BY x")

    for read in (lambda: libcube.query("SELECT x FROM t", tables={"t": table}), built):
        if expected is REFUSED:
            with pytest.raises(libcube.SourceError, match='column "x"'):
                read()
        else:
            assert read().fetchall() == [(expected,), (None,)]


@pytest.mark.parametrize(("table", "expected"), ARROW + OTHERS)
def test_an_arrow_type_loads_right_or_is_refused_by_name(empty, table, expected):
    check_type(empty, table, expected)


@pytest.mark.parametrize(("table", "expected"), ARROW)
def test_the_same_from_parquet(empty, tmp_path, table, expected):
    pq.write_table(table.take([0, 1]) if table.schema[0].type != pa.string_view() else table, tmp_path / "t.parquet")
    check_type(empty, tmp_path / "t.parquet", expected)


def database(path, *amounts):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE t (amount)")
        db.executemany("INSERT INTO t VALUES (?)", zip(amounts))
    return str(path)


def fetch(connection, sql, params=None):
    return libcube.query(
        "SELECT * FROM t", tables={"t": libcube.from_dbapi(connection, sql, params, batch_rows=2)}
    ).fetchall()


def test_a_connection_gives_each_type():
    row = (True, -(2**63), 2**70, 1.5, Decimal("-12345678901234567890.123456789"), "é", date(1, 1, 1), NOON, None)
    sql = f"SELECT {', '.join('?' * len(row))}, ? UNION ALL SELECT {', '.join(['NULL'] * (len(row) + 1))}"
    assert fetch(duckdb.connect(), sql, [*row, KEY]) == [(*row, str(KEY)), (None,) * (len(row) + 1)]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, None, 1, 2, 2.5], [None, None, 1.0, 2.0, 2.5]),
        ([1, Decimal("1.5"), Decimal("1E+3"), Decimal("0.125")], [1, Decimal("1.5"), 1000, Decimal("0.125")]),
        ([NOON.date(), None, BERLIN], [datetime(2026, 7, 1), None, NOON]),
        ([], []),
        ([1, 2, "x"], "both int and str"),
        ([2**53 + 1, 0.5], "a float may change"),
        ([Decimal("NaN")], "not a finite"),
        ([b"a"], "type bytes"),
    ],
)
def test_the_last_batch_may_change_a_type(values, expected):
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = lambda _, row: {"x": values[row[0]]}
        db.execute("CREATE TABLE t (x)")
        db.executemany("INSERT INTO t VALUES (?)", zip(range(len(values))))
        if isinstance(expected, str):
            with pytest.raises(libcube.SourceError, match=f'column "x": .*{expected}'):
                fetch(db, "SELECT x FROM t")
        else:
            assert fetch(db, "SELECT x FROM t") == list(zip(expected))
        with pytest.raises(libcube.SourceError, match="no such table"):
            fetch(db, "SELECT x FROM gone")


def test_a_connection_feeds_jobs_without_pyarrow(tmp_path):
    program = f"""
import sqlite3, sys
import libcube
connection = sqlite3.connect({database(tmp_path / "a.db", 1, 2, 3)!r})
rows = libcube.from_dbapi(connection, "SELECT * FROM t WHERE amount > ?", [1])
with libcube.open({str(tmp_path / "store")!r}) as store:
    cube = store.create_cube({{"name": "c", "fact": {{"name": "t"}}}})
    cube.build({{"t": rows}})
    cube.append({{"t": rows}})
    print(store.query("SELECT sum(amount) FROM c").fetchall(), "pyarrow" in sys.modules)
"""
    assert (
        subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False).stdout
        == "[(10,)] False\n"
    )


def make_cube(store, source, name="c"):
    return store.create_cube({"name": name, "fact": {"name": "t", "source": source}})


def total(store, name="c"):
    return store.query(f"SELECT sum(amount) FROM {name}").fetchall()[0][0]


def test_a_store_feeds_another_and_itself(empty, tmp_path):
    cube = make_cube(empty, {"sqlite": database(tmp_path / "a.db", 1, 2, 2), "table": "t"})
    cube.build()
    source = {"store": empty.path, "query": "SELECT sum(amount) AS amount FROM c GROUP BY c.amount"}
    with libcube.open(tmp_path / "warehouse") as warehouse:
        assert make_cube(warehouse, source).build().rows == 2
        assert total(warehouse) == 5
    cube.append({"t": source})
    assert total(empty) == 10
    assert libcube.query("SELECT max(amount) FROM t", tables={"t": source}).fetchall() == [(4,)]
    with pytest.raises(libcube.SourceError, match='store: there is no table "gone"'):
        cube.append({"t": source | {"query": "SELECT * FROM gone"}})
    with pytest.raises(libcube.SourceError, match="nowhere"):
        cube.append({"t": source | {"store": str(tmp_path / "nowhere")}})
    assert not (tmp_path / "nowhere").exists()


def test_a_connection_is_pointed_elsewhere_by_the_store_and_then_by_the_job(empty, tmp_path):
    first, second, third = (database(tmp_path / f"{n}.db", n) for n in (1, 2, 3))
    make_cube(empty, {"sqlite": first, "table": "t", "connection": "crm"}).build()
    assert total(empty) == 1
    with libcube.open(empty.path, connections={"CRM": second, "other": third}) as store:
        store.cube("c").build(connections={"crm": third})
        assert total(store) == 3
        store.cube("c").build()
        assert total(store) == 2
        with pytest.raises(libcube.SourceError, match='names the connection "crn"'):
            store.cube("c").build(connections={"crn": third})


def test_a_resumed_job_keeps_its_connections(empty, tmp_path):
    cube = make_cube(empty, {"sqlite": database(tmp_path / "1.db", 1), "table": "t", "connection": "crm"})
    with pytest.raises(libcube.SourceError, match="late"):
        cube.build(connections={"crm": tmp_path / "late.db"})
    database(tmp_path / "late.db", 2)
    cube.jobs()[-1].resume()
    assert total(empty) == 2


def test_the_command_points_a_connection_to_a_directory(tmp_path):
    (tmp_path / "copy/2026").mkdir(parents=True)
    (tmp_path / "copy/2026/a.csv").write_text("amount\n4\n")
    source = {"csv": "exports/*/a.csv", "connection": "files"}
    (tmp_path / "m.json").write_text(json.dumps({"name": "c", "fact": {"name": "t", "source": source}}))

    def cube(*words):
        command = [os.environ["CUBE_COMMAND"], *words, "--connection", "files=copy"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    cube("build", "store", "m.json")
    assert cube("query", "store", "SELECT * FROM c") == "amount\n4\n"
    assert cube("query", "--table", f"t={json.dumps(source)}", "SELECT * FROM t") == "amount\n4\n"
