"""Files made by the official bindings, with the habits of real writers."""

import pytest

from opsieve.model import Graph, Operator, Quantization, Tensor, UnsupportedModelError, read, read_model
from opsieve.model.wiring import check_runnable

from .official import Bindings

Q = Quantization.per_tensor(0.5, -3)
SAMPLE = Graph(
    (
        Tensor("int8", (2, 3), Q, signature=(-1, 3), name="x"),
        Tensor("int16", (2,), data=bytes([2, 0, 1, 0]), name="at"),
        Tensor("int8", (2, 2), Q, name="y"),
    ),
    (Operator("GATHER", (0, 1), (2,), {"axis": -1, "batch_dims": 0}, 6),),
    (0,),
    (2,),
    "main",
)


@pytest.mark.parametrize("container", [bytes, bytearray, memoryview])
def test_the_sample(official, container):
    model = read_model(container(official.pack(official.sample())))
    assert (model.graphs, model.format, model.dropped) == ((SAMPLE,), official.format, ())


@pytest.mark.parametrize(
    ("format", "old", "new", "name"),
    [
        *[
            (format, *row)
            for format in ("tflite", "circle")
            for row in [(34, 0, "PAD"), (0, 34, "PAD"), (127, 130, "BROADCAST_TO"), (127, 9999, "UNKNOWN:9999")]
        ],
        ("circle", -2, -2, "INSTANCE_NORM"),
        ("circle", -2, 0, "INSTANCE_NORM"),  # Circle 0.3 has only the byte
        ("circle", 0, -6, "RMS_NORM"),
        ("tflite", -2, -2, "UNKNOWN:-2"),
        ("tflite", 32, 32, "CUSTOM:Mine"),
    ],
)
def test_operator_codes(format, old, new, name):
    official = Bindings(format)
    model = official.sample()
    model.operatorCodes = [official.new("OperatorCode", deprecatedBuiltinCode=old, builtinCode=new, customCode="Mine")]
    assert read(official.pack(model)).operators[0].name == name


def test_a_buffer_outside_the_flatbuffer(official):
    model = official.sample()
    model.buffers[1] = official.new("Buffer", offset=4096, size=4)
    assert read(official.pack(model).ljust(4096, b"\0") + bytes([2, 0, 1, 0])) == SAMPLE


def test_missing_options_are_defaults(official):
    model = official.sample()
    model.subgraphs[0].operators[0] = official.new("Operator", inputs=[0, 1], outputs=[2])
    assert read(official.pack(model)).operators[0].options == {"axis": 0, "batch_dims": 0}


def first_tensors(official, **fields):
    model = official.sample()
    model.buffers.append(official.new("Buffer"))
    model.subgraphs[0].tensors[:2] = [official.new("Tensor", **fields)] * 2
    return read(official.pack(model)).tensors[:2]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, Tensor("float32", (), has_rank=False)),
        ({"hasRank": True}, Tensor("float32", ())),
        ({"shape": [-1, 2]}, Tensor("float32", (1, 2), signature=(-1, 2))),
        ({"shape": [1], "buffer": 2}, Tensor("float32", (1,))),
        ({"shape": [1], "buffer": 1, "type": 9}, Tensor("int8", (1,), data=b"\2")),
    ],
)
def test_declarations(official, fields, expected):
    assert first_tensors(official, **fields)[1] == expected


def test_an_empty_tensor_is_constant_unless_it_is_fed(official):
    assert [tensor.data for tensor in first_tensors(official, shape=[0])] == [None, b""]


def test_quantization_without_a_scale_is_none(official):
    parameters = official.new("QuantizationParameters", zeroPoint=[0])
    assert first_tensors(official, quantization=parameters)[0].quantization is None


@pytest.mark.parametrize(
    ("format", "field", "value", "kind"),
    [
        ("tflite", "externalBuffer", 1, "externally stored"),
        ("circle", "compressionType", 1, "compressed"),
        ("tflite", "type", 5, "string"),
        ("tflite", "type", 99, "type 99"),
        ("circle", "type", -1, "uint4"),
    ],
)
def test_tensors_out_of_scope_are_read_but_not_run(format, field, value, kind):
    official = Bindings(format)
    model = official.sample()
    setattr(model.subgraphs[0].tensors[0], field, value)
    graph = read(official.pack(model))
    with pytest.raises(UnsupportedModelError, match=f"tensor 0 is {kind}"):
        check_runnable(graph)
