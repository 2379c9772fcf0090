"""Cutting operators out of a real graph, as a model of their own.

It keeps their declarations, their wiring and the file's encoding, but none of the model's weights or names.
"""

from collections.abc import Collection, Mapping, Sequence

from ...model import Array, Case, Graph, Tensor
from ...model.encoding import Encoding
from ...model.graph import ABSENT
from ...model.wiring import with_tensors
from ...model.writer import encode
from ...oracle.forms import parameter_reads
from ...strategies.values import other_values, plain


def cut(
    graph: Graph, positions: Sequence[int], values: Mapping[int, Array], kept: set[int], encoding: Collection[Encoding]
) -> Case:
    """`values` has what the operators read. That of the tensors in `kept` stays; of the others, only the shape does."""
    operators = [graph.operators[position] for position in positions]
    results = [index for operator in operators for index in operator.outputs]
    read = {index for operator in operators for index in operator.inputs} - {ABSENT}
    parameters = set(parameter_reads(operators))
    numbers = {old: new for new, old in enumerate(sorted(read.union(results)))}
    sources, start = dict[int, Array](), 0
    for index in sorted(read.difference(results)):
        is_kept = index in kept or (index in parameters and graph.tensors[index].data is not None)
        sources[index] = values[index] if is_kept else plain(graph.tensors[index].dtype, values[index].shape, start)
        start += 0 if is_kept else sources[index].size
    fed = [index for index in graph.inputs if index in sources]
    fed += (index for index in sources if index not in graph.inputs and graph.tensors[index].data is None)
    names: dict[str, str] = {"": ""}
    tensors = [
        _anonymous(graph.tensors[index], None if index in fed else sources.get(index), names) for index in numbers
    ]
    wired = tuple(operator._replace(intermediates=()) for operator in operators)
    part = with_tensors(Graph((), wired, tuple(fed), tuple(_outputs(graph, positions, results))), tensors, numbers)
    feeds = [tuple(sources[index] for index in fed)]
    # Other data shows what the first invocation left behind. A model of open sizes gets other feeds instead.
    if not any(-1 in (tensor.signature or ()) for tensor in tensors):
        feeds.append(tuple(sources[index] if index in kept else other_values(sources[index]) for index in fed))
    return Case(part, tuple(feeds), files={"tflite": encode(part, "tflite", encoding)})


def _anonymous(tensor: Tensor, constant: Array | None, names: dict[str, str]) -> Tensor:
    """Names that were empty, or alike, still are."""
    name = names.setdefault(tensor.name, f"tensor_{len(names)}")
    return tensor._replace(name=name, data=None if constant is None else constant.tobytes())


def _outputs(graph: Graph, positions: Sequence[int], results: list[int]) -> list[int]:
    """What the rest of the graph uses, or else everything."""
    inside = set(positions)
    read = {index for position, each in enumerate(graph.operators) if position not in inside for index in each.inputs}
    listed = [index for index in graph.outputs if index in results]
    return listed + [index for index in results if index in read and index not in listed] or results
