"""SOFTMAX, LOG_SOFTMAX and L2_NORMALIZATION: each row along the last axis is normalized."""

from collections.abc import Callable
from functools import partial
from math import inf
from typing import Any

import numpy as np

from ...model.graph import Array
from ..arithmetic.elementwise import FUNCTION_RULE, approximated, off_by
from ..arithmetic.estimate import Estimate, combined, relative_error, through
from ..arithmetic.operand_types import FIXED_SCALE_GAP, FLOATS, QUANTIZED, output_type, scale_of
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, is_quantized, real
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Rule, Spec, Types, Validity

ROW_RULES = (
    Meaning(
        "row.last-axis",
        "A row is the elements along the last axis. A NaN or an infinity spoils its own row, and no other. But "
        "for SOFTMAX and LOG_SOFTMAX, -inf is a masked logit, whose exponential is 0, unless the whole row is masked.",
        {"rows.several": "There is more than one row."},
    ),
    Validity("row.rank", "The data has at least one axis."),
    FIXED_SCALE_GAP,
)
EXPONENTIALS_RULE = Meaning(
    "softmax.exponentials",
    "A kernel takes each row's largest element off before exp, so large elements do not overflow. That rounds twice, "
    "with the multiplication by beta; a beta other than 1 may also come first. It then rounds both elements, and "
    "the row may be anything if the largest overflows. Adding the n exponentials rounds n times. "
    "For 8-bit data each may come from a table with 16 bits after the point. For int16 "
    "data, TFLite's table ends at exp(-10), its argument is off by up to 3 steps of 10/65535, and its entries by 2 "
    "units of 2^-15. So each exponential may be off by 2^-11 of itself, and by 2^-13.",
)
SOFTMAX_RULES = (
    Meaning(
        "softmax.result",
        "Each output is exp(beta x), divided by its row's sum of those. Dividing rounds up to five times, and for "
        "int16 the reciprocal comes from a table that is good to 2^-13. Quantized in 8 bits, the output's steps are "
        "1/256 from the least value on; in int16, 2^-15. int8 data may also have an int16 output, in steps of 2^-16 "
        "from the least value on.",
        {"softmax.beta": "beta is not 1.", "to.int16": "The output is int16."},
    ),
    EXPONENTIALS_RULE,
    FUNCTION_RULE,
    Gap("softmax.odd-beta", "beta is not positive, or not finite. Kernels that take off the largest element overflow."),
)
LOG_SOFTMAX_RULES = (
    Meaning(
        "log-softmax.result",
        "Each output is x less the logarithm of its row's sum of exp(x). A kernel may add the row's largest element "
        "back before it subtracts, so the result may be off by two roundings each of that, of x and of the "
        "logarithm. Quantized, the output's steps are 1/16, from the largest value down.",
    ),
    EXPONENTIALS_RULE,
    FUNCTION_RULE,
)
L2_RULES = (
    Meaning(
        "l2-normalization.result",
        "Each output is x divided by its row's Euclidean length, or by 10^-6 if that is more. The n squares and their "
        "sum round n times, and the product once. Quantized, the output's steps are 1/128 from the middle value. "
        "The input's scale cancels, so a quantized kernel may work on the steps alone, and go without the 10^-6.",
    ),
    FUNCTION_RULE,
    Gap(
        "l2-normalization.activation", "A fused activation. LiteRT refuses it, and TFLite Micro ignores or refuses it."
    ),
)
_LEAST_SQUARED_LENGTH = 1e-12
_TABLE_ERRORS = {"int8": (0, 2.0**-16), "uint8": (0, 2.0**-16), "int16": (2.0**-11, 2.0**-13)}
_TYPES = {
    "SOFTMAX": Types(FLOATS, QUANTIZED, output_range=(0, 1), widens=("int8", "int16")),
    "LOG_SOFTMAX": Types(("float32",), ("int8", "uint8"), output_range=(-255 / 16, 1 / 16)),
    "L2_NORMALIZATION": Types(("float32",), ("int8", "uint8"), output_range=(-1, 1)),
}


def _row_sums(part: Array) -> Array:
    return np.asarray(part.sum(-1, keepdims=True))


def _sums_of_others(part: Array) -> Array:
    """For each element, the sum of the rest of its row. Subtracting it from the total would lose small terms."""
    others = np.zeros_like(part)
    others[..., 1:] += part[..., :-1].cumsum(-1)
    others[..., :-1] += part[..., :0:-1].cumsum(-1)[..., ::-1]
    return others


