"""A retail star as a cube, against DuckDB with the same rows and summary tables. Run it with a side and a folder
to build that side alone, and print the time and the growth of peak memory."""

import itertools
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
from timing import Outcome, against_fastest, check, milliseconds, race

import libcube

ROWS = 8_000_000
LEVELS = {"time": ["year", "month"], "place": ["region", "town"], "goods": ["family", "brand"]}
DIMENSIONS = [*itertools.chain(*LEVELS.values()), "channel", "payment"]
MEASURES = {"n": "count(*)", "revenue": "sum(cents)", "largest": "max(units)"}
JOINS = "sales JOIN days USING (day) JOIN shops USING (shop) JOIN products USING (product)"
MODEL = {
    "name": "retail",
    "fact": {"name": "sales"},
    "lookups": [{"name": f"{key}s", "on": {f"sales.{key}": key}} for key in ("day", "shop", "product")],
    "dimensions": DIMENSIONS,
    "hierarchies": LEVELS,
    "measures": MEASURES,
    "aggregation_groups": [{"include": DIMENSIONS, "hierarchies": list(LEVELS)}],
}
COVERED = [
    (["year", "region"], ""),
    (["brand"], "family = 'family 3' AND year = 2024"),
    (["month", "channel"], "town = 'town 17'"),
    (["payment"], "brand = 'brand 5' AND town = 'town 9' AND month = 202403"),
]
UNCOVERED = {
    "a fact column": "SELECT units, region, sum(cents) AS s FROM @ GROUP BY units, region",
    "a fact filter": "SELECT year, family, sum(cents) AS s FROM @ "
    "WHERE units < 4 AND region = 'region 2' GROUP BY year, family",
    "a new measure": "SELECT brand, sum(cents * units) AS s FROM @ WHERE year = 2024 GROUP BY brand",
}


