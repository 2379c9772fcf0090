import pytest

from support.calls import assert_agrees, faults, features, result

TO_DEPTH, TO_SPACE = "SPACE_TO_DEPTH", "DEPTH_TO_SPACE"


def test_values():
    assert result(TO_DEPTH, (1, 2, 4, 1), block_size=2).tolist() == [[[[1, 2, 5, 6], [3, 4, 7, 8]]]]
    assert result(TO_DEPTH, (1, 2, 2, 2), block_size=2).tolist() == [[[[1, 2, 3, 4, 5, 6, 7, 8]]]]
    assert result(TO_DEPTH, (1, 0, 2, 1), block_size=2).shape == (1, 0, 1, 4)
    assert result(TO_SPACE, (1, 1, 2, 4), block_size=2)[0, :, :, 0].tolist() == [[1, 2, 5, 6], [3, 4, 7, 8]]
    assert result(TO_SPACE, (1, 1, 1, 8), block_size=2).tolist() == [[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]]
    assert result(TO_SPACE, (1, 1, 1, 0), block_size=2).shape == (1, 2, 2, 0)


@pytest.mark.parametrize(
    ("op", "shape", "block", "rule"),
    [
        (TO_DEPTH, (1, 3, 2, 1), 2, "space-to-depth.divisible"),
        (TO_DEPTH, (0, 2, 3, 1), 2, "space-to-depth.divisible"),
        (TO_DEPTH, (1, 2, 2, 1), 0, "block.positive"),
        (TO_DEPTH, (2, 2, 1), 2, "depth.rank"),
        (TO_SPACE, (1, 1, 1, 6), 2, "depth-to-space.divisible"),
        (TO_SPACE, (1, 1, 1, 4), -2, "block.positive"),
        (TO_SPACE, (1, 1, 1, 1, 4), 2, "depth.rank"),
    ],
)
def test_faults(op, shape, block, rule):
    assert faults(op, shape, block_size=block) == [rule]


def test_features():
    assert features("block.", TO_DEPTH, (1, 3, 6, 1), block_size=3) == {"above-2", "several", "oblong-grid"}
    assert features("block.", TO_SPACE, (2, 1, 1, 2), block_size=1) == {"one", "batches", "channels"}


def test_agrees_with_numpy():
    def to_depth(x, block_size):
        (n, h, w, c), b = x.shape, block_size
        return x.reshape(n, h // b, b, w // b, b, c).swapaxes(2, 3).reshape(n, h // b, w // b, b * b * c)

    def to_space(x, block_size):
        (n, h, w, c), b = x.shape, block_size
        return x.reshape(n, h, w, b, b, c // b**2).swapaxes(2, 3).reshape(n, h * b, w * b, c // b**2)

    assert_agrees(TO_DEPTH, to_depth)
    assert_agrees(TO_SPACE, to_space)
