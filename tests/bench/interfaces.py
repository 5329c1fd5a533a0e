"""The ways in and out, beside DuckDB's Python module, and how the cost of what a store keeps grows with its size."""

import functools
import os
import subprocess
import sys
import tempfile
from datetime import datetime, timezone
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet
from timing import BOUND, Outcome, milliseconds

import libcube

ROWS = int(os.environ.get("INTERFACE_ROWS", 200_000))
COMMAND = os.environ.get("CUBE_COMMAND", Path(libcube.__file__).parents[2] / "cube")
COLUMNS = {
    "int": "(hash(i) % 1000000000)::BIGINT",
    "float": "hash(i) / 1e15",
    "decimal": "(hash(i) % 100000000 / 100)::DECIMAL(18, 2)",
    "text": "'customer ' || hash(i) % 50000",
    "date": "DATE '2020-01-01' + (hash(i) % 2000)::INT",
    "timestamp": "TIMESTAMP '2020-01-01' + to_seconds((hash(i) % 100000000)::BIGINT)",
    "bool": "CASE WHEN i % 7 > 0 THEN hash(i) % 2 = 0 END",
}
TOTALS = "SELECT count(*), sum(a_int), sum(a_decimal), max(a_text), max(a_date), max(a_timestamp) FROM {}"
MODEL = {"name": "t", "fact": {"name": "facts"}, "keep": "rows", "dimensions": ["a_bool"]}
NOW = datetime(2027, 1, 4, tzinfo=timezone.utc)


def versus(name, ours, theirs):
    """The best of three turns, since there are too many cases for a longer race."""
    turns = [(milliseconds(ours), milliseconds(theirs)) for _ in range(3)]
    return Outcome(f"interface: {name}", *map(min, zip(*turns, strict=True)), "DuckDB", 1)


def run(*words):
    subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def starts(folder, db, store, rows):
    python = functools.partial(
        run, "env", "-u", "PYTHONDONTWRITEBYTECODE", sys.executable, "-X", f"pycache_prefix={folder}/cache", "-c"
    )
    yield "import", lambda: python("import libcube"), lambda: python("import duckdb")
    count = "SELECT count(*) FROM t"
    with duckdb.connect(folder / "t.db") as saved:
        saved.execute("CREATE TABLE t AS FROM rows")

    def ask(opened, method):
        with opened as each:
            return getattr(each, method)(count).fetchall()

    def theirs():
        return ask(duckdb.connect(folder / "t.db", read_only=True), "execute")

    yield "open and ask", lambda: ask(libcube.open(store.path, read_only=True), "query"), theirs
    script = "import _libcube_command as command; command.main()"
    peer = f"import duckdb; duckdb.connect('{folder}/t.db', read_only=True).execute('{count}').fetchall()"
    yield (
        "start the package's command and ask",
        lambda: python(script, "query", store.path, count),
        lambda: python(peer),
    )
    yield "start the command and ask", lambda: run(COMMAND, "query", store.path, count), theirs


def results(folder, db, store, rows):
    def one_by_one(cursor):
        cursor.execute("SELECT a_int, a_text FROM t")
        while cursor.fetchone():
            pass

    def by_hundreds(cursor):
        cursor.execute("SELECT a_int, a_text FROM t")
        while cursor.fetchmany(100):
            pass

    for name, read in {"fetchone": one_by_one, "fetchmany": by_hundreds}.items():
        yield name, functools.partial(read, store.connect().cursor()), functools.partial(read, db)
    ways = {"fetchall": "fetchall", "to_pandas": "df", "to_polars": "pl", "to_arrow": "to_arrow_table"}
    for ours, theirs in ways.items():
        for kind in COLUMNS:
            sql = f"SELECT a_{kind} FROM t"
            yield (
                f"{ours} of {kind}",
                lambda sql=sql, way=ours: getattr(store.query(sql), way)(),
                lambda sql=sql, way=theirs: getattr(db.sql(sql), way)(),
            )


