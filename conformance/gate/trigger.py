"""Triggers: the features that a failure needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ...oracle.forms import FORMS
from ...oracle.vocabulary import closure, essentials, is_discriminating, is_dtype
from ..execute.coverage import as_bits

# What a runtime may fairly leave out: types, ranks, counts, empty tensors, what is not known until run time,
# the parts of the file format that only large models need, and the optional parts of an LSTM.
LIMIT_FEATURES = (
    "dtype.", "to.", "index.", "quantized", "unquantized", "rank.", "count.", "input.empty", "output.empty",
    "params.runtime", "fill.runtime", "shape.dynamic", "invoke.twice.resized", "invoke.twice.new-params",
    "params.computed", "shape.unknown-rank", "buffer.outside", "file.subgraphs", "weights.runtime", "bias.runtime",
    "weights.per-axis", "bias.int32", "bias.none", "arg.int64", "weights.hybrid", "weights.int4", "weights.int2",
    "weights.blocks", "lstm.coupled", "lstm.peephole", "lstm.norm", "lstm.projection", "lstm.twenty-inputs",
    "range.runtime",
)  # fmt: skip
EMPTIES = frozenset({"input.empty", "output.empty"})  # they mostly come together, and then either may be the cause

Term = frozenset[str]  # a case has a term if it has one of these features


@dataclass(frozen=True)
class Trigger:
    """A case carries the trigger if it has every term. `a|b` matches either feature."""

    terms: tuple[str, ...]

    @classmethod
    def parse(cls, terms: Iterable[str]) -> "Trigger":
        return cls(tuple(sorted("|".join(sorted(term.split("|"))) for term in terms)))

    @classmethod
    def of(cls, features: Iterable[str], *choices: Iterable[str] | None) -> "Trigger":
        """All of `features`, and one of each set of choices."""
        features = closure(features)
        terms = ["|".join(sorted(choice)) for choice in choices if choice and features.isdisjoint(choice)]
        settled = frozenset().union(*(_certain(frozenset(term.split("|"))) for term in terms))
        return cls(tuple(sorted({*essentials(features)} - settled | {*terms})))

    @cached_property
    def choices(self) -> tuple[Term, ...]:
        return tuple(frozenset(term.split("|")) for term in self.terms)

    @cached_property
    def _masks(self) -> tuple[int, ...]:
        return tuple(map(as_bits, self.choices))

    def matches(self, features: int) -> bool:
        return all(map(features.__and__, self._masks))

    @cached_property
    def certain(self) -> frozenset[str]:
        """The features, dtype aside, that every case with this trigger has."""
        return frozenset(f for choice in self.choices for f in _certain(choice) if not is_dtype(f))

    @cached_property
    def dtypes(self) -> Term | None:
        return next((choice for choice in self.choices if is_dtype(min(choice))), None)

    @cached_property
    def discriminating(self) -> frozenset[str]:
        return frozenset(filter(is_discriminating, self.certain))

    @property
    def is_limit(self) -> bool:
        return all(feature.startswith(LIMIT_FEATURES) for choice in self.choices for feature in choice)

    @property
    def is_form(self) -> bool:
        return bool(self.choices) and all(map(FORMS.issuperset, self.choices))

    def entails(self, choice: Term) -> bool:
        """Whether every case with this trigger has one of these features."""
        return any(all(closure([feature]) & choice for feature in own) for own in self.choices)

    def covers(self, other: "Trigger") -> bool:
        """Whether every case that carries the other carries this one."""
        return all(map(other.entails, self.choices))

    def common(self, other: "Trigger") -> "Trigger":
        """What the two have in common. It covers both."""
        dtypes = self.dtypes and other.dtypes and self.dtypes | other.dtypes
        either = {choice for choice in (*self.choices, *other.choices) if len(choice) > 1} - {self.dtypes, other.dtypes}
        shared = (choice for choice in either if self.entails(choice) and other.entails(choice))
        return Trigger.of(self.certain & other.certain, dtypes, *shared)

    def less(self, choice: Term) -> "Trigger":
        """Without one term, but with what that term implies: `rank.above-3` gives way to `rank.above-2`."""
        implied = (frozenset([feature]) for feature in _certain(choice) - choice)
        return _of_terms([*(own for own in self.choices if own != choice), *implied])

    def plus(self, choice: Term) -> "Trigger":
        return _of_terms([*(own for own in self.choices if not choice <= own), choice])


def _of_terms(choices: list[Term]) -> Trigger:
    return Trigger.of((min(own) for own in choices if len(own) == 1), *(own for own in choices if len(own) > 1))


def _certain(choice: Term) -> frozenset[str]:
    return frozenset.intersection(*(closure([feature]) for feature in choice))


# Two features that no case shows by itself.
UNREPEATABLE = Trigger(("invoke.unrepeatable",))
REFUSED_ALONE = Trigger(("chain.refused-alone",))
