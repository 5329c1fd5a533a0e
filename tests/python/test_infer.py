"""Drafting a model. Every draft here is also built."""

import csv
import json
import os
import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import libcube

COMMAND = os.environ.get("CUBE_COMMAND", "cube")
if os.sep in COMMAND:
    COMMAND = os.path.abspath(COMMAND)

FACTS = 3000
DAYS = [date(2025, 1, 1) + timedelta(offset) for offset in range(500)]


def drawn(values, count=FACTS, seed=1):
    return random.Random(seed).choices(list(values), k=count)


def money(count=FACTS):
    return [Decimal(cents).scaleb(-2) for cents in drawn(range(100, 9000), count)]


def snowflake():
    """Each table is a dict of columns. Every key counts from 1, so any of them holds the others' values."""
    products, shops = range(1, 121), range(1, 41)
    return {
        "sales": {
            "sale_id": list(range(1, FACTS + 1)),
            "time_id": drawn(range(1, 201), seed=2),
            "product_id": drawn(products, seed=3),
            "shop_id": drawn(shops, seed=4),
            "promotion_id": drawn(range(1, 9), seed=5),
            "channel": drawn(["web", "till"], seed=6),
            "receipt": [f"R-{row}" for row in range(FACTS)],
            "zip": drawn(range(10000, 99999), seed=7),
            "quantity": drawn(range(1, 6), seed=8),
            "unit_price": money(),
            "revenue": money(),
        },
        "dim_time": {
            "time_id": list(range(1, len(DAYS) + 1)),
            "the_date": DAYS,
            "yr": [day.year for day in DAYS],
            "q": [f"Q{(day.month + 2) // 3}" for day in DAYS],
            "month": [day.month for day in DAYS],
        },
        "products": {
            "id": list(products),
            "name": [f"product {each}" for each in products],
            "group_id": [each % 12 + 1 for each in products],
            "list_price": money(len(products)),
        },
        "groups": {
            "id": list(range(1, 13)),
            "category": [f"category {each}" for each in range(12)],
            "family": [f"family {each // 4}" for each in range(12)],
        },
        "shops": {
            "shop_id": list(shops),
            "city": [f"city {each % 20}" for each in shops],
            "country": [f"country {each % 4}" for each in shops],
            "phone": [f"555-{each}" for each in shops],
        },
    }


def write(folder, tables, header=True, **dialect):
    folder.mkdir(exist_ok=True)
    for name, columns in tables.items():
        with open(folder / f"{name}.csv", "w", newline="") as file:
            rows = zip(*columns.values(), strict=True)
            csv.writer(file, **dialect).writerows([list(columns), *rows] if header else rows)
    return folder


