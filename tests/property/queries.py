"""Random SELECT statements over given columns."""

import re
from typing import NamedTuple

from expressions import Column, Expressions, literal


class Query(NamedTuple):
    sql: str
    parameters: list
    plain_sql: str  # with the parameters written out
    ordered: bool  # whether ORDER BY leaves only one right order


def _grouping(random, keys, selected):
    """`selected` is how many of the keys lead the select list."""
    if not keys:
        return ""
    if (
        selected == len(keys)
        and random.random() < 0.2
        and all(key.sql.replace(".", "_").isidentifier() for key in keys)
    ):
        return " GROUP BY ALL"
    names = [
        key.sql if index >= selected else random.choice([key.sql, str(index + 1), f"c{index}"])
        for index, key in enumerate(keys)
    ]
    return " GROUP BY " + ", ".join(random.sample(names, len(names)))


def _ordering(random, count):
    directions = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST", " ASC NULLS LAST"]
    keys = [
        random.choice([str(i + 1), f"c{i}"]) + random.choice(directions) for i in random.sample(range(count), count)
    ]
    limit = random.choice(["", "", f" LIMIT {random.choice([0, 1, 3, 10, 100])}", " LIMIT 7 OFFSET 2", " OFFSET 5"])
    return " ORDER BY " + ", ".join(keys) + limit


def draw_query(random, source, columns, stored=(), quotients=(), conditions=()):
    """A query FROM `source`. It favours the aggregates `stored` and `quotients`, and meets `conditions`."""
    parameters = []
    plain = Expressions(random, columns)
    bound = Expressions(random, columns, parameters)
    conditions = [*conditions, *(bound.condition(2) for _ in range(random.choice([0, 0, 1, 1, 2])))]
    where = " WHERE " + " AND ".join(random.sample(conditions, len(conditions))) if conditions else ""

    def aggregate():
        if random.random() < 0.15:
            return Column("count(*)", "int")
        return random.choice(stored) if stored and random.random() < 0.85 else plain.aggregate()

    distinct = "DISTINCT " if random.random() < 0.12 else ""
    ordered = random.random() < 0.5
    inexact, clauses = [], ""
    if random.random() < (0.6 if distinct else 0.1):
        items = [plain.any(3) for _ in range(random.randint(1, 4))]
    else:
        keys = [plain.any(2) for _ in range(random.choice([0, 1, 1, 1, 2, 2, 3, 4]))]
        selected = len(keys) if random.random() < 0.85 else random.randint(0, len(keys))
        items = keys[:selected] + [aggregate() for _ in range(random.randint(1, 4))]
        if selected == len(keys) and random.random() < 0.3:
            inexact = [random.choice(quotients) if quotients and random.random() < 0.8 else plain.quotient()]
        clauses = _grouping(random, keys, selected)
        if random.random() < 0.2:
            clauses += f" HAVING {Expressions(random, [aggregate()], parameters).condition(0)}"
    outputs = ", ".join(f"{sql} AS c{index}" for index, sql in enumerate([item.sql for item in items] + inexact))
    sql = f"SELECT {distinct}{outputs} FROM {source}{where}{clauses}{_ordering(random, len(items)) if ordered else ''}"
    marks = re.compile(r"\$(\d+)")
    return Query(
        marks.sub("?", sql),
        [parameters[int(number)] for number in marks.findall(sql)],
        marks.sub(lambda mark: literal(parameters[int(mark[1])]), sql),
        ordered,
    )
