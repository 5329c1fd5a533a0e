"""Timing, checking answers, and what a benchmark reports."""

import statistics
import time
from dataclasses import dataclass

import pyarrow as pa

NEAR_FLOOR = 1.3
BOUND = "the bound"
"""In place of a peer, for a count that must not pass a fixed number."""


@dataclass
class Outcome:
    name: str
    ours: float
    theirs: float
    peer: str
    bar: float
    unit: str = "ms"
    floor: float | None = None
    """The time to read the input and write the output, and do nothing else."""

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def is_met(self):
        return self.ratio >= self.bar or (self.floor is not None and self.ours <= NEAR_FLOOR * self.floor)


def milliseconds(work):
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def race(contenders, seconds=1.0):
    """The median time of each. They take turns, so that a noisy moment costs them alike."""
    times = {name: [] for name in contenders}
    for work in contenders.values():
        work()
    start = time.perf_counter()
    for turn in range(200):
        if turn >= 3 and time.perf_counter() - start > seconds:
            break
        for name, work in contenders.items():
            times[name] += [milliseconds(work) for _ in range(2)][1:]
    return {name: statistics.median(each) for name, each in times.items()}


def against_fastest(name, ours, peers, bar, floor=None):
    times = race({"libcube": ours, **peers, **({"floor": floor} if floor else {})})
    peer = min(peers, key=times.get)
    return Outcome(name, times["libcube"], times[peer], peer, bar, floor=times.get("floor"))


def check(db, answer, sql):
    """Stops unless the answer has DuckDB's rows. Floats are compared by their sums."""
    answer = pa.table(answer)
    exact = [f'"{field.name}"::VARCHAR' for field in answer.schema if not pa.types.is_floating(field.type)]
    sums = [f'sum("{field.name}")::DOUBLE' for field in answer.schema if pa.types.is_floating(field.type)]
    digest = ", ".join(["count(*)", f"sum(hash({', '.join(['0', *exact])}))", *sums])
    db.register("answer", answer)
    got, want = (db.execute(f"SELECT {digest} FROM {rows}").fetchall()[0] for rows in ("answer", f"({sql})"))
    if got[:2] != want[:2] or any(abs(a - b) > 1e-9 * abs(b) for a, b in zip(got[2:], want[2:], strict=True)):
        raise SystemExit(f"wrong answer to {sql}: {got}, and DuckDB has {want}")
