"""Every job, against DuckDB making the same change to its rows and summary tables, at several sizes. Run it with a
pattern and sizes, such as `merge 1000000:120`, for those jobs on so many rows in so many segments."""

import re
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from timing import Outcome, check, milliseconds

import libcube

SIZES = [(10_000, 4), (100_000, 12), (1_000_000, 12), (1_000_000, 120)]
CUBOIDS = [["period", "brand", "channel"], ["period", "brand"], ["channel"]]
STAR = "sales JOIN items USING (item)"
TOTALS = "SELECT brand, channel, count(*) AS n, sum(cents) AS revenue FROM {} GROUP BY ALL"


def model(key=None, measures=None, cuboids=CUBOIDS):
    return {
        "name": "retail",
        "fact": {"name": "sales", "partition": {"column": "period", "by": 1}, "key": key}
        | ({"adjustable": ["cents"]} if key else {}),
        "lookups": [{"name": "items", "on": {"sales.item": "item"}}],
        "dimensions": ["period", "brand", "channel", "units"],
        "measures": {"revenue": "sum(cents)"} | (measures or {}),
        "aggregation_groups": [],
        "cuboids": cuboids,
    }


def summaries(more="", cuboids=CUBOIDS):
    """The first comes from the rows, and the others from it."""
    first, *others = (", ".join(keys) for keys in cuboids)
    columns = f"count(*) AS n, sum(cents) AS revenue{more and f', sum({more}) AS more'}"
    script = [f"CREATE OR REPLACE TABLE {'_'.join(cuboids[0])} AS SELECT {first}, {columns} FROM {STAR} GROUP BY ALL"]
    for keys in others:
        totals = f"SELECT {keys}, sum(COLUMNS('^(n|revenue|more)$')) FROM {'_'.join(cuboids[0])} GROUP BY ALL"
        script.append(f"CREATE OR REPLACE TABLE {keys.replace(', ', '_')} AS {totals}")
    return ";".join(script)


