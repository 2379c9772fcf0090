"""Taking a real model apart, one part at a time, so that only the values that are still needed are held."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...model import Array, Graph, ModelError, Operator
from ...model.encoding import Encoding
from ...model.subgraphs import CALLED
from ...oracle.registry import GROUPS, SPECS
from .activations import Evaluation
from .cuts import Cut, computes, cut_out
from .groups import connected, groups
from .pieces import Invocation, Piece, cut_piece, with_feeds
from .reference import Expected, References
from .samples import Sample
from .widths import of_unknown
from .wiring import Wiring


@dataclass
class Part:
    """A layer, or a few together. The oracle judges its cuts; or else its piece is compared with a reference."""

    name: str
    ops: list[str]
    positions: list[int]  # with those of the operators that unpack its weights
    layer: int | None  # if it is one operator of the main graph
    is_called: bool = True  # False: it is of another signature, which a run of the main graph does not reach
    cuts: list[Cut] = field(default_factory=list)  # one for each feed that differs here
    piece: Piece | None = None
    specified: Piece | None = None  # of a layer with state or subgraphs: what the oracle judges, if it can
    expected: Expected | None = None  # of the piece, on the first reference that runs it
    samples: list[Sample] = field(default_factory=list)  # of the piece's first invocation
    fault: str = ""  # why it has neither, if so


def part_name(graph: Graph, positions: Sequence[int]) -> str:
    ops = "+".join(graph.operators[position].name for position in positions)
    noun = "operators" if len(positions) > 1 else "operator"
    return f"{noun} {', '.join(map(str, positions))} ({ops})"


class Walk:
    """Steps a model's feeds through its main graph together. Without feeds, it makes up what each layer reads."""

    def __init__(
        self,
        whole: Piece,
        references: References,
        *,
        number: int = 0,
        free: Collection[int] = (),
        encoding: Collection[Encoding] = (),
        policy: Collection[str] = (),
        caller: "Walk | None" = None,
    ) -> None:
        """`number` is the graph's in the user's file, and `free` are the inputs that may be chosen anew.

        `caller` is the walk of the graph that calls this one.
        """
        self._whole, self._references, self._encoding = whole, references, encoding
        self._number, self._graph, self._policy = number, whole.graph, policy
        self._wiring = Wiring(self._graph, whole.secret)
        self._caller = caller
        self.calls: dict[int, list[tuple[Array, ...]]] = {}  # the inputs that each subgraph gets, by its number
        feeds = [dict(zip(self._graph.inputs, feed, strict=True)) for feed in whole.feeds] or [{}]
        self.evaluations = [Evaluation(self._graph, feed, free, i, policy) for i, feed in enumerate(feeds)]

    def whole(self) -> Piece:
        """After the walk: the model with the feeds that suit it, and with their widths."""
        fit = (each for each in self.evaluations if not each.unfit)
        invocations = [Invocation(tuple(map(each.feed.__getitem__, self._graph.inputs)), each.widths) for each in fit]
        return replace(self._whole, invocations=invocations)

    def parts(self, ops: Collection[str] | None) -> Iterator[Part]:
        """Of these operators, or of all."""
        ending = defaultdict[int, list[list[int]]](list)
        for group in groups(self._graph, ops, self._wiring.decoders):
            ending[group[-1]].append(group)
        spent = self._spent_after(ending)
        self._observe_variables()
        for position in range(len(self._graph.operators)):
            for evaluation in self.evaluations:
                evaluation.step(position)
            self._note_calls(self._graph.operators[position])
            beyond = self._beyond_the_oracle(position)
            for group in ending.pop(position, ()):
                yield from [beyond] if beyond and len(group) == 1 else self._judged_parts(group)
            for evaluation in self.evaluations:
                evaluation.forget(spent[position])

    def _note_calls(self, operator: Operator) -> None:
        """Record the inputs of the subgraphs that it calls. A loop's body gets those of its first iteration."""
        given = operator.inputs[1:] if operator.name == "IF" else operator.inputs
        known = [each for each in self.evaluations if each.made_up.isdisjoint(given)]
        for name in CALLED.get(operator.name, ()):
            feeds = self.calls.setdefault(operator.options[f"{name}_index"], [])
            with suppress(KeyError, ModelError):
                if given and not feeds:
                    feeds += [tuple(each.known(index) for index in given) for each in known]

    @cached_property
    def _variables(self) -> Piece | None:
        """All the operators of variables. They only move data, so theirs is made up."""
        if self._caller:
            return self._caller._variables
        positions = [at for at, operator in enumerate(self._graph.operators) if operator.name in GROUPS["variables"]]
        with suppress(ModelError):
            model = cut_piece(self._whole.model, self._wiring, self._wiring.with_decoders(positions), []).model
            return with_feeds(model, [], self._encoding) if model.graphs[0].outputs else None
        return None

    def _observe_variables(self) -> None:
        """What is read from a variable depends on earlier invocations, so only a run of the whole model shows it."""
        operators = (each for each in self._graph.operators if not self._wiring.stands_alone(each))
        wanted = [index for each in operators for index in each.outputs if self._wiring.is_passable(index)]
        if not (wanted and self._whole.invocations):
            return
        if expected := self._references.expected(self._whole.with_outputs(wanted)):
            for evaluation, outputs in _by_evaluation(self.evaluations, self._whole, expected):
                evaluation.values.update(zip(wanted, outputs, strict=True))

    def _beyond_the_oracle(self, position: int) -> Part | None:
        """The part of a layer that the oracle cannot judge. Its results then come from a reference."""
        part, operator = self._part([position]), self._graph.operators[position]
        if not any(member in each.beyond for each in self.evaluations for member in part.positions):
            return None
        evaluations = [each for each in self.evaluations if position not in each.faults]
        if not (evaluations and self._wiring.stands_alone(operator)):
            for evaluation in evaluations if operator.name != "READ_VARIABLE" else ():
                self._estimate_widths(evaluation, position)
            part.fault = "it cannot be run alone"
            part.specified = self._variables if operator.name in GROUPS["variables"] else None
            return part
        try:
            piece = self._piece(part.positions, evaluations)
        except ModelError as error:
            part.fault = str(error)
            return part
        ran: list[Evaluation] = []
        if expected := self._references.expected(piece):
            for evaluation, outputs in _by_evaluation(evaluations, piece, expected):
                ran.append(evaluation)
                if position in evaluation.beyond:
                    evaluation.enter(operator, zip(operator.outputs, outputs, strict=True))
                    self._estimate_widths(evaluation, position)
        # Without a reference, nothing shows that the other feeds suit it.
        part.piece = self._piece(part.positions, ran or evaluations[:1])
        part.specified = part.piece if operator.name in SPECS and SPECS[operator.name].needs_trace else None
        part.expected = expected and expected._replace(piece=part.piece)
        part.samples = (ran or evaluations)[0].beyond.get(position, [])
        return part

    def _estimate_widths(self, evaluation: Evaluation, position: int) -> None:
        operator = self._graph.operators[position]
        evaluation.enter_widths(position, of_unknown(self._whole.model, operator, evaluation.values, self._policy))

    def _piece(self, positions: list[int], evaluations: Sequence[Evaluation]) -> Piece:
        graph, numbers = self._wiring.cut(positions, shows_all=False)
        for index in (index for index, new in numbers.items() if new in graph.inputs):
            for evaluation in evaluations:
                evaluation.provide(index)
        runs = [(each.values, each.widths) for each in evaluations]
        return cut_piece(self._whole.model, self._wiring, positions, runs)

    def _judged_parts(self, group: list[int]) -> Iterator[Part]:
        """The group is split at each operator that the oracle has no result for."""
        parts: dict[tuple[int, ...], Part] = {}
        for evaluation in self.evaluations:
            sound = [each for each in group if all(map(evaluation.is_judged, self._wiring.with_decoders([each])))]
            for positions in [group] if len(group) == 1 else connected(self._graph, sound):
                part = parts.setdefault(tuple(positions), self._part(positions))
                part.fault = part.fault or evaluation.faults.get(positions[0], "")
                if sound:
                    cut = cut_out(self._wiring, part.positions, evaluation.values, self._encoding)
                    if len(part.positions) == 1 and computes(cut.graph):
                        cut = replace(cut, call_verdict=evaluation.last)
                    part.cuts += [cut] if all(cut.key != other.key for other in part.cuts) else []
        return iter(parts.values())

    def _part(self, positions: list[int]) -> Part:
        name = (f"subgraph {self._number}, " if self._number else "") + part_name(self._graph, positions)
        is_called = bool(self._caller) or not (self._number and self._whole.invocations)
        layer = positions[0] if len(positions) == 1 and not self._number else None
        ops = [self._graph.operators[each].name for each in positions]
        return Part(name, ops, self._wiring.with_decoders(positions), layer, is_called)

    def _spent_after(self, ending: dict[int, list[list[int]]]) -> dict[int, list[int]]:
        """For each position, the tensors that neither a later operator nor a later part needs."""
        last: dict[int, int] = {}
        for position in range(len(self._graph.operators)):
            for member in self._wiring.with_decoders({position}.union(*ending.get(position, ()))):
                operator = self._graph.operators[member]
                last.update(dict.fromkeys((*operator.inputs, *operator.outputs), position))
        spent = defaultdict[int, list[int]](list)
        for index, position in last.items():
            spent[position].append(index)
        return spent


def _by_evaluation(
    evaluations: Sequence[Evaluation], piece: Piece, expected: Expected
) -> Iterator[tuple[Evaluation, list[Array]]]:
    """`piece` has an invocation for each evaluation, of which the reference may have left some out."""
    outputs = dict(zip(map(id, expected.piece.invocations), expected.outputs, strict=True))
    pairs = zip(evaluations, map(id, piece.invocations), strict=True)
    return ((evaluation, outputs[key]) for evaluation, key in pairs if key in outputs)
