"""Enabling, disabling, purging, cloning and dropping; and failed jobs."""

import dataclasses
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest
from shop import JANUARY, MARCH, ORDERS, amounts, breaking, create, facts, total

import libcube

MANY = 300_000
SMALL_MEMORY = 32 << 20
KILLED_LOAD = f"""
import os, sys, libcube
store = libcube.open(sys.argv[1], memory_limit={SMALL_MEMORY})
def die(progress):
    if progress.rows >= {MANY} * 0.8:
        os.kill(os.getpid(), 9)
store.cube("sales").append(dict(orders=sys.argv[2]), materialise=sys.argv[3] == "True", progress=die)
"""


def failed_append(cube, tables, **options):
    with pytest.raises(libcube.SourceError, match="the line went dead"):
        cube.append(breaking(tables), **options)
    return cube.jobs()[-1]


def file_names(store):
    return {path.name for path in Path(store.path).rglob("*")}


def test_a_disabled_cube_refuses_queries_and_runs_jobs(store):
    cube = store.cube("sales")
    assert total(store) == 22
    cube.enable()
    cube.disable()
    assert not cube.enabled
    for sql in ("SELECT sum(amount) FROM sales", "SELECT count(*) FROM orders"):
        with pytest.raises(libcube.QueryError, match=r'"sales".*disabled'):
            store.query(sql)
    cube.append({"orders": ORDERS})
    assert not cube.enabled
    cube.enable()
    assert (cube.enabled, total(store)) == (True, 44)


def test_purge_leaves_a_cube_that_answers_and_cannot_be_enabled(store):
    cube = store.cube("sales")
    assert cube.purge().kind == "purge"
    assert (cube.segments(), total(store)) == ([], None)
    cube.disable()
    with pytest.raises(libcube.Error, match="segment"):
        cube.enable()


def test_a_clone_has_the_model_and_no_data(store):
    cube = store.cube("sales")
    clone = cube.clone("trial")
    assert (clone.name, clone.segments(), clone.jobs()) == ("trial", [], [])
    assert clone.model == cube.model | {"name": "trial"}
    clone.build({"orders": ORDERS.slice(2)})
    assert (store.query("SELECT sum(amount) FROM trial").fetchall(), total(store)) == ([(7,)], 22)
    with pytest.raises(libcube.Error, match=r"(?i)trial"):
        cube.clone("TRIAL")


def test_drop_removes_the_files_and_frees_the_name(store):
    cube = store.cube("sales")
    model, before = cube.model, file_names(store)
    assert total(store) == 22
    cube.drop()
    assert store.cubes() == []
    assert not {name for name in file_names(store) if name.endswith(".segment")} and file_names(store) < before
    with pytest.raises(libcube.QueryError):
        total(store)
    with pytest.raises(libcube.StoreError, match="sales"):
        cube.merge()
    assert store.create_cube(model).jobs() == []


def test_a_running_or_failed_job_blocks_a_drop(store):
    cube = store.cube("sales")

    def try_to_drop(progress=None):
        if not (progress and progress.done):
            with pytest.raises(libcube.StoreError, match="job"):
                cube.drop()

    cube.append({"orders": ORDERS}, progress=try_to_drop)
    job = failed_append(cube, {"orders": ORDERS})
    try_to_drop()
    job.discard()
    assert job.state == cube.jobs()[-1].state == "discarded"
    cube.drop()


def test_a_read_only_store_refuses_every_change(store):
    with libcube.open(store.path, read_only=True) as reader:
        cube = reader.cube("sales")
        for change in (cube.merge, cube.purge, cube.disable, cube.drop, lambda: cube.clone("copy"), reader.vacuum):
            with pytest.raises(libcube.StoreError, match=r"read.only"):
                change()


def test_a_record_has_steps_and_is_plain_data(store):
    job = store.cube("sales").append({"orders": ORDERS})
    assert job == store.cube("sales").jobs()[-1]
    assert job.started <= job.finished
    assert max(step.rows for step in job.steps) == 3
    assert all(step.name and step.seconds >= 0 for step in job.steps)
    assert dataclasses.asdict(job)["steps"][0]["name"] == job.steps[0].name
    copy = pickle.loads(pickle.dumps(job))
    assert copy == job
    with pytest.raises(libcube.StoreError, match=r"cube\.jobs"):
        copy.discard()


