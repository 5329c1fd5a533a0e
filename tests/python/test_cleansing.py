"""Rules for a table's rows, and what becomes of those that break them."""

import random
import re
from datetime import date, timedelta

import duckdb
import pyarrow as pa
import pytest

import libcube
from libcube import ModelError, SourceError

RULES = {
    "not_null": ["id"],
    "ranges": {"quantity": [1, 9], "day": ["2026-01-01", None]},
    "checks": {"has a code": "length(code) > 0"},
}
SET_ASIDE = {**RULES, "bad_rows": "set_aside"}


@pytest.fixture
def store(tmp_path):
    with libcube.open(tmp_path / "store") as opened:
        yield opened


def create(store, rules, fact=None, **fields):
    return store.create_cube({"name": "c", "fact": {"name": "f", "cleansing": rules, **(fact or {})}, **fields})


def facts(*pairs, day=date(2026, 5, 1), code="a"):
    columns = {"id": pa.array([id for id, _ in pairs], pa.int64()), "day": [day] * len(pairs)}
    return {"f": pa.table({**columns, "code": [code] * len(pairs), "quantity": [count for _, count in pairs]})}


def rows(store, sql):
    return store.query(sql).fetchall()


@pytest.mark.parametrize("batch_size", [None, 2])
def test_one_bad_row_fails_the_job_and_is_named(store, batch_size):
    cube = create(store, {**RULES, "batch_size": batch_size})
    cube.build(facts((1, 1), (2, None)))
    message = 'table "f": row 4 breaks the rule "quantity <= 9" (id = 6, day = 2026-05-01, code = a, quantity = 10)'
    with pytest.raises(SourceError, match=re.escape(message)):
        cube.append(facts((3, 9), (4, 9), (5, 9), (6, 10), (None, 1)))
    assert rows(store, "SELECT count(*) FROM c") == [(2,)]


@pytest.mark.parametrize("batch_size", [None, 70])
@pytest.mark.parametrize("materialise", [False, True])
def test_rows_are_set_aside_as_sql_would_choose_them(store, batch_size, materialise):
    draw = random.Random(6)
    drawn = pa.Table.from_pylist(
        [
            {
                "id": None if draw.random() < 0.02 else row,
                "day": draw.choice([date(2025, 12, 31), None, *[date(2026, 1, 1)] * 20]),
                "code": draw.choice(["", None, "short", f"a long code for row {row}"]),
                "quantity": draw.randrange(11),
                "number": row,
            }
            for row in range(1, 5000)
        ]
    )
    cube = create(store, {**SET_ASIDE, "batch_size": batch_size}, {"filter": "quantity <> 10"})
    job = cube.build({"f": drawn}, materialise=materialise)
    judged = """SELECT *, CASE WHEN id IS NULL THEN 'id is not null' WHEN quantity < 1 THEN 'quantity >= 1'
        WHEN day < '2026-01-01' THEN 'day >= ''2026-01-01''' WHEN code = '' THEN 'has a code' END AS rule
        FROM drawn WHERE quantity <> 10"""
    bad = duckdb.sql(f"SELECT *, number, {job.id} FROM ({judged}) WHERE rule NOT NULL").fetchall()
    good = duckdb.sql(f"SELECT * EXCLUDE (rule) FROM ({judged}) WHERE rule IS NULL").fetchall()
    assert rows(store, "SELECT * FROM f_set_aside") == bad
    assert rows(store, "SELECT * FROM f ORDER BY number") == good
    assert job.summary["rows_set_aside"] == {"f": len(bad)}
    assert job.rows == len(good)


def test_a_bad_row_fails_the_job_before_the_next_batch_is_read(store):
    batches = iter(facts(*((id, id % 150) for id in range(1, 1000)))["f"].to_batches(100))
    stream = pa.RecordBatchReader.from_batches(facts((1, 1))["f"].schema, batches)
    cube = create(store, {"ranges": {"quantity": [1, None]}}, cleansing={"batch_size": 100})
    with pytest.raises(SourceError, match="row 150 breaks"):
        cube.build({"f": stream})
    assert len(list(batches)) >= 7


def test_rows_set_aside_last_until_a_build_or_a_purge(store):
    cube = create(store, SET_ASIDE)
    assert "rows_set_aside" not in cube.build(facts((1, 1), code=None)).summary
    assert rows(store, "SELECT id, code, _rule FROM f_set_aside") == []
    cube.append(facts((2, 0), code=None))
    cube.append(facts((3, 1)))
    for _ in range(2):
        cube.append(facts((2, 0)), batch_id="once")
    cube.append(facts((2, 0)))
    assert rows(store, "SELECT code FROM f_set_aside") == [(None,), ("a",), ("a",)]
    cube.build(facts((1, 1), (4, 0)))
    assert rows(store, "SELECT id FROM f_set_aside") == [(4,)]
    cube.purge()
    assert rows(store, "SELECT count(code) FROM f_set_aside") == [(0,)]
    store.check()


