"""Each rule refuses with its operator and its cause, whether the parameters are constant or fed."""

import re
import tracemalloc

import numpy as np
import pytest

from opsieve.model import (
    Graph,
    InputError,
    InvalidModelError,
    LimitError,
    Operator,
    Quantization,
    Tensor,
    UnsupportedModelError,
    write,
)
from opsieve.runtime import Interpreter, run
from support.arithmetic import i32, i64, undeclared
from support.models import counting

from .examples import evaluate, fed, single

V, M, IMAGE = counting(4), counting(2, 3), counting(1, 2, 4, 2)
Q = Quantization.per_tensor

RULES = [
    ("STRIDED_SLICE", [V, [0], [1], [0]], {}, "a stride is 0"),
    ("STRIDED_SLICE", [V, [0], [1, 1], [1]], {}, "end must have shape [1]"),
    ("STRIDED_SLICE", [V, 0, 1, 1], {}, "begin must be a vector"),
    ("STRIDED_SLICE", [V, [0], i64([1]), [1]], {}, "must have one type"),
    ("STRIDED_SLICE", [V, *[np.int8([1])] * 3], {}, "begin has type int8"),
    ("STRIDED_SLICE", [V, [0, 0], [1, 1], [1, 1]], {}, "2 entries index an input of rank 1"),
    ("STRIDED_SLICE", [V, [0, 0], [1, 1], [1, 1]], {"ellipsis_mask": 3}, "one ellipsis"),
    ("STRIDED_SLICE", [V, [4], [5], [1]], {"shrink_axis_mask": 1}, "index 4 is outside"),
    ("STRIDED_SLICE", [V, [-5], [5], [1]], {"shrink_axis_mask": 1}, "index -5 is outside"),
    ("STRIDED_SLICE", [V, [1], [0], [-1]], {"shrink_axis_mask": 1}, "positive stride"),
    ("STRIDED_SLICE", [V, [0], [1]], {}, "takes 4 input(s), but has 3"),
    ("STRIDED_SLICE", [V, [0], None, [1]], {}, "end is left out"),
    ("PAD", [V, [[0, -1]]], {}, "at least 0"),
    ("PAD", [M, [[0, 1]]], {}, "shape [2, 2]"),
    ("PADV2", [V, [[0, 1]], counting(2)], {}, "one element"),
    ("PADV2", [V, [[0, 1]], 0], {}, "data input 1 has type int32"),
    ("MIRROR_PAD", [V, [[0, 4]]], {"mode": 0}, "too wide to REFLECT"),
    ("MIRROR_PAD", [counting(0), [[0, 0]]], {"mode": 0}, "too wide to REFLECT"),
    ("MIRROR_PAD", [V, [[5, 0]]], {"mode": 1}, "too wide to SYMMETRIC"),
    ("MIRROR_PAD", [V, [[0, 0]]], {"mode": 2}, "mode 2"),
    ("UNPACK", [M], {"num": 1}, "num is 1, but axis 0 has size 2"),
    ("UNPACK", [M], {"num": 1, "axis": -3}, "axis -3 is outside"),
    ("SLICE", [V, [-1], [1]], {}, "begin must be at least 0"),
    ("SLICE", [V, [0], [-2]], {}, "size must be at least -1"),
    ("SLICE", [V, [2], [3]], {}, "overruns"),
    ("SLICE", [V, [5], [-1]], {}, "overruns"),
    ("SLICE", [V, i64([0]), [1]], {}, "must have one type"),
    ("PACK", [V, V], {"values_count": 3}, "values_count is 3"),
    ("PACK", [V, M], {"values_count": 2}, "input 1 has shape [2, 3]"),
    ("PACK", [V], {"values_count": 1, "axis": 2}, "axis 2 is outside"),
    ("SPLIT", [0, V], {"num_splits": 3}, "does not divide"),
    ("SPLIT", [0, V], {"num_splits": 0}, "at least 1"),
    ("SPLIT", [[0, 0], V], {"num_splits": 2}, "one element"),
    ("SPLIT", [i64(0), V], {"num_splits": 2}, "axis has type int64"),
    ("SPLIT_V", [V, [-1, -1], 0], {"num_splits": 2}, "-1 more than once"),
    ("SPLIT_V", [V, [1, 2], 0], {"num_splits": 2}, "add up to 3"),
    ("SPLIT_V", [V, [5, -1], 0], {"num_splits": 2}, "add up to 5"),
    ("SPLIT_V", [V, [6, -2], 0], {"num_splits": 2}, "at least -1"),
    ("CONCATENATION", [counting(), counting()], {}, "scalars"),
    ("CONCATENATION", [V, V], {"fused_activation_function": 1}, "fused activation"),
    ("CONCATENATION", [M, counting(0, 2)], {}, "does not join"),
    ("CONCATENATION", [M, counting(2)], {"axis": 1}, "does not join"),
    ("GATHER", [V, [4]], {}, "index 4 is outside"),
    ("GATHER", [V, [-1]], {}, "index -1 is outside"),
    ("GATHER", [M, [[0], [0]]], {"batch_dims": 1}, "batch_dims 1"),
    ("GATHER", [M, [[0]]], {"axis": 1, "batch_dims": 1}, "batch sizes"),
    ("GATHER_ND", [M, [[0, 3]]], {}, "index 3 is outside"),
    ("GATHER_ND", [V, [[0, 0]]], {}, "2 coordinates"),
    ("GATHER_ND", [V, 0], {}, "scalar"),
    ("GATHER_ND", [counting(2, 0), [[0]]], {}, "empty input"),
    ("TRANSPOSE", [M, [0, -2]], {}, "twice"),
    ("TRANSPOSE", [M, [0, 2]], {}, "entry 2 is outside"),
    ("REVERSE_V2", [M, [1, -1]], {}, "twice"),
    ("TILE", [V, [-1]], {}, "at least 0"),
    ("RESHAPE", [V, [-1, -1]], {}, "one -1"),
    ("RESHAPE", [V, [-2, -2]], {}, "no other negative"),
    ("RESHAPE", [V, [3, -1]], {}, "do not fit"),
    ("RESHAPE", [V, [0, -1]], {}, "do not fit"),
    ("RESHAPE", [V], {}, "neither"),
    ("SQUEEZE", [M], {"squeeze_dims": (0,)}, "size 2, not 1"),
    ("EXPAND_DIMS", [V, -3], {}, "axis -3 is outside"),
    ("BROADCAST_TO", [V, [2, 3]], {}, "cannot be broadcast"),
    ("BROADCAST_TO", [counting(1, 4), [4]], {}, "cannot be broadcast"),
    ("SPACE_TO_BATCH_ND", [IMAGE, [2, 3], [[0, 0], [0, 1]]], {}, "does not divide"),
    ("SPACE_TO_BATCH_ND", [IMAGE, [0], [[0, 0]]], {}, "at least 1"),
    ("SPACE_TO_BATCH_ND", [V, [1], [[0, 0]]], {}, "does not fit rank 1"),
    ("BATCH_TO_SPACE_ND", [IMAGE, [2], [[0, 0]]], {}, "batch size 1"),
    ("BATCH_TO_SPACE_ND", [IMAGE, [1], [[2, 1]]], {}, "exceed"),
    ("SPACE_TO_DEPTH", [IMAGE], {"block_size": 4}, "height 2"),
    ("SPACE_TO_DEPTH", [M], {"block_size": 1}, "rank 4"),
    ("DEPTH_TO_SPACE", [IMAGE], {"block_size": 2}, "depth 2"),
    ("DEPTH_TO_SPACE", [IMAGE], {"block_size": 0}, "at least 1"),
    ("DYNAMIC_UPDATE_SLICE", [V, counting(5), [0]], {}, "does not fit"),
    ("DYNAMIC_UPDATE_SLICE", [V, V, [0, 0]], {}, "shape [1]"),
]


