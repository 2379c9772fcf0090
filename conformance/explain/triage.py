"""Attributing each failure to an entry, to a bug found earlier, or else to a new bug. The worst go first."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import NamedTuple

from ...strategies.draft import Draft
from ..execute import interrupts
from ..execute.assessment import NOT_RUN, Result, Trial
from ..execute.outcome import Grade, Outcome
from ..execute.rows import Address, Row, Traits, as_draft
from ..gate.answers import Answers
from ..gate.entries import Entries, Entry
from ..gate.scoreboard import Failure, got_worse
from ..gate.trigger import REFUSED_ALONE, UNREPEATABLE
from .bug import Bug, Counterexample, harm, with_trigger
from .diagnosis import absorb, bug_of, finish, is_distinctive, joined, shrunk, subsumes
from .evidence import TriggerEvidence
from .experiments import LAUNCHES, Attempts, Experiments, Probe
from .interference import earlier_cause, source_name
from .rewrite import without

_CHECKS = 8  # of the fixed cases under one trigger, so many are rewritten to see whether they need it
_SLOW_CALLS, _CALLS = 230, 2000  # for one bug, on a slow backend and on any other; confirming takes a few more


class Attribution(NamedTuple):
    row: Row  # with its outcome when it runs alone, if that was tried
    was: Grade | None
    to: Entry | Bug | None  # None: it is no failure after all


class Triage:
    def __init__(
        self,
        known: Entries,
        answers: Mapping[tuple[str, str], Answers],
        experiments: Experiments | None,
        *,
        shrinks: bool = True,
    ) -> None:
        """Without `experiments`, no row is confirmed."""
        self._known, self._answers, self._experiments, self._shrinks = known, answers, experiments, shrinks
        self.bugs: list[Bug] = []
        self.attributions: list[Attribution] = []
        self.excused: list[str] = []  # the cases that failed by the luck of a stray access, and pass alone
        self.unconfirmed = 0  # failures that were attributed after the time was up
        self._failures: Sequence[Failure] = ()
        self._checks = Counter[Entry]()

    def explain(self, failures: Sequence[Failure]) -> None:
        self._failures = failures
        for failure in sorted(failures, key=_order):
            try:
                attribution = self._attribute(failure)
            except KeyboardInterrupt:
                self._experiments = None
                attribution = self._attribute(failure)
            self.attributions.append(attribution)
            if isinstance(attribution.to, Bug):
                attribution.to.failures.append(Failure(*attribution[:2]))
        for narrow in sorted(self.bugs, key=lambda bug: len(bug.failures)):
            if wide := next((bug for bug in self.bugs if bug is not narrow and subsumes(bug, narrow)), None):
                absorb(wide, narrow)
                self.bugs.remove(narrow)
                self.attributions = [
                    each._replace(to=wide) if each.to is narrow else each for each in self.attributions
                ]

    def finish(self) -> None:
        for bug in self.bugs:
            if bug.is_shrinkable and self._experiments:
                try:
                    finish(bug, self._probe(bug.example, bug, self._budget - bug.calls), self._experiments)
                except KeyboardInterrupt:
                    self._experiments = None
            self.unconfirmed += self._experiments is None

    @property
    def _budget(self) -> float:
        return _SLOW_CALLS if self._experiments and self._experiments.is_slow else _CALLS

    def _attribute(self, failure: Failure) -> Attribution:
        row, was = failure
        entries = self._known.explaining(row.traits, row.grade)
        if entries and was is None:
            return Attribution(row, was, self._checked(row, entries) or entries[0])
        if found := next((entry for entry in entries if entry.is_new), None):  # nothing on record excuses what is worse
            return Attribution(row, was, found)
        if row.traits.suite == "invalid" and row.grade == Grade.UNSUPPORTED and self.bugs:  # by its valid twin
            return Attribution(row, was, self.bugs[0])
        bug = self._earlier_bug(row.traits, row.grade, row.outcome.place, was)
        if bug and not (bug.shrinks_left and self._experiments and self._has_calls_left(bug)):
            return Attribution(row, was, self._checked(row, [bug.entry], bug) or bug)
        if not self._experiments and interrupts.requested() and row.outcome.kind == "hang":
            return Attribution(row._replace(outcome=NOT_RUN.outcome), was, None)  # it may only have been slow
        if not self._experiments:
            return Attribution(row, was, self._new_bug(row.traits, Counterexample(row.source.load(), row.result), was))
        return self._confirmed(failure, bug)

    def _earlier_bug(self, traits: Traits, grade: Grade, place: str, was: Grade | None) -> Bug | None:
        eligible = (bug for bug in self._bugs_at(place) if bug.is_worse or not was)
        traits = self._known.observed(traits)
        found = [bug for bug in eligible if _explains(bug, traits, grade)]
        return min(found, key=lambda bug: (bug.shrinks_left, -len(bug.entry.trigger.terms)), default=None)

    def _bugs_at(self, place: str) -> list[Bug]:
        return [bug for bug in self.bugs if bug.example.result.outcome.place == place]

    def _has_calls_left(self, bug: Bug) -> bool:
        return bug.calls < self._budget / 2

    def _checked(self, row: Row, entries: Sequence[Entry], bug: Bug | None = None) -> Bug | None:
        """The bug that a failure still shows when the triggers that explain it are rewritten away, if there is one."""
        first, experiments = entries[0], self._experiments
        is_sampled = row.is_fixed or (isinstance(row.source, Address) and row.source.cases.origin == "sweep")
        if not experiments or first.limit or first.suite == "invalid" or (bug and bug.is_worse):
            return None
        is_too_costly = bug and experiments.is_slow and not self._has_calls_left(bug)
        if is_too_costly or (is_sampled and self._checks[first] >= _CHECKS):
            return None
        self._checks[first] += 1
        draft, rest = as_draft(row.source.load()), None
        for entry in entries:
            if not (draft and (rest := without(draft, entry))):
                return None
            result = experiments.run(rest)
            if bug:
                bug.calls += 1
            if result.grade != row.grade or self._is_explained(rest, result.outcome):
                return None
        assert rest is not None
        attempts = experiments.attempts(rest, lambda result: result.grade == row.grade)
        return None if attempts.good else self._new_bug(Traits.of(rest), Counterexample(rest, attempts.bad[0]), None)

    def _is_explained(self, draft: Draft, outcome: Outcome, own: Bug | None = None) -> bool:
        """Whether an entry or a bug, other than `own`, would explain this outcome of the draft."""
        traits, grade = Traits.of(draft), outcome.grade
        others = (bug for bug in self._bugs_at(outcome.place) if bug is not own and not bug.shrinks_left)
        return bool(self._known.explaining(traits, grade)) or any(_explains(bug, traits, grade) for bug in others)

    def _confirmed(self, failure: Failure, imprecise: Bug | None) -> Attribution:
        """Run the case alone, and go on with what that shows."""
        (row, was), experiments = failure, self._experiments
        assert experiments is not None
        trial, calls = row.source.load(), experiments.calls

        def alone(result: Result) -> Row:
            return row._replace(outcome=result.outcome)

        def entry_for(result: Result) -> Entry | None:
            return None if was else next(iter(self._known.explaining(row.traits, result.grade)), None)

        def is_bad(result: Result) -> bool:
            if was:
                return got_worse(alone(result), was, self._known)
            return result.grade.is_failure and not entry_for(result)

        attempts, is_undefined = self._attempts(failure, trial, is_bad)
        if attempts.good and (is_undefined or len(attempts.bad) < len(attempts.good)):
            good = attempts.good[0]
            self.excused += [source_name(row.source)] if is_undefined else []
            is_settled = is_undefined or row.outcome.is_slow  # a case that was cut short may only have been slow
            return Attribution(alone(good), was, entry_for(good) or (None if is_settled else self._unrepeatable(row)))
        result = next((each for each in attempts.bad if each.grade == row.grade), attempts.bad[0])
        is_other = (result.grade, result.outcome.place) != (row.grade, row.outcome.place)
        if is_other and (bug := self._earlier_bug(row.traits, result.grade, result.outcome.place, was)):
            return Attribution(alone(result), was, bug)
        bug = self._new_bug(row.traits, Counterexample(trial, result), was, imprecise, steady=not attempts.good)
        bug.calls += experiments.calls - calls
        bug.entry = replace(bug.entry, any_symptom=bug.entry.any_symptom or attempts.shows_garbage)
        return Attribution(alone(result), was, bug)

    def _attempts(self, failure: Failure, trial: Trial, is_bad: Callable[[Result], bool]) -> tuple[Attempts, bool]:
        """With whether the case's outcome is a matter of luck, so that one good attempt clears it."""
        (row, was), experiments = failure, self._experiments
        assert experiments is not None
        accepted = [each for each in self._known.carried_by(row.traits) if not (each.is_new or each.limit)]
        has_strayed = row.outcome.corrupts or row.outcome.is_slow or was == Grade.CRASHED
        # For a case that has a grade, only an accepted finding counts.
        suspects = accepted if was else self._carried_by(row.traits)
        is_undefined = any(each.may_corrupt for each in suspects) or bool(accepted and has_strayed)
        attempts = experiments.attempts(trial, is_bad, until_good=is_undefined)
        # The accepted run may have seen a stray access only as wrong values. Another launch then shows what it is.
        if accepted and (was or (is_undefined and not row.grade.is_rejection)) and not attempts.good:
            results = experiments.relaunched(trial, LAUNCHES if was else LAUNCHES // 4)
            if good := next(filterfalse(is_bad, results), None):
                return Attempts(attempts.bad, [good]), True
        comes_and_goes = bool(accepted and was and attempts.bad and attempts.good)
        return attempts, is_undefined or comes_and_goes

    def _new_bug(
        self,
        traits: Traits,
        example: Counterexample,
        was: Grade | None,
        imprecise: Bug | None = None,
        *,
        steady: bool = True,
    ) -> Bug:
        """It may turn out to be one that was found earlier."""
        evidence_for, small, probe = self._evidence_for(was, example.result.outcome.place), None, None
        # Inside a known trigger, shrinking a case that got worse would lead back to the known bug.
        may_shrink = self._shrinks and steady and not (was and self._known.explaining(traits, example.result.grade))
        # A hang that has an earlier bug's trigger takes that one, since shrinking it is not worth the wait.
        earlier = (bug.entry.trigger for bug in self.bugs if bug.entry.is_carried_by(traits))
        inherited = next(filter(is_distinctive, earlier), None) if example.result.outcome.is_slow else None
        may_shrink &= not inherited
        if self._experiments and may_shrink and traits.suite != "invalid":
            probe = self._probe(example, imprecise, self._budget / 2 - (imprecise.calls if imprecise else 0))
            small = shrunk(example, probe, self._experiments)
        bug = bug_of(traits, small or example, probe if small else None, evidence_for)
        if inherited and traits.suite != "invalid":
            bug.entry = with_trigger(bug.entry, inherited)
        bug.is_worse, bug.entry = bool(was), replace(bug.entry, intermittent=not steady)
        bug.is_shrinkable |= may_shrink and traits.suite == "invalid"
        if self._known.is_refused_alone(Traits.of(bug.example.trial)) and not example.result.grade.is_rejection:
            bug.entry = with_trigger(bug.entry, REFUSED_ALONE)
            bug.is_shrinkable, bug.shrinks_left = False, 0
        if not (same := joined(bug, self.bugs, evidence_for)):
            self.bugs.append(bug)
            return bug
        other, entry, passes = same
        other.entry, other.passes, other.shrinks_left = entry, passes, max(other.shrinks_left - 1, 0)
        other.offer(bug)
        return other

    def _probe(self, example: Counterexample, own: Bug | None, calls: float) -> Probe:
        assert self._experiments is not None
        is_invalid = example.trial.verdict.status != "valid"

        def is_explained(draft: Draft, outcome: Outcome) -> bool:
            return not is_invalid and self._is_explained(draft, outcome, own)

        return Probe(self._experiments, example.result.outcome, is_explained, calls)

    def _evidence_for(self, was: Grade | None, place: str) -> Callable[[Traits, Grade], TriggerEvidence]:
        def evidence_for(traits: Traits, grade: Grade) -> TriggerEvidence:
            """Failures at another line of source, or that other entries or bugs explain, are no evidence."""
            key = traits.group, traits.suite
            others = [bug for bug in self.bugs if not bug.shrinks_left and not bug.entry.is_carried_by(traits)]
            failures = [
                row.traits.features
                for row, before in self._failures
                if (row.traits.group, row.traits.suite, row.grade, bool(before)) == (*key, grade, bool(was))
                if not (place and row.outcome.place) or row.outcome.place == place
                if was or not self._known.explaining(row.traits, grade)
                if not any(_explains(bug, row.traits, grade) for bug in others)
            ]
            return TriggerEvidence(failures, self._answers.get(key, Answers()), grade, traits.features)

        return evidence_for

    def _unrepeatable(self, row: Row) -> Entry | Bug | None:
        """A case that passes alone failed in the run. An earlier case in its worker may have caused that."""
        assert self._experiments is not None
        earlier = (bug for bug in self.bugs if bug.entry.trigger == UNREPEATABLE and row.grade in bug.entry.grades)
        if to := next(iter(self._known.unrepeatable(row.traits, row.grade)), None) or next(earlier, None):
            return to
        if isinstance(cause := earlier_cause(row, self._carried_by, self._experiments), Bug):
            self.bugs.append(cause)
            return cause
        self.excused.append(f"{source_name(row.source)} after {cause}")
        return None

    def _carried_by(self, traits: Traits) -> list[Entry]:
        return [*self._known.carried_by(traits), *(bug.entry for bug in self.bugs if bug.entry.is_carried_by(traits))]


def _explains(bug: Bug, traits: Traits, grade: Grade) -> bool:
    """Unlike an entry, a bug of this run explains only the symptoms that it has been seen with."""
    if bug.is_worse and grade == Grade.UNSUPPORTED and Grade.REFUSED in bug.entry.grades:
        grade = Grade.REFUSED  # some refusals count as unsupported, such as that of a resized input
    return grade in bug.entry.grades and bug.entry.explains(traits, grade)


def _order(failure: Failure) -> tuple[int, ...]:
    """Small fixed cases with few features say most. Hypothesis's follow in the order in which it draws them."""
    row = failure.row
    first = row.traits.suite == "invalid", harm(row.grade)
    if isinstance(row.source, Address) and row.source.cases.origin in ("usual", "rare"):
        return *first, 1, row.source.number
    return *first, 0, row.traits.features.bit_count(), row.size
