"""Merging by hand and by itself, and retention."""

from datetime import date, datetime, timedelta, timezone

import pytest
from shop import APRIL, FEBRUARY, JANUARY, MARCH, amounts, create, facts, ranges

import libcube


def test_merge_takes_the_segments_within_its_range_and_reads_no_source(empty, tmp_path):
    source = tmp_path / "orders.csv"
    source.write_text("id,day,item,amount\n1,2026-01-01,1,1\n2,2026-02-01,1,2\n3,2026-03-01,1,3\n4,,1,4\n")
    cube = create(empty, source=source)
    cube.build()
    source.unlink()
    job = cube.merge(JANUARY, date(2026, 3, 15))
    assert (job.kind, job.rows, job.summary["segments_merged"]) == ("merge", 2, 2)
    assert set(ranges(cube)) == {(JANUARY, MARCH, 2), (MARCH, APRIL, 1), (None, None, 1)}
    cube.merge()
    assert set(ranges(cube)) == {(JANUARY, APRIL, 3), (None, None, 1)}
    assert amounts(empty) == [1, 2, 3, 4]


def test_a_merge_makes_every_cuboid(empty):
    cube = create(empty)
    cube.append(facts(*((number, JANUARY, number % 2, 1) for number in range(100))))
    cube.merge()
    assert sorted(sorted(cuboid.dimensions) for cuboid in cube.cuboids()) == [["day"], ["day", "item"], ["item"]]
    assert empty.query("SELECT item, sum(amount) FROM sales GROUP BY item").plan.rows_read == 0


def test_thresholds_spare_the_volatile_range(empty):
    merging = {"merge": {"thresholds": ["3 months"], "volatile": "1 month"}}
    cube = create(empty, merging)
    for month in range(1, 4):
        cube.append(facts((month, date(2026, month, 20), 1, month)))
    assert len(cube.segments()) == 3
    cube.append(facts((5, date(2026, 5, 20), 1, 5)))
    assert ranges(cube) == [(JANUARY, APRIL, 3), (date(2026, 5, 1), date(2026, 6, 1), 1)]
    assert amounts(empty) == [1, 2, 3, 5]


def test_small_segments_stay_few(empty):
    cube = create(empty, partition={"column": "day", "by": "day"})
    for number in range(100):
        cube.append(facts((number, JANUARY + timedelta(number), 1, number)))
        assert len(cube.segments()) <= 16
    assert amounts(empty) == list(range(100))
    assert sum(job.summary.get("rows_merged", 0) for job in cube.jobs()) <= 100 * 10


def test_retention_goes_by_the_clock_whatever_was_merged(empty):
    today = datetime.now(timezone.utc).date()
    cube = create(empty, {"retention": "30 days"}, partition={"column": "day", "by": "day"})
    ages = [400, 32, 28, 0, -9000]
    job = cube.build(facts(*((-age, today - timedelta(age), 1, age) for age in ages), (9999, None, 1, 7)))
    assert job.summary["rows_expired"] == 2
    assert amounts(empty) == [28, 0, -9000, 7]
    cube.merge()
    assert cube.append(facts((-40, today - timedelta(40), 1, 40))).summary["rows_expired"] == 1
    assert amounts(empty) == [28, 0, -9000, 7]


def test_retention_keeps_a_period_until_all_of_it_is_old(empty):
    year = (datetime.now(timezone.utc) - timedelta(1000)).year
    cube = create(empty, {"retention": "1000 days"}, partition={"column": "day", "by": "year"})
    cube.build(facts((1, date(year - 1, 12, 31), 1, 1), (2, date(year, 1, 1), 1, 2)))
    assert amounts(empty) == [2]


@pytest.mark.parametrize("top", [{"retention": "1 year"}, {"merge": {"thresholds": ["1 month"]}}], ids=str)
def test_lengths_of_time_need_a_partition(empty, top):
    with pytest.raises(libcube.ModelError, match="partition"):
        create(empty, top, partition=None).build(facts((1, FEBRUARY, 1, 1)))
