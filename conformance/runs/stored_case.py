"""Running cases that are given, not drawn: stored ones, and the parts of a user's model."""

from typing import NamedTuple

from ...editing.lifting import drafts_of
from ...model import Case
from ...oracle import Verdict
from ...oracle.vocabulary import is_label
from ..judging import Result, Subject
from ..storage.cases import subject as subject_name
from ..storage.cases import suite_of
from ..triage.ledger import CHAIN, Cause, Example, Ledger, Sighting, nature_of
from ..triage.triage import Standing, Triage
from ..triage.trigger import Trigger


class Settled(NamedTuple):
    standing: Standing
    result: Result
    blamed: list[Sighting]


def settle_given(subject: Subject, ledger: Ledger, name: str, case: Case, verdict: Verdict) -> Settled:
    """The very bytes of the case are run. Only to find the cause of a failure is it rewritten."""
    if not subject.offers(case, verdict):
        return Settled("unsupported", Result("unsupported", message="it takes no part in this suite"), [])
    result = subject.run_cases([(case, verdict)], patient=True)[0]
    if result.kind and result.kind != "hang":
        result = subject.patiently(case, verdict)
    if not result.kind:
        return Settled("passed" if result.outcome == "passed" else "unsupported", result, [])
    triage, standing = Triage(subject, ledger, explore=False), "passed"
    for draft in drafts_of(case, verdict):
        standing = triage.settle(draft, result if result.kind == "hang" else subject.run(draft))
        if standing != "passed":
            break
    blamed = [each for each in triage.blamed if each.cause.nature != "limit"]
    if standing == "unsupported" and result.kind == "refused":
        return Settled("unsupported", result, [])
    if not blamed:  # it takes something that only this file has
        blamed = [ledger.add(Sighting(own_cause(case, verdict, result), 1, {result.kind}, Example(case, result)))]
    for sighting in dict.fromkeys(blamed):
        sighting.names.append(name)
        sighting.example = sighting.example or Example(case, result)
    return Settled("new" if any(each.cause.entry is None for each in blamed) else "known", result, blamed)


def own_cause(case: Case, verdict: Verdict, result: Result) -> Cause:
    """A cause whose trigger is all that the case has, for when nothing can be taken away to see what matters."""
    features = [feature for feature in verdict.features if not is_label(feature)]
    trigger = Trigger.of(features) if verdict.status == "valid" else Trigger((verdict.rule,))
    op = subject_name(case.graph) if len(case.graph.operators) < 2 else CHAIN
    return Cause(op, suite_of(case, verdict), trigger, nature_of(result), result.outcome in ("crash", "hang"))
