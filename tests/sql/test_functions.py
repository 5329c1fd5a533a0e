"""Each scalar function gives DuckDB's values, on every combination of some awkward arguments.

In a case, a name in braces is a column of the values listed below. Where DuckDB spells the function differently, its
spelling follows an arrow. functions.test has what DuckDB lacks, and the errors.
"""

import itertools
import math
import random
import re
import sys
import unicodedata
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
import pytest

import libcube

LONG = "a text that is too long to be kept inline, äöü"
TEXTS = ["", " ", "a", "ab", "aXbXXc", "X", " pad\t ", "\u00a0ä\u3000", "Straße", "ΣΑΣ", "日本語", "a%_", "😀a😀", LONG]
DATES = [date(2024, 1, 31), date(2024, 2, 29), date(2025, 2, 28), date(2021, 1, 3), date(2024, 12, 30)]
DATES += [date(2000, 1, 1), date(1999, 12, 31), date(1969, 12, 31), date(1970, 1, 1), date(1600, 3, 1), date(33, 4, 5)]
TIMES = [
    timedelta(),
    timedelta(hours=12),
    timedelta(days=1, microseconds=-1),
    timedelta(seconds=3662, microseconds=1500),
]
VALUES = {
    "text": TEXTS,
    "part": ["", "a", "X", "XX", "ä", " ", "😀a", "ba", "inline, äöü that is"],
    "ascii": ["@AZ[`az{", "Fifteen bytes..", "Sixteen bytes...", "".join(map(chr, range(32, 127)))],
    "filler": ["x", "äy", LONG],
    "like": ["", "%", "A%", "%Ä_", "stra_e", "%x%X%", "σα_"],
    "count": [-100, -2, -1, 0, 1, 2, 3, 7, 50],
    "int": [-(2**62), -157, -1, 0, 1, 2, 10, 157, 2**62],
    "code": [0, 65, 127, 128, 0x7FF, 0x800, 0xFFFF, 0x10000, 0x10FFFF],
    "decimal": [Decimal(text) for text in ["-157.559", "-0.500", "0.000", "0.049", "1.000", "2.500", "999.999"]],
    "float": [-math.inf, -1e300, -8.0, -1.57, -1.0, -0.5, 0.0, 1e-300, 0.5, 1.0, 2.0, 157.55, math.inf, math.nan],
    "bool": [False, True],
    "date": DATES,
    "time": [datetime(day.year, day.month, day.day) + time for day in DATES for time in TIMES],
    "month": [1, 2, 12],
    "day": [1, 9, 23],
    "second": [0.0, 1.5, 59.999999, 60.0],
}
PERIODS = ["millennium", "century", "decade", "year", "quarter", "month", "week", "day", "hour", "minute", "second"]
PERIODS += ["millisecond", "microsecond"]
PARTS = [*PERIODS, "isoyear", "isodow", "dayofweek", "weekday", "dayofyear", "dayofmonth", "weekofyear", "yearweek"]
PARTS += ["epoch"]
FORMAT = """%a %A %w %u %d %-d %b %B %h %m %-m %y %-y %Y %j %-j %U %W %V %x
            %H %-H %I %-I %p %M %-M %S %-S %f %g %c %X %T %%c ä"""
OF_FLOATS = """sqrt cbrt exp ln log log10 log2 sin cos tan cot asin acos atan sinh cosh tanh degrees radians
               sign isnan isinf isfinite"""
OF_TEXTS = """length char_length character_length len strlen bit_length ascii unicode
              upper lower ucase lcase reverse trim ltrim rtrim"""
OF_TWO_TEXTS = """trim ltrim rtrim contains starts_with ends_with prefix suffix strpos instr
                  concat concat_ws greatest least"""

