"""From a user's own model to a case that can be shared."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.model import Graph, Operator, Tensor
from support.commands import opsieve, planted
from support.models import Fed, counting, single
from support.networks import WEIGHT, Network, residual, save, shrunk

pytestmark = pytest.mark.usefixtures("inline")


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
    ran = opsieve("shrink", residual().save(), "-b", "runtime")
    assert ran.code == 2
    assert "opsieve audit" in ran.text


def test_weights_behind_a_dequantize_shrink_to_plain_ones():
    network = Network(2, 4)
    network.dense(0, "float16", fused_activation_function=1)
    Path("picky.py").write_text(
        "from opsieve import oracle\nfrom opsieve.model import read\ndef run(m, x):\n"
        "    graph = read(m)\n    last = graph.operators[-1]\n"
        "    is_wrong = last.options.get('fused_activation_function') and last.inputs[1] not in graph.inputs\n"
        "    return [y + bool(is_wrong) for y in oracle.run(m, x)]"
    )
    (finding,) = opsieve("shrink", network.save(), "-b", "py:picky.py:run").findings
    assert finding["op"] == "FULLY_CONNECTED"
