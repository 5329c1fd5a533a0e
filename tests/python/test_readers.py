"""Queries, the result cache and backups, beside a writer."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pyarrow as pa
import pytest
from shop import JANUARY, ORDERS, amounts, create, facts, total

import libcube

BALANCE = "SELECT count(*), sum(amount) FROM sales"
BALANCED = [(12, 0)]
READER = f"""
import select, sys, libcube
store = libcube.open(sys.argv[1], read_only=True)
print(flush=True)
while not select.select([sys.stdin], [], [], 0)[0]:
    for rows_only in (False, True):
        assert store.query({BALANCE!r}, rows_only=rows_only).fetchall() == {BALANCED}
print(store.query("SELECT max(amount) FROM sales").fetchall()[0][0])
"""


def accounts(amount):
    """A row in each month, so that a job changes many segments. The amounts sum to 0."""
    return facts(*((month, date(2026, month, 1), 1, amount * (-1) ** month) for month in range(1, 13)))


def keep_busy(cube, rounds):
    """Jobs of each kind, after each of which the accounts are balanced."""
    for amount in range(1, rounds + 1):
        cube.append(accounts(amount))
        cube.adjust(pa.table({"id": [1, 12], "amount": [5, -5]}))
        (cube.merge, cube.vacuum, lambda: cube.build(accounts(7)))[amount % 3]()
        cube.refresh(JANUARY, tables=accounts(amount))


@pytest.fixture
def cube(empty):
    created = create(empty, key=["id"], adjustable=["amount"])
    created.build(accounts(0))
    return created


@pytest.fixture
def python(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", libcube.__path__[0] + "/..")
    return lambda *words: subprocess.Popen([sys.executable, *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def beside_jobs(cube, *works):
    """Calls each work, in a thread of its own, again and again until the jobs are over."""
    over = threading.Event()

    def repeat(work):
        while not over.is_set():
            work()

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(repeat, work) for work in works]
        try:
            keep_busy(cube, 6)
        finally:
            over.set()
        for future in futures:
            future.result()


def test_threads_never_see_half_a_job(empty, cube):
    def read(store, rows_only):
        assert store.query(BALANCE, rows_only=rows_only).fetchall() == BALANCED

    with libcube.open(empty.path, read_only=True, result_cache=0) as other:
        beside_jobs(cube, lambda: read(empty, False), lambda: read(other, False), lambda: read(other, True))


def test_a_process_never_sees_half_a_job(empty, cube, python):
    with python("-c", READER, empty.path) as reader:
        reader.stdout.readline()
        keep_busy(cube, 9)
        assert reader.communicate()[0] == b"9\n"


def test_each_step_of_a_job_sees_the_old_cube(store):
    seen = set()
    store.cube("sales").append({"orders": ORDERS}, progress=lambda progress: seen.add((progress.done, total(store))))
    assert seen == {(False, 22), (True, 44)}


def test_backups_while_jobs_run(empty, cube, tmp_path):
    copies = []

    def back_up():
        copies.append(tmp_path / f"copy {len(copies)}")
        empty.backup(copies[-1])

    beside_jobs(cube, back_up)
    for path in copies[:: len(copies) // 10 + 1]:
        with libcube.open(path) as copy:
            copy.check()
            assert copy.query(BALANCE).fetchall() == BALANCED
            copy.cube("sales").append(accounts(50))
            assert amounts(copy) == [-50, 50] * 6
    assert max(amounts(empty)) == 6


def test_a_backup_overwrites_nothing(store, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/notes").write_text("mine")
    for path in (tmp_path / "taken", store.path):
        with pytest.raises(libcube.StoreError, match="empty"):
            store.backup(path)
    assert [path.name for path in (tmp_path / "taken").iterdir()] == ["notes"]
    assert total(store) == 22


@pytest.mark.parametrize(
    ("size", "sql", "is_cached"),
    [(None, BALANCE, True), (0, BALANCE, False), (1, BALANCE, False), (None, "SELECT year(now()) FROM sales", False)],
)
def test_a_cached_answer_shares_its_memory(store, size, sql, is_cached):
    with libcube.open(store.path, result_cache=size) as other:
        first, second = (other.query(sql).to_arrow().column(0).chunk(0).buffers()[1] for _ in range(2))
    assert (first.address == second.address) == is_cached


def test_the_cache_tells_parameters_and_scopes_apart(store):
    for value in (1, 1.0, True, "1", None, 1):
        ((found,),) = store.query("SELECT ? FROM sales LIMIT 1", [value])
        assert (found, type(found)) == (value, type(value))
    for shop, expected in (("north", 17), ("south", 5), (["north", "south"], 22)):
        cursor = store.connect(scope={"shop": shop}).cursor()
        cursor.execute("SELECT sum(amount) FROM sales")
        assert (cursor.fetchall(), total(store)) == ([(expected,)], 22)


def test_the_cache_sees_a_commit_of_another_process(store, python):
    for condition, expected in (("amount = 5", 17), ("amount = 7", 10)):
        assert total(store) > expected
        with python("-m", "libcube", "delete", store.path, "sales", condition) as writer:
            writer.communicate()
        assert total(store) == expected


def test_segments_are_read_only_and_a_shortened_one_fails_jobs_and_backups(store, tmp_path):
    store.backup(tmp_path / "copy")
    segments = list(tmp_path.glob("*/*.segment"))
    assert len(segments) == 4 and not any(path.stat().st_mode & 0o222 for path in segments)
    victim = min(tmp_path.glob("store/*.segment"))
    cube = store.cube("sales")
    assert len(cube.segments()) == 2
    victim.chmod(0o644)
    victim.write_bytes(b"")
    for call in (cube.merge, lambda: store.backup(tmp_path / "other")):
        with pytest.raises(libcube.StoreError, match=f"{victim.name} is damaged"):
            call()
