"""What was not tested is never a pass."""

import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from opsieve.conformance.storage.cases import save_case
from opsieve.oracle.registry import MOVEMENT
from opsieve.strategies.lists import Selection, fixed_case
from support.commands import check, gate, opsieve, planted, search
from support.releases import BACKEND

pytestmark = pytest.mark.usefixtures("inline")


def test_a_backend_that_always_hangs_is_given_up_at_once(monkeypatch):
    monkeypatch.setenv("FAULTS", "always:hang")
    ran = opsieve(*search(BACKEND, "--timeout", 0.3))
    assert (ran.code, ran.findings) == (2, [])
    assert "hung on each of its first cases" in ran.text


@pytest.fixture
def slow(inline, monkeypatch):
    """Only the backend's sleep takes time, however busy the machine is."""
    slept = []
    clock = SimpleNamespace(time=lambda: sum(slept), sleep=slept.append)
    for module in ("runs.check", "execute.batch", "explain.experiments"):
        monkeypatch.setattr(f"opsieve.conformance.{module}.time", clock)
    monkeypatch.setattr("support.releases.time", clock)
    monkeypatch.setenv("FAULTS", "always:slow")


@pytest.mark.usefixtures("slow")
def test_time_is_shared_among_operators_and_suites():
    """One batch of one operator would take all the time."""
    ran = opsieve(*search(BACKEND, "--time", 8, op="PAD TILE UNPACK", suite="valid invalid", cases=1000))
    assert ran.code == 0
    assert len({(tally["op"], tally["suite"]) for tally in ran.report["tallies"] if tally["passed"]}) == 6


@pytest.mark.usefixtures("slow")
def test_an_operator_without_a_turn_exits_2():
    ran = opsieve(*search(BACKEND, "--time", 0.5, op="movement"))
    reached = {tally["op"] for tally in ran.report["tallies"]}
    (problem,) = ran.report["problems"]
    assert ran.code == 2
    assert set(MOVEMENT) - reached == set(problem.partition(": ")[2].partition(".")[0].split(", "))
    assert "No findings" not in ran.text


def test_an_operator_with_no_supported_case_is_named_in_every_report():
    ran = check("only_unpacks", op="PAD UNPACK", cases=20)
    assert ran.code == 0
    files = [
        Path("opsieve-out", name).read_text() for name in ("report.json", "report.html", "summary.md", "junit.xml")
    ]
    for text in (ran.text, *files):
        assert "supported no case of PAD" in text


@pytest.mark.parametrize("suite", ["invalid", "valid invalid"])
def test_a_driver_that_never_runs_is_never_green(suite):
    Path("driver.sh").write_text("exit 127")
    words = search("cmd:sh driver.sh {model} {input_prefix} {output_prefix}", suite=suite, cases=10)
    ran = opsieve(*words)
    assert (ran.code, ran.total("passed")) == (2, 0)
    assert "opsieve accept" not in ran.text
    opsieve("accept")
    assert opsieve(*words).code == 2


def test_an_operator_that_is_accepted_as_refused_is_still_named_as_untested():
    check("refuses_pad", op="PAD UNPACK", cases=30)
    opsieve("accept")
    (limit,) = tomllib.loads(Path("opsieve-profile.toml").read_text())["limit"]
    assert (limit["op"], limit["trigger"]) == ("PAD", [])
    ran = gate(planted("refuses_pad"))
    assert ran.code == 0 and "supported no case of PAD" in ran.text


def test_a_sweep_reports_what_is_wrong_only_in_a_batched_model():
    ran = opsieve(
        "sweep", "-b", "py:support.releases:reuses_a_buffer", "--op", "SPACE_TO_DEPTH", "--jobs", 1, "--no-shrink"
    )
    assert ran.code == 1
    assert all("+" in finding["op"] for finding in ran.findings)
    assert ran.total("new") > 0


def test_a_comparison_with_a_run_that_tested_nothing_is_not_green():
    check("sound", "--out", "before", cases=5)
    assert check("supports_nothing", "--out", "after", cases=5).code == 2
    ran = opsieve("compare", "before", "after")
    assert ran.code == 2 and "after: that run is incomplete" in ran.text


def test_a_report_lists_what_a_restriction_excluded():
    excluded = check("sound", "--dtype", "float32", cases=5).report["excluded"]
    assert {"dtype.int8", "quantized"} <= {*excluded} and "dtype.float32" not in excluded


def test_an_unspecified_case_is_not_passed():
    drafts = (fixed_case("STRIDED_SLICE", "invalid", number, Selection()) for number in range(200))
    save_case(Path("open"), next(each for each in drafts if each.verdict.status == "unspecified").case)
    ran = opsieve("replay", "open", "-b", planted("sound"))
    assert (ran.outcomes, ran.total("passed"), ran.total("unspecified")) == (["unspecified"], 0, 1)
