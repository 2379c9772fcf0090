"""Some outputs of a layer that is too large for the oracle, as smaller calls that give the same values."""

from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from math import ceil, prod
from typing import NamedTuple

import numpy as np

from ...model import Array, LimitError, Quantization
from ...model.graph import Shape
from ...oracle import Bounds
from ...oracle.arithmetic.packing import rows_of
from ...oracle.call import Call
from ...oracle.call_verdict import examine
from ...oracle.registry import SPECS
from ...oracle.value_policy import policy_bounds

Pick = Callable[[Array], Array]

_ROWS, _UNITS, _ELEMENTS = 4, 256, 2**18


class Sample(NamedTuple):
    pick: Pick  # takes it from the layer's output
    expected: Array
    bounds: Bounds | None


def samples_of(call: Call, shape: Shape, policy: Collection[str] = ()) -> list[Sample]:
    """Of a valid call whose output has this shape. There are none for most operators that reduce or resize."""
    found: list[Sample] = []
    if "float16" in policy:  # which also rounds the operands
        return found
    with suppress(LimitError):
        for smaller, pick, trim in _smaller_calls(call, shape):
            verdict = examine(smaller)
            (expected,), (bounds,) = verdict.values(), verdict.bounds()
            bounds = policy_bounds(expected, bounds, policy) if policy else bounds
            found.append(Sample(pick, trim(expected), bounds and Bounds(trim(bounds.low), trim(bounds.high))))
    return found


def _smaller_calls(call: Call, shape: Shape) -> Iterator[tuple[Call, Pick, Pick]]:
    """Each with what takes the same elements from the layer's output and from its own."""
    if "stride_h" in call.options and call.op != "TRANSPOSE_CONV":
        # A hybrid kernel takes its step from the whole image, so a band would be rounded in another way.
        is_hybrid = call.operands[0].is_float and any(x.quantization for x in call.operands[1:2])
        for first in () if is_hybrid else (0, shape[1] // 2, max(shape[1] - _ROWS, 0)):
            yield _band(call, shape, first)
    elif call.op == "FULLY_CONNECTED":
        yield _block(call)
    elif SPECS[call.op].family in ("unary", "broadcasting") or call.op in ("CAST", "QUANTIZE", "DEQUANTIZE"):
        places = _spread(prod(shape), _ELEMENTS)
        operands = [x.holding(np.broadcast_to(x.value, shape).flat[places]) for x in call.operands]
        operands = [x._replace(quantization=_at(x.quantization, shape, places)) for x in operands]
        smaller = replace(
            call.with_operands(operands), output_quantization=_at(call.output_quantization, shape, places)
        )
        yield smaller, lambda y: y.flat[places], np.asarray


def _at(used: Quantization | None, shape: Shape, places: Array) -> Quantization | None:
    """For the vector of the elements at these flat places."""
    if used is None or used.is_per_tensor:
        return used
    own = places // used.block if used.block else np.unravel_index(places, shape)[used.axis]
    scales, zero_points = (np.resize(each, len(used.scales))[own].tolist() for each in (used.scales, used.zero_points))
    return Quantization(tuple(scales), tuple(zero_points))


def _band(call: Call, shape: Shape, first: int) -> tuple[Call, Pick, Pick]:
    """Some rows of the last image. Cutting off whole strides moves no window, and changes only those at the cut."""
    image, stride = call.operands[0], call.options["stride_h"]
    taps = call.options.get("filter_height") or call.operands[1].shape[1]
    margin = ceil(taps * call.options.get("dilation_h_factor", 1) / stride)
    last = min(first + _ROWS, shape[1])
    above, below = max(first - margin, 0), max(shape[1] - last - margin, 0)
    band = image.value[-1:, above * stride : image.shape[1] - below * stride]
    return call.with_values(0, band), lambda y: y[-1:, first:last], lambda y: y[:, first - above : last - above]


def _block(call: Call) -> tuple[Call, Pick, Pick]:
    """Some rows of the data, times some rows of the weights."""
    x, *weights = call.operands
    count, depth = weights[0].shape
    rows, units = _spread(x.value.size // depth, _UNITS), _spread(count, _UNITS)
    operands = [x.holding(x.value.reshape(-1, depth)[rows]), *(rows_of(each, units) for each in weights)]
    smaller = call.with_operands(operands).with_options(keep_num_dims=False)
    return smaller, lambda y: y.reshape(-1, count)[np.ix_(rows, units)], np.asarray


def _spread(count: int, most: int) -> Array:
    """The first and the last are among them, since kernels have paths of their own for those."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.int64)
