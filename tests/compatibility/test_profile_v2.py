"""Profiles of version 2, and their pins, still open and mean the same."""

import shutil
from pathlib import Path

import pytest

from support.commands import opsieve


@pytest.mark.parametrize(
    ("faults", "new"),
    [
        ("negative-odd:wrong plain-int8:refuse", []),
        ("negative:wrong plain-int8:refuse", ["wrong-value"]),  # only the pins can tell
        ("negative-odd:refuse plain-int8:refuse", ["refused"]),
    ],
)
def test_a_profile_with_pins(tmp_path, monkeypatch, faults, new):
    """Never regenerate `v2/`: a new format gets a folder of its own."""
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("v2"), tmp_path / "project"))
    monkeypatch.setenv("FAULTS", faults)
    ran = opsieve("check")
    assert ([finding["kind"] for finding in ran.new], ran.report["notes"]) == (new, [])
