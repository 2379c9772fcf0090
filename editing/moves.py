"""Moves: small edits of one call, for any operator. Each is listed with the features that it can remove.

A move need not keep the call valid, nor make it simpler: its caller checks both.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import TypeAlias

import numpy as np

from ..model.dtypes import QUANTIZABLE, TYPES
from ..model.graph import Array, Quantization, Shape
from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS, data_of
from ..oracle.traits import value_traits
from ..strategies.arithmetic.calibration import with_bias_scales
from ..strategies.call_edits import number_options, with_each, with_element
from ..strategies.recipe import Axes, Rewrite
from ..strategies.registry import RECIPES
from ..strategies.shape import with_size
from ..strategies.values import DTYPE_WEIGHTS, plain
from . import arithmetic_moves

_SIZES = (2, 3, 1, 4, 5, 6, 8, 9, 11, 16, 17, 33, 65, 128, 129, 256, 257, 32768, 32769, 65536, 65537)
_MAX_NUMBERS = 16  # of one parameter, edited one by one


def renumbered(call: Call, start: int = 0) -> Call:
    """The call with plain data: 1, 2, 3, ... through all its data operands."""
    if RECIPES[call.op].retype:
        return call
    if SPECS[call.op].types:
        return arithmetic_moves.renumbered(call, start)
    operands = list(call.operands)
    for i in SPECS[call.op].indices(call, "data"):
        operands[i] = operands[i]._replace(value=plain(operands[i].dtype, operands[i].shape, start))
        start += operands[i].value.size
    return call.with_operands(operands)


def _is_plain(call: Call) -> bool:
    return not any(value_traits("data", call.operands[i].value) for i in SPECS[call.op].indices(call, "data"))


def reshaped(call: Call, axes: Axes, shape: Shape) -> Iterator[Call]:
    if (other := RECIPES[call.op].reshape(call, axes, shape)) is None:
        return
    if RECIPES[call.op].retype:
        yield other
    elif SPECS[call.op].types:
        other = with_bias_scales(other)
        yield from (renumbered(other), other)
        yield from filter(None, [RECIPES[call.op].reshape(arithmetic_moves.reversed_numbers(call), axes, shape)])
    else:
        yield renumbered(other) if _is_plain(call) else other


def _cast(value: Array, dtype: str) -> Array:
    with np.errstate(all="ignore"):
        return value.astype(dtype)


def retyped(call: Call, dtype: str) -> Call:
    """The call on data of another dtype, with its quantization if that dtype can have it."""
    if retype := RECIPES[call.op].retype:
        return retype(call, dtype) if dtype in SPECS[call.op].dtypes else call
    if SPECS[call.op].types:
        return arithmetic_moves.retyped(call, dtype)

    def fitted(quantization: Quantization | None) -> Quantization | None:
        if quantization is None or dtype not in QUANTIZABLE:
            return None
        fits = TYPES[dtype].holds(quantization.zero_point)
        return quantization if fits else Quantization.per_tensor(quantization.scale, 100)

    other = with_each(
        call, ("data", "fill"), lambda x: Operand(_cast(x.value, dtype), x.constant, fitted(x.quantization))
    )
    other = replace(other, output_quantization=fitted(call.output_quantization))
    return renumbered(other) if _is_plain(call) else other


def _other_dtypes(call: Call) -> Iterator[Call]:
    for dtype in DTYPE_WEIGHTS:
        if dtype != data_of(call).dtype and dtype in SPECS[call.op].dtypes:
            yield retyped(renumbered(call), dtype)
            if not (RECIPES[call.op].retype or _is_plain(call)):
                yield retyped(call, dtype)


def _plainer_data(call: Call) -> Iterator[Call]:
    yield renumbered(call)
    # One awkward value throughout survives any later change of shape.
    data = [call.operands[i].value.ravel()[:200] for i in SPECS[call.op].indices(call, "data")]
    kinds = {tuple(value_traits("data", np.asarray(value))): value for values in data for value in values}
    for value in (value for kind, value in kinds.items() if kind):
        yield with_each(call, ("data",), lambda x, value=value: x.holding(np.full(x.shape, value)))  # type: ignore[misc]


def quantized(call: Call) -> Call:
    """The call with a scale of 1 and a zero point of 0."""
    if RECIPES[call.op].retype:
        return call
    if SPECS[call.op].types:
        return arithmetic_moves.quantized(call)
    return with_each(call, ("data", "fill"), lambda x: x._replace(quantization=Quantization.per_tensor(1, 0)))


def _with_quantization(call: Call) -> Iterator[Call]:
    if data_of(call).dtype in QUANTIZABLE and not data_of(call).quantization:
        yield quantized(call)


def _plainer_quantization(call: Call) -> Iterator[Call]:
    if quantization := data_of(call).quantization:
        for plainer in (None, Quantization.per_tensor(1, 0), Quantization.per_tensor(1, 1), quantization):
            yield replace(
                with_each(call, ("data", "fill"), lambda x, q=plainer: x._replace(quantization=q)),  # type: ignore[misc]
                output_quantization=None,
            )
        yield with_each(
            call,
            ("data", "fill"),
            lambda x: x._replace(quantization=Quantization.per_tensor(1, quantization.zero_point)),
        )


def _constancy(role: str, constant: bool) -> Rewrite:
    def rewrite(call: Call) -> Iterator[Call]:
        others = [i for i in SPECS[call.op].indices(call, role) if call.operands[i].constant != constant]
        if len(others) > 1:
            yield with_each(call, (role,), lambda x: x._replace(constant=constant))
        for i in others[:_MAX_NUMBERS]:
            yield call.with_operand(i, call.operands[i]._replace(constant=constant))

    return rewrite


def _constant_weights(call: Call) -> Iterator[Call]:
    """The weights are the second operand, even where its role is data, as in BATCH_MATMUL."""
    if SPECS[call.op].schemes and not call.operands[1].constant:
        yield call.with_operand(1, call.operands[1]._replace(constant=True))


def with_index_type(call: Call, dtype: str) -> Call:
    """The call with parameters of another type, clipped to that type's range."""

    def converted(x: Operand) -> Operand:
        numbers = np.clip(x.value.astype(np.int64), TYPES[dtype].min, TYPES[dtype].max)
        return x._replace(value=np.asarray(numbers, dtype))

    return with_each(call, ("parameter",), converted)


