from pathlib import Path

import pytest

from maintenance.record import record
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.profile import read_profile
from support.commands import planted

PROFILE, CORPUS = Path("profile.toml"), Path("corpus")


@pytest.fixture
def recorded(inline, monkeypatch):
    PROFILE.write_text(f'# A runtime.\nversion = 3\nbackends = ["{planted("changing")}"]\n')

    def run(faults, op="UNPACK"):
        monkeypatch.setenv("PLANTED", faults)
        return list(record(PROFILE, CORPUS, Settings(ops=(op,), suites=("valid",), cases=100, jobs=1), [1]))

    return run


def test_recording_again_keeps_the_notes_and_drops_only_what_is_fixed(recorded):
    assert len(recorded("axis int16")) == 2
    PROFILE.write_text(PROFILE.read_text().replace('note = "', 'note = "Ticket 7. '))

    (left,) = recorded("axis")
    assert "dropped UNPACK, which is fixed: Ticket 7." in left
    assert PROFILE.read_text().startswith("# A runtime.")
    (known,), baseline, seen = read_profile(PROFILE)
    assert (known.trigger.terms, known.note[:9], known.case.exists()) == (("axis.negative",), "Ticket 7.", True)
    assert (baseline, seen) == (None, (f"{planted('changing')} 3.1",))


def test_recording_one_operator_leaves_the_entries_of_the_others(recorded):
    recorded("axis limit")
    before = PROFILE.read_text()
    assert recorded("", "PAD") == []
    assert PROFILE.read_text() == before and len(read_profile(PROFILE).entries) == 2
