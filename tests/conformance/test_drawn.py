"""Which of a run's cases are fixed, and how many Hypothesis draws."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from opsieve.conformance.execute.journal import Journal
from opsieve.conformance.gate.baseline import Baseline
from opsieve.conformance.isolation import BackendInfo
from opsieve.conformance.runs.plan import Plan
from opsieve.conformance.settings import Settings
from opsieve.oracle.registry import SPECS
from opsieve.reports.json_report import read_report
from support.commands import OPSIEVE, check, opsieve, planted

pytestmark = pytest.mark.usefixtures("inline")


@pytest.mark.parametrize("cases", [None, 1, 7, 100, 1001])
def test_without_a_baseline_hypothesis_draws_two_fifths_of_each_operator_s_valid_cases(cases):
    info = BackendInfo("mine", "tflite", "", True, True, True, None, any_format=True)
    fixed, drawn = Counter(), Counter()
    for own, numbers in Plan(Settings(cases=cases), info, Baseline(), lambda _op, suite: suite == "valid").further(0):
        (fixed if own.origin == "fixed" else drawn)[own.op] += len(numbers)
    assert [op for op in SPECS if not drawn[op] / (drawn[op] + fixed[op]) >= 0.4] == []


@pytest.mark.parametrize("op", ["STRIDED_SLICE", "ADD"])
def test_the_report_counts_both_kinds(op):
    valid, invalid = (check("sound", op=op, suite=suite, cases=40).report for suite in ("valid", "invalid"))
    assert valid["drawn"]["fixed"] == 40 and valid["drawn"]["hypothesis"] >= 0.4 * valid["cases"]
    assert invalid["drawn"] == {"hypothesis": 0, "fixed": invalid["cases"]}
    assert not Path(".hypothesis").exists()


def test_the_search_for_the_largest_error_leaves_no_folder():
    command = *OPSIEVE, "check", "-b", "runtime", "--op", "MUL", "--suite", "valid"
    subprocess.run([*command, "--cases", "300", "--seed", "1"], check=True, capture_output=True)
    assert [path.name for path in Path().iterdir()] == ["opsieve-out"]


def lines(ran):
    (section,) = ran.report["outcomes"]
    return section["lines"]


def test_jobs_shards_and_resuming_count_alike_and_no_seed_changes_the_fixed_suite(monkeypatch):
    given = {"op": "PAD UNPACK", "suite": "valid invalid chain", "cases": 20}
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "remove", lambda _: None)
        whole = check("sound", **given)
    assert sum(whole.report["drawn"].values()) == whole.report["cases"] and len(lines(whole)) == 6
    journal = Path("opsieve-out/journal.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:4]))
    others = [check("sound", "--resume", **given), check("sound", jobs=2, **given)]
    for number in (1, 2):
        check("sound", "--shard", f"{number}/2", "--out", f"s{number}", **given)
    for ran in (*others, opsieve("merge", "s1", "s2")):
        assert all(ran.report[key] == whole.report[key] for key in ("drawn", "coverage", "outcomes"))
    reseeded = check("sound", seed=2, **given)
    assert lines(reseeded) == lines(whole) and reseeded.report["coverage"] != whole.report["coverage"]


def test_a_larger_budget_extends_a_list_and_other_operators_do_not_change_it():
    short = lines(check("sound", suite="valid invalid", cases=100))
    long = lines(check("sound", op="PAD UNPACK", suite="valid invalid", cases=110))
    assert short.items() < long.items() and long["UNPACK/valid/100"].endswith(" " + "." * 10)


def test_a_sweep_s_cases_are_fixed():
    report = opsieve("sweep", "-b", planted("sound"), "--op", "SPACE_TO_DEPTH", "--jobs", 1).report
    assert report["drawn"] == {"hypothesis": 0, "fixed": report["cases"]}


def test_a_report_without_the_counts_still_opens():
    report = check("sound", cases=4).report
    del report["drawn"]
    Path("opsieve-out/report.json").write_text(json.dumps(report))
    assert read_report(Path("opsieve-out")).drawn == {}
