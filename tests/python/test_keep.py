"""The storage modes: each gives the answers of a cube that keeps both, or says what to change."""

import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta

import pyarrow as pa
import pytest

import libcube

START = date(2026, 1, 1)
PRODUCTS = pa.table({"sku": [1, 2, 3], "brand": ["acme", "zenith", None]})
MEASURES = {
    "total": "sum(amount)",
    "mean": "avg(amount)",
    "last_note": "max(note)",
    "buyers": "count(distinct buyer)",
    "spread": "var_pop(amount)",
    "middle": "approx_quantile(amount, 0.5)",
}
QUERIES = [
    "SELECT count(*), sum(amount), count(amount), max(note), count(distinct buyer) FROM {}",
    "SELECT shop, brand, count(*), avg(amount), max(note) FROM {} GROUP BY ALL ORDER BY ALL",
    "SELECT month(day), count(distinct buyer), round(var_pop(amount), 6) FROM {} GROUP BY ALL ORDER BY ALL",
    "SELECT shop, approx_quantile(amount, 0.5) FROM {} WHERE brand = 'acme' GROUP BY ALL ORDER BY ALL",
    "SELECT DISTINCT shop FROM {} ORDER BY 1",
]


def orders(seed, first_day, days, rows=300):
    draw = random.Random(seed)
    return pa.table(
        {
            "id": range(seed * 1000, seed * 1000 + rows),
            "day": [START + timedelta(first_day + draw.randrange(days)) for _ in range(rows)],
            "shop": [draw.choice(["north", "south", f"stall {seed}", None]) for _ in range(rows)],
            "item": [draw.randrange(1, 5) for _ in range(rows)],
            "buyer": [draw.randrange(40) for _ in range(rows)],
            "amount": [None if seed % 2 and draw.random() < 0.2 else draw.randrange(100) for _ in range(rows)],
            "note": [f"a note that is long, number {draw.randrange(999)}" for _ in range(rows)],
        }
    )


def model(name, keep, fact=None, **more):
    return {
        "name": name,
        "fact": {"name": "orders", "partition": {"column": "day", "by": "month"}, **(fact or {})},
        "lookups": [{"name": "product", "on": {"orders.item": "sku"}}],
        "dimensions": ["day", "shop", "brand"],
        "measures": MEASURES,
        "keep": keep,
        **more,
    }


def built(store, name="lean", keep="aggregates", **more):
    cube = store.create_cube(model(name, keep, **more))
    cube.build({"orders": orders(0, 0, 59), "product": PRODUCTS})
    return cube


@pytest.mark.parametrize("groups", [None, [{"include": ["day", "shop", "brand"]}]], ids=["picked", "listed"])
def test_aggregates_answer_as_both_through_loads_and_merges(store, groups):
    cubes = [
        built(store, name, keep, aggregation_groups=groups)
        for name, keep in [("lean", "aggregates"), ("whole", "both")]
    ]
    jobs = [lambda cube, seed=seed: cube.append({"orders": orders(seed, 40, 40)}) for seed in range(1, 7)]
    jobs += [
        lambda cube: cube.refresh("2026-02-01", "2026-03-01", {"orders": orders(9, 31, 28)}),
        lambda cube: cube.merge(),
    ]
    for job in jobs:
        for cube in cubes:
            job(cube)
        for sql in QUERIES:
            assert store.query(sql.format("lean")).fetchall() == store.query(sql.format("whole")).fetchall()
    assert [segment.rows for segment in cubes[0].segments()] == [segment.rows for segment in cubes[1].segments()]
    store.check()


def test_aggregates_leave_no_row_on_disk(store, tmp_path):
    others = set(tmp_path.rglob("*.segment"))
    cube = store.create_cube(
        {"name": "lean", "fact": {"name": "t"}, "dimensions": [], "measures": {"n": "sum(n)"}, "keep": "aggregates"}
    )
    cube.build({"t": pa.table({"n": range(100_000), "secret": ["swordfish"] * 100_000})})
    assert store.query("SELECT count(*), sum(n) FROM lean").fetchall() == [(100_000, 4_999_950_000)]
    files = [file.read_bytes() for file in set(tmp_path.rglob("*.segment")) - others]
    assert len(files) == 1 and len(files[0]) < 2000 and b"swordfish" not in files[0]


