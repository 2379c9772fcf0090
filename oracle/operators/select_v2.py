"""SELECT_V2: each element from one of two operands."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.broadcasting import BROADCAST_CIRCUMSTANCES, BROADCAST_RULES, broadcast
from ..arithmetic.operand_types import QUANTIZED
from ..arithmetic.result import Computed, Stored, ends
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, Validity

RULES = (
    Meaning(
        "select.result",
        "Each output is x where the condition is true, and otherwise y. All three are stretched to one shape. The "
        "element that is not chosen has no effect, whatever it holds.",
        {
            "condition.stretched": "The condition has another shape than the output.",
            "condition.wider": "The condition stretches both x and y, or adds axes to them.",
            "condition.constant": "The condition is a constant.",
        },
    ),
    *BROADCAST_RULES,
    Validity("select.condition", "The condition is bool."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    condition, x, y = call.operands
    of_data, own = broadcast(x.shape, y.shape, notes), Notes()
    shape = broadcast(condition.shape, of_data, own)
    notes.breaches = own.breaches | notes.breaches
    notes.feature("condition.stretched", condition.shape != shape)
    notes.feature("condition.wider", of_data != shape)
    notes.feature("condition.constant", condition.constant)

    def compute() -> tuple[Array, Array, Array]:
        # For each of the condition's ends: the value, the least and the most that it chooses.
        due, low, high = (
            [np.where(end, *pair) for pair in zip(ends(x), ends(y), strict=True)] for end in ends(condition)
        )
        return due[0], np.minimum(low[1], high[1]), np.maximum(low[2], high[2])

    return [Stored(call, x, shape, compute)]


SPECS = [
    Spec(
        "SELECT_V2",
        inputs=(Input("condition", "condition", ("bool",)), Input("x"), Input("y")),
        outputs=outputs,
        rules=RULES,
        family="broadcasting",
        types=Types(("float32", "int32", "int64", "int8", "int16", "bool"), QUANTIZED, keep_quantization=True),
        only_picks=True,
        circumstances=BROADCAST_CIRCUMSTANCES,
        examples=(Example("A vector is aligned with the last axis", np.array([True, False]), [[1, 2], [3, 4]], 0),),
    )
]
