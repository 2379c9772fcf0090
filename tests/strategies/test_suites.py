import pytest

from opsieve import oracle, runtime
from opsieve.conformance.execute.comparison import difference
from opsieve.editing.edits import neighbours
from opsieve.model import ModelError
from opsieve.oracle.forms import FORMS
from opsieve.oracle.registry import MOVEMENT
from opsieve.oracle.vocabulary import reachable
from opsieve.strategies.lists import covering_cases
from opsieve.strategies.source import RareBiasedSource
from opsieve.strategies.suites import chain_targets
from support.drafts import explored, fixed


def test_a_rare_biased_source_makes_rare_choices_likelier_and_impossible_ones_never():
    source = RareBiasedSource(0)
    assert 150 < sum(source.chance(5) for _ in range(1000)) < 230
    assert {(source.chance(0), source.chance(100), source.weighted({1: 0, 2: 9})) for _ in range(300)} == {(0, 1, 2)}


def test_most_slices_are_not_empty():
    drafts = fixed("STRIDED_SLICE", "valid", 300) + explored("STRIDED_SLICE", "valid", 200, 1)
    assert sum("output.empty" not in draft.features for draft in drafts) >= 0.7 * len(drafts)


@pytest.mark.parametrize("op", MOVEMENT)
def test_the_runtime_agrees_with_the_oracle(op):
    for suite in ("valid", "chain"):
        for draft in fixed(op, suite, 30, ops=MOVEMENT):
            interpreter = runtime.Interpreter(draft.case.model("circle"), checking=True)
            for feed, expected in zip(draft.case.feeds, draft.verdict.expected, strict=True):
                assert difference(expected, interpreter.invoke(feed)) is None
    for draft in fixed(op, "gradient", 15, ops=MOVEMENT):
        arguments = draft.case.model(), draft.case.inputs, draft.case.output_gradients
        assert difference(oracle.gradients(*arguments), runtime.gradients(*arguments)) is None
    invalid = [draft for draft in fixed(op, "invalid", 24, ops=MOVEMENT) if draft.verdict.status == "invalid"]
    assert invalid
    for draft in invalid:
        for run in (oracle.run, runtime.run):
            with pytest.raises(ModelError):
                run(draft.case.model(), draft.case.inputs)


def test_chains_have_two_to_forty_operators_and_every_pattern():
    chains = [draft for op in MOVEMENT for draft in fixed(op, "chain", 40, ops=MOVEMENT)]
    assert {2, 3, 4, 5, 6} < {len(chain.calls) for chain in chains} <= set(range(2, 41))
    assert set(chain_targets(MOVEMENT)) <= set().union(*(chain.features for chain in chains))


def test_every_edit_of_a_chain_is_a_valid_case():
    for chain in fixed("UNPACK", "chain", 4, ops=MOVEMENT):
        assert {oracle.judge(other.case).status for other in neighbours(chain)} == {"valid"}


def test_the_covering_set_has_every_feature_of_one_invocation():
    drafts = [draft for draft in covering_cases("STRIDED_SLICE", 0) if draft.verdict.status == "valid"]
    due = {name for name in reachable("STRIDED_SLICE") if not name.startswith(("invoke.", "shape."))} - FORMS
    due.remove("size.above-16777216")  # too large for the targets that the set is for
    assert due <= set().union(*(draft.features for draft in drafts))
