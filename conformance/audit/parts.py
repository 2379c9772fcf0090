"""Taking a real model apart, one part at a time, so that only the values that are still needed are held."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from ...model import Array, Graph, Model, ModelError
from ...model.encoding import Encoding
from ...model.encoding_reader import read_encoding
from ...oracle.registry import MOVEMENT, SPECS
from .activations import Evaluation, computes, parameter_sources, unknown_until_run
from .cuts import Cut, Cutter
from .feeds import Feed, made_up_feeds
from .groups import connected, groups
from .observe import observe

_IN_SUBGRAPH = "a run of the whole model does not show what a subgraph computes"


@dataclass
class Part:
    name: str
    ops: list[str]
    cuts: list[Cut] = field(default_factory=list)  # one for each feed that differs here
    fault: str = ""  # why there is none, if so


def take_apart(
    data: bytes, model: Model, ops: Collection[str], given: Sequence[Array], timeout: float
) -> Iterator[Part]:
    """`given` are the user's own values for the first inputs."""
    encoding, main, rough = read_encoding(data), model.graphs[0], computes(ops)
    followed = SPECS.keys() if rough else MOVEMENT
    feeds = list(made_up_feeds(main, given, Encoding.NO_RANK_FLAG not in encoding, rough))
    free, unknown = set(main.inputs[len(given) :]), unknown_until_run(main, followed)
    if not (free & parameter_sources(main, followed) or unknown_until_run(main, MOVEMENT) or _differ_in_shape(feeds)):
        del feeds[1:]
    evaluations = [
        Evaluation(main, feed | values, why_unknown, free, number, rough)
        for number, (feed, (values, why_unknown)) in enumerate(
            zip(feeds, observe(data, model, unknown, feeds, timeout), strict=True)
        )
    ]
    yield from _Walk(evaluations, followed, set(main.inputs) - free, encoding, "").parts(ops)
    for number, graph in enumerate(model.graphs[1:], 1):
        evaluation = Evaluation(graph, {}, _IN_SUBGRAPH, set(), 0, rough)
        yield from _Walk([evaluation], followed, set(), encoding, f"subgraph {number}, ").parts(ops)


def _differ_in_shape(feeds: list[Feed]) -> bool:
    return len({tuple(value.shape for value in feed.values()) for feed in feeds}) > 1


class _Walk:
    """Steps the evaluations of one graph together. `given` are the tensors that hold the user's own values."""

    def __init__(
        self,
        evaluations: list[Evaluation],
        followed: Collection[str],
        given: set[int],
        encoding: Collection[Encoding],
        prefix: str,
    ) -> None:
        self.evaluations, self.followed, self.given, self.prefix = evaluations, followed, given, prefix
        self.graph = evaluations[0].graph
        self.cutter, self.parameter_sources = Cutter(self.graph, encoding), parameter_sources(self.graph, followed)

    def parts(self, ops: Collection[str]) -> Iterator[Part]:
        ending = defaultdict[int, list[list[int]]](list)
        for group in groups(self.graph, ops):
            ending[group[-1]].append(group)
        spent = _spent_after(self.graph, ending)
        for position, operator in enumerate(self.graph.operators):
            for evaluation in self.evaluations if operator.name in self.followed else ():
                evaluation.step(position)
            for group in ending.pop(position, ()):
                yield from self._parts_of(group)
            for evaluation in self.evaluations:
                evaluation.forget(spent[position])

    def _parts_of(self, group: list[int]) -> Iterator[Part]:
        """A run falls apart at an operator that has no result."""
        parts: dict[tuple[int, ...], Part] = {}
        for evaluation in self.evaluations:
            sound = [position for position in group if position not in evaluation.faults]
            for positions in [group] if len(group) == 1 else connected(self.graph, sound):
                part = parts.setdefault(tuple(positions), self._named(positions))
                part.fault = part.fault or evaluation.faults.get(positions[0], "")
                if sound:
                    self._add_cut(part, positions, evaluation)
        return iter(parts.values())

    def _named(self, positions: list[int]) -> Part:
        numbers, ops = ", ".join(map(str, positions)), [self.graph.operators[each].name for each in positions]
        return Part(f"{self.prefix}operator{'s' * (len(positions) > 1)} {numbers} ({'+'.join(ops)})", ops)

    def _add_cut(self, part: Part, positions: list[int], evaluation: Evaluation) -> None:
        def is_kept(index: int) -> bool:
            return index in self.given or (index in self.parameter_sources and index not in evaluation.made_up)

        try:
            cut = self.cutter.cut(positions, evaluation.values, is_kept)
        except ModelError as error:
            part.fault = str(error)
        else:
            part.cuts += [cut] * all(cut.key != other.key for other in part.cuts)


def _spent_after(graph: Graph, ending: dict[int, list[list[int]]]) -> dict[int, list[int]]:
    """For each position, the tensors that neither a later operator nor a later part needs."""
    last: dict[int, int] = {}
    for position in range(len(graph.operators)):
        for member in {position}.union(*ending.get(position, ())):
            last.update(dict.fromkeys((*graph.operators[member].inputs, *graph.operators[member].outputs), position))
    spent = defaultdict[int, list[int]](list)
    for index, position in last.items():
        spent[position].append(index)
    return spent
