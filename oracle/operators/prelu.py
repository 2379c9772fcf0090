"""PRELU: a leaky RELU whose slopes are a tensor."""

import numpy as np

from ..arithmetic.estimate import Estimate, combined
from ..arithmetic.operand_types import FLOATS
from ..arithmetic.pairwise import ROUNDED_RULE, Binary, pairwise
from ..arithmetic.result import Computed, real
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Meaning, Types

RULES = (
    Meaning("prelu.result", "Each output is x where that is not negative, and otherwise x times the slope y."),
    ROUNDED_RULE,
    Gap("prelu.wider-slopes", "The slopes would stretch x, or add axes to it. LiteRT refuses that, and others do not."),
)


def compute(x: Operand, y: Operand) -> Estimate:
    result = combined(lambda a, slope: np.where(a < 0, a * slope, a), real(x), real(y))
    if x.bounds:  # an interval may hold the turn at 0
        holds_zero = (real(x).low < 0) & (real(x).high > 0)
        result = result._replace(low=np.where(holds_zero, np.minimum(result.low, 0), result.low))
    return result.rounded_for(x.dtype)


def note(call: Call, output: Computed, notes: Notes) -> None:
    if output.shape != call.operands[0].shape and not notes.breaches:
        notes.unspecified("prelu.wider-slopes")


SPECS = [
    pairwise(
        "PRELU",
        Binary(compute, lambda a, b: a * max(b, 1), note),
        RULES,
        Types(FLOATS, ("int8", "uint8")),
        Example("A slope for each channel", [[-4, -4], [4, 4]], [0.5, -1]),
        never=("stretched.first", "operands.first-lower"),
    )
]
