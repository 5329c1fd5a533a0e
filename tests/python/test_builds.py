"""Builds on awkward input."""

from datetime import date, timedelta

import pyarrow as pa
import pytest

import libcube


def build(store, rows, tables=None, fact=None, **model):
    cube = store.create_cube({"name": "c", "fact": {"name": "f", **(fact or {})}, **model})
    cube.build({"f": rows, **(tables or {})})
    return cube


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT max(z) + 1 FROM c", [(None,)]),
        ("SELECT coalesce(max(z)::int, 0) FROM c", [(0,)]),
        ("SELECT z + 1 FROM c GROUP BY ALL", [(None,)]),
        ("SELECT length(z), count(*) FROM c WHERE k > 5 GROUP BY ALL", []),
        ("SELECT date_trunc('month', z), count(*) FROM c GROUP BY ALL", [(None, 3)]),
        ("SELECT measure(m) FROM c", [(None,)]),
    ],
)
def test_a_column_of_untyped_nulls_is_still_a_column(store, sql, rows):
    build(store, pa.table({"k": [1, 2, 3], "z": pa.nulls(3)}), measures={"m": "max(z)::int"})
    assert store.query(sql).fetchall() == rows


def test_small_segments_do_not_copy_a_large_lookup(store):
    days = [date(2026, 1, 1) + timedelta(i % 60) for i in range(600)]
    lookup = pa.table(
        {"id": range(4000), **{f"t{c}": [f"text {c} number {i * 7919}" for i in range(4000)] for c in range(6)}}
    )
    cube = build(
        store,
        pa.table({"day": days, "id": range(600)}),
        {"l": lookup},
        {"partition": {"column": "day", "by": "day"}},
        lookups=[{"name": "l", "on": {"id": "id"}}],
    )
    assert sum(segment.bytes for segment in cube.segments()) < lookup.nbytes


def test_a_segment_that_reaches_the_last_date_has_no_end(store):
    cube = build(store, pa.table({"day": [date(9999, 12, 31)]}), fact={"partition": {"column": "day", "by": "year"}})
    assert [(segment.start, segment.end) for segment in cube.segments()] == [(date(9999, 1, 1), None)]


def test_a_failing_measure_is_named(store):
    with pytest.raises(libcube.SourceError, match=r'measure sum\(t::int\): cannot cast "x"'):
        build(
            store,
            pa.table({"k": ["a"], "t": ["x"]}),
            dimensions=["k"],
            measures={"n": "count(t)", "m": "sum(t::int)"},
            aggregation_groups=[{"include": ["k"]}],
        )


def test_a_failing_filter_is_named(store):
    with pytest.raises(libcube.SourceError, match='the filter: cannot cast "x"'):
        build(store, pa.table({"t": ["x"]}), fact={"filter": "t::int > 0"})


def test_a_rebuild_takes_finer_numbers_and_keeps_text(store, tmp_path):
    path = tmp_path / "f.csv"
    path.write_text("code,price\nA1,1.5\n")
    cube = build(store, path)
    path.write_text("code,price\n17,1.55\n")
    cube.build({"f": path})
    assert store.query("SELECT code, price::text FROM c").fetchall() == [("17", "1.55")]


def test_a_left_join_does_not_make_other_joins_a_cross_product():
    tables = {name: pa.table({"k": [1, 2, 3]}) for name in "abcd"}
    sql = "FROM a, b, c LEFT JOIN d ON d.k = c.k WHERE a.k = c.k AND b.k = c.k"
    assert libcube.query(f"SELECT count(*) {sql}", tables=tables).fetchall() == [(3,)]
    joins = [line for (line,) in libcube.query(f"EXPLAIN SELECT 1 {sql}", tables=tables).fetchall() if "Join" in line]
    assert sorted(joins) == [f'Join "{name}" on 1 equal key' for name in "bcd"]


def test_using_looks_at_its_own_join():
    sql = "SELECT count(*) FROM t a, t b JOIN t c USING (k)"
    assert libcube.query(sql, tables={"t": pa.table({"k": [1, 2]})}).fetchall() == [(4,)]


def test_computed_texts_are_not_kept_for_every_row(tmp_path):
    rows = pa.table({"s": [f"a text that is long, number {i:07}" for i in range(300_000)]})
    last = libcube.query(
        "SELECT s || 'x' FROM t ORDER BY s DESC LIMIT 1", tables={"t": rows}, memory_limit=8 << 20, threads=2
    )
    assert last.fetchall() == [("a text that is long, number 0299999x",)]
    with libcube.open(tmp_path / "store") as store:
        build(store, rows, dimensions=[])
    with libcube.open(tmp_path / "store", memory_limit=4 << 20, threads=2) as store:
        assert store.query("SELECT count(*) FROM c WHERE s || 'x' LIKE '%5x'").fetchall() == [(30_000,)]


def test_many_texts_and_scattered_keys_are_sorted_across_threads(tmp_path):
    """Most names share a start, and tie on the next seven bytes with thousands of others."""
    ids = [(i * 0x5851F42D4C957F2D) % 2**64 - 2**63 for i in range(140_000)]
    names = [None, "name ", *(f"name {i % 11} of the same kind {key % 10**9}" for i, key in enumerate(ids[2:]))]
    rows = pa.table({"id": ids, "name": names})
    with libcube.open(tmp_path / "store", threads=3) as store:
        cube = store.create_cube({"name": "c", "fact": {"name": "t", "key": ["id"]}, "dimensions": ["name"]})
        cube.build({"t": rows})
        assert cube.append({"t": rows.slice(0, 70_000)}).summary["rows_replaced"] == 70_000
        cube.merge()
        found = store.query("SELECT name, id FROM c ORDER BY name, id")
        assert pa.table(found).cast(rows.select([1, 0]).schema) == rows.select([1, 0]).sort_by(
            [("name", "ascending"), ("id", "ascending")]
        )
        store.check()
