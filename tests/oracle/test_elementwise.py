"""The intervals of the operators that work element by element."""

import math

import numpy as np
import pytest

from opsieve.model import Graph, Operator, Tensor
from opsieve.oracle.call import Operand
from opsieve.oracle.survey import survey
from support.arithmetic import (
    ANY_INT32,
    ANY_INT64,
    ANYTHING,
    EITHER,
    HIGHEST,
    LOWEST,
    NO,
    TINY,
    YES,
    U,
    between,
    bounds,
    f32,
    i32,
    i64,
    int8,
    intervals,
    scaled,
    undeclared,
)
from support.call_verdicts import call_verdict, faults, features, quantized

NAN, INF = np.nan, np.inf


def points(*values):
    return [[value, value] for value in values]


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("RELU", [[-2, 3, TINY, NAN]], {}, [*points(0, 3), [0, TINY], ANYTHING]),
        ("RELU6", [[-2, 3, 7]], {}, points(0, 3, 6)),
        ("LEAKY_RELU", [[-2, 3]], {"alpha": -1.5}, points(3, 3)),
        ("ABS", [i32([-5, -(2**31)])], {}, [[5, 5], ANY_INT32]),
        ("ABS", [between(-2, 1)], {}, [[0, 2]]),
        ("NEG", [i64(2**63 - 1)], {}, points(1 - 2**63)),
        ("NEG", [i64([-(2**63), 1])], {}, [ANY_INT64, [-1, -1]]),
        ("SQUARE", [[-3, 2.0**64]], {}, [[9, 9], HIGHEST]),
        ("ROUND", [[-1.5, 0.5, 2.5]], {}, points(-2, 0, 2)),
        ("FLOOR", [[-0.5, -TINY]], {}, [[-1, -1], [-1, 0]]),
        ("CEIL", [[0.5, TINY]], {}, [[1, 1], [0, 1]]),
        ("SQRT", [[-1]], {}, [ANYTHING]),
        ("RSQRT", [[0, TINY]], {}, [ANYTHING] * 2),
        ("LOG", [[0, -1]], {}, [LOWEST, ANYTHING]),
        ("EXP", [[89]], {}, [HIGHEST]),
        ("SIN", [[2**23]], {}, [ANYTHING]),
        ("HARD_SWISH", [[1e38]], {}, [ANYTHING]),  # six times that is no float32
        # 1/2 and 1 in the fixed output scales, where 1 saturates; 0.75 of a step reaches no other step.
        ("LOGISTIC", [int8([0, 100])], {"output": scaled(1 / 256, -128)}, points(0, 127)),
        ("TANH", [quantized([0], "int16", 2**-12, 0)], {"output": scaled(2**-15, 0)}, [[-16, 16]]),
        ("RELU", [int8([-9, 5, 6], 1, 1)], {"output": scaled(2, -3)}, [[-3, -3], [-1, -1], [-1, 0]]),
        ("PRELU", [[-4, 4], [0.5, NAN]], {}, points(-2, 4)),
        ("PRELU", [between(-4, 1), -1], {}, [[0, 4]]),
        ("FLOOR_DIV", [i32([7, -7, 1, -(2**31)]), i32([2, 2, 0, -1])], {}, [*points(3, -4), ANY_INT32, ANY_INT32]),
        ("FLOOR_DIV", [1, 0.1], {}, [[9, 10]]),  # 0.1 is stored too large, and the quotient rounds up to 10
        ("FLOOR_DIV", [772, 4.1256397e-05], {}, [[18712248, 18712250]]),  # the floor, 18712249, is a tie
        ("FLOOR_MOD", [[7, -7, 7, 1], [2, 2, -2, 0]], {}, [*points(1, 1, -1), ANYTHING]),
        ("FLOOR_MOD", [i64(2**63 - 1), i64(-10)], {}, points(-3)),
        ("FLOOR_MOD", [[TINY, -TINY, NAN], 1], {}, [[0, TINY], [0, 1], ANYTHING]),
        ("FLOOR_MOD", [between([13, 19, 1], [14, 21, 12], "int32"), i32(10)], {}, [[3, 4], [0, 9], [0, 9]]),
        ("FLOOR_MOD", [i64(5), between(-(2**63), -2, "int64")], {}, [[1 - 2**63, 0]]),
        ("SQUARED_DIFFERENCE", [[5, 1.5], 1], {}, [[16, 16], [(1 - 3 * U) / 4, (1 + 2 * U) / 4]]),
        ("SQUARED_DIFFERENCE", [i32([46340, 46341]), i32(0)], {}, [[2147395600] * 2, ANY_INT32]),
        ("SQUARED_DIFFERENCE", [int8(10), int8(0)], {}, [[99, 101]]),  # (10 +- 3/128)^2 +- 0.75
        ("ADD_N", [[1, NAN], [2, 0], [4, 0]], {}, [[7 - 16 * U, 7 + 16 * U], ANYTHING]),
        ("ADD_N", [i32([1, 2**30]), i32([2, 2**30])], {}, [[3, 3], ANY_INT32]),
        ("EQUAL", [[0, NAN, INF, TINY], [-0.0, NAN, INF, 0]], {}, [YES, NO, YES, EITHER]),
        ("NOT_EQUAL", [NAN, NAN], {}, [YES]),
        ("LESS", [i64(2**63 - 2), i64(2**63 - 1)], {}, [YES]),
        ("LESS_EQUAL", [between([0, 0, 2], [1, 2, 3]), 1], {}, [YES, EITHER, NO]),
        ("GREATER", [between(-INF, INF), INF], {}, [EITHER]),
        ("GREATER_EQUAL", [int8([2, 1], 0.5), int8(1)], {}, [YES, NO]),
        ("EQUAL", [int8([3, 4]), int8(1, 3)], {}, [EITHER, NO]),
        ("EQUAL", [int8(np.zeros((0, 3))), int8([1, 2, 3])], {}, []),
        ("LOGICAL_AND", [between([0, 0], [1, 1], bool), np.array([False, True])], {}, [NO, EITHER]),
        ("LOGICAL_OR", [between([0, 0], [1, 1], bool), np.array([False, True])], {}, [EITHER, YES]),
        ("LOGICAL_NOT", [between([0, 0, 1], [0, 1, 1], bool)], {}, [YES, EITHER, NO]),
        ("SELECT_V2", [between([0, 0, 1], [0, 1, 1], bool), [NAN, 5, 5], 2], {}, [[2, 2], [2, 5], [5, 5]]),
    ],
)
def test_an_interval_is_what_its_rule_gives(op, operands, options, due):
    assert intervals(call_verdict(op, *operands, **options)) == due


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("SQRT", math.sqrt),
        ("RSQRT", lambda x: x**-0.5),
        ("EXP", math.exp),
        ("LOG", math.log),
        ("SIN", math.sin),
        ("COS", math.cos),
        ("TANH", math.tanh),
        ("LOGISTIC", lambda x: (1 + math.tanh(x / 2)) / 2),
        ("ELU", lambda x: x),
        ("HARD_SWISH", lambda x: x * (x + 3) / 6),
    ],
)
def test_a_function_gets_a_few_roundings_of_room(op, function):
    for x in (0.25, 1.0, 2.5):
        ((low, high),) = intervals(call_verdict(op, x))
        assert low <= function(x) <= high
        assert high - low <= 40 * U * max(abs(function(x)), 1)