@pytest.fixture
def store(tmp_path):
    with libcube.open(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def draft(store):
    """Drafts from a path, or from dicts of columns or frames, and builds the draft."""

    def run(given, **options):
        if isinstance(given, dict):
            given = {name: pa.table(each) if isinstance(each, dict) else each for name, each in given.items()}
        model = libcube.infer_model(given, **options)
        for cube in store.cubes():
            cube.drop()
        store.create_cube(model).build(model.tables)
        return model

    return run


def joins(model):
    return {lookup["name"]: lookup["on"] for lookup in model.get("lookups", [])}


def says(model, *parts):
    return any(all(part in note for part in parts) for note in model.notes)


@pytest.mark.parametrize("from_files", [True, False])
def test_a_snowflake(draft, store, tmp_path, from_files):
    tables = snowflake()
    model = draft(write(tmp_path / "exports", tables) if from_files else tables)
    assert joins(model) == {
        "dim_time": {"sales.time_id": "time_id"},
        "products": {"sales.product_id": "id"},
        "shops": {"sales.shop_id": "shop_id"},
        "groups": {"products.group_id": "id"},
    }
    assert model["fact"]["key"] == ["sale_id"]
    assert model["fact"]["partition"] == {"column": "the_date", "by": "year"}
    assert model["fact"]["columns"]["quantity"] == "int"
    assert list(model["measures"].values()) == ["sum(quantity)", "avg(unit_price)", "sum(revenue)"]
    assert model["hierarchies"] == {
        "time": ["yr", "q", "month", "the_date"],
        "products": ["family", "category", "products.name"],
        "shops": ["country", "city"],
    }
    levels = {level for hierarchy in model["hierarchies"].values() for level in hierarchy}
    assert set(model["dimensions"]) - levels == {"promotion_id", "channel"}
    result = store.query("SELECT count(*), sum(revenue) FROM sales WHERE yr = 2025 AND category IS NOT NULL")
    assert result.fetchall() == [(FACTS, sum(tables["sales"]["revenue"]))]
    assert result.plan.rows_read == 0


def test_other_tables_are_accounted_for(draft):
    tables = snowflake()
    tables["sales_old"] = {name: values[:100] for name, values in tables["sales"].items()}
    tables["by_month"] = {"month": list(range(1, 13)), "revenue": money(12), "quantity": list(range(12))}
    tables["stock"] = {"product_id": drawn(range(1, 121), 200), "units": drawn(range(50), 200)}
    tables["teams"] = {"team_id": list(range(1, 9)), "sport": list("abcdefgh")}
    tables["memos"] = {"text": ["a", "a"]}
    model = draft(tables)
    assert set(joins(model)) == {"dim_time", "products", "shops", "groups"}
    assert says(model, "same columns", "sales_old")
    assert says(model, "summaries", "by_month")
    assert says(model, "other facts", "stock")
    assert says(model, "may be chance", "sales.promotion_id=teams.team_id")
    assert says(model, "no join", "memos")

    assert "teams" in joins(draft(tables, join="sales.promotion_id=teams.team_id"))
    stock = draft(tables, fact="stock", name="held")
    assert (stock["name"], list(joins(stock))) == ("held", ["products", "groups"])


def test_the_fact_need_not_be_the_largest(draft):
    customers = {"id": list(range(5000)), "segment": drawn("abc", 5000), "credit": money(5000)}
    orders = {"customer_id": drawn(range(5000), 30), "total": money(30)}
    assert draft({"customers": customers, "orders": orders})["fact"]["name"] == "orders"


def test_roles_and_a_composite_key(draft, store):
    codes = ["DE", "FR", "NA", "PE", "SE"]
    pairs = [(item, site) for item in range(30) for site in range(3)]
    picked = drawn(pairs)
    model = draft(
        {
            "trades": {
                "buyer_id": drawn(range(700000, 700200), seed=2),
                "seller_id": drawn(range(700000, 700200), seed=3),
                "item_id": [item for item, _ in picked],
                "listing_site_id": [site for _, site in picked],
                "amount": money(),
            },
            "account": {"account_id": list(range(700000, 700200)), "home": drawn(codes, 200)},
            "country": {"code": codes, "name": [code * 2 for code in codes]},
            "listing": {
                "item_id": [item for item, _ in pairs],
                "site_id": [site for _, site in pairs],
                "shelf": drawn("xyz", len(pairs)),
            },
        }
    )
    assert joins(model) == {
        "buyer": {"trades.buyer_id": "account_id"},
        "seller": {"trades.seller_id": "account_id"},
        "listing": {"trades.item_id": "item_id", "trades.listing_site_id": "site_id"},
        "buyer_home": {"buyer.home": "code"},
        "seller_home": {"seller.home": "code"},
    }
    assert store.query("SELECT count(buyer_home.name), count(shelf) FROM trades").fetchall() == [(FACTS, FACTS)]


def test_a_key_that_repeats_beyond_the_sample_is_not_joined(draft):
    ids = [*range(400_000), 123]
    customers = {"customer_id": ids, "segment": ["a"] * len(ids)}
    model = draft({"orders": {"customer_id": drawn(range(200)), "total": money()}, "customers": customers})
    assert (model["fact"]["name"], joins(model)) == ("orders", {})
    assert says(model, "customers", "customer_id 123", "multiply")


def test_facts_without_a_match_are_kept(draft, store):
    shops = {"shop_id": [1, 2, 3], "city": list("abc")}
    model = draft({"sales": {"shop_id": [1, 2, 3, 0] * 50, "amount": [1] * 200}, "shops": shops})
    assert says(model, "25% of sales.shop_id has no match")
    assert store.query("SELECT count(*), count(city) FROM sales").fetchall() == [(200, 150)]
    model = draft({"sales": {"shop_id": list(range(3, 203)), "amount": [1] * 200}, "shops": shops})
    assert not joins(model)
    assert says(model, "shops", "only 0%")


def test_types_that_differ_across_a_join(draft, store):
    sales = pd.DataFrame({"shop_id": [1, 2, None, 2] * 10, "day": pd.to_datetime(DAYS[:20] * 2), "amount": 1.5})
    tables = {"sales": sales, "shops": {"id": [1, 2], "city": ["a", "b"]}, "calendar": {"date": DAYS}}
    assert list(joins(draft(tables))) == ["shops", "calendar"]
    assert store.query("SELECT count(city), count(calendar.date) FROM sales").fetchall() == [(30, 40)]
    tables["shops"] = {"id": ["1", "2b"], "city": ["a", "b"]}
    assert says(draft(tables), "sales.shop_id is int and its id is text")


def test_the_date_of_a_header(draft):
    tables = {
        "lines": {
            "l_orderkey": [row // 3 for row in range(FACTS)],
            "l_linenumber": [row % 3 for row in range(FACTS)],
            "l_extendedprice": money(),
        },
        "orders": {
            "o_orderkey": list(range(1000)),
            "o_updated": drawn(DAYS, 1000),
            "o_orderdate": [int(f"{day:%Y%m%d}") for day in drawn(DAYS, 1000, seed=2)],
        },
    }
    model = draft(tables)
    assert model["fact"]["key"] == ["l_orderkey", "l_linenumber"]
    assert model["fact"]["partition"] == {"column": "o_orderdate", "by": "year", "format": "%Y%m%d"}
    assert model["measures"] == {"total_extended_price": "sum(l_extendedprice)"}
    assert draft(tables, date="orders.o_updated")["fact"]["partition"]["column"] == "o_updated"


def test_a_flat_table_with_awkward_names(draft, store):
    items = drawn(range(60))
    flat = {
        "Ship Date": drawn(DAYS),
        "Order Date": [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in drawn(range(900))],
        "Item No.": items,
        "group": [f"g{item // 10}" for item in items],
        "Width": [item / 4 for item in items],
        'Sales "net"': money(),
        "order": money(),
        "Year": drawn([2025, 2026], seed=4),
        "Dept": drawn(range(1, 40), seed=2),
        "blob": drawn(range(1, 9), seed=3),
        "nothing": [None] * FACTS,
    }
    model = draft({"export": flat})
    assert list(model["measures"].values()) == ['sum("Sales ""net""")', 'sum("order")']
    assert model["hierarchies"]["time"] == ["order_year", "order_quarter", "order_month", "order_day"]
    assert ["group", "export.Item No."] in model["hierarchies"].values()
    assert says(model, "dated by Order Date", "Ship Date")
    assert says(model, "Not summed: Width, blob")
    months = store.query("SELECT DISTINCT order_month FROM export ORDER BY 1").fetchall()
    assert months == [(date(2026, 1, 1),), (date(2026, 2, 1),)]


def test_files_without_a_header(draft, tmp_path):
    tables = {
        "facts": {"day": drawn(DAYS), "who": drawn(range(5000000, 5000150)), "n": drawn(range(9)), "paid": money()},
        "people": {"id": list(range(5000000, 5000150)), "city": drawn("abc", 150)},
    }
    folder = write(tmp_path / "exports", tables, header=False)
    model = draft(folder)
    assert joins(model) == {"people": {"facts.column1": "column0"}}
    assert list(model["measures"].values()) == ["sum(column3)"]
    assert says(model, "No header", "facts, people")
    model = draft(folder, columns={"facts": ["day", "who", "units", "paid"], "people": ["id", "city"]})
    assert list(model["measures"].values()) == ["sum(units)", "sum(paid)"]
    assert not says(model, "No header")


def test_numbered_files_and_inner_folders_are_one_table_each(draft, store, tmp_path):
    month = {"shop_id": [1, 2] * 20, "amount": [1] * 40}
    folder = write(tmp_path / "exports", {"sales_2026-01": month, "sales_2026-02": month})
    write(folder / "shops", {"north": {"id": [1], "city": ["a"]}, "south": {"id": [2], "city": ["b"]}})
    assert draft(folder)["fact"]["source"] == str(folder / "sales_[0-9]*.csv")
    assert store.query("SELECT count(city) FROM sales").fetchall() == [(80,)]
    write(folder, {"sales_2026-03": month})
    assert draft([folder / "sales_2026-01.csv", folder / "sales_2026-02.csv"])["fact"]["name"] == "sales_2026_01"


def test_a_database_and_parquet_files(draft, tmp_path):
    tables = {"sales": {"shop_id": [1, 2, 2], "amount": [1, 2, 3]}, "shops": {"id": [1, 2], "city": ["a", "b"]}}
    (tmp_path / "parquet").mkdir()
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_sql(name, database, index=False)
            pq.write_table(pa.table(columns), tmp_path / "parquet" / f"{name}.parquet")
    for path in (tmp_path / "shop.db", tmp_path / "parquet"):
        assert joins(draft(path)) == {"shops": {"sales.shop_id": "id"}}


def test_parquet_files_make_tables_as_csv_files_do(draft, store, tmp_path):
    folder = write(tmp_path / "exports", {"shops": {"id": [1, 2], "stale": ["x", "y"]}})
    (folder / "items").mkdir()
    files = {
        "sales_01": {"shop_id": [1, 2, 2], "item_id": [7, 8, 8], "amount": [1, 2, 3]},
        "sales_02": {"shop_id": [1, 2], "item_id": [7, 7], "amount": [4, 5]},
        "shops": {"id": [1, 2], "city": ["a", "b"]},
        "items/part-0": {"id": [7], "brand": ["c"]},
        "items/part-1": {"id": [8], "brand": ["d"]},
        "other1": {"left": ["e"]},
        "other2": {"right": ["f"]},
    }
    for name, columns in files.items():
        pq.write_table(pa.table(columns), folder / f"{name}.parquet")
    model = draft(folder, csv={"decimal": ","})
    assert says(model, "shops.parquet, and not from", "shops.csv") and says(model, "other1") and says(model, "other2")
    command = [sys.executable, "-m", "libcube", "init", "exports", "--output", "-"]
    written = json.loads(subprocess.check_output(command, cwd=tmp_path, env={"PYTHONPATH": os.pathsep.join(sys.path)}))
    assert written["fact"]["source"] == "exports/sales_[0-9]*.parquet" and joins(written) == joins(model)
    sql = "SELECT city, brand, sum(amount) FROM sales GROUP BY ALL ORDER BY ALL"
    assert store.query(sql).fetchall() == [("a", "c", 5), ("b", "c", 5), ("b", "d", 5)]


def test_files_that_cannot_be_read(draft, tmp_path):
    folder = write(tmp_path / "exports", {"sales": {"amount": money()}, "rates": {"day": ["01/02/2026"]}})
    assert says(draft(folder), "Left out rates", "rates.csv:2", "date_format")
    write(folder, {"sales": {"day": ["01/02/2026"] * 50, "amount": [1] * 50}})
    with pytest.raises(libcube.SourceError, match=r"sales.csv:2.*date_format"):
        libcube.infer_model(folder)
    assert draft(folder, csv={"date_format": "%d/%m/%Y"})["fact"]["source"]["date_format"] == "%d/%m/%Y"


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        (["a.csv", "a.tsv"], {}, 'would both be the table "a"'),
        ([f"t{number}x.csv" for number in range(257)], {}, "the limit is 256"),
        (["a.csv"], {"columns": {"a": ["x"]}}, "has 2 columns, and here are 1 names"),
        (["a.csv", "b.csv"], {"fact": "b", "csv": {"delimiter": "x"}}, r"b\.csv:2"),
    ],
)
def test_files_that_give_no_draft(tmp_path, files, options, message):
    for name in files:
        (tmp_path / name).write_text("a,b\nx,2\n")
    with pytest.raises(libcube.Error, match=message):
        libcube.infer_model(tmp_path, **options)


