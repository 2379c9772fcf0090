"""Drawing inside a backend's limits, so that the budget goes to cases that it can run."""

from collections import Counter
from collections.abc import Sequence
from itertools import count, repeat

from ...oracle.forms import FORMS
from ...oracle.vocabulary import implied
from ...strategies.draft import Draft
from ...strategies.source import Seeded
from ...strategies.suites import drawer, scope_of
from ..attribution.bug import Bug
from ..attribution.ledger import Ledger
from ..diagnosis.experiments import has_run
from ..diagnosis.rewriting import clear_of
from ..judging import Result

_REFUSALS = 2  # in one unit, of one dtype or rank under a limit, before its cases are rewritten without asking
_STILL_ASKED = 8  # one in so many is then run all the same, since a backend may crash before it refuses
_CHAIN_DRAWS = 20


class Limits:
    """A limit may have been lifted in part, so each of its dtypes and ranks has to be turned down by itself."""

    def __init__(self, ledger: Ledger, op: str, ops: Sequence[str]) -> None:
        """`op` is the unit's operator, and `ops` are the run's."""
        self._ledger, self._op, self._ops = ledger, op, ops
        self._refused: Counter[object] = Counter()
        self._answered: set[object] = set()
        self._sure_cases = count(1)

    def note(self, draft: Draft, result: Result) -> None:
        limits = self._of(draft)
        if has_run(draft, result):
            self._answered.update(limits)
        elif result.turned_down and len(limits) == 1:
            self._refused.update(limits)

    def inside(self, draft: Draft) -> Draft:
        """The draft, or a like one if the backend is sure to turn it down."""
        if len(draft.calls) > 1:
            return self._chain_inside(draft)
        sure = [bug for bug, features in self._of(draft) if self._is_sure(bug, features)]
        return clear_of(draft, sure, self._ledger) if sure and next(self._sure_cases) % _STILL_ASKED else draft

    def _chain_inside(self, chain: Draft) -> Draft:
        """Few chains have only the operators of a delegate, so others are drawn, of those alone.

        A profile's limits are left out of this, or a gate would run other chains than the run that was accepted.
        """
        lacking = {bug.op for bug in self._ledger if bug.limit and not (bug.known or bug.trigger.terms)}
        if chain.backward or self._op in lacking or all(call.op not in lacking for call in chain.calls):
            return chain
        ops = [op for op in self._ops if op not in lacking]
        draw = drawer("chain", self._op, ops, scope_of("chain")._replace(fed_parameters=False))
        others = map(draw, repeat(Seeded(chain.case.digest()), _CHAIN_DRAWS))
        return next((each for each in others if not any(bug.limit for bug in self._ledger.carried_by(each))), chain)

    def _is_sure(self, bug: Bug, features: frozenset[str]) -> bool:
        """What this run has just worked out needs no more refusals, but each of its choices and kinds does."""
        is_plain = not bug.known and features == {*bug.trigger.terms}
        return (bug, features) not in self._answered and (is_plain or self._refused[bug, features] >= _REFUSALS)

    def _of(self, draft: Draft) -> list[tuple[Bug, frozenset[str]]]:
        """Those of a single valid call, each with the features by which the call falls under it."""
        bugs = self._ledger.carried_by(draft) if len(draft.calls) == 1 and not draft.twin else []
        return [(bug, _under(bug, draft.features)) for bug in bugs if bug.limit]


def _under(limit: Bug, features: frozenset[str]) -> frozenset[str]:
    """Forms count apart: a backend that cannot resize an input may still run a placeholder size, and wrongly."""
    named = frozenset().union(*limit.trigger.choices)
    return features & named | {form for form in features & FORMS if implied(form) & named}
