"""Workflows: their definitions, their runs, and the clock that drives them."""

from __future__ import annotations

import contextlib
import json
import logging
import math
import os
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

from . import _tables
from ._errors import Cancelled, Error, ModelError, StoreError
from ._native import ExportedTables, StoreHandle, WorkflowAction, native
from ._progress import Progress
from ._values import StrPath, from_microseconds, to_json, to_microseconds, zone_offset

Spec = Mapping[str, Any] | StrPath
"""A workflow's definition, or the path of one in JSON."""
State = Literal["pending", "running", "done", "failed"]

_NEVER = 2**63 - 1
_RETRY = timedelta(minutes=1)
_READERS: dict[str, Callable[[str], Any]] = {
    "date": date.fromisoformat,
    "timestamp": lambda text: datetime.fromisoformat(text.ljust(26, "0") if "." in text else text),
    "decimal": Decimal,
    "float": float,
}

_log = logging.getLogger("libcube")


@dataclass(frozen=True)
class Task:
    """One task of a run. `target` is the cube, workflow or callback that it names."""

    step: int
    kind: str
    target: str | None
    state: State | Literal["off"]
    job: int | None = None
    run: int | None = None
    error: str | None = None


@dataclass(frozen=True)
class Run:
    """The record of a run, as it was when it was read."""

    id: int
    workflow: str
    due: datetime
    state: State
    error: str | None
    started: datetime
    finished: datetime | None
    variables: dict[str, Any]
    tasks: list[Task]


@dataclass(frozen=True)
class TaskCall:
    """What a callback is given. `run` and `task` are the same if a crash or a failure makes it be called again."""

    name: str
    argument: Any
    variables: dict[str, Any]
    workflow: str
    run: int
    task: int
    due: datetime


Callback = Callable[[TaskCall], Any]


@dataclass
class Host:
    """Makes calls on a store's workflows. Its public methods are what the engine calls back."""

    store: StoreHandle
    callbacks: Mapping[str, Callback]
    progress: Callable[[Progress], object] | None = None
    on_run_end: Callable[[Run], object] | None = None
    stop: threading.Event | None = None
    causes: list[Exception] = field(default_factory=list)

    def __call__(
        self, action: WorkflowAction, name: str = "", *rest: Any, now: datetime | None = None, run: int = 0
    ) -> Any:
        try:
            return native.workflow(self.store, self, action, to_microseconds(now), run, name, *rest)
        except Error as error:
            raise error from next(iter(self.causes), None)

    def zone_offset(self, zone: str, seconds: int) -> int | None:
        with contextlib.suppress(KeyError, ValueError, OSError):
            return zone_offset(zone, seconds)
        return None

    def call(
        self, wants_tables: bool, name: str, argument: str, variables: str, workflow: str, run: int, task: int, due: int
    ) -> ExportedTables | bytes:
        if name not in self.callbacks:
            return f'this host has no callback "{name}"; add it with set_callback, and resume the run'.encode()
        call = TaskCall(
            name, json.loads(argument), _read_variables(variables), workflow, run, task, from_microseconds(due)
        )
        try:
            answer = self.callbacks[name](call)
            return _tables.export(_tables.checked(answer)) if wants_tables else []
        except Exception as cause:
            return self.word(cause)

    def word(self, cause: Exception) -> bytes:
        self.causes.append(cause)
        return f"{type(cause).__name__}: {cause}".encode(errors="backslashreplace")

    def tell_end(self, workflow: str, run: int) -> None:
        if self.on_run_end:
            self.on_run_end(self.runs(workflow, run)[0])

    def tell_step(self, step: str, rows: int, fraction: float, done: bool) -> bool:
        goes_on = not self.progress or self.progress(Progress(step, rows, fraction, done)) is not False
        return goes_on and not (self.stop and self.stop.is_set())

    def runs(self, workflow: str, only: int = 0) -> list[Run]:
        return [
            Run(
                number,
                workflow,
                _aware(due),
                state,
                error,
                _aware(started),
                finished and _aware(finished),
                _read_variables(variables or "{}"),
                [Task(**task) for task in json.loads(tasks)],
            )
            for number, due, state, error, started, finished, variables, tasks in self.rows("runs", workflow, run=only)
        ]

    def rows(self, listing: Literal["workflows", "workflow", "runs"], name: str = "", **choice: Any) -> list[Any]:
        return native.rows(self(listing, name, **choice), 0, None)


