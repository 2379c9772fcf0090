"""Accept a run, change the runtime, run again: what is new or worse must be red, and nothing else."""

import json
import re
import shlex
import tomllib
from pathlib import Path

import pytest

from support.commands import gate, opsieve, planted, search
from support.gates import BASELINE, CORPUS, PROFILE, assert_accept_clears_it

pytestmark = pytest.mark.usefixtures("inline", "fixed_cases_made_once")


def printed_replay(ran):
    """It must leave the run to be accepted."""
    return opsieve(*shlex.split(re.search(r"opsieve (replay \S+ -b \S+)", ran.text)[1]))


def test_a_green_gate_runs_each_case_of_the_baseline_once_and_no_other(accepted, release, inline):
    accepted("negative:wrong")
    ran = release("negative:wrong")
    assert (ran.code, ran.report["seed"], ran.report["drawn"]) == (0, None, {"hypothesis": 0, "fixed": 101})
    assert inline[-1].calls <= 101 + 3  # a few show that it answers at all
    assert [finding["known"] for finding in ran.findings] == [True]


@pytest.mark.parametrize(
    ("before", "after", "was", "kind"),
    [
        ("negative-odd:crash", "negative:crash", "passed", "crash"),
        ("negative-odd:wrong", "negative:wrong", "passed", "wrong-value"),
        ("negative-odd:crash", "negative-odd:crash negative:wrong", "passed", "wrong-value"),
        ("negative:wrong", "negative:wrong int16:unsupported", "passed", "unsupported"),
        ("negative:wrong", "negative:wrong int16:refuse", "passed", "refused"),
        ("negative:wrong", "negative:crash", "wrong", "crash"),
        ("negative:wrong", "negative:hang", "wrong", "hang"),
        ("negative:crash", "negative:wrong", "crashed", "wrong-value"),
        ("negative:refuse", "negative:wrong", "refused", "wrong-value"),
        ("negative:refuse", "negative:abort", "refused", "crash"),
        ("int16:refuse", "int16:wrong", "refused", "wrong-value"),
        ("int16:unsupported", "int16:wrong", "unsupported", "wrong-value"),
        ("int16:unsupported", "int16:crash", "unsupported", "crash"),
    ],
)
def test_a_case_that_gets_worse_is_red_until_it_is_accepted(accepted, release, before, after, was, kind):
    accepted(before)
    ran = release(after)
    assert (ran.code, [was in finding["was"] for finding in ran.new if finding["kind"] == kind]) == (1, [True])
    assert f"{ran.report['worse']} cases got worse" in ran.text
    assert ran.report["worse"] == sum(count for finding in ran.new for count in finding["was"].values())
    assert printed_replay(ran).code == 1
    assert_accept_clears_it()


def test_a_signal_is_recorded_as_any_symptom_which_hides_no_wrong_value(accepted, release):
    accepted("negative-odd:crash")
    (entry,) = tomllib.loads(PROFILE.read_text())["known"]
    assert (entry["trigger"], entry["any_symptom"]) == (["axis.negative"], True)
    assert release("negative-odd:crash negative:wrong").code == 1


def test_a_case_may_move_between_the_symptoms_that_its_finding_was_recorded_with(accepted, release):
    accepted("negative:wrong")
    PROFILE.write_text(PROFILE.read_text().replace('["wrong-value"]', '["wrong-value", "crash"]'))
    assert release("negative-filled:crash").code == 0
    assert release("negative-filled:crash int16:crash").code == 1


@pytest.mark.parametrize("before", ["negative:refuse", "int16:refuse"])
@pytest.mark.parametrize("effect", ["refuse-otherwise", "unsupported"])
def test_a_refusal_in_other_words_is_no_worse(accepted, release, before, effect):
    accepted(before)
    ran = release(before.replace("refuse", effect))
    assert (ran.code, ran.gone) == (0, [])


