"""A recipe as a Hypothesis strategy: the source whose choices Hypothesis makes.

Every choice is made of weighted booleans. Hypothesis keeps to their odds, whereas among integers it favours the ends
of the range and the constants of whichever modules are imported, which it also caches in the working directory.
"""

from collections.abc import Callable, Mapping
from functools import cache, lru_cache, partial
from typing import ParamSpec, TypeAlias, TypeVar

from hypothesis import strategies as st
from hypothesis.lowlevel import weighted_booleans

from .source import Source, root

T = TypeVar("T")
P = ParamSpec("P")
Steps: TypeAlias = tuple[st.SearchStrategy[bool], ...]

_PENALTY = 8  # unused choices that are added for each choice that is not the minimal one
_MAX_STEPS = 8  # among more equal options than this, the rest are halved


def drawn(recipe: Callable[[Source], T], *, rare: bool = False, shrinks: bool = True) -> st.SearchStrategy[T]:
    """`rare` takes the square roots of the odds. `shrinks` changes no value: it is for the shrinker, and takes time."""
    return _strategy(recipe, _Shrinkable if shrinks else _Drawn, rare)


@cache
def _coin(odds: float) -> st.SearchStrategy[bool]:
    return weighted_booleans(p=odds)


@lru_cache(maxsize=4096)
def _steps(weights: tuple[int, ...]) -> Steps:
    """A boolean for each option but the last: whether to skip it. So an earlier option takes fewer choices."""
    return tuple(_coin(sum(weights[i + 1 :]) / sum(weights[i:])) for i in range(len(weights) - 1))


class _Drawn(Source):
    def __init__(self, draw: st.DrawFn, rare: bool) -> None:
        self._draw, self._rare = draw, rare

    def below(self, limit: int) -> int:
        if limit <= _MAX_STEPS:
            return self._walk(_steps((1,) * limit))
        return self._halve(1, limit) if self._walk(_steps((1, limit - 1))) else 0

    def chance(self, percent: int) -> bool:
        if not 0 < percent < 100:
            return percent > 0
        return self._draw(_coin(root(percent) / (root(percent) + root(100 - percent)) if self._rare else percent / 100))

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.in_proportion({key: root(weight) for key, weight in weights.items()} if self._rare else weights)

    def in_proportion(self, weights: Mapping[T, int]) -> T:
        options = [option for option, weight in weights.items() if weight]
        return options[self._walk(_steps(tuple(filter(None, weights.values()))))]

    def finish(self) -> None:
        """Called after the recipe's last choice."""

    def _walk(self, steps: Steps) -> int:
        return _walk(self._draw, steps)

    def _halve(self, low: int, high: int) -> int:
        return _halve(self._draw, low, high)


class _Shrinkable(_Drawn):
    """Makes each choice and each part a strategy of its own, which the shrinker can reset or delete as a whole."""

    _choices = _specials = _last_special = 0

    def chance(self, percent: int) -> bool:
        taken = super().chance(percent)
        self._count(taken)
        return taken

    def in_proportion(self, weights: Mapping[T, int]) -> T:
        option = super().in_proportion(weights)
        self._count(option != next(key for key, weight in weights.items() if weight))
        return option

    def _count(self, is_special: bool) -> None:
        self._choices += 1
        if is_special:
            self._specials, self._last_special = self._specials + 1, self._choices

    def part(self, recipe: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        return self._draw(_part(self, partial(recipe, *arguments, **keywords)))

    def within(self, draw: st.DrawFn, recipe: Callable[[], T]) -> T:
        outer, self._draw = self._draw, draw
        try:
            return recipe()
        finally:
            self._draw = outer

    def finish(self) -> None:
        """Adds unused choices: the shrinker prefers fewer, and a special case often takes fewer than a plain one.

        A late special choice costs more than an early one, so that plain axes before a special one are dropped.
        """
        for _ in range(_PENALTY * self._specials + 2 * self._last_special):
            self._draw(_coin(0))

    def _walk(self, steps: Steps) -> int:
        return self._draw(_walks(steps)) if steps else 0

    def _halve(self, low: int, high: int) -> int:
        return self._draw(_halvings(low, high))


def _walk(draw: st.DrawFn, steps: Steps) -> int:
    for taken, step in enumerate(steps):
        if not draw(step):
            return taken
    return len(steps)


def _halve(draw: st.DrawFn, low: int, high: int) -> int:
    """A number in [low, high)."""
    while high - low > 1:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if draw(_coin((high - middle) / (high - low))) else (low, middle)
    return low


_walks, _halvings = lru_cache(maxsize=4096)(st.composite(_walk)), st.composite(_halve)


@st.composite
def _part(draw: st.DrawFn, source: _Shrinkable, recipe: Callable[[], T]) -> T:
    return source.within(draw, recipe)


@st.composite
def _strategy(draw: st.DrawFn, recipe: Callable[[Source], T], kind: type[_Drawn], rare: bool) -> T:
    source = kind(draw, rare)
    value = recipe(source)
    source.finish()
    return value