class Workflow:
    """One of a store's workflows. Its properties are read afresh each time."""

    def __init__(self, store: StoreHandle, callbacks: Mapping[str, Callback], name: str) -> None:
        self._store = store
        self._callbacks = callbacks
        self.name = name

    def __repr__(self) -> str:
        return f"<libcube.Workflow {self.name!r}>"

    @property
    def enabled(self) -> bool:
        return bool(self._entry()[1])

    @property
    def next(self) -> datetime | None:
        """When it is due. That is in the past if no tick has served it yet."""
        due = self._entry()[2]
        return _aware(due) if due else None

    @property
    def state(self) -> State | Literal["waiting"] | None:
        """That of the latest run, or "waiting" while it is due and the ETL has not ended."""
        state: State | None = self._entry()[3]
        return state

    @property
    def spec(self) -> dict[str, Any]:
        """The definition, with its paths made absolute."""
        return dict(json.loads(self._entry()[4] or "{}"))

    def run(
        self,
        variables: Mapping[str, Any] | None = None,
        *,
        now: datetime | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> Run:
        """Runs it at once, as if it were due at `now`, with these variables overridden. A failure raises."""
        host = Host(self._store, self._callbacks, progress)
        overrides = to_json(_write_variables(variables or {}), ModelError)
        return host.runs(self.name, host("run", self.name, overrides, now=now))[0]

    def resume(self, *, progress: Callable[[Progress], object] | None = None) -> Run:
        """Does the tasks that the latest run left undone."""
        host = Host(self._store, self._callbacks, progress)
        return host.runs(self.name, host("resume", self.name))[0]

    def runs(self) -> list[Run]:
        """Oldest first."""
        return self._host().runs(self.name)

    def alter(self, spec: Spec) -> None:
        """Replaces the definition, and the name if that differs. A run that is under way keeps the old one."""
        text, directory = _write_spec(spec)
        self._host()("alter", self.name, text, directory)
        self.name = json.loads(text)["name"]

    def signal(self) -> None:
        """Says that the ETL has ended. It lets one run go that waits `after` it, at the next tick or later."""
        self._host()("signal", self.name)

    def enable(self) -> None:
        self._host()("enable", self.name)

    def disable(self) -> None:
        """Ticks pass it over. It still runs on request."""
        self._host()("disable", self.name)

    def drop(self) -> None:
        """Removes it with its runs."""
        self._host()("drop", self.name)

    def _host(self) -> Host:
        return Host(self._store, self._callbacks)

    def _entry(self) -> Any:
        return self._host().rows("workflow", self.name)[0]


class Scheduler:
    """The calls of a `Store` that concern workflows."""

    _handle: StoreHandle
    _callbacks: dict[str, Callback]

    def create_workflow(self, spec: Spec, *, exist_ok: bool = False) -> Workflow:
        """A name that is taken is an error, unless `exist_ok` is set and that workflow is the same."""
        text, directory = _write_spec(spec)
        Host(self._handle, {})("create", "", text, directory, exist_ok)
        return Workflow(self._handle, self._callbacks, json.loads(text)["name"])

    def workflow(self, name: str) -> Workflow:
        return Workflow(self._handle, self._callbacks, Workflow(self._handle, {}, name)._entry()[0])

    def workflows(self) -> list[Workflow]:
        """Oldest first."""
        return [Workflow(self._handle, self._callbacks, name) for name, *_ in Host(self._handle, {}).rows("workflows")]

    def set_callback(self, name: str, function: Callback) -> None:
        """Has this handle call `function` for `{"callback": name}`. An exception fails the task.

        For a job with `"from_host": name`, it returns the tables to load.
        """
        self._callbacks[name] = function

    def tick(
        self,
        now: datetime | None = None,
        *,
        on_run_end: Callable[[Run], object] | None = None,
        progress: Callable[[Progress], object] | None = None,
    ) -> datetime | None:
        """Runs what is due at `now`, and returns when to call again. A run that fails is recorded, and not raised."""
        return _tick(Host(self._handle, self._callbacks, progress, on_run_end), now)

    def tick_forever(
        self,
        stop: threading.Event | None = None,
        *,
        on_run_end: Callable[[Run], object] | None = None,
        check_every: float = 1.0,
    ) -> None:
        """Ticks by the clock until `stop` is set. A run that is under way then stays pending, for the next tick.

        Every `check_every` seconds it looks for workflows that anyone has changed or signalled. A tick that fails is
        logged to "libcube", and tried again after a minute.
        """
        stop = stop or threading.Event()
        while not stop.is_set():
            host = Host(self._handle, self._callbacks, None, on_run_end, stop)
            now = datetime.now(timezone.utc)
            seen = _look(host, now)
            try:
                due = _tick(host, now)
            except Cancelled:
                return
            except Error:
                _log.exception("a tick has failed")
                due = now + _RETRY
            # If what was pending has been run, then what looks the same is a new signal.
            was_served = any(enabled and state == "pending" for _, enabled, _, state, _ in seen) and (
                due is None or due > now + _RETRY
            )
            while not was_served and seen == _look(host, now):
                left = (due - datetime.now(timezone.utc)).total_seconds() if due else math.inf
                if left <= 0 or stop.wait(min(left, check_every)):
                    break


def _look(host: Host, now: datetime) -> list[Any]:
    """The workflows. If they cannot be read, it is the tick that says why."""
    with contextlib.suppress(StoreError):
        return host.rows("workflows", now=now)
    return []


def _tick(host: Host, now: datetime | None) -> datetime | None:
    following = host("tick", now=now)
    return None if following == _NEVER else from_microseconds(following)


def _aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=timezone.utc)


