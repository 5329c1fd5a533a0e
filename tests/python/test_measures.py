"""The accuracy that docs/measures.md states, and what a cube stores for its measures."""

import math
import resource
import statistics
from decimal import Decimal
from fractions import Fraction
from random import Random

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import libcube


def ask(sql, **columns):
    return libcube.query(sql, tables={"t": pa.table(columns)}).fetchall()


def numbers(count):
    return pc.cumulative_sum(pa.repeat(1, count))


def build(store, measures, table, **fields):
    model = {"name": "c", "fact": {"name": "t", "partition": {"column": "part", "by": 1}}, "measures": measures}
    cube = store.create_cube(model | {"dimensions": ["part", "k"]} | (fields or {"cuboids": [["part", "k"], ["k"]]}))
    cube.build({"t": table})
    return cube


def spread(values, **others):
    """Over five segments and seven keys."""
    rows = range(len(values))
    return pa.table({"part": [i % 5 for i in rows], "k": [i % 7 for i in rows], "x": values, **others})


def every_way(tmp_path, calls, table):
    """From the plain table, the stored rows and a cuboid, each in all and for k = 0."""
    with libcube.open(tmp_path / "store") as store:
        build(store, {f"m{i}": call for i, call in enumerate(calls)}, table)
        for sql in (f"SELECT {', '.join(calls)} FROM t", f"SELECT {', '.join(calls)} FROM t GROUP BY k ORDER BY k"):
            served = store.query(sql)
            assert served.plan.rows_read == 0
            for result in (libcube.query(sql, tables={"t": table}), store.query(sql, rows_only=True), served):
                yield 7 if "GROUP" in sql else 1, result.fetchall()[0]


def covariance(xs, ys):
    xs, ys = [Fraction(x) for x in xs], [Fraction(y) for y in ys]
    return (sum(x * y for x, y in zip(xs, ys, strict=True)) - sum(xs) * sum(ys) / len(xs)) / (len(xs) - 1)


LARGE = {
    "floats near 1e9": lambda noise: pa.array([1e9 + n / 1000 for n in noise]),
    "floats near 1e15": lambda noise: pa.array([1e15 + n / 8 for n in noise]),
    "ints near 1e15": lambda noise: pa.array([10**15 + n for n in noise]),
    "ints near the least": lambda noise: pa.array([-(2**63) + n for n in noise]),
    "decimals near 1e15": lambda noise: pa.array([10**15 + Decimal(n) / 100 for n in noise], pa.decimal128(18, 2)),
    "an outlier first": lambda noise: pa.array([0.0] + [1e15 + n for n in noise[1:]]),
}


@pytest.mark.parametrize("shape", LARGE)
def test_variances_are_stable(shape, tmp_path):
    random = Random(1)
    noise = [random.randrange(20) for _ in range(4001)]
    table = spread(LARGE[shape](noise), y=[10**17 + n + random.randrange(9) for n in noise])
    xs, ys = table["x"].to_pylist(), table["y"].to_pylist()
    exact = {n: [covariance(a[::n], b[::n]) for a, b in ((xs, xs), (xs, ys), (ys, ys))] for n in (1, 7)}
    for step, row in every_way(tmp_path, ["var_samp(x)", "covar_samp(x, y)", "corr(x, y)"], table):
        xx, xy, yy = map(float, exact[step])
        assert row == pytest.approx((xx, xy, xy / math.sqrt(xx * yy)), rel=1e-9)


@pytest.mark.parametrize("value", [0.1, 1e15 + 0.125, -1e300, 2**63 - 1, 10**18 + 77, Decimal("123456789012345.678")])
def test_a_constant_has_no_variance(value, tmp_path):
    table = spread([value] * 3001, y=range(3001))
    for _, row in every_way(tmp_path, ["var_pop(x)", "stddev(x)", "corr(x, y)"], table):
        assert row == (0.0, 0.0, None)


