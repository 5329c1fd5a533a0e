"""What a query takes beside its SQL: named parameters, and tables from pandas and Parquet, also next to a store."""

import json
import subprocess
import sys
from decimal import Decimal
from types import MappingProxyType

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import libcube

FACTS = pa.table({"item": [1, 2, 2, 3, None], "units": [5, 7, 11, 13, 17]})
ITEMS = pa.table({"id": [1, 2, 3], "brand": ["a", "b", "b"]})
GOALS = pa.table({"brand": ["a", "b", "b", "c"], "goal": [1, 2, 3, 4]})
OTHER_ITEMS = pa.table({"id": [2, 2, 3], "brand": ["x", "y", "z"]})


@pytest.fixture
def sales(empty):
    model = {
        "name": "sales",
        "fact": {"name": "facts"},
        "lookups": [{"name": "items", "on": {"facts.item": "id"}}],
        "measures": {"sold": "sum(units)"},
        "aggregation_groups": [{"include": ["brand"]}],
    }
    empty.create_cube(model).build({"facts": FACTS, "items": ITEMS})
    return empty


def test_named_parameters(sales):
    sql = "SELECT sum(units), ':low', :Low::text FROM sales WHERE units > :low AND brand = :brand -- :other"
    given = {"brand": "b", "unused": None, "low": 7}
    assert sales.query(sql, given).fetchall() == [(24, ":low", "7")]
    assert sales.query(sql, MappingProxyType(given | {"low": 0})).fetchall() == [(31, ":low", "0")]
    assert sales.connect().execute(sql, given).fetchall() == [(24, ":low", "7")]
    assert libcube.query("SELECT :a + :a", {"a": 2}).fetchall() == [(4,)]


@pytest.mark.parametrize(
    ("sql", "given", "error", "message"),
    [
        ("SELECT :limits", {"limit": 1}, libcube.QueryError, 'no parameter "limits".*"limit"'),
        ("SELECT :a", {"a": 1, "A": 2}, libcube.QueryError, "two parameters"),
        ("SELECT :a, ?", {"a": 1, "b": 2}, libcube.QueryError, "parameter"),
        ("SELECT :a", {1: 1}, TypeError, "must be a str"),
    ],
)
def test_named_parameters_that_do_not_fit(sql, given, error, message):
    with pytest.raises(error, match=message):
        libcube.query(sql, given)


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("SELECT brand, sum(units * goal) FROM sales JOIN goals USING (brand) GROUP BY 1", {"goals": GOALS}),
        ("SELECT g.brand, sum(units) FROM goals g LEFT JOIN sales s ON g.brand = s.brand GROUP BY 1", {"goals": GOALS}),
        ("SELECT sum(units) FROM sales WHERE brand IN (SELECT brand FROM goals WHERE goal > 1)", {"goals": GOALS}),
        ("SELECT brand, sum(units) FROM facts JOIN items ON item = items.id GROUP BY 1", {"items": OTHER_ITEMS}),
        ("SELECT count(*) FROM sales", {"sales": GOALS}),
    ],
)
def test_tables_beside_a_store(sales, sql, tables):
    with duckdb.connect() as oracle:
        flat = FACTS.join(ITEMS, "item", "id")
        for name, table in ({"facts": FACTS, "items": ITEMS, "sales": flat} | tables).items():
            oracle.register(name, table)
        expected = sorted(oracle.execute(sql).fetchall())
    assert sorted(sales.query(sql, tables=tables).fetchall()) == expected
    assert sales.explain(sql, tables=tables)


def test_a_query_with_tables_is_not_cached(sales):
    sql = "SELECT count(*) FROM sales"
    answers = [sales.query(sql, tables=tables).fetchall() for tables in (None, {"sales": GOALS}, {"sales": ITEMS}, {})]
    assert answers == [[(5,)], [(4,)], [(3,)], [(5,)]]


@pytest.mark.parametrize(
    "texts",
    [
        ["1.5", None, "-120.250", "7"],
        ["0.001", "0"],
        ["0.00", "-0.01"],
        ["1E+3", "0.5"],
        ["NaN", "1.5"],
        ["9" * 20 + "." + "9" * 18],
    ],
)
def test_decimals_from_pandas_have_the_type_that_pyarrow_gives(texts):
    frame = pd.DataFrame({"d": [text and Decimal(text) for text in texts]})
    ours, theirs = (
        libcube.query("SELECT d FROM t", tables={"t": t}).to_arrow() for t in (frame, pa.Table.from_pandas(frame))
    )
    assert ours == theirs


def test_parquet_files_that_store_a_text_differently(tmp_path):
    pq.write_table(pa.table({"k": ["a", "b", None] * 100}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"k": ["c", "a"]}), tmp_path / "2.parquet", use_dictionary=False)
    pq.write_table(pa.table({"other": [1]}), tmp_path / "3.parquet")
    tables = {"t": tmp_path / "*.parquet"}
    counts = libcube.query("SELECT k, count(*) FROM t GROUP BY k ORDER BY k", tables=tables).fetchall()
    assert counts == [("a", 101), ("b", 100), ("c", 1), (None, 101)]
    assert libcube.query("SELECT count(*) FROM t", tables=tables).fetchall() == [(303,)]


def test_a_damaged_parquet_file_is_named_without_a_traceback(tmp_path):
    pq.write_table(FACTS, path := tmp_path / "t.parquet")
    with path.open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * 30)
    with pytest.raises(libcube.SourceError, match=r"t\.parquet: .*header") as caught:
        libcube.query("SELECT sum(item) FROM t", tables={"t": path})
    assert "Traceback" not in str(caught.value)
    assert "\n" not in str(caught.value)


def test_the_command_of_the_package_queries_and_plans_parquet(tmp_path):
    def output(*words):
        return subprocess.run([sys.executable, "-m", "libcube", *words], capture_output=True, check=True).stdout

    pq.write_table(FACTS, path := tmp_path / "t.parquet")
    (tmp_path / "m.json").write_text(json.dumps({"name": "c", "fact": {"name": "t", "source": "t.parquet"}}))
    assert output("query", "SELECT sum(units) AS n FROM t", "--table", f"t={path}") == b"n\n53\n"
    assert json.loads(output("plan", tmp_path / "m.json", "--json"))["rows"] == 5
