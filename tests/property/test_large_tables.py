"""libcube.query on Arrow tables that are large enough for samples, partitions and threads to matter."""

from random import Random

import numpy as np
import pyarrow as pa
import pytest
from large_data import AGGREGATES, KEYS, key_column, value_columns
from layouts import LAYOUTS
from oracle import Oracle, assert_same_table, seeds

import libcube

FILTERS = ["", "", "WHERE small > 0", "WHERE id % 97 = 0", "WHERE id > 9000 AND (ratio < 3 OR label LIKE 'é1%')"]


def make_table(seed, rows, shapes):
    rng = np.random.default_rng(seed)
    keys = {f"k{index}": key_column(rng, shape, rows) for index, shape in enumerate(shapes)}
    return pa.table(keys | value_columns(rng, rows))


def check(table, queries, layout="whole", threads=(1, 3)):
    given = LAYOUTS[layout](table)
    with Oracle({"t": table}) as oracle:
        for sql in queries:
            expected = oracle.table(sql)
            for count in threads:
                result = libcube.query(sql, tables={"t": given}, threads=count)
                assert_same_table(result, expected, "ORDER BY" in sql, f"{sql}\n{layout=}, threads={count}")


def grouped(random, keys):
    aggregates = ", ".join(random.sample(AGGREGATES, random.randint(1, 4)))
    return f"SELECT {keys}, {aggregates} FROM t {random.choice(FILTERS)} GROUP BY {keys}"


def top(random, columns):
    order = ", ".join(column + random.choice(["", " DESC", " NULLS FIRST"]) for column in columns)
    return f"ORDER BY {order} LIMIT {random.choice([1, 10, 1500])} OFFSET {random.choice([0, 0, 33])}"


@pytest.mark.parametrize("shape", KEYS)
def test_one_key(shape):
    random = Random(shape)
    queries = [
        "SELECT k0, count(*), sum(small) FROM t GROUP BY k0",
        "SELECT k0, sum(stars), sum(spiky) FROM t WHERE small < 80 GROUP BY k0",
        "SELECT min(k0), max(k0), count(k0), count(DISTINCT k0) FROM t",
        f"SELECT k0, id FROM t {top(random, ['k0', 'id'])}",
    ]
    check(make_table(1, 50_000, [shape]), queries, threads=[2])


@pytest.mark.parametrize("layout", ["whole", "sliced"])
def test_32_bit_columns_are_summed_in_place(layout):
    rng = np.random.default_rng(3)
    rows = 70_003
    keys = rng.integers(-50, 50, rows, np.int32)
    keys[[40_000, 60_001]] = 2**31 - 1, -(2**31)  # which no sample foresees
    values = {name: rng.integers(-(2**31), 2**31, rows, np.int32) for name in "ab"}
    table = pa.table({"k": keys, "j": keys % 3, **values, "x": rng.integers(0, 999, rows) / 4})
    calls = ["sum(a)", "max(a)", "sum(x)", "sum(b)", "min(x)", "count(b)", "sum(a + b::BIGINT)"]
    queries = [f"SELECT k, {', '.join(calls[:count])} FROM t GROUP BY k" for count in range(1, len(calls) + 1)]
    check(table, [*queries, "SELECT j, k, sum(b), sum(k) FROM t GROUP BY j, k"], layout, threads=[2])


@pytest.mark.parametrize("seed", seeds(14))
def test_random_keys(seed):
    random = Random(seed)
    shapes = random.choices(list(KEYS), k=random.choice([1, 2, 2, 3, 6]))
    print(shapes)
    keys = [f"k{index}" for index in range(len(shapes))]
    listed = ", ".join(keys)
    queries = [
        grouped(random, listed),
        f"SELECT {listed}, {random.choice(AGGREGATES)} AS v FROM t GROUP BY ALL {top(random, ['v', *keys])}",
        f"SELECT id % 3, min(k0), max(k0), count(DISTINCT k0) FROM t {random.choice(FILTERS)} GROUP BY 1",
        f"SELECT {listed}, label FROM t {random.choice(FILTERS)} {top(random, [*keys, 'label'])}",
    ]
    table = make_table(seed, random.choice([9_000, 40_000, 70_000]), shapes)
    check(table, queries, random.choice(list(LAYOUTS)), [random.randint(1, 4)])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrow_layouts(layout):
    queries = [
        "SELECT k0, k1, sum(price), min(label), max(ratio) FROM t WHERE k0 <> 'south' GROUP BY ALL",
        "SELECT label, count(k0), sum(small) FROM t WHERE label >= 'a text that i2' OR label IS NULL GROUP BY ALL",
        "SELECT * FROM t WHERE k0 IN ('rare', '') AND id % 11 = 0",
    ]
    check(make_table(2, 30_000, ["rare_texts", "bool"]), queries, layout, [2])