CASES = [
    *(f"{name}({{{kind}}})" for name in OF_FLOATS.split() for kind in ("float", "decimal", "count")),
    *(f"{name}({{float}}, {{float2}})" for name in ("pow", "power", "atan2", "log", "greatest", "least")),
    *(f"trunc({{{kind}}}{digits})" for kind in ("float", "decimal", "int") for digits in ("", ", 1", ", -1", ", 5")),
    "truncate({decimal}, 2) -> trunc({decimal}, 2)",
    *(f"{name}({{{kind}}})" for name in ("abs", "floor", "ceil", "round") for kind in ("float", "decimal")),
    "abs({int})",
    "round({int})",
    *(f"round({{{kind}}}, {digits})" for kind in ("decimal", "count") for digits in (-2, 1)),
    *(f"{name}({{decimal}}::decimal(38,25))" for name in ("abs", "floor", "ceil", "round", "trunc")),
    "{float} % nullif({float2}, 0)",
    *(
        f"{{decimal}}::{to}"
        for to in ("bigint", "decimal(5,1)", "bool", "text::decimal(5,1)", "text::double", "text::int")
    ),
    *(f"({{count}} / 4)::{to}" for to in ("bigint", "decimal(3,1)", "bool")),
    "{int}::double",
    "({int}::hugeint * 999999999999)::text",
    "{time}::text",
    "log(2, {float})",
    "log(1, {float})",
    *(f"{{int}} {sign} {{count}}" for sign in ("&", "|", ">>")),
    "xor({int}, ~{count})",
    "{day} << {month} + 1 & 255 | 3",
    "~{count} + 1 & 6",
    *(
        f"CASE {{{kind}}} {' '.join(map('WHEN {} THEN {}'.format, keys, results))} {rest} END"
        for kind, keys in [
            ("count", [7, 1, 2, 2, -1, 50, 99]),
            ("decimal", [0, 1, 2.5, 4, 5, 6, 7]),
            ("float", [0, 1, 0.5, "'nan'", 5, 6, 7]),
            ("text", [f"'{text}'" for text in ["", *TEXTS[-6:]]]),
        ]
        for results, rest in [([1, "NULL", 3, 4, 5, 6, 2**70], ""), (["'a'", *[f"'{LONG}'"] * 6], "ELSE {part}")]
    ),
    "pi() * {count}",
    "mod({int}, 7) + mod({decimal}, -2)",
    "greatest({count}, {decimal}, NULL, 1)",
    "least({int}::hugeint * 1000, {count})",
    "greatest({date}, {time})",
    "if({bool}, {count}, {decimal})",
    "iif({count} > 0, {text}, 'no') -> if({count} > 0, {text}, 'no')",
    "nvl({count}, {int}) -> ifnull({count}, {int})",
    "isnull({count}, 1) -> ifnull({count}, 1)",
    "isnull({text}) -> {text} IS NULL",
    "nvl2({text}, {count}, 9) -> if({text} IS NULL, 9, {count})",
    *(
        f"TRY_CAST({{{kind}}} AS {to})"
        for kind in ("text", "float", "int", "date")
        for to in ("bigint", "decimal(3,1)", "date")
    ),
    "TRY_CAST({count}::text AS bigint)",
    *(f"{name}({{text}})" for name in OF_TEXTS.split()),
    *(f"{name}({{text}}, {{part}})" for name in OF_TWO_TEXTS.split()),
    *(f"{name}({{text}}, {{count}})" for name in ("left", "right", "repeat", "substring")),
    *(f"{name}({{text}}, {{count}}::int, {{filler}})" for name in ("lpad", "rpad")),
    *(f"{name}({{text}}, {{part}}, {{part2}})" for name in ("replace", "translate", "concat_ws")),
    "lpad({text}, {count}) -> lpad({text}, {count}::int, ' ')",
    "octet_length({text}) -> strlen({text})",
    "btrim({text}, {part}) -> trim({text}, {part})",
    "locate({part}, {text}) + charindex({part}, {text}, 1) -> 2 * strpos({text}, {part})",
    "space({count}) -> repeat(' ', {count})",
    "split_part({text}, {part}, {count})",
    "concat({count}, {date}, {bool}, {decimal})",
    "overlay({text} PLACING {part} FROM {count})",
    "overlay({text} PLACING {part} FROM {count} FOR {count2})",
    "insert({text}, {day}, 2, {part}) -> overlay({text} PLACING {part} FROM {day} FOR 2)",
    "chr({code}::int) || char({code}) -> repeat(chr({code}::int), 2)",
    "{text} ILIKE {like}",
    "{text} || {part}",
    "concat_ws({part}, {text}, {part2}, {filler})",
    "substring({text}, {day}, {count})",
    "upper(left({ascii}, {count})) || lower({ascii}) || reverse(right({ascii}, {count}))",
    "{text} NOT ILIKE 'A!%_' ESCAPE '!'",
    *(
        f"{name}({{{kind}}})"
        for name in [*PARTS, "dayname", "monthname", "last_day", "epoch_ms", "epoch_us"]
        for kind in ("date", "time")
    ),
    *(
        f"date_part('{part}', {{time}})"
        for part in [*PARTS, "Years", "mon", "d", "hrs", "mins", "ms", "us", "dow", "doy"]
    ),
    *(f"date_trunc('{unit}', {{time}} + INTERVAL 1000 YEAR)" for unit in [*PERIODS, "isoyear"]),
    *(f"date_diff('{unit}', {{time}}, {{time2}})" for unit in [*PERIODS, "isoyear"]),
    *(f"date_sub('{unit}', {{time}}, {{time2}})" for unit in PERIODS),
    *(f"timestampdiff({unit}, {{date}}, {{time}}) -> date_sub('{unit}', {{date}}, {{time}})" for unit in PERIODS[3:]),
    *(
        f"timestampadd(SQL_TSI_{unit}, {{day}}, {{time}}) -> {{time}} + INTERVAL ({{day}}) {unit}"
        for unit in PERIODS[3:]
    ),
    "dateadd(week, {count}, {date}) -> {date} + 7 * {count}::int",
    "date_add({date}, {count}::int)",
    "date_sub({date}, {count}) -> {date} - {count}::int",
    "add_months({date}, {count}) -> ({date} + INTERVAL ({count}) MONTH)::date",
    "datediff({time}, {date}) -> {time}::date - {date}",
    "trunc({time}, 'MM') -> date_trunc('month', {time})",
    "date_ceil('month', {time}) -> date_trunc('month', {time} - INTERVAL 1 MICROSECOND) + INTERVAL 1 MONTH",
    "make_date(2000 + {count}, {month}, {day})",
    "make_timestamp(1970 + {count}, {month}, {day}, {day}, {month}, {second})",
    "epoch_ms({count} * 86400001)",
    "to_timestamp({decimal}) -> to_timestamp({decimal}) AT TIME ZONE 'UTC'",
    "unix_timestamp({time}) -> epoch_us(date_trunc('second', {time})) // 1000000",
    "from_unixtime({count} * 9999) -> strftime(epoch_ms({count} * 9999000), '%c')",
    "date({time})",
    "to_date({time}::text) -> {time}::date",
    f"strftime({{time}}, '{FORMAT}')",
    f"strftime('{FORMAT}', {{date}})",
    "strftime({date} + 400000, '%G')",
    "date_format({time}, 'E d MMM yyyy ''at'' hh:mm:ss.SSS a') -> strftime({time}, '%a %-d %b %Y at %I:%M:%S.%g %p')",
    "to_char({time}, 'YYYYMMDD\"T\"HH24MISS.US Dy FMMonth') -> strftime({time}, '%Y%m%dT%H%M%S.%f %a %B')",
    "strptime(strftime({time}, '%-d %B %Y %I.%M %p'), '%-d %B %Y %I.%M %p')",
    "try_strptime(' 2024-2-' || {count}, '%Y-%m-%d')",
    "to_timestamp(strftime({time}, '%Y%m%d %T.%g'), 'yyyyMMdd HH:mm:ss.SSS') -> date_trunc('ms', {time})",
    "to_date(strftime({date}, '%d/%m/%Y'), 'dd/MM/yyyy') -> {date}",
    "{time} AT TIME ZONE '-05:30' AT TIME ZONE 'UTC' -> {time} - INTERVAL 330 MINUTE",
]


