"""What an audit feeds a model that leaves sizes, ranks or indices open."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.audit.feeds import made_up, stand_in
from opsieve.model import Graph, Operator, Quantization, Tensor, write
from opsieve.model.dtypes import DTYPES, QUANTIZABLE
from opsieve.strategies.values import awkward_values
from support.commands import opsieve, planted
from support.models import counting
from support.networks import Network, save, shrunk

pytestmark = pytest.mark.usefixtures("inline")


def test_a_parameter_computed_at_run_time_is_followed():
    tensors = (
        Tensor("float32", (2, 3)),
        Tensor.constant(np.int32([-1, 0])),
        Tensor("int32", (2,)),
        Tensor("float32", (3, 2)),
    )
    operators = (Operator("ABS", (1,), (2,), version=1), Operator("TRANSPOSE", (0, 2), (3,)))
    graph = Graph(tensors, operators, (0,), (3,))
    ran = opsieve("audit", save(graph), "-b", planted("wrong_transposes"), "--op", "movement")
    assert (ran.code, ran.outcomes) == (1, ["failed"] * 2)

    unknown = graph._replace(operators=(operators[0]._replace(name="CUSTOM:Mine"), operators[1]))
    ran = opsieve("audit", save(unknown), "-b", "runtime", "--op", "movement")
    assert ran.outcomes[1:] == ["could not run"] and "computed at run time" in ran.report["items"][1]["detail"]


PICKY = """
import numpy as np
from opsieve import oracle
from opsieve.model import read

def wrong_if(shows):
    def run(model, inputs):
        graph, outputs = read(model), oracle.run(model, inputs)
        return [np.zeros_like(y) for y in outputs] if shows(graph, inputs, outputs) else outputs
    return run