def _write_spec(spec: Spec) -> tuple[bytes, bytes]:
    """The JSON, and the directory at which its paths start."""
    if isinstance(spec, Mapping):
        writers = {"when": _write_when, "variables": _write_variables, "steps": _write_tasks}
        return to_json(_rewrite(spec, writers), ModelError), b""
    try:
        return Path(spec).read_bytes(), os.fsencode(os.path.dirname(spec))
    except OSError as cause:
        raise ModelError(f"{spec}: cannot read: {cause.strerror}") from None


def _rewrite(fields: Mapping[str, Any], writers: Mapping[str, Callable[[Any], Any]]) -> dict[str, Any]:
    return {key: writers[key](value) if key in writers else value for key, value in fields.items()}


def _write_when(part: Any) -> Any:
    """Like the next three, it leaves what has the wrong form for the engine to refuse."""
    if isinstance(part, Mapping):
        return {key: _write_when(value) for key, value in part.items()}
    if isinstance(part, list | tuple):
        return [_write_when(item) for item in part]
    if isinstance(part, timedelta):
        return f"{part.days} days" if part == timedelta(part.days) else f"{part / timedelta(minutes=1):.12g} minutes"
    if isinstance(part, timezone):
        return time(tzinfo=part).isoformat().removeprefix("00:00:00")
    return str(part) if isinstance(part, time | tzinfo) else part


def _write_tasks(tasks: Any) -> Any:
    if isinstance(tasks, Mapping):
        return _rewrite(tasks, {"publish": _write_tasks, "variables": _write_variables, "params": _write_values})
    return [_write_tasks(task) for task in tasks] if isinstance(tasks, list | tuple) else tasks


def _write_variables(variables: Any) -> Any:
    if not isinstance(variables, Mapping):
        return variables
    return {name: _write_value(value) for name, value in variables.items()}


def _write_values(values: Any) -> Any:
    return [_write_value(value) for value in values] if isinstance(values, list | tuple) else values


def _write_value(value: Any) -> Any:
    if isinstance(value, date):
        return {"timestamp" if isinstance(value, datetime) else "date": str(value)}
    return {"decimal": f"{value:f}"} if isinstance(value, Decimal) else value


def _read_variables(text: str) -> dict[str, Any]:
    return {name: _read_value(value) for name, value in json.loads(text).items()}


def _read_value(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    [(kind, text)] = value.items()
    with contextlib.suppress(ValueError):  # Python has no year past 9999
        return _READERS[kind](text)
    return text
