"""Files that earlier releases wrote still open, and mean the same."""

import json
import shutil
from pathlib import Path

import pytest

from support.commands import opsieve

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture(autouse=True)
def version_1(tmp_path, monkeypatch):
    """A user's project as release 0.1.0 left it. Never regenerate `v1/`: a new format gets a folder of its own."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("v1"), tmp_path / "project"))
    monkeypatch.setenv("PLANTED", "limit axis")


def test_case_folders():
    ran = opsieve("replay", "cases", "corpus", "run/findings", "-b", "runtime", "--out", "out")
    assert (ran.code, sorted(ran.outcomes)) == (0, ["fixed", *["passed"] * 5])
    assert {tally["suite"] for tally in ran.report["tallies"]} == {"valid", "invalid", "gradient"}


def test_a_profile_and_settings_excuse_the_same_failures_after_one_accept():
    ran = opsieve("replay", "run/findings", "--out", "out")
    assert (ran.code, ran.outcomes, ran.new) == (2, ["still failing", "unsupported"], [])
    assert opsieve("replay", "corpus", "--no-known", "--out", "out").code == 1
    typed = Path("profile.toml").read_text().partition("[[limit]]")[2]
    ran = opsieve("check", "--out", "run")
    assert (ran.code, ran.new, ran.gone) == (2, [], []) and "Accept this run" in ran.text
    assert (opsieve("accept").code, opsieve("check").code) == (0, 0)
    assert Path("profile.toml").read_text().endswith(typed)
    assert opsieve("replay", "run/findings", "--out", "out").code == 0


def test_a_report_can_be_shown_compared_and_accepted():
    shown = opsieve("report")
    assert shown.code == 0
    assert "received float32[] = 0.25196078" in shown.text and "refuses every int64 UNPACK" in shown.text
    assert "0 new, 0 fixed, 2 unchanged" in opsieve("compare", "run", "run").text
    assert "Nothing to add" in opsieve("accept").text
    assert "Added 1 limit and 1 known finding" in opsieve("accept", "--profile", "fresh.toml").text


def shapes(value, place=""):
    """Each key's path, with the JSON type under it. What is keyed by a name counts only as an object."""
    yield place, type(value).__name__
    if isinstance(value, dict) and place not in (".coverage", ".pairs", ".versions"):
        for key, each in value.items():
            yield from shapes(each, f"{place}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from shapes(each, f"{place}[]")


def test_new_files_keep_the_keys_of_version_1():
    assert opsieve("check", "--profile", "none.toml", "--out", "out").code == 1
    for name in ("report.json", "findings/*axis*/case.json"):
        old, new = (json.loads(next(Path(folder).glob(name)).read_text()) for folder in ("run", "out"))
        assert new["version"] == 1
        assert set(shapes(old)) <= set(shapes(new))