def _true_scalars(call: Call) -> Iterator[Call]:
    for i in SPECS[call.op].indices(call, "parameter", "fill"):
        if call.operands[i].value.size == 1 and call.operands[i].rank:
            yield call.with_values(i, call.operands[i].value.reshape(()))


def _fewer_axes(call: Call) -> Iterator[Call]:
    shape = data_of(call).shape
    for dropped in sorted(range(len(shape)), key=lambda axis: shape[axis] != 1):  # axes of size 1 first
        axes = [axis for axis in range(len(shape)) if axis != dropped]
        yield from reshaped(call, axes, tuple(shape[axis] for axis in axes))


def _swapped_axes(call: Call) -> Iterator[Call]:
    shape = data_of(call).shape
    for axis in range(len(shape)):
        for end in {0, len(shape) - 1} - {axis}:
            axes = [{axis: end, end: axis}.get(other, other) for other in range(len(shape))]
            yield from reshaped(call, axes, tuple(shape[other] for other in axes))


def with_axis(call: Call, position: int, size: int) -> Iterator[Call]:
    shape = data_of(call).shape
    axes: list[int | None] = [*range(position), None, *range(position, len(shape))]
    return reshaped(call, axes, (*shape[:position], size, *shape[position:]))


def _first_axis(call: Call) -> Iterator[Call]:
    if not data_of(call).rank:
        yield from with_axis(call, 0, 2)


