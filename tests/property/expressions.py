"""Random typed SQL expressions that mean the same in libcube and in DuckDB.

Floats are small multiples of a quarter, so that their sums are exact in any order. Only quotients are not.
"""

from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

NUMBERS = ("int", "decimal", "float")
TYPES = (*NUMBERS, "bool", "text", "date", "timestamp")
PATTERNS = ["%", "a%", "%a", "%e%", "_", "__%", "%long%1", "a_", "", "%ü%", "%_b%"]
DATE_PARTS = ["year", "quarter", "month", "week", "day", "dayofweek", "isodow", "dayofyear"]
FALLBACKS = {
    "int": [-3, 0, 1, 2, 7, 100],
    "decimal": [Decimal("-1.5"), Decimal("0.00"), Decimal("2.25"), Decimal("10.125")],
    "float": [-2.5, 0.0, 0.25, 8.0],
    "bool": [False, True],
    "text": ["", "a", "b", "m", "zz"],
    "date": [date(2023, 12, 31), date(2024, 2, 1), date(2024, 2, 29)],
    "timestamp": [datetime(2024, 1, 1), datetime(2024, 2, 10, 12, 30)],
}


class Column(NamedTuple):
    sql: str
    type: str
    values: tuple = ()  # some that it holds
    large: bool = False  # arithmetic on it would overflow


def literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if isinstance(value, datetime):
        return f"TIMESTAMP '{value}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    return f"({value!r}e0)" if isinstance(value, float) else f"({value})"


