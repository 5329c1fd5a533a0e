"""CSV as spreadsheets and databases save it: each file gives the clean one's rows, or says which option will."""

import gzip
import os
import re
import threading
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

import libcube

CLEAN = """shop,day,seen,units,price
north,2026-01-02,2026-01-02 14:30:00,3,1234.50
south,2026-03-04,2026-03-04 00:00:05,,-7.10
east,2026-03-05,2026-03-05 12:00:00,-2,1.00
"""
ROWS = [
    ("north", date(2026, 1, 2), datetime(2026, 1, 2, 14, 30), 3, Decimal("1234.50")),
    ("south", date(2026, 3, 4), datetime(2026, 3, 4, 0, 0, 5), None, Decimal("-7.10")),
    ("east", date(2026, 3, 5), datetime(2026, 3, 5, 12), -2, Decimal("1.00")),
]
TYPES = {"day": "date", "seen": "timestamp", "units": "int", "price": "decimal(18,2)"}


def dates(spelling):
    return re.sub(r"2026-\d\d-\d\d", lambda found: spelling(date.fromisoformat(found[0])), CLEAN)


def swap(*pairs, text=CLEAN):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        text = text.replace(old, new)
    return text


@pytest.fixture(params=["build", "append", "update"])
def load(request, empty, tmp_path):
    """Loads a text as a cube's first rows, or after the clean file has settled the types."""

    def run(text, options=None, columns=None):
        name = f"cube{len(empty.cubes())}"
        fact = {"name": "t", "columns": columns, "partition": {"column": "day", "by": "month"}}
        cube = empty.create_cube({"name": name, "fact": fact, "measures": {"a": "sum(price)", "b": "sum(units)"}})
        if request.param != "build":
            (tmp_path / "old.csv").write_text(swap("north", "old", "south", "old", "east", "old"))
            cube.build({"t": tmp_path / "old.csv"})
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        getattr(cube, request.param)({"t": {"csv": str(tmp_path / "new.csv"), **(options or {})}})
        return empty.query(f"SELECT * FROM {name} WHERE shop IS DISTINCT FROM 'old' ORDER BY day").fetchall()

    return run


@pytest.mark.parametrize(
    "text",
    [
        swap(",", ", "),
        re.sub(r"(?m)(^(?=.)|(?<=,))[^,\n]*", r'"\g<0>"', CLEAN),
        swap("-7.10", "\N{MINUS SIGN}7.10", ",-2", ",\N{MINUS SIGN}2"),
        swap("-7.10", "(7.10)"),
        swap("-7.10", "7.10-"),
        swap("14:30:00", "2:30 PM", "00:00:05", "12:00:05 AM"),
        dates(lambda day: f"{day.day} {day:%b %Y}"),
    ],
)
def test_read_without_options(load, text):
    assert load(text) == ROWS


