"""Models as converters write them: hybrid, packed and block-wise weights, and operators that only Circle has."""

from pathlib import Path

import numpy as np
import pytest

from opsieve import runtime
from opsieve.model import Graph, Operator, Quantization, Tensor, write
from support.commands import opsieve
from support.networks import BACKEND, Network, save
from support.paths import OUTSIDE_DATA

pytestmark = pytest.mark.usefixtures("inline")

CONVERTED = [path for path in sorted(OUTSIDE_DATA.glob("converted/*")) if path.name != "lstm"]
PACKED = ["int4", "int2", "blocks"]
OFF_BY = """
import numpy as np
from opsieve import runtime

def steps(count):
    def run(model, inputs):
        outputs = runtime.run(model, inputs)
        return [np.int8(np.minimum(np.int16(y) + count, 127)) if y.dtype == "int8" else y for y in outputs]
    return run

one, three = steps(1), steps(3)
"""


def checkers(ran):
    return {item["checked_by"] for item in ran.report["items"] if item["layer"] is not None}


def two_layers(form):
    network = Network(2, 64)
    network.dense(network.layer("GELU", network.dense(0, form)), form)
    return network


@pytest.mark.parametrize("folder", CONVERTED, ids=lambda path: path.name)
def test_converted_models_run_and_the_oracle_judges_every_layer(folder):
    (output,) = runtime.run((folder / "model.tflite").read_bytes(), [np.load(folder / "input_0.npy")])
    np.testing.assert_allclose(output, np.load(folder / "expected_0.npy"), atol=2 if output.dtype == "int8" else 0.01)
    ran = opsieve("audit", folder / "model.tflite", "-b", "litert", "-b", "runtime")
    assert (ran.code, checkers(ran)) == (0, {"oracle"})


@pytest.mark.parametrize("form", PACKED)
def test_the_oracle_judges_packed_weights(form):
    ran = opsieve("audit", two_layers(form).save(), "-b", "litert", "-b", "runtime")
    assert (ran.code, checkers(ran)) == (0, {"oracle"})


@pytest.mark.parametrize(
    ("form", "fault", "ops"),
    [*((form, "hybrid", "FULLY_CONNECTED") for form in PACKED), ("blocks", "fusion", "FULLY_CONNECTED+TANH")],
)
def test_a_finding_holds_none_of_the_packed_weights(monkeypatch, form, fault, ops):
    monkeypatch.setenv("FAULT", fault)
    network = Network(2, 64)
    network.layer("NEG", network.layer("TANH", network.dense(0, form)))
    ran = opsieve("audit", network.save(), "-b", BACKEND)
    assert (ran.code, [finding["op"] for finding in ran.findings], ran.report["warnings"]) == (1, [ops], [])
    stored = b"".join(file.read_bytes() for file in Path("opsieve-out").rglob("*") if file.is_file())
    assert b"secret" not in stored and network.tensors[1].data[:8] not in stored


def test_a_circle_only_layer_is_judged_and_never_passes_on_a_tflite_backend():
    network = Network(2, 4, 8)
    network.layer("RMS_NORM", 0, network.add(Tensor.constant(np.ones(8, "float32"))), epsilon=1e-5)
    Path("mine.circle").write_bytes(write(network.graph, "circle"))
    Path("mine.py").write_text("from opsieve.oracle import run")
    ran = opsieve("audit", "mine.circle", "-b", "py+circle:mine.py:run")
    assert (ran.code, checkers(ran)) == (0, {"oracle"})
    ran = opsieve("audit", "mine.circle", "-b", "litert")
    assert ran.code == 2 and "cannot write it as a tflite file" in ran.text


def test_the_mean_of_centred_data_is_judged():
    network = Network(4, 32)
    axis = network.add(Tensor.constant(np.int32([1])))
    centred = network.layer("SUB", 0, network.layer("MEAN", 0, axis, shape=(4, 1), keep_dims=True))
    network.layer("ADD", 0, network.layer("MEAN", centred, axis, shape=(4, 1), keep_dims=True))
    ran = opsieve("audit", network.save(), "-b", "litert")
    assert (ran.code, checkers(ran)) == (0, {"oracle"})


def test_a_range_with_fed_ends_gets_valid_ones():
    scalar = Tensor("int32", ())
    tensors = scalar, scalar, scalar, Tensor("int32", (1,), signature=(-1,))
    ran = opsieve("audit", save(Graph(tensors, (Operator("RANGE", (0, 1, 2), (3,)),), (0, 1, 2), (3,))), "-b", "litert")
    assert (ran.code, checkers(ran)) == (0, {"oracle"})


@pytest.mark.parametrize(
    ("name", "policy", "code"), [("one", "finite", 1), ("one", "one-step", 0), ("three", "one-step", 1)]
)
def test_one_step_widens_the_layers_and_the_whole(name, policy, code):
    tensors = Tensor("float32", (256,)), Tensor("int8", (256,), Quantization.per_tensor(0.01, 0))
    Path("mine.py").write_text(OFF_BY)
    model = save(Graph(tensors, (Operator("QUANTIZE", (0,), (1,)),), (0,), (1,)))
    ran = opsieve("audit", model, "-b", f"py:mine.py:{name}", "--value-policy", policy)
    assert ran.code == code
    assert code or ran.report["items"][0]["checked_by"] == "runtime"


def test_block_wise_weights_that_are_too_large_for_the_oracle_are_sampled():
    network = Network(1, 2912)
    network.dense(0, "blocks")
    ran = opsieve("audit", network.save(), "-b", "litert")
    assert (ran.code, checkers(ran)) == (0, {"oracle (sample) and runtime"})