@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize(("name", "inputs", "options", "cause"), RULES, ids=[f"{r[0]}-{r[3]}" for r in RULES])
def test_rule(name, inputs, options, cause, constant):
    arrays = [i32(x) if isinstance(x, list | int) else x for x in inputs]
    operands = arrays if constant else [None if x is None else fed(x) for x in arrays]
    model = write(single(name, operands, [undeclared()] * options.get("num_splits", 1), **options))
    with pytest.raises(InvalidModelError, match=rf"^operator 0 \({name}\): .*{re.escape(cause)}"):
        Interpreter(model) if constant else run(model, [x for x in arrays if x is not None])


@pytest.mark.parametrize(
    ("outputs", "cause"),
    [
        ([], "gives 1 output"),
        ([Tensor("int32", (4,))], "output 0 has type int32"),
        ([Tensor("float32", (5,))], "declared as"),
        ([Tensor("float32", ())], "declared as"),
    ],
)
def test_declared_outputs(outputs, cause):
    with pytest.raises(InvalidModelError, match=cause):
        evaluate(single("SQUEEZE", [V], outputs))


@pytest.mark.parametrize(
    ("name", "dtype", "source", "target", "cause"),
    [
        ("SQUEEZE", "uint8", Q(1, 0), Q(2, 0), "same quantization"),
        ("SQUEEZE", "int8", Q(1, 0), None, "same quantization"),
        ("CONCATENATION", "int8", Q(1, 0), Q(1, 1), "same quantization"),
        ("CONCATENATION", "uint8", None, Q(1, 1), "one scale"),
        ("CONCATENATION", "uint8", Q(1, 0), Q(0, 0), "scale 0"),
        ("CONCATENATION", "uint8", Q(1e30, 0), Q(1e-30, 0), "overflows"),
        ("PAD", "int8", Q(1, 128), Q(1, 128), "zero point 128"),
    ],
)
def test_quantization(name, dtype, source, target, cause):
    inputs = [Tensor.constant(V.astype(dtype), source), *([i32([[1, 1]])] if name == "PAD" else [])]
    with pytest.raises(InvalidModelError, match=cause):
        evaluate(single(name, inputs, [undeclared(dtype, quantization=target)]))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_quantization_on_other_types_is_ignored(dtype):
    model = single("SQUEEZE", [Tensor.constant(V.astype(dtype), Q(1, 0))], [undeclared(dtype, quantization=Q(2, 0))])
    assert evaluate(model)[0].tolist() == V.tolist()


