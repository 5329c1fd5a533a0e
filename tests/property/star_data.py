"""Random tables of a small snowflake: orders, product, account, country, shop and band."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

# Texts of up to 15 bytes are held in place, and longer ones apart.
WORDS = ["", "a", "ab", "b", "B", "it's", "über", "日本語", "eight ch", "fifteen bytes..", "sixteen bytes..."]
WORDS += [f"a long text with a common start {number}" for number in (1, 2, 11)]
KEY_FORMS = [
    (pa.int64(), lambda n: n),
    (pa.int64(), lambda n: n - 5),
    (pa.int64(), lambda n: n * 1_000_003_000_007 - 2**44),
    (pa.string(), lambda n: f"k{n}"),
    (pa.string(), lambda n: f"a key that is too long to inline {n}"),
    (pa.date32(), lambda n: date(2024, 1, 1) + timedelta(n)),
    (pa.decimal128(9, 2), lambda n: Decimal(n) / 4),
    (pa.float64(), lambda n: n / 2),
]
# Other types that a foreign key may have than the key that it refers to.
KINDRED = {
    pa.int64(): pa.decimal128(22, 2),
    pa.date32(): pa.timestamp("us"),
    pa.decimal128(9, 2): pa.decimal128(12, 3),
}


class Draw:
    """Makes the columns of one table."""

    def __init__(self, random, rows):
        self.random = random
        self.rows = rows

    def array(self, type, values):
        share = self.random.choice([0, 0, 0, 0, 0.02, 0.1, 0.1, 0.5, 1 if self.random.random() < 0.3 else 0])
        return pa.array([None if self.random.random() < share else value for value in values], type)

    def among(self, type, pool):
        return self.array(type, self.random.choices(pool, k=self.rows))

    def some(self, type, pool):
        """Takes only a few of the pool's values."""
        return self.among(type, self.random.sample(pool, self.random.randint(1, min(len(pool), 8))))

    def parent(self, children):
        """A level above `children`, which may or may not be determined by them."""
        parents = {child: self.random.choice(WORDS[:4]) for child in children.to_pylist()}
        values = [parents[child] for child in children.to_pylist()]
        if self.random.random() < 0.6:
            return pa.array(values, pa.string())
        values[-1:] = ["odd one"][: len(values)]
        return self.array(pa.string(), values)

    def keys(self, form):
        return pa.array([form[1](n) for n in self.random.sample(range(self.rows), self.rows)], form[0])

    def references(self, form, count):
        values = [form[1](n) for n in self.random.choices(range(count + self.random.choice([0, 0, 2])), k=self.rows)]
        array = self.array(form[0], values) if self.random.random() < 0.5 else pa.array(values, form[0])
        return array.cast(KINDRED.get(form[0], form[0])) if self.random.random() < 0.15 else array


def _lookups(random, forms):
    draw = Draw(random, random.choice([1, 6, 25, 300]))
    brands = draw.some(pa.string(), WORDS)
    product = {
        "product_id": draw.keys(forms["product"]),
        "brand": brands,
        "family": draw.parent(brands),
        "weight": draw.some(pa.decimal128(6, 3), [Decimal(n) / 8 for n in range(-4, 40)]),
        "launched": draw.some(pa.date32(), [date(1969, 12, 1) + timedelta(n * 997) for n in range(20)]),
        "organic": draw.among(pa.bool_(), [False, True]),
    }
    draw = Draw(random, random.choice([2, 5]))
    names = draw.among(pa.string(), WORDS)
    country = {"country_code": draw.keys(forms["country"]), "country_name": names, "continent": draw.parent(names)}
    countries = draw.rows
    draw = Draw(random, random.choice([3, 12, 40]))
    account = {
        "account_id": draw.keys(forms["account"]),
        "level": draw.some(pa.int64(), range(-2, 9)),
        "country_code": draw.references(forms["country"], countries),
        "score": draw.some(pa.float64(), [n / 4 for n in range(-8, 20)]),
        "joined": draw.some(pa.timestamp("us"), [datetime(2023, 12, 30) + timedelta(hours=n * 31) for n in range(9)]),
    }
    pairs = random.sample([(region, number) for region in WORDS[-4:] for number in range(3)], random.choice([7, 12]))
    draw = Draw(random, len(pairs))
    shop = {
        "region": [region for region, _ in pairs],
        "shop_no": [number for _, number in pairs],
        "area": draw.some(pa.int64(), range(0, 900, 50)),
        "manager": draw.some(pa.string(), WORDS),
    }
    band = {"band_no": [2, 0, -1, 1], "band_name": Draw(random, 4).some(pa.string(), WORDS)}
    tables = {"band": band, "product": product, "country": country, "account": account, "shop": shop}
    return {name: pa.table(columns) for name, columns in tables.items()}


def draw_tables(random):
    forms = {name: random.choice(KEY_FORMS) for name in ("product", "account", "country")}
    tables = _lookups(random, forms)
    draw = Draw(random, random.choice([1, 9, 200, 200, 1024, 1500, 1500, 3000]))
    days = [date(2023, 12, 20) + timedelta(n) for n in random.sample(range(100), random.choice([2, 6, 14]))]
    moments = [
        datetime(2024, 1, 25) + timedelta(microseconds=random.randrange(12 * 86400 * 10**6))
        for _ in range(random.choice([5, 300]))
    ]
    extremes = [2**63 - 1, -(2**63), 2**62, 2**62 + 1, -(2**61), 2**53 + 1, 2**32, -1, 0]
    tables["orders"] = pa.table(
        {
            "id": pa.array(range(draw.rows)),
            "sold": draw.among(pa.date32(), days),
            "stamp": draw.among(pa.timestamp("us"), moments),
            "day_number": draw.among(pa.int64(), [int(f"{day:%Y%m%d}") for day in days]),
            "day_text": draw.among(pa.string(), [f"{day:%d.%m.%Y}" for day in days]),
            "batch": draw.among(pa.int64(), range(-25, 40)),
            "paid": draw.among(pa.bool_(), [False, True]),
            "quantity": draw.some(pa.int64(), range(-3, 12)),
            "big": draw.some(pa.int64(), extremes),
            "price": draw.among(pa.decimal128(9, 2), [Decimal(random.randint(-500, 9999)) / 100 for _ in range(50)]),
            "fortune": draw.some(pa.decimal128(18, 4), [Decimal(n * (10**18 // 9)) / 10**4 for n in range(-3, 10)]),
            "ratio": draw.some(pa.float64(), [-0.0] + [n / 4 for n in range(-9, 30)]),
            "status": draw.some(pa.string(), WORDS),
            "note": draw.among(pa.string(), [f"{word}{n}" for word in WORDS for n in range(30)]),
            "product_id": draw.references(forms["product"], tables["product"].num_rows),
            "buyer_id": draw.references(forms["account"], tables["account"].num_rows),
            "seller_id": draw.references(forms["account"], tables["account"].num_rows),
            "region": draw.among(pa.string(), WORDS[-4:]),
            "shop_no": draw.among(pa.int64(), range(3)),
        }
    )
    return tables
