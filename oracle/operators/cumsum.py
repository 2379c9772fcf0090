"""CUMSUM: running sums along an axis."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.estimate import Estimate
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE, summed
from ..axis_rules import AXIS_RULES, SCALAR_RULES, check_scalar, wrap_axis
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, parameter

RULE = Meaning(
    "cumsum.result",
    "Each output is the sum of the elements along the axis up to its own. With reverse, it is that from its own to the "
    "end. With exclusive, its own is left out.",
    {"cumsum.exclusive": "exclusive is set.", "cumsum.reverse": "reverse is set."},
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    (x, given), exclusive, reverse = call.operands, call.options["exclusive"], call.options["reverse"]
    check_scalar(given, "axis", notes)
    axis, step = wrap_axis(given.value.item(), x.rank, notes), -1 if reverse else 1
    notes.feature("cumsum.exclusive", exclusive)
    notes.feature("cumsum.reverse", reverse)

    def add(part: Array) -> Array:
        terms = np.moveaxis(part, axis, 0)[::step]
        terms = np.concatenate([np.zeros_like(terms[:1]), terms[:-1]]) if exclusive else terms
        return np.moveaxis(terms.cumsum(0)[::step], 0, axis)

    def compute() -> Estimate:
        return summed(add, real(x), x, add(np.ones(x.shape)))

    return [Computed(call, x, x.shape, compute)]


SPECS = [
    Spec(
        "CUMSUM",
        inputs=(Input("input"), parameter("axis")),
        options={"exclusive": False, "reverse": False},
        outputs=outputs,
        rules=(RULE, SUM_RULE, *AXIS_RULES, *SCALAR_RULES),
        ranks=range(1, 7),
        family="axes",
        types=Types(("float32", "int32", "int64"), ()),
        never=("output.scalar",),
        examples=(
            Example("Along the rows", [[1, 2, 3], [4, 5, 6]], -1),
            Example("From the end, without its own", [1, 2, 3], 0, exclusive=True, reverse=True),
        ),
    )
]