@pytest.mark.parametrize(
    ("text", "line", "options", "columns"),
    [
        (swap("05,,", "05,n/a,"), 3, {"null": "n/a"}, None),
        (swap("1234.50", "$1234.50", "-7.10", "-$7.10", "1.00", "$1.00"), 2, {"unit": "$"}, None),
        (swap(",3,", ",3 kg,", ",-2,", ",-2 kg,"), 2, {"unit": "kg"}, None),
        (swap("1234", "1\N{NO-BREAK SPACE}234"), 2, {"thousands": " "}, None),
        (swap("1234", "1'234"), 2, {"thousands": "'"}, None),
        (swap(",", ";", ".", ","), 2, {"decimal": ","}, None),
        (CLEAN + "Total,,,1,1228.40\n\n", 5, {"skip_total": True}, None),
        (CLEAN + ",,,1,1228.40\n", 5, {"skip_total": True}, None),
        (CLEAN + "All shops,2026-03-05,2026-03-05,1,1228.40", 5, {"skip_total": True}, None),
        (CLEAN + "Yhteens\u00e4,,,,1228.40", 5, {"skip_total": True}, None),
        (CLEAN + "Total,,,1,1228.40\n,,,,\nExported today,,,,\n", 5, {"footer": 1, "skip_total": True}, None),
        (CLEAN + "Average,,,0.5,409.47\n", 5, {"skip_total": True}, None),
        (CLEAN + "Total,,,1,1228.40\nAvg. sale,,,1,409.5\nMax,,,3,1234.50\n", 5, {"skip_total": True}, None),
        (swap("price\n", "price\nTotal,,,1,1228.40\n"), 2, {"skip_total": True}, None),
        (swap("price\n", "price\r\n\r\n,,,1,1228.40\r\n"), 3, {"skip_total": True}, None),
        (swap("price\n", "price\nMean,,,,409\nAll,,,1,\n") + "Sum,,,1,1228.40", 2, {"skip_total": True}, None),
        ("Total,,,1,1228.40\n" + CLEAN, 2, {"skip": 1}, None),
        (CLEAN + "\n(3 rows affected)\n", 6, {"footer": 1}, None),
        (swap("price\n", "price\n,,,pieces,EUR\n"), 2, {"header": 2}, None),
        ("Where,When,,What,\n" + CLEAN, 2, {"skip": 1}, None),
        (dates(lambda day: f"{day:%d/%m/%Y}"), 2, {"date_format": "%d/%m/%Y"}, None),
        (dates(lambda day: f"{day:%d-%b-%y}"), 2, {"date_format": "%d-%b-%y"}, None),
        (
            "shop,day,seen,units,price\nnorth,46024,46024.6041666667,3,1234.50\n"
            "south,46085,46085.0000578704,,-7.10\neast,46086,46086.5,-2,1.00\n",
            2,
            {"date_format": "excel"},
            TYPES,
        ),
    ],
)
def test_a_message_names_the_line_and_the_option_that_settles_it(load, text, line, options, columns):
    with pytest.raises(libcube.Error, match=rf'new\.csv:{line}: .*"{next(iter(options))}"'):
        load(text)
    assert load(text, options, columns) == ROWS


@pytest.fixture
def query(tmp_path):
    def run(text, sql="SELECT * FROM t", **options):
        (tmp_path / "t.csv").write_text(text)
        return libcube.query(sql, tables={"t": {"csv": str(tmp_path / "t.csv"), **options}}).fetchall()

    return run


def test_what_only_looks_like_a_spelling_stays_as_it_is(query):
    assert query('a,b,c,d\n1,(1),"(1,2)",""\n2-,(2),"(3,4)",""\n') == [
        ("1", "(1)", "(1,2)", ""),
        ("2-", "(2)", "(3,4)", ""),
    ]
    assert query("brand,n\nShell,1\nEsso,2\nTotal,7\n")[-1] == ("Total", 7)
    assert query("brand,n\nShell,1\nEsso,2\nTotal,3\n", skip_total=False)[-1] == ("Total", 3)
    assert query("brand,n\nShell,1\nEsso,1\n", skip_total=True)[-1] == ("Esso", 1)
    assert query("a,b\n1, x \n") == query("a, b\n1, x \n", trim=False) == [(1, " x ")]
    assert query("a,b\n1, of prose\n2,the rest\n3,end \n") == [(1, " of prose"), (2, "the rest"), (3, "end ")]
    assert query('a,b\n x ," y "\n', trim=True) == [("x", " y ")]


def test_a_last_row_is_no_total_without_both_the_sum_and_a_sign_of_it(query):
    for options in ({}, {"skip_total": True}):
        assert query("a,n\nx,1\ny,2\n,4\n", **options)[-1] == (None, 4)
        assert query("a,n\n,1\ny,2\n,3\n", **options)[-1] == (None, 3)
        assert query("a,n\nx,1\n,1\n", **options)[-1] == (None, 1)
        assert query("a,n\nx,1\ny,2\nz,3\n", **options)[-1] == ("z", 3)
        assert query("a,n\nx,1\ny,2\nTotal Energies,4\n", **options)[-1] == ("Total Energies", 4)
    assert query("a,n\n" + "x,2\n" * 50_000 + ",100000\n", "SELECT sum(n) FROM t", skip_total=True) == [(100_000,)]


