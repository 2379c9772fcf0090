"""A file that is read and written again keeps what the official bindings see in it."""

from dataclasses import replace

import numpy as np
import pytest

from opsieve.model import (
    Case,
    Graph,
    Model,
    Operator,
    Tensor,
    UnsupportedModelError,
    read,
    read_model,
    write,
    write_model,
)
from opsieve.model.encoding import Encoding
from opsieve.model.encoding_reader import read_encoding
from opsieve.model.graph import Quantization
from opsieve.model.reader import format_of
from opsieve.model.schema import schema
from opsieve.model.writer import _written, encode
from support.paths import OUTSIDE_DATA

from .official import Bindings

NETWORKS = sorted(OUTSIDE_DATA.glob("networks/*.tflite"))
SAMPLES = {"?": True, "f": 0.5, "b": 1, "B": 1, "i": -7, "I": 7, "q": -(2**40)}


def plain(value):
    if isinstance(value, list | np.ndarray):
        return [plain(each) for each in value]
    if hasattr(value, "__dict__"):
        return type(value).__name__, {name: plain(each) for name, each in vars(value).items()}
    return value


def operators(official, data):
    """With their codes in the place of an index."""
    model = official.unpack(data)
    for operator in (operator for graph in model.subgraphs for operator in graph.operators):
        code = model.operatorCodes[operator.opcodeIndex]
        operator.opcodeIndex = max(code.builtinCode, code.deprecatedBuiltinCode), code.customCode, code.version
        yield plain(operator)


def test_every_options_table_keeps_every_field(official):
    layouts = schema(official.format)
    for table, (union, tag) in layouts.unions.items():
        options, layout = official.new(table), layouts[table]
        for attribute, (name, field) in zip(vars(options), layout.fields.items(), strict=True):
            vector = [SAMPLES[layout.vectors[name]]] * 3 if name in layout.vectors else None
            setattr(options, attribute, vector or SAMPLES.get(field.code, "text"))
        model = official.sample()
        model.operatorCodes[0].deprecatedBuiltinCode = model.operatorCodes[0].builtinCode = 14  # it has no table
        operator, attribute = model.subgraphs[0].operators[0], "builtinOptions" + "2" * union.endswith("2")
        operator.builtinOptionsType, operator.builtinOptions = 0, None
        vars(operator).update({attribute: options, attribute + "Type": tag})
        data = official.pack(model)
        assert read_model(data).dropped == ()
        assert list(operators(official, write_model(read_model(data)))) == list(operators(official, data)), table


def test_floats_are_read_as_floats(official):
    operator = Operator("BUCKETIZE", (0,), (1,), {"boundaries": (0.5, -2.0)})
    data = write(Graph((Tensor("float32", (1,)), Tensor("int32", (1,))), (operator,), (0,), (1,)), official.format)
    assert list(official.unpack(data).subgraphs[0].operators[0].builtinOptions.boundaries) == [0.5, -2]
    assert read(data).operators[0].options == {"boundaries": (0.5, -2.0)}


def test_custom_operators_and_variables_are_kept(official):
    model = official.sample()
    model.operatorCodes[0] = official.new("OperatorCode", deprecatedBuiltinCode=32, builtinCode=32, customCode="a:b")
    model.subgraphs[0].tensors[2].isVariable = True
    operator = model.subgraphs[0].operators[0]
    operator.customOptions, operator.intermediates = [1, 2, 3], [1]
    data = write_model(read_model(official.pack(model)))
    assert list(operators(official, data)) == list(operators(official, official.pack(model)))
    assert official.unpack(data).subgraphs[0].tensors[2].isVariable


def test_custom_options_after_the_flatbuffer_are_kept(official):
    model = official.sample()
    operator = model.subgraphs[0].operators[0]
    operator.largeCustomOptionsOffset, operator.largeCustomOptionsSize = 2000, 3
    data = official.pack(model).ljust(2000, b"\0") + b"abc"
    assert read(write_model(read_model(data))).operators[0].custom_options == b"abc"


@pytest.mark.parametrize("path", NETWORKS, ids=lambda path: path.name)
def test_a_real_network_survives(path):
    data, model = path.read_bytes(), read_model(path.read_bytes())
    again, official = write_model(model), Bindings(format_of(data))
    assert (model.dropped, read_model(again)) == ((), model)
    assert list(operators(official, again)) == list(operators(official, data))


def test_an_option_is_not_lost_with_its_table():
    graph = Graph((Tensor("int8", (1,)),) * 2, (Operator("UNPACK", (0,), (1,), {"num": 1}, table=""),), (0,), (1,))
    with pytest.raises(UnsupportedModelError, match="needs its own options table to hold num"):
        write(graph)


def graph_for_every_encoding():
    quantization, one = Quantization.per_tensor(0.5, 1), np.int64([1])
    constants = map(Tensor.constant, (one, one, np.int32([]), np.int32(0)))
    tensors = (Tensor("int8", (3, 2), quantization), *constants, Tensor("int8", (1, 2), quantization))
    return Graph(tensors, (Operator("SLICE", (0, 1, 2), (5,), version=2),), (0,), (5,))


@pytest.mark.parametrize("encoding", [(), *([each] for each in Encoding)], ids=str)
def test_an_encoding_is_found_alone_and_changes_no_value(official, encoding):
    graph = graph_for_every_encoding()
    data = encode(graph, official.format, encoding)
    kept_for_circle = {Encoding.NEW_CODE_ONLY} if official.format == "circle" else set()
    assert read_encoding(data) == set(encoding) - kept_for_circle
    assert [tensor[:4] for tensor in read(data).tensors] == [tensor[:4] for tensor in graph.tensors]
    assert read(data).operators == graph.operators
    assert len(official.unpack(data).subgraphs[0].tensors) == len(graph.tensors)


def test_what_another_graph_writes_does_not_hide_an_empty_constant():
    first = Graph((Tensor("float32", (0,), data=b""),), (), (), (0,))
    second = Graph((Tensor("float32", (1,)),) * 2, (Operator("ABS", (1,), (0,)),), (1,), (0,))
    assert Encoding.NO_DATA_VECTOR in read_encoding(_written(Model((first, second)), [Encoding.NO_DATA_VECTOR]))


def test_a_case_writes_its_other_file_in_the_encoding_of_the_first():
    graph, encoding = graph_for_every_encoding(), {Encoding.SHARED_BUFFER, Encoding.NO_SIGNATURE}
    case = Case(graph, ((),), files={"tflite": encode(graph, "tflite", encoding)})
    assert read_encoding(case.model("circle")) == encoding


def test_a_case_with_another_graph_has_other_files():
    graph = graph_for_every_encoding()
    own = encode(graph, "tflite", [Encoding.METADATA])
    case = Case(graph, ((),), files={"tflite": own})
    assert replace(case, feeds=((), ())).model() == own
    assert read(replace(case, graph=graph._replace(name="other")).model()).name == "other"
    assert case.model() == own
