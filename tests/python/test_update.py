"""update, by files, by watermark and by key."""

import gzip
import sqlite3
from contextlib import closing
from datetime import date, datetime

import pyarrow as pa
import pytest
from shop import FEBRUARY, JANUARY, MARCH, amounts, create, facts

import libcube


def csv(*numbers):
    """Each row's amount is its id."""
    return "id,day,item,amount\n" + "".join(f"{number},2026-01-09,1,{number}\n" for number in numbers)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text(csv(1, 2))
    return tmp_path / "in"


def following(store, folder, **fact):
    cube = create(store, source=folder / "*", **fact)
    cube.build()
    return cube


def test_new_grown_renamed_and_removed_files(empty, folder):
    cube = following(empty, folder)
    assert cube.update().rows == 0
    (folder / "a.csv").write_text(csv(1, 2, 2))
    (folder / "b.csv").write_text(csv(3))
    job = cube.update()
    assert (job.kind, job.rows, job.summary["files_read"]) == ("update", 2, 2)
    (folder / "b.csv").rename(folder / "0.csv")
    (folder / "a.csv").unlink()
    assert cube.update().rows == 0
    (folder / "0.csv").unlink()
    (folder / "renamed and grown.csv").write_text(csv(3, 4))
    assert cube.update().rows == 1
    assert amounts(empty) == [1, 2, 2, 3, 4]


def test_a_rotated_file(empty, folder):
    cube = following(empty, folder)
    (folder / "a.csv").rename(folder / "a.1.csv")
    (folder / "a.csv").write_text(csv(3))
    cube.update()
    assert amounts(empty) == [1, 2, 3]


def test_gzipped_files_are_known_by_their_text(empty, folder):
    cube = following(empty, folder)
    (folder / "a.csv").unlink()
    (folder / "a.csv.gz").write_bytes(gzip.compress(csv(1, 2).encode()))
    (folder / "b.csv.gz").write_bytes(gzip.compress(csv(3).encode()))
    assert cube.update().rows == 1
    (folder / "b.csv.gz").write_bytes(gzip.compress(csv(3, 4).encode()))
    assert cube.update().rows == 1
    assert amounts(empty) == [1, 2, 3, 4]


def test_a_file_whose_last_line_had_no_end(empty, folder):
    (folder / "a.csv").write_text(csv(1, 2).rstrip())
    cube = following(empty, folder)
    (folder / "a.csv").write_text(csv(1, 2, 3).rstrip())
    cube.update()
    assert amounts(empty) == [1, 2, 3]
    (folder / "a.csv").write_text(csv(1, 2, 3).rstrip() + "0\n")
    with pytest.raises(libcube.SourceError, match=r"a\.csv"):
        cube.update()


def test_a_bad_value_in_a_tail_is_reported_at_its_line(empty, folder):
    cube = following(empty, folder)
    (folder / "a.csv").write_text(csv(1, 2, 3, "x"))
    with pytest.raises(libcube.SourceError, match=r"a\.csv:5:"):
        cube.update()
    (folder / "a.csv").write_text(csv(1, 2, 3, 4))
    cube.update()
    assert amounts(empty) == [1, 2, 3, 4]


def test_a_rewritten_file_or_a_table_needs_a_watermark_or_a_key(empty, folder):
    cube = following(empty, folder)
    (folder / "a.csv").write_text(csv(2, 3))
    for tables in (None, facts((3, MARCH, 1, 3))):
        with pytest.raises(libcube.Error, match=r"watermark.*key|key.*watermark"):
            cube.update(tables)
    assert amounts(empty) == [1, 2]


@pytest.mark.parametrize("fact", [{"key": ["id"]}, {"watermark": "id"}, {"key": ["id"], "watermark": "id"}], ids=str)
def test_a_rewritten_file_with_either(empty, folder, fact):
    cube = following(empty, folder, **fact)
    (folder / "a.csv").write_text(csv(3, 2, 1))
    assert cube.update().rows == 1
    assert amounts(empty) == [1, 2, 3]


def test_a_new_file_loads_whole_whatever_the_mark(empty, folder):
    cube = following(empty, folder, watermark="id")
    (folder / "late.csv").write_text(csv(0))
    cube.update()
    assert amounts(empty) == [0, 1, 2]


def test_purge_forgets_the_files(empty, folder):
    cube = following(empty, folder)
    cube.purge()
    cube.update()
    assert amounts(empty) == [1, 2]


def test_ties_on_the_mark_are_counted(empty):
    cube = create(empty, watermark="day")
    tie = (2, FEBRUARY, 1, 20)
    cube.build(facts((1, JANUARY, 1, 10), tie))
    for _ in range(2):
        cube.update(facts((0, JANUARY, 1, 5), (1, JANUARY, 1, 10), tie, tie, (3, FEBRUARY, 1, 30)))
        assert amounts(empty) == [10, 20, 20, 30]


