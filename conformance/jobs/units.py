"""A work unit: a fixed run of cases, on every backend. Unless time cuts it short, it depends only on the task."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...strategies.steering import Coverage
from ..attribution.bug import Bug
from .backend_set import BackendSet


class Unit(NamedTuple):
    suite: str  # or "sweep"
    op: str
    number: int  # of the operator's units in this suite; in a sweep, of the box
    size: int
    start: int = 0  # in a sweep, the first point of the box


class Task(NamedTuple):
    backends: BackendSet
    unit: Unit
    seed: int
    ops: tuple[str, ...]  # those that chains are drawn from
    bugs: tuple[tuple[Bug, ...], ...]  # for each backend, what the profiles and earlier waves know
    deadline: float | None = None  # of the whole search, by the wall clock
    turns: int = 1  # the units, this one included, among which its job shares the time that is left
    last_deadline: float | None = None  # when even the diagnosis of a failure is cut short
    first_look: bool = False


@dataclass
class UnitResult:
    """What one backend made of a unit."""

    counts: Counter[str] = field(default_factory=Counter)  # by standing
    bugs: list[Bug] = field(default_factory=list)  # those on which it has evidence
    valid_passed: bool = False  # a valid case passed, if only the twin of an invalid one
    excuse: str = ""  # what it said about the first case that it did not run
    ran: list[str] = field(default_factory=list)  # as in `Tally`
    bound_used: dict[str, float] = field(default_factory=dict)  # as in `Tally`


@dataclass
class UnitRun:
    unit: Unit
    results: list[UnitResult]  # for each backend
    digests: bytearray = field(default_factory=bytearray)  # eight bytes for each case; a sweep's are all distinct
    cases: int = 0
    coverage: Coverage = field(default_factory=Coverage)
    complete: bool = False
    fixed: bytearray = field(default_factory=bytearray)  # the digests of the cases that Hypothesis did not generate


def relevant(unit: Unit, bugs: Iterable[Bug]) -> tuple[Bug, ...]:
    """Copies of the bugs that a unit's cases can have."""
    if unit.suite == "invalid":
        return tuple(bug.blank() for bug in bugs if (bug.op, bug.suite) == (unit.op, "invalid"))
    several = unit.suite != "valid"
    return tuple(bug.blank() for bug in bugs if bug.suite != "invalid" and (several or bug.op == unit.op))
