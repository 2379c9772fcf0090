"""Which operators of a real graph are checked together."""

from collections.abc import Collection, Iterator, Sequence

from ...model import Graph
from ...oracle.graph_features import PAIRS
from ...oracle.registry import SPECS

MAX_RUN = 16  # operators; a case holds the values of them all at once


def groups(graph: Graph, ops: Collection[str] | None, decoders: Collection[int] = ()) -> list[list[int]]:
    """The positions of each part: an operator alone, a run that moves data, or a pair that runtimes fuse."""
    names = {at: operator.name for at, operator in enumerate(graph.operators) if at not in decoders}
    layers = [position for position, name in names.items() if ops is None or name in ops]
    inside = [position for position in layers if names[position] in SPECS]
    runs = connected(graph, [position for position in inside if not SPECS[names[position]].types])
    # A long run is cut into stretches that overlap, so that every two neighbours are in one.
    stretches = (run[start : start + MAX_RUN] for run in runs for start in range(0, len(run) - 1, MAX_RUN - 1))
    return [*([position] for position in layers), *stretches, *_fusible_pairs(graph, inside)]


def connected(graph: Graph, positions: Sequence[int]) -> list[list[int]]:
    """The groups of two or more operators that pass tensors to each other."""
    found = {position: [position] for position in positions}
    for writer, reader in _links(graph, positions):
        small, large = sorted((found[reader], found[writer]), key=len)
        if small is not large:
            large += small
            found.update(dict.fromkeys(small, large))
    return sorted(sorted(group) for group in {id(each): each for each in found.values()}.values() if len(group) > 1)


def _fusible_pairs(graph: Graph, positions: Sequence[int]) -> Iterator[list[int]]:
    for pair in dict.fromkeys(_links(graph, positions)):
        first, second = (graph.operators[position].name for position in pair)
        is_fusible = any(first in firsts and second in seconds for firsts, seconds, _ in PAIRS.values())
        if is_fusible and (SPECS[first].types or SPECS[second].types):
            yield list(pair)


def _links(graph: Graph, positions: Sequence[int]) -> Iterator[tuple[int, int]]:
    writers: dict[int, int] = {}
    for position in positions:
        yield from ((writers[index], position) for index in graph.operators[position].inputs if index in writers)
        writers.update(dict.fromkeys(graph.operators[position].outputs, position))
