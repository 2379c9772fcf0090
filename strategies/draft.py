"""A case in the form that is easy to edit: calls, how they are linked, and how they are invoked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from ..model import Case, LimitError
from ..model.caching import cached_property
from ..model.dtypes import FLOATS
from ..oracle.call import Call, Operand
from ..oracle.forms import graph_forms, operator_forms
from ..oracle.graph_features import call_features, case_features, invocation_features
from ..oracle.registry import SPECS
from ..oracle.ruling import Ruling, examine
from ..oracle.verdict import Verdict, judge_trusted
from .assembly import Assembly, output_gradients
from .assembly import Port as Port
from .forms.applying import in_forms
from .repeats import second_calls

Repeat: TypeAlias = Literal["once", "new-data", "new-params", "resized"]

_SAME_WITH_ANY_REPEAT = ("rulings", "_bounded_rulings")
_SAME_IN_ANY_FORM = (*_SAME_WITH_ANY_REPEAT, "second", "_invocations", "assembled")


@dataclass(frozen=True, eq=False)
class Draft:
    calls: tuple[Call, ...]
    links: Mapping[Port, Port] = field(default_factory=dict)  # an operand, and the earlier tensor that it is
    exposed: frozenset[Port] = frozenset()  # tensors that are graph outputs although a call reads them
    repeat: Repeat = "once"  # the second invocation follows from the first, so it shrinks along with it
    backward: bool = False  # a test of gradients
    twin: "Draft | None" = None  # of an invalid draft: the valid one from which it is one edit away
    forms: frozenset[str] = frozenset()  # in which its case differs from what the converter would write

    @classmethod
    def of_rulings(cls, rulings: Sequence[Ruling], links: Mapping[Port, Port], exposed: frozenset[Port]) -> "Draft":
        """From valid rulings in which each linked operand has the value and the bounds that really reach it."""
        bare = list(map(_without_bounds, rulings))
        draft = cls(tuple(ruling.call for ruling in bare), links, exposed)
        vars(draft).update(rulings=bare, _bounded_rulings=rulings)
        return draft

    def with_call(self, index: int, call: Call) -> "Draft":
        calls = (*self.calls[:index], call, *self.calls[index + 1 :])
        return Draft(calls, self.links, self.exposed, self.repeat, self.backward, None, self.forms)

    def with_forms(self, forms: frozenset[str]) -> "Draft":
        """Forms change only the file, so what has been worked out about the calls carries over."""
        return self._passing_on(_SAME_IN_ANY_FORM, replace(self, forms=forms))

    def with_repeat(self, repeat: Repeat) -> "Draft":
        return self._passing_on(_SAME_WITH_ANY_REPEAT, replace(self, repeat=repeat))

    def _passing_on(self, cached: Sequence[str], other: "Draft") -> "Draft":
        vars(other).update({name: vars(self)[name] for name in cached if name in vars(self)})
        return other

    @cached_property
    def rulings(self) -> list[Ruling] | None:
        """The first invocation; None if the calls do not fit together, or are too large for the oracle."""
        return self._flow(self.calls)

    @cached_property
    def second(self) -> list[Ruling] | None:
        """The second invocation, where it differs in more than data; None if there is no such one."""
        if self.rulings is None or self.repeat in ("once", "new-data"):
            return None
        for call in second_calls(self.rulings[0], resize=self.repeat == "resized"):
            rulings = self._flow((call, *self.calls[1:]))
            if rulings and all(map(_same_operator, self.rulings, rulings)):
                return rulings
        return None

    @property
    def is_sound(self) -> bool:
        """Whether there is a case for this draft: a valid one, unless the call declares its own outputs."""
        if self.rulings is None or (self.repeat in ("new-params", "resized") and self.second is None):
            return False
        return not self.backward or any(self.case.graph.tensors[i].dtype in FLOATS for i in self.case.graph.inputs)

    @cached_property
    def notes(self) -> list[str]:
        """The features, once for each place that has them."""
        assert self.rulings is not None
        return case_features(self.case, self.rulings, self._invocations[1:] if len(self.calls) == 1 else ())

    @cached_property
    def features(self) -> frozenset[str]:
        return frozenset(self.notes)

    @cached_property
    def call_features(self) -> list[frozenset[str]]:
        """Each call's features, with those of the way in which the whole is invoked."""
        assert self.rulings is not None
        if len(self.calls) == 1:
            return [self.features]
        graph, shared = self.case.graph, invocation_features(self.case) + graph_forms(self.case)
        return [
            frozenset(call_features(operator, rulings) + operator_forms(graph, operator, rulings[0]) + shared)
            for operator, *rulings in zip(graph.operators, self.rulings, self.second or self.rulings, strict=True)
        ]

    @cached_property
    def verdict(self) -> Verdict:
        graph, is_one_valid_call = self.case.graph, len(self.calls) == 1 and self.calls[0].declared is None
        if self.backward or not is_one_valid_call or graph.outputs != graph.operators[0].outputs:
            return judge_trusted(self.case, self._bounded_rulings)
        # The common case, whose rulings are in hand already.
        expected = [ruling.values() for ruling in self._invocations]
        bounds = [ruling.bounds() for ruling in self._invocations] if SPECS[self.calls[0].op].types else None
        calls = [ruling.call for ruling in self._invocations]
        return Verdict("valid", "", "", expected, self.features, self.case, calls, bounds)

    @cached_property
    def _bounded_rulings(self) -> Sequence[Ruling]:
        """The first invocation as a trace of the case would find it; empty if only a trace can tell.

        `rulings` pass on no bounds from call to call, so they serve only where no call computes.
        """
        if any(SPECS[call.op].types or call.declared is not None for call in self.calls):
            return ()
        return self.rulings or ()

    @cached_property
    def _invocations(self) -> list[Ruling]:
        """Of a single call: its ruling in each invocation, on the values that are really fed."""
        assert self.rulings is not None
        if self.repeat == "once":
            return self.rulings
        case, (ruling,) = self.assembled, self.second or self.rulings
        fed = dict(zip(case.graph.inputs, case.feeds[1], strict=True))
        pairs = zip(case.graph.operators[0].inputs, ruling.call.operands, strict=False)
        operands = [Operand(fed[index], False, x.quantization) if index in fed else x for index, x in pairs]
        return [*self.rulings, ruling.with_other_data(operands)]

    @cached_property
    def assembled(self) -> Case:
        """The case before it has a form, even the converter's."""
        assert self.rulings is not None
        second = None if self.repeat == "once" else self.second or self.rulings
        return Assembly(self.links, self.rulings, second).case(self.exposed)

    @cached_property
    def case(self) -> Case:
        case = in_forms(self.assembled, self.forms)
        return replace(case, output_gradients=output_gradients(case.graph)) if self.backward else case

    def _flow(self, calls: Sequence[Call]) -> list[Ruling] | None:
        rulings: list[Ruling] = []
        known: dict[Port, Operand] = {}
        for position, call in enumerate(calls):
            if self.links:
                wanted = [self.links.get(Port(position, "operand", i)) for i in range(len(call.operands))]
                if any(port and port not in known and port.call != position for port in wanted):
                    return None
                for i, (port, operand) in enumerate(zip(wanted, call.operands, strict=True)):
                    known[Port(position, "operand", i)] = known.get(port, operand) if port else operand
                call = call.with_operands([known[Port(position, "operand", i)] for i in range(len(wanted))])
            try:
                ruling = examine(call)
            except LimitError:
                return None
            if (ruling.status != "valid" and call.declared is None) or not ruling.is_computable:
                return None
            rulings.append(ruling)
            if position < len(calls) - 1:
                for i, (value, tensor) in enumerate(zip(ruling.values(), ruling.tensors(), strict=True)):
                    known[Port(position, "output", i)] = Operand(value, False, tensor.quantization)
        return rulings


def _without_bounds(ruling: Ruling) -> Ruling:
    """Some features depend on the operands' bounds, so the call is examined again."""
    call = ruling.call
    if not any(x.bounds for x in call.operands):
        return ruling
    return examine(call.with_operands([x._replace(bounds=None) for x in call.operands]))


def _same_operator(first: Ruling, second: Ruling) -> bool:
    """Whether one operator of one model can make both calls."""
    a, b = first.call, second.call
    if a.options != b.options or len(a.operands) != len(b.operands):
        return False
    if [len(output.shape) for output in first.outputs or ()] != [len(output.shape) for output in second.outputs or ()]:
        return False
    spec = SPECS[a.op]
    return all(
        (x.dtype, x.rank) == (y.dtype, y.rank)
        and (x.shape == y.shape or (spec.input(i).role == "data" and not x.constant))
        and (not x.constant or spec.input(i).role == "data" or x.value.tobytes() == y.value.tobytes())
        for i, (x, y) in enumerate(zip(a.operands, b.operands, strict=True))
    )


def settled(draft: Draft) -> Draft:
    """The draft with each linked operand holding the value that really reaches it."""
    assert draft.rulings is not None
    return replace(draft, calls=tuple(ruling.call for ruling in draft.rulings))