@pytest.mark.parametrize(
    "ask",
    [
        lambda store, cube: store.query("SELECT count(*) FROM lean WHERE amount > 5"),
        lambda store, cube: store.query("SELECT id FROM lean"),
        lambda store, cube: store.query("SELECT min(amount) FROM lean"),
        lambda store, cube: cube.delete("shop = 'north'"),
        lambda store, cube: cube.refresh("2026-01-10", "2026-01-20", {"orders": orders(1, 10, 5)}),
        lambda store, cube: cube.reload("product", pa.table({"sku": [1, 2, 3], "brand": ["other", "zenith", None]})),
        lambda store, cube: cube.append(
            {"orders": orders(1, 0, 5), "product": pa.table({"sku": [4], "brand": ["late"]})}
        ),
    ],
)
def test_aggregates_refuse_what_needs_the_rows(store, ask):
    cube = built(store)
    before = store.query(QUERIES[1].format("lean")).fetchall()
    with pytest.raises(libcube.Error, match='"keep": "aggregates"'):
        ask(store, cube)
    assert store.query(QUERIES[1].format("lean")).fetchall() == before


def test_aggregates_check_a_key_and_cannot_replace_by_it(store):
    cube = built(store, fact={"key": ["id"]})
    with pytest.raises(libcube.ModelError, match='by their "key"'):
        cube.append({"orders": orders(0, 0, 5)})


def test_aggregates_keep_the_periods_that_expire_apart(store):
    cube = built(store, retention="500 years")
    cube.merge()
    assert [segment.start for segment in cube.segments()] == [date(2026, 1, 1), date(2026, 2, 1)]


@pytest.mark.parametrize(
    ("keep", "more", "cause"),
    [
        ("aggregates", {"fact": {"key": ["id"], "adjustable": ["amount"]}}, "adjustable"),
        ("aggregates", {"retention": "1 year", "merge": {"thresholds": ["3 months"]}}, "retention"),
        ("metadata", {"fact": {"source": "a.csv", "key": ["id"]}}, "key"),
        ("metadata", {}, "source"),
    ],
)
def test_a_model_that_cannot_work_is_refused(store, keep, more, cause):
    with pytest.raises(libcube.ModelError, match=f"keep: .*{cause}"):
        store.create_cube(model("lean", keep, **more))


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as db:
        yield db


def live_cube(store, tmp_path, columns, **source):
    fact = {
        "name": "orders",
        "source": {"sqlite": str(tmp_path / "shop.db"), **source},
        "columns": columns,
        "filter": "n <> 13",
    }
    lookups = [{"name": "product", "on": {"orders.n": "sku"}}]
    cubes = [
        store.create_cube({"name": keep, "fact": fact, "lookups": lookups, "keep": keep})
        for keep in ("metadata", "rows")
    ]
    for cube in cubes:
        cube.build({"product": PRODUCTS})
    return cubes[0]


CONDITIONS = [
    "n = 5",
    "n > 2 AND n <= 10",
    "n IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18)",
    "code = '5'",
    "code = 'north' OR n = 10",
    "code IN ('it''s', 'North', '')",
    "code < '5'",
    "day >= DATE '2026-02-01'",
    "day < DATE '2026-02-01'",
    "at BETWEEN TIMESTAMP '2026-01-31 22:00:00' AND TIMESTAMP '2026-01-31 23:59:00'",
    "brand = 'acme' OR n IS NULL",
]


