"""Choosing, among drawn cases, those with pairs of features that have not been seen yet."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..oracle.vocabulary import FEATURES
from .draft import Draft

_BITS = {feature: 1 << position for position, feature in enumerate(sorted(FEATURES))}
_EXTRA_DRAWS = 1500  # that may be spent near the end on features that are still unseen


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


def steered(drafts: Iterator[Draft], count: int, targets: Iterable[str]) -> Iterator[Draft]:
    """A case that shows no new pair of features is drawn once more, and the last places go to unseen `targets`."""
    seen, unseen, extra_draws = Coverage(), set(targets), _EXTRA_DRAWS
    for left, draft in zip(range(count, 0, -1), drafts, strict=False):
        if not seen.is_new(draft.features):
            draft = next(drafts, draft)
        while left <= len(unseen) and extra_draws and unseen.isdisjoint(draft.features):
            draft, extra_draws = next(drafts, draft), extra_draws - 1
        seen.add(draft.features)
        unseen -= draft.features
        yield draft
