"""Connections as PEP 249 describes them, and stopping a query."""

import functools
import os
import signal
import threading
import time
from datetime import date
from decimal import Decimal

import pandas
import pyarrow as pa
import pytest

import libcube
from libcube import dbapi

AMOUNTS = "SELECT amount FROM sales ORDER BY amount"


def test_fetching(store):
    cursor = store.connect().cursor()
    assert (cursor.description, cursor.rowcount, cursor.rownumber) == (None, -1, None)
    assert cursor.execute(AMOUNTS).fetchone() == (5,)
    assert (cursor.rowcount, cursor.rownumber) == (3, 1)
    assert (cursor.fetchmany(0), cursor.fetchmany(), cursor.fetchmany(9)) == ([], [(7,)], [(10,)])
    assert (cursor.fetchone(), cursor.fetchmany(), cursor.fetchall()) == (None, [], [])
    cursor.arraysize = 2
    assert (cursor.execute(AMOUNTS, {}).fetchmany(), cursor.fetchall()) == ([(5,), (7,)], [(10,)])
    assert list(cursor.execute(AMOUNTS)) == [(5,), (7,), (10,)]
    assert cursor.executemany("SELECT ? + 1", [[1], [2]]).fetchall() == [(3,)]


def test_description_has_type_codes(store):
    values = [1, 1.5, Decimal("1.5"), "a", dbapi.Date(2026, 1, 2), dbapi.Timestamp(2026, 1, 2, 3)]
    cursor = store.connect().execute("SELECT ? AS a, ?, ?, ?, ?, ?", values)
    assert cursor.description[0] == ("a", "int", None, None, None, None, None)
    codes = [column[1] for column in cursor.description]
    assert codes == [dbapi.NUMBER] * 3 + [dbapi.STRING] + [dbapi.DATETIME] * 2
    assert "int" != dbapi.STRING != dbapi.BINARY != dbapi.ROWID
    assert cursor.fetchall() == [tuple(values)]


def test_errors_belong_to_both_families(store):
    cursor = store.connect().execute(AMOUNTS)
    for kind in (dbapi.ProgrammingError, dbapi.DatabaseError, dbapi.Error, libcube.QueryError):
        with pytest.raises(kind, match="nothing"):
            cursor.execute("SELECT nothing FROM sales")
    with pytest.raises(dbapi.ProgrammingError, match="call execute first"):
        cursor.fetchall()
    store.close()
    for kind in (dbapi.OperationalError, libcube.StoreError):
        with pytest.raises(kind, match="closed"):
            cursor.execute(AMOUNTS)


def test_closing(store):
    with store.connect() as connection:
        with connection.cursor() as closed:
            closed.execute(AMOUNTS)
        with pytest.raises(dbapi.InterfaceError, match="cursor is closed"):
            closed.fetchone()
        cursor = connection.execute(AMOUNTS)
    for call in (cursor.fetchall, connection.cursor, connection.commit, connection.rollback):
        with pytest.raises(connection.InterfaceError, match="connection is closed"):
            call()
    assert len(store.query(AMOUNTS)) == 3


def test_the_module_connects_to_a_path(store, tmp_path):
    assert dbapi.connect(store.path).query(AMOUNTS).fetchall() == [(5,), (7,), (10,)]
    with pytest.raises(dbapi.OperationalError):
        dbapi.connect(tmp_path / "missing")


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_reads_from_a_connection(store):
    sql = "SELECT shop, sum(amount) AS total FROM sales WHERE day < ? GROUP BY shop ORDER BY shop"
    frame = pandas.read_sql(sql, store.connect(), params=[date(2026, 2, 1)])
    assert frame.to_dict("list") == {"shop": ["north", "south"], "total": [10, 5]}
    assert [len(chunk) for chunk in pandas.read_sql(AMOUNTS, store.connect(), chunksize=2)] == [2, 1]


@pytest.mark.parametrize("arguments", [{"user": 7}, {"scope": "shop"}, {"scope": {1: 2}}, {"scope": []}])
def test_a_malformed_viewer_is_refused(store, arguments):
    with pytest.raises(TypeError):
        store.connect(**arguments)


@pytest.mark.parametrize("stored", [False, True], ids=["tables", "store"])
def test_ctrl_c_stops_a_query(store, stored):
    numbers = pa.table({"n": range(5000)})
    endless = "SELECT count(*) FROM t a, t b, t c WHERE a.n + b.n + c.n < 0"
    store.create_cube({"name": "numbers", "fact": {"name": "t"}}).build({"t": numbers})
    query = store.query if stored else functools.partial(libcube.query, tables={"t": numbers})
    timer = threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT])
    start = time.monotonic()
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        query(endless, timeout=30)
    assert time.monotonic() - start < 20
    assert libcube.query("SELECT 1").fetchall() == [(1,)]
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    timer.join()


def test_fetching_one_by_one_mixes_with_the_other_ways(empty):
    values = ", ".join(f"({number})" for number in range(40))
    connection = empty.connect()
    cursor = connection.execute(f"SELECT * FROM (VALUES {values}) AS t(n)")
    taken = [*(cursor.fetchone() for _ in range(9)), *cursor.fetchmany(3), next(cursor)]
    assert cursor.rownumber == 13
    assert taken + cursor.fetchall() == [(number,) for number in range(40)]
    assert cursor.fetchone() is None
    assert [cursor.execute("VALUES (1), (2), (3)").fetchone(), cursor.fetchone()] == [(1,), (2,)]
    connection.close()
    with pytest.raises(libcube.dbapi.InterfaceError):
        cursor.fetchone()


def test_a_value_that_python_lacks_fails_only_its_own_row(empty):
    cursor = empty.connect().execute("SELECT DATE '9999-12-30' + n FROM (VALUES (0), (1), (2)) AS t(n)")
    assert [cursor.fetchone()[0].day for _ in range(2)] == [30, 31]
    with pytest.raises(libcube.QueryError, match="year"):
        cursor.fetchone()