def make_tables(rows, periods):
    draw = np.random.default_rng(3).integers
    ids = np.arange(rows * 11 // 10)
    channels = pa.array(["web", "app", "till", "phone"]).take(draw(0, 4, len(ids)))
    columns = {"id": ids, "period": ids * periods // rows, "item": draw(0, 5000, len(ids)), "channel": channels}
    everything = pa.table(columns | {"units": draw(1, 30, len(ids)), "cents": draw(50, 50_000, len(ids))})
    everything = everything.append_column("code", pa.array(draw(0, 2**62, len(ids))))
    sales = everything.slice(0, rows)
    changed = sales.take(np.arange(0, rows, 20))
    changed = changed.set_column(5, "cents", pc.add(changed["cents"], 1))
    items = np.arange(5000)
    return {
        "sales": sales,
        "items": pa.table({"item": items, "brand": [f"brand {item % 97}" for item in items]}),
        "renamed": pa.table({"item": items, "brand": [f"brand {item % 89}" for item in items]}),
        "later": everything.slice(rows),
        "changed": changed,
        "source": pa.concat_tables([sales.filter(np.arange(rows) % 20 > 0), changed]).sort_by("id"),
        "refunds": changed.select(["id", "cents"]),
        "taxes": pa.table({"id": ids[:rows], "tax": ids[:rows] % 100}),
    }


LOAD = "CREATE OR REPLACE TABLE sales AS FROM in_sales; CREATE OR REPLACE TABLE items AS FROM in_items"
UPSERT = "MERGE INTO sales USING {} AS new USING (id) WHEN MATCHED AND sales.cents <> new.cents THEN UPDATE"
UPSERT += " WHEN NOT MATCHED THEN INSERT;"
RANGE = "period >= 1 AND period < 3"
WIDER = [["units", "brand"]]


def build(shop):
    shop.cube.build({"sales": shop.sales, "items": shop.items})


# The fact's key; the job, given the store, the cube and the tables; and DuckDB's transaction.
JOBS = {
    "build": (None, build, f"{LOAD}; {summaries()}"),
    "keyed build": (["code"], build, f"{LOAD}; ALTER TABLE sales ADD PRIMARY KEY (code); {summaries()}"),
    "append": (None, lambda s: s.cube.append({"sales": s.later}), f"INSERT INTO sales FROM in_later; {summaries()}"),
    "keyed append": (["id"], lambda s: s.cube.append({"sales": s.changed}), UPSERT.format("in_changed") + summaries()),
    "update": (["id"], lambda s: s.cube.update({"sales": s.source}), UPSERT.format("in_source") + summaries()),
    "refresh": (
        None,
        lambda s: s.cube.refresh(1, 3, {"sales": s.source}),
        f"DELETE FROM sales WHERE {RANGE}; INSERT INTO sales FROM in_source WHERE {RANGE}; {summaries()}",
    ),
    "adjust": (
        ["id"],
        lambda s: s.cube.adjust(s.refunds),
        f"UPDATE sales SET cents = sales.cents + new.cents FROM in_refunds new WHERE sales.id = new.id; {summaries()}",
    ),
    "delete": (["id"], lambda s: s.cube.delete("units = 7"), f"DELETE FROM sales WHERE units = 7; {summaries()}"),
    "merge": (["id"], lambda s: s.cube.merge(), f"CREATE OR REPLACE TABLE sales AS FROM sales; {summaries()}"),
    "reload": (
        ["id"],
        lambda s: s.cube.reload("items", s.renamed),
        f"CREATE OR REPLACE TABLE items AS FROM in_renamed; {summaries()}",
    ),
    "alter, a cuboid": (["id"], lambda s: s.cube.alter(model(["id"], None, CUBOIDS + WIDER)), summaries("", WIDER)),
    "alter, a measure": (["id"], lambda s: s.cube.alter(model(["id"], {"sold": "sum(units)"})), summaries("units")),
    "alter, a column": (
        ["id"],
        lambda s: s.cube.alter(model(["id"], {"taxes": "sum(tax)"}), {"sales": s.taxes}),
        f"CREATE OR REPLACE TABLE sales AS FROM sales LEFT JOIN in_taxes USING (id); {summaries('tax')}",
    ),
    "backup": (["id"], lambda s: s.store.backup(f"{s.store.path}.copy"), "COPY FROM DATABASE shop TO spare"),
    "check": (["id"], lambda s: s.store.check(), "SELECT max(hash(COLUMNS(*))) FROM sales"),
}


def time_both(folder, tables, key, job, script):
    """DuckDB starts from a copy of its file, and libcube builds first."""
    with libcube.open(folder / "store") as store, duckdb.connect(folder / "shop.db") as db:
        shop = SimpleNamespace(store=store, cube=store.create_cube(model(key)), **tables)
        if job is not build:
            build(shop)
        for name, table in tables.items():
            db.register(f"in_{name}", table)
        db.execute(f"ATTACH '{folder}/spare.db'")
        ours = milliseconds(lambda: job(shop))
        theirs = milliseconds(lambda: db.execute(f"BEGIN; {script}; COMMIT"))
        check(db, store.query(TOTALS.format("retail")), TOTALS.format(STAR))
    return ours, theirs


def run(pattern="", sizes=SIZES):
    for rows, periods in sizes:
        tables = make_tables(rows, periods)
        with tempfile.TemporaryDirectory() as root:
            with duckdb.connect(f"{root}/shop.db") as db:
                for name in ("sales", "items"):
                    db.register(f"in_{name}", tables[name])
                db.execute(f"{LOAD}; {summaries()}")
            for name in filter(re.compile(pattern).search, JOBS):
                with tempfile.TemporaryDirectory() as folder:
                    shutil.copy(f"{root}/shop.db", folder)
                    times = time_both(Path(folder), tables, *JOBS[name])
                yield Outcome(f"upkeep: {name}, {rows:,} rows in {periods} segments", *times, "DuckDB", 1)


BENCHMARKS = {"upkeep": run}

if __name__ == "__main__":
    for each in run(sys.argv[1], [tuple(map(int, size.split(":"))) for size in sys.argv[2:]] or SIZES):
        print(f"{each.name}: {each.ours:.1f} ms, DuckDB {each.theirs:.1f} ms, {each.ratio:.1f}", flush=True)
