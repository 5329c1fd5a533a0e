"""Arrow data in forms that producers seldom make."""

import numpy as np
import pyarrow as pa
import pytest

import libcube


def rows(sql, **columns):
    return libcube.query(sql, tables={"t": pa.table(columns)}).fetchall()


def test_buffers_need_not_be_aligned():
    def shifted(values):
        return pa.py_buffer(b"x" + values.tobytes())[1:]

    numbers = pa.Array.from_buffers(pa.int32(), 24, [None, shifted(np.arange(24, dtype=np.int32))])
    texts = pa.Array.from_buffers(
        pa.string(), 24, [None, shifted(np.arange(25, dtype=np.int32)), pa.py_buffer(b"ab" * 12)]
    )
    sql = "SELECT k, sum(n) FROM t GROUP BY k ORDER BY k"
    assert rows(sql, k=texts[8:], n=numbers[8:]) == [("a", sum(range(8, 24, 2))), ("b", sum(range(9, 24, 2)))]


@pytest.mark.parametrize("width", [np.int16, np.uint16, np.int64])
def test_dictionary_indices_of_each_width_are_checked(width):
    indices = np.arange(600, dtype=width) % 3
    coded = pa.DictionaryArray.from_arrays(indices, ["a", None, "b"], safe=False)
    assert rows("SELECT count(k), count(*) FROM t", k=coded) == [(400, 600)]
    indices[300] = 3
    with pytest.raises(libcube.SourceError, match="row 301: the index lies outside"):
        rows("SELECT count(k) FROM t", k=coded)


def test_a_dictionary_of_dictionaries_is_refused():
    nested = pa.DictionaryArray.from_arrays([0], pa.array(["a"]).dictionary_encode())
    with pytest.raises(libcube.SourceError, match="nested or malformed dictionary"):
        rows("SELECT k FROM t", k=nested)


def test_a_column_is_no_table():
    with pytest.raises(libcube.SourceError, match="a single column; pass a table"):
        libcube.query("SELECT count(*) FROM t", tables={"t": pa.chunked_array([[1, 2]])})


def test_a_chunk_of_a_dictionary_column_may_be_all_null():
    kind = pa.dictionary(pa.int8(), pa.string())
    column = pa.chunked_array([pa.array(["a", "b"], kind), pa.nulls(3, kind)])
    assert rows("SELECT count(k), count(*) FROM t", k=column) == [(2, 5)]


def test_a_decimal_with_more_digits_than_its_type_is_refused():
    wide = pa.Array.from_buffers(pa.decimal128(5, 0), 1, [None, pa.py_buffer(np.array([0, 1]))])
    with pytest.raises(libcube.SourceError, match='column "d": a decimal has more digits than the 5'):
        rows("SELECT sum(d) FROM t", d=wide)


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()])
def test_the_limit_on_a_text(kind):
    longest = 2**24 - 1
    assert rows("SELECT length(max(k)) FROM t", k=pa.array(["x" * longest], kind)) == [(longest,)]
    with pytest.raises(libcube.SourceError, match=f"longer than the limit of {longest} bytes"):
        rows("SELECT max(k) FROM t", k=pa.array(["x" * (longest + 1)], kind))


def test_a_null_may_hide_a_text_past_the_limit():
    texts = pa.array(["a", "x" * 2**24, "b"])
    hidden = pa.Array.from_buffers(pa.string(), 3, [pa.py_buffer(bytes([0b101])), *texts.buffers()[1:]])
    assert rows("SELECT k FROM t", k=hidden) == [("a",), (None,), ("b",)]


def test_keys_that_the_sample_misses_are_all_grouped():
    count = 1 << 19
    keys = np.random.default_rng(1).integers(0, 2**40, count)
    keys.reshape(-1, 4096)[:, :1024] = 5  # the first block of every morsel
    keys[:1024] = np.arange(1024) % 9
    sql = "SELECT count(*), sum(n) FROM (SELECT k, count(*) AS n FROM t GROUP BY k)"
    assert rows(sql, k=keys) == [(len(np.unique(keys)), count)]


def test_a_key_past_64_bits_that_the_sample_misses():
    keys = np.arange(40_000, dtype=np.uint64) % 7
    keys[30_000] = 2**64 - 1
    found = dict(rows("SELECT k, count(*) FROM t GROUP BY k", k=keys))
    assert found == dict(zip(*(each.tolist() for each in np.unique(keys, return_counts=True)), strict=True))
