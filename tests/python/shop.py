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


JANUARY, FEBRUARY, MARCH, APRIL = (date(2026, month, 1) for month in range(1, 5))
FACT_SCHEMA = pa.schema({"id": pa.int64(), "day": pa.date32(), "item": pa.int64(), "amount": pa.int64()})


def facts(*rows):
    """The `tables` of a job, from rows of an id, a day, an item and an amount."""
    records = [dict(zip(FACT_SCHEMA.names, row, strict=True)) for row in rows]
    return {"orders": pa.Table.from_pylist(records, FACT_SCHEMA)}


def create(store, top=None, **fact):
    """A cube for such rows. `top` has further fields of the model."""
    fields = {"dimensions": ["day", "item"], "aggregation_groups": [{"include": ["day", "item"]}]}
    return store.create_cube(model(**fact) | fields | (top or {}))


def amounts(store):
    """Each fact's amount, in the order of the ids. The cuboids must agree with them."""
    found = [amount for (amount,) in store.query("SELECT amount FROM sales ORDER BY id, amount")]
    known = [amount for amount in found if amount is not None]
    totals = store.query("SELECT count(*), sum(amount) FROM sales").fetchall()
    assert totals == [(len(found), sum(known) if known else None)]
    return found


def ranges(cube):
    return [(segment.start, segment.end, segment.rows) for segment in cube.segments()]


def breaking(tables, name="orders"):
    """The same tables, but one is a stream that fails after its rows."""

    def batches():
        yield from tables[name].to_batches(1000)
        raise OSError("the line went dead")

    return tables | {name: pa.RecordBatchReader.from_batches(tables[name].schema, batches())}
