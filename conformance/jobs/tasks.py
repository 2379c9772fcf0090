"""The functions that a pool runs. They take and give plain values, and touch no file."""

from typing import NamedTuple

from ...model import Case
from ..triage.finishing import Finished, finish, recall
from ..triage.ledger import Cause, Ledger, Sighting
from .bench import Bench, subjects
from .examiner import Examiner
from .interrupts import interruptible
from .searching import search_unit
from .sweeping import sweep_unit
from .units import Outcome, Task, is_late


def run_unit(task: Task) -> Outcome:
    outcome, examiners = Outcome(task.unit, []), []
    try:
        with interruptible():
            if not is_late(task):
                examiners = [Examiner(*pair) for pair in zip(subjects(task.bench), task.causes, strict=True)]
                (sweep_unit if task.unit.suite == "sweep" else search_unit)(task, examiners, outcome)
    except KeyboardInterrupt:
        outcome.complete = False
    outcome.shares = [examiner.finish() for examiner in examiners]
    return outcome


class Finishing(NamedTuple):
    bench: Bench
    backend: int
    sighting: Sighting
    causes: tuple[Cause, ...]
    stored: Case | None  # the case of the profile's entry
    shrink: bool


def run_finishing(task: Finishing) -> Finished | None:
    """None if it is interrupted, or if the entry's stored case is all there is and it passes."""
    everyone = subjects(task.bench)
    subject = everyone[task.backend]
    others = [other for other in everyone if other is not subject]
    try:
        with interruptible():
            if task.sighting.cause.entry is not None and not task.shrink:
                return recall(task.sighting, task.stored, subject)
            return finish(task.sighting, Ledger(task.causes), subject, others, task.shrink)
    except KeyboardInterrupt:
        return None
