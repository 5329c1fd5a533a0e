"""A store in catalog format 1, as version 0.1.0 wrote it. Running this file with that version makes the archive."""

import shutil
import tempfile
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

import libcube

ARCHIVE = Path(__file__).with_name("format_1.zip")
MODEL = {
    "name": "sales",
    "fact": {"name": "orders", "partition": {"column": "the_date", "by": "month"}},
    "lookups": [
        {"name": "calendar", "on": {"orders.day_id": "id"}},
        {"name": "item", "on": {"orders.item_id": "id"}, "history": "as_loaded"},
        {"name": "shop", "on": {"orders.shop_id": "id"}},
    ],
    "dimensions": ["the_date", "brand", "town", "paid"],
    "measures": {"revenue": "sum(price)", "mean": "avg(weight)", "last": "max(moment)", "n": "count(distinct buyer)"},
    "aggregation_groups": [{"include": ["brand", "town", "paid"]}],
}
QUERIES = [
    "SELECT day_id, paid, units, weight, price, buyer, due, moment, the_date, brand, town FROM sales",
    "SELECT brand, town, sum(price), avg(weight), max(moment), count(distinct buyer) FROM sales GROUP BY 1, 2",
    "SELECT paid, count(*), count(distinct buyer) FROM sales GROUP BY 1",
    "SELECT town, sum(units) FROM sales WHERE the_date >= DATE '2026-02-01' GROUP BY 1",
]


def orders(numbers):
    def column(value, null_every):
        return [None if number % null_every == 0 else value(number) for number in numbers]

    return pa.table(
        {
            "day_id": [number % 7 for number in numbers],
            "item_id": [number % 4 for number in numbers],
            "shop_id": [f"s{number % 3}" for number in numbers],
            "paid": column(lambda number: number % 5 < 3, 11),
            "units": column(lambda number: number - 50, 13),
            "weight": column(lambda number: number / 8, 17),
            "price": pa.array(column(lambda number: Decimal(number * 37).scaleb(-2), 19), pa.decimal128(9, 2)),
            "buyer": column(lambda number: f"büyer {number % 23}", 29),
            "due": column(lambda number: date(2026, 1, 1) + timedelta(number), 31),
            "moment": column(lambda number: datetime(2026, 1, 1) + timedelta(microseconds=number**5), 37),
        }
    )


TABLES = {
    "orders": orders(range(1, 200)),
    "calendar": pa.table({"id": range(6), "the_date": [date(2026, 1, 1) + timedelta(10 * i) for i in range(6)]}),
    "item": pa.table({"id": [0, 1, 2], "brand": ["acme", "bolt", None]}),
    "shop": pa.table({"id": ["s0", "s1"], "town": ["Oulu", "Nara"]}),
}


def flat_view(tables):
    with duckdb.connect() as db:
        for name, table in tables.items():
            db.register(name, table)
        return db.sql(
            "SELECT orders.*, the_date, brand, town FROM orders LEFT JOIN calendar ON day_id = calendar.id "
            "LEFT JOIN item ON item_id = item.id LEFT JOIN shop ON shop_id = shop.id"
        ).to_arrow_table()


def assert_holds(store, *views):
    with duckdb.connect() as db:
        db.register("sales", pa.concat_tables(views))
        for sql in QUERIES:
            for rows_only in (False, True):
                assert Counter(store.query(sql, rows_only=rows_only)) == Counter(db.sql(sql).fetchall()), sql
    store.check()


@pytest.fixture
def path(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path / "store")
    return tmp_path / "store"


@pytest.mark.parametrize("read_only", [True, False])
def test_it_opens_with_the_same_answers(path, read_only):
    with libcube.open(path, read_only=read_only) as store:
        assert_holds(store, flat_view(TABLES))
        assert store.query(QUERIES[1]).plan.rows_read == 0
        cube = store.cube("sales")
        assert cube.enabled
        assert {segment.start for segment in cube.segments()} == {date(2026, 1, 1), date(2026, 2, 1), None}
        assert [(job.kind, job.state, job.rows) for job in cube.jobs()] == [("build", "done", 199)]


def test_it_takes_an_append_and_changed_lookups(path):
    more = orders(range(200, 260))
    shop = pa.table({"id": ["s0", "s1", "s2"], "town": ["Oulu", "Lima", "Cork"]})
    item = pa.table({"id": [0, 1, 2, 3], "brand": ["zenith", "bolt", "orbit", "late"]})
    first_matches = pa.concat_tables([TABLES["item"], item.slice(3)])
    views = (
        flat_view(TABLES | {"item": first_matches, "shop": shop}),
        flat_view(TABLES | {"orders": more, "item": item, "shop": shop}),
    )
    with libcube.open(path, read_only=True) as reader, libcube.open(path) as store:
        assert_holds(reader, flat_view(TABLES))
        cube = store.cube("sales")
        cube.append({"orders": more, "item": item})
        cube.reload("shop", shop)
        assert_holds(reader, *views)
        cube.merge()
    with libcube.open(path) as store:
        assert_holds(store, *views)


def test_its_rows_keep_their_partition_values(path):
    with libcube.open(path) as store:
        cube = store.cube("sales")
        cube.reload("calendar", pa.table({"id": range(7), "the_date": [date(2026, 5, 1)] * 7}))
        cube.delete("day_id = 0")
        store.vacuum()
        rows = Counter()
        for segment in cube.segments():
            rows[segment.start] += segment.rows
        days = Counter(TABLES["orders"]["day_id"].to_pylist())
        january, february = days[1] + days[2] + days[3], days[4] + days[5]
        assert rows == {date(2026, 1, 1): january, date(2026, 2, 1): february, None: days[6]}
        assert store.query("SELECT count(*) FROM sales WHERE the_date = '2026-05-01'").fetchall() == [(rows.total(),)]


def test_its_backup_opens(path, tmp_path):
    with libcube.open(path, read_only=True) as store:
        store.backup(tmp_path / "copy")
    with libcube.open(tmp_path / "copy") as store:
        assert_holds(store, flat_view(TABLES))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with libcube.open(folder) as new_store:
            new_store.create_cube(MODEL).build(TABLES)
        shutil.make_archive(ARCHIVE.with_suffix(""), "zip", folder)
