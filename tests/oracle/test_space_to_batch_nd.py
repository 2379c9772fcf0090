from itertools import product
from math import prod

import numpy as np
import pytest

from opsieve.model import Quantization
from support.calls import assert_agrees, faults, features, result

TO_BATCH, TO_SPACE = "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"
NO_MARGINS = [[0, 0], [0, 0]]


def test_values():
    assert result(TO_BATCH, (2, 2, 1), [2], [[0, 0]]).ravel().tolist() == [1, 3, 2, 4]
    assert result(TO_BATCH, (1, 3, 1), [2], [[1, 0]])[..., 0].tolist() == [[0, 2], [1, 3]]
    assert result(TO_BATCH, (1, 2, 3, 1), [2, 3], NO_MARGINS).ravel().tolist() == [1, 2, 3, 4, 5, 6]
    assert result(TO_BATCH, (1, 0, 1), [2], [[1, 1]]).tolist() == [[[0]], [[0]]]
    assert result(TO_SPACE, (4, 1, 1), [2], [[0, 0]])[..., 0].tolist() == [[1, 3], [2, 4]]
    assert result(TO_SPACE, (2, 2, 1), [2], [[1, 0]]).ravel().tolist() == [3, 2, 4]
    assert result(TO_SPACE, (6, 1, 1, 1), [2, 3], [[0, 0], [0, 1]])[0, ..., 0].tolist() == [[1, 2], [4, 5]]
    assert result(TO_SPACE, (2, 1, 1), [2], [[1, 1]]).shape == (1, 0, 1)


def test_the_padding_is_the_zero_point():
    padded = result(TO_BATCH, (1, 1, 1), [2], [[0, 1]], quantization=Quantization.per_tensor(0.5, -7))
    assert padded.ravel().tolist() == [1, -7]


@pytest.mark.parametrize(
    ("op", "shape", "blocks", "margins", "rule"),
    [
        (TO_BATCH, (1, 3, 1), [2], [[0, 0]], "space-to-batch.divisible"),
        (TO_BATCH, (1, 2, 1), [2], [[-1, 1]], "batch.not-negative"),
        (TO_BATCH, (1, 2, 1), [0], [[0, 0]], "block.positive"),
        (TO_BATCH, (1, 2, 1), [2], [0, 0], "params.shape"),
        (TO_BATCH, (1, 2), [2, 2], NO_MARGINS, "batch.enough-axes"),
        (TO_BATCH, (1, 2), [2], [[0, 0]], "batch.other-form"),
        (TO_BATCH, (1, 2, 2, 1), [2], [[0, 0]], "batch.other-form"),
        (TO_SPACE, (3, 1, 1), [2], [[0, 0]], "batch-to-space.divisible"),
        (TO_SPACE, (2, 1, 1), [2], [[2, 1]], "batch-to-space.crops-fit"),
        (TO_SPACE, (2, 1, 1), [2], [[-1, 0]], "batch.not-negative"),
        (TO_SPACE, (1, 1, 1, 1), [-1, -1], NO_MARGINS, "block.positive"),
        (TO_SPACE, (4, 1, 1), [2, 2], NO_MARGINS, "batch.other-form"),
    ],
)
def test_faults(op, shape, blocks, margins, rule):
    assert faults(op, shape, blocks, margins) == [rule]


def test_features():
    assert features("block.", TO_BATCH, (1, 1, 2, 1), [1, 2], NO_MARGINS) == {"one", "non-square"}
    assert features("space-to-batch.", TO_BATCH, (1, 1, 1), [2], [[0, 1]]) == {"padded", "padded.after"}
    assert features("batch-to-space.cropped.", TO_SPACE, (2, 2, 1), [2], [[2, 0]]) == {"before", "whole-block"}


def places(blocks):
    """For each place in a block, the index that picks it from every block."""
    return [np.s_[:, *map(slice, place, [None] * len(blocks), blocks)] for place in product(*map(range, blocks))]


def test_agrees_with_numpy():
    def to_batch(x, blocks, paddings):
        padded = np.pad(x, [[0, 0], *paddings, [0, 0]])
        return np.concatenate([padded[place] for place in places(blocks)])

    def to_space(x, blocks, crops):
        sizes = np.multiply(x.shape[1:-1], blocks)
        whole = np.empty((len(x) // prod(blocks), *sizes, x.shape[-1]), x.dtype)
        for place, images in zip(places(blocks), np.split(x, prod(blocks)), strict=True):
            whole[place] = images
        return whole[:, *(slice(before, size - after) for size, (before, after) in zip(sizes, crops, strict=True))]

    assert_agrees(TO_BATCH, to_batch)
    assert_agrees(TO_SPACE, to_space)
