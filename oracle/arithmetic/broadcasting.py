"""The base of the operators whose two operands are stretched to one shape."""

from itertools import groupby, zip_longest

from ...model.graph import Shape
from ..call import Operand
from ..notes import Notes
from ..spec import Meaning, Validity
from .result import is_quantized

BROADCAST_RULES = (
    Meaning(
        "stretch.shapes",
        "Shapes are aligned at their last axes. An axis that is missing, or has size 1, is stretched to the other's.",
        {
            "stretched": "An operand is stretched along an axis.",
            "stretched.first": "The first operand is.",
            "stretched.second": "The second operand is.",
            "stretched.innermost": "That is along the last axis that is longer than 1.",
            "stretched.single": "That operand has one element, or one matrix.",
            "stretched.alternating": "From axis to axis, it changes twice which operand is stretched, if any.",
            "operands.first-lower": "The first operand has the lower rank.",
            "operands.second-lower": "The second operand has the lower rank.",
        },
    ),
    Validity("stretch.sizes", "On each axis the two sizes are equal, or one of them is 1."),
)
OWN_SCALES_RULE = Meaning(
    "operands.scales",
    "Each quantized operand has a scale and a zero point of its own, and so has the output.",
    {
        "operands.scales-differ": "The two operands have different scales.",
        "operands.zero-point": "The second operand's zero point is not 0.",
    },
    only_values=True,
)
BROADCAST_INCIDENTAL = ("stretched.", "operands.first-lower", "operands.second-lower")


def broadcast(first: Shape, second: Shape, notes: Notes) -> Shape:
    notes.feature("operands.first-lower", len(first) < len(second))
    notes.feature("operands.second-lower", len(second) < len(first))
    pairs = list(zip_longest(first[::-1], second[::-1], fillvalue=1))[::-1]
    if any(a != b and 1 not in (a, b) for a, b in pairs):
        notes.invalid("stretch.sizes", f"the shapes are {list(first)} and {list(second)}")
    sides = ["" if a == b else "first" if a == 1 else "second" for a, b in pairs if (a, b) != (1, 1)]
    for side in filter(None, sides):
        notes.features += "stretched", f"stretched.{side}"
    notes.feature("stretched.innermost", sides and sides[-1])
    notes.feature("stretched.single", len(set(sides)) == 1 and sides[0])
    notes.feature("stretched.alternating", len(list(groupby(sides))) > 2)
    return tuple(b if a == 1 else a for a, b in pairs)


def note_own_scales(first: Operand, second: Operand, notes: Notes) -> None:
    if is_quantized(first) and first.quantization and second.quantization:
        notes.feature("operands.scales-differ", first.quantization.scale != second.quantization.scale)
        notes.feature("operands.zero-point", second.quantization.zero_point)
