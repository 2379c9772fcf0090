"""What every operator's recipe must deliver."""

from copy import copy
from functools import lru_cache
from itertools import islice, repeat, tee

import pytest

from opsieve.conformance.execute.comparison import difference
from opsieve.editing.moves import call_moves, with_axis
from opsieve.model import Case, read
from opsieve.oracle import judge
from opsieve.oracle.call_verdict import examine
from opsieve.oracle.registry import GROUPS, SPECS, data_of
from opsieve.oracle.spec import Meaning
from opsieve.oracle.vocabulary import FEATURES, closure, is_incidental, is_label, reachable
from opsieve.strategies.calls import draw_call
from opsieve.strategies.draft import Draft
from opsieve.strategies.factory import OperandFactory, Scope, Unfit
from opsieve.strategies.invalid import draw_invalid
from opsieve.strategies.registry import RECIPES
from opsieve.strategies.source import Seeded
from opsieve.strategies.suites import scope_of
from opsieve.strategies.valid import draw_valid, minimal_case
from support.drafts import always_there

# The others are only drawn together, and tests/conformance/test_state.py shrinks their graphs.
STANDING_ALONE = sorted(set(SPECS) - set(GROUPS["variables"]))
# With this scope, pytest runs an operator's tests in a row, so that they share its drafts.
every_operator = pytest.mark.parametrize("op", [*STANDING_ALONE, *GROUPS["variables"]], scope="module")
each_that_stands_alone = pytest.mark.parametrize("op", STANDING_ALONE, scope="module")


@lru_cache(maxsize=1)
def drawn_once(op):
    source = Seeded("recipes", op)
    return tee((draw_valid(source, op, scope_of("valid")) for _ in repeat(None)), 1)[0]


def endless_drafts(op):
    return copy(drawn_once(op))


def drafts(op, count):
    """The operators that compute share their bases, so each needs fewer cases."""
    return list(islice(endless_drafts(op), count // 2 if SPECS[op].types else count))


@every_operator
def test_cases_are_valid_and_reach_every_feature(op):
    drawn, seen, due = [], set(), set(reachable(op)) - {"size.above-16777216"}  # only a fixed list has that
    for draft in islice(endless_drafts(op), 1200):
        drawn.append(draft)
        seen |= draft.features
        if SPECS[op].types and len(drawn) >= 200 and due <= seen:
            break
    assert all(draft.is_sound for draft in drawn)
    assert seen <= FEATURES.keys()
    assert due - seen == set()
    assert seen.isdisjoint(SPECS[op].never)
    assert all(closure(draft.features) == draft.features for draft in drawn)
    assert sum("output.empty" not in draft.features for draft in drawn) >= 0.7 * len(drawn)


@every_operator
def test_the_file_says_what_the_draft_says(op):
    for draft in drafts(op, 60):
        format = draft.case.format_for("circle")
        file = draft.case.model(format)
        verdict = judge(Case(read(file), draft.case.feeds, files={format: file}))
        assert verdict.status == "valid"
        assert {difference(*pair) for pair in zip(verdict.expected, draft.verdict.expected, strict=True)} == {None}
        assert verdict.features == draft.features - ({"code.new-field"} if format == "circle" else set())


@every_operator
def test_the_minimal_case_is_plain(op):
    assert {f for f in minimal_case(op).features if not is_label(f) and not is_incidental(f)} == always_there(op)


@each_that_stands_alone
def test_any_tensor_gives_a_valid_call_or_is_unfit(op):
    source, fitted = Seeded("any tensor", op), 0
    for _ in range(900 if op == "GRU" else 300):  # it takes three axes, of which the second is 1
        factory = OperandFactory(source, Scope(small=True), SPECS[op].types)
        data = factory.data(tuple(source.pick((2, 1, 3, 4, 4, 0)) for _ in range(source.below(6))))
        try:
            call = draw_call(factory, op, data)
        except Unfit:
            continue
        fitted += 1
        assert examine(call).status == "valid"
        assert data_of(call) is data
    assert fitted >= 10


@each_that_stands_alone
def test_moves_never_raise_and_can_take_each_feature_away(op):
    tried, removed = {}, {}
    for draft in drafts(op, 250):
        call = draft.calls[0]
        features = examine(call).features
        for feature in {f for f in features if not is_label(f)} - minimal_case(op).features:
            if tried.setdefault(feature, 0) < 6:
                tried[feature] += 1
                others = (Draft((other,)) for move in call_moves(op, feature) for other in move(call))
                progress = any(
                    other.is_sound and weight(other.feature_list, feature) < weight(features, feature)
                    for other in others
                )
                removed[feature] = removed.get(feature, 0) + progress
        for position in range(data_of(call).rank + 1):
            list(with_axis(call, position, 1))
    assert {feature for feature in tried if removed[feature] < 0.6 * tried[feature]} == set()


def weight(features, feature):
    return sum(feature in closure([each]) for each in features)


@every_operator
def test_each_rule_is_broken_alone(op):
    source, reached = Seeded("invalid", op), set()
    for _ in range(25):
        for rule, invalid in draw_invalid(source, op).items():
            reached.add(rule)
            case = invalid[0].case
            assert judge(Case(read(case.model()), case.feeds)).rule == rule
    own = {rule.name for rule in SPECS[op].rules if not isinstance(rule, Meaning)}
    of_outputs = {"outputs.count", "outputs.declared-shape", "outputs.same-type"}
    of_outputs -= {"outputs.same-type"} if op in ("CAST", "QUANTIZE") else set()  # their outputs state their own types
    assert reached >= (own if op in GROUPS["variables"] else own | of_outputs)


@each_that_stands_alone
def test_boxes_hold_distinct_valid_cases(op):
    assert RECIPES[op].boxes
    for box in RECIPES[op].boxes:
        sample = [Draft((call,)) for call in box.calls(range(0, len(box), 1 + len(box) // 300 | 1))]
        digests = [draft.case.digest() for draft in sample if draft.is_sound]
        assert len(set(digests)) == len(digests) > 0
