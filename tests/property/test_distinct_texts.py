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
        "SELECT id FROM c WHERE 1 / (length(note) - 17) > 0 AND note > 'a note on order 9990'",
    ],
)
def test_every_run_has_the_same_answer(facts, path, sql):
    with Oracle({"c": facts}) as oracle, libcube.open(path, result_cache=0) as store:
        oracle.execute(f"DELETE FROM c WHERE {DELETED}")
        for _ in range(7):
            assert_same_table(store.query(sql), oracle.table(sql), "ORDER BY" in sql, sql)
