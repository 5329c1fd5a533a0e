"""The cubes that the SQL files query."""

from datetime import date
from decimal import Decimal

import pyarrow as pa


def table(rows, **types):
    return pa.table(
        [pa.array(column, type) for column, type in zip(zip(*rows, strict=True), types.values(), strict=True)],
        list(types),
    )


INT, TEXT = pa.int64(), pa.string()

# One column of each type, with NULLs and extremes.
MOMENTS = ["2024-02-29 13:45:30.250", "2023-01-01", "1969-12-31 23:59:59.999999", None, "2024-12-30 06:00"]
T = pa.table(
    {
        "id": [1, 2, 3, 4, 5],
        "b": [True, False, True, None, False],
        "i": [7, -7, 0, None, 7],
        "big": [2**63 - 1, 2**63 - 1, -(2**63), None, 2**63 - 1],
        "n": pa.array(["12.50", "-0.05", "9999.99", None, "2.50"]).cast(pa.decimal128(6, 2)),
        "f": [1.5, -0.0, float("nan"), None, 0.0],
        "s": ["apple", "Äpfel", "", None, "50% of a long_text"],
        "d": [date(2024, 2, 29), date(2023, 1, 1), date(1969, 12, 31), None, date(2024, 12, 30)],
        "ts": pa.array(MOMENTS).cast(pa.timestamp("us")),
    }
)

# Order 5 has a product that is not known, order 6 has none and no day, and nobody has ordered the saw.
ORDERS = table(
    [
        (1, date(2026, 1, 5), 1, 10, 20, 2, Decimal("3.00")),
        (2, date(2026, 1, 9), 2, 10, 10, 1, Decimal("4.50")),
        (3, date(2026, 2, 1), 1, 20, 30, 5, Decimal("2.80")),
        (4, date(2026, 2, 1), 3, 30, None, 1, Decimal("19.99")),
        (5, date(2026, 3, 7), 9, 20, 10, 3, None),
        (6, None, None, 10, 20, 4, Decimal("1.00")),
    ],
    id=INT, day=pa.date32(), product_id=INT, from_city=INT, to_city=INT, quantity=INT, price=pa.decimal128(8, 2),
)  # fmt: skip
PRODUCT = table(
    [(1, "tea", "food"), (2, "rice", "food"), (3, "lamp", None), (4, "saw", "tools")],
    product_id=INT, name=TEXT, family=TEXT,
)  # fmt: skip
CITY = table([(10, "Oslo", "NO"), (20, "Lyon", "FR"), (30, "Nice", "FR")], id=INT, name=TEXT, country=TEXT)

SALES = {
    "name": "sales",
    "fact": {
        "name": "orders",
        "computed": {"total": "price * quantity", "month": "date_trunc('month', day)"},
        "partition": {"column": "day", "by": "month"},
    },
    "lookups": [
        {"name": "product", "on": {"orders.product_id": "product_id"}},
        {"name": "origin", "table": "city", "on": {"orders.from_city": "id"}},
        {"name": "destination", "table": "city", "on": {"orders.to_city": "id"}},
    ],
    "dimensions": ["month", "family", "origin.country", "to_city"],
    "measures": {
        "revenue": "sum(total)",
        "unit_price": "sum(total) / sum(quantity)",
        "products": "count(distinct product_id)",
    },
    "aggregation_groups": [{"include": ["month", "family", "origin.country", "to_city"]}],
}
TYPES = {
    "name": "types",
    "fact": {"name": "t"},
    "dimensions": ["b", "i", "big", "n", "f", "s", "d", "ts"],
    "measures": {"total": "sum(big)"},
    "aggregation_groups": [{"include": ["b", "i", "big", "n", "f", "s", "d", "ts"], "max_dimensions": 2}],
}
CUBES = [(SALES, {"orders": ORDERS, "product": PRODUCT, "city": CITY}), (TYPES, {"t": T})]