def test_a_wrong_answer_that_becomes_a_refusal_is_neither_worse_nor_fixed(accepted, release):
    accepted("negative:wrong")
    for effect in ("refuse", "unsupported"):
        ran = release(f"negative-filled:{effect}")
        assert (ran.code, ran.gone, ran.report["improved"]) == (0, [], 0)


@pytest.mark.parametrize(("lost", "op"), [("int16", "UNPACK"), ("pad", "PAD")])
def test_a_lost_type_or_operator_is_red_in_check_and_in_compare(accepted, release, lost, op):
    accepted("negative:wrong", op="PAD UNPACK", cases=60)
    release("negative:wrong", "--out", "before")
    ran = release(f"{lost}:unsupported negative:wrong", "--out", "after")
    assert (ran.code, ran.gone) == (1, [])
    assert (op, "unsupported") in {(finding["op"], finding["kind"]) for finding in ran.new}
    compared = opsieve("compare", "before", "after")
    assert compared.code == 1 and "went from passed to unsupported" in compared.text and "0 fixed" in compared.text
    assert re.search(rf"such as {op}/valid/\d+", compared.text)


def test_compare_calls_nothing_fixed_whose_cases_fail_as_they_did(searched):
    searched("negative:wrong", "--out", "before", "--no-shrink")
    searched("negative:wrong", "--out", "after", "--no-shrink")
    report = Path("before", "report.json")
    record = json.loads(report.read_text())
    record["findings"][0]["trigger"] = ["rank.1"]  # as a rougher guess would have it
    report.write_text(json.dumps(record))
    assert " 0 fixed" in opsieve("compare", "before", "after").text


def test_losing_the_last_type_of_an_operator_fixes_nothing(accepted, release):
    accepted("negative:wrong")
    release("negative:wrong", "--out", "before")
    ran = release("always:unsupported", "--out", "after")
    assert (ran.code, ran.gone) == (1, []) and "no longer fails" not in ran.text
    compared = opsieve("compare", "before", "after")
    assert compared.code == 1 and "0 fixed" in compared.text


def test_a_function_that_can_no_longer_resize_is_red():
    assert (opsieve(*search(f"mine={planted('sound')}", cases=100)).code, opsieve("accept").code) == (0, 0)
    ran = gate(backend := f"mine={planted('cannot_resize')}")
    assert (ran.code, {finding["kind"] for finding in ran.new}) == (1, {"unsupported"})
    assert printed_replay(ran).code == 1
    assert_accept_clears_it(backend=backend)


def test_wrong_answers_that_follow_a_refusal_are_reported_with_it(accepted, release):
    accepted("int16:refuse")
    ran = release("int16:refuse-and-damage after-damage:wrong")
    (finding,) = ran.new
    assert (ran.code, finding["kind"], finding["trigger"]) == (1, "wrong-value", ["invoke.unrepeatable"])
    assert re.search(r"only after UNPACK/valid/\d+", finding["summary"])
    assert_accept_clears_it()


def test_a_fixed_bug_is_red_until_it_is_accepted_and_again_if_it_comes_back(accepted, release):
    accepted("negative:wrong")
    ran = release("")
    assert (ran.code, ran.gone, ran.new) == (1, [["axis.negative"]], [])
    assert "no longer fails" in ran.text and "opsieve accept" in ran.text
    assert_accept_clears_it()
    assert "known" not in tomllib.loads(PROFILE.read_text())
    ran = release("negative:wrong")
    assert (ran.code, [finding["trigger"] for finding in ran.new]) == (1, [["axis.negative"]])


def test_a_part_of_a_fix_is_green_and_counted_and_accept_keeps_it(accepted, release):
    accepted("negative:wrong")
    ran = release("negative-odd:wrong")
    assert (ran.code, ran.gone) == (0, []) and f"{ran.report['improved']} cases improved" in ran.text
    assert_accept_clears_it()
    assert release("negative:wrong").code == 1


