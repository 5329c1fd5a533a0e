"""Reading each kind of source, and drafting, planning, advising and drawing, at two sizes ten times apart."""

import gzip
import logging
import math
import sqlite3
import tempfile
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa
from timing import Outcome, milliseconds

import libcube

ROWS = 300_000
TURNS = 3
TENFOLD = "ten times a tenth"
"""In place of a peer. Half its speed passes, as the tenth fits the processor's caches."""

DAY = "DATE '2020-01-01' + (hash(i) % 2000)::INT"
MOMENT = "TIMESTAMP '2020-01-01' + to_seconds((hash(i) % 200000000)::INT)"
SHOP = "'shop ' || hash(i * 3) % 300"
PRICE = "(hash(i * 5) % 900000 / 100)::DECIMAL(9, 2)"
SALES = f"i, {SHOP}, {DAY}, hash(i * 7) % 9, {PRICE}"


class Csv(NamedTuple):
    columns: str = SALES
    rows: int = ROWS
    """At the larger size, where `files` and `copies` are 1."""
    written: str = ""
    """DuckDB's options for writing, and `theirs` those for reading."""
    ours: dict[str, object] | None = None
    theirs: str = ""
    files: int = 1
    copies: int = 1
    """Of the columns."""
    recode: object = None
    ending: str = ".csv"


