"""Random window functions over random frames give DuckDB's values.

Floats are multiples of a quarter, so that their sums are exact in any order. A call whose value depends on the order of
rows that tie gets `id` as its last key.
"""

import functools
import math
import random
import statistics
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest
from oracle import Oracle, assert_same_rows, assert_same_table, seeds

import libcube

VALUES = {
    "few": [1, 2, 3],
    "n": range(-20, 20),
    "big": [-(2**63), 2**63 - 1, 2**62, 0, 7],
    "price": [Decimal(cents) / 100 for cents in range(-300, 300, 25)],
    "wide": [Decimal(sign * 10**digits) for sign in (1, -1) for digits in (0, 19, 25)],
    "x": [-0.0, *(quarter / 4 for quarter in range(-30, 30))],
    "odd": [math.nan, math.inf, -math.inf, 0.0, 1.5],
    "flag": [False, True],
    "word": ["", "a", "b", "ä", "a text that is too long to be inline", "a text that is too long to be inline, too"],
    "coded": ["z", "y", "a label that is too long to be inline", "m"],
    "day": [date(2024, 1, 20) + timedelta(days) for days in range(50)],
    "moment": [datetime(2024, 1, 28) + timedelta(hours=7 * step) for step in range(130)],
}
OFFSETS = {
    "few": ["0", "1"],
    "n": ["0", "1", "5", "1000"],
    "price": ["0.25", "1", "0.3"],
    "x": ["0.5e0", "3"],
    "day": ["INTERVAL 3 DAY", "INTERVAL 1 MONTH", "INTERVAL 36 HOUR", "2"],
    "moment": ["INTERVAL 7 HOUR", "INTERVAL 2 DAY"],
}


@functools.cache
def table(rows):
    draw = random.Random(rows)
    columns = {
        name: pa.array([*values, None]).take(draw.choices(range(len(values) + 1), k=rows))
        for name, values in VALUES.items()
    }
    return pa.table({**columns, "coded": columns["coded"].dictionary_encode(), "id": draw.sample(range(rows), rows)})


def edges(draw, offsets):
    kinds = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING"]
    kinds = [kind for kind in kinds if offsets or "{" not in kind]
    start = draw.randrange(len(kinds) - 1)
    pair = kinds[start], kinds[draw.randrange(max(start, 1), len(kinds))]
    return "BETWEEN " + " AND ".join(kind.format(draw.choice(offsets or [""])) for kind in pair)


def window(draw, needs_unique_order):
    partition = draw.sample([*VALUES, "id % 1000", "upper(word) || few"], draw.choice([0, 1, 1, 2]))
    measure = draw.choice(["", "ROWS", "RANGE", "GROUPS"])
    keys = draw.sample(list(VALUES), draw.choice([0, 1, 1, 2]))
    offsets = ["0", "1", "2", "7", "3000"]
    if needs_unique_order or measure == "ROWS":
        keys.append("id")
        offsets = offsets if measure != "RANGE" or keys == ["id"] else []
    elif measure == "RANGE" and draw.random() < 0.8:
        keys = [draw.choice(list(OFFSETS))]
        offsets = OFFSETS[keys[0]]
    elif measure == "RANGE" or not keys:
        measure, offsets = measure and "RANGE", []
    order = [key + draw.choice(["", " DESC"]) + draw.choice(["", " NULLS FIRST"]) for key in keys]
    return " ".join(
        [
            "PARTITION BY " + ", ".join(partition) if partition else "",
            "ORDER BY " + ", ".join(order) if order else "",
            measure and f"{measure} {edges(draw, offsets)}",
        ]
    )


def call(draw, large):
    value, number = draw.choice(list(VALUES)), draw.choice(["n", "big", "price", "wide", "x", "odd", "n * 2"])
    nulls = draw.choice(["", "", " IGNORE NULLS"])
    step = draw.choice(["0", "1", "2", "-1", "5000", "few"])
    ranks = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()"]
    aggregates = ["count(*)", f"count({value})", f"sum({number})", f"sum({number})", f"min({value})", f"max({value})"]
    aggregates += ["avg(n)", "bool_or(flag)", *([] if large else [f"count(DISTINCT {value})"])]
    by_position = [
        "row_number()",
        f"ntile({draw.choice([1, 3, 7, 100_000])})",
        f"{draw.choice(['lag', 'lead'])}({value}{nulls})",
        f"{draw.choice(['lag', 'lead'])}({value}, {step})",
        f"{draw.choice(['lag', 'lead'])}({value}, 2, {value}{nulls})",
        f"{draw.choice(['first', 'last'])}_value({value}{nulls})",
        f"nth_value({value}, {draw.choice(['1', '3', 'few'])}{nulls})",
    ]
    functions = draw.choice([ranks, aggregates, aggregates, aggregates, by_position, by_position])
    condition = " FILTER (WHERE n > 0)" if functions is aggregates and draw.random() < 0.2 else ""
    return f"{draw.choice(functions)}{condition} OVER ({window(draw, functions is by_position)})"


