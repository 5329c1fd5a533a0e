"""A fact column of many distinct texts answers alike before and after its segments' dictionaries are united."""

import numpy as np
import pyarrow as pa
import pytest
from large_data import texts, with_nulls
from oracle import Oracle, assert_same_table

import libcube

ROWS = 60_000
DELETED = "id % 50 = 3"


@pytest.fixture(scope="module")
def facts():
    rng = np.random.default_rng(11)
    notes = with_nulls(rng, texts(rng.integers(0, ROWS, ROWS), "a note on order "), 0.02)
    return pa.table({"id": range(ROWS), "part": np.arange(ROWS) // (ROWS // 4), "note": notes})


@pytest.fixture(scope="module")
def path(facts, tmp_path_factory):
    path = tmp_path_factory.mktemp("texts") / "store"
    with libcube.open(path) as store:
        cube = store.create_cube({"name": "c", "fact": {"name": "t"}, "dimensions": ["part"]})
        cube.build({"t": facts.slice(0, ROWS // 2)})
        cube.append({"t": facts.slice(ROWS // 2, ROWS // 3)})
        cube.append({"t": facts.slice(ROWS // 2 + ROWS // 3)})
        cube.delete(DELETED)
        assert len(cube.segments()) == 3
    return path


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT part, count(*), count(note), min(note), max(note) FROM c WHERE note LIKE '%77%' GROUP BY part",
        "SELECT id FROM c WHERE note >= 'a note on order 5990' AND note < 'a note on order 6' OR note IS NULL",
        "SELECT note, count(*) FROM c GROUP BY note",
        "SELECT count(DISTINCT note), sum(length(note)) FROM c WHERE part <> 1",
        "SELECT note, id FROM c ORDER BY note DESC NULLS LAST, id LIMIT 50",
        "SELECT count(*) FROM c AS a JOIN c AS b USING (note) WHERE a.part < b.part",
    ],
)
def test_every_run_has_the_same_answer(facts, path, sql):
    with Oracle({"c": facts}) as oracle, libcube.open(path, result_cache=0) as store:
        oracle.execute(f"DELETE FROM c WHERE {DELETED}")
        for _ in range(7):
            assert_same_table(store.query(sql), oracle.table(sql), "ORDER BY" in sql, sql)


@pytest.mark.parametrize("guard", ["substr(note, 17) IN ('5', '6', '7', '8')", "note LIKE '%order _'"])
def test_a_later_condition_guards_every_run(facts, path, guard):
    digit = "CAST(substr(note, 17) AS int)"
    failing = "CAST(CASE WHEN id >= 0 AND length(note) > 17 THEN note ELSE substr(note, 17) END AS int)"
    with Oracle({"c": facts}) as oracle, libcube.open(path, result_cache=0) as store:
        expected = oracle.rows(f"SELECT count(*) FROM c WHERE {guard} AND {digit} > 0 AND NOT {DELETED}")
        for _ in range(7):
            assert (
                store.query(f"SELECT count(*) FROM c WHERE {failing} > 0 AND {guard}").fetchall() == expected != [(0,)]
            )
        with pytest.raises(libcube.QueryError, match="cannot cast"):
            store.query(f"SELECT count(*) FROM c WHERE {failing} > 0 AND note LIKE '%order 1%'")
