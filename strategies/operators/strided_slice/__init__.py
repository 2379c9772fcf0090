"""STRIDED_SLICE, whose recipe is too long for one file."""

from ...recipe import Recipe
from .boxes import BOXES
from .draw import draw, draw_long
from .rewrites import (
    all_entries,
    entrywise,
    invalidate,
    plain_ranges,
    plainer_index,
    plainer_stride,
    reshape,
    spelled_begin,
    spelled_end,
    without_ellipsis,
    without_ignored,
    without_new_axis,
    without_offset,
)

RECIPES = [
    Recipe(
        "STRIDED_SLICE",
        draw,
        reshape,
        BOXES,
        rewrites={
            "offset": without_offset,
            "ignored.": without_ignored,
            "ellipsis": without_ellipsis,
            "new-axis": without_new_axis,
            "rank.above": without_new_axis,
            "entries.": all_entries,
            "shrink": entrywise(plainer_index, "shrink"),
            "output.empty": entrywise(plain_ranges),
            "stride.": entrywise(plainer_stride),
            "begin.": entrywise(spelled_begin),
            "end.": entrywise(spelled_end),
        },
        invalidate=invalidate,
        draw_long=draw_long,
        default_cases=3000,
    )
]