def test_lifting_part_of_a_limit_is_green(accepted, release):
    assert accepted("int32:refuse int16:refuse").triggers == [["dtype.int16|dtype.int32"]]
    assert release("int16:refuse").code == 0
    ran = release("")
    assert (ran.code, ran.gone) == (1, [["dtype.int16|dtype.int32"]])
    assert_accept_clears_it()


def test_a_version_1_profile_does_not_excuse_an_abort_for_a_wrong_value(searched, release):
    PROFILE.write_text('version = 1\n[[known]]\nop = "UNPACK"\ntrigger = ["axis.negative"]\nkinds = ["wrong-value"]\n')
    assert [finding["kind"] for finding in searched("negative:abort", cases=30).new] == ["crash"]
    ran = searched("negative:wrong", cases=30)
    assert (ran.code, ran.new) == (2, [])
    assert_accept_clears_it()
    assert release("negative:abort").code == 1


def test_a_sibling_of_a_fixed_bug_is_new(accepted, release):
    assert accepted("negative-deep:wrong", cases=300).triggers == [["axis.negative", "rank.above-3"]]
    ran = release("negative-many:wrong")
    assert (ran.code, [finding["trigger"] for finding in ran.new]) == (1, [["axis.negative", "count.above-5"]])
    assert ran.gone == [["axis.negative", "rank.above-3"]]
    assert_accept_clears_it()


def test_a_sibling_of_a_live_bug_is_new(accepted, release):
    accepted("negative-deep:wrong", cases=300)
    ran = release("negative-deep:wrong negative-many:wrong")
    assert [finding["trigger"] for finding in ran.new] == [["axis.negative", "count.above-5"]]


def test_a_bug_that_got_worse_is_not_called_gone(accepted, release):
    accepted("negative-odd:wrong")
    ran = release("negative-odd:crash")
    assert (ran.code, [finding["kind"] for finding in ran.new], ran.gone) == (1, ["crash"], [])


def test_a_bug_that_moves_inside_its_trigger_is_new(accepted, release):
    assert accepted("negative-odd:wrong").triggers == [["axis.negative"]]
    ran = release("negative-even:wrong")
    assert (ran.code, len(ran.new), len(ran.gone)) == (1, 1, 1)
    assert_accept_clears_it("--seed", 3)


def test_garbage_in_a_chain_is_not_filed_under_the_refusal_of_its_operator(accepted, release):
    accepted("negative:refuse", op="PAD UNPACK", suite="valid chain", cases=40)
    ran = release("negative:refuse-if-alone")
    assert (ran.code, [(f["suite"], f["trigger"]) for f in ran.new]) == (1, [("chain", ["chain.refused-alone"])])
    assert_accept_clears_it("--seed", 3)


def test_a_chain_entry_needs_its_operators(searched):
    PROFILE.write_text('version = 2\n[[known]]\nop = "PAD+PACK+SQUEEZE"\ntrigger = []\nkinds = ["wrong-value"]')
    ran = searched("tile-transpose:wrong", op="TILE TRANSPOSE", suite="chain", cases=30)
    assert (ran.code, [finding["op"] for finding in ran.new]) == (1, ["TILE+TRANSPOSE"])


def test_a_crash_on_plain_int8_hides_no_other_int8_bug(accepted, release):
    assert accepted("plain-int8:crash", op="PAD", cases=200).triggers == [["dtype.int8", "unquantized"]]
    for faults in ("plain-int8:crash int8-before:crash", "int8-before:crash"):
        ran = release(faults)
        assert [finding["trigger"][:2] for finding in ran.new] == [["dtype.int8", "pad.before"]]


def test_refusing_some_plain_cases_is_no_limit_on_the_operator(accepted, release):
    ran = accepted("identity:refuse", op="STRIDED_SLICE")
    assert not any(finding["limit"] for finding in ran.findings)
    assert "refuses every" not in ran.text
    assert "limit" not in tomllib.loads(PROFILE.read_text())
    assert release("identity:refuse", "--seed", 2).code == 0
    assert release("always:refuse").new