@pytest.mark.parametrize("options", [{}, {"skip_total": True}])
@pytest.mark.parametrize(
    "rows",
    [
        "Total,5\nEsso,1\nShell,2",
        "Poor,1\nGood,4\nAverage,7",
        "Poor,1\nAverage,2\nGood,3\nAverage,2",
        "Poor,2026\nGood,2026\nAverage,2026",
        "Ann,30\nBo,41\nMax,41",
        "3,\n1,3\n2,3",
    ],
)
def test_a_label_alone_takes_no_row_away(query, rows, options):
    assert query(f"a,n\n{rows}", "SELECT count(*) FROM t", **options) == [(len(rows.splitlines()),)]


def test_a_total_takes_no_row_of_a_like_name_with_it(query):
    text = "a,n\nSummit,1\nEsso,2\nTotal Energies,4\nTotal,7\n"
    assert query(text, "SELECT count(*), sum(n) FROM t", skip_total=True) == [(3, 7)]


def test_a_row_of_units_is_asked_about(query):
    text = "shop,n\n,kg\nnorth,2\n"
    with pytest.raises(libcube.SourceError, match=r"t\.csv:2: this row may hold the columns' units"):
        query(text)
    assert query(text, header=2) == [("north", 2)]
    assert query(text, null="kg") == [(None, None), ("north", 2)]
    assert query(text, skip=0) == [(None, "kg"), ("north", "2")]


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("columns", [None, {"n": "int"}, {"n": "decimal(9,2)"}, {"n": "float"}])
def test_a_point_that_may_mark_thousands_is_asked_about(empty, tmp_path, delimiter, columns):
    (tmp_path / "t.csv").write_text("a;n\nx;7\ny;-2.000\nz;1.000\n".replace(";", delimiter))
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "columns": columns}})
    with pytest.raises(libcube.SourceError, match=r't\.csv:3: column "n": the point in "-2.000" may mark thousands'):
        cube.build({"t": tmp_path / "t.csv"})
    for options, total in [({"decimal": "."}, 6), ({"decimal": ",", "thousands": "."}, -993)]:
        cube.build({"t": {"csv": str(tmp_path / "t.csv"), **options}})
        assert empty.query("SELECT sum(n) FROM c").fetchall() == [(total,)]


@pytest.mark.parametrize("other", ["0.500", "1234.500", "2.5"])
def test_one_plain_fraction_settles_the_point(query, other):
    text = "a;n\n" + "x;1.000\n" * 200_000 + f"x;{other}\n"
    assert query(text, "SELECT sum(n) FROM t") == [(200_000 + Decimal(other),)]


def test_between_commas_only_other_values_cast_doubt_on_a_point(query):
    for values, total in [("1.000 2.500 0", "3.5"), ("2 1.125", "3.125")]:
        assert query("\n".join(["n", *values.split()]), "SELECT sum(n) FROM t") == [(Decimal(total),)]
    for rows in ("950\n1.234\n", "7\n" * 600_000 + "12.500\n"):
        with pytest.raises(libcube.SourceError, match="may mark thousands"):
            query("n\n" + rows)


@pytest.mark.parametrize("options", [{}, {"skip_total": True}])
def test_a_rating_called_average_is_no_row_of_averages(query, options):
    assert query("rating,id\nAverage,2\nGood,3\nPoor,1\n", **options) == [("Average", 2), ("Good", 3), ("Poor", 1)]
    assert query("rating,id\nBad,1\nBest,5\nGood,4\nPoor,2\nAverage,3\n", **options)[-1] == ("Average", 3)


@pytest.mark.parametrize("first", ["0.0625", "625e-4"])
def test_a_cube_with_fine_fractions_takes_a_batch_of_doubtful_points(empty, tmp_path, first):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t"}})
    for job, rows in [(cube.build, f"x,{first}\n"), (cube.append, "y,950\nz,1.125\n")]:
        (tmp_path / "t.csv").write_text("a,n\n" + rows)
        job({"t": tmp_path / "t.csv"})
    assert empty.query("SELECT sum(n) FROM c").fetchall() == [(951.1875,)]


