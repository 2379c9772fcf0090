"""From a sighting to a finding: shrunk for showing, confirmed, explained, and put to the other backends."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...editing.edits import telling_features
from ...editing.lifting import drafts_of
from ...editing.moves import renumbered
from ...editing.shrinking import by_size, descend
from ...model import Case
from ...oracle import judge
from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ...oracle.vocabulary import rule_for
from ...strategies.draft import Draft
from ...strategies.size import size_key
from ..judging import Result, Subject
from ..results import KINDS, Finding
from ..storage.cases import subject as subject_name
from .analysis import Analyst, Failing
from .explaining import boundary, provenance
from .ledger import UNREPEATABLE, Example, Ledger, Sighting, nature_of

_CONFIRMATIONS = 3


class Finished(NamedTuple):
    finding: Finding  # without its folder yet
    example: Example


def plain_finding(backend: str, sighting: Sighting, example: Example) -> Finished:
    """What can be said without running anything."""
    cause, (case, result, _) = sighting.cause, example
    verdict, op = judge(case), subject_name(case.graph)
    assert result.kind
    finding = Finding(
        backend=backend,
        op=op,
        suite=cause.suite,
        kind=result.kind,
        trigger=cause.trigger.terms,
        known=cause.entry is not None,
        case="",
        expression=expression(first_trace(verdict)),
        rule=verdict.rule or rule_for(op, (min(choice) for choice in cause.trigger.choices)).name,
        summary=result.summary,
        message=result.message,
        hits=sighting.hits,
        kinds=tuple(kind for kind in KINDS if kind in sighting.kinds or kind == result.kind),
        limit=cause.nature == "refusal" and cause.suite == "valid" and not sighting.clears,
        intermittent=cause.trigger == UNREPEATABLE,
        provenance=provenance(case, verdict, result),
    )
    return Finished(finding, example)


def recall(sighting: Sighting, stored: Case | None, subject: Subject) -> Finished | None:
    """A known finding is not shrunk again. It is shown by its stored case, if that still fails."""
    example = sighting.example
    subject.sandbox.restart()
    if stored and (result := subject.run_cases([(stored, judge(stored))])[0]).kind:
        example = Example(stored, result)
    return example and plain_finding(subject.name, sighting, example)


def finish(sighting: Sighting, ledger: Ledger, subject: Subject, others: Sequence[Subject], shrink: bool) -> Finished:
    example, trigger = sighting.example, sighting.cause.trigger
    assert example is not None
    draft, steady = None, True
    if trigger != UNREPEATABLE:
        draft = _failing_draft(example, subject)
        smaller = draft and shrink and _smallest(draft, sighting, example.result, Analyst(subject, ledger))
        for case in (smaller.case, example.case) if smaller else (example.case,):
            results = _confirmations(case, subject)
            failures = [result for result in results if result.kind and nature_of(result) == nature_of(example.result)]
            steady = len(failures) == len(results)
            if failures and (steady or case is example.case):
                example, draft = Example(case, failures[0]), smaller if smaller and case is smaller.case else draft
                break
    finding = plain_finding(subject.name, sighting, example).finding
    verdict = judge(example.case)
    finding = replace(
        finding,
        intermittent=finding.intermittent or not steady,
        boundary=boundary(draft, trigger, subject) if draft and verdict.status == "valid" else "",
        opinions={
            other.name: other.run_cases([(example.case, verdict)], patient=True)[0].outcome
            for other in others
            if other.offers(example.case, verdict)
        },
    )
    return Finished(finding, example)


def _failing_draft(example: Example, subject: Subject) -> Draft | None:
    subject.sandbox.restart()
    return next((draft for draft in drafts_of(example.case, judge(example.case)) if subject.run(draft).kind), None)


def _confirmations(case: Case, subject: Subject) -> list[Result]:
    verdict = judge(case)
    first = subject.patiently(case, verdict)
    if first.kind in ("hang", "refused", "accepted-invalid"):  # slow to show, or not a matter of luck
        return [first]
    return [first, *(subject.patiently(case, verdict) for _ in range(_CONFIRMATIONS - 1))]


def _smallest(draft: Draft, sighting: Sighting, like: Result, analyst: Analyst) -> Draft:
    from ...editing.shrink_numbers import lowered  # Hypothesis is slow to import, and a clean run has no use for it

    slow = like.kind in ("crash", "hang")
    if draft.verdict.status != "valid":
        return lowered(_plain(draft), lambda other: _same_breach(other, draft, like, analyst.subject), slow=slow)
    probe, trigger = analyst.prober(Failing(draft, like)), sighting.cause.trigger

    def fails(other: Draft) -> bool:
        keeps = trigger.matches(other.features) and (len(other.calls) > 1) == (len(draft.calls) > 1)
        return keeps and telling_features(other) <= telling_features(draft) and bool(probe(other))

    small = descend(draft, fails, by_size)
    lower = lowered(small, fails, slow=slow)
    return descend(lower, fails, by_size) if size_key(lower) < size_key(small) else small


def _plain(draft: Draft) -> Draft:
    """An invalid case without the user's data."""
    call = draft.calls[0]
    return Draft((replace(renumbered(call), declared=tuple(t._replace(name="") for t in call.declared or ())),))


def _same_breach(other: Draft, draft: Draft, like: Result, subject: Subject) -> bool:
    assert other.rulings and draft.rulings
    mine, theirs = draft.rulings[0].notes, other.rulings[0].notes
    if (list(mine.breaches), mine.gaps) != (list(theirs.breaches), theirs.gaps):
        return False
    empty = any(0 in tensor.shape for tensor in other.case.graph.tensors)
    if empty and not any(0 in tensor.shape for tensor in draft.case.graph.tensors):
        return False
    return subject.run(other).outcome == like.outcome
