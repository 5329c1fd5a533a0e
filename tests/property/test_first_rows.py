"""LIMIT on rows that several threads read."""

from random import Random

import numpy as np
import pyarrow as pa
import pytest
from oracle import Oracle, seeds

import libcube

ROWS = 100_000
draws = np.random.default_rng(3)
TABLES = {
    "t": pa.table(
        {
            "id": np.arange(ROWS),
            "rising": np.arange(ROWS) // 3000 * 0.5,
            "few": pa.array(draws.integers(0, 3, ROWS), mask=draws.random(ROWS) < 0.3),
            "rare": pa.array(draws.integers(0, 9, ROWS), mask=draws.random(ROWS) > 0.0005),
            "word": pa.array(["a", "a text that is a long one", "b", None]).take(draws.integers(0, 4, ROWS)),
        }
    )
}


@pytest.fixture(scope="module")
def oracle():
    with Oracle(TABLES) as oracle:
        yield oracle


@pytest.mark.parametrize("seed", seeds(24))
def test_ties_are_in_the_order_of_the_rows(oracle, seed):
    random = Random(seed)
    keys = ", ".join(
        f"{key} {random.choice(['ASC', 'DESC'])} NULLS {random.choice(['FIRST', 'LAST'])}"
        for key in random.sample(["rising", "few", "rare", "word", "upper(word)"], random.randint(1, 4))
    )
    cut = f"LIMIT {random.choice([1, 70, 1500])} OFFSET {random.choice([0, 40])}"
    found = libcube.query(f"SELECT id FROM t ORDER BY {keys} {cut}", tables=TABLES, threads=3).fetchall()
    assert found == oracle.rows(f"SELECT id FROM t ORDER BY {keys}, id {cut}")


@pytest.mark.parametrize("seed", seeds(10))
def test_the_first_rows_of_each_partition(oracle, seed):
    random = Random(seed)
    partition = random.choice(["few", "word", "id % 5, id % 2 = 0"])
    key = random.choice(["rising", "rare", "id * 7919 % 1000", "CAST(id % 977 AS text)"])
    order = (
        f"{partition}, " * (seed % 2)
        + f"{key} {random.choice(['ASC', 'DESC'])} NULLS {random.choice(['FIRST', 'LAST'])}"
    )
    call = random.choice(
        ["rank() OVER (PARTITION BY {} ORDER BY {})", "row_number() OVER (PARTITION BY {} ORDER BY {}, id)"]
    )
    numbered = f"SELECT id, {call.format(partition, order)} AS place FROM t"
    sql = f"SELECT place, count(*), sum(id) FROM ({numbered}) WHERE place {random.choice(['= 2', '< 30'])} GROUP BY 1"
    assert sorted(libcube.query(sql, tables=TABLES)) == sorted(oracle.rows(sql))


def test_rows_that_lie_far_apart_are_the_first_that_pass(oracle):
    sql = "SELECT id, upper(word) FROM t WHERE rare > 0 LIMIT 20 OFFSET 9"
    assert libcube.query(sql, tables=TABLES, threads=3).fetchall() == oracle.rows(sql)


def test_a_row_far_past_the_limit_raises_no_error():
    sql = "SELECT CAST(if(id < 32000, '1', 'x') AS int) FROM t WHERE id >= 30000 LIMIT 2"
    assert libcube.query(sql, tables=TABLES, threads=3).fetchall() == [(1,), (1,)]


def test_a_sampled_row_that_is_not_wanted_raises_no_error():
    tables = {"t": pa.table({"n": range(100_000), "s": ["1"] * 50_000 + ["x"] * 50_000})}
    sql = "SELECT CAST(s AS INT) FROM t ORDER BY n LIMIT 2"
    assert libcube.query(sql, tables=tables, threads=1).fetchall() == [(1,), (1,)]


@pytest.mark.parametrize("offset", [1, 4096, 70_001, 199_999, 200_000, 10**12])
def test_an_offset_alone_leaves_the_later_rows_in_order(offset):
    tables = {"t": pa.table({"id": np.arange(300_000)})}
    result = libcube.query(f"SELECT id FROM t WHERE id % 3 > 0 OFFSET {offset}", tables=tables, threads=3)
    assert result.to_arrow()["id"].to_pylist() == [each for each in range(300_000) if each % 3][offset:]