def test_delete_takes_rows_set_aside_too_and_their_bytes(store, tmp_path):
    cube = create(store, SET_ASIDE, {"computed": {"number": "code::int"}}, dimensions=["day"])
    codes = ["1", "a secret that is long enough", "7", "x", "7", None]
    cube.build({"f": facts((1, 1), *[(id, 0) for id in range(2, 7)])["f"].set_column(2, "code", [codes])})
    assert cube.delete("number = 7").summary["set_aside_removed"] == 2
    assert "set_aside_removed" not in cube.delete("number = 7").summary
    cube.delete("code = ?", [codes[1]])
    store.vacuum()
    assert rows(store, "SELECT id, code, _row FROM f_set_aside") == [(4, "x", 4), (6, None, 6)]
    assert not any(codes[1].encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    cube.delete("true")
    assert rows(store, "SELECT count(*) FROM f_set_aside") == [(0,)]
    store.check()


def test_rows_set_aside_expire_with_the_facts(store):
    partition = {"column": "day", "format": "%Y%m%d", "by": "day"}
    fact = {"partition": partition, "filter": "true"}
    cube = create(store, {"ranges": {"n": [1, None]}, "bad_rows": "set_aside"}, fact, retention="30 days")
    days = [f"{date.today() - timedelta(age):%Y%m%d}" for age in (0, 0, 90)]
    for load, kept in [(cube.build, 1), (cube.append, 2)]:
        job = load({"f": pa.table({"day": [*days, "soon"], "n": [1, 0, 0, 0]})})
        assert job.summary["set_aside_removed"] == 1
        assert rows(store, "SELECT day FROM f_set_aside") == [(days[0],), ("soon",)] * kept


def test_rows_set_aside_need_not_fit_the_memory(tmp_path):
    count = 1_000_000
    drawn = duckdb.sql(f"SELECT i AS a, i + 1 AS b, i + 2 AS c, 'code ' || i % 9 AS d FROM range({count}) t(i)")
    with libcube.open(tmp_path / "store", memory_limit=24 << 20, threads=2) as store:
        cube = create(store, {"ranges": {"a": [0, 0]}, "bad_rows": "set_aside"})
        assert cube.build({"f": pa.table(drawn)}).summary["rows_set_aside"] == {"f": count - 1}
        cube.delete("a % 2 = 0")
    with libcube.open(tmp_path / "store") as store:
        assert rows(store, "SELECT count(*), sum(a), max(d) FROM f_set_aside") == [(count / 2, count**2 / 4, "code 8")]


def test_a_lookup_is_cleansed_in_batches_too(store):
    codes = pa.table({"code": [f"a long code, number {row}" for row in range(999)], "price": list(range(999))})
    rules = {"checks": {"odd": "price % 150 <> 149"}, "batch_size": 100}
    batches = iter(codes.to_batches(100))
    cube = create(store, None, tables=[{"name": "codes", "cleansing": rules}])
    with pytest.raises(SourceError, match="row 150 breaks"):
        cube.build({**facts((1, 1)), "codes": pa.RecordBatchReader.from_batches(codes.schema, batches)})
    assert len(list(batches)) >= 7
    cube = create(store, None, tables=[{"name": "codes", "cleansing": {**rules, "bad_rows": "set_aside"}}])
    cube.build({**facts((1, 1)), "codes": codes})
    assert rows(store, "SELECT * FROM codes") == duckdb.sql("FROM codes WHERE price % 150 <> 149").fetchall()
    assert rows(store, "SELECT _row FROM codes_set_aside") == [(row,) for row in range(150, 999, 150)]


def test_a_bad_row_replaces_nothing_and_is_set_aside_once(store):
    cube = create(store, SET_ASIDE, {"key": ["id"]})
    cube.build(facts((1, 1), (2, 2)))
    for _ in range(2):
        assert cube.update(facts((1, 0), (2, 3), (None, 1))).summary["rows_set_aside"] == {"f": 2}
    assert rows(store, "SELECT id, quantity FROM f ORDER BY 1") == [(1, 1), (2, 3)]
    assert rows(store, "SELECT id FROM f_set_aside") == [(1,), (None,)]


def test_later_errors_count_the_rows_set_aside(store):
    cube = create(store, SET_ASIDE, {"key": ["id"], "watermark": "quantity"})
    with pytest.raises(SourceError, match="row 3: the watermark"):
        cube.build(facts((1, 0), (2, 1), (3, None)))
    with pytest.raises(SourceError, match="row 4 has the key id = 2"):
        cube.build(facts((1, 0), (2, 1), (3, 0), (2, 1)))


def test_a_refresh_tests_only_its_range(store):
    cube = create(store, RULES, {"partition": {"column": "day", "by": "month"}})
    both = pa.concat_tables([facts((1, 1))["f"], facts((2, 0), day=date(2026, 6, 1))["f"]])
    assert cube.refresh("2026-05-01", "2026-06-01", {"f": both}).rows == 1


def test_tables_inherit_the_settings_and_the_facts_rules_see_the_star(store):
    codes = {"name": "codes", "on": {"f.code": "code"}, "cleansing": {"ranges": {"price": [0.5, None]}}}
    strict = {"name": "strict", "cleansing": {"not_null": ["price"], "bad_rows": "fail"}}
    rules = {"not_null": ["codes.code"], "checks": {"small": "total < 10"}}
    fact = {"computed": {"total": "price * quantity"}}
    cube = create(store, rules, fact, lookups=[codes], tables=[strict], cleansing={"bad_rows": "set_aside"})
    prices = pa.table({"code": ["a", "b"], "price": [2, 0]})
    orders = pa.concat_tables([facts((1, 1), (2, 5))["f"], facts((3, 1), code="b")["f"]])
    job = cube.build({"f": orders, "codes": prices, "strict": prices})
    assert job.summary["rows_set_aside"] == {"codes": 1, "f": 2}
    assert rows(store, "SELECT id, _rule FROM f_set_aside") == [(2, "small"), (3, "codes.code is not null")]
    cube.reload("codes", prices)
    assert rows(store, "SELECT code, _rule, _row FROM codes_set_aside") == [("b", "price >= 0.5", 2)]
    with pytest.raises(SourceError, match='table "strict": row 1 breaks'):
        cube.reload("strict", pa.table({"code": ["a"], "price": [None]}))


def test_a_rule_keeps_from_later_ones_the_rows_that_would_fail_them(store):
    checks = {"a number": "try_cast(code AS int) IS NOT NULL", "positive": "code::int > 0"}
    cube = create(store, {"checks": checks, "bad_rows": "set_aside"}, keep="aggregates")
    cube.build({"f": pa.table({"code": ["1", "x", "-1"]})})
    assert rows(store, "SELECT code, _rule FROM f_set_aside") == [("x", "a number"), ("-1", "positive")]


def test_a_simple_table_is_copied(store):
    codes = {"name": "codes", "cleansing": {"simple": False, "not_null": ["id"]}}
    cube = create(store, None, tables=[codes], cleansing={"simple": True, "bad_rows": "set_aside"})
    cube.build({**facts((None, 0)), "codes": facts((None, 0))["f"]})
    assert rows(store, "SELECT count(*), (SELECT count(*) FROM codes) FROM f") == [(1, 0)]
    assert ("f_set_aside",) not in rows(store, "SHOW TABLES")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"not_null": ["cod"]}, 'rule "cod is not null": there is no column "cod"; did you mean "code"?'),
        ({"checks": {"x": "sum(id) > 0"}}, 'rule "x"'),
        ({"checks": {"x": "day <= current_date"}}, 'rule "x"'),
        ({"ranges": {"day": ["soon", None]}}, "soon"),
    ],
)
def test_rules_are_bound_by_the_first_load(store, rules, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        create(store, rules).build(facts((1, 1)))


@pytest.mark.parametrize(
    ("rules", "fields", "message"),
    [
        ({"notnull": []}, {}, 'did you mean "not_null"?'),
        ({"ranges": {"a": [1]}}, {}, "ranges.a: must be [least, greatest]"),
        ({"ranges": {"a": [2, 1]}}, {}, "no value is in it"),
        ({"checks": {"a": "1 +"}}, {}, "fact.cleansing.checks.a"),
        ({"batch_size": 0}, {}, "must be at least 1"),
        ({"simple": "yes"}, {}, "must be true or false"),
        ({"bad_rows": "set_aside"}, {}, "makes no sense without"),
        ({**RULES, "simple": True}, {}, 'a "simple" table has no rules'),
        (None, {"fact": {"computed": {"a": "1"}}, "cleansing": {"simple": True}}, "has no computed columns"),
        (None, {"cleansing": RULES}, 'belongs in the "cleansing" of a table'),
        (None, {"tables": [{"name": "t", "cleansing": {"batch_size": 5}}]}, "makes sense only for the fact"),
        (None, {"tables": [{"name": "t", "kind": "hierarchy", "cleansing": {"simple": True}}]}, "makes no sense"),
        (RULES, {"fact": {"source": "a.csv"}, "keep": "metadata"}, "stores no rows"),
    ],
)
def test_what_makes_no_sense_is_refused(store, rules, fields, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        create(store, rules, **fields)


def test_a_row_is_set_aside_once_though_its_table_gains_a_column(store):
    cube = create(store, SET_ASIDE, {"key": ["id"]})
    cube.build(facts((1, 1), (2, 0)))
    source = {"f": facts((1, 1), (2, 0), (3, 0))["f"].append_column("till", pa.array(["a", "b", "c"]))}
    cube.alter(cube.model | {"fact": cube.model["fact"] | {"columns": {"till": "text"}}}, source)
    for _ in range(2):
        cube.update(source)
        assert rows(store, "SELECT id, till FROM f_set_aside ORDER BY id") == [(2, None), (3, "c")]
