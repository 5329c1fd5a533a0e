"""append, refresh, adjust and delete, with their keys, batches and partitions."""

import hashlib
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
from shop import APRIL, FEBRUARY, JANUARY, MARCH, amounts, create, facts, ranges

import libcube

ROWS = facts((1, JANUARY, 1, 10), (2, date(2026, 1, 31), 2, 20), (3, FEBRUARY, 1, 30), (4, None, 2, 40))


def built(store, top=None, **fact):
    cube = create(store, top, **fact)
    cube.build(ROWS)
    return cube


def test_append_adds_late_rows(empty):
    cube = built(empty)
    job = cube.append(facts((5, JANUARY, 1, 50), (6, MARCH, 3, 60)))
    assert (job.kind, job.state, job.rows) == ("append", "done", 2)
    assert job.summary == {"rows_read": 2, "rows_left_out": 0, "segments": 1, "unmatched": {}}
    assert amounts(empty) == [10, 20, 30, 40, 50, 60]


@pytest.mark.parametrize("load", ["append", "update", "refresh"])
def test_any_load_can_be_the_first(empty, load):
    getattr(create(empty, key=["id"]), load)(tables=ROWS)
    assert amounts(empty) == [10, 20, 30, 40]


def test_a_batch_loads_once(empty):
    cube = built(empty)
    batch = facts((5, MARCH, 1, 50))
    assert cube.append(batch, "monday").rows == 1
    again = cube.append(batch, "monday")
    assert (again.rows, again.summary["batch_known"]) == (0, True)
    with pytest.raises(libcube.SourceError, match="monday"):
        cube.append(facts((5, MARCH, 1, 51)), "monday")
    assert amounts(empty) == [10, 20, 30, 40, 50]


def test_build_and_purge_forget_the_batches(empty):
    cube = built(empty)
    for forget in (lambda: cube.build(ROWS), cube.purge, cube.purge):
        assert cube.append(facts((5, MARCH, 1, 50)), batch_id=MARCH).rows == 1
        forget()


def test_later_loads_find_columns_by_name(empty):
    cube = built(empty)
    shuffled = pa.table({"AMOUNT": pa.array([50], pa.int8()), "note": ["x"], "item": [1], "day": [MARCH], "id": [5]})
    assert cube.append({"orders": shuffled}).summary["ignored_columns"] == ["orders.note"]
    with pytest.raises(libcube.SourceError, match="item"):
        cube.append({"orders": shuffled.drop_columns("item")})
    with pytest.raises(libcube.SourceError, match="amount"):
        cube.append({"orders": pa.table({"id": [6], "day": [MARCH], "item": [1], "amount": [0.5]})})
    assert amounts(empty) == [10, 20, 30, 40, 50]


def test_a_column_of_nulls_takes_the_first_type_that_comes(empty):
    cube = create(empty)
    cube.build({"orders": ROWS["orders"].append_column("note", pa.nulls(4))})
    cube.append({"orders": facts((5, JANUARY, 1, 50))["orders"].append_column("note", pa.array(["late"]))})
    for _ in range(2):
        assert empty.query("SELECT note, count(*) FROM sales GROUP BY 1 ORDER BY 1").fetchall() == [
            ("late", 1),
            (None, 4),
        ]
        cube.merge()


def test_a_known_key_replaces_its_row_anywhere(empty):
    cube = built(empty, key=["id"], filter="amount > 0")
    job = cube.append(facts((1, MARCH, 1, 11), (2, JANUARY, 2, 0), (4, APRIL, 2, 44)))
    assert (job.rows, job.summary["rows_left_out"], job.summary["rows_replaced"]) == (2, 1, 3)
    assert amounts(empty) == [11, 30, 44]
    assert empty.query("SELECT min(day), count(distinct day) FROM sales").fetchall() == [(FEBRUARY, 3)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [([(77, MARCH, 1, 1), (77, APRIL, 1, 2)], "77"), ([(None, MARCH, 1, 1)], "NULL")],
    ids=["twice", "null"],
)
@pytest.mark.parametrize("load", ["build", "append", "update"])
def test_bad_keys_are_refused(empty, load, rows, message):
    cube = built(empty, key=["id"])
    with pytest.raises(libcube.SourceError, match=message):
        getattr(cube, load)(facts(*rows))
    assert amounts(empty) == [10, 20, 30, 40]


