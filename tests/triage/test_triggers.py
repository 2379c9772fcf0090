import pytest

from opsieve.conformance.judging import Result
from opsieve.conformance.triage.ledger import Cause, Ledger, Sighting
from opsieve.conformance.triage.prevalence import Evidence, Sample, join_prevalent
from opsieve.conformance.triage.rewriting import without
from opsieve.conformance.triage.trigger import Trigger
from opsieve.editing.shrink_numbers import lower_numbers
from opsieve.editing.shrinking import by_size, descend
from opsieve.oracle.vocabulary import closure
from opsieve.strategies.suites import unit_drafts
from opsieve.strategies.valid import dullest


def trigger(*terms):
    return Trigger(tuple(sorted(terms)))


def cause(*terms, nature="fault", entry=None):
    return Cause("STRIDED_SLICE", "valid", trigger(*terms), nature, entry=entry)


def triggers_after(*causes):
    ledger = Ledger(each for each in causes if each.entry is not None)
    for each in causes:
        ledger.add(Sighting(each, hits=1))
    return [sighting.cause.trigger.terms for sighting in ledger.sightings]


def test_a_trigger_keeps_only_what_the_rest_does_not_imply():
    features = closure(["ellipsis.covers-nothing", "rank.above-3"])
    assert Trigger.of(features).terms == ("ellipsis.covers-nothing", "rank.above-3")


def test_a_term_may_offer_a_choice():
    either = trigger("dtype.int8|dtype.uint8", "shrink")
    assert either.matches(frozenset({"dtype.uint8", "shrink"}))
    assert not either.matches(frozenset({"dtype.int16", "shrink"}))
    assert not either.matches(frozenset({"dtype.int8"}))


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        (("shrink", "stride.negative"), ("shrink",), ("shrink",)),
        (("rank.above-4",), ("rank.above-3",), ("rank.above-3",)),
        (("rank.above-1", "shrink"), ("shrink", "size.one"), ("shrink",)),
        (("dtype.int16|dtype.int8",), ("dtype.int8|dtype.uint8",), ("dtype.int16|dtype.int8|dtype.uint8",)),
    ],
)
def test_one_bug_is_one_finding(first, second, joined):
    assert triggers_after(cause(*first), cause(*second)) == [joined]
    assert triggers_after(cause(*second), cause(*first)) == [joined]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("shrink",), ("new-axis",)),
        (("rank.above-4",), ("rank.above-1", "size.one")),
        (("dtype.int8", "shrink"), ("dtype.int16", "shrink")),
        ((), ("shrink",)),
    ],
)
def test_two_bugs_are_two(first, second):
    assert triggers_after(cause(*first), cause(*second)) == [first, second]


def test_a_failure_that_needs_less_than_a_known_one_is_new():
    assert len(triggers_after(cause("rank.above-4", "shrink", entry=0), cause("shrink"))) == 2


def test_a_limit_never_explains_a_wrong_answer():
    for nature in ("refusal", "limit"):
        known = cause("rank.above-4", nature=nature, entry=0)
        assert known.explains(Result("refused"))
        assert not known.explains(Result("wrong-value"))
        assert not known.explains(Result("crash"))


@pytest.mark.parametrize(("passing", "findings"), [(2, 1), (40, 2)])
def test_causes_are_joined_when_most_cases_with_their_common_part_fail(passing, findings):
    ledger, evidence = Ledger(), Evidence()
    for feature in ("shrink", "new-axis"):
        ledger.add(Sighting(cause("index.int64", feature), hits=5))
        evidence.samples += [Sample("STRIDED_SLICE", frozenset({"index.int64", feature}), "fault")] * 5
    evidence.samples += [Sample("STRIDED_SLICE", frozenset({"index.int64"}), None)] * passing
    join_prevalent(ledger, evidence)
    assert len(ledger.sightings) == findings


@pytest.mark.parametrize(("passing", "findings"), [(15, 1), (40, 2)])
def test_causes_that_need_a_large_parameter_are_joined_sooner(passing, findings):
    ledger, evidence = Ledger(), Evidence()
    for feature in ("begin.clamped", "end.clamped"):
        ledger.add(Sighting(cause(feature, "params.above-127"), hits=5))
        evidence.samples += [Sample("STRIDED_SLICE", frozenset({"params.above-127", feature}), "fault")] * 5
    evidence.samples += [Sample("STRIDED_SLICE", frozenset({"params.above-127"}), None)] * passing
    join_prevalent(ledger, evidence)
    assert len(ledger.sightings) == findings


@pytest.mark.parametrize(("passing", "findings"), [(10, 1), (2, 2)])
def test_a_rare_failure_just_outside_a_known_trigger_is_that_bug(passing, findings):
    ledger, evidence = Ledger([cause("shrink", "size.above-3", entry=0)]), Evidence()
    ledger.add(Sighting(cause("shrink"), hits=2))
    evidence.samples += [Sample("STRIDED_SLICE", frozenset({"shrink"}), n) for n in ["fault"] * 2 + [None] * passing]
    evidence.samples += [Sample("STRIDED_SLICE", frozenset({"shrink", "size.above-3"}), None)] * 50
    join_prevalent(ledger, evidence)
    assert len(ledger.sightings) == findings


def test_an_operator_that_never_ran_is_one_refusal():
    ledger, evidence = Ledger(), Evidence()
    for feature in ("shrink", "rank.0", "new-axis"):
        ledger.add(Sighting(cause(feature, nature="refusal"), hits=5, kinds={"refused"}))
        evidence.samples += [Sample("STRIDED_SLICE", frozenset({feature}), "refusal")] * 5
    join_prevalent(ledger, evidence)
    assert [(each.cause, each.hits) for each in ledger.sightings] == [(cause(nature="refusal"), 15)]


@pytest.mark.parametrize("feature", ["ellipsis.covers-nothing", "end.clamped", "params.runtime", "rank.above-3"])
def test_a_trigger_can_be_rewritten_away(feature):
    ledger = Ledger([cause(feature)])
    carriers = [draft for draft in unit_drafts("valid", "STRIDED_SLICE", (), 0, 1, 300) if feature in draft.features]
    rewritten = [without(draft, ledger.sightings[0], ledger) for draft in carriers]
    assert len(carriers) > 5
    assert all(other and feature not in other.features and other.verdict.status == "valid" for other in rewritten)


def test_hypothesis_lowers_numbers_that_must_fall_together():
    accepted = []

    def accept(numbers):
        holds = numbers[0] == numbers[1] >= 3 and numbers[2] < 0
        accepted.extend([numbers] * holds)
        return holds

    lower_numbers([200, 200, -77, 9], accept)
    assert accepted[-1] == [3, 3, -1, 0]


def test_a_huge_threshold_is_approached_in_few_steps():
    asked = []

    def fails(draft):
        asked.append(draft)
        return draft.calls[0].operands[3].value.max(initial=0) > 1_500_000_000

    start = dullest("STRIDED_SLICE")
    small = descend(start.with_call(0, start.calls[0].with_values(3, [2**31 - 1])), fails, by_size)
    assert 1_500_000_000 < small.calls[0].operands[3].value.item() < 1_600_000_000
    assert len(asked) < 500
