"""SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND: each place in a block becomes an image of its own, and back."""

from collections.abc import Sequence
from math import prod

import numpy as np

from ...model.graph import Array
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..index_map import FILL, Output
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Rule, Spec, Validity, parameter
from .space_to_depth import BLOCK_RULES, INCIDENTAL, check_blocks, note_grid

PADDED, CROPPED = "space-to-batch.padded", "batch-to-space.cropped"

SHARED_RULES: tuple[Rule, ...] = (
    Meaning(
        "batch.order",
        "block_shape is a vector with a size for each of the M spatial axes. The places in a block are numbered "
        "in row-major order, and place p of image n is at batch index p * images + n.",
        {"block.non-square": "The block sizes differ."},
    ),
    *BLOCK_RULES,
    *SHAPE_RULES,
    Validity("batch.enough-axes", "The input has a batch axis and M more."),
    Validity("batch.not-negative", "No padding or crop is negative."),
    Gap(
        "batch.other-form",
        "Anything but one or two spatial axes followed by one of channels. TensorFlow takes any number of "
        "either; LiteRT refuses.",
    ),
)


def margin_features(name: str, done: str) -> dict[str, str]:
    return {
        name: f"A spatial axis is {done}.",
        f"{name}.before": f"It is {done} at its start.",
        f"{name}.after": f"It is {done} at its end.",
        f"{name}.whole-block": f"One side is {done} by a whole block or more.",
    }


TO_BATCH_RULES = (
    Meaning(
        "space-to-batch.result",
        "The input is padded by paddings, then cut into blocks of block_shape. The elements at one place in all "
        "the blocks of an image form one image of the output.",
    ),
    Meaning(
        "space-to-batch.pad",
        "paddings has shape [M, 2]; row i holds how many elements go before and after spatial axis i. They are 0, "
        "or the zero point when the data is quantized.",
        margin_features(PADDED, "padded"),
    ),
    *SHARED_RULES,
    Validity("space-to-batch.divisible", "Each block size divides the padded size of its axis."),
)
TO_SPACE_RULES = (
    Meaning(
        "batch-to-space.result",
        "Each image of the input fills one place in all the blocks, of block_shape, of an image of the output. "
        "Then crops is taken off the edges.",
    ),
    Meaning(
        "batch-to-space.crop",
        "crops has shape [M, 2]; row i holds how many elements are cut from the start and the end of spatial axis i.",
        margin_features(CROPPED, "cropped"),
    ),
    *SHARED_RULES,
    Validity("batch-to-space.divisible", "The number of places in a block divides the batch size."),
    Validity("batch-to-space.crops-fit", "The two crops of an axis together take no more than all of it."),
)


def read_blocks(call: Call, notes: Notes) -> list[int]:
    data, block_shape, _ = call.operands
    check_shape(block_shape, "block_shape", None, notes)
    blocks: list[int] = block_shape.numbers()
    if data.rank <= len(blocks):
        notes.stop("batch.enough-axes", f"the input has rank {data.rank}, for {len(blocks)} block size(s)")
    if (data.rank, len(blocks)) not in ((3, 1), (4, 2)):
        notes.unspecified("batch.other-form")
    check_blocks(blocks, notes)
    notes.feature("block.non-square", len(set(blocks)) > 1)
    return blocks


def read_margins(call: Call, name: str, feature: str, blocks: list[int], notes: Notes) -> list[list[int]]:
    check_shape(call.operands[2], name, (len(blocks), 2), notes)
    margins: list[list[int]] = call.operands[2].numbers()
    for block, (before, after) in zip(blocks, margins, strict=True):
        if before < 0 or after < 0:
            notes.invalid("batch.not-negative", f"{name} holds {[before, after]}")
        if before or after:
            notes.feature(feature)
            notes.feature(feature + ".before", before)
            notes.feature(feature + ".after", after)
            notes.feature(feature + ".whole-block", max(before, after) >= block)
    return margins