@pytest.mark.parametrize("fact", [{"watermark": "day"}, {"key": ["id"], "watermark": "day"}], ids=str)
def test_a_deleted_row_does_not_come_back(empty, fact):
    source = facts((1, MARCH, 1, 10), (2, MARCH, 1, 20))
    cube = create(empty, **fact)
    cube.build(source)
    cube.delete("id = 1")
    for tidy in (lambda: None, empty.vacuum, cube.merge):
        tidy()
        cube.update(source)
        assert amounts(empty) == [20]


@pytest.mark.parametrize(("watermark", "since"), [(None, None), ("day", JANUARY)])
def test_a_full_read_by_key_loads_a_deleted_row_only_once_it_has_changed(empty, watermark, since):
    source = facts((1, MARCH, 1, 10), (2, MARCH, 1, 20))
    cube = create(empty, key=["id"], watermark=watermark)
    cube.build(source)
    for deleted, left in ((1, [20]), (2, [])):
        cube.delete("id = ?", [deleted])
        assert cube.update(source, since).summary["rows_unchanged"] == 2
        assert amounts(empty) == left
    empty.check()
    cube.update(facts((1, MARCH, 1, 11)), since)
    cube.update(source, since)
    assert amounts(empty) == [10]
    cube.purge()
    cube.update(source, since)
    assert amounts(empty) == [10, 20]


def test_the_mark_ignores_appends_and_the_future(empty):
    cube = create(empty, watermark="day")
    source = [(1, JANUARY, 1, 10), (2, date(2999, 1, 1), 1, 20)]
    cube.build(facts(*source))
    cube.append(facts((3, MARCH, 1, 30)))
    job = cube.update(facts(*source, (4, FEBRUARY, 1, 40)))
    assert job.summary["watermark"] == "2026-02-01"
    assert amounts(empty) == [10, 20, 30, 40]


def test_an_unchanged_row_keeps_its_adjustments(empty):
    cube = create(empty, key=["id"], adjustable=["amount"])
    cube.build(facts((1, JANUARY, 1, 10), (2, JANUARY, 1, 20)))
    cube.adjust(pa.table({"id": [1, 2], "amount": [1, 1]}))
    cube.merge()
    job = cube.update(facts((1, JANUARY, 1, 10), (2, JANUARY, 2, 20)))
    assert (job.rows, job.summary["rows_unchanged"], job.summary["rows_replaced"]) == (1, 1, 1)
    assert amounts(empty) == [11, 20]


def test_since_fills_a_column_back_and_then_loads_go_on_as_before(empty, tmp_path):
    source = {"sqlite": tmp_path / "shop.db", "table": "orders"}
    with closing(sqlite3.connect(source["sqlite"], isolation_level=None)) as db:
        db.executescript(
            "CREATE TABLE orders (id INTEGER, day DATE, item INTEGER, amount INTEGER, modified TIMESTAMP);"
            "INSERT INTO orders VALUES (1, '2026-01-01', 1, NULL, '2026-01-01 08:00:00'),"
            "(2, '2026-01-02', 1, 20, '2026-01-02 08:00:00')"
        )
        cube = create(empty, source=source, key=["id"], watermark="modified")
        cube.build()
        db.execute("UPDATE orders SET amount = 10 WHERE id = 1")
        assert cube.update().rows == 0
        assert cube.update(since=datetime(2000, 1, 1)).rows == 1
        db.execute("UPDATE orders SET amount = amount + 1")
        cube.update()
        assert amounts(empty) == [10, 21]
        cube.update(since=JANUARY)
        assert amounts(empty) == [11, 21]


def test_since_needs_a_key(empty):
    with pytest.raises(libcube.Error, match="key"):
        create(empty, watermark="day").update(facts((1, JANUARY, 1, 10)), since=JANUARY)


def test_a_rewritten_file_is_known_under_another_spelling_of_its_path(empty, folder):
    cube = following(empty, folder)
    (folder / "a.csv").write_text(csv(1, 3))
    with pytest.raises(libcube.SourceError, match="rewritten"):
        cube.update({"orders": f"{folder}/../in/./a.csv"})


@pytest.mark.parametrize("fact", [{}, {"watermark": "id"}, {"watermark": "id", "key": ["id"]}])
def test_files_that_a_refresh_read_in_part(empty, folder, fact):
    (folder / "a.csv").write_text(csv(5, 6))
    cube = following(empty, folder, **fact)
    (folder / "a.csv").write_text(csv(5, 7))
    (folder / "b.csv").write_text(csv(3) + "1,2026-02-09,1,1\n")
    cube.refresh(JANUARY, FEBRUARY)
    assert [cube.update().rows for _ in range(2)] == [1, 0]
    assert amounts(empty) == [1, 3, 5, 7]