def _a_little_less(number: int) -> tuple[int, ...]:
    """Steps in proportion to the number: counting down from 2^31 to a threshold would never end."""
    return number - max(number // 4, 1), number - max(number // 32, 1)


def _other_sizes(call: Call) -> Iterator[Call]:
    shape, axes = data_of(call).shape, range(data_of(call).rank)
    if len(shape) > 1:
        yield from reshaped(call, axes, (2,) * len(shape))
    for axis in sorted(axes, key=lambda axis: (shape[axis] > 1, -shape[axis])):
        size = shape[axis]
        for other in dict.fromkeys((*(s for s in _SIZES if s < max(size, 5)), size // 2, *_a_little_less(size))):
            if other != size and other > 0:
                yield from reshaped(call, axes, with_size(shape, axis, other))


def _nearer_zero(number: int, rank: int) -> list[int]:
    sign = 1 if number > 0 else -1
    wrapped = (number + rank, number + rank + 1, -number) if number < 0 else ()
    others = (*wrapped, 0, 1, sign, 2 * sign, *(sign * s for s in _SIZES[-8:] if s < abs(number)), number // 2)
    return [
        other
        for other in dict.fromkeys((*others, *(sign * less for less in _a_little_less(abs(number))), number + sign))
        if other != number
    ]


def _other_numbers(call: Call) -> Iterator[Call]:
    spec, rank = SPECS[call.op], data_of(call).rank
    for name, option in number_options(call).items():
        yield from (call.with_options(**{name: other}) for other in _nearer_zero(option, rank))
    for i in spec.indices(call, "parameter"):
        value = call.operands[i].value
        if value.size > 1 and value.any():
            yield call.with_values(i, np.zeros_like(value))
        for position in np.argsort(-np.abs(value.ravel().astype(float)), kind="stable")[:_MAX_NUMBERS]:
            yield from with_element(call, i, position, _nearer_zero(value.item(position), rank))


_Moves: TypeAlias = tuple[tuple[tuple[str, ...], Rewrite], ...]

# Each move has the prefixes of the features that it can remove. The largest changes come first.
_OF_PARAMETERS: _Moves = (
    (("params.runtime",), _constancy("parameter", True)),
    (("fill.runtime",), _constancy("fill", True)),
    (("index.",), lambda call: [with_index_type(call, "int32")]),
    (("scalar.",), _true_scalars),
)
_OF_TENSORS: _Moves = (
    (("dtype.",), _other_dtypes),
    (("rank.0",), _first_axis),
    (("rank.",), _fewer_axes),
    (("size.", "elements.", "count.", "input.empty", "output.empty", "image."), _other_sizes),
)
_OF_MOVEMENT: _Moves = (
    (("data.constant",), _constancy("data", False)),
    (("data.",), _plainer_data),
    *_OF_PARAMETERS,
    (("quantized",), _plainer_quantization),
    (("unquantized",), _with_quantization),
    *_OF_TENSORS,
)
_OF_ARITHMETIC: _Moves = (
    (("data.constant", "operand.constant"), _constancy("data", False)),
    (("weights.runtime",), _constant_weights),
    (("bias.runtime",), _constancy("bias", True)),
    *arithmetic_moves.MOVES,
    *_OF_PARAMETERS,
    *_OF_TENSORS,
)
_OF_OTHERS: _Moves = (
    (("data.constant", "operand.constant", "variable.constant"), _constancy("data", False)),
    (("quantized",), lambda call: [retyped(call, "float32")]),
    (("weights.hybrid.asymmetric",), arithmetic_moves.flags_off),
    *_OF_TENSORS,
)


@cache
def call_moves(op: str, feature: str | None = None) -> list[Rewrite]:
    """All of an operator's moves. Those that are meant to remove `feature` come first."""
    common = _OF_OTHERS if RECIPES[op].retype else _OF_ARITHMETIC if SPECS[op].types else _OF_MOVEMENT
    own = [((prefix,), rewrite) for prefix, rewrite in RECIPES[op].rewrites.items()]
    numbers = ("axis.negative", "params.above", "strided", "dilated")
    moves = [*common, *own, (numbers, _other_numbers), (("axis.not-",), _swapped_axes)]
    if feature is not None:
        longest = [max((len(p) for p in prefixes if feature.startswith(p)), default=0) for prefixes, _ in moves]
        order = sorted(range(len(moves)), key=lambda i: (-longest[i], i < len(common)))
        moves = [moves[i] for i in order]
    return [
        arithmetic_moves.with_recalibration(rewrite) if common is _OF_ARITHMETIC else rewrite for _, rewrite in moves
    ]
