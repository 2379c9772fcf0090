"""Rules shared by the operators that join parts along an axis, or cut an axis into parts."""

from collections.abc import Sequence

from .call import Call
from .notes import Notes
from .spec import Meaning

COUNT_RULE = Meaning(
    "parts.count", "There may be any number of parts, from one up.", {"parts.single": "There is only one part."}
)
SIZE_RULE = Meaning(
    "parts.sizes",
    "The parts lie one after another along the axis. A part of size 0 takes up no room.",
    {
        "parts.thick": "A part is longer than 1 along the axis.",
        "parts.unequal": "The parts differ in size.",
        "parts.unequal.empty": "A part has size 0, and another has not.",
    },
)
CONSTANT_RULE = Meaning(
    "parts.constants",
    "Joining constants gives the same, whether it is done while loading or at each invocation.",
    {"parts.all-constant": "Every input is a constant."},
)


def note_sizes(sizes: Sequence[int], notes: Notes) -> None:
    notes.feature("parts.single", len(sizes) == 1)
    notes.features += ["parts.thick" for size in sizes if size > 1]
    if len(set(sizes)) > 1:
        notes.feature("parts.unequal")
        notes.features += ["parts.unequal.empty"] * sizes.count(0)


def note_constants(call: Call, notes: Notes) -> None:
    notes.feature("parts.all-constant", all(operand.constant for operand in call.operands))
