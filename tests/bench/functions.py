"""Scalar functions, operators and casts on a plain Arrow table, and long queries, against DuckDB."""

import dataclasses
import functools

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from shapes import decimals, draws, numbers, texts, words
from timing import Outcome, check, milliseconds

import libcube

SIZES = (40_000, 400_000)
LENGTHS = (200, 2000)
CODE = "'a{0}'"


def each(template, names, mark="@"):
    return [template.replace(mark, name) for name in names.split()]


def listed(template, count, separator=", "):
    return separator.join(template.format(number, 7 * number) for number in range(count))


def on_both_texts(*templates):
    return [call for template in templates for call in each(template, "code line")]


FAMILIES = {
    "arithmetic": [
        *(call for sign in "+-*/%" for call in each(f"@ {sign} @2", "n x price")),
        *["n // 7", "big % 1000", "-x", "price * price2 * price", "price::decimal(38,10) * price2"],
        "big::hugeint * big",
        *each("@(x)", "abs floor ceil round trunc sign"),
        *each("@(price)", "abs floor ceil round trunc sign"),
        *["abs(n)", "round(n, -2)", "round(x, 2)", "round(price, 1)", "isnan(x)", "isfinite(x)"],
        *["n & n2", "xor(n, n2)", "n2 << 3", "big >> 7"],
    ],
    "floats": [
        *each("@(x2)", "sqrt cbrt exp ln log2 log10 sin cos tan cot asin acos atan sinh cosh tanh degrees radians"),
        *["power(x, 2)", "power(x2, x2)", "atan2(x, x2)", "log(2, x2)"],
    ],
    "conditions": [
        *each("@ < @2", "n x price code line"),
        *["n = 5", "x BETWEEN 1 AND 9", "price > 99.5", "day >= DATE '2020-01-01'", "moment < day", "n <> n2"],
        *on_both_texts("@ = 'abc'", "@ > 'm'", "@ = @2", "greatest(@, @2)", "nullif(@, 'abc')"),
        *["gaps IS NULL", "gaps IS DISTINCT FROM n", "n > 0 AND x > 0 OR NOT n2 > 9", "nullif(n, 5)"],
        *["coalesce(gaps, 0)", "coalesce(gaps, n, 1)", *each("least(@, @2)", "n x price")],
        "CASE WHEN n < 0 THEN x WHEN n < 500 THEN x2 ELSE 1 END",
        "CASE WHEN n2 < 100 THEN 'few' WHEN n2 < 500 THEN 'some' ELSE 'many' END",
        "CASE WHEN n2 < 10 THEN upper(line) ELSE code END",
        "CASE WHEN n2 < 10 THEN sin(x) ELSE x END",
        "n2 < 10 AND regexp_matches(line, 'a.*b')",
        *(f"CASE n2 {listed('WHEN {0} THEN {1}', count, ' ')} END" for count in (5, 200)),
        *(f"n IN ({listed('{1}', count)})" for count in (3, 20, 2000)),
        *(f"code IN ({listed(CODE, count)})" for count in (3, 20, 2000)),
        listed("n = {1}", 100, " OR "),
    ],
    "casts": [
        *each("@::text", "n x price day moment"),
        *each("@::double", "n price big digits fraction"),
        *each("@::bigint", "x price digits"),
        *each("@::decimal(18,1)", "n x price fraction"),
        *["n::bool", "moment::date", "day::timestamp", "written::timestamp", "written_day::date"],
        "TRY_CAST(code AS bigint)",
    ],
    "texts": on_both_texts(
        *each("#(@)", "length strlen ascii upper lower reverse trim ltrim rtrim", "#"),
        *each("#(@, 'ab')", "contains starts_with ends_with strpos trim", "#"),
        *["left(@, 3)", "right(@, 3)", "substring(@, 2, 4)", "substring(@, 3)", "split_part(@, 'e', 2)"],
        *["@ || code2", "concat(@, '-', n)", "concat_ws('-', @, code2)", "lpad(@, 12, '0')", "repeat(@, 2)"],
        *["replace(@, 'a', 'xy')", "translate(@, 'abc', 'xy')"],
    ),
    "patterns": on_both_texts(
        *(f"@ LIKE '{pattern}'" for pattern in ("ab%", "%ab", "%ab%", "%a%b%", "a_c%", "%a_c%")),
        *["@ ILIKE '%AB%'", "@ LIKE '%a!%%' ESCAPE '!'", "@ LIKE code2"],
        *(f"regexp_matches(@, '{pattern}')" for pattern in ("abc", "^[a-f]+z", "(ab|cd).*[x-z]$", r"\d{3}")),
        *["regexp_full_match(@, '[a-y ]+')", "regexp_extract(@, 'a([a-m]+)', 1)"],
        *["regexp_replace(@, '[aeiou]', '', 'g')", "regexp_replace(@, '^(.)(.*)$', '\\2\\1')"],
    ),
    "dates": [
        *each("@(day)", "year quarter month week day dayofweek dayofyear yearweek last_day dayname monthname"),
        *each("@(moment)", "year hour minute second epoch epoch_ms"),
        *each("date_trunc('@', moment)", "year month week day hour"),
        *each("date_diff('@', day, moment)", "year month day hour"),
        *each("date_sub('@', day, moment)", "month day"),
        *each("moment + INTERVAL 3 @", "MONTH DAY HOUR"),
        *["day + 30", "day - DATE '2000-01-01'", "make_date(2000 + n2, 2, 3)", "epoch_ms(n)"],
        *["strftime(day, '%Y-%m')", "strftime(moment, '%d %b %Y %H:%M:%S')", "strptime(written, '%Y-%m-%d %H:%M:%S')"],
    ],
}  # fmt: skip

