"""Triggers: the features that a failure needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ...oracle.vocabulary import closure, essentials, is_circumstance

# What a runtime may fairly leave out: types, ranks, counts, empty tensors, and what is not known until run time.
LIMIT_FEATURES = (
    "dtype.", "index.", "quantized", "rank.", "count.", "input.empty", "output.empty", "params.runtime", "fill.runtime",
    "shape.dynamic", "invoke.twice.resized", "invoke.twice.new-params",
)  # fmt: skip


@dataclass(frozen=True)
class Trigger:
    """A case carries the trigger if it has every term. A term `a|b` is had with either."""

    terms: tuple[str, ...]

    @classmethod
    def of(cls, features: Iterable[str], *choices: Iterable[str] | None) -> "Trigger":
        """All of `features`, and one of each set of choices."""
        terms = ["|".join(sorted(choice)) for choice in choices if choice]
        settled = frozenset().union(*map(_certain, terms))
        return cls(tuple(sorted({*essentials(features)} - settled | {*terms})))

    @cached_property
    def choices(self) -> tuple[frozenset[str], ...]:
        return tuple(frozenset(term.split("|")) for term in self.terms)

    def matches(self, features: frozenset[str]) -> bool:
        return not any(map(features.isdisjoint, self.choices))

    @cached_property
    def certain(self) -> frozenset[str]:
        """The features, dtype aside, that every case with this trigger has."""
        return frozenset(f for term in self.terms for f in _certain(term) if not f.startswith("dtype."))

    @cached_property
    def dtypes(self) -> frozenset[str] | None:
        return next((choice for choice in self.choices if min(choice).startswith("dtype.")), None)

    @cached_property
    def core(self) -> frozenset[str]:
        return frozenset(feature for feature in self.certain if not is_circumstance(feature))

    @property
    def is_limit(self) -> bool:
        return all(feature.startswith(LIMIT_FEATURES) for choice in self.choices for feature in choice)

    def covers(self, other: "Trigger") -> bool:
        """Whether every case that carries the other carries this one. The empty trigger says too little for that."""
        if not self.terms:
            return not other.terms
        return all(
            choice & other.certain or any(theirs <= choice for theirs in other.choices) for choice in self.choices
        )

    def is_akin(self, other: "Trigger") -> bool:
        """Whether the two differ only in circumstances, or in which of some shared dtypes they were seen with."""
        if self.dtypes and other.dtypes and self.dtypes & other.dtypes and self.certain == other.certain:
            return True
        return bool(self.core) and self.core == other.core and self.shares_dtype(other)

    def shares_dtype(self, other: "Trigger") -> bool:
        return not self.dtypes or not other.dtypes or bool(self.dtypes & other.dtypes)

    def joined(self, other: "Trigger") -> "Trigger":
        """The narrowest trigger that covers both."""
        if not self.terms or not other.terms:
            return Trigger(())
        if self.covers(other) or other.covers(self):
            return self if self.covers(other) else other
        dtypes = self.dtypes and other.dtypes and self.dtypes | other.dtypes
        return Trigger.of(self.certain & other.certain, dtypes, *({*self.choices} & {*other.choices} - {dtypes}))


def _certain(term: str) -> frozenset[str]:
    return frozenset.intersection(*(closure([feature]) for feature in term.split("|")))
