"""Diagnosis without a process: the backend is a function of a case's features."""

from dataclasses import replace

import pytest

from opsieve.conformance.attribution.bug import Bug
from opsieve.conformance.attribution.ledger import Ledger
from opsieve.conformance.gate.trigger import Trigger
from opsieve.conformance.diagnosis.finishing import finish
from opsieve.conformance.diagnosis.mapping import map_bugs
from opsieve.conformance.diagnosis.triage import Triage
from opsieve.conformance.execute.judging import PASSED, Result
from opsieve.editing.edits import with_dtype
from opsieve.editing.moves import with_index_type
from opsieve.oracle.call import Call
from opsieve.strategies.draft import Draft
from opsieve.strategies.recipe import floats, integers

NEGATIVE_AXIS = Draft((Call("UNPACK", (floats((2,)),), {"axis": -1, "num": 2}),))


def runner(answer):
    return lambda trials, **_: [answer(trial.verdict.features) for trial in trials]


def diagnosed(run, draft):
    ledger = Ledger()
    assert Triage(run, ledger).settle(draft, *run([draft])) == "new"
    return ledger


def test_a_scalar_that_a_bug_needs_is_in_its_trigger():
    run = runner(lambda features: Result("wrong-value") if {"rank.0", "invoke.twice"} <= features else PASSED)
    draft = Draft((Call("TRANSPOSE", (floats(()), integers([])), {}),))
    (bug,) = diagnosed(run, replace(draft, repeat="new-data"))
    assert bug.trigger.terms == ("invoke.twice", "rank.0")


@pytest.mark.parametrize(("other", "is_aimed_at"), [("bad size", True), ("bad count", False)])
def test_a_refusal_with_several_messages_is_also_mapped_at_its_rare_features(other, is_aimed_at):
    rare = []

    def answer(features):
        if "axis.negative" not in features:
            return PASSED
        rare.append("data.negative-zero" in features)
        return Result("refused", message=other if "rank.above-2" in features else "bad count")

    run = runner(answer)
    ledger = diagnosed(run, NEGATIVE_AXIS)
    map_bugs(run, ledger, "UNPACK", ["UNPACK"])
    assert [bug.messages for bug in ledger] == [{"bad count", other}]
    assert (sum(rare) >= 40) == is_aimed_at


def test_a_message_behind_a_rare_message_is_met():
    def answer(features):
        if "axis.negative" not in features:
            return PASSED
        checks = {"bad count": {"rank.4", "dtype.int16"}, "bad size": {"invoke.twice", "count.above-5"}}
        return Result("refused", message=next((text for text in checks if not checks[text] <= features), "bad shape"))

    run = runner(answer)
    ledger = diagnosed(run, NEGATIVE_AXIS)
    map_bugs(run, ledger, "UNPACK", ["UNPACK"])
    assert [bug.messages for bug in ledger] == [{"bad count", "bad size", "bad shape"}]


def test_a_refusal_has_the_lines_that_only_a_fresh_worker_logs():
    """A later run tries the stored case in a fresh worker, and would otherwise call its message new."""

    def run(trials, fresh=False, **_):
        refusal = Result("refused", message="INFO: started\n" * fresh + "bad axis")
        return [refusal if "axis.negative" in trial.verdict.features else PASSED for trial in trials]

    ledger = diagnosed(run, NEGATIVE_AXIS)
    finding, _ = finish("mine", *ledger, ledger, run, shrink=False)
    assert finding.messages == ("INFO: started", "bad axis")


class Heap:
    """A worker that a negative axis corrupts. It dies at the next case, or with `needs_axis` at the next such axis."""

    def __init__(self, first, needs_axis=False):
        self.first, self.needs_axis, self.corrupted = first, needs_axis, False

    def __call__(self, trials, fresh=False, **_):
        self.corrupted &= not fresh
        return [self.answer("axis.negative" in trial.verdict.features) for trial in trials]

    def answer(self, negative):
        if self.corrupted and (negative or not self.needs_axis):
            self.corrupted = False
            return Result("crash", message="killed by SIGABRT")
        self.corrupted |= negative
        return self.first if negative else PASSED


def test_a_crash_that_needs_a_used_heap_is_confirmed_the_first_time():
    run = Heap(PASSED, needs_axis=True)
    run([NEGATIVE_AXIS])
    (bug,) = diagnosed(run, NEGATIVE_AXIS)
    assert (bug.trigger.terms, bug.kinds) == (("axis.negative",), {"crash"})


@pytest.mark.parametrize(("entry", "symptoms"), [(None, {"wrong answer", "crash"}), (0, {"wrong answer"})])
def test_the_victim_of_a_stray_write_is_no_bug_of_its_own(entry, symptoms):
    run = Heap(Result("wrong-value"))
    ledger = Ledger([Bug("UNPACK", "valid", Trigger(("axis.negative",)), frozenset({"wrong answer"}), entry=entry)])
    Triage(run, ledger).settle(NEGATIVE_AXIS, *run([NEGATIVE_AXIS]))
    assert [(bug.trigger.terms, bug.symptoms) for bug in ledger] == [(("axis.negative",), symptoms)]


def test_a_rank_is_named_although_other_ranks_refuse_the_dtype():
    def answer(features):
        if {"rank.1", "dtype.int8"} <= features:
            return Result("crash")
        return PASSED if "dtype.float32" in features and "rank.1" not in features else Result("refused", message="no")

    draft = with_dtype(Draft((Call("UNPACK", (floats((2,)),), {"axis": 0, "num": 2}),)), "int8")
    assert [bug.trigger.terms for bug in diagnosed(runner(answer), draft)] == [("rank.1",)]


def test_a_file_that_understates_its_version_does_not_refute_a_limit():
    def answer(features):
        return (
            Result("refused", message="no") if "dtype.int8" in features and "version.lower" not in features else PASSED
        )

    draft, run = with_dtype(NEGATIVE_AXIS, "int8"), runner(answer)
    (bug,) = ledger = diagnosed(run, draft)
    understated = replace(draft, forms=frozenset({"version.lower"}))
    assert Triage(run, ledger).settle(understated, *run([understated])) == "passed"
    assert bug.may_be_limit


def test_an_index_type_that_is_mostly_declined_is_the_whole_trigger():
    def answer(features):
        if "index.int64" not in features:
            return PASSED
        return Result("wrong-value") if "axis.negative" in features else Result("passed", declined=True)

    draft = Draft((with_index_type(Call("REVERSE_V2", (floats((2,)), integers([-1])), {}), "int64"),))
    assert [bug.trigger.terms for bug in diagnosed(runner(answer), draft)] == [("index.int64",)]


@pytest.mark.parametrize(("form", "pinned"), [("shape.unknown-rank", False), ("file.metadata", True)])
def test_what_passes_in_a_tensor_too_small_for_it_is_not_pinned(form, pinned):
    run = runner(lambda features: Result("wrong-value") if form in features and "size.one" not in features else PASSED)
    draft = Draft((Call("UNPACK", (floats((2, 2)),), {"axis": 0, "num": 2}),), forms=frozenset({form}))
    ledger = diagnosed(run, draft)
    map_bugs(run, ledger, "UNPACK", ["UNPACK"])
    assert any(bug.pins for bug in ledger) == pinned
