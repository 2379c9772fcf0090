"""Which of two drafts is the smaller."""

from math import prod

from ..model.dtypes import PACKED
from ..model.graph import Graph
from ..model.subgraphs import every_graph
from ..oracle.registry import SPECS
from .draft import Draft
from .shape import not_empty
from .values import DTYPE_WEIGHTS

_DTYPE_ORDER = {dtype: position for position, dtype in enumerate((*DTYPE_WEIGHTS, *PACKED))}


def size_key(draft: Draft) -> tuple[int, ...]:
    """Orders drafts by size: operators, elements, axes, dtype, then the magnitude of the numbers in them."""
    elements = axes = numbers = unusual = 0
    for call_verdict in draft.call_verdicts or ():
        call, spec = call_verdict.call, SPECS[call_verdict.call.op]
        for i, operand in enumerate(call.operands):
            if operand.absent:
                continue
            axes += 1 + operand.rank
            if spec.input(i).role == "parameter":
                values = operand.value.ravel().tolist()
                numbers += sum(2 * abs(int(n)) + (n < 0) + 1 for n in values)
            else:
                elements += prod(not_empty(operand.shape))
                unusual += _DTYPE_ORDER.get(operand.dtype, 0) + (operand.value.ravel()[:1].tolist() not in ([1], []))
                if quantization := operand.quantization:
                    unusual += (quantization.scale != 1) + min(abs(quantization.zero_point), 2)
        if spec.types and (quantization := call.output_quantization):
            unusual += (quantization.scale != 1) + min(abs(quantization.zero_point), 2)
        numbers += sum(2 * abs(n) + (n < 0) for n in call.options.values() if type(n) is int)
        elements += sum(
            len(graph.tensors)
            for option in call.options.values()
            if isinstance(option, Graph)
            for graph in every_graph(option)
        )
        elements += sum(prod(output.shape) // 16 for output in call_verdict.outputs or ())
    extras = len(draft.links) + len(draft.exposed) + len(draft.forms) + draft.threads
    return len(draft.calls), elements, axes, extras, unusual, numbers
