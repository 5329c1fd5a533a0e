"""Changing the model of a cube that holds data."""

import json
import threading
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
from shop import FEBRUARY, JANUARY, MARCH, amounts, create, facts, ranges

import libcube
from libcube import ModelError, QueryError, SourceError

ROWS = [(i, JANUARY if i <= 6000 else FEBRUARY, i % 3 + 1, i % 10) for i in range(1, 10_001)]
FEW = [(1, JANUARY, 1, 10), (2, JANUARY, 2, 5), (3, FEBRUARY, 1, 7)]
ITEMS = pa.table({"id": [1, 2], "brand": ["Acme", "Bolt"]})
ITEM = {"name": "items", "on": {"item": "id"}}


def built(store, rows=FEW, top=None, **fact):
    cube = create(store, top, **fact)
    cube.build(facts(*rows) | ({"items": ITEMS} if "lookups" in (top or {}) else {}))
    return cube


def changed(cube, fact=None, **top):
    model = cube.model
    return model | {"fact": model["fact"] | (fact or {})} | top


def answer(store, sql, *, from_cuboids=None):
    result = store.query(sql)
    assert from_cuboids is None or (result.plan.rows_read == 0) == from_cuboids
    return sorted(result.fetchall(), key=repr)


def files(tmp_path):
    return {path.name for path in (tmp_path / "store").glob("*.segment")}


def with_column(tables, name, values):
    return {"orders": tables["orders"].append_column(name, pa.array(values))}


def test_a_measure_and_a_dimension_come_from_the_stored_rows(empty):
    cube = built(empty, ROWS)
    sql = "SELECT is_large, max(amount), count(distinct item) FROM sales GROUP BY 1"
    job = cube.alter(
        changed(
            cube,
            {"computed": {"is_large": "amount > 6"}},
            dimensions=["day", "item", "is_large"],
            measures={"most": "max(amount)", "items": "count(distinct item)"},
            cuboids=[["is_large"]],
        )
    )
    assert answer(empty, sql, from_cuboids=True) == [(False, 6, 3), (True, 9, 3)]
    assert (job.kind, job.summary["rows_read"], job.summary["aggregates_built"]) == ("alter", 0, ["max(amount)"])
    assert "rows_rewritten" not in job.summary
    assert answer(empty, "SELECT sum(amount) FROM sales", from_cuboids=False) == [(45_000,)]
    empty.check()


def test_cuboids_that_stay_are_copied(empty):
    cube = built(empty, ROWS)
    groups = [{"include": ["item", "amount"]}]
    job = cube.alter(changed(cube, dimensions=["amount", "item"], aggregation_groups=groups))
    assert job.summary["cuboids_copied"] == 2  # The one of the item, in each month.
    assert sorted(job.summary["cuboids_built"]) == [["amount"], ["amount", "item"]]
    assert sorted(job.summary["cuboids_dropped"]) == [["day"], ["day", "item"]]
    assert sorted(cuboid.dimensions for cuboid in cube.cuboids()) == [["amount"], ["amount", "item"], ["item"]]
    sql = "SELECT item, sum(amount) FROM sales GROUP BY 1"
    assert answer(empty, sql, from_cuboids=True) == sorted(empty.query(sql, rows_only=True).fetchall())
    empty.check()


def test_a_change_that_no_segment_shows_writes_none(empty, tmp_path):
    cube = built(empty)
    before = files(tmp_path)
    job = cube.alter(changed(cube, {"computed": {"twice": "2 * amount"}}, measures={"mean": "avg(amount)"}))
    assert sorted(job.summary["changed"]) == ["fact.computed", "measures"]
    assert files(tmp_path) == before
    assert answer(empty, "SELECT max(twice), measure(mean) * 3 FROM sales") == [(20, 22.0)]


def test_a_redefined_column_keeps_no_old_cells(empty):
    top = {"dimensions": ["band"], "aggregation_groups": [{"include": ["band"]}]}
    cube = built(empty, ROWS, top, computed={"band": "amount > 4"})
    cube.alter(changed(cube, {"computed": {"band": "amount > 8"}}))
    assert answer(empty, "SELECT band, count(*) FROM sales GROUP BY 1", from_cuboids=True) == [
        (False, 9000),
        (True, 1000),
    ]


