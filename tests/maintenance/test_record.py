from pathlib import Path

import pytest

from maintenance.record import record
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.profile import read_profile
from support.commands import check, opsieve, planted
from support.paths import CHECKOUT


@pytest.fixture
def accepted(monkeypatch):
    def accept(faults):
        profile, corpus = Path("profile.toml"), Path("corpus")
        monkeypatch.setenv("PLANTED", faults)
        check("changing")
        opsieve("accept", "--profile", profile, "--corpus", corpus)
        return profile, corpus

    return accept


def test_recording_again_keeps_the_notes_and_drops_only_what_is_fixed(accepted, monkeypatch):
    profile, corpus = accepted("axis int16")
    # A trigger that has gone out of date, so that only its case can lead the note to its entry.
    text = profile.read_text().replace('["axis.negative"]', '["axis.negative", "size.one"]')
    profile.write_text(text.replace('note = "', 'note = "Ticket 7. '))
    opsieve("keep", CHECKOUT / "corpus/edge-slice-uneven-stride", "--corpus", corpus)

    monkeypatch.setenv("PLANTED", "axis limit")
    settings = Settings(ops=("UNPACK",), suites=("valid",), cases=100, jobs=1)
    (left,) = record([profile], corpus, settings)
    assert "no entry took the note of UNPACK dtype.int16: Ticket 7." in left
    assert profile.read_text().startswith("# What these backends")
    (known,) = [entry for entry in read_profile(profile) if not entry.limit]
    assert (known.trigger.terms, known.note[:9], known.backends) == (
        ("axis.negative",),
        "Ticket 7.",
        (planted("changing"),),
    )
    assert [folder.name[:11] for folder in sorted(corpus.iterdir())] == ["edge-slice-", "unpack-axis"]
    assert known.pins.exists()
    assert check("changing", "--profile", profile, seed=2).code == 0


def test_recording_one_operator_leaves_the_entries_of_the_others(accepted, monkeypatch):
    profile, corpus = accepted("axis limit")
    before = {(entry.op, entry.trigger, entry.note, entry.case) for entry in read_profile(profile)}

    monkeypatch.setenv("PLANTED", "")
    assert list(record([profile], corpus, Settings(ops=("PAD",), suites=("valid",), cases=10, jobs=1))) == []
    assert {(entry.op, entry.trigger, entry.note, entry.case) for entry in read_profile(profile)} == before != set()