keeps_stored_size = wrong_if(lambda graph, xs, ys: graph.tensors[graph.outputs[0]].shape != ys[0].shape)
ignores_indices = wrong_if(lambda graph, xs, ys: any(x.dtype == np.int32 and x.max(initial=0) > 3 for x in xs))
takes_short_rows = wrong_if(lambda graph, xs, ys: len(ys[0].shape) > 0 and len(ys[0]) > 2)
takes_scalars = wrong_if(lambda graph, xs, ys: xs[0].ndim > 1)
ignores_large_ids = wrong_if(lambda graph, xs, ys: ys[0].dtype != np.int32 and xs[-1].max(initial=0) > 9000)
dislikes_an_id = wrong_if(lambda graph, xs, ys: ys[0].dtype != np.int32 and 31337 in xs[-1].ravel().tolist())
takes_all = oracle.run
dislikes_37 = wrong_if(lambda graph, xs, ys: 37 in xs[0].shape)
"""


def picky(name):
    Path("picky.py").write_text(PICKY)
    return f"py:picky.py:{name}"


def batched(*shape):
    return Tensor("float32", (1, *shape), signature=(-1, *shape))


def doubled_batch():
    return save(Graph((batched(2), batched(2)), (Operator("CONCATENATION", (0, 0), (1,), {"axis": 0}),), (0,), (1,)))


@pytest.mark.parametrize("command", ["audit", "shrink"])
def test_the_form_of_the_file_is_kept(command):
    ran = opsieve(command, doubled_batch(), "-b", picky("keeps_stored_size"))
    shrunk(ran)
    assert (ran.code, ran.findings[0]["trigger"]) == (1, ["shape.dynamic.placeholder"])


def test_a_runtime_that_cannot_resize_is_right_at_the_stored_sizes():
    ran = opsieve("audit", doubled_batch(), "-b", planted("takes_one_row"))
    assert (ran.code, ran.outcomes) == (0, ["passed"] * 2)
    assert "cannot resize, so no other sizes were checked" in ran.text


@pytest.mark.parametrize("format", ["tflite", "circle"])
def test_fed_indices_are_spread_over_the_axis(format):
    tensors = (Tensor("float32", (10, 4)), Tensor("int32", (3,)), Tensor("float32", (3, 4)))
    Path("mine").write_bytes(write(Graph(tensors, (Operator("GATHER", (0, 1), (2,)),), (0, 1), (2,)), format))
    assert opsieve("audit", "mine", "-b", "runtime").outcomes == ["passed"] * 2
    assert opsieve("audit", "mine", "-b", picky("ignores_indices")).outcomes[1:] == ["failed"]


def test_a_fed_permutation_is_found_although_zeros_are_invalid():
    tensors = (Tensor("float32", (2, 3)), Tensor("int32", (2,)), Tensor("float32", (1, 1), signature=(-1, -1)))
    model = save(Graph(tensors, (Operator("TRANSPOSE", (0, 1), (2,)),), (0, 1), (2,)))
    assert opsieve("audit", model, "-b", planted("wrong_transposes")).outcomes[1:] == ["failed"]


def sliced(begin, **masks):
    """x[begin:] or x[begin], for any batch size."""
    vectors = (Tensor.constant(np.int32([number])) for number in (begin, 0, 1))
    y = Tensor("float32", (2,)) if "shrink_axis_mask" in masks else batched(2)
    return save(Graph((batched(2), *vectors, y), (Operator("STRIDED_SLICE", (0, 1, 2, 3), (4,), masks),), (0,), (4,)))


def test_open_sizes_are_tried_beyond_one():
    assert opsieve("audit", sliced(1, end_mask=1), "-b", picky("takes_short_rows")).outcomes[1:] == ["failed"]
    assert opsieve("audit", sliced(3, shrink_axis_mask=1), "-b", "runtime").outcomes == ["passed"] * 2


def test_an_unknown_rank_is_not_taken_for_a_scalar():
    unranked = Tensor("float32", (), has_rank=False)
    tensors = (unranked, Tensor.constant(np.int32(0)), unranked)
    model = save(Graph(tensors, (Operator("EXPAND_DIMS", (0, 1), (2,)),), (0,), (2,)))
    assert opsieve("audit", model, "-b", "runtime", "-b", "litert").outcomes == ["passed"] * 4
    assert opsieve("audit", model, "-b", picky("takes_scalars")).outcomes[1:] == ["failed"]


def test_the_user_s_own_inputs_are_used():
    model = sliced(30, shrink_axis_mask=1)
    ran = opsieve("audit", model, "-b", "runtime")
    assert (ran.code, "--input" in ran.report["items"][0]["detail"]) == (2, True)
    np.save("x.npy", counting(37, 2))
    assert opsieve("audit", model, "-b", "runtime", "--input", "x.npy").outcomes == ["passed"] * 2
    assert opsieve("audit", model, "-b", picky("dislikes_37"), "--input", "x.npy").outcomes[1:] == ["failed"]
    np.save("x.npy", counting(37, 3))
    ran = opsieve("audit", model, "-b", "runtime", "--input", "x.npy")
    assert (ran.code, "x.npy: holds float32[37, 3], but input 0 is float32[-1, 2]" in ran.text) == (2, True)


def embedding():
    """Its ids pass through another operator, as Keras has them."""
    network = Network(6, dtype="int32")
    ids = network.layer("MAXIMUM", 0, network.add(Tensor.constant(np.int32(0))))
    network.tensors[ids] = network.tensors[0]
    network.layer("GATHER", network.add(Tensor.constant(counting(40_000, 2).astype("float32"))), ids, shape=(6, 2))
    return network.save()


def test_made_up_token_ids_reach_the_end_of_their_table():
    assert opsieve("audit", embedding(), "-b", picky("ignores_large_ids")).code == 1


def files_with(text):
    return [file.name for file in Path("opsieve-out").rglob("*") if file.is_file() and text in file.read_bytes()]


@pytest.mark.parametrize(("backend", "code"), [("ignores_indices", 1), ("ignores_large_ids", 1), ("takes_all", 0)])
def test_the_user_s_token_ids_are_in_no_report(backend, code):
    np.save("ids.npy", np.int32([31337] * 6))
    ran = opsieve("audit", embedding(), "-b", picky(backend), "--input", "ids.npy")
    assert (ran.code, ran.report["warnings"]) == (code, [])
    assert files_with(b"31337") == files_with(np.int32(31337).tobytes()) == [] and "31337" not in ran.text


def test_ids_that_do_not_suit_the_model_are_in_no_report():
    np.save("ids.npy", np.int32([71337] * 6))
    ran = opsieve("audit", embedding(), "-b", "runtime", "--input", "ids.npy")
    assert (ran.code, files_with(b"71337")) == (2, [])


def test_a_bug_that_needs_the_user_s_ids_says_so_first():
    np.save("ids.npy", np.int32([31337] * 6))
    ran = opsieve("audit", embedding(), "-b", picky("dislikes_an_id"), "--input", "ids.npy")
    assert ran.code == 1 and ran.text.index("may hold some of your weights, names or inputs") < ran.text.index(
        "GATHER on"
    )
    page, summary = (Path("opsieve-out", name).read_text() for name in ("report.html", "summary.md"))
    assert all(text.index("Before you share") < text.index("GATHER") for text in (page, summary))


@pytest.mark.parametrize("quantization", [None, Quantization.per_tensor(0.5, 3)])
@pytest.mark.parametrize("dtype", DTYPES)
def test_values_of_every_type_can_be_made_up_and_replaced(dtype, quantization):
    tensor = Tensor(dtype, (50,), quantization if dtype in QUANTIZABLE else None)
    own = made_up(tensor, tensor.shape, 0, rough=True)
    for value in (own, awkward_values(dtype)):
        other = stand_in(tensor, value, 77)
        assert (own.dtype, other.dtype, other.shape) == (value.dtype, value.dtype, value.shape)
    assert dtype == "bool" or stand_in(tensor, own, 77).tobytes() != own.tobytes()


def test_a_uint8_network_is_right_on_litert():
    data = Tensor("uint8", (1, 8), Quantization.per_tensor(0.1, 128))
    weights = Tensor.constant(np.uint8(counting(8, 8) + 96), Quantization.per_tensor(0.01, 128))
    model = save(Graph((data, weights, data), (Operator("FULLY_CONNECTED", (0, 1, -1), (2,)),), (0,), (2,)))
    assert opsieve("audit", model, "-b", "litert", "-b", "litert-xnnpack").outcomes == ["passed"] * 4
