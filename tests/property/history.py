"""Draws the jobs of a history. Each is a call on the cube, with the same change to the ledger."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta

import pyarrow.csv
from history_data import DAYS, JOINS, draw_amounts, draw_lookup, draw_order, to_arrow

CONDITIONS = [
    ("shop = ?", ["north"]),
    ("shop IS NULL OR units > ?", [17]),
    ("brand = ?", ["b1"]),
    ("country IS NULL AND units < ?", [4]),
    ("net > ?", [900]),
    ("day >= ? AND day < ?", [date(2020, 2, 1), date(2020, 3, 1)]),
    ("the_date < ?", [date(2020, 1, 20)]),
    ("weight < ?", [-1.0]),
]


@dataclass
class Change:
    title: str
    call: Callable
    """Takes the cube, `tables` and any options."""
    expect: Callable
    """Takes the ledger."""
    tables: dict = field(default_factory=dict)
    """The rows, if any, are under "orders"."""


class History:
    """Keeps a source table that grows and is edited, as the system that a cube follows does."""

    def __init__(self, random, shape, oracle, folder, bulk):
        self.random, self.shape, self.oracle, self.bulk = random, shape, oracle, bulk
        self.sizes = [bulk]
        self.source = []
        self.last_id = 0
        self.version = 10
        self.today = 0
        self.batches = []
        self.folder = folder
        self.files = []
        """The rows of each CSV file, for a model that `update` can follow only by files."""

    def draw_first(self):
        kinds = [self.build, self.build, self.append, self.update, *([self.refresh] if self.shape.partition else [])]
        return self.random.choice(kinds)(None, self._all_lookups())

    def draw(self, ledger):
        self.sizes = [0, 1, 5, 20, self.bulk]
        self.today = (self.today + self.random.randrange(7)) % DAYS
        self.version += self.random.randrange(2)
        weights = {
            self.append: 7,
            self.update: 5,
            self.refresh: 3 if self.shape.partition else 0.2,
            self.adjust: 4 if self.shape.key and ledger.facts else 0,
            self.delete: 2,
            self.reload: 2,
            self.merge: 1.5,
            self.vacuum: 1,
            self.build: 0.5,
            self.purge: 0.3,
        }
        return self.random.choices(list(weights), list(weights.values()))[0](ledger, self._some_lookups())

    def build(self, _, __):
        rows, lookups = self._evolve_source(), self._all_lookups()
        return Change(
            "build",
            lambda cube, tables, **options: cube.build(tables, **options),
            lambda ledger: ledger.build(rows, lookups),
            self._tables(rows, lookups),
        )

    def append(self, ledger, lookups):
        random = self.random
        rows = self._new_rows()
        if ledger and ledger.facts:
            known = random.sample(ledger.facts, min(len(ledger.facts), random.choice([0, 1, 3, 30])))
            rows += [self._revised(fact.row, random.randint(-3, 1)) for fact in known]
        if rows and random.random() < 0.15:
            rows.append(self._revised(rows[0], random.randint(-1, 1)))
        if ledger and random.random() < 0.02:
            rows.append(self._order(None))
        batch_id, rows = self._batch("append", rows)
        return Change(
            f"append, {batch_id=}",
            lambda cube, tables, **options: cube.append(tables, batch_id, **options),
            lambda ledger: ledger.append(rows, lookups, batch_id),
            self._tables(rows, lookups),
        )

    def update(self, _, lookups):
        if not (self.shape.key or self.shape.watermark):
            return self._update_by_files(lookups)
        rows, since = self._evolve_source(), None
        if self.shape.watermark and self.random.random() < 0.15:
            since = {"version": 3, "modified": datetime(2021, 1, 1) + timedelta(minutes=3)}[self.shape.watermark]
        return Change(
            f"update, {since=}",
            lambda cube, tables, **options: cube.update(tables, since, **options),
            lambda ledger: ledger.update(rows, lookups, since),
            self._tables(rows, lookups),
        )

    def refresh(self, _, lookups):
        random = self.random
        first = random.choice([0, 31, 60, random.randrange(DAYS)])
        offsets = first, first + random.choice([1, 10, 29, 31, 200])
        start, end = (self.shape.bound(offset) if self.shape.partition else offset for offset in offsets)
        start, end = random.choice([(start, end)] * 4 + [(None, end), (start, None)])
        rows = self._evolve_source()
        return Change(
            f"refresh {start} to {end}",
            lambda cube, tables, **options: cube.refresh(start, end, tables, **options),
            lambda ledger: ledger.refresh(start, end, rows, lookups),
            self._tables(rows, lookups),
        )

    def adjust(self, ledger, _):
        random = self.random
        columns = [*self.shape.key, *random.choice([["units"], ["price"], ["price", "units"]])]
        targets = [fact.row for fact in random.choices(ledger.facts, k=random.choice([1, 4, 40]))]
        if random.random() < 0.08:
            targets.append(self._order(-1))
        rows = [{column: row[column] for column in columns} for row in (r | draw_amounts(random) for r in targets)]
        batch_id, rows = self._batch("adjust", rows)
        return Change(
            f"adjust, {batch_id=}",
            lambda cube, tables, **options: cube.adjust(tables["orders"], batch_id, **options),
            lambda ledger: ledger.adjust(rows, batch_id),
            {"orders": to_arrow("orders", rows).select(list(rows[0]))},
        )

    def delete(self, _, __):
        condition, parameters = self.random.choice(CONDITIONS)
        return Change(
            f"delete {condition}",
            lambda cube, _, **options: cube.delete(condition, parameters, **options),
            lambda ledger: ledger.delete(self.oracle, condition, parameters),
        )

    def reload(self, _, __):
        name = self.random.choice(list(JOINS))
        rows = draw_lookup(self.random, name, 0.8)
        rows = self.random.choice([rows] * 10 + [[], [*rows, rows[0]]])
        return Change(
            f"reload {name}",
            lambda cube, _, **options: cube.reload(name, to_arrow(name, rows), **options),
            lambda ledger: ledger.reload(name, rows),
        )

    def merge(self, _, __):
        ranged = self.shape.partition and self.random.random() < 0.5
        bounds = [self.shape.bound(offset) for offset in (0, 60)] if ranged else []
        return Change(f"merge {bounds}", lambda cube, _, **options: cube.merge(*bounds, **options), lambda _: None)

    def vacuum(self, _, __):
        return Change("vacuum", lambda cube, _, **options: cube.vacuum(**options), lambda _: None)

    def purge(self, _, __):
        return Change("purge", lambda cube, _, **options: cube.purge(**options), lambda ledger: ledger.purge())

    def _update_by_files(self, lookups):
        """A file is added or grows, and each gets a new name."""
        rows = [self._order(self._next_id()), *self._new_rows()]
        if self.files and self.random.random() < 0.5:
            self.random.choice(self.files).extend(rows)
        else:
            self.files.append(rows)
        files = [list(file) for file in self.files]
        folder = self.folder / str(self.last_id)
        folder.mkdir()
        for name, file in zip(self.random.sample(range(1000), len(files)), files, strict=True):
            pyarrow.csv.write_csv(to_arrow("orders", file), folder / f"{name}.csv")
        return Change(
            f"update from {folder}",
            lambda cube, tables, **options: cube.update({"orders": folder / "*.csv", **tables}, **options),
            lambda ledger: ledger.update_by_files(files, lookups),
            {name: to_arrow(name, rows) for name, rows in lookups.items()},
        )

    def _next_id(self):
        self.last_id += 1
        return self.last_id

    def _order(self, order_id, lateness=0):
        return draw_order(self.random, order_id, self.version - lateness, self.today)

    def _new_rows(self):
        count = self.random.choice(self.sizes)
        return [self._order(self._next_id(), self.random.choice([0, 0, 0, 1, 5])) for _ in range(count)]

    def _revised(self, row, versions_on):
        return self._order(row["id"], -versions_on) | {"line": row["line"]}

    def _evolve_source(self):
        """Under a key some rows are edited. Without one some are repeated, which makes them further facts."""
        for place in self.random.sample(range(len(self.source)), min(len(self.source), self.random.choice([0, 2, 9]))):
            if self.shape.key:
                self.source[place] = self._revised(self.source[place], 0)
            else:
                self.source.append(self.source[place])
        self.source += self._new_rows()
        return list(self.source)

    def _batch(self, kind, rows):
        """No id, a new one, or a known one with the same rows or with these."""
        draw = self.random.random()
        earlier = [(batch_id, rows) for other, batch_id, rows in self.batches if other == kind]
        if draw < 0.1 and earlier:
            return self.random.choice(earlier)
        if draw < 0.15 and self.batches:
            return self.random.choice(self.batches)[1], rows
        if draw < 0.5:
            self.batches.append((kind, f"batch {len(self.batches)}", rows))
            return self.batches[-1][1:]
        return None, rows

    def _all_lookups(self):
        return {name: draw_lookup(self.random, name, 0.8) for name in JOINS}

    def _some_lookups(self):
        return {name: draw_lookup(self.random, name, 0.3) for name in JOINS if self.random.random() < 0.15}

    def _tables(self, rows, lookups):
        return {name: to_arrow(name, each) for name, each in {"orders": rows, **lookups}.items()}
