"""The base of the recurrent operators' recipes. A call is drawn in float32, and then quantized as a converter would."""

from collections.abc import Iterator, Mapping
from math import sqrt

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Shape
from ...oracle.arithmetic.result import real
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..call_edits import with_each
from ..factory import OperandFactory, Scope
from ..layers import CHANNELS
from ..source import MinimalSource
from ..values import awkward_values
from .numbers import uniform
from .operands import first_operand

CASES = 300
_WIDEST = 70
_AROUND_TILES = (5, 7, 8, 9, 16, 17, 20, 33, 67)


def draw_width(factory: OperandFactory, least: int = 1) -> int:
    """The depth of the input, or a number of units."""
    source = factory.source
    if factory.scope.is_layer:
        return source.pick([size for size in CHANNELS if least <= size <= _WIDEST])
    return source.pick(_AROUND_TILES) if factory.rarely(20) else least - 1 + source.weighted({1: 3, 2: 5, 3: 4, 4: 2})


def draw_outer_size(factory: OperandFactory) -> int:
    """A number of time steps, or a batch size."""
    return factory.source.weighted({1: 4, 2: 5, 3: 3, 4: 1})


def draw_input(factory: OperandFactory, shape: Shape) -> Operand:
    """An awkward value spoils all that follows it in time, so only the last element of a small input is one."""
    x = first_operand(factory, shape)
    if factory.flavour != "special" or not x.is_float:
        return x
    values = 4 * uniform(shape, factory.take(shape))
    if not factory.scope.is_layer:
        values.flat[0] = -0.0
        values.flat[-1] = factory.source.pick((-0.0, np.nan, np.inf, np.nan, *awkward_values("float32")[-4:].tolist()))
    return x.holding(values)


def noise(factory: OperandFactory, shape: Shape, magnitude: float) -> Operand:
    """A constant with values up to about `magnitude`. Exact data gets short fractions, which are easy to read."""
    values = uniform(shape, factory.take(shape))
    if factory.is_exact:
        values, magnitude = np.copysign(np.ceil(abs(values) * 4), values) / 4, 2.0 ** round(np.log2(magnitude))
    return Operand(np.asarray(values * magnitude, np.float32), constant=True)


def weight_magnitude(x: Operand) -> float:
    """The magnitude of weights whose products with rows of x are about 1, so that a sigmoid does not saturate."""
    sizes = abs(real(x).value)
    usual = np.median(sizes[np.isfinite(sizes) & (sizes > 0)].tolist() or [1])
    return float(np.clip(1.5 / (usual * sqrt(x.shape[-1])), 2.0**-40, 2.0**40))


def state(shape: Shape, dtype: str = "float32", quantization: Quantization | None = None) -> Operand:
    return Operand(
        np.full(shape, quantization.zero_point if quantization else 0, dtype), False, quantization, variable=True
    )


def largest(x: Operand) -> float:
    sizes = abs(real(x).value)
    return float(sizes[np.isfinite(sizes)].max(initial=0)) or 1.0


def quantized(x: Operand, dtype: str, scale: float = 0) -> Operand:
    """Quantizes symmetrically. By default the values fill the type's range."""
    if x.absent or dtype == "float32":
        return x
    most = min(TYPES[dtype].max, 2.0**40)
    quantization = Quantization.per_tensor(scale or largest(x) / most, 0)
    steps = np.clip(np.rint(np.nan_to_num(real(x).value / quantization.scale)), -most, most)
    return x._replace(value=np.asarray(steps, dtype), quantization=quantization)


def in_floats(call: Call) -> Call:
    def dequantized(x: Operand) -> Operand:
        scale, zero_point = x.quantization.laid_over(x.shape) if x.quantization else (1, 0)
        return x._replace(
            value=np.asarray((x.value.astype(np.float64) - zero_point) * scale, np.float32), quantization=None
        )

    call = with_each(call, ("data", "weights", "bias", "state"), dequantized)
    return Call(call.op, call.operands, {**call.options, "asymmetric_quantize_inputs": False})


def with_operand_shapes(call: Call, shapes: Mapping[int, Shape]) -> Call:
    """Each operand keeps its first rows and columns, or repeats them."""

    def cut(x: Operand, shape: Shape) -> Operand:
        return x if x.absent else x.holding(x.value[np.ix_(*map(np.mod, map(np.arange, shape), x.shape))])

    return call.with_operands([cut(x, shapes.get(i, x.shape)) for i, x in enumerate(call.operands)])


def plainer_data(call: Call) -> Iterator[Call]:
    x = call.operands[0]
    if x.is_float:
        finite = np.nan_to_num(x.value, nan=1, posinf=1, neginf=1).clip(-99, 99)
        yield from (call.with_values(0, values) for values in (np.ones(x.shape), np.rint(finite), abs(finite), finite))
        yield with_each(call, ("data", "weights", "bias"), lambda each: each.holding(abs(each.value)))
        yield with_each(call, ("data", "weights", "bias"), lambda each: each.holding(np.ones(each.shape)))


def box_factory(op: str) -> OperandFactory:
    """It gives the same float32 weights for each case of a box."""
    return OperandFactory(MinimalSource(), Scope(("float32",)), SPECS[op].types)
