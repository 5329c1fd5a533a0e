"""What a plan says of the cuboids, and routing by cost."""

import random
from datetime import date

import duckdb
import pyarrow as pa
import pytest

import libcube

COUNT = 900
ITEMS = pa.table({"id": range(6), "brand": ["a", "a", "b", "b", "c", None]})
MODEL = {
    "name": "sales",
    "fact": {"name": "orders", "partition": {"column": "day", "by": "month"}},
    "lookups": [{"name": "items", "on": {"orders.item": "id"}}],
    "dimensions": ["day", "shop", "brand", "item"],
    "measures": {"total": "sum(amount)", "most": "max(amount)", "buyers": "count(distinct buyer)"},
    "aggregation_groups": [],
    "cuboids": [["shop"], ["brand"], ["day", "shop"]],
}


def orders(count=COUNT, items=6, first_month=1):
    return pa.table(
        {
            "day": [date(2026, first_month + i % 3, 1 + i % 5) for i in range(count)],
            "shop": [f"shop{i % 4}" for i in range(count)],
            "item": [i // 3 % items for i in range(count)],
            "buyer": [i % 11 for i in range(count)],
            "amount": [i % 50 for i in range(count)],
        }
    )


def build(store, facts=None, **changes):
    cube = store.create_cube(MODEL | changes)
    cube.build({"orders": facts or orders(), "items": ITEMS})
    return cube


def details(store, sql, start):
    return [line.strip() for line in store.explain(sql).splitlines() if line.startswith(f"  {start}")]


@pytest.mark.parametrize(("cuboids", "advice"), [([["shop"]], []), ([], ["To read less: add any cuboid"])])
def test_a_total_needs_no_cuboid_of_its_own(empty, cuboids, advice):
    build(empty, cuboids=cuboids)
    assert details(empty, "SELECT count(*) FROM sales", "To read less") == advice


def test_a_cube_of_rows_alone_says_so(empty):
    build(empty, keep="rows", cuboids=[])
    assert details(empty, "SELECT count(*) FROM sales", "No") == [
        'No cuboid: the cube keeps only rows; set "keep" to "both"'
    ]


def test_a_whole_plan(empty):
    build(empty)
    assert empty.explain("SELECT sum(amount) FROM sales WHERE day >= '2026-02-01'").splitlines() == [
        'Read the cuboid (day, shop) of "sales": 40 of 60 cells, in 2 of 3 segments',
        "  Segments read: 2 from 2026-02-01 to 2026-04-01",
        "  Segments skipped: 1 from 2026-01-01 to 2026-02-01",
        "  Columns: day, sum(amount)",
        "  Not (shop), of 12 cells: it lacks day, and would serve with that added",
        "  Not (brand), of 12 cells: it lacks day, and would serve with that added",
        "  To read less: add the cuboid (day)",
        "Group by 0 keys, with 1 aggregate",
    ]


@pytest.mark.parametrize(
    ("sql", "change", "changes"),
    [
        ("SELECT item, sum(amount) FROM sales GROUP BY 1", "the cuboid (item)", {"cuboids": [["item"]]}),
        (
            "SELECT shop, min(amount), count(DISTINCT amount), max(amount) FROM sales GROUP BY 1",
            "count(DISTINCT amount), min(amount) to the measures",
            {"measures": MODEL["measures"] | {"a": "count(DISTINCT amount)", "b": "min(amount)"}},
        ),
        (
            "SELECT buyer, sum(amount) FROM sales WHERE shop = 'shop1' GROUP BY 1",
            "buyer to the dimensions, and the cuboid (shop, buyer)",
            {"dimensions": ["shop", "buyer"], "cuboids": [["shop", "buyer"]]},
        ),
    ],
)
def test_the_change_that_it_names_makes_a_cuboid_serve(empty, sql, change, changes):
    cube = build(empty)
    assert empty.query(sql).plan.rows_read > 0
    assert details(empty, sql, "To read less") == [f"To read less: add {change}"]
    cube.drop()
    build(empty, **changes)
    assert empty.query(sql).plan.rows_read == 0 and details(empty, sql, "To read less") == []


def test_dead_rows(empty):
    cube, sql = build(empty), "SELECT shop, max(amount) FROM sales GROUP BY 1"
    cube.delete("day = '2026-02-02'")
    assert details(empty, sql, "Segments") == [
        "Segments read: 1 from 2026-01-01 to 2026-02-01, 1 from 2026-03-01 to 2026-04-01",
        "Segments read: 1 from 2026-02-01 to 2026-03-01",
    ]
    assert details(empty, sql, "Not (shop)")[0].endswith("vacuum the cube")
    cube.vacuum()
    assert empty.query(sql).plan.rows_read == 0


def test_a_small_load(empty):
    cube, sql = build(empty), "SELECT shop, sum(amount) FROM sales GROUP BY 1"
    cube.append({"orders": orders(3, first_month=4)})
    assert details(empty, sql, "Not (shop)") == ["Not (shop): it is not built in 1 of these segments; merge the cube"]
    cube.merge()
    assert empty.query(sql).plan.rows_read == 0


def test_unmatched_facts(empty):
    build(empty, orders(items=7))
    sql = "SELECT brand, count(*) FROM orders JOIN items ON item = id GROUP BY 1"
    assert details(empty, sql, "Not (brand)")[0].endswith("no match in items; add item to it, or use LEFT JOIN")
    assert empty.query(sql.replace("JOIN", "LEFT JOIN")).plan.rows_read == 0


def test_a_cuboid_with_a_witness_for_each_of_many_inner_joins_serves(empty):
    roles = ["a", "b", "c", "d"]
    names = [f"{role}.{column}" for role in roles for column in "xyz"]
    model = {"name": "sales", "fact": {"name": "orders"}, "dimensions": names, "aggregation_groups": []}
    model["lookups"] = [{"name": role, "table": "items", "on": {"orders.item": "id"}} for role in roles]
    model["cuboids"] = [[f"{role}.z" for role in roles]]
    items = pa.table({name: [0, 1, 2] for name in ["id", *"xyz"]})
    empty.create_cube(model).build({"orders": orders(), "items": items})
    result = empty.query("SELECT count(*) FROM orders " + " ".join(f"JOIN items {r} ON item = {r}.id" for r in roles))
    assert (result.fetchall(), result.plan.rows_read) == ([(COUNT // 2,)], 0)


def test_where_no_cuboid_is_sought(empty):
    build(empty)
    assert details(empty, "SELECT amount FROM sales", "No cuboid: single facts")
    assert "  No cuboid: rows_only is set" in empty.explain("SELECT count(*) FROM sales", rows_only=True)


def test_a_refusal_is_explained(empty):
    build(empty, keep="aggregates")
    sql = "SELECT min(amount) FROM sales WHERE shop = 'shop1'"
    assert empty.explain(sql).startswith("Refuse the query")
    assert details(empty, sql, "To read less") == ["To read less: add min(amount) to the measures"]


def test_many_cuboids_are_summed_up(empty):
    build(empty, aggregation_groups=[{"include": MODEL["dimensions"]}])
    assert len(details(empty, "SELECT min(amount) FROM sales", "Not")) == 8
    assert details(empty, "SELECT min(amount) FROM sales", "Nor")[0].startswith("Nor 7 more")


# Routing by cost. The rows lie in the order of `day`, and the cuboids are sorted by `item`.

MANY = 120_000


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    draw = random.Random(7)
    facts = pa.table(
        {
            "day": [i * 300 // MANY for i in range(MANY)],
            "item": [draw.randrange(400) for _ in range(MANY)],
            "shop": [draw.randrange(3) for _ in range(MANY)],
            "amount": [draw.randrange(100) for _ in range(MANY)],
        }
    )
    model = {
        "fact": {"name": "orders"},
        "dimensions": ["item", "day", "shop"],
        "measures": {"total": "sum(amount)", "spread": "var_pop(amount)"},
        "aggregation_groups": [],
        "cuboids": [["item", "day", "shop"]],
    }
    with libcube.open(tmp_path_factory.mktemp("large") / "store") as store, duckdb.connect() as oracle:
        for name, changes in {
            "sales": {},
            "slim": {"keep": "aggregates"},
            "sorted": {"cuboids": [["day", "item"], ["item", "day", "shop"]]},
            "thinned": {"dimensions": ["day"], "cuboids": [["day"]]},
        }.items():
            store.create_cube(model | {"name": name} | changes).build({"orders": facts})
            oracle.from_arrow(facts).create(name)
        store.cube("thinned").delete("amount < 5")
        oracle.execute("DELETE FROM thinned WHERE amount < 5")
        yield store, oracle


@pytest.mark.parametrize(
    ("sql", "reads_rows", "most"),
    [
        ("SELECT item, sum(amount) FROM sales WHERE day = 7 GROUP BY 1", True, 2048),
        ("SELECT day, sum(amount) FROM sales WHERE item = 7 GROUP BY 1", False, 2048),
        ("SELECT day, sum(amount) FROM sales WHERE shop = 1 GROUP BY 1", False, MANY),
        ("SELECT round(var_pop(amount)) FROM sales", True, MANY),
        ("SELECT sum(day) FROM sales", True, MANY),
        ("SELECT item, sum(amount) FROM slim WHERE day = 7 GROUP BY 1", False, MANY),
        ("SELECT sum(amount) FROM thinned WHERE day = 7", True, 2048),
        ("SELECT sum(amount) FROM thinned WHERE day > 7", True, MANY // 2),
    ],
)
def test_the_cheaper_way_is_taken(large, sql, reads_rows, most):
    store, oracle = large
    result = store.query(sql)
    assert sorted(result.fetchall()) == sorted(oracle.execute(sql).fetchall())
    assert bool(result.plan.rows_read) == reads_rows and result.plan.rows_read + result.plan.cells_read <= most


def test_a_cuboid_that_costs_more_is_explained(large):
    (line,) = details(large[0], "SELECT item, sum(amount) FROM sales WHERE day = 7 GROUP BY 1", "Not")
    assert line.endswith("of its cells costs more; sort it by day first")


def test_a_scoped_plan_does_not_depend_on_values_or_sizes(large):
    connection = large[0].connect(scope={"shop": 1})
    for condition in "day = 7", "day = 7000", "item = 3":
        assert connection.query(f"EXPLAIN SELECT sum(amount) FROM sales WHERE {condition}").fetchall() == [
            ('Read the cuboid (item, day, shop) of "sales"',),
            ("Group by 0 keys, with 1 aggregate",),
        ]


def test_a_larger_cuboid_in_a_better_order_is_taken(large):
    store, oracle = large
    sql = "SELECT day, sum(amount) FROM sorted WHERE item = 7 GROUP BY 1"
    result = store.query(sql)
    assert sorted(result.fetchall()) == sorted(oracle.execute(sql).fetchall())
    assert result.plan.rows_read == 0 and result.plan.cells_read <= 2048
    assert details(store, sql, "Not (item, day)")[0].endswith("sort it by item first")
    assert [each.dimensions for each in store.cube("sorted").cuboids() if each.hits] == [["item", "day", "shop"]]


def test_any_cuboid_that_covers_a_query_is_used(empty):
    """Each value comes from its own dimension or from its foreign key, so there are 32 ways to serve it."""
    keys, values = [f"k{i}" for i in range(5)], [f"v{i}" for i in range(5)]
    tables = {f"l{i}": pa.table({"id": [0, 1], values[i]: ["a", "b"]}) for i in range(5)}
    tables["t"] = pa.table({key: [row >> i & 1 for row in range(320)] for i, key in enumerate(keys)})
    lookups = [{"name": f"l{i}", "on": {keys[i]: "id"}} for i in range(5)]
    model = {"name": "c", "fact": {"name": "t"}, "lookups": lookups, "dimensions": keys + values}
    cube = empty.create_cube(model | {"aggregation_groups": [], "cuboids": [keys]})
    cube.build(tables)
    sql = f"SELECT count(*) FROM c GROUP BY {', '.join(values)}"
    result = empty.query(sql)
    assert result.fetchall() == [(10,)] * 32 and result.plan.rows_read == 0
    assert [cuboid.hits for cuboid in cube.cuboids()] == [1]
    assert not cube.advise().cuboids
    result = empty.query(f"SELECT count(*) FROM c WHERE {' || '.join(values)} = 'ababa'")
    assert result.fetchall() == [(10,)] and result.plan.rows_read == 0