def test_a_dry_run_says_what_the_job_then_does(empty, tmp_path):
    cube = built(empty)
    model, before = changed(cube, {"columns": {"amount": "decimal(9,2)"}}), (cube.model, files(tmp_path))
    planned = cube.alter(model, dry_run=True).summary
    assert (cube.model, files(tmp_path)) == before
    assert planned.pop("dry_run") and planned["columns_widened"] == ["orders.amount"]
    assert (planned["segments_rebuilt"], planned["rows_rewritten"]) == (2, 3)
    assert cube.alter(model).summary == planned | {"segments": 2}
    with pytest.raises(ModelError, match='no column "amuont"'):
        cube.alter(changed(cube, measures={"total": "sum(amuont)"}), dry_run=True)
    cube.drop()  # The dry run left no failed job in the way.


def test_a_lookup_comes_and_goes(empty, tmp_path):
    cube = built(empty, ROWS)
    plain = cube.model
    model = changed(cube, lookups=[ITEM], dimensions=["day", "item", "brand"], cuboids=[["brand"]])
    with pytest.raises(SourceError, match='"items" has no "source"'):
        cube.alter(model)
    with pytest.raises(SourceError, match="same key"):
        cube.alter(model, {"items": pa.table({"id": [1, 1], "brand": ["a", "b"]})})
    assert cube.alter(model, {"items": ITEMS}).summary["tables_loaded"] == ["items"]
    counts = [("Acme", 3333), ("Bolt", 3334), (None, 3333)]
    assert answer(empty, "SELECT brand, count(*) FROM sales GROUP BY 1", from_cuboids=True) == counts
    assert answer(empty, "SELECT count(*) FROM orders JOIN items ON item = items.id") == [(6667,)]
    cube.alter(model | {"lookups": [ITEM | {"join": "inner"}]})
    assert answer(empty, "SELECT count(*) FROM sales", from_cuboids=True) == [(6667,)]
    cube.alter(plain)
    assert answer(empty, "SELECT count(*) FROM sales", from_cuboids=True) == [(10_000,)]
    assert len(files(tmp_path)) == 2
    with pytest.raises(QueryError, match="brand"):
        empty.query("SELECT brand FROM sales")


def test_generated_dimensions_take_in_a_new_lookup(empty):
    cube = built(empty, ROWS, {"dimensions": None, "aggregation_groups": None})
    cube.alter(changed(cube, lookups=[ITEM]), {"items": ITEMS})
    assert len(answer(empty, "SELECT day, brand, sum(amount) FROM sales GROUP BY ALL", from_cuboids=True)) == 6


def test_a_new_column_is_filled_by_key(empty):
    cube = built(empty, key=["id"])
    model = changed(cube, measures={"taxes": "sum(tax)"})
    with pytest.raises(ModelError, match='no column "tax"'):
        cube.alter(model)
    job = cube.alter(model, {"orders": pa.table({"tax": [3, 1, 9, 8], "id": [3, 1, 9, None]})})
    assert (job.summary["columns_added"], job.summary["rows_unfilled"]) == (["orders.tax"], {"orders": 1})
    assert answer(empty, "SELECT id, amount, tax FROM sales") == [(1, 10, 1), (2, 5, None), (3, 7, 3)]


def test_the_latest_version_of_a_key_fills_it(empty):
    cube = built(empty, key=["id"], watermark="amount")
    given = pa.table({"id": [1, 1, 1], "amount": [9, 10, 8], "tax": [1, 2, 3]})
    cube.alter(changed(cube, {"columns": {"tax": "int"}}), {"orders": given})
    assert answer(empty, "SELECT tax FROM sales WHERE id = 1") == [(2,)]


def test_without_a_key_equal_rows_pair_off_and_lost_ones_stay(empty, tmp_path):
    source = tmp_path / "orders.csv"
    source.write_text("id,day,item,amount\n1,2026-01-01,1,10\n2,2026-02-01,1,5\n")
    cube = create(empty, source=str(source))
    cube.build()
    cube.append(facts((2, FEBRUARY, 1, 5)))
    source.write_text("id,day,till,item,amount\n2,2026-02-01,a,1,5\n2,2026-02-01,b,1,5\n3,2026-02-01,c,1,1\n")
    cube.alter(changed(cube, dimensions=["day", "item", "till"]))
    assert answer(empty, "SELECT id, till FROM sales") == [(1, None), (2, "a"), (2, "b")]


