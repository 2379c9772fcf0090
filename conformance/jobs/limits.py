"""Drawing inside a backend's limits, so that the budget goes to cases that it can run."""

from collections import Counter
from itertools import count

from ...strategies.draft import Draft
from ..attribution.bug import Bug
from ..attribution.ledger import Ledger
from ..diagnosis.experiments import UNDERSTATED
from ..diagnosis.rewriting import without
from ..judging import Result

_REFUSALS = 2  # in one unit, of one dtype or rank under a limit, before its cases are rewritten without asking
_STILL_ASKED = 8  # one in so many is then run all the same, since a backend may crash before it refuses


class Limits:
    """A limit may have been lifted in part, so each of its dtypes and ranks has to be turned down by itself."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._refused: Counter[object] = Counter()
        self._answered: set[object] = set()
        self._sure_cases = count(1)

    def note(self, draft: Draft, result: Result) -> None:
        limits = self._of(draft)
        if result.answered and UNDERSTATED not in draft.features:
            self._answered.update(limits)
        elif result.turned_down and len(limits) == 1:
            self._refused.update(limits)

    def inside(self, draft: Draft) -> Draft:
        """The draft, or a like one if the backend is sure to turn it down."""
        limits = self._of(draft)
        is_sure = any(self._refused[limit] >= _REFUSALS and limit not in self._answered for limit in limits)
        if is_sure and next(self._sure_cases) % _STILL_ASKED:
            for bug, _ in limits:
                if bug.hits > bug.passes and bug.trigger.matches(draft.features):
                    draft = without(draft, bug, self._ledger) or draft
        return draft

    def _of(self, draft: Draft) -> list[tuple[Bug, frozenset[str]]]:
        """Those of a single valid call, each with the features by which the call falls under it."""
        bugs = self._ledger.carried_by(draft) if len(draft.calls) == 1 and not draft.twin else []
        return [(bug, draft.features & frozenset().union(*bug.trigger.choices)) for bug in bugs if bug.limit]