def test_an_overflow_is_accepted_for_every_rank(accepted, release):
    assert accepted("stride-overflow:wrong", op="STRIDED_SLICE", cases=400).triggers == [["stride.huge"]]
    assert release("stride-overflow:wrong", "--seed", 2).code == 0


def test_a_case_that_survives_a_stray_write_only_among_other_cases_is_not_recorded_as_passing(accepted, release):
    accepted("negative-unabsorbed:crash")
    unchanged = release("negative-unabsorbed:crash")
    assert (unchanged.code, unchanged.report["improved"], opsieve("accept").code) == (0, 0, 0)
    assert release("negative:crash").code == 0
    assert release("always:crash").code != 0


def test_a_case_that_fails_only_now_and_then_is_new(accepted, release):
    accepted("", cases=200)
    ran = release("by-chance:wrong")
    assert (ran.code, [finding["intermittent"] for finding in ran.new]) == (1, [True])


def test_exploring_beside_a_baseline_knows_its_findings_and_stores_a_new_one(accepted, release, monkeypatch):
    monkeypatch.setattr("opsieve.conformance.runs.plan._EXPLORED_SHARE", {"valid": 100})
    accepted("negative:wrong", cases=1)
    ran = release("negative:wrong", "--seed", 5)
    assert (ran.code, ran.report["drawn"]) == (0, {"hypothesis": 100, "fixed": 2})
    assert release("negative:wrong int32:wrong").code == 0  # the only fixed case is an everyday one
    ran = release("negative:wrong int32:wrong", "--seed", 5)
    assert (ran.code, [finding["trigger"] for finding in ran.new]) == (1, [["dtype.int32"]])
    assert_accept_clears_it("--seed", 6)
    assert len(list(CORPUS.iterdir())) == 2
    assert release("negative:wrong int32:crash").code == 1


def test_a_larger_budget_adds_cases_which_one_accept_records(accepted, release):
    accepted("negative:wrong")
    ran = release("negative:wrong", "--cases", 130)
    assert (ran.code, ran.new, ran.report["worse"]) == (2, [], 0)
    assert "30 cases added" in opsieve("accept").text
    ran = release("negative:wrong")
    assert (ran.code, ran.report["cases"]) == (0, 131)


@pytest.mark.parametrize("narrower", [("--op", "PAD"), ("--cases", 10), ("--dtype", "int8")])
def test_accepting_a_narrower_run_keeps_the_rest_of_the_baseline(accepted, release, narrower):
    accepted("negative:wrong", op="PAD UNPACK", cases=60)
    before = BASELINE.read_text()
    assert (release("negative:wrong", *narrower).code, opsieve("accept").code) == (0, 0)
    assert BASELINE.read_text() == before


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ("accept refuse", "accept crash", ["crash"]),
        ("accept accept", "accept crash", ["crash"]),
        ("accept crash", "accept refuse", []),
        ("accept refuse", "accept accept", ["accepted-invalid"]),
        ("accept refuse", "crash refuse", ["crash"]),
    ],
)
def test_a_missing_check_excuses_no_case_that_gets_worse(monkeypatch, before, after, new):
    backend = "py:support.unchecked:run"
    monkeypatch.setenv("EFFECTS", before)
    assert (opsieve(*search(backend, suite="invalid", cases=60)).triggers, opsieve("accept").code) == (
        [["axis.range"]],
        0,
    )
    monkeypatch.setenv("EFFECTS", after)
    ran = gate(backend)
    assert (ran.code, [finding["kind"] for finding in ran.new], ran.gone) == (len(new), new, [])
    assert_accept_clears_it(backend=backend)


def test_a_fix_is_seen_although_another_bug_fails_some_of_its_cases(accepted, release):
    accepted("negative:wrong int16:wrong")
    assert release("int16:wrong").gone == [["axis.negative"]]
    assert_accept_clears_it()