def test_the_greatest_watermark_wins(empty):
    cube = built(empty, key=["id"], watermark="item")
    cube.append(facts((1, MARCH, 3, 13), (1, MARCH, 2, 12), (2, MARCH, 1, 21), (3, MARCH, 1, 31)))
    assert amounts(empty) == [13, 20, 31, 40]
    with pytest.raises(libcube.SourceError, match="NULL"):
        cube.append(facts((5, MARCH, None, 50)))


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (date(2026, 1, 15), MARCH),
        ("2026-01-15", "2026-03-01"),
        (datetime(2026, 1, 15), datetime(2026, 3, 1, 2, tzinfo=timezone(timedelta(hours=2)))),
    ],
)
def test_refresh_replaces_part_of_a_segment(empty, start, end):
    cube = built(empty)
    job = cube.refresh(start, end, facts((5, JANUARY, 1, 50), (6, date(2026, 1, 15), 1, 60), (7, MARCH, 1, 70)))
    assert (job.kind, job.rows) == ("refresh", 1)
    assert amounts(empty) == [10, 40, 60]


def test_refresh_takes_open_ranges_and_fills_new_ones(empty):
    cube = built(empty)
    source = facts((5, JANUARY, 1, 50), (6, APRIL, 1, 60))
    cube.refresh(MARCH, tables=source)
    assert amounts(empty) == [10, 20, 30, 40, 60]
    cube.refresh(end=FEBRUARY, tables=source)
    assert amounts(empty) == [30, 40, 50, 60]


def test_refresh_refusals(empty):
    cube = built(empty)
    with pytest.raises(libcube.SourceError, match="delete"):
        cube.refresh(JANUARY, FEBRUARY, facts((5, MARCH, 1, 50)))
    with pytest.raises(libcube.QueryError, match="soon"):
        cube.refresh("soon", None, ROWS)
    with pytest.raises(libcube.QueryError, match="later end"):
        cube.refresh(FEBRUARY, JANUARY, ROWS)
    with pytest.raises(TypeError, match="start"):
        cube.refresh(ROWS)
    assert amounts(empty) == [10, 20, 30, 40]


def test_a_refreshed_row_that_is_left_out_removes_its_old_one_outside_the_range(empty):
    cube = built(empty, key=["id"], filter="amount > 0")
    cube.refresh(MARCH, APRIL, facts((1, MARCH, 1, 0), (5, MARCH, 1, 50)))
    assert amounts(empty) == [20, 30, 40, 50]


def test_a_range_needs_a_partition(empty):
    with pytest.raises(libcube.Error, match="partition"):
        built(empty, partition=None).refresh(JANUARY, FEBRUARY, ROWS)


@pytest.mark.parametrize(
    ("partition", "values", "bounds"),
    [
        ({"format": "%Y%m%d", "by": "month"}, [20260131, 20260201, 20260228], (JANUARY, FEBRUARY, MARCH)),
        ({"format": "%d.%m.%Y", "by": "month"}, ["31.01.2026", "01.02.2026", "28.02.2026"], (JANUARY, FEBRUARY, MARCH)),
        ({"by": 100}, [-1, 0, 99], (-100, 0, 100)),
    ],
)
def test_partitions_on_text_and_integers(empty, partition, values, bounds):
    def load(*columns):
        return {"orders": pa.table([*columns, [1] * len(columns[0])], ["id", "day", "amount", "item"])}

    cube = create(empty, partition={"column": "day", **partition})
    cube.build(load([1, 2, 3], values, [10, 20, 30]))
    assert ranges(cube) == [(*bounds[:2], 1), (*bounds[1:], 2)]
    cube.refresh(*bounds[1:], load([4, 5], values[:2], [40, 50]))
    assert amounts(empty) == [10, 50]


