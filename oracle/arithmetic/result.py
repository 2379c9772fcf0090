"""From stored operands to reals, and from a real result to the stored values that pass for it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ...model.cached_property import cached_property
from ...model.dtypes import FLOATS, QUANTIZABLE, TYPES
from ...model.graph import Array, Quantization, Shape
from ..bounds import LARGEST_MEAN_ERROR, Bounds, moved_bounds
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Meaning
from .activation import activated
from .estimate import Estimate, check_elements, relative_error
from .precision import FLOAT16, computing_in, precision

TWO_ROUNDINGS, SHORT_MULTIPLIER = 0.75, 2.0**-15 + 2.0**-22
_ONE_ROUNDING, _FLOAT64_NOISE = 0.5, 1e-9
LARGEST_RESCALING = 256
_FAR = 2**30  # steps, from which a kernel that shifts a 32-bit sum left overflows

RESULT_RULES = (
    Meaning(
        "result.real",
        "A result is defined over the reals: dequantize, compute, apply the fused activation, quantize, and clamp to "
        "the type. Each element must lie in an interval around that, whose ends count. The sign of a zero does not "
        "count, and a subnormal operand or result may become 0. A quantized result saturates, however far beyond "
        "its range it lies. An element may be anything if it depends on a NaN, if a partial result can overflow, or "
        "if it is an int32 or a plain integer that does not fit. Plain integers are otherwise exact.",
        {
            "operand.constant": "A data input is a constant, and another is not.",
            "output.zero-point": "The output's zero point is not 0.",
            "output.saturated": "A quantized result lies beyond the output's range, and is clamped.",
            "output.far": "Before the activation, a quantized result lies 2^30 steps or more from the zero point.",
        },
        only_values=True,
    ),
    Meaning(
        "result.infinite",
        "An infinite operand gives what IEEE 754 says: the larger of 1 and -inf is 1, and exp(-inf) is 0. Where that "
        "is NaN, an element may be anything. So may a dot product or an interpolation with an infinite factor, since "
        "kernels multiply by the zeros that they pad with. A float32 result that is infinite, or too large for the "
        "type, may also be the largest finite value of its sign, since TFLite's kernels clamp to that.",
        only_values=True,
    ),
    Meaning(
        "result.float16",
        "float16 data may be computed in float16, or in a wider type. What a rule says of float32 holds with "
        "float16's numbers: a rounding is 2^-11, the least normal number is 2^-14, and whole numbers are exact below "
        "2^11. A slope may be held in float16.",
        only_values=True,
    ),
    Meaning(
        "result.rescale",
        "A kernel brings an integer result to the output's scale with a fixed-point multiplier. It may round twice, "
        "at the multiplication and at a shift by at least one bit, which is up to 1/4 + 1/2 of a step. The multiplier "
        "may be cut to 16 bits, as TFLite's is for 64-bit sums, and is computed in float32. So a result that lies n "
        "steps from the zero point may be off by 0.75 + n (2^-15 + 2^-22) steps.",
        {"rescale.up": "The multiplier is above 1, so the result is shifted left."},
        only_values=True,
    ),
    Meaning(
        "result.mean",
        "Rounding must not lean to one side. A first rounding moves a result by at most the multiplier, and without "
        "a multiplier there is none. In L2_NORMALIZATION it moves a result by half a step divided by the power of 2 "
        "by which TFLite's kernels then shift it, which depends on the row's length. "
        "What it leaves of result.rescale's quarter of a step is room for errors of either "
        "sign. So over the n different results of an output, those that are high by that room, less those that are "
        f"low by it, may be at most {LARGEST_MEAN_ERROR} n + sqrt(n). That is a mean error of {LARGEST_MEAN_ERROR} "
        "steps, as NNAPI's strictest class allows.",
        only_values=True,
    ),
    Gap(
        "result.huge-rescale",
        f"A multiplier of {LARGEST_RESCALING} or more, unless the output is int32. XNNPACK refuses it, and TFLite's "
        "64-bit shift cannot hold it.",
    ),
)


def is_quantized(operand: Operand) -> bool:
    """int32 data has a scale only where an operator reads it; see `lift`."""
    return operand.quantization is not None and operand.dtype in (*QUANTIZABLE, "int32")


def zero_of(x: Operand) -> int:
    return x.quantization.zero_point if x.quantization and is_quantized(x) else 0


def elements(x: Operand) -> Array:
    """The values to look at. In `survey`, a tensor of any size is one element repeated, which is read only once."""
    return x.value if any(x.value.strides) else x.value.flat[:1]


def as_stored(operand: Operand, type: type) -> Estimate:
    """The numbers that an operand holds. If an earlier operator computed it, each may be a range."""
    check_elements(operand.shape, "an operand")
    value: Array = operand.value.astype(type)
    bounds = operand.bounds
    if bounds is None or not np.count_nonzero(bounds.low != bounds.high):
        return Estimate.exactly(value)
    return Estimate(value, bounds.low.astype(type), bounds.high.astype(type))


def real(operand: Operand) -> Estimate:
    """An operand's real values: dequantized, if it is quantized."""
    stored = as_stored(operand, object if operand.dtype == "int64" else np.float64)
    if operand.quantization and is_quantized(operand):
        scales, zero_points = operand.quantization.laid_over(operand.shape)
        return stored.mapped(lambda part: (part - zero_points) * scales)
    return flushed(stored).undefined_where(_may_be_nan(stored)) if operand.is_float else stored


