"""Running Hypothesis's engine for the search, in the same way wherever and under whichever profile that is."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeVar

from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings, target
from hypothesis import strategies as st

T = TypeVar("T")

# Examples in one run. A long run mutates its examples into near-duplicates, and wastes those that the caller leaves.
_EXAMPLES = 5
# Values in one example. They share its overhead, and the simplest example, with which each run begins, has none.
_BATCH = 8
# The engine makes each example new by changing an early choice. These choices absorb that, so the recipe's odds hold.
_IDLE_START = st.tuples(*[st.booleans()] * _EXAMPLES)


def isolated(phase: Phase, max_examples: int) -> settings:
    """Settings that take nothing from the loaded profile, print nothing and write no file."""
    return settings(
        phases=[Phase.generate, phase],
        max_examples=max_examples,
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        observability=False,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


def maximize(strategy: st.SearchStrategy[T], score: Callable[[T], dict[str, float]], count: int, *key: object) -> None:
    """Score `count` values, of which the later ones are chosen to raise each score."""

    @seed(repr(key))
    @isolated(Phase.target, count)
    @given(strategy)
    def rate(value: T) -> None:
        for label, observation in score(value).items():
            target(observation, label=label)

    rate()


def generated(strategy: st.SearchStrategy[T], *key: object) -> Iterator[T]:
    """Values without end, which depend only on `key`. The caller works on them between runs, outside the engine."""
    values: list[T] = []

    @isolated(Phase.generate, _EXAMPLES)
    @given(_IDLE_START, st.lists(strategy, max_size=_BATCH))
    def collect(_idle: object, batch: list[T]) -> None:
        values.extend(batch)

    for run in count():
        seed(repr((key, run)))(collect)()
        yield from values
        values.clear()
