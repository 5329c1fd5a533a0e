"""Lookups that change after their facts were loaded."""

from datetime import date

import pyarrow as pa
import pytest
from shop import FEBRUARY, JANUARY, MARCH, amounts, create, facts, ranges

import libcube


def goods(brands):
    return pa.table({"code": pa.array(brands.keys(), pa.int64()), "brand": pa.array(brands.values(), pa.string())})


def built(store, fact=None, **lookup):
    top = {
        "lookups": [{"name": "goods", "on": {"orders.item": "code"}, **lookup}],
        "dimensions": ["brand"],
        "aggregation_groups": [{"include": ["brand"]}],
    }
    cube = create(store, top, **(fact or {}))
    rows = facts((1, JANUARY, 1, 1), (2, FEBRUARY, 2, 10), (3, MARCH, 3, 100))
    assert cube.build(rows | {"goods": goods({1: "acme", 2: "bolt"})}).summary["unmatched"] == {"goods": 1}
    return cube


def by_brand(store):
    sql = "SELECT brand, sum(amount) FROM sales GROUP BY brand"
    found = dict(store.query(sql).fetchall())
    assert dict(store.query(sql, rows_only=True).fetchall()) == found
    return found


@pytest.mark.parametrize(
    ("history", "expected"),
    [("current", {"zenith": 1, None: 10, "late": 100}), ("as_loaded", {"acme": 1, "bolt": 10, "late": 100})],
)
def test_reload(empty, history, expected):
    cube = built(empty, history=history)
    assert cube.reload("goods", goods({1: "zenith", 3: "late"})).kind == "reload"
    for _ in range(2):
        assert by_brand(empty) == expected
        joined = empty.query("SELECT brand, sum(amount) FROM orders JOIN goods ON item = code GROUP BY 1")
        assert dict(joined.fetchall()) == {brand: total for brand, total in expected.items() if brand}
        cube.merge()
    assert sorted(empty.query("SELECT * FROM goods")) == [(1, "zenith"), (3, "late")]


@pytest.mark.parametrize(
    "join",
    [
        "goods LEFT JOIN orders ON item = code",
        "orders FULL JOIN goods ON item = code",
        "orders JOIN goods ON item IS NOT DISTINCT FROM code",
        "orders JOIN goods ON item = code OR item IS NULL AND code IS NULL",
        "orders LEFT JOIN goods ON item = code AND brand <> 'bolt'",
    ],
)
def test_other_joins_to_an_as_loaded_lookup_are_refused_once_it_has_changed(empty, join):
    cube = built(empty, history="as_loaded")
    sql = f"SELECT sum(amount) FROM {join} WHERE brand = 'acme'"
    assert empty.query(sql).fetchall() == [(1,)]
    cube.reload("goods", goods({1: "zenith"}))
    with pytest.raises(libcube.QueryError, match=r"as_loaded.*put the fact first"):
        empty.query(sql)


def test_a_scope_hides_the_present_row_where_its_facts_keep_an_old_one(empty):
    cube = built(empty, history="as_loaded")
    cube.reload("goods", goods({1: "zenith", 2: "bolt"}))
    connection = empty.connect(scope={"brand": ["acme", "bolt"]})
    assert connection.query("SELECT * FROM goods").fetchall() == [(2, "bolt")]
    assert connection.query("SELECT sum(amount) FROM sales").fetchall() == [(11,)]


def test_a_load_updates_a_lookup_by_key_and_rebuilds_only_what_it_touches(empty):
    cube = built(empty)
    job = cube.append(facts() | {"goods": goods({1: "acme", 2: "zenith", 9: "unused"})})
    assert (job.summary["lookup_rows_changed"], job.summary["segments_rebuilt"]) == ({"goods": 2}, 1)
    assert by_brand(empty) == {"acme": 1, "zenith": 10, None: 100}
    assert empty.query("SELECT brand, sum(amount) FROM sales GROUP BY brand").plan.rows_read == 0


def test_a_lookup_follows_its_source(empty, tmp_path):
    cube = built(empty, source=tmp_path / "goods.csv")
    (tmp_path / "goods.csv").write_text("code,brand\n3,late\n")
    cube.append(facts((4, MARCH, 1, 1000)))
    assert by_brand(empty) == {"acme": 1001, "bolt": 10, "late": 100}
    cube.reload("goods")
    assert by_brand(empty) == {None: 1011, "late": 100}


def test_an_inner_lookup_hides_a_fact_until_it_matches(empty):
    cube = built(empty, join="inner")
    cube.append(facts((4, MARCH, 4, 1000)))
    assert amounts(empty) == [1, 10]
    assert cube.delete("item = 4").rows == 1
    cube.reload("goods", goods({2: "bolt", 3: "late", 4: "later"}))
    assert amounts(empty) == [10, 100]


def test_adjusting_keeps_the_first_match_and_replacing_does_not(empty):
    cube = built(empty, {"key": ["id"], "adjustable": ["amount"]}, history="as_loaded")
    cube.reload("goods", goods({1: "new", 2: "new"}))
    cube.adjust(pa.table({"id": [1], "amount": [1]}))
    cube.append(facts((2, FEBRUARY, 2, 10)))
    assert by_brand(empty) == {"acme": 2, "new": 10, None: 100}


def test_reload_refusals(empty):
    cube = built(empty)
    with pytest.raises(libcube.Error, match='did you mean "goods"'):
        cube.reload("godos", goods({1: "acme"}))
    with pytest.raises(libcube.SourceError, match="no rows"):
        cube.reload("goods", goods({}))
    with pytest.raises(libcube.Error, match="77"):
        cube.reload("goods", pa.table({"code": [77, 77], "brand": ["a", "b"]}))
    with pytest.raises(libcube.Error, match="source"):
        cube.reload("goods")
    assert by_brand(empty) == {"acme": 1, "bolt": 10, None: 100}


def test_a_partition_on_a_lookups_date_is_fixed_at_the_load(empty):
    def calendar(*days):
        return pa.table({"code": range(1, len(days) + 1), "the_date": days})

    lookups = [{"name": "calendar", "on": {"orders.item": "code"}}]
    cube = create(empty, {"lookups": lookups}, partition={"column": "the_date", "by": "month"})
    cube.build(facts((1, None, 1, 1), (2, None, 2, 10)) | {"calendar": calendar(date(2026, 1, 9), FEBRUARY)})
    cube.reload("calendar", calendar(MARCH, FEBRUARY))
    assert ranges(cube) == [(JANUARY, FEBRUARY, 1), (FEBRUARY, MARCH, 1)]
    assert empty.query("SELECT sum(amount) FROM sales WHERE the_date >= ?", [MARCH]).fetchall() == [(1,)]
    cube.merge()
    cube.refresh(FEBRUARY, None, facts((3, None, 2, 100)))
    assert amounts(empty) == [1, 100]


def test_a_refresh_replaces_a_fact_that_came_before_its_date(empty):
    model = {
        "name": "c",
        "fact": {"name": "t", "partition": {"column": "day", "by": "month"}},
        "lookups": [{"name": "calendar", "on": {"t.time": "id"}}],
    }
    rows = pa.table({"time": [1, 2, 3], "n": [1, 10, 100]})
    cube = empty.create_cube(model)
    cube.build({"t": rows, "calendar": pa.table({"id": [1], "day": [JANUARY]})})
    cube.refresh(JANUARY, FEBRUARY, {"t": rows, "calendar": pa.table({"id": [2], "day": [JANUARY]})})
    assert empty.query("SELECT sum(n) FROM c").fetchall() == [(111,)]
