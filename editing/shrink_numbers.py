"""Lowering the numbers of a draft, several at once.

Single edits get stuck where two numbers must fall together, such as a padding and the slice that removes it. Hypothesis
shrinks only what it has generated, and a finding's case has been edited since, or came from a file.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import combinations

from ..oracle.call import Call
from ..oracle.registry import SPECS
from ..strategies.call_edits import number_options
from ..strategies.draft import Draft
from ..strategies.recipe import resized
from .shrink import Predicate

_MAX_NUMBERS, _MAX_CANDIDATES = 80, 3000
_RUNS, _SLOW_RUNS = 400, 40  # the most candidates that are run on the backend


def lower_numbers(numbers: Sequence[int], accept: Callable[[list[int]], bool]) -> None:
    """Offer `accept` ever smaller versions of the last list that it accepted."""
    best, offered = list(numbers), {tuple(numbers)}

    def offer(changes: dict[int, int]) -> bool:
        other = [changes.get(place, number) for place, number in enumerate(best)]
        if tuple(other) in offered or len(offered) > _MAX_CANDIDATES:
            return False
        offered.add(tuple(other))
        if accepted := accept(other):
            best[:] = other
        return accepted

    before = None
    while before != best:
        before = list(best)
        for group in _groups(before):
            step = min(abs(best[place]) for place in group)
            while step:
                lowered = offer({place: best[place] + (-step if best[place] > 0 else step) for place in group})
                step = min(step if lowered else step // 2, *(abs(best[place]) for place in group))
            offer({place: abs(best[place]) for place in group})


def _groups(numbers: list[int]) -> Iterator[Sequence[int]]:
    """The places that may have to fall together: each alone, all with one magnitude, and any two."""
    places = [place for place, number in enumerate(numbers) if number]
    yield from combinations(places, 1)
    for magnitude in sorted({abs(numbers[place]) for place in places}, reverse=True):
        yield [place for place in places if abs(numbers[place]) == magnitude]
    yield from combinations(places, 2)


def shrink_numbers(draft: Draft, fails: Predicate, *, slow: bool) -> Draft:
    """The draft with smaller sizes, parameters and options. `fails` sees only sound drafts, and few if it is slow."""
    numbers, best = [number for call in draft.calls for number in _numbers(call)], draft
    runs = _SLOW_RUNS if slow else _RUNS

    def accept(lower: list[int]) -> bool:
        nonlocal best, runs
        supply = iter(lower)
        try:
            other = replace(draft, calls=tuple(_with_numbers(call, supply) for call in draft.calls), twin=None)
        except OverflowError:
            return False
        if runs and other.is_sound:
            runs -= 1
            best = other if fails(other) else best
        return best is other

    if len(numbers) <= _MAX_NUMBERS:
        lower_numbers(numbers, accept)
    return best


def _is_number_list(call: Call, index: int) -> bool:
    return SPECS[call.op].input(index).role == "parameter" and call.operands[index].value.dtype.kind == "i"


def _numbers(call: Call) -> Iterator[int]:
    for i, operand in enumerate(call.operands):
        yield from operand.value.ravel().tolist() if _is_number_list(call, i) else operand.shape
    yield from number_options(call).values()
    yield from (size for tensor in call.declared or () for size in tensor.shape)


def _with_numbers(call: Call, supply: Iterator[int]) -> Call:
    """Reads the numbers in the order in which `_numbers` yields them."""

    def take(count: int) -> tuple[int, ...]:
        return tuple(next(supply) for _ in range(count))

    operands = tuple(
        resized(x.holding(take(x.value.size)), x.shape) if _is_number_list(call, i) else resized(x, take(x.rank))
        for i, x in enumerate(call.operands)
    )
    options = {**call.options, **{name: next(supply) for name in number_options(call)}}
    declared = call.declared and tuple(t._replace(shape=take(len(t.shape)), signature=None) for t in call.declared)
    return replace(call, operands=operands, options=options, declared=declared)
