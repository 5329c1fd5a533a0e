"""Values on their way in as parameters, and on their way out as tuples, frames and text."""

import gc
import sys
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import libcube

VALUES = [
    *(None, True, False, 0, -1, 2**63 - 1, -(2**63), 2**63, -(2**64) - 1, 10**38 - 1, 0.1, float("inf")),
    *(Decimal("12.50"), Decimal("-0.001"), Decimal("-123456789012345678901234567890.12345678")),
    *("", "it's", "naïve 東京", "a\0b", date.min, date.max, datetime.min, datetime.max),
    datetime(1969, 12, 31, 23, 59, 59, 999999),
]


def echo(value):
    return libcube.query("SELECT ?", [value]).fetchall()[0][0]


def everything(**columns):
    return libcube.query("SELECT * FROM t", tables={"t": pa.table(columns)})


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_a_parameter_comes_back_as_it_went(value):
    assert repr(echo(value)) == repr(value)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (np.int32(7), 7),
        (np.uint64(2**64 - 1), 2**64 - 1),
        (np.float32(0.5), 0.5),
        (np.True_, True),
        (Decimal("1E+3"), Decimal("1000")),
        (datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=2))), datetime(2025, 12, 31, 22)),
        (pd.Timestamp("2026-01-01 10:00"), datetime(2026, 1, 1, 10)),
        (pd.NaT, None),
    ],
)
def test_a_parameter_is_converted(value, expected):
    assert repr(echo(value)) == repr(expected)


@pytest.mark.parametrize(
    "value",
    [b"bytes", [1], 10**38, Decimal("NaN"), Decimal("1E+999999"), Decimal("1E-39"), np.timedelta64(1), pd.Timestamp(1)],
)
def test_a_parameter_that_no_type_holds_is_refused(value):
    with pytest.raises(libcube.QueryError, match="parameter"):
        echo(value)


def test_many_parameters():
    assert libcube.query("SELECT " + ", ".join("?" * 40), range(40)).fetchall() == [tuple(range(40))]


@pytest.mark.parametrize("params", ["north", {"north"}, 7])
def test_params_must_be_a_sequence(params):
    with pytest.raises(TypeError, match="list or tuple"):
        libcube.query("SELECT ?", params)


def test_sql_is_not_cut_at_a_nul():
    with pytest.raises(libcube.QueryError, match="NUL"):
        libcube.query("SELECT 1\0 + 1")


@pytest.mark.parametrize("distinct", [3, 10_000])
def test_many_rows(distinct):
    numbers = [None if row % 11 == 0 else row % distinct for row in range(10_000)]
    makers = {
        "number": int,
        "label": lambda number: "x" * (number % 3) + str(number or ""),
        "price": lambda number: Decimal(number).scaleb(-2),
        "day": lambda number: date(1969, 12, 31) + timedelta(number),
        "moment": lambda number: datetime(1969, 12, 31) + timedelta(minutes=number),
    }
    columns = {name: [None if number is None else make(number) for number in numbers] for name, make in makers.items()}
    result = everything(**columns)
    assert result.fetchall() == list(result) == list(zip(*columns.values(), strict=True))
    assert (len(result), result.columns) == (10_000, list(makers))
    assert result.types == ["int", "text", "decimal", "date", "timestamp"]
    assert gc.isenabled()


def test_a_repeated_value_is_one_object_that_only_its_rows_hold():
    rows = everything(shop=["north side"] * 1000).fetchall()
    shared = rows[0][0]
    assert all(shop is shared for (shop,) in rows)
    held = sys.getrefcount(shared)
    del rows
    assert held - sys.getrefcount(shared) == 1000


@pytest.mark.parametrize("far", [pa.array([0, -719163], pa.date32()), pa.array([0, 2**58], pa.timestamp("us"))])
def test_a_year_that_python_lacks_names_its_column(far):
    result = everything(far=far)
    with pytest.raises(libcube.QueryError, match=r'"far".*9999'):
        result.fetchall()


def test_a_result_can_be_exported_again_and_again():
    result = everything(shop=["north", None], amount=[2**62 + 1, None])
    rows = [("north", 2**62 + 1), (None, None)]
    result.__arrow_c_stream__()
    assert duckdb.sql("SELECT * FROM result").fetchall() == result.to_polars().rows() == rows
    assert result.to_pandas()["amount"].tolist() == [2**62 + 1, pd.NA]
    table = pa.table(result)
    del result
    assert table.to_pydict() == {"shop": ["north", None], "amount": [2**62 + 1, None]}


def test_repr_is_a_table_that_a_terminal_cannot_take_for_commands():
    assert repr(everything(shop=["東京", "\x1b[2J", None], amount=[5, 1000, None])).splitlines() == [
        "shop     amount",
        "-------  ------",
        "東京          5",
        "\\x1b[2J    1000",
        "NULL       NULL",
        "(3 rows)",
    ]
    assert repr(everything(n=range(1234))).endswith("19\n(1,234 rows, 20 shown)")


@pytest.mark.parametrize("sign", [1, -1])
def test_arrow_refuses_an_integer_that_decimal128_cannot_hold(sign):
    largest = sign * (10**38 - 1)
    pa.table(libcube.query("SELECT ? AS n", [largest])).validate(full=True)
    result = libcube.query("SELECT 1 AS a, ? + ? AS n", [largest, sign])
    assert result.fetchall() == [(1, sign * 10**38)]
    with pytest.raises(libcube.QueryError, match='column "n" has an integer of over 38 digits'):
        result.to_arrow()
