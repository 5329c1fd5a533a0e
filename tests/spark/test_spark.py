"""libcube.spark on executor processes. Each cube is also loaded locally, and must give the same answers."""

import json
import os
import re
import shlex
import signal
import time
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
import pytest
from doc_blocks import block_text

import libcube
from libcube import spark_command

pyspark = pytest.importorskip("pyspark", reason="tests/spark/run installs it")

QUERIES = [
    "SELECT count(*), sum(price), count(DISTINCT buyer), min(seen), max(note) FROM sales",
    "SELECT brand, town, sum(price), count(DISTINCT buyer), median(id) FROM sales GROUP BY ROLLUP (1, 2) ORDER BY ALL",
]
MODEL = {
    "name": "sales",
    "fact": {"name": "orders", "partition": {"column": "day", "by": "month"}, "filter": "id % 50 <> 0"},
    "lookups": [
        {"name": "product", "on": {"orders.item": "code"}, "history": "as_loaded"},
        {"name": "people", "on": {"orders.buyer": "number"}},
    ],
    "dimensions": ["day", "brand", "town"],
    "measures": {"revenue": "sum(price)", "buyers": "count(distinct buyer)"},
    "aggregation_groups": [{"include": ["day", "brand", "town"]}],
}


def orders(ids, version=1):
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "day": pa.array([date(2026, 1, 1) + timedelta(n % 90) if n % 97 else None for n in ids], pa.date32()),
            "seen": pa.array(
                [datetime(2026, 1, version) + timedelta(seconds=n) for n in ids], pa.timestamp("us", "UTC")
            ),
            "item": pa.array([n % 11 for n in ids], pa.int32()),
            "buyer": pa.array([n * 7 % 503 for n in ids], pa.int64()),
            "price": pa.array([Decimal(n % 997 + version) / 100 for n in ids], pa.decimal128(9, 2)),
            "note": pa.array([f"the note of the order {n}" for n in ids], pa.string()),
        }
    )


def lookups(version=1):
    return {
        "product": pa.table({"code": range(10), "brand": [f"brand {n % (2 + version)}" for n in range(10)]}),
        "people": pa.table({"number": range(500), "town": [f"town {n % (3 + version)}" for n in range(500)]}),
    }


def with_fact(**fields):
    return MODEL | {"fact": MODEL["fact"] | fields}


@pytest.fixture(scope="module")
def spark():
    from local_cluster import local_cluster

    with local_cluster(2, 768, **{"spark.sql.execution.arrow.maxRecordsPerBatch": 500}) as session:
        yield session


class Pair:
    """One cube that Spark loads, and one that is loaded here."""

    def __init__(self, spark, folder):
        self.spark = spark
        self.store, self.local = libcube.open(folder / "spark"), libcube.open(folder / "local")

    def create(self, model):
        self.cube, self.local_cube = self.store.create_cube(model), self.local.create_cube(model)

    def frames(self, tables):
        return {name: self.spark.createDataFrame(table) for name, table in tables.items()}

    def load(self, kind, tables, *bounds, batch_id=None, **options):
        batch = {"batch_id": batch_id} if batch_id else {}
        job = getattr(libcube.spark, kind)(self.cube, *bounds, self.frames(tables), **batch, **options)
        assert job.rows == getattr(self.local_cube, kind)(*bounds, tables, **batch).rows
        self.compare()
        return job

    def compare(self):
        for sql in [*QUERIES, "SELECT * FROM sales ORDER BY id"]:
            assert self.store.query(sql).fetchall() == self.local.query(sql).fetchall()
        self.store.check()

    def files(self):
        return sorted(path.name for path in Path(self.store.path).iterdir() if path.suffix in (".segment", ".tasks"))


@pytest.fixture
def pair(spark, tmp_path):
    made = Pair(spark, tmp_path)
    with made.store, made.local:
        yield made


