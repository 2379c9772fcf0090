"""Faults that no single element shows, and cases in which no element can show one."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.execute.assessment import Judged, assess
from opsieve.conformance.isolation import Answer
from opsieve.conformance.storage.cases import load_case, save_case
from opsieve.model import Case, Graph, Operator, Quantization, Tensor
from opsieve.oracle.call import Operand
from opsieve.oracle.operators.softmax import _first_rounding_of_l2
from opsieve.testing import assert_conforms
from support.arithmetic import f32, one
from support.commands import opsieve, search

pytestmark = pytest.mark.usefixtures("inline")

BACKEND = """
import numpy as np
from opsieve import oracle
from opsieve.model import Case, read

def overwrites_input(model, inputs):
    outputs = oracle.run(model, inputs)
    if inputs and inputs[0].size > 3:
        inputs[0].flat[3] = 0
    return outputs

def rounds_up(model, inputs):
    verdict = oracle.judge(Case(read(model), (inputs,)))
    return [bounds.high if bounds else due for due, bounds in zip(verdict.expected[0], verdict.bounds_in(0))]
"""


@pytest.mark.parametrize(
    ("fault", "op", "kind", "rule", "words"),
    [
        ("overwrites_input", "NEG", "wrong-input", "graph.invoke", "it wrote into input 0"),
        ("rounds_up", "FULLY_CONNECTED", "wrong-mean", "result.mean", "too high by 0."),
    ],
)
def test_the_search_finds_a_write_into_an_input_and_a_biased_mean(fault, op, kind, rule, words):
    Path("faults.py").write_text(BACKEND)
    ran = opsieve(*search(f"py:faults.py:{fault}", "--dtype", "int8,int32", op=op, cases=40))
    assert ran.code == 1 and words in ran.text
    assert {(finding["kind"], finding["rule"]) for finding in ran.findings} == {(kind, rule)}


@pytest.mark.parametrize(
    ("values", "answer", "kind"),
    [([np.nan] * 2, [1, 2], "unspecified"), ([np.nan, 1], [1, -1], "passed"), ([np.nan] * 2, [1], "wrong-shape")],
)
def test_a_case_without_a_constrained_element_is_no_pass(values, answer, kind):
    assert assess(Judged.of(one("NEG", f32(values))).verdict, Answer("ran", [[f32(answer)]])).outcome.kind == kind


def test_a_stored_case_opens_if_its_expected_values_were_once_open():
    save_case(Path("case"), one("SOFTMAX", f32([[1, -np.inf]]), beta=1.0))
    np.save("case/expected_0.npy", f32([[np.nan, np.nan]]))
    assert load_case(Path("case")).verdict.expected[0][0].tolist() == [[1, 0]]


def test_a_wrong_answer_does_not_take_the_message_of_a_later_invocation():
    answer = Answer("unsupported", [[f32([1])]], "it cannot resize")
    assert assess(Judged.of(one("NEG", f32([1]))).verdict, answer).outcome[:2] == ("wrong-value", "")


@pytest.mark.parametrize(
    ("row", "steps"), [([5, 5], 0), ([10, 9], 1 / 4), ([20, 20], 1 / 8), ([200, 0], 1 / 64), ([255] * 40, 1 / 4)]
)
def test_the_first_rounding_of_an_l2_normalization_follows_the_length_of_the_row(row, steps):
    assert _first_rounding_of_l2(Operand(np.uint8(row), quantization=Quantization.per_tensor(0.5, 0))) == steps


def test_the_two_roundings_of_a_short_l2_normalization_are_no_bias():
    """All five results end in .25 to .5, which TFLite's shift by one bit rounds up."""
    x, y = (Tensor("uint8", (5,), Quantization.per_tensor(*each)) for each in ((1, 0), (1 / 128, 128)))
    graph = Graph((x, y), (Operator("L2_NORMALIZATION", (0,), (1,)),), (0,), (1,))
    case = Case(graph, ((np.uint8([10, 9, 8, 7, 6]),),))
    assert_conforms(lambda model, inputs: [np.uint8([199, 192, 185, 178, 171])], case)
    with pytest.raises(AssertionError, match="wrong-value"):
        assert_conforms(lambda model, inputs: [np.uint8([200, 192, 185, 178, 171])], case)
