"""SPACE_TO_DEPTH and DEPTH_TO_SPACE: square blocks of an image moved into its channels, and back."""

from collections.abc import Sequence

from ...model.graph import Array, Shape
from ..call import Call
from ..index_map import Output
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity

BLOCK_RULES = (
    Meaning(
        "block.grid",
        "The spatial axes, between batch and channels, are cut into a grid of blocks. A block size of 1 is allowed.",
        {
            "block.one": "A block size is 1.",
            "block.above-2": "A block size is above 2.",
            "block.several": "The grid has more than one block along an axis.",
            "block.oblong-grid": "The grid has unequal numbers of rows and columns.",
            "block.batches": "There is more than one image.",
            "block.channels": "An image has more than one channel.",
        },
    ),
    Validity("block.positive", "A block size is at least 1."),
)
INCIDENTAL = ("block.several", "block.oblong-grid", "block.batches", "block.channels")
RANK_RULE = Validity("depth.rank", "The input has four axes: batch, height, width and channels.")


def check_blocks(blocks: Sequence[int], notes: Notes) -> None:
    for block in blocks:
        if block < 1:
            notes.stop("block.positive", f"a block size is {block}")
        notes.feature("block.one", block == 1)
        notes.feature("block.above-2", block > 2)


def note_grid(images: int, grid: Shape, channels: int, notes: Notes) -> None:
    for count in grid:
        notes.feature("block.several", count > 1)
    notes.feature("block.oblong-grid", len(set(grid)) > 1)
    notes.feature("block.batches", images > 1)
    notes.feature("block.channels", channels > 1)


def read_block(call: Call, notes: Notes) -> int:
    if call.operands[0].rank != 4:
        notes.stop("depth.rank", f"the input has rank {call.operands[0].rank}")
    block: int = call.options["block_size"]
    check_blocks([block], notes)
    return block


def to_depth(call: Call, notes: Notes) -> list[Output]:
    block = read_block(call, notes)
    images, height, width, channels = call.operands[0].shape
    if height % block or width % block:
        notes.invalid("space-to-depth.divisible", f"blocks of {block} do not fill an image of {height} by {width}")
    grid = height // block, width // block
    note_grid(images, grid, channels, notes)

    def source(at: Sequence[Array]) -> Array:
        n, y, x, depth = at
        place, channel = divmod(depth, channels)
        row, column = divmod(place, block)
        return call.element(0, [n, y * block + row, x * block + column, channel])

    return [Output((images, *grid, block * block * channels), source)]


def to_space(call: Call, notes: Notes) -> list[Output]:
    block = read_block(call, notes)
    images, rows, columns, depth = call.operands[0].shape
    channels, left_over = divmod(depth, block * block)
    if left_over:
        notes.invalid("depth-to-space.divisible", f"{depth} channel(s) do not fill blocks of {block} by {block}")
    note_grid(images, (rows, columns), channels, notes)

    def source(at: Sequence[Array]) -> Array:
        n, y, x, channel = at
        place = y % block * block + x % block
        return call.element(0, [n, y // block, x // block, place * channels + channel])

    return [Output((images, rows * block, columns * block, channels), source)]


SPECS = [
    Spec(
        "SPACE_TO_DEPTH",
        inputs=(Input("input"),),
        options={"block_size": 0},
        outputs=to_depth,
        rules=(
            Meaning(
                "space-to-depth.result",
                "Each block of block_size by block_size pixels of the input becomes one pixel. Channel c of the "
                "block's pixel (row, column) goes to channel (row * block_size + column) * channels + c.",
            ),
            *BLOCK_RULES,
            RANK_RULE,
            Validity("space-to-depth.divisible", "block_size divides the height and the width."),
        ),
        ranks=range(4, 5),
        incidental=INCIDENTAL,
        never=("output.scalar",),
        examples=(
            Example("Two blocks, each read row by row", [[[[1], [2], [3], [4]], [[5], [6], [7], [8]]]], block_size=2),
            Example("A pixel's channels stay together", [[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]], block_size=2),
            Example("Blocks of 1 give a copy", [[[[1], [2]]]], block_size=1),
        ),
    ),
    Spec(
        "DEPTH_TO_SPACE",
        inputs=(Input("input"),),
        options={"block_size": 0},
        outputs=to_space,
        rules=(
            Meaning(
                "depth-to-space.result",
                "Each pixel of the input becomes a block of block_size by block_size pixels. Channel c of the "
                "block's pixel (row, column) is channel (row * block_size + column) * output channels + c.",
            ),
            *BLOCK_RULES,
            RANK_RULE,
            Validity("depth-to-space.divisible", "The square of block_size divides the number of channels."),
        ),
        ranks=range(4, 5),
        incidental=INCIDENTAL,
        never=("output.scalar",),
        examples=(
            Example("Two pixels become two blocks", [[[[1, 2, 3, 4], [5, 6, 7, 8]]]], block_size=2),
            Example("Neighbouring channels stay in one pixel", [[[[1, 2, 3, 4, 5, 6, 7, 8]]]], block_size=2),
            Example("Blocks of 1 give a copy", [[[[1, 2]]]], block_size=1),
        ),
    ),
]
