"""A first run on a backend with many bugs is cut short, and `accept` completes it."""

import shutil
from pathlib import Path

import pytest

from opsieve.conformance.jobs import plan
from opsieve.conformance.runs import first_look, search
from support.commands import check, opsieve, read_report

BACKEND = """
import os
from support.planted import backend, spoilt

@backend
def run(call, outputs):
    with open("calls", "ab") as file:
        file.write(b".")
    return "SOUND" not in os.environ and call.operands[0].dtype != "float32" and spoilt(outputs)
"""
CHECK = "check", "-b", "mine=py:mine.py:run", "--op", "UNPACK,PACK", "--suite", "valid", "--seed", 1, "--jobs", 1


@pytest.fixture(autouse=True)
def two_operators_are_many(monkeypatch):
    Path("mine.py").write_text(BACKEND)
    monkeypatch.setattr(first_look, "_FAILING_OPERATORS", 2)
    monkeypatch.setattr(plan, "budget", lambda settings, *_: settings.cases or 100)


def test_accept_completes_a_first_look_and_then_the_gate_holds():
    first = opsieve(*CHECK)
    assert (first.code, first.total("passed", "new")) == (1, 60)
    assert "This was a first look" in first.text and not list(Path("opsieve-out").rglob("*pins*"))
    assert [bool(first.findings[i]["boundary"]) for i in first.report["causes"][0]["findings"]] == [True, False]

    accepted = opsieve("accept")
    assert "Completing it with: opsieve check --full --seed 1 -b mine=py:mine.py:run" in accepted.text
    assert accepted.total("passed", "new") > 190 and not accepted.report["full_run"]
    assert "Nothing to add" in opsieve("accept").text

    gate = opsieve(*CHECK, "--seed", 2)
    assert gate.code == 0 and gate.total("passed", "known") > 190


@pytest.mark.parametrize("more", [["--full"], ["--cases", 100]])
def test_a_budget_that_was_asked_for_is_spent(more):
    ran = opsieve(*CHECK, *more, "--no-shrink")
    assert ran.total("passed", "new") > 190 and "first look" not in ran.text


def test_a_sound_backend_is_searched_in_full(monkeypatch):
    monkeypatch.setenv("SOUND", "")
    assert opsieve(*CHECK).total("passed") > 190


def test_a_first_look_never_ends_green(monkeypatch):
    monkeypatch.setenv("SOUND", "")
    monkeypatch.setattr(search, "is_first_look_due", lambda run: run.settings.first_look)
    ran = opsieve(*CHECK)
    assert ran.code == 0 and ran.total("passed") > 190 and "first look" not in ran.text


def test_a_report_from_elsewhere_starts_no_program():
    opsieve(*CHECK)
    shutil.copytree("opsieve-out", "downloaded")
    Path("calls").unlink()
    text = opsieve("accept", "downloaded").text
    assert "it was made in another folder" in text and "Added 0 limits and 2 known findings" in text
    assert not Path("calls").exists()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda monkeypatch: monkeypatch.setenv("SOUND", ""), "most of its findings no longer show"),
        (lambda monkeypatch: Path("mine.py").unlink(), "there is no file mine.py"),
    ],
)
def test_where_the_backend_has_changed_the_first_look_is_accepted_with_a_warning(monkeypatch, change, reason):
    first = opsieve(*CHECK).report
    change(monkeypatch)
    ran = opsieve("accept")
    assert ran.code == 0 and reason in ran.text and "2 known findings" in ran.text
    assert read_report() == first


def test_an_operator_that_is_missing_is_one_finding():
    ran = check("refuses_everything", "--no-shrink", op="MIRROR_PAD", cases=60)
    assert [(finding["trigger"], finding["limit"]) for finding in ran.findings] == [([], True)]
