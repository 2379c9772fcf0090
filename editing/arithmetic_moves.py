"""The edits of an arithmetic call's numbers: its values, its types and its scales."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..model.dtypes import PACKED, TYPES
from ..model.graph import Quantization
from ..oracle.arithmetic.activation import NONE, RELU, RELU6, RELU_N1_TO_1
from ..oracle.arithmetic.result import real
from ..oracle.arithmetic.weights import BIAS_TYPES, WEIGHT_TYPES
from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS, data_of
from ..strategies.arithmetic.calibration import calibrated, plainly_calibrated, with_bias_scales
from ..strategies.arithmetic.numbers import backwards, counting, numbers
from ..strategies.call_edits import with_each
from ..strategies.recipe import Rewrite, resized_scales
from ..strategies.registry import RECIPES

NUMBERS = ("data", "weights", "bias")
_PLAINEST = Quantization.per_tensor(1, 0)


def _mended(call: Call) -> Call:
    return with_bias_scales(RECIPES[call.op].mend(call))


def _recalibrated(call: Call) -> Call:
    if len(call.operands) <= SPECS[call.op].data_index:  # an invalid call, which lacks its data
        return call
    return plainly_calibrated(call, call.output_quantization.zero_point if call.output_quantization else 0)


def with_recalibration(move: Rewrite) -> Rewrite:
    """An edit may change the results' range. Each edited call is tried with its output scale, then with a new one."""

    def rewrite(call: Call) -> Iterator[Call]:
        for other in map(_mended, move(call)):
            yield other
            if (
                other.output_quantization
                and (fitted := _recalibrated(other)).output_quantization != other.output_quantization
            ):
                yield fitted

    return rewrite


def renumbered(call: Call, start: int = 0) -> Call:
    """The call with exact data: 1, 2, 3, ... steps from the zero point, counting on through its operands."""
    operands = list(call.operands)
    for i in SPECS[call.op].indices(call, *NUMBERS):
        x = operands[i]
        operands[i] = x.holding(counting(x.dtype, x.shape, start, x.quantization))
        start += x.value.size
    return _recalibrated(call.with_operands(operands))


def reversed_numbers(call: Call) -> Call:
    """The call with its values reversed. A smaller shape then keeps what were the last elements."""
    return with_each(call, NUMBERS, lambda x: x.holding(backwards(x.value)))


def retyped(call: Call, dtype: str) -> Call:
    """The call on another dtype. It is quantized if it was before, or if the operator requires that."""
    spec = SPECS[call.op]
    assert spec.types is not None
    if dtype not in spec.dtypes:
        return call
    was_quantized = data_of(call).quantization is not None
    return _converted(call, dtype, dtype in spec.types.quantized and (was_quantized or dtype not in spec.types.plain))


def _converted(call: Call, dtype: str, is_quantized: bool) -> Call:
    def converted(x: Operand, dtype: str, is_weights: bool = False) -> Operand:
        type, own = TYPES[dtype], x.quantization or _PLAINEST
        with np.errstate(all="ignore"):
            steps = np.nan_to_num(x.value.astype(np.float64)) - own.zero_point
        zero = 128 if dtype == "uint8" and is_quantized and steps.min(initial=0) < 0 else 0
        scales = own.scales if dtype == "int8" and is_weights and not own.block else own.scales[:1]
        quantization = Quantization(scales, (zero,) * len(scales), own.axis if len(scales) > 1 else 0)
        low, high = max(type.min, -127 if is_weights and dtype == "int8" else -(2**62)), min(type.max, 2**62)
        return Operand(
            np.asarray(np.clip(steps + zero, low, high), dtype), x.constant, quantization if is_quantized else None
        )

    other = with_each(call, ("data",), lambda x: converted(x, dtype))
    other = with_each(other, ("weights",), lambda x: converted(x, WEIGHT_TYPES[dtype], True))
    other = with_each(other, ("bias",), lambda x: converted(x, BIAS_TYPES[dtype][0]))
    types = SPECS[call.op].types
    if types and types.keep_quantization:
        shared = data_of(other).quantization
        other = with_each(other, ("data",), lambda x: x._replace(quantization=shared))
    return plainly_calibrated(_mended(_symmetric(other)))


def _symmetric(call: Call) -> Call:
    return call.with_options(asymmetric_quantize_inputs=False) if "asymmetric_quantize_inputs" in call.options else call


def _stored_as_weights(call: Call, edit: Callable[[Operand], Operand]) -> Iterator[Call]:
    """Edits the quantized data and weights, if the call is hybrid, or one of them is packed or has several scales."""
    operands = [call.operands[i] for i in SPECS[call.op].indices(call, "data", "weights")]
    if any(
        x.quantization and (x.dtype in PACKED or not x.quantization.is_per_tensor or operands[0].is_float)
        for x in operands
    ):
        yield with_each(call, ("data", "weights"), lambda x: edit(x) if x.quantization else x)


def _fed_unpacked(call: Call) -> Iterator[Call]:
    """Packed data can only be constant."""
    if (x := data_of(call)).dtype in PACKED:
        yield call.with_operand(SPECS[call.op].data_index, _unpacked(x)._replace(constant=False))


