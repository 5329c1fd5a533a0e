"""Each relational feature against DuckDB, on Arrow tables and on a cube's stored rows, at two sizes."""

import contextlib
import functools
import tempfile

import duckdb
import numpy as np
import pyarrow as pa
from timing import Outcome, check, milliseconds

import libcube

SIZES = (50_000, 500_000)
WINDOWS = {
    "share of the total": "x / sum(x) OVER ()",
    "row_number of all": "row_number() OVER (ORDER BY id)",
    "rank by text": "rank() OVER (ORDER BY name)",
    "dense_rank": "dense_rank() OVER (PARTITION BY label ORDER BY n)",
    "ntile": "ntile(4) OVER (PARTITION BY few ORDER BY tick)",
    "cume_dist": "cume_dist() OVER (PARTITION BY few ORDER BY x)",
    "lead of a text": "lead(name) OVER (PARTITION BY many ORDER BY tick)",
    "last_value": "last_value(gaps IGNORE NULLS) OVER (PARTITION BY few ORDER BY tick)",
    "running sum of all": "sum(n) OVER (ORDER BY tick)",
    "moving minimum of a text": "min(name) OVER (PARTITION BY few ORDER BY tick ROWS 20 PRECEDING)",
    "moving deviation": "stddev(x) OVER (PARTITION BY few ORDER BY tick ROWS 20 PRECEDING)",
    "distinct count": "count(DISTINCT n) OVER (PARTITION BY few)",
    "median": "median(x) OVER (PARTITION BY few)",
}
AGGREGATES = {
    "median": "median(x)",
    "three quantiles": "quantile_cont(x, 0.1) + quantile_cont(x, 0.5) + quantile_cont(x, 0.9)",
    "quantile of texts": "quantile_disc(name, 0.5)",
    "mode": "mode(least(n, 700))",
    "mode of texts": "mode(least(label, 'label 5'))",
    "string_agg": "length(string_agg(label))",
    "ordered string_agg": "string_agg(label, '-' ORDER BY tick)",
    "max of a computed text": "max(upper(name))",
    "arg_min of a text": "arg_min(name, x)",
    "three distinct counts": "count(DISTINCT n) + count(DISTINCT many) + count(DISTINCT label)",
}
QUERIES = {
    "all rows": "SELECT * FROM t",
    "1% of the rows": "SELECT * FROM t WHERE n < 10",
    "LIMIT after a rare condition": "SELECT id, name FROM t WHERE name LIKE '%77777%' LIMIT 100",
    "OFFSET": "SELECT id, x, name FROM t OFFSET 10",
    "ORDER BY a number": "SELECT id, x FROM t ORDER BY x",
    "ORDER BY a text": "SELECT id, name FROM t ORDER BY name",
    "ORDER BY three keys": "SELECT * FROM t ORDER BY label, gaps DESC, x",
    "top 10": "SELECT * FROM t ORDER BY x DESC LIMIT 10",
    "top 10 by text": "SELECT * FROM t ORDER BY name, id LIMIT 10",
    "top 10, last rows first": "SELECT * FROM t ORDER BY id DESC LIMIT 10",
    "top 10 after ties": "SELECT * FROM t ORDER BY flag, x LIMIT 10",
    "top 10,000": "SELECT * FROM t ORDER BY x LIMIT 10000",
    "DISTINCT": "SELECT DISTINCT few, label FROM t",
    "DISTINCT texts": "SELECT DISTINCT name FROM t",
    "DISTINCT ON": "SELECT DISTINCT ON (few) few, id, name FROM t ORDER BY few, x",
    "top 3 of each group": "SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY few ORDER BY x) <= 3",
    "join": "SELECT id, kind FROM t JOIN u ON many = k",
    "join that keeps 1%": "SELECT kind, sum(x) AS x FROM t JOIN u ON many = k WHERE w < 10 GROUP BY kind",
    "join to itself": "SELECT sum(a.x * b.x) AS x FROM t a JOIN t b ON a.id = b.tick",
    "join by texts": "SELECT sum(a.x * b.x) AS x FROM t a JOIN t b ON a.name = b.name",
    "join with repeats": "SELECT sum(x * w) AS x FROM t JOIN u ON many = k // 10",
    "left join": "SELECT count(kind) AS n, sum(x) AS x FROM t LEFT JOIN u ON many = k AND w < n",
    "right join": "SELECT k, count(id) AS n FROM t RIGHT JOIN u ON gaps = k GROUP BY k",
    "full join": "SELECT id, k FROM t FULL JOIN u ON gaps = k",
    "cross join": "SELECT sum(x * w) AS x FROM t, u WHERE k < 10",
    "join to bands": "SELECT sum(x * w) AS x FROM t JOIN u ON tick BETWEEN k * 10 AND k * 10 + 9 AND k < 500",
    "IN": "SELECT sum(x) AS x FROM t WHERE many IN (SELECT k FROM u WHERE w < 500)",
    "NOT IN": "SELECT sum(x) AS x FROM t WHERE gaps NOT IN (SELECT k FROM u WHERE w < 500)",
    "EXISTS": "SELECT k FROM u WHERE EXISTS (SELECT 1 FROM t WHERE many = k AND n > w)",
    "few rows IN many": "SELECT k FROM u WHERE k * 7 IN (SELECT tick FROM t) AND w < 10",
    "ALL": "SELECT count(*) AS n FROM t WHERE n > ALL (SELECT w FROM u WHERE k < 5)",
    "correlated aggregate": "SELECT count(*) AS n FROM t WHERE x > (SELECT avg(x) FROM t s WHERE s.many = t.many)",
    "correlated LIMIT": "SELECT k, (SELECT id FROM t WHERE many = k ORDER BY x LIMIT 1) AS id FROM u",
    "correlated inequality": "SELECT k, (SELECT count(*) FROM t WHERE n < w) AS n FROM u WHERE k < 50",
    "WITH, used twice": "WITH s AS (SELECT many, sum(n) n FROM t GROUP BY 1) SELECT s.n FROM s JOIN s z USING (many)",
    "UNION ALL": "SELECT id, label FROM t UNION ALL SELECT k, kind FROM u",
    "UNION": "SELECT many, label FROM t UNION SELECT k, kind FROM u",
    "INTERSECT": "SELECT tick FROM t INTERSECT SELECT k FROM u",
    "EXCEPT": "SELECT name FROM t EXCEPT SELECT name FROM t WHERE flag",
    "EXCEPT ALL": "SELECT many FROM t EXCEPT ALL SELECT k FROM u",
    "ROLLUP": "SELECT few, label, sum(x) AS x FROM t GROUP BY ROLLUP (few, label)",
    "CUBE of a distinct count": "SELECT few, flag, count(DISTINCT n) AS n FROM t GROUP BY CUBE (few, flag)",
    **{f"window, {name}": f"SELECT id, {call} AS v FROM t" for name, call in WINDOWS.items()},
    **{f"{name}, no key": f"SELECT {call} AS v FROM t" for name, call in AGGREGATES.items()},
    **{f"{name}, 100 groups": f"SELECT few, {call} AS v FROM t GROUP BY few" for name, call in AGGREGATES.items()},
}
MODEL = {
    "name": "all",
    "fact": {"name": "t"},
    "lookups": [{"name": "u", "on": {"t.n": "k"}}],
    "dimensions": ["few"],
    "keep": "rows",
}


