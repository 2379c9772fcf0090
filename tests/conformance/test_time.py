"""Where a run's time goes: analysis is bounded, and no case is asked for nothing."""

import time
from pathlib import Path

from opsieve.conformance.attribution.ledger import Ledger
from opsieve.conformance.diagnosis.experiments import Experiments, Failing
from opsieve.conformance.diagnosis.triage import Triage
from opsieve.conformance.events import Phase
from opsieve.conformance.execute.judging import PASSED, Result
from opsieve.conformance.runs.deadlines import Deadlines
from opsieve.conformance.execute.subject import OutOfTime
from opsieve.reports import progress
from opsieve.strategies.valid import minimal_case
from support.commands import check, opsieve, search, wait_until


def test_without_shrinking_a_finding_is_still_reported_and_replays():
    ran = check("one_bug", "--no-shrink", cases=30)
    (finding,) = ran.findings
    assert (ran.code, finding["trigger"], finding["passes"]) == (1, ["axis.negative"], 0)
    assert "With --no-shrink, 1 finding(s) were not mapped" in ran.text and "mapping" not in ran.text
    assert opsieve("replay", Path("opsieve-out", finding["case"]), "-b", finding["backend"]).code == 1


def test_a_finding_that_time_does_not_reach_is_still_reported(monkeypatch):
    # A deadline of 1 has long passed.
    monkeypatch.setattr(Deadlines, "from_now", lambda _: Deadlines(None, time.time() + 3600, 1))
    monkeypatch.setattr("opsieve.conformance.runs.run.needs_mapping", lambda _: False)
    ran = check("one_bug", "--time", 60, cases=30)
    assert (ran.code, ran.triggers, ran.report["interrupted"]) == (1, [["axis.negative"]], False)
    assert "As time ran out, 1 finding(s) were not mapped, and 1 not shrunk" in ran.text


def test_a_failure_that_time_leaves_unexamined_is_no_pass(monkeypatch):
    def out_of_time(*_):
        raise OutOfTime

    monkeypatch.setattr(Triage, "_explain", out_of_time)
    ran = check("one_bug", cases=30)
    assert (ran.code, ran.findings) == (2, []) and "had been examined" in ran.text


def test_analysis_gets_half_the_time_again():
    search_end, mapping, shrinking = Deadlines.from_now(100)
    assert (round(mapping - search_end), round(shrinking - search_end)) == (25, 50)
    assert Deadlines.from_now(None) == (None, None, None)


def test_only_a_steady_failure_is_probed_once_for_each_case():
    asked, draft = [], minimal_case("PAD")
    experiments = Experiments(lambda trials, **_: asked.extend(trials) or [PASSED], Ledger())
    for steady, total in ((True, 1), (False, 9)):
        probe = experiments.prober(Failing(draft, Result("wrong-value"), steady))
        assert (probe(draft), probe(minimal_case("PAD")), len(asked)) == (False, False, total)


FEW_TYPES = """
import os
from opsieve import runtime
from opsieve.model import read
def run(model, inputs):
    graph = read(model)
    dtype = graph.tensors[graph.operators[0].outputs[0]].dtype
    if dtype not in os.environ["TYPES"].split():
        raise NotImplementedError(dtype)
    return [y ^ 1 if dtype == "int64" else y for y in runtime.run(model, inputs)]
"""


def test_cases_are_drawn_inside_a_limit_but_a_type_that_leaves_it_is_tested(monkeypatch):
    Path("few.py").write_text(FEW_TYPES)
    monkeypatch.setenv("TYPES", "float32")
    ran = opsieve(*search("py:few.py:run", cases=300))
    assert ran.code == 0 and ran.total("passed") > 0.6 * ran.report["cases"]

    others = "bfloat16 bool float16 float64 int16 int32 int64 int8 uint16 uint32 uint64 uint8"
    trigger = "|".join(f"dtype.{name}" for name in others.split())
    Path("opsieve-profile.toml").write_text(f'[[limit]]\nop = "UNPACK"\ntrigger = ["{trigger}"]')
    monkeypatch.setenv("TYPES", "float32 int64")
    assert opsieve(*search("py:few.py:run", "--no-shrink", cases=300)).triggers == [["dtype.int64"]]


def test_chains_are_drawn_from_the_operators_that_a_backend_has():
    ran = check("only_unpacks", op="UNPACK PAD TILE SLICE", suite="valid chain", cases=60)
    (chains,) = (t for t in ran.report["tallies"] if (t["op"], t["suite"]) == ("UNPACK", "chain"))
    assert ran.code == 0 and chains["passed"] > 50


def test_a_long_step_is_not_silent(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.01)
    with progress.LiveProgress() as listener:
        listener(Phase("mapping", 3, "steps"))
        wait_until(lambda: "mapping: 0 of 3 steps, after" in capsys.readouterr().err)