CSV_KINDS = {
    "plain": Csv(),
    "tiny": Csv(rows=100),
    "quoted": Csv(written=", FORCE_QUOTE *"),
    "long texts": Csv("""i, repeat(md5(i::TEXT) || ', "said" ' || chr(10), 25)""", ROWS // 20),
    "accents": Csv(f"i, 'Zürich ' || {SHOP}, 'Besançon ' || i"),
    "floats": Csv("hash(i) / 7e9, hash(i * 3) / 3e25"),
    "bools": Csv("i, hash(i) % 2 = 0, hash(i * 3) % 5 = 0"),
    "ISO timestamps": Csv(f"i, {MOMENT}"),
    "local dates": Csv(f"i, strftime({DAY}, '%d/%m/%Y')"),
    "named months": Csv(f"i, strftime({DAY}, '%d %b %Y')", theirs=", dateformat='%d %b %Y'"),
    "a date format": Csv(
        f"i, strftime({MOMENT}, '%m/%d/%Y %H:%M')",
        ours={"date_format": "%m/%d/%Y"},
        theirs=", timestampformat='%m/%d/%Y %H:%M'",
    ),
    "decimal commas": Csv(
        f"i, {SHOP}, replace({PRICE}::TEXT, '.', ',')",
        ROWS,
        ", DELIMITER ';'",
        {"decimal": ","},
        ", decimal_separator=','",
    ),
    "thousands": Csv(
        "i, format('{:,}', hash(i) % 9000000)", ours={"thousands": ","}, theirs=", thousands=',', types={c1: BIGINT}"
    ),
    "tabs": Csv(written=", DELIMITER '\t'"),
    "gzip": Csv(recode=lambda data: gzip.compress(data, 1), ending=".csv.gz"),
    "UTF-16": Csv(recode=lambda data: data.decode().encode("utf-16"), theirs=", encoding='utf-16'"),
    "Latin-1": Csv(
        f"i, 'Zürich ' || {SHOP}, {PRICE}",
        ours={"encoding": "latin1"},
        theirs=", encoding='latin-1'",
        recode=lambda data: data.decode().encode("latin1"),
    ),
    "many columns": Csv(rows=100, copies=200),
    "many files": Csv(rows=100, files=500),
}


SQLITE_KINDS = {
    "numbers": ("c0 INTEGER, c1 REAL", "i, i / 7.0", 2),
    "texts": ("c0 TEXT, c1 TEXT", "'shop ' || i % 300, hex(i * 7919)", 2),
    "dates and amounts": ("c0 DATE, c1 DECIMAL(9, 2)", "date(2459000 + i % 2000), i * 7 % 900000 / 100.0", 2),
    "one column of ten": (", ".join(f"c{number} INTEGER" for number in range(10)), ", ".join(["i"] * 10), 1),
}
"""A table's columns, its values, and how many of the columns are read."""
SIZES = {", a tenth": 10, "": 1}


def best(work):
    return min(milliseconds(work) for _ in range(TURNS))


def extremes(count):
    return "SELECT " + ", ".join(f"max(c{number})" for number in range(count))


def race(name, source, width, peer, theirs):
    """Both find the greatest value of each column."""
    ours = partial(libcube.query, f"{extremes(width)} FROM t", tables={"t": source})
    for got, want in zip(ours().fetchall()[0], theirs()[0], strict=True):
        if not (math.isclose(got, want) if isinstance(want, int | float) else str(got) == str(want)):
            raise SystemExit(f"wrong answer in {name}: {got}, and {peer} has {want}")
    return Outcome(f"sources: {name}", best(ours), best(theirs), peer, 1)


def fetcher(db, sql):
    return lambda: db.execute(sql).fetchall()


def write_csv(db, folder, kind, share):
    """Only what the kind has many of is cut to the share."""
    files, copies = max(kind.files // share, 1), max(kind.copies // share, 1)
    rows = kind.rows // share if kind.files == kind.copies == 1 else kind.rows
    select = f"SELECT {', '.join([kind.columns] * copies)} FROM range({rows}) t(i)"
    width = len(db.sql(select).columns)
    names = ", ".join(f"c{number}" for number in range(width))
    db.execute(f"COPY (FROM ({select}) t({names})) TO '{folder}/all' (FORMAT csv {kind.written})")
    data = Path(folder, "all").read_bytes()
    for number in range(files):
        Path(folder, f"{number}{kind.ending}").write_bytes(kind.recode(data) if kind.recode else data)
    return f"{folder}/*{kind.ending}", width


def run_csv():
    with duckdb.connect() as db:
        for name, kind in CSV_KINDS.items():
            for size, share in SIZES.items():
                with tempfile.TemporaryDirectory() as folder:
                    path, width = write_csv(db, folder, kind, share)
                    theirs = fetcher(db, f"{extremes(width)} FROM read_csv('{path}' {kind.theirs})")
                    yield race(f"CSV: {name}{size}", {"csv": path, **(kind.ours or {})}, width, "DuckDB", theirs)


def run_sqlite():
    """DuckDB needs an extension to read SQLite, so the peer is Python, which only fetches the rows."""
    for name, (columns, values, width) in SQLITE_KINDS.items():
        for size, share in SIZES.items():
            with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/t.db")) as db:
                db.executescript(f"""CREATE TABLE t ({columns}); INSERT INTO t
                    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {ROWS // share})
                    SELECT {values} FROM n""")
                source, theirs = {"sqlite": f"{folder}/t.db", "table": "t"}, fetcher(db, f"{extremes(width)} FROM t")
                ours = race(f"SQLite: {name}{size}", source, width, "SQLite", theirs)
                fetching = fetcher(db, f"SELECT {', '.join(f'c{number}' for number in range(width))} FROM t")
                yield Outcome(ours.name, ours.ours, best(fetching), "sqlite3's fetchall", 1, floor=ours.theirs)


def make_star(rows=50_000, dimensions=6, lookups=2):
    facts = ", ".join(
        [f"'v' || hash(i, {number}) % {3 + number % 9} AS d{number}" for number in range(dimensions)]
        + [f"(hash(i, {number}, 1) % 50)::INT AS part{chr(97 + number)}_id" for number in range(lookups)]
    )
    lookup = pa.table({"id": range(50), "colour": [f"c{number % 7}" for number in range(50)]})
    with duckdb.connect() as db:
        sales = pa.table(db.sql(f"SELECT {facts}, {DAY} AS day, {PRICE} AS revenue FROM range({rows}) t(i)"))
    return {"sales": sales} | {f"part{chr(97 + number)}": lookup for number in range(lookups)}


def time_design(tables):
    names = [name for name in tables["sales"].column_names if name[1].isdigit()]
    queries = [f"SELECT {a}, sum(revenue) FROM c WHERE {b} = ? GROUP BY 1" for a, b in pairwise(names)]
    model = {**libcube.infer_model(tables), "name": "c", "dimensions": names, "hierarchies": None, "cuboids": None}
    model["fact"]["partition"] = None
    with tempfile.TemporaryDirectory() as folder, libcube.open(f"{folder}/store") as store:
        cube = store.create_cube(model)
        cube.build(tables)
        return {
            "drafting": best(lambda: libcube.infer_model(tables)),
            "a plan": best(lambda: libcube.plan(model, tables)),
            "advice": best(lambda: cube.advise(queries)),
            "pictures": best(cube.describe),
        }


def run_design():
    logging.getLogger("libcube").setLevel(logging.ERROR)
    small = time_design(make_star())
    for what, count in {"rows": 500_000, "dimensions": 60, "lookups": 20}.items():
        for name, large in time_design(make_star(**{what: count})).items():
            yield Outcome(f"{name}: {count:,} {what}", large, 10 * small[name], TENFOLD, 0.5)


BENCHMARKS = {"sources: CSV": run_csv, "sources: SQLite": run_sqlite, "sources: design": run_design}
