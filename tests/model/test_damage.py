"""Each kind of damage is a `ModelError` that names it."""

from collections import Counter

import pytest

from opsieve.model import LimitError, MalformedModelError, read
from opsieve.model.flatbuffer import Builder
from opsieve.model.schema import schema
from opsieve.model.wiring import check_runnable

from . import fuzz


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"just some text", "not a TFLite or Circle model"),
        (b"\xff\xff\xff\x7fTFL3", "points outside"),
        ("model.tflite", "not a str"),
    ],
)
def test_not_a_model(data, cause):
    with pytest.raises(MalformedModelError, match=cause):
        read(data)


def test_truncation_at_every_length(official):
    data = official.pack(official.sample())
    for length in range(len(data) - 3):  # the last bytes may be padding
        with pytest.raises(MalformedModelError):
            read(data[:length])


PARTS = {
    "model": lambda model: model,
    "graph": lambda model: model.subgraphs[0],
    "operator": lambda model: model.subgraphs[0].operators[0],
    "input": lambda model: model.subgraphs[0].tensors[0],
    "constant": lambda model: model.subgraphs[0].tensors[1],
    "output": lambda model: model.subgraphs[0].tensors[2],
    "quantization": lambda model: model.subgraphs[0].tensors[0].quantization,
    "buffer": lambda model: model.buffers[1],
}


@pytest.mark.parametrize(
    ("part", "fields", "error", "cause"),
    [
        ("model", {"subgraphs": []}, MalformedModelError, "no subgraph"),
        ("graph", {"inputs": [3]}, MalformedModelError, "input list names tensor 3"),
        ("graph", {"inputs": [0, 0]}, MalformedModelError, "names a tensor twice"),
        ("graph", {"outputs": [-1]}, MalformedModelError, "output list names tensor -1"),
        ("graph", {"inputs": []}, MalformedModelError, "neither fed, constant nor computed"),
        ("operator", {"opcodeIndex": 1}, MalformedModelError, "operator code 1 is out of range"),
        ("operator", {"inputs": [0, -2]}, MalformedModelError, "names tensor -2"),
        ("operator", {"inputs": [2, 1]}, MalformedModelError, "cycle"),
        ("operator", {"outputs": [2, 2]}, MalformedModelError, "tensor 2 is written twice"),
        ("operator", {"outputs": [0]}, MalformedModelError, "tensor 0 is written twice"),
        ("operator", {"outputs": [1]}, MalformedModelError, "tensor 1 is written twice"),
        ("constant", {"buffer": 2}, MalformedModelError, "buffer 2 is out of range"),
        ("constant", {"shape": [3]}, MalformedModelError, "6 bytes, but its buffer has 4"),
        ("output", {"shape": [-2]}, MalformedModelError, "negative size"),
        ("input", {"shapeSignature": [-1]}, MalformedModelError, "shape_signature"),
        ("quantization", {"zeroPoint": [1, 2]}, MalformedModelError, "1 scales and 2 zero points"),
        ("buffer", {"data": None, "offset": 8, "size": 2**63}, MalformedModelError, "past the end"),
        ("output", {"shape": [1] * 17}, LimitError, "rank 17"),
        ("output", {"shape": [2**31 - 1] * 2}, LimitError, "limits for one tensor"),
        ("output", {"shape": [0, 2**31 - 1]}, LimitError, "limits for one tensor"),
    ],
)
def test_damaged_field(official, part, fields, error, cause):
    model = official.sample()
    for name, value in fields.items():
        setattr(PARTS[part](model), name, value)
    with pytest.raises(error, match=cause):
        check_runnable(read(official.pack(model)))


@pytest.mark.parametrize(("graphs", "name"), [(300, ""), (1, "n" * 10_000)])
def test_a_small_file_cannot_ask_for_much_work_by_aliasing(graphs, name):
    tables, out = schema("tflite"), Builder()
    tensor = out.table(tables["Tensor"], name=out.string(name))
    graph = out.table(tables["SubGraph"], tensors=out.tables([tensor] * 300))
    with pytest.raises(MalformedModelError, match="overlap"):
        read(out.finish(out.table(tables["Model"], subgraphs=out.tables([graph] * graphs)), b"TFL3"))


def test_fuzzing_raises_only_model_errors():
    with fuzz.strict():
        outcomes = Counter(fuzz.trial(seed)[0] for seed in range(3000))
    # The damage must reach every stage, and some files must get through them all.
    assert outcomes.keys() >= {"MalformedModelError", "UnsupportedModelError", "InvalidModelError", "LimitError", "ran"}