@pytest.fixture(scope="module")
def oracle():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


def both(oracle, rows, ours, theirs=None):
    """The expressions' values from each engine, after the table's own columns."""
    oracle.register("t", rows)
    found = libcube.query(f"SELECT *, {ours} FROM t", tables={"t": rows}).fetchall()
    return found, oracle.execute(f"SELECT *, {theirs or ours} FROM t").fetchall()


def comparable(rows):
    return [tuple(f"{value + 0.0:.13e}" if isinstance(value, float) else value for value in row) for row in rows]


@pytest.mark.parametrize("case", CASES)
def test_function(oracle, case):
    names = sorted(set(re.findall(r"{(\w+)}", case)))
    combinations = itertools.product(*([*VALUES[name.rstrip("2")], None] for name in names))
    rows = pa.table(dict(zip(names, zip(*combinations, strict=True), strict=True)))
    found, expected = both(oracle, rows, *re.sub(r"{(\w+)}", r't."\1"', case).split(" -> "))
    assert [pair for pair in zip(comparable(found), comparable(expected), strict=True) if pair[0] != pair[1]][:3] == []


def test_floats_are_written_with_the_fewest_digits():
    draw = random.Random(1)
    floats = [math.nextafter(2.0**power, toward) for power in range(-60, 60) for toward in (0, 2.0**power, math.inf)]
    floats += [draw.random() * 10 ** draw.randint(-14, 18) for _ in range(20_000)]
    floats += [round(draw.random() * 1000, draw.randint(0, 6)) for _ in range(5000)]
    rows = libcube.query("SELECT x::text, x::text::double, x % 0.1e0 FROM t", tables={"t": pa.table({"x": floats})})
    assert rows.fetchall() == [(repr(number), number, math.fmod(number, 0.1)) for number in floats]