@pytest.mark.parametrize(
    "types",
    ["n, code, day, at", "n TEXT, code NUMERIC, day DATE, at TEXT", "n REAL, code TEXT COLLATE NOCASE, day, at"],
)
@pytest.mark.parametrize("source", [{"table": "t"}, {"query": "SELECT * FROM t -- all"}, {"query": "SELECT * FROM t;"}])
def test_filters_mean_the_same_in_sqlite(store, tmp_path, database, types, source):
    database.execute(f"CREATE TABLE t ({types})")
    database.executemany(
        "INSERT INTO t VALUES (?, ?, ?, ?)",
        [
            (1, "north", "2026-01-05", "2026-02-01T01:00:00+02:00"),
            ("5", 5, " 2026-02-01", "2026-01-31 22:30:00"),
            (5.0, "5", "2026-01-31", "2026-01-01 00:00:00"),
            (10, "North", "2026-03-01", None),
            ("10", "1x", None, "2026-06-01 00:00:00"),
            (13, "it's", "2026-02-01", None),
            (2, "it's", "2025-02-01", None),
            (None, "", "2026-02-02", None),
        ],
    )
    live_cube(store, tmp_path, {"n": "int", "code": "text", "day": "date", "at": "timestamp"}, **source)
    for condition in CONDITIONS:
        sql = f'SELECT n, code, day, brand FROM "{{}}" WHERE {condition} ORDER BY ALL'
        want = store.query(sql.format("rows")).fetchall()
        assert want and store.query(sql.format("metadata")).fetchall() == want, condition


def test_metadata_reads_only_what_passes_and_is_never_cached(store, tmp_path, database):
    database.execute("CREATE TABLE t (n INTEGER, day TEXT)")
    database.executemany("INSERT INTO t VALUES (?, ?)", [(n, str(START + timedelta(n))) for n in range(100)])
    cube = live_cube(store, tmp_path, {"day": "date"}, table="t")
    sql = "SELECT count(*), sum(n), count(distinct brand) FROM metadata WHERE n < 4"
    assert store.query(sql).fetchall() == [(4, 6, 2)]
    assert store.query("SELECT sum(n) FROM metadata WHERE n < 4").plan.rows_read == 4
    assert store.query("SELECT sum(n) FROM metadata WHERE day = '2026-02-01'").plan.rows_read == 5
    assert "from their source, where" in store.explain(sql)
    database.execute("INSERT INTO t VALUES (3, NULL)")
    assert store.query(sql).fetchall() == [(5, 9, 2)]
    assert cube.segments() == []

    cube.reload("product", pa.table({"sku": [3], "brand": ["acme"]}))
    cube.disable()
    cube.enable()
    assert store.query(sql).fetchall() == [(5, 9, 1)]
    with pytest.raises(libcube.ModelError, match="stay in their source"):
        cube.append()
    database.execute("ALTER TABLE t RENAME n TO m")
    with pytest.raises(libcube.SourceError, match='no longer has the column "n"'):
        store.query(sql)


def test_metadata_passes_a_condition_to_a_view_with_texts_in_double_quotes(store, tmp_path, database):
    database.executescript(
        'CREATE TABLE t (n); INSERT INTO t VALUES (1), (5); CREATE VIEW v AS SELECT n, "x" AS c FROM t'
    )
    live_cube(store, tmp_path, {}, table="v")
    result = store.query("SELECT c, sum(n) FROM metadata WHERE n < 4 GROUP BY c")
    assert (result.fetchall(), result.plan.rows_read) == ([("x", 1)], 1)


def test_metadata_numbers_a_bad_row_among_those_selected(store, tmp_path, database):
    database.executescript("CREATE TABLE t (n, day); INSERT INTO t VALUES (1, '2026-01-01'), (5, '2026-01-02')")
    live_cube(store, tmp_path, {"day": "date"}, table="t")
    database.execute("INSERT INTO t VALUES (6, 'soon')")
    with pytest.raises(libcube.SourceError, match='row 2 of those that the query selects: column "day"'):
        store.query("SELECT max(day) FROM metadata WHERE n > 4")


def test_aggregates_take_new_lookup_rows_beside_null_keys(store):
    cube = store.create_cube(
        {**model("lean", "aggregates", {"partition": None}), "dimensions": ["brand"], "measures": {}}
    )
    cube.build({"orders": pa.table({"item": [1, None]}), "product": PRODUCTS})
    cube.append({"orders": pa.table({"item": [4]}), "product": pa.table({"sku": [4], "brand": ["late"]})})
    assert store.query("SELECT count(brand), count(*) FROM lean").fetchall() == [(2, 3)]