@pytest.mark.parametrize(("count", "groups"), [(100, 400), (5000, 100), (40_000, 50), (400_000, 12)])
@pytest.mark.parametrize("value", ["x", "x / 8", "CAST(x AS text)"])
def test_the_standard_error_is_under_one_percent(count, groups, value):
    rows = ask(f"SELECT approx_count_distinct({value}) FROM t GROUP BY x % {groups}", x=numbers(count * groups))
    errors = [estimate / count - 1 for (estimate,) in rows]
    # The error of so few groups is itself known only to about 1 / sqrt(2 * groups).
    assert math.sqrt(statistics.fmean(error**2 for error in errors)) < 0.0082 * (1 + 2.5 / math.sqrt(2 * groups))
    assert abs(statistics.fmean(errors)) < 0.025 / math.sqrt(groups) + 0.5 / count


def test_small_counts_are_mostly_exact():
    rows = ask("SELECT approx_count_distinct(x) FROM t GROUP BY x % 5000", x=numbers(50_000))
    assert rows.count((10,)) > 0.99 * len(rows)


def test_an_estimate_does_not_depend_on_what_serves_it(tmp_path):
    table = spread([f"{'a long text ' * (n % 2)}{n * n % 30_011}" for n in range(40_000)])
    assert len(set(every_way(tmp_path, ["approx_count_distinct(x)"], table))) == 2


def test_a_sketch_is_small_where_its_group_is(tmp_path):
    with libcube.open(tmp_path / "store") as store:
        build(store, {"a": "approx_count_distinct(x)", "b": "approx_quantile(x, 0.5)"}, spread([1, 2, 3] * 999))
        for call in ("approx_count_distinct(x)", "approx_quantile(x, 0.1)"):
            assert 0 < store.query(f"SELECT k, {call} FROM t GROUP BY k").plan.cells_read <= 5 * 7 * 3


def test_approximate_quantiles_are_within_one_percent(tmp_path):
    random = Random(2)
    values = [random.choice([-1, 1]) * 10 ** random.uniform(-300, 300) for _ in range(1500)]
    values += [random.lognormvariate(0, 1) for _ in range(1500)] + [0.0] * 200
    values += [math.inf, -math.inf, 1.7976931348623157e308] * 14
    random.shuffle(values)
    fractions = [Fraction(n, 200) for n in (0, 1, 2, 20, 46, 48, 50, 60, 100, 150, 190, 198, 199, 200)]
    for step, row in every_way(tmp_path, [f"approx_quantile(x, {float(f)})" for f in fractions], spread(values)):
        ordered = sorted(values[::step])
        exact = [ordered[max(math.ceil(f * len(ordered)), 1) - 1] for f in fractions]
        assert list(row) == pytest.approx(exact, rel=1 / 128, abs=0)


