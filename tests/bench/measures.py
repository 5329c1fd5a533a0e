"""Each kind of aggregate: on plain tables against the fastest peer, and from a cube against DuckDB on the rows."""

import functools

import chdb.session
import duckdb
import polars as pl
import pyarrow as pa
from shapes import ROWS, cube_and_rows, draws, load_peers, numbers
from timing import against_fastest, check

import libcube

x, y, n, v = map(pl.col, "xynv")
# Each call as libcube and DuckDB spell it, then ClickHouse, then Polars, then DataFusion where it differs.
CALLS = {
    "variance": ("var_samp(x)", "varSampStable(x)", x.var()),
    "deviation of ints": ("stddev(n)", "stddevSampStable(n)", n.std()),
    "correlation": ("corr(x, y)", "corrStable(x, y)", pl.corr("x", "y")),
    "bool_and": ("bool_and(n > 0)", "groupBitAnd(n > 0)", (n > 0).all()),
    "arg_max": ("arg_max(n, x)", "argMax(n, x)", n.get(x.arg_max()), "first_value(n ORDER BY x DESC)"),
    "FILTER": ("sum(x) FILTER (WHERE n > 400)", "sumIf(x, n > 400)", x.filter(n > 400).sum()),
    "median": ("median(x)", "quantileExactInclusive(0.5)(x)", x.median()),
    "approx_quantile": (
        "approx_quantile(x, 0.9)",
        "quantileDD(0.01, 0.9)(x)",
        x.quantile(0.9),
        "approx_percentile_cont(x, 0.9)",
    ),
    "distinct pairs": (
        "count(DISTINCT (v, n))",
        "uniqExact(v, n)",
        pl.struct(v, n).n_unique(),
        "count(DISTINCT v * 1000 + n)",
    ),
    "approx_count_distinct": (
        "approx_count_distinct(v)",
        "uniqCombined(14)(v)",
        v.approx_n_unique(),
        "approx_distinct(v)",
    ),
}
GROUPS = {"no key": 0, "100 groups": 100, "100,000 groups": 100_000}


def check_approximate(db, answer, sql, tolerance):
    exact = sql.replace("approx_count_distinct(", "count(DISTINCT ").replace("approx_quantile", "quantile_disc")
    db.register("answer", pa.table(answer))
    worst = db.sql(f"SELECT max(abs(answer.a / exact.a - 1)) FROM answer JOIN ({exact}) exact USING (k)").fetchall()[0][
        0
    ]
    if worst > tolerance:
        raise SystemExit(f"the answer to {sql} is off by {worst:.1%}")


def check_answer(db, answer, sql):
    if "approx_" in sql:
        check_approximate(db, answer, sql, 0.01 if "quantile" in sql else 0.1)
    else:
        check(db, answer, sql)


def run_plain(name, grouping):
    call, clickhouse, polars, *fusion = CALLS[name]
    groups = GROUPS[grouping]
    columns = {"x": draws.lognormal(3, 1, ROWS), "y": draws.random(ROWS), "n": numbers(1000), "v": numbers(10**6)}
    table = pa.table({"k": numbers(groups or 1), **columns})
    form = "SELECT k, {} AS a FROM t GROUP BY k" if groups else "SELECT 0 AS k, {} AS a FROM t"
    frame = pl.DataFrame(table).lazy()
    frame = frame.group_by("k").agg(polars) if groups else frame.select(polars)

    def ours():
        return pa.table(libcube.query(form.format(call), tables={"t": table}))

    with duckdb.connect() as db, chdb.session.Session() as house:
        peers = {
            "DataFusion": load_peers(table, form.format(*fusion, call), db, house)["DataFusion"],
            "DuckDB": lambda: db.sql(form.format(call)).to_arrow_table(),
            "ClickHouse": lambda: house.query(form.format(clickhouse), "Null"),
            "Polars": lambda: frame.collect(engine="in-memory"),
            "Polars, streaming": lambda: frame.collect(engine="streaming"),
        }
        check_answer(db, ours(), form.format(call))
        yield against_fastest(f"{name}, {grouping}", ours, peers, 1)


MODEL = {
    "name": "visits",
    "fact": {"name": "t", "partition": {"column": "day", "by": 90}},
    "dimensions": ["day", "shop", "channel"],
    "measures": {"visitors": "count(DISTINCT visitor)", "slow": "approx_quantile(wait, 0.9)", "spread": "stddev(wait)"},
    "aggregation_groups": [{"include": ["day", "shop", "channel"], "max_dimensions": 1}],
}
FROM_CUBE = {
    "distinct count from a cube": "SELECT channel AS k, count(DISTINCT visitor) AS a FROM t GROUP BY k",
    "distinct count from a cube, 100 groups": "SELECT shop AS k, count(DISTINCT visitor) AS a FROM t GROUP BY k",
    "percentile from a cube": "SELECT shop AS k, approx_quantile(wait, 0.95) AS a FROM t GROUP BY k",
    "deviation from a cube": "SELECT shop AS k, stddev(wait) AS a FROM t GROUP BY k",
}


def run_cube():
    columns = {"day": numbers(360), "shop": numbers(100), "channel": numbers(5), "visitor": numbers(50_000)}
    table = pa.table({**columns, "wait": draws.lognormal(3, 1, ROWS)})
    with cube_and_rows(MODEL, table) as (store, db):
        for name, sql in FROM_CUBE.items():
            check_answer(db, store.query(sql), sql)
            peers = {"DuckDB, on the rows": lambda sql=sql: db.execute(sql).fetchall()}
            yield against_fastest(name, lambda sql=sql: store.query(sql).fetchall(), peers, 20)


BENCHMARKS = {f"{name}, {each}": functools.partial(run_plain, name, each) for name in CALLS for each in GROUPS}
BENCHMARKS["measures from a cube"] = run_cube
