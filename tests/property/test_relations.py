"""Queries made of other queries: cuboids, stored rows and plain tables all give DuckDB's answers."""

from decimal import Decimal
from random import Random

import duckdb
import pyarrow as pa
import pytest
from oracle import Oracle, assert_same_rows, seeds
from relations import Relation, Relations
from star_data import draw_tables
from star_model import Star, describe

import libcube

QUERIES = 30
KEYS = [("orders", "product_id", "product", "product_id"), ("orders", "buyer_id", "account", "account_id")]


def draw_star(seed):
    random = Random(seed)
    tables = draw_tables(random)
    tables["orders"] = tables["orders"].slice(0, random.choice([30, 120, 120, 1100]))
    return Star(random, tables)


def as_relation(name, table):
    columns = [column._replace(sql=column.sql.partition(".")[2]) for column in describe(name, table)]
    return Relation(name, [column for column in columns if not column.large], table.num_rows)


@pytest.mark.parametrize("seed", seeds(15))
def test_answers_equal_duckdb(seed, tmp_path):
    star = draw_star(seed)
    judged = 0
    with Oracle(star.tables) as oracle, libcube.open(tmp_path / "store") as store:
        store.create_cube(star.model).build(star.tables)
        star.teach(oracle)
        tables = {name: oracle.table(f"FROM {name}") for name in star.tables}
        keys = [key for key in KEYS if key[2] in tables]
        relations = Relations(star.random, {name: as_relation(name, table) for name, table in tables.items()}, keys)
        ways = {
            "cuboids": store.query,
            "stored rows": lambda sql: store.query(sql, rows_only=True),
            "plain tables": lambda sql: libcube.query(sql, tables=tables),
        }
        for sql in (relations.statement() for _ in range(QUERIES)):
            if oracle.rounds(sql):
                continue
            try:
                expected = oracle.rows(sql)
            except (duckdb.OutOfRangeException, duckdb.NotImplementedException):
                continue
            judged += 1
            for way, answer in ways.items():
                try:
                    rows = answer(sql).fetchall()
                except libcube.Error as error:
                    raise AssertionError(f"{sql}\nfrom {way}") from error
                assert_same_rows(rows, expected, False, f"{sql}\nfrom {way}")
    assert judged > QUERIES * 0.7


@pytest.mark.parametrize(
    ("sql", "rows", "is_rounded"),
    [
        ("SELECT weight FROM t UNION SELECT sum(price) FROM t", [(Decimal("2.625"),), (Decimal("2.63"),)], True),
        ("SELECT weight IN (SELECT sum(price) FROM t) FROM t", [(False,)], True),
        ("SELECT price FROM t UNION SELECT sum(weight) FROM t", [(Decimal("2.625"),), (Decimal("2.63"),)], False),
        ("SELECT CAST(weight AS DECIMAL(30, 1)) FROM t", [(Decimal("2.6"),)], False),
    ],
)
def test_only_what_duckdb_rounds_goes_unjudged(sql, rows, is_rounded):
    tables = {"t": pa.table({"weight": [Decimal("2.625")], "price": [Decimal("2.63")]})}
    assert sorted(libcube.query(sql, tables=tables)) == rows
    with Oracle(tables) as oracle:
        assert oracle.rounds(sql) == is_rounded == (sorted(oracle.rows(sql)) != rows)


def test_sums_over_an_outer_join_that_matches_nothing_do_not_wrap():
    sql = "SELECT sum(big) FROM t LEFT JOIN u ON k = id AND id > 7"
    tables = {"t": pa.table({"k": [1] * 4, "big": [2**62] * 4}), "u": pa.table({"id": [1]})}
    with Oracle(tables) as oracle:
        assert libcube.query(sql, tables=tables).fetchall() == oracle.rows(sql) == [(2**64,)]