def make_tables(rows=ROWS):
    draws = np.random.default_rng(11)
    days = np.arange("2023-01", "2027-01", dtype="datetime64[D]")
    months = days.astype("datetime64[M]").astype(int)
    town, brand = draws.integers(0, 120, 900), draws.integers(0, 300, 60_000)

    def labels(kind, codes):
        return pa.array([f"{kind} {code}" for code in range(codes.max() + 1)]).take(pa.array(codes))

    sales = {
        "day": np.sort(draws.choice(days, rows)),
        "shop": draws.integers(0, len(town), rows),
        "product": (draws.zipf(1.1, rows) % len(brand)),
        "channel": labels("channel", draws.integers(0, 4, rows)),
        "payment": labels("payment", draws.integers(0, 5, rows)),
        "units": draws.integers(1, 30, rows),
        "cents": draws.integers(50, 50_000, rows),
    }
    year = months // 12 + 1970
    return {
        "sales": pa.table(sales),
        "days": pa.table({"day": days, "year": year, "month": year * 100 + months % 12 + 1}),
        "shops": pa.table(
            {"shop": np.arange(len(town)), "town": labels("town", town), "region": labels("region", town // 15)}
        ),
        "products": pa.table(
            {"product": np.arange(len(brand)), "brand": labels("brand", brand), "family": labels("family", brand // 25)}
        ),
    }


def list_cuboids():
    """The largest first."""
    choices = [[levels[:depth] for depth in range(3)] for levels in LEVELS.values()] + [
        [[], ["channel"]],
        [[], ["payment"]],
    ]
    cuboids = (list(itertools.chain(*choice)) for choice in itertools.product(*choices))
    return sorted(filter(None, cuboids), key=len, reverse=True)


def rolled_up(name):
    return f"{'max' if name == 'largest' else 'sum'}({name})::BIGINT AS {name}"


def build_duckdb(path, tables):
    with duckdb.connect(path) as db:
        for name, table in tables.items():
            db.register("incoming", pa.Table.from_batches(table.to_batches(122_880)))
            db.execute(f"CREATE TABLE {name} AS FROM incoming")
        sizes = {}
        for cuboid in list_cuboids():
            parent = min((name for name in sizes if set(cuboid) < set(name.split("_"))), key=sizes.get, default=None)
            values = [rolled_up(name) if parent else f"{call}::BIGINT AS {name}" for name, call in MEASURES.items()]
            select = f"SELECT {', '.join(cuboid + values)} FROM {parent or JOINS} GROUP BY ALL"
            sizes["_".join(cuboid)] = db.execute(f'CREATE TABLE "{"_".join(cuboid)}" AS {select}').fetchall()[0][0]


def build_libcube(path, tables):
    with libcube.open(path) as store:
        store.create_cube(MODEL).build(tables, progress=False)


def memory_megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure_build(side, folder):
    tables = make_tables()
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = memory_megabytes("VmRSS")
    time = milliseconds(
        lambda: {"duckdb": build_duckdb, "libcube": build_libcube}[side](f"{folder}/{side}.store", tables)
    )
    print(json.dumps([time, memory_megabytes("VmHWM") - before]))


def covered_queries(store, db):
    for keys, where in COVERED:
        needed = set(keys) | set(re.findall(r"(\w+) =", where))
        summary = "_".join(min((cuboid for cuboid in list_cuboids() if needed <= set(cuboid)), key=len))
        rest = f"{'WHERE ' + where if where else ''} GROUP BY {', '.join(keys)} ORDER BY {', '.join(keys)}"
        ours = f"SELECT {', '.join(keys)}, sum(cents) AS revenue, count(*) AS n FROM {JOINS} {rest}"
        theirs = f'SELECT {", ".join(keys)}, {rolled_up("revenue")}, {rolled_up("n")} FROM "{summary}" {rest}'
        check(db, store.query(ours), theirs)
        yield ours, theirs


def fetcher(run, sql):
    return lambda: run(sql).fetchall()


def open_and_ask(connect, ask):
    with connect() as handle:
        ask(handle).fetchall()


def race_queries(folder):
    ours_path, theirs_path = f"{folder}/libcube.store", f"{folder}/duckdb.store"
    with libcube.open(ours_path, result_cache=0) as store, duckdb.connect(theirs_path) as db:
        pairs = list(covered_queries(store, db))
        times = [race({"ours": fetcher(store.query, a), "theirs": fetcher(db.execute, b)}, 0.5) for a, b in pairs]
        means = (statistics.geometric_mean(each[side] for each in times) for side in ("ours", "theirs"))
        yield Outcome("cube: covered queries", *means, "DuckDB on summary tables", 20)
        for name, sql in UNCOVERED.items():
            sql = sql.replace("@", JOINS)
            check(db, store.query(sql), sql)
            yield against_fastest(
                f"cube: uncovered, {name}", fetcher(store.query, sql), {"DuckDB": fetcher(db.execute, sql)}, 2
            )
        sql = "SELECT day, channel, units, cents FROM sales LIMIT 1000000"
        yield against_fastest(
            "cube: fetchall of a million rows", fetcher(store.query, sql), {"DuckDB": fetcher(db.execute, sql)}, 1
        )
    yield against_fastest(
        "cube: open and first query",
        lambda: open_and_ask(
            lambda: libcube.open(ours_path, read_only=True, result_cache=0), lambda store: store.query(pairs[1][0])
        ),
        {
            "DuckDB": lambda: open_and_ask(
                lambda: duckdb.connect(theirs_path, read_only=True), lambda db: db.execute(pairs[1][1])
            )
        },
        4,
    )


def run_cube():
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = (
            json.loads(subprocess.check_output([sys.executable, __file__, side, folder]))
            for side in ("duckdb", "libcube")
        )
        yield Outcome("cube: build", ours[0], theirs[0], "DuckDB", 8)
        yield Outcome("cube: build's peak memory", ours[1], theirs[1], "DuckDB", 1, "MB")
        size = sum(file.stat().st_size for file in Path(folder, "libcube.store").iterdir())
        yield Outcome("cube: size", size / 1e6, Path(folder, "duckdb.store").stat().st_size / 1e6, "DuckDB", 1.25, "MB")
        yield from race_queries(folder)


def run_csv():
    sql = "SELECT channel, payment, sum(cents) AS cents, max(day) AS day FROM t GROUP BY channel, payment"
    with tempfile.NamedTemporaryFile(suffix=".csv") as file, duckdb.connect() as db:
        pyarrow.csv.write_csv(make_tables()["sales"], file.name, pyarrow.csv.WriteOptions(quoting_style="none"))
        theirs = sql.replace("FROM t", f"FROM '{file.name}'")

        def ours(sql):
            return libcube.query(sql, tables={"t": file.name})

        check(db, ours(sql), theirs)
        yield against_fastest("CSV file to answer", fetcher(ours, sql), {"DuckDB": fetcher(db.execute, theirs)}, 1.5)


def run_threads():
    tables = {"t": make_tables()["sales"]}
    sql = "SELECT channel, product % 1000, sum(cents * units / 7) FROM t GROUP BY ALL"
    times = race({count: lambda count=count: libcube.query(sql, tables=tables, threads=count) for count in (1, 2)})
    yield Outcome("two threads", times[2], times[1], "libcube on one", 1.7)


BENCHMARKS = {"cube": run_cube, "CSV file to answer": run_csv, "two threads": run_threads}

if __name__ == "__main__":
    measure_build(*sys.argv[1:])
