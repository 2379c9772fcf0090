"""The gate benchmark plants what it says it does, and reports what the gate did."""

import os
import signal
import subprocess
import sys
from collections import Counter
from itertools import product
from typing import get_args

import pytest
from click.testing import CliRunner

from benchmarks.gate import __main__ as runner
from benchmarks.gate import probes, project, scenarios
from benchmarks.gate.pairs import Pair, exclusion, family, first_faults, pair_up
from benchmarks.gate.probes import aimed_at, fixed_suite, outcomes, witness
from benchmarks.gate.project import Project, Run
from benchmarks.gate.release import RELEASE_VARIABLE, Release
from benchmarks.gate.scenarios import SCENARIOS, run_scenario
from benchmarks.gate.symptoms import Outcome, is_worse
from benchmarks.gate.table import MIN_PAIRS, render, summarize
from benchmarks.gate.trial import Checked, Trial, WorseCounter
from benchmarks.mutants.registry import MUTANTS
from opsieve.conformance.results import Finding, Report
from opsieve.conformance.settings import Settings
from support.paths import CHECKOUT

FIRST = "PadIgnoresZeroPoint"


def finding(*trigger, kinds=("wrong-value",)):
    return Finding("backend", "PAD", "valid", kinds[0], trigger, False, "findings/one", kinds=kinds)


@pytest.fixture(scope="module", autouse=True)
def fewer_probes():
    """Fewer cases show fewer overlaps, so the benchmark's own list of pairs is a little longer."""
    with pytest.MonkeyPatch.context() as patch:
        for suite, count in probes.CASES.items():
            patch.setitem(probes.CASES, suite, count // 4)
        yield


@pytest.fixture(scope="module")
def pairs():
    return [each for first in first_faults() for each in pair_up(first).pairs]


def test_the_pairs_have_the_promised_size_and_mix(pairs):
    assert len(set(pairs)) == len(pairs) >= MIN_PAIRS
    assert sum(each.overlapping for each in pairs) >= 0.7 * len(pairs)
    assert min(Counter(each.change for each in pairs)[change] for change in ("add", "swap", "worsen")) >= 40
    assert {family(each.first) for each in pairs} == {"operator", "chain", "gradient", "state", "validation"}
    assert {each.later.worsening for each in pairs} == {None, "crash", "signal", "wrong answer", "another message"}
    assert all({*MUTANTS[each.second].ops} <= {*MUTANTS[each.first].ops} for each in pairs)


def test_a_composed_backend_shows_both_faults(pairs):
    for each in pairs:
        if each.change == "add":
            assert witness(each.first).symptom(each.later), each
            assert witness(each.second).symptom(each.later), each


def test_a_worsened_backend_shows_the_new_symptom(pairs):
    kinds = {"crash": "crash", "signal": "crash", "wrong answer": "wrong answer", "another message": "refusal"}
    for each in pairs:
        if each.change == "worsen":
            before, after = (witness(each.first).symptom(release) for release in (Release((each.first,)), each.later))
            assert after != before and after.kind == kinds[each.later.worsening], each


@pytest.mark.parametrize(
    ("name", "worsening"),
    [
        (FIRST, "crash"),
        ("PadAcceptsNegativePadding", "crash"),
        ("PadGradientSwapsSides", "crash"),
        ("PadTakesOnlyFloat32", "wrong answer"),
        ("PadTakesOnlyFloat32", "another message"),
    ],
)
def test_worsening_breaks_no_case_that_passed(name, worsening):
    passed = [probe for probe in aimed_at(name) if not probe.symptom(Release((name,)))]
    assert passed and not any(probe.symptom(Release((name,), worsening)) for probe in passed)


def test_the_served_backend_dies_of_a_real_signal():
    script = (
        "from benchmarks.gate.backend import run; from benchmarks.mutants.registry import MUTANTS; "
        "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); "
        f"case = MUTANTS[{FIRST!r}].witness; run(case.model(), case.inputs)"
    )
    environment = os.environ | {RELEASE_VARIABLE: Release((FIRST,), "signal").as_json()}
    assert subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, env=environment).returncode == -signal.SIGSEGV


def test_an_addition_that_no_gate_could_see_is_left_out():
    assert exclusion(FIRST, "PadSkipsEmptyInput") is None
    assert exclusion(FIRST, "PadSaturatesZeroPointToInt8") == "unobservable"
    assert exclusion("CancelsPadThenSlice", "CancelsSliceThenPad") == "masked"


