"""MIRROR_PAD: a border that mirrors the data."""

from collections.abc import Sequence

import numpy as np

from ...model.graph import Array
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Validity, parameter
from .pad import AMOUNT_RULES, INCIDENTAL, read_paddings

REFLECT, SYMMETRIC = 0, 1

RULES = (
    Meaning(
        "mirror.result",
        "The input is copied into a border, as wide as paddings says, that mirrors it at each edge. "
        "The corners are mirrored along every axis on which they lie outside.",
        {
            "mirror.wide": "A padding is above 1, so the order of its elements shows.",
            "mirror.at-limit": "A padding is the widest that the mode allows.",
        },
    ),
    Meaning(
        "mirror.mode",
        "Mode REFLECT (0) leaves the edge element out of the mirror image; SYMMETRIC (1) repeats it.",
        {"mirror.symmetric": "The mode is SYMMETRIC."},
    ),
    *AMOUNT_RULES,
    Validity(
        "mirror.fits",
        "A padding is at most the size of its axis with SYMMETRIC, and less than it with REFLECT. "
        "So REFLECT takes no empty axis, even with a padding of 0.",
    ),
    Gap("mirror.other-mode", "A mode other than REFLECT and SYMMETRIC. The schema gives it no meaning."),
)


def widest(size: int, mode: int) -> int:
    return size - 1 if mode == REFLECT else size


def mirrored(i: Array, size: int, mode: int) -> Array:
    """The index of the element that is seen at `i`, which may lie outside the axis."""
    skip = 1 if mode == REFLECT else 0
    return np.where(i < 0, -i - 1 + skip, np.where(i < size, i, 2 * size - 1 - i - skip))


def outputs(call: Call, notes: Notes) -> list[Output]:
    sizes, paddings, mode = call.operands[0].shape, read_paddings(call, notes), call.options["mode"]
    if mode not in (REFLECT, SYMMETRIC):
        notes.unspecified("mirror.other-mode")
    notes.feature("mirror.symmetric", mode == SYMMETRIC)
    for axis, (size, pair) in enumerate(zip(sizes, paddings, strict=True)):
        limit = widest(size, mode)
        if max(pair) > limit:
            notes.invalid("mirror.fits", f"paddings[{axis}] is {pair}, too wide for an axis of size {size}")
        for amount in filter(None, pair):
            notes.feature("mirror.wide", amount > 1)
            notes.feature("mirror.at-limit", amount == limit)

    def source(at: Sequence[Array]) -> Array:
        axes = zip(at, paddings, sizes, strict=True)
        return call.element(0, [mirrored(i - before, size, mode) for i, (before, _), size in axes])

    return [Output(tuple(before + size + after for size, (before, after) in zip(sizes, paddings, strict=True)), source)]


SPECS = [
    Spec(
        "MIRROR_PAD",
        inputs=(Input("input"), parameter("paddings")),
        options={"mode": REFLECT},
        outputs=outputs,
        rules=RULES,
        checks_quantization=True,
        incidental=(*INCIDENTAL, "mirror.wide"),
        never=("params.above-2147483647",),
        examples=(
            Example("REFLECT leaves out the edge", [1, 2, 3], [[2, 2]], mode=REFLECT),
            Example("SYMMETRIC repeats it, and so can go one further", [1, 2, 3], [[3, 1]], mode=SYMMETRIC),
            Example("A corner is mirrored twice", [[1, 2], [3, 4]], [[1, 0], [1, 0]], mode=REFLECT),
        ),
    )
]
