"""ROPE, Circle's rotary position embedding."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.estimate import Estimate, combined, joined
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE, dot_product
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity

RULES = (
    Meaning(
        "rope.result",
        "Cut each row along the last axis into halves a and b. Its output is [a, b] cos + [-b, a] sin, element by "
        "element. The tables sin and cos are [1, 1, 1, length of a row].",
    ),
    SUM_RULE,
    Validity("rope.shapes", "All operands have four axes, and rows of one even length."),
    Gap(
        "rope.many-rows",
        "A table has several rows, or none. The operators that ROPE replaces stretch it, but its kernels read only "
        "the first row.",
    ),
    Gap("rope.other-mode", "mode is not GPT_NEOX. No kernel has another."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    x, sin, cos = call.operands
    if any(each.rank != 4 or each.shape[3] != x.shape[3] for each in call.operands) or x.shape[3] % 2:
        notes.invalid("rope.shapes", f"the shapes are {list(x.shape)}, {list(sin.shape)} and {list(cos.shape)}")
    elif {sin.shape[:3], cos.shape[:3]} != {(1, 1, 1)}:
        notes.unspecified("rope.many-rows")
    if call.options["mode"]:
        notes.unspecified("rope.other-mode")

    def multiply(rows: Array, tables: Array) -> Array:
        return np.asarray(np.roll(rows, x.shape[3] // 2, -1) * tables[0] + rows * tables[1])

    def compute() -> Estimate:
        signs = Estimate.exactly(np.repeat([-1.0, 1.0], x.shape[3] // 2))
        tables = joined(np.stack, [combined(np.multiply, real(sin), signs), real(cos)], 0)
        return dot_product(multiply, (real(x), tables), None, x, terms=2, limit=np.inf)

    return [Computed(call, x, x.shape, compute)]


SPECS = [
    Spec(
        "ROPE",
        inputs=(Input("input"), Input("sin"), Input("cos")),
        options={"mode": 0},
        outputs=outputs,
        rules=RULES,
        ranks=range(4, 5),
        family="axes",
        types=Types(("float32",), ()),
        never=("output.scalar",),
        examples=(Example("A quarter turn", [[[[1, 2, 3, 4]]]], [[[[1, 1, 1, 1]]]], [[[[0, 0, 0, 0]]]]),),
    )
]
