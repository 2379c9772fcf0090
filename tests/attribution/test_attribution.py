"""When a failure is a bug's, and when two bugs are one. No backend is needed to say."""

from dataclasses import replace

import pytest

from opsieve.conformance.attribution.bug import Bug, Site
from opsieve.conformance.attribution.ledger import Ledger
from opsieve.conformance.attribution.symptoms import TURNED_DOWN, message_lines
from opsieve.conformance.gate.trigger import Trigger
from opsieve.conformance.diagnosis.rewriting import without
from opsieve.conformance.execute.judging import Result
from opsieve.oracle.vocabulary import closure
from opsieve.strategies.suites import unit_drafts
from opsieve.strategies.valid import minimal_case

OP = "STRIDED_SLICE"
CASE = minimal_case(OP).case
WRONG = Result("wrong-value")


def trigger(*terms):
    return Trigger(tuple(sorted(terms)))


def bug(*terms, op=OP, symptoms=("wrong answer",), **more):
    return Bug(op, "chain" if "+" in op else "valid", trigger(*terms), frozenset(symptoms), **more)


def site(*features, op=OP):
    return Site(op, "chain" if "+" in op else "valid", closure(features), CASE)


def triggers_after(*bugs):
    ledger = Ledger(each for each in bugs if each.known)
    for each in bugs:
        ledger.add(each.blank() if each.known else each)
    return [each.trigger.terms for each in ledger]


def test_a_trigger_keeps_only_what_the_rest_does_not_imply():
    features = closure(["ellipsis.covers-nothing", "rank.above-3"])
    assert Trigger.of(features).terms == ("ellipsis.covers-nothing", "rank.above-3")


def test_a_term_may_offer_a_choice():
    either = trigger("dtype.int8|dtype.uint8", "shrink")
    assert either.matches(frozenset({"dtype.uint8", "shrink"}))
    assert not either.matches(frozenset({"dtype.int16", "shrink"}))
    assert not either.matches(frozenset({"dtype.int8"}))


def test_an_entry_explains_a_failure_only_if_all_four_conditions_hold():
    entry, there = bug("rank.above-3", "shrink", entry=0), site("rank.above-4", "shrink")
    assert entry.explains(there, WRONG)
    assert entry.explains(there, Result("wrong-shape"))
    assert not entry.explains(there._replace(op="SLICE"), WRONG)
    assert not entry.explains(site("rank.above-2", "shrink"), WRONG)
    assert not any(entry.explains(there, Result(kind)) for kind in ("crash", "hang", "refused"))
    assert not replace(entry, alive=False).explains(there, WRONG)


def test_an_entry_never_explains_a_failure_of_its_own_pin():
    assert not bug("shrink", entry=0, pinned={CASE.digest(): None}).explains(site("shrink"), WRONG)


def test_a_pinned_refusal_may_only_be_refused_again_in_the_same_words():
    pinned = {CASE.digest(): message_lines("size 3")}
    entry = bug("shrink", symptoms=("wrong answer", "refusal"), entry=0, pinned=pinned)
    results = Result("refused", message="size 4"), Result("refused", message="no memory"), WRONG
    assert [entry.explains(site("shrink"), result) for result in results] == [True, False, False]


@pytest.mark.parametrize(
    ("needs", "op", "explained"),
    [
        ("PAD+PACK+SQUEEZE", "TILE+TRANSPOSE", False),
        ("PAD+PACK+SQUEEZE", "PAD+PACK", False),
        ("PAD+PACK", "TILE+PAD+PACK", True),
        ("PAD+ANY", "TILE+PAD", True),
        ("PAD+ANY", "PAD", False),
    ],
)
def test_a_chain_entry_needs_its_operators(needs, op, explained):
    assert bug(op=needs, entry=0).explains(site(op=op), WRONG) == explained


def test_a_limit_never_explains_a_wrong_answer():
    limit, there = bug("rank.above-4", symptoms=TURNED_DOWN, limit=True, entry=0), site("rank.above-4")
    assert [limit.explains(there, Result(kind)) for kind in ("refused", "wrong-value", "crash")] == [True, False, False]