def make_tables(rows):
    draws = np.random.default_rng(7)
    keys = rows // 10
    labels = pa.array([f"label {number}" for number in range(1000)])
    facts = {
        "id": np.arange(rows),
        "tick": draws.permutation(rows),
        "flag": draws.random(rows) < 0.5,
        "few": draws.integers(0, 100, rows),
        "n": draws.integers(0, 1000, rows),
        "many": draws.integers(0, keys, rows),
        "gaps": pa.array(draws.integers(0, 2 * keys, rows), mask=draws.random(rows) < 0.1),
        "x": draws.random(rows),
        "label": labels.take(draws.integers(0, 1000, rows)),
        "name": [f"customer {number} of the shop" for number in draws.integers(0, 10 * rows, rows)],
    }
    others = {"k": draws.permutation(keys), "w": draws.integers(0, 1000, keys)}
    return {"t": pa.table(facts), "u": pa.table({**others, "kind": labels.take(draws.integers(0, 50, keys))})}


@contextlib.contextmanager
def engines(rows):
    """DuckDB with the rows in its own tables, and a function of the SQL for each of our inputs."""
    tables = make_tables(rows)
    with tempfile.TemporaryDirectory() as folder, libcube.open(folder, result_cache=0) as store, duckdb.connect() as db:
        store.create_cube(MODEL).build(tables)
        for name, table in tables.items():
            db.from_arrow(pa.Table.from_batches(table.to_batches(122_880))).create(name)
        yield db, {"Arrow": functools.partial(libcube.query, tables=tables), "stored": store.query}


def quickest(work, sql):
    return min(milliseconds(lambda: work(sql)) for _ in range(4))


def run_survey(sizes=SIZES, queries=QUERIES):
    for rows in sizes:
        with engines(rows) as (db, inputs):
            for name, sql in queries.items():
                theirs = quickest(lambda sql: db.sql(sql).to_arrow_table(), sql)
                for kind, query in inputs.items():
                    if rows == SIZES[0]:
                        check(db, query(sql), sql)
                    ours = quickest(lambda sql, query=query: pa.table(query(sql)), sql)
                    yield Outcome(f"relational: {name}, {rows:,} {kind} rows", ours, theirs, "DuckDB", 1)


BENCHMARKS = {"relational features": run_survey}
