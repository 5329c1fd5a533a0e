"""A store in catalog format 2, with all that later versions must read alike: digests, keys, versions and the parts of
measures. Running this file makes the archive, which must not be made again."""

import shutil
import tempfile
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import libcube

ARCHIVE = Path(__file__).with_name("format_2.zip")
MEASURES = [
    "avg(price)",
    "max(code)",
    "bool_or(paid)",
    "sum(units) FILTER (WHERE paid)",
    "count(DISTINCT units, paid)",
    "approx_count_distinct(code)",
    "approx_quantile(weight, 0.5)",
    "var_samp(units)",
    "corr(units, weight)",
    "arg_max(code, weight)",
    "last_sum(units, day)",
]
MODEL = {
    "name": "sales",
    "fact": {
        "name": "orders",
        "key": ["code", "day"],
        "watermark": "moment",
        "adjustable": ["price"],
        "partition": {"column": "day", "by": "month"},
    },
    "lookups": [{"name": "item", "on": {"orders.item_id": "id"}, "history": "as_loaded"}],
    "dimensions": ["brand"],
    "measures": {f"m{number}": sql for number, sql in enumerate(MEASURES)},
    "aggregation_groups": [{"include": ["brand"]}],
}


def orders(numbers):
    return {
        "orders": pa.table(
            {
                "code": [f"order {number}" * (1 + number % 3) for number in numbers],
                "day": [date(2026, 1, 1) + timedelta(number // 2) for number in numbers],
                "moment": [datetime(2026, 1, 1) + timedelta(hours=number) for number in numbers],
                "item_id": [number % 2 for number in numbers],
                "paid": [None if number % 7 == 0 else number % 3 == 0 for number in numbers],
                "units": [number % 11 for number in numbers],
                "weight": [number / 8 for number in numbers],
                "price": pa.array([Decimal("1.25")] * len(numbers), pa.decimal128(9, 2)),
            }
        )
    }


def make(store):
    """February's segment has no dead row."""
    cube = store.create_cube(MODEL)
    cube.build(orders(range(100)) | {"item": pa.table({"id": [0, 1], "brand": ["acme", "bolt"]})})
    cube.append(orders(range(100, 104)) | {"item": pa.table({"id": [0], "brand": ["zenith"]})}, batch_id="first")
    cube.adjust(orders([1])["orders"].select(["code", "day", "price"]))
    cube.delete("code = 'order 3'")


@pytest.fixture
def old(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path / "old")
    with libcube.open(tmp_path / "old") as store:
        yield store


def totals(store):
    return store.query("SELECT brand, count(*), sum(price) FROM sales GROUP BY 1 ORDER BY 1").fetchall()


HELD = [("acme", 50, Decimal("62.50")), ("bolt", 51, Decimal("65.00")), ("zenith", 2, Decimal("2.50"))]


@pytest.mark.parametrize("measure", MEASURES)
def test_its_cuboids_agree_with_its_rows(old, measure):
    sql = f"SELECT {measure} FROM sales GROUP BY brand ORDER BY brand"
    result = old.query(sql)
    assert result.plan.cells_read
    assert [value for (value,) in result] == pytest.approx([value for (value,) in old.query(sql, rows_only=True)])


def test_it_knows_what_it_loaded(old):
    cube = old.cube("sales")
    old.check()
    assert totals(old) == HELD
    assert cube.append(orders(range(100, 104)), batch_id="first").summary["batch_known"]
    assert cube.update(orders([1, 2, 99, 103]), since="2026-01-01").rows == 0
    assert totals(old) == HELD
    assert cube.append(orders([1, 2])).summary["rows_replaced"] == 2
    cube.merge()
    assert totals(old) == [
        ("acme", 49, Decimal("61.25")),
        ("bolt", 51, Decimal("63.75")),
        ("zenith", 3, Decimal("3.75")),
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with libcube.open(folder) as new_store:
            make(new_store)
        shutil.make_archive(ARCHIVE.with_suffix(""), "zip", folder)
