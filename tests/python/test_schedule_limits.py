"""The limits of workflows and saved items, each just below and just above, and the rarer fields of tasks."""

import json
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

import libcube

WARM = {"warm": {}}


def workflow(store, *steps, name="w", **rest):
    return store.create_workflow({"name": name, "steps": steps or [WARM]} | rest)


def copy_rows(store, table, columns, count):
    """Copies the table's one row, as that many durable writes would take seconds."""
    with closing(sqlite3.connect(Path(store.path, "catalog.db"))) as catalog, catalog:
        catalog.execute(
            f"WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) INSERT INTO {table}"
            f" (name, {columns}) SELECT name || i, {columns} FROM {table}, n"
        )


def save(store, kind, name="item", scope=None, **fields):
    store.user("ann", scope).save(kind, name, **fields)


def save_dashboard(store, count):
    save(store, "query", "q", sql="SELECT 1")
    save(store, "dashboard", queries=["q"] * count)


def padded(document, size):
    """With one text grown until the compact JSON has this size."""
    return document("x" * (size - len(json.dumps(document(""), separators=(",", ":")))))


LIMITS = {
    "a workflow's name": (200, lambda store, n: workflow(store, name="w" * n)),
    "tasks": (1000, lambda store, n: workflow(store, *[WARM] * n, name=f"w{n}")),
    "variables": (256, lambda store, n: workflow(store, name=f"w{n}", variables={f"v{i}": i for i in range(n)})),
    "an item's name": (255, lambda store, n: save(store, "query", "q" * n, sql="SELECT 1")),
    "a definition": (
        256 << 10,
        lambda store, n: save(store, "query", **padded(lambda x: {"sql": "SELECT 1", "layout": x}, n)),
    ),
    "a scope's values": (100_000, lambda store, n: save(store, "query", scope={"k": list(range(n))}, sql="SELECT 1")),
    "a dashboard's queries": (64, save_dashboard),
    "addresses": (100, lambda store, n: store.outbox.post([f"a{i}@example.com" for i in range(n)], "Hello")),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_can_be_reached_and_not_passed(empty, name):
    limit, attempt = LIMITS[name]
    attempt(empty, limit)
    with pytest.raises(libcube.Error, match=rf"\b({limit}|{limit >> 10} KiB)\b"):
        attempt(empty, limit + 1)


def test_a_thousand_workflows(empty):
    workflow(empty)
    copy_rows(empty, "workflows", "spec", 998)
    workflow(empty, name="last")
    with pytest.raises(libcube.StoreError, match="1000 workflows"):
        workflow(empty, name="more")
    with pytest.raises(libcube.StoreError, match=r'no workflow "lost".*"last"'):
        empty.workflow("lost")


def test_a_thousand_items(empty):
    save(empty, "query", sql="SELECT 1")
    copy_rows(empty, "saved", "owner, kind, definition", 998)
    save(empty, "query", "last", sql="SELECT 1")
    with pytest.raises(libcube.StoreError, match="1000 saved items"):
        save(empty, "query", "more", sql="SELECT 1")


def test_variables_of_each_kind(empty):
    given = {"flag": True, "ratio": 0.5, "text": {"sql": "upper('a')"}}
    found = workflow(empty, variables=given).run().variables
    assert {name: found[name] for name in given} == given | {"text": "A"}
    with pytest.raises(libcube.ModelError, match="must give one value"):
        workflow(empty, name="wide", variables={"v": {"sql": "1), (2"}}).run()
    with pytest.raises(libcube.ModelError, match="given twice"):
        workflow(empty, name="twice", variables={"since": 1, "Since": 2})


@pytest.mark.parametrize(("deaths", "state"), [(10, "done"), (11, "failed")])
def test_a_run_fails_after_more_than_ten_deaths(empty, deaths, state):
    flow = workflow(empty)
    flow.run()
    with closing(sqlite3.connect(Path(empty.path, "catalog.db"))) as catalog:
        catalog.executescript(f"UPDATE runs SET state = 'running', attempts = {deaths - 1}; DELETE FROM run_tasks")
    empty.tick()
    assert [run.state for run in flow.runs()] == [state]


def test_tasks_that_name_files_and_queries(empty, tmp_path):
    with closing(sqlite3.connect(tmp_path / "live.db")) as live:
        live.executescript("CREATE TABLE t (k TEXT, n INTEGER); INSERT INTO t VALUES ('a', 1)")
    shutil.copy(tmp_path / "live.db", tmp_path / "copy.db")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as copy:
        copy.executescript("UPDATE t SET n = 5")
    source = {"sqlite": str(tmp_path / "live.db"), "table": "t", "connection": "erp"}
    model = {"name": "c", "fact": {"name": "t", "source": source}}
    cube = empty.create_cube(model)
    (tmp_path / "model.json").write_text(json.dumps(model | {"measures": {"most": "max(n)"}}))
    workflow(
        empty,
        {"build": "c", "connections": {"erp": tmp_path / "copy.db"}, "add_recommended": True},
        {"alter": "c", "model": tmp_path / "model.json"},
        {"advise": "c", "queries": ["SELECT k, max(n) FROM c GROUP BY k"]},
    ).run()
    assert empty.query("SELECT measure(most) FROM c").fetchall() == [(5,)]
    assert [job.kind for job in cube.jobs()] == ["build", "alter", "alter"]


def test_a_long_text_is_attached_whole(empty):
    text = '="' + "é" * 300
    empty.outbox.post("ann@example.com", "Hello", rows=libcube.query("SELECT ? AS t, 1 AS n", [text]))
    assert empty.outbox.claim().attachments[0].text == f'\ufeff"t","n"\r\n"\'=""{text[2:]}",1\r\n'


def test_a_yearly_schedule_from_a_leap_day(empty):
    workflow(empty, when={"start": "2028-02-29", "every": "1 year", "zone": "UTC"})
    assert empty.tick(datetime(2028, 3, 1, tzinfo=timezone.utc)) == datetime(2029, 2, 28, tzinfo=timezone.utc)