def test_adjust_acts_as_an_update(empty):
    cube = built(
        empty, {"measures": {"most": "max(twice)"}}, key=["id"], adjustable=["amount"], computed={"twice": "2 * amount"}
    )
    job = cube.adjust(pa.table({"amount": [-35, 1, 2], "id": [4, 1, 1]}), "refunds")
    assert (job.kind, job.summary["amounts"]) == ("adjust", {"amount": -32})
    assert cube.adjust(pa.table({"amount": [-35, 1, 2], "id": [4, 1, 1]}), "refunds").summary["batch_known"]
    assert amounts(empty) == [13, 20, 30, 5]
    assert empty.query("SELECT measure(most) FROM sales").fetchall() == [(60,)]
    cube.adjust(pa.table({"id": [2], "amount": pa.array([None], pa.int64())}))
    cube.append(facts((1, JANUARY, 1, 10)))
    assert amounts(empty) == [10, None, 30, 5]


def test_adjustments_rewrite_no_loaded_segment(empty):
    cube = create(empty, key=["id"], adjustable=["amount"])
    for first, end in pairwise([0, 20, 40, 60, 130, 400]):
        cube.append(facts(*((number, JANUARY, 1, 0) for number in range(first, end))))
    files = set(Path(empty.path).glob("*.segment"))
    assert len(files) == 5
    for first in range(60, 120, 4):
        cube.adjust(pa.table({"id": range(first, first + 4), "amount": [1] * 4}))
    assert files < set(Path(empty.path).glob("*.segment"))
    assert amounts(empty) == [0] * 60 + [1] * 60 + [0] * 280


def test_adjust_takes_a_file_of_decimals(empty, tmp_path):
    cube = built(empty, key=["id"], adjustable=["amount"], columns={"amount": "decimal(9,2)"})
    (tmp_path / "refunds.csv").write_text("id,amount\n1,-0.1\n2,-0.25\n")
    assert cube.adjust(tmp_path / "refunds.csv").summary["amounts"] == {"amount": "-0.35"}
    assert amounts(empty) == [Decimal("9.90"), Decimal("19.75"), 30, 40]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"id": [1, 99], "amount": [1, 1]}, "99"),
        ({"id": [1], "amount": [1], "item": [1]}, "item"),
        ({"amount": [1]}, "id"),
        ({"id": [1]}, "amount"),
        ({"id": [1], "amount": [0.5]}, "amount"),
        ({"id": [1], "amount": [2**63 - 1]}, "amount"),
    ],
)
def test_adjust_refusals(empty, columns, message):
    cube = built(empty, key=["id"], adjustable=["amount"])
    with pytest.raises(libcube.Error, match=message):
        cube.adjust(pa.table(columns))
    assert amounts(empty) == [10, 20, 30, 40]


def test_adjust_needs_adjustable_columns(empty):
    with pytest.raises(libcube.Error, match="adjustable"):
        built(empty, key=["id"]).adjust(pa.table({"id": [1], "amount": [1]}))


def test_delete(empty):
    cube = built(empty)
    job = cube.delete("day < ? AND amount > ?", [MARCH, Decimal("15.5")])
    assert (job.kind, job.rows) == ("delete", 2)
    assert amounts(empty) == [10, 40]
    assert [rows for *_, rows in ranges(cube)] == [1, 1]
    assert cube.delete("day IS NULL AND false").rows == 0


