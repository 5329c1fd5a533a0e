"""What a cube must hold after each job, worked out row by row from docs/jobs.md, and put into DuckDB as tables."""

import copy
from collections import Counter
from dataclasses import dataclass, field, replace

import pyarrow as pa
from history_data import ANCIENT_DAY, COLUMNS, COMPUTED, FILTERS, FUTURE, JOINS, to_arrow


class Refused(Exception):
    """The job must fail, and change nothing."""


@dataclass(frozen=True)
class Fact:
    loaded: dict
    """The source's row."""
    row: dict
    """The same, with its adjustments."""
    partition: object = None
    kept: dict = field(default_factory=dict)
    """For each as_loaded lookup that has matched, the place of that row in `Ledger.versions`."""


def within(value, start, end):
    """A NULL lies only in the range that is open on both sides."""
    if value is None:
        return start is None and end is None
    return (start is None or start <= value) and (end is None or value < end)


def identity(row):
    return tuple(row.values())


class Ledger:
    """Each job is a method, which may leave the ledger half changed if it raises: call it on a `copy`."""

    def __init__(self, shape):
        self.shape = shape
        self.facts = []
        self.versions = {name: [] for name in JOINS}
        """Every row that a lookup has ever had."""
        self.current = {name: {} for name in JOINS}
        """From a lookup's key to a place in `versions`."""
        self.deleted = []
        self.batches = {}
        self.rows_of_file = {}
        self.mark = None

    def copy(self):
        twin = copy.copy(self)
        twin.facts, twin.deleted = list(self.facts), list(self.deleted)
        twin.batches, twin.rows_of_file = dict(self.batches), dict(self.rows_of_file)
        twin.versions = {name: list(rows) for name, rows in self.versions.items()}
        twin.current = {name: dict(places) for name, places in self.current.items()}
        return twin

    def key(self, row):
        return tuple(row[column] for column in self.shape.key)

    def build(self, rows, lookups):
        had_facts = bool(self.facts)
        self.purge()
        self.current = {name: {} for name in JOINS}
        self._update_lookups(lookups)
        self._load(self._arrivals(rows))
        self._advance_mark(rows)
        if had_facts and not self.facts:
            raise Refused

    def append(self, rows, lookups, batch_id=None):
        if not self._is_known(batch_id, rows):
            self._update_lookups(lookups)
            self._load(self._arrivals(rows))

    def refresh(self, start, end, rows, lookups):
        if not self.shape.partition:
            raise Refused
        self._update_lookups(lookups)
        inside = [row for row in rows if within(self._arrive(row).partition, start, end)]
        outside = [fact for fact in self.facts if not within(self._place_in_time(fact), start, end)]
        arrivals = self._arrivals(inside)
        if len(outside) < len(self.facts) and not any(map(self._is_admitted, arrivals)):
            raise Refused
        self.facts = outside
        self._load(arrivals)

    def update(self, rows, lookups, since=None):
        shape = self.shape
        if not (shape.key or shape.watermark) or (since is not None and not (shape.key and shape.watermark)):
            raise Refused
        self._update_lookups(lookups)
        mark = self.mark if since is None else since
        arrivals = self._arrivals([row for row in rows if mark is None or row[shape.watermark] >= mark])
        stored = {self.key(fact.row) for fact in self.facts} if shape.key else ()
        deleted = [fact for fact in self.deleted if not (shape.key and self.key(fact.row) in stored)]
        known = Counter(identity(fact.loaded) for fact in self.facts + deleted)
        fresh = []
        for fact in arrivals:
            known[identity(fact.loaded)] -= 1
            if known[identity(fact.loaded)] < 0 and not (shape.key and self._fill(fact.loaded)):
                fresh.append(fact)
        self._load(fresh)
        self._advance_mark(rows)

    def update_by_files(self, files, lookups):
        """`files` has the rows of each file. A file keeps its place in the list, and only grows."""
        # Facts that all came as tables may be in any file, and so may the deleted ones.
        if self.facts and self.deleted and not self.rows_of_file:
            raise Refused
        self._update_lookups(lookups)
        for place, rows in enumerate(files):
            self._load(self._arrivals(rows[self.rows_of_file.get(place, 0) :]))
            self.rows_of_file[place] = len(rows)

    def adjust(self, rows, batch_id=None):
        if not self.shape.key:
            raise Refused
        if self._is_known(batch_id, rows):
            return
        places = {self.key(fact.row): place for place, fact in enumerate(self.facts)}
        for amounts in rows:
            if (place := places.get(self.key(amounts))) is None:
                raise Refused
            row = dict(self.facts[place].row)
            for column in amounts.keys() - self.shape.key:
                row[column] = None if None in (row[column], amounts[column]) else row[column] + amounts[column]
            self.facts[place] = replace(self.facts[place], row=row)

    def delete(self, oracle, condition, parameters):
        self.teach(oracle)
        found = oracle.connection.execute(f"SELECT place FROM every_fact WHERE {condition}", parameters).fetchall()
        places = {place for (place,) in found}
        self.deleted += [self.facts[place] for place in places]
        self.facts = [fact for place, fact in enumerate(self.facts) if place not in places]

    def reload(self, name, rows):
        if not rows:
            raise Refused
        self.current[name] = {}
        self._update_lookups({name: rows})

    def purge(self):
        self.facts, self.deleted, self.batches, self.rows_of_file, self.mark = [], [], {}, {}, None

    def alter(self, shape, unfilled=()):
        """The facts with an id in `unfilled` were not in the source that gave the notes."""

        def follow(fact):
            blank = {"note": None} if fact.row["id"] in unfilled else {}
            kept = {name: place for name, place in fact.kept.items() if name in shape.as_loaded}
            return Fact(fact.loaded | blank, fact.row | blank, fact.partition, kept)

        self.shape = shape
        self.facts = [replace(fact, kept=self._join(fact)[1]) for fact in map(follow, self.facts)]

    def teach(self, oracle):
        """Makes a table of each lookup, and `sales`. `every_fact` has the facts that inner lookups hide too."""
        database = oracle.connection
        facts = to_arrow("orders", [fact.row for fact in self.facts])
        facts = facts.append_column("place", pa.array(range(len(self.facts)), pa.int64()))
        selected, joins = ["orders.*"], []
        for name, (parent, foreign_key) in JOINS.items():
            versions = self.versions[name]
            database.register(name, to_arrow(name, [versions[place] for place in self.current[name].values()]))
            selected += [f"{name}.* EXCLUDE (id{', place' * (name in self.shape.as_loaded)})"]
            selected += [f"{name}.id IS NOT NULL AS has_{name}"]
            if name in self.shape.as_loaded:
                facts = facts.append_column(
                    f"kept_{name}", pa.array([f.kept.get(name) for f in self.facts], pa.int64())
                )
                numbered = to_arrow(name, versions).append_column("place", pa.array(range(len(versions)), pa.int64()))
                database.register(f"{name}_versions", numbered)
                joins.append(f"LEFT JOIN {name}_versions AS {name} ON kept_{name} = {name}.place")
            else:
                joins.append(f"LEFT JOIN {name} ON {parent}.{foreign_key} = {name}.id")
        widened = [
            f"{name}::{kind} AS {name}" for name, kind in self.shape.types.items() if kind != COLUMNS["orders"][name]
        ]
        replaced = f"REPLACE ({', '.join(widened)})" if widened else ""
        database.register("loaded", facts)
        database.execute(f"CREATE OR REPLACE VIEW orders AS SELECT * {replaced} FROM loaded")
        selected += [f"{sql} AS {name}" for name, sql in COMPUTED.items()]
        shown = " AND ".join(["true", *(f"has_{name}" for name in self.shape.inner)])
        database.execute(
            f"CREATE OR REPLACE TABLE every_fact AS SELECT {', '.join(selected)} FROM orders {' '.join(joins)};"
            f"CREATE OR REPLACE VIEW sales AS FROM every_fact WHERE {shown}"
        )

    def _fill(self, row):
        """Whether a fact differs from the row only by the note that it lacks, which it then gets."""
        unfilled = row | {"note": None}
        for place, fact in enumerate(self.facts):
            if fact.loaded == unfilled:
                self.facts[place] = replace(fact, loaded=row, row=fact.row | {"note": row["note"]})
                return True
        return False

    def _is_known(self, batch_id, rows):
        if batch_id is None:
            return False
        if batch_id not in self.batches:
            self.batches[batch_id] = rows
            return False
        if self.batches[batch_id] != rows:
            raise Refused
        return True

    def _update_lookups(self, lookups):
        for name, rows in lookups.items():
            if len({row["id"] for row in rows}) < len(rows):
                raise Refused
            for row in rows:
                self.current[name][row["id"]] = len(self.versions[name])
                self.versions[name].append(row)
        if lookups and self.shape.as_loaded:
            self.facts = [replace(fact, kept=self._join(fact)[1]) for fact in self.facts]

    def _join(self, fact):
        """The fact with its lookups' attributes, and the lookup rows that it keeps from now on."""
        flat, kept = dict(fact.row), dict(fact.kept)
        for name, (_, foreign_key) in JOINS.items():
            place = kept.get(name, self.current[name].get(flat[foreign_key]))
            if place is not None and name in self.shape.as_loaded:
                kept[name] = place
            flat = (dict.fromkeys(COLUMNS[name]) if place is None else self.versions[name][place]) | flat
        return flat, kept

    def _place_in_time(self, fact):
        """For `refresh`, a fact that was loaded with no partition value takes the one that its lookups give now."""
        return self.shape.partition_value(self._join(fact)[0]) if fact.partition is None else fact.partition

    def _arrive(self, row):
        flat, kept = self._join(Fact(row, row))
        return Fact(row, row, self.shape.partition_value(flat), kept)

    def _arrivals(self, rows):
        """Of several rows with one key, only the one with the greatest watermark arrives."""
        if not self.shape.key:
            return [self._arrive(row) for row in rows]
        rivals = {}
        for row in rows:
            rivals.setdefault(self.key(row), []).append(row)
        arrivals = []
        for group in rivals.values():
            best, *others = sorted(group, key=self._watermark, reverse=True)
            if None in self.key(best) or (others and self._watermark(others[0]) == self._watermark(best)):
                raise Refused
            arrivals.append(self._arrive(best))
        return arrivals

    def _watermark(self, row):
        return row[self.shape.watermark] if self.shape.watermark else 0

    def _is_admitted(self, fact):
        is_early = fact.partition is not None and not within(fact.partition, self.shape.start, None)
        return not is_early and FILTERS[self.shape.filter](self._join(fact)[0])

    def _has_expired(self, fact):
        return self.shape.retention and fact.partition is not None and fact.partition.year <= ANCIENT_DAY.year

    def _load(self, arrivals):
        if self.shape.key:
            stored = {self.key(fact.row): self._watermark(fact.row) for fact in self.facts}
            arrivals = [
                fact
                for fact in arrivals
                if self.key(fact.row) not in stored or stored[self.key(fact.row)] <= self._watermark(fact.row)
            ]
            replaced = {self.key(fact.row) for fact in arrivals}
            self.facts = [fact for fact in self.facts if self.key(fact.row) not in replaced]
        self.facts += [fact for fact in arrivals if self._is_admitted(fact) and not self._has_expired(fact)]

    def _advance_mark(self, rows):
        if self.shape.watermark:
            seen = [self.mark, *(row[self.shape.watermark] for row in rows)]
            self.mark = max((value for value in seen if value not in (None, FUTURE)), default=None)
