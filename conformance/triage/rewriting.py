"""Rewriting a case so that it no longer carries a trigger, and is otherwise as like as can be."""

from dataclasses import replace
from itertools import islice

from ...oracle.vocabulary import implied, is_circumstance
from ...strategies.draft import Draft
from ...strategies.edits import neighbours
from ...strategies.lifting import only
from .ledger import CHAIN, Ledger, Sighting

_MAX_STEPS = 24
_MAX_CANDIDATES = 80  # for one step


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
    for choice in sorted(
        trigger.choices, key=lambda choice: (is_circumstance(min(choice)), min(choice)[:6] == "dtype.")
    ):
        current: Draft | None = draft
        for _ in range(_MAX_STEPS):
            current = current and _step(current, choice, allowed, ledger)
            if current is None:
                break
            if not trigger.matches(current.features):
                return current
    return None


def _without_calls(chain: Draft, sighting: Sighting) -> Draft | None:
    op, trigger = sighting.cause.op, sighting.cause.trigger
    steps = enumerate(zip(chain.calls, chain.call_features, strict=True))
    kept = [step for step, (call, features) in steps if call.op != op or not trigger.matches(features)]
    rest = replace(only(chain, kept), repeat="once") if kept else None
    return rest if rest and rest.is_sound else None


def _step(draft: Draft, choice: frozenset[str], allowed: set[Sighting], ledger: Ledger) -> Draft | None:
    before = _weight(draft, choice)
    if not before:
        return None
    for other in islice(neighbours(draft, min(choice & draft.features)), _MAX_CANDIDATES):
        if _weight(other, choice) < before and allowed.issuperset(ledger.carried_by(other)):
            return other
    return None


def _weight(draft: Draft, choice: frozenset[str]) -> int:
    """How far the draft is from lacking these features: rank 6 is further from rank 3 than rank 5 is."""
    return sum(note in choice or not choice.isdisjoint(implied(note)) for note in draft.notes)
