"""State and control flow, in the oracle and in the runtime, against values that are worked out here."""

from dataclasses import replace

import numpy as np
import pytest

from opsieve import oracle, runtime
from opsieve.model import Graph, LimitError, Operator, Tensor, limits, write
from opsieve.oracle import judge
from opsieve.oracle.operators.lstm import OP as LSTM
from opsieve.oracle.operators.lstm import named
from opsieve.strategies.lists import Selection, fixed_case
from support.stateful import HANDLE, NUMBER, branch, fed, handle, loop, running_sum, svdf, unary


def by_the_oracle(case):
    return judge(case).expected


def by_the_runtime(case):
    return list(map(runtime.Interpreter(case.model(), checking=True).invoke, case.feeds))


@pytest.mark.parametrize("run", [by_the_oracle, by_the_runtime])
@pytest.mark.parametrize(
    ("case", "due"),
    [
        (fed(running_sum(), [1], [2], [4]), [[101], [103], [107]]),
        (fed(loop(), [0, 1, 0], [0, 1, 4], [2, 3, 9]), [[5, 8, 5], [1, 1, 5], [2, 3, 9]]),
        (fed(branch(unary("NEG"), unary("SQUARE")), [True, 3], [False, 3]), [[-3], [9]]),
        (fed(svdf(), [[[1]]], [[[2]]], [[[3]]], [[[4]]]), [[100], [210], [321], [432]]),
    ],
)
def test_each_invocation(run, case, due):
    assert [[y.item() for y in outputs] for outputs in run(case)] == due


@pytest.mark.parametrize("run", [oracle.run, runtime.run])
def test_a_loop_without_end_is_stopped_at_the_limit(run, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CALLED_OPERATORS", 100)
    with pytest.raises(LimitError, match="may never end: the limits are 100 operators"):
        run(write(loop(step=0)), fed(loop(), [0, 0, 0]).inputs)


@pytest.mark.parametrize("run", [by_the_oracle, by_the_runtime])
def test_the_limit_holds_for_each_invocation_anew(run, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CALLED_OPERATORS", 16)
    assert len(run(fed(loop(), *[[0, 1, 0]] * 3))) == 3


BROKEN = Graph((NUMBER, NUMBER), (Operator("ADD", (0,), (1,)),), (0,), (1,))
UNSET = Graph((HANDLE, NUMBER), (handle(0), Operator("READ_VARIABLE", (0,), (1,))), (), (1,))


@pytest.mark.parametrize(
    ("case", "status", "rule"),
    [
        (fed(branch(BROKEN, unary("NEG")), [True, 1]), "invalid", "subgraph.valid"),
        (fed(branch(BROKEN, unary("NEG")), [False, 1]), "unspecified", "subgraph.idle"),
        (fed(branch(unary("NEG")._replace(outputs=(1, 1)), unary("NEG")), [False, 1]), "invalid", "subgraph.interface"),
        (fed(UNSET, []), "unspecified", "variable.odd"),
        (fed(svdf(is_variable=False), [[[1]], [[0, 0, 0]]]), "unspecified", "state.misplaced"),
    ],
)
def test_what_has_no_result(case, status, rule):
    verdict = judge(case)
    assert (verdict.status, verdict.rule) == (status, rule)


def test_a_state_may_be_kept_or_start_again_when_an_input_is_resized():
    graph = svdf()
    graph = graph._replace(tensors=(*graph.tensors, Tensor("float32", (1,), signature=(-1,))), inputs=(0, 5))
    ((bounds,),) = judge(fed(graph, [[[1]], [0]], [[[2]], [0, 0]])).bounds[1:]
    assert [bounds.admits(np.float32([[each]])).item() for each in (199, 200, 210, 221)] == [False, True, True, False]


@np.errstate(over="ignore")
def plain_lstm(call, feeds):
    """The textbook's, in float64."""
    given, outputs = {name: x.value.astype(np.float64) for name, x in named(call).items()}, []
    h, c, axis = given["output_state"], given["cell_state"], 0 if call.options["time_major"] else 1
    for (sequence,) in feeds:
        steps = []
        for x in np.moveaxis(sequence, axis, 0):
            i, f, g, o = (
                x @ given[f"input_to_{gate}"].T + h @ given[f"recurrent_to_{gate}"].T + given[f"{gate}_bias"]
                for gate in ("input", "forget", "cell", "output")
            )
            c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
            steps.append(h := np.tanh(c) / (1 + np.exp(-o)))
        outputs.append(np.stack(steps, axis))
    return outputs


def test_a_plain_lstm_is_the_textbooks_and_its_bounds_stay_tight():
    usual, count = {"lstm.steps", "lstm.time-major"}, 0
    for draft in (fixed_case(LSTM, "valid", number, Selection()) for number in range(0, 300, 2)):
        draft = replace(draft.with_call(0, draft.calls[0].with_options(cell_clip=0.0)), repeat="new-data", further=2)
        unusual = {
            name
            for name in draft.features - usual
            if name.startswith(("lstm.", "weights.", "data.awkward.", "quantized"))
        }
        if unusual <= {"data.awkward.fraction"}:
            count += 1
            for due, (bounds,) in zip(plain_lstm(draft.calls[0], draft.case.feeds), draft.verdict.bounds, strict=True):
                assert bounds.admits(due.astype(np.float32)).all()
                assert np.median(bounds.high - bounds.low) < 1e-4
    assert count > 8
