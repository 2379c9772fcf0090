"""The base of the operators that call subgraphs."""

from collections.abc import Sequence

from ..model.dtypes import DTYPES, QUANTIZABLE
from ..model.graph import Graph, Quantization, Tensor
from ..model.limits import MAX_CALLED_ELEMENTS, MAX_CALLED_OPERATORS, MAX_NESTING, Budget
from ..model.subgraphs import CALLED
from ..model.wiring import read_tensors
from .arithmetic.operand_types import QUANTIZED
from .call import Call, Operand
from .notes import Notes
from .spec import Gap, Meaning, Types, Validity

ANY_DATA = Types(DTYPES, QUANTIZED, keep_quantization=True)

SUBGRAPH_RULE = Meaning(
    "subgraph.call",
    "A subgraph gives what its operators give, within their bounds. Its outputs are values of their own, even where "
    "they are its inputs or constants. opsieve refuses subgraphs that call each other in a cycle, or more than "
    f"{MAX_NESTING} deep. It stops those of one operator after {MAX_CALLED_OPERATORS:,} operators or "
    f"{MAX_CALLED_ELEMENTS:,} input elements.",
    {
        "subgraph.passes": "An output of a subgraph is one of its inputs.",
        "subgraph.passes.moved": "It has another place among the outputs than among the inputs.",
        "subgraph.constant": "An output of a subgraph is a constant.",
        "subgraph.repeated": "A subgraph lists one tensor twice among its outputs.",
        "subgraph.unread": "A branch, a body or a decomposition has an input that it does not use.",
        "subgraph.open": "A subgraph leaves a size open.",
        "subgraph.nested": "A subgraph calls another.",
    },
)
SUBGRAPH_VALIDITY = (
    Validity("subgraph.interface", "A subgraph has as many inputs and outputs as the operator needs."),
    Validity("subgraph.valid", "Each operator that a subgraph runs is valid."),
)
DECLARED_GAP = Gap(
    "subgraph.declared",
    "A subgraph declares an input with another type, scale or fixed shape than it is given. LiteRT overwrites the "
    "type and the shape, and TFLite Micro copies the bytes.",
)
IDLE_GAP = Gap(
    "subgraph.idle", "A subgraph that does not run has an operator that is not valid. Some runtimes prepare it."
)


class Callee:
    """The subgraphs of one call, which share its state and its budget."""

    def __init__(self, call: Call, notes: Notes) -> None:
        self._call, self._notes = call, notes
        self._budget = call.context.budget or Budget()
        self.context = call.context._replace(budget=self._budget)
        self._idle = set(CALLED[call.op])

    def checked(self, option: str, operands: Sequence[Operand], *, outputs: int) -> Graph:
        """One subgraph, after checking that it takes these operands and gives so many outputs."""
        graph: Graph | None = self._call.options[option]
        if graph is None:
            self._notes.stop("subgraph.interface", f"it has no {option}")
        if (len(graph.inputs), len(graph.outputs)) != (len(operands), outputs):
            counts = (
                f"{len(graph.inputs)} input(s) and {len(graph.outputs)} output(s), not {len(operands)} and {outputs}"
            )
            self._notes.stop("subgraph.interface", f"its {option} has {counts}")
        self._check_declared(graph, operands)
        return graph

    def _check_declared(self, graph: Graph, operands: Sequence[Operand]) -> None:
        if not all(_takes(graph.tensors[index], x) for index, x in zip(graph.inputs, operands, strict=True)):
            self._notes.give_up("subgraph.declared")

    def run(self, option: str, operands: Sequence[Operand]) -> list[Operand]:
        from .evaluation import trace  # which imports every operator

        graph: Graph = self._call.options[option]
        self._idle.discard(option)
        self._check_declared(graph, operands)
        self._budget.spend(len(graph.operators), sum(x.value.size for x in operands))
        ran = trace(graph, [x.value for x in operands], self.context, input_bounds=[x.bounds for x in operands])
        if (fault := ran.fault) and fault.status == "invalid":
            detail = f"{fault.call.op} in its {option} breaks {fault.rule}: {fault.notes.breaches[fault.rule]}"
            self._notes.stop("subgraph.valid", detail)
        if fault:
            self._notes.give_up(fault.rule)
        self.context, self._notes.state = ran.context, ran.context.state
        return [Operand(ran.values[i], False, _scale(graph.tensors[i]), ran.bounds.get(i)) for i in graph.outputs]

    def check_idle(self) -> None:
        """Checks the subgraphs that did not run. Call it after the last `run`."""
        from .survey import survey

        for option in self._idle:
            if any(each.status in ("invalid", "unspecified") for each in survey(self._call.options[option])):
                self._notes.unspecified("subgraph.idle")


def _scale(tensor: Tensor) -> Quantization | None:
    return tensor.quantization if tensor.dtype in QUANTIZABLE else None


def _takes(tensor: Tensor, x: Operand) -> bool:
    has_scale = x.dtype not in QUANTIZABLE or tensor.quantization == x.quantization
    return tensor.dtype == x.dtype and has_scale and (x.dtype == "resource" or tensor.admits(x.shape))


def note_wiring(graph: Graph, notes: Notes) -> None:
    """The features of `subgraph.call`."""
    for place, index in enumerate(graph.outputs):
        notes.feature("subgraph.passes", index in graph.inputs)
        notes.feature("subgraph.passes.moved", index in graph.inputs and graph.inputs.index(index) != place)
        notes.feature("subgraph.constant", graph.tensors[index].data is not None)
    notes.feature("subgraph.repeated", len(set(graph.outputs)) < len(graph.outputs))
    notes.feature("subgraph.unread", not read_tensors(graph).issuperset(graph.inputs))
    notes.feature("subgraph.open", any(tensor.is_dynamic for tensor in graph.tensors))
    notes.feature("subgraph.nested", any(operator.name in CALLED for operator in graph.operators))
