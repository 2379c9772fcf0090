"""The functions that a pool runs. They take and give plain values, and touch no file."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from itertools import chain, cycle, islice, repeat
from typing import NamedTuple, TypeVar

from ...model import Case
from ...strategies.maker import Scope
from ...strategies.restriction import sifted
from ...strategies.source import Bold, Seeded
from ...strategies.suites import drawer, has_cases, scope_of
from ...strategies.valid import draw_valid, dullest
from ..attribution.bug import Bug, Example, Pin
from ..attribution.ledger import Ledger
from ..diagnosis.finishing import finish
from ..diagnosis.mapping import map_bugs
from ..diagnosis.pinning import Review, review
from ..doctor.examining import examine
from ..judging import Judged
from ..results import Finding
from .backend_set import BackendSet, subjects
from .examiner import Examiner
from .interrupts import interruptible
from .restricting import as_limits, is_restriction
from .searching import search_unit
from .sweeping import sweep_unit
from .units import Task, UnitRun

T = TypeVar("T")
R = TypeVar("R")

FIRST_CASES, _SAMPLE_CASES = 3, 12


def _none_if_interrupted(function: Callable[[T], R]) -> Callable[[T], R | None]:
    @wraps(function)
    def run(task: T) -> R | None:
        try:
            with interruptible():
                return function(task)
        except KeyboardInterrupt:
            return None

    return run


def run_unit(task: Task) -> UnitRun:
    run, examiners = UnitRun(task.unit, []), []
    try:
        with interruptible():
            if task.deadline is None or time.time() < task.deadline:
                pairs = zip(subjects(task.backends, task.last_deadline, task.first_look), task.bugs, strict=True)
                limits = as_limits(task.backends.restriction)
                examiners = [Examiner(subject, bugs + limits, task.unit.op, task.ops) for subject, bugs in pairs]
                (sweep_unit if task.unit.suite == "sweep" else search_unit)(task, examiners, run)
    except KeyboardInterrupt:
        run.complete = False
    run.results = [examiner.finish() for examiner in examiners]
    for result in run.results:
        result.bugs = [bug for bug in result.bugs if not is_restriction(bug)]
    return run


@_none_if_interrupted
def find_unresponsive(task: tuple[BackendSet, tuple[str, ...]]) -> list[str]:
    """The backends that hang on each of a few ordinary cases. A search would wait out the time limit for hours."""
    backends, ops = task
    allows, types = backends.restriction.allows, backends.restriction.types
    dtype = "float32" if "float32" in types else types[0]
    source, scope = Seeded("first cases"), Scope(dtypes=(dtype,), max_rank=4, fed_parameters=False, modest=True)
    drawable = [op for op in reversed(ops) if has_cases(op, scope)]
    drafts = chain([dullest(ops[0])], (draw_valid(source, op, scope) for op in cycle(drawable)))
    plain = list(islice(sifted(drafts, allows), FIRST_CASES))
    return [
        subject.name
        for subject in subjects(backends)
        if plain and all(subject.run([draft], patient=True)[0].kind == "hang" for draft in plain)
    ]


@_none_if_interrupted
def fails_at_once(task: tuple[BackendSet, int, str, tuple[Bug, ...]]) -> bool:
    """Whether a backend fails on one of an operator's first few cases, outside its limits."""
    backends, position, op, limits = task
    subject, restriction = subjects(backends)[position], backends.restriction
    if not has_cases(op, scope := scope_of("valid", restriction)):
        return False
    draws = map(drawer("valid", op, [op], scope), repeat(Bold(None, "first cases", op)))
    drafts = islice(sifted(draws, restriction.allows), _SAMPLE_CASES)
    return any(subject.run([draft])[0].kind for draft in drafts if not Ledger(limits).carried_by(draft))


@_none_if_interrupted
def find_mistakes(task: tuple[BackendSet, int]) -> list[str]:
    """What `doctor` would hold against a backend."""
    subject = subjects(task[0])[task[1]]
    subject.sandbox.restart()
    return [remark.text for remark in examine(subject) if remark.level == "mistake"]


class ReviewTask(NamedTuple):
    backends: BackendSet
    backend: int
    bug: Bug
    stored: Case | None
    pins: list[Pin]


@_none_if_interrupted
def run_review(task: ReviewTask) -> Review:
    return review(subjects(task.backends)[task.backend].run, task.bug, task.stored, task.pins)


class MappingTask(NamedTuple):
    backends: BackendSet
    backend: int
    op: str  # or `CHAINS`
    ops: tuple[str, ...]
    bugs: tuple[Bug, ...]
    deadline: float | None


@_none_if_interrupted
def run_mapping(task: MappingTask) -> list[Bug]:
    """The run's own bugs, to stand in the place of those that were given."""
    subject, restriction = subjects(task.backends, task.deadline)[task.backend], task.backends.restriction
    ledger = Ledger(task.bugs + as_limits(restriction))
    subject.sandbox.restart()
    map_bugs(subject.run, ledger, task.op, task.ops, restriction)
    return [bug for bug in ledger if not bug.known]


class FinishingTask(NamedTuple):
    backends: BackendSet
    backend: int
    bug: Bug
    others: tuple[Bug, ...]
    shrink: bool
    deadline: float | None


@_none_if_interrupted
def run_finishing(task: FinishingTask) -> tuple[Finding, Example]:
    """The finding, with what the other backends make of its case."""
    everyone = subjects(task.backends, task.deadline)
    subject = everyone[task.backend]
    ledger = Ledger([task.bug, *task.others, *as_limits(task.backends.restriction)])
    finding, example = finish(subject.name, task.bug, ledger, subject.run, task.shrink)
    trial = Judged.of(example.case)
    opinions: dict[str, str] = {
        other.name: other.run([trial], patient=True)[0].shown
        for other in everyone
        if other is not subject and other.offers(*trial)
    }
    return replace(finding, opinions=opinions), example