ORDERS = {
    "scattered": "hash(i) % 1000003 - 500000",
    "sorted": "i",
    "few values": "hash(i) % 3",
    "with NULLs": "CASE WHEN i % 4 > 0 THEN hash(i) % 99991 END",
    "unlike its sample": "CASE WHEN i % 4096 < 1024 THEN i ELSE -i END",
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("grouping", ["", "GROUP BY i % 3 ORDER BY i % 3", "GROUP BY i // 9 ORDER BY i // 9"])
def test_quantiles_of_many_rows(order, grouping):
    value = ORDERS[order].replace("hash(i)", "(hash(i) >> 1)::bigint")
    t = duckdb.sql(f"SELECT i, {value} AS n, n / 4 AS x FROM range(300000) r(i)").to_arrow_table()
    calls = "median(x), quantile_cont(x, 0.999), quantile_cont(x, 0.51), quantile_disc(n, 0), quantile_disc(n, 0.3)"
    sql = f"SELECT {calls} FROM t {grouping} LIMIT 500"
    for ours, theirs in zip(libcube.query(sql, tables={"t": t}).fetchall(), duckdb.sql(sql).fetchall(), strict=True):
        assert ours == pytest.approx(theirs, rel=1e-12)


@pytest.mark.parametrize("key", ["(hash(i) % 150000)::bigint", "(hash(i % 150000) >> 1)::bigint", "i % 3000"])
def test_states_of_many_groups_merge(key):
    columns = f"{key} AS k, i % 11 AS day, i % 1000 / 8 AS x, 'a text of some length ' || i AS s, i"
    t = duckdb.sql(f"SELECT {columns} FROM range(400000) r(i)").to_arrow_table()
    calls = "round(var_pop(x), 5), arg_max(s, i), arg_min(i, s), round(covar_pop(i, day) + 1e-7, 2)"
    ours = libcube.query(f"SELECT k, {calls}, last_sum(i, day) FROM t GROUP BY k ORDER BY k", tables={"t": t})
    latest = "SELECT *, day = max(day) OVER (PARTITION BY k) AS is_last FROM t"
    theirs = duckdb.sql(f"SELECT k, {calls}, sum(i) FILTER (is_last)::bigint FROM ({latest}) GROUP BY k ORDER BY k")
    for a, b in zip(pa.table(ours).columns, theirs.to_arrow_table().columns, strict=True):
        assert pc.max(pc.abs(pc.subtract(a, b))).as_py() < 0.011 if pa.types.is_floating(a.type) else a.equals(b)


@pytest.mark.parametrize(
    "value", ["i * 7919 % 50021 - 9", "i // 3", "CASE WHEN i % 9973 = 5 THEN i << 30 ELSE i % 999 END"]
)
def test_distinct_values_of_many_rows(value):
    t = duckdb.sql(f"SELECT nullif(i % 7, 3) AS k, nullif({value}, 8) AS x FROM range(300000) r(i)").to_arrow_table()
    sql = "SELECT k, count(DISTINCT x), sum(DISTINCT x) FROM t GROUP BY k ORDER BY k"
    assert libcube.query(sql, tables={"t": t}).fetchall() == duckdb.sql(sql).fetchall()


@pytest.mark.parametrize("order", ["total DESC, k", "total, k DESC", "total DESC NULLS FIRST, k"])
def test_top_groups_are_exact(order, tmp_path):
    """The winners lead in no segment, and many groups tie."""
    rows = "SELECT i % 5 AS part, i // 5 AS k, CASE WHEN k % 9000 = 7 THEN 30 WHEN k % 5 = part THEN k % 99 END AS x"
    t = duckdb.sql(f"{rows} FROM range(150000) r(i)").to_arrow_table()
    sql = f"SELECT k, sum(nullif(x, 3)) AS total FROM t GROUP BY k ORDER BY {order} LIMIT 10 OFFSET 2"
    with libcube.open(tmp_path / "store") as store:
        build(store, {"total": "sum(nullif(x, 3))"}, t)
        assert store.query(sql).fetchall() == duckdb.sql(sql).fetchall()
        assert store.query(sql).plan.rows_read == 0


@pytest.mark.parametrize("has_null", [False, True])
def test_a_difference_is_served_only_without_nulls(has_null, tmp_path):
    prices = [Decimal(n % 50) / 4 for n in range(999)] + [None if has_null else Decimal(1)]
    t = spread(range(1000), y=pa.array(prices, pa.decimal128(6, 2)))
    sql = (
        "SELECT k, sum(x - y), count(x + y), sum(2 * x - (y + 1)) FILTER (WHERE part > 1) FROM t GROUP BY k ORDER BY k"
    )
    with libcube.open(tmp_path / "store") as store:
        build(store, {"x": "sum(x)", "y": "avg(y)"}, t)
        result = store.query(sql)
        assert result.fetchall() == duckdb.sql(sql).fetchall()
        assert bool(result.plan.rows_read) == has_null


@pytest.mark.parametrize(
    "call", ["median(x)", "percentile(x, 0.5)", "arg_max(s, x)", "corr(x, k)", "approx_count_distinct(s)"]
)
def test_too_little_memory_is_an_error(call):
    t = duckdb.sql(
        "SELECT i % 5000 AS k, i * 7919 % 300007 AS x, 'a text of some length ' || i AS s FROM range(300000) r(i)"
    )
    tables = {"t": t.to_arrow_table()}
    for sql in (f"SELECT {call} FROM t", f"SELECT {call} FROM t GROUP BY k ORDER BY k LIMIT 1"):
        expected = libcube.query(sql, tables=tables).fetchall()[0]
        answered = []
        for step in range(24):
            try:
                row = libcube.query(sql, tables=tables, memory_limit=int(40_000 * 1.5**step)).fetchall()[0]
            except libcube.Error as error:
                assert "memory" in str(error)
            else:
                assert row == pytest.approx(expected)
                answered.append(step)
                break
        assert answered and answered[0] > 0


def test_a_large_companion_leaves_room_for_the_others(tmp_path):
    table = spread(range(200_000), y=[n % 10 for n in range(200_000)])
    with libcube.open(tmp_path / "store") as store:
        build(store, {"a": "count(DISTINCT x)", "b": "sum(x)", "c": "percentile(y, 0.5)"}, table, budget=200_000)
        assert store.query("SELECT k, sum(x), percentile(y, 0.9) FROM t GROUP BY k").plan.rows_read == 0
        assert store.query("SELECT count(DISTINCT x) FROM t").fetchall() == [(200_000,)]
        assert sum(cuboid.bytes for cuboid in store.cube("c").cuboids()) <= 200_000


def test_stored_sketch_keys_do_not_change():
    """Segments of two versions must agree on them."""
    sql = "SELECT approx_count_distinct(x), approx_count_distinct(x / 8), approx_count_distinct('text number ' || x)"
    assert ask(f"{sql}, approx_quantile(x, 0.777) FROM t", x=numbers(100_000)) == [(101424, 100246, 100523, 77824.0)]


def test_many_distinct_counts_stay_apart():
    counts = ", ".join(f"count(DISTINCT v % {n})" for n in range(1, 501))
    result = libcube.query(f"SELECT {counts} FROM t", tables={"t": pa.table({"v": range(400)})})
    assert result.fetchall() == [tuple(min(n, 400) for n in range(1, 501))]


@pytest.mark.parametrize("key", ["0", "n % 7", "CAST(n % 7 AS float)"])
def test_extremes_of_computed_texts_keep_only_those_that_lead(key):
    texts = "SELECT n, n || repeat('x', 300) AS s FROM t"
    sql = f"SELECT min(s), max(s), arg_max(s, n % 1000) FROM ({texts}) GROUP BY {key} + 0"
    t = pa.table({"n": numbers(50_000)})
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, usual[1]))  # so that nothing can spill
    try:
        found = libcube.query(sql, tables={"t": t}, threads=2, memory_limit=12 << 20)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    expected = sql.replace("arg_max(s, n % 1000)", "first(s ORDER BY n % 1000 DESC, s)")
    assert sorted(found) == sorted(duckdb.connect().sql(expected).fetchall())


