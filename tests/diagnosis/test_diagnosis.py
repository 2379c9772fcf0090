"""Diagnosis without a process: the backend is a function of a case's features."""

from dataclasses import replace

import pytest

from opsieve.conformance.attribution.ledger import Ledger
from opsieve.conformance.diagnosis.finishing import finish
from opsieve.conformance.diagnosis.mapping import map_bugs
from opsieve.conformance.diagnosis.triage import Triage
from opsieve.conformance.judging import PASSED, Result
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


def test_a_refusal_has_the_lines_that_only_a_fresh_worker_logs():
    """A later run tries the stored case in a fresh worker, and would otherwise call its message new."""

    def run(trials, fresh=False, **_):
        refusal = Result("refused", message="INFO: started\n" * fresh + "bad axis")
        return [refusal if "axis.negative" in trial.verdict.features else PASSED for trial in trials]

    ledger = diagnosed(run, NEGATIVE_AXIS)
    finding, _ = finish("mine", *ledger, ledger, run, shrink=False)
    assert finding.messages == ("INFO: started", "bad axis")
