"""Accept a run, change the runtime, run again: what is new must be red, and nothing else."""

import shutil
import tomllib
from pathlib import Path

import pytest

from support.commands import opsieve, search
from support.releases import BACKEND

PROFILE = Path("opsieve-profile.toml")


@pytest.fixture
def release(monkeypatch):
    def check(faults, *more, **given):
        monkeypatch.setenv("FAULTS", faults)
        return opsieve(*search(BACKEND, *more, **{"cases": 300, "seed": 2} | given))

    return check


@pytest.fixture(scope="module")
def first_runs():
    """Several tests start from the same accepted run, which takes longer than all their later ones."""
    return {}


@pytest.fixture
def accepted(release, first_runs, tmp_path_factory):
    def accept(faults, **given):
        key = faults, *given.items()
        if key not in first_runs:
            ran = release(faults, **given | {"seed": 1})
            assert (ran.code, opsieve("accept").code) == (1, 0)
            first_runs[key] = ran, shutil.copytree(".", tmp_path_factory.mktemp("accepted"), dirs_exist_ok=True)
        ran, folder = first_runs[key]
        shutil.copytree(folder, ".", dirs_exist_ok=True)
        return ran

    return accept


def test_a_sibling_of_a_fixed_bug_is_new(accepted, release):
    assert accepted("negative-deep:wrong").triggers == [["axis.negative", "rank.above-3"]]
    ran = release("negative-many:wrong")
    assert (ran.code, ran.triggers) == (1, [["axis.negative", "count.above-5"]])
    assert [gone["trigger"] for gone in ran.report["gone"]] == [["axis.negative", "rank.above-3"]]


def test_a_sibling_of_a_live_bug_is_new(accepted, release):
    accepted("negative-deep:wrong")
    ran = release("negative-deep:wrong negative-many:wrong")
    assert [finding["trigger"] for finding in ran.new] == [["axis.negative", "count.above-5"]]


def test_two_bugs_with_a_term_in_common_stay_two(release):
    ran = release("negative-deep:wrong negative-many:wrong")
    assert ran.triggers == [["axis.negative", "count.above-5"], ["axis.negative", "rank.above-3"]]


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("wrong", "crash", "crash"),
        ("wrong", "refuse", "refused"),
        ("refuse", "wrong", "wrong-value"),
        ("refuse", "refuse-otherwise", "refused"),
        ("crash", "wrong", "wrong-value"),
    ],
)
def test_another_symptom_of_a_known_trigger_is_new(accepted, release, before, after, kind):
    accepted(f"negative:{before}", cases=60)
    assert release(f"negative:{before}", cases=60).code == 0
    ran = release(f"negative:{after}", cases=60)
    assert (ran.code, [(f["kind"], f["trigger"]) for f in ran.new]) == (1, [(kind, ["axis.negative"])])
    opsieve("accept")
    assert release(f"negative:{after}", cases=60, seed=3).code == 0


def test_a_bug_that_got_worse_is_not_called_gone(accepted, release):
    accepted("negative-odd:wrong")
    ran = release("negative-odd:crash")
    assert (ran.code, [finding["kind"] for finding in ran.new], ran.report["gone"]) == (1, ["crash"], [])


def test_garbage_in_a_chain_is_not_filed_under_the_refusal_of_its_operator(accepted, release):
    given = {"op": "PAD UNPACK", "suite": "valid chain", "cases": 80}
    accepted("negative:refuse", **given)
    ran = release("negative:refuse-if-alone", **given)
    assert (ran.code, [(f["suite"], f["trigger"]) for f in ran.new]) == (1, [("chain", ["chain.refused-alone"])])
    opsieve("accept")
    assert release("negative:refuse-if-alone", **given, seed=3).code == 0


def test_a_chain_entry_needs_its_operators(release):
    PROFILE.write_text('version = 2\n[[known]]\nop = "PAD+PACK+SQUEEZE"\ntrigger = []\nkinds = ["wrong-value"]')
    ran = release("tile-transpose:wrong", op="TILE TRANSPOSE", suite="chain", cases=60)
    assert (ran.code, [finding["op"] for finding in ran.new]) == (1, ["TILE+TRANSPOSE"])


def test_a_crash_on_plain_int8_hides_no_other_int8_bug(accepted, release):
    assert accepted("plain-int8:crash", op="PAD").triggers == [["dtype.int8", "unquantized"]]
    for faults in ("plain-int8:crash int8-before:crash", "int8-before:crash"):
        ran = release(faults, op="PAD")
        assert [finding["trigger"][:2] for finding in ran.new] == [["dtype.int8", "pad.before"]]


