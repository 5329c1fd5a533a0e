"""Group-bys on plain Arrow tables, of many shapes, against the fastest peer on each."""

import contextlib
import functools
import os
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import chdb.session
import datafusion
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet
from timing import against_fastest, check

import libcube

ROWS = 8_000_000
CORES = len(os.sched_getaffinity(0))
draws = np.random.default_rng(7)


def numbers(distinct, rows=ROWS):
    return draws.integers(0, distinct, rows)


def texts(labels, codes):
    return pa.array(list(labels)).take(pa.array(codes))


def words(count, shortest, longest):
    letters = draws.integers(ord("a"), ord("z") + 1, (count, longest), dtype=np.uint8)
    lengths = draws.integers(shortest, longest + 1, count)
    return [row[:length].tobytes().decode() for row, length in zip(letters, lengths, strict=True)]


def decimals(hundredths):
    buffer = pa.py_buffer(np.stack([hundredths, np.zeros_like(hundredths)], axis=1))
    return pa.Array.from_buffers(pa.decimal128(15, 2), len(hundredths), [None, buffer])


def with_values(keys, rows=ROWS):
    return pa.table({**keys, "n": numbers(1000, rows) - 100, "x": draws.random(rows)})


def by_key(key, rows=ROWS):
    return with_values({"k": key}, rows), "SELECT k, sum(n) AS n, avg(x) AS x FROM t GROUP BY k"


def filtered(share):
    table = with_values({"k": numbers(1000), "f": numbers(1000)})
    return table, f"SELECT k, sum(n) AS n, max(x) AS x FROM t WHERE f < {share * 1000:.0f} GROUP BY k"


def ten_keys():
    keys = {f"k{i}": numbers(3).astype(np.int32) for i in range(10)}
    return with_values(keys), f"SELECT {', '.join(keys)}, sum(n) AS n FROM t GROUP BY {', '.join(keys)}"


def ten_aggregates():
    calls = [f"{call}({value}) AS {call}_{value}" for call in ("sum", "min", "max", "avg", "count") for value in "nx"]
    return with_values({"k": numbers(5000)}), f"SELECT k, {', '.join(calls)} FROM t GROUP BY k"


def nulls():
    columns = {"k": numbers(20_000), "n": numbers(100), "x": draws.random(ROWS)}
    table = pa.table({name: pa.array(values, mask=draws.random(ROWS) < 0.3) for name, values in columns.items()})
    return table, "SELECT k, sum(n) AS n, count(x) AS x FROM t GROUP BY k"


def small_batches():
    table, sql = by_key(numbers(1000))
    return pa.Table.from_batches(table.to_batches(1000)), sql


def top_groups():
    table, sql = by_key(numbers(1_000_000))
    return table, f"{sql} ORDER BY n DESC, k LIMIT 10"


def pricing_summary():
    """TPC-H's first query, on drawn data of its shape."""
    rows = 6_000_000
    table = pa.table(
        {
            "flag": texts("ANR", numbers(3, rows)),
            "status": texts("FO", numbers(2, rows)),
            "quantity": decimals((numbers(50, rows) + 1) * 100),
            "price": decimals(numbers(10_400_000, rows) + 90_000),
            "discount": decimals(numbers(11, rows)),
            "tax": decimals(numbers(9, rows)),
            "shipped": pa.array(
                (numbers(2526, rows) + (date(1992, 1, 2) - date(1970, 1, 1)).days).astype(np.int32), pa.date32()
            ),
        }
    )
    sql = """SELECT flag, status, sum(quantity) AS a, sum(price) AS b, sum(price * (1 - discount)) AS c,
        sum(price * (1 - discount) * (1 + tax)) AS d, avg(quantity) AS e, avg(price) AS f,
        avg(discount) AS g, count(*) AS n
        FROM t WHERE shipped <= DATE '1998-09-02' GROUP BY flag, status ORDER BY flag, status"""
    return table, sql