def _may_be_nan(x: Estimate) -> Array:
    """An interval that reaches both infinities holds NaN too."""
    if x.is_exact:
        return np.asarray(np.isnan(x.value))
    largest = precision().largest
    return np.asarray(~(x.low <= x.high) | ((x.low < -largest) & (x.high > largest)))


def flushed(x: Estimate) -> Estimate:
    """With 0 in each interval that ends in a subnormal number."""
    normal = precision().smallest_normal
    if x.is_exact and not np.count_nonzero(x.low[abs(x.low) < normal]):
        return x
    low = np.where((x.low > 0) & (x.low < normal), 0, x.low)
    return Estimate(x.value, low, np.where((x.high < 0) & (x.high > -normal), 0, x.high))


class Computed:
    """An output that is computed rather than moved. Nothing is worked out until its values are asked for.

    `unit` is the real value of 1 in the integer that a quantized kernel rescales; None if it only picks or compares.
    """

    rounds_once = False  # it is quantized from floating point, with no fixed-point multiplier
    signature: Shape | None = None  # as a converter declares it, if its sizes are open
    rescales = True  # False: a function's own arithmetic or table gives the output's steps
    own_rounding: Callable[[], float] | None = None  # steps by which that may move a result before the last rounding

    def __init__(
        self,
        call: Call,
        data: Operand,
        shape: Shape,
        compute: Callable[[], Estimate],
        unit: float | None = None,
        dtype: str = "",
    ) -> None:
        self.shape, self.dtype, self.unit = shape, dtype or data.dtype, unit
        quantized = is_quantized(data) and self.dtype == data.dtype
        self.quantization: Quantization | None = call.quantization_after(data) if quantized else None
        self._compute, self._activation = compute, call.options.get("fused_activation_function", 0)
        self._precision = FLOAT16 if data.dtype == "float16" else precision()

    @cached_property
    def estimate(self) -> Estimate:
        """Over the reals, after the activation."""
        with np.errstate(invalid="ignore"):
            return activated(self._unclamped, self._activation)

    @cached_property
    def _unclamped(self) -> Estimate:
        if 0 in self.shape:
            return Estimate.exactly(np.empty(self.shape))
        check_elements(self.shape, "a result")
        with np.errstate(all="ignore"), computing_in(self._precision):
            result = self._compute()
            return result.undefined_where(self._is_undefined(result))

    def _is_undefined(self, result: Estimate) -> Array:
        if self.dtype in FLOATS or (self.quantization and self.dtype in QUANTIZABLE):
            return _may_be_nan(result)
        type, step = TYPES[self.dtype], self.quantization.scale if self.quantization else 1
        return ~np.asarray((result.low >= type.min * step) & (result.high <= type.max * step))

    @cached_property
    def _stored(self) -> tuple[Array, Bounds]:
        estimate = self.estimate
        with np.errstate(all="ignore"), computing_in(self._precision):
            if self.dtype in FLOATS:
                return _as_floats(flushed(estimate), self.dtype)
            expected, bounds = _as_integers(self._steps() if self.quantization else estimate, self.dtype)
        if self.quantization is None or self.unit is None:
            return expected, Bounds(bounds.low, bounds.high)
        # `result.mean`
        if self.rescales:
            first_rounding = self.unit / self.quantization.scale
        else:
            first_rounding = self.own_rounding() if self.own_rounding else 0
        room = 0 if self.rounds_once else max(TWO_ROUNDINGS - _ONE_ROUNDING - first_rounding, 0)
        return expected, replace(bounds, _unbiased=room, _is_rounded=True)

    @property
    def expected(self) -> Array:
        """The nearest stored values."""
        return self._stored[0]

    @property
    def bounds(self) -> Bounds | None:
        return self._stored[1]

    @property
    def operand(self) -> Operand:
        """As a later call reads it."""
        return Operand(self.expected, False, self.quantization, self.bounds)

    @cached_property
    def features(self) -> list[str]:
        """The features that depend on its values."""
        if (quant := self.quantization) is None or self.unit is None or 0 in self.shape:
            return []
        type = TYPES[self.dtype]
        scales, zero_points = quant.laid_over(self.shape)
        steps = self.estimate.value / scales + zero_points
        saturates = steps.min() < type.min - 1 or steps.max() > type.max + 1
        found = ["output.saturated"] if saturates and not self.rounds_once else []
        is_far = self.rescales and np.count_nonzero(abs(self._unclamped.value) >= _FAR * scales)
        return [*found, "output.far"] if is_far else found

    def _steps(self) -> Estimate:
        quant = self.quantization
        assert quant is not None
        scales, zero_points = quant.laid_over(self.shape)
        steps = self.estimate.mapped(lambda part: part / scales)
        if self.unit is None or self.rounds_once:  # without a unit, only an activation's end lies between two steps
            error = _ONE_ROUNDING + relative_error(2) * steps.finite_magnitude
        else:
            error = TWO_ROUNDINGS + SHORT_MULTIPLIER * steps.finite_magnitude
        return steps.widened(error + _FLOAT64_NOISE).mapped(lambda part: part + zero_points)