@pytest.mark.parametrize(
    ("message", "explained"),
    [
        ("pad.cc:99 shape [1, 2, 3] of INT64 at 0x7ffe10 is not supported", True),
        ("pad.cc:12 shape [] of float32 at 0x1 is not supported", True),
        ("pad.cc:12 out of memory", False),
        (
            "INFO: Created TensorFlow Lite XNNPACK delegate for CPU.\n"
            "pad.cc:9 shape [2] of int8 at 0x1 is not supported",
            True,
        ),
    ],
)
def test_a_refusal_is_known_by_its_words(message, explained):
    said = message_lines("pad.cc:12 shape [4] of int8 at 0x55aa is not supported")
    entry = bug("shrink", symptoms=["refusal"], messages=said, entry=0)
    assert entry.explains(site("shrink"), Result("refused", message=message)) == explained


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (("shrink", "stride.negative"), ("shrink",), ("shrink",)),
        (("rank.above-4",), ("rank.above-3",), ("rank.above-3",)),
        (("dtype.int16|dtype.int8",), ("dtype.int8|dtype.uint8",), ("dtype.int16|dtype.int8|dtype.uint8",)),
        (("dtype.int8", "shrink"), ("dtype.int16", "shrink"), ("dtype.int16|dtype.int8", "shrink")),
    ],
)
def test_one_bug_is_one_finding(first, second, joined):
    assert triggers_after(bug(*first), bug(*second)) == [joined]
    assert triggers_after(bug(*second), bug(*first)) == [joined]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("shrink",), ("new-axis",)),
        (("rank.above-4",), ("rank.above-1", "size.one")),
        (("rank.above-1", "shrink"), ("shrink", "size.one")),
        ((), ("shrink",)),
    ],
)
def test_no_term_is_dropped_without_a_witness(first, second):
    assert triggers_after(bug(*first), bug(*second)) == [first, second]


def test_a_third_failure_is_a_witness_that_the_common_part_is_enough():
    bugs = [bug("shrink", feature) for feature in ("rank.above-1", "size.one", "size.above-7")]
    assert triggers_after(*bugs) == [("shrink",)]


def test_three_failures_that_each_need_another_form_stay_three():
    bugs = [bug("quantized", form) for form in ("shape.unknown-rank", "shape.dynamic.placeholder", "buffer.outside")]
    assert len(triggers_after(*bugs)) == 3


def test_two_failures_of_one_bug_are_no_witness_for_another():
    close = [bug("quantized", "compare.close", more) for more in ("operands.scales-differ", "operands.zero-point")]
    assert ("quantized",) not in triggers_after(*close, bug("quantized", "compare.large-scale"))


@pytest.mark.parametrize(("passes", "findings"), [(3, 1), (0, 2)])
def test_a_crash_and_a_wrong_answer_are_one_only_where_both_come_by_luck(passes, findings):
    crash = bug("shrink", "size.above-3", symptoms=["crash"], signals=1, passes=passes)
    assert len(triggers_after(bug("rank.above-1", "shrink", passes=3), crash)) == findings


@pytest.mark.parametrize(("loose", "findings"), [(True, 1), (False, 2)])
def test_two_loose_triggers_give_way_to_their_telling_term(loose, findings):
    first, second = bug("rank.above-1", "shrink", loose=True), bug("shrink", "size.one", loose=loose)
    assert len(triggers_after(first, second)) == findings


@pytest.mark.parametrize(("refused", "findings"), [("offset", 1), ("index.int64", 2)])
def test_a_refusal_takes_in_what_gets_past_it_unless_it_is_a_limit(refused, findings):
    assert len(triggers_after(bug(refused, symptoms=["refusal"]), bug(refused, "params.runtime"))) == findings


def test_a_failure_that_needs_less_than_a_known_one_is_new():
    assert len(triggers_after(bug("rank.above-4", "shrink", entry=0), bug("shrink"))) == 2


@pytest.mark.parametrize("feature", ["ellipsis.covers-nothing", "end.clamped", "params.runtime", "rank.above-3"])
def test_a_trigger_can_be_rewritten_away(feature):
    ledger = Ledger([known := bug(feature)])
    carriers = [draft for draft in unit_drafts("valid", OP, (), 0, 1, 300) if feature in draft.features]
    rewritten = [without(draft, known, ledger) for draft in carriers]
    assert len(carriers) > 5
    assert all(other and feature not in other.features and other.verdict.status == "valid" for other in rewritten)