def test_a_lookup_gains_a_column_and_keeps_its_versions(empty):
    cube = built(empty, top={"lookups": [ITEM | {"history": "as_loaded"}]})
    cube.reload("items", pa.table({"id": [1, 2], "brand": ["Zenith", "Bolt"]}))
    cube.append(facts((4, MARCH, 1, 1)))
    cube.alter(
        changed(cube, cuboids=[["size"]], dimensions=["day", "item", "size"]),
        {"items": pa.table({"id": [1], "size": ["L"]})},
    )
    expected = [(1, "Acme", "L"), (2, "Bolt", None), (3, "Acme", "L"), (4, "Zenith", "L")]
    assert answer(empty, "SELECT id, brand, size FROM sales") == expected


def test_only_a_table_that_the_model_needs_gains_columns(empty, tmp_path):
    source = tmp_path / "items.parquet"
    pyarrow.parquet.write_table(ITEMS, source)
    cube = built(empty, top={"lookups": [ITEM | {"source": str(source)}]})
    pyarrow.parquet.write_table(ITEMS.append_column("size", pa.array(["L", "S"])), source)
    job = cube.alter(changed(cube, measures={"least": "min(size)"}), with_column(facts(*FEW), "tax", [1, 2, 3]))
    assert job.summary["columns_added"] == ["items.size"]
    source.unlink()
    cube.alter(changed(cube, measures={"most": "max(size)"}))
    assert answer(empty, "SELECT measure(most) FROM sales") == [("S",)]


def test_wider_types_keep_values_and_take_finer_ones(empty):
    cube = built(empty, key=["id"])
    cube.alter(changed(cube, {"columns": {"id": "text", "day": "timestamp", "amount": "decimal(9,2)"}}))
    noon = datetime(2026, 2, 1, 12)
    cube.append({"orders": pa.table({"id": ["3"], "day": [noon], "item": [1], "amount": [Decimal("0.25")]})})
    assert amounts(empty) == [10, 5, Decimal("0.25")]
    assert answer(empty, "SELECT min(day), max(day) FROM sales") == [(datetime(2026, 1, 1), noon)]


@pytest.mark.parametrize(
    ("fact", "error", "cause"),
    [
        ({"columns": {"amount": "date"}}, ModelError, '"amount" is stored as int, which cannot be widened to date'),
        ({"columns": {"amount": "decimal(2,1)"}}, SourceError, 'column "amount": cannot cast "10"'),
        ({"columns": {"tax": "int"}}, SourceError, 'table "orders" has no "source" to fill the new column'),
        ({"cleansing": {"not_null": ["amuont"]}}, ModelError, 'no column "amuont"'),
        ({"filter": "amount > 5"}, ModelError, 'another "filter"'),
        ({"key": ["id"]}, ModelError, 'another "key"'),
        ({"watermark": "id"}, ModelError, 'another "watermark"'),
        ({"partition": {"column": "id"}}, ModelError, 'another "partition"'),
    ],
)
def test_what_the_rows_cannot_follow_is_refused(empty, fact, error, cause):
    cube = built(empty)
    before = cube.model
    with pytest.raises(error, match=cause):
        cube.alter(changed(cube, fact))
    assert (cube.model, amounts(empty)) == (before, [10, 5, 7])


def test_a_rebuild_takes_any_model_at_once(empty):
    cube = built(empty)
    model = changed(cube, {"filter": "amount > 5", "key": ["id"]}, lookups=[ITEM])
    with pytest.raises(SourceError):
        cube.alter(model, facts(*FEW), rebuild=True)
    assert cube.alter(model, facts(*FEW) | {"items": ITEMS}, rebuild=True, dry_run=True).summary["rebuild"]
    assert amounts(empty) == [10, 5, 7]
    cube.jobs()[1].resume(facts(*FEW) | {"items": ITEMS})
    assert answer(empty, "SELECT id, brand FROM sales") == [(1, "Acme"), (3, "Acme")]