def test_as_many_tables_as_a_draft_takes(draft, tmp_path):
    tables = {f"t{number}x": {"id": [1, 2], f"n{number}": ["a", "b"]} for number in range(255)}
    model = draft(write(tmp_path / "exports", tables | {"sales": {"amount": money(50)}}))
    assert model["fact"]["name"] == "sales"


def test_a_composite_key_is_found_without_names(draft, store, tmp_path):
    pairs = [(f"p{part}", size) for part in range(30) for size in range(3)]
    parts, sizes = zip(*drawn(pairs), strict=True)
    tables = {
        "sales": {"part": parts, "size": sizes, "amount": money()},
        "stock": dict(zip("ab", zip(*pairs, strict=True), strict=True)),
    }
    model = draft(write(tmp_path / "exports", tables, header=False))
    assert joins(model) == {"stock": {"sales.column0": "column0", "sales.column1": "column1"}}


def test_a_role_is_known_by_the_end_of_its_name(draft):
    cities = {"id": range(1, 31), "name": [f"city {each}" for each in range(30)]}
    model = draft({"sales": {"ship_city_id": drawn(range(1, 31)), "amount": money()}, "cities": cities})
    assert joins(model) == {"cities": {"sales.ship_city_id": "id"}}


def test_a_wide_fact_is_told_what_was_guessed_and_left(draft):
    labels = {f"kind{number}": drawn([f"v{each}" for each in range(number + 2)], seed=number) for number in range(34)}
    model = draft({"sales": labels | {"umsatz": [each**3 for each in drawn(range(1, 99))]}})
    assert len(model["dimensions"]) == 32
    assert says(model, "2 more columns could be dimensions")
    assert says(model, "Summed, as the values look like amounts: umsatz")


