"""A cube, and the records that describe it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal

from ._advice import Advice, advise
from ._catalog import find_cube
from ._history import Moment, Shape, list_shapes
from ._job import Job, Runner, Value, spell
from ._native import Params, Row, StoreHandle, native
from ._picture import Picture
from ._progress import ProgressOption
from ._tables import Connections, Table, Tables
from ._values import StrPath, model_source


@dataclass(frozen=True)
class Segment:
    """The rows in a half-open range of the partition column. Rows with no such value have no range."""

    start: date | int | None
    end: date | int | None
    rows: int
    bytes: int


@dataclass(frozen=True)
class Cuboid:
    """A stored aggregate, summed over the segments."""

    dimensions: list[str]
    cells: int
    bytes: int
    hits: int
    """The runs in the store's history that it served."""


class Cube:
    """One cube in a store. Get it from `Store.create_cube` or `Store.cube`.

    Each method that returns a `Job` runs it to its end. It takes effect whole or not at all, and Ctrl-C stops it.

    - A table in `tables` stands in for the model's source of that name.
    - `materialise` copies the sources into the store first, so that the job sees the same rows if it is resumed.
    - `add_recommended` makes a load also add the cuboids that `advise` would recommend.
    - `progress` is called with a `Progress` after each step, and cancels the job by returning False. Left out, a
      terminal or a notebook shows a bar; True always shows one, and False never does.
    """

    def __init__(self, store: StoreHandle, name: str) -> None:
        self._store = store
        self._runner = Runner(store, name)
        self.name = name

    def __repr__(self) -> str:
        return f"<libcube.Cube {self.name!r}>"

    @property
    def model(self) -> dict[str, Any]:
        """The model as it is stored, with absolute paths."""
        model: dict[str, Any] = json.loads(find_cube(self._store, self.name).model)
        return model

    @property
    def enabled(self) -> bool:
        """False from `disable` until `enable`."""
        return find_cube(self._store, self.name).enabled

    def build(
        self,
        tables: Tables | None = None,
        *,
        connections: Connections | None = None,
        materialise: bool = False,
        add_recommended: bool = False,
        progress: ProgressOption = None,
    ) -> Job:
        """Loads everything afresh."""
        return self._load("build", tables, connections, materialise, add_recommended, progress)

    def refresh(
        self,
        start: Value | None = None,
        end: Value | None = None,
        tables: Tables | None = None,
        *,
        connections: Connections | None = None,
        materialise: bool = False,
        add_recommended: bool = False,
        progress: ProgressOption = None,
    ) -> Job:
        """Replaces the rows in a half-open range of the partition column with the source's rows in it."""
        bounds = spell("start", start), spell("end", end)
        return self._load("refresh", tables, connections, materialise, add_recommended, progress, *bounds)

    def append(
        self,
        tables: Tables | None = None,
        batch_id: Value | None = None,
        *,
        connections: Connections | None = None,
        materialise: bool = False,
        add_recommended: bool = False,
        progress: ProgressOption = None,
    ) -> Job:
        """Adds rows. A `batch_id` that was loaded before does nothing, or is an error if its rows differ."""
        return self._load(
            "append", tables, connections, materialise, add_recommended, progress, spell("batch_id", batch_id)
        )

    def update(
        self,
        tables: Tables | None = None,
        since: Value | None = None,
        *,
        connections: Connections | None = None,
        materialise: bool = False,
        add_recommended: bool = False,
        progress: ProgressOption = None,
    ) -> Job:
        """Loads what is new in the source. `since` sets the watermark back for this run."""
        return self._load("update", tables, connections, materialise, add_recommended, progress, spell("since", since))

    def adjust(
        self, rows: Table, batch_id: Value | None = None, *, materialise: bool = False, progress: ProgressOption = None
    ) -> Job:
        """Takes a table of keys and amounts, and adds the amounts to the adjustable columns."""
        batch = spell("batch_id", batch_id)
        return self._runner.run("adjust", progress, batch, tables={"rows": rows}, materialise=materialise)

    def delete(self, where: str, params: Params = None, *, progress: ProgressOption = None) -> Job:
        """Removes the facts that meet a SQL condition, with one value in `params` for each `?`."""
        return self._runner.run("delete", progress, _text("where", where), params=params)

    def reload(
        self,
        lookup: str,
        table: Table | None = None,
        *,
        connections: Connections | None = None,
        materialise: bool = False,
        progress: ProgressOption = None,
    ) -> Job:
        """Replaces one lookup with `table`, or else with its source in the model."""
        name = _text("lookup", lookup)
        tables = None if table is None else {name: table}
        return self._runner.run(
            "reload", progress, name, tables=tables, connections=connections, materialise=materialise
        )

    def merge(self, start: Value | None = None, end: Value | None = None, *, progress: ProgressOption = None) -> Job:
        """Merges the segments that lie within a half-open range. It reads no source."""
        return self._runner.run("merge", progress, spell("start", start), spell("end", end))

    def vacuum(self, *, progress: ProgressOption = None) -> Job:
        """Rewrites the segments that hold deleted or replaced rows, so that their bytes are gone."""
        return self._runner.run("vacuum", progress)

    def purge(self, *, progress: ProgressOption = None) -> Job:
        """Removes every fact, and forgets the batch ids, the files and the watermark. The lookups stay."""
        return self._runner.run("purge", progress)

    def alter(
        self,
        model: Mapping[str, Any] | StrPath,
        tables: Tables | None = None,
        *,
        dry_run: bool = False,
        rebuild: bool = False,
        connections: Connections | None = None,
        progress: ProgressOption = None,
    ) -> Job:
        """Changes the model, and builds only what is missing. Queries go on meanwhile.

        A source is read only for a new lookup or a new column, unless `rebuild` loads everything afresh. With
        `dry_run` nothing changes, and the job's summary says what would be done.
        """
        text = native.read_model(*model_source(model))
        return self._runner.run(
            "alter", progress, text, tables=tables, connections=connections, dry_run=dry_run, rebuild=rebuild
        )

    def advise(
        self,
        queries: Iterable[str] | str | None = None,
        budget: int | None = None,
        since: Moment | None = None,
        *,
        until: Moment | None = None,
        user: str | None = None,
        min_seconds: float = 0,
        history: bool = True,
    ) -> Advice:
        """Recommends cuboids, dimensions and measures, within `budget` bytes. Nothing changes until it is applied.

        It goes by the history, filtered as in `history`, and by the further `queries`, which are not run.
        """
        return advise(self._store, self, queries or (), budget, history, since, until, user, min_seconds)

    def enable(self) -> None:
        """Lets a disabled cube answer again, if it has a segment."""
        native.perform(self._store, "enable", self.name.encode())

    def disable(self) -> None:
        """Makes the cube refuse queries. Jobs still run."""
        native.perform(self._store, "disable", self.name.encode())

    def clone(self, name: str) -> Cube:
        """Adds a cube with this one's model and no data."""
        native.perform(self._store, "clone", self.name.encode(), name)
        return Cube(self._store, name)

    def drop(self) -> None:
        """Removes the cube with its files and its jobs. It is refused while a job is pending, running or failed."""
        native.perform(self._store, "drop", self.name.encode())

    def segments(self) -> list[Segment]:
        """In order of their start."""
        return [Segment(*row) for row in self._list("segments")]

    def cuboids(self) -> list[Cuboid]:
        return [Cuboid(json.loads(dimensions), *counts) for dimensions, *counts in self._list("cuboids")]

    def describe(self, picture: Literal["star", "segments", "lattice"] | None = None) -> Picture:
        """One picture of the cube, or by default all three."""
        return Picture(native.rows(native.describe(self._store, self.name, picture), 0, None)[0][0])

    def _repr_svg_(self) -> str:
        return str(self.describe())

    _repr_html_ = _repr_svg_

    def history(
        self,
        since: Moment | None = None,
        until: Moment | None = None,
        *,
        user: str | None = None,
        min_seconds: float = 0,
    ) -> list[Shape]:
        """The shapes of its queries, those that took the most time first. `min_seconds` is of a run, on average."""
        return list_shapes(self._store, self.name, since, until, user, min_seconds)

    def clear_history(self) -> None:
        native.control_history(self._store, "clear", self.name)

    def jobs(self) -> list[Job]:
        """Oldest first."""
        return self._runner.records(native.listing(self._store, "jobs", self.name))

    def _load(
        self,
        kind: str,
        tables: Tables | None,
        connections: Connections | None,
        materialise: bool,
        add_recommended: bool,
        progress: ProgressOption,
        *texts: str | None,
    ) -> Job:
        return self._runner.run(
            kind,
            progress,
            *texts,
            tables=tables,
            connections=connections,
            materialise=materialise,
            add_recommended=add_recommended,
        )

    def _list(self, listing: Literal["segments", "cuboids"]) -> list[Row]:
        return native.rows(native.listing(self._store, listing, self.name), 0, None)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not a {type(value).__name__}")
    return value
