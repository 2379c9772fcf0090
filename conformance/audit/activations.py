"""The values that reach each operator of a real graph, for one feed.

Those are the values that the rules give, so no layer inherits the errors of an earlier one.
"""

from collections.abc import Collection, Iterable

import numpy as np

from ...model import Array, Graph, LimitError, ModelError, Operator, UnsupportedModelError
from ...model.graph import ABSENT
from ...model.wiring import check_tensor
from ...oracle.bounds import Bounds, is_too_wide
from ...oracle.call import Call
from ...oracle.call_verdict import CallVerdict, examine
from ...oracle.evaluation import lift
from ...oracle.registry import SPECS
from .fed_parameters import with_fed_parameters
from .feeds import Feed, made_up
from .pieces import Widths
from .samples import Sample, samples_of
from .widths import of_judged, under_policy

_TIGHT = 2.0**-10  # of the size of a usual term


class Unchecked(Exception):
    """An operator cannot be checked on this feed. The message says why, and holds none of the model's values."""


class Evaluation:
    """Evaluates a graph on one feed, an operator at a time.

    The parameters among the `free` inputs get other valid values, which depend on the feed's `number`.
    """

    def __init__(self, graph: Graph, feed: Feed, free: Iterable[int], number: int, policy: Collection[str]) -> None:
        self.graph, self.feed, self.free, self.number = graph, dict(feed), set(free), number
        self.values, self._policy = dict(feed), policy
        self.widths: Widths = {}
        self.made_up: set[int] = set()  # the values that stand in for unknown ones
        self.guessed: set[int] = set()  # and of those, the ones whose shape is unknown too
        self.faults: dict[int, str] = {}  # by position, why an operator cannot be checked
        self.beyond: dict[int, list[Sample]] = {}  # what the oracle cannot judge whole, with any samples
        self.last: CallVerdict | None = None  # of the operator that the oracle judged last
        self.unfit = ""  # why the feed does not suit the model, if it does not

    def step(self, position: int) -> None:
        operator = self.graph.operators[position]
        try:
            self._apply(position, operator)
        except Unchecked as error:
            self.faults[position] = str(error)
        except ModelError:
            self.beyond.setdefault(position, [])

    def is_judged(self, position: int) -> bool:
        return position not in self.faults and position not in self.beyond

    def enter(self, operator: Operator, results: Iterable[tuple[int, Array]]) -> None:
        self.values.update(results)
        for marked in (self.guessed,) if operator.name == "SHAPE" else (self.made_up, self.guessed):
            if not marked.isdisjoint(operator.inputs):
                marked.update(operator.outputs)
        self.made_up.update(self.guessed.intersection(operator.outputs))

    def enter_widths(self, position: int, widths: Iterable[tuple[int, Array]]) -> None:
        operator, own = self.graph.operators[position], dict(widths)
        fed = (index for index in operator.inputs if index in self.feed)
        for index in filter(self.values.__contains__, {*own, *fed, *operator.outputs}):
            if (width := under_policy(self.values[index], own.get(index), self._policy)) is not None:
                self.widths[position, index] = width

    def provide(self, index: int) -> None:
        """Raises ModelError for a tensor that is out of scope."""
        tensor = self.graph.tensors[index]
        if index not in self.values:
            check_tensor(tensor, index)
            self.values[index] = made_up(tensor, tensor.shape, 0, rough=True) if tensor.data is None else tensor.array()
            if tensor.data is None:
                self.made_up.add(index)
            if tensor.is_open:
                self.guessed.add(index)

    def known(self, index: int) -> Array:
        """Raises KeyError or ModelError if it has no real value that can be fed."""
        check_tensor(tensor := self.graph.tensors[index], index)
        return self.values[index] if tensor.data is None else tensor.array()

    def forget(self, indices: Iterable[int]) -> None:
        for index in indices:
            self.values.pop(index, None)

    def _apply(self, position: int, operator: Operator) -> None:
        """Raises ModelError if the oracle cannot judge it."""
        call_verdict = self._examined(operator)
        if call_verdict.status == "unspecified":
            raise UnsupportedModelError(call_verdict.rule)
        try:
            values, bounds = call_verdict.values(), call_verdict.bounds()
        except LimitError:
            self.beyond[position] = samples_of(call_verdict.call, call_verdict.tensors()[0].shape, self._policy)
            raise
        is_vague = any(map(is_too_wide, bounds)) and not _only_cancels(call_verdict.call, bounds[0])
        if is_vague and values[0].dtype == "float32":  # as beside a masked logit, where runtimes agree all the same
            raise UnsupportedModelError(call_verdict.rule)
        self.last = call_verdict
        self.enter(operator, zip(operator.outputs, values, strict=True))
        results = zip(operator.outputs, values, bounds, strict=True)
        self.enter_widths(position, ((i, of_judged(y, own, self._policy)) for i, y, own in results if own))
        if is_vague:
            raise Unchecked("on the values that reach it, nearly any result would pass; give others with --input")

    def _examined(self, operator: Operator) -> CallVerdict:
        if not (spec := SPECS.get(operator.name)) or spec.needs_trace:  # such a one is judged as a piece
            raise UnsupportedModelError(operator.name)
        inputs = [index for index in operator.inputs if index != ABSENT]
        for index in operator.outputs:
            check_tensor(self.graph.tensors[index], index)
        for place, index in enumerate(inputs):
            self.provide(index)
            if spec.input(place).decides and index in self.made_up:
                raise Unchecked(f"its {spec.input(place).name} is computed at run time, by what nothing here can run")
        call = lift(self.graph, operator, self.values)
        fed = [i for i in spec.deciding(call) if inputs[i] in self.free and inputs.count(inputs[i]) == 1]
        call_verdict = examine(with_fed_parameters(call, fed, self.number) if fed else call)
        if call_verdict.status == "invalid":
            raise Unchecked(self._why_invalid(call_verdict, inputs))
        self.free.difference_update(inputs)  # a later operator must get the same values
        for i in fed:
            self.values[inputs[i]] = self.feed[inputs[i]] = call_verdict.call.operands[i].value
        return call_verdict

    def _why_invalid(self, call_verdict: CallVerdict, inputs: list[int]) -> str:
        if not self.guessed.isdisjoint(inputs):
            return "the shape of its input is known only at run time, from what nothing here can run"
        call, rule = call_verdict.call, call_verdict.rule
        is_fed = not all(call.operands[i].constant for i in SPECS[call.op].deciding(call))
        if is_fed or any(self.graph.tensors[index].is_open for index in inputs):
            reason = f"no input that was tried suits it ({rule}); give one that does with --input"
        else:
            reason = f"it is invalid ({rule}): {call_verdict.notes.breaches[rule]}"
        self.unfit = self.unfit or f"{call.op}: {reason}"
        return reason


def _only_cancels(call: Call, bounds: Bounds | None) -> bool:
    """Whether a sum is about 0, as the mean of centred data is, but its bound is tight for the size of its terms."""
    x = call.operands[0]
    if not (bounds and call.op in ("MEAN", "SUM") and x.is_float):
        return False
    with np.errstate(all="ignore"):
        return bool((bounds.high - bounds.low < _TIGHT * np.median(abs(x.value))).all())
