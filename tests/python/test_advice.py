"""Advice: what it recommends, that applying it serves the queries, and that it changes no answer."""

import json
import subprocess
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pyarrow as pa
import pytest
from test_cli import COMMAND

import libcube

ROWS = 60_000


def make_tables():
    draws = np.random.default_rng(3)
    day = np.sort(draws.integers(0, 120, ROWS))
    town = draws.integers(0, 60, 300)
    facts = {
        "id": np.arange(ROWS),
        "day": day,
        "month": day // 30,
        "shop": draws.integers(0, 303, ROWS),
        "channel": pa.array(["web", "phone", "store"]).take(draws.integers(0, 3, ROWS)),
        "units": draws.integers(1, 20, ROWS),
        "buyer": draws.integers(0, 40, ROWS),
        "code": pa.array(["1", "2", "x"]).take(draws.integers(0, 3, ROWS)),
        "a.b": draws.integers(0, 4, ROWS),
        "cents": pa.array(draws.integers(0, 10_000, ROWS), mask=draws.random(ROWS) < 0.01),
    }
    shops = {"key": np.arange(300), "town": town, "name": [f"town {each}" for each in town], "region": town // 10}
    return {"t": pa.table(facts), "shops": pa.table(shops)}


TABLES = make_tables()
BARE = {"name": "c", "fact": {"name": "t"}, "lookups": [{"name": "shops", "on": {"shop": "key"}}]}
DESIGNED = BARE | {
    "dimensions": ["day", "month", "channel", "town", "region"],
    "measures": {"total": "sum(cents)"},
    "aggregation_groups": [{"include": ["month", "channel"]}],
    "cuboids": [["day", "town"]],
}
PARTITIONED = DESIGNED | {"fact": {"name": "t", "partition": {"column": "day", "by": 50}}}
JOINED = "t LEFT JOIN shops ON shop = key"
QUERIES = [
    f"SELECT region, sum(cents), avg(cents) FROM {JOINED} WHERE units = ? GROUP BY region",
    f"SELECT channel, max(cents), count(cents) FROM {JOINED} WHERE town = ? GROUP BY channel",
    "SELECT month, count(distinct buyer) FROM t WHERE month < ? GROUP BY month",
    "SELECT units % 3, min(id) FROM t JOIN shops ON shop = key WHERE units > ? GROUP BY 1",
    "SELECT median(units), round(stddev(cents), 3) FROM t WHERE month = ?",
    'SELECT sum(CASE WHEN "a.b" = ? THEN cents END) FROM t',
    "SELECT sum(cents * units) + ? FROM t",
]


def built(store, model=DESIGNED):
    cube = store.create_cube(model)
    cube.build(TABLES)
    return cube


def sets(cuboids):
    return {frozenset(cuboid.dimensions) for cuboid in cuboids}


def stored_bytes(cube):
    return sum(cuboid.bytes for cuboid in cube.cuboids())


@pytest.mark.parametrize("keep_existing", [True, False], ids=["keeping", "replacing"])
@pytest.mark.parametrize("model", [BARE, DESIGNED, PARTITIONED], ids=["bare", "designed", "partitioned"])
def test_applied_advice_serves_the_queries_with_other_constants(empty, model, keep_existing):
    cube = built(empty, model)
    for sql in QUERIES:
        assert empty.query(sql, [1]).plan.rows_read > 0
    before, bytes_before = sets(cube.cuboids()), stored_bytes(cube)
    advice = cube.advise(budget=10_000_000)
    proposal = advice if keep_existing else advice.replacement
    assert proposal.unserved == 0 and 0.5 < proposal.gain < 1
    advice.apply(keep_existing)
    with duckdb.connect() as db:
        for name, table in TABLES.items():
            db.register(name, table)
        for sql in QUERIES:
            result = empty.query(sql + " ORDER BY 1", [2])
            expected = db.execute(sql + " ORDER BY 1", [2]).fetchall()
            assert result.fetchall() == [pytest.approx(row) for row in expected], sql
            assert result.plan.rows_read == 0, sql
    assert sets(cube.cuboids()) == sets(proposal.cuboids) | (before if keep_existing else set())
    assert stored_bytes(cube) - bytes_before * keep_existing == pytest.approx(proposal.bytes, rel=0.35)
    assert cube.model["lookups"] == model["lookups"] and cube.model["fact"] == model["fact"]
    assert cube.model["measures"].items() >= model.get("measures", {}).items()


def test_it_names_what_is_missing_and_what_is_unused(empty):
    cube = built(empty)
    for _ in range(3):
        empty.query(QUERIES[0], [1])
    empty.query("SELECT channel, avg(units) FROM c GROUP BY channel")
    advice = cube.advise()
    assert advice.queries == 4
    assert [(each.name, each.queries) for each in advice.dimensions] == [("units", 3)]
    assert [(each.name, each.sql, each.queries) for each in advice.measures] == [("sum_units", "sum(units)", 1)]
    assert [(set(each.dimensions), each.queries) for each in advice.cuboids] == [({"units", "region"}, 3)]
    assert advice.cuboids[0].cells == pytest.approx(19 * 7, rel=0.1)
    assert advice.cuboids[0].gain == pytest.approx(0.7, abs=0.05)
    assert advice.measures[0].bytes > 0 and advice.measures[0].gain == pytest.approx(0.24, abs=0.05)
    assert advice.unused[0].dimensions == ["day", "town"]
    assert frozenset(["channel"]) not in sets(advice.unused)
    assert "sum_units = sum(units)" in repr(advice) and cube.model["cuboids"] == [["day", "town"]]
    advice.apply()
    assert cube.model["aggregation_groups"] == DESIGNED["aggregation_groups"]
    again = cube.advise()
    assert (again.cuboids, again.dimensions, again.measures, again.gain) == ([], [], [], 0)


def test_a_listed_cuboid_gets_the_order_that_its_queries_need(empty):
    cube = built(
        empty, DESIGNED | {"dimensions": ["day", "shop"], "aggregation_groups": [], "cuboids": [["day", "shop"]]}
    )
    sql = "SELECT day, sum(cents) FROM c WHERE shop = ? GROUP BY day"
    assert empty.query(sql, [7]).plan.cells_read > 20_000
    cube.advise().apply()
    assert cube.model["cuboids"] == [["shop", "day"]]
    assert 0 < empty.query(sql, [8]).plan.cells_read <= 2048


@pytest.mark.parametrize("budget, served", [(0, []), (2000, ["units"]), (1_000_000, ["units", "shop, day"])])
def test_the_budget_goes_to_the_most_benefit_per_byte(empty, budget, served):
    cube = built(empty)
    queries = {keys: f"SELECT {keys}, sum(cents) FROM c GROUP BY ALL" for keys in ("units", "shop, day", "id")}
    advice = cube.advise(queries.values(), budget)
    assert advice.bytes <= budget and advice.unserved == 3 - len(served)
    advice.apply()
    assert [keys for keys, sql in queries.items() if empty.query(sql).plan.rows_read == 0] == served


def test_the_history_is_filtered(empty):
    cube = built(empty)
    empty.connect(user="ann").cursor().execute("SELECT units, count(*) FROM c GROUP BY 1")
    empty.connect(user="bob").cursor().execute("SELECT buyer, count(*) FROM c GROUP BY 1")
    later = datetime.now(timezone.utc) + timedelta(days=2)

    def advised(*arguments, **options):
        return {each.name for each in cube.advise(*arguments, **options).dimensions}

    assert advised() == advised(until=later) == {"units", "buyer"}
    assert advised(user="bob") == {"buyer"}
    assert advised(None, None, later) == advised(min_seconds=1000) == set()
    assert advised("SELECT count(*) FROM c WHERE code = ?", history=False) == {"code"}


def test_a_picked_cuboid_is_not_counted_on_for_a_new_distinct_count(empty):
    cube = built(empty, BARE)
    queries = ["SELECT channel, count(distinct buyer) FROM c GROUP BY 1", "SELECT units, count(*) FROM c GROUP BY 1"]
    assert frozenset(["channel"]) <= frozenset().union(*sets(cube.cuboids()))
    cube.advise(queries).apply()
    assert [empty.query(sql).plan.rows_read for sql in queries] == [0, 0]


def test_a_picked_cuboid_is_counted_on_for_a_distinct_count_that_it_has(empty):
    cube = built(empty, BARE | {"dimensions": ["channel"], "measures": {"buyers": "count(distinct buyer)"}})
    sql = "SELECT channel, count(distinct buyer) FROM c GROUP BY 1"
    assert empty.query(sql).plan.rows_read == 0
    advice = cube.advise([sql])
    assert (advice.cuboids, advice.measures, advice.unserved) == ([], [], 0)


def test_with_no_query_nothing_changes(empty):
    cube = built(empty)
    advice = cube.advise()
    assert (advice.queries, advice.cuboids, advice.unused) == (0, [], [])
    assert advice.model == advice.replacement.model == cube.model


def test_a_measure_that_fails_in_some_row_is_left_out(empty):
    cube = built(empty)
    empty.query("SELECT sum(CAST(code AS int)) FROM c WHERE code <> 'x'")
    advice = cube.advise()
    assert advice.measures == []
    assert advice.apply().state == "done"


def test_a_query_on_a_lost_column_is_passed_over(empty):
    cube = built(empty, DESIGNED | {"fact": {"name": "t", "computed": {"size": "units % 4"}}})
    empty.query("SELECT size, count(*) FROM c GROUP BY 1")
    assert [each.name for each in cube.advise().dimensions] == ["size"]
    cube.alter(DESIGNED)
    assert cube.advise().queries == 0


def test_what_cannot_be_advised_is_refused(empty):
    cube = empty.create_cube(DESIGNED)
    with pytest.raises(libcube.QueryError, match="never built"):
        cube.advise()
    cube.build(TABLES)
    with pytest.raises(libcube.QueryError, match=r'(?s)queries\[1\].*"twon"'):
        cube.advise(["SELECT count(*) FROM c", "SELECT twon FROM c"])
    with pytest.raises(libcube.UsageError, match="budget cannot be negative"):
        cube.advise(budget=-1)
    advice = cube.advise("SELECT max(cents) FROM c")
    cube.alter(DESIGNED | {"keep": "rows"})
    with pytest.raises(libcube.StoreError, match="has changed since this advice"):
        advice.apply()
    with pytest.raises(libcube.ModelError, match='"keep": "rows"'):
        cube.advise()


def notes(advice):
    return {(note.kind, *note.dimensions) for note in advice.design}


def test_design_advice_from_the_data(empty):
    dimensions = ["id", "month", "day", "channel", "town", "name", "region"]
    monthly = {"name": "t", "partition": {"column": "day", "by": 30}}
    cube = built(empty, BARE | {"fact": monthly, "dimensions": dimensions})
    assert notes(cube.advise()) == {
        ("too many values", "id"),
        ("hierarchy", "month", "day"),
        ("hierarchy", "region", "town"),
        ("joint", "town", "name"),
    }
    cube.alter(cube.model | {"hierarchies": {"time": ["month", "day"]}})
    assert ("hierarchy", "month", "day") not in notes(cube.advise())


def test_design_advice_from_the_queries(empty):
    cube = built(empty, BARE | {"dimensions": ["month", "channel", "region", "units", "buyer"]})
    for keys in ("channel, region", "channel, region, units", "channel, region, buyer", "units", "buyer"):
        empty.query(f"SELECT {keys}, count(*) FROM c WHERE month = 1 GROUP BY ALL")
    assert notes(cube.advise()) == {("mandatory", "month"), ("joint", "channel", "region")}


def test_the_command(empty):
    def run(*words):
        return subprocess.check_output([COMMAND, *words], text=True)

    cube = built(empty)
    sql = "SELECT units, max(cents) AS most FROM c GROUP BY 1"
    run("query", empty.path, sql, "--user", "ann")
    assert "max_cents = max(cents)" in run("advise", empty.path, "--budget", "1MB")
    assert json.loads(run("advise", empty.path, "c", "--json", "--user", "bob"))["queries"] == 0
    further = ["--no-history", "--query", "SELECT buyer, count(*) FROM c GROUP BY 1"]
    assert json.loads(run("advise", empty.path, *further, "--show-model", "--replace"))["cuboids"] == [["buyer"]]
    assert empty.query(sql).plan.rows_read == ROWS
    assert "Altered c." in run("advise", empty.path, "--apply", "--replace")
    assert empty.query(sql).plan.rows_read == 0 and sets(cube.cuboids()) == {frozenset(["units"])}
    assert subprocess.run([COMMAND, "advise", empty.path, "--replace"], capture_output=True).returncode == 2


def events():
    draws = np.random.default_rng(4)
    count = 20_000
    return pa.table(
        {
            "moment": pa.array(draws.integers(0, 10**12, count), pa.timestamp("us")),
            "kind": draws.integers(0, 4, count),
            "code": [f"c'{each}" for each in draws.integers(0, 10**6, count)],
            "price": pa.array([Decimal(int(each)) / 100 for each in draws.integers(-(10**6), 10**6, count)]),
            "cents": draws.integers(0, 10**6, count),
        }
    )


@pytest.mark.parametrize(
    "values, is_recorded, computed",
    [
        ("hour(moment), moment::date, sum(cents)", True, 2),
        ("kind % 2, sum(cents * {n}), max(price * {n}.5), min(cents - {n})", True, 0),
        ("sum(CASE WHEN kind > {n} THEN cents END)", True, 0),
        ("substr(code, 1, 3), strftime(moment, '%Y-%m'), count(*)", False, 2),
        ("CASE WHEN price > 500 THEN 'it''s high' END, sum(CASE WHEN price < -2.5 THEN cents END)", False, 2),
        ("sum(price * (100 - cents)), max(2 - price), min(price * -2), sum(round(price * 1.19, 1))", False, 0),
    ],
)
def test_expressions_of_columns_with_many_values_are_served(empty, values, is_recorded, computed):
    table = events()
    cube = empty.create_cube({"name": "c", "fact": {"name": "t"}})
    cube.build({"t": table})
    first, second = (f"SELECT {values.format(n=n)} FROM t WHERE kind <> {n} GROUP BY ALL" for n in (1, 2))
    empty.query(first)
    advice = cube.advise() if is_recorded else cube.advise([first], history=False)
    formulas = {each.name: each.sql for each in advice.dimensions if each.sql}
    assert len(formulas) == computed and all(f"{name} = {sql}" in repr(advice) for name, sql in formulas.items())
    advice.apply()
    assert cube.model["fact"].get("computed", {}) == formulas
    result = empty.query(second + " ORDER BY ALL")
    with duckdb.connect() as db:
        db.register("t", table)
        assert result.fetchall() == db.execute(second + " ORDER BY ALL").fetchall()
    assert result.plan.rows_read == 0
    assert not cube.advise([second], history=False).dimensions


def test_a_cuboid_that_only_some_segments_picked_is_not_counted_on(empty):
    rows = np.arange(60_000)
    part = rows // 20_000
    cube = empty.create_cube(
        {"name": "c", "fact": {"name": "t", "partition": {"column": "part", "by": 1}}, "dimensions": ["part", "tag"]}
    )
    cube.build({"t": pa.table({"part": part, "tag": np.where(part == 2, rows % 12_000, rows % 5)})})
    sql = "SELECT tag, count(*) FROM t GROUP BY tag"
    assert empty.query(sql).plan.rows_read == 20_000
    cube.advise().apply()
    assert empty.query(sql).plan.rows_read == 0
