"""int4 and int2 data, and scales in blocks."""

import re

import numpy as np
import pytest

from opsieve import oracle, runtime
from opsieve.model import (
    Case,
    Graph,
    InvalidModelError,
    MalformedModelError,
    Quantization,
    Tensor,
    UnsupportedModelError,
    read,
    write,
)
from opsieve.model.dtypes import NUMPY_TYPES
from support.arithmetic import f32, one, scaled, undeclared
from support.weights import stored

from ..runtime.examples import single
from .official import Bindings

# The first element lies in the lowest bits, in two's complement.
PACKED = [
    ("int4", [1, -2], "e1"),
    ("int4", [-8, 7, -1], "780f"),
    ("int4", [[1, 2, 3], [4, 5, 6], [7, -8, -7]], "2143658709"),
    ("int4", -3, "0d"),
    ("int4", [], ""),
    ("int2", [1, -2, -1, 0], "39"),
    ("int2", [-1], "03"),
    ("int2", [[1, 1, 1], [-2, -2, -2], [-1, 0, 1]], "953a01"),
]
BLOCKS = Quantization((0.5, 0.25, 2.0, 3.0), (0,), block=2)
WEIGHTS = Tensor("int4", (2, 4), BLOCKS, bytes.fromhex("2143e5c7"), name="w")  # [[1, 2, 3, 4], [5, -2, 7, -4]]
X = f32([[1, 1, 1, 1]])


def holding(tensor):
    return Graph((tensor,), (), (), (0,))


def dense(weights):
    return single("FULLY_CONNECTED", [Tensor("float32", (1, 4)), weights], [Tensor("float32", (1, 2))])


@pytest.mark.parametrize(("dtype", "values", "data"), PACKED)
def test_the_bytes_of_packed_elements(dtype, values, data):
    array = np.array(values, int).astype(NUMPY_TYPES[dtype])
    assert Tensor.constant(array).data.hex() == data
    unpacked = Tensor(dtype, array.shape, data=bytes.fromhex(data)).array()
    assert (unpacked.dtype, unpacked.astype(int).tolist()) == (array.dtype, values)


@pytest.mark.parametrize(("dtype", "data", "values"), [("int4", b"\xf1", [1]), ("int2", b"\xf9", [1, -2])])
def test_spare_bits_are_ignored(dtype, data, values):
    assert Tensor(dtype, (len(values),), data=data).array().astype(int).tolist() == values


@pytest.mark.parametrize(("format", "dtype"), [("tflite", "int4"), ("circle", "int4"), ("tflite", "int2")])
def test_packed_data_is_written_as_it_is(format, dtype):
    official, tensor = Bindings(format), Tensor(dtype, (3,), data={"int4": b"\x78\x0f", "int2": b"\x39"}[dtype])
    model = official.unpack(write(holding(tensor), format))
    (theirs,) = model.subgraphs[0].tensors
    assert theirs.type == getattr(official["TensorType"], dtype.upper())
    assert bytes(model.buffers[theirs.buffer].data) == tensor.data
    assert read(official.pack(model)).tensors == (tensor,)


def test_only_tflite_has_int2():
    case = Case(holding(Tensor("int2", (1,), data=b"\1")), ((),))
    assert case.formats == ("tflite",)
    with pytest.raises(UnsupportedModelError, match="cannot write the int2 tensor"):
        case.model("circle")


@pytest.mark.parametrize(
    ("dtype", "needed", "length"),
    [("int4", 5, 4), ("int4", 5, 6), ("int4", 5, 9), ("int2", 3, 2), ("int2", 3, 5), ("int16", 18, 17)],
)
def test_data_of_the_wrong_length_is_malformed(dtype, needed, length):
    tensor = Tensor(dtype, (3, 3), scaled(1, 0), bytes(length))
    graph = single("DEQUANTIZE", [tensor], [undeclared()])
    cause = re.escape(f"is {dtype}[3, 3], {needed} bytes, but its buffer has {length}")
    for use in (tensor.array, lambda: oracle.judge(Case(graph, ((),))), lambda: read(write(graph))):
        with pytest.raises(MalformedModelError, match=cause):
            use()


def test_packed_data_must_be_constant():
    graph = single("DEQUANTIZE", [Tensor("int4", (2,), scaled(1, 0))], [undeclared()])
    with pytest.raises(UnsupportedModelError, match="tensor 0 is int4 and no constant"):
        runtime.Interpreter(write(graph))


@pytest.mark.parametrize(("scales", "zero_points"), [(3, 2), (2, 0), (0, 0)])
def test_zero_points_go_with_the_scales(scales, zero_points):
    case = one("DEQUANTIZE", stored([1, 2, 3], "int8", [1] * scales, [0] * zero_points), output=undeclared())
    with pytest.raises(MalformedModelError, match=f"tensor 0 has {scales} scales and {zero_points} zero points"):
        oracle.judge(case)


