"""QUANTIZE and DEQUANTIZE."""

import numpy as np

from ...model.dtypes import PACKED
from ...model.graph import Quantization
from ..arithmetic.elementwise import BYTE_MULTIPLIER_RULE, with_byte_multiplier
from ..arithmetic.estimate import Estimate, relative_error
from ..arithmetic.operand_types import QUANTIZED, is_valid_quantization, scale_of
from ..arithmetic.packing import PACKED_RULE, SCALES_RULES, check_fit, check_scales, note_packing
from ..arithmetic.result import Computed, Stored, as_stored, ends, is_quantized, real
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, Validity

REQUANTIZED = (*QUANTIZED, "int32")  # audio front ends hand over their sums in int32
USUAL = "int8"  # the output type that has no feature
QUANTIZE_RULES = (
    Meaning(
        "quantize.result",
        "Each output is the real value of x in the output's own type, scale and zero point. From float32, a kernel "
        "divides by the scale or multiplies by its reciprocal, may add the zero point, and takes the nearest step. So "
        "what lies within four roundings of a half may go either way. Quantized data is rescaled. The output of "
        "float32 may have a scale and a zero point for each index of one axis.",
        {f"to.{name}": f"The output is {name}." for name in REQUANTIZED if name != USUAL}
        | {"quantize.zero-point": "float32 goes to an output whose zero point is not 0."}
        | {"to.per-axis": "Each index of an axis has a scale of its own."},
    ),
    BYTE_MULTIPLIER_RULE,
    Validity("quantize.output", "The output is int8, uint8, int16 or int32, and has a scale."),
    SCALES_RULES[-1],
)
DEQUANTIZE_RULE = Meaning(
    "dequantize.result",
    "Each output is the real value of x, as float32. That of float16 is exact. A kernel may scale a quantized element "
    "and the zero point apart, so it may be off by two roundings of their magnitudes' sum.",
)


def quantize(call: Call, notes: Notes) -> list[Computed]:
    (x,), dtype = call.operands, call.output_dtype or USUAL
    quant = call.output_quantization or (None if call.declared else Quantization.per_tensor(1, 0))
    if dtype in PACKED or (dtype == "int32" and quant and not is_quantized(x)):
        notes.give_up("types.other")
    if dtype not in REQUANTIZED or quant is None:
        notes.stop("quantize.output", f"the output is {dtype}" + ("" if quant else ", without a scale"))
    if quant.block or (is_quantized(x) and not quant.is_per_tensor) or not is_valid_quantization(quant, dtype):
        notes.unspecified("quantization.odd")
    else:
        check_fit(quant, x.shape, "scales.fit", notes)
    notes.feature("to.per-axis", not quant.is_per_tensor)
    notes.feature(f"to.{dtype}", dtype != USUAL)
    notes.feature("quantize.zero-point", any(quant.zero_points) and not is_quantized(x))

    def compute() -> Estimate:
        value = real(x)
        if is_quantized(x):
            return with_byte_multiplier(value, x, quant.scale)
        scales, zero_points = quant.laid_over(x.shape)
        return value.widened(relative_error(2) * (value.finite_magnitude + np.abs(zero_points) * scales))

    output = Computed(call, x, x.shape, compute, scale_of(x) if is_quantized(x) else quant.scale, dtype)
    output.quantization, output.rounds_once = quant, not is_quantized(x)
    return [output]


def dequantized(x: Operand) -> Estimate:
    assert x.quantization is not None
    scales, zero_points = x.quantization.laid_over(x.shape)
    return real(x).widened(relative_error(2) * scales * (as_stored(x, np.float64).magnitude + abs(zero_points)))


def dequantize(call: Call, notes: Notes) -> list[Computed]:
    (x,) = call.operands
    if is_quantized(x):
        check_scales(x, notes)
        note_packing(x, notes)
        return [Computed(call, x, x.shape, lambda: dequantized(x), dtype="float32")]
    return [Stored(call, x, x.shape, lambda: ends(x), "float32")]


def _has_blocks(call: Call) -> bool:
    (x,) = call.operands
    return bool(x.quantization and x.quantization.block and is_quantized(x))


SPECS = [
    Spec(
        "QUANTIZE",
        inputs=(Input("input"),),
        outputs=quantize,
        rules=QUANTIZE_RULES,
        family="conversions",
        types=Types(("float32",), REQUANTIZED, converts=True),
        examples=(Example("With a scale of 1, the nearest step within the type", [-200, 0.4, 0.6, 200], to="int8"),),
    ),
    Spec(
        "DEQUANTIZE",
        inputs=(Input("input"),),
        outputs=dequantize,
        rules=(DEQUANTIZE_RULE, *SCALES_RULES, PACKED_RULE),
        never=("quantized.blocks",),
        family="conversions",
        types=Types(("float16",), (*QUANTIZED, *PACKED), many_scales=True, converts=True),
        only_picks=True,
        may_refuse=lambda call: "TFLite's DEQUANTIZE takes no blocks" if _has_blocks(call) else "",
        examples=(Example("A subnormal float16 is a normal float32", np.array([0.1, 2.0**-24], np.float16)),),
    ),
]