def test_operators_out_of_scope_are_all_named():
    operators = (Operator("WHERE", (0,), (1,)), Operator("SQUEEZE", (1,), (2,)), Operator("RANK", (2,), (3,)))
    with pytest.raises(UnsupportedModelError, match=r"out of scope: RANK, WHERE$"):
        Interpreter(write(Graph((fed(V),) * 4, operators, (0,), (3,))))


@pytest.mark.parametrize("inputs", [[], [V, V], [M], [V.astype("float64")], [V.tolist()], V, None])
def test_inputs_that_do_not_fit(inputs):
    with pytest.raises(InputError):
        run(write(single("SQUEEZE", [fed(V)])), inputs)


def gigabytes(count):
    tensors = (Tensor.constant(V), Tensor.constant(i32([2**26])), *[undeclared()] * count)
    outputs = tuple(range(2, 2 + count))
    return Graph(tensors, tuple(Operator("TILE", (0, 1), (i,)) for i in outputs), (), outputs)


def huge_parameter():
    tensors = (*map(Tensor.constant, (i32([1]), i32([2**27]), V)), undeclared("int32"), undeclared())
    return Graph(tensors, (Operator("TILE", (0, 1), (3,)), Operator("GATHER", (2, 3), (4,))), (), (4,))


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (single("PAD", [V, i64([[2**63 - 1, 2**63 - 1]])]), r"\(PAD\): output 0 has shape"),
        (single("TILE", [M, i32([0, 2**31 - 1])]), r"\(TILE\): output 0 has shape"),
        (single("EXPAND_DIMS", [counting(*[1] * 16), i32(0)]), "rank 17"),
        (gigabytes(5), "the arena would take"),
        (gigabytes(1)._replace(outputs=(2,) * 5), "the outputs would take"),
        (huge_parameter(), "computing parameters"),
    ],
)
def test_limits_apply_before_allocation(graph, cause):
    model = write(graph)
    tracemalloc.start()
    try:
        with pytest.raises(LimitError, match=cause):
            run(model, [])
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()
