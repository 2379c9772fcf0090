"""Shrinking a failure: first to the features that it needs, and then to the smallest model that has those."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

from ...editing.edits import discriminating_features, with_dtype
from ...editing.moves import renumbered
from ...editing.shrink import by_features, by_size, descend
from ...editing.shrink_numbers import shrink_numbers
from ...oracle.registry import SPECS
from ...oracle.vocabulary import is_dtype, is_label
from ...strategies.draft import Draft
from ...strategies.lists import Selection, fixed_case
from ...strategies.size import size_key
from ...strategies.valid import minimal_case
from ..execute.coverage import as_bits
from ..gate.trigger import Term, Trigger
from .experiments import Probe


def with_fewest_features(draft: Draft, probe: Probe) -> Draft:
    return descend(next(filter(probe, _short_cuts(draft)), draft), probe, by_features)


def _short_cuts(draft: Draft) -> Iterator[Draft]:
    if draft.backward:  # outputs must be right before gradients can be; a misplaced element shows among distinct ones
        yield replace(draft, backward=False)
        yield replace(draft, backward=False, calls=tuple(map(renumbered, draft.calls)))
    elif len(draft.calls) == 1:  # a loader's bug, or a missing kernel, fails on any call
        minimal = _minimal(draft.calls[0].op).with_forms(draft.forms)
        if discriminating_features(minimal) <= discriminating_features(draft) and _dtypes(minimal) == _dtypes(draft):
            yield minimal


@cache
def _minimal(op: str) -> Draft:
    return minimal_case(op)


def _dtypes(draft: Draft) -> set[str]:
    return set(filter(is_dtype, draft.features))


def needed_features(draft: Draft) -> frozenset[str]:
    """Of a shrunk draft: those that no edit could take away, and that the operator's minimal case lacks."""
    usual = _minimal(draft.calls[0].op).features if len(draft.calls) == 1 else frozenset()
    return frozenset(feature for feature in draft.features - usual if not is_label(feature))


def failing_dtypes(draft: Draft, probe: Probe) -> Term | None:
    """The dtypes in which a shrunk draft fails. None if it passes in no other."""
    spec, needed = SPECS[draft.calls[0].op], needed_features(draft)
    if len(draft.calls) > 1 and "dtype.float32" in draft.features:
        return None  # in a chain, other element sizes only move the tensors about
    # An operator that computes takes most narrow types only with a scale.
    allowed = discriminating_features(draft) | ({"quantized"} if spec.types else set())
    variants = {f"dtype.{dtype}": with_dtype(draft, dtype) for dtype in spec.dtypes}
    variants |= {label: draft for label in _dtypes(draft) if len(draft.calls) == 1 and label not in variants}  # packed
    answers = {
        label: label in draft.features or probe(other)
        for label, other in variants.items()
        if other.is_sound and needed <= other.features and discriminating_features(other) <= allowed
        if probe.allows(other)
    }
    # Among only two values, a misplaced element often goes unseen.
    passes = any(answer is False for label, answer in answers.items() if label != "dtype.bool")
    is_only_one = len(answers) == 1 < len(spec.dtypes) and "dtype.float32" not in answers  # no other can be tried
    return frozenset(label for label, answer in answers.items() if answer) if passes or is_only_one else None


def smallest(draft: Draft, trigger: Trigger, probe: Probe, *, slow: bool) -> Draft:
    """`slow` allows few runs, as for a crash."""

    def fails(other: Draft) -> bool:
        keeps = trigger.matches(as_bits(other.features))
        return keeps and discriminating_features(other) <= discriminating_features(draft) and bool(probe(other))

    small = descend(draft, fails, by_size)
    lower = shrink_numbers(small, fails, slow=slow)
    return descend(lower, fails, by_size) if size_key(lower) < size_key(small) else small


def smallest_invalid(draft: Draft, fails: Callable[[Draft], bool | None], *, slow: bool) -> Draft:
    """Of a case that was given. It keeps breaking only its one rule, and loses the user's data and names."""

    def same(other: Draft) -> bool:
        return _breaks_only_the_same(other, draft) and bool(fails(other))

    call = draft.calls[0]
    # Each of the suite's cases is one edit from a valid twin, so it breaks nothing else.
    suite = filter(None, (fixed_case(call.op, "invalid", number, Selection()) for number in range(200)))
    smaller = sorted((other for other in suite if size_key(other) <= size_key(draft)), key=size_key)
    nameless = replace(renumbered(call), declared=tuple(tensor._replace(name="") for tensor in call.declared or ()))
    return shrink_numbers(next(filter(same, smaller), Draft((nameless,))), same, slow=slow)


def _breaks_only_the_same(other: Draft, draft: Draft) -> bool:
    """Where a broken rule stops the oracle, the later rules go unchecked, so a valid twin must show that those hold."""
    assert other.call_verdicts and draft.call_verdicts
    mine, theirs = draft.call_verdicts[0], other.call_verdicts[0]
    if (list(mine.notes.breaches), mine.notes.gaps) != (list(theirs.notes.breaches), theirs.notes.gaps):
        return False
    empty, was_empty = (any(0 in tensor.shape for tensor in each.case.graph.tensors) for each in (other, draft))
    return (theirs.outputs is not None or other.twin is not None) and (was_empty or not empty)
