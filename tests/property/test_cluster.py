"""Loads and queries on workers: in other processes, killed, repeated, failing, and with each feature of a model."""

import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from random import Random

import pyarrow as pa
import pytest
from workers import OnWorkers, Workers, deal

import libcube
from libcube import cluster

PROCESSES = multiprocessing.get_context("fork")
TOTALS = "SELECT shop, count(*), sum(amount), count(DISTINCT buyer) FROM sales GROUP BY shop ORDER BY shop"


def orders(count, first=0, **columns):
    ids = range(first, first + count)
    usual = {
        "id": pa.array(ids, pa.int64()),
        "day": pa.array([date(2026, 1, 1) + timedelta(n % 59) for n in ids], pa.date32()),
        "shop": pa.array([f"the shop at the corner {n % 3}" for n in ids], pa.string()),
        "buyer": pa.array([n * 7 % 101 for n in ids], pa.int64()),
        "amount": pa.array([n % 13 for n in ids], pa.int64()),
    }
    return pa.table(usual | columns)


def model(top=None, **fact):
    return {
        "name": "sales",
        "fact": {"name": "orders", "partition": {"column": "day", "by": "month"}, **fact},
        "dimensions": ["day", "shop"],
        "measures": {"total": "sum(amount)", "buyers": "count(distinct buyer)"},
        "aggregation_groups": [{"include": ["day", "shop"]}],
    } | (top or {})


def totals(rows):
    return libcube.query(TOTALS, tables={"sales": rows}).fetchall()


def files(store):
    return sorted(name for name in os.listdir(store.path) if name.endswith((".segment", ".tasks")))


@pytest.fixture
def store(tmp_path):
    with libcube.open(tmp_path / "store") as opened:
        yield opened


@pytest.fixture
def pair(tmp_path, store):
    """Makes a cube in each of two stores: one is loaded here, and one on three workers."""
    with libcube.open(tmp_path / "local") as local:

        def create(document, **settings):
            spread = OnWorkers(store.create_cube(document), Random(1), count=3, **settings)
            return local.create_cube(document), spread

        create.agree = lambda sql: store.query(sql).fetchall() == local.query(sql).fetchall()
        yield create


def load_part(plan, rows, number, count):
    return cluster.run_task(plan, rows=rows, number=number, count=count)


def load_and_die(plan, rows, number, count):
    """Is killed once it has written some segments."""

    def batches():
        yield from rows.to_batches(500)
        os.kill(os.getpid(), signal.SIGKILL)

    stream = pa.RecordBatchReader.from_batches(rows.schema, batches())
    cluster.run_task(plan, rows=stream, number=number, count=count)


