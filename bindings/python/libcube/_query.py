"""SQL on plain tables.

Exporting a column that the query does not use can cost more than the query. A name that is nowhere in the SQL's
text cannot be used, so such tables and columns are left behind.
"""

import contextlib
import re
from collections.abc import Callable

from . import _tables
from ._errors import QueryError
from ._native import ExportedTables, QueryParams, ResultHandle, native
from ._result import Result
from ._values import StrPath, resources

# Each search starts from a literal and only then looks around, since SQL can be long.
_LOOK_BACK = 32
_HARMLESS_STARS = [
    (re.compile(r"count\s*\(\s*\Z"), re.compile(r"\s*\)")),
    (
        re.compile(r"""(?<=[\w)"])(?<!\bselect)(?<!\bdistinct)(?<!\ball)\s*\Z"""),
        re.compile(r"""\s*(?!(?:from|exclude|replace)\b)[\w("?:-]"""),
    ),
]
"""What comes before and after the star of a count, and of a product."""
_ALIAS_AND_LIST = re.compile(r"""(?!\w) "? \s* (?:as\b\s*)? (?: \w+ | (?:"[^"]*")+ )? \s* \(""", re.VERBOSE)


def query(
    sql: str,
    params: QueryParams = None,
    *,
    tables: _tables.Tables | None = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    spill_directory: StrPath | None = None,
    timeout: float | None = None,
) -> Result:
    """Answers one SELECT from plain tables, with no store. Nothing is kept between calls."""
    limits = resources(threads, memory_limit, spill_directory)
    return answer(
        sql, tables, lambda exported: native.query_tables(exported, sql, params, timeout, False, False, limits)
    )


def answer(sql: str, tables: _tables.Tables | None, run: Callable[[ExportedTables], ResultHandle]) -> Result:
    """Calls `run` with as much of the tables as the SQL may need."""
    tables = _tables.checked(tables)
    if tables and isinstance(sql, str) and all(map(_tables.can_be_read_twice, tables.values())):
        # A mistyped name is best explained with every name at hand, so a failure is run again below.
        with contextlib.suppress(QueryError):
            return Result(run(_export_named(sql, tables)))
    return Result(run(_tables.export(tables)))


def _export_named(sql: str, tables: _tables.Tables) -> ExportedTables:
    text = sql.casefold()

    def is_named(name: str) -> bool:
        return name.casefold().replace('"', '""') in text

    def renames_columns(name: str) -> bool:
        """As in `t AS u(a, b)`, which goes by their places."""
        word = re.escape(name.casefold().replace('"', '""'))
        ends = (found.end() for found in re.finditer(rf"{word}(?<!\w{word})", text))
        return any(_ALIAS_AND_LIST.match(text, end) for end in ends)

    if _may_be_about_tables(text):
        return _tables.export(tables)
    named = {name: table for name, table in tables.items() if is_named(name)}
    return _tables.export(
        named, is_named if names_every_column(text) and not any(map(renames_columns, named)) else None
    )


def names_every_column(text: str) -> bool:
    """Whether lower-case SQL is sure to spell out each column that it uses."""
    if "--" in text or re.search(r"natural\b(?<!\wnatural)", text):
        return False
    return all(_is_harmless(text, star.start()) for star in re.finditer(r"\*", text))


def _is_harmless(text: str, star: int) -> bool:
    start = max(star - _LOOK_BACK, 0)
    return any(after.match(text, star + 1) and before.search(text, start, star) for before, after in _HARMLESS_STARS)


def _may_be_about_tables(text: str) -> bool:
    """As SHOW and DESCRIBE are, which only a comment or EXPLAIN can come before."""
    for word in (r"show\b", r"desc(?:ribe)?\b"):
        for found in re.finditer(word, text):
            before = text[max(found.start() - _LOOK_BACK, 0) : found.start()].rstrip()
            if not before or before.endswith(("*/", "explain")) or "--" in text:
                return True
    return False
