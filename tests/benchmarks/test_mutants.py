"""No mutant is equivalent to the runtime, and the benchmark reports what the search did."""

import pytest
from click.testing import CliRunner

from benchmarks.mutants import __main__ as runner
from benchmarks.mutants import trial
from benchmarks.mutants.mutant import Runtime
from benchmarks.mutants.native import AsFunction
from benchmarks.mutants.registry import MUTANTS
from benchmarks.mutants.table import render
from benchmarks.mutants.trial import Stopwatch, Trial, is_caught
from opsieve.conformance.backends import Crash
from opsieve.conformance.events import Found, Phase, Progress
from opsieve.conformance.execute.assessment import suite_of
from opsieve.conformance.execute.comparison import difference
from opsieve.conformance.results import SUITES, Finding
from opsieve.model import ModelError
from opsieve.oracle import judge
from opsieve.runtime.kernels import KERNELS
from support.commands import opsieve, search
from support.paths import CHECKOUT

pytestmark = pytest.mark.usefixtures("inline")


def agrees(served, case):
    verdict, model = judge(case), case.model()
    assert verdict.status != "unspecified", verdict.rule
    try:
        if case.output_gradients is None:
            answers = [served(model, feed) for feed in case.feeds]
        else:
            answers = [served.gradients(model, case.inputs, case.output_gradients)]
    except NotImplementedError:  # "unsupported" is never a finding
        pytest.fail("the witness is not run")
    except ModelError:
        return verdict.status == "invalid"
    except Crash:
        return False
    return verdict.status == "valid" and not any(
        difference(expected, answer, bounds=verdict.bounds_in(invocation))
        for invocation, (expected, answer) in enumerate(zip(verdict.expected, answers, strict=True))
    )


@pytest.mark.parametrize("name", MUTANTS)
def test_the_witness_tells_the_mutant_from_the_runtime(name):
    witness = MUTANTS[name].witness
    assert agrees(AsFunction(Runtime), witness)
    assert not agrees(AsFunction(MUTANTS[name].load), witness)


@pytest.mark.parametrize("mutant", MUTANTS.values(), ids=MUTANTS)
def test_the_witness_is_within_reach_of_the_restricted_search(mutant):
    assert {operator.name for operator in mutant.witness.graph.operators} <= set(mutant.ops)
    assert ("circle" if mutant.backend.startswith("py+circle:") else "tflite") in mutant.witness.formats


def test_the_mutants_span_every_operator_and_suite():
    witnesses = [mutant.witness for mutant in MUTANTS.values()]
    assert {operator.name for case in witnesses for operator in case.graph.operators} == set(KERNELS)
    assert {suite_of(case, judge(case)) for case in witnesses} == set(SUITES)


def test_the_stopwatch_counts_to_the_end_of_the_batch_with_the_first_failure():
    watch, found = Stopwatch(), Found("backend", "PAD", "crash")
    for event in (Phase("searching", 900), Progress(500), found, Progress(600), found, Progress(900)):
        watch(event)
    assert watch.cases == 600


@pytest.mark.usefixtures("sandboxed")
def test_the_real_search_catches_an_obvious_mutant(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    result = CliRunner().invoke(runner.main, ["--seeds", "1", "--jobs", "1", "--only", "SqueezeIgnoresList"])
    assert result.exit_code == 0, result.output
    assert "| Mutants caught on every seed | 1 of 1 (100.0%) | all | yes |" in result.stdout


@pytest.mark.parametrize("name", ["StridedSliceKeepsFirstParameters", "StridedSliceBoundsInInt32"])
def test_a_resized_second_invocation_makes_no_second_finding(name, monkeypatch, tmp_path):
    monkeypatch.chdir(CHECKOUT)
    ran = opsieve(*search(f"py:benchmarks.mutants.backend:{name}", "--out", tmp_path, op="STRIDED_SLICE", cases=600))
    assert ran.findings
    assert all({"invoke.twice.resized", "invoke.unrepeatable"}.isdisjoint(trigger) for trigger in ran.triggers)


def test_an_escape_on_one_seed_fails_the_benchmark(monkeypatch):
    finding = Finding("backend", "PAD", "valid", "crash", ("input.empty",), False, "findings/one")

    def run_trial(name, seed):
        return Trial(name, seed, (finding, finding), (1, 3), 500, 0.25, 1.0) if seed == 1 else Trial(name, seed)

    monkeypatch.setattr(runner, "run_trial", run_trial)
    result = CliRunner().invoke(runner.main, ["--seeds", "2", "--jobs", "1", "--only", "PadSkipsEmptyInput"])
    assert result.exit_code == 1
    assert "| PAD | 1/2 | 500 | 0.25 | 1.0 | 2.0 | 3 | 0 |" in result.stdout
    assert "| Findings per fault | 2.00 | at most 1.2 | NO |" in result.stdout
    assert "| Most findings for one fault | 2 | at most 3 | yes |" in result.stdout
    assert "PadSkipsEmptyInput escaped on seed 2." in result.stdout


def test_one_fault_with_four_findings_misses_its_target_though_the_mean_is_met():
    finding = Finding("backend", "PAD", "valid", "crash", ("input.empty",), False, "findings/one")
    counts = [4] + [1] * 19
    text = render([Trial("PadSkipsEmptyInput", seed, (finding,) * n, (1,) * n) for seed, n in enumerate(counts)])
    assert "| Findings per fault | 1.15 | at most 1.2 | yes |" in text
    assert "| Most findings for one fault | 4 | at most 3 | NO |" in text


def test_a_search_can_end_at_its_first_catch(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    result = CliRunner().invoke(runner.main, ["--seeds", "1", "--jobs", "1", "--first-catch", "--only", "rows"])
    assert (result.exit_code, result.stdout) == (0, "Caught in 4 of 4 searches.\n")


def test_a_group_of_operators_chooses_its_mutants(monkeypatch):
    monkeypatch.setattr(runner, "is_caught", lambda name, _seed: name == "PadSkipsEmptyInput")
    both = ["--jobs", "1", "--first-catch", "--only", "PadSkipsEmptyInput", "--only", "MaxPoolPadsWithZero"]
    assert CliRunner().invoke(runner.main, [*both, "--op", "movement"]).stdout == "Caught in 1 of 1 searches.\n"
    assert CliRunner().invoke(runner.main, [*both, "--op", "arithmetic"]).stdout == "Caught in 0 of 1 searches.\n"
    assert CliRunner().invoke(runner.main, [*both, "--op", "control"]).exit_code == 2


@pytest.mark.parametrize("name", ["RopeOverwritesFirstHalf", "FullyConnectedReadsInt2FromHighBits"])
def test_the_search_reaches_what_only_one_format_holds(name, monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    assert len(MUTANTS[name].witness.formats) == 1
    assert is_caught(name, 1)


def test_a_sighting_alone_is_no_catch(monkeypatch):
    def check_in(run):
        run.listener(Found("backend", "PAD", "hang"))
        return run.report("check")

    monkeypatch.chdir(CHECKOUT)
    monkeypatch.setattr(trial, "check_in", check_in)
    assert not is_caught("PadSkipsEmptyInput", 1)


def test_an_unknown_name_is_a_usage_error():
    result = CliRunner().invoke(runner.main, ["--only", "Nobody"])
    assert result.exit_code == 2
    assert "there is no mutant 'Nobody'" in result.stderr
