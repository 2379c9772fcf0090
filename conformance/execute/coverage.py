"""Sets of features as bits, which keeps a table of rows small and quick; and which features a run's cases had."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from ...oracle.vocabulary import FEATURES, RULES

# A case that is not valid has one feature: the rule that it breaks.
_NAMES = sorted({*FEATURES, *RULES})
_BITS = {name: 1 << position for position, name in enumerate(_NAMES)}


def as_bits(features: Iterable[str]) -> int:
    """The features must be distinct."""
    return sum(map(_BITS.__getitem__, features))


def as_names(bits: int) -> frozenset[str]:
    return frozenset(name for name, bit in _BITS.items() if bits & bit)


@dataclass
class Coverage:
    counts: Counter[str] = field(default_factory=Counter)
    partners: dict[str, int] = field(default_factory=dict)  # for each feature, a bit for each one seen with it

    def add(self, features: frozenset[str]) -> None:
        self.counts.update(features)
        bits, partners = as_bits(features), self.partners
        for feature in features:
            partners[feature] = partners.get(feature, 0) | bits

    def merge(self, other: "Coverage") -> None:
        self.counts.update(other.counts)
        for feature, bits in other.partners.items():
            self.partners[feature] = self.partners.get(feature, 0) | bits

    @property
    def pairs(self) -> int:
        return sum(bits.bit_count() - 1 for bits in self.partners.values()) // 2
