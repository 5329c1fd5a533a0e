"""All of TPC-H gives DuckDB's answers, on plain tables and on a store."""

import pytest
from oracle import Oracle, assert_same_rows
from tpch import QUERIES, make_tables

import libcube

SALES = {
    "name": "sales",
    "fact": {"name": "lineitem"},
    "lookups": [
        {"name": "orders", "on": {"lineitem.l_orderkey": "o_orderkey"}},
        {"name": "part", "on": {"lineitem.l_partkey": "p_partkey"}},
        {"name": "supplier", "on": {"lineitem.l_suppkey": "s_suppkey"}},
        {"name": "partsupp", "on": {"lineitem.l_partkey": "ps_partkey", "lineitem.l_suppkey": "ps_suppkey"}},
        {"name": "customer", "on": {"orders.o_custkey": "c_custkey"}},
        {"name": "nation", "on": {"supplier.s_nationkey": "n_nationkey"}},
        {"name": "region", "on": {"nation.n_regionkey": "r_regionkey"}},
    ],
    "dimensions": ["l_shipdate", "l_suppkey"],
    "measures": {"revenue": "sum(l_extendedprice * (1 - l_discount))"},
    "aggregation_groups": [{"include": ["l_shipdate", "l_suppkey"]}],
}


@pytest.fixture(scope="module")
def tables():
    return make_tables(0.03)


@pytest.fixture(scope="module")
def oracle(tables):
    with Oracle(tables) as oracle:
        yield oracle


@pytest.fixture(scope="module")
def store(tables, tmp_path_factory):
    with libcube.open(tmp_path_factory.mktemp("tpch") / "store") as store:
        store.create_cube(SALES).build(tables)
        yield store


@pytest.mark.parametrize("number", range(1, 23))
def test_query(number, tables, store, oracle):
    sql = QUERIES[number]
    expected = oracle.rows(sql)
    assert expected
    is_ordered = number not in (10, 11)  # These leave ties open.
    assert_same_rows(libcube.query(sql, tables=tables).fetchall(), expected, is_ordered, "plain tables")
    assert_same_rows(store.query(sql).fetchall(), expected, is_ordered, "a store")


def test_a_cuboid_serves_the_view_of_query_15(store):
    assert store.query(QUERIES[15]).plan.rows_read == 0