@pytest.mark.parametrize("options", [{}, {"skip_total": True}])
def test_subtotals_are_never_summed_unasked(query, options):
    text = "a,n\nx,1\ny,2\nWest Total,3\nz,4\nEast Total,4\nGrand Total,7\n"
    with pytest.raises(libcube.SourceError, match=r"t\.csv:7: .*subtotals"):
        query(text, **options)
    assert query(text, "SELECT sum(n) FROM t WHERE a NOT LIKE '%Total'", skip_total=False) == [(7,)]


def test_long_amounts_lose_no_digit(query):
    text = "a,b\n" + "0.10,0.30000000000000004\n" * 100_000 + "12345678901234567.89,1234.5\n"
    sql = "SELECT sum(a::decimal(38, 2)), max(b) FROM t"
    assert query(text, sql) == [(Decimal("12345678901244567.89"), 1234.5)]
    assert query(text + "0.000001,0\n", "SELECT max(a) FROM t") == [(12345678901234567.89,)]


def test_spaces_that_would_split_a_group_are_asked_about(query):
    text, groups = "shop,n\nnorth,1\nsouth,2\n north ,4\n", "SELECT shop, sum(n) FROM t GROUP BY 1 ORDER BY 2"
    with pytest.raises(libcube.SourceError, match=r't\.csv:4: column "shop": only spaces tell " north " from "north"'):
        query(text, groups)
    assert query(text, groups, trim=True) == [("south", 2), ("north", 5)]
    assert query(text, groups, trim=False) == query(text.replace(" north ", '" north "'), groups)


def test_a_text_keeps_its_spaces_whatever_rows_it_is_loaded_with(empty, tmp_path):
    cube = empty.create_cube({"name": "c", "fact": {"name": "t"}})
    for job, rows in [
        (cube.build, "west ,1\nup,2\n"),
        (cube.append, "west ,4\n"),
        (cube.append, "west ,8\nnorth,16\n"),
    ]:
        (tmp_path / "t.csv").write_text("shop,n\n" + rows)
        job({"t": tmp_path / "t.csv"})
    groups = empty.query("SELECT shop, sum(n) FROM c GROUP BY 1 ORDER BY 2").fetchall()
    assert groups == [("up", 2), ("west ", 13), ("north", 16)]


@pytest.mark.parametrize(("table", "value"), [("t", "k1"), ("t", "s1"), ("shops", "s1")])
def test_spaces_around_a_key_are_asked_about(empty, tmp_path, table, value):
    texts = {"t": "id,shop\nk1,s1\n", "shops": "code,city\ns1,Lyon\n"}
    sources = {name: {"csv": str(tmp_path / name)} for name in texts}
    for name, text in texts.items():
        (tmp_path / name).write_text(text.replace(value, f"{value} ") if name == table else text)
    lookup = {"name": "shops", "on": {"shop": "code"}}
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "key": ["id"]}, "lookups": [lookup]})
    with pytest.raises(libcube.SourceError, match=f'{table}:2: .*the key "{value} " would not match "{value}"'):
        cube.build(sources)
    sources[table]["trim"] = True
    cube.build(sources)
    assert empty.query("SELECT id, city FROM c").fetchall() == [("k1", "Lyon")]


@pytest.mark.parametrize(
    ("spell", "options"),
    [
        (lambda n: (repr(real := (n - 900) * 1.7 ** (n % 150 - 90)), real), {}),
        (lambda n: (f'"{n * 7919 - 50_000:,}"', n * 7919 - 50_000), {"thousands": ","}),
        (lambda n: (f"${n}.25 ", n + Decimal("0.25")), {"unit": "$"}),
        (lambda n: (["TRUE", "false", " true"][n % 3], n % 3 != 1), {}),
        (lambda n: (f"{(day := date(2020, 1, 1) + timedelta(n)):%m/%d/%Y}", day), {}),
        (
            lambda n: (
                f"{(time := datetime(2020, 1, 1) + timedelta(n / 4)):%d.%m.%Y %H:%M}".removesuffix(" 00:00"),
                time,
            ),
            {},
        ),
        (lambda n: (f"{(day := date(2020, 1, 1) + timedelta(n)):%y%m%d}", day), {"date_format": "%y%m%d"}),
    ],
)
def test_each_spelling_has_its_value_in_a_long_column(query, spell, options):
    texts, values = zip(*map(spell, range(2000)), strict=True)
    assert query("a,b\n" + "".join(f"x,{text}\n" for text in texts), "SELECT b FROM t", **options) == [*zip(values)]


