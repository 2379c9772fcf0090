"""Which failures an entry of a profile explains. No backend is needed to say."""

import pytest

from opsieve.conformance.execute.coverage import as_bits
from opsieve.conformance.execute.outcome import Grade
from opsieve.conformance.execute.rows import Traits
from opsieve.conformance.gate.entries import Entries, Entry
from opsieve.conformance.gate.trigger import Trigger
from opsieve.oracle.vocabulary import closure

OP = "STRIDED_SLICE"


def entry(*terms, op=OP, kinds=("wrong-value",), **more):
    return Entry(op, "chain" if "+" in op else "valid", Trigger.parse(terms), kinds, **more)


def traits(*features, op=OP, calls=()):
    return Traits(op, "chain" if "+" in op else "valid", as_bits(closure(features)), calls)


def explained(known, there):
    return {grade for grade in Grade if grade.is_failure and known.explains(there, grade)}


def test_a_trigger_keeps_only_what_the_rest_does_not_imply():
    features = closure(["ellipsis.covers-nothing", "rank.above-3"])
    assert Trigger.of(features).terms == ("ellipsis.covers-nothing", "rank.above-3")


def test_a_term_may_offer_a_choice():
    either = Trigger.parse(["dtype.int8|dtype.uint8", "shrink"])
    assert either.matches(as_bits({"dtype.uint8", "shrink"}))
    assert not either.matches(as_bits({"dtype.int16", "shrink"}))
    assert not either.matches(as_bits({"dtype.int8"}))


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        (("shrink", "stride.negative"), ("shrink",), ("shrink",)),
        (("rank.above-4",), ("rank.above-3",), ("rank.above-3",)),
        (("dtype.int16|dtype.int8",), ("dtype.int8|dtype.uint8",), ("dtype.int16|dtype.int8|dtype.uint8",)),
        (("dtype.int8", "shrink"), ("dtype.int16", "shrink"), ("dtype.int16|dtype.int8", "shrink")),
        (("shrink",), ("new-axis",), ()),
    ],
)
def test_what_two_triggers_have_in_common_covers_both(first, second, common):
    a, b = Trigger.parse(first), Trigger.parse(second)
    assert a.common(b).terms == b.common(a).terms == common
    assert a.common(b).covers(a) and a.common(b).covers(b) and not a.covers(a.common(b))


def test_an_entry_needs_its_operator_symptom_and_trigger():
    known, there = entry("rank.above-3", "shrink"), traits("rank.above-4", "shrink")
    assert explained(known, there) == {Grade.WRONG}
    assert explained(known, there._replace(op="SLICE")) == set()
    assert explained(known, traits("rank.above-2", "shrink")) == set()


@pytest.mark.parametrize(
    ("needs", "op", "is_explained"),
    [
        ("PAD+PACK+SQUEEZE", "TILE+TRANSPOSE", False),
        ("PAD+PACK+SQUEEZE", "PAD+PACK", False),
        ("PAD+PACK", "TILE+PAD+PACK", True),
        ("PAD+ANY", "TILE+PAD", True),
        ("PAD+ANY", "PAD", False),
    ],
)
def test_a_chain_entry_needs_its_operators(needs, op, is_explained):
    assert entry(op=needs).explains(traits(op=op), Grade.WRONG) == is_explained


def test_a_wrong_call_explains_anything_in_its_chain_and_a_refused_one_only_a_refusal():
    chain = traits(op=f"PAD+{OP}", calls=(traits(op="PAD"), traits("shrink")))
    assert explained(entry("shrink"), chain) >= {Grade.WRONG, Grade.CRASHED, Grade.REFUSED}
    assert explained(entry("shrink", kinds=("refused",)), chain) == {Grade.REFUSED}
    assert explained(entry("shrink", op="PAD"), chain) == set()


def test_a_limit_explains_only_refusals_and_comes_first():
    limit, there = entry("rank.above-4", kinds=(), limit=True), traits("rank.above-4", "shrink")
    assert explained(limit, there) == {Grade.REFUSED}
    short, long = entry("shrink", kinds=()), entry("rank.above-3", "shrink", kinds=())
    assert Entries([short, long, limit]).explaining(there, Grade.REFUSED) == [limit, long, short]
