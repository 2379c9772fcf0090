"""Edits of a whole draft: the moves of its calls, and those of its links and invocations."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from math import prod
from typing import TypeAlias

import numpy as np

from ..model import LimitError
from ..model.graph import Shape
from ..oracle.call import Call
from ..oracle.call_verdict import examine
from ..oracle.registry import SPECS, data_of
from ..oracle.vocabulary import is_discriminating
from ..strategies.assembly import calls_feeding_parameters
from ..strategies.computed_parameters import with_producers_updated
from ..strategies.draft import Draft, Port, with_linked_values
from ..strategies.forms.transforms import APPLIED_FORMS, without_form
from ..strategies.operators.variables import HANDLE, renamed
from ..strategies.recipe import Rewrite, room_for
from .from_graph import folded, only
from .moves import call_moves, renumbered, reshaped, retyped

Edit: TypeAlias = Callable[[Draft], Iterator[Draft]]


def edits(draft: Draft, feature: str | None = None) -> list[Edit]:
    """Groups of edits. Those that are meant to remove `feature` come first."""
    whole: list[Edit] = [_one_thread, _fewer_invocations, _fewer_links]
    if len(draft.calls) > 1:
        whole += [_fewer_calls, _plain_throughout]
    if any(SPECS[call.op].family == "variables" for call in draft.calls):
        whole.append(_plainer_variables)
    each: list[Edit] = [
        partial(_with_move, step, call.op, move)
        for step, call in enumerate(draft.calls)
        for move in call_moves(call.op, feature)
    ]
    early = len(draft.calls) > 1 or (feature or "").startswith(("invoke.", "data.repeated"))
    if feature == "options.none":
        return [_fewer_forms, with_options_table]
    if feature is None or feature in APPLIED_FORMS:
        return [_fewer_forms, *whole, *each]
    return [*whole, *each, _fewer_forms] if early else [*each, *whole, _fewer_forms]


def neighbours(draft: Draft, feature: str | None = None) -> Iterator[Draft]:
    """The drafts that are one edit away and have a case."""
    return (other for edit in edits(draft, feature) for other in edit(draft) if other.is_sound)


def with_dtype(draft: Draft, dtype: str) -> Draft:
    return _throughout(draft, lambda _, call: retyped(call, dtype))


def with_options_table(draft: Draft) -> Iterator[Draft]:
    if "options.added" not in draft.forms:
        yield draft.with_forms(draft.forms | {"options.added"})


def _throughout(draft: Draft, edit: Callable[[int, Call], Call]) -> Draft:
    """Edit the data of each call, unless it becomes a parameter."""
    kept = calls_feeding_parameters(draft.calls, draft.links)
    if draft.links and draft.call_verdicts:  # an earlier edit may have left a linked operand with a stale value
        draft = with_linked_values(draft)
    return replace(
        draft, calls=tuple(call if step in kept else edit(step, call) for step, call in enumerate(draft.calls))
    )


def discriminating_features(draft: Draft) -> frozenset[str]:
    """The features that tell bugs apart, of the draft and of each call."""
    return frozenset(filter(is_discriminating, draft.all_features))


def _fewer_forms(draft: Draft) -> Iterator[Draft]:
    """First without any form, then without each."""
    if len(draft.forms) > 1:
        yield draft.with_forms(frozenset())
    for form in sorted(draft.forms):
        yield draft.with_forms(without_form(draft.forms, form))


def _one_thread(draft: Draft) -> Iterator[Draft]:
    if draft.threads > 1:
        yield draft.with_threads(1)


def _fewer_invocations(draft: Draft) -> Iterator[Draft]:
    if draft.repeat != "once":
        yield replace(draft, repeat="once")
        yield from (replace(draft, further=further) for further in range(draft.further))
    if draft.second:
        yield replace(draft, repeat="new-data")
        yield replace(draft, repeat="once", forms=draft.forms | {"shape.dynamic"})
        yield replace(draft, repeat="once", calls=tuple(call_verdict.call for call_verdict in draft.second))
    if draft.repeat == "resized":
        yield replace(draft, repeat="new-params")


def _fewer_links(draft: Draft) -> Iterator[Draft]:
    for port in sorted(draft.exposed):
        yield replace(draft, exposed=draft.exposed - {port})
    for cut in draft.links:
        links = {operand: origin for operand, origin in draft.links.items() if operand != cut}
        yield replace(with_linked_values(draft), links=links, exposed=draft.exposed & set(links.values()))


def _fewer_calls(draft: Draft) -> Iterator[Draft]:
    steps = range(len(draft.calls)) if len(draft.calls) > 1 else range(0)
    yield from folded(draft)
    # A deep graph first loses runs of calls.
    for size in (len(steps) // parts for parts in (2, 4, 8) if len(steps) // parts > 3):
        for start in reversed(steps[::size]):
            yield only(draft, [step for step in steps if not start <= step < start + size])
    for step in steps:
        yield only(draft, [step])
    for pair in dict.fromkeys((origin.call, operand.call) for operand, origin in draft.links.items()):
        yield only(draft, set(pair))
    for step in reversed(steps):
        yield only(draft, [other for other in steps if other != step])


def _plain_throughout(draft: Draft) -> Iterator[Draft]:
    yield with_dtype(draft, "float32")
    yield _throughout(draft, lambda step, call: renumbered(call, 20 * step))


def _plainer_variables(draft: Draft) -> Iterator[Draft]:
    """All the calls on a variable must change together."""
    yield _throughout(
        draft, lambda _, call: renamed(call, lambda container, name: ("", f"{container}/{name}".lstrip("/")))
    )
    yield _throughout(draft, lambda _, call: renamed(call, lambda container, name: (container, name[-8:])))
    handles = [step for step, call in enumerate(draft.calls) if call.op == HANDLE]
    for first, second in combinations(handles, 2):  # read the first handle in place of the second
        old, new = Port(second, "output", 0), Port(first, "output", 0)
        links = {operand: new if origin == old else origin for operand, origin in draft.links.items()}
        if (relinked := replace(draft, links=links)).call_verdicts:
            yield only(relinked, [step for step in range(len(draft.calls)) if step != second])
    for shape in ((), (1,), (2,), (3,)):
        yield _throughout(draft, partial(_with_shape, shape))


def _with_shape(shape: Shape, _step: int, call: Call) -> Call:
    return next(reshaped(call, (), shape), call) if SPECS[call.op].forwards_tensors else call


def _with_move(step: int, op: str, move: Rewrite, draft: Draft) -> Iterator[Draft]:
    if step >= len(draft.calls) or draft.calls[step].op != op or not draft.call_verdicts:
        return
    if len(draft.calls) > 1:
        draft = with_linked_values(draft)
    room = room_for(_shapes(draft))
    with suppress(LimitError):
        for call in move(draft.calls[step]):
            moved = with_producers_updated(draft.with_call(step, call), step)
            if all(prod(shape) <= room for shape in _shapes(moved)):
                yield moved
            if len(draft.calls) > 1 and not moved.is_sound:
                yield from _with_readers_reshaped(moved, step)


def _shapes(draft: Draft) -> list[Shape]:
    return [
        part.shape
        for call_verdict in draft.call_verdicts or ()
        for part in (*call_verdict.call.operands, *(call_verdict.outputs or ()))
    ]


def _with_readers_reshaped(draft: Draft, step: int) -> Iterator[Draft]:
    """After a call's outputs change shape, reshape the calls that read them."""
    call_verdict = examine(draft.calls[step])
    if call_verdict.status != "valid":
        return
    for later in range(step + 1, len(draft.calls)):
        call = draft.calls[later]
        data_index = SPECS[call.op].data_index
        origin = draft.links.get(Port(later, "operand", data_index))
        if origin and origin[:2] == (step, "output") and origin.position < len(call_verdict.outputs or ()):
            for other in _on_shape(call, call_verdict.tensors()[origin.position].shape):
                reshaped_reader = draft.with_call(later, other)
                yield from (
                    [reshaped_reader] if reshaped_reader.is_sound else _with_readers_reshaped(reshaped_reader, later)
                )
            return


def _on_shape(call: Call, shape: Shape) -> Iterator[Call]:
    old = data_of(call).shape
    if len(old) == len(shape) and old != shape:
        yield from reshaped(call, range(len(old)), shape)
    for dropped in range(len(old)) if len(old) == len(shape) + 1 else ():
        if tuple(np.delete(old, dropped)) == shape:
            yield from reshaped(call, [axis for axis in range(len(old)) if axis != dropped], shape)