@pytest.mark.parametrize(
    ("shapes", "sql"),
    [
        (["unique"], "SELECT k0, sum(late), count(*) FROM t GROUP BY ALL HAVING k0 % 13 = 0"),
        (["skewed", "few"], "SELECT k0, k1, sum(big), min(label) FROM t GROUP BY ALL HAVING count(*) > 1"),
        (["long_texts"], "SELECT k0, max(ratio), count(*) FROM t GROUP BY ALL HAVING count(*) > 3"),
        (["clustered"], "SELECT k0, count(DISTINCT small), sum(price) FROM t GROUP BY ALL"),
    ],
    ids=["unique", "skewed", "long_texts", "clustered"],
)
def test_more_groups_than_a_table_holds(shapes, sql):
    check(make_table(3, 400_000, shapes), [sql])


def test_a_sample_that_misleads_about_most_rows():
    """The filter leaves the sampled blocks only one key, so the grouping starts again without its guess."""
    rows = 600_000
    blocks = np.arange(rows) // 1024
    keys = np.where(blocks % 2 == 0, 5, blocks * 2**33 + np.arange(rows) % 3)
    for shift in (0, 1024):
        table = pa.table({"k": np.roll(keys, shift), "v": np.arange(rows)})
        check(table, ["SELECT k, sum(v), count(*) FROM t GROUP BY k"])


def test_computed_keys():
    keys = ["k0 || label", "substring(k0, 30, 14)", "CAST(id // 3 AS TEXT) || ' and enough to be a long text'"]
    keys += ["CASE WHEN small > 0 THEN k0 ELSE 'other' END", "price * small", "ratio * 0", "k1 % 1000, k1 // 5000"]
    queries = [f"SELECT {key}, count(*), max(label) FROM t GROUP BY ALL" for key in keys]
    check(make_table(4, 50_000, ["long_texts", "thousands"]), queries, threads=[3])


def test_whole_sorts():
    orders = ["k0 DESC, id", "k1 NULLS FIRST, k2 DESC, id DESC", "label, price DESC, id"]
    queries = [f"SELECT id, label FROM t ORDER BY {order}" for order in orders]
    check(make_table(5, 60_000, ["long_texts", "few_floats", "wide_decimal"]), queries, threads=[3])


@pytest.mark.parametrize("shape", ["thousands", "sparse", "floats", "long_texts", "mixed_texts", "wide_decimal"])
def test_joins_of_many_to_many(shape):
    queries = [
        "SELECT a.id % 5, count(*), sum(b.small), max(b.label) FROM t a JOIN t b ON a.k0 = b.k0 "
        "WHERE b.id < 2000 GROUP BY 1",
        "SELECT count(*), count(b.id), sum(a.id - b.id) FROM t a LEFT JOIN t b "
        "ON a.k0 = b.k0 AND b.id % 9 = 0 AND a.small < b.small",
    ]
    check(make_table(6, 20_000, [shape]), queries, threads=[2])


@pytest.mark.parametrize("shape", ["thousands", "unique", "long_texts"])
def test_a_memory_limit_gives_the_answer_or_an_error(shape):
    table = make_table(7, 60_000, [shape])
    sql = "SELECT k0, sum(big), max(label), count(DISTINCT small) FROM t GROUP BY k0 ORDER BY k0 LIMIT 5000"
    with Oracle({"t": table}) as oracle:
        expected = oracle.table(sql)
    answered = []
    for limit in (int(1.6**power) for power in range(24, 42)):
        try:
            result = libcube.query(sql, tables={"t": table}, threads=2, memory_limit=limit)
        except libcube.OutOfMemory:
            answered.append(False)
        else:
            assert_same_table(result, expected, True, f"{limit=}")
            answered.append(True)
    assert answered[-1] and not answered[0]
