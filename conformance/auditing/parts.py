"""The parts of a real model that are checked: each operator in scope alone, and each connected run of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...model import Array, Graph, Model, ModelError
from ...model.encoding import Encoding
from ...model.encoding_reader import read_encoding
from ..judging import Judged
from .cutting import cut
from .feeds import Feed, made_up_feeds
from .following import Course, steering_tensors, unknown_until_run
from .observing import observe

_IN_SUBGRAPH = "a run of the whole model does not show what a subgraph computes"


@dataclass
class Part:
    name: str
    trials: dict[bytes, Judged] = field(default_factory=dict)  # by digest, since feeds may not differ here
    fault: str = ""  # why there is none, if so


def take_apart(data: bytes, model: Model, given: Sequence[Array], timeout: float) -> list[Part]:
    """`given` are the user's own values for the first inputs."""
    encoding, main = read_encoding(data), model.graphs[0]
    feeds = list(made_up_feeds(main, given, Encoding.NO_RANK_FLAG not in encoding))
    free = set(main.inputs[len(given) :])
    if not (free & steering_tensors(main) or unknown_until_run(main) or _differ_in_shape(feeds)):
        del feeds[1:]
    observed = observe(data, model, unknown_until_run(main), feeds, timeout)
    parts: dict[str, Part] = {}
    for number, (feed, (values, excuse)) in enumerate(zip(feeds, observed, strict=True)):
        _add(parts, "", Course(main, feed | values, excuse, free, number), set(main.inputs) - free, encoding)
    for number, graph in enumerate(model.graphs[1:], 1):
        _add(parts, f"subgraph {number}, ", Course(graph, {}, _IN_SUBGRAPH, set(), 0), set(), encoding)
    return list(parts.values())


def _differ_in_shape(feeds: list[Feed]) -> bool:
    return len({tuple(value.shape for value in feed.values()) for feed in feeds}) > 1


def _add(parts: dict[str, Part], prefix: str, course: Course, given: set[int], encoding: frozenset[Encoding]) -> None:
    graph, kept = course.graph, given | steering_tensors(course.graph) - course.made_up
    alone = ([position] for position in sorted({*course.rulings, *course.faults}))
    for positions in (*alone, *_connected(graph, list(course.rulings))):
        numbers, ops = ", ".join(map(str, positions)), "+".join(graph.operators[each].name for each in positions)
        name = f"{prefix}operator{'s' * (len(positions) > 1)} {numbers} ({ops})"
        part = parts.setdefault(name, Part(name))
        if fault := course.faults.get(positions[0]):
            part.fault = part.fault or fault
            continue
        try:
            trial = Judged.of(cut(graph, positions, course.values, kept, encoding))
        except ModelError as error:
            part.fault = str(error)
        else:
            part.trials |= {trial.case.digest(): trial} if trial.verdict.status == "valid" else {}
            part.fault = part.fault or "the shapes that the model declares between these operators do not fit together"


def _connected(graph: Graph, positions: list[int]) -> list[list[int]]:
    """The groups of two or more operators that pass tensors to each other."""
    makers: dict[int, int] = {}
    groups = {position: [position] for position in positions}
    for position in positions:
        for index in filter(makers.__contains__, graph.operators[position].inputs):
            small, large = sorted((groups[position], groups[makers[index]]), key=len)
            if small is not large:
                large += small
                groups.update(dict.fromkeys(small, large))
        makers.update(dict.fromkeys(graph.operators[position].outputs, position))
    return sorted(sorted(group) for group in {id(each): each for each in groups.values()}.values() if len(group) > 1)
