"""The base of the recipes with one operand, whose output has its shape."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np

from ...model.dtypes import PACKED, TYPES
from ...model.graph import Array, Quantization, Shape
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, make_call, resized
from ..shape import every_shape
from .calibration import calibrated
from .numbers import numbers
from .operands import finished, first_operand, require_type

CASES = 200  # there is little to vary but the values, of which each case has many
_SCALES = {"int8": (1 / 128, 0.0235, 1 / 16, 0.1, 0.37), "int16": (2.0**-15, 2.0**-12, 0.0235 / 256, 0.37 / 256)}
_ZERO_POINTS = {"int8": (0, -128, 127, -7), "uint8": (128, 0, 255, 121), "int16": (0,)}
_RUN = 4096  # values in one tensor of a sweep
_SHARE = 0.97  # of the results' range that the output's scale covers


def draw_data(op: str, factory: OperandFactory) -> Operand:
    return first_operand(factory, factory.shape(SPECS[op].ranks, huge=False))


def draw(op: str, factory: OperandFactory, x: Operand, **options: Any) -> Call:
    require_type(op, x)
    if x.rank < SPECS[op].ranks.start:
        raise Unfit
    return finished(factory, op, (x,), **options)


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call:
    return call.with_operand(0, resized(call.operands[0], shape))


def halves(call: Call) -> Iterator[Call]:
    """Elements are independent, so one that fails can be found by bisection."""
    values = call.operands[0].value.ravel()
    if values.size > 1:
        yield from (call.with_values(0, half) for half in np.array_split(values, 2))


@cache
def _every_value(dtype: str) -> Array:
    """Every value of the type, in rows. Each row is the data of one case."""
    width = TYPES[dtype].numpy.itemsize
    values = np.arange(256**width, dtype=f"u{width}").view(dtype)
    return (values if TYPES[dtype].kind == "float" else np.sort(values)).reshape(-1, min(values.size, _RUN))


def _every_value_box(dtype: str, is_quantized: bool, builders: Sequence[Callable[[Operand], Call]]) -> Box:
    def call(make: Callable[[Operand], Call], quantization: Quantization | None, run: int) -> Call:
        """All rows share one output scale. Its range is a little narrow, so that it differs from the input's."""
        runs = _every_value(dtype)
        sample = Operand(runs.ravel()[:: len(runs)], False, quantization)
        return calibrated(make(sample), _SHARE).with_values(0, runs[run])

    pairs = product(_SCALES["int16" if dtype == "int16" else "int8"], _ZERO_POINTS[dtype]) if is_quantized else ()
    choices: Sequence[Quantization | None] = [Quantization.per_tensor(*pair) for pair in pairs] or [None]
    description = f"every {dtype} value" + (f", under {len(choices)} scales and zero points" if is_quantized else "")
    return Box(description, (builders, choices, range(max(256 ** TYPES[dtype].numpy.itemsize // _RUN, 1))), call)


def boxes(op: str, *builders: Callable[[Operand], Call], of_every_value: bool = True) -> tuple[Box, ...]:
    """Each of `builders` gives a call on an operand."""
    types = SPECS[op].types
    assert types is not None
    dtype = types.plain[0]
    shapes = [(size,) for size in range(70)] + every_shape((0, 2, 3), range(4))
    of_shapes = Box(
        "rows of up to 69 elements, and every shape up to rank 3 with sizes 0 to 3",
        (builders, shapes),
        lambda make, shape: make(Operand(numbers("rough", dtype, shape, 0, None))),
    )
    kinds = [
        *((name, True) for name in types.quantized if name not in PACKED),
        *((name, False) for name in types.plain),
    ]
    narrow = [kind for kind in kinds if of_every_value and TYPES[kind[0]].numpy.itemsize <= 2 and kind[0] != "bool"]
    return of_shapes, *(_every_value_box(*kind, builders) for kind in narrow)


def recipe(op: str, **fields: Any) -> Recipe:
    """The recipe of an elementwise operator. `fields` override the defaults."""
    usual: dict[str, Any] = {
        "draw": partial(draw, op),
        "data": partial(draw_data, op),
        "boxes": boxes(op, partial(make_call, op)),
        "rewrites": {"": halves} | fields.pop("rewrites", {}),
        "default_cases": CASES,
    }
    return Recipe(op, reshape=reshape, **usual | fields)
