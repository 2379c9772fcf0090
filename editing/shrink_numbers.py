"""Hypothesis's shrinker, set to work on all the numbers of a draft at once.

Single edits stop where two numbers must fall together, such as a padding and the slice that removes it.
Hypothesis has no public way to shrink a given value, so this module uses its internals.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from hypothesis import HealthCheck, Phase, settings
from hypothesis.internal.conjecture.data import ConjectureData, ConjectureResult, Status
from hypothesis.internal.conjecture.engine import ConjectureRunner, RunIsComplete
from hypothesis.internal.escalation import InterestingOrigin

from ..oracle.call import Call
from ..oracle.registry import SPECS
from ..strategies.draft import Draft
from ..strategies.recipe import resized
from .shrinking import Predicate

_MAX_NUMBERS, _ATTEMPTS, _SLOW_ATTEMPTS = 80, 400, 40


class _Accepted(Exception):
    pass


def lower_numbers(numbers: Sequence[int], accept: Callable[[list[int]], bool], budget: int = _ATTEMPTS) -> None:
    """Offer `accept` ever smaller versions of the last list that it accepted."""
    origin, attempts = InterestingOrigin.from_exception(_Accepted()), iter(range(budget))

    def test(data: ConjectureData) -> None:
        drawn = [data.draw_integer(min(number, 0), abs(number)) for number in numbers]
        if next(attempts, None) is None:
            raise RunIsComplete
        if drawn == list(numbers) or accept(drawn):
            data.mark_interesting(origin)

    quiet = settings(database=None, deadline=None, phases=[Phase.shrink], suppress_health_check=list(HealthCheck))
    runner = ConjectureRunner(test, settings=quiet, random=Random(0), ignore_limits=True)
    with suppress(RunIsComplete):
        start = runner.cached_test_function(list(numbers))
        assert isinstance(start, ConjectureResult)
        runner.new_shrinker(start, lambda data: data.status == Status.INTERESTING).shrink()


def shrink_numbers(draft: Draft, fails: Predicate, *, slow: bool) -> Draft:
    """The draft with smaller sizes, parameters and options. `fails` sees only sound drafts, and few if it is slow."""
    numbers, best = [number for call in draft.calls for number in _numbers(call)], draft

    def accept(drawn: list[int]) -> bool:
        nonlocal best
        supply = iter(drawn)
        try:
            other = replace(draft, calls=tuple(_renumbered(call, supply) for call in draft.calls), twin=None)
        except OverflowError:
            return False
        if other.is_sound and fails(other):
            best = other
        return best is other

    if 0 < len(numbers) <= _MAX_NUMBERS:
        lower_numbers(numbers, accept, _SLOW_ATTEMPTS if slow else _ATTEMPTS)
    return best


def _options(call: Call) -> list[str]:
    return [name for name, value in call.options.items() if type(value) is int and not name.endswith("_mask")]


def _is_number_list(call: Call, index: int) -> bool:
    return SPECS[call.op].input(index).role == "parameter" and call.operands[index].value.dtype.kind == "i"


def _numbers(call: Call) -> Iterator[int]:
    for i, operand in enumerate(call.operands):
        yield from operand.value.ravel().tolist() if _is_number_list(call, i) else operand.shape
    yield from (call.options[name] for name in _options(call))
    yield from (size for tensor in call.declared or () for size in tensor.shape)


def _renumbered(call: Call, supply: Iterator[int]) -> Call:
    def take(count: int) -> tuple[int, ...]:
        return tuple(next(supply) for _ in range(count))

    operands = tuple(
        resized(x.holding(take(x.value.size)), x.shape) if _is_number_list(call, i) else resized(x, take(x.rank))
        for i, x in enumerate(call.operands)
    )
    options = {**call.options, **{name: next(supply) for name in _options(call)}}
    declared = call.declared and tuple(t._replace(shape=take(len(t.shape)), signature=None) for t in call.declared)
    return replace(call, operands=operands, options=options, declared=declared)
