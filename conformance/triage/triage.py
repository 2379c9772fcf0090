"""Putting each failure down to a cause in hand, or else finding its cause."""

from collections import Counter, deque
from dataclasses import replace
from typing import Literal, TypeAlias

from ...editing.edits import telling_features
from ...editing.lifting import only, singles
from ...oracle.vocabulary import is_label
from ...strategies.draft import Draft
from ..judging import HASTY_HANG, PASSED, Result, Subject
from .analysis import Analyst, Failing
from .ledger import UNREPEATABLE, Cause, Example, Ledger, Sighting, nature_of, op_of
from .prevalence import Sample, join_prevalent
from .rewriting import without
from .trigger import Trigger

Standing: TypeAlias = Literal["passed", "unsupported", "known", "new"]

_NATURES = ("limit", "refusal", "fault")  # in the order in which they are ruled out
_MAX_REWRITES = 12
_MAX_REPEATED_ANALYSES = 6  # of failures that carry a trigger which cannot be rewritten away
_JOIN_AFTER = 24  # more cases


def cause_of(draft: Draft, trigger: Trigger, result: Result) -> Cause:
    chain = len(draft.calls) > 1
    suite = "gradient" if draft.backward else "chain" if chain else "valid"
    suite = suite if draft.verdict.status == "valid" else "invalid"
    deadly = result.outcome in ("crash", "hang")
    return Cause(op_of(draft), suite, trigger, nature_of(result), deadly)


def example_of(draft: Draft, result: Result) -> Example:
    return Example(draft.case, result, len(telling_features(draft)))


def _groundwork(draft: Draft) -> list[Draft]:
    """What must be right before the draft can be: outputs before gradients, and each invocation before both."""
    if draft.backward:
        return [replace(draft, backward=False)]
    invocations = (draft.rulings or [], draft.second) if draft.second else ()
    return [replace(draft, repeat="once", calls=tuple(ruling.call for ruling in each)) for each in invocations]