class Stored(Computed):
    """An output whose stored values follow from the operands' directly, not by way of real values."""

    def __init__(
        self,
        call: Call,
        data: Operand,
        shape: Shape,
        compute: Callable[[], tuple[Array, Array, Array]],
        dtype: str = "",
    ) -> None:
        """`compute` gives the expected values, the least and the most."""
        super().__init__(call, data, shape, lambda: Estimate.exactly(np.zeros(shape)), dtype=dtype)
        self._ends = compute

    @cached_property
    def _stored(self) -> tuple[Array, Bounds]:
        check_elements(self.shape, "a result")
        with np.errstate(all="ignore"):
            expected, low, high = (np.broadcast_to(part, self.shape).astype(self.dtype) for part in self._ends())
            return expected, moved_bounds(low, high)


class Passed(Computed):
    """An output that a variable or a subgraph gives. Without bounds, it must be bit-exact."""

    def __init__(self, given: Operand, signature: Shape | None = None) -> None:
        self.shape, self.dtype, self.quantization, self.unit = given.shape, given.dtype, given.quantization, None
        self._given, self.signature = given, signature

    @property
    def expected(self) -> Array:
        return self._given.value

    @property
    def bounds(self) -> Bounds | None:
        return self._given.bounds


def check_passed_scales(call: Call, outputs: Sequence[Passed], notes: Notes) -> None:
    """Bytes are copied, whatever the tensor that takes them declares."""
    for tensor, output in zip(call.declared or (), outputs, strict=False):
        if tensor.dtype == output.dtype in QUANTIZABLE and tensor.quantization != output.quantization:
            notes.unspecified("quantization.unequal")


def ends(operand: Operand) -> tuple[Array, Array, Array]:
    """An operand's stored values, and the least and the most that a backend may hold in their place."""
    bounds = operand.bounds
    return (operand.value, bounds.low, bounds.high) if bounds else (operand.value,) * 3


def _as_floats(x: Estimate, dtype: str) -> tuple[Array, Bounds]:
    nearest, largest = x.value.astype(dtype), np.array(precision().largest, dtype)
    if x.is_exact and not np.count_nonzero(abs(nearest) > largest):
        return nearest, Bounds(nearest, nearest)
    low, high, infinity = x.low.astype(dtype), x.high.astype(dtype), np.array(np.inf, dtype)
    low = np.minimum(np.where((low < x.low) & (low > -infinity), np.nextafter(low, infinity), low), nearest)
    high = np.maximum(np.where((high > x.high) & (high < infinity), np.nextafter(high, -infinity), high), nearest)
    undefined = np.isnan(low) | np.isnan(high)
    low, high = np.minimum(low, largest), np.maximum(high, -largest)  # `result.infinite`
    return nearest, Bounds(np.where(undefined, -infinity, low), np.where(undefined, infinity, high), x)


def _as_integers(x: Estimate, dtype: str) -> tuple[Array, Bounds]:
    least, most = TYPES[dtype].min, TYPES[dtype].max

    def stored(part: Array, rounded: Callable[[Array], Array], undefined: float) -> Array:
        whole = np.asarray(part if part.dtype == object else rounded(part), part.dtype)
        is_nan = whole != whole
        if np.count_nonzero(is_nan):
            return np.where(is_nan, np.array(undefined, dtype), stored(np.where(is_nan, 0, whole), rounded, undefined))
        return np.asarray(whole.clip(least, most), dtype)

    low, high = stored(x.low, np.ceil, least), stored(x.high, np.floor, most)
    return stored(x.value, np.rint, 0), Bounds(low, high, None if x.value.dtype == object else x)
