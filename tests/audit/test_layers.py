"""The layers of a model, each alone; and large and long models."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.audit.groups import MAX_RUN, groups
from opsieve.conformance.audit.resources import with_raised_limits
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.cases import load_case
from opsieve.model import Graph, Model, Operator, Tensor, write
from opsieve.oracle.registry import MOVEMENT
from support.commands import opsieve

pytestmark = pytest.mark.usefixtures("inline")

WEIGHTS = np.random.default_rng(0).normal(size=(2, 6, 6)).astype(np.float32)
BACKENDS = """
import numpy as np
from opsieve import oracle
from opsieve.model import read

def wrong_if(shows):
    def run(model, inputs):
        graph, outputs = read(model), oracle.run(model, inputs)
        return [y + np.ones_like(y) for y in outputs] if shows(graph, inputs) else outputs
    return run

def is_dense(graph):
    return [operator.name for operator in graph.operators] == ["FULLY_CONNECTED"]

def weights(graph):
    return graph.tensors[graph.operators[0].inputs[1]].array()

def logs(graph, inputs):
    with open("log", "a") as log:
        print(*(operator.name for operator in graph.operators), *(x.min() >= 0 for x in inputs), file=log)

wrong_relu = wrong_if(lambda graph, xs: is_dense(graph) and graph.operators[0].options["fused_activation_function"])
dislikes_a_weight = wrong_if(lambda graph, xs: is_dense(graph) and (abs(weights(graph) - 0.12573022) < 1e-7).any())
logging = wrong_if(logs)

def greedy(model, inputs):
    held = [np.ones(2**24) for _ in range(8)]
    while held:
        pass
