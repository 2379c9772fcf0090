"""What we write, as the official bindings and our own reader see it."""

from random import Random

import numpy as np
import pytest

from opsieve.model import (
    Graph,
    Model,
    Operator,
    Quantization,
    Tensor,
    UnsupportedModelError,
    read,
    read_model,
    write,
    write_model,
)
from opsieve.model.dtypes import DTYPES
from opsieve.model.encoding import Encoding
from opsieve.model.flatbuffer import Repeating
from opsieve.model.graph import Signature
from opsieve.model.writer import encode
from support.arithmetic import i32
from support.models import counting

from ..runtime.examples import CALLS, single

# As TensorFlow 2.22's converter has it.
WITHOUT_TABLE = {
    "BATCH_TO_SPACE_ND", "BROADCAST_TO", "DYNAMIC_UPDATE_SLICE", "GATHER_ND", "RESHAPE", "REVERSE_V2", "SLICE",
    "SPACE_TO_BATCH_ND", "TILE", "TRANSPOSE",
}  # fmt: skip


def camel(name):
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


@pytest.mark.parametrize("name", CALLS)
def test_every_operator_and_dtype(official, name):
    random = Random(name)
    for dtype in DTYPES:
        call = CALLS[name](random)
        graph, _ = call.build(name, call.data(random, dtype), lambda _: random.random() < 0.5)
        data = write(graph, official.format)
        model = official.unpack(data)
        (subgraph,), (code,), (ours,) = model.subgraphs, model.operatorCodes, graph.operators
        assert code.builtinCode == getattr(official["BuiltinOperator"], name)
        assert code.deprecatedBuiltinCode == min(code.builtinCode, 127)
        (theirs,) = subgraph.operators
        assert (tuple(theirs.inputs), tuple(theirs.outputs)) == (ours.inputs, ours.outputs)
        if name in WITHOUT_TABLE and not any(value is not None for value in ours.options.values()):
            assert (theirs.builtinOptionsType, theirs.builtinOptions) == (0, None)
        else:
            assert type(theirs.builtinOptions).__name__.upper() == name.replace("_", "") + "OPTIONST"
        for option, value in ours.options.items():
            assert value is None or np.array_equal(getattr(theirs.builtinOptions, camel(option)), value)
        for tensor, stored in zip(graph.tensors, subgraph.tensors, strict=True):
            assert stored.type == getattr(official["TensorType"], tensor.dtype.upper())
            assert tuple(stored.shape) == tensor.shape
            held = model.buffers[stored.buffer].data
            assert (None if held is None else bytes(held)) == tensor.data

        again = read(data)
        assert again._replace(operators=()) == graph._replace(operators=())
        assert again.operators[0].options.items() >= ours.options.items()
        assert read(official.pack(model)) == again


def test_the_header(official):
    data = write(single("SQUEEZE", [counting(1)]), official.format)
    model = official.unpack(data)
    assert (data[4:8], model.version) == {"tflite": (b"TFL3", 3), "circle": (b"CIR0", 0)}[official.format]
    assert model.buffers[0].data is None


def test_constants_are_aligned_to_16_bytes(official):
    constants = [np.full(size, 200 + size, np.uint8) for size in range(4, 40)]
    data = write(single("CONCATENATION", constants), official.format)
    assert {data.index(constant.tobytes()) % 16 for constant in constants} == {0}


@pytest.mark.parametrize("encoding", [(), (Encoding.OUTSIDE,), (Encoding.SHARED_BUFFER, Encoding.UNALIGNED)])
def test_repeating_data_is_written_as_its_bytes_are(encoding):
    def file(data):
        tensors = Tensor("uint8", (8,), data=data), Tensor("uint8", (1,), data=b"z")
        return encode(Graph(tensors, (), (), (0, 1)), "tflite", encoding)

    assert file(Repeating(b"abc", 8)) == file(b"abcabcab")
    assert [tensor.data for tensor in read(file(Repeating(b"abc", 8))).tensors] == [b"abcabcab", b"z"]


