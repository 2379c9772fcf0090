"""The activations, and the other functions of one element."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization
from ...oracle.arithmetic.result import zero_of
from ...oracle.call import Call, Operand
from ..arithmetic.elementwise import boxes, draw, draw_data, recipe
from ..arithmetic.operands import masked, require_type
from ..factory import OperandFactory
from ..recipe import make_call

ALPHAS = (0.25, float(np.float32(0.2)), 0.0, -0.5, 2.0, float(np.float32(0.01)), 1.0)
_FINE = Quantization.per_tensor(2.0**-12, 0)  # int16 kernels have a path of their own for it
_FOR_EXP = (_FINE, *(Quantization.per_tensor(scale / 256, 0) for scale in (1 / 128, 0.0235, 0.1)))
_CURVES, _COARSE_SCALES = ("HARD_SWISH", "LOGISTIC", "TANH"), (8, 250, 2.0**65)
# These have a limit at an infinity.
_HAVE_LIMITS = ("RELU", "RELU6", "RELU_0_TO_1", "RELU_N1_TO_1", "SIGN", "ELU", "EXP", "LOGISTIC", "TANH")


def positive(x: Operand) -> Operand:
    """The magnitudes of x. Quantized data gets the lowest zero point, as a converter gives non-negative data."""
    if x.quantization is None:
        return x.holding(np.where(x.value < 0, -x.value, x.value))
    steps, zero = abs(x.value.astype(np.int64) - zero_of(x)), 0 if x.dtype == "int16" else int(TYPES[x.dtype].min)
    values = np.asarray(np.minimum(steps + zero, TYPES[x.dtype].max), x.dtype)
    return Operand(values, x.constant, Quantization(x.quantization.scales, (zero,)))


def in_domain(factory: OperandFactory, x: Operand) -> Operand:
    """Makes x non-negative, but sometimes not its least element. int16 mostly avoids 0, where tables are coarse."""
    inside = positive(x)
    if x.dtype == "int16" and factory.is_exact and not factory.rarely(2):
        inside = inside.holding(inside.value * 512)
    if not (x.value.size and factory.rarely(25)):
        return inside
    values = np.where(x.value < zero_of(x), zero_of(x) if x.dtype == "int8" else inside.value, x.value)
    values.flat[x.value.argmin()] = x.value.min()
    return x.holding(values)


def with_scale(x: Operand, scale: float) -> Operand:
    return x._replace(quantization=Quantization.per_tensor(scale, zero_of(x)))


def draw_argument(op: str, factory: OperandFactory) -> Operand:
    """Whole numbers alone would show little of a curve, and nothing of rounding."""
    x, source = draw_data(op, factory), factory.source
    if op in ("SQRT", "RSQRT", "LOG"):
        require_type(op, x)  # a chain may offer any type, and bool has no sign
        return in_domain(factory, x)
    # At a coarse scale, the bounds for a lookup table are too wide to test anything.
    if op in ("EXP", "GELU") and x.dtype == "int16" and not factory.rarely(2):
        return Operand(x.value * 512 if factory.is_exact else x.value, x.constant, source.pick(_FOR_EXP))
    x = masked(factory, x, 12) if op in _HAVE_LIMITS else x
    if op in _CURVES and x.quantization and factory.rarely(8):
        return with_scale(x, source.pick(_COARSE_SCALES))
    if x.dtype == "int16" and x.quantization and source.chance(30):
        return Operand(x.value * source.pick((512, 37)) if factory.is_exact else x.value, x.constant, _FINE)
    if x.is_float and factory.is_exact and source.chance(60):
        return x.holding(x.value / source.pick((2, 4)))
    return x


def draw_leaky(factory: OperandFactory, x: Operand) -> Call:
    return draw("LEAKY_RELU", factory, x, alpha=factory.source.pick(ALPHAS))


def draw_gelu(factory: OperandFactory, x: Operand) -> Call:
    return draw("GELU", factory, x, approximate=factory.source.chance(50))


def made_positive(call: Call) -> Iterator[Call]:
    yield call.with_operand(0, positive(call.operands[0]))


def made_finer(call: Call) -> Iterator[Call]:
    if call.operands[0].quantization:
        yield call.with_operand(0, with_scale(call.operands[0], 1))


OPS = (
    "RELU", "RELU6", "ELU", "ABS", "NEG", "SQUARE", "EXP", "SIN", "COS", "CEIL", "FLOOR", "ROUND", "LOGICAL_NOT",
    "RELU_0_TO_1", "RELU_N1_TO_1", "SIGN",
)  # fmt: skip
RECIPES = [
    *(recipe(op, data=partial(draw_argument, op)) for op in OPS),
    *(recipe(op, data=partial(draw_argument, op), rewrites={"curve.": made_finer}) for op in _CURVES),
    *(
        recipe(op, data=partial(draw_argument, op), rewrites={"argument.": made_positive})
        for op in ("SQRT", "RSQRT", "LOG")
    ),
    recipe(
        "GELU",
        draw=draw_gelu,
        data=partial(draw_argument, "GELU"),
        boxes=boxes("GELU", *(partial(make_call, "GELU", approximate=flag) for flag in (False, True))),
    ),
    recipe(
        "LEAKY_RELU",
        draw=draw_leaky,
        boxes=boxes("LEAKY_RELU", *(partial(make_call, "LEAKY_RELU", alpha=alpha) for alpha in ALPHAS[1:5])),
        rewrites={"alpha.": lambda call: [call.with_options(alpha=ALPHAS[0])]},
        invalidate=lambda call: [call.with_options(alpha=np.inf)],
    ),
]
