"""Work that is many times larger than its memory_limit, against DuckDB and against the same work with no limit."""

import gzip
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random
from subprocess import PIPE

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from large_data import AGGREGATES, KEYS, key_column, texts, value_columns
from layouts import LAYOUTS
from oracle import Oracle, assert_same_table, seeds

import libcube

LIMIT = 4 << 20
SORTED = "SELECT n FROM t ORDER BY n DESC"
NUMBERS = {"t": pa.table({"n": np.arange(400_000)})}


@pytest.fixture
def disk():
    """A directory that is not in memory, as /tmp may be."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


def count_spilled(folder, process="self"):
    lines = Path(f"/proc/{process}/maps").read_text().splitlines()
    return sum(" rw-s " in line and f" {folder}/" in line and line.endswith("(deleted)") for line in lines)


def make_table(seed, rows, shapes):
    rng = np.random.default_rng(seed)
    keys = {f"k{index}": key_column(rng, shape, rows) for index, shape in enumerate(shapes)}
    return pa.table(keys | value_columns(rng, rows))


def check(table, queries, threads=2):
    with Oracle({"t": table}) as oracle:
        for sql in queries:
            result = libcube.query(sql, tables={"t": table}, threads=threads, memory_limit=LIMIT)
            assert_same_table(result, oracle.table(sql), sql.endswith(", id"), sql)


@pytest.mark.parametrize("seed", seeds(3))
def test_groups_and_orders(seed):
    random = Random(seed)
    table = make_table(seed, 60_000, [*random.sample(sorted(KEYS), 2), random.choice(["unique", "long_texts"])])
    ways = ["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
    order = ", ".join(key + random.choice(ways) for key in ["k0", "k1", "label"])
    grouped = f"SELECT k0, k2, {', '.join(random.sample(AGGREGATES, 4))} FROM t GROUP BY k0, k2"
    check(table, [grouped, f"SELECT id, k2, price, label FROM t ORDER BY {order}, id"], threads=1 + seed % 3)


def test_the_other_operators():
    queries = [
        "SELECT a.id, b.label FROM t a LEFT JOIN t b ON a.k0 = b.k0",
        "SELECT id, sum(small) OVER (PARTITION BY k1 ORDER BY id), lag(label) OVER (ORDER BY id) FROM t",
        "SELECT id FROM t a WHERE k0 IN (SELECT k0 FROM t WHERE stars > 2) AND EXISTS "
        "(SELECT 1 FROM t b WHERE b.k0 = a.k0 AND b.id > a.id)",
        "SELECT k1, count(DISTINCT k0), median(ratio) FROM t GROUP BY ROLLUP (k1)",
        "SELECT k0, label FROM t EXCEPT SELECT k0, label FROM t WHERE stars = 1",
    ]
    check(make_table(1, 60_000, ["long_texts", "thousands"]), queries)


def test_many_small_aggregations_pass_the_limit_together():
    counts = ", ".join(f"count(DISTINCT v % {n})" for n in range(1, 201))
    answer = libcube.query(f"SELECT {counts} FROM t", tables={"t": pa.table({"v": range(400)})}, memory_limit=LIMIT)
    assert answer.fetchall() == [tuple(range(1, 201))]


def test_modes_and_quantiles_of_values_of_two_words():
    numbers = np.append(np.arange(-20_000, 20_000), [9000, 9000, -7, -7])
    wide = pa.array(numbers << 48).cast(pa.decimal128(30, 2))
    tables = {
        "t": pa.table({"d": wide, "s": texts(numbers + 50_000, "a text that is long ")}).take([*range(40_004), None])
    }
    sql = "SELECT mode(d), quantile_disc(d, 0), mode(s), quantile_disc(s, 1) FROM t"
    expected = (-7 << 48, -20_000 << 48, "a text that is long 49993", "a text that is long 69999")
    assert libcube.query(sql, tables=tables, memory_limit=LIMIT).fetchall() == [expected]


def test_an_empty_text_is_not_taken_for_the_null_before_it():
    tables = {"t": pa.table({"s": [None, "", "", "a text that is not short"]})}
    assert libcube.query("SELECT mode(s), quantile_disc(s, 0) FROM t", tables=tables).fetchall() == [("", "")]


def test_rows_that_tie_keep_their_order():
    tables = {"t": pa.table({"n": np.arange(200_000)})}
    answer = libcube.query("SELECT n FROM t ORDER BY n % 3 OFFSET 5", tables=tables, memory_limit=LIMIT)
    assert pa.table(answer)["n"].to_pylist() == sorted(range(200_000), key=lambda n: n % 3)[5:]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_stream_that_grows_the_process_is_copied_and_released(layout):
    rows = LAYOUTS[layout](make_table(2, 900, ["bool", "int8", "wide_decimal", "mixed_texts"])).slice(3)
    ballast = []

    def batches():
        for _ in range(6):
            ballast.append(np.ones(LIMIT, np.int8))
            time.sleep(0.002)
            yield from rows.to_batches()

    stream = pa.RecordBatchReader.from_batches(rows.schema, batches())
    copied = libcube.query("SELECT * FROM t", tables={"t": stream}, memory_limit=LIMIT)
    assert pa.table(copied) == pa.table(libcube.query("SELECT * FROM t", tables={"t": pa.concat_tables([rows] * 6)}))


def test_batches_that_are_made_on_demand_do_not_pile_up():
    """In a new process, where no freed memory hides the growth."""
    program = """if True:
        import numpy as np, pyarrow as pa, libcube
        held = []
        def batches():
            for _ in range(100):
                held.append(pa.total_allocated_bytes())
                yield pa.record_batch({"n": pa.array(np.arange(100_000, dtype=np.int32)).cast(pa.int64())})
        stream = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
        total = libcube.query("SELECT sum(n) FROM t", tables={"t": stream}, memory_limit=32 << 20).fetchall()
        assert total == [(100 * sum(range(100_000)),)] and max(held) < 24 << 20, (total, max(held))"""
    subprocess.run([sys.executable, "-c", program], check=True)


def peak_growth(disk, setup, work):
    """Of the anonymous memory of a new process, where no freed memory hides it."""
    program = f"import numpy as np, pyarrow as pa, libcube; {setup}; print(flush=True); open(0).read(); {work}"
    with subprocess.Popen([sys.executable, "-c", program], cwd=disk, stdin=PIPE, stdout=PIPE) as process:
        status = Path(f"/proc/{process.pid}/status")
        process.stdout.readline()
        sizes = []
        while process.poll() is None:
            sizes += [1024 * int(size) for size in re.findall(r"RssAnon:\s*(\d+)", status.read_text())]
            process.stdin.close()
            time.sleep(0.002)
    assert process.returncode == 0
    return max(sizes) - sizes[0]


def test_a_quantile_of_wide_numbers_sorts_within_the_limit(disk):
    setup = "t = pa.table({'d': pa.array(np.arange(1_000_001)[::-1] << 40).cast(pa.decimal128(30, 2))})"
    answer = "libcube.query('SELECT quantile_disc(d, 0.5) FROM t', tables={'t': t}, threads=2, memory_limit=8 << 20)"
    assert peak_growth(disk, setup, f"assert {answer}.fetchall() == [(500_000 << 40,)]") < 10 << 20


def test_parquet_is_not_read_ahead(disk):
    pyarrow.parquet.write_table(pa.table({"n": np.arange(4_000_000) % 10}), disk / "t.parquet", row_group_size=200_000)
    before = pa.total_allocated_bytes()
    held = []
    with libcube.open(disk / "store", memory_limit=LIMIT) as store:
        cube = store.create_cube({"name": "c", "fact": {"name": "t"}, "keep": "rows"})
        cube.build({"t": disk / "t.parquet"}, progress=lambda _: held.append(pa.total_allocated_bytes()))
        assert store.query("SELECT sum(n) FROM c").fetchall() == [(18_000_000,)]
    assert max(held) - before < LIMIT


def test_a_csv_file_is_larger_than_the_limit(disk):
    lines = "".join(f"{n},a text of some length {n % 1000}\n" for n in range(100_000))
    (disk / "t.csv.gz").write_bytes(gzip.compress(b"n,s\n", 1) + gzip.compress(lines.encode(), 1) * 5)
    sql = "SELECT count(*), sum(n), count(DISTINCT s), max(s) FROM t"
    answer = libcube.query(sql, tables={"t": disk / "t.csv.gz"}, memory_limit=2 * LIMIT, spill_directory=disk)
    assert answer.fetchall() == [(500_000, 5 * sum(range(100_000)), 1000, "a text of some length 999")]


def facts(rows):
    rng = np.random.default_rng(5)
    return pa.table(
        {
            "id": texts(np.arange(rows), "a key that is long "),
            "period": rng.integers(0, 3, rows),
            "a": rng.integers(0, 3000, rows),
            "b": texts(rng.integers(0, 50, rows), "b"),
            "v": rng.integers(0, 1000, rows),
        }
    )


def model(fact, dimensions):
    return {"name": "c", "fact": {"name": "t", **fact}, "dimensions": dimensions, "measures": {"total": "sum(v)"}}


@pytest.mark.parametrize("fact", [{}, {"partition": {"column": "period", "by": 1}}])
def test_a_limit_leaves_the_segments_and_cells_as_they_are(tmp_path, fact):
    rows = facts(150_000).drop_columns("id")
    sql = "SELECT a, b, sum(v) FROM c GROUP BY a, b"
    stored = []
    for limit in (None, LIMIT):
        with libcube.open(tmp_path / str(limit), memory_limit=limit, threads=2) as store, Oracle({"c": rows}) as oracle:
            cube = store.create_cube(model(fact, ["a", "b"]) | {"cuboids": [["a", "b"], ["b"]]})
            job = cube.build({"t": rows})
            assert bool(job.summary.get("segments_merged")) == bool(limit)
            assert_same_table(store.query(sql), oracle.table(sql), False, f"{limit=}")
            stored.append([[each.rows for each in cube.segments()], [each.cells for each in cube.cuboids()]])
    assert stored[0] == stored[1]


def test_a_source_out_of_order_does_not_make_a_segment_of_each_period_for_each_piece(tmp_path):
    rows = pa.table({"period": np.arange(120_000) % 180, "v": np.arange(120_000)})
    with libcube.open(tmp_path, memory_limit=LIMIT // 2, threads=2) as store:
        cube = store.create_cube(model({"partition": {"column": "period", "by": 1}}, ["period"]))
        assert 180 < cube.build({"t": rows}).summary["segments_merged"] <= 5 * 180
        assert [each.rows for each in cube.segments()] == [667] * 120 + [666] * 60
        assert store.query("SELECT sum(v) FROM c WHERE period = 7").fetchall() == [(sum(range(7, 120_000, 180)),)]


@pytest.mark.parametrize("fact", [{}, {"key": ["id"]}])
def test_a_dimension_has_more_texts_than_fit(disk, fact):
    rows = facts(100_000)
    later = rows.slice(90_000) if fact else pa.concat_tables([rows.slice(0, 5), rows.take([None, 7])])
    queries = [
        "SELECT id, sum(v) FROM c GROUP BY id",
        "SELECT min(id), max(id), count(DISTINCT id), sum(v) FROM c WHERE id > 'a key that is long 5' AND a < 99",
    ]
    whole = rows if fact else pa.concat_tables([rows, later])
    with libcube.open(disk, memory_limit=LIMIT, threads=2) as store, Oracle({"c": whole}) as oracle:
        cube = store.create_cube(model(fact, ["id"]) | {"cuboids": [["id"]]})
        cube.build({"t": rows})
        cube.append({"t": later})
        cube.merge()
        assert len(cube.segments()) > 1
        for sql in queries:
            assert_same_table(store.query(sql), oracle.table(sql), False, sql)
        assert count_spilled(disk) > 0
    assert count_spilled(disk) == 0


def test_a_result_lives_in_files_with_no_name(disk):
    result = libcube.query(SORTED, tables=NUMBERS, memory_limit=LIMIT, spill_directory=disk)
    assert count_spilled(disk) > 0 and not list(disk.iterdir())
    assert pa.table(result)["n"].to_pylist() == list(range(399_999, -1, -1))
    del result
    assert count_spilled(disk) == 0


@pytest.fixture
def command(disk):
    (disk / "t.csv").write_text("n\n" + "".join(f"{n}\n" for n in range(400_000)))
    options = ["--table", f"t={disk / 't.csv'}", "--memory-limit", "4M", "--spill-directory", disk, "--csv"]
    return [os.environ["CUBE_COMMAND"], "query", SORTED, *options]


def test_a_killed_process_leaves_no_file(disk, command):
    with subprocess.Popen(command, stdout=PIPE) as process:
        assert process.stdout.readline() == b"n\n"
        assert count_spilled(disk, process.pid) > 0
        process.kill()
    assert [path.name for path in disk.iterdir()] == ["t.csv"]


def test_a_disk_with_no_room_is_an_error_and_no_signal(disk, command):
    def confine():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    outcome = subprocess.run(command, capture_output=True, text=True, preexec_fn=confine)
    assert outcome.returncode == 1 and f"cannot spill to {disk}: File too large" in outcome.stderr


def test_memory_is_no_place_to_spill_to(disk, monkeypatch):
    for place, reason in [("/dev/shm", "it is a tmpfs"), (disk / "none", "No such file")]:
        with pytest.raises(libcube.UsageError, match=f"cannot spill to {place}: {reason}"):
            libcube.open(disk / "store", spill_directory=place)
        with pytest.raises(libcube.UsageError, match=f"cannot spill to {place}: {reason}"):
            libcube.infer_model(NUMBERS, spill_directory=place)
        with pytest.raises(libcube.UsageError, match=f"cannot spill to {place}: {reason}"):
            libcube.plan(model({}, ["n"]), NUMBERS, spill_directory=place)
    monkeypatch.setenv("TMPDIR", "/dev/shm")
    before, shared = count_spilled("/var/tmp"), count_spilled("/dev/shm")
    result = libcube.query(SORTED, tables=NUMBERS, memory_limit=LIMIT)
    assert count_spilled("/var/tmp") > before and count_spilled("/dev/shm") <= shared and len(result) == 400_000


def test_segments_hold_no_open_file(tmp_path):
    rows = pa.table({"period": range(150), "v": range(150)})
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(map(int, os.listdir("/proc/self/fd"))) + 40, usual[1]))
    try:
        with libcube.open(tmp_path / "store", threads=2) as store:
            cube = store.create_cube(model({"partition": {"column": "period", "by": 1}}, ["period"]))
            cube.build({"t": rows})
            assert len(cube.segments()) == 150
            assert store.query("SELECT sum(v) FROM c").fetchall() == [(sum(range(150)),)]
            store.backup(tmp_path / "copy")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)


def in_a_child(work):
    if not (child := os.fork()):
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return child


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("child_frees", [True, False])
def test_a_spilled_result_outlasts_the_other_side_of_a_fork(disk, child_frees):
    held = [libcube.query(SORTED, tables=NUMBERS, memory_limit=LIMIT, spill_directory=disk)]
    awaited, freed = os.pipe()

    def free():
        held.clear()
        libcube.query("SELECT -n FROM t ORDER BY 1", tables=NUMBERS, memory_limit=LIMIT, spill_directory=disk)
        os.write(freed, b".")

    def read():
        os.read(awaited, 1)
        assert np.array_equal(pa.table(held[0])["n"], np.arange(400_000)[::-1])

    child = in_a_child(free if child_frees else read)
    (read if child_frees else free)()
    assert os.waitpid(child, 0)[1] == 0
    os.close(awaited)
    os.close(freed)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_frees_a_job_that_has_gone_on(disk):
    rows = facts(15_000)
    parent = os.getpid()
    children = []
    awaited, ended = os.pipe()

    def fork_at_each_step(progress):
        if child := os.fork():
            children.append(child)
        else:
            os.read(awaited, 1)
            raise InterruptedError

    with libcube.open(disk, memory_limit=LIMIT // 2, threads=1) as store:
        cube = store.create_cube(model({"key": ["id"]}, ["a", "id"]) | {"cuboids": [["id"], ["a"]]})
        try:
            cube.build({"t": rows}, progress=fork_at_each_step)
        finally:
            if os.getpid() != parent:
                os._exit(0)
            os.write(ended, bytes(len(children)))
        assert {os.waitpid(child, 0)[1] for child in children} == {0}
        assert store.query("SELECT count(DISTINCT id), sum(v) FROM c").fetchall() == [
            (15_000, sum(rows["v"].to_numpy()))
        ]
    os.close(awaited)
    os.close(ended)
