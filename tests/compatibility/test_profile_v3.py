"""Profiles of version 3, with a baseline and case files, still open and mean the same.

A release may change the fixed suite, so nothing here needs the baseline's lines to match it.
"""

import shutil
from pathlib import Path

import pytest

from opsieve.conformance.execute.outcome import Grade
from opsieve.conformance.gate.baseline import Baseline
from opsieve.conformance.storage.baselines import read_baseline
from opsieve.conformance.storage.case_files import load_cases
from opsieve.conformance.storage.profile import read_profile
from support.commands import opsieve

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture(autouse=True)
def version_3(in_an_empty_folder, tmp_path, monkeypatch):
    """Never regenerate `v3/`: a new format gets a folder of its own."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("v3"), tmp_path / "project"))
    monkeypatch.setenv("FAULTS", "int16:refuse negative:wrong")


def test_the_files_hold_what_they_held():
    profile = read_profile(Path("profile.toml"))
    limit, known = profile.entries
    assert (limit.limit, limit.trigger.terms, known.kinds) == (True, ("dtype.int16",), ("wrong-value",))
    baseline, (stored,) = Baseline(read_baseline(profile.baseline)), load_cases(known.case)
    assert baseline.stored == {stored.case.digest().hex(): Grade.WRONG}
    assert (baseline.size, list(baseline.lists)) == (121, [("UNPACK", "valid")])
    assert "axis.negative" in stored.verdict.features and stored.failed_on == {"mine": "wrong-value"}


@pytest.mark.parametrize(
    ("faults", "code", "outcome"),
    [("negative:wrong", 0, "still failing"), ("negative:abort", 1, "still failing"), ("", 0, "fixed")],
)
def test_a_stored_case_is_compared_with_its_grade(faults, code, outcome, monkeypatch):
    monkeypatch.setenv("FAULTS", faults)
    ran = opsieve("replay", "corpus")
    assert (ran.code, ran.outcomes, ran.report["worse"]) == (code, [outcome], code)


def test_the_gate_is_green_after_at_most_one_accept():
    ran = opsieve("check")
    assert ran.new == [] and (ran.code == 0 or "has other cases than this opsieve makes" in ran.text)
    assert (opsieve("accept").code, opsieve("check").code) == (0, 0)
