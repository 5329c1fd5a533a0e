"""Drafting a model from the data."""

import json
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from . import _tables
from ._errors import ModelError
from ._native import native
from ._parquet import is_parquet
from ._values import StrPath, resources, to_json


class InferredModel(dict[str, Any]):
    """A model like any other, which also tells how it came about."""

    notes: list[str]
    """What was left out or guessed, and how to settle it."""
    tables: dict[str, _tables.Table]
    """The tables in memory that the model uses, to hand to `build`."""


def infer_model(
    tables: _tables.Tables | StrPath | Iterable[StrPath],
    *,
    name: str | None = None,
    fact: str | None = None,
    date: str | None = None,
    join: str | Iterable[str] = (),
    columns: Mapping[str, Sequence[str]] | None = None,
    csv: Mapping[str, Any] | None = None,
    threads: int | None = None,
    memory_limit: int | None = None,
    spill_directory: StrPath | None = None,
) -> InferredModel:
    """Drafts a model from named tables, or from files and folders. Its notes are also logged, as warnings."""
    named, paths = (_tables.checked(tables), []) if isinstance(tables, Mapping) else ({}, _as_paths(tables))
    document, notes = native.infer(
        _tables.export(named),
        tuple(map(os.fsencode, paths)),
        tuple(each.encode() for each in ([join] if isinstance(join, str) else join)),
        tuple(f"{table}={','.join(names)}".encode() for table, names in (columns or {}).items()),
        to_json(csv or {}, lambda cause: ModelError(f"csv: {cause}")),
        name,
        fact,
        date,
        resources(threads, memory_limit, spill_directory),
    )
    model = InferredModel(json.loads(document))
    model.notes = [note.decode(errors="replace") for note in notes]
    roles = {role.get("table", role["name"]): role for role in reversed([model["fact"], *model.get("lookups", ())])}
    model.tables = {}
    for table, role in roles.items():
        given: Any = named.get(table)
        if is_parquet(given):
            role["source"] = os.path.abspath(given)
        elif "source" not in role:
            model.tables[table] = given
    for note in model.notes:
        logging.getLogger("libcube").warning("%s", note)
    return model


def _as_paths(given: Any) -> list[str]:
    if isinstance(given, str | os.PathLike):
        return [os.fsdecode(given)]
    if hasattr(given, "__arrow_c_stream__") or not isinstance(given, Iterable):
        raise TypeError('pass paths, or tables with their names, as in {"orders": frame}')
    return [os.fsdecode(path) for path in given]
