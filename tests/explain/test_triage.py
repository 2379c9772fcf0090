"""From failures to bugs without a process: the backend is a function of a case's features."""

import signal
from dataclasses import replace
from functools import cache
from itertools import count, repeat
from unittest.mock import Mock

import numpy as np
import pytest

from opsieve.conformance.execute.assessment import PASSED, Result
from opsieve.conformance.execute.batch import Rows, row_of
from opsieve.conformance.execute.outcome import MEMORY_LIMIT, Grade, Outcome, message_lines
from opsieve.conformance.execute.rows import Address, CaseList, Given
from opsieve.conformance.explain.experiments import Experiments, Probe, is_like
from opsieve.conformance.explain.rewrite import without
from opsieve.conformance.explain.triage import Triage
from opsieve.conformance.gate.baseline import Baseline
from opsieve.conformance.gate.entries import Entries, Entry
from opsieve.conformance.gate.scoreboard import Failure, Scoreboard
from opsieve.conformance.gate.trigger import Trigger
from opsieve.editing.edits import with_dtype
from opsieve.editing.moves import with_index_type
from opsieve.oracle.call import Call
from opsieve.strategies.draft import Draft
from opsieve.strategies.lists import Selection
from opsieve.strategies.recipe import floats, integers
from opsieve.strategies.valid import minimal_case

WRONG, CRASH = Result(Outcome("wrong-value")), Result(Outcome("crash"))
NEGATIVE_AXIS = Draft((Call("UNPACK", (floats((2,)),), {"axis": -1, "num": 2}),))


def refusal(message="no"):
    return Result(Outcome("refused", message))


def experiments_on(answer, on_restart=None):
    subject = Mock(usual_seconds=0, short_timeout=60)
    subject.run = lambda trials, **_: [answer(trial.verdict.features) for trial in trials]
    subject.sandbox.info.format = "tflite"
    subject.sandbox.restart.side_effect = subject.sandbox.relaunch.side_effect = on_restart
    return Experiments(subject)


@cache
def fixed(op, cases=300):
    addresses = (Address(CaseList(op, "valid", Selection()), number) for number in range(cases))
    return [(address, address.load()) for address in addresses]


def given(draft):
    return [(Given("given", draft.case), draft)]


def triaged(answer, cases, *entries, on_restart=None):
    board = Scoreboard("mine", Entries(entries), Baseline())
    board.add(Rows([row_of(source, draft, answer(draft.verdict.features)) for source, draft in cases]))
    triage = Triage(board.entries, board.answers, experiments_on(answer, on_restart))
    triage.explain(board.failures)
    assert len(triage.attributions) == len(board.failures) > 0
    return triage


def triggers(*given, **more):
    return sorted(bug.entry.trigger.terms for bug in triaged(*given, **more).bugs)


def failing_on(*bugs):
    """Each is a trigger, as one string."""
    choices = [Trigger.parse(bug.split()).choices for bug in bugs]
    return lambda features: WRONG if any(all(map(features.intersection, each)) for each in choices) else PASSED


@pytest.mark.parametrize(
    "bugs",
    [
        ["shrink"],
        ["rank.above-3"],
        ["dtype.int16|dtype.uint8"],
        ["dtype.int16|dtype.int8 shrink"],
        ["new-axis", "shrink"],
        ["dtype.int16", "stride.negative"],
        ["rank.above-1 size.one", "rank.above-4"],
        ["quantized shrink", "quantized stride.negative"],
        ["new-axis quantized", "quantized rank.above-3", "quantized stride.negative"],
    ],
    ids=" / ".join,
)
def test_one_bug_is_one_finding_and_two_are_two(bugs):
    assert triggers(failing_on(*bugs), fixed("STRIDED_SLICE")) == [tuple(bug.split()) for bug in bugs]


def test_bugs_that_all_need_a_scale_are_not_one_under_which_most_cases_pass():
    bugs = ["quantized bias.none", "quantized weights.runtime", "quantized activation.relu6"]
    found = triaged(failing_on(*bugs), fixed("TRANSPOSE_CONV", 200)).bugs
    assert (len(found), sum(bug.passes for bug in found)) == (3, 0)


