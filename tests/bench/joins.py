"""Joins and TPC-H on plain tables against the fastest peer, and ROLLUP from a cube against DuckDB on the rows."""

import contextlib
import functools
import tempfile

import chdb.session
import datafusion
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import tpch
from shapes import ROWS, cube_and_rows, draws, numbers, texts, words
from timing import against_fastest, check

import libcube


@contextlib.contextmanager
def loaded_peers(tables):
    """Gives DuckDB, and for each peer a function of the SQL. Each gets the rows in its own format first."""
    fusion = datafusion.SessionContext()
    with duckdb.connect() as db, chdb.session.Session() as house:
        house.query("SET join_use_nulls = 1")
        for name, table in tables.items():
            whole = table.combine_chunks()
            db.from_arrow(pa.Table.from_batches(whole.to_batches(122_880))).create(name)
            batches = whole.to_batches(8192)
            fusion.register_record_batches(name, [part for part in (batches[::2], batches[1::2]) if part])
            with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
                pyarrow.parquet.write_table(whole, file.name, compression="none")
                house.query(
                    f"CREATE OR REPLACE TABLE {name} ENGINE = Memory AS SELECT * FROM file('{file.name}') "
                    "SETTINGS schema_inference_make_columns_nullable = 0"
                )
        peers = {
            "DuckDB": lambda sql: db.sql(sql).to_arrow_table(),
            "DataFusion": lambda sql: fusion.sql(sql).collect(),
            "ClickHouse": lambda sql: house.query(sql, "Null"),
        }
        yield db, peers


def compare(name, sql, tables, db, peers):
    def ours():
        return pa.table(libcube.query(sql, tables=tables))

    check(db, ours(), sql)
    return against_fastest(name, ours, {peer: functools.partial(run, sql) for peer, run in peers.items()}, 1)


def keyed(keys, build_rows, matching=1.0):
    """`keys` makes keys of numbers. That share of the rows of `t` has a row in `u`."""
    return {
        "t": pa.table({"k": keys(numbers(int(build_rows / matching))), "x": draws.random(ROWS)}),
        "u": pa.table({"k": keys(draws.permutation(build_rows)), "g": numbers(100, build_rows)}),
    }


def sparse(keys):
    return keys * np.int64(1_000_003_000_007)


def named(keys):
    return texts((f"{word}{index}" for index, word in enumerate(words(100_000, 4, 14))), keys)


def text_keys():
    tables = keyed(np.asarray, 100_000)
    both = named(np.concatenate([table["k"].to_numpy() for table in tables.values()]))
    return {"t": tables["t"].set_column(0, "k", both[:ROWS]), "u": tables["u"].set_column(0, "k", both[ROWS:])}


GROUPED = "SELECT g, sum(x) AS x, count(*) AS n FROM t {} JOIN u ON t.k = u.k GROUP BY g"
JOINS = {
    "join to 1,000 rows": (lambda: keyed(np.asarray, 1000), GROUPED.format("")),
    "join to 2 million rows": (lambda: keyed(np.asarray, 2_000_000), GROUPED.format("")),
    "join by sparse keys": (lambda: keyed(sparse, 2_000_000), GROUPED.format("")),
    "join by texts": (text_keys, GROUPED.format("")),
    "join that keeps 1%": (lambda: keyed(sparse, 10_000, 0.01), GROUPED.format("")),
    "join, all rows out": (lambda: keyed(np.asarray, 100_000), "SELECT t.k, x, g FROM t JOIN u ON t.k = u.k"),
    "left join": (lambda: keyed(np.asarray, 100_000, 0.9), GROUPED.format("LEFT")),
    "right join": (lambda: keyed(np.asarray, 100_000, 0.9), GROUPED.format("RIGHT")),
    "full join": (lambda: keyed(np.asarray, 100_000, 0.9), GROUPED.format("FULL")),
    "semi join": (lambda: keyed(sparse, 100_000, 0.5), "SELECT sum(x) AS x FROM t WHERE k IN (SELECT k FROM u)"),
}


def run_join(name):
    make, sql = JOINS[name]
    tables = make()
    frames = pl.SQLContext({name: pl.DataFrame(table) for name, table in tables.items()})
    with loaded_peers(tables) as (db, peers):
        peers["Polars"] = lambda sql: frames.execute(sql).collect(engine="in-memory")
        peers["Polars, streaming"] = lambda sql: frames.execute(sql).collect(engine="streaming")
        yield compare(name, sql, tables, db, peers)


def run_tpch():
    tables = tpch.make_tables(1)
    with loaded_peers(tables) as (db, peers):
        for number, sql in tpch.QUERIES.items():
            yield compare(f"TPC-H {number}, scale 1", sql, tables, db, peers)


MODEL = {
    "name": "sales",
    "fact": {"name": "t", "partition": {"column": "day", "by": 90}},
    "dimensions": ["day", "region", "shop", "channel"],
    "measures": {"total": "sum(n)"},
    "aggregation_groups": [{"include": ["day", "region", "shop", "channel"], "max_dimensions": 3}],
}
LATTICES = {
    "ROLLUP from a cube": "ROLLUP (region, shop, channel)",
    "CUBE from a cube": "CUBE (region, shop, channel)",
}


def run_cube():
    shops = numbers(100)
    table = pa.table(
        {"day": numbers(360), "region": shops % 10, "shop": shops, "channel": numbers(5), "n": numbers(99)}
    )
    with cube_and_rows(MODEL, table) as (store, db):
        for name, lattice in LATTICES.items():
            sql = f"SELECT region, shop, channel, sum(n) AS n FROM t GROUP BY {lattice}"
            check(db, store.query(sql), sql)
            peers = {"DuckDB, on the rows": lambda sql=sql: db.execute(sql).fetchall()}
            yield against_fastest(name, lambda sql=sql: store.query(sql).fetchall(), peers, 20)


BENCHMARKS = {name: functools.partial(run_join, name) for name in JOINS}
BENCHMARKS |= {"TPC-H, all queries": run_tpch, "grouping sets from a cube": run_cube}
