"""A small cube that the tests of the Python package share."""

from datetime import date

import pyarrow as pa

ORDERS = pa.table(
    {
        "day": [date(2026, 1, 5), date(2026, 1, 9), date(2026, 2, 1)],
        "shop": ["north", "south", "north"],
        "amount": [10, 5, 7],
    }
)


def model(**fact):
    return {
        "name": "sales",
        "fact": {"name": "orders", "partition": {"column": "day", "by": "month"}, **fact},
        "dimensions": ["day", "shop"],
        "measures": {"total": "sum(amount)"},
        "aggregation_groups": [{"include": ["day", "shop"]}],
    }


def total(store):
    return store.query("SELECT sum(amount) FROM sales").fetchall()[0][0]