def test_crashes_at_two_places_are_two_bugs():
    def answer(features):
        place = "b.cc:2" if "rank.above-2" in features else "a.cc:1"
        return Result(Outcome("crash", place=place)) if "axis.negative" in features else PASSED

    bugs = triaged(answer, fixed("UNPACK", 100)).bugs
    assert sorted(bug.example.result.outcome.place for bug in bugs) == ["a.cc:1", "b.cc:2"]


def test_a_bug_that_sometimes_exhausts_the_memory_is_one_finding():
    def answer(features):
        if "axis.negative" not in features:
            return PASSED
        return Result(Outcome("crash", place=MEMORY_LIMIT)) if "rank.above-4" in features else WRONG

    (bug,) = triaged(answer, fixed("UNPACK")).bugs
    assert (bug.entry.trigger.terms, {*bug.entry.kinds}) == (("axis.negative",), {"wrong-value", "crash"})


def by_launch(first, launches, later):
    """A backend that answers `first` until it has been relaunched so often, and `later` from then on."""
    relaunches = []
    experiments = experiments_on(lambda _: first if len(relaunches) < launches else later)
    experiments.subject.sandbox.relaunch.side_effect = lambda: relaunches.append(None)
    return experiments


def is_worse(experiments, was, now, trigger="axis.negative", kinds=("wrong-value",)):
    """Whether a case that went from a grade to a result is reported, beside a known finding."""
    triage = Triage(Entries([Entry("UNPACK", "valid", Trigger.parse([trigger]), kinds)]), {}, experiments)
    triage.explain([Failure(row_of(*given(NEGATIVE_AXIS)[0], now), was)])
    return bool(triage.bugs)


@pytest.mark.parametrize(("crashing_launches", "is_reported"), [(5, False), (100, True)])
def test_a_segfault_under_a_known_finding_is_worse_only_in_every_launch(crashing_launches, is_reported):
    segfault = Result(Outcome("crash", signal=signal.SIGSEGV))
    experiments = by_launch(segfault, crashing_launches, refusal())
    assert is_worse(experiments, Grade.REFUSED, segfault, kinds=("wrong-value", "refused")) == is_reported


@pytest.mark.parametrize(("wrong_launches", "is_reported"), [(5, False), (100, True)])
def test_a_crash_under_a_known_wrong_answer_may_be_wrong_by_luck(wrong_launches, is_reported):
    assert is_worse(by_launch(WRONG, wrong_launches, CRASH), Grade.CRASHED, WRONG) == is_reported


@pytest.mark.parametrize(
    ("trigger", "wrong_launches", "is_reported"),
    [("axis.negative", 5, False), ("axis.negative", 100, True), ("rank.above-4", 5, True)],
)
def test_a_case_under_a_known_wrong_answer_may_have_passed_by_luck(trigger, wrong_launches, is_reported):
    assert is_worse(by_launch(WRONG, wrong_launches, PASSED), Grade.PASSED, WRONG, trigger) == is_reported


@pytest.mark.parametrize(("trigger", "is_reported"), [("axis.negative", False), ("rank.above-4", True)])
def test_a_case_under_a_known_wrong_answer_is_not_worse_if_it_still_passes_at_times(trigger, is_reported):
    attempts = count()
    experiments = experiments_on(lambda _: PASSED if next(attempts) == 1 else WRONG)
    assert is_worse(experiments, Grade.PASSED, WRONG, trigger) == is_reported


@pytest.mark.parametrize(("values", "any_symptom"), [(repeat(7), False), (count(), True)])
def test_wrong_answers_that_differ_between_attempts_are_recorded_as_a_stray_access(values, any_symptom):
    (bug,) = triaged(lambda _: replace(WRONG, received=[[np.array(next(values))]]), given(NEGATIVE_AXIS)).bugs
    assert bug.entry.any_symptom == any_symptom