@pytest.fixture(scope="module")
def oracles():
    with Oracle({"t": table(300)}) as small, Oracle({"t": table(70_000)}) as large:
        yield {300: small, 70_000: large}


@pytest.mark.parametrize("seed", seeds(40))
def test_few_rows(oracles, seed):
    draw = random.Random(seed)
    for _ in range(8):
        calls = ", ".join(call(draw, False) for _ in range(draw.choice([1, 1, 2])))
        sql = f"SELECT id, word, {calls} FROM t WHERE id < {draw.choice([0, 1, 20, 300, 300, 300])} ORDER BY id"
        assert_same_rows(libcube.query(sql, tables={"t": table(300)}).fetchall(), oracles[300].rows(sql), True, sql)


@pytest.mark.parametrize("seed", seeds(30))
def test_rows_that_fill_several_buckets(oracles, seed):
    draw = random.Random(seed)
    kept = "id % 50 = 0 OR (v IS NULL AND id % 7 = 0)"
    sql = f"SELECT id, coded, {call(draw, True)} AS v FROM t QUALIFY {kept} ORDER BY id"
    result = libcube.query(sql, tables={"t": table(70_000)}, threads=draw.choice([1, 3]))
    assert_same_table(result, oracles[70_000].table(sql), True, sql)


@pytest.mark.parametrize(
    "partition", ["", "PARTITION BY few", "PARTITION BY word, odd, wide", "PARTITION BY coded, NULL"]
)
@pytest.mark.parametrize("others", ["", "row_number() OVER w > 0,"])
def test_any_aggregate_over_whole_partitions(oracles, partition, others):
    sql = f"""SELECT id, median(x) OVER w, {others} quantile_disc(word, 0.25) FILTER (WHERE flag) OVER w,
                     arg_max(day, id) FILTER (WHERE n > 0) OVER w, var_pop(n) OVER w,
                     count(*) FILTER (WHERE flag) OVER w
              FROM t WINDOW w AS ({partition}) ORDER BY id"""
    assert_same_rows(libcube.query(sql, tables={"t": table(300)}).fetchall(), oracles[300].rows(sql), True, sql)


def test_ties_fall_alike_on_any_number_of_threads():
    sql = "SELECT id, row_number() OVER (PARTITION BY n ORDER BY few) FROM t ORDER BY id"
    one, many = (pa.table(libcube.query(sql, tables={"t": table(70_000)}, threads=count)) for count in (1, 4))
    assert one.equals(many)


def test_a_frame_of_months_can_move_back():
    """A month after noon on January 30 is later than a month after the midnight that follows."""
    moments = [datetime(2023, 1, 27) + timedelta(hours=9 * step) for step in range(200)]
    frame = "(ORDER BY m RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND INTERVAL 1 MONTH FOLLOWING)"
    rows = pa.table({"m": moments, "x": [float(step * 37 % 101) for step in range(200)]})
    sql = f"""SELECT sum(x) OVER w, min(m) OVER w, max(m) OVER w, count(DISTINCT x) OVER w
              FROM t WINDOW w AS {frame} ORDER BY m"""
    with Oracle({"t": rows}) as oracle:
        assert libcube.query(sql, tables={"t": rows}).fetchall() == oracle.rows(
            """SELECT sum(b.x), min(b.m), max(b.m), count(DISTINCT b.x) FROM t a JOIN t b
               ON b.m BETWEEN a.m - INTERVAL 1 MONTH AND a.m + INTERVAL 1 MONTH GROUP BY a.m ORDER BY a.m"""
        )


def test_moments_of_large_values():
    draw = random.Random(1)
    xs = [None if draw.random() < 0.1 else 10**17 + draw.randrange(1000) for _ in range(2000)]
    ys = [None if draw.random() < 0.1 else draw.random() for _ in xs]
    sql = """SELECT var_pop(x) OVER w, stddev(y) OVER w, covar_samp(x, y) OVER w FROM t
             WINDOW w AS (ORDER BY id ROWS BETWEEN 20 PRECEDING AND 9 FOLLOWING) ORDER BY id"""
    found = libcube.query(sql, tables={"t": pa.table({"id": range(2000), "x": xs, "y": ys})}).fetchall()
    for row, values in enumerate(found):
        frame = [
            (x if x is None else x - 10**17, y)
            for x, y in zip(xs[max(row - 20, 0) : row + 10], ys[max(row - 20, 0) : row + 10], strict=True)
        ]
        assert values == pytest.approx(
            (
                statistics.pvariance(x for x, _ in frame if x is not None),
                statistics.stdev(y for _, y in frame if y is not None),
                statistics.covariance(*zip(*(pair for pair in frame if None not in pair), strict=True)),
            ),
            rel=1e-9,
        )
