"""ADD_N: the sum of several tensors of one shape."""

import numpy as np

from ..arithmetic.estimate import Estimate, check_elements, joined
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE, summed
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity

RULES = (
    Meaning("add-n.result", "Each output is the sum of the inputs' elements in its place."),
    SUM_RULE,
    Validity("add-n.shapes", "All inputs have one shape. None is stretched."),
    Gap("add-n.single", "There is only one input. LiteRT refuses that, and TensorFlow copies it."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    first, *others = call.operands
    if not others:
        notes.unspecified("add-n.single")
    for other in others:
        if other.shape != first.shape:
            notes.invalid("add-n.shapes", f"the shapes are {list(first.shape)} and {list(other.shape)}")

    def compute() -> Estimate:
        check_elements((len(call.operands), *first.shape), "the inputs together")
        terms = joined(np.stack, [*map(real, call.operands)], 0)
        return summed(lambda part: np.asarray(part.sum(0)), terms, first, len(call.operands))

    return [Computed(call, first, first.shape, compute)]


SPECS = [
    Spec(
        "ADD_N",
        inputs=(Input("inputs", arity="many"),),
        outputs=outputs,
        rules=RULES,
        family="broadcasting",
        types=Types(("float32", "int32"), ()),
        examples=(Example("Three inputs", [1, 2], [10, 20], [100, 200]),),
    )
]
