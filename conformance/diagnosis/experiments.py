"""Experiments on one backend: is a failure real, and how plain can it be made?"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from ...editing.shrinking import by_features, descend
from ...strategies.draft import Draft
from ..attribution.bug import Bug, Site, group_of
from ..attribution.ledger import Ledger
from ..judging import Result, Runner, Trial

# True: it fails in the same way. False: it passes. None: something else gets in the way.
Probe: TypeAlias = Callable[[Draft], bool | None]

# A failure is steady if the first three attempts all show it, and intermittent if four of eight do.
_ATTEMPTS, _STEADY, _INTERMITTENT = 8, 3, 4
_PROBES_IF_INTERMITTENT = 4
# A runtime may state its limits by operator version. A file that gets past them in this way does not refute them.
UNDERSTATED = "version.lower"


class Failing(NamedTuple):
    """A failure, and what it takes to see it again."""

    draft: Draft
    result: Result
    steady: bool = True
    fresh: bool = False  # each try needs a fresh worker


class Experiments:
    def __init__(self, run: Runner, ledger: Ledger) -> None:
        self.run_all, self.ledger = run, ledger
        # By suite and operator, the features of the cases that gave an answer, and of those that gave the right one.
        self.answered: dict[tuple[str, str], set[frozenset[str]]] = defaultdict(set)
        self.passed: dict[tuple[str, str], set[frozenset[str]]] = defaultdict(set)
        self._probed: dict[bytes, Result] = {}  # by digest, and without outputs
        self._declined: set[tuple[str, str]] = set()
        self.clean: deque[Draft] = deque(maxlen=100)  # the last cases that passed and carried no trigger

    def run(self, draft: Draft, fresh: bool = False) -> Result:
        (result,) = self.run_all([draft], fresh=fresh)
        self.record(draft, result)
        return result

    def record(self, draft: Draft, result: Result) -> None:
        place = _place(Site.of_draft(draft))
        if result.is_right:
            self.passed[place].add(draft.features)
        if result.declined:
            self._declined.add(place)
        if has_run(draft, result):
            self.answered[place].add(draft.features)

    def has_declined(self, where: Site) -> bool:
        """Whether a case of this operator has been refused that lies beyond TFLite."""
        return _place(where) in self._declined

    def contrary(self, where: Site | Bug, *, refusal: bool) -> set[frozenset[str]]:
        """The features of the cases that speak against a refusal, or against a fault."""
        return (self.answered if refusal else self.passed)[_place(where)]

    def attempts(self, trial: Trial) -> Iterator[Result]:
        """Each in a fresh worker, which no failing case can have corrupted, and with the full time limit.

        Fresh workers are all alike, down to their random numbers, so some attempts follow a clean case or two.
        """
        for attempt in range(_ATTEMPTS):
            yield self.run_all([*[*self.clean][:1] * (attempt % 3), trial], fresh=True, patient=True)[-1]

    def confirm(self, trial: Trial, first: Result) -> tuple[Result, bool] | None:
        """The failure as it shows again, and whether it is steady; None if it does not show often enough."""
        # An error that comes again at once is no sign of a corrupted worker, and a fresh one is slow to come by.
        again = self.run_all([trial] * 2) if first.turned_down else []
        if again and all(result.outcome == first.outcome for result in again):
            return again[0], True
        failures = []
        for tried, result in enumerate(self.attempts(trial), 1):
            failures += [result] if result.outcome != "passed" else []
            steady = len(failures) == tried
            if result.is_slow or len(failures) == (_STEADY if steady else _INTERMITTENT):
                return failures[0], steady
            if not failures and (tried == _STEADY or first.outcome == "hang"):
                break
        signal = self.fatal_signal(trial) if first.by_signal else None
        return (signal, False) if signal else None

    def fatal_signal(self, trial: Trial) -> Result | None:
        """The signal, if one ends every worker that runs nothing but this case, three times over.

        A stray access may do no harm on an unused heap, or none that shows before the next model is loaded.
        """
        signal = None
        for _ in range(_INTERMITTENT):
            results = self.run_all([trial] * _STEADY, fresh=True, patient=True)
            if not (signal := next((result for result in results if result.by_signal), None)):
                break
        return signal

    def prober(self, failing: Failing) -> Probe:
        """No candidate may slide over to a bug that is in hand: by taking on its trigger, or its symptom."""
        like, ledger = failing.result, self.ledger
        carried = set(ledger.carried_by(failing.draft))

        def probe(draft: Draft) -> bool | None:
            if not carried.issuperset(ledger.carried_by(draft)):
                return None
            for _ in range(1 if failing.steady else _PROBES_IF_INTERMITTENT):
                result = self.run(draft, failing.fresh) if failing.fresh or not failing.steady else self._once(draft)
                if like.turned_down and result.answered:
                    break
                if result.declined:
                    return None
                if result.outcome != "passed":
                    return self._is_same(draft, result, failing) or None
            return False

        return probe

    def _once(self, draft: Draft) -> Result:
        """Many edits lead to one case, and a steady failure gives no reason to ask again."""
        if (digest := draft.case.digest()) not in self._probed:
            self._probed[digest] = replace(self.run(draft), received=[])
        return self._probed[digest]

    def _is_same(self, draft: Draft, result: Result, failing: Failing) -> bool:
        before = self.ledger.suspects(Site.of_draft(failing.draft), failing.result)
        return are_like(result, failing.result) and {*before}.issuperset(
            self.ledger.suspects(Site.of_draft(draft), result)
        )

    def plainest(self, failing: Failing) -> Failing:
        """Failing candidates can corrupt the worker and mislead the descent; then it is made again, with care."""
        for attempt in (failing, failing._replace(fresh=True)):
            draft = descend(failing.draft, self.prober(attempt), by_features)
            if failing.result.outcome == "hang":  # too slow to confirm here, and confirmed before it is reported
                return attempt._replace(draft=draft)
            confirmed = self.confirm(draft, failing.result)
            if confirmed and self._is_same(draft, confirmed[0], failing):
                return Failing(draft, *confirmed, attempt.fresh)
        return failing


def has_run(draft: Draft, result: Result) -> bool:
    """Whether a case speaks against a limit."""
    return result.answered and UNDERSTATED not in draft.features


def _place(where: Site | Bug) -> tuple[str, str]:
    return where.suite, group_of(where.op)


def are_like(result: Result, like: Result) -> bool:
    """Whether a result can be the same bug as another, in a smaller case. A stray access may crash, or only misread."""
    if result.turned_down or like.turned_down or "wrong-bits" in (result.outcome, like.outcome):
        return result.outcome == like.outcome
    # A case that ran out of its short time limit may only have been slow.
    return result.outcome != "hang" or like.outcome == "hang"
