from functools import cache

import pytest

from opsieve import oracle, runtime
from opsieve.conformance.execute.comparison import difference
from opsieve.editing.edits import neighbours
from opsieve.oracle.bounds import is_too_wide
from opsieve.oracle.call import Call, Operand
from opsieve.oracle.registry import GROUPS, MOVEMENT, SPECS
from opsieve.strategies.draft import Draft, Port
from opsieve.strategies.source import Seeded
from opsieve.strategies.suites import draw_function
from support.arithmetic import f32
from support.drafts import digests, fixed

PATTERNS = [
    ("CONV_2D", "PAD", "chain.pad-then-window"),
    ("MAX_POOL_2D", "PADV2", "chain.pad-then-window"),
    ("BATCH_MATMUL", "TRANSPOSE", "chain.transpose-then-matmul"),
    ("DEPTHWISE_CONV_2D", "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND", "chain.conv-then-space"),
    ("FULLY_CONNECTED", "ADD", "chain.product-then-bias"),
    ("RELU6", "CONV_2D", "chain.product-then-activation"),
    ("ADD", "TANH", "chain.residual"),
    ("SHAPE", "RESHAPE", "chain.shape-then-reshape"),
]


def chains(op, ops, count):
    source = Seeded("mixed", op)
    return [draw_function("chain", op, ops)(source) for _ in range(count)]


@cache
def of_every_operator():
    leads = (op for op in GROUPS["arithmetic"] if SPECS[op].dtypes != ("bool",))
    return [(op, chain) for op in leads for chain in chains(op, GROUPS["all"], 4)]


@pytest.mark.parametrize(("op", "others", "feature"), PATTERNS)
def test_a_pattern_is_common_among_the_chains_of_its_operators(op, others, feature):
    drawn = chains(op, [op, *others.split()], 40)
    assert sum(feature in chain.features for chain in drawn) >= 10
    assert {call.op for chain in drawn for call in chain.calls} == {op, *others.split()}


def test_the_runtime_agrees_with_the_oracle_and_the_bounds_are_not_all_too_wide():
    for op, chain in of_every_operator():
        verdict, interpreter = chain.verdict, runtime.Interpreter(chain.case.model("circle"), checking=True)
        assert op in {call.op for call in chain.calls} and len(chain.calls) > 1
        assert not all(map(is_too_wide, verdict.bounds[0]))
        for run, feed in enumerate(chain.case.feeds):
            assert difference(verdict.expected[run], interpreter.invoke(feed), bounds=verdict.bounds[run]) is None


def test_every_edit_is_a_valid_case():
    for _, chain in of_every_operator()[::130]:
        assert {oracle.judge(other.case).status for other in neighbours(chain)} == {"valid"}


def test_more_operators_leave_the_chains_of_data_movement_as_they_are():
    movement, wider = (digests(fixed("PAD", "chain", 20, ops=ops)) for ops in (MOVEMENT, GROUPS["all"]))
    assert movement == wider


def test_a_call_has_the_features_of_its_second_invocation_too():
    x, reversed_x = Operand(f32([3, -1])), Operand(f32([-1, 3]), constant=True)
    calls = Call("SUB", (x, reversed_x), SPECS["SUB"].options), Call("FLOOR_DIV", (reversed_x, x), {})
    once = Draft(calls, {Port(1, "operand", 1): Port(0, "output", 0)})
    assert "floor.by-zero" not in once.call_features[1]
    assert "floor.by-zero" in once.with_repeat("new-data").call_features[1]


@pytest.mark.parametrize("other", ["SQRT", "RSQRT", "LOG"])
def test_a_chain_of_bool_data_leaves_out_a_function_that_needs_positive_numbers(other):
    drawn = chains("LOGICAL_NOT", ["LOGICAL_NOT", other], 20)
    assert {call.op for chain in drawn for call in chain.calls} == {"LOGICAL_NOT"}
