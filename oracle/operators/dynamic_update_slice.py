"""DYNAMIC_UPDATE_SLICE: the data with one window overwritten."""

from collections.abc import Sequence

import numpy as np

from ...model.graph import Array
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..index_map import Output, is_inside
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter
from .slice import INCIDENTAL, WINDOW_RULE, note_window

RULES = (
    Meaning(
        "update.result",
        "The output is the operand, with update written over the window that starts at start_indices, a vector "
        "with an entry for each axis.",
    ),
    Meaning(
        "update.clamp",
        "Each start is clamped to [0, size - the update's size], so that the whole update is written. "
        "A negative start does not count from the end.",
        {
            "update.start-negative": "A start is negative.",
            "update.start-too-far": "A start would put part of the update past the end of an axis.",
        },
    ),
    WINDOW_RULE,
    *SHAPE_RULES,
    Validity("update.rank", "The update has the operand's rank."),
    Validity("update.fits", "On no axis is the update longer than the operand."),
)


def clamp(start: int, latest: int, notes: Notes) -> int:
    notes.feature("update.start-negative", start < 0)
    notes.feature("update.start-too-far", start > latest)
    return max(0, min(start, latest))


def outputs(call: Call, notes: Notes) -> list[Output]:
    data, update, starts = call.operands
    check_shape(starts, "start_indices", (data.rank,), notes)
    if update.rank != data.rank:
        notes.stop("update.rank", f"the update has rank {update.rank}, but the operand has rank {data.rank}")
    slack = [size - length for size, length in zip(data.shape, update.shape, strict=True)]
    if min(slack, default=0) < 0:
        notes.invalid("update.fits", f"an update of shape {list(update.shape)} does not fit in {list(data.shape)}")
    corner = [clamp(start, latest, notes) for start, latest in zip(starts.numbers(), slack, strict=True)]
    note_window(data.shape, corner, update.shape, notes)

    def source(at: Sequence[Array]) -> Array:
        inner = [i - first for i, first in zip(at, corner, strict=True)]
        return np.where(is_inside(inner, update.shape), call.element(1, inner), call.element(0, at))

    return [Output(data.shape, source)]


SPECS = [
    Spec(
        "DYNAMIC_UPDATE_SLICE",
        inputs=(Input("operand"), Input("update"), parameter("start_indices")),
        outputs=outputs,
        rules=RULES,
        incidental=INCIDENTAL,
        examples=(
            Example("Part of a row is overwritten", [[1, 2, 3], [4, 5, 6]], [[8, 9]], [1, 0]),
            Example("An update that would stick out is moved back", [1, 2, 3, 4], [8, 9], [3]),
            Example("A negative start means 0", [1, 2, 3, 4], [8, 9], [-1]),
        ),
    )
]
