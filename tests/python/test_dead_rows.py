"""Cuboids still serve a segment in which rows have died, wherever those can be subtracted."""

import pyarrow as pa
import pytest

ROWS = 1000


@pytest.fixture
def thinned(store):
    """Rows 0 to 9 are gone: the only ones of level 0, and the only ones of level 1 with an amount."""
    cube = store.create_cube(
        {
            "name": "c",
            "fact": {"name": "t"},
            "dimensions": ["level"],
            "measures": {"total": "sum(amount)", "top": "max(amount)"},
            "aggregation_groups": [{"include": ["level"]}],
        }
    )
    levels = [0] * 5 + [1] * 10 + [2] * (ROWS - 15)
    amounts = [50] * 10 + [None] * 5 + [1] * (ROWS - 15)
    cube.build({"t": pa.table({"id": range(ROWS), "level": levels, "amount": amounts})})
    cube.delete("id < 10")
    return store


@pytest.mark.parametrize(
    ("sql", "rows", "rows_read"),
    [
        ("SELECT level, count(*), sum(amount) FROM c GROUP BY 1 ORDER BY 1", [(1, 5, None), (2, 985, 985)], 10),
        ("SELECT min(level), sum(amount), max(level), count(DISTINCT level) FROM c", [(1, 985, 2, 2)], 20),
        ("SELECT count(*), min(level), sum(amount) FROM c WHERE level = 0", [(0, None, None)], 10),
        ("SELECT max(amount) FROM c", [(1,)], ROWS),
    ],
)
def test_what_is_subtracted(thinned, sql, rows, rows_read):
    result = thinned.query(sql)
    assert (result.fetchall(), result.plan.rows_read) == (rows, rows_read)