def test_a_cube_without_facts_takes_any_model_of_its_name(empty):
    cube = create(empty)
    cube.alter(changed(cube, {"watermark": "amount"}))
    cube.update(facts(*FEW))
    cube.delete("true")
    cube.alter(changed(cube, {"watermark": "id"}))
    assert cube.update(facts(*FEW)).rows == 3
    with pytest.raises(ModelError, match='named "other"'):
        cube.alter(changed(cube, name="other"))


def test_what_update_and_batches_remember_outlasts_the_changes(empty):
    cube = built(empty, key=["id"], adjustable=["amount"])
    late = (4, MARCH, 1, 1)
    cube.append(facts(late), "till 7")
    cube.adjust(pa.table({"id": [1], "amount": [100]}))
    source = with_column(facts(*FEW, late), "tax", [1, 2, 3, 4])
    cube.alter(changed(cube, {"columns": {"amount": "decimal(9,1)", "tax": "int"}}), source)
    cube.alter(changed(cube, {"columns": {"amount": "float", "tax": "decimal(9,2)"}}))
    assert cube.update(source).rows == 0
    assert cube.append(with_column(facts(late), "tax", [4]), "till 7").summary["batch_known"]
    cube.append(with_column(facts((5, MARCH, 1, 2)), "tax", [5]), "till 8")
    with pytest.raises(SourceError, match="other rows"):
        cube.append(with_column(facts((5, MARCH, 1, 2)), "tax", [6]), "till 8")
    finer = pa.table({"id": [2], "day": [JANUARY], "item": [2], "amount": [0.5], "tax": [2]})
    assert cube.update({"orders": finer}).rows == 1  # As a decimal(9,1), 0.5 has the word that 5 had.
    assert amounts(empty) == [110, 0.5, 7, 1, 2]


@pytest.mark.parametrize("fact", [{"watermark": "id"}, {"key": ["id"]}], ids=str)
def test_a_deleted_row_stays_away_from_update(empty, fact):
    cube = built(empty, **fact)
    cube.delete("id = 3")
    source = with_column(facts(*FEW, (4, MARCH, 1, 1)), "tax", [1, 2, 3, 4])
    cube.alter(changed(cube, {"columns": {"id": "decimal(9,2)", "tax": "int"}}), source)
    cube.update(source)
    assert amounts(empty) == [10, 5, 1]


def test_keep_changes_as_far_as_the_rows_allow(empty):
    cube = built(empty, ROWS[:5000])
    cube.append(facts(*ROWS[5000:]))
    sql = "SELECT item, sum(amount) FROM sales WHERE day > '2026-01-15' GROUP BY 1"
    expected = answer(empty, sql)
    cube.alter(changed(cube, keep="rows"))
    assert cube.cuboids() == [] and answer(empty, sql, from_cuboids=False) == expected
    assert cube.alter(changed(cube, keep="aggregates")).summary["rows_dropped"] == 10_000
    assert ranges(cube)[-1] == (FEBRUARY, MARCH, 4000)
    cube.alter(changed(cube, dimensions=["item", "day"], aggregation_groups=[], cuboids=[["item", "day"]]))
    assert answer(empty, sql, from_cuboids=True) == expected
    for top in ({"keep": "both"}, {"measures": {"most": "max(amount)"}}, {"dimensions": ["item", "day", "id"]}):
        with pytest.raises(ModelError, match=r"lacks the rows.*rebuild"):
            cube.alter(changed(cube, **top))
    cube.alter(changed(cube, cuboids=[["item"]], measures={}))
    assert answer(empty, "SELECT count(*) FROM sales WHERE item = 1") == [(3333,)]
    with pytest.raises(ModelError, match="no cuboid that a new one could be made from"):
        cube.alter(changed(cube, cuboids=[["day"]]))
    empty.check()


