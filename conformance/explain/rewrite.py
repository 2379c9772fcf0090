"""Rewriting a case so that it no longer carries a trigger, and is otherwise as like as can be."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice

from ...editing.edits import neighbours
from ...editing.from_graph import only
from ...oracle.vocabulary import implied, is_incidental, is_label
from ...strategies.draft import Draft
from ..execute.coverage import as_bits
from ..execute.rows import Traits
from ..gate.entries import Entry
from ..gate.trigger import Term

_EDITS = 40  # to try for each step away from a term


def without(draft: Draft, entry: Entry) -> Draft | None:
    """None if no few edits take the entry's trigger away."""
    trigger = entry.trigger
    if len(draft.calls) > 1 and "+" not in entry.op:
        return _without_calls(draft, [i for i, call in enumerate(Traits.of(draft).calls) if entry.is_carried_by(call)])
    if draft.second and not any(term.startswith(("invoke.", "shape.")) for term in trigger.terms):
        # Otherwise each candidate would need a second call of its own.
        draft = replace(draft, repeat="new-data")
        if not trigger.matches(as_bits(draft.features)):
            return draft
    # The discriminating features go first, and the dtype before other incidental ones: changing it keeps the most.
    for choice in sorted(trigger.choices, key=lambda each: (is_incidental(min(each)), is_label(min(each)))):
        if choice & draft.features and (other := _without_term(draft, choice)):
            return other
    if "+" in entry.op and entry.operators:
        return _without_calls(draft, [i for i, call in enumerate(draft.calls) if call.op == min(entry.operators)])
    return None


def _without_term(draft: Draft, choice: Term) -> Draft | None:
    current = draft
    while present := choice & current.features:
        others, before = islice(neighbours(current, min(present)), _EDITS), _distance(current, choice)
        if not (closer := next((other for other in others if _distance(other, choice) < before), None)):
            return None
        current = closer
    return current


def _without_calls(chain: Draft, steps: Collection[int]) -> Draft | None:
    kept = [step for step in range(len(chain.calls)) if step not in steps]
    rests = (only(chain, kept), replace(only(chain, kept), repeat="once")) if kept else ()
    return next((rest for rest in rests if rest.is_sound), None)


def _distance(draft: Draft, choice: Term) -> tuple[int, int]:
    """How far the draft is from lacking these features: rank 6 is further from rank 3 than rank 5 is."""
    places = sum(each in choice or not choice.isdisjoint(implied(each)) for each in draft.feature_list)
    # High ranks share their features, so losing one axis may take none away.
    axes = sum(x.rank for call in draft.calls for x in call.operands) if min(choice).startswith("rank.above") else 0
    return places, axes
