"""Rewriting a case so that it no longer carries a bug's trigger, and is otherwise as like as can be."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...editing.edits import neighbours
from ...editing.lifting import only
from ...oracle.vocabulary import implied, is_circumstance, is_label
from ...strategies.draft import Draft
from ..attribution.bug import Bug, Site
from ..attribution.ledger import Ledger

# Edits to try for one term. A limit gets few, since there a rewrite only adds one case to the search.
_EDITS, _FEW_EDITS = 120, 12


def without(draft: Draft, bug: Bug, ledger: Ledger, *, few_edits: bool = False) -> Draft | None:
    """A like draft that carries neither this trigger nor any other that it did not carry before."""
    trigger, allowed = bug.trigger, set(ledger.carried_by(draft))
    if len(draft.calls) > 1 and not bug.is_chain:
        return without_calls(draft, [step for step, site in enumerate(Site.of_calls(draft)) if bug.is_carried_by(site)])
    if draft.second and not any(term.startswith(("invoke.", "shape.")) for term in trigger.terms):
        # Otherwise each candidate would need a second call of its own.
        draft = replace(draft, repeat="new-data")
        if not trigger.matches(draft.features):
            return draft
    # The telling features go first, and the dtype before other circumstances, since changing it keeps the most.
    for choice in sorted(trigger.choices, key=lambda each: (is_circumstance(min(each)), is_label(min(each)))):
        budget = iter(range(_FEW_EDITS if bug.limit or few_edits else _EDITS))
        current: Draft | None = draft
        while current and trigger.matches(current.features):
            before, feature = _weight(current, choice), min(choice & current.features)
            others = (other for _, other in zip(budget, neighbours(current, feature), strict=False))
            lighter = (other for other in others if _weight(other, choice) < before)
            current = next((other for other in lighter if allowed.issuperset(ledger.carried_by(other))), None)
        if current:
            return current
    if bug.is_chain and bug.operators:
        return without_calls(draft, [step for step, call in enumerate(draft.calls) if call.op == min(bug.operators)])
    return None


def clear_of(draft: Draft, bugs: Iterable[Bug], ledger: Ledger) -> Draft:
    """The draft without these triggers, as far as a few edits go."""
    for bug in bugs:
        if bug in ledger.carried_by(draft):
            draft = without(draft, bug, ledger, few_edits=True) or draft
    return draft


def without_calls(chain: Draft, steps: Collection[int]) -> Draft | None:
    kept = [step for step in range(len(chain.calls)) if step not in steps]
    rests = (only(chain, kept), replace(only(chain, kept), repeat="once")) if kept else ()
    return next((rest for rest in rests if rest.is_sound), None)


def _weight(draft: Draft, choice: frozenset[str]) -> int:
    """How far the draft is from lacking these features: rank 6 is further from rank 3 than rank 5 is."""
    return sum(note in choice or not choice.isdisjoint(implied(note)) for note in draft.notes)
