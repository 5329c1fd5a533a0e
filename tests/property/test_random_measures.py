"""Every kind of aggregate gives DuckDB's answer: on plain tables, from stored rows, and from cuboids."""

import math
from decimal import Decimal
from random import Random

import pytest
from layouts import LAYOUTS
from measure_cases import CONDITIONS, DIMENSIONS, draw_aggregate, draw_facts, draw_shops
from oracle import Oracle, seeds

import libcube

MEASURES = 10
QUERIES = 25


def is_near(ours, theirs, tolerance):
    if isinstance(ours, float) and isinstance(theirs, float | Decimal):
        return math.isclose(ours, theirs, rel_tol=tolerance, abs_tol=1e-7)
    if tolerance > 0.01:
        return abs(ours - theirs) <= tolerance * theirs + (theirs > 5)
    return ours == theirs and isinstance(ours, bool) == isinstance(theirs, bool)


def assert_near(actual, expected, tolerances, context):
    assert len(actual) == len(expected), context
    for ours, theirs in zip(actual, expected, strict=True):
        assert all(map(is_near, ours, theirs, tolerances)), f"{context}\n{ours}\nshould be {theirs}"


class Query:
    """Of aggregates that were declared, each under the condition that it was declared with, or under any."""

    def __init__(self, random, declared):
        keys = random.sample(DIMENSIONS, random.choice([0, 1, 1, 2]))
        keys += ["quantity"] * (random.random() < 0.1)
        where = random.choice([None] * 8 + list(CONDITIONS))
        self.is_served = "quantity" not in keys and bool(not where or CONDITIONS[where])
        self.tolerances = [0] * len(keys)
        items = [(key, key) for key in keys]
        for aggregate, own_condition in random.sample(declared, random.choice([1, 1, 2, 5])):
            condition = own_condition or random.choice([None] * 8 + list(CONDITIONS))
            self.is_served &= bool(aggregate.measure and (condition == own_condition or CONDITIONS[condition]))
            self.tolerances.append(aggregate.tolerance)
            items.append(tuple(aggregate.filtered(condition)))
        rest = f" FROM flat WHERE {where or 'true'}"
        listed = ", ".join(keys)
        groups = random.choice([listed] * 3 + [f"ROLLUP ({listed})", f"CUBE ({listed})"])
        rest += f" GROUP BY {groups} ORDER BY {listed}, grouping({listed})" if keys else ""
        self.ours, self.theirs = ("SELECT " + ", ".join(side) + rest for side in zip(*items, strict=True))


def draw_model(random):
    declared, measures = [], {}
    for number in range(MEASURES):
        aggregate = draw_aggregate(random)
        condition = random.choice(list(CONDITIONS)) if aggregate.measure and random.random() < 0.2 else None
        measure = next(aggregate.filtered(condition)) if condition else aggregate.measure
        if condition and aggregate.measure == "count(*)":
            condition = None
        declared.append((aggregate, condition))
        measures[f"m{number}"] = measure or "count(*)"
    fact = {"name": "facts", "partition": {"column": "day", "by": "month"}}
    group = {"include": DIMENSIONS, "joint": [random.sample(DIMENSIONS, 2)]}
    model = {
        "name": "flat",
        "fact": fact,
        "lookups": [{"name": "shops", "on": {"facts.shop": "name"}}],
        "dimensions": DIMENSIONS,
        "measures": measures,
    }
    return model | {"aggregation_groups": [group]}, declared


def load(random, cube, tables):
    """Loads the facts whole or in two parts, and may delete some and merge. Gives the condition of those deleted, and
    whether every cuboid is then there and up to date."""
    facts = tables["facts"]
    first = random.choice([facts.num_rows, facts.num_rows // 3 + 1])
    cube.build(tables | {"facts": facts[:first]})
    if first < facts.num_rows:
        cube.append({"facts": facts[first:]})
    deleted = random.choice([None, None, "quantity = 1", "size = 3 AND paid", "note < 'a'"])
    if deleted:
        cube.delete(deleted)
    is_merged = random.random() < 0.5
    if is_merged:
        cube.merge()
    return deleted, is_merged or (first == facts.num_rows and not deleted)


@pytest.mark.parametrize("seed", seeds(16))
def test_answers_equal_duckdb(seed, tmp_path):
    random = Random(seed)
    tables = {"facts": draw_facts(random), "shops": draw_shops(random)}
    model, declared = draw_model(random)
    print(model)
    with libcube.open(tmp_path / "store") as store:
        deleted, is_whole = load(random, store.create_cube(model), tables)
    with Oracle(tables) as oracle, libcube.open(tmp_path / "store", threads=1 + seed % 3) as store:
        oracle.execute(f"DELETE FROM facts WHERE {deleted or 'false'}")
        oracle.execute("CREATE TABLE flat AS FROM facts LEFT JOIN shops ON shop = name")
        layout = random.choice(list(LAYOUTS.values()))
        held = {name: oracle.table(f"FROM {name}") for name in ("flat", *tables)}
        laid_out = {name: layout(table) if table.num_rows else table for name, table in held.items()}
        for query in (Query(random, declared) for _ in range(QUERIES)):
            source = random.choice(["flat", "flat", "facts LEFT JOIN shops ON shop = name"])
            plain = libcube.query(query.ours.replace("flat", source), tables=laid_out).fetchall()
            assert_near(plain, oracle.rows(query.theirs), query.tolerances, query.ours)
            for rows_only in (True, False):
                result = store.query(query.ours, rows_only=rows_only)
                assert_near(result.fetchall(), plain, [1e-9] * len(query.tolerances), f"{query.ours}, {rows_only=}")
            assert not (is_whole and query.is_served and result.plan.rows_read), query.ours
