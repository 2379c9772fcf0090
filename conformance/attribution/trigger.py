"""Triggers: the features that a failure needs."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ...oracle.vocabulary import closure, essentials, is_label, is_telling

# What a runtime may fairly leave out: types, ranks, counts, empty tensors, what is not known until run time,
# and the parts of the file format that only large models need.
LIMIT_FEATURES = (
    "dtype.", "to.", "index.", "quantized", "unquantized", "rank.", "count.", "input.empty", "output.empty",
    "params.runtime", "fill.runtime", "shape.dynamic", "invoke.twice.resized", "invoke.twice.new-params",
    "params.computed", "shape.unknown-rank", "buffer.outside", "file.subgraphs", "weights.runtime", "bias.runtime",
    "weights.per-axis", "bias.int32", "bias.none", "arg.int64",
)  # fmt: skip
EMPTIES = frozenset({"input.empty", "output.empty"})  # they mostly come together, and then either may be the cause


@dataclass(frozen=True)
class Trigger:
    """A case carries the trigger if it has every term. A term `a|b` is had with either."""

    terms: tuple[str, ...]

    @classmethod
    def of(cls, features: Iterable[str], *choices: Iterable[str] | None) -> "Trigger":
        """All of `features`, and one of each set of choices."""
        features = closure(features)
        terms = ["|".join(sorted(choice)) for choice in choices if choice and features.isdisjoint(choice)]
        settled = frozenset().union(*map(_certain, terms))
        return cls(tuple(sorted({*essentials(features)} - settled | {*terms})))

    @classmethod
    def of_whole_case(cls, features: Iterable[str]) -> "Trigger":
        """For a failure that no experiment has narrowed down: all that its case has, labels aside."""
        return cls.of(feature for feature in features if not is_label(feature))

    @cached_property
    def choices(self) -> tuple[frozenset[str], ...]:
        return tuple(frozenset(term.split("|")) for term in self.terms)

    @property
    def text(self) -> str:
        return " + ".join(self.terms) or "any case"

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
    def telling(self) -> frozenset[str]:
        return frozenset(filter(is_telling, self.certain))

    @property
    def is_limit(self) -> bool:
        return all(feature.startswith(LIMIT_FEATURES) for choice in self.choices for feature in choice)

    def entails(self, choice: frozenset[str]) -> bool:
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

    def less(self, choice: frozenset[str]) -> "Trigger":
        """Without one term, but with what that term implies: `rank.above-3` gives way to `rank.above-2`."""
        others = [own for own in self.choices if own != choice]
        features = {min(own) for own in others if len(own) == 1} | _certain("|".join(choice)) - choice
        return Trigger.of(features, *(own for own in others if len(own) > 1))

    def plus(self, choice: frozenset[str]) -> "Trigger":
        choices = (*self.choices, choice)
        return Trigger.of((min(own) for own in choices if len(own) == 1), *(own for own in choices if len(own) > 1))


# Two features that no case shows by itself: they are observed while a failure is diagnosed.
UNREPEATABLE = Trigger(("invoke.unrepeatable",))
REFUSED_ALONE = Trigger(("chain.refused-alone",))
OBSERVED = (UNREPEATABLE, REFUSED_ALONE)


def _certain(term: str) -> frozenset[str]:
    return frozenset.intersection(*(closure([feature]) for feature in term.split("|")))