@pytest.mark.parametrize(("last", "key"), [(0, ["id"]), (2, None)])
def test_the_key_of_a_fact_is_checked_beyond_the_sample(last, key):
    model = libcube.infer_model({"sales": pa.table({"id": [*range(1, 300_000), last]})})
    assert model["fact"].get("key") == key


def test_a_lookup_that_is_too_large_to_check_is_not_joined():
    tables = {"sales": pa.table({"shop_id": [1, 2], "amount": [3, 4]}), "shops": pa.table({"id": range(300_000)})}
    assert says(libcube.infer_model(tables, fact="sales", memory_limit=16 << 20), "too large to check its key")


def test_a_memory_limit_cuts_the_fact_short():
    fact = pa.table({"id": range(3_000_000), "units": pa.array([1] * 3_000_000)})
    model = libcube.infer_model({"sales": fact}, memory_limit=64 << 20)
    assert says(model, "Only the first")
    assert "key" not in model["fact"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fact": "sale"}, 'did you mean "sales"'),
        ({"date": "channel"}, "holds no dates"),
        ({"date": "the_dat"}, 'did you mean "the_date"'),
        ({"join": "sales.zip"}, "must be like"),
        ({"join": "zip=shops.city"}, "must be like"),
        ({"join": "sales.zip , channel=shops.city"}, "must be like"),
        ({"join": "sales.a,b,c,d=shops.city"}, "must be like"),
        ({"join": "sales.zap=shops.shop_id"}, 'did you mean "zip"'),
        ({"join": "sales.channel=shops.city"}, "multiply"),
        ({"join": "sales.zip=shops.city"}, "is int and its city is text"),
        ({"join": "shops.shop_id=groups.id", "fact": "products"}, "cannot be followed"),
        ({"columns": {"sales": ["a"]}}, "no CSV file"),
        ({"columns": {"seles": ["a"]}}, 'did you mean "sales"'),
    ],
)
def test_wrong_options(options, message):
    with pytest.raises(libcube.ModelError, match=message):
        libcube.infer_model({name: pa.table(columns) for name, columns in snowflake().items()}, **options)


