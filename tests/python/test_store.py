"""Stores, cubes and their records."""

import json
import threading
from datetime import date, datetime, timedelta, timezone

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest
from shop import ORDERS, model, total

import libcube


def test_records(store):
    cube = store.cube("SALES")
    assert [each.name for each in store.cubes()] == [cube.name] == ["sales"]
    assert [(segment.start, segment.end, segment.rows) for segment in cube.segments()] == [
        (date(2026, 1, 1), date(2026, 2, 1), 2),
        (date(2026, 2, 1), date(2026, 3, 1), 1),
    ]
    cells = {frozenset(cuboid.dimensions): cuboid.cells for cuboid in cube.cuboids()}
    assert cells[frozenset(["day", "shop"])] == 3
    job = cube.build({"orders": ORDERS.slice(1)})
    assert (job.kind, job.state, job.rows, job.error) == ("build", "done", 2, None)
    assert abs(job.finished - datetime.now(timezone.utc)) < timedelta(hours=1)
    assert cube.jobs()[1:] == [job]


def test_an_unknown_cube_is_answered_with_the_known_ones(store):
    with pytest.raises(libcube.StoreError, match=r'"stock".*"sales"'):
        store.cube("stock")


def test_a_taken_name_needs_exist_ok(store):
    with pytest.raises(libcube.Error, match="sales"):
        store.create_cube(model())
    assert len(store.create_cube(model(), exist_ok=True).segments()) == 2


def test_rows_only_reads_rows_for_the_same_answer(store):
    store.cube("sales").build({"orders": pa.concat_tables([ORDERS] * 100)})
    sql = "SELECT sum(amount) FROM sales WHERE shop = ?"
    routed, scanned = store.query(sql, ["north"]), store.query(sql, ["north"], rows_only=True)
    assert routed.fetchall() == scanned.fetchall() == [(1700,)]
    assert routed.plan.rows_read == scanned.plan.cells_read == 0
    assert routed.plan.cells_read > 0 and scanned.plan.rows_read > 0
    assert "cuboid" in store.explain(sql, ["north"])


def test_a_model_may_hold_paths_and_dates(tmp_path):
    pa.csv.write_csv(ORDERS, tmp_path / "orders.csv")
    partition = {"column": "day", "start": date(2026, 1, 6)}
    with libcube.open(tmp_path / "store") as store:
        store.create_cube(model(source=tmp_path / "orders.csv", partition=partition)).build()
        assert total(store) == 12


def test_a_model_file_finds_parquet_beside_it(tmp_path):
    pa.parquet.write_table(ORDERS, tmp_path / "a.parquet")
    pa.parquet.write_table(ORDERS.slice(2), tmp_path / "b.parquet")
    (tmp_path / "model.json").write_text(json.dumps(model(source="*.parquet")))
    with libcube.open(tmp_path / "store") as store:
        store.create_cube(tmp_path / "model.json")
        store.cube("sales").build()
        assert total(store) == 29
        store.cube("sales").build({"ORDERS": ORDERS})
        assert total(store) == 22


def test_rows_do_not_belong_in_a_model(store):
    with pytest.raises(libcube.ModelError, match="tables"):
        store.create_cube(model(source=ORDERS))


def test_read_only(store, tmp_path):
    with libcube.open(store.path, read_only=True, threads=1, result_cache=0) as reader:
        assert total(reader) == 22
        with pytest.raises(libcube.StoreError):
            reader.cube("sales").build({"orders": ORDERS})
    with pytest.raises(libcube.StoreError, match="missing"):
        libcube.open(tmp_path / "missing", read_only=True)


@pytest.mark.parametrize("option", ["threads", "memory_limit", "result_cache"])
def test_a_negative_limit_is_refused(tmp_path, option):
    with pytest.raises(libcube.UsageError, match=option):
        libcube.open(tmp_path, **{option: -1})


def test_check_finds_damage(store, tmp_path):
    store.check()
    store.close()
    files = [path for path in (tmp_path / "store").rglob("*") if path.is_file() and "catalog" not in path.name]
    largest = max(files, key=lambda path: path.stat().st_size)
    largest.chmod(0o644)
    largest.write_bytes(bytes(byte ^ 1 for byte in largest.read_bytes()))
    with pytest.raises(libcube.StoreError), libcube.open(store.path) as damaged:
        damaged.check()


def test_results_outlive_a_closed_store(store):
    cube, result = store.cube("sales"), store.query("SELECT min(shop) FROM sales")
    store.close()
    assert result.fetchall() == [("north",)]
    for call in (cube.segments, cube.build, store.check, lambda: total(store)):
        with pytest.raises(libcube.StoreError, match="closed"):
            call()


def test_closing_under_other_threads_queries(store):
    started = threading.Barrier(5)
    answers, endings = set(), []

    def ask_until_refused():
        try:
            answers.add(total(store))
            started.wait()
            while True:
                answers.add(total(store))
        except libcube.StoreError as error:
            endings.append(str(error))

    threads = [threading.Thread(target=ask_until_refused) for _ in range(4)]
    for thread in threads:
        thread.start()
    started.wait(timeout=60)
    for _ in range(100):
        answers.add(total(store))
    store.close()
    for thread in threads:
        thread.join()
    assert answers == {22}
    assert endings == ["the store is closed; open it again"] * 4
