"""Profiles of version 2 open whole, and their pins become stored cases."""

import shutil
import tomllib
from pathlib import Path

import pytest

from opsieve.conformance.storage.case_files import load_cases
from support.commands import opsieve

pytestmark = pytest.mark.usefixtures("inline")

ACCEPTED = "negative-odd:wrong plain-int8:refuse"
PINS = Path("corpus/unpack-axis-negative-ded184/9bfb5604.pins.json.gz")


@pytest.fixture
def release(tmp_path, monkeypatch):
    """Never regenerate `v2/`: a new format gets a folder of its own."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("v2"), tmp_path / "project"))

    def check(faults):
        monkeypatch.setenv("FAULTS", faults)
        return opsieve("check")

    return check


def test_one_accept_makes_a_baseline_that_has_the_pins(release):
    typed = Path("profile.toml").read_text().partition("[[limit]]")[2]
    ran = release(ACCEPTED)
    assert (ran.code, ran.new, ran.gone, ran.report["notes"]) == (2, [], [], [])
    assert (opsieve("accept").code, release(ACCEPTED).code) == (0, 0)
    assert Path("profile.toml").read_text().endswith(typed)
    (section,) = tomllib.loads(Path("profile-baseline.toml").read_text())["outcomes"]
    pins = {each.case.digest().hex() for each in load_cases(PINS)}
    assert {digest for digest, text in section["stored"].items() if text == f". {PINS}"} == pins != set()


@pytest.mark.parametrize(
    ("faults", "kind"),
    [
        ("negative:wrong plain-int8:refuse", "wrong-value"),  # only the pins can tell
        ("negative-odd:refuse plain-int8:refuse", "refused"),
    ],
)
def test_what_the_profile_did_not_excuse_is_new_even_without_a_baseline(release, faults, kind):
    ran = release(faults)
    assert ran.report["worse"] > 0 and kind in {finding["kind"] for finding in ran.new}
    assert {opsieve("replay", each["address"]).code for each in ran.new if each["was"]} == {1}


def test_missing_or_damaged_pins_exit_2(release):
    assert (release(ACCEPTED).code, opsieve("accept").code) == (2, 0)
    PINS.write_bytes(PINS.read_bytes()[:-100])
    ran = release(ACCEPTED)
    assert (ran.code, opsieve("accept").code) == (2, 2) and PINS.name in ran.text
    PINS.unlink()
    ran = release(ACCEPTED)
    assert ran.code == 2 and PINS.name in ran.text
    assert "dropped" in opsieve("accept").text
    assert release(ACCEPTED).code == 0