def test_files_whose_rows_were_handed_over_as_a_table(empty, folder):
    cube = create(empty, source=folder / "*")
    cube.build(facts((1, date(2026, 1, 9), 1, 1)))
    assert [cube.update().rows for _ in range(2)] == [1, 0]
    assert amounts(empty) == [1, 2]


def test_since_still_loads_new_files_and_tails_whole(empty, folder):
    (folder / "a.csv").write_text(csv(10, 20))
    cube = following(empty, folder, key=["id"], watermark="amount")
    (folder / "a.csv").write_text(csv(10, 20, 6))
    (folder / "b.csv").write_text(csv(5, 30))
    cube.update(since=15)
    assert amounts(empty) == [5, 6, 10, 20, 30]


def test_a_half_written_row_is_not_loaded_beside_the_whole_one(empty, folder):
    (folder / "a.csv").write_text(csv(1) + "2,2026-01-09,1,2")
    cube = following(empty, folder, watermark="id")
    (folder / "a.csv").write_text(csv(1) + "2,2026-01-09,1,25\n")
    with pytest.raises(libcube.SourceError, match="half written"):
        cube.update()


def test_nan_is_one_key_and_never_the_mark(empty):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "key": ["k"], "watermark": "w"}})
    nan = float("nan")
    cube.build({"t": pa.table({"k": [nan, 1.0], "w": [1.0, nan]})})
    cube.update({"t": pa.table({"k": [-nan, 2.0], "w": [2.0, 3.0]})})
    assert empty.query("SELECT count(*), sum(w) FILTER (WHERE k <> 1) FROM c").fetchall() == [(3, 5.0)]


def test_a_row_edited_outside_a_refresh_is_not_doubled(empty, folder):
    (folder / "a.csv").write_text(csv(5) + "1,2026-02-09,1,5\n")
    cube = following(empty, folder)
    (folder / "a.csv").write_text(csv(6) + "1,2026-02-09,1,7\n")
    cube.refresh(JANUARY, FEBRUARY)
    with pytest.raises(libcube.SourceError, match=r"a\.csv was rewritten, and 1 of the stored rows"):
        cube.update()
    cube.refresh(None, None)
    assert cube.update().rows == 0
    assert amounts(empty) == [7, 6]


def test_a_row_that_a_refresh_left_out_may_equal_another_files(empty, folder):
    february = "1,2026-02-09,1,5\n"
    (folder / "a.csv").write_text(csv(1) + february)
    cube = following(empty, folder)
    (folder / "b.csv").write_text(csv() + february)
    cube.refresh(JANUARY, FEBRUARY)
    assert [cube.update().rows for _ in range(2)] == [1, 0]
    assert amounts(empty) == [1, 5, 5]


def test_a_deleted_row_does_not_come_back_after_a_refresh(empty, folder):
    text = csv(1) + "2,2026-02-09,1,2\n"
    (folder / "a.csv").write_text(text)
    cube = following(empty, folder)
    cube.delete("id = 2")
    (folder / "a.csv").write_text(text + "3,2026-02-09,1,3\n")
    cube.refresh(JANUARY, FEBRUARY)
    with pytest.raises(libcube.SourceError, match="from deleted ones"):
        cube.update()
    assert amounts(empty) == [1]


def test_a_row_that_a_refresh_left_out_is_not_taken_for_a_removed_files(empty, folder):
    february = "1,2026-02-09,1,5\n"
    (folder / "a.csv").write_text(csv() + february)
    cube = following(empty, folder)
    (folder / "b.csv").write_text(csv(2) + february)
    (folder / "a.csv").unlink()
    cube.refresh(JANUARY, FEBRUARY)
    with pytest.raises(libcube.SourceError, match=r"b\.csv was loaded in part .* files that are gone"):
        cube.update()
    (folder / "put back.csv").write_text(csv() + february)
    assert cube.update().rows == 1
    assert amounts(empty) == [5, 5, 2]


def test_a_whole_refresh_forgets_the_files_that_are_gone(empty, folder):
    cube = following(empty, folder)
    (folder / "a.csv").unlink()
    (folder / "b.csv").write_text(csv(3))
    cube.refresh(None, None)
    (folder / "c.csv").write_text(csv(4) + "5,2026-02-09,1,5\n")
    cube.refresh(JANUARY, FEBRUARY)
    assert cube.update().rows == 1
    assert amounts(empty) == [3, 4, 5]
