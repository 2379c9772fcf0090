"""A unit of drawn cases."""

from collections.abc import Iterator
from itertools import islice

from ...strategies.draft import Draft
from ...strategies.suites import unit_drafts
from ..judging import Subject
from .examiner import Examiner
from .units import Outcome, Task, is_late

_LARGEST_BATCH = 50


def search_unit(task: Task, examiners: list[Examiner], outcome: Outcome) -> None:
    drafts, size = _distinct(task, examiners[0].subject), 1
    # Batches start small: until the backend's pace is known, each hang costs the full time limit.
    while batch := list(islice(drafts, size)):
        for draft, digest in batch:
            outcome.digests += digest
            outcome.cases += 1
            if task.unit.suite in ("valid", "chain"):
                outcome.coverage.add(draft.features)
        for examiner in examiners:
            examiner.run([draft for draft, _ in batch])
        size = min(2 * size, _LARGEST_BATCH)
        if is_late(task):
            return
    outcome.complete = True


def _distinct(task: Task, subject: Subject) -> Iterator[tuple[Draft, bytes]]:
    unit, seen = task.unit, set()
    for draft in unit_drafts(unit.suite, unit.op, task.ops, task.seed, unit.number, unit.size):
        if (digest := draft.case.digest(subject.sandbox.info.format)) not in seen:
            seen.add(digest)
            yield draft, digest
