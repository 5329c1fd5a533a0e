"""Random models, data and queries: the cuboids, the stored rows and DuckDB all give the same answers."""

import json
from random import Random

import duckdb
import pytest
from layouts import LAYOUTS
from oracle import Oracle, assert_same_rows, seeds
from star_data import draw_tables
from star_model import Star

import libcube

QUERIES = 50


def draw_star(seed):
    random = Random(seed)
    return Star(random, draw_tables(random))


@pytest.mark.parametrize("seed", seeds(30))
def test_answers_equal_plain_sql(seed, tmp_path):
    star = draw_star(seed)
    print(json.dumps(star.model, default=str))
    judged = 0
    layout = star.random.choice(list(LAYOUTS.values()))
    with libcube.open(tmp_path / "store", threads=1 + seed % 3) as store:
        store.create_cube(star.model).build({name: layout(table) for name, table in star.tables.items()})
    with Oracle(star.tables) as oracle, libcube.open(tmp_path / "store", read_only=seed % 2 == 0) as store:
        star.teach(oracle)
        store.check()
        for query in (star.draw_query() for _ in range(QUERIES)):
            try:
                expected = oracle.rows(query.plain_sql)
            except duckdb.OutOfRangeException:  # DuckDB computes some products in fewer bits.
                continue
            judged += 1
            for rows_only in (False, True):
                context = f"{query.sql}\nparameters={query.parameters}, {rows_only=}"
                try:
                    result = store.query(query.sql, query.parameters, rows_only=rows_only)
                except libcube.Error as error:
                    raise AssertionError(context) from error
                assert_same_rows(result.fetchall(), expected, query.ordered, context)
                assert not (rows_only and result.plan.cells_read), context
    assert judged > QUERIES * 0.8


def test_cuboids_serve_a_fair_share(tmp_path):
    """Otherwise the test above would say little about them."""
    served = {"flat": [], "joined": []}
    for seed in range(10):
        star = draw_star(seed)
        with libcube.open(tmp_path / str(seed)) as store:
            store.create_cube(star.model).build(star.tables)
            for query in (star.draw_query() for _ in range(QUERIES)):
                plan = store.query(query.sql, query.parameters).plan
                served["flat" if "FROM sales" in query.sql else "joined"].append(plan.cells_read and not plan.rows_read)
    shares = {form: sum(map(bool, each)) / len(each) for form, each in served.items()}
    assert shares["flat"] > 0.3 and shares["joined"] > 0.15, shares