def test_every_letter_changes_case_as_in_duckdb(oracle):
    letters = [
        chr(code)
        for code in range(1, min(sys.maxunicode, 0x20000))
        if unicodedata.ucd_3_2_0.category(chr(code)) not in ("Cn", "Cs")
    ]
    letters += ["ẞ", "Ⱥ", "ⱥ", "Ꭰ", "𞤀", "𞤢"]
    rows = pa.table({"s": ["".join(letters[start : start + 50]) for start in range(0, len(letters), 50)]})
    found, expected = both(oracle, rows, "upper(s), lower(s)")
    assert found == expected


@pytest.mark.parametrize("seed", range(20))
def test_like_and_equality(oracle, seed):
    draw = random.Random(seed)

    def word(longest):
        return "".join(draw.choices("aabä", k=draw.randint(0, longest)))

    texts = [None, *(word(draw.choice([3, 20, 90])) for _ in range(200))]
    patterns = ["%".join(word(draw.choice([0, 2, 6])) for _ in range(draw.randint(1, 5))) for _ in range(20)]
    patterns += [pattern.replace("b", "_", 2) for pattern in patterns[:10]]
    patterns += [f"%{text[1:]}%" for text in texts[1:10]]
    tests = [
        *(f"s LIKE '{pattern}'" for pattern in patterns),
        *(f"s = '{text}'" for text in texts[1:10]),
        "s = reverse(s)",
    ]
    found, expected = both(oracle, pa.table({"s": texts}), ", ".join(tests))
    assert found == expected


