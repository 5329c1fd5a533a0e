"""A child opens the store again, whatever its parent was doing with it."""

import multiprocessing
import os
import subprocess
import sys
import threading

import pytest
from shop import ORDERS, model, total

import libcube

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")
PROCESSES = multiprocessing.get_context("fork")
LOOK = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('SELECT * FROM jobs').fetchall(); db.close()"


def start(work):
    child = PROCESSES.Process(target=work, daemon=True)
    child.start()
    return child


def succeeds(child):
    child.join(60)
    return child.exitcode == 0


def test_the_parents_handle_is_refused(store):
    def work():
        with pytest.raises(libcube.StoreError, match="fork"):
            total(store)
        store.close()
        with libcube.open(store.path) as again:
            assert total(again) == 22

    assert succeeds(start(work))
    assert total(store) == 22


def test_a_child_keeps_its_commits_after_the_parent_has_closed(store):
    """The last connection to close removes the log, unless it sees that the child holds a lock."""
    turn = PROCESSES.Barrier(2, timeout=60)

    def work():
        cube = libcube.open(store.path).cube("sales")
        cube.append({"orders": ORDERS})
        turn.wait()
        turn.wait()
        cube.append({"orders": ORDERS})
        os._exit(0)  # as closing would move the log into the database

    child = start(work)
    turn.wait()
    store.close()
    subprocess.run([sys.executable, "-c", LOOK, f"{store.path}/catalog.db"], check=True)
    turn.wait()
    assert succeeds(child)
    with libcube.open(store.path) as again:
        assert total(again) == 3 * 22


def test_forks_among_the_transactions_of_another_thread(store):
    store.create_cube(model() | {"name": "other"}).build({"orders": ORDERS})
    stop = threading.Event()
    appended = []

    def keep_appending():
        while not stop.is_set():
            appended.append(store.cube("sales").append({"orders": ORDERS}))

    def work():
        with libcube.open(store.path) as again:
            again.cube("other").append({"orders": ORDERS})

    thread = threading.Thread(target=keep_appending)
    thread.start()
    try:
        assert all(succeeds(start(work)) for _ in range(15))
    finally:
        stop.set()
        thread.join()
    assert total(store) == 22 * (len(appended) + 1)
    assert store.query("SELECT count(*) FROM other").fetchall() == [(16 * len(ORDERS),)]


def test_a_child_keeps_no_lock_of_a_parent_that_dies_in_a_job(store):
    (orphan_waits, release), forked = os.pipe(), PROCESSES.Event()

    def fork_and_die(*_):
        if os.fork() == 0:
            os.close(release)
            forked.set()
            os.read(orphan_waits, 1)
        os._exit(0)

    parent = start(lambda: libcube.open(store.path).cube("sales").append({"orders": ORDERS}, progress=fork_and_die))
    try:
        assert forked.wait(60)
        os.waitpid(parent.pid, 0)
        store.cube("sales").append({"orders": ORDERS})
    finally:
        os.close(release)
        os.close(orphan_waits)
    assert total(store) == 2 * 22