LONG_QUERIES = {
    "numbers in IN": lambda count: f"SELECT count(*) AS v FROM t WHERE n IN ({listed('{1}', count)})",
    "texts in IN": lambda count: f"SELECT count(*) AS v FROM t WHERE code IN ({listed(CODE, count)})",
    "rows in IN": lambda count: f"SELECT count(*) AS v FROM t WHERE (n, n2) IN ({listed('({0}, {1})', count)})",
    "arms of CASE": lambda count: f"SELECT max(CASE n {listed('WHEN {0} THEN {1}', count, ' ')} END) AS v FROM t",
    "ORs": lambda count: f"SELECT count(*) AS v FROM t WHERE {listed('n = {1}', count, ' OR ')}",
    "ANDs": lambda count: f"SELECT count(*) AS v FROM t WHERE {listed('n + n2 <> {1}', count, ' AND ')}",
    "columns": lambda count: f"SELECT {listed('n + {0} AS c{0}', count)} FROM t",
    "aggregates": lambda count: f"SELECT {listed('max(n + {0}) AS c{0}', count)} FROM t",
    "rows of VALUES": lambda count: f"SELECT max(a) AS v FROM (VALUES {listed('({0}, {1})', count)}) AS v(a, b)",
}


@functools.cache
def table(rows):
    seconds = 1_400_000_000 + numbers(400_000_000, rows)
    moments = pa.array(seconds.astype("datetime64[s]"))
    columns = {
        "n": numbers(2_000_000, rows) - 1_000_000,
        "n2": numbers(1000, rows) + 1,
        "big": numbers(2**62, rows),
        "gaps": pa.array(numbers(1000, rows), mask=draws.random(rows) < 0.2),
        "x": draws.normal(0, 1000, rows),
        "x2": draws.random(rows),
        "day": (16_000 + numbers(5000, rows)).astype("datetime64[D]"),
        "moment": moments.cast(pa.timestamp("us")),
        "written": moments.cast(pa.string()),
        "written_day": pc.utf8_slice_codeunits(moments.cast(pa.string()), 0, 10),
        "digits": pa.array(numbers(10**7, rows)).cast(pa.string()),
    }
    for suffix in ("", "2"):
        columns["price" + suffix] = decimals(numbers(100_000, rows) + 1)
        columns["code" + suffix] = texts(words(20_000, 3, 12), numbers(20_000, rows))
        columns["line" + suffix] = texts(words(20_000, 20, 70), numbers(20_000, rows))
    columns["fraction"] = columns["price"].cast(pa.string())
    # In batches, so that DuckDB reads it on every core.
    return pa.Table.from_batches(pa.table(columns).to_batches(2**15))


def compare(name, sql, rows, db, turns=3):
    def ours():
        return libcube.query(sql, tables={"t": rows})

    check(db, ours(), sql)
    times = [(milliseconds(ours), milliseconds(lambda: db.execute(sql).fetchall())) for _ in range(turns)]
    return Outcome(name, *map(min, zip(*times, strict=True)), "DuckDB", 1)


def digest(call, rows):
    """A query that needs each value of the call, and does little else."""
    kind = pa.table(libcube.query(f"SELECT {call} FROM t", tables={"t": rows.slice(0, 1)})).schema[0].type
    if pa.types.is_boolean(kind):
        return f"SELECT count(*) AS v FROM t WHERE {call}"
    if pa.types.is_string(kind):
        return f"SELECT sum(strlen({call})) AS v FROM t"
    return f"SELECT max({call})::double AS v FROM t" if pa.types.is_decimal(kind) else f"SELECT max({call}) AS v FROM t"


def run_family(family):
    """The time of all the calls, and then the call that does worst and any other that is slower than DuckDB's."""
    for size in SIZES:
        rows = table(size)
        with duckdb.connect() as db:
            db.register("t", rows)
            calls = [compare(call[:40], digest(call, rows), rows, db) for call in FAMILIES[family]]
        total = sum(call.ours for call in calls), sum(call.theirs for call in calls)
        yield Outcome(f"functions: {len(calls)} of {family}, {size:,} rows", *total, "DuckDB", 1)
        for place, call in enumerate(sorted(calls, key=lambda call: call.ratio)):
            if place == 0 or not call.is_met:
                yield dataclasses.replace(call, name=f"functions: `{call.name.replace('|', '&#124;')}`, {size:,} rows")


def run_long_queries():
    rows = table(100)
    with duckdb.connect() as db:
        db.register("t", rows)
        for name, write in LONG_QUERIES.items():
            for length in LENGTHS:
                yield compare(f"functions: {length:,} {name}", write(length), rows, db, turns=1)


BENCHMARKS = {f"functions: {family}": functools.partial(run_family, family) for family in FAMILIES}
BENCHMARKS["functions: long queries"] = run_long_queries
