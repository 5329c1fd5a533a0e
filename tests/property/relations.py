"""Random queries made of other queries: joins, subqueries, set operations, grouping sets and windows."""

from itertools import count
from typing import NamedTuple

from expressions import Column, Expressions, literal

MOST_ROWS = 20_000  # that a join may give
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]
SQL_TYPES = {
    "int": "BIGINT",
    "decimal": "DECIMAL(18,4)",
    "float": "DOUBLE",
    "bool": "BOOLEAN",
    "text": "VARCHAR",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
}


class Relation(NamedTuple):
    sql: str
    columns: list
    rows: int  # at most


class Relations:
    """Draws over `tables`, which are Relations by name. `keys` lists (table, column, table, column) that match."""

    def __init__(self, random, tables, keys):
        self.random = random
        self.tables = tables
        self.keys = keys
        self.numbers = count()
        self.commons = []

    def chance(self, share):
        return self.random.random() < share

    def statement(self):
        self.commons = []
        definitions = []
        for _ in range(self.random.choice([0, 0, 0, 1, 2])):
            query, name = self.query(1), f"w{next(self.numbers)}"
            definitions.append(f"{name} AS ({query.sql})")
            self.commons.append(query._replace(sql=name))
        return ("WITH " + ", ".join(definitions) + " " if definitions else "") + self.query(2).sql

    def query(self, depth, types=None):
        """Its columns are c0, c1 and so on, with these types if any are given."""
        if not self.chance(0.15):
            return self._select(depth, types)
        first = self._select(depth - 1, types)
        second = self.query(depth - 1, [column.type for column in first.columns])
        operator = self.random.choice(["UNION", "UNION", "INTERSECT", "EXCEPT"]) + self.random.choice(["", " ALL"])
        return Relation(f"({first.sql}) {operator} ({second.sql})", first.columns, first.rows + second.rows)

    def _named(self, relation, sql):
        alias = f"t{next(self.numbers)}"
        columns = [column._replace(sql=f"{alias}.{column.sql}") for column in relation.columns]
        return Relation(f"{sql} AS {alias}", columns, relation.rows)

    def _table(self, depth):
        random = self.random
        if self.commons and self.chance(0.4):
            common = random.choice(self.commons)
            return self._named(common, common.sql)
        if depth > 0 and self.chance(0.4):
            query = self.query(depth - 1)
            return self._named(query, f"({query.sql})")
        table = self.tables[random.choice(["orders", *self.tables])]
        columns = random.sample(table.columns, min(len(table.columns), 4))
        if self.chance(0.1):
            rows = [[f"CAST({self._constant(c)} AS {SQL_TYPES[c.type]})" for c in columns] for _ in range(4)]
            values = self._named(Relation("", columns, 4), f"(VALUES ({'), ('.join(map(', '.join, rows))}))")
            return values._replace(sql=f"{values.sql} ({', '.join(column.sql for column in columns)})")
        return self._named(table._replace(columns=columns), table.sql)

    def _constant(self, column):
        return literal(self.random.choice([*column.values, None]))

    def _comparison(self, left, right, operators=("=",)):
        pairs = [(a, b) for a in left for b in right if a.type == b.type]
        if not pairs:
            return Expressions(self.random, left + right).condition(1)
        alike = [(a, b) for a, b in pairs if set(a.values) & set(b.values)]
        a, b = self.random.choice(alike or pairs)
        if self.chance(0.1):
            return f"({a.sql} = {b.sql} OR {a.sql} IS NULL AND {b.sql} IS NULL)"
        return f"({a.sql} {self.random.choice(operators)} {b.sql})"

    def _match(self, left, right):
        """A condition on two lists of columns."""
        terms = [self._comparison(left, right, ["="] * 5 + ["IS NOT DISTINCT FROM", "<", "<>"])]
        if self.chance(0.25):
            terms.append(self._comparison(left, right, COMPARISONS))
        if self.chance(0.25):
            terms.append(Expressions(self.random, self.random.choice([left, right])).condition(1))
        condition = " AND ".join(terms)
        return f"({terms[0]} AND {self._match(left, right)} OR {condition})" if self.chance(0.1) else condition

    def _join_kind(self):
        return self.random.choice(["JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"])

    def _keyed_join(self):
        first, first_key, second, second_key = self.random.choice(self.keys)
        sides = [self.tables[name] for name in (first, second)]
        sides = [self._named(side._replace(columns=self.random.sample(side.columns, 2)), side.sql) for side in sides]
        on = " = ".join(
            f"{side.sql.split()[-1]}.{key}" for side, key in zip(sides, (first_key, second_key), strict=True)
        )
        sql = f"{sides[0].sql} {self._join_kind()} {sides[1].sql} ON {on}"
        return Relation(sql, sides[0].columns + sides[1].columns, sides[0].rows + sides[1].rows)

    def _source(self, depth):
        left = self._keyed_join() if self.keys and self.chance(0.25) else self._table(depth)
        while self.chance(0.4):
            right = self._source(0) if self.chance(0.2) else self._table(depth)
            rows = (left.rows + 1) * (right.rows + 1)
            if rows > MOST_ROWS:
                break
            is_join = len({column.sql.partition(".")[0] for column in right.columns}) > 1
            sql = f"({right.sql})" if is_join else right.sql
            join = f"{self._join_kind()} {sql} ON {self._match(left.columns, right.columns)}"
            sql = f"{left.sql} {f'CROSS JOIN {sql}' if self.chance(0.1) else join}"
            left = Relation(sql, left.columns + right.columns, rows)
        return left

    def _subquery(self, depth, outer):
        """A Column that holds a subquery, which may read the columns `outer`."""
        random = self.random
        source = self._table(depth - 1) if self.chance(0.8) else self._source(0)
        if source.rows > 1000:
            return Column("true", "bool")
        own = Expressions(random, source.columns)
        conditions = [self._match(source.columns, outer)] if outer and self.chance(0.7) else []
        if self.chance(0.4):
            conditions.append(own.condition(1))
        if depth > 0 and self.chance(0.2):
            conditions.append(self._condition(self._subquery(depth - 1, source.columns + outer[:1])))
        rest = f"FROM {source.sql}" + (" WHERE " + " AND ".join(conditions) if conditions else "")
        item = random.choice(source.columns)
        form = random.choice(["exists", "in", "in", "any", "aggregate", "aggregate", "first"])
        if form == "aggregate":
            item = own.aggregate()
            having = f" HAVING count(*) {random.choice(COMPARISONS)} 1" if self.chance(0.2) else ""
            return item._replace(sql=f"(SELECT {item.sql} {rest}{having})")
        if form == "first":
            return item._replace(sql=f"(SELECT {item.sql} {rest} ORDER BY 1 {random.choice(['', 'DESC'])} LIMIT 1)")
        if self.chance(0.2):
            rest += f" GROUP BY {item.sql} HAVING count(*) > 1"
        negation = random.choice(["", "NOT "])
        if form == "exists":
            return Column(f"({negation}EXISTS (SELECT {item.sql} {rest}))", "bool")
        kin = [column.sql for column in outer if column.type == item.type]
        tested = random.choice(kin) if kin else f"CAST({self._constant(item)} AS {SQL_TYPES[item.type]})"
        operator = f"{negation}IN" if form == "in" else f"{random.choice(COMPARISONS)} {random.choice(['ANY', 'ALL'])}"
        return Column(f"({tested} {operator} (SELECT {item.sql} {rest}))", "bool")

    def _condition(self, value):
        return value.sql if value.type == "bool" else Expressions(self.random, [value]).test(value)

    def _window(self, columns):
        """One whose value does not depend on the order of rows that tie."""
        random = self.random
        value = random.choice(columns)
        partition = f"PARTITION BY {random.choice(columns).sql}" if self.chance(0.6) else ""
        order = f" ORDER BY {random.choice(columns).sql} {random.choice(['', 'DESC', 'NULLS FIRST'])}"
        calls = [Column("rank()", "int"), Column("dense_rank()", "int"), Column(f"count({value.sql})", "int")]
        calls.append(value._replace(sql=f"{random.choice(['min', 'max'])}({value.sql})"))
        if value.type in ("int", "decimal"):
            calls.append(Column(f"sum({value.sql})", value.type, large=True))
        call = random.choice(calls)
        return call._replace(sql=f"{call.sql} OVER ({partition}{order if self.chance(0.7) else ''})")

    def _grouping(self, columns):
        """The clause, the values that can be selected after it, and its keys."""
        random = self.random
        keys = random.sample(columns, min(len(columns), random.choice([0, 1, 1, 2, 3])))
        names = [key.sql for key in keys]
        values = keys + [Expressions(random, columns).aggregate() for _ in range(random.randint(0, 2))]
        values.append(Column("count(*)", "int", (0, 1, 2)))
        clause = ", ".join(names) or "()"
        if keys and self.chance(0.4):
            sets = [f"({', '.join(random.sample(names, random.randint(0, len(names))))})" for _ in range(2)]
            forms = [f"ROLLUP ({clause})", f"CUBE ({clause})", f"{names[0]}, ROLLUP ({clause})"]
            clause = random.choice([*forms, f"GROUPING SETS ({', '.join([*sets, *names])})"])
            values.append(Column(f"grouping({', '.join(random.sample(names, min(len(names), 2)))})", "int", (0, 1)))
        if self.chance(0.2):
            clause += f" HAVING {self._condition(random.choice(values[len(keys) :]))}"
        return f" GROUP BY {clause}", values, keys

    def _items(self, values, types):
        if types is None:
            return self.random.sample(values, self.random.randint(1, min(len(values), 4)))
        kinds = [[value for value in values if value.type == type] for type in types]
        nulls = [Column(f"CAST(NULL AS {SQL_TYPES[type]})", type) for type in types]
        return [self.random.choice(kind or [null]) for kind, null in zip(kinds, nulls, strict=True)]

    def _select(self, depth, types):
        random = self.random
        source = self._source(depth)
        plain = Expressions(random, source.columns)
        conditions = [plain.condition(1) for _ in range(random.choice([0, 0, 1]))]
        if depth > 0 and self.chance(0.35):
            conditions.append(self._condition(self._subquery(depth, source.columns)))
        clauses = " WHERE " + " AND ".join(conditions) if conditions else ""
        values, outer = [*source.columns, plain.any(1)], source.columns
        if is_grouped := self.chance(0.45):
            grouping, values, outer = self._grouping(source.columns)
            clauses += grouping
        extras = [self._window(values) for _ in range(random.choice([0, 0, 0, 0, 1, 2]))]
        if extras and self.chance(0.3):
            clauses += f" QUALIFY {self._condition(self._window(values))}"
        if depth > 0 and self.chance(0.25):
            extras.append(self._subquery(depth, outer))
        items = self._items(values + extras, types)
        if types is None:
            items += extras[-1:] + values[-1:] * is_grouped
        outputs = ", ".join(f"{item.sql} AS c{index}" for index, item in enumerate(items))
        if self.chance(0.15):
            clauses += f" ORDER BY ALL {random.choice(['', 'DESC'])} LIMIT {random.choice(['3', '10 OFFSET 2'])}"
        sql = f"SELECT {'DISTINCT ' if self.chance(0.1) else ''}{outputs} FROM {source.sql}{clauses}"
        return Relation(sql, [item._replace(sql=f"c{index}") for index, item in enumerate(items)], source.rows * 2)
