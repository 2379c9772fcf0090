"""How much of a model an audit covers, and how much room it needs."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from ...model import Graph, Model
from ...model.dtypes import NUMPY_TYPES
from ...model.graph import ABSENT
from ...model.limits import MAX_TENSOR_BYTES
from ...oracle.registry import SPECS
from ..settings import Settings
from .groups import groups

LARGE_BYTES = 2**26
_COPIES = 4  # of a tensor in a worker: as it was sent, in the runtime's own file, repacked, and as it is sent back
_BYTES_PER_SECOND = 2**25


def with_room(settings: Settings, model: Model, ops: Collection[str]) -> Settings:
    """The limits on a worker's memory and time, raised for the largest part."""
    sizes = (_bytes_of(graph, group) for graph in model.graphs for group in groups(graph, ops))
    largest = max(sizes, default=0) // LARGE_BYTES * LARGE_BYTES
    memory, timeout = settings.memory + _COPIES * largest // 2**20, settings.timeout + largest // _BYTES_PER_SECOND
    return replace(settings, memory=memory, timeout=timeout)


def _bytes_of(graph: Graph, positions: list[int]) -> int:
    operators = [graph.operators[position] for position in positions]
    tensors = (graph.tensors[i] for i in {i for each in operators for i in (*each.inputs, *each.outputs)} - {ABSENT})
    sizes = (tensor.size * NUMPY_TYPES[tensor.dtype].itemsize for tensor in tensors if tensor.dtype in NUMPY_TYPES)
    return sum(size for size in sizes if size <= MAX_TENSOR_BYTES)  # a larger one is never run


def coverage_notes(model: Model, ops: Collection[str], checked: int) -> list[str]:
    """`checked` is the number of operators that were run on their own."""
    counts = Counter(operator.name for graph in model.graphs for operator in graph.operators)
    others = Counter({name: count for name, count in counts.items() if name in SPECS and name not in ops})
    beyond = Counter({name: count for name, count in counts.items() if name not in SPECS})
    total = counts.total()
    notes = [f"Checked {checked:,} of the model's {total:,} operators ({100 * checked // total}%)."] if total else []
    notes += [f"--op leaves out {others.total():,}: {_listed(others)}."] if others else []
    return notes + ([f"opsieve does not cover {beyond.total():,}: {_listed(beyond)}."] if beyond else [])


def _listed(counts: Counter[str]) -> str:
    return ", ".join(name if count == 1 else f"{name} ({count:,})" for name, count in counts.most_common())
