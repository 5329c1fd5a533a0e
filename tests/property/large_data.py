"""Columns of many rows, in the shapes that decide how an aggregation packs and finds its keys."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LONG = "a text that is longer than fifteen bytes "


def texts(numbers, prefix=""):
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def decimals(low, high, precision, scale):
    """From the low and high 64 bits of each unscaled value."""
    words = np.column_stack([low, high]).astype(np.int64)
    return pa.Array.from_buffers(pa.decimal128(precision, scale), len(words), [None, pa.py_buffer(words.tobytes())])


def narrow_decimals(numbers, precision=18, scale=2):
    return decimals(numbers, numbers >> 63, precision, scale)


def with_nulls(rng, values, share):
    values = pa.array(values) if isinstance(values, np.ndarray) else values
    return pc.if_else(rng.random(len(values)) < share, pa.scalar(None, values.type), values) if share else values


def with_outliers(rng, values, outliers):
    """So few that a sample is unlikely to meet one. Each stands several times, far apart."""
    values = values.copy()
    values[rng.integers(len(values) // 20, len(values), 3 * len(outliers))] = np.tile(outliers, 3)
    return values


def _floats(rng, rows, count):
    other_nan = np.array([0xFFF8_0000_0000_0123], np.uint64).view(np.float64)[0]
    specials = [np.nan, other_nan, 0.0, -0.0, np.inf, -np.inf, 5e-324]
    return rng.choice(np.concatenate([specials, rng.normal(size=count)]), rows)


def _wide(rng, rows):
    numbers = rng.integers(-40, 40, rows)
    return decimals(numbers * 2**57, rng.integers(-3, 3, rows) * 2**40, 38, 5)


def _rarely_wide(rng, rows):
    numbers = rng.integers(0, 50, rows)
    return decimals(numbers, with_outliers(rng, numbers * 0, [1, -1, 2**50]), 38, 0)


def _mixed_texts(rng, rows):
    numbers = rng.integers(0, 3000, rows)
    return pc.utf8_slice_codeunits(pc.if_else(numbers % 3 == 0, texts(numbers, LONG[:13]), texts(numbers, "é")), 0, 99)


def _rare_texts(rng, rows):
    words = pa.array(["north", "south", "", "fifteen bytes..", "rare", "sixteen bytes...", LONG, "north\0"])
    return words.take(with_outliers(rng, rng.integers(0, 4, rows), [4, 5, 6, 7]))


def _numbered(rng, rows, count, prefix, digits):
    """Texts of one pattern, such as id0042, and a few that nearly have it."""
    usual = pc.binary_join_element_wise(prefix, pc.utf8_lpad(texts(np.arange(count)), digits, "0"), "")
    last = usual[-1].as_py()
    odd = [
        last[:-1] + ":",
        last[:-1] + "/",
        last[:-1],
        last + "0",
        last + "\0",
        "X" + last[1:],
        prefix + "9" * digits,
        "",
    ]
    picks = with_outliers(rng, rng.integers(0, count, rows), count + np.arange(len(odd)))
    return pa.concat_arrays([usual, pa.array(odd)]).take(picks)


KEYS = {
    "constant": lambda rng, rows: np.full(rows, 7),
    "bool": lambda rng, rows: rng.random(rows) < 0.3,
    "int8": lambda rng, rows: rng.integers(-128, 128, rows, np.int8),
    "uint16": lambda rng, rows: rng.integers(0, 2**16, rows, np.uint16),
    "few": lambda rng, rows: rng.integers(-3, 20, rows),
    "thousands": lambda rng, rows: rng.integers(10**6, 10**6 + 5000, rows, np.int32),
    "few_sparse": lambda rng, rows: rng.choice(rng.integers(-(2**63), 2**63 - 1, 12), rows),
    "sparse": lambda rng, rows: rng.choice(rng.integers(-(2**63), 2**63 - 1, 20_000), rows),
    "unique": lambda rng, rows: rng.permutation(rows) * 1_000_003,
    "skewed": lambda rng, rows: rng.zipf(1.2, rows),
    "outliers": lambda rng, rows: with_outliers(rng, rng.integers(0, 100, rows), [-1, 128, 2**63 - 1, -(2**63)]),
    "ascending": lambda rng, rows: np.arange(rows) // 7,
    "clustered": lambda rng, rows: rng.integers(0, 2**40, rows // 1500 + 1).repeat(1500)[:rows],
    "late_spread": lambda rng, rows: np.where(np.arange(rows) < rows * 0.97, 1, rng.integers(0, 2**50, rows)),
    "date": lambda rng, rows: pa.array(rng.integers(-400, 9000, rows, np.int32)).cast(pa.date32()),
    "timestamp": lambda rng, rows: pa.array(rng.integers(0, 999, rows) * 3_600_000_001).cast(pa.timestamp("us")),
    "few_floats": lambda rng, rows: _floats(rng, rows, 5),
    "floats": lambda rng, rows: _floats(rng, rows, 9000),
    "rare_floats": lambda rng, rows: with_outliers(rng, rng.integers(1, 5, rows) / 4, [np.nan, 0.0, -0.0]),
    "decimal": lambda rng, rows: narrow_decimals(rng.integers(-2000, 2000, rows)),
    "wide_decimal": _wide,
    "rarely_wide": _rarely_wide,
    "few_texts": lambda rng, rows: texts(rng.integers(0, 30, rows), "id"),
    "short_texts": lambda rng, rows: texts(rng.integers(0, rows // 3, rows), "id"),
    "few_numbered": lambda rng, rows: _numbered(rng, rows, 100, "id", 3),
    "numbered": lambda rng, rows: _numbered(rng, rows, 7000, "id", 10),
    "numbered_to_the_brim": lambda rng, rows: _numbered(rng, rows, 1234, "Customer#", 6),
    "few_long_texts": lambda rng, rows: texts(rng.integers(0, 30, rows), LONG),
    "long_texts": lambda rng, rows: texts(rng.integers(0, rows, rows), LONG),
    "mixed_texts": _mixed_texts,
    "rare_texts": _rare_texts,
}


def key_column(rng, shape, rows):
    return with_nulls(rng, KEYS[shape](rng, rows), rng.choice([0, 0, 0.0001, 0.1]))


def value_columns(rng, rows):
    """What is aggregated. `late` fits 64 bits when summed, until its last rows."""
    small = rng.integers(-50, 100, rows)
    return {
        "id": pa.array(np.arange(rows)),
        "small": with_nulls(rng, small, rng.choice([0, 0.2])),
        "stars": pa.array(rng.integers(1, 6, rows)),
        "spiky": pa.array(with_outliers(rng, rng.integers(0, 16, rows), [rng.choice([-1, 2**20, 2**40])])),
        "big": with_nulls(rng, rng.integers(-(2**62), 2**63 - 1, rows), 0.01),
        "late": pa.array(np.where(np.arange(rows) < rows - 900, small, 2**63 - 1)),
        "price": with_nulls(rng, narrow_decimals(rng.integers(-(10**17), 10**18, rows)), rng.choice([0, 0.7])),
        "ratio": with_nulls(rng, rng.integers(-999, 999, rows) / 8, rng.choice([0, 0.2])),
        "label": with_nulls(rng, _mixed_texts(rng, rows), 0.3),
    }


AGGREGATES = [
    "count(*)",
    "count(small)",
    "sum(small)",
    "sum(stars)",
    "sum(spiky)",
    "avg(stars)",
    "sum(big)",
    "sum(late)",
    "sum(price)",
    "sum(price * small)",
    "sum(ratio)",
    "min(big)",
    "max(big)",
    "min(price)",
    "max(ratio)",
    "min(ratio)",
    "min(label)",
    "max(label)",
    "max(label || 'and a tail that makes it long')",
    "min(small > 0)",
    "count(DISTINCT small)",
    "count(DISTINCT label)",
    "sum(DISTINCT small)",
]
