"""`accept` edits a profile as text, so it must find the same entries as the TOML parser."""

from pathlib import Path

import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.results import Gone, Report
from opsieve.conformance.storage.accept import accept
from opsieve.conformance.storage.profile import read_profile

PAD, TILE = (f'op = "{op}"\ntrigger = ["rank.5"]\n' for op in ("PAD", "TILE"))
PAD_IS_FIXED = Report("check", None, 1, (), gone=(Gone("mine", "PAD", ("rank.5",), False, "valid"),))


def accept_the_fix(profile):
    accept(PAD_IS_FIXED, Path("out"), profile, profile.with_name("corpus"))


def test_only_the_fixed_entry_is_dropped(tmp_path):
    profile = tmp_path / "profile.toml"
    profile.write_text(f"[[known]]\n{PAD}[[limit]]\n{TILE}[[known]]\n{TILE}")
    accept_the_fix(profile)
    assert [(entry.op, entry.limit) for entry in read_profile(profile).entries] == [("TILE", True), ("TILE", False)]


@pytest.mark.parametrize(
    "text",
    [
        f'limit = [{{op = "SLICE", trigger = ["rank.5"]}}]\n[[known]]\n{PAD}[[known]]\n{TILE}',
        f'[[known]]\n{PAD}[["known"]]\n{TILE}',
        f'[[limit]]\n{TILE}[["known"]]\n{PAD}',
    ],
    ids=["inline", "quoted", "quoted-after-a-limit"],
)
def test_a_profile_with_entries_in_another_form_is_left_as_it_is(tmp_path, text):
    profile = tmp_path / "profile.toml"
    profile.write_text(text)
    with pytest.raises(UsageError, match=r"profile\.toml: cannot edit it"):
        accept_the_fix(profile)
    assert profile.read_text() == text
