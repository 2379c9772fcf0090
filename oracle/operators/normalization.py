"""LOCAL_RESPONSE_NORMALIZATION, and Circle's INSTANCE_NORM and RMS_NORM."""

from collections.abc import Callable
from math import inf, prod
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION, ACTIVATION_RULES, note_activation
from ..arithmetic.elementwise import FUNCTION_RULE, approximated
from ..arithmetic.estimate import Estimate, combined, relative_error, through
from ..arithmetic.precision import precision
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE, summed
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Rule, Spec, Types, Validity
from .pow import POWER_RULE, power

LOCAL_RULES = (
    Meaning(
        "lrn.result",
        "Each output is x / (bias + alpha s)^beta. s is the sum of the squares of the channels that lie at most radius "
        "from its own, on either side. A kernel may keep a running sum, and take off the squares that leave it, as "
        "TensorFlow's does. So for n channels, s may be off by 2 n + 2 roundings of the sum over all of them.",
        {"lrn.radius": "radius is not 0.", "lrn.radius.beyond": "It reaches past all channels."},
    ),
    POWER_RULE,
    Validity("lrn.rank", "The input has four axes."),
    Validity("lrn.not-negative", "radius is not negative."),
    Gap("lrn.odd", "bias, alpha or beta is negative or not finite."),
)
NORM_RULES = (
    Meaning(
        "norm.scale",
        "gamma, and beta if there is one, have an element for each channel, or one for all.",
        {"norm.shared": "One element serves several channels."},
    ),
    SUM_RULE,
    FUNCTION_RULE,
    Validity("norm.rank", "The input has three or four axes."),
    Validity("norm.channels", "gamma and beta are vectors, with one element or one for each channel."),
    Gap("norm.odd-epsilon", "epsilon is negative or not finite."),
)
RMS_RULE = Meaning(
    "rms-norm.result",
    "Each output is gamma x / sqrt(m + epsilon), where m is the mean square of its row along the last axis. The "
    "channels lie along that axis. The products round twice.",
)
INSTANCE_RULE = Meaning(
    "instance-norm.result",
    "Each output is gamma (x - mean) / sqrt(variance + epsilon) + beta, over the pixels of its own image and channel. "
    "The input is [batch, height, width, channels], or [batch, channels, length]. A kernel may take the variance as "
    "the mean square less the squared mean, with the errors of both. It may scale x and the mean apart, so the "
    "result may be off by four roundings of each of those terms and of beta.",
)


def _inverse_root(x: Estimate, call: Call) -> Estimate:
    shifted = x.mapped(lambda part: part + float(np.float32(call.options["epsilon"]))).rounded(1)
    return approximated(lambda part: part**-0.5, shifted).undefined_where(~(shifted.low >= precision().smallest_normal))


def _mean(x: Estimate, data: Operand, axes: tuple[int, ...]) -> Estimate:
    """The mean of terms that may be products."""
    count = prod(data.shape[axis] for axis in axes)
    total = summed(lambda part: np.asarray(part.sum(axes, keepdims=True)), x, data, count + 1, divided=True)
    return total.mapped(lambda part: part / count)


def _check_norm(call: Call, axis_of_rank_3: int, notes: Notes) -> int:
    """Returns the axis of the channels."""
    x, *vectors = call.operands
    if x.rank not in (3, 4):
        notes.stop("norm.rank", f"the input has rank {x.rank}")
    axis = axis_of_rank_3 if x.rank == 3 else 3
    for vector in vectors:
        if vector.shape not in ((1,), (x.shape[axis],)):
            notes.invalid("norm.channels", f"a vector has shape {list(vector.shape)}, for {x.shape[axis]} channel(s)")
        notes.feature("norm.shared", vector.shape == (1,) != (x.shape[axis],))
    if not 0 <= call.options["epsilon"] < inf:
        notes.unspecified("norm.odd-epsilon")
    return axis


def rms_norm(call: Call, notes: Notes) -> list[Computed]:
    axis, (data, gamma) = _check_norm(call, 2, notes), call.operands

    def compute() -> Estimate:
        x = real(data)
        factor = _inverse_root(_mean(through(np.square, x, 0), data, (axis,)), call)
        scale = real(gamma)
        partial = np.maximum(x.magnitude, factor.magnitude) * scale.finite_magnitude
        return _product(x, factor, scale).rounded(2).undefined_where(_overflows(partial))

    return [Computed(call, data, data.shape, compute)]


