"""What the rules say of each operator of any graph, from its declarations and constants alone.

Nothing is computed, and no element of the data is read, so a tensor's size costs nothing.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from ..model import Array, Graph, ModelError, Operator
from ..model.graph import ABSENT, Shape
from ..model.limits import check_size
from ..model.wiring import check_tensor
from .call_verdict import CallVerdict, Status, apply_rules
from .evaluation import lift
from .registry import SPECS, data_of
from .vocabulary import RULES

# These rules depend on no size and on no parameter's value.
_DECLARATION_RULES = ("inputs.", "params.type", "quantization.", "types.", "outputs.same-type")


class StaticVerdict(NamedTuple):
    status: Status | Literal["undecided", "out of scope"]
    reason: str = ""
    call_verdict: CallVerdict | None = None  # where every parameter is constant


def survey(graph: Graph) -> Iterator[StaticVerdict]:
    """A verdict for each operator, in order."""
    # The shapes that hold whatever is fed. A tensor that is not here is tried with the shape that the file stores.
    known = {i: t.shape for i, t in enumerate(graph.tensors) if t.data is not None or _is_fixed(t.signature)}
    known |= {i: t.shape for i in graph.inputs if (t := graph.tensors[i]).signature is None and not t.any_rank}
    for operator in graph.operators:
        has_known_shapes = all(index in known for index in operator.inputs if index != ABSENT)
        try:
            static_verdict = _static_verdict(graph, operator, known, has_known_shapes)
        except ModelError as error:
            static_verdict = StaticVerdict("undecided", str(error))
        if has_known_shapes and static_verdict.status == "valid" and static_verdict.call_verdict:
            known.update(
                zip(operator.outputs, (tensor.shape for tensor in static_verdict.call_verdict.tensors()), strict=True)
            )
        elif has_known_shapes and (operator.name not in SPECS or SPECS[operator.name].forwards_tensors):
            declared = {index: graph.tensors[index] for index in operator.outputs}
            known.update((i, t.shape) for i, t in declared.items() if t.has_rank and t.signature is None)
        yield static_verdict


def _is_fixed(signature: Shape | None) -> bool:
    return signature is not None and -1 not in signature


def _static_verdict(graph: Graph, operator: Operator, known: dict[int, Shape], has_known_shapes: bool) -> StaticVerdict:
    if (spec := SPECS.get(operator.name)) is None:
        return StaticVerdict("out of scope")
    if spec.forwards_tensors:
        return StaticVerdict("undecided", "its results are known only at run time")
    for index in sorted({*operator.inputs, *operator.outputs} - {ABSENT}):
        check_tensor(graph.tensors[index], index)
    call = lift(graph, operator, {i: _stand_in(graph, i, known) for i in operator.inputs if i != ABSENT})
    unknown = [spec.input(i).name for i in spec.deciding(call) if not call.operands[i].constant]
    call_verdict = apply_rules(call, with_parameters=not unknown)
    shown = None if unknown else call_verdict
    faults = [("invalid", rule, detail) for rule, detail in call_verdict.notes.breaches.items()]
    faults += [("unspecified", gap, RULES[gap].text) for gap in call_verdict.notes.gaps]
    for status, rule, detail in faults:
        if has_known_shapes or rule.startswith(_DECLARATION_RULES):
            return StaticVerdict("invalid" if status == "invalid" else "unspecified", f"{rule}: {detail}", shown)
    if unknown:
        return StaticVerdict("undecided", f"known only at run time: {', '.join(unknown)}")
    if faults:
        return StaticVerdict(
            "undecided", f"sizes are known only at run time; the stored ones meet {call_verdict.rule}", shown
        )
    for tensor in call_verdict.tensors():
        check_size(tensor.shape, data_of(call).value.itemsize, "its output")
    return StaticVerdict("valid", "" if has_known_shapes else "at the stored sizes", shown)


def _stand_in(graph: Graph, index: int, known: dict[int, Shape]) -> Array:
    tensor = graph.tensors[index]
    if tensor.data is not None and index not in graph.inputs:
        return tensor.array()
    return np.broadcast_to(np.zeros((), tensor.dtype), known.get(index, tensor.shape))
