"""A unit of drawn cases."""

import time
from itertools import chain, islice
from math import inf

from ...oracle.registry import SPECS
from ...strategies.arithmetic.straining import strained_drafts
from ...strategies.draft import Draft
from ...strategies.engine import climb
from ...strategies.suites import unit_cases
from ..backends.registry import any_rewrites
from ..judging import Result
from . import interrupts
from .examiner import Examiner
from .units import Task, UnitRun

_LARGEST_BATCH = 50
_STRAINED_SHARE = 8  # one in so many of an operator's valid cases, if its results have a bound to reach


def search_unit(task: Task, examiners: list[Examiner], run: UnitRun) -> None:
    started, spec = time.time(), SPECS[task.unit.op]
    end = inf if task.deadline is None else started + (task.deadline - started) / task.turns
    is_strained = task.unit.suite == "valid" and spec.types and not spec.only_picks
    strained = task.unit.size // _STRAINED_SHARE if is_strained else 0
    search = _UnitSearch(task, examiners, run)
    unit, restriction = task.unit, task.backends.restriction
    count, folding = unit.size - strained, any_rewrites(task.backends.names)
    cases = unit_cases(unit.suite, unit.op, task.ops, task.seed, unit.number, count, restriction, folding=folding)
    drafts, size = (case for case in cases if search.is_new(case[0])), 1
    # Batches start small: until the backend's pace is known, each hang costs the full time limit.
    while batch := list(islice(drafts, size)):
        search.examine(batch)
        now = time.time()
        size = int(min(2 * size, _LARGEST_BATCH, (end - now) / max(now - started, 1e-6) * run.cases))
        # Hypothesis has a garbage-collector callback, in which Python would swallow a KeyboardInterrupt.
        if size < 1 or interrupts.requested():
            return
    if strained and run.cases:
        search.strain(strained, end)
    run.complete = not (strained and (time.time() > end or interrupts.requested()))


class _UnitSearch:
    def __init__(self, task: Task, examiners: list[Examiner], run: UnitRun) -> None:
        self.task, self.examiners, self.run = task, examiners, run
        self._format, self._digests = examiners[0].subject.sandbox.info.format, dict[Draft, bytes]()
        self._seen: set[bytes] = set()

    def is_new(self, draft: Draft) -> bool:
        digest = draft.case.digest(self._format)
        if is_new := digest not in self._seen:
            self._seen.add(digest)
            self._digests[draft] = digest
        return is_new

    def examine(self, batch: list[tuple[Draft, bool]]) -> list[list[Result]]:
        """Each new draft comes with whether it is fixed. The results are by backend."""
        for draft, fixed in batch:
            digest = self._digests.pop(draft)
            self.run.digests += digest
            self.run.fixed += digest if fixed else b""
            self.run.cases += 1
            if self.task.unit.suite in ("valid", "chain"):
                self.run.coverage.add(draft.features)
        return [examiner.run([draft for draft, _ in batch]) for examiner in self.examiners]

    def strain(self, count: int, end: float) -> None:
        """Hypothesis chooses these cases by how much of their bounds the backends used on the earlier ones."""
        unit, restriction = self.task.unit, self.task.backends.restriction

        def score(draft: Draft) -> dict[str, float]:
            if time.time() > end or interrupts.requested() or not (restriction.allows(draft) and self.is_new(draft)):
                return {}
            kind = "quantized" if "quantized" in draft.features else "plain"
            results = enumerate(chain.from_iterable(self.examine([(draft, False)])))
            return {f"{backend} {kind}": result.bound_used or 0.0 for backend, result in results}

        climb(strained_drafts(unit.op, restriction.types), score, count, self.task.seed, unit.op, unit.number)
