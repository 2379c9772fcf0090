"""A work unit: a fixed run of cases, on every backend. Its outcome depends on nothing but the task."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...strategies.steering import Coverage
from ..triage.ledger import Cause, Sighting
from .bench import Bench


class Unit(NamedTuple):
    suite: str  # or "sweep"
    op: str
    number: int  # of the operator's units in this suite; in a sweep, of the box
    size: int
    start: int = 0  # in a sweep, the first point of the box


class Task(NamedTuple):
    bench: Bench
    unit: Unit
    seed: int
    ops: tuple[str, ...]
    causes: tuple[tuple[Cause, ...], ...]  # for each backend, what earlier waves and the profiles know
    deadline: float | None = None  # by the wall clock


@dataclass
class Share:
    """What one backend made of a unit."""

    counts: Counter[str] = field(default_factory=Counter)  # by standing, and "unconfirmed"
    sightings: list[Sighting] = field(default_factory=list)
    excuse: str = ""  # what it said about the first case that it did not run


@dataclass
class Outcome:
    unit: Unit
    shares: list[Share]
    digests: bytearray = field(default_factory=bytearray)  # eight bytes for each case; a sweep's are all distinct
    cases: int = 0
    coverage: Coverage = field(default_factory=Coverage)
    complete: bool = False


def relevant(unit: Unit, causes: list[Cause]) -> tuple[Cause, ...]:
    """The causes that a unit's cases can have."""
    if unit.suite in ("chain", "gradient"):
        return tuple(cause for cause in causes if cause.suite != "invalid")
    return tuple(cause for cause in causes if cause.op == unit.op and cause.suite in ("valid", unit.suite))


def is_late(task: Task) -> bool:
    return task.deadline is not None and time.time() > task.deadline
