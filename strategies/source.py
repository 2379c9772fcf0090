"""Where choices come from. Cases are drawn by plain functions of a `Source`.

Hypothesis can drive them (see `public`), and so can a seeded generator, which is many times cheaper and
gives the same cases in every installation. In every method the first or lowest choice is the dullest.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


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
        point = self.below(sum(weights.values()))
        for option, weight in weights.items():
            point -= weight
            if point < 0:
                return option
        raise AssertionError("unreachable")

    def shuffled(self, items: Iterable[T]) -> list[T]:
        left = list(items)
        return [left.pop(self.below(len(left))) for _ in range(len(left))]


class Seeded(Source):
    def __init__(self, *seed: object) -> None:
        self._random = Random(repr(seed)).random  # the one method that Python keeps stable across versions

    def below(self, limit: int) -> int:
        return int(self._random() * limit)


class Dullest(Source):
    def below(self, limit: int) -> int:
        return 0
