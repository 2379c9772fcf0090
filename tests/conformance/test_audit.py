"""From a user's own model to a case that can be shared: `audit` and `shrink`."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.storage.cases import load_case
from opsieve.model import Graph, Operator, Tensor, write
from support.commands import opsieve, planted
from support.models import Fed, counting, single

WEIGHT = np.float32(1234.5677)


def save(graph):
    named = tuple(tensor._replace(name=f"secret_{i}") for i, tensor in enumerate(graph.tensors))
    Path("mine.tflite").write_bytes(write(graph._replace(tensors=named, name="secret")))
    return "mine.tflite"


def network():
    """GELU, which is out of scope, then TRANSPOSE, then CONCATENATION with weights."""
    tensors = (
        Tensor("float32", (6, 8)),
        Tensor("float32", (6, 8)),
        Tensor.constant(np.int32([1, 0])),
        Tensor("float32", (8, 6)),
        Tensor.constant(np.full((1, 6), WEIGHT)),
        Tensor("float32", (9, 6)),
    )
    operators = (
        Operator("GELU", (0,), (1,), version=1),
        Operator("TRANSPOSE", (1, 2), (3,)),
        Operator("CONCATENATION", (3, 4), (5,), {"axis": 0}),
    )
    return save(Graph(tensors, operators, (0,), (5,)))


def shrunk(ran):
    """The one finding's case, of which no file holds a name or a weight of the user's."""
    (finding,) = ran.findings
    folder = Path("opsieve-out", finding["case"])
    for file in (file for file in folder.rglob("*") if file.is_file()):
        assert b"secret" not in file.read_bytes(), file
        assert WEIGHT.tobytes() not in file.read_bytes(), file
    case = load_case(folder).case
    assert case.graph.tensors[case.graph.operators[0].inputs[0]].size < 10
    return case


def test_a_model_audits_clean_on_the_runtime():
    ran = opsieve("audit", network(), "-b", "runtime")
    assert (ran.code, ran.outcomes) == (0, ["passed"] * 3)


@pytest.mark.parametrize("known", [False, True])
def test_an_audit_names_the_operator_that_fails_even_if_the_bug_is_known(known):
    Path("opsieve-profile.toml").write_text('[[known]]\nop = "TRANSPOSE"\ntrigger = "transpose.moves-last"' * known)
    ran = opsieve("audit", network(), "-b", planted("wrong_transposes"))
    assert [operator.name for operator in shrunk(ran).graph.operators] == ["TRANSPOSE"]
    assert (ran.code, ran.findings[0]["where"], ran.findings[0]["known"]) == (1, "operator 1 (TRANSPOSE)", known)


def test_an_unsupported_operator_fails_an_audit():
    ran = opsieve("audit", network(), "-b", planted("only_unpacks"))
    assert (ran.code, set(ran.outcomes)) == (1, {"unsupported"})


def test_a_parameter_computed_at_run_time_comes_from_a_run_of_the_whole_model():
    tensors = (
        Tensor("float32", (2, 3)),
        Tensor.constant(np.int32([-1, 0])),
        Tensor("int32", (2,)),
        Tensor("float32", (3, 2)),
    )
    operators = (Operator("ABS", (1,), (2,), version=1), Operator("TRANSPOSE", (0, 2), (3,)))
    graph = Graph(tensors, operators, (0,), (3,))
    ran = opsieve("audit", save(graph), "-b", planted("wrong_transposes"), "--op", "movement")
    assert (ran.code, ran.outcomes) == (1, ["failed"])

    Path("mine.circle").write_bytes(write(graph, "circle"))
    ran = opsieve("audit", "mine.circle", "-b", "runtime", "--op", "movement")
    assert (ran.code, ran.outcomes) == (2, ["could not run"])
    assert "computed at run time" in ran.report["items"][0]["detail"]


def test_a_large_slice_of_weights_shrinks_and_is_explained():
    weights = counting(1, 56, 56, 8)
    weights[0, ::2] = WEIGHT
    case = single("SLICE", [weights, [0, 3, 5, 0], [1, 40, 40, 8]], [(1, 40, 40, 8)], dtype="float32")
    ran = opsieve("shrink", save(case.graph), "-b", planted("wrong_slices"))
    shrunk(ran)
    assert (ran.code, ran.findings[0]["provenance"]) == (1, ["output[0] holds input[0]; it should hold input[1]"])
    assert "passes with" in ran.findings[0]["boundary"]


def test_weights_do_not_survive_where_any_values_would_do():
    case = single("UNPACK", [np.full((3, 5), WEIGHT)], [(3,)] * 5, dtype="float32", num=5, axis=-1)
    shrunk(opsieve("shrink", save(case.graph), "-b", planted("one_bug")))


def test_an_invalid_case_shrinks():
    case = single("UNPACK", [np.full((4, 9, 7), WEIGHT)], [(9, 7)] * 4, dtype="float32", num=4, axis=5)
    ran = opsieve("shrink", save(case.graph), "-b", planted("unchecked"))
    shrunk(ran)
    assert (ran.findings[0]["suite"], ran.findings[0]["kind"]) == ("invalid", "crash")


def test_an_invalid_operator_in_a_chain_shrinks_to_that_operator():
    tensors = (
        Tensor.constant(np.full((7, 2), WEIGHT)),
        Tensor.constant(np.int32([1, 0])),
        Tensor("float32", (2, 7)),
        *[Tensor("float32", (7,))] * 2,
    )
    operators = (Operator("TRANSPOSE", (0, 1), (2,)), Operator("UNPACK", (2,), (3, 4), {"num": 2, "axis": 5}))
    ran = opsieve("shrink", save(Graph(tensors, operators, (), (3, 4))), "-b", planted("unchecked"))
    assert [operator.name for operator in shrunk(ran).graph.operators] == ["UNPACK"]


def test_a_chain_shrinks_to_the_operators_that_matter():
    numbers = ([1, 0], [[2, 2], [1, 1]], [0, 0], [7, 5])
    tensors = (
        *(Tensor.constant(np.int32(each)) for each in numbers),
        *(Tensor("float32", shape) for shape in ((5, 7), (7, 5), (11, 7), (7, 5))),
    )
    operators = (Operator("TRANSPOSE", (4, 0), (5,)), Operator("PAD", (5, 1), (6,)), Operator("SLICE", (6, 2, 3), (7,)))
    ran = opsieve("shrink", save(Graph(tensors, operators, (4,), (7,))), "-b", planted("cancels_pad_and_slice"))
    assert [operator.name for operator in shrunk(ran).graph.operators] == ["PAD", "SLICE"]


def test_a_failure_that_needs_the_user_s_own_file_comes_with_a_warning():
    Path("picky.py").write_text(
        "from opsieve import oracle\ndef run(m, x):\n    assert b'secret' not in m\n    return oracle.run(m, x)"
    )
    case = single("PAD", [Fed(counting(20)), [[1, 1]]], [(22,)])
    ran = opsieve("shrink", save(case.graph), "-b", "py:picky.py:run")
    assert ran.code == 1
    assert "names and weights" in ran.report["notes"][0]


def test_shrink_sends_a_whole_network_to_audit():
    ran = opsieve("shrink", network(), "-b", "runtime")
    assert ran.code == 2
    assert "opsieve audit" in ran.text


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


def test_a_runtime_that_cannot_resize_is_told_what_passes():
    ran = opsieve("audit", doubled_batch(), "-b", planted("takes_one_row"))
    assert (ran.code, ran.outcomes) == (1, ["unsupported"])
    assert "passed 1 unsupported part(s) at the model's stored sizes" in ran.text


@pytest.mark.parametrize("format", ["tflite", "circle"])
def test_fed_indices_are_spread_over_the_axis(format):
    tensors = (Tensor("float32", (10, 4)), Tensor("int32", (3,)), Tensor("float32", (3, 4)))
    Path("mine").write_bytes(write(Graph(tensors, (Operator("GATHER", (0, 1), (2,)),), (0, 1), (2,)), format))
    assert opsieve("audit", "mine", "-b", "runtime").outcomes == ["passed"]
    assert opsieve("audit", "mine", "-b", picky("ignores_indices")).outcomes == ["failed"]


def test_a_fed_permutation_is_found_although_zeros_are_invalid():
    tensors = (Tensor("float32", (2, 3)), Tensor("int32", (2,)), Tensor("float32", (1, 1), signature=(-1, -1)))
    model = save(Graph(tensors, (Operator("TRANSPOSE", (0, 1), (2,)),), (0, 1), (2,)))
    assert opsieve("audit", model, "-b", planted("wrong_transposes")).outcomes == ["failed"]


def sliced(begin, **masks):
    """x[begin:] or x[begin], for any batch size."""
    vectors = (Tensor.constant(np.int32([number])) for number in (begin, 0, 1))
    y = Tensor("float32", (2,)) if "shrink_axis_mask" in masks else batched(2)
    return save(Graph((batched(2), *vectors, y), (Operator("STRIDED_SLICE", (0, 1, 2, 3), (4,), masks),), (0,), (4,)))


def test_open_sizes_are_tried_beyond_one():
    assert opsieve("audit", sliced(1, end_mask=1), "-b", picky("takes_short_rows")).outcomes == ["failed"]
    assert opsieve("audit", sliced(3, shrink_axis_mask=1), "-b", "runtime").outcomes == ["passed"]


def test_an_unknown_rank_is_not_taken_for_a_scalar():
    unranked = Tensor("float32", (), has_rank=False)
    tensors = (unranked, Tensor.constant(np.int32(0)), unranked)
    model = save(Graph(tensors, (Operator("EXPAND_DIMS", (0, 1), (2,)),), (0,), (2,)))
    assert opsieve("audit", model, "-b", "runtime", "-b", "litert").outcomes == ["passed"] * 2
    assert opsieve("audit", model, "-b", picky("takes_scalars")).outcomes == ["failed"]


def test_the_user_s_own_inputs_are_used():
    model = sliced(30, shrink_axis_mask=1)
    ran = opsieve("audit", model, "-b", "runtime")
    assert (ran.code, "--input" in ran.report["items"][0]["detail"]) == (2, True)
    np.save("x.npy", counting(37, 2))
    assert opsieve("audit", model, "-b", "runtime", "--input", "x.npy").outcomes == ["passed"]
    assert opsieve("audit", model, "-b", picky("dislikes_37"), "--input", "x.npy").outcomes == ["failed"]
    np.save("x.npy", counting(37, 3))
    ran = opsieve("audit", model, "-b", "runtime", "--input", "x.npy")
    assert (ran.code, "x.npy: holds float32[37, 3], but input 0 is float32[-1, 2]" in ran.text) == (2, True)
