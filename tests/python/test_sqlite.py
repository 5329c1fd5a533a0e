"""A SQLite source gives SQLite's own values, whether the first rows tell their types or not."""

import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from decimal import Decimal

import pytest

import libcube

ROWS = 20_000


@pytest.fixture
def source(tmp_path):
    def make(last_row):
        with closing(sqlite3.connect(tmp_path / "t.db")) as db:
            db.executescript(f"""CREATE TABLE t (n INTEGER, price NUMERIC, day DATE, gap); INSERT INTO t
                WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r LIMIT {ROWS})
                SELECT i, i / 100.0, '2026-01-02', NULL FROM r; INSERT INTO t VALUES ({last_row})""")
        return {"sqlite": str(tmp_path / "t.db"), "table": "t"}

    return make


@pytest.mark.parametrize(
    ("last_row", "expected"),
    [
        ("0, 0, NULL, NULL", "0 0.00 None None"),
        ("0.5, 0, NULL, NULL", "0.5 0.00 None None"),
        ("0, -0.125, NULL, NULL", "0 -0.125 None None"),
        ("0, 0, '2026-01-01 10:00', 'x'", "0 0.00 2026-01-01 10:00:00 x"),
    ],
)
@pytest.mark.parametrize("batch_size", [None, 15_000])
def test_the_last_row_may_change_a_type(empty, source, last_row, expected, batch_size):
    fact = {"name": "t", "source": source(last_row), "cleansing": {"batch_size": batch_size}}
    assert empty.create_cube({"name": "c", "fact": fact, "keep": "rows"}).build().rows == ROWS + 1
    assert " ".join(map(str, empty.query("SELECT * FROM c WHERE n < 1").fetchall()[0])) == expected
    total = ROWS * (ROWS + 1) // 2
    assert empty.query("SELECT sum(n), sum(price) FROM c WHERE n >= 1").fetchall() == [(total, Decimal(total) / 100)]


def test_a_failure_after_the_first_rows_is_not_their_end(source):
    query = {"sqlite": source("-1 << 63, 0, 0, 0")["sqlite"], "query": "SELECT abs(n) AS a, n, price FROM t"}
    with pytest.raises(libcube.SourceError, match="integer overflow"):
        libcube.query("SELECT * FROM t", tables={"t": query})


def test_an_error_says_why_a_column_lacks_its_declared_type(source):
    with pytest.raises(libcube.QueryError, match=r'note: .*column "n" is text, as some value is not of its declared'):
        libcube.query("SELECT sum(n) FROM t", tables={"t": source("'', 0, NULL, NULL")})


def test_a_misspelt_name_in_double_quotes_is_no_text(source):
    query = {"sqlite": source("0, 0, 0, 0")["sqlite"], "query": 'SELECT "prise" AS price FROM t'}
    with pytest.raises(libcube.SourceError, match=r"no such column.*prise"):
        libcube.query("SELECT * FROM t", tables={"t": query})


def test_a_database_given_as_csv_keeps_the_hosts_locks(tmp_path):
    path = tmp_path / "app.data"
    look = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); print(*db.execute('SELECT count(*) FROM t'))"

    def count_elsewhere():
        return subprocess.check_output([sys.executable, "-c", f"{look}; db.close()", path], text=True)

    with closing(sqlite3.connect(path)) as host:
        host.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        with pytest.raises(libcube.SourceError, match="a SQLite file"):
            libcube.query("SELECT * FROM t", tables={"t": path})
        assert count_elsewhere() == "(1,)\n"
        host.executescript("INSERT INTO t VALUES (2)")
        assert count_elsewhere() == "(2,)\n"


def test_a_database_given_as_csv_keeps_the_hosts_transaction(tmp_path):
    path = tmp_path / "app.data"
    write = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
    with closing(sqlite3.connect(path)) as host:
        host.executescript("CREATE TABLE t (n); BEGIN IMMEDIATE")
        with pytest.raises(libcube.SourceError, match="a SQLite file"):
            libcube.query("SELECT * FROM t", tables={"t": path})
        assert "locked" in subprocess.run([sys.executable, "-c", write, path], capture_output=True, text=True).stderr


def test_a_csv_file_beside_its_journal_is_no_database(tmp_path):
    for name in ("sales", "sales-journal"):
        (tmp_path / name).write_text("n\n1\n")
    assert libcube.query("SELECT n FROM t", tables={"t": tmp_path / "sales"}).fetchall() == [(1,)]


def test_a_log_that_cannot_be_made_is_named():
    with tempfile.TemporaryDirectory() as folder:
        with closing(sqlite3.connect(f"{folder}/t.db")) as db:
            db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n)")
        os.chmod(folder, 0o555)
        user = os.geteuid()
        os.seteuid(user or 65534)  # root may write anywhere
        try:
            with pytest.raises(libcube.SourceError, match="WAL mode"):
                libcube.query("SELECT * FROM t", tables={"t": {"sqlite": f"{folder}/t.db", "table": "t"}})
        finally:
            os.seteuid(user)
