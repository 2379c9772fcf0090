"""The base of the operators that carry a state through time: matrix products, sigmoid and tanh, and rounding."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Array, Quantization, Shape
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Meaning, Validity
from .elementwise import approximated
from .estimate import Estimate, combined, joined, relative_error, through
from .hybrid import rounded_to_int8
from .operand_types import is_valid_quantization, scale_of
from .precision import precision
from .result import SHORT_MULTIPLIER, TWO_ROUNDINGS, Computed, as_stored, real
from .sums import dot_product

TANH = 4  # among the fused activations
_CURVE_ERROR = 2.0**-11  # of a 16-bit sigmoid or tanh; see `sigmoid.fixed-point`

NEVER = (
    "input.empty", "output.empty", "output.scalar", "size.above-127", "rescale.up", "weights.hybrid.one-scale",
)  # fmt: skip
STATE_RULE = Meaning(
    "state.carry",
    "A state is a tensor that is marked is_variable. It starts at zero, or at its zero point. Each invocation goes on "
    "from what the one before has left in it, so the errors of earlier ones count too. When an input is resized, "
    "it may start again, as it does in LiteRT.",
    only_values=True,
)
BATCH_RULE = Meaning(
    "recurrent.sizes",
    "The members of a batch do not affect each other.",
    {"recurrent.batch": "There is more than one.", "recurrent.units": "There is more than one output unit."},
)
OPERAND_RULES = (
    Validity("recurrent.shapes", "Each input has the shape that the first rule gives it."),
    Gap(
        "recurrent.odd",
        "An input is empty, or has a type or a quantization that the rules do not list. Quantized weights have one "
        "scale and no zero point, and so has an int16 state.",
    ),
)


def check_shapes(named: Mapping[str, Operand], expected: Mapping[str, Shape], notes: Notes) -> None:
    for name, x in named.items():
        if name in expected and not x.absent and x.shape != expected[name]:
            notes.invalid("recurrent.shapes", f"{name} is {list(x.shape)}, not {list(expected[name])}")
    if not notes.breaches and any(0 in x.shape and not x.absent for x in named.values()):
        notes.unspecified("recurrent.odd")


def check_dtypes(named: Mapping[str, Operand], expected: Mapping[str, str], notes: Notes) -> None:
    for name, x in named.items():
        if name in expected and not x.absent and not _is_usual(x, expected[name]):
            notes.give_up("recurrent.odd")


def _is_usual(x: Operand, dtype: str) -> bool:
    if x.dtype != dtype or dtype in ("float32", "int32", "int64"):
        return x.dtype == dtype
    quant, may_shift = x.quantization, x.variable and dtype == "int8"
    if not (quant and quant.is_per_tensor and is_valid_quantization(quant, dtype)):
        return False
    return may_shift or not quant.zero_point


def bias_in(bias: Operand, unit: float) -> Estimate | None:
    """An integer bias counts in units of the products that it is added to."""
    if bias.absent:
        return None
    return real(bias) if bias.is_float else as_stored(bias, np.float64).mapped(lambda part: part * unit)


def products(
    data: Operand, pairs: Sequence[tuple[Estimate, Operand]], addend: Estimate | None, unit: float = 1
) -> Estimate:
    """The sum of rows times matrices of weights, in any order. `unit` is the real value of 1 in an integer sum."""
    terms = sum(weights.shape[1] for _, weights in pairs)
    is_hybrid = data.is_float and not pairs[0][1].is_float
    rows = [rounded_to_int8(x, weights.shape[1], terms) if is_hybrid else x for x, weights in pairs]
    factors = joined(np.concatenate, rows, -1), joined(np.concatenate, [real(weights) for _, weights in pairs], -1)
    limit = unit * 2.0 ** (47 if data.dtype == "int16" else 31)
    return dot_product(lambda x, w: np.asarray(x @ w.T), factors, addend, data, terms=terms, limit=limit)


times, plus = partial(combined, np.multiply), partial(combined, np.add)


def float_sum(a: Estimate, b: Estimate, roundings: int = 2) -> Estimate:
    """Adds two terms, which may be products."""
    error = relative_error(roundings) * (a.magnitude + b.magnitude) + roundings * precision().smallest_normal
    return plus(a, b).widened(np.where(a.magnitude + b.magnitude < precision().largest, error, np.nan))


def _logistic(x: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-x)))


def _curve(function: Callable[[Array], Array], x: Estimate, data: Operand) -> Estimate:
    return approximated(function, x, 1) if data.is_float else through(function, x).widened(_CURVE_ERROR)


sigmoid, tanh = partial(_curve, _logistic), partial(_curve, np.tanh)


def clipped(x: Estimate, low: float, high: float) -> Estimate:
    return x.mapped(lambda part: np.clip(part, low, high))


def fake_quantized(x: Estimate, quant: Quantization, dtype: str) -> Estimate:
    """The reals that a quantized tensor may hold for it, by `result.rescale`."""
    steps, type = x.mapped(lambda part: part / quant.scale), TYPES[dtype]
    error = TWO_ROUNDINGS + SHORT_MULTIPLIER * steps.finite_magnitude
    whole = Estimate(np.rint(steps.value), np.ceil(steps.low - error), np.floor(steps.high + error))
    saturated = clipped(whole, type.min - quant.zero_point, type.max - quant.zero_point)
    return saturated.mapped(lambda part: part * quant.scale)


def result_like(call: Call, like: Operand, shape: Shape, compute: Callable[[], Estimate]) -> Computed:
    """A result with the type and the scale of `like`. `compute` has applied any activation and any rounding."""
    result = Computed(call.with_options(fused_activation_function=0), like, shape, compute)
    result.quantization, result.rescales = None if like.is_float else like.quantization, False
    return result


def unit_of(*factors: Operand) -> float:
    """The real value of 1 in an integer product of these."""
    return float(np.prod([scale_of(each) for each in factors]))
