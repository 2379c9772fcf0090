"""Rules that several operators share. An operator that calls one of these functions lists its rules."""

from ..model import LimitError
from ..model.graph import Shape
from ..model.limits import MAX_TABLES
from .call import Call, Operand
from .notes import Notes
from .spec import Meaning, Validity

AXIS_RULES = (
    Meaning(
        "axis.wrap",
        "A negative axis counts from the end.",
        {
            "axis.negative": "An axis is negative.",
            "axis.not-first": "An axis other than the first is named.",
            "axis.not-last": "An axis other than the last is named.",
        },
    ),
    Validity("axis.range", "An axis is in [-n, n), where n is the number of axes to choose from."),
)
SCALAR_RULES = (
    Meaning(
        "scalar.any-rank",
        "A tensor of one element serves as a scalar.",
        {"scalar.as-vector": "A scalar is given as a tensor of rank 1 or more."},
    ),
    Validity("scalar.one-element", "A scalar input has exactly one element."),
)
SHAPE_RULES = (Validity("params.shape", "Each parameter has the shape that the operator's description gives."),)


def wrap_negative(axis: int, rank: int, notes: Notes) -> int:
    if not -rank <= axis < rank:
        notes.stop("axis.range", f"axis {axis} is outside [{-rank}, {rank})")
    notes.feature("axis.negative", axis < 0)
    return axis % rank


def wrap_axis(axis: int, rank: int, notes: Notes) -> int:
    """Like `wrap_negative`, but it also notes whether the axis is the first or the last."""
    axis = wrap_negative(axis, rank, notes)
    notes.feature("axis.not-first", axis > 0)
    notes.feature("axis.not-last", axis < rank - 1)
    return axis


def check_scalar(operand: Operand, name: str, notes: Notes) -> None:
    if operand.value.size != 1:
        notes.stop("scalar.one-element", f"{name} has shape {list(operand.shape)}")
    notes.feature("scalar.as-vector", operand.rank)


def check_shape(operand: Operand, name: str, shape: Shape | None, notes: Notes) -> None:
    """A parameter has this shape; None stands for a vector of any length."""
    if operand.value.ndim != 1 if shape is None else operand.value.shape != shape:
        expected = "a vector" if shape is None else list(shape)
        notes.stop("params.shape", f"{name} has shape {list(operand.shape)}, not {expected}")


def output_count(call: Call, count: int, notes: Notes) -> int:
    """The number of outputs that an option asks for, checked before that many are built."""
    if call.declared is not None and count != len(call.declared):
        notes.stop("outputs.count", f"it has {len(call.declared)} output(s), not {count}")
    if count > MAX_TABLES:
        raise LimitError(f"{call.op} has {count:,} outputs; a file holds at most {MAX_TABLES:,} tensors")
    return count