def test_a_sum_is_null_once_only_nulls_are_left(empty):
    cube = create(empty)
    cube.build(
        facts(*((number, JANUARY, 1, 1) for number in range(100)), (100, JANUARY, 2, 5), (101, JANUARY, 2, None))
    )
    cube.delete("id = 100")
    assert sorted(empty.query("SELECT item, sum(amount) FROM sales GROUP BY item")) == [(1, 100), (2, None)]


@pytest.mark.parametrize(
    ("where", "params", "message"),
    [
        ("amont > 1", None, "amount"),
        ("id = ?", [], "parameter"),
        ("sum(id) > 1", None, "sum|aggregate"),
        ("", None, "."),
    ],
)
def test_delete_refusals(empty, where, params, message):
    cube = built(empty)
    with pytest.raises(libcube.QueryError, match=message):
        cube.delete(where, params)
    with pytest.raises(TypeError):
        cube.delete("id = ?", "1")
    with pytest.raises(TypeError):
        cube.delete(None)
    assert amounts(empty) == [10, 20, 30, 40]


@pytest.mark.parametrize("key", [None, ["id"], ["secret"]])
def test_vacuum_removes_the_bytes_of_deleted_rows(empty, tmp_path, key):
    """The texts have nothing in common, so that compression leaves them as they are."""
    secrets = [hashlib.sha256(bytes([seed])).hexdigest()[:24] for seed in range(4)]

    def is_stored(text):
        return any(text.encode() in path.read_bytes() for path in (tmp_path / "store").rglob("*") if path.is_file())

    cube = create(empty, {"dimensions": ["secret"], "aggregation_groups": [{"include": ["secret"]}]}, key=key)
    cube.build({"orders": ROWS["orders"].append_column("secret", pa.array(secrets))})
    assert is_stored(secrets[1])
    cube.delete("secret = ?", [secrets[1]])
    empty.vacuum()
    assert not is_stored(secrets[1])
    assert amounts(empty) == [10, 30, 40]


def test_parquet_sources_of_the_model_serve_every_load(empty, tmp_path):
    def write(rows, brand):
        pyarrow.parquet.write_table(facts(*rows)["orders"], tmp_path / "orders.parquet")
        pyarrow.parquet.write_table(pa.table({"code": [1], "brand": [brand]}), tmp_path / "items.parquet")

    def brands():
        return empty.query("SELECT brand, sum(amount) FROM sales GROUP BY 1").fetchall()

    lookup = {"name": "goods", "table": "items", "source": tmp_path / "items.parquet", "on": {"orders.item": "code"}}
    cube = create(empty, {"lookups": [lookup]}, source=tmp_path / "orders.parquet", key=["id"])
    for number, load in enumerate([cube.append, cube.update, lambda: cube.refresh(MARCH)], 1):
        write([(number, date(2026, number, 1), 1, 1)], f"brand {number}")
        load()
        assert brands() == [(f"brand {number}", number)]
    write([], "last")
    cube.reload("GOODS")
    assert brands() == [("last", 3)]


def test_an_empty_first_load_of_a_partition_on_integers(empty):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "partition": {"column": "n", "start": 100}}})
    cube.append({"t": pa.table({"n": pa.nulls(0)})})
    assert cube.append({"t": pa.table({"n": [99, 100]})}).rows == 1


def test_loads_by_a_text_key_stay_within_the_memory_limit(tmp_path):
    def rows(first):
        codes = [f"the order with the number {number}" for number in range(first, first + 90_000)]
        return {"t": pa.Table.from_batches(pa.table({"code": codes, "n": [1] * len(codes)}).to_batches(50_000))}

    with libcube.open(tmp_path / "small", memory_limit=16 << 20) as store:
        cube = store.create_cube({"name": "c", "fact": {"name": "t", "key": ["code"]}})
        cube.build(rows(0))
        assert cube.append(rows(45_000)).summary["rows_replaced"] == 45_000
        assert store.query("SELECT sum(n) FROM c").fetchall() == [(135_000,)]