@pytest.mark.parametrize("name", ["", "a", "abcd", "abcde"])
def test_quantization(official, name):
    quantization = Quantization((0.5, 0.25), (-(2**40), 7), 1, (-1.0,), (2.0,))
    data = write(Graph((Tensor("int8", (3, 2), quantization, name=name),), (), (0,), (0,)), official.format)
    stored = official.unpack(data).subgraphs[0].tensors[0].quantization
    assert (list(stored.scale), list(stored.zeroPoint), stored.quantizedDimension) == ([0.5, 0.25], [-(2**40), 7], 1)
    assert (list(stored.min), list(stored.max)) == ([-1], [2])
    assert data.index(np.int64(quantization.zero_points).tobytes()) % 8 == 0
    assert read(data).tensors[0].quantization == quantization


def test_a_whole_model_survives(official):
    tensors = (Tensor("bool", (1, 2), signature=(-1, 2), name="größe"), Tensor("bool", (), has_rank=False))
    graph = Graph(tensors, (Operator("TILE", (0, -1), (1,), {}, 9),), (0,), (1,), "main")
    signature = Signature("serve", 1, (("x", 0),), (("y", 1),))
    model = Model((graph, graph._replace(name="other")), official.format, "note", (("key", b"\0\1"),), (signature,))
    data = write_model(model)
    assert read_model(data) == model == read_model(official.pack(official.unpack(data)))


@pytest.mark.parametrize(
    ("name", "inputs", "options", "version"),
    [
        ("STRIDED_SLICE", [counting(1)], {}, 1),
        ("STRIDED_SLICE", [counting(1, dtype="int8")], {}, 2),
        ("STRIDED_SLICE", [counting(1, 1, 1, 1, 1, dtype="int8")], {}, 4),
        ("STRIDED_SLICE", [counting(1)], {"new_axis_mask": 1}, 6),
        ("STRIDED_SLICE", [counting(1, dtype="uint32")], {"offset": True}, 8),
        ("SPLIT", [i32(0), counting(1)], {}, 1),
        ("SPLIT", [i32(0), counting(1, dtype="int16")], {}, 4),
        ("GATHER", [counting(1), np.int16([0])], {"batch_dims": 1}, 6),
        ("TRANSPOSE", [counting(*[1] * 9)], {}, 8),
        ("BROADCAST_TO", [counting(1)], {}, 2),
        ("SPACE_TO_BATCH_ND", [counting(1, 1, 1)], {}, 3),
        ("SPACE_TO_BATCH_ND", [counting(1, 1, 1, 1)], {}, 1),
    ],
)
def test_operator_versions(official, name, inputs, options, version):
    data = write(single(name, inputs, **options), official.format)
    assert official.unpack(data).operatorCodes[0].version == version


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (single("INSTANCE_NORM", [counting(1)]), "no builtin operator 'INSTANCE_NORM'"),
        (single("PAD", [counting(1)], axis=1), "no option 'axis'"),
        (single("PAD", [Tensor("mxfp4", (1,))]), "mxfp4"),
        (single("PAD", [Tensor("int8", (1,), unsupported_reason="sparse")]), "sparse"),
    ],
)
def test_what_tflite_cannot_hold_is_refused(graph, cause):
    with pytest.raises(UnsupportedModelError, match=cause):
        write(graph, "tflite")


@pytest.mark.parametrize(
    ("name", "option", "value", "due"),
    [
        ("CONV_2D", "padding", "SAME", "a value of type int8"),
        ("CONV_2D", "stride_w", 1.5, "a value of type int32"),
        ("GATHER", "axis", 2**31, "a value of type int32"),
        ("GATHER", "axis", np.array([0, 1]), "a value of type int32"),
        ("SOFTMAX", "beta", 1e39, "a value of type float32"),
        ("MEAN", "keep_dims", "false", "a value of type bool"),
        ("SQUEEZE", "squeeze_dims", 1, "a list of int32"),
        ("SQUEEZE", "squeeze_dims", ["1"], "a list of int32"),
        ("VAR_HANDLE", "shared_name", 1, "a string"),
    ],
)
def test_an_option_of_the_wrong_type_is_named(official, name, option, value, due):
    with pytest.raises(UnsupportedModelError) as error:
        write(single(name, [counting(1)], **{option: value}), official.format)
    assert str(error.value) == f"{name}'s option {option} is {value!r}, not {due}"
