"""A unit of drawn cases."""

import time
from collections.abc import Iterator
from itertools import islice
from math import inf

from ...strategies.draft import Draft
from ...strategies.suites import unit_cases
from ..judging import Subject
from . import interrupts
from .examiner import Examiner
from .units import Task, UnitRun

_LARGEST_BATCH = 50


def search_unit(task: Task, examiners: list[Examiner], run: UnitRun) -> None:
    started = time.time()
    end = inf if task.deadline is None else started + (task.deadline - started) / task.turns
    drafts, size = _distinct(task, examiners[0].subject), 1
    # Batches start small: until the backend's pace is known, each hang costs the full time limit.
    while batch := list(islice(drafts, size)):
        for draft, digest, fixed in batch:
            run.digests += digest
            run.fixed += digest if fixed else b""
            run.cases += 1
            if task.unit.suite in ("valid", "chain"):
                run.coverage.add(draft.features)
        for examiner in examiners:
            examiner.run([draft for draft, *_ in batch])
        now = time.time()
        size = int(min(2 * size, _LARGEST_BATCH, (end - now) / max(now - started, 1e-6) * run.cases))
        # Hypothesis has a garbage-collector callback, in which Python would swallow a KeyboardInterrupt.
        if size < 1 or interrupts.requested():
            return
    run.complete = True


def _distinct(task: Task, subject: Subject) -> Iterator[tuple[Draft, bytes, bool]]:
    unit, seen = task.unit, set()
    cases = unit_cases(unit.suite, unit.op, task.ops, task.seed, unit.number, unit.size, task.backends.restriction)
    for draft, fixed in cases:
        if (digest := draft.case.digest(subject.sandbox.info.format)) not in seen:
            seen.add(digest)
            yield draft, digest, fixed
