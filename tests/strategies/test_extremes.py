"""The default lists reach real layers, long sums, high ranks, sizes that overflow, and deep graphs."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

from opsieve import oracle, runtime
from opsieve.conformance.execute.comparison import difference
from opsieve.editing.shrink import by_features, descend
from opsieve.model import ModelError
from opsieve.oracle.registry import data_of
from opsieve.strategies.lists import Selection, fixed_case
from opsieve.strategies.registry import RECIPES
from support.drafts import fixed


def valid(op, numbers):
    return [fixed_case(op, "valid", number, Selection()) for number in numbers]


@cache
def layers(op):
    return [draft.calls[0] for draft in valid(op, range(6, RECIPES[op].default_cases, 8))]


@pytest.mark.parametrize("op", ["CONV_2D", "DEPTHWISE_CONV_2D", "MAX_POOL_2D"])
def test_images_are_as_wide_and_as_deep_as_real_ones(op):
    shapes = [data_of(call).shape for call in layers(op)]
    assert sum(min(shape[1:3]) >= 96 for shape in shapes) >= 3
    assert sum(shape[1] == 1 and shape[2] >= 32 for shape in shapes) >= 3
    assert {shape[3] % 8 for shape in shapes} >= {7, 0, 1} and max(shape[3] for shape in shapes) > 2000


@pytest.mark.parametrize("op", ["CONV_2D", "FULLY_CONNECTED", "BATCH_MATMUL"])
def test_some_int16_sums_need_more_than_32_bits(op):
    def largest_sum(call):
        (output,) = oracle.call_verdict.examine(call).outputs
        return abs(output.estimate.value).max() / output.unit

    without_bias = (call.with_operands(call.operands[:2]) for call in layers(op) if data_of(call).dtype == "int16")
    assert sum(largest_sum(call) > 2**31 for call in without_bias) >= 2


@pytest.mark.parametrize("op", ["SLICE", "STRIDED_SLICE"])
def test_a_few_slices_have_an_axis_that_float32_cannot_count(op):
    (draft,) = valid(op, [151])
    assert draft.case.inputs[0].size > 2**24 and 2 <= draft.verdict.expected[0][0].size <= 3
    assert difference(draft.verdict.expected[0], runtime.run(draft.case.model(), draft.case.inputs)) is None


@pytest.mark.parametrize("op", ["PAD", "UNPACK", "STRIDED_SLICE", "ADD", "MEAN"])
def test_ranks_go_up_to_ten(op):
    assert {data_of(draft.calls[0]).rank for draft in valid(op, range(141, 500, 20))} >= {9, 10}


@pytest.mark.parametrize("op", ["PAD", "PADV2", "TILE", "BROADCAST_TO", "RESIZE_BILINEAR"])
def test_sizes_that_overflow_are_invalid(op):
    drafts = [draft for draft in fixed(op, "invalid", 150) if draft.verdict.rule == "outputs.overflow"]
    assert drafts
    for draft in drafts:
        with pytest.raises(ModelError):
            runtime.run(draft.case.model(), draft.case.inputs)


def test_a_pad_has_outputs_of_other_ranks_and_an_unpack_gets_a_scalar():
    calls = [draft.calls[0] for draft in fixed("PAD", "invalid", 150) if draft.verdict.rule == "outputs.declared-shape"]
    assert {np.sign(len(call.declared[0].shape) - call.operands[0].rank) for call in calls} == {-1, 0, 1}
    assert any(not x.rank for draft in fixed("UNPACK", "invalid", 150) for x in draft.calls[0].operands)


def deep_graphs(op, **selection):
    return [fixed_case(op, "chain", number, Selection(**selection)) for number in range(6, 80, 8)]


def test_deep_graphs_are_exact_and_keep_tensors_for_long():
    drafts = deep_graphs("ADD") + deep_graphs("FULLY_CONNECTED")
    assert max(len(draft.calls) for draft in drafts) > 35
    assert max(read.call - made.call for draft in drafts for read, made in draft.links.items()) > 25
    assert sum("invoke.twice.resized" in draft.features for draft in drafts) >= 5
    for draft in drafts:
        interpreter = runtime.Interpreter(draft.case.model("circle"), checking=True)
        for run, feed in enumerate(draft.case.feeds):
            assert all(np.array_equal(each.low, each.high) for each in draft.verdict.bounds_in(run) if each)
            assert all(map(np.array_equal, draft.verdict.expected[run], interpreter.invoke(feed)))


def test_a_constant_is_read_twice_by_one_operator_and_again_by_a_later_one():
    def has_one(graph):
        reads = [[index for index in each.inputs if graph.tensors[index].data] for each in graph.operators]
        twice = ((step, index) for step, own in enumerate(reads) for index, n in Counter(own).items() if n > 1)
        return any(index in later for step, index in twice for later in reads[step + 1 :])

    assert sum(has_one(draft.case.graph) for op in ("ADD", "SUB") for draft in deep_graphs(op)) >= 3


def test_a_deep_graph_keeps_to_the_selection():
    ops = ("ADD", "PAD", "SLICE")
    assert {call.op for draft in deep_graphs("ADD", ops=ops) for call in draft.calls} == {*ops}


def test_a_deep_graph_shrinks_in_few_runs():
    draft, runs = max(deep_graphs("ADD"), key=lambda draft: len(draft.calls)), []
    small = descend(
        draft, lambda other: runs.append(1) or sum(call.op == "ADD" for call in other.calls) > 2, by_features
    )
    assert len(small.calls) == 3 and len(runs) < 300


def test_an_infinity_meets_the_plainest_convolution():
    calls = [draft.calls[0] for draft in valid("CONV_2D", range(141, 500, 20))]
    assert sum(call.operands[1].shape == (1, 1, 1, 1) and np.isinf(call.operands[0].value).any() for call in calls) >= 2
