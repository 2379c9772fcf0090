"""Experiments on one failure: is it real, how plain can it be made, and what does it need?"""

from typing import NamedTuple

from ...editing.shrinking import by_features, descend
from ...strategies.draft import Draft
from ..judging import Result, Subject
from .ledger import Ledger, nature_of, op_of
from .needs import Probe, trigger_of
from .prevalence import Evidence
from .trigger import Trigger

_TRIES = 4  # for a failure that comes and goes


class Failing(NamedTuple):
    """A failure, and what it takes to see it again."""

    draft: Draft
    result: Result
    tries: int = 1
    fresh: bool = False  # each try needs a fresh worker


class Analyst:
    def __init__(self, subject: Subject, ledger: Ledger) -> None:
        self.subject, self.ledger, self.evidence = subject, ledger, Evidence()

    def run(self, draft: Draft) -> Result:
        result = self.subject.run(draft)
        self.evidence.add(op_of(draft), draft.features, result)
        return result

    def confirm(self, draft: Draft, first: Result) -> Failing | None:
        """The failure as fresh workers show it, at least twice."""
        # An error that comes again at once is no sign of a corrupted worker, and a fresh one is slow to come by.
        if nature_of(first) != "fault" and self.subject.run(draft).outcome == first.outcome:
            return Failing(draft, first)
        failures = []
        for tried in range(1, _TRIES + 1):
            result = self.subject.patiently(draft.case, draft.verdict)
            failures += [result] if result.outcome != "passed" else []
            if len(failures) == 2 or result.outcome == "hang":
                return Failing(draft, failures[0], 1 if len(failures) == tried else _TRIES)
        return None

    def prober(self, failing: Failing) -> Probe:
        allowed, like = set(self.ledger.carried_by(failing.draft)), failing.result

        def probe(draft: Draft) -> bool | None:
            if not allowed.issuperset(self.ledger.carried_by(draft)):
                return None
            for _ in range(failing.tries):
                if failing.fresh:
                    self.subject.sandbox.restart()
                result = self.run(draft)
                if nature_of(like) != "fault" and result.outcome.startswith("wrong"):
                    break  # right or wrong, it was not turned down
                if result.outcome != "passed":
                    # What eats memory until it is killed is cut short as a hang.
                    too_slow = result.kind == "hang" and like.kind not in ("hang", "crash")
                    return (nature_of(result) == nature_of(like) and not too_slow) or None
            return False

        return probe

    def plainest(self, failing: Failing) -> Failing:
        """Failing candidates can corrupt the worker and mislead the descent; then it is made again, with care."""
        for attempt in (failing, failing._replace(fresh=True)):
            draft = descend(failing.draft, self.prober(attempt), by_features)
            if failing.result.outcome == "hang":  # too slow to confirm here, and confirmed before it is reported
                return attempt._replace(draft=draft)
            confirmed = self.confirm(draft, failing.result)
            if confirmed and nature_of(confirmed.result) == nature_of(failing.result):
                return attempt._replace(draft=draft, result=confirmed.result)
        return failing

    def trigger(self, plainest: Failing) -> Trigger:
        refusal = nature_of(plainest.result) != "fault"
        contrary = (self.evidence.ran if refusal else self.evidence.passed)[op_of(plainest.draft)]
        trigger = trigger_of(plainest.draft, self.prober(plainest), contrary, refusal=refusal)
        if "shape.dynamic" in trigger.certain and not plainest.result.received:
            # It never got to the second invocation, so it is the sizes left open that it cannot bear.
            return Trigger.of(feature for feature in trigger.certain if not feature.startswith("invoke."))
        return trigger