def test_a_limit_does_not_take_in_what_gets_past_it():
    def answer(features):
        return PASSED if "dtype.int16" not in features else WRONG if "axis.negative" in features else refusal()

    assert sorted(bug.entry.kinds for bug in triaged(answer, fixed("UNPACK", 100)).bugs) == [
        ("refused",),
        ("wrong-value",),
    ]


def test_a_failure_that_needs_less_than_a_known_one_is_new():
    entry = Entry("UNPACK", "valid", Trigger(("axis.negative", "rank.above-2")), ("wrong-value",))
    draft = Draft((Call("UNPACK", (floats((2, 2, 2)),), {"axis": -1, "num": 2}),))
    assert triggers(failing_on("axis.negative rank.above-2"), given(draft), entry) == []
    assert triggers(failing_on("axis.negative"), given(draft) + given(NEGATIVE_AXIS), entry) == [("axis.negative",)]


def test_a_scalar_that_a_bug_needs_is_in_its_trigger():
    draft = Draft((Call("TRANSPOSE", (floats(()), integers([])), {}),), repeat="new-data")
    assert triggers(failing_on("invoke.twice rank.0"), given(draft)) == [("invoke.twice", "rank.0")]


def test_a_rank_is_named_although_other_ranks_refuse_the_dtype():
    def answer(features):
        if {"rank.1", "dtype.int8"} <= features:
            return CRASH
        return PASSED if "dtype.float32" in features and "rank.1" not in features else refusal()

    bugs = triaged(answer, fixed("UNPACK", 100)).bugs
    (trigger,) = (bug.entry.trigger.terms for bug in bugs if bug.entry.kinds == ("crash",))
    assert {"rank.1", "output.scalar"} & {*trigger}  # which are the same for UNPACK


def test_a_file_that_understates_its_version_does_not_refute_a_limit():
    def answer(features):
        return refusal() if "dtype.int8" in features and "version.lower" not in features else PASSED

    draft = with_dtype(NEGATIVE_AXIS, "int8")
    (bug,) = triaged(answer, given(draft) + given(replace(draft, forms=frozenset({"version.lower"})))).bugs
    assert bug.finding("mine").limit


def test_an_index_type_that_is_mostly_unsupported_is_the_whole_trigger():
    def answer(features):
        if "index.int64" not in features:
            return PASSED
        return WRONG if "axis.negative" in features else Result(Outcome("unsupported"))

    draft = Draft((with_index_type(Call("REVERSE_V2", (floats((2,)), integers([-1])), {}), "int64"),))
    (trigger,) = triggers(answer, given(draft))
    assert "index.int64" in trigger and {*trigger} <= {"index.int64", "axis.negative"}


class Heap:
    """A worker that a negative axis corrupts. It dies at the next case, or with `needs_axis` at the next such axis."""

    def __init__(self, first, needs_axis=False):
        self.first, self.needs_axis, self.corrupted = first, needs_axis, False

    def restart(self, *_):
        self.corrupted = False

    def __call__(self, features):
        negative = "axis.negative" in features
        if self.corrupted and (negative or not self.needs_axis):
            self.corrupted = False
            return Result(Outcome("crash", "killed by SIGABRT", 6))
        self.corrupted |= negative
        return self.first if negative else PASSED


def test_a_crash_that_needs_a_used_heap_is_reported_with_the_case_before_it():
    heap = Heap(PASSED, needs_axis=True)
    (bug,) = triaged(heap, fixed("UNPACK", 100), on_restart=heap.restart).bugs
    assert bug.entry.kinds == ("crash",) and "only after UNPACK/valid/" in bug.example.result.summary


@pytest.mark.parametrize("is_known", [False, True])
def test_the_victim_of_a_stray_write_is_no_bug_of_its_own_and_is_named(is_known):
    heap, entry = Heap(WRONG), Entry("UNPACK", "valid", Trigger(("axis.negative",)), ("wrong-value",))
    triage = triaged(heap, fixed("UNPACK", 100), *([entry] if is_known else []), on_restart=heap.restart)
    assert [bug.entry.trigger for bug in triage.bugs] == ([] if is_known else [entry.trigger])
    assert triage.excused