def test_build_append_refresh_merge_and_query(pair):
    pair.create(MODEL)
    assert pair.load("build", {"orders": orders(range(6000)), **lookups()}).summary["tasks"] == 2
    for is_known in (False, True):
        job = pair.load("append", {"orders": orders(range(6000, 7000)), **lookups(2)}, batch_id="monday", tasks=3)
        assert ("batch_known" in job.summary) == is_known
    pair.load("refresh", {"orders": orders(range(7000), 2)}, date(2026, 2, 10), date(2026, 3, 5))
    for sql in QUERIES:
        assert libcube.spark.query(pair.store, sql).fetchall() == pair.local.query(sql).fetchall()
    libcube.spark.merge(pair.cube)
    pair.compare()
    assert len(pair.cube.segments()) == 2


def test_keys_meet_and_dimensions_come_from_a_sample(pair):
    generated = {"dimensions": None, "aggregation_groups": None}
    spread = [
        MODEL["lookups"][0] | {"distribution": "round_robin"},
        MODEL["lookups"][1] | {"distribution": {"hash": "number"}},
    ]
    pair.create(with_fact(key=["id"], watermark="seen") | generated | {"lookups": spread})
    both = pa.concat_tables([orders(range(3000), 2), orders(range(2000, 4000), 3)])
    assert pair.load("build", {"orders": both, **lookups()}, tasks=3).summary["tasks"] == 3
    assert not any("note" in cuboid.dimensions for cuboid in pair.cube.cuboids())
    late = pa.concat_tables([orders(range(500), 1), orders(range(500, 900), 4)])
    assert pair.load("append", {"orders": late}).summary["rows_replaced"] == 392


@pytest.mark.parametrize(("distribution", "tasks"), [({"hash": "day"}, 3), ("replicate", 1)])
def test_distribution_of_the_fact(pair, distribution, tasks):
    pair.create(with_fact(distribution=distribution) | {"aggregation_groups": None, "budget": 10_000})
    assert pair.load("build", {"orders": orders(range(2000)), **lookups()}, tasks=3).summary["tasks"] == tasks


def test_no_rows(pair):
    pair.create(MODEL)
    frames = pair.frames({"orders": orders(range(10))})
    for none in (frames["orders"].limit(0), frames["orders"].where("id < 0")):
        for tasks in (None, 3):
            assert libcube.spark.build(pair.cube, {"orders": none, **lookups()}, tasks=tasks).rows == 0
    assert libcube.spark.append(pair.cube, {"orders": frames["orders"].where("id = 1")}, tasks=3).rows == 1
    with pytest.raises(TypeError, match='the fact, "orders", as a Spark DataFrame'):
        libcube.spark.append(pair.cube, {"orders": orders(range(10))})


