"""SQUEEZE: axes of size 1 dropped."""

from ..axis_rules import AXIS_RULES, wrap_axis
from ..call import Call
from ..index_map import Output, in_order
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity

RULES = (
    Meaning(
        "squeeze.result",
        "The output is the input without the axes in the option squeeze_dims, which may be in any order and repeat.",
        {
            "squeeze.several-axes": "More than one axis is dropped.",
            "squeeze.keeps-unit": "An axis of size 1 is not named, and stays.",
            "squeeze.unsorted": "The axes are not named from first to last.",
            "squeeze.repeated": "An axis is named more than once.",
        },
    ),
    Meaning(
        "squeeze.every-unit",
        "If squeeze_dims is empty or absent, every axis of size 1 is dropped.",
        {"squeeze.no-axes": "No axis is named.", "squeeze.no-axes.no-units": "No axis has size 1, either."},
    ),
    *AXIS_RULES,
    Validity("squeeze.size-one", "Each named axis has size 1."),
)


def outputs(call: Call, notes: Notes) -> list[Output]:
    sizes = call.operands[0].shape
    named = [wrap_axis(axis, len(sizes), notes) for axis in call.options["squeeze_dims"] or ()]
    of_size_one = {axis for axis, size in enumerate(sizes) if size == 1}
    dropped = set(named) or of_size_one
    for axis in sorted(dropped - of_size_one):
        notes.invalid("squeeze.size-one", f"axis {axis} has size {sizes[axis]}")
    notes.feature("squeeze.no-axes", not named)
    notes.feature("squeeze.no-axes.no-units", not dropped)
    notes.feature("squeeze.unsorted", named != sorted(named))
    notes.features += ["squeeze.several-axes"] * (len(dropped) - 1)
    notes.features += ["squeeze.keeps-unit"] * len(of_size_one - dropped)
    notes.features += ["squeeze.repeated"] * (len(named) - len(dropped))
    return [in_order(tuple(size for axis, size in enumerate(sizes) if axis not in dropped))]


_COLUMN = [[[1], [2]]]
SPECS = [
    Spec(
        "SQUEEZE",
        inputs=(Input("input"),),
        options={"squeeze_dims": None},
        outputs=outputs,
        rules=RULES,
        implies={"squeeze.unsorted": ("squeeze.several-axes",)},
        examples=(
            Example("Only the named axis goes", _COLUMN, squeeze_dims=(0,)),
            Example("With none named, all of size 1 go", _COLUMN),
            Example("Naming an axis twice drops it once", _COLUMN, squeeze_dims=(2, -1)),
        ),
    )
]
