"""A shipped profile describes the versions that it was recorded on."""

from pathlib import Path

import pytest

from opsieve.conformance.storage.cases import save_case
from opsieve.conformance.storage.profile import read_profile
from opsieve.strategies.valid import minimal_case
from support.commands import check
from support.planted import __version__


@pytest.fixture
def ship(monkeypatch):
    """An entry whose case passes, and a limit that the backend does not have."""

    def ship(version):
        save_case(Path("stored"), minimal_case("UNPACK").case)
        Path("shipped.toml").write_text(
            f'[[known]]\nop = "UNPACK"\ntrigger = []\ncase = "stored"\nseen = ["{version}", "other {__version__}"]\n'
            '[[limit]]\nop = "UNPACK"\ntrigger = ["dtype.float32"]'
        )
        monkeypatch.setattr(
            "opsieve.conformance.runs.state.shipped_entries", lambda: read_profile(Path("shipped.toml"))
        )

    return ship


def texts(ran):
    return [ran.text, *(Path("opsieve-out", name).read_text() for name in ("summary.md", "report.html"))]


def test_another_version_is_said_and_no_shipped_entry_is_to_be_deleted(ship):
    ship("2")
    ran = check("sound", cases=60)
    assert (ran.code, ran.report["gone"]) == (0, [])
    assert f"covers version 2, not {__version__}" in ran.text
    assert "passes the stored cases of 1 shipped finding(s)" in ran.text
    for text in texts(ran):
        assert "covers version 2" in text and "can leave the profile" not in text


def test_your_own_entries_are_gone_on_any_version(ship):
    ship("2")
    Path("opsieve-profile.toml").write_text('[[known]]\nop = "UNPACK"\ntrigger = ["axis.negative"]\nseen = ["2"]')
    assert [gone["trigger"] for gone in check("sound", cases=60).report["gone"]] == [["axis.negative"]]


def test_on_a_covered_version_the_profile_is_held_to_its_word(ship):
    ship(__version__)
    ran = check("sound", cases=60)
    assert (len(ran.report["gone"]), ran.report["notes"]) == (2, [])
