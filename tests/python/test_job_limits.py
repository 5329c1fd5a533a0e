"""What jobs refuse, and the corners of keys, watermarks and merges."""

from datetime import date, datetime

import pyarrow as pa
import pytest
from shop import JANUARY, amounts, create, facts

from libcube import ModelError, QueryError, SourceError, StoreError

ROWS = facts((1, JANUARY, 1, 10), (2, JANUARY, 2, 5))


def with_fact(cube, **fact):
    return cube.model | {"fact": cube.model["fact"] | fact}


@pytest.mark.parametrize(
    ("top", "fact", "cause"),
    [
        ({}, {"key": ["twice"], "computed": {"twice": "2 * id"}}, '"twice" is computed'),
        ({}, {"key": ["id", "orders.id"]}, "twice"),
        ({}, {"key": ["id"], "adjustable": ["day"]}, "only numbers can be adjusted"),
        ({}, {"key": ["id"], "adjustable": ["orders.id"]}, '"key"'),
        ({"merge": {"thresholds": [3]}}, {"partition": {"column": "day"}}, "give a length a unit"),
        ({}, {"partition": {"column": "span", "by": 1}, "computed": {"span": "id * 0.5"}}, 'give a "format"'),
    ],
)
def test_a_model_that_does_not_fit_its_rows(empty, top, fact, cause):
    with pytest.raises(ModelError, match=cause):
        create(empty, top, **fact).build(ROWS)


@pytest.mark.parametrize(("rule", "cause"), [("barnd > ''", 'no column "barnd".*brand'), ("orders.id > 0", "fact's")])
def test_a_lookups_rule_sees_only_its_own_columns(empty, rule, cause):
    lookup = {"name": "items", "on": {"item": "id"}, "cleansing": {"checks": {"sound": rule}}}
    with pytest.raises(ModelError, match=cause):
        create(empty, {"lookups": [lookup]}).build(ROWS | {"items": pa.table({"id": [1], "brand": ["Acme"]})})


def test_a_cube_that_was_never_built_has_nothing_to_change(empty):
    with pytest.raises(StoreError, match="never built, so there is nothing to merge"):
        create(empty).merge()


def test_one_segment_too_many_is_refused_before_any_is_written(empty):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "partition": {"column": "n", "by": 1}}})
    with pytest.raises(ModelError, match="limit of 20000 segments"):
        cube.build({"t": pa.table({"n": range(20_001)})})


def test_floats_are_adjusted_and_a_column_of_nulls_is_not(empty):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "key": ["k"], "adjustable": ["x", "y"]}})
    cube.build({"t": pa.table({"k": [1], "x": [0.5], "y": [None]})})
    assert cube.adjust(pa.table({"k": [1, 1], "x": [0.25, 2.0]})).summary["amounts"] == {"x": 2.25}
    assert empty.query("SELECT x FROM c").fetchall() == [(2.75,)]
    with pytest.raises(SourceError, match="all NULL"):
        cube.adjust(pa.table({"k": [1], "y": [1]}))


def test_a_key_is_followed_from_one_piece_to_the_next(empty):
    cube = create(empty, key=["id"], watermark="amount", cleansing={"batch_size": 2})
    versions = [(1, 5), (2, 5), (1, 4), (2, 6), (3, 1), (2, 5)]
    cube.build(facts(*((key, JANUARY, 1, mark) for key, mark in versions)))
    assert amounts(empty) == [5, 6, 1]
    with pytest.raises(SourceError, match="row 3 has the key id = 1, as an earlier row with the same watermark"):
        cube.append(facts((1, JANUARY, 1, 7), (4, JANUARY, 1, 7), (1, JANUARY, 2, 7)))


def test_a_watermark_of_text_is_a_time(empty):
    def rows(*times):
        return {"t": pa.table({"k": range(len(times)), "seen": times})}

    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "key": ["k"], "watermark": "seen"}})
    cube.build(rows("2026-01-02T10:00:00"))
    assert cube.update(rows("2026-01-02T10:00:00", "2026-01-02 11:00:00", "2026-01-01")).rows == 1
    assert cube.update(rows("2026-01-02T10:00:00", "2026-01-02 11:00:00", "2026-01-01"), datetime(2026, 1, 1)).rows == 1
    with pytest.raises(QueryError, match='"since" is "soon", which is no timestamp'):
        cube.update(rows("2026-01-03"), "soon")


def test_a_mark_must_fit_its_new_type(empty):
    cube = create(empty, watermark="amount")
    cube.build(ROWS)
    with pytest.raises(ModelError, match="the watermark stands at 10"):
        cube.alter(with_fact(cube, columns={"amount": "decimal(2,1)"}))


@pytest.mark.parametrize(
    ("marks", "tax"), [({}, 3), ({"amount": pa.array([None, 10, None])}, 2)], ids=["none given", "some NULL"]
)
def test_a_fill_takes_the_last_row_where_no_watermark_tells(empty, marks, tax):
    cube = create(empty, key=["id"], watermark="amount")
    cube.build(ROWS)
    given = pa.table({"id": [1, 1, 1], "tax": [1, 2, 3]} | marks)
    cube.alter(with_fact(cube, columns={"tax": "int"}), {"orders": given})
    assert empty.query("SELECT tax FROM sales WHERE id = 1").fetchall() == [(tax,)]


def test_without_a_key_a_row_is_known_though_it_gained_two_columns(empty):
    cube = create(empty, watermark="day")
    cube.build(ROWS)
    cube.alter(with_fact(cube, columns={"tax": "int", "fee": "int"}, optional=["tax", "fee"]))
    source = ROWS["orders"].append_column("tax", pa.array([1, None])).append_column("fee", pa.array([1, None]))
    assert cube.update({"orders": source}).rows == 0


def test_aggregates_gain_no_column(empty):
    cube = create(empty, {"keep": "aggregates"})
    cube.build(ROWS)
    with pytest.raises(ModelError, match="another column, type or join"):
        cube.alter(with_fact(cube, columns={"amount": "float"}))


def test_an_update_is_not_resumed_from_copies_once_the_cube_has_changed(empty):
    cube = create(empty, key=["id"])
    cube.build(ROWS)
    with pytest.raises(SourceError, match="has the key"):
        cube.update(facts((3, JANUARY, 1, 1), (3, JANUARY, 1, 2)), materialise=True)
    failed = cube.jobs()[-1]
    cube.delete("id = 1")
    with pytest.raises(StoreError, match="changed since the job copied its sources"):
        failed.resume()


def test_loads_of_many_sizes_leave_few_segments(empty):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t"}})
    for size in range(14, -1, -1):
        cube.append({"t": pa.table({"n": range(4 ** (size // 3))})})
    assert [segment.rows for segment in cube.segments()] == [256] * 3 + [64] * 3 + [16] * 3 + [15]


def test_many_tiny_periods_are_merged_by_the_next_load(empty):
    cube = create(empty, partition={"column": "day", "by": "day"})
    cube.build(facts(*((day, date(2026, 1, day), 1, 1) for day in range(1, 18))))
    assert cube.append(facts((18, JANUARY, 1, 1))).summary["segments_merged"] == 18
    assert amounts(empty) == [1] * 18


def test_later_loads_get_what_is_left_of_the_budget(empty):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t"}, "dimensions": ["a", "b"], "budget": 3000})
    rows = {"t": pa.table({"a": [n % 7 for n in range(5000)], "b": [n % 50 for n in range(5000)]})}
    cube.build(rows)
    cube.append(rows)
    assert 0 < sum(cuboid.bytes for cuboid in cube.cuboids()) <= 3000