SHAPES = {
    "1,000 rows": lambda: by_key(numbers(50, 1000), 1000),
    "100,000 rows": lambda: by_key(numbers(500, 100_000), 100_000),
    "50 million rows": lambda: by_key(numbers(100_000, 50_000_000), 50_000_000),
    "no key": lambda: (with_values({}), "SELECT sum(n) AS n, avg(x) AS x FROM t"),
    "one group": lambda: by_key(np.full(ROWS, 7)),
    "four groups": lambda: by_key(texts(["north", "south", "east", "west"], numbers(4))),
    "a million groups": lambda: by_key(numbers(1_000_000)),
    "all rows distinct": lambda: by_key(draws.integers(-(2**63), 2**63 - 1, ROWS)),
    "ten keys": ten_keys,
    "ten aggregates": ten_aggregates,
    "skewed keys": lambda: by_key(draws.zipf(1.3, ROWS) % 10**9),
    "sorted keys": lambda: by_key(np.sort(numbers(ROWS // 100))),
    "clustered keys": lambda: by_key(np.repeat(numbers(2**60, ROWS // 20), 20)),
    "sparse keys": lambda: by_key(numbers(2**62, 30_000)[numbers(30_000)]),
    "float keys": lambda: by_key(draws.random(5000)[numbers(5000)]),
    "words": lambda: by_key(texts(words(50_000, 3, 14), numbers(50_000))),
    "codes": lambda: by_key(texts((f"SKU-{i:06}" for i in range(50_000)), numbers(50_000))),
    "long strings": lambda: by_key(texts(words(20_000, 20, 100), numbers(20_000))),
    "dictionary": lambda: by_key(
        pa.DictionaryArray.from_arrays(numbers(10_000).astype(np.int32), words(10_000, 10, 30))
    ),
    "string views": lambda: by_key(texts(words(2000, 4, 24), numbers(2000)).cast(pa.string_view())),
    "NULLs": nulls,
    "decimals": lambda: (
        pa.table({"k": numbers(3000), "d": decimals(numbers(10**9))}),
        "SELECT k, sum(d) AS s, max(d) AS m FROM t GROUP BY k",
    ),
    "small batches": small_batches,
    "filter keeps 1%": lambda: filtered(0.01),
    "filter keeps 90%": lambda: filtered(0.9),
    "top ten groups": top_groups,
    "top ten rows": lambda: (with_values({}), "SELECT x, n FROM t ORDER BY x DESC LIMIT 10"),
    "distinct count": lambda: (
        with_values({"k": numbers(100), "v": numbers(50_000)}),
        "SELECT k, count(DISTINCT v) AS v FROM t GROUP BY k",
    ),
    "TPC-H query 1": pricing_summary,
}


@contextlib.contextmanager
def cube_and_rows(model, table):
    """A store with the cube of this table, and DuckDB with its rows. Both call it t."""
    with tempfile.TemporaryDirectory() as folder, libcube.open(folder, result_cache=0) as store, duckdb.connect() as db:
        store.create_cube(model).build({"t": table})
        db.from_arrow(table).create("t")
        yield store, db


def load_peers(table, sql, db, house):
    """Each peer gets the rows in its own format first."""
    whole = table.combine_chunks()
    db.register("incoming", pa.Table.from_batches(whole.to_batches(122_880)))
    db.execute("CREATE TABLE t AS FROM incoming")
    frames = pl.SQLContext(t=pl.DataFrame(whole))
    fusion = datafusion.SessionContext()
    batches = whole.to_batches(8192)
    fusion.register_record_batches("t", [part for part in (batches[::2], batches[1::2]) if part])
    with tempfile.NamedTemporaryFile(suffix=".parquet") as file:
        pyarrow.parquet.write_table(whole, file.name, compression="none")
        nullable = int(any(column.null_count for column in table.columns))
        house.query(
            f"CREATE OR REPLACE TABLE t ENGINE = Memory AS SELECT * FROM file('{file.name}') "
            f"SETTINGS schema_inference_make_columns_nullable = {nullable}"
        )
    house.query("SET prefer_column_name_to_alias = " + ("0" if "ORDER BY n" in sql else "1"))
    return {
        "DuckDB": lambda: db.sql(sql).to_arrow_table(),
        "Polars": lambda: frames.execute(sql).collect(engine="in-memory"),
        "Polars, streaming": lambda: frames.execute(sql).collect(engine="streaming"),
        "DataFusion": lambda: fusion.sql(sql).collect(),
        "ClickHouse": lambda: house.query(sql, "Null"),
    }


def moving_only(table, sql, answer, threads):
    """Reads the bytes of the columns that the query names, and writes as many as its answer has."""
    columns = [table[name].combine_chunks() for name in table.column_names if re.search(rf"\b{name}\b", sql)]
    buffers = [np.frombuffer(each, np.int64, each.size // 8) for column in columns for each in column.buffers() if each]
    shares = [np.array_split(each, CORES) for each in (*buffers, np.ones(answer.nbytes // 8, np.int64))]

    def move(core):
        for each in shares[:-1]:
            each[core].max(initial=0)
        shares[-1][core].fill(core)

    return lambda: list(threads.map(move, range(CORES)))


def run_shape(name):
    table, sql = SHAPES[name]()

    def ours():
        return pa.table(libcube.query(sql, tables={"t": table}))

    with duckdb.connect() as db, chdb.session.Session() as house, ThreadPoolExecutor(CORES) as threads:
        peers = load_peers(table, sql, db, house)
        check(db, ours(), sql)
        yield against_fastest(name, ours, peers, 2, moving_only(table, sql, ours(), threads))


BENCHMARKS = {name: functools.partial(run_shape, name) for name in SHAPES}