@pytest.mark.parametrize(("x", "root"), [(f32(TINY), 2.0**-65), (between(0, 4), 2)])
def test_an_argument_that_may_be_zero_still_has_a_root(x, root):
    assert intervals(call_verdict("SQRT", x)) == [
        [pytest.approx(0, abs=2.0**-126), pytest.approx(root, rel=16 * U, abs=0)]
    ]


def test_a_subnormal_square_may_round_either_way():
    x, y = np.random.default_rng(0).uniform(0, 1, (2, 500)).astype(np.float32) * f32([[2.0**-63], [2.0**-70]])
    assert bounds(call_verdict("SQUARED_DIFFERENCE", x, y)).admits(np.square(x - y)).all()


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("LEAKY_RELU", [1], {"alpha": NAN}, ("unspecified", "leaky-relu.odd-alpha")),
        ("LEAKY_RELU", [int8(1)], {"alpha": -256.0}, ("unspecified", "result.huge-rescale")),
        ("TANH", [int8(1)], {"output": scaled(1 / 128, 1)}, ("unspecified", "output.other-scale")),
        ("EXP", [int8(1, 0)], {}, ("unspecified", "quantization.odd")),
        ("LESS", [int8(1), int8(1, 0)], {}, ("unspecified", "quantization.odd")),
        ("SIN", [i32(1)], {}, ("unspecified", "types.other")),
        ("PRELU", [[1], [1, 2]], {}, ("unspecified", "prelu.wider-slopes")),
        ("ADD_N", [[1]], {}, ("unspecified", "add-n.single")),
        ("ADD_N", [[1], [1, 2]], {}, ("invalid", "add-n.shapes")),
        ("SELECT_V2", [1, 1, 1], {}, ("invalid", "select.condition")),
        ("SELECT_V2", [np.ones(3, bool), [1, 2], 1], {}, ("invalid", "stretch.sizes")),
    ],
)
def test_an_odd_call_gets_a_verdict(op, operands, options, due):
    assert faults(call_verdict(op, *operands, **options)) == due