def _exponentials(call: Call, x: Estimate, beta: float) -> Estimate:
    """`softmax.exponentials`: exp(beta (x - top)), where top is the row's largest upper bound."""
    top = x.high.max(-1, keepdims=True)
    below = x.mapped(lambda part: beta * (part - top)).rounded(2)
    below = below if beta == 1 else below.widened(relative_error(1) * beta * (x.finite_magnitude + abs(top)))
    below = below.undefined_where(np.asarray(beta * abs(top) > precision().largest)) if beta > 1 else below
    relative, absolute = _TABLE_ERRORS.get(call.operands[0].dtype, (0, 0))
    result = approximated(np.exp, below)
    return result.widened(relative * result.high + absolute).mapped(lambda part: np.maximum(part, 0))


def softmax(call: Call, x: Estimate) -> Estimate:
    value, low, high = _exponentials(call, x, float(np.float32(call.options["beta"])))
    # A share is least when its own term is least, and all the others are largest.
    least, most = low / (low + _sums_of_others(high)), high / (high + _sums_of_others(low))
    shares = off_by(x.value.shape[-1] + 5, Estimate(value / _row_sums(value), least, most))
    reciprocal_error = 2.0**-13 if call.operands[0].dtype == "int16" else 0
    return shares.widened(shares.high * reciprocal_error + precision().smallest_normal)


def log_softmax(call: Call, x: Estimate) -> Estimate:
    top = x.high.max(-1, keepdims=True)
    logarithm = approximated(np.log, _exponentials(call, x, 1).mapped(_row_sums).rounded(x.value.shape[-1]))
    result = combined(np.subtract, x.mapped(lambda part: part - top), logarithm)
    return result.widened(relative_error(2) * (x.finite_magnitude + abs(top) + logarithm.magnitude))


def l2_normalization(call: Call, x: Estimate) -> Estimate:
    squares = through(np.square, x, 0).mapped(_row_sums).rounded(x.value.shape[-1])
    (data,), unfloored = call.operands, squares.low
    squares = squares.mapped(lambda part: np.maximum(part, _LEAST_SQUARED_LENGTH))
    if is_quantized(data):  # a row that is not all zeros is at least one step long
        squares = squares._replace(low=np.minimum(squares.low, np.maximum(unfloored, scale_of(data) ** 2)))
    else:
        squares = squares.undefined_where(~(squares.high <= precision().largest))
    return (
        combined(np.multiply, x, approximated(lambda part: part**-0.5, squares))
        .rounded(1)
        .widened(precision().smallest_normal)
    )


def _first_rounding_of_l2(x: Operand) -> float:
    """In steps. TFLite rounds the product with an inverse square root, then shifts it right and rounds again.

    The shift is one bit for a row whose squared steps sum to 2^7, and one more for each factor of 4. Its int8 kernel
    shifts by 7 bits less.
    """
    steps = real(x).mapped(lambda part: np.rint(part / scale_of(x)))
    sums = through(np.square, steps, 0).mapped(_row_sums)
    least, most = (np.floor((np.log2(np.maximum(end, 1)) - 5) / 2) for end in (sums.low, sums.high))
    shifts = [np.maximum(least - less, 1)[most > less] for less in (0, 7)]
    return float(0.5 / 2 ** np.concatenate(shifts).min(initial=inf))


def outputs(normalize: Callable[[Call, Estimate], Estimate], call: Call, notes: Notes) -> list[Computed]:
    (x,), beta = call.operands, call.options.get("beta", 1)
    if not x.rank:
        notes.invalid("row.rank", "the data is a scalar")
    notes.feature("rows.several", x.rank and x.value.size > x.shape[-1])
    notes.feature("softmax.beta", beta != 1)
    if not 0 < beta < inf:
        notes.unspecified("softmax.odd-beta")
    if call.options.get("fused_activation_function"):
        notes.unspecified("l2-normalization.activation")
    quant = call.quantization_after(x)
    dtype = output_type(call, _TYPES[call.op])
    notes.feature("to.int16", dtype != x.dtype)
    output = Computed(call, x, x.shape, lambda: normalize(call, real(x)), quant.scale if quant else 1, dtype)
    output.quantization, output.rescales = quant if is_quantized(x) else None, False
    if call.op == "L2_NORMALIZATION" and is_quantized(x):
        output.own_rounding = partial(_first_rounding_of_l2, x)
    return [output]


def spec(op: str, normalize: Callable[[Call, Estimate], Estimate], rules: tuple[Rule, ...], **options: Any) -> Spec:
    example = Example("Each row on its own", [[0, 0], [3, 4]], **dict.fromkeys(options, 1.0))
    return Spec(
        op,
        inputs=(Input("input"),),
        options=options,
        outputs=partial(outputs, normalize),
        rules=(*rules, *ROW_RULES),
        ranks=range(1, 7),
        family="axes",
        types=_TYPES[op],
        never=("rescale.up", "output.scalar"),
        examples=(example,),
    )


SPECS = [
    spec("SOFTMAX", softmax, SOFTMAX_RULES, beta=0.0),
    spec("LOG_SOFTMAX", log_softmax, LOG_SOFTMAX_RULES),
    spec("L2_NORMALIZATION", l2_normalization, L2_RULES),
]
