"""The kernels that work on single elements or on rows, and those that convert."""

import numpy as np
import pytest

from opsieve.model import InvalidModelError, UnsupportedModelError
from opsieve.oracle import judge
from support.arithmetic import FIXED_INT8_OUTPUTS, f32, i32, int8, judged, one, run, scaled, undeclared

BOOL = undeclared("bool")
OPTIONS = {"SOFTMAX": {"beta": 0.5}, "LEAKY_RELU": {"alpha": -0.3}}
BOTH = [*FIXED_INT8_OUTPUTS, "RELU", "RELU6", "LEAKY_RELU", "ELU", "HARD_SWISH", "ABS", "SQRT", "RSQRT", "EXP", "LOG"]
BOTH_PAIRS = ["PRELU", "SQUARED_DIFFERENCE"]
FLOAT_PAIRS = ["FLOOR_DIV", "FLOOR_MOD", "ADD_N"]


def to(op):
    return {"output": undeclared("int8", FIXED_INT8_OUTPUTS[op])}


@pytest.mark.parametrize(
    ("op", "operands", "options", "due"),
    [
        ("RELU6", [int8([-9, 5, 99], 0.5, 1)], {}, [1, 5, 13]),
        ("LEAKY_RELU", [int8([-8, 8])], {"alpha": -0.25}, [2, 8]),
        ("PRELU", [int8([-8, 8]), int8(3, 0.25, 1)], {}, [-4, 8]),
        ("HARD_SWISH", [f32([-4, -1.5, 4])], {}, [0, -0.375, 4]),
        ("ABS", [int8([-128, 3])], {}, [127, 3]),
        ("SQRT", [int8([1, 101], 1, 1)], {}, [1, 11]),
        ("ROUND", [f32([-1.5, 0.5, 2.5])], {}, [-2, 0, 2]),
        ("NEG", [np.array(2**63 - 1)], {}, 1 - 2**63),
        ("FLOOR_DIV", [i32([7, -7, 7, -7]), i32([2, 2, -2, -2])], {}, [3, -4, -4, 3]),
        ("FLOOR_MOD", [np.array([2**63 - 1, -(2**63)]), np.array([-10, 10])], {}, [-3, 2]),
        ("SQUARED_DIFFERENCE", [int8([5, 99]), int8(4, 0.5)], {}, [9, 127]),
        ("ADD_N", [i32([1]), i32([2]), i32([4])], {}, [7]),
        ("EQUAL", [int8([2, 3], 0.001), int8(1, 0.002)], {"output": BOOL}, [True, False]),
        ("GREATER_EQUAL", [f32([np.nan, -0.0]), f32(0)], {"output": BOOL}, [False, True]),
        ("LOGICAL_NOT", [np.array([True, False])], {}, [False, True]),
        ("SELECT_V2", [np.array([True, False]), f32([1, np.nan]), f32(2)], {"output": undeclared("float32")}, [1, 2]),
        ("CUMSUM", [i32([1, 2, 4]), i32(0)], {"exclusive": True, "reverse": True}, [6, 4, 0]),
        ("SOFTMAX", [int8([9] * 4)], {"beta": 1.0, **to("SOFTMAX")}, [-64] * 4),
        ("LOG_SOFTMAX", [int8([9, 9])], to("LOG_SOFTMAX"), [116, 116]),
        ("LOG_SOFTMAX", [int8([127, -128], 2**16)], to("LOG_SOFTMAX"), [127, -128]),
        ("LOG_SOFTMAX", [int8([1, 0], 1e30)], to("LOG_SOFTMAX"), [127, -128]),
        ("L2_NORMALIZATION", [int8([[3, -4], [0, 0]])], to("L2_NORMALIZATION"), [[77, -102], [0, 0]]),
        ("QUANTIZE", [f32([-200, 1.2, 200])], {"output": undeclared("uint8", scaled(0.5, 3))}, [0, 5, 255]),
        ("DEQUANTIZE", [int8([-128, 5], 0.5, 3)], {"output": undeclared("float32")}, [-65.5, 1]),
        ("CAST", [f32([-1.7, 1.7])], {"output": undeclared("int8")}, [-1, 1]),
        ("SHAPE", [f32([[], []])], {"out_type": 2, "output": undeclared("int32")}, [2, 0]),
        ("FILL", [i32([2]), f32(7)], {"output": undeclared("float32")}, [7, 7]),
        ("ZEROS_LIKE", [f32([np.nan])], {}, [0]),
    ],
)
def test_a_kernel_gives_the_worked_result(op, operands, options, due):
    assert run(one(op, *operands, **options)).tolist() == due


@pytest.mark.parametrize(
    ("op", "scale"),
    [(op, None) for op in (*BOTH, *BOTH_PAIRS, *FLOAT_PAIRS, "NEG", "SQUARE", "SIN", "COS", "CEIL", "FLOOR")]
    + [(op, scale) for op in (*BOTH, *BOTH_PAIRS) for scale in (1e-9, 0.07)],
)
def test_a_kernel_stays_within_the_bounds(op, scale):
    random = np.random.default_rng(0)

    def draw():
        if scale:
            return int8(random.integers(-128, 128, (100, 3)), scale, -7)
        return f32(random.normal(size=(100, 3)) * 10.0 ** random.choice([-40, -19, -3, 0, 1, 9, 37], (100, 1)))

    operands = [draw() for _ in range(1 + (op in BOTH_PAIRS + FLOAT_PAIRS))]
    case = one(op, *operands, **OPTIONS.get(op, {}), **(to(op) if scale and op in FIXED_INT8_OUTPUTS else {}))
    assert judged(case).admits(run(case)).all()


@pytest.mark.parametrize(
    ("op", "operands", "options", "status"),
    [
        ("SOFTMAX", [f32(1)], {"beta": 1.0}, "invalid"),
        ("ADD_N", [f32([1]), f32([1, 2])], {}, "invalid"),
        ("LESS", [f32(1), f32(1)], {}, "invalid"),
        ("CUMSUM", [f32([1]), i32(1)], {}, "invalid"),
        ("QUANTIZE", [f32(1)], {"output": undeclared("int8")}, "invalid"),
        ("FILL", [i32([-1]), i32(1)], {}, "invalid"),
        ("SOFTMAX", [f32([1])], {"beta": 0.0}, "unspecified"),
        ("LEAKY_RELU", [f32(1)], {"alpha": np.inf}, "unspecified"),
        ("EXP", [int8(1, 0)], {}, "unspecified"),
    ],
)
def test_a_kernel_refuses_what_has_no_result(op, operands, options, status):
    case = one(op, *operands, **options)
    assert judge(case).status == status
    with pytest.raises(InvalidModelError if status == "invalid" else UnsupportedModelError):
        run(case)