def test_nothing_to_go_by(tmp_path):
    with pytest.raises(libcube.SourceError, match="no table"):
        libcube.infer_model(tmp_path)
    with pytest.raises(libcube.SourceError, match=r"missing\.csv"):
        libcube.infer_model(tmp_path / "missing.csv")
    with pytest.raises(libcube.SourceError, match="no rows"):
        libcube.infer_model(write(tmp_path, {"empty": {"a": []}}))
    with pytest.raises(TypeError, match="names"):
        libcube.infer_model(pa.table({"a": [1]}))


@pytest.mark.parametrize("seed", range(60))
def test_any_draft_builds_and_keeps_each_fact_once(draft, store, seed):
    rng = random.Random(seed)
    names = ["id", "a_id", "b_id", "c", "name", "date", "year", "month", "amount", "price", "x.y", "select", "city"]
    kinds = [int, float, str, DAYS.__getitem__, lambda n: n % 2 == 0, lambda n: None, lambda n: 20260101 + n % 28]
    kinds += [int, int, lambda n: datetime(2026, 1, 1) + timedelta(days=n), lambda n: n if n % 5 else None]

    def column(rows):
        numbers = range(rows) if rng.random() < 0.4 else rng.choices(range(rng.choice([1, 3, 40])), k=rows)
        return list(map(rng.choice(kinds), numbers))

    tables = {}
    for table in rng.sample(["a", "b", "c", "time"], rng.randint(1, 4)):
        rows = rng.choice([1, 5, 40, 400])
        tables[table] = {name: column(rows) for name in rng.sample(names, rng.randint(1, 9))}
    model = draft(tables)
    facts = len(next(iter(tables[model["fact"]["name"]].values())))
    assert store.query(f'SELECT count(*) FROM "{model["name"]}"').fetchall() == [(facts,)]


