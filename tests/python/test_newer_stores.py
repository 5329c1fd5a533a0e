"""What a later libcube wrote is refused by name, and left as it is."""

import os
import sqlite3
import struct
import subprocess
import sys
from contextlib import closing

import pytest
from shop import ORDERS, model

import libcube

COMMAND = os.environ.get("CUBE_COMMAND", "cube")
COUNT = "SELECT count(*) FROM sales"


def refusal(name, what, found, known):
    return rf"{name}: the {what} has format {found}, but libcube \S+ reads up to format {known}; upgrade libcube"


@pytest.fixture
def path(tmp_path):
    with libcube.open(tmp_path / "store") as store:
        store.create_cube(model()).build({"orders": ORDERS})
        store.query(COUNT)
    return tmp_path / "store"


def raise_format(database, script=""):
    with closing(sqlite3.connect(database)) as connection:
        (known,) = connection.execute("PRAGMA user_version").fetchone()
        connection.executescript(f"PRAGMA user_version = {known + 1}; {script}")
    return known + 1, known


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir() if not file.name.endswith(("-shm", "-wal"))}


@pytest.mark.parametrize("read_only", [False, True])
def test_a_newer_catalog_does_not_open(path, read_only):
    message = refusal("catalog.db", "store", *raise_format(path / "catalog.db"))
    before = contents(path)
    with pytest.raises(libcube.StoreError, match=message):
        libcube.open(path, read_only=read_only)
    done = subprocess.run([COMMAND, "query", path, COUNT], capture_output=True, text=True)
    assert done.returncode and "upgrade libcube" in done.stderr
    assert contents(path) == before


def test_an_open_store_notices_that_its_catalog_was_migrated(path):
    with libcube.open(path) as store:
        cube = store.cube("sales")
        store.query(COUNT)
        # In a process of its own, as two copies of SQLite in one do not see each other's locks.
        script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA user_version = 99')"
        subprocess.run([sys.executable, "-c", script, path / "catalog.db"], check=True)
        with open(path / "catalog.counter", "r+b") as counter:  # as a commit moves it
            counter.write(struct.pack("<Q", 1_000_000))
        for call in (lambda: store.query(COUNT), cube.jobs, cube.purge, store.vacuum, store.check):
            with pytest.raises(libcube.StoreError, match=refusal("catalog.db", "store", 99, r"\d+")):
                call()


@pytest.mark.parametrize("keeps_the_rest", [True, False])
def test_a_newer_segment_is_not_called_damaged(path, keeps_the_rest):
    segment = min(path.glob("*.segment"))
    rest = segment.read_bytes()[16:] if keeps_the_rest else b"unknown"
    segment.chmod(0o644)
    segment.write_bytes(b"CUBESEG\n" + struct.pack("<Q", 2) + rest)
    before = segment.read_bytes()
    with libcube.open(path) as store:
        for call in (lambda: store.query(COUNT), store.check, store.cube("sales").merge):
            with pytest.raises(libcube.StoreError, match=refusal(segment.name, "segment", 2, 1)):
                call()
    assert segment.read_bytes() == before


@pytest.mark.parametrize("script", ["", "ALTER TABLE shapes RENAME runs TO weighted_runs"])
def test_a_newer_history_is_refused_and_kept_while_queries_go_on(path, script):
    assert raise_format(path / "history.db", script) == (2, 1)
    before = (path / "history.db").read_bytes()
    with libcube.open(path) as store:
        assert store.query(COUNT).fetchall() == [(ORDERS.num_rows,)]
        for call in (store.cube("sales").history, store.clear_history):
            with pytest.raises(libcube.StoreError, match=refusal("history.db", "history", 2, 1)):
                call()
    assert (path / "history.db").read_bytes() == before