def to_batch(call: Call, notes: Notes) -> list[Output]:
    blocks = read_blocks(call, notes)
    paddings = read_margins(call, "paddings", PADDED, blocks, notes)
    shape, end = call.operands[0].shape, 1 + len(blocks)
    images, grid = shape[0], []
    for size, block, (before, after) in zip(shape[1:end], blocks, paddings, strict=True):
        padded = before + size + after
        if padded % block:
            notes.invalid("space-to-batch.divisible", f"blocks of {block} do not fill a padded size of {padded}")
        grid.append(padded // block)
    note_grid(images, tuple(grid), prod(shape[end:]), notes)

    def source(at: Sequence[Array]) -> Array:
        place, image = divmod(at[0], images)
        coordinates = [image, *at[1:]]
        inside: Array | bool = True
        for axis in reversed(range(1, end)):
            block, before = blocks[axis - 1], paddings[axis - 1][0]
            place, offset = divmod(place, block)
            coordinates[axis] = i = at[axis] * block + offset - before
            inside = inside & (i >= 0) & (i < shape[axis])
        return np.where(inside, call.element(0, coordinates), FILL)

    return [Output((images * prod(blocks), *grid, *shape[end:]), source)]


def to_space(call: Call, notes: Notes) -> list[Output]:
    blocks = read_blocks(call, notes)
    crops = read_margins(call, "crops", CROPPED, blocks, notes)
    shape, end = call.operands[0].shape, 1 + len(blocks)
    images, left_over = divmod(shape[0], prod(blocks))
    if left_over:
        notes.invalid("batch-to-space.divisible", f"a batch of {shape[0]} does not fill blocks of {blocks}")
    sizes = [count * block - sum(crop) for count, block, crop in zip(shape[1:end], blocks, crops, strict=True)]
    if min(sizes, default=0) < 0:
        notes.invalid("batch-to-space.crops-fit", f"the crops leave sizes of {sizes}")
    note_grid(images, shape[1:end], prod(shape[end:]), notes)

    def source(at: Sequence[Array]) -> Array:
        place: Array | int = 0
        cells = []
        for i, block, (before, _) in zip(at[1:end], blocks, crops, strict=True):
            cell, offset = divmod(i + before, block)
            place = place * block + offset
            cells.append(cell)
        return call.element(0, [place * images + at[0], *cells, *at[end:]])

    return [Output((images, *sizes, *shape[end:]), source)]


SPECS = [
    Spec(
        "SPACE_TO_BATCH_ND",
        inputs=(Input("input"), parameter("block_shape"), parameter("paddings")),
        outputs=to_batch,
        rules=TO_BATCH_RULES,
        ranks=range(3, 5),
        checks_quantization=True,
        incidental=(*INCIDENTAL, f"{PADDED}.before", f"{PADDED}.after"),
        never=("output.scalar", "params.above-2147483647"),
        examples=(
            Example("Even and odd positions become two images", [[[1], [2], [3], [4]]], [2], [[0, 0]]),
            Example("Padding comes first", [[[1], [2], [3]]], [2], [[1, 0]]),
            Example("All images' first places come before any second", [[[1], [2]], [[3], [4]]], [2], [[0, 0]]),
        ),
    ),
    Spec(
        "BATCH_TO_SPACE_ND",
        inputs=(Input("input"), parameter("block_shape"), parameter("crops")),
        outputs=to_space,
        rules=TO_SPACE_RULES,
        ranks=range(3, 5),
        checks_quantization=True,
        incidental=(*INCIDENTAL, f"{CROPPED}.before", f"{CROPPED}.after"),
        never=("output.scalar", "params.above-2147483647"),
        examples=(
            Example("Two images are interleaved", [[[1], [2]], [[3], [4]]], [2], [[0, 0]]),
            Example("Cropping comes last", [[[1], [2]], [[3], [4]]], [2], [[1, 0]]),
            Example("Neighbours in the batch go to different images", [[[1]], [[2]], [[3]], [[4]]], [2], [[0, 0]]),
        ),
    ),
]
