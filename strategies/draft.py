"""A case in the form that is easy to edit: calls, how they are linked, and how they are invoked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from ..model import Case, LimitError
from ..model.cached_property import cached_property
from ..model.dtypes import FLOATS
from ..oracle.call import Call, Context, Operand, State
from ..oracle.call_verdict import CallVerdict, examine
from ..oracle.forms import graph_forms, operator_forms
from ..oracle.graph_features import call_features, case_features, invocation_features
from ..oracle.registry import SPECS, data_of
from ..oracle.verdict import Verdict, all_call_verdicts, judge_trusted, last_call_verdicts
from .assembly import Assembly, output_gradients
from .assembly import Port as Port
from .forms.transforms import in_forms
from .repeats import second_calls

Repeat: TypeAlias = Literal["once", "new-data", "new-params", "resized"]

_SAME_WITH_ANY_REPEAT = ("call_verdicts", "_bounded_verdicts")
_SAME_IN_ANY_FORM = (*_SAME_WITH_ANY_REPEAT, "second", "_invocations", "assembled")


@dataclass(frozen=True, eq=False)
class Draft:
    calls: tuple[Call, ...]
    links: Mapping[Port, Port] = field(default_factory=dict)  # from an operand to the earlier tensor that it reads
    exposed: frozenset[Port] = frozenset()  # tensors that are graph outputs although a call reads them
    repeat: Repeat = "once"  # the second invocation follows from the first, so it shrinks along with it
    backward: bool = False  # a test of gradients
    twin: "Draft | None" = None  # of an invalid draft: the valid one from which it is one edit away
    forms: frozenset[str] = frozenset()  # the ways in which its file differs from a converter's
    further: int = 0  # invocations after the second, which only a model with state needs
    threads: int = 1

    @classmethod
    def of_call_verdicts(
        cls, call_verdicts: Sequence[CallVerdict], links: Mapping[Port, Port], exposed: frozenset[Port]
    ) -> "Draft":
        """The verdicts must be valid, and each linked operand must have the value and bounds that reach it."""
        bare = list(map(_without_bounds, call_verdicts))
        draft = cls(tuple(call_verdict.call for call_verdict in bare), links, exposed)
        vars(draft).update(call_verdicts=bare, _bounded_verdicts=call_verdicts)
        return draft

    def with_call(self, index: int, call: Call) -> "Draft":
        calls = (*self.calls[:index], call, *self.calls[index + 1 :])
        return replace(self, calls=calls, twin=None)

    def with_forms(self, forms: frozenset[str]) -> "Draft":
        """Forms change only the file, so the cached verdicts stay valid."""
        return self._with_cached(_SAME_IN_ANY_FORM, replace(self, forms=forms))

    def with_threads(self, threads: int) -> "Draft":
        return self._with_cached(_SAME_IN_ANY_FORM, replace(self, threads=threads))

    def with_repeat(self, repeat: Repeat, further: int = 0) -> "Draft":
        return self._with_cached(_SAME_WITH_ANY_REPEAT, replace(self, repeat=repeat, further=further))

    def _with_cached(self, cached: Sequence[str], other: "Draft") -> "Draft":
        vars(other).update({name: vars(self)[name] for name in cached if name in vars(self)})
        return other

    @cached_property
    def call_verdicts(self) -> list[CallVerdict] | None:
        """The first invocation; None if the calls do not fit together, or are too large for the oracle."""
        return self._examine_all(self.calls)

    @cached_property
    def second(self) -> list[CallVerdict] | None:
        """The second invocation, if it has other parameters or shapes; otherwise None."""
        if self.call_verdicts is None or self.repeat in ("once", "new-data"):
            return None
        first = next((i for i, call in enumerate(self.calls) if not data_of(call).absent), 0)
        for call in second_calls(self.call_verdicts[first].call, resize=self.repeat == "resized"):
            call_verdicts = self._examine_all((*self.calls[:first], call, *self.calls[first + 1 :]))
            if call_verdicts and all(map(_same_operator, self.call_verdicts, call_verdicts)):
                return call_verdicts
        return None

    @property
    def is_sound(self) -> bool:
        """Whether there is a case for this draft: a valid one, unless the call declares its own outputs."""
        if self.call_verdicts is None or (self.repeat in ("new-params", "resized") and self.second is None):
            return False
        if any(SPECS[call.op].family == "variables" and call.declared is None for call in self.calls):
            return bool(self.assembled.graph.outputs) and self.verdict.status == "valid"
        return not self.backward or any(self.case.graph.tensors[i].dtype in FLOATS for i in self.case.graph.inputs)

    @cached_property
    def feature_list(self) -> list[str]:
        """The features of the whole case, repeated for each place that has them."""
        assert self.call_verdicts is not None
        if len(self.calls) > 1:
            return case_features(self.case, self.call_verdicts, ())
        invocations = all_call_verdicts(self.verdict) if SPECS[self.calls[0].op].has_state else self._invocations
        return case_features(self.case, self.call_verdicts, invocations[1:])

    @cached_property
    def features(self) -> frozenset[str]:
        return frozenset(self.feature_list)

    @cached_property
    def call_features(self) -> list[frozenset[str]]:
        """The features of each call, plus those of the file and the invocations. A chain's `features` lack most."""
        assert self.call_verdicts is not None
        if len(self.calls) == 1:
            return [self.features]
        graph, shared = self.case.graph, invocation_features(self.case) + graph_forms(self.case)
        later = self.second or self.call_verdicts
        # Computed values can have other features in the last invocation, such as a small quotient.
        if (
            self.repeat != "once"
            and any(SPECS[call.op].types for call in self.calls)
            and self.verdict.status == "valid"
        ):
            later = last_call_verdicts(self.verdict)
        return [
            frozenset(
                call_features(operator, call_verdicts) + operator_forms(graph, operator, call_verdicts[0]) + shared
            )
            for operator, *call_verdicts in zip(graph.operators, self.call_verdicts, later, strict=True)
        ]

    @cached_property
    def all_features(self) -> frozenset[str]:
        """Those of the whole case and of each call."""
        return self.features.union(*self.call_features)

    @cached_property
    def verdict(self) -> Verdict:
        graph, is_one_valid_call = self.case.graph, len(self.calls) == 1 and self.calls[0].declared is None
        is_one_valid_call &= not SPECS[self.calls[0].op].needs_trace
        if self.backward or not is_one_valid_call or graph.outputs != graph.operators[0].outputs:
            return judge_trusted(self.case, self._bounded_verdicts)
        # One valid call, the common case: its verdicts are known, so no trace is needed.
        expected = [call_verdict.values() for call_verdict in self._invocations]
        bounds = (
            [call_verdict.bounds() for call_verdict in self._invocations] if SPECS[self.calls[0].op].types else None
        )
        return Verdict("valid", "", "", expected, self.features, self.case, self._invocations, bounds)

    @cached_property
    def _bounded_verdicts(self) -> Sequence[CallVerdict]:
        """The first invocation's verdicts, with bounds. Empty if they can be found only by tracing the case.

        `call_verdicts` pass on no bounds from call to call, so they serve only where no call computes.
        """
        if any(SPECS[call.op].types or call.declared is not None for call in self.calls):
            return ()
        return self.call_verdicts or ()

    @cached_property
    def _invocations(self) -> list[CallVerdict]:
        """For a draft of one call: its verdict in each invocation, on the values that are fed."""
        assert self.call_verdicts is not None
        if self.repeat == "once":
            return self.call_verdicts
        case, (call_verdict,) = self.assembled, self.second or self.call_verdicts
        fed = dict(zip(case.graph.inputs, case.feeds[1], strict=True))
        pairs = zip(case.graph.operators[0].inputs, call_verdict.call.operands, strict=False)
        operands = [Operand(fed[index], False, x.quantization) if index in fed else x for index, x in pairs]
        return [*self.call_verdicts, call_verdict.with_other_data(operands)]

    @cached_property
    def assembled(self) -> Case:
        """The case before its tensors are ordered and named, and before any form is applied."""
        assert self.call_verdicts is not None
        second = None if self.repeat == "once" else self.second or self.call_verdicts
        return Assembly(self.links, self.call_verdicts, second).case(self.exposed, self.further)

    @cached_property
    def case(self) -> Case:
        case = in_forms(self.assembled, self.forms)
        case = replace(case, threads=self.threads) if self.threads > 1 else case
        return replace(case, output_gradients=output_gradients(case.graph)) if self.backward else case

    def _examine_all(self, calls: Sequence[Call]) -> list[CallVerdict] | None:
        call_verdicts: list[CallVerdict] = []
        known: dict[Port, Operand] = {}
        state: State = {}
        for position, call in enumerate(calls):
            if self.links:
                wanted = [self.links.get(Port(position, "operand", i)) for i in range(len(call.operands))]
                if any(port and port not in known and port.call != position for port in wanted):
                    return None
                for i, (port, operand) in enumerate(zip(wanted, call.operands, strict=True)):
                    known[Port(position, "operand", i)] = known.get(port, operand) if port else operand
                call = call.with_operands([known[Port(position, "operand", i)] for i in range(len(wanted))])
            if SPECS[call.op].forwards_tensors:
                if any(
                    x.dtype == "resource" and Port(position, "operand", i) not in self.links
                    for i, x in enumerate(call.operands)
                ):
                    return None  # nobody can feed a handle
                call = replace(call, context=Context(state))
            try:
                call_verdict = examine(call)
            except LimitError:
                return None
            if (call_verdict.status != "valid" and call.declared is None) or not call_verdict.is_computable:
                return None
            call_verdicts.append(call_verdict)
            state = call_verdict.notes.state or state
            if position < len(calls) - 1:
                for i, (value, tensor) in enumerate(zip(call_verdict.values(), call_verdict.tensors(), strict=True)):
                    known[Port(position, "output", i)] = Operand(value, False, tensor.quantization)
        return call_verdicts