def test_the_benchmark_has_its_own_table_of_what_is_worse():
    worse = {pair for pair in product(get_args(Outcome), repeat=2) if is_worse(*pair)}
    moves = {("wrong", "crashed"), ("crashed", "wrong")}
    assert worse == {("passed", "untested"), *product(("passed", "untested"), ("wrong", "crashed")), *moves}
    assert {pair for pair in worse if not is_worse(*pair, recorded_with_both=True)} == moves


def test_a_move_from_wrong_to_crashed_counts_unless_the_finding_has_both():
    def count(*findings):
        return WorseCounter([witness(FIRST)], Release((FIRST,)), findings).count_worse(Release((FIRST,), "crash"))

    both = "wrong-value", "crash"
    assert count(finding("quantized")) == count(finding("rank.6", kinds=both)) == 1
    assert count(finding("quantized", kinds=both)) == 0


def test_a_rejection_of_an_invalid_case_counts_only_if_its_control_runs():
    suite = fixed_suite(Settings(cases=20).updated(ops=["UNPACK"], suites=["invalid"]))
    assert "passed" in outcomes(Release(()), suite)
    assert "passed" not in outcomes(Release((), defects=("lacks UNPACK",)), suite)


def test_the_gate_and_the_benchmark_count_the_same_cases(monkeypatch, tmp_path):
    monkeypatch.chdir(CHECKOUT)
    own, first, later = Project(tmp_path, ("PAD",), cases=30), Release((FIRST,)), Release(("PadTakesOnlyFloat32",))
    accepted = own.accept(first)
    worse, run = WorseCounter(fixed_suite(own.settings), first, accepted.new).count_worse(later), own.check(later)
    assert accepted.new and run.is_red and run.worse == worse > 0


@pytest.mark.parametrize("name", [name for name, each in SCENARIOS.items() if each.exit_code == 1])
def test_a_scenario_makes_some_case_worse(name):
    suite = fixed_suite(Settings(cases=scenarios.CASES).updated(ops=scenarios.OPS, suites=["valid"]))
    assert WorseCounter(suite, SCENARIOS[name].accepted[-1], ()).count_worse(SCENARIOS[name].later)


def test_a_scenario_is_played_on_the_real_gate(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    monkeypatch.setattr(scenarios, "CASES", 10)
    played = run_scenario("The corpus is missing", print)
    assert played.noticed and "missing" in played.run.problem


@pytest.mark.parametrize(
    ("worse_cases", "run", "missed_targets", "remark"),
    [
        (3, Run(1, 3), [], ""),
        (3, Run(0), ["Of those, noticed"], "Missed:"),
        (3, Run(1), ["Of those, noticed"], "Missed:"),  # red only for a fix
        (3, Run(2, problem="no baseline"), ["Of those, noticed", "Later runs that could be made"], "no baseline"),
        (0, Run(0), [], "Regressions that no case of the suite shows:"),
    ],
)
def test_every_pair_with_a_worse_case_must_be_noticed(worse_cases, run, missed_targets, remark):
    checked = Checked(Pair(FIRST, "swap", FIRST, Release((FIRST,)), True), worse_cases, 1, run)
    trials = [Trial(FIRST, Run(1, 0, (finding(),)), checked=[checked], unchanged=Run(0))]
    measures = summarize(trials, [], whole=False)
    assert [measure.name for measure in measures if not measure.holds] == missed_targets
    assert remark in render(trials, [], measures)


def test_a_broken_run_is_a_miss_and_a_red_unchanged_release_is_listed(monkeypatch):
    def check(settings, listener):
        if Release.from_json(os.environ[RELEASE_VARIABLE]).worsening:
            raise OSError("no space left")
        return Report("check", settings.seed, 1, (finding("quantized"),))

    monkeypatch.setattr(project, "check", check)
    monkeypatch.setattr(project, "main", lambda arguments: 0)
    result = CliRunner().invoke(runner.main, ["--jobs", "1", "--only", FIRST])
    assert result.exit_code == 1
    assert "| Noticed: worsen | 0 of 1 (0.0%) |" in result.stdout
    assert "The gate: could not run: OSError: no space left" in result.stdout
    assert f"- {FIRST}: exit 1, 0 worse, PAD, valid, wrong-value: `quantized`" in result.stdout
    assert "MISSED" in result.stderr and "RED" in result.stderr
