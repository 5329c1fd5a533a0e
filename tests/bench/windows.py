"""Window functions on plain Arrow tables, against the fastest peer on each."""

import functools

import chdb.session
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
from shapes import draws, load_peers, numbers, texts
from timing import against_fastest, check, milliseconds

import libcube

ROWS = 4_000_000
N, X = pl.col("n"), pl.col("x")

# Polars' SQL lacks most frames, so each has Polars' own expression too.
WINDOWS = {
    "share of 100 groups": ("x / sum(x) OVER (PARTITION BY few)", X / X.sum().over("few")),
    "share of 100,000 groups": ("x / sum(x) OVER (PARTITION BY many)", X / X.sum().over("many")),
    "share of the total": ("x / sum(x) OVER ()", X / X.sum()),
    "rank in 100 groups": ("rank() OVER (PARTITION BY few ORDER BY x)", X.rank("min").over("few")),
    "rank in groups by text": ("rank() OVER (PARTITION BY label ORDER BY x)", X.rank("min").over("label")),
    "rank of all": ("rank() OVER (ORDER BY x)", X.rank("min")),
    "running sum": ("sum(n) OVER (PARTITION BY many ORDER BY tick)", N.cum_sum().over("many", order_by="tick")),
    "lag": ("lag(x) OVER (PARTITION BY many ORDER BY tick)", X.shift().over("many", order_by="tick")),
    "moving average": (
        "avg(x) OVER (PARTITION BY few ORDER BY tick ROWS 99 PRECEDING)",
        X.rolling_mean(100, min_samples=1).over("few", order_by="tick"),
    ),
    "moving maximum of sorted rows": ("max(x) OVER (ORDER BY id ROWS 999 PRECEDING)", None),
    "sum over a range": ("sum(n) OVER (PARTITION BY few ORDER BY tick RANGE 5000 PRECEDING)", None),
    "top two of each group": (
        "row_number() OVER (PARTITION BY many ORDER BY x DESC)",
        X.rank("ordinal", descending=True).over("many"),
    ),
}


@functools.cache
def rows():
    labels = texts((f"id{number:08}" for number in range(10_000)), numbers(10_000, ROWS))
    keys = {"few": numbers(100, ROWS), "many": numbers(100_000, ROWS), "label": labels}
    order = {"id": np.arange(ROWS), "tick": draws.permutation(ROWS)}
    return pa.table({**keys, **order, "n": numbers(1000, ROWS), "x": draws.random(ROWS)})


def run_window(name):
    call, expression = WINDOWS[name]
    keeps_two = name.startswith("top two")
    sql = f"SELECT id, {call} AS v FROM t"
    sql = f"SELECT id, v FROM ({sql}) AS numbered WHERE v <= 2" if keeps_two else sql

    def ours():
        return pa.table(libcube.query(sql, tables={"t": rows()}))

    with duckdb.connect() as db, chdb.session.Session() as house:
        peers = {peer: work for peer, work in load_peers(rows(), sql, db, house).items() if "Polars" not in peer}
        if expression is not None:
            frame = pl.DataFrame(rows()).lazy().select("id", v=expression)
            peers["Polars"] = (frame.filter(pl.col("v") <= 2) if keeps_two else frame).collect
        check(db, ours(), sql)
        # Some peers take many seconds, so only those near the fastest are raced.
        trials = {peer: milliseconds(work) for peer, work in peers.items()}
        peers = {peer: work for peer, work in peers.items() if trials[peer] < 1.5 * min(trials.values())}
        yield against_fastest(f"window: {name}", ours, peers, 1)


BENCHMARKS = {f"window: {name}": functools.partial(run_window, name) for name in WINDOWS}
