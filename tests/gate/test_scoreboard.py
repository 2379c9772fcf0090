"""Rows against a baseline. Each row is given as its grade's character."""

from dataclasses import replace

import pytest

from opsieve.conformance.execute.batch import Rows
from opsieve.conformance.execute.coverage import as_bits
from opsieve.conformance.execute.outcome import Grade, Outcome
from opsieve.conformance.execute.rows import BATCH, Address, CaseList, Row, Traits
from opsieve.conformance.gate.baseline import Baseline, changes, merged
from opsieve.conformance.gate.entries import Entries, Entry
from opsieve.conformance.gate.scoreboard import Scoreboard
from opsieve.conformance.gate.trigger import Trigger
from opsieve.conformance.storage.baselines import read_baseline, write_baseline
from opsieve.strategies.lists import Selection

CASES = CaseList("UNPACK", "valid", Selection())
TRAITS = Traits("UNPACK", "valid", as_bits(["axis.negative"]))
KINDS = {
    ".": "passed", "c": "compiled", "?": "unspecified", "-": "unsupported", "r": "refused", "b": "wrong-bits",
    "w": "wrong-value", "x": "crash", "_": "not run",
}  # fmt: skip


def scored(grades, baseline=(), entries=(), *, cases=CASES, salt=0, complete=True):
    board = Scoreboard("mine", Entries(entries), Baseline(baseline))
    rows = [
        Row(Address(cases, number), f"{number + salt:016x}", 1, TRAITS, Outcome(KINDS[grade]))
        for number, grade in enumerate(grades)
    ]
    board.add(Rows(rows), complete=complete)
    for row, was in board.failures:
        board.settle(row, was, is_new=True)
    return board


def accepted(grades, *given, **more):
    return scored(grades, *given, **more).outcomes({}, ())


def known(*kinds, **more):
    return Entry("UNPACK", "valid", Trigger(("axis.negative",)), kinds, **more)


@pytest.mark.parametrize(
    ("was", "worse"),
    [(".", "c?-rbwx"), ("c", "?-rwx"), ("b", "?-rwx"), ("?", "wx"), ("-", "wx"), ("r", "wx"), ("w", "x"), ("x", "w")],
)
@pytest.mark.parametrize(
    "entries",
    [[], [known()], [known("wrong-value")], [known("crash", any_symptom=True, intermittent=True)], [known(limit=True)]],
)
def test_what_is_worse_whatever_an_entry_excuses(was, worse, entries):
    board = scored(".c?-rbwx", accepted(was * 8), entries)
    assert ("".join(row.grade for row, _ in board.failures), board.worse) == (worse, len(worse))


def test_a_finding_with_both_symptoms_lets_its_failing_cases_move_between_them():
    board = scored("xwx", accepted("wx."), [known("wrong-value", "crash")])
    assert [(row.source.number, was) for row, was in board.failures] == [(2, Grade.PASSED)]


def test_a_pass_is_counted_as_improved_and_only_the_last_one_mends_an_entry():
    entry = known("wrong-value")
    for now, improved, upheld in ((".w.", 1, {entry}), ("...", 2, set())):
        board = scored(now, accepted("ww."), [entry])
        assert (len(board.improved), board.now_passing, board.upheld, board.failures) == (improved, {entry}, upheld, [])
    assert scored("--.", accepted("ww."), [entry]).now_passing == set()


def test_only_a_pass_is_tallied_as_one():
    (tally,) = scored("..c?-rw_", entries=[known(limit=True)]).tallies()
    assert (tally.passed, tally.compiled, tally.unspecified, tally.unsupported, tally.new) == (2, 1, 1, 2, 1)


def test_other_cases_at_the_same_addresses_are_stale_and_not_compared():
    board = scored("--", accepted(".."), salt=7)
    assert (board.stale, board.worse) == ({"UNPACK/valid/0"}, 0)
    assert scored(".", accepted("..")).stale == {"UNPACK/valid/0"}
    assert scored(".", accepted(".."), complete=False).stale == set()


def test_hypothesis_s_cases_have_no_grade():
    board = scored("-w", accepted(".."), cases=CASES._replace(origin="usual"))
    assert [(row.grade, was) for row, was in board.failures] == [(Grade.WRONG, None)]
    assert Baseline(board.outcomes({}, ())).size == 0


