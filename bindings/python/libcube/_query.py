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

_COUNT_OR_PRODUCT = re.compile(
    r"""count \s* \( \s* \* \s* \)
      | (?<=[\w)"]) (?<!\bselect) (?<!\bdistinct) (?<!\ball) \s* \* (?= \s* (?!(?:from|exclude|replace)\b) [\w("?-])""",
    re.VERBOSE,
)
_UNNAMED_COLUMNS = re.compile(r"\*|\bnatural\b")
_ABOUT_TABLES = re.compile(r"(?:^|\*/|--.*\n|\bexplain\b)\s*(?:show|describe|desc)\b")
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
    if isinstance(sql, str) and all(map(_tables.can_be_read_twice, tables.values())):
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
        ends = (found.end() for found in re.finditer(r"(?<!\w)" + re.escape(name.casefold().replace('"', '""')), text))
        return any(_ALIAS_AND_LIST.match(text, end) for end in ends)

    if _ABOUT_TABLES.search(text):
        return _tables.export(tables)
    named = {name: table for name, table in tables.items() if is_named(name)}
    return _tables.export(
        named, is_named if names_every_column(text) and not any(map(renames_columns, named)) else None
    )


def names_every_column(text: str) -> bool:
    """Whether lower-case SQL is sure to spell out each column that it uses."""
    return "--" not in text and not _UNNAMED_COLUMNS.search(_COUNT_OR_PRODUCT.sub(" ", text))
