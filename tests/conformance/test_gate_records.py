"""A gate whose records are missing, damaged, partial or of another backend must say so."""

import re
import shutil

import pytest

from support.commands import TFLITE_OPS, gate, opsieve, search
from support.gates import BASELINE, CORPUS, PROFILE, assert_accept_clears_it
from support.releases import BACKEND

pytestmark = pytest.mark.usefixtures("inline", "fixed_cases_made_once")


def stored_case():
    (path,) = CORPUS.iterdir()
    return path


def edit(path, old, new):
    assert re.search(old, path.read_text())
    path.write_text(re.sub(old, new, path.read_text(), count=1))


@pytest.mark.parametrize(
    ("harm", "said"),
    [
        (BASELINE.unlink, "baseline.toml is missing"),
        (lambda: shutil.rmtree(CORPUS), "missing case"),
        (lambda: edit(BASELINE, r'= "[0-9a-f]{8} ', '= "00000000 '), "has other cases than this opsieve makes"),
        (lambda: edit(PROFILE, r"baseline = .*", ""), "are in no baseline"),
    ],
)
def test_a_missing_record_exits_2_and_one_accept_mends_it(accepted, searched, harm, said):
    accepted("negative:wrong")
    harm()
    ran = searched("negative:wrong")
    assert ran.code == 2 and said in ran.text and "opsieve accept" in ran.text
    assert_accept_clears_it()


@pytest.mark.parametrize(
    ("harm", "name"),
    [
        (lambda: BASELINE.write_text(BASELINE.read_text()[:-60]), "baseline.toml"),
        (lambda: BASELINE.write_text(""), "baseline.toml"),
        (lambda: edit(BASELINE, r'"UNPACK/valid/0" = .*', ""), "baseline.toml"),
        (lambda: edit(BASELINE, r"\.\.", ".!"), "baseline.toml"),
        (lambda: stored_case().write_text(stored_case().read_text()[:-60]), ".cases.json"),
    ],
)
def test_a_damaged_record_exits_2_and_cannot_be_accepted(accepted, release, harm, name):
    accepted("negative:wrong")
    harm()
    ran = release("negative:wrong", "--op", "UNPACK", "--suite", "valid", "--cases", 20)
    assert ran.code == 2 and name in ran.text and "Restore" in ran.text
    assert opsieve("accept").code == 2


@pytest.mark.parametrize("harm", [PROFILE.unlink, lambda: PROFILE.write_text("")])
def test_a_baseline_that_has_lost_its_profile_is_not_ignored(accepted, searched, harm):
    accepted("")
    harm()
    ran = searched("")
    assert ran.code == 2 and "does not name the baseline" in ran.text
    assert (opsieve("accept").code, searched("").code) == (0, 0)


def test_a_gate_says_that_its_baseline_lacks_operators(accepted, release):
    accepted("negative:wrong", op="PAD UNPACK", cases=60)
    assert f"has 2 of the {len(TFLITE_OPS)} operators" in release("negative:wrong").text


def test_a_baseline_lacks_no_operator_that_its_suite_has_no_case_of():
    assert opsieve(*search("runtime", op="all", suite="gradient", cases=1)).code == 0
    assert opsieve("accept").code == 0
    ran = gate("runtime")
    assert ran.code == 0 and "no others were tested" not in ran.text


def test_a_gate_whose_backend_was_renamed_is_not_green(accepted, release):
    accepted("")
    assert release("").code == 0
    renamed = "check", "-b", f"other={BACKEND}", "--op", "UNPACK", "--cases", 10
    ran = opsieve(*renamed)
    assert ran.code == 2 and "The baseline is of other backends" in ran.text
    assert (opsieve("accept").code, opsieve(*renamed).code) == (0, 0)


def test_a_renamed_backend_is_not_green_beside_one_that_has_a_baseline(accepted, monkeypatch):
    accepted("")
    monkeypatch.setenv("FAULTS", "")
    both = "check", "-b", BACKEND, "-b", f"other={BACKEND}", "--op", "UNPACK", "--cases", 10
    ran = opsieve(*both)
    assert ran.code == 2 and "Name other as it does" in ran.text
    assert (opsieve("accept").code, opsieve(*both).code) == (0, 0)


def test_a_replay_under_another_name_is_green_only_if_every_case_passes(accepted, monkeypatch):
    accepted("negative:wrong")
    monkeypatch.setenv("FAULTS", "")
    replay = "replay", CORPUS, "UNPACK/valid/0", "-b", f"other={BACKEND}"
    assert opsieve(*replay).code == 0
    monkeypatch.setenv("FAULTS", "negative:unsupported")
    ran = opsieve(*replay)
    assert ran.code == 2 and "Name other as it does" in ran.text
