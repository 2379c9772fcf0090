"""Running a unit's cases on one backend."""

import re
from collections.abc import Sequence

from ...oracle.registry import SPECS
from ...strategies.draft import Draft
from ..attribution.bug import Bug
from ..attribution.ledger import Ledger
from ..diagnosis.experiments import has_run
from ..diagnosis.rewriting import without
from ..diagnosis.triage import Standing, Triage
from ..judging import Result, beside_twin
from ..results import largest
from ..subject import OutOfTime, Subject
from .limits import Limits
from .units import UnitResult

# In one unit, before cases are steered clear of a trigger.
_SIGNALS, _HANGS = 12, 2
_TYPE_OR_RANK = re.compile(r"dtype\..+|rank\.\d+")


class Examiner:
    def __init__(self, subject: Subject, bugs: tuple[Bug, ...], op: str, ops: Sequence[str]) -> None:
        self.subject, self.ledger, self.result = subject, Ledger(bugs), UnitResult()
        self.triage = Triage(subject.run, self.ledger, first_look=subject.first_look)
        self._twins: dict[Draft, Result] = {}
        self._ran: set[str] = set()
        self._limits = Limits(self.ledger, op, ops)
        subject.sandbox.restart()

    def run(self, drafts: list[Draft]) -> list[Result]:
        spared = [other for draft in drafts if (other := self._spared(self._limits.inside(draft)))]
        results = self.subject.run(spared)
        for position, (draft, result) in enumerate(zip(spared, results, strict=True)):
            try:
                self._enter(draft, result)
            except OutOfTime:
                self.result.counts["unexplained"] += sum(bool(each.kind) for each in results[position:])
                raise
        return results

    def _enter(self, draft: Draft, result: Result) -> None:
        self._limits.note(draft, result)
        self.count(self.settle(draft, beside_twin(result, self._twin(draft.twin)) if draft.twin else result))
        self.result.valid_passed |= result.is_right and not draft.twin
        if not draft.twin and has_run(draft, result):
            self._ran |= draft.features
        if result.bound_used is not None and not (draft.twin or SPECS[draft.calls[0].op].only_picks):
            share = {"quantized" if "quantized" in draft.features else "float32": round(result.bound_used, 4)}
            self.result.bound_used = largest(self.result.bound_used, share)

    def settle(self, draft: Draft, result: Result) -> Standing:
        if result.turned_down and not self.result.excuse:
            self.result.excuse = result.message
        self.result.counts.update(filter(None, [result.caveat]))
        return self.triage.settle(draft, result)

    def count(self, standing: Standing) -> None:
        """Count a case, and put it down to the bugs that the triage blamed last."""
        self.result.counts[standing] += 1
        for bug in self.triage.blamed:
            bug.hits += 1

    def _twin(self, twin: Draft) -> Result:
        if twin not in self._twins:
            (result,) = self.subject.run([twin])
            if result.outcome not in ("passed", "unsupported"):  # an invalid case may have corrupted the worker
                (result,) = self.subject.run([twin], fresh=True)
            self._twins[twin] = result
            self.result.valid_passed |= result.is_right
        return self._twins[twin]

    def _spared(self, draft: Draft) -> Draft | None:
        """Crashes and hangs are slow, so after a few, a case is run without the trigger, or else not at all."""
        if not self.subject.offers(draft.case, draft.verdict):
            return None
        for bug in self.ledger.carried_by(draft):
            if bug.hangs >= _HANGS or bug.signals >= _SIGNALS:
                other = None if draft.twin else without(draft, bug, self.ledger)
                if other or bug.hangs >= _HANGS:
                    return other and self._spared(other)
        return draft

    def finish(self) -> UnitResult:
        self.result.bugs = [bug for bug in self.ledger if bug.hits or bug.passes or bug.example]
        self.result.ran = sorted(filter(_TYPE_OR_RANK.fullmatch, self._ran))
        return self.result
