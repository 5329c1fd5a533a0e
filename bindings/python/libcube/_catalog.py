"""What a store says of its cubes."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from . import _tables
from ._errors import StoreError
from ._native import StoreHandle, native


class CubeEntry(NamedTuple):
    name: str
    built: bool
    rows: int
    bytes: int
    model: str
    enabled: bool


def list_cubes(store: StoreHandle) -> list[CubeEntry]:
    return [CubeEntry(*row) for row in native.rows(native.listing(store, "cubes"), 0, None)]


def find_cube(store: StoreHandle, name: str) -> CubeEntry:
    cubes = list_cubes(store)
    for cube in cubes:
        if _fold(cube.name) == _fold(name):
            return cube
    known = ", ".join(f'"{cube.name}"' for cube in cubes) or "none; add one with create_cube"
    raise StoreError(f'there is no cube "{name}"; the store has {known}')


def tables_to_load(store: StoreHandle, cube: str, tables: _tables.Tables | None) -> _tables.Tables:
    """The given tables, and those of the model's sources that the C library cannot read itself."""
    given = _tables.checked(tables)
    names = {_fold(name) for name in given}
    parquet = {_fold(table): (table, path) for _, table, path in _parquet_sources(store, cube)}
    return {table: path for folded, (table, path) in parquet.items() if folded not in names} | dict(given)


def parquet_source(store: StoreHandle, cube: str, lookup: str) -> str | None:
    """The Parquet path, if any, that the model gives for a lookup, by the name of a role or of its table."""
    paths = (path for *names, path in _parquet_sources(store, cube) if _fold(lookup) in map(_fold, names))
    return next(paths, None)


def _parquet_sources(store: StoreHandle, cube: str) -> Iterator[tuple[str, str, str]]:
    """The role, table and path of each. Roles that share a table need give its source only once."""
    entry = find_cube(store, cube)
    model = json.loads(entry.model)
    roles = [model["fact"], *model.get("lookups", ()), *model.get("tables", ())]
    paths = {}
    for role in roles:
        source = role.get("source")
        # Only the C library knows where a connection leads.
        path = "connection" not in source and source.get("csv") if isinstance(source, dict) else source
        if path and _tables.is_parquet(path) and not (entry.built and "guard" in role):
            paths[_fold(role.get("table", role["name"]))] = path
    for role in roles if paths else ():
        table = role.get("table", role["name"])
        if _fold(table) in paths:
            yield role["name"], table, paths[_fold(table)]


def _fold(name: str) -> bytes:
    """Names ignore the case of ASCII letters."""
    return name.encode().lower()