def test_a_failed_job_blocks_no_load_and_resumes_under_its_id(store):
    cube = store.cube("sales")
    job = failed_append(cube, {"orders": ORDERS})
    assert (job.state, "the line went dead" in job.error) == ("failed", True)
    cube.append({"orders": ORDERS})
    with pytest.raises(libcube.Error, match="orders"):
        job.resume()
    assert job.resume({"orders": ORDERS}).state == "done"
    assert total(store) == 66
    assert [(each.id, each.error) for each in cube.jobs()][1] == (job.id, None)
    for again in (job.resume, job.discard):
        with pytest.raises(libcube.Error, match="failed job"):
            again()


def test_a_resumed_job_remembers_its_paths_and_arguments(empty, tmp_path, monkeypatch):
    cube = create(empty)
    cube.build(facts((1, JANUARY, 1, 1), (2, MARCH, 1, 2)))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fix.csv").write_text("id,day,item,amount\n3,2026-01-01,1,3\n4,2026-03-01,1,four\n")
    with pytest.raises(libcube.SourceError):
        cube.refresh(MARCH, tables={"orders": "fix.csv"})
    (tmp_path / "fix.csv").write_text("id,day,item,amount\n3,2026-01-01,1,3\n4,2026-03-01,1,4\n")
    monkeypatch.chdir("/")
    cube.jobs()[-1].resume()
    assert amounts(empty) == [1, 4]


def test_a_materialised_job_needs_no_tables_again(empty):
    cube = create(empty, key=["id"], adjustable=["amount"])
    cube.build(facts((1, JANUARY, 1, 1)))
    for materialise in (False, True):
        with pytest.raises(libcube.SourceError):
            cube.adjust(pa.table({"id": [2], "amount": [10]}), materialise=materialise)
    cube.append(facts((2, JANUARY, 1, 2)))
    plain, materialised = cube.jobs()[1:3]
    plain.resume(pa.table({"id": [2], "amount": [100]}))
    materialised.resume()
    assert amounts(empty) == [1, 112]


@pytest.fixture
def killed(tmp_path, monkeypatch):
    """Kills an append of several pieces near its end, and gives the store. Then the file has this `amount`."""
    monkeypatch.setenv("PYTHONPATH", libcube.__path__[0] + "/..")

    def write(amount):
        columns = {
            "id": np.arange(MANY),
            "day": [JANUARY] * MANY,
            "item": np.arange(MANY) % 7,
            "amount": [amount] * MANY,
        }
        pyarrow.csv.write_csv(pa.table(columns), tmp_path / "many.csv")

    def kill(amount, materialise=False):
        write(1)
        words = [sys.executable, "-c", KILLED_LOAD, store.path, tmp_path / "many.csv", str(materialise)]
        assert subprocess.run(words).returncode == -signal.SIGKILL
        write(amount)
        assert total(store) == 5
        return store

    with libcube.open(tmp_path / "store", memory_limit=SMALL_MEMORY) as store:
        create(store).build(facts((-1, JANUARY, 1, 5)))
        yield kill


@pytest.mark.parametrize(("amount", "materialise"), [(1, False), (2, False), (2, True)])
def test_a_killed_job_resumes(killed, amount, materialise):
    store = killed(amount, materialise)
    job = store.cube("sales").jobs()[-1]
    assert job.state == "failed"
    job.resume()
    sees_the_same = materialise or amount == 1
    assert total(store) == 5 + MANY * (1 if sees_the_same else amount)
    assert ("source_changed" not in job.summary) == sees_the_same
    assert materialise or ("segments_reused" in job.summary) == sees_the_same
    store.check()


def test_a_discarded_job_leaves_no_file(killed, tmp_path):
    before = {path.name for path in (tmp_path / "store").rglob("*.segment")}
    store = killed(1, materialise=True)
    store.cube("sales").jobs()[-1].discard()
    store.vacuum()
    assert {path.name for path in (tmp_path / "store").rglob("*.segment")} == before