def _unpacked(x: Operand) -> Operand:
    x = x._replace(value=x.value.astype(np.int8)) if x.dtype in PACKED else x
    return _with_one_scale(x) if x.quantization and x.quantization.block else x


def _with_one_scale(x: Operand) -> Operand:
    return x._replace(quantization=x.quantization and resized_scales(x.quantization, ()))


def _plainer_weights(call: Call) -> Iterator[Call]:
    if data_of(call).is_float:
        yield from map(
            _symmetric, _stored_as_weights(call, lambda x: Operand(real(x).value.astype(np.float32), x.constant))
        )
    yield from _stored_as_weights(call, _unpacked)
    yield from _stored_as_weights(call, _with_one_scale)
    yield from _stored_as_weights(call, _with_unit_scale)


def quantized(call: Call) -> Call:
    dtype, types = data_of(call).dtype, SPECS[call.op].types
    return _converted(call, dtype, True) if types and dtype in types.quantized else call


def _unquantized(call: Call) -> Iterator[Call]:
    if (data := data_of(call)).quantization:
        yield from (_converted(renumbered(call), "float32", False), _converted(call, "float32", False))
        types = SPECS[call.op].types
        if types and data.dtype in types.plain:
            yield _converted(call, data.dtype, False)


def _plainer_numbers(call: Call) -> Iterator[Call]:
    yield renumbered(call)
    yield with_each(
        call, NUMBERS, lambda x: x.holding(numbers("signed", x.dtype, x.shape, x.value.size, x.quantization))
    )
    for i in SPECS[call.op].indices(call, *NUMBERS):
        x = call.operands[i]
        yield call.with_values(i, counting(x.dtype, x.shape, 0, x.quantization))
        if x.is_float:
            yield call.with_values(i, np.nan_to_num(x.value, nan=1, posinf=1, neginf=1))
            yield from (call.with_values(i, plainer(x.value)) for plainer in (np.abs, np.rint))


def _with_zero_point(x: Operand, zero_point: int) -> Operand:
    """The same real values, as far as the type holds them."""
    if x.quantization is None or not x.quantization.is_per_tensor:
        return x
    type, moved = TYPES[x.dtype], x.value.astype(np.int64) - x.quantization.zero_point + zero_point
    quantization = Quantization(x.quantization.scales, (zero_point,))
    return Operand(np.asarray(np.clip(moved, type.min, type.max), x.dtype), x.constant, quantization)


def _with_unit_scale(x: Operand) -> Operand:
    return x._replace(quantization=x.quantization and Quantization.per_tensor(1, x.quantization.zero_point))


def _plainer_scales(call: Call) -> Iterator[Call]:
    spec, factors = SPECS[call.op], ("data", "weights")
    if data_of(call).quantization is None:
        return
    yield renumbered(
        replace(with_each(call, factors, lambda x: x._replace(quantization=_PLAINEST)), output_quantization=None)
    )
    for edit in (
        _with_unit_scale,
        lambda x: _with_zero_point(x, 0),
        lambda x: _with_zero_point(x, 1) if x.quantization and x.quantization.zero_point else x,
    ):
        yield with_each(call, factors, edit)
        yield from (call.with_operand(i, edit(call.operands[i])) for i in spec.indices(call, *factors))
    if quantization := call.output_quantization:
        yield from (plainly_calibrated(call), calibrated(call))
        yield from (
            replace(call, output_quantization=Quantization(quantization.scales[:1], (zero,))) for zero in (0, 1)
        )


def _wide_bias(call: Call) -> Iterator[Call]:
    if data_of(call).dtype == "int16":
        yield with_each(call, ("bias",), lambda x: x._replace(value=x.value.astype(np.int64)))


def flags_off(call: Call) -> Iterator[Call]:
    return (call.with_options(**{name: False}) for name, value in call.options.items() if value is True)


def _other_activations(call: Call) -> Iterator[Call]:
    if activation := call.options.get("fused_activation_function"):
        others = (other for other in (NONE, RELU, RELU6, RELU_N1_TO_1) if other != activation)
        yield from (call.with_options(fused_activation_function=other) for other in others)


_OF_SCALES = (
    "quantized.",
    "output.zero-point",
    "output.saturated",
    "output.far",
    "rescale.",
    "weights.",
    "operands.s",
    "operands.z",
)
# Each move has the prefixes of the features that it can remove. The largest changes come first.
MOVES: tuple[tuple[tuple[str, ...], Rewrite], ...] = (
    (("quantized",), _unquantized),
    (("weights.hybrid", "weights.int", "weights.blocks", "packed.", "dtype.int4", "dtype.int2"), _plainer_weights),
    (("data.constant",), _fed_unpacked),
    (("unquantized",), lambda call: [quantized(call)]),
    (("data.", "arg.tie", "top-k.tie", "div.small"), _plainer_numbers),
    (("activation",), _other_activations),
    (_OF_SCALES, _plainer_scales),
    (("bias.int32",), _wide_bias),
    (
        (
            "weights.hybrid.asymmetric",
            "gelu.",
            "dense.keep-dims",
            "reduce.keep-dims",
            "resize.align-corners",
            "resize.half-pixel",
            "cumsum.",
        ),
        flags_off,
    ),
)
