"""A model may reach each limit that the manual states, and is refused by name just past it."""

from datetime import date, timedelta

import pytest

import libcube


def names(count, start="c"):
    return [f"{start}{number}" for number in range(count)]


def fact(**fields):
    return {"fact": {"name": "t", **fields}}


def table(kind, **fields):
    return {"tables": [{"name": "x", "kind": kind, **fields}]}


def days(count):
    return [str(date(2000, 1, 1) + timedelta(offset)) for offset in range(count)]


LIMITS = {
    "dimensions": (128, lambda n: {"dimensions": names(n)}),
    "named dimensions": (128, lambda n: {"cuboids": [[name] for name in names(n)]}),
    "lookups": (63, lambda n: {"lookups": [{"name": name, "on": {"k": "k"}} for name in names(n)]}),
    "key columns": (32, lambda n: {"lookups": [{"name": "x", "on": dict(zip(names(n), names(n), strict=True))}]}),
    "hierarchies": (256, lambda n: {"hierarchies": dict.fromkeys(names(n), names(2))}),
    "groups": (256, lambda n: {"aggregation_groups": [{"include": ["a"]}] * n}),
    "columns": (4096, lambda n: fact(columns=dict.fromkeys(names(n), "int"))),
    "computed": (4096, lambda n: fact(computed=dict.fromkeys(names(n), "1"))),
    "measures": (4096, lambda n: {"measures": dict.fromkeys(names(n), "count(*)")}),
    "cuboids": (4096, lambda n: {"cuboids": [["a"]] * n}),
    "tables": (64, lambda n: {"tables": [{"name": name} for name in names(n)]}),
    "days": (1 << 20, lambda n: table("date", start="2000-01-01", end=str(date(2000, 1, 1) + timedelta(n)))),
    "holidays": (4096, lambda n: table("date", start=days(1)[0], end=days(2)[1], holidays=dict.fromkeys(days(n), "h"))),
    "levels": (64, lambda n: table("hierarchy", id="a", parent="b", levels=n)),
    "flags": (32, lambda n: table("junk", flags=dict.fromkeys(names(n), (1,)))),
    "values of a flag": (4096, lambda n: table("junk", flags={"a": list(range(n))})),
    "rules": (256, lambda n: fact(cleansing={"not_null": names(n - 2), "ranges": {"a": [0, 1]}})),
}


@pytest.mark.parametrize(("limit", "fields"), LIMITS.values(), ids=LIMITS)
def test_a_limit(empty, limit, fields):
    with pytest.raises(libcube.ModelError, match=rf"(limit|most|to)\D* {limit}\b"):
        empty.create_cube({"name": "c", **fact(), **fields(limit + 1)})
    assert empty.create_cube({"name": "c", **fact(), **fields(limit)}).name == "c"


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"measures": {"": "count(*)"}}, "a name cannot be empty"),
        ({"measures": []}, "expected an object"),
        ({"keep": 1}, "expected a string"),
        (table("custom", columns={"a": "int"}, rows=[[[]]]), "expected a string, a number"),
        (table("aggregate", dimensions=["a"]), 'needs "measures"'),
        (table("junk", flags={"id": [1]}), "the name of the table's key"),
        (table("junk"), "must give each flag's values"),
        (fact(filter=" " * (16 << 20)), "the limit of 16 MiB"),
    ],
)
def test_a_mistake_is_named(empty, fields, message):
    with pytest.raises(libcube.ModelError, match=message):
        empty.create_cube({"name": "c", **fact(), **fields})