@pytest.mark.parametrize(("y", "due"), [(1, set()), (2, {"compare.close"})])
def test_close_reals_are_a_feature(y, due):
    assert features(call_verdict("LESS", int8(1, 0.001), int8(y, 0.001)), "compare.") == due


def test_a_survey_of_a_large_comparison_reads_no_elements():
    x = Tensor("int8", (4096, 4096), scaled(0.5, 0))
    graph = Graph((x, x, undeclared("bool")), (Operator("LESS", (0, 1), (2,)),), (0, 1), (2,))
    assert [static_verdict.status for static_verdict in survey(graph)] == ["valid"]


UNARY = "RELU RELU6 LEAKY_RELU ELU HARD_SWISH LOGISTIC TANH ABS NEG SQUARE SQRT RSQRT EXP LOG SIN COS CEIL FLOOR ROUND"
PAIRS = "PRELU SQUARED_DIFFERENCE FLOOR_DIV FLOOR_MOD ADD_N EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL"


@pytest.mark.parametrize(
    ("op", "dtype", "scale"),
    [(op, "float32", None) for op in f"{UNARY} {PAIRS}".split()]
    + [(op, "int32", None) for op in ("FLOOR_DIV", "FLOOR_MOD", "SQUARED_DIFFERENCE", "EQUAL")]
    + [(op, "int8", 0.05) for op in ("LEAKY_RELU", "HARD_SWISH", "ELU", "PRELU", "SQUARED_DIFFERENCE", "LESS")]
    + [(op, "int16", 2**-12) for op in ("ABS", "SQRT", "RSQRT", "LOG", "EXP")],
)
def test_rough_operands_allow_whatever_values_inside_them_allow(op, dtype, scale):
    random, used = np.random.default_rng(0), scale and scaled(scale, 0)
    options = {"alpha": -0.7} if op == "LEAKY_RELU" else {}

    def draw():
        """400 intervals of all widths, and 8 values in each."""
        low = random.integers(-20, 20, 400) / 4
        values = low + random.choice([0, 2**-10, 0.25, 1], 400) * random.integers(0, 5, (8, 400))
        return (
            (values / (scale or (0.25 if dtype == "int32" else 1)))
            .clip(-127 if dtype == "int8" else -32767, 127 if dtype == "int8" else 32767)
            .astype(dtype)
        )

    operands = [draw() for _ in range(1 + (op in PAIRS.split()))]
    wide = bounds(call_verdict(op, *(between(x.min(0), x.max(0), dtype, used) for x in operands), **options))
    narrow = bounds(call_verdict(op, *(Operand(x, False, used) for x in operands), **options))
    assert ((wide.low <= narrow.low) & (narrow.high <= wide.high)).all()
