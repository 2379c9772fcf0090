"""The strategies as users get them, driven by Hypothesis."""

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, find, given, settings
from hypothesis.errors import InvalidArgument

from opsieve import strategies
from opsieve.model import Case, read
from opsieve.model.dtypes import DTYPES
from opsieve.oracle import judge
from opsieve.oracle.operators.strided_slice import MASKS
from opsieve.oracle.registry import GROUPS, MOVEMENT, SPECS, data_of
from opsieve.oracle.verdict import first_trace
from opsieve.oracle.vocabulary import is_incidental, is_label
from support.drafts import always_there

SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow])
SHRINKING = settings(SEEDED, phases=[Phase.generate, Phase.shrink])
SAMPLE = ("STRIDED_SLICE", "PAD", "UNPACK", "GATHER", "CONV_2D")
OPS = [pytest.param(op, marks=[] if op in SAMPLE else pytest.mark.further_operator) for op in sorted(SPECS)]


def drawn(strategy, count=50):
    values = []

    @settings(SEEDED, max_examples=count)
    @given(strategy)
    def collect(value):
        values.append(value)

    collect()
    return values


def verdict(case):
    """On what the file says."""
    return judge(Case(read(case.model()), case.feeds))


@pytest.mark.parametrize("op", OPS)
def test_cases_of_an_operator(op):
    for case in drawn(strategies.cases(op.lower()), 20 if op in MOVEMENT else 8):
        names = [operator.name for operator in case.graph.operators]
        assert op in names if op in GROUPS["variables"] else names == [op]
        assert verdict(case).status == "valid"
    for case in drawn(strategies.chain_cases(op), 8) if op in MOVEMENT else ():
        assert 2 <= len(case.graph.operators) <= 6
        assert ({operator.name for operator in case.graph.operators}, verdict(case).status) == ({op}, "valid")
    for case in drawn(strategies.invalid_cases(op), 5):
        assert len(first_trace(verdict(case)).fault.notes.breaches) == 1


@pytest.mark.parametrize("strategy", [strategies.cases, strategies.chain_cases])
@pytest.mark.parametrize(("ops", "max_rank"), [(None, 4), (["PAD", "UNPACK", "PACK", "GATHER"], 1), ("TILE", 0)])
def test_bounds_are_kept(strategy, ops, max_rank):
    for case in drawn(strategy(ops, dtypes=["int8", "bool"], max_rank=max_rank, fed_parameters=False)):
        calls = [call_verdict.call for call_verdict in first_trace(verdict(case)).call_verdicts]
        assert verdict(case).status == "valid"
        assert data_of(calls[0]).rank <= max_rank
        for call in calls:
            assert data_of(call).dtype in ("int8", "bool")
            assert all(call.operands[i].constant for i in SPECS[call.op].indices(call, "parameter"))


def test_a_seed_fixes_the_cases():
    first, second = ([case.digest() for case in drawn(strategies.cases())] for _ in range(2))
    assert first == second
    assert len(set(first)) > 25


def test_most_slices_are_not_empty():
    sizes = [judge(case).expected[0][0].size for case in drawn(strategies.cases("STRIDED_SLICE"), 400)]
    assert 0.7 <= np.count_nonzero(sizes) / len(sizes) < 1


@pytest.mark.parametrize(
    ("op", "feature"), [("STRIDED_SLICE", "stride.negative"), ("PAD", "dtype.int8"), ("UNPACK", "axis.negative")]
)
def test_a_failure_shrinks_to_a_minimal_case(op, feature):
    case = find(strategies.cases(op), lambda case: feature in judge(case).features, settings=SHRINKING)
    discriminating = {name for name in judge(case).features if not is_label(name) and not is_incidental(name)}
    left = {name for name in discriminating if not name.startswith(feature)}
    # What may be left is how the parameters are spelled: a reversal needs a mask or a negative end.
    assert left <= {name for rule in SPECS[op].rules for name in rule.features}
    assert len(left) <= 1
    # Hypothesis cannot always move the special entry to the first axis, so an idle axis may stay before it.
    assert case.inputs[0].shape in ((1,), (2,), (2, 2))


