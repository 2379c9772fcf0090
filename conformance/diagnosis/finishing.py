"""From a bug to a finding: shrunk for showing, confirmed, and explained."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ...editing.edits import telling_features
from ...editing.lifting import drafts_of
from ...editing.moves import renumbered
from ...editing.shrink_numbers import shrink_numbers
from ...editing.shrinking import by_size, descend
from ...oracle import judge
from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ...oracle.vocabulary import rule_for
from ...strategies.draft import Draft
from ...strategies.size import size_key
from ...strategies.suites import unit_drafts
from ..attribution.bug import Bug, Example, Site
from ..attribution.ledger import Ledger
from ..attribution.symptoms import symptom_of
from ..attribution.trigger import REFUSED_ALONE, UNREPEATABLE
from ..judging import Judged, Result, Runner, Trial, op_of
from ..results import KINDS, Finding
from .experiments import Experiments, Failing, are_like
from .explaining import boundary, provenance

_MAX_MESSAGES = 20
_INVALID_CASES = 150


def plain_finding(backend: str, bug: Bug, example: Example) -> Finding:
    """What can be said without running anything. It has no folder yet."""
    case, result, _ = example
    verdict, op = judge(case), op_of(case.graph)
    assert result.kind
    # A fault that a later check catches is refused in whichever words that check has.
    any_message = len(bug.messages) > _MAX_MESSAGES or not bug.only_turns_down
    return Finding(
        backend=backend,
        op=op,
        suite=bug.suite,
        kind=result.kind,
        trigger=bug.trigger.terms,
        known=bug.known,
        case="",
        expression=expression(first_trace(verdict)),
        rule=verdict.rule or rule_for(op, map(min, bug.trigger.choices), wrong_shape=result.kind == "wrong-shape").name,
        summary=result.summary,
        message=result.message,
        hits=bug.hits if bug.known else max(bug.hits, 1),
        kinds=tuple(kind for kind in KINDS if kind in bug.kinds or kind == result.kind),
        limit=bug.may_be_limit and bug.suite == "valid" and not bug.known,
        intermittent=bug.trigger == UNREPEATABLE,
        provenance=provenance(case, verdict, result),
        needs=bug.op if bug.op != op else "",
        passes=bug.passes,
        messages=() if any_message else tuple(sorted(bug.messages)),
        # What a runtime does after a missing check is undefined, and so is what follows a stray access.
        any_symptom=bool(bug.signals) and (len(bug.symptoms) > 1 or bug.suite == "invalid"),
        displaces=bug.displaces,
        convertible=verdict.convertible or verdict.status != "valid",
    )


def finish(backend: str, bug: Bug, ledger: Ledger, run: Runner, shrink: bool) -> tuple[Finding, Example]:
    example, experiments = bug.example, Experiments(run, ledger)
    assert example is not None
    if bug.trigger == UNREPEATABLE:
        return plain_finding(backend, bug, example), example
    draft = _failing_afresh(bug, drafts_of(*Judged.of(example.case)), run)
    may_shrink = shrink and not bug.displaces and bug.trigger != REFUSED_ALONE
    smaller = _smallest(draft, bug, example.result, experiments) if draft and may_shrink else None
    steady = False
    candidates: list[Trial] = [smaller] if smaller else []
    for candidate in (*candidates, Judged.of(example.case)):
        result, steady = experiments.confirm(candidate, example.result) or (None, False)
        if result and are_like(result, example.result) and (steady or candidate is not smaller):
            example, draft = Example(candidate.case, result), smaller if candidate is smaller else draft
            bug.take(Bug(bug.op, bug.suite, bug.trigger, frozenset({symptom_of(result.outcome)})))
            bug.observe(example)
            break
    explained = draft and draft.verdict.status == "valid" and boundary(draft, bug.trigger, run)
    return replace(plain_finding(backend, bug, example), intermittent=not steady, boundary=explained or ""), example


def _failing_afresh(bug: Bug, drafts: Iterable[Draft], run: Runner) -> Draft | None:
    for draft in drafts:
        (result,) = run([draft], fresh=True)
        if result.kind == "refused" and bug.only_turns_down:
            bug.observe(Example(draft.case, result))  # a runtime may log some lines only for its first model
        if result.kind:
            return draft
    return None


def _smallest(draft: Draft, bug: Bug, like: Result, experiments: Experiments) -> Draft:
    slow = symptom_of(like.outcome) == "crash"
    if draft.verdict.status != "valid":

        def same(other: Draft) -> bool:
            return _breaks_only_the_same(other, draft) and experiments.run_all([other])[0].outcome == like.outcome

        start = next(filter(same, _suite_cases_below(draft)), _without_data(draft))
        return shrink_numbers(start, same, slow=slow)
    probe = experiments.prober(Failing(draft, like))

    def fails(other: Draft) -> bool:
        keeps = bug.is_carried_by(Site.of_draft(other)) and telling_features(other) <= telling_features(draft)
        return keeps and bool(probe(other))

    small = descend(draft, fails, by_size)
    lower = shrink_numbers(small, fails, slow=slow)
    return descend(lower, fails, by_size) if size_key(lower) < size_key(small) else small


def _suite_cases_below(draft: Draft) -> Iterator[Draft]:
    """Cases of the invalid suite that are no larger. Each is one edit from a valid twin, so it breaks nothing else."""
    drafts = unit_drafts("invalid", draft.calls[0].op, (), 0, 0, _INVALID_CASES)
    return (other for other in drafts if size_key(other) <= size_key(draft))


def _without_data(draft: Draft) -> Draft:
    """An invalid case without the user's data and names."""
    call = draft.calls[0]
    return Draft((replace(renumbered(call), declared=tuple(t._replace(name="") for t in call.declared or ())),))


def _breaks_only_the_same(other: Draft, draft: Draft) -> bool:
    """Where a broken rule stops the oracle, the later rules go unchecked, so only a valid twin can vouch for those."""
    assert other.rulings and draft.rulings
    mine, theirs = draft.rulings[0], other.rulings[0]
    if (list(mine.notes.breaches), mine.notes.gaps) != (list(theirs.notes.breaches), theirs.notes.gaps):
        return False
    empty, was_empty = (any(0 in tensor.shape for tensor in each.case.graph.tensors) for each in (other, draft))
    return (theirs.outputs is not None or other.twin is not None) and empty <= was_empty
