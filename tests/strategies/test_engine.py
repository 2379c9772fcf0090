"""The explored cases come from Hypothesis, and depend on nothing but the seed."""

import os
import subprocess
import sys
from collections import Counter
from itertools import islice

import pytest
from hypothesis import currently_in_test_context

from opsieve.strategies import suites
from opsieve.strategies.drawn import drawn
from opsieve.strategies.engine import generated
from opsieve.strategies.factory import Scope
from opsieve.strategies.suites import drafts
from support.drafts import digests, explored, fixed

DIGESTS = """
from opsieve.strategies.lists import Selection, explored_case
cases = [explored_case("GATHER", "valid", n, Selection(), 3, rare=rare) for rare in (False, True) for n in range(20)]
print([draft.case.digest() for draft in cases])
"""
LOUD_PROFILE = """
from hypothesis import Phase, Verbosity, settings
settings.register_profile(
    "own", max_examples=1, derandomize=True, phases=[Phase.explicit], verbosity=Verbosity.debug, deadline=0.001,
    backend="hypothesis-urandom", observability=True,
)
settings.load_profile("own")
"""


@pytest.mark.parametrize(
    ("before", "environment"),
    [("", {"CI": "true"}), (LOUD_PROFILE, {}), ("import numbers_of_mine", {"PYTHONHASHSEED": "5"})],
    ids=["ci", "profile", "constants"],
)
def test_a_seed_draws_the_same_anywhere_and_leaves_no_file(tmp_path, before, environment):
    (tmp_path / "numbers_of_mine.py").write_text(f"NUMBERS = {list(range(100, 1000))}")
    command = [sys.executable, "-B", "-c", before + DIGESTS]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True)
    here = digests(explored("GATHER", "valid", 20, 3) + explored("GATHER", "valid", 20, 3, rare=True))
    assert (done.stdout, done.stderr) == (f"{here}\n", "")
    assert [path.name for path in tmp_path.iterdir()] == ["numbers_of_mine.py"]


def test_explored_cases_are_drawn_under_given_and_fixed_ones_are_not(monkeypatch):
    under_given, draw = {}, suites.draw_valid

    def watched(source, **keywords):
        draft = draw(source, **keywords)
        under_given[draft.calls] = currently_in_test_context()
        return draft

    monkeypatch.setattr(suites, "draw_valid", watched)
    assert all(under_given[draft.calls] for draft in explored("PAD", "valid", 10, 987))
    under_given.clear()
    assert len(fixed("PAD", "valid", 10)) == 10 <= len(under_given) and not any(under_given.values())


@pytest.mark.parametrize("suite", ["valid", "gradient"])
def test_the_aids_to_shrinking_change_no_case(suite):
    plain, aided = (drafts(suite, ["STRIDED_SLICE"], ["PAD"], Scope(), shrinks=shrinks) for shrinks in (False, True))
    first, second = ([draft.case.digest() for draft in islice(generated(each, 1), 20)] for each in (plain, aided))
    assert first == second


@pytest.mark.parametrize(
    ("recipe", "rare", "odds"),
    [
        (lambda source: source.chance(10), False, {False: 0.9, True: 0.1}),
        (lambda source: source.chance(10), True, {False: 0.75, True: 0.25}),
        (lambda source: (source.chance(0), source.chance(100)), True, {(False, True): 1}),
        (lambda source: source.weighted({"a": 9, "b": 0, "c": 1}), False, {"a": 0.9, "c": 0.1}),
        (lambda source: source.weighted({"a": 9, "b": 0, "c": 1}), True, {"a": 0.75, "c": 0.25}),
        (lambda source: source.in_proportion({"a": 9, "c": 1}), True, {"a": 0.9, "c": 0.1}),
        (lambda source: source.below(5), False, dict.fromkeys(range(5), 0.2)),
        (lambda source: source.integer(-5, 5), False, dict.fromkeys(range(-5, 6), 1 / 11)),
    ],
)
def test_hypothesis_keeps_to_a_recipe_s_odds(recipe, rare, odds):
    many = drawn(lambda source: [recipe(source) for _ in range(50)], rare=rare, shrinks=False)
    counts = Counter(value for values in islice(generated(many, 0), 80) for value in values)
    assert {value: count / 4000 for value, count in counts.items()} == pytest.approx(odds, abs=0.025)


def test_a_page_has_no_near_duplicates():
    cases = explored("STRIDED_SLICE", "valid", 100, 1) + explored("STRIDED_SLICE", "valid", 100, 1, rare=True)
    assert len({draft.features for draft in cases}) >= 195


def test_an_interrupt_passes_through_the_engine_at_once():
    calls = []

    def recipe(source):
        calls.append(source.below(9))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        next(generated(drawn(recipe), 0))
    assert len(calls) == 1
