"""Keeping a cube current, against DuckDB keeping the same rows and summary tables. Run it with a kind of job and a
folder to run such jobs alone, as the count of their syncs does."""

import itertools
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cubes
import duckdb
import numpy as np
import pyarrow as pa
from timing import BOUND, Outcome, check, milliseconds, race

import libcube

BATCH = 1000
FIRST_DAY = np.datetime64("2023-01-01")
DIMENSIONS = ["month", "region", "family", "channel"]
SUMMARIES = [list(keys) for size in range(4, 0, -1) for keys in itertools.combinations(DIMENSIONS, size)]
LOOKUPS = cubes.make_tables(rows=BATCH)
del LOOKUPS["sales"]
COVERED = [
    (["month", "region"], "true"),
    (["family"], "month = 202403"),
    (["month", "channel"], "region = 'region 2'"),
    (["channel"], "family = 'family 3' AND region = 'region 5' AND month = 202403"),
]
SYNC_CALLS = "fsync,fdatasync,msync,sync,syncfs"


def model(keyed):
    key = {"key": ["id"], "adjustable": ["cents"]} if keyed else {}
    return {
        "name": "retail",
        "fact": {"name": "sales", "partition": {"column": "day"}, **key},
        "lookups": cubes.MODEL["lookups"],
        "dimensions": DIMENSIONS,
        "measures": {"revenue": "sum(cents)"},
        "aggregation_groups": [{"include": DIMENSIONS}],
    }


class Sales:
    """Draws the facts of one day after another."""

    def __init__(self):
        self.draws = np.random.default_rng(5)
        self.rows = self.days = 0

    def next_days(self, days, rows_a_day):
        rows, draw = days * rows_a_day, self.draws.integers
        columns = {
            "id": self.rows + np.arange(rows),
            "day": FIRST_DAY + self.days + np.arange(rows) // rows_a_day,
            "shop": draw(0, len(LOOKUPS["shops"]), rows),
            "product": self.draws.zipf(1.1, rows) % len(LOOKUPS["products"]),
            "channel": pa.array(["web", "app", "till", "phone"]).take(draw(0, 4, rows)),
            "units": draw(1, 30, rows),
            "cents": draw(50, 50_000, rows),
        }
        self.rows, self.days = self.rows + rows, self.days + days
        return pa.table(columns)

    def refunds(self):
        """For facts anywhere in the history."""
        ids = self.draws.choice(self.rows, BATCH, replace=False)
        return pa.table({"id": ids, "cents": -self.draws.integers(1, 50, BATCH)})


class Summaries:
    """DuckDB's side. Each change is one transaction, which sums its rows once and merges that into each table."""

    def __init__(self, db, sales):
        self.db = db
        for name, table in {"sales": sales, **LOOKUPS}.items():
            db.from_arrow(table).create(name)
        for keys in SUMMARIES:
            db.execute(f"CREATE TABLE {self.name(keys)} AS {self._totals(keys, cubes.JOINS)}")
        db.execute("CHECKPOINT")

    @staticmethod
    def name(keys):
        return "by_" + "_".join(key for key in DIMENSIONS if key in keys)

    def append(self, rows):
        self._change(rows, "INSERT INTO sales FROM incoming", "incoming", "1")

    def adjust(self, rows):
        update = "UPDATE sales SET cents = sales.cents + incoming.cents FROM incoming WHERE sales.id = incoming.id"
        changed = "(SELECT day, shop, product, channel, incoming.cents FROM incoming JOIN sales USING (id))"
        self._change(rows, update, changed, "0")

    def _totals(self, keys, rows, revenue="cents", count="1"):
        sums = f"sum({revenue})::BIGINT AS revenue, sum({count})::BIGINT AS n"
        return f"SELECT {', '.join(keys)}, {sums} FROM {rows} GROUP BY ALL"

    def _change(self, rows, statement, changed, count):
        self.db.register("incoming", rows)
        joined = cubes.JOINS.replace("sales", changed, 1)
        script = ["BEGIN", f"CREATE TEMP TABLE delta AS {self._totals(DIMENSIONS, joined, count=count)}", statement]
        for keys in SUMMARIES:
            script.append(
                f"MERGE INTO {self.name(keys)} AS old USING ({self._totals(keys, 'delta', 'revenue', 'n')}) AS new "
                f"USING ({', '.join(keys)}) WHEN NOT MATCHED THEN INSERT "
                "WHEN MATCHED THEN UPDATE SET revenue = old.revenue + new.revenue, n = old.n + new.n"
            )
        self.db.execute(";".join([*script, "DROP TABLE delta", "COMMIT"]))


@contextmanager
def new_store(folder=None):
    with tempfile.TemporaryDirectory(dir=folder) as path, libcube.open(path, result_cache=0) as store:
        yield store


@contextmanager
def new_database():
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(f"{folder}/duckdb.store") as db:
        yield db


def built(store, sales, keyed):
    cube = store.create_cube(model(keyed))
    cube.build({"sales": sales, **LOOKUPS}, progress=False)
    return cube


def small_jobs(kind, cube, sales, count):
    """Each job's rows, with a call that runs it."""
    for _ in range(count):
        rows = sales.refunds() if kind == "adjust" else sales.next_days(1, BATCH)
        tables = rows if kind == "adjust" else {"sales": rows}
        yield rows, partial(getattr(cube, kind), tables, progress=False)


