"""MEAN, SUM and the REDUCE operators: some axes become one value each."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Array
from ..arithmetic.estimate import Estimate, relative_error, truncated_quotient
from ..arithmetic.operand_types import ANY_NUMBERS, scale_of
from ..arithmetic.precision import precision
from ..arithmetic.result import SHORT_MULTIPLIER, Computed, is_quantized, real
from ..arithmetic.sums import SUM_RULE, summed
from ..axis_rules import AXIS_RULES, wrap_axis
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Rule, Spec, Types, parameter
from .logical import BOOL

REDUCE_RULES = (
    Meaning(
        "reduce.axes",
        "axis is a scalar or a vector, and names the axes that are reduced, in any order. One that is named twice "
        "counts once, which TFLite allows and TensorFlow does not. They are dropped; with keep_dims, they get size 1.",
        {
            "reduce.keep-dims": "keep_dims is set.",
            "reduce.scalar-axis": "axis is a scalar.",
            "reduce.no-axes": "No axis is named.",
            "reduce.several-axes": "More than one axis is reduced.",
            "reduce.several-axes.unsorted": "They are not named in rising order.",
            "reduce.several-axes.non-adjacent": "An axis that is kept lies between two of them.",
            "reduce.repeated-axis": "An axis is named twice.",
            "reduce.all": "Every axis is reduced.",
            "reduce.image": "The height and the width of an image are reduced, and nothing else.",
            "reduce.single": "Each output comes from one element.",
            "reduce.nothing": "An axis that is reduced is empty, and the output is not.",
        },
    ),
    *AXIS_RULES,
    Gap(
        "reduce.axis-matrix",
        "axis has two or more axes itself. LiteRT reads it as a vector, and TensorFlow may refuse.",
    ),
    Gap("reduce.axis-of-scalar", "An axis of a scalar is named. LiteRT ignores it, and TensorFlow refuses."),
)
MEAN_RULE = Meaning(
    "mean.result",
    "Each output is the mean of its elements, and of none it is anything. Plain integers are rounded towards zero. "
    "Dividing, or multiplying by a reciprocal, adds two roundings to the sum's, so a float32 mean is never taken to "
    "be exact. A quantized kernel may add the stored values, and take off the input's zero point after rescaling, as "
    "a whole number of output steps, as LiteRT's does for an image. The result may also be off by what that rounds "
    "away, which is at most half a step, and by four float32 roundings of that number.",
)
PROD_RULE = Meaning(
    "reduce-prod.result",
    "Each output is the product of its n elements, and of none it is 1. In float32 that is n roundings, or none for "
    "whole numbers whose product stays below 2^24. A partial product may underflow, which adds 2^-126 times the "
    "product of the factors that exceed 1. A quantized kernel may rescale after each multiplication, by c = input "
    "scale / r, where r is the nth root of the output scale, and once more at the end, as TFLite's does. Each time it "
    "is off by half a unit and by its 16-bit multiplier, and the k factors still to come magnify that. So for each k "
    "from 0 to n - 2, the result may be off by another c / 2 steps times the product of the k largest factors, each "
    "divided by r; and by n times the multiplier's error.",
)


class Reduction(NamedTuple):
    """The data, with the axes that are reduced made into one, the last."""

    x: Estimate
    data: Operand
    output_scale: float

    @property
    def terms(self) -> int:
        return int(self.x.value.shape[-1])


def _add(part: Array) -> Array:
    return np.asarray(part.sum(-1), part.dtype)


def total(each: Reduction) -> Estimate:
    return summed(_add, each.x, each.data, each.terms)


def mean(each: Reduction) -> Estimate:
    result = summed(_add, each.x, each.data, each.terms, divided=True)
    if each.data.quantization and is_quantized(each.data):
        offset = abs(each.data.quantization.zero_point) * scale_of(each.data) / each.output_scale
        steps = abs(offset - round(offset)) + relative_error(4) * offset
        result = result.widened(steps * each.output_scale * each.terms)
    divide = np.divide if each.data.is_float or is_quantized(each.data) else truncated_quotient
    has_no_terms = np.full(result.value.shape, not each.terms)
    return result.mapped(lambda part: divide(part, each.terms)).undefined_where(has_no_terms)


def extreme(pick: np.ufunc, each: Reduction) -> Estimate:
    if not each.terms:
        return total(each).undefined_where(np.full(each.x.value.shape[:-1], True))
    return each.x.mapped(lambda part: pick.reduce(part, -1))


def product(each: Reduction) -> Estimate:
    (x, data, output_scale), count = each, each.terms

    def multiplied(factors: Array) -> Array:
        return np.asarray(factors.prod(-1), factors.dtype)

    if data.dtype == "int64":  # Python's integers would grow without end; 64 factors of 2 overflow just as surely
        surplus = (x.magnitude > 1).cumsum(-1) > 64
        x = x.mapped(lambda part: np.where(surplus, 1, part))
    result, magnitude = Estimate.exactly(multiplied(x.value)), multiplied(x.magnitude)
    if not x.is_exact:
        result = result.widened(multiplied(abs(x.value) + x.radius) - abs(result.value))
    if is_quantized(data):
        root = output_scale ** (1 / max(count, 1))
        growth, rescaling = multiplied(np.maximum(x.magnitude / root, 1)), scale_of(data) / root
        falling = np.sort(x.magnitude)[..., ::-1] / root * (1 + SHORT_MULTIPLIER)
        magnified = (count > 1) + falling[..., : max(count - 2, 0)].cumprod(-1).sum(-1)
        error = rescaling / 2 * magnified * output_scale + count * SHORT_MULTIPLIER * magnitude
        return result.widened(error).undefined_where(~(growth / rescaling < 2**31))
    largest = multiplied(np.maximum(x.magnitude, 1))  # of any partial product
    if not data.is_float:
        return result.undefined_where(~np.asarray(largest <= TYPES[data.dtype].max))
    error = relative_error(count) * magnitude + precision().smallest_normal * largest
    error = np.where(x.is_whole & (largest < precision().exact_below), 0, error)
    return result.widened(error).undefined_where(~(largest < precision().largest / 2))


def read_axes(call: Call, notes: Notes) -> list[int]:
    x, axis = call.operands
    if axis.rank > 1:
        notes.unspecified("reduce.axis-matrix")
    if axis.value.size and not x.rank:
        notes.give_up("reduce.axis-of-scalar")
    named = [wrap_axis(each, x.rank, notes) for each in axis.value.ravel().tolist()]
    distinct = list(dict.fromkeys(named))
    axes = sorted(distinct)
    notes.feature("reduce.scalar-axis", not axis.rank)
    notes.feature("reduce.no-axes", not axes)
    notes.features += ["reduce.several-axes"] * (len(axes) - 1) + ["reduce.repeated-axis"] * (len(named) - len(axes))
    notes.feature("reduce.several-axes.unsorted", distinct != axes)
    notes.feature("reduce.several-axes.non-adjacent", axes and axes[-1] - axes[0] >= len(axes))
    notes.feature("reduce.all", 0 < len(axes) == x.rank)
    notes.feature("reduce.image", (x.rank, axes) == (4, [1, 2]))
    return axes


def outputs(reduce: Callable[[Reduction], Estimate], rescales: bool, call: Call, notes: Notes) -> list[Computed]:
    x, axes, keeps = call.operands[0], read_axes(call, notes), call.options["keep_dims"]
    kept, count = [axis for axis in range(x.rank) if axis not in axes], prod(x.shape[axis] for axis in axes)
    shape = tuple(1 if axis in axes else size for axis, size in enumerate(x.shape) if keeps or axis not in axes)
    notes.feature("reduce.keep-dims", keeps)
    notes.feature("reduce.single", count == 1 and 0 not in shape)
    notes.feature("reduce.nothing", not count and 0 not in shape)

    def compute() -> Estimate:
        gathered = real(x).mapped(lambda part: part.transpose(*kept, *axes).reshape(*shape, count))
        return reduce(Reduction(gathered, x, output.quantization.scale if output.quantization else 1))

    output = Computed(call, x, shape, compute, scale_of(x) if rescales else None)
    if reduce is product and output.quantization and not notes.gaps:  # TFLite's multiplier is c
        output.unit = scale_of(x) * output.quantization.scale ** (1 - 1 / max(count, 1))
    return [output]


def spec(
    op: str, reduce: Callable[[Reduction], Estimate], *rules: Rule, rescales: bool = True, types: Types = ANY_NUMBERS
) -> Spec:
    x, row = (
        ([[1, 2], [3, 5]], [1, 2])
        if types.quantized
        else (np.array([[False, True], [True, True]]), np.array([False, True]))
    )
    return Spec(
        op,
        inputs=(Input("input"), parameter("axis")),
        options={"keep_dims": False},
        outputs=partial(outputs, reduce, rescales),
        rules=(*rules, *REDUCE_RULES),
        family="axes",
        types=types._replace(keep_quantization=not rescales),
        only_picks=not rescales,
        incidental=("reduce.all",),
        implies={"reduce.image": ("reduce.several-axes",), "reduce.nothing": ("input.empty",)},
        examples=(
            Example("Along the rows", x, [-1]),
            Example("keep_dims leaves axes of size 1", x, [0, 1], keep_dims=True),
            Example("No axis leaves the data as it is", row, np.zeros(0, np.int32)),
        ),
    )


SPECS = [
    spec("MEAN", mean, MEAN_RULE, SUM_RULE),
    spec("SUM", total, Meaning("sum.result", "Each output is the sum of its elements, and of none it is 0."), SUM_RULE),
    spec(
        "REDUCE_MAX",
        partial(extreme, np.maximum),
        Meaning("reduce-max.result", "Each output is the largest of its elements, exactly; of none it is anything."),
        rescales=False,
    ),
    spec(
        "REDUCE_MIN",
        partial(extreme, np.minimum),
        Meaning("reduce-min.result", "Each output is the smallest of its elements, exactly; of none it is anything."),
        rescales=False,
    ),
    spec("REDUCE_PROD", product, PROD_RULE, types=ANY_NUMBERS._replace(plain=("float32", "int32", "int64"))),
    spec(
        "REDUCE_ALL",
        lambda each: each.x.mapped(lambda part: part.min(-1, initial=1)),
        Meaning("reduce-all.result", "Each output is true if all its elements are, or if it has none."),
        rescales=False,
        types=BOOL,
    ),
    spec(
        "REDUCE_ANY",
        lambda each: each.x.mapped(lambda part: part.max(-1, initial=0)),
        Meaning("reduce-any.result", "Each output is true if one of its elements is."),
        rescales=False,
        types=BOOL,
    ),
]