def test_a_late_time_of_day_makes_dates_timestamps(query):
    text = "a\n" + "31 Mar 2026\n" * 100 + "31 Mar 2026 0:00\n"
    assert query(text, "SELECT DISTINCT a FROM t") == [(datetime(2026, 3, 31),)]


def test_a_quoted_null_is_one_in_any_row_of_a_listed_number(empty, tmp_path):
    (tmp_path / "t.csv").write_text("n\n" + '"-999"\n"1"\n' * 100)
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "columns": {"n": "int"}}})
    cube.build({"t": {"csv": str(tmp_path / "t.csv"), "null": "-999"}})
    assert empty.query("SELECT sum(n) FROM c").fetchall() == [(100,)]


def test_limits_hold_just_below_and_refuse_just_above(query):
    names, longest = [f"c{number}" for number in range(16_385)], 2**24 - 1
    assert query(",".join(names[1:]) + "\n" + "7," * 16_383 + "8", "SELECT c16384 FROM t") == [(8,)]
    with pytest.raises(libcube.SourceError, match="the limit is 16384"):
        query(",".join(names))
    assert query("a\n" + "x" * longest, "SELECT length(a) FROM t") == [(longest,)]
    with pytest.raises(libcube.SourceError, match=r"t\.csv:2: the row is longer than the limit"):
        query("a\nx" + "x" * longest)
    assert query("a\nc999\n1\n", null=names[:1000]) == [(None,), (1,)]
    with pytest.raises(libcube.ModelError, match="the limit is 1000"):
        query("a\n", null=names[:1001])


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "\u20ac\u00e9"), ("cp037", "\u00e9a"), ("cp1255", "\u05d0\u05d1")]
)
def test_encodings_of_single_bytes(tmp_path, encoding, word):
    (tmp_path / "t.csv").write_bytes(("a\n" + f"{word}\n" * 9000).encode(encoding))
    tables = {"t": {"csv": str(tmp_path / "t.csv"), "encoding": encoding}}
    assert libcube.query("SELECT a, count(*) FROM t GROUP BY a", tables=tables).fetchall() == [(word, 9000)]


def test_rows_and_titles_longer_than_one_read(query):
    long = "line\n" * 600_000
    text = "x" * 40_000 + f'\n\na,b\n1,"{long}"\n2,y\n' + "\n" * 5000
    assert query(text) == [(1, long), (2, "y")]
    assert query(text, footer=1) == [(1, long)]


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_characters_may_cross_the_reads_of_a_decoder(tmp_path, encoding):
    values = [f"{row}\N{GRINNING FACE}\u4e2d" for row in range(20_000)]
    (tmp_path / "t.csv").write_bytes(gzip.compress("\n".join(["a", *values]).encode(encoding)))
    result = libcube.query("SELECT a FROM t", tables={"t": {"csv": str(tmp_path / "t.csv"), "encoding": encoding}})
    assert [value for (value,) in result] == values


def test_a_glob_of_many_files_leaves_the_host_its_descriptors(empty, tmp_path):
    for number in range(700):
        (tmp_path / f"{number}.csv").write_text(f"n\n{number}\n")
    spare = []
    cube = empty.create_cube({"name": "c", "fact": {"name": "t", "source": str(tmp_path / "*.csv")}})
    cube.build(progress=lambda _: spare.append(len(os.listdir("/proc/self/fd")) < 600))
    assert set(spare) == {True}
    assert empty.query("SELECT sum(n) FROM c").fetchall() == [(sum(range(700)),)]


def test_a_file_that_is_shortened_during_a_query_gives_an_error_or_whole_rows(tmp_path):
    path, text = tmp_path / "t.csv", b"a,b\n" + b"1,1000000000000\n" * 500_000
    for turn in range(12):
        path.write_bytes(text)
        shorten = threading.Timer(turn / 2000, os.truncate, (path, 20))
        shorten.start()
        try:
            outcome = libcube.query("SELECT sum(a) FROM t", tables={"t": path}).fetchall()
        except libcube.SourceError as error:
            outcome = "changed while it was read" in str(error)
        shorten.join()
        assert outcome in (True, [(1,)], [(500_000,)])