def wait_until_killed(target, *arguments):
    process = PROCESSES.Process(target=target, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL


@pytest.mark.filterwarnings("ignore:.*fork")
def test_processes_load_and_query_though_one_is_killed(store):
    rows = orders(6000)
    cube = store.create_cube(model(cleansing={"batch_size": 1000}))

    def workers(round):
        if round.kind == "shares":
            return cluster.run_shares(round, pool.map)
        parts = deal(round, rows, 3)
        wait_until_killed(load_and_die, round.plan, parts[1], 1, 3)
        assert len(os.listdir(os.path.join(store.path, *files(store)))) >= 2
        attempts = [pool.submit(load_part, round.plan, parts[number], number, 3) for number in (2, 1, 0, 1)]
        return [output for attempt in attempts for output in attempt.result()]

    with ProcessPoolExecutor(2, PROCESSES) as pool:
        job = cluster.build(cube, {"orders": rows[:0]}, workers)
        result = cluster.query(store, TOTALS, workers, tasks=2)
    assert (job.state, job.rows, job.summary["tasks"]) == ("done", 6000, 3)
    assert result.fetchall() == store.query(TOTALS).fetchall() == totals(rows)
    assert result.plan.cells_read and not result.plan.rows_read and result.plan.segments_read == 2
    assert len(files(store)) == len(cube.segments()) == 2
    store.check()


def drive_and_die(path):
    def workers(round):
        load_part(round.plan, orders(50), 0, 1)
        os.kill(os.getpid(), signal.SIGKILL)

    with libcube.open(path) as store:
        cluster.append(store.cube("sales"), {"orders": orders(0)}, workers)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_killed_driver_leaves_the_cube_and_in_the_end_no_file(tmp_path):
    with libcube.open(tmp_path / "store") as store:
        store.create_cube(model()).build({"orders": orders(100)})
        before = files(store)
    wait_until_killed(drive_and_die, tmp_path / "store")
    with libcube.open(tmp_path / "store") as store:
        assert store.query(TOTALS).fetchall() == totals(orders(100))
        assert store.cube("sales").jobs()[-1].state == "failed" and files(store) != before
        store.vacuum()
        assert files(store) == before


@pytest.mark.parametrize("failing_round", [0, 1])
@pytest.mark.parametrize(("error", "state"), [(OSError("no route"), "failed"), (KeyboardInterrupt(), "discarded")])
def test_a_failed_job_leaves_the_cube_and_no_file(store, failing_round, error, state):
    cube = store.create_cube(model())
    cube.build({"orders": orders(100)})
    before, usual = files(store), Workers(Random(1), orders(300), 3)

    def workers(round):
        outputs = usual(round)
        assert store.query(TOTALS).fetchall() == totals(orders(100))
        if len(usual.rounds) > failing_round:
            raise error
        return outputs

    with pytest.raises(type(error)):
        cluster.build(cube, {"orders": orders(0)}, workers)
    job = cube.jobs()[-1]
    assert (job.state, job.error) == (state, str(error) or None)
    assert files(store) == before and store.query(TOTALS).fetchall() == totals(orders(100))
    with pytest.raises(libcube.StoreError):  # a task that comes late
        load_part(usual.rounds[0].plan, orders(10), 0, 3)
    assert files(store) == before


def test_outputs_that_would_lose_or_double_rows_are_refused(store):
    cube = store.create_cube(model())
    earlier = []

    def refused(message, spoil):
        def workers(round):
            outputs = [load_part(round.plan, orders(5), number, 2)[0] for number in range(2)]
            earlier.append(outputs[0])
            return spoil(outputs, round.plan)

        with pytest.raises(libcube.UsageError, match=message):
            cluster.append(cube, {"orders": orders(0)}, workers)

    refused("task 1 is missing", lambda outputs, _: outputs[:1] * 2)
    refused("task 0 is missing", lambda *_: [])
    refused("of another round", lambda outputs, _: [earlier[0], outputs[1]])
    refused("damaged", lambda outputs, _: [outputs[0], outputs[1][:-8]])
    refused("damaged", lambda outputs, _: [outputs[0], outputs[1][:-1] + b"?"])
    refused("wrong place", lambda outputs, plan: [plan, *outputs])
    refused("disagree on how many", lambda outputs, plan: outputs + load_part(plan, orders(5), 2, 3))
    refused("task 1 is missing", lambda _, plan: [load_part(plan, orders(5), n, None)[0] for n in (0, 2)])
    refused("no task 2 of 2", lambda _, plan: load_part(plan, orders(5), 2, 2))
    refused("takes one table of rows", lambda _, plan: cluster.run_task(plan))
    refused("needs its number", lambda _, plan: cluster.run_task(plan, rows=orders(1)))
    refused("plan is a share or an output", lambda outputs, _: cluster.run_task(outputs[0]))
    assert files(store) == []


def test_a_sample_needs_no_number(store):
    def workers(round):
        return cluster.run_task(round.plan, rows=orders(5), number=None if round.kind == "sample" else 0)

    cube = store.create_cube(model({"dimensions": None, "aggregation_groups": None}))
    assert cluster.build(cube, {"orders": orders(0)}, workers).rows == 5


def test_the_workers_time_is_in_the_steps(store):
    def workers(round):
        time.sleep(0.05)
        return load_part(round.plan, orders(5), 0, 1)

    job = cluster.build(store.create_cube(model()), {"orders": orders(0)}, workers)
    assert next(step.seconds for step in job.steps if step.name == "reading the facts") >= 0.05


def test_the_driver_takes_no_fact_rows(store):
    with pytest.raises(libcube.UsageError, match="with its columns and no rows"):
        cluster.build(store.create_cube(model()), {"orders": orders(1)}, Workers(Random(1), orders(1)))


def test_a_type_must_be_known_to_the_driver(store):
    untyped = {"orders": orders(0, note=pa.nulls(0))}
    with pytest.raises(libcube.SourceError, match='"note" of table "orders" has no type on the driver'):
        cluster.build(store.create_cube(model()), untyped, Workers(Random(1), orders(1, note=["a"])))


@pytest.mark.parametrize(
    ("fact", "columns", "is_one_task"),
    [
        ({}, [], False),
        ({"distribution": "replicate", "key": ["id"]}, [], True),
        ({"distribution": {"hash": "SHOP"}}, ["shop"], False),
        ({"key": ["id", "shop"]}, ["id", "shop"], False),
        ({"key": ["id", "shop"], "distribution": {"hash": "shop"}}, ["shop"], False),
    ],
)
def test_the_distribution_says_where_rows_go(store, fact, columns, is_one_task):
    workers = Workers(Random(1), orders(200), 3)
    cluster.build(store.create_cube(model(**fact)), {"orders": orders(0)}, workers)
    assert (workers.rounds[0].hash_columns, workers.rounds[0].is_one_task) == (columns, is_one_task)
    assert store.query(TOTALS).fetchall() == totals(orders(200))


@pytest.mark.parametrize(
    ("fact", "message"),
    [
        ({"distribution": "hash"}, 'distribution: must be "round_robin", "replicate" or'),
        ({"distribution": {"column": "id"}}, "column"),
        ({"distribution": {"hash": "shpo"}}, 'no column "shpo" of its own.*"shop"'),
        ({"distribution": {"hash": "shop"}, "key": ["id"]}, '"shop" is not in the fact\'s "key"'),
    ],
)
def test_a_distribution_that_cannot_be_right_is_refused(store, fact, message):
    with pytest.raises(libcube.ModelError, match=message):
        cluster.build(store.create_cube(model(**fact)), {"orders": orders(0)}, Workers(Random(1), orders(9)))


def ignoring_the_hash(*parts):
    def workers(round):
        if round.kind == "shares":
            return cluster.run_shares(round)
        return [load_part(round.plan, part, number, len(parts))[0] for number, part in enumerate(parts)]

    return workers


def test_one_key_in_two_tasks_is_refused(store):
    cube = store.create_cube(model(key=["id"], filter="amount <> 5"))
    with pytest.raises(libcube.SourceError, match="two tasks have the key id = 18"):  # which fails the filter
        cluster.build(cube, {"orders": orders(0)}, ignoring_the_hash(orders(19), orders(5, 50), orders(9, 18)))
    texts = [orders(1, id=[text]) for text in ("1", "01")]
    cube.build({"orders": orders(19)})
    with pytest.raises(libcube.SourceError, match="two tasks have the key id = 1"):
        cluster.append(cube, {"orders": texts[0][:0]}, ignoring_the_hash(*texts), keys_are_apart=True)
    with pytest.raises(libcube.SourceError, match="two tasks replace one stored row"):
        cluster.append(cube, {"orders": orders(0)}, ignoring_the_hash(orders(2), orders(2)), keys_are_apart=True)


def test_rows_that_are_set_aside_are_those_of_a_local_load(pair):
    rules = {"checks": {"small": "amount < 11"}, "bad_rows": "set_aside", "batch_size": 40}
    local, spread = pair(model(cleansing=rules))
    for load in (
        lambda cube: cube.build({"orders": orders(300)}),
        lambda cube: cube.append({"orders": orders(100, 300)}),
        lambda cube: cube.refresh("2026-02-01", None, {"orders": orders(500)}),
    ):
        assert load(spread).summary["rows_set_aside"] == load(local).summary["rows_set_aside"]
        assert pair.agree("SELECT * FROM orders_set_aside ORDER BY _job, _row") and pair.agree(TOTALS)


def test_a_bad_row_fails_the_job_and_names_its_task(pair):
    _, spread = pair(model(cleansing={"checks": {"known": "id <> 7"}}))
    with pytest.raises(libcube.SourceError, match=r'task 2: table "orders": row 2 breaks the rule "known"'):
        spread.build({"orders": orders(9)})


@pytest.mark.parametrize("keep", ["both", "rows", "aggregates"])
def test_what_a_cube_keeps(pair, store, keep):
    local, spread = pair(model({"keep": keep}))
    for cube in (local, spread):
        cube.build({"orders": orders(300)})
        cube.refresh("2026-02-01", "2026-03-01", {"orders": orders(400)})
        cube.append({"orders": orders(50, 400)})
        cube.merge()
    assert pair.agree(TOTALS)
    assert [(c.dimensions, c.cells) for c in spread.cuboids()] == [(c.dimensions, c.cells) for c in local.cuboids()]
    assert cluster.query(store, TOTALS, cluster.run_shares, tasks=2).fetchall() == store.query(TOTALS).fetchall()


def test_facts_that_stay_in_their_source_are_refused(store, tmp_path):
    (tmp_path / "orders.csv").write_text("day,shop,buyer,amount\n2026-01-01,a,1,2\n")
    cube = store.create_cube(model({"keep": "metadata"}, source=str(tmp_path / "orders.csv"), partition=None))
    with pytest.raises(libcube.ModelError, match='"keep": "metadata"'):
        OnWorkers(cube, Random(1)).build({"orders": orders(5)})
    cube.build()
    with pytest.raises(libcube.QueryError, match="no segments for workers to read"):
        cluster.query(store, TOTALS, cluster.run_shares, tasks=2)


@pytest.mark.parametrize("count", [0, 3000])
def test_a_sample_gives_the_dimensions_of_a_local_build(pair, count):
    rows = orders(count, note=pa.array([f"note {n}" for n in range(count)], pa.string()))
    cubes = pair(model({"dimensions": None, "aggregation_groups": None, "keep": "aggregates"}))
    for cube in cubes:
        cube.build({"orders": rows})
    local, spread = ({name for cuboid in cube.cuboids() for name in cuboid.dimensions} for cube in cubes)
    assert spread == local == ({"day", "shop"} if count else set()) and pair.agree(TOTALS)


@pytest.mark.parametrize("key", [None, ["id"]])
def test_the_tasks_share_the_budget(pair, key):
    _, spread = pair(model({"aggregation_groups": None, "budget": 12_000}, key=key))
    for load in (lambda: spread.build({"orders": orders(30_000)}), spread.merge):
        load()
        assert 0 < sum(cuboid.bytes for cuboid in spread.cuboids()) <= 12_000
    with pytest.raises(libcube.UsageError, match="each must be told how many they are"):
        cluster.append(spread.cube, {"orders": orders(0)}, lambda round: load_part(round.plan, orders(9), 0, None))


def test_a_task_merges_its_own_pieces(store):
    cube = store.create_cube(model(cleansing={"batch_size": 500}))
    workers = Workers(Random(1), orders(3000), 1)
    cluster.build(cube, {"orders": orders(0)}, workers)
    result = store.query(TOTALS)
    assert result.fetchall() == totals(orders(3000)) and not result.plan.rows_read
    assert len(workers.rounds) == 1 and len(cube.segments()) == 2


def test_a_column_gets_its_type_from_a_later_load(pair):
    rules = {"checks": {"small": "amount < 11"}, "bad_rows": "set_aside"}
    for cube in pair(model(cleansing=rules)):
        cube.build({"orders": orders(50, note=pa.nulls(50))})
        cube.append({"orders": orders(50, 50, note=[f"note {n}" for n in range(50)])})
    assert pair.agree("SELECT * FROM sales ORDER BY id") and pair.agree("SELECT * FROM orders_set_aside ORDER BY id")


def test_an_altered_cube_is_loaded_and_asked(pair, store):
    for cube in pair(model(key=["id"])):
        cube.append({"orders": orders(100)}, "monday")
        cube.delete("id < 10")
        cube.alter(model({"dimensions": ["buyer", "day", "shop"], "cuboids": [["buyer"]]}, key=["id"]))
        assert cube.append({"orders": orders(100)}, "monday").summary["batch_known"]
        cube.append({"orders": orders(100, 50)})
        cube.update({"orders": orders(20)})
    assert pair.agree("SELECT * FROM sales ORDER BY id")
    assert cluster.query(store, TOTALS, cluster.run_shares, tasks=2).fetchall() == totals(orders(140, 10))


def test_a_batch_is_known_however_it_is_dealt(store):
    cube = store.create_cube(model())
    cube.append({"orders": orders(100)}, "monday")
    assert OnWorkers(cube, Random(1), count=3).append({"orders": orders(100)}, "monday").summary["batch_known"]
    with pytest.raises(libcube.SourceError, match="loaded before, with other rows"):
        OnWorkers(cube, Random(1), count=3).append({"orders": orders(100, 1)}, "monday")
    assert store.query(TOTALS).fetchall() == totals(orders(100))


def test_workers_rebuild_the_segments_that_a_lookup_changes(store):
    lookups = [{"name": "people", "on": {"orders.buyer": "number"}}]
    cube = store.create_cube(model({"lookups": lookups, "dimensions": ["day", "shop", "town"], "cuboids": [["town"]]}))
    cube.build({"orders": orders(101), "people": pa.table({"number": [0, 7], "town": ["Oslo", "Nice"]})})
    workers = Workers(Random(1), orders(0), 1)
    job = cluster.append(cube, {"orders": orders(0), "people": pa.table({"number": [7], "town": ["Oslo"]})}, workers)
    assert job.summary["segments_rebuilt"] == len(workers.rounds[0].shares) == 1
    result = store.query("SELECT town, count(*) FROM sales GROUP BY town ORDER BY town")
    assert result.fetchall() == [("Oslo", 2), (None, 99)] and not result.plan.rows_read


@pytest.fixture
def built(store):
    store.create_cube(model()).build({"orders": orders(20_000)})
    return store


def test_distinct_values_never_reach_the_driver(built):
    sizes = []

    def workers(round):
        sizes.extend(map(len, outputs := cluster.run_shares(round)))
        return outputs

    result = cluster.query(built, "SELECT count(DISTINCT id), count(DISTINCT buyer) FROM sales", workers, tasks=2)
    assert result.fetchall() == [(20_000, 101)] and len(sizes) == 2 and max(sizes) < 1000


@pytest.mark.parametrize(
    ("sql", "rounds"),
    [
        ("SELECT shop, count(*) FROM sales WHERE amount > (SELECT avg(amount) FROM sales) GROUP BY 1 ORDER BY 1", 2),
        ("SELECT shop, day, sum(amount) FROM sales GROUP BY ROLLUP (shop, day) ORDER BY 1, 2", 1),
        (
            "SELECT buyer, sum(DISTINCT nullif(amount, 0)), median(id) FROM sales WHERE id < 200 GROUP BY 1 ORDER BY 1",
            1,
        ),
        ("SELECT count(*) FROM sales WHERE day AT TIME ZONE 'Asia/Tokyo' < now()", 1),
        ("SELECT 1 FROM sales GROUP BY ()", 1),
        ("SELECT 1", 0),
        ("EXPLAIN SELECT count(*) FROM sales", 0),
    ],
)
def test_each_aggregation_is_a_round(built, sql, rounds):
    workers = Workers(Random(1))
    assert cluster.query(built, sql, workers, tasks=5).fetchall() == built.query(sql).fetchall()
    assert len(workers.rounds) == rounds


def test_a_query_sees_one_commit_or_says_so(built):
    def after(change):
        return lambda round: change({"orders": orders(10)}) and cluster.run_shares(round)

    cube = built.cube("sales")
    assert cluster.query(built, TOTALS, after(cube.append), tasks=2).fetchall() == totals(orders(20_000))
    with pytest.raises(libcube.StoreError, match="a job has changed the cube since the query began"):
        cluster.query(built, TOTALS, after(cube.build), tasks=2)


def test_a_query_refuses_outputs_that_would_make_it_wrong(built):
    def first_steps(round):
        return [cluster.run_task(round.plan, [share]) for share in round.shares]

    for message, workers in {
        "task 1 is missing": lambda round: cluster.run_shares(round)[:1],
        "task 0 is missing": lambda round: cluster.run_task(round.plan, first_steps(round)[1][:1]),
        "wrong place": lambda round: [outputs[0] for outputs in first_steps(round)],
        "a bucket goes to its own task": lambda round: cluster.run_task(round.plan, first_steps(round)[0]),
        "takes one input": lambda round: cluster.run_task(round.plan, round.shares),
    }.items():
        with pytest.raises(libcube.UsageError, match=message):
            cluster.query(built, TOTALS, workers, tasks=2)
    with pytest.raises(libcube.UsageError, match="from 1 to"):
        cluster.query(built, TOTALS, cluster.run_shares, tasks=0)


def test_a_task_replaces_the_last_live_rows_of_a_segment(tmp_path):
    def workers(round):
        return (
            cluster.run_shares(round) if round.kind == "shares" else cluster.run_task(round.plan, rows=later, number=0)
        )

    first = pa.table({"id": range(100), "units": [1] * 100})
    later = pa.table({"id": range(1, 101), "units": [10] * 100})
    with libcube.open(tmp_path / "store") as store:
        cube = store.create_cube({"name": "sales", "fact": {"name": "orders", "key": ["id"]}})
        cube.build({"orders": first})
        cube.delete("id = 0")
        cluster.append(cube, {"orders": later[:0]}, workers)
        assert store.query("SELECT count(*), min(id), sum(units) FROM sales").fetchall() == [(100, 1, 1000)]
