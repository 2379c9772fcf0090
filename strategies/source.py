"""Where choices come from. Cases are drawn by plain functions of a `Source`.

Hypothesis drives them (see `drawn`). The cases that are the same for every seed come from a seeded generator, which
is cheaper and does not change with Hypothesis's version. In every method the first or lowest choice is the simplest.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from math import isqrt
from random import Random
from typing import ParamSpec, TypeVar

T = TypeVar("T")
P = ParamSpec("P")


class Source(ABC):
    @abstractmethod
    def below(self, limit: int) -> int:
        """A number in [0, limit)."""

    def integer(self, low: int, high: int) -> int:
        """A number in [low, high]."""
        return low + self.below(high - low + 1)

    def chance(self, percent: int) -> bool:
        return self.below(100) >= 100 - percent

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.in_proportion(weights)

    def in_proportion(self, weights: Mapping[T, int]) -> T:
        """Like `weighted`, but a rare-biased source keeps these odds too."""
        point = self.below(sum(weights.values()))
        for option, weight in weights.items():
            point -= weight
            if point < 0:
                return option
        raise AssertionError("unreachable")

    def part(self, recipe: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Calls `recipe`. Its choices belong together: a shrinker may reset them all without shifting later ones."""
        return recipe(*arguments, **keywords)

    def shuffled(self, items: Iterable[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in range(len(left))]


class Seeded(Source):
    def __init__(self, *seed: object) -> None:
        self._random = Random(repr(seed)).random  # the one method that Python keeps stable across versions

    def below(self, limit: int) -> int:
        return int(self._random() * limit)


class RareBiasedSource(Seeded):
    """Chooses by the square roots of the odds, so three choices of 5% come together in 1 of 150 draws, not 8,000."""

    def chance(self, percent: int) -> bool:
        return self.below(root(100 - percent) + root(percent)) < root(percent)

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.in_proportion({option: root(weight) for option, weight in weights.items()})


@cache
def root(weight: int) -> int:
    """A weight as a rare-biased source takes it."""
    return isqrt(100 * weight)


class MostlyMinimalSource(Seeded):
    """For the plainest calls, such as a 1 by 1 filter on one channel, which libraries hand to other kernels."""

    def below(self, limit: int) -> int:
        return super().below(limit) if self._random() < 0.3 else 0


class MinimalSource(Source):
    def below(self, limit: int) -> int:
        return 0