"""


def backend(name):
    Path("mine.py").write_text(BACKENDS)
    return f"py:mine.py:{name}"


def save(tensors, operators, inputs=(0,)):
    Path("mine.tflite").write_bytes(write(Graph(tuple(tensors), tuple(operators), inputs, (len(tensors) - 1,))))
    return "mine.tflite"


def network():
    """Two dense layers, of which the first has a RELU; then SOFTMAX and RESHAPE."""
    row, constants = Tensor("float32", (1, 6)), map(Tensor.constant, (*WEIGHTS, np.int32([6])))
    operators = (
        Operator("FULLY_CONNECTED", (0, 1, -1), (4,), {"fused_activation_function": 1}),
        Operator("FULLY_CONNECTED", (4, 2, -1), (5,)),
        Operator("SOFTMAX", (5,), (6,), {"beta": 1.0}),
        Operator("RESHAPE", (6, 3), (7,)),
    )
    return save((row, *constants, row, row, row, Tensor("float32", (6,))), operators)


def test_op_narrows_the_layers_that_are_checked_alone_but_the_whole_model_still_runs():
    ran = opsieve("audit", network(), "-b", "runtime", "--op", "movement")
    assert [item["name"] for item in ran.report["items"]] == ["whole model", "operator 3 (RESHAPE)"]
    assert "--op leaves 3 layer(s) to the check of the whole model" in ran.text


def test_a_settings_file_does_not_narrow_an_audit():
    Path("opsieve.toml").write_text('ops = ["SOFTMAX"]')
    names = [item["name"] for item in opsieve("audit", network(), "-b", "runtime").report["items"]]
    assert names[1] == "operator 0 (FULLY_CONNECTED)" and names[3:] == ["operator 2 (SOFTMAX)", "operator 3 (RESHAPE)"]


def test_each_layer_gets_the_activations_that_reach_it():
    np.save("x.npy", -np.ones((1, 6), np.float32))
    opsieve("audit", network(), "-b", backend("logging"), "--op", "FULLY_CONNECTED", "--input", "x.npy")
    assert Path("log").read_text().splitlines()[:2] == ["FULLY_CONNECTED False", "FULLY_CONNECTED True"]


def test_a_faulty_layer_is_named_and_shrunk_without_its_weights():
    ran = opsieve("audit", network(), "-b", backend("wrong_relu"))
    (finding,) = ran.findings
    assert (ran.code, finding["where"], finding["trigger"]) == (1, "operator 0 (FULLY_CONNECTED)", ["activation"])
    folder = Path("opsieve-out", finding["case"])
    assert all(tensor.size == 1 for tensor in load_case(folder).case.graph.tensors)
    stored = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert not any(weight.tobytes() in stored for weight in WEIGHTS.flat)
    assert "your weights" not in ran.text


def test_a_failure_that_needs_the_weights_comes_with_a_warning():
    ran = opsieve("audit", network(), "-b", backend("dislikes_a_weight"))
    assert ran.code == 1 and "may hold some of your weights" in ran.text


def test_a_layer_on_which_any_result_would_pass_is_not_counted_as_checked():
    np.save("x.npy", -np.ones(4, np.float32))
    model = save([Tensor("float32", (4,))] * 3, (Operator("SQRT", (0,), (1,)), Operator("NEG", (0,), (2,))))
    ran = opsieve("audit", model, "-b", "runtime", "--input", "x.npy")
    assert [item["checked_by"] for item in ran.report["items"][1:]] == ["whole model", "oracle"]


@pytest.mark.parametrize("known", [False, True])
def test_an_audit_fails_even_if_the_bug_is_known(known):
    Path("opsieve-profile.toml").write_text('[[known]]\nop = "FULLY_CONNECTED"\ntrigger = "activation"' * known)
    ran = opsieve("audit", network(), "-b", backend("wrong_relu"))
    assert (ran.code, [finding["known"] for finding in ran.findings]) == (1, [known])


@pytest.mark.parametrize(("name", "code"), [("right", 0), ("all_ones", 1)])
def test_a_layer_that_is_too_large_for_the_oracle_is_checked_on_a_sample(name, code):
    image = Tensor("float32", (1, 2100, 2000, 2))
    Path("large.py").write_text("right = lambda model, xs: [-xs[0]]\nall_ones = lambda model, xs: [xs[0] * 0 + 1]")
    ran = opsieve("audit", save([image] * 2, [Operator("NEG", (0,), (1,))]), "-b", f"py:large.py:{name}")
    assert (ran.code, ran.report["items"][1]["checked_by"]) == (code, "oracle (sample) and runtime")


def long_run(count):
    operators = [Operator("REVERSE_V2", (i + 1, 0), (i + 2,)) for i in range(count)]
    return [Tensor.constant(np.int32([0])), *[Tensor("float32", (3,))] * (count + 1)], operators


def test_a_long_run_is_cut_into_stretches_that_hold_every_two_neighbours():
    tensors, operators = long_run(100)
    found = groups(Graph(tuple(tensors), tuple(operators), (1,), (101,)), MOVEMENT)
    assert max(map(len, found)) == MAX_RUN
    assert all(any({i, i + 1} <= {*group} for group in found) for i in range(99))


def test_parts_that_are_alike_are_run_once_and_all_are_listed():
    ran = opsieve("audit", save(*long_run(1 + 3 * (MAX_RUN - 1)), inputs=(1,)), "-b", "runtime")
    assert (ran.outcomes, ran.report["cases"]) == (["passed"] * (5 + 3 * (MAX_RUN - 1)), 3)


def embedding(rows):
    table = Tensor.constant(np.zeros((rows, 1024), np.float32))
    return (Tensor("int32", (3,)), table, Tensor("float32", (3, 1024))), (Operator("GATHER", (1, 0), (2,)),)


@pytest.mark.parametrize(("rows", "memory", "timeout"), [(100, 2048, 10), (2**14, 2048 + 256, 12)])
def test_the_limits_of_a_worker_grow_with_the_model(rows, memory, timeout):
    settings = with_raised_limits(Settings(), Model((Graph(*embedding(rows), (0,), (2,)),)))
    assert (settings.memory, settings.timeout) == (memory, timeout)


def test_a_large_model_is_loaded_once_for_all_its_feeds():
    ran = opsieve("audit", save(*embedding(2**14)), "-b", "litert")
    assert (ran.outcomes, ran.report["cases"]) == (["passed"] * 2, 2)


@pytest.mark.usefixtures("sandboxed")
def test_a_large_part_that_meets_our_own_limit_is_no_finding():
    ran = opsieve("audit", save(*embedding(2**14)), "-b", backend("greedy"), "--memory", 64)
    assert (ran.code, ran.outcomes, ran.findings) == (2, ["could not run"] * 2, [])
    assert "opsieve stopped it at its memory limit, which --memory sets" in ran.text
