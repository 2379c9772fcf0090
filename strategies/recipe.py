"""The form in which an operator says how its cases are drawn, simplified and enumerated."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ..model import LimitError
from ..model.graph import Quantization, Shape
from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from .arithmetic.numbers import counting, numbers
from .factory import OperandFactory
from .shape import not_empty
from .values import plain

Rewrite: TypeAlias = Callable[[Call], Iterable[Call]]
Axes: TypeAlias = Sequence[int | None]

_MAX_ELEMENTS, _MAX_GROWTH = 2**20, 4  # an edited tensor stays within one of these


@dataclass(frozen=True)
class Box:
    """Every combination of some choices. `make` gives None, or a call that is not valid, to leave one out."""

    description: str
    choices: tuple[Sequence[Any], ...]
    make: Callable[..., Call | None]

    def __len__(self) -> int:
        return prod(map(len, self.choices))

    def calls(self, points: range) -> Iterator[Call]:
        last_first = self.choices[::-1]
        for point in points:
            chosen = []
            for options in last_first:
                point, index = divmod(point, len(options))
                chosen.append(options[index])
            if call := self.make(*reversed(chosen)):
                yield call


@dataclass(frozen=True, eq=False)
class Recipe:
    op: str
    # A valid call on the given data operand. It raises Unfit only for shapes that `shape` would not give.
    draw: Callable[[OperandFactory, Operand], Call]
    # A similar call on data of another shape, whose axis i was axes[i] (None: a new one): axes may be dropped, added,
    # swapped or resized. It keeps parameters as they are where they stay valid. If there is no similar call,
    # it gives None, or a call that is not valid.
    reshape: Callable[[Call, Axes, Shape], Call | None]
    boxes: tuple[Box, ...]
    # Adapts a freely drawn shape of one of the operator's ranks to what the operator needs.
    shape: Callable[[OperandFactory, Shape], Shape] = lambda _factory, shape: shape
    # Similar calls without the features that start with a key, the closest first. The key "" is for calls that are
    # just smaller. Those that are not valid are skipped. `editing/moves.py` has those for all operators.
    rewrites: Mapping[str, Rewrite] = field(default_factory=dict)
    # Calls near a valid one that break a rule, or fall in a gap, which the edits in `invalid` do not reach.
    invalidate: Rewrite = lambda _call: ()
    default_cases: int = 500
    # Draws the data itself, in the place of `shape`, for an operator whose values matter.
    data: Callable[[OperandFactory], Operand] | None = None
    # Runs after any edit of an arithmetic call, and updates the operands and options that depend on others.
    mend: Callable[[Call], Call] = lambda call: call
    # A call with a small output on a vector of more than 2^24 elements, whose positions float32 cannot tell apart.
    draw_long: Callable[[OperandFactory, Operand], Call] | None = None
    # A similar call on data of another dtype. It replaces the common edits of values and scales, for an operator
    # whose operands depend on each other too closely for those.
    retype: Callable[[Call, str], Call] | None = None


def room_for(shapes: Iterable[Shape]) -> int:
    """The most elements that an edit may give a tensor. Without a limit, it could multiply two long axes."""
    return max([_MAX_ELEMENTS, *(_MAX_GROWTH * prod(not_empty(shape)) for shape in shapes)])


def resized(operand: Operand, shape: Shape) -> Operand:
    """The operand with its elements cut off or repeated to fill another shape. Raises LimitError if it grows huge."""
    if prod(shape) > room_for([operand.shape]):
        raise LimitError(f"an edit would grow a tensor of shape {list(operand.shape)} to {list(shape)}")
    quantization = operand.quantization
    return operand._replace(
        value=np.resize(operand.value, shape), quantization=quantization and resized_scales(quantization, shape)
    )


def resized_scales(quantization: Quantization, shape: Shape) -> Quantization:
    """The quantization with its scales cut off or repeated to fit another shape."""
    if quantization.fits(shape):
        return quantization
    if quantization.block and shape and 0 not in shape and shape[-1] % quantization.block == 0:
        return replace(
            quantization, scales=tuple(np.resize(quantization.scales, prod(shape) // quantization.block).tolist())
        )
    count = shape[quantization.axis] if quantization.axis < len(shape) and not quantization.block else 1
    scales, zero_points = (
        tuple(np.resize(each, max(count, 1)).tolist()) for each in (quantization.scales, quantization.zero_points)
    )
    return Quantization(scales, zero_points, quantization.axis if count > 1 else 0)


def moved_entries(values: Sequence[Any], axes: Axes, neutral: Any) -> list[Any]:
    """A parameter with an entry for each axis, carried over to a reshaped input."""
    return [neutral if axis is None else values[axis] for axis in axes]


def moved_axis(axis: int, rank: int, axes: Axes) -> int | None:
    """Where an axis went, counted from the same end as before; None if it was dropped."""
    if axis % rank not in axes:
        return None
    return axes.index(axis % rank) - (len(axes) if axis < 0 else 0)


def floats(shape: Shape, start: int = 0) -> Operand:
    """The data of a box's cases."""
    return Operand(plain("float32", shape, start))


def counted(shape: Shape) -> Operand:
    """The data of a box's cases, for arithmetic: small positive whole numbers."""
    return Operand(counting("float32", shape, 0, None))


def integers(values: Any) -> Operand:
    """A parameter of a box's cases."""
    return Operand(np.array(values, np.int32), constant=True)


def signed(shape: Shape, start: int = 0) -> Operand:
    """The data of a box's cases, where order matters: small whole numbers of both signs."""
    return Operand(numbers("signed", "float32", shape, start, None))


def make_call(op: str, /, *operands: Operand, **options: Any) -> Call:
    """The options that are not given have their defaults."""
    return Call(op, operands, {**SPECS[op].options, **options})