@pytest.mark.parametrize("op", OPS)
def test_the_simplest_case_has_nothing_special(op):
    case = find(strategies.cases(op), lambda case: True, settings=SHRINKING)
    assert {name for name in judge(case).features if not is_label(name) and not is_incidental(name)} == always_there(op)


def test_shapes_axes_paddings_and_masks():
    shapes = drawn(strategies.shapes(min_rank=1, max_rank=3), 200)
    assert {len(shape) for shape in shapes} == {1, 2, 3}
    assert {0, 1, 2} <= {size for shape in shapes for size in shape}
    assert set(drawn(strategies.axes(2))) == {-2, -1, 0, 1}
    assert all(np.shape(rows) == (2, 2) and np.min(rows) >= 0 for rows in drawn(strategies.paddings((2, 0))))
    for masks in drawn(strategies.masks(3)):
        assert masks.keys() == SPECS["STRIDED_SLICE"].options.keys() - {"offset"}
        assert all(0 <= mask < 8 for mask in masks.values())
        assert masks["ellipsis_mask"].bit_count() <= 1


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_arrays(dtype, shape):
    for array in drawn(strategies.arrays(dtype, shape), 8):
        assert (type(array), array.dtype, array.shape) == (np.ndarray, dtype, shape)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: strategies.cases("PADD"), "not among the operators"),
        (lambda: strategies.invalid_cases([]), "not among the operators"),
        (lambda: strategies.cases([3]), "not among the operators"),
        (lambda: strategies.cases("UNPACK", max_rank=0), "UNPACK needs rank 1"),
        (lambda: strategies.cases("PACK", max_rank=0), "too small for the output of PACK"),
        (lambda: strategies.chain_cases("EXPAND_DIMS", max_rank=0), "too small for the output of EXPAND_DIMS"),
        (lambda: strategies.cases("PAD", max_rank=2.5), "max_rank=2.5"),
        (lambda: strategies.chain_cases(dtypes=["int7"]), "dtypes="),
        (lambda: strategies.cases(dtypes="int8"), "must be a list"),
        (lambda: strategies.cases(without="stride.negativ"), "did you mean 'stride.negative'"),
        (lambda: strategies.invalid_cases(without=3), "must be a list"),
        (lambda: strategies.cases(dtypes=["int8"], without=["dtype.int8"]), "leaves none"),
        (lambda: strategies.shapes(min_rank=3, max_rank=2), "not a range"),
        (lambda: strategies.arrays("string", (1,)), "dtype="),
        (lambda: strategies.arrays("int8", (-1,)), "shape="),
        (lambda: strategies.arrays("int8", (2**20, 2**20)), "limits"),
        (lambda: strategies.paddings(3), "shape="),
        (lambda: strategies.axes(0), "no axis"),
        (lambda: strategies.masks(32), "entries="),
    ],
)
def test_bad_arguments_are_rejected_at_the_call(call, message):
    with pytest.raises(InvalidArgument, match=message):
        call()


@pytest.mark.parametrize("strategy", [strategies.cases, strategies.chain_cases, strategies.invalid_cases])
def test_features_can_be_left_out(strategy):
    def features(**keywords):
        cases = drawn(strategy("STRIDED_SLICE", **keywords), 25)
        return {
            name
            for case in cases
            for call_verdict in first_trace(judge(case)).call_verdicts
            for name in call_verdict.features
        }

    left_out = {"rank.above-2", "rank.above-3", "dtype.int8"}
    assert features() & left_out
    assert features(without=["Rank.above-2", "dtype.int8"]) & {*left_out, "rank.2"} == {"rank.2"}


def test_masks_reach_every_kind_of_entry():
    assert {name for masks in drawn(strategies.masks(3), 100) for name, bits in masks.items() if bits} == set(MASKS)