def covered_queries(store, db):
    for keys, where in COVERED:
        rest = f"WHERE {where} GROUP BY {', '.join(keys)} ORDER BY {', '.join(keys)}"
        summary = Summaries.name(keys + re.findall(r"(\w+) =", where))
        ours = f"SELECT {', '.join(keys)}, sum(cents) AS revenue, count(*) AS n FROM retail {rest}"
        theirs = f"SELECT {', '.join(keys)}, sum(revenue) AS revenue, sum(n) AS n FROM {summary} {rest}"
        check(db, store.query(ours), theirs)
        yield {"ours": cubes.fetcher(store.query, ours), "theirs": cubes.fetcher(db.execute, theirs)}


def run_small_jobs():
    """Means, so that the merges which some of the jobs make are paid for."""
    for name, kind, keyed in (
        ("append", "append", False),
        ("keyed append", "append", True),
        ("adjustment", "adjust", True),
    ):
        with new_store() as store, new_database() as db:
            sales = Sales()
            history = sales.next_days(500, 4000)
            cube, summaries = built(store, history, keyed), Summaries(db, history)
            times = [
                (milliseconds(job), milliseconds(partial(getattr(summaries, kind), rows)))
                for rows, job in small_jobs(kind, cube, sales, 64)
            ]
            list(covered_queries(store, db))
        means = map(statistics.mean, zip(*times, strict=True))
        yield Outcome(f"jobs: 1,000-row {name}", *means, "DuckDB on summary tables", 4)


def run_history():
    with ExitStack() as stack:
        jobs = []
        for days in (1200, 120):
            sales = Sales()
            cube = built(stack.enter_context(new_store()), sales.next_days(days, 5000), keyed=True)
            jobs.append(small_jobs("append", cube, sales, 128))
        times = [[milliseconds(job) for _, job in pair] for pair in zip(*jobs, strict=True)]
    means = map(statistics.mean, zip(*times, strict=True))
    yield Outcome("jobs: a day's append after ten times the history", *means, "libcube after a tenth", 0.9)


def run_traced(kind, folder):
    """The library never asks for its parent's id, so that call marks off the jobs in the trace."""
    with new_store(folder) as store:
        sales = Sales()
        for _, job in small_jobs(kind, built(store, sales.next_days(100, 4000), keyed=True), sales, 200):
            os.getppid()
            job()
        os.getppid()


def run_syncs():
    """Three, and two or three more about once in a hundred jobs, when SQLite moves its log into the catalog."""
    for kind in ("append", "adjust"):
        with tempfile.TemporaryDirectory() as folder:
            trace = ["strace", "-f", "-o", f"{folder}/trace", "-e", f"trace=getppid,{SYNC_CALLS}"]
            subprocess.run([*trace, sys.executable, __file__, kind, folder], check=True)
            jobs = Path(folder, "trace").read_text().split("getppid(")[-201:-1]
        counts = [len(re.findall(rf"\b({SYNC_CALLS.replace(',', '|')})\(", calls)) for calls in jobs]
        for name, count in (("median", statistics.median(counts)), ("most", max(counts))):
            yield Outcome(f"jobs: syncs of a 1,000-row {kind}, {name} of 200", count, 3, BOUND, 1, "syncs")


def run_merge():
    sales = Sales()
    months = [sales.next_days(30, 10_000) for _ in range(12)]
    times = []
    for _ in range(5):
        with new_store() as store:
            cube = store.create_cube(model(keyed=False) | {"merge": {"thresholds": ["100 years"]}})
            cube.append({"sales": months[0], **LOOKUPS}, progress=False)
            for month in months[1:]:
                cube.append({"sales": month}, progress=False)
            merging = milliseconds(partial(cube.merge, progress=False))
            if cube.jobs()[-1].rows != sales.rows:
                raise SystemExit("the merge did not take every row")
        with new_store() as store:
            times.append((merging, milliseconds(partial(built, store, pa.concat_tables(months), keyed=False))))
    yield Outcome("jobs: merge", *map(statistics.median, zip(*times, strict=True)), "libcube building those rows", 1)


def count_rewrites(cube, job, rewrites):
    """The days come in order, so a job's merges end in the last segment. If that segment's rows do not account
    for all that were merged, each is charged the excess."""
    if merged := job.summary.get("rows_merged", 0):
        segment = cube.segments()[-1]
        first, end = ((np.datetime64(day) - FIRST_DAY).astype(int) for day in (segment.start, segment.end))
        rewrites[first:end] += math.ceil(merged / segment.rows)


def run_years():
    with new_store() as store, new_database() as db:
        sales = Sales()
        days = [sales.next_days(1, BATCH) for _ in range(1000)]
        cube = store.create_cube(model(keyed=False))
        rewrites = np.zeros(len(days), int)
        for day in days:
            lookups = LOOKUPS if day is days[0] else {}
            count_rewrites(cube, cube.append({"sales": day, **lookups}, progress=False), rewrites)
        yield Outcome("jobs: segments after 1,000 appends", len(cube.segments()), 16, BOUND, 1, "segments")
        yield Outcome("jobs: most rewrites of a row in 1,000 appends", rewrites.max(), 10, BOUND, 1, "times")
        Summaries(db, pa.concat_tables(days).combine_chunks())
        times = [race(pair, 0.5) for pair in covered_queries(store, db)]
        means = (statistics.geometric_mean(each[side] for each in times) for side in ("ours", "theirs"))
        yield Outcome("jobs: covered queries after 1,000 appends", *means, "DuckDB on summary tables", 10)


BENCHMARKS = {
    "jobs: small": run_small_jobs,
    "jobs: history": run_history,
    "jobs: syncs": run_syncs,
    "jobs: merge": run_merge,
    "jobs: 1,000 appends": run_years,
}

if __name__ == "__main__":
    run_traced(*sys.argv[1:])
