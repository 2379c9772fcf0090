"""Spending cases where they tell most: on pairs of features not yet seen, and on rare choices made together."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from math import isqrt
from typing import TypeVar

from ..oracle.vocabulary import FEATURES
from .draft import Draft
from .source import Seeded

T = TypeVar("T")

_BITS = {feature: 1 << position for position, feature in enumerate(sorted(FEATURES))}
_HUNTS = 1500  # draws that may be spent near the end on features that are still unseen


class Bold(Seeded):
    """Chooses by the square roots of the odds, so three choices of 5% come together in 1 of 150 draws, not 8,000."""

    def chance(self, percent: int) -> bool:
        return self.below(_root(100 - percent) + _root(percent)) < _root(percent)

    def weighted(self, weights: Mapping[T, int]) -> T:
        return super().weighted({option: _root(weight) for option, weight in weights.items()})


@cache
def _root(weight: int) -> int:
    return isqrt(100 * weight)


@dataclass
class Coverage:
    counts: Counter[str] = field(default_factory=Counter)
    partners: dict[str, int] = field(default_factory=dict)  # for each feature, a bit for each one seen with it

    def add(self, features: frozenset[str]) -> None:
        self.counts.update(features)
        bits = _bits(features)
        for feature in features:
            self.partners[feature] = self.partners.get(feature, 0) | bits

    def is_new(self, features: frozenset[str]) -> bool:
        bits = _bits(features)
        return any(bits & ~self.partners.get(feature, 0) for feature in features)

    def merge(self, other: "Coverage") -> None:
        self.counts.update(other.counts)
        for feature, bits in other.partners.items():
            self.partners[feature] = self.partners.get(feature, 0) | bits

    @property
    def pairs(self) -> int:
        return sum(bits.bit_count() - 1 for bits in self.partners.values()) // 2


def _bits(features: Iterable[str]) -> int:
    return sum(map(_BITS.__getitem__, features))


def steered(draw: Callable[[], Draft], count: int, targets: Iterable[str] = ()) -> Iterator[Draft]:
    """A case that shows no new pair of features is drawn once more, and the last places go to unseen `targets`."""
    seen, unseen, hunts = Coverage(), set(targets), _HUNTS
    for left in range(count, 0, -1):
        draft = draw()
        if not seen.is_new(draft.features):
            draft = draw()
        while left <= len(unseen) and hunts and unseen.isdisjoint(draft.features):
            draft, hunts = draw(), hunts - 1
        seen.add(draft.features)
        unseen -= draft.features
        yield draft