def test_metadata_goes_both_ways(empty, tmp_path):
    source = tmp_path / "orders.csv"
    source.write_text("id,day,item,amount\n1,2026-01-01,1,10\n")
    cube = create(empty, source=str(source))
    cube.build()
    source.write_text("id,day,item,amount,tax\n1,2026-01-01,1,11,2\n")
    cube.alter(changed(cube, keep="metadata", measures={"taxes": "sum(tax)"}))
    assert not files(tmp_path) and answer(empty, "SELECT sum(amount), measure(taxes) FROM sales") == [(11, 2)]
    assert cube.alter(changed(cube, keep="both")).rows == 1
    source.unlink()
    assert amounts(empty) == [11]


def days(end, **more):
    return [{"name": "calendar", "kind": "date", "start": "2026-01-01", "end": end, "on": {"day": "date"}, **more}]


def test_a_table_that_is_defined_otherwise_is_made_again(empty):
    cube = create(empty, {"lookups": days("2026-02-01")})
    cube.build(facts(*FEW))
    cube.alter(changed(cube, lookups=days("2026-03-01")))
    assert answer(empty, "SELECT count(*) FROM orders JOIN calendar ON orders.day = date") == [(3,)]


def test_setting_rows_aside_can_start_later(empty):
    cube = built(empty)
    cube.alter(changed(cube, {"cleansing": {"not_null": ["amount"], "bad_rows": "set_aside"}}))
    cube.append(facts((4, MARCH, 1, None)))
    cube.alter(changed(cube, {"columns": {"id": "text", "tax": "int"}}), with_column(facts(*FEW), "tax", [1, 2, 3]))
    assert answer(empty, "SELECT id, tax, _row FROM orders_set_aside") == [("4", None, 1)]


def test_a_table_guarded_on_deployment_stays_as_it_is(empty):
    def goals(rows, **more):
        return [{"name": "goals", "kind": "custom", "columns": {"goal": "int"}, "rows": rows, **more}]

    cube = built(empty, top={"tables": goals([[1]], guard="deployment")})
    job = cube.alter(changed(cube, tables=goals([["2.5"]], guard="deployment", columns={"goal": "float"}), measures={}))
    assert (job.summary["changed"], job.summary["tables_guarded"]) == (["measures"], ["goals"])
    assert answer(empty, "SELECT * FROM goals") == [(1,)]
    with pytest.raises(ModelError, match='"goals" has "guard": "deployment"'):
        cube.alter(changed(cube, tables=[]))
    with pytest.raises(ModelError, match='"goals" has "guard": "execution"'):
        cube.alter(changed(cube, tables=goals([[2]], guard="execution")))
    cube.alter(changed(cube, tables=goals([[2]])))
    assert answer(empty, "SELECT * FROM goals") == [(2,)]


def test_a_guarded_lookup_gains_no_column(empty):
    cube = built(empty, top={"lookups": [ITEM | {"guard": ["deployment", "execution"]}]})
    assert cube.model["lookups"][0]["guard"] == ["execution", "deployment"]
    with pytest.raises(ModelError, match='no column "size"'):
        cube.alter(changed(cube, measures={"least": "min(size)"}), {"items": pa.table({"id": [1], "size": ["L"]})})


def test_answers_are_right_at_every_step(empty, tmp_path):
    cube = built(empty, ROWS)
    sql = "SELECT item, sum(amount), max(amount) FROM sales GROUP BY 1"
    expected, seen, done = answer(empty, sql), [], threading.Event()

    def ask():
        with libcube.open(tmp_path / "store", result_cache=0) as other:
            while not done.is_set() or not seen:
                seen.append(answer(other, sql))

    asker = threading.Thread(target=ask)
    asker.start()
    try:
        for measure in ("max(amount)", "min(id)", "sum(amount)"):
            model = changed(cube, measures={"one": measure}, dimensions=cube.model["dimensions"][::-1])
            cube.alter(model, progress=lambda _: seen.append(answer(empty, sql)))
    finally:
        done.set()
        asker.join()
    assert len(seen) > 3 and all(each == expected for each in seen)


def test_a_damaged_segment_is_not_copied(empty, tmp_path):
    cube = built(empty, ROWS)
    for path in (tmp_path / "store").glob("*.segment"):
        path.chmod(0o644)
        with path.open("r+b") as file:
            file.seek(100)
            file.write(b"damage")
    with pytest.raises(libcube.StoreError, match="checksum"):
        cube.alter(changed(cube, dimensions=["day", "item", "amount"]))


