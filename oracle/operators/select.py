"""SELECT and SELECT_V2: each element from one of two operands."""

from collections.abc import Callable

import numpy as np

from ...model.graph import Array
from ..arithmetic.broadcasting import BROADCAST_INCIDENTAL, BROADCAST_RULES, broadcast
from ..arithmetic.operand_types import QUANTIZED
from ..arithmetic.result import Computed, Stored, ends
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Rule, Spec, Types, Validity

CONDITION_RULE = Validity("select.condition", "The condition is bool.")
V2_RULES = (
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
    CONDITION_RULE,
)
V1_RULES = (
    Meaning(
        "select.rows",
        "Each output is x where the condition is true, and otherwise y. A condition that is a vector chooses along "
        "the first axis, and a scalar chooses for all elements.",
        {
            "select.by-row": "The condition is a vector, and x is not.",
            "select.scalar": "The condition alone is a scalar.",
        },
    ),
    Validity(
        "select.shapes",
        "x and y have one shape. The condition has it too, or is a scalar, or a vector as long as their first axis.",
    ),
    Gap(
        "select.single",
        "The shapes differ, but each operand has one element. LiteRT takes that, and TensorFlow does not.",
    ),
    CONDITION_RULE,
)


def select(call: Call, notes: Notes) -> list[Computed]:
    condition, x, y = call.operands
    if x.shape != y.shape or condition.shape not in (x.shape, (), x.shape[:1]):
        if all(each.value.size == 1 for each in call.operands):
            notes.give_up("select.single")
        notes.invalid("select.shapes", f"the shapes are {list(condition.shape)}, {list(x.shape)} and {list(y.shape)}")
    notes.feature("select.by-row", condition.rank == 1 < x.rank)
    notes.feature("select.scalar", condition.rank == 0 < x.rank)
    return [Stored(call, x, x.shape, lambda: _chosen(call, x.rank - condition.rank))]


def select_v2(call: Call, notes: Notes) -> list[Computed]:
    condition, x, y = call.operands
    of_data, own = broadcast(x.shape, y.shape, notes), Notes()
    shape = broadcast(condition.shape, of_data, own)
    notes.breaches = own.breaches | notes.breaches
    notes.feature("condition.stretched", condition.shape != shape)
    notes.feature("condition.wider", of_data != shape)
    notes.feature("condition.constant", condition.constant)
    return [Stored(call, x, shape, lambda: _chosen(call, 0))]


def _chosen(call: Call, later_axes: int) -> tuple[Array, Array, Array]:
    """The chosen values and their bounds. The condition gets `later_axes` axes of size 1 after its own."""
    condition, x, y = call.operands
    # For each of the condition's ends: the value, the least and the most that it chooses.
    expected, low, high = (
        [np.where(end.reshape(end.shape + (1,) * later_axes), *pair) for pair in zip(ends(x), ends(y), strict=True)]
        for end in ends(condition)
    )
    return expected[0], np.minimum(low[1], high[1]), np.maximum(low[2], high[2])


def spec(op: str, outputs: Callable[[Call, Notes], list[Computed]], rules: tuple[Rule, ...], axis: str) -> Spec:
    return Spec(
        op,
        inputs=(Input("condition", "condition", ("bool",)), Input("x"), Input("y")),
        outputs=outputs,
        rules=rules,
        family="broadcasting",
        types=Types(("float32", "int32", "int64", "int8", "int16", "bool"), QUANTIZED, keep_quantization=True),
        only_picks=True,
        incidental=BROADCAST_INCIDENTAL,
        examples=(
            Example(
                f"A vector is aligned with the {axis} axis", np.array([True, False]), [[1, 2], [3, 4]], [[0, 0]] * 2
            ),
        ),
    )


SPECS = [spec("SELECT", select, V1_RULES, "first"), spec("SELECT_V2", select_v2, V2_RULES, "last")]