def test_the_command(tmp_path):
    def cube(*words):
        return subprocess.run([COMMAND, *words], cwd=tmp_path, capture_output=True, text=True, check=False)

    write(tmp_path / "exports", snowflake())
    done = cube("init", "exports")
    assert "sales, 3000 rows" in done.stdout
    assert "\n\n\n" not in done.stdout
    assert done.stdout.endswith("cube build sales.cube sales.json\n")
    assert '"source": "exports/sales.csv"' in (tmp_path / "sales.json").read_text()

    (tmp_path / "sales.json").write_text("mine")
    refused = cube("init", "exports")
    assert (refused.returncode, (tmp_path / "sales.json").read_text()) == (1, "mine")
    assert "--force" in refused.stderr
    assert cube("init", "exports", "--force").returncode == 0
    assert cube("init", "exports", "--output", "-").stdout == (tmp_path / "sales.json").read_text()
    assert cube("init").returncode == 2

    (tmp_path / "models").mkdir()
    cube("init", "exports", "--name", "shop", "--output", "models/shop.json", "--table", "shops=exports/shops.csv")
    assert json.loads((tmp_path / "models/shop.json").read_text())["fact"]["source"] == "../exports/sales.csv"
    assert cube("build", "shop.cube", "models/shop.json").returncode == 0
    assert cube("query", "shop.cube", "SELECT count(city) AS n FROM shop").stdout == "n\n3000\n"