def test_a_case_that_a_run_leaves_out_keeps_its_grade():
    before = accepted("w.-")
    after = merged([*before, *accepted("._x", before)])
    moves = sorted(changes(Baseline(before), Baseline(after)))
    assert moves == [("UNPACK/valid/0", "w", "."), ("UNPACK/valid/1", ".", "."), ("UNPACK/valid/2", "-", "x")]


def test_a_baseline_has_a_line_for_each_hundred_cases_and_reads_back_as_it_was(tmp_path):
    sections = accepted(".c?-rbwx" * 30)
    write_baseline(path := tmp_path / "baseline.toml", sections)
    assert read_baseline(path) == sections
    assert [name[13:] for name in sections[0].lines] == ["0", "100", "200"]
    assert ".c?-rbwx" * 12 in path.read_text()


@pytest.mark.parametrize(
    ("trigger", "lucky"), [("axis.negative", {0: 3, 1: 1, 2: 1, 3: 1}), ("rank.above-4", {2: 1, 3: 1})]
)
def test_a_new_grade_near_a_stray_access_is_no_better_than_the_case_s_alone(trigger, lucky):
    board = scored(".wxx")
    assert not list(board.lucky([]))
    stray = Entry("UNPACK", "valid", Trigger((trigger,)), any_symptom=True)
    assert list(board.lucky([stray])) == [(CASES, lucky)]
    for number, grade in enumerate("x.w."):
        board.record_if_worse(Address(CASES, number), Grade(grade))
    assert board.outcomes({}, ())[0].lines["UNPACK/valid/0"].endswith(" xwwx")


@pytest.mark.parametrize("grade", "rwx")
def test_a_case_that_escaped_a_known_bug_gets_the_grade_that_it_has_alone(grade):
    board, bug = scored(".r.w"), Entry("UNPACK", "valid", Trigger(("axis.negative",)), kinds=(KINDS[grade],))
    assert list(board.lucky([bug])) == [(CASES, {0: 1, 2: 1})]
    assert not list(board.lucky([replace(bug, limit=True), replace(bug, op="PACK")]))
    board.record_if_worse(Address(CASES, 2), Grade(grade))
    assert board.outcomes({}, ())[0].lines["UNPACK/valid/0"].endswith(f" .r{grade}w")


def test_the_reruns_of_a_long_list_come_in_batches():
    bug = Entry("UNPACK", "valid", Trigger(("axis.negative",)), kinds=("wrong-value",))
    batches = [list(layouts) for _, layouts in scored("." * (BATCH + 2)).lucky([bug])]
    assert batches == [list(range(BATCH)), [BATCH, BATCH + 1]]


def test_a_pass_may_be_luck_if_its_form_breaks_another_operator():
    rows = [
        Row(Address(CASES, number), f"{number:016x}", 1, TRAITS._replace(features=as_bits([form])), Outcome("passed"))
        for number, form in enumerate(["buffer.shared", "buffer.outside"])
    ]
    board = Scoreboard("mine", Entries(()), Baseline(()))
    board.add(Rows(rows))
    misread = Entry("PACK", "valid", Trigger(("buffer.outside",)), kinds=("wrong-value",))
    assert list(board.lucky([misread])) == [(CASES, {1: 1})]
    assert not list(board.lucky([replace(misread, kinds=("refused",)), replace(misread, trigger=Trigger(()))]))


def test_only_a_right_answer_with_elements_counts_as_support():
    cases = {
        ("dtype.int8", "rank.1"): "passed",
        ("dtype.int64", "rank.2"): "wrong-value",
        ("dtype.bool", "rank.3", "output.empty"): "passed",
    }
    rows = [
        Row(Address(CASES, number), f"{number:016x}", 1, TRAITS._replace(features=as_bits(features)), Outcome(kind))
        for number, (features, kind) in enumerate(cases.items())
    ]
    board = Scoreboard("mine", Entries(()), Baseline(()))
    board.add(Rows(rows), complete=True)
    (tally,) = board.tallies()
    assert tally.right == ("dtype.int8", "rank.1") and len(tally.ran) == 6
