"""Joins and subqueries by inequalities, which search the held rows, give the pairs that DuckDB gives."""

import math
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest
from oracle import Oracle, seeds

import libcube

VALUES = [
    pa.array([*range(-9, 9), -(2**63), 2**63 - 1, None]),
    pa.array([-math.inf, -2.5, -0.0, 0.0, 1e-300, 1.0, 7.0, math.inf, math.nan, None]),
    pa.array([*(Decimal(sign * 2**bits) for sign in (-1, 1) for bits in (0, 3, 63, 64, 90)), None], pa.decimal128(38)),
    pa.array(["", "a", "abcdefg", "abcdefgh", "abcdefgi", "abcdefgh, and longer", "z", "é", None]),
]
FORMS = [
    "SELECT l.id, r.id FROM l JOIN r ON {}",
    "SELECT l.id, r.id FROM l FULL JOIN r ON {}",
    "SELECT id, EXISTS (SELECT 1 FROM r WHERE {} AND (l.id + r.id) % 7 = 0) FROM l",
]


def draw_table(random, values, rows):
    columns = {name: values.take([random.randrange(len(values)) for _ in range(rows)]) for name in "ab"}
    return pa.table({"id": range(rows), "k": random.choices([1, 2, None], k=rows), **columns})


@pytest.mark.parametrize("seed", seeds(8))
def test_pairs_equal_duckdb(seed):
    random = Random(seed)
    tables = {name: draw_table(random, VALUES[seed % len(VALUES)], random.randrange(60, 90)) for name in "lr"}
    with Oracle(tables) as oracle:
        for form in FORMS:
            tests = [
                f"l.{random.choice('ab')} {random.choice(['<', '<=', '>', '>='])} r.{random.choice('ab')}"
                for _ in range(random.randint(1, 3))
            ]
            sql = form.format(" AND ".join(tests + ["l.k = r.k"] * random.randint(0, 1)))
            assert sorted(libcube.query(sql, tables=tables), key=str) == sorted(oracle.rows(sql), key=str), sql


@pytest.mark.parametrize("test", ["l.n * 4611686018427387904 <= r.n", "l.n <= r.n * 4611686018427387904"])
def test_a_pair_that_is_left_out_raises_no_overflow(test):
    tables = {name: pa.table({"n": range(40)}) for name in "lr"}
    sql = f"SELECT l.n, r.n FROM l JOIN r ON l.n + r.n = 0 AND {test}"
    assert libcube.query(sql, tables=tables).fetchall() == [(0, 0)]


def test_the_work_grows_with_the_pairs_that_match():
    tables = {"t": pa.table({"n": range(300_000)})}
    sql = "SELECT count(*) FROM t a JOIN t b ON a.n BETWEEN b.n - 1 AND b.n + 1"
    assert libcube.query(sql, tables=tables, timeout=30).fetchall() == [(899_998,)]


@pytest.mark.parametrize(
    "condition",
    [
        "k IN (SELECT n FROM many)",
        "k IN (SELECT n FROM many ORDER BY n LIMIT 3)",
        "k IN (SELECT max(n) FROM many GROUP BY n // 5)",
        "k + 1 IN (SELECT n FROM many UNION SELECT 0) AND k < 9",
        "(k, k % 3) IN (SELECT n, n % 2 FROM many)",
        "k IN (SELECT n FROM many WHERE n % 2 = few.k % 3)",
        "k IN (SELECT n FROM many WHERE n % 3 = 0) AND k IN (SELECT n FROM many WHERE n % 2 = 0)",
    ],
)
def test_few_values_narrow_a_large_subquery(condition, tmp_path):
    tables = {"few": pa.table({"k": [*range(-2, 12), None]}), "many": pa.table({"n": [*range(17_000), None]})}
    model = {"name": "c", "fact": {"name": "many"}, "lookups": [{"name": "few", "on": {"many.n": "k"}}]}
    sql = f"SELECT k FROM few WHERE {condition} ORDER BY k"
    with Oracle(tables) as oracle, libcube.open(tmp_path / "store") as store:
        store.create_cube(model | {"dimensions": ["n"]}).build(tables)
        assert libcube.query(sql, tables=tables).fetchall() == store.query(sql).fetchall() == oracle.rows(sql)


@pytest.mark.parametrize(
    "condition",
    [
        "s IN (SELECT s FROM many WHERE n < 9) AND CAST(s AS INT) > 0",
        "s IN (SELECT s FROM many WHERE n < 9) AND EXISTS (SELECT 1 FROM many WHERE n = CAST(few.s AS INT))",
        "k IN (SELECT CAST(s AS INT) FROM many GROUP BY s HAVING count(*) = 1)",
    ],
)
def test_narrowing_leaves_a_cast_behind_its_guard(condition):
    few = pa.table({"k": [1, 2, -1], "s": ["1", "2", "x"]})
    many = pa.table({"n": range(17_002), "s": [*map(str, range(17_000)), "x", "x"]})
    sql = f"SELECT k FROM few WHERE {condition} ORDER BY k"
    assert libcube.query(sql, tables={"few": few, "many": many}).fetchall() == [(1,), (2,)]