def test_an_entry_whose_case_passes_excuses_nothing(accepted, release):
    (finding,) = accepted("negative-odd:wrong").findings
    assert finding["trigger"] == ["axis.negative"]
    ran = release("negative-even:wrong")
    assert (ran.code, len(ran.new), len(ran.report["gone"])) == (1, 1, 1)


def test_a_pinned_case_guards_the_inside_of_a_trigger(accepted, release):
    accepted("negative-odd:wrong")
    (entry,) = tomllib.loads(PROFILE.read_text())["known"]
    assert Path(entry["pins"]).exists()
    assert release("negative-odd:wrong").code == 0
    ran = release("negative:wrong")
    assert (ran.code, [finding["displaces"] for finding in ran.new]) == (1, ["axis.negative"])
    opsieve("accept")
    assert release("negative:wrong", seed=3).code == 0


@pytest.mark.parametrize("cases", [2, 300])
def test_a_limit_that_is_refused_in_other_words_is_new(accepted, release, cases):
    assert [finding["limit"] for finding in accepted("int64:refuse").findings] == [True]
    assert release("int64:refuse").code == 0
    ran = release("int64:refuse-otherwise", cases=cases)
    assert (ran.code, [(f["displaces"], f["limit"]) for f in ran.new]) == (1, [("dtype.int64", False)])
    assert opsieve("replay", Path("opsieve-out", ran.new[0]["case"]), "-b", BACKEND, "--out", "again").code == 1
    assert "Added 0 limits and 1 known finding" in opsieve("accept").text
    assert "Nothing to add" in opsieve("accept").text
    assert release("int64:refuse-otherwise", seed=3).code == 0


def test_lifting_part_of_a_limit_is_green(accepted, release):
    assert accepted("int32:refuse int64:refuse").triggers == [["dtype.int32|dtype.int64"]]
    assert [release(faults).code for faults in ("int64:refuse", "")] == [0, 0]


def test_reading_one_tensor_twice_is_a_trigger(release):
    assert release("same-tensor:wrong", op="CONCATENATION").triggers == [["data.repeated"]]


def test_refusing_some_plain_cases_is_no_limit_on_the_operator(accepted, release):
    ran = accepted("identity:refuse", op="STRIDED_SLICE")
    assert not any(finding["limit"] for finding in ran.findings)
    assert "refuses every" not in ran.text
    assert "limit" not in tomllib.loads(PROFILE.read_text())
    assert release("identity:refuse", op="STRIDED_SLICE").code == 0
    assert release("always:refuse", op="STRIDED_SLICE", cases=30).new


def test_an_overflow_is_accepted_for_every_rank(accepted, release):
    given = {"op": "STRIDED_SLICE", "cases": 500}
    assert accepted("stride-overflow:wrong", **given).triggers == [["stride.huge"]]
    assert release("stride-overflow:wrong", **given).code == 0


def test_a_backend_that_is_wrong_by_chance_gets_no_invented_trigger(release):
    ran = release("by-chance:wrong", op="PAD UNPACK", cases=500)
    assert {(*finding["trigger"], finding["intermittent"]) for finding in ran.findings} == {
        ("invoke.unrepeatable", True)
    }


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ("accept refuse", "accept crash", []),
        ("accept accept", "accept crash", []),
        ("accept crash", "accept refuse", []),
        ("accept refuse", "accept accept", ["accepted-invalid"]),
        ("accept refuse", "crash refuse", ["crash"]),
    ],
)
def test_a_missing_check_excuses_signals_but_on_its_stored_case(monkeypatch, before, after, new):
    arguments = search("py:support.unchecked:run", op="UNPACK", suite="invalid", cases=150)
    monkeypatch.setenv("EFFECTS", before)
    assert (opsieve(*arguments).triggers, opsieve("accept").code) == ([["axis.range"]], 0)
    monkeypatch.setenv("EFFECTS", after)
    ran = opsieve(*arguments)
    assert (ran.code, [finding["kind"] for finding in ran.new], ran.report["gone"]) == (len(new), new, [])


def test_a_crash_is_blamed_only_on_the_rule_that_causes_it():
    ran = opsieve(*search("py:support.releases:divides_by_num_splits", op="SPLIT", suite="invalid"))
    assert [(finding["kind"], finding["rule"]) for finding in ran.findings] == [("crash", "split.some-parts")]
