"""Edits of a whole draft: the moves of its calls, and those of its links and invocations."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from math import prod
from typing import TypeAlias

import numpy as np

from ..oracle.call import Call
from ..oracle.registry import SPECS
from ..oracle.ruling import examine
from ..oracle.vocabulary import is_circumstance, is_label
from .draft import Draft, Port, settled
from .lifting import only
from .moves import call_moves, renumbered, reshaped, retyped
from .recipe import Rewrite
from .values import DTYPE_WEIGHTS

Edit: TypeAlias = Callable[[Draft], Iterator[Draft]]

_DTYPE_ORDER = {dtype: position for position, dtype in enumerate(DTYPE_WEIGHTS)}


def edits(draft: Draft, feature: str | None = None) -> list[Edit]:
    """Families of edits; for a feature, those that are meant to take it away come first."""
    whole: list[Edit] = [_fewer_invocations, _fewer_links]
    if len(draft.calls) > 1:
        whole += [_fewer_calls, _plain_throughout]
    each: list[Edit] = [
        partial(_moved, step, call.op, move)
        for step, call in enumerate(draft.calls)
        for move in call_moves(call.op, feature)
    ]
    early = feature is None or len(draft.calls) > 1 or feature.startswith(("invoke.", "shape."))
    return whole + each if early else each + whole


def neighbours(draft: Draft, feature: str | None = None) -> Iterator[Draft]:
    """The sound drafts that are one edit away."""
    return (other for edit in edits(draft, feature) for other in edit(draft) if other.is_sound)


def with_dtype(draft: Draft, dtype: str) -> Draft:
    return replace(draft, calls=tuple(retyped(call, dtype) for call in draft.calls))


def specials(draft: Draft) -> frozenset[str]:
    """The features that tell bugs apart, of the draft and of each call."""
    return frozenset(
        f for f in draft.features.union(*draft.call_features) if not is_label(f) and not is_circumstance(f)
    )


def bulk(draft: Draft) -> tuple[int, ...]:
    """Orders drafts by size: operators, elements, axes, dtype, then the magnitude of the numbers in them."""
    elements = axes = numbers = oddities = 0
    for ruling in draft.rulings or ():
        call, spec = ruling.call, SPECS[ruling.call.op]
        for i, operand in enumerate(call.operands):
            axes += 1 + operand.rank
            if spec.input(i).role == "parameter":
                values = operand.value.ravel().tolist()
                numbers += sum(2 * abs(int(n)) + (n < 0) + 1 for n in values)
            else:
                elements += prod(size or 1 for size in operand.shape)
                oddities += _DTYPE_ORDER[operand.dtype] + (operand.value.ravel()[:1].tolist() not in ([1], []))
                if used := operand.quantization:
                    oddities += (used.scale != 1) + min(abs(used.zero_point), 2)
        numbers += sum(2 * abs(n) + (n < 0) for n in call.options.values() if type(n) is int)
        elements += sum(prod(output.shape) // 16 for output in ruling.outputs or ())
    return len(draft.calls), elements, axes, len(draft.links) + len(draft.exposed), oddities, numbers


def _fewer_invocations(draft: Draft) -> Iterator[Draft]:
    if draft.repeat != "once":
        yield replace(draft, repeat="once")
    if draft.second:
        yield replace(draft, repeat="new-data")
        yield replace(draft, repeat="once", calls=tuple(ruling.call for ruling in draft.second))
    if draft.repeat == "resized":
        yield replace(draft, repeat="new-params")


def _fewer_links(draft: Draft) -> Iterator[Draft]:
    for port in sorted(draft.exposed):
        yield replace(draft, exposed=draft.exposed - {port})
    for cut in draft.links:
        links = {operand: source for operand, source in draft.links.items() if operand != cut}
        yield replace(settled(draft), links=links, exposed=draft.exposed & set(links.values()))


def _fewer_calls(draft: Draft) -> Iterator[Draft]:
    steps = range(len(draft.calls)) if len(draft.calls) > 1 else range(0)
    for step in steps:
        yield only(draft, [step])
    for pair in dict.fromkeys((source.call, operand.call) for operand, source in draft.links.items()):
        yield only(draft, set(pair))
    for step in reversed(steps):
        yield only(draft, [other for other in steps if other != step])


def _plain_throughout(draft: Draft) -> Iterator[Draft]:
    yield with_dtype(draft, "float32")
    yield replace(draft, calls=tuple(renumbered(call, 20 * step) for step, call in enumerate(draft.calls)))


def _moved(step: int, op: str, move: Rewrite, draft: Draft) -> Iterator[Draft]:
    if step >= len(draft.calls) or draft.calls[step].op != op or not draft.rulings:
        return
    if len(draft.calls) > 1:
        draft = settled(draft)
    for call in move(draft.calls[step]):
        moved = draft.with_call(step, call)
        yield moved
        if len(draft.calls) > 1 and not moved.is_sound:
            yield from _refitted(moved, step)


def _refitted(draft: Draft, step: int) -> Iterator[Draft]:
    """After a call's outputs change shape, the calls that read them get the like change."""
    ruling = examine(draft.calls[step])
    if ruling.status != "valid":
        return
    for later in range(step + 1, len(draft.calls)):
        call = draft.calls[later]
        data_index = SPECS[call.op].data_index
        source = draft.links.get(Port(later, "operand", data_index))
        if source and source[:2] == (step, "output") and source.position < len(ruling.outputs or ()):
            for other in _on_shape(call, ruling.tensors()[source.position].shape):
                refitted = draft.with_call(later, other)
                yield from [refitted] if refitted.is_sound else _refitted(refitted, later)
            return


def _on_shape(call: Call, shape: tuple[int, ...]) -> Iterator[Call]:
    old = call.operands[SPECS[call.op].data_index].shape
    if len(old) == len(shape) and old != shape:
        yield from reshaped(call, range(len(old)), shape)
    for dropped in range(len(old)) if len(old) == len(shape) + 1 else ():
        if tuple(np.delete(old, dropped)) == shape:
            yield from reshaped(call, [axis for axis in range(len(old)) if axis != dropped], shape)
