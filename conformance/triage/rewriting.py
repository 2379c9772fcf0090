"""Rewriting a case so that it no longer carries a trigger, and is otherwise as like as can be."""

from dataclasses import replace

from ...editing.edits import neighbours
from ...editing.lifting import only
from ...oracle.vocabulary import implied, is_circumstance
from ...strategies.draft import Draft
from .ledger import CHAIN, Ledger, Sighting

# Edits to try for one feature. Past a limit, all that hangs on it is one more case.
_CANDIDATES, _CANDIDATES_FOR_LIMIT = 120, 12


def without(draft: Draft, sighting: Sighting, ledger: Ledger) -> Draft | None:
    """A like draft that carries neither this trigger nor any other that it did not carry before."""
    trigger = sighting.cause.trigger
    allowed = set(ledger.carried_by(draft))
    if len(draft.calls) > 1 and sighting.cause.op != CHAIN:
        return _without_calls(draft, sighting)
    if draft.second and not any(term.startswith(("invoke.", "shape.")) for term in trigger.terms):
        # Otherwise each candidate would need a second call of its own.
        draft = replace(draft, repeat="new-data")
        if not trigger.matches(draft.features):
            return draft
    # The telling features go first. Changing the dtype keeps the most, where that is all there is to the trigger.
    for choice in sorted(trigger.choices, key=lambda each: (is_circumstance(min(each)), min(each)[:6] == "dtype.")):
        budget = iter(range(_CANDIDATES if sighting.cause.nature == "fault" else _CANDIDATES_FOR_LIMIT))
        current: Draft | None = draft
        while current and trigger.matches(current.features):
            before = _weight(current, choice)
            others = (
                other for _, other in zip(budget, neighbours(current, min(choice & current.features)), strict=False)
            )
            lighter = (other for other in others if _weight(other, choice) < before)
            current = next((other for other in lighter if allowed.issuperset(ledger.carried_by(other))), None)
        if current:
            return current
    return None


def _without_calls(chain: Draft, sighting: Sighting) -> Draft | None:
    op, trigger = sighting.cause.op, sighting.cause.trigger
    steps = enumerate(zip(chain.calls, chain.call_features, strict=True))
    kept = [step for step, (call, features) in steps if call.op != op or not trigger.matches(features)]
    rest = replace(only(chain, kept), repeat="once") if kept else None
    return rest if rest and rest.is_sound else None


def _weight(draft: Draft, choice: frozenset[str]) -> int:
    """How far the draft is from lacking these features: rank 6 is further from rank 3 than rank 5 is."""
    return sum(note in choice or not choice.isdisjoint(implied(note)) for note in draft.notes)
