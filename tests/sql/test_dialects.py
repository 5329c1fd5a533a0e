"""SQL that users bring from other databases, against DuckDB, on plain tables and on a cube."""

import random
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pytest

import libcube

chance = random.Random(10)
ROWS = 3000
TABLES = {
    "orders": pa.table(
        {
            "id": range(ROWS),
            "shop": [chance.choice([None, 1, 2, 3, 5]) for _ in range(ROWS)],
            "item": [chance.choice([None, "tea", "rice", "a name too long for one word"]) for _ in range(ROWS)],
            "units": [chance.randrange(-3, 9) for _ in range(ROWS)],
            "sent": [datetime(2026, 1, 1) + timedelta(microseconds=chance.randrange(10**13)) for _ in range(ROWS)],
        }
    ),
    "shops": pa.table({"shop": [1, 2, 3, 4], "city": ["Lyon", "Bonn", "Lyon", "Oslo"]}),
}
MODEL = {
    "name": "sales",
    "fact": {"name": "orders", "partition": {"column": "sent", "by": "month"}},
    "lookups": [{"name": "shops", "on": {"orders.shop": "shop"}}],
    "dimensions": ["shop", "item", "units"],
    "cuboids": [["shop", "item", "units"]],
}
LEAST_MODE = (
    "SELECT shop, first({0} ORDER BY n DESC, {0}) FROM "
    "(SELECT shop, {0}, count(*) n FROM orders WHERE {0} IS NOT NULL GROUP BY ALL) GROUP BY shop"
)
CASES = [
    "SELECT units ^ 2, 2 ** units, -2 ^ 2, 2 ^ 3 ^ 2, 2 * 3 ^ 2 FROM orders",
    "SELECT item ~ 't.*', item ~ 'e', item !~ '.*e' AND true, item || 's' ~ 'teas' FROM orders",
    "SELECT sent::timestamp(3), CAST(sent AS timestamp(0)), try_cast(sent AS timestamp(6)) FROM orders",
    "SELECT round(extract(epoch FROM sent - TIMESTAMP '2026-02-01') * 1000000) FROM orders",
    "SELECT extract(day FROM sent - DATE '2026-02-01') FROM orders",
    "SELECT epoch(max(sent) - min(sent)), extract(day FROM DATE '2026-01-31' - 3) FROM orders",
    "SELECT main.orders.shop, count(*) FROM main.orders GROUP BY 1",
    "SELECT count(*) FROM public.orders JOIN dbo.shops USING (shop) -> SELECT count(*) FROM orders NATURAL JOIN shops",
    "SELECT * FROM orders NATURAL JOIN shops",
    "SELECT shop, city, count(id) FROM orders NATURAL FULL JOIN shops GROUP BY ALL",
    "SELECT * FROM shops NATURAL LEFT JOIN (SELECT 'Lyon' city, 3 shop, 7 rent) NATURAL JOIN (SELECT 7 rent)",
    "SELECT * EXCLUDE (sent, ITEM) FROM orders",
    "SELECT DISTINCT ON (shop) * FROM orders ORDER BY shop, sent DESC",
    "SELECT DISTINCT ON (1, item) shop, -id AS id FROM orders ORDER BY id LIMIT 7",
    "SELECT DISTINCT ON (s) shop s, item, count(*) FROM orders GROUP BY ALL ORDER BY 3 DESC, 2, 1",
    "SELECT DISTINCT ON (shop) shop, id FROM orders ORDER BY ALL DESC",
    "SELECT DISTINCT ON (shop) shop FROM orders UNION ALL SELECT 9",
    "SELECT shop, (SELECT count(*) FROM (SELECT DISTINCT ON (item) id FROM orders)) FROM shops",
    *(f"SELECT shop, mode({x}) FROM orders GROUP BY shop -> {LEAST_MODE.format(x)}" for x in ("units", "item", "sent")),
    f"SELECT DISTINCT shop, mode(item) OVER (PARTITION BY shop) FROM orders -> {LEAST_MODE.format('item')}",
    "SELECT shop, string_agg(DISTINCT item, ', ' ORDER BY item DESC), count(*), median(units) FROM orders GROUP BY 1",
    "SELECT item, shop, string_agg(units ORDER BY sent DESC) FROM orders GROUP BY ROLLUP (item, shop)",
    "SELECT shop, listagg(units), listagg(item, '') FROM orders GROUP BY 1 -> "
    "SELECT shop, listagg(units ORDER BY units), listagg(item, '' ORDER BY item) FROM orders GROUP BY 1",
    "SELECT string_agg(item, '|' ORDER BY shop NULLS FIRST) FILTER (WHERE units = 2) FROM orders -> "
    "SELECT string_agg(item, '|' ORDER BY shop NULLS FIRST, item) FILTER (WHERE units = 2) FROM orders",
    "SELECT shop, string_agg(left(item, units % 3), '<>' ORDER BY left(item, units % 3)) FROM orders GROUP BY shop",
    "SELECT string_agg('', ''), string_agg('', '-'), string_agg('ab', '') FROM orders",
    "SELECT string_agg(item), string_agg(NULL) FROM orders WHERE id < 0",
    "SELECT city, (SELECT string_agg(id ORDER BY id) FROM orders o WHERE o.shop = s.shop) FROM shops s",
    "SELECT mode() WITHIN GROUP (ORDER BY units // 5), median(units // 5), mode(id) FILTER (WHERE id < 0) FROM orders",
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with libcube.open(tmp_path_factory.mktemp("dialects") / "store") as opened:
        opened.create_cube(MODEL).build(TABLES)
        yield opened


@pytest.fixture(scope="module")
def oracle():
    with duckdb.connect() as connection:
        for name, table in TABLES.items():
            connection.from_arrow(table).create(name)
        yield connection


@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_duckdbs(store, oracle, case):
    sql, _, spelled = case.partition(" -> ")
    expected = sorted(oracle.execute(spelled or sql).fetchall(), key=repr)
    assert store.explain(sql)
    assert sorted(store.query(sql).fetchall(), key=repr) == expected
    assert sorted(libcube.query(sql, tables=TABLES).fetchall(), key=repr) == expected


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT sent - sent FROM orders", "needs a unit"),
        ("SELECT 1 FROM shops NATURAL JOIN (SELECT 1 AS other)", "no column of one name"),
        ("SELECT * EXCLUDE (town) FROM shops", 'no column "town" to exclude'),
        ("SELECT * EXCLUDE (shop, city) FROM shops", "leaves no column"),
        ("SELECT DISTINCT ON (2) city FROM shops", "from 1 to 1"),
        ("SELECT DISTINCT ON (2) * FROM shops", "cannot count past"),
        ("SELECT string_agg(item, item) FROM orders", "constant text"),
        ("SELECT string_agg(item) OVER () FROM orders", "with OVER"),
        ("SELECT string_agg(DISTINCT item ORDER BY id) FROM orders", "only by its value"),
        ("SELECT string_agg(repeat('x', 6000)) FROM orders", "passes the limit"),
        ("SELECT 1 FROM other.shops", 'no table "other.shops"'),
    ],
)
def test_a_mistake_is_named(store, sql, cause):
    with pytest.raises(libcube.QueryError, match=cause):
        store.query(sql)
