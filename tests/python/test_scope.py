"""No answer, plan or error shows what lies outside a connection's scope."""

import pyarrow as pa
import pytest

import libcube

TABLES = {
    "orders": pa.table(
        {
            "tenant": [1, 1, 2, 2, 2],
            "code": ["10", "20", "secret", "30", "secret"],
            "buyer_id": [1, 1, 3, 4, 4],
            "seller_id": [2, None, 1, 3, 3],
        }
    ),
    "account": pa.table({"id": [1, 2, 3, 4, 5], "pin": ["11", "22", "secret", "secret", "secret"]}),
}
SALES = {
    "name": "sales",
    "fact": {"name": "orders"},
    "lookups": [
        {"name": "buyer", "table": "account", "on": {"orders.buyer_id": "id"}},
        {"name": "seller", "table": "account", "on": {"orders.seller_id": "id"}},
    ],
    "dimensions": ["tenant", "code", "buyer.pin"],
    "aggregation_groups": [{"include": ["tenant", "code", "buyer.pin"]}],
}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    with libcube.open(tmp_path_factory.mktemp("scope") / "store") as store:
        store.create_cube(SALES).build(TABLES)
        store.create_cube({"name": "payroll", "fact": {"name": "remittances"}}).build(
            {"remittances": pa.table({"pay": [1]})}
        )
        store.create_cube({"name": "drafts", "fact": {"name": "sketches"}})
        yield store


def answer(store, sql, **scope):
    return sorted(store.connect(scope=scope or {"tenant": 1}).query(sql).fetchall())


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT count(*) FROM sales WHERE tenant = 2 OR true", [(2,)]),
        ("SELECT id FROM account", [(1,), (2,)]),
        ("SELECT count(*) FROM orders a, orders b", [(4,)]),
        ("SELECT count(*) FROM orders RIGHT JOIN account ON buyer_id = id", [(3,)]),
        ("SELECT count(*) FROM account FULL JOIN orders ON false", [(4,)]),
        ("SELECT 'secret' IN (SELECT code FROM orders), EXISTS (SELECT 1 FROM buyer WHERE id = 3)", [(False, False)]),
        ("WITH w AS (SELECT code FROM sales UNION SELECT pin FROM seller) SELECT max(code) FROM w", [("22",)]),
        ("SELECT count(*) FROM sales GROUP BY ROLLUP (tenant)", [(2,), (2,)]),
        ("SHOW TABLES", [("account",), ("orders",), ("sales",)]),
        # Each of these casts fails on a row of the other tenant, and would quote it.
        ("SELECT sum(CAST(code AS int)) FROM sales", [(30,)]),
        ("SELECT code FROM sales WHERE CAST(code AS int) > 10", [("20",)]),
        ("SELECT count(*) FROM sales WHERE CAST(buyer.pin AS int) + CAST(seller.pin AS int) > 0", [(1,)]),
        ("SELECT id FROM account WHERE CAST(pin AS int) > 11", [(2,)]),
        ("SELECT count(*) FROM account JOIN orders ON CAST(pin AS int) = CAST(code AS int) + 1", [(1,)]),
        ("SELECT * FROM (SELECT code FROM sales GROUP BY code) WHERE CAST(code AS int) = 10", [("10",)]),
    ],
)
def test_only_the_scopes_rows_count(store, sql, rows):
    assert answer(store, sql) == rows


def test_a_lookups_column_can_confine(store):
    assert answer(store, "SELECT tenant FROM orders", **{"seller.id": [1, 2]}) == [(1,), (2,)]


def test_an_ambiguous_column_admits_no_cube(store):
    assert answer(store, "SHOW TABLES", pin="11") == []


@pytest.mark.parametrize("table", ["payroll", "remittances", "payroll.remittances", "payrol", "drafts"])
def test_a_cube_that_lacks_the_column_does_not_exist(store, table):
    with pytest.raises(libcube.QueryError) as raised:
        answer(store, f"DESCRIBE {table}")
    assert str(raised.value).startswith(f'there is no table "{table}" (line')


def test_plans_hold_no_counts(store):
    connection = store.connect(scope={"tenant": 1})
    for sql in ["SELECT count(*) FROM sales", "SELECT * FROM orders, account"]:
        plan = connection.query(sql).plan
        assert (plan.rows_read, plan.cells_read, plan.segments_read) == (0, 0, 0)
        reads = [line for (line,) in connection.query(f"EXPLAIN {sql}") if line.startswith("Read")]
        assert reads and not any(letter.isdigit() for line in reads for letter in line)
