"""RELU and its clamped variants, LEAKY_RELU, ELU, GELU, HARD_SWISH, LOGISTIC and TANH."""

from math import erfc, pi, sqrt

import numpy as np

from ...model.graph import Array
from ..arithmetic.elementwise import Function, unary
from ..arithmetic.operand_types import FLOAT_OR_QUANTIZED, FLOATS, QUANTIZED, scale_of
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, is_quantized
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Meaning, Spec, Types

SLOPE_RULES = (
    Meaning(
        "leaky-relu.alpha",
        "alpha may have any sign and size.",
        {"alpha.negative": "alpha is negative.", "alpha.above-one": "alpha is above 1."},
    ),
    Gap("leaky-relu.odd-alpha", "alpha is infinite or NaN."),
)
SWISH_RULE = Meaning(
    "hard-swish.fixed-point",
    "TFLite's quantized kernel keeps x in 16 bits, in units of up to 1/64 of an input step. It rounds that once and "
    "truncates it once, and its factor between 0 and 1 is off by up to 2^-13, on up to 255 steps. So the result may be "
    "off by another 1/16 of an input step.",
)
GELU_RULE = Meaning(
    "gelu.approximate",
    "With approximate, Phi(x) is (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2.",
    {"gelu.tanh": "approximate is set."},
    only_values=True,
)
COARSE_RULE = Meaning(
    "curve.any-scale",
    "The input may have any scale, even one at which the whole bend of the curve lies between two steps.",
    {"curve.coarse": "A step of the quantized input is 8 or more."},
)
SIGMOID_RULE = Meaning(
    "sigmoid.fixed-point",
    "An int16 kernel may divide by Newton's method in 16 bits. Its last correction has 11 bits after the point, and so "
    "is off by up to 2^-12. All earlier roundings are finer, and get as much again. So the result may be off by "
    "another 2^-11, which is 16 steps.",
)


def _note_coarse(call: Call, _output: Computed, notes: Notes) -> None:
    notes.feature("curve.coarse", is_quantized(call.operands[0]) and scale_of(call.operands[0]) >= 8)


def _leaky(x: Array, alpha: float) -> Array:
    return np.where(x < 0, x * float(np.float32(alpha)), x)


def _elu(x: Array) -> Array:
    return np.where(x < 0, np.expm1(x), x)


def _gelu(x: Array, approximate: bool) -> Array:
    if approximate:
        return np.asarray(x / (1 + np.exp(-2 * sqrt(2 / pi) * (x + 0.044715 * x**3))))
    return np.asarray(x / 2 * np.vectorize(erfc, [np.float64])(-x / sqrt(2)))


def _note_gelu(call: Call, _output: Computed, notes: Notes) -> None:
    notes.feature("gelu.tanh", call.options["approximate"])


def _clamp(op: str, low: int, high: int, types: Types) -> Spec:
    function = Function(lambda x: np.clip(x, low, high), is_exact=True)
    return unary(op, f"x clamped to [{low}, {high}]", function, types, _AROUND_ZERO)


def _note_slope(call: Call, output: Computed, notes: Notes) -> None:
    alpha = call.options["alpha"]
    notes.feature("alpha.negative", alpha < 0)
    notes.feature("alpha.above-one", alpha > 1)
    if not np.isfinite(alpha):
        notes.unspecified("leaky-relu.odd-alpha")
    output.unit = scale_of(call.operands[0]) * max(abs(alpha), 1)


def _sigmoid_error(x: Operand) -> float:
    return 2.0**-11 if x.dtype == "int16" else 0


_GELU_TURNS = (-0.7517915246935645, -0.7524614220710162)  # without and with approximate
_AROUND_ZERO = [-4, -1, 0, 1, 7]
SPECS = [
    unary("RELU", "max(x, 0)", Function(lambda x: np.maximum(x, 0), is_exact=True), FLOAT_OR_QUANTIZED, _AROUND_ZERO),
    _clamp("RELU6", 0, 6, FLOAT_OR_QUANTIZED),
    _clamp("RELU_0_TO_1", 0, 1, Types(("float32",), ("int8", "uint8"))),
    _clamp("RELU_N1_TO_1", -1, 1, Types(FLOATS, ("int8", "uint8"))),
    unary(
        "LEAKY_RELU",
        "x where that is not negative, and otherwise alpha x, rounded correctly",
        Function(_leaky, (0,), is_exact=True, has_byte_multiplier=True, note=_note_slope),
        FLOAT_OR_QUANTIZED,
        Example("A slope of a quarter", _AROUND_ZERO, alpha=0.25),
        *SLOPE_RULES,
        options={"alpha": 0.0},
    ),
    unary(
        "ELU",
        "x where that is not negative, and otherwise exp(x) - 1",
        Function(_elu, least_magnitude=np.ones_like),
        Types(FLOATS, ("int8",)),
        _AROUND_ZERO,
    ),
    unary(
        "GELU",
        "x Phi(x), where Phi is the normal distribution function",
        Function(_gelu, _GELU_TURNS, least_magnitude=abs, note=_note_gelu),
        FLOAT_OR_QUANTIZED,
        _AROUND_ZERO,
        GELU_RULE,
        options={"approximate": False},
    ),
    unary(
        "HARD_SWISH",
        "x times relu6(x + 3) / 6. The product may come first, and overflow",
        Function(
            lambda x: x * np.clip(x + 3, 0, 6) / 6,
            (-1.5,),
            fixed_point_error=lambda x: scale_of(x) / 16,
            rescales=True,
            undefined=lambda x: x.high > precision().largest / 6,
            note=_note_coarse,
        ),
        Types(FLOATS, ("int8", "uint8")),
        _AROUND_ZERO,
        SWISH_RULE,
        COARSE_RULE,
    ),
    unary(
        "LOGISTIC",
        "1 / (1 + exp(-x)). Quantized in 8 bits, its steps are 1/256 from the least value on; in int16, 2^-15",
        Function(
            lambda x: 1 / (1 + np.exp(-x)),
            least_magnitude=np.ones_like,
            fixed_point_error=_sigmoid_error,
            note=_note_coarse,
        ),
        Types(FLOATS, QUANTIZED, output_range=(0, 1)),
        _AROUND_ZERO,
        SIGMOID_RULE,
        COARSE_RULE,
    ),
    unary(
        "TANH",
        "tanh(x). Quantized in 8 bits, its steps are 1/128 from the middle value; in int16, 2^-15",
        Function(np.tanh, least_magnitude=np.ones_like, fixed_point_error=_sigmoid_error, note=_note_coarse),
        Types(FLOATS, QUANTIZED, output_range=(-1, 1)),
        _AROUND_ZERO,
        SIGMOID_RULE,
        COARSE_RULE,
    ),
]
