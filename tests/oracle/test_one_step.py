"""The value policy `one-step` widens what an operator rounds to quantized steps, and nothing else."""

import pytest

from opsieve.oracle.value_policy import output_bounds
from support.arithmetic import chain, f32, i32, int8, intervals, one, scaled, undeclared

STEPS = undeclared("int8", scaled(1, 0))


def widened(case):
    (only,) = output_bounds(case, ["one-step"])[0]
    return only and intervals(only)


@pytest.mark.parametrize(
    ("case", "due"),
    [
        (one("ADD", int8([10, 100, -100]), int8([1, 100, -100])), [[10, 12], [126, 127], [-128, -127]]),
        (one("MUL", int8(3), int8(1, 0.5)), [[0, 3]]),
        (one("QUANTIZE", f32([4]), output=STEPS), [[3, 5]]),
        (one("MAXIMUM", int8([10]), int8([1])), [[10, 10]]),
        (one("DEQUANTIZE", int8([0]), output=undeclared()), [[0, 0]]),
        (one("ADD", i32([10]), i32([1])), [[11, 11]]),
        (one("ADD", f32([10]), f32([1])), [[11, 11]]),
        (one("RESHAPE", int8([10]), i32([1])), None),
    ],
)
def test_one_operator(case, due):
    assert widened(case) == due


def test_each_operator_that_rounds_adds_a_step():
    add, move = ("ADD", [int8([1])], {}, STEPS), ("RESHAPE", [i32([1])], {}, STEPS)
    assert widened(chain(int8([10]), add, move, add)) == [[10, 14]]
