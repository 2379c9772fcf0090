"""Running a unit's cases on one backend."""

import re
from collections import Counter

from ...strategies.draft import Draft
from ..attribution.bug import Bug
from ..attribution.ledger import Ledger
from ..diagnosis.experiments import UNDERSTATED
from ..diagnosis.rewriting import without
from ..diagnosis.triage import Standing, Triage
from ..judging import Result, Subject, beside_twin
from .units import UnitResult

# In one unit, before cases are steered clear of a trigger.
_SIGNALS, _HANGS = 12, 2
_REFUSALS = 2  # in one unit, of one dtype or rank under a limit, before its cases are rewritten without asking
_TYPE_OR_RANK = re.compile(r"dtype\..+|rank\.\d+")


class Examiner:
    def __init__(self, subject: Subject, bugs: tuple[Bug, ...]) -> None:
        self.subject, self.ledger, self.result = subject, Ledger(bugs), UnitResult()
        self.triage = Triage(subject.run, self.ledger)
        self._twins: dict[Draft, Result] = {}
        self._ran: set[str] = set()
        self._refused: Counter[object] = Counter()  # by a limit, and the features by which a case falls under it
        self._answered: set[object] = set()
        subject.sandbox.restart()

    def run(self, drafts: list[Draft]) -> None:
        spared = [other for draft in drafts if (other := self._spared(self._inside_limits(draft)))]
        for draft, result in zip(spared, self.subject.run(spared), strict=True):
            self._note_limits(draft, result)
            self.count(self.settle(draft, beside_twin(result, self._twin(draft.twin)) if draft.twin else result))
            self.result.valid_passed |= result.is_right and not draft.twin
            if result.answered and not draft.twin and UNDERSTATED not in draft.features:
                self._ran |= draft.features

    def settle(self, draft: Draft, result: Result) -> Standing:
        if result.turned_down and not self.result.excuse:
            self.result.excuse = result.message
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

    def _limits(self, draft: Draft) -> list[tuple[Bug, frozenset[str]]]:
        """Those of a single valid call, each with the features by which the call falls under it."""
        bugs = self.ledger.carried_by(draft) if len(draft.calls) == 1 and not draft.twin else []
        return [(bug, draft.features & frozenset().union(*bug.trigger.choices)) for bug in bugs if bug.limit]

    def _note_limits(self, draft: Draft, result: Result) -> None:
        """A limit may have been lifted in part, so each of its dtypes and ranks has to be turned down by itself."""
        limits = self._limits(draft)
        if result.answered and UNDERSTATED not in draft.features:
            self._answered.update(limits)
        elif result.turned_down and len(limits) == 1:
            self._refused.update(limits)

    def _inside_limits(self, draft: Draft) -> Draft:
        """A like case that the backend may run, in the place of one that it is sure to turn down."""
        limits = self._limits(draft)
        if any(self._refused[limit] >= _REFUSALS and limit not in self._answered for limit in limits):
            for bug, _ in limits:
                if bug.hits > bug.passes and bug.trigger.matches(draft.features):
                    draft = without(draft, bug, self.ledger) or draft
        return draft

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