def instance_norm(call: Call, notes: Notes) -> list[Computed]:
    axis, (data, *vectors) = _check_norm(call, 1, notes), call.operands
    note_activation(call, notes)

    def compute() -> Estimate:
        x, pixels = real(data), (2,) if axis == 1 else (1, 2)
        gamma, beta = (real(each).mapped(lambda part: part[:, None] if axis == 1 else part) for each in vectors)
        mean, mean_square = _mean(x, data, pixels), _mean(through(np.square, x, 0), data, pixels)
        variance = combined(np.subtract, mean_square, through(np.square, mean, 0).rounded(1))
        variance = variance._replace(value=np.maximum(variance.value, 0)).rounded(1)
        factor = _product(_inverse_root(variance, call), gamma)
        result = combined(np.add, _product(combined(np.subtract, x, mean), factor), beta)
        terms = (x.magnitude + mean.magnitude) * factor.magnitude + beta.magnitude
        overflows = _overflows(np.maximum(terms, factor.magnitude))
        return result.widened(relative_error(4) * terms).undefined_where(overflows)

    return [Computed(call, data, data.shape, compute)]


def _overflows(magnitudes: Array) -> Array:
    """Where a partial result overflows. A kernel may form one even if the final result is small."""
    return np.asarray(magnitudes > precision().largest)


def _product(first: Estimate, *others: Estimate) -> Estimate:
    """Each partial product may underflow, and a later factor magnifies what was lost."""
    error: Array | float = precision().smallest_normal
    for other in others:
        first, error = combined(np.multiply, first, other), error * np.maximum(other.magnitude, 1)
    return first.widened(error)


def local(call: Call, notes: Notes) -> list[Computed]:
    (data,), radius = call.operands, call.options["radius"]
    bias, alpha, beta = (float(np.float32(call.options[name])) for name in ("bias", "alpha", "beta"))
    if data.rank != 4:
        notes.stop("lrn.rank", f"the input has rank {data.rank}")
    if radius < 0:
        notes.invalid("lrn.not-negative", f"radius is {radius}")
    if not all(0 <= number < inf for number in (bias, alpha, beta)):
        notes.unspecified("lrn.odd")
    channels = data.shape[3]
    notes.feature("lrn.radius", radius > 0)
    notes.feature("lrn.radius.beyond", radius >= channels > 0)

    def near(squares: Array) -> Array:
        reach = min(radius, channels)
        padded = np.pad(squares, [(0, 0)] * 3 + [(reach, reach)])
        return np.asarray(sliding_window_view(padded, 2 * reach + 1, -1).sum(-1))

    def compute() -> Estimate:
        x = real(data)
        squares = through(np.square, x, 0)
        total = squares.high.sum(-1, keepdims=True)
        error = relative_error(2 * channels + 2) * total + channels * precision().smallest_normal
        sums = squares.mapped(near).widened(np.where(total * max(alpha, 1) < precision().largest, error, np.nan))
        base = sums.mapped(lambda part: bias + alpha * part).rounded(2)
        base = base.undefined_where(~(base.low >= precision().smallest_normal))
        factor = power(base, Estimate.exactly(np.array(-beta)))
        return _product(factor, x).rounded(2)

    return [Computed(call, data, data.shape, compute)]


def spec(op: str, inputs: str, outputs: Callable[[Call, Notes], list[Computed]], *rules: Rule, **more: Any) -> Spec:
    return Spec(
        op,
        inputs=tuple(map(Input, inputs.split())),
        outputs=outputs,
        rules=rules,
        family="axes",
        types=Types(("float32",), ()),
        never=("output.scalar",),
        **more,
    )


SPECS = [
    spec(
        "LOCAL_RESPONSE_NORMALIZATION",
        "input",
        local,
        *LOCAL_RULES,
        options={"radius": 0, "bias": 0.0, "alpha": 0.0, "beta": 0.0},
        ranks=range(4, 5),
        examples=(Example("Both neighbours count", [[[[3, 4, 0]]]], radius=1, alpha=1.0, beta=0.5),),
    ),
    spec(
        "INSTANCE_NORM",
        "input gamma beta",
        instance_norm,
        INSTANCE_RULE,
        *NORM_RULES,
        *ACTIVATION_RULES,
        options={"epsilon": 0.0} | ACTIVATION,
        ranks=range(3, 5),
        examples=(Example("Each channel on its own", [[[[1, 0], [3, 8]]]], [1, 10], [0, 100]),),
    ),
    spec(
        "RMS_NORM",
        "input gamma",
        rms_norm,
        RMS_RULE,
        *NORM_RULES,
        options={"epsilon": 0.0},
        ranks=range(3, 5),
        examples=(Example("The mean is not taken off", [[[1, 7]]], [1, 10]),),
    ),
]
