"""Each limit of expressions and functions: the greatest size works, and the next is refused by name."""

import pyarrow as pa
import pytest

import libcube

# The greatest size, a query of a size that gives 1, and part of the refusal.
LIMITS = {
    "levels": (200, lambda size: f"SELECT {'abs(' * (size - 1)}1{')' * (size - 1)}", "200 levels"),
    "bytes of a text": (
        2**24 - 1,
        lambda size: f"SELECT sign(length(repeat('a', n * {size - 1}) || 'b')) FROM t",
        "limit of 16777215 bytes",
    ),
    "bytes of a format": (
        200,
        lambda size: f"SELECT sign(length(strftime(DATE '2026-01-01', '{'%c' * 100 + '.' * (size - 200)}')))",
        "at most 200 bytes",
    ),
    # Three more parts mark the start and the end, and accept.
    "parts of a pattern": (
        1997,
        lambda size: f"SELECT regexp_matches(repeat('a', 2000), '{'.' * size}')::int",
        "limit of 2000 parts",
    ),
    "count in a pattern": (
        1000,
        lambda size: f"SELECT regexp_matches(repeat('a', 1000), 'a{{{size}}}')::int",
        "past 1000",
    ),
    "members in brackets": (
        2000,
        lambda size: f"SELECT regexp_matches('a', '[{'a' * size}]')::int",
        "too many characters in brackets",
    ),
    "depth of groups": (
        100,
        lambda size: f"SELECT regexp_matches('a', '{'(' * size}a{')' * size}')::int",
        "more than 100 deep",
    ),
}


def run(sql):
    return libcube.query(sql, tables={"t": pa.table({"n": [1]})}).fetchall()


@pytest.mark.parametrize("name", LIMITS)
def test_limit(name):
    greatest, write, refusal = LIMITS[name]
    assert run(write(greatest)) == [(1,)]
    with pytest.raises(libcube.QueryError, match=refusal):
        run(write(greatest + 1))


def test_aliases_that_double_an_expression_are_refused_before_they_are_written_out():
    items = ", ".join(f"c{number} + c{number} AS c{number + 1}" for number in range(40))
    with pytest.raises(libcube.QueryError, match="limit of 2097152 parts"):
        run(f"SELECT n AS c0, {items} FROM t")


def test_an_int_column_is_wide_in_every_batch_if_it_is_in_one():
    numbers = [None, *range(5000), 2**62]
    result = libcube.query("SELECT n::hugeint * 4 AS v FROM t", tables={"t": pa.table({"n": numbers})})
    assert pa.table(result)["v"].to_pylist() == [None, *(4 * number for number in numbers[1:])]


def test_coded_texts_are_sorted_in_runs_past_the_memory_limit(tmp_path):
    names = [f"name {number * 7919 % 1000}" for number in range(150_000)]
    with libcube.open(tmp_path / "store") as store:
        model = {"name": "c", "fact": {"name": "t"}, "dimensions": ["name"]}
        store.create_cube(model).build({"t": pa.table({"name": names, "n": range(len(names))})})
    with libcube.open(tmp_path / "store", memory_limit=8 << 20) as store:
        rows = store.query("SELECT name, n FROM c ORDER BY name, n").fetchall()
    assert rows == sorted(zip(names, range(len(names)), strict=True))
