"""TOPK_V2: the largest elements of each row, and where they lie."""

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Array
from ..arithmetic.estimate import Estimate
from ..arithmetic.result import Computed, real
from ..axis_rules import SCALAR_RULES, check_scalar
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, Validity, parameter

RULES = (
    Meaning(
        "top-k.result",
        "The first output has the k largest elements of each row along the last axis, the largest first. The second "
        "has their indices, as int32, or as int16 if the tensor says so. Of equal elements, the earlier comes first. "
        "A row with a NaN gives anything. So does an index whose element may change places with another, within the "
        "bounds of an earlier operator or by a subnormal number becoming 0.",
        {
            "top-k.several": "k is above 1.",
            "top-k.whole-row": "k is the length of a row, and above 1.",
            "top-k.tie": "A row holds equal elements.",
        },
    ),
    *SCALAR_RULES,
    Validity("top-k.rank", "The input has at least one axis."),
    Validity("top-k.range", "k is at least 0, and at most the length of a row. The indices' type holds that length."),
)


def _keeps_its_place(rows: Estimate, order: Array) -> Array:
    """For each place in the order: whether its interval lies below all earlier ones, and above all later ones."""
    low, high = (np.take_along_axis(end, order, -1) for end in (rows.low, rows.high))
    least_so_far, most_from_here = np.minimum.accumulate(low, -1), np.maximum.accumulate(high[..., ::-1], -1)[..., ::-1]
    is_apart = least_so_far[..., :-1] > most_from_here[..., 1:]
    is_apart = np.pad(is_apart, [(0, 0)] * (order.ndim - 1) + [(1, 1)], constant_values=True)
    return np.asarray(is_apart[..., :-1] & is_apart[..., 1:])


def outputs(call: Call, notes: Notes) -> list[Computed]:
    x, given = call.operands
    check_scalar(given, "k", notes)
    if not x.rank:
        notes.stop("top-k.rank", "the input is a scalar")
    if not 0 <= (k := given.value.item()) <= x.shape[-1]:
        notes.invalid("top-k.range", f"k is {k}, and a row has {x.shape[-1]} element(s)")
    dtype = "int16" if [tensor.dtype for tensor in call.declared or ()][1:] == ["int16"] else "int32"
    if k and x.value.size and not TYPES[dtype].holds(x.shape[-1]):
        notes.invalid("top-k.range", f"the indices are {dtype}, and a row has {x.shape[-1]} elements")
    notes.feature("top-k.several", k > 1)
    notes.feature("top-k.whole-row", 1 < k == x.shape[-1])
    if any(x.value.strides):  # a survey's stand-in has no elements to read
        ordered = np.sort(x.value)
        notes.feature("top-k.tie", (ordered[..., 1:] == ordered[..., :-1]).any())
    shape = (*x.shape[:-1], k)

    def in_rows(marks: Array) -> Array:
        return np.broadcast_to(marks.any(-1, keepdims=True), shape)

    def values() -> Estimate:
        rows = real(x)
        largest = rows.mapped(lambda part: np.sort(part)[..., ::-1][..., :k])
        return largest.undefined_where(in_rows(rows.low != rows.low))

    def indices() -> Estimate:
        rows = real(x)
        order = np.argsort(-rows.value, kind="stable")
        is_open = in_rows(np.asarray(rows.low != rows.high)) & ~_keeps_its_place(rows, order)[..., :k]
        return Estimate.exactly(order[..., :k].astype(np.float64)).undefined_where(is_open)

    positions = Computed(call, x, shape, indices, dtype=dtype)
    positions.quantization = None
    return [Computed(call, x, shape, values), positions]


SPECS = [
    Spec(
        "TOPK_V2",
        inputs=(Input("input"), parameter("k", "int32", "int16")),
        outputs=outputs,
        rules=RULES,
        ranks=range(1, 7),
        family="axes",
        types=Types(("float32", "int32", "int64", "int8", "uint8", "int16"), ("int8", "uint8"), keep_quantization=True),
        only_picks=True,
        incidental=("top-k.several", "top-k.whole-row"),
        never=("output.scalar",),
        examples=(Example("The earlier of equal elements comes first", [1, 5, 3, 5], 3),),
    )
]