class Expressions:
    """With `parameters`, some constants are written as $0, $1 and so on, and their values are appended to it."""

    def __init__(self, random, columns, parameters=None):
        self.random = random
        self.columns = columns
        self.parameters = parameters

    def constant(self, type, near=()):
        value = self.random.choice(near if near and self.random.random() < 0.8 else FALLBACKS[type])
        if self.parameters is None or self.random.random() < 0.7:
            return literal(value)
        self.parameters.append(value)
        return f"${len(self.parameters) - 1}"

    def any(self, depth):
        """A column, or an expression of some column's type."""
        column = self.random.choice(self.columns)
        if depth == 0 or self.random.random() < 0.7:
            return column
        type = self.random.choice([column.type, column.type, "int", "bool"])
        sql = self.of(type, depth)
        if not any(each.sql in sql for each in self.columns):  # GROUP BY would take it for a position.
            return column
        return Column(sql, type, () if column.large or type != column.type else column.values)

    def of(self, type, depth):
        random = self.random
        if depth <= 0 or random.random() < 0.2:
            columns = [column for column in self.columns if column.type == type and not column.large]
            return random.choice(columns).sql if columns else self.constant(type)
        if random.random() < 0.75:
            return getattr(self, "_" + type)(depth - 1)
        a, b = self.of(type, depth - 1), self.of(type, depth - 2)
        return random.choice(
            [
                lambda: f"coalesce({a}, {b})",
                lambda: f"coalesce({a}, {self.constant(type)})",
                lambda: f"nullif({a}, {b})",
                lambda: f"{random.choice(['greatest', 'least'])}({a}, {b})",
                lambda: f"if({self.condition(depth - 1)}, {a}, {self.constant(type)})",
                lambda: f"CASE WHEN {self.condition(depth - 1)} THEN {a} END",
                lambda: (
                    f"CASE WHEN {self.condition(depth - 1)} THEN {a} WHEN {self.condition(0)} THEN NULL ELSE {b} END"
                ),
            ]
        )()

    def _int(self, depth):
        random = self.random
        a = f"CAST({self.of('int', depth)} AS BIGINT)" if depth else self.of("int", 0)
        return random.choice(
            [
                lambda: f"({a} {random.choice('+-*')} {self.of('int', 0)})",
                lambda: f"({a} {random.choice(['%', '//', '+', '*'])} {random.choice([2, 3, 10, -4])})",
                lambda: f"({a} {random.choice(['%', '//'])} {self.of('int', 0)})",
                lambda: f"{random.choice(['abs', '-'])}({a})",
                lambda: f"{random.choice(DATE_PARTS)}({self.of(random.choice(['date', 'timestamp']), depth)})",
                lambda: f"extract({random.choice(['hour', 'minute', 'second'])} FROM {self.of('timestamp', depth)})",
                lambda: f"strpos({self.of('text', depth)}, {self.constant('text')})",
                lambda: f"sign({self.of(random.choice(NUMBERS), depth)})",
                lambda: (
                    f"{random.choice(['date_diff', 'date_sub'])}('{random.choice(DATE_PARTS[:5])}', "
                    f"{self.of('date', depth)}, {self.of('timestamp', 0)})"
                ),
                lambda: f"length({self.of('text', depth)})",
                lambda: f"({self.of('date', depth)} - {self.of('date', 0)})",
                lambda: f"CAST({self.of(random.choice(['bool', 'decimal', 'float']), depth)} AS BIGINT)",
            ]
        )()

    def _decimal(self, depth):
        random = self.random
        a = self.of("decimal", depth)
        return random.choice(
            [
                lambda: f"({a} {random.choice('+-*')} {self.of(random.choice(['int', 'decimal']), 0)})",
                lambda: f"{random.choice(['abs', '-', 'floor', 'ceil', 'round'])}({a})",
                lambda: f"trunc({a})",
                lambda: f"round({a}, {random.choice([-1, 1, 5])})",
                lambda: f"CAST({self.of(random.choice(['int', 'decimal']), depth)} AS DECIMAL(30, 1))",
            ]
        )()

    def _float(self, depth):
        random = self.random
        a = self.of("float", depth)
        return random.choice(
            [
                lambda: f"({a} {random.choice('+-*')} {self.of(random.choice(['int', 'float']), 0)})",
                lambda: f"{random.choice(['abs', '-', 'floor', 'ceil', 'round'])}({a})",
                lambda: f"({self.of('int', depth)} / 4)",
            ]
        )()

    def _text(self, depth):
        random = self.random
        return random.choice(
            [
                lambda: f"({self.of('text', depth)} || {self.of('text', 0)})",
                lambda: f"substring({self.of('text', depth)}, {random.randint(-3, 4)}, {random.randint(0, 20)})",
                lambda: f"{random.choice(['upper', 'lower', 'trim'])}({self.of('text', depth)})",
                lambda: f"{random.choice(['left', 'right'])}({self.of('text', depth)}, {random.randint(-2, 17)})",
                lambda: f"replace({self.of('text', depth)}, {self.constant('text')}, {self.of('text', 0)})",
                lambda: f"concat_ws('-', {self.of('text', depth)}, {self.of('int', 0)})",
                lambda: f"regexp_replace({self.of('text', depth)}, '([aeiou])(.)', '<>', 'g')",
                lambda: f"strftime({self.of(random.choice(['date', 'timestamp']), depth)}, '%b %Y')",
                lambda: f"substr({self.of('text', depth)}, {random.randint(1, 4)})",
                lambda: f"CAST({self.of(random.choice(['int', 'date', 'bool', 'timestamp']), depth)} AS TEXT)",
            ]
        )()

    def _date(self, depth):
        random = self.random
        unit = random.choice(["year", "quarter", "month", "week", "day"])
        return random.choice(
            [
                lambda: f"DATE_TRUNC('{unit}', {self.of('date', depth)})",
                lambda: f"({self.of('date', depth)} {random.choice('+-')} {random.randint(0, 40)})",
                lambda: f"CAST({self.of('timestamp', depth)} AS DATE)",
                lambda: f"last_day({self.of('date', depth)})",
            ]
        )()

    def _timestamp(self, depth):
        random = self.random
        unit = random.choice(["year", "month", "week", "day", "hour", "minute", "second"])
        moment = self.of(random.choice(["date", "timestamp"]), depth)
        return random.choice(
            [
                lambda: f"date_trunc('{unit}', {self.of('timestamp', depth)})",
                lambda: f"({moment} {random.choice('+-')} INTERVAL {random.randint(0, 14)} {unit})",
                lambda: f"CAST({moment} AS TIMESTAMP)",
            ]
        )()

    def _bool(self, depth):
        return self.condition(depth)

    def condition(self, depth):
        random = self.random
        if depth > 0 and random.random() < 0.45:
            a, b = self.condition(depth - 1), self.condition(depth - 1)
            return random.choice([f"({a} AND {b})", f"({a} OR {b})", f"({a} OR NOT {b})", f"({a} IS NOT TRUE)"])
        return f"({self.test(self.any(depth))})"

    def test(self, value):
        random = self.random
        negation = random.choice(["", "", "NOT "])
        operator = random.choice(["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"])
        kin = {
            "int": NUMBERS,
            "decimal": NUMBERS[:2],
            "date": ("date", "timestamp"),
            "timestamp": ("date", "timestamp"),
        }
        other_type = value.type if value.large else random.choice(kin.get(value.type, [value.type]))

        def constant():
            return self.constant(value.type, value.values)

        def members():
            return ", ".join(
                [constant() for _ in range(random.choice([1, 2, 3, 12]))] + ["NULL"] * (random.random() < 0.1)
            )

        forms = [
            lambda: f"{value.sql} {operator} {constant()}",
            lambda: f"{constant()} {operator} {value.sql}",
            lambda: f"{value.sql} {operator} {self.constant(other_type)}",
            lambda: f"{value.sql} {operator} {self.of(other_type, 0)}",
            lambda: f"{value.sql} IS {random.choice(['', 'NOT ', 'NOT '])}NULL",
            lambda: f"{value.sql} {negation}BETWEEN {constant()} AND {constant()}",
            lambda: f"{value.sql} {negation}IN ({members()})",
        ]
        if value.type == "text":
            forms += [
                lambda: f"{value.sql} {negation}{random.choice(['', 'I'])}LIKE {literal(random.choice(PATTERNS))}"
            ] * 2
        if value.type == "bool":
            forms += [lambda: negation + value.sql] * 3
        return random.choice(forms)()

    def aggregate(self):
        """One whose value is exact."""
        random = self.random
        value = self.any(2)
        functions = ["count({})", "count(DISTINCT {})", "min({})", "max({})"]
        if value.type in NUMBERS:
            functions += ["sum({})"] * 4 + ["sum(DISTINCT {})"]
        function = random.choice(functions)
        if function.startswith("count"):
            return Column(function.format(value.sql), "int")
        return value._replace(sql=function.format(value.sql))

    def quotient(self):
        """An aggregate whose last digits may differ between engines."""
        a, b = (self.of(self.random.choice(NUMBERS), 1) for _ in range(2))
        return self.random.choice([f"avg({a})", f"avg({a})", f"avg(DISTINCT {a})", f"sum({a}) / sum({b})"])