class Triage:
    """A failure is put down to a cause only if the case passes once that cause's trigger is rewritten away."""

    def __init__(self, subject: Subject, ledger: Ledger, *, explore: bool = True) -> None:
        self.subject, self.ledger = subject, ledger
        self.explore = explore  # whether to run a like case in the place of one that is unsupported
        self.unconfirmed = 0
        self.blamed: list[Sighting] = []  # by the last call of `settle`
        self._clean: deque[Draft] = deque(maxlen=100)  # the last cases that passed and carried no trigger
        self._spotless = True  # no case so far can have corrupted the worker
        self.analyst = Analyst(subject, ledger)
        self._unjoined = 0  # after a new cause: the number of samples at which to look for causes to join
        self._analyses: Counter[Cause] = Counter()

    def settle(self, draft: Draft, result: Result) -> Standing:
        self.blamed = []
        if draft.verdict.status != "valid":
            return self._settle_invalid(draft, result)
        carried = self.ledger.carried_by(draft)
        self.analyst.evidence.add(op_of(draft), draft.features, result)
        self._sample(draft, result)
        if result.outcome == "passed":
            for sighting in carried:
                sighting.clears += 1
            self._spotless &= not carried
            self._clean.extend([] if carried else [draft])
            return "passed"
        unsupported = result.outcome == "unsupported" or any(
            each.cause.nature == "limit" and each.cause.explains(result) for each in carried
        )
        if self.explore or not unsupported:
            self._explain(draft, result)
        if self._unjoined and len(self.analyst.evidence.samples) >= self._unjoined:
            self.conclude()
        faults = [each for each in self.blamed if each.cause.nature != "limit"]
        self._spotless &= result.outcome == "unsupported" and not faults  # a refusal may come after the harm is done
        if unsupported or (self.blamed and not faults):
            return "unsupported"
        return "passed" if not faults else "new" if any(each.cause.entry is None for each in faults) else "known"

    def conclude(self) -> None:
        """Join the causes that the cases so far show to be one."""
        self._unjoined = 0
        join_prevalent(self.ledger, self.analyst.evidence)

    def _explainers(self, draft: Draft, result: Result) -> list[Sighting]:
        """The causes in hand that may explain a result, in the order in which they are ruled out."""
        found = [each for each in self.ledger.carried_by(draft) if each.cause.explains(result)]
        return sorted(found, key=lambda each: (_NATURES.index(each.cause.nature), -len(each.cause.trigger.terms)))

    def _sample(self, draft: Draft, result: Result) -> None:
        if self.explore:
            nature = None if result.outcome == "passed" else nature_of(result)
            self.analyst.evidence.samples.append(Sample(op_of(draft), draft.features, nature))

    def _blame(self, sighting: Sighting, draft: Draft, result: Result, certain: bool = True) -> None:
        self.blamed.append(sighting)
        sighting.hits += 1
        sighting.slow += result.kind == "hang"
        if result.kind and certain and result is not HASTY_HANG:
            sighting.kinds.add(result.kind)
            if sighting.cause.nature != "limit" and sighting.cause.op == op_of(draft):
                sighting.offer(example_of(draft, result))

    def _explain(self, draft: Draft, result: Result) -> None:
        """Take suspected causes away one by one, until the case passes or shows a new one."""
        for _ in range(_MAX_REWRITES):
            if result.outcome == "passed":
                return
            suspects = self._explainers(draft, result)
            rest = self._rest_of_chain(draft, result, suspects) if len(draft.calls) > 1 else draft
            if rest is draft:
                remainder = self._without_suspect(draft, result, suspects)
            else:
                remainder = (rest, self.subject.run(rest)) if rest else None
            if remainder is None:
                return
            draft, result = remainder

    def _rest_of_chain(self, chain: Draft, result: Result, suspects: list[Sighting]) -> Draft | None:
        """What is left once single operators have explained what they can; the chain itself, if that is nothing."""
        if suspects and suspects[0].cause.nature != "fault":
            # No need to run each operator alone to see that one of them is turned down.
            self._blame(suspects[0], chain, result)
            rest = without(chain, suspects[0], self.ledger)
            return rest if rest and len(rest.calls) > 1 else None
        rest = self._without_failing_calls(chain, result)
        return None if rest is chain and result.outcome == "unsupported" else rest

    def _without_suspect(self, draft: Draft, result: Result, suspects: list[Sighting]) -> tuple[Draft, Result] | None:
        """The case without the first suspect's trigger, and its result; None if there is no more to explain."""
        if not suspects:
            self._learn(draft, result)
            return None
        suspect = suspects[0]
        other = without(draft, suspect, self.ledger)
        if other is None:
            self._analyses[suspect.cause] += 1
            if suspect.cause.nature != "fault" or self._analyses[suspect.cause] > _MAX_REPEATED_ANALYSES:
                self._blame(suspect, draft, result)
            else:
                self._learn(draft, result)
            return None
        if suspect.cause.nature == "limit":
            other = self._within_limits(other)
        later = self.analyst.run(other)
        if suspect.cause.nature != "fault":
            self._sample(other, later)
        if later.outcome in ("passed", "unsupported") or suspect.cause.nature == "limit":
            self._blame(suspect, draft, result)
        elif len(suspects) == 1 and not self._explainers(other, later):
            # Something else is wrong too. If that does not show again, the first failure still has its cause.
            if not self._learn(other, later):
                self._blame(suspect, draft, result, certain=False)
            return None
        return other, later

    def _within_limits(self, draft: Draft) -> Draft:
        """Rewrite further limits away without asking each time, unless the backend has run such cases."""
        for limit in self.ledger.carried_by(draft):
            holds = limit.cause.nature == "limit" and limit.hits > limit.clears
            if holds and limit.cause.trigger.matches(draft.features):
                draft = without(draft, limit, self.ledger) or draft
        return draft

    def _without_failing_calls(self, chain: Draft, result: Result) -> Draft | None:
        """What one operator explains is that operator's finding. The rest of the chain, if any, may hide another."""
        alone = [single if single.is_sound else None for single in singles(chain)]
        results = iter(self.subject.run_all([single for single in alone if single]))
        suspect = set()
        for position, single in enumerate(alone):
            if single and (outcome := next(results)).outcome != "passed":
                suspect.add(position % len(chain.calls))
                if outcome.kind or result.kind:
                    self._explain(single, outcome)
        # A kernel that strays outside its output may pass alone and still ruin its neighbours.
        for position, single in enumerate(alone if not suspect else ()):
            for sighting in self.ledger.carried_by(single) if single else ():
                if sighting.cause.explains(result):
                    suspect.add(position % len(chain.calls))
                    self._blame(sighting, chain, result, certain=False)
        if not suspect:
            return chain
        kept = set(range(len(chain.calls))) - suspect
        rest = only(chain, kept) if len(kept) > 1 else None
        return rest if rest and rest.is_sound else None

    def _learn(self, draft: Draft, result: Result) -> bool:
        """Find the cause of a failure that no cause in hand explains; False if it cannot be shown again."""
        self._unjoined = self._unjoined or len(self.analyst.evidence.samples) + _JOIN_AFTER
        try:
            return self._analyse(draft, result)
        except KeyboardInterrupt:
            if result.kind and result.kind != "hang":
                trigger = Trigger.of(feature for feature in draft.features if not is_label(feature))
                self._enter(cause_of(draft, trigger, result), Example(draft.case, result))
            raise

    def _analyse(self, draft: Draft, first: Result) -> bool:
        for part in _groundwork(draft):
            self.subject.sandbox.restart()  # a backend may keep the model, and what the last invocation left in it
            result = self.analyst.run(part)
            if result.kind and all(each.cause.nature == "fault" for each in self._explainers(part, result)):
                self._explain(part, result)
                return True
        failing = self.analyst.confirm(draft, first)
        if failing is None:
            return first.outcome != "hang" and self._unrepeatable(draft, first)
        if nature_of(failing.result) != nature_of(first) and self._explainers(draft, failing.result):
            self._explain(draft, failing.result)
            return True
        plainest = self.analyst.plainest(failing)
        draft, result = plainest.draft, plainest.result
        if len(draft.calls) == 1 or self._without_failing_calls(draft, result) is draft:
            self._enter(cause_of(draft, self.analyst.trigger(plainest), result), example_of(draft, result))
        return True

    def _unrepeatable(self, draft: Draft, result: Result) -> bool:
        """The case passes alone. If only sound cases came before it, that is a finding of its own."""
        cause = cause_of(draft, UNREPEATABLE, result)
        example: Example | None = Example(draft.case, result)
        if not self._spotless and self.ledger.find(cause) is None:
            again = [*(each for each in self._clean if not self.ledger.carried_by(each)), draft] * 2
            self.subject.sandbox.restart()
            failures = (pair for pair in zip(again, self.subject.run_all(again), strict=True) if pair[1].kind)
            example = next((Example(each.case, failure) for each, failure in failures), None)
        if example is None:
            self.unconfirmed += 1
        else:
            self._enter(cause, example)
        return example is not None

    def _settle_invalid(self, draft: Draft, result: Result) -> Standing:
        """A missing check is one finding, whether it shows as a crash or as quiet acceptance."""
        cause = cause_of(draft, Trigger((draft.verdict.rule,)), result)
        held = self.ledger.find(cause)
        if result.kind and (bug := (result is HASTY_HANG and held) or (not held and self.ledger.spoiling(draft))):
            self._blame(bug, draft, result, certain=False)
            return "new" if bug.cause.entry is None else "known"
        if result.kind and (held is None or (held.cause.entry is None and result.kind not in held.kinds)):
            confirmed = (
                Failing(draft, result) if result.kind == "accepted-invalid" else self.analyst.confirm(draft, result)
            )
            self.unconfirmed += confirmed is None and result is not HASTY_HANG
            result = confirmed.result if confirmed else PASSED
        if not result.kind:
            return "unsupported" if result.outcome == "unsupported" else "passed"
        self._spotless = False
        home = self._enter(cause_of(draft, cause.trigger, result), Example(draft.case, result))
        return "new" if home.cause.entry is None else "known"

    def _enter(self, cause: Cause, example: Example) -> Sighting:
        kind = example.result.kind
        home = self.ledger.add(Sighting(cause, 1, {kind} if kind else set(), example if kind else None))
        home.slow += kind == "hang"
        self.blamed.append(home)
        return home
