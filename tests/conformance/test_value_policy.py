"""Each value policy excuses what it names, and no more."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.execute.assessment import Judged, assess_under
from opsieve.conformance.isolation import Answer
from opsieve.model import Case, Graph, Operator, Tensor
from opsieve.oracle.value_policy import VALUE_POLICIES
from support.commands import check, opsieve
from support.models import padding

pytestmark = pytest.mark.usefixtures("inline")

INF, NAN, LARGEST = np.inf, np.nan, np.finfo(np.float32).max
f16, f32, f64, i32, i64 = np.float16, np.float32, np.float64, np.int32, np.int64


def outcome(policy, x, received, op="RESHAPE", parameter=None, shape=None):
    parameter, shape = Tensor.constant(i32(parameter or x.shape)), x.shape if shape is None else shape
    tensors = Tensor(x.dtype.name, x.shape), parameter, Tensor(x.dtype.name, shape)
    case = Case(Graph(tensors, (Operator(op, (0, 1), (2,)),), (0,), (2,)), ((x,),))
    return assess_under(policy, Judged.of(case), Answer("ran", [[np.asarray(received)]])).outcome.kind


@pytest.mark.parametrize(
    ("name", "x", "received"),
    [
        ("narrow-64", i64([1, 2**40]), i64([1, 0])),
        ("narrow-64", i64([1, 2]), i32([1, 2])),
        ("narrow-64", np.uint64([2**63]), np.uint32([2**32 - 1])),
        ("unsigned-zero", f32([-0.0, 1]), f32([0.0, 1])),
        ("finite", f32([INF, -INF]), f32([LARGEST, -LARGEST])),
        ("finite", f16([INF]), f16([65504])),
        ("float16", f32([0.1, 1e6, 1e6, 1e-6]), f32([f16(0.1), INF, 65504, 0])),
        ("float16", f32([1, 2]), f16([1, 2])),
    ],
)
def test_only_its_own_policy_excuses_a_change(name, x, received):
    assert outcome([name], x, received) == "passed"
    assert outcome(VALUE_POLICIES.keys() - {name}, x, received).startswith("wrong")


def test_float64_may_be_rounded_to_float32():
    assert outcome(["narrow-64"], f64([0.1, 1e300]), f32([0.1, INF])) == "passed"
    assert outcome(["narrow-64"], f64([0.1]), f32([0.1001])) == "wrong-value"


@pytest.mark.parametrize(
    ("x", "received"),
    [
        (i64([2**31 - 1, 2**40]), i64([0, 0])),
        (i32([1, 2]), np.int16([1, 2])),
        (f32([1, 2]), f32([2, 1])),
        (f32([1]), f32([1.001])),
        (f32([NAN]), f32([0])),
        (f32([INF]), f32([-INF])),
        (f32([0]), f32([1e-7])),
        (f32([1, 2]), f32([[1, 2]])),
    ],
)
def test_no_policy_excuses_a_wrong_answer(x, received):
    assert outcome(VALUE_POLICIES, x, received).startswith("wrong")


def test_a_sum_may_be_accumulated_in_float16():
    x, total = f32([2048, 1, 1, 1, 1]), {"op": "SUM", "parameter": [0], "shape": ()}
    assert outcome([], x, f32(2048), **total) == "wrong-value"
    assert outcome(["float16"], x, f32(2048), **total) == "passed"
    assert outcome(["float16"], x, f32(2040), **total) == "wrong-value"


def test_a_policy_comes_from_the_settings_and_is_printed():
    searched = {"op": "PAD CONV_2D SOFTMAX LESS FLOOR DIV", "suite": "valid chain", "cases": 12}
    assert check("in_float16", "--dtype", "float32", "--no-shrink", op="PAD", cases=60).code == 1
    Path("opsieve.toml").write_text('value_policy = ["float16"]')
    ran = check("in_float16", "--dtype", "float32", **searched)
    assert (ran.code, ran.report["value_policy"]) == (0, ["float16"])
    assert "case(s) passed only under the value policy" in ran.text
    for text in (ran.text, *(Path("opsieve-out", name).read_text() for name in ("report.html", "summary.md"))):
        assert "value policy: float16" in text


def test_judge_counts_what_passed_only_under_the_policy():
    Path("case").mkdir()
    Path("case/model.tflite").write_bytes(padding(f32([-0.0]), 0, 0).model())
    np.save("case/input_0.npy", f32([-0.0]))
    f32([0]).tofile("case/output_0")
    assert opsieve("judge", "case").code == 1
    ran = opsieve("judge", "case", "--value-policy", "unsigned-zero")
    assert ran.code == 0 and "1 case(s) passed only under the value policy" in ran.text