def test_the_bindings_read_our_blocks(official):
    graph = dense(WEIGHTS)
    model = official.unpack(write(graph, official.format))
    tensors = model.subgraphs[0].tensors
    used = tensors[1].quantization
    assert (used.detailsType, used.scale) == (official["QuantizationDetails"].BlockwiseQuantization, None)
    assert (used.details.blockSize, used.details.zeroPoints) == (2, -1)
    scales = tensors[used.details.scales]
    assert (scales.type, list(scales.shape)) == (official["TensorType"].FLOAT16, [2, 2])
    assert bytes(model.buffers[scales.buffer].data) == np.float16([0.5, 0.25, 2, 3]).tobytes()
    assert read(official.pack(model)).tensors == graph.tensors


def test_blocks_survive_a_round_trip(official):
    data = write(dense(WEIGHTS), official.format)
    assert write(read(data), official.format) == data


def their_blocks(official, **fields):
    """A model made with the bindings alone. Its scales come before its weights."""
    new, types = official.new, official["TensorType"]
    details = new("BlockwiseQuantization", **{"scales": 0, "zeroPoints": -1, "blockSize": 2, **fields})
    kind = official["QuantizationDetails"].BlockwiseQuantization
    used = new("QuantizationParameters", detailsType=kind, details=details)
    tensors = [
        new("Tensor", type=types.FLOAT16, shape=[2, 2], buffer=1),
        new("Tensor", type=types.INT4, shape=[2, 4], buffer=2, quantization=used, name="w"),
        new("Tensor", type=types.FLOAT32, shape=[1, 4]),
        new("Tensor", type=types.FLOAT32, shape=[1, 2]),
    ]
    code, operator = official["BuiltinOperator"].FULLY_CONNECTED, new("Operator", inputs=[2, 1], outputs=[3])
    buffers = [np.float16([0.5, 0.25, 2, 3]).tobytes(), WEIGHTS.data]
    return new(
        "Model",
        operatorCodes=[new("OperatorCode", deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[new("SubGraph", tensors=tensors, operators=[operator], inputs=[2], outputs=[3])],
        buffers=[new("Buffer"), *(new("Buffer", data=list(data)) for data in buffers)],
    )


def test_we_read_the_blocks_of_the_bindings(official):
    data = official.pack(their_blocks(official))
    assert read(data).tensors[1] == WEIGHTS
    assert oracle.run(data, [X])[0].tolist() == [[3 * 0.5 + 7 * 0.25, 3 * 2 + 3 * 3]]


@pytest.mark.parametrize("fields", [{"scales": 4}, {"scales": -1}, {"blockSize": 0}, {"blockSize": -2}])
def test_blocks_without_scales_or_a_size_are_malformed(official, fields):
    with pytest.raises(MalformedModelError, match="tensor 1 is quantized in blocks, but lacks"):
        read(official.pack(their_blocks(official, **fields)))


@pytest.mark.parametrize("fields", [{"zeroPoints": 0}, {"scales": 2}, {"blockSize": 0, "blockShape": [2, 2]}])
def test_blocks_of_another_kind_are_out_of_scope(fields):
    official = Bindings("tflite")
    with pytest.raises(UnsupportedModelError, match="tensor 1 is quantized in blocks of another kind"):
        runtime.Interpreter(official.pack(their_blocks(official, **fields)))


def test_sparse_scales_are_out_of_scope(official):
    model = their_blocks(official)
    model.subgraphs[0].tensors[0].sparsity, model.buffers[1].data = official.new("SparsityParameters"), [0, 60]
    assert read(official.pack(model)).tensors[1].unsupported_reason == "quantized in blocks of another kind"


def test_sharing_scales_cannot_make_a_small_file_fill_the_memory(official):
    model = their_blocks(official)
    tensors = model.subgraphs[0].tensors
    tensors[0].shape, model.buffers[1].data = [2**15], np.zeros(2**16, np.uint8)
    tensors += [tensors[1]] * 50
    with pytest.raises(MalformedModelError, match="overlap many times"):
        read(official.pack(model))


@pytest.mark.parametrize(("count", "block"), [(3, 2), (8, 2), (2, 3), (1, 8)])
def test_scales_that_do_not_fit_their_blocks_are_invalid(count, block):
    graph = dense(WEIGHTS._replace(quantization=Quantization((1.0,) * count, (0,), block=block)))
    cause = f"there are {count} scale(s) for the shape [2, 4], in blocks of {block}"
    verdict = oracle.judge(Case(graph, ((X,),)))
    assert (verdict.status, verdict.rule, verdict.detail) == ("invalid", "weights.scales", cause)
    for run in (oracle.run, runtime.run):
        with pytest.raises(InvalidModelError, match=re.escape(cause)):
            run(write(graph), [X])


@pytest.mark.parametrize(("scale", "zero_point"), [(0.1, 0), (1e5, 0), (1.0, 1)])
def test_blocks_are_not_written_with_other_values(scale, zero_point):
    weights = WEIGHTS._replace(quantization=Quantization((scale,) * 4, (zero_point,), block=2))
    with pytest.raises(UnsupportedModelError, match="tensor 1: blocks need scales that float16 holds exactly"):
        write(dense(weights))