def _without_bounds(call_verdict: CallVerdict) -> CallVerdict:
    """Some features depend on the operands' bounds, so the call is examined again."""
    call = call_verdict.call
    if not any(x.bounds for x in call.operands):
        return call_verdict
    return examine(call.with_operands([x._replace(bounds=None) for x in call.operands]))


def _same_operator(first: CallVerdict, second: CallVerdict) -> bool:
    """Whether one operator of one model can make both calls."""
    a, b = first.call, second.call
    if (a.options, a.output_quantization) != (b.options, b.output_quantization) or len(a.operands) != len(b.operands):
        return False
    if [len(output.shape) for output in first.outputs or ()] != [len(output.shape) for output in second.outputs or ()]:
        return False
    spec = SPECS[a.op]
    return all(
        (x.dtype, x.rank, x.quantization) == (y.dtype, y.rank, y.quantization)
        and (x.shape == y.shape or (spec.input(i).role == "data" and not x.constant))
        and (not x.constant or spec.input(i).role == "data" or x.value.tobytes() == y.value.tobytes())
        for i, (x, y) in enumerate(zip(a.operands, b.operands, strict=True))
    )


def with_linked_values(draft: Draft) -> Draft:
    """The draft with each linked operand holding the value that really reaches it."""
    assert draft.call_verdicts is not None
    return replace(draft, calls=tuple(call_verdict.call for call_verdict in draft.call_verdicts))