def random_pattern(draw, depth):
    def term():
        atom = draw.choice(
            [*"aabbcÄ. -", "[ab]", "[^a]", "[]a-c-]", r"\d", r"\W", r"[\s\D]", "[[:upper:]]", r"\.", "a{"]
        )
        if depth and draw.random() < 0.3:
            atom = f"({draw.choice(['', '', '?:'])}{random_pattern(draw, depth - 1)})"
        if draw.random() < 0.1:
            return draw.choice(["^", "$", r"\b"])
        return atom + draw.choice(
            ["", "", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{2,}", "{1,2}?", "{0}"]
        )

    return "|".join("".join(term() for _ in range(draw.randint(1, 3))) for _ in range(draw.choice([1, 1, 1, 2, 3])))


@pytest.mark.parametrize("seed", range(200))
def test_regular_expressions(oracle, seed):
    draw = random.Random(seed)
    rows = pa.table(
        {"s": [None, *("".join(draw.choices("aaabbcAäÄ1 .-\n{", k=draw.randint(0, 20))) for _ in range(60))]}
    )
    pattern, options = random_pattern(draw, 2), draw.choice(["", "", "i", "s"])
    found, expected = both(
        oracle,
        rows,
        f"""regexp_matches(s, '{pattern}', '{options}'), regexp_full_match(s, '{pattern}'),
            regexp_extract(s, '(?i){pattern}'), regexp_extract(s, '{pattern}', 1, '{options}'),
            regexp_replace(s, '({pattern})', '<\\1\\\\>'), regexp_replace(s, '{pattern}', '[\\0]', 'g{options}'),
            regexp_replace(s, ' .', '', 'lg')""",
    )
    assert found == expected, pattern


@pytest.mark.parametrize("seed", range(40))
def test_regular_expressions_that_end_with_the_text(oracle, seed):
    draw = random.Random(seed)
    rows = pa.table({"s": ["".join(draw.choices("aabbcä1 \n", k=draw.randint(0, 6))) for _ in range(200)]})
    pattern = f"({random_pattern(draw, 1)}){draw.choice(['', '[ab]', 'c?', '1'])}${draw.choice(['', '', '|^b'])}"
    calls = f"regexp_matches(s, '{pattern}'), regexp_replace(s, '{pattern}', '<\\1>', 'g')"
    found, expected = both(oracle, rows, calls)
    assert found == expected, pattern


@pytest.mark.parametrize("pattern", ["a([ab]{12})c", "(b+)(a|c)$", r"\b(\w+)-(ä?)", "^(.*)c(.*?)$"])
def test_regular_expressions_past_what_is_worked_out_beforehand(oracle, pattern):
    draw = random.Random(pattern)
    texts = ["".join(draw.choices("aaaaaabbbbbbcä-", k=length)) for length in [*range(2030, 2050), 100, 9000]]
    texts += [text.replace("ä", "c") for text in texts]
    calls = f"""regexp_matches(s, '{pattern}'), regexp_extract(s, '{pattern}', 1),
                regexp_replace(s, '{pattern}', '<\\1>', 'g')"""
    found, expected = both(oracle, pa.table({"s": texts}), calls)
    assert found == expected


@pytest.mark.parametrize("name", ["Europe/Berlin", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia"])
def test_time_zones(name):
    moments = [datetime(2011, 1, 1) + timedelta(minutes=10 * step, microseconds=-(step % 2)) for step in range(55_000)]
    moments += [datetime(1800, 1, 1), datetime(1969, 12, 31, 23, 59, 59, 1), datetime(9999, 7, 1)]
    sql = f"SELECT m AT TIME ZONE '{name}', to_utc_timestamp(m, '{name}') FROM t"
    zone = ZoneInfo(name)
    assert libcube.query(sql, tables={"t": pa.table({"m": moments})}).fetchall() == [
        (each.replace(tzinfo=timezone.utc).astimezone(zone).replace(tzinfo=None), each - zone.utcoffset(each))
        for each in moments
    ]


@pytest.mark.parametrize(
    "call",
    [
        "regexp_matches({0}, '(a?){{400}}b')",
        "regexp_replace({0}, 'a.*b|a', '', 'g')",
        "{0} LIKE '%' || repeat('a', 100000) || '_b'",
        "trim({0}, repeat('b', 9000000) || 'a')",
        "translate({0}, repeat('b', 9000000), '')",
    ],
)
@pytest.mark.parametrize("text", ["repeat('a', 9000000)", "repeat('a', n)"])
def test_work_on_one_long_text_times_out(call, text):
    with pytest.raises(libcube.Cancelled):
        libcube.query(f"SELECT {call.format(text)} FROM t", tables={"t": pa.table({"n": [9_000_000]})}, timeout=0.05)


def test_the_clock_is_read_once_for_each_query():
    def now():
        return datetime.now(timezone.utc).replace(tzinfo=None)

    before = now()
    [(first, *others, today)] = libcube.query(
        "SELECT now(), current_timestamp, localtimestamp, current_date"
    ).fetchall()
    assert before <= first <= now()
    assert (others, today) == ([first, first], first.date())


@pytest.mark.parametrize("value", ["now()", "current_date", "current_user", "d AT TIME ZONE 'Asia/Tokyo'"])
@pytest.mark.parametrize("place", ["computed", "filter", "measure"])
def test_a_model_cannot_read_its_surroundings(tmp_path, place, value):
    model = {
        "computed": {"fact": {"name": "t", "computed": {"c": value}}},
        "filter": {"fact": {"name": "t", "filter": f"{value} IS NOT NULL"}},
        "measure": {"fact": {"name": "t"}, "measures": {"m": f"max({value})"}},
    }[place]
    with libcube.open(tmp_path / "store") as store, pytest.raises(libcube.ModelError, match="only a query may read"):
        store.create_cube({"name": "c", **model}).build({"t": pa.table({"d": DATES})})


def test_the_reference_lists_every_function():
    root = Path(__file__).parents[2]
    page = (root / "docs/functions.md").read_text()
    source = "".join(path.read_text() for path in (root / "lib/expr").glob("*.c"))
    tables = re.findall(r" (?:(?!aggregate)\w+_functions|other_names)\[\] = {(.*?)\n};", source, re.DOTALL)
    names = {name for table in tables for name in re.findall(r'[{(]"(\w+)",', table)} - {"negate"}
    assert len(names) > 150
    assert [name for name in sorted(names) if not re.search(rf"\b{name}\b", page, re.IGNORECASE)] == []