def test_a_draft_is_probed_once_and_only_while_there_are_calls_left():
    experiments = experiments_on(lambda _: PASSED)
    probe = Probe(experiments, WRONG.outcome, lambda *_: False, 1)
    assert [probe(minimal_case(op)) for op in ("PAD", "PAD", "TILE")] == [False, False, None]
    assert experiments.calls == 1


@pytest.mark.parametrize(
    ("message", "is_alike"),
    [
        ("pad.cc:99 shape [1, 2, 3] of INT64 at 0x7ffe10 is not supported", True),
        ("pad.cc:12 shape [] of float32 at 0x1 is not supported", True),
        ("pad.cc:12 out of memory", False),
        ("INFO: only a fresh worker logs this\npad.cc:9 shape [2] of int8 at 0x1 is not supported", True),
    ],
)
def test_a_refusal_is_known_by_its_words(message, is_alike):
    first = refusal("pad.cc:12 shape [4] of int8 at 0x55aa is not supported").outcome
    assert is_like(refusal(message).outcome, first) == is_alike


def test_what_tflite_logs_once_is_no_part_of_a_message():
    assert message_lines("INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\nsize 3") == {"size #"}


@pytest.mark.parametrize("feature", ["ellipsis.covers-nothing", "end.clamped", "params.runtime", "rank.above-3"])
def test_a_trigger_can_be_rewritten_away(feature):
    entry = Entry("STRIDED_SLICE", "valid", Trigger((feature,)))
    rewritten = [without(draft, entry) for _, draft in fixed("STRIDED_SLICE") if feature in draft.features]
    assert len(rewritten) > 5
    assert all(other and feature not in other.features and other.verdict.status == "valid" for other in rewritten)


def test_refusals_at_another_line_are_no_evidence_for_a_trigger():
    def answer(features):
        if "input.empty" in features:
            return Result(Outcome("refused", place="Memory.cpp:29"))
        return PASSED if "rank.1" in features else Result(Outcome("refused", place="Tile.cpp:7"))

    bugs = triaged(answer, fixed("TILE")).bugs
    (bug,) = (bug for bug in bugs if bug.example.result.outcome.place == "Memory.cpp:29")
    assert "input.empty" in bug.entry.trigger.terms


def test_a_bug_at_another_line_does_not_stop_a_case_from_shrinking():
    def answer(features):
        if "index.int64" in features:
            return Result(Outcome("refused", place="Reader.cpp:51"))
        return Result(Outcome("refused", place="Reverse.cpp:7")) if "axis.negative" in features else PASSED

    first = Draft((Call("REVERSE_V2", (floats((2,)), integers([-1])), {}),))
    both = Draft((with_index_type(first.calls[0], "int64"),), repeat="new-data")
    bugs = triaged(answer, given(first) + given(both)).bugs
    assert [bug.example.result.outcome.place for bug in bugs] == ["Reverse.cpp:7", "Reader.cpp:51"]
    assert "invoke.twice" not in bugs[1].example.trial.verdict.features


def test_one_hang_under_each_of_two_bugs_makes_no_third():
    cases, bugs = fixed("STRIDED_SLICE", 1000), {"ellipsis", "offset"}
    of_rank_3 = [draft.verdict.features for _, draft in cases if "rank.3" in draft.verdict.features]
    hanging = [next(features for features in of_rank_3 if features & bugs == {bug}) for bug in bugs]

    def answer(features):
        if features in hanging:
            return Result(Outcome("hang"))
        return WRONG if features & bugs else PASSED

    assert triggers(answer, cases) == [("ellipsis",), ("offset",)]


@pytest.mark.parametrize(("seconds", "attempts"), [(0, 8), (60, 8), (200, 3), (600, 1)])
def test_a_case_that_takes_far_longer_than_usual_is_confirmed_less_often(monkeypatch, seconds, attempts):
    clock = Mock(time=lambda: 0, monotonic=count(0, seconds).__next__)
    monkeypatch.setattr("opsieve.conformance.explain.experiments.time", clock)
    made = experiments_on(lambda _: PASSED).attempts(NEGATIVE_AXIS, lambda result: result.grade.is_failure)
    assert len(made.good) == attempts
