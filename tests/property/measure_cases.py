"""Random facts, and random aggregates over them, each with what DuckDB calls it and what a cube needs for it."""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
from star_data import WORDS, Draw

DIMENSIONS = ["day", "shop", "size", "paid"]
NUMBERS = ["quantity", "price", "weight", "wealth", "size", "rating"]
VALUES = [*NUMBERS, "note", "day", "shop", "paid", "extreme", "due", "region"]
# Each with the dimension that decides it.
CONDITIONS = {
    "paid": "paid",
    "NOT paid OR paid IS NULL": "paid",
    "size > 2": "size",
    "shop IN ('a', 'b', 'über')": "shop",
    "day >= DATE '2024-02-01'": "day",
    "size = 99": "size",
    "region <> 'a'": "shop",
    "quantity > 3": None,
    "note < 'b'": None,
}
FRACTIONS = ["0", "0.07", "0.25", "0.5", "0.9", "1", "-0.25", "0.55::double"]


def draw_shops(random):
    """Some facts' shops are not among them."""
    draw = Draw(random, 10)
    columns = {"region": draw.some(pa.string(), WORDS), "rating": draw.among(pa.int64(), range(5))}
    return pa.table({"name": random.sample(WORDS, draw.rows), **columns})


def draw_facts(random):
    draw = Draw(random, random.choice([1, 12, 300, 2500, 2500, 9000]))
    days = [date(2024, 1, 1) + timedelta(n) for n in random.sample(range(100), random.choice([3, 9]))]
    spread = random.choice([3, 40, 4000])
    return pa.table(
        {
            "day": draw.among(pa.date32(), days),
            "shop": draw.some(pa.string(), WORDS),
            "size": draw.some(pa.int64(), range(-2, 9)),
            "paid": draw.among(pa.bool_(), [False, True]),
            "quantity": draw.among(pa.int64(), range(-2, spread)),
            "price": draw.among(pa.decimal128(9, 2), [Decimal(n * 37 - 50) / 100 for n in range(spread)]),
            "weight": draw.among(pa.float64(), [-0.0] + [n / 4 for n in range(-2, spread)]),
            "wealth": draw.among(pa.decimal128(20, 4), [Decimal(n * 977 - 999) / 16 for n in range(spread)]),
            "extreme": draw.some(pa.int64(), [2**63 - 1, -(2**63), 2**62, 2**53 + 1, -1, 0]),
            "note": draw.among(pa.string(), [f"{word}{n}" for word in WORDS for n in range(spread // 3)]),
            "due": draw.among(pa.date32(), [date(1969, 12, 1) + timedelta(n) for n in range(spread)]),
        }
    )


@dataclass
class Aggregate:
    ours: str
    theirs: str
    """With {filter} where a FILTER goes, as in ours."""
    measure: str | None
    """What lets a cuboid serve it, if anything does."""
    tolerance: float = 1e-9

    def filtered(self, condition):
        clause = f" FILTER (WHERE {condition})" if condition else ""
        return (sql.replace("{filter}", clause) for sql in (self.ours, self.theirs))


def _alike(call, theirs=None):
    return Aggregate(call + "{filter}", (theirs or call) + "{filter}", call)


def _plain(random):
    name = random.choice(["count", "min", "max", "sum", "avg"])
    return _alike(f"{name}({random.choice(NUMBERS if name in ('sum', 'avg') else VALUES)})")


def _logical(random):
    truth = random.choice(["paid", "quantity > 1", "note >= 'a'"])
    return _alike(f"{random.choice(['bool_and', 'bool_or', 'count_if'])}({truth})")


def _any(random):
    value = random.choice(VALUES)
    return _alike(f"any_value({value})", f"min({value})")


def _distinct(random):
    a, b = random.sample(VALUES, 2)
    both = f"count(DISTINCT CASE WHEN {a} IS NOT NULL AND {b} IS NOT NULL THEN ({a}, {b}) END)"
    return random.choice(
        [
            _alike(f"count(DISTINCT {a})"),
            _alike(f"count(DISTINCT ({a}, {b}))"),
            _alike(f"count(DISTINCT {a}, {b})", both),
            _alike(f"{random.choice(['sum', 'avg', 'var_pop'])}(DISTINCT {random.choice(NUMBERS)})"),
        ]
    )


def _moments(random):
    x, y = random.choices(NUMBERS, k=2)
    name = random.choice(["var_pop", "var_samp", "variance", "stddev", "stddev_pop", "stddev_samp"])
    correlation = f"nullif(corr({x}, {y}){{filter}}, 'nan')"
    return random.choice(
        [
            _alike(f"{name}({x})"),
            _alike(f"covar_{random.choice(['pop', 'samp'])}({x}, {y})"),
            Aggregate(f"corr({x}, {y}){{filter}}", correlation, f"covar_pop({x}, {y})"),
        ]
    )


def _at_extreme(random):
    value, key = random.choices(VALUES, k=2)
    name, order = random.choice([("arg_min", "ASC"), ("min_by", "ASC"), ("arg_max", "DESC"), ("max_by", "DESC")])
    known = f"CASE WHEN {key} IS NOT NULL THEN {value} END"
    theirs = f"first({known} ORDER BY ({known}) IS NULL, {key} {order}, {value})"
    return _alike(f"{name}({value}, {key})", theirs)


def _balance(random):
    value, key = random.choice([*NUMBERS, "extreme"]), random.choice(["day", "day", *VALUES])
    name, extreme = random.choice([("first_sum", "min"), ("last_sum", "max")])
    pairs = f"list_zip(list({value}){{filter}}, list({key}){{filter}}, [{extreme}({key}){{filter}}])"
    theirs = f"list_transform([{pairs}], lambda r: list_sum([p[1] for p in r if p[2] = r[1][3]]))[1]"
    call = f"{name}({value}, {key})"
    return Aggregate(call + "{filter}", theirs, f"sum({value})" if key in DIMENSIONS else call)


def _quantile(random):
    number, value, fraction = random.choice(NUMBERS), random.choice(VALUES), random.choice(FRACTIONS)
    column, ours, theirs = random.choice(
        [
            (number, f"median({number})", f"median({number}::double)"),
            (number, f"quantile_cont({number}, {fraction})", f"quantile_cont({number}::double, {fraction})"),
            (value, f"quantile_disc({value}, {fraction})", f"quantile_disc({value}, {fraction})"),
            ("note", "median(note)", "median(note)"),
            ("due", "median(due)", "median(due)"),
        ]
    )
    return Aggregate(ours + "{filter}", theirs + "{filter}", "count(*)" if column in DIMENSIONS else None)


def _approximate(random):
    number, value, fraction = random.choice(NUMBERS), random.choice(VALUES), random.choice(FRACTIONS)
    if random.random() < 0.5:
        call = f"approx_count_distinct({value})"
        return Aggregate(call + "{filter}", f"count(DISTINCT {value}){{filter}}", call, 0.04)
    name = random.choice(["approx_quantile", "percentile", "percentile_approx"])
    theirs = f"quantile_disc({number}::double, {fraction}){{filter}}"
    return Aggregate(f"{name}({number}, {fraction}){{filter}}", theirs, f"approx_quantile({number}, 0.3)", 0.01)


def _rewritten(random):
    """An aggregate of an expression, which a measure of the bare column serves."""
    x = random.choice(["quantity", "price", "weight", "wealth"])
    first, second = random.sample([each for each, dimension in CONDITIONS.items() if dimension], 2)
    branches = [
        f"CASE WHEN {first} THEN {x} END",
        f"CASE WHEN {first} THEN {x} ELSE 0 END",
        f"CASE WHEN {first} THEN 1.5 WHEN {second} THEN {x} ELSE size END",
        f"CASE size WHEN 1 THEN {x} WHEN 2 THEN NULL ELSE CASE WHEN {second} THEN {x} END END",
        f"CAST({x} AS double)",
    ]
    branches.append(f"if({first}, {x}, 2)")
    scaled = [f"{x} * 3", f"0.5 * {x}", f"-{x}", f"{x} / 4", f"coalesce({x}, 0)"] + [f"{x} * size"] * (x != "weight")
    name = random.choice(["sum", "avg", "count", "min", "max"])
    is_extreme = name in ("min", "max")
    call = f"{name}({random.choice(branches + ([] if is_extreme else scaled))}){{filter}}"
    return Aggregate(call, call, f"{name if is_extreme else 'sum'}({x})")


def _ratio(random):
    x, y = random.sample(NUMBERS, 2)
    call = f"sum({x}){{filter}} / count({y})"
    return Aggregate(call, call, f"sum({x}) / sum({y})")


KINDS = [_plain, _logical, _any, _ratio] + 2 * [_distinct, _moments, _at_extreme, _balance, _quantile, _approximate]
KINDS += 3 * [_rewritten]


def draw_aggregate(random):
    return random.choice(KINDS)(random)
