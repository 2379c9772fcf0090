"""Making a failing draft simpler, one edit at a time, for as long as it fails."""

from collections.abc import Callable
from typing import Any, TypeAlias

from ..oracle.vocabulary import is_label
from ..strategies.draft import Draft
from ..strategies.size import size_key
from .edits import discriminating_features, edits

Predicate: TypeAlias = Callable[[Draft], bool | None]

_MAX_PASSES = 8
_MAX_STEPS = 40  # with one group of edits, in one pass


def by_features(draft: Draft) -> tuple[Any, ...]:
    """Fewest features first, even if that takes a larger tensor. What is left is what the failure needs."""
    features = [feature for feature in draft.feature_list if not is_label(feature)]
    return len(draft.calls), len(discriminating_features(draft)), len(set(features)), len(features), size_key(draft)


def by_size(draft: Draft) -> tuple[Any, ...]:
    """The smallest model first, for showing."""
    calls, elements, axes, *rest = size_key(draft)
    return calls, len(discriminating_features(draft)), elements, axes, len(draft.feature_list), rest


def descend(draft: Draft, fails: Predicate, order: Callable[[Draft], tuple[Any, ...]]) -> Draft:
    """Shrinks greedily. No step adds a discriminating feature, so the failure does not turn into another bug's."""
    tried: set[bytes] = set()

    def improves(other: Draft, on: Draft, place: tuple[Any, ...]) -> bool:
        if not other.is_sound or not _adds_nothing(other, on) or order(other) >= place:
            return False
        digest = other.case.digest()
        is_new = digest not in tried
        tried.add(digest)
        return is_new and bool(fails(other))

    for _ in range(_MAX_PASSES):
        start = draft
        for edit in edits(draft):
            for _ in range(_MAX_STEPS):
                place = order(draft)
                better = next((other for other in edit(draft) if improves(other, draft, place)), None)
                if better is None:
                    break
                draft = better
            if len(draft.calls) < len(start.calls):
                return descend(draft, fails, order)
        if draft is start:
            break
    return draft


def _adds_nothing(other: Draft, draft: Draft) -> bool:
    # A call that is cut out of a chain brings its own features along.
    return len(other.calls) < len(draft.calls) or discriminating_features(other) <= discriminating_features(draft)