def test_a_model_file_can_be_given(empty, tmp_path):
    cube = built(empty)
    (tmp_path / "items.csv").write_text("id,brand\n1,Acme\n")
    (tmp_path / "sales.json").write_text(json.dumps(changed(cube, lookups=[ITEM | {"source": "items.csv"}])))
    cube.alter(tmp_path / "sales.json")
    assert answer(empty, "SELECT max(day) FROM sales WHERE brand = 'Acme'") == [(date(2026, 2, 1),)]


@pytest.mark.parametrize("kind", ["append", "build"])
def test_a_load_can_add_what_is_recommended(empty, kind):
    many = [(i, JANUARY, i % 3, i % 10) for i in range(100_000)]
    cube = built(empty, many, {"dimensions": None, "aggregation_groups": None}, key=["id"])
    sql = "SELECT amount, max(id) FROM sales WHERE item = 1 GROUP BY 1"
    answer(empty, sql, from_cuboids=False)
    before = [cuboid.dimensions for cuboid in cube.cuboids()]
    load, later = getattr(cube, kind), facts(*((i + 100_000, FEBRUARY, *rest) for i, _, *rest in many))
    load(later)
    expected = answer(empty, sql, from_cuboids=False)
    assert "cuboids" in load(later, add_recommended=True).summary["changed"]
    assert answer(empty, sql, from_cuboids=True) == expected
    assert kind == "build" or before[0] in [cuboid.dimensions for cuboid in cube.cuboids()]
    assert "changed" not in load(later, add_recommended=True).summary


def test_picked_cuboids_stay_until_there_is_reason_to_pick_again(empty):
    cube = built(empty, ROWS, {"aggregation_groups": None})
    picked = sorted(cuboid.dimensions for cuboid in cube.cuboids())
    job = cube.alter(changed(cube, dimensions=["day", "item", "id"], cuboids=[["id"]]))
    assert job.summary["picks"] == "kept" and job.summary["cuboids_copied"] > 0
    assert sorted(cuboid.dimensions for cuboid in cube.cuboids()) == sorted([*picked, ["id"]])
    cube.alter(changed(cube, cuboids=None))
    assert sorted(cuboid.dimensions for cuboid in cube.cuboids()) == picked
    assert cube.alter(changed(cube, budget=0)).summary["picks"] == "made again" and cube.cuboids() == []


def test_the_update_that_fills_a_row_leaves_it_its_adjustments_and_its_match(empty):
    lookups = {"lookups": [ITEM | {"history": "as_loaded"}]}
    cube = built(empty, top=lookups, key=["id"], adjustable=["amount"])
    cube.adjust(pa.table({"id": [1, 2, 3], "amount": [100, 100, 100]}))
    cube.reload("items", pa.table({"id": [1, 2], "brand": ["Zenith", "Zenith"]}))
    cube.alter(changed(cube, {"columns": {"tax": "int"}}), {"orders": pa.table({"id": [2], "tax": [2]})})
    cube.alter(changed(cube, {"columns": {"tax": "int", "till": "text"}, "optional": ["till"]}))
    source = with_column(facts(*FEW[:2], (3, FEBRUARY, 1, 8)), "tax", [1, 2, 3])
    source = with_column(source, "till", ["a", "b", "c"])
    assert [cube.update(source).rows for _ in range(2)] == [3, 0]
    assert answer(empty, "SELECT orders.id, amount, tax, till, brand FROM sales") == [
        (1, 110, 1, "a", "Acme"),
        (2, 105, 2, "b", "Bolt"),
        (3, 8, 3, "c", "Zenith"),
    ]
    assert answer(empty, "SELECT sum(amount) FROM sales") == [(223,)]


def test_cuboids_are_picked_again_for_what_they_cannot_take_in(empty):
    cube = built(empty, ROWS, {"aggregation_groups": None, "measures": {"n": "count(distinct amount)"}})
    other_measure = changed(cube, measures={"n": "count(distinct id % 2)"})
    counted_as_dimension = changed(cube, dimensions=["day", "item", "amount"])
    for model in (other_measure, counted_as_dimension):
        assert cube.alter(model, dry_run=True).summary["picks"] == "made again"
