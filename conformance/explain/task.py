"""Explaining the failures of one operator, or of all chains, as a job's task. It takes and gives plain values."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from math import inf
from typing import NamedTuple

from ...model import Case
from ...strategies.restriction import Restriction
from ..execute.assessment import Judged, Result
from ..execute.backend_set import BackendSet, subjects
from ..execute.interrupts import interruptible, requested
from ..execute.outcome import Grade
from ..execute.rows import Given, Row
from ..gate.answers import Answers
from ..gate.entries import Entries, Entry
from ..gate.scoreboard import Failure
from ..results import Finding
from .bug import Bug, Counterexample, finding_of
from .experiments import Experiments
from .triage import Triage


class Task(NamedTuple):
    name: str  # of the backend
    known: Sequence[Entry]
    failures: Sequence[Failure]
    answers: Mapping[tuple[str, str], Answers]
    restrictions: frozenset[Restriction] = frozenset()
    shrinks: bool = True
    backends: BackendSet | None = None  # None: the backend cannot be asked
    position: int = 0
    keeps_cases: bool = False  # a finding is shown by a stored case as it is
    deadline: float = inf

    @property
    def urgency(self) -> tuple[bool, int]:
        """Wrong answers and crashes come first, so that a time limit cuts only the rest."""
        grades = {row.grade for row, _ in self.failures if row.traits.suite != "invalid"}
        return grades.isdisjoint({Grade.WRONG, Grade.CRASHED}), -len(self.failures)


class FindingWithCase(NamedTuple):
    """A finding, with what goes into its folder."""

    finding: Finding
    case: Case
    result: Result


class Explanation(NamedTuple):
    # Each failure, with its place in `Task.known` or in `new`.
    rows: list[tuple[Failure, int | None, int | None]]
    new: list[FindingWithCase]
    known: dict[int, FindingWithCase]
    excused: list[str]  # as in `Triage`
    unfinished: int  # findings that time or an interrupt left as they were found


def explain(task: Task) -> Explanation:
    subject = subjects(task.backends)[task.position] if task.backends and not requested() else None
    experiments = Experiments(subject, task.restrictions, task.deadline) if subject else None
    triage = Triage(Entries(task.known), task.answers, experiments, shrinks=task.shrinks)
    with suppress(KeyboardInterrupt), interruptible() if experiments else nullcontext():
        triage.explain(task.failures)
        if not task.keeps_cases:
            triage.finish()
    if len(triage.attributions) < len(task.failures):  # it was interrupted between two experiments
        return explain(task._replace(backends=None))
    places = {each: place for own in (task.known, triage.bugs) for place, each in enumerate(own)}
    rows = [
        (Failure(row, was), places[to] if isinstance(to, Entry) else None, places[to] if isinstance(to, Bug) else None)
        for row, was, to in triage.attributions
    ]
    firsts = {to: row for row, _, to in reversed(triage.attributions) if isinstance(to, Entry) and not to.limit}
    known = {
        places[entry]: _with_case(finding_of(task.name, entry, example), example)
        for entry, row in firsts.items()
        if row.grade.is_failure and (example := _example(row, experiments))
    }
    new = [_new(task, bug, experiments) for bug in triage.bugs]
    return Explanation(rows, new, known, triage.excused, triage.unconfirmed if task.backends else 0)


def _example(row: Row, experiments: Experiments | None) -> Counterexample:
    """A row keeps no outputs, so a wrong answer is asked for again."""
    trial = row.source.load()
    with suppress(KeyboardInterrupt), interruptible():
        again = experiments.run(trial) if experiments and not row.outcome.is_slow else None
        if again and again.grade == row.grade:
            return Counterexample(trial, again)
    return Counterexample(trial, row.result)


def _new(task: Task, bug: Bug, experiments: Experiments | None) -> FindingWithCase:
    if task.keeps_cases and (
        given := [row for row, _ in bug.failures if isinstance(row.source, Given) and row.grade.is_failure]
    ):
        bug.example = _example(min(given, key=lambda row: row.size), experiments)
    trial, opinions = Judged.of(bug.example.trial.case), dict[str, str]()
    with suppress(KeyboardInterrupt), interruptible():
        for other in subjects(task.backends) if task.backends else ():
            if other.name != task.name and other.offers(trial):
                opinions[other.name] = other.run([trial], full_timeout=True)[0].outcome.kind
    return _with_case(replace(bug.finding(task.name), opinions=opinions), bug.example)


def _with_case(finding: Finding, example: Counterexample) -> FindingWithCase:
    return FindingWithCase(finding, example.trial.case, example.result)