def inputs(folder, db, store, rows):
    def ours(table):
        return libcube.query(TOTALS.format("given"), tables={"given": table}).fetchall()

    pyarrow.parquet.write_table(rows, path := folder / "t.parquet")
    for name, table in {"pandas": rows.to_pandas(), "Polars": pl.DataFrame(rows), "Parquet": path}.items():
        if name == "Parquet":
            db.execute(f"CREATE OR REPLACE TEMP VIEW given AS FROM '{path}'")
        else:
            db.register("given", table)
        if ours(table) != db.execute(TOTALS.format("given")).fetchall():
            raise SystemExit(f"wrong answer from {name}")
        yield f"query on {name}", lambda table=table: ours(table), lambda: db.execute(TOTALS.format("given")).fetchall()
        with duckdb.connect(folder / f"{name}.db") as target:
            if name != "Parquet":
                target.register("given", table)
            source = f"'{path}'" if name == "Parquet" else "given"
            yield (
                f"load from {name}",
                lambda table=table: store.cube("t").build({"facts": table}),
                lambda source=source: target.execute(f"CREATE OR REPLACE TABLE t AS FROM {source}; CHECKPOINT"),
            )


def outputs(folder, db, store, rows):
    def ours(form):
        with (folder / "ours").open("w") as file:
            subprocess.run([COMMAND, "query", store.path, "SELECT * FROM t", *form.split()], check=True, stdout=file)

    for form, options in {"--csv": "csv", "--json": "json, ARRAY true", "--format table --max-rows 0": "csv"}.items():
        copy = f"COPY t TO '{folder}/theirs' (FORMAT {options})"
        yield f"the command with {form}", functools.partial(ours, form), functools.partial(db.execute, copy)


def beside_duckdb(cases):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
        columns = ", ".join(f"{sql} AS a_{kind}" for kind, sql in COLUMNS.items())
        db.execute(f"CREATE TABLE t AS SELECT {columns} FROM range({ROWS}) AS numbers(i)")
        rows = db.sql("FROM t").to_arrow_table()
        with libcube.open(Path(folder, "t.cube"), result_cache=0) as store:
            store.create_cube(MODEL).build({"facts": rows})
            for case in cases(Path(folder), db, store, rows):
                yield versus(*case)


def add_workflow(store, number):
    store.create_workflow({"name": f"w{number}", "when": {"start": "2030-01-01"}, "steps": [{"warm": {}}]})


def add_run(store, number):
    (store.workflow("w") if number else store.create_workflow({"name": "w", "steps": [{"warm": {}}]})).run()


def add_message(store, number):
    store.outbox.post("ann@example.com", f"message {number}")


def add_query(store, number):
    store.user("ann").save("query", f"q{number}", sql=f"SELECT {number}")


def add_alert(store, number):
    store.user(f"u{number}").save("alert", "a", sql="SELECT 1 AS n", condition="n > 0", to=["ann@example.com"])


def run_alerts(store):
    store.create_workflow({"name": "w", "steps": [{"alerts": {}}]}).run()


# How to add one entry, and what then goes through all of them.
KEPT = {
    "workflows": (
        add_workflow,
        {"tick": lambda store: store.tick(NOW), "read": lambda store: [each.next for each in store.workflows()]},
    ),
    "runs": (add_run, {"list": lambda store: store.workflow("w").runs()}),
    "messages": (add_message, {"list": lambda store: store.outbox.messages(), "send": lambda s: s.outbox.send(id)}),
    "saved queries": (add_query, {"list": lambda store: store.saved()}),
    "alerts": (
        add_alert,
        {"list": lambda store: [store.user(each.name).saved() for each in store.users()], "run": run_alerts},
    ),
}


def growth(name):
    add, uses = KEPT[name]

    def costs(count):
        # In memory, since the syncs of a disk would hide all else.
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder, libcube.open(folder) as store:
            adding = milliseconds(lambda: [add(store, number) for number in range(count)])
            return {"add": adding} | {use: milliseconds(functools.partial(work, store)) for use, work in uses.items()}

    few, many = costs(100), costs(1000)
    for use in few:
        yield Outcome(f"interface: {use} 1,000 {name}, against 20 times 100", many[use], 20 * few[use], BOUND, 1)


BENCHMARKS = {
    f"interface: {cases.__name__}": functools.partial(beside_duckdb, cases)
    for cases in (starts, results, inputs, outputs)
} | {f"interface: many {name}": functools.partial(growth, name) for name in KEPT}