def test_a_row_that_a_join_drops_raises_no_overflow(empty):
    build(empty, {}, pa.table({"part": [1, 1], "k": [1, 2]}))
    sql = f"SELECT sum(k * {2**62}), max(k * {2**62}) FROM c JOIN (VALUES (?)) AS wanted (k) USING (k)"
    assert empty.query(sql, [1]).fetchall() == [(2**62, 2**62)]
    with pytest.raises(libcube.QueryError, match="overflow"):
        empty.query(sql, [2])


def test_a_measure_may_name_a_later_one(empty):
    build(empty, {"twice": "2 * measure(total)", "total": "sum(k)"}, pa.table({"part": [1, 1], "k": [3, 4]}))
    result = empty.query("SELECT measure(twice) FROM c")
    assert (result.fetchall(), result.plan.rows_read) == ([(14,)], 0)


@pytest.mark.parametrize(
    ("measures", "message"),
    [
        ({"a": "measure(b)", "b": "sum(k) + measure(a)"}, '"a" is defined by itself'),
        ({"a": "sum(k) + k"}, "must hold an aggregate"),
        ({f"m{i}": f"measure(m{i + 1})" for i in range(40)} | {"m40": "sum(k)"}, "limit of 32 formulas"),
    ],
)
def test_measures_that_mean_nothing_are_refused(empty, measures, message):
    with pytest.raises(libcube.ModelError, match=message):
        build(empty, measures, pa.table({"part": [1], "k": [3]}))


@pytest.mark.parametrize("fraction", [0, 0.3, 0.5, 1])
def test_quantiles_of_texts_that_start_alike(fraction):
    random = Random(5)
    texts = [random.choice(["", "abcdefg", "abcdefg" * 3]) + "ab"[: random.randrange(3)] for _ in range(300)]
    ranked = sorted(texts)
    (found,) = ask(f"SELECT quantile_disc(s, {fraction}), mode(s) FROM t", s=[*texts, None])
    assert found == (ranked[max(math.ceil(fraction * 300) - 1, 0)], min(statistics.multimode(texts)))
    assert ask(f"SELECT quantile_disc(s, {fraction}) FROM t", s=[*texts, None]) == [found[:1]]
