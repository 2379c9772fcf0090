"""QUANTIZE, DEQUANTIZE and CAST."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Tensor
from ...oracle.arithmetic.operand_types import QUANTIZED, scale_of
from ...oracle.call import Call, Operand
from ...oracle.operators import cast, quantize
from ..arithmetic.calibration import plainly_calibrated
from ..arithmetic.elementwise import boxes, draw_data, recipe
from ..arithmetic.numbers import draw_scale
from ..arithmetic.operands import require_type, with_output_scale
from ..arithmetic.scales import draw_packed_type, per_axis, signed_weights
from ..factory import OperandFactory
from ..recipe import resized_scales
from ..values import DTYPE_WEIGHTS, awkward_values

_CAST_WEIGHTS = {name: DTYPE_WEIGHTS[name] for name in (cast.USUAL, *cast.CAST_TYPES)}
# Of the output's type, by the input's. TFLite Micro has int32 only beside the signed types.
_NARROW = {"int8": 6, "uint8": 2, "int16": 2}
_QUANTIZE_WEIGHTS = {
    **dict.fromkeys(("float32", "uint8"), _NARROW),
    **dict.fromkeys(("int8", "int16"), _NARROW | {"int32": 2}),
    "int32": {"int8": 1, "int16": 1},
}
_MULTIPLIERS = (1, 512, 0.37, 4096, 23.7)


def to(op: str, dtype: str, x: Operand) -> Call:
    return Call(op, (x,), {}, output_dtype=dtype)


def draw_quantize(factory: OperandFactory, x: Operand) -> Call:
    require_type("QUANTIZE", x)
    source = factory.source
    dtype = quantize.USUAL if factory.scope.small else source.weighted(_QUANTIZE_WEIGHTS[x.dtype])
    call = to("QUANTIZE", dtype, x)
    if dtype == "int32":  # it has room for any multiplier
        return replace(call, output_quantization=Quantization.per_tensor(scale_of(x) / source.pick(_MULTIPLIERS), 0))
    if x.quantization and {dtype, x.dtype} == {"int8", "uint8"} and source.chance(50):  # kernels only flip a bit here
        zero_point = x.quantization.zero_point + (128 if dtype == "uint8" else -128)
        return replace(call, output_quantization=Quantization(x.quantization.scales, (zero_point,)))
    if x.quantization:
        return with_output_scale(factory, call)
    drawn = draw_scale(source, dtype, factory.flavour)
    coarser = 4 if factory.is_exact else 1  # so that whole numbers have to be rounded
    quantization = Quantization.per_tensor(coarser * drawn.scale, drawn.zero_point)
    if x.rank and factory.rarely(30):
        quantization = per_axis(factory, quantization, x.shape, source.below(x.rank))
    return replace(call, output_quantization=quantization)


def mend_quantize(call: Call) -> Call:
    quantization = call.output_quantization
    return replace(call, output_quantization=quantization and resized_scales(quantization, call.operands[0].shape))


def with_a_scale_too_many(call: Call) -> Iterator[Call]:
    x, count = call.operands[0], max(call.operands[0].shape[:1], default=0) + 1
    quantization = Quantization((0.5,) * max(count, 2), (0,) * max(count, 2))
    if call.op == "QUANTIZE":
        declared = (Tensor(call.output_dtype or quantize.USUAL, x.shape, quantization),)
        if not x.quantization:
            yield replace(call, output_quantization=quantization, declared=declared)
    else:
        yield call.with_operand(0, x._replace(quantization=quantization))


def draw_dequantize_data(factory: OperandFactory) -> Operand:
    """Often quantized like weights. float16 often has special values, which a hand-written conversion gets wrong."""
    x, source = draw_data("DEQUANTIZE", factory), factory.source
    if not x.quantization:
        return x.holding(np.resize(awkward_values(x.dtype), x.shape)) if factory.rarely(40) else x
    if x.rank and x.dtype == "int8" and factory.rarely(35):
        return signed_weights(factory, draw_packed_type(factory), x.shape, source.below(x.rank), factory.flavour)
    if x.rank and factory.rarely(30):
        return x._replace(quantization=per_axis(factory, x.quantization, x.shape, source.below(x.rank)))
    return x


def draw_cast_data(factory: OperandFactory) -> Operand:
    """Floats often have fractions, and wide integers are often in reach of a narrower type."""
    x = draw_data("CAST", factory)
    if TYPES[x.dtype].kind == "float" and factory.is_exact and factory.source.chance(50):
        return x.holding(x.value.astype(np.float64) / 4)
    if TYPES[x.dtype].kind in ("signed", "unsigned") and factory.flavour == "wide":
        return x.holding(x.value >> np.arange(x.value.size).reshape(x.shape).astype(x.dtype) % (8 * x.value.itemsize))
    return x


def draw_cast(factory: OperandFactory, x: Operand) -> Call:
    require_type("CAST", x)
    source = factory.source
    return to("CAST", source.pick(("int32", "float32")) if factory.scope.small else source.weighted(_CAST_WEIGHTS), x)


def to_usual(call: Call) -> Iterator[Call]:
    if call.op == "CAST":
        yield from (replace(call, output_dtype=dtype) for dtype in (cast.USUAL, "float32"))
    else:
        yield plainly_calibrated(replace(call, output_dtype=quantize.USUAL))


def without_zero_point(call: Call) -> Iterator[Call]:
    if quantization := call.output_quantization:
        yield replace(call, output_quantization=replace(quantization, zero_points=(0,) * len(quantization.scales)))


RECIPES = [
    recipe(
        "QUANTIZE",
        draw=draw_quantize,
        boxes=boxes("QUANTIZE", *(lambda x, y=y: plainly_calibrated(to("QUANTIZE", y, x)) for y in QUANTIZED)),
        rewrites={"to.": to_usual, "quantize.": without_zero_point},
        mend=mend_quantize,
        invalidate=with_a_scale_too_many,
        default_cases=300,
    ),
    recipe("DEQUANTIZE", data=draw_dequantize_data, invalidate=with_a_scale_too_many, default_cases=300),
    recipe(
        "CAST",
        draw=draw_cast,
        data=draw_cast_data,
        boxes=boxes("CAST", *(partial(to, "CAST", dtype) for dtype in cast.CAST_TYPES)),
        rewrites={"to.": to_usual},
        default_cases=500,
    ),
]
