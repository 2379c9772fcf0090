"""Backends that keep a model's state, and those that cannot; and how such failures are shrunk and shown."""

import subprocess
import sys
from pathlib import Path

import pytest

from opsieve import runtime
from opsieve.conformance.storage.cases import load_case
from opsieve.model import Graph, Model, Operator, write_model
from opsieve.oracle.registry import SPECS
from opsieve.reports.manual.coverage import registered
from opsieve.testing import assert_conforms
from support.commands import environment, opsieve, search
from support.networks import save
from support.stateful import NUMBER, Forgetful, fed, running_sum

pytestmark = pytest.mark.usefixtures("inline")

FORGETFUL = "py:support.stateful:Forgetful"


def check(backend, op):
    return opsieve(*search(backend, op=op, cases=40))


def folder_of(ran):
    (finding,) = ran.findings
    return Path("opsieve-out", finding["case"])


@pytest.mark.parametrize("op", ["UNIDIRECTIONAL_SEQUENCE_LSTM", "SVDF", "CALL_ONCE"])
def test_lost_state_is_shrunk_to_two_invocations_and_reproduced(op):
    ran = check(FORGETFUL, op)
    case = load_case(folder_of(ran)).case
    assert (ran.code, len(case.feeds)) == (1, 2)
    assert len(case.graph.operators) <= 4
    assert max(tensor.size for tensor in case.graph.tensors) <= 2
    assert "on invocation 2" in ran.text
    command = [sys.executable, folder_of(ran) / "reproduce.py"]
    script = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert script.returncode == 1
    assert "Traceback" not in script.stderr


def test_a_loop_is_shrunk_to_the_iterations_that_it_needs():
    ran = check("py:support.stateful:TwoIterations", "WHILE")
    case = load_case(folder_of(ran)).case
    assert ran.triggers == [["while.twice"]]
    assert len(case.graph.operators[0].inputs) == 2
    assert "body_subgraph=lambda a, b:" in ran.text


@pytest.mark.parametrize(("target", "is_told"), [("run", True), ("Interpreter", False)])
def test_a_function_gets_only_the_first_invocation_and_the_report_says_so(target, is_told):
    ran = check(f"py:opsieve.runtime:{target}", "SVDF")
    assert (ran.code, "checked on their first invocation only" in ran.text) == (0, is_told)


def test_assert_conforms_tests_the_state_of_a_class():
    case = fed(running_sum(), [1], [2])
    assert_conforms(runtime.run, case)
    assert_conforms(runtime.Interpreter, case)
    with pytest.raises(AssertionError, match="on invocation 2"):
        assert_conforms(Forgetful, case)


def test_an_audit_judges_variables_by_the_oracle():
    right = opsieve("audit", save(running_sum()), "-b", "litert")
    assert (right.code, {item["checked_by"] for item in right.report["items"][1:]}) == (0, {"oracle"})
    wrong = opsieve("audit", save(running_sum()), "-b", FORGETFUL)
    assert wrong.code == 1
    assert not any(b"secret" in file.read_bytes() for file in folder_of(wrong).rglob("*") if file.is_file())


@pytest.mark.parametrize("command", ["audit", "replay"])
def test_subgraphs_that_call_each_other_get_a_clear_refusal(command):
    again = Operator("STABLEHLO_COMPOSITE", (0,), (1,), {"decomposition_subgraph_index": 1})
    Path("circle.tflite").write_bytes(write_model(Model((Graph((NUMBER, NUMBER), (again,), (0,), (1,)),) * 2)))
    ran = opsieve(command, "circle.tflite", "-b", "runtime")
    assert ran.code == 2
    assert "circle.tflite" in ran.text and "in a cycle: 1 calls 1" in ran.text


def test_every_operator_of_the_smaller_runtimes_is_specified():
    complete = [each.name for each in registered() if each.operators <= SPECS.keys()]
    assert complete == ["TFLite Micro", "onert-micro", "luci-interpreter", "XNNPACK"]


def test_a_sweep_passes_over_the_operators_that_cannot_stand_alone():
    assert opsieve("sweep", "-b", "runtime", "--op", "variables", "--op", "IF").code == 0
    alone = opsieve("sweep", "-b", "runtime", "--op", "variables")
    assert (alone.code, "ran no case" in alone.text) == (2, True)
