from collections import Counter

from opsieve.strategies.aiming import Aim
from opsieve.strategies.maker import Scope
from opsieve.strategies.suites import drawer

OP = "STRIDED_SLICE"


def aimed(wanted, count):
    aim, wishes = Aim(drawer("valid", OP, [OP], Scope()), 1, forms=True), [frozenset({each}) for each in sorted(wanted)]
    return aim.drafts(lambda draft: len(wanted - draft.features), count, wishes)


def test_a_rare_combination_is_reached_in_many_different_ways():
    wanted = {"ellipsis.covers-nothing", "stride.negative", "dtype.int8"}
    drafts = aimed(wanted, 200)
    assert len({draft.case.digest() for draft in drafts}) == len(drafts) > 100
    assert all(wanted <= draft.features for draft in drafts)
    ranks = Counter(draft.calls[0].operands[0].rank for draft in drafts)
    assert len(ranks) > 2
    assert max(ranks.values()) < 0.75 * len(drafts)


def test_a_wanted_form_is_given_and_not_waited_for():
    drafts = aimed({"buffer.unused", "stride.huge", "invoke.twice"}, 40)
    assert len(drafts) == 40
    assert len({draft.forms for draft in drafts}) > 5


def test_an_impossible_aim_gives_nothing():
    assert aimed({"rank.1", "rank.2"}, 10**6) == []