def test_blank_fields_do_not_decide_the_type_however_many_come_first(query):
    text = "a,b\n" + '1,""\n' * 300_000 + '1,"2"\n'
    assert query(text, "SELECT count(b), sum(b) FROM t") == [(1, 2)]
    assert query(text + "1,x\n", "SELECT count(b) FROM t") == [(300_002,)]


def test_a_query_names_the_late_cell_that_made_a_column_text(query):
    with pytest.raises(libcube.QueryError, match=r't\.csv:400002: column "b" is text because of "oops"'):
        query("a,b\n" + "1,2.5\n" * 400_000 + "1,oops\n1,2\n", "SELECT sum(b) FROM t")


def test_a_job_notes_doubtful_columns_and_later_queries_recall_them(empty, tmp_path):
    (tmp_path / "t.csv").write_text("tenant,zip,shop,price\n1,90210,north,1\n1,00123,west ,2\n2,10001,up,#REF!\n")
    job = empty.create_cube({"name": "shops", "fact": {"name": "t"}}).build({"t": tmp_path / "t.csv"})
    notes = job.summary["notes"]
    assert sorted(notes) == ["t.price", "t.shop"]
    assert 't.csv:3: column "shop" keeps the spaces of "west "' in notes["t.shop"]
    with pytest.raises(libcube.QueryError, match=r't\.csv:4: column "price" is text because of "#REF!"'):
        empty.query("SELECT sum(price) FROM shops")
    with pytest.raises(libcube.Error) as scoped:
        empty.connect(scope={"tenant": 1}).cursor().execute("SELECT sum(price) FROM shops")
    assert "#REF!" not in str(scoped.value)


def test_update_follows_a_file_whose_total_moves_down(empty, tmp_path):
    source = {"csv": str(tmp_path / "t.csv"), "skip_total": True}
    cube = empty.create_cube({"name": "shops", "fact": {"name": "t", "source": source}})
    (tmp_path / "t.csv").write_text("shop,n\na,1\nb,2\nTotal,3\n")
    cube.build()
    (tmp_path / "t.csv").write_text("shop,n\na,1\nb,2\nc,4\nTotal,7\n")
    assert cube.update().rows == 1
    assert empty.query("SELECT sum(n) FROM shops").fetchall() == [(7,)]


@pytest.mark.parametrize("change", ["shortened", "rewritten", "grown"])
def test_a_file_that_changes_between_steps_is_never_mixed(tmp_path, change):
    path, rows = tmp_path / "t.csv", 1_000_000
    path.write_text("a,b\n" + "1,1000000000000\n" * rows)
    changed = []

    def change_once(progress):
        if progress.rows and not changed:
            changed.append(progress.rows)
            with path.open("a" if change == "grown" else "w") as file:
                file.write("" if change == "grown" else "a,b\n")
                file.write("2,2000000000000\n" * (rows if change == "rewritten" else 1))

    with libcube.open(tmp_path / "store", memory_limit=16 << 20) as store:
        cube = store.create_cube({"name": "c", "fact": {"name": "t", "source": str(path)}})
        if change == "grown":
            cube.build(progress=change_once)
        else:
            with pytest.raises(libcube.SourceError, match=r"t\.csv changed while it was read"):
                cube.build(progress=change_once)
            cube.jobs()[-1].resume()
        assert changed[0] < rows
        expected = {"shortened": 2, "rewritten": 2 * rows, "grown": rows}[change]
        assert store.query("SELECT sum(a) FROM c").fetchall() == [(expected,)]


def test_a_model_may_be_saved_as_utf_16(empty, tmp_path):
    (tmp_path / "model.json").write_text('{"name": "caf\u00e9", "fact": {"name": "t"}}', encoding="utf-16")
    assert empty.create_cube(tmp_path / "model.json").name == "caf\u00e9"
