"""Any model as lines of Python, whether or not the oracle covers it."""

from ..model import Graph, ModelError, Operator, Tensor, read
from ..model.dtypes import NUMPY_TYPES
from ..model.graph import ABSENT
from ..oracle.notation import declared_text, option_text, value_text
from ..oracle.registry import SPECS


def listing(model: bytes) -> list[str]:
    """The operators, and then the tensors. Empty for a file that cannot be read."""
    try:
        graph = read(model)
    except ModelError:
        return []
    names = _names(graph)
    lines = [_assignment(operator, names) for operator in graph.operators]
    lines += [f"return {', '.join(names[index] for index in graph.outputs)}"]
    return lines + [f"{name}: {_declaration(graph.tensors[index])}" for index, name in names.items()]


def _names(graph: Graph) -> dict[int, str]:
    """x for inputs, c for constants, y for outputs, and t between."""
    touched = (index for operator in graph.operators for index in (*operator.inputs, *operator.outputs))
    stems = {index: _stem(graph, index) for index in (*graph.inputs, *touched, *graph.outputs) if index != ABSENT}
    alike = {stem: [index for index in stems if stems[index] == stem] for stem in "xcty"}
    return {index: f"{stem}{i if len(own) > 1 else ''}" for stem, own in alike.items() for i, index in enumerate(own)}


def _stem(graph: Graph, index: int) -> str:
    if index in graph.inputs:
        return "x"
    if graph.tensors[index].data:
        return "c"
    return "y" if index in graph.outputs else "t"


def _assignment(operator: Operator, names: dict[int, str]) -> str:
    usual = SPECS[operator.name].options if operator.name in SPECS else {}
    options = (f"{key}={option_text(key, value)}" for key, value in operator.options.items() if value != usual.get(key))
    arguments = ", ".join([*(names.get(index, "None") for index in operator.inputs), *options])
    targets = ", ".join(names[index] for index in operator.outputs)
    return f"{targets and targets + ' = '}{operator.name.lower()}({arguments})"


def _declaration(tensor: Tensor) -> str:
    is_readable = tensor.data and tensor.dtype in NUMPY_TYPES and not tensor.unsupported_reason
    return declared_text(tensor) + (f" = {value_text(tensor.array())}" if is_readable else "")
