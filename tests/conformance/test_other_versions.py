"""The catalogue excuses failures only on the versions that it was recorded on."""

from pathlib import Path

import pytest

from opsieve.conformance.storage.profile import read_profile
from support.commands import TFLITE_OPS, check, gate, opsieve, planted
from support.planted import __version__

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture
def ship(monkeypatch):
    def ship(version):
        Path("shipped.toml").write_text(
            f'seen = ["{version}", "other {__version__}"]\n'
            '[[known]]\nop = "UNPACK"\ntrigger = ["axis.negative"]\nkinds = ["wrong-value"]\nnote = "Off by one."\n'
        )
        monkeypatch.setattr("opsieve.conformance.runs.records.catalogue", lambda: [read_profile(Path("shipped.toml"))])

    return ship


def test_on_another_version_the_catalogue_only_labels_and_says_so(ship):
    ship("2")
    ran = check("one_bug", cases=30)
    assert (ran.code, [(each["known"], each["note"]) for each in ran.findings]) == (1, [(False, "Off by one.")])
    for text in (ran.text, *(Path("opsieve-out", name).read_text() for name in ("summary.md", "report.html"))):
        assert f"2, not {__version__}" in text
    opsieve("accept")
    ran = gate(planted("one_bug"))
    (note,) = ran.report["notes"]
    assert ran.code == 0 and f"has 1 of the {len(TFLITE_OPS)} operators" in note


def test_on_its_own_version_the_catalogue_excuses_without_a_baseline(ship):
    ship(__version__)
    ran = check("one_bug", cases=30)
    assert (ran.code, [each["known"] for each in ran.findings], ran.report["notes"]) == (0, [True], [])
    assert check("one_bug", "--no-shipped-profiles", cases=30).code == 1


@pytest.mark.parametrize("version", ["2", __version__])
def test_the_catalogue_excuses_no_regression_and_a_fix_is_no_entry_to_drop(ship, version, monkeypatch):
    ship(version)
    for planted_now, code in (("axis", int(version == "2")), ("", int(version == "2")), ("axis", 1)):
        monkeypatch.setenv("PLANTED", planted_now)
        assert (check("changing", cases=30).code, opsieve("accept").code) == (code, 0)


def test_your_own_entries_are_fixed_on_any_version(ship, monkeypatch):
    ship("2")
    Path("opsieve-profile.toml").write_text('[[known]]\nop = "UNPACK"\ntrigger = ["axis.negative"]\nseen = ["2"]')
    monkeypatch.setenv("PLANTED", "axis")
    assert (check("changing", cases=30).code, opsieve("accept").code) == (2, 0)
    monkeypatch.setenv("PLANTED", "")
    assert gate(planted("changing")).gone == [["axis.negative"]]
