"""The gate benchmark plants what it says it does, and reports what the gate did."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter

import pytest
from click.testing import CliRunner

from benchmarks.gate import __main__ as runner
from benchmarks.gate import probes, trial
from benchmarks.gate.categories import carries, categorize
from benchmarks.gate.pairs import Pair, exclusion, family, first_faults, pair_up
from benchmarks.gate.probes import aimed_at, witness
from benchmarks.gate.release import RELEASE_VARIABLE, Release
from benchmarks.gate.table import LEAST_PAIRS, summarize
from benchmarks.gate.trial import Checked, Run, Trial
from benchmarks.mutants.faults import MUTANTS
from opsieve.conformance.results import Finding, Report
from support.paths import CHECKOUT

FIRST = "PadIgnoresZeroPoint"


def finding(*trigger, suite="valid"):
    return Finding("backend", "PAD", suite, "wrong-value", trigger, False, "findings/one")


def pair(change, second):
    return Pair(FIRST, change, second, Release((FIRST, second) if change == "add" else (second,)), True)


@pytest.fixture(scope="module", autouse=True)
def fewer_probes():
    """Fewer cases show fewer overlaps, so the benchmark's own list of pairs is a little longer."""
    with pytest.MonkeyPatch.context() as patch:
        for suite, count in probes.CASES.items():
            patch.setitem(probes.CASES, suite, count // 4)
        yield
    probes.drawn.cache_clear()


@pytest.fixture(scope="module")
def pairs():
    return [each for first in first_faults() for each in pair_up(first).pairs]


def test_the_pairs_have_the_promised_size_and_mix(pairs):
    assert len(set(pairs)) == len(pairs) >= LEAST_PAIRS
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
        "from benchmarks.gate.backend import run; from benchmarks.mutants.faults import MUTANTS; "
        "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); "
        f"case = MUTANTS[{FIRST!r}].witness; run(case.model(), case.inputs)"
    )
    environment = os.environ | {RELEASE_VARIABLE: json.dumps(Release((FIRST,), "signal"))}
    assert subprocess.run([sys.executable, "-c", script], cwd=CHECKOUT, env=environment).returncode == -signal.SIGSEGV


def test_an_addition_that_no_gate_could_see_is_left_out():
    assert exclusion(FIRST, "PadSkipsEmptyInput") is None
    assert exclusion(FIRST, "PadSaturatesZeroPointToInt8") == "unobservable"
    assert exclusion("CancelsPadThenSlice", "CancelsSliceThenPad") == "masked"


@pytest.mark.parametrize(
    ("change", "second", "trigger", "category"),
    [
        ("add", "PadTakesOnlyFloat32", (), "another symptom"),
        ("add", "PadSkipsEmptyInput", ("quantized",), "outside the trigger"),
        ("add", "PadSkipsEmptyInput", (), "inside"),
        ("swap", "PadSaturatesZeroPointToInt8", ("quantized", "dtype.int16|dtype.uint8"), "replaces"),
    ],
)
def test_a_pair_is_categorized_by_experiment(change, second, trigger, category):
    assert categorize(pair(change, second), [finding(*trigger)]) == category


def test_an_invalid_case_carries_the_rule_that_it_breaks():
    probe = witness("PadAcceptsNegativePadding")
    assert carries(probe, finding(probe.verdict.rule, suite="invalid"))
    assert not carries(probe, finding())


@pytest.mark.parametrize(
    ("category", "misses", "missed_targets"),
    [
        ("inside", 1, []),
        ("inside", 2, ["Noticed: all pairs"]),
        ("replaces", 1, ["Noticed: replaces"]),
    ],
)
def test_only_a_few_misses_inside_a_trigger_are_allowed(category, misses, missed_targets):
    checked = [Checked(pair("swap", FIRST), category, Run(2, int(number >= misses))) for number in range(20)]
    measures = summarize([Trial(FIRST, Run(1, 1, (finding(),)), checked=checked)], whole=False)
    assert [measure.name for measure in measures if not measure.holds] == missed_targets


def test_a_broken_run_is_a_miss_and_a_red_seed_is_listed(monkeypatch):
    def check(settings, listener):
        if json.loads(os.environ[RELEASE_VARIABLE])[1]:
            raise OSError("no space left")
        return Report("check", settings.seed, 1, (finding("quantized"),))

    monkeypatch.setattr(trial, "check", check)
    monkeypatch.setattr(trial, "main", lambda arguments: 0)
    result = CliRunner().invoke(runner.main, ["--jobs", "1", "--seeds", "1", "--only", FIRST])
    assert result.exit_code == 1
    assert "| Noticed: all pairs | 3 of 4 (75.0%) | at least 95% | NO |" in result.stdout
    assert "(another symptom): could not run: OSError: no space left" in result.stdout
    assert f"- {FIRST}, seed 2: PAD, valid, wrong-value: `quantized`" in result.stdout
    assert "MISSED" in result.stderr and "RED" in result.stderr