def test_an_executor_is_killed_in_the_middle_of_a_build(pair, tmp_path):
    store, witness = Path(pair.store.path), tmp_path / "killed"

    def pass_on_and_kill(batches):
        """The first attempt at one task kills its own executor, once segments are being written."""
        yield from batches
        context = pyspark.TaskContext.get()
        if context.partitionId() != 1 or witness.exists():
            return
        deadline = time.monotonic() + 60
        while not list(store.glob("*.tasks/*")) and time.monotonic() < deadline:
            time.sleep(0.05)
        process = os.getpid()
        while b"CoarseGrainedExecutorBackend" not in Path(f"/proc/{process}/cmdline").read_bytes():
            process = int(re.search(r"PPid:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1])
        witness.write_text(f"{process} {len(list(store.glob('*.tasks/*')))}")
        os.kill(process, signal.SIGKILL)

    pair.create(with_fact(cleansing={"batch_size": 1000}))
    rows = orders(range(12_000))
    facts = pair.spark.createDataFrame(rows)
    job = libcube.spark.build(pair.cube, {"orders": facts.mapInArrow(pass_on_and_kill, facts.schema), **lookups()})
    executor, written = map(int, witness.read_text().split())
    assert written and not Path(f"/proc/{executor}").exists()
    assert job.rows == pair.local_cube.build({"orders": rows, **lookups()}).rows
    pair.compare()
    assert len(pair.files()) == len(pair.cube.segments()) + len(lookups())


def test_a_failed_job_leaves_the_cube_and_no_file(pair):
    def break_off(batches):
        yield from batches
        if pyspark.TaskContext.get().partitionId() == 1:
            raise OSError("the line went dead")

    pair.create(with_fact(cleansing={"checks": {"known": "id <> 1999"}}))
    pair.load("build", {"orders": orders(range(1000)), **lookups()})
    before = pair.files()
    facts = pair.spark.createDataFrame(orders(range(2000)))
    with pytest.raises(libcube.SourceError, match='breaks the rule "known"'):
        libcube.spark.build(pair.cube, {"orders": facts, **lookups(2)})
    with pytest.raises(pyspark.errors.PythonException, match="the line went dead"):
        libcube.spark.append(
            pair.cube, {"orders": facts.limit(1500).repartition(2).mapInArrow(break_off, facts.schema)}
        )
    assert [job.state for job in pair.cube.jobs()] == ["done", "failed", "failed"]
    assert pair.files() == before
    pair.compare()


def test_the_command(spark, tmp_path, capsys):
    def run(*words):
        return spark_command.main([words[0], str(tmp_path / "store"), *words[1:]]), *capsys.readouterr()

    (tmp_path / "sales.json").write_text(
        json.dumps(MODEL | {"lookups": None, "dimensions": ["day"], "aggregation_groups": None})
    )
    pyarrow.parquet.write_table(orders(range(200)), tmp_path / "orders.parquet")
    table = f"--table=orders=parquet.`{tmp_path}/orders.parquet`"
    assert json.loads(run("build", str(tmp_path / "sales.json"), table)[1])["rows"] == 196
    assert run("append", "sales", table, "--batch-id", "again")[0] == 0
    assert json.loads(run("refresh", "sales", table, "--start", "2026-03-01")[1])["rows"] == 61
    assert run("merge", "sales")[0] == 0
    assert run("query", "SELECT count(*) AS n, count(DISTINCT id) AS ids FROM sales") == (0, "n,ids\n331,196\n", "")
    texts = """SELECT count(*) AS n, NULL AS a, '' AS b, 'say "a,b"' AS c FROM sales"""
    assert run("query", texts)[1] == 'n,a,b,c\n331,,"","say ""a,b"""\n'
    assert run("query", "SELECT * FROM sales")[:2] == run("append", "sales", "--table=orders=nowhere")[:2] == (1, "")


def test_the_example_in_the_docs(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(block_text("docs/spark.md", "import libcube\nfrom pyspark"), names)
    assert names["result"].fetchall() == [("north", 50_000, 500), ("south", 50_000, 500)]


def test_the_commands_in_the_docs(spark, tmp_path, monkeypatch, capsys):
    """They run in this process, as its session holds the catalog."""
    monkeypatch.chdir(tmp_path)
    for database, view, first in [("warehouse", "orders", 0), ("staging", "monday", 10)]:
        spark.sql(f"CREATE DATABASE {database} LOCATION '{tmp_path / database}'")
        spark.sql(
            f"CREATE VIEW {database}.{view} AS SELECT id AS buyer, 1 AS shop_id FROM range({first}, {first + 10})"
        )
    pyarrow.parquet.write_table(pa.table({"id": [1], "region": ["north"]}), "shops")
    model = {"name": "sales", "fact": {"name": "orders"}, "lookups": [{"name": "shops", "on": {"shop_id": "id"}}]}
    Path("sales.json").write_text(json.dumps(model))
    for line in block_text("docs/spark.md", "cube-spark").replace("/data/", f"{tmp_path}/").splitlines():
        assert spark_command.main(shlex.split(line)[1:]) == 0
    assert capsys.readouterr().out.endswith("\nnorth,20\n")
