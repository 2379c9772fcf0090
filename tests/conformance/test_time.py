"""Where a run's time goes: explaining is bounded, and a narrow runtime gets its share of the cases."""

from pathlib import Path

import pytest

from opsieve.conformance.events import Phase
from opsieve.conformance.execute.subject import Subject
from opsieve.conformance.runs.run import Run
from opsieve.reports import progress
from support.commands import check, gate, opsieve, planted, search, wait_until
from support.releases import BACKEND

pytestmark = pytest.mark.usefixtures("inline")


def test_without_shrinking_a_finding_is_still_reported_and_replays():
    ran = check("one_bug", "--no-shrink", cases=30)
    (finding,) = ran.findings
    assert (ran.code, finding["trigger"], finding["passes"]) == (1, ["axis.negative"], 0)
    assert opsieve("replay", Path("opsieve-out", finding["case"]), "-b", finding["backend"]).code == 1


@pytest.fixture
def out_of_time(monkeypatch):
    explain = Run.explain
    monkeypatch.setattr(Run, "explain", lambda run, **_: explain(run, deadline=1))  # which has long passed


@pytest.mark.usefixtures("out_of_time")
def test_a_finding_that_time_does_not_reach_is_still_reported():
    ran = check("one_bug", cases=30)
    assert (ran.code, ran.triggers, ran.report["interrupted"]) == (1, [["axis.negative"]], False)
    assert "time ran out before 1 finding(s) were confirmed and shrunk" in ran.text


@pytest.mark.usefixtures("out_of_time")
def test_a_case_that_got_worse_needs_no_time_to_be_red():
    assert (opsieve(*search(f"mine={planted('sound')}", cases=30)).code, opsieve("accept").code) == (0, 0)
    ran = gate(f"mine={planted('one_bug')}")
    assert ran.code == 1 and ran.report["worse"] > 0


@pytest.mark.parametrize(
    ("faults", "op"),
    [
        ("negative:wrong", "UNPACK"),
        ("negative-odd:crash", "UNPACK"),
        ("int16:wrong", "STRIDED_SLICE"),
        ("identity:refuse", "STRIDED_SLICE"),
        ("int8-before:wrong", "PAD"),
    ],
)
def test_explaining_one_bug_on_a_slow_driver_takes_at_most_300_calls(faults, op, inline, monkeypatch):
    monkeypatch.setattr(Subject, "usual_seconds", 0.3)
    monkeypatch.setenv("FAULTS", faults)
    ran = opsieve(*search(BACKEND, op=op, cases=200))
    assert ran.findings and inline[0].calls - ran.report["cases"] <= 300


FEW_TYPES = """
import os
from opsieve import runtime
from opsieve.model import read
def run(model, inputs):
    graph = read(model)
    dtype = graph.tensors[graph.operators[0].outputs[0]].dtype
    if dtype not in os.environ["TYPES"].split():
        raise NotImplementedError(dtype)
    return [y ^ 1 if dtype == "int32" else y for y in runtime.run(model, inputs)]
"""


def test_a_runtime_of_the_everyday_types_gets_half_the_cases_and_a_limit_hides_no_wrong_answer(monkeypatch):
    Path("few.py").write_text(FEW_TYPES)
    monkeypatch.setenv("TYPES", "float32 int8 int16")
    ran = opsieve(*search("py:few.py:run", cases=100))
    assert ran.code == 0 and ran.total("passed") > 0.5 * ran.report["cases"]

    Path("opsieve-profile.toml").write_text('[[limit]]\nop = "UNPACK"\ntrigger = ["dtype.int32"]')
    monkeypatch.setenv("TYPES", "float32 int32")
    assert opsieve(*search("py:few.py:run", cases=100)).triggers == [["dtype.int32"]]


def test_a_long_step_is_not_silent(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    with progress.LiveProgress() as listener:
        listener(Phase("explaining", 3, "steps"))
        wait_until(lambda: "explaining: 0 of 3 steps, after" in capsys.readouterr().err)
