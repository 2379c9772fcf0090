"""IF, WHILE and STABLEHLO_COMPOSITE."""

from collections.abc import Callable, Sequence
from typing import Any

from ...model.graph import Graph, Shape
from ..arithmetic.result import Passed, check_passed_scales
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Gap, Input, Meaning, Rule, Spec, Validity
from ..subgraphs import ANY_DATA, DECLARED_GAP, IDLE_GAP, SUBGRAPH_RULE, SUBGRAPH_VALIDITY, Callee, note_wiring

ATTENTION, RMS_NORM = "odml.scaled_dot_product_attention", "odml.rms_norm"

IF_RULE = Meaning(
    "if.result",
    "The outputs are those of then_subgraph if the condition is true, and otherwise those of else_subgraph. Both take "
    "the other inputs, and only one runs.",
    {
        "if.else": "The condition is false.",
        "if.constant": "The condition is a constant.",
        "if.shapes-differ": "The branches give an output different shapes.",
    },
)
WHILE_RULE = Meaning(
    "while.result",
    "For as long as cond_subgraph gives true for the inputs, body_subgraph replaces them all at once. The outputs are "
    "their last values. A shape may change from one iteration to the next.",
    {
        "while.none": "The body does not run.",
        "while.twice": "It runs more than once.",
        "while.resized": "It changes a shape.",
    },
)
COMPOSITE_RULES = (
    Meaning(
        "composite.result",
        "The outputs are those of decomposition_subgraph. A runtime may use a kernel of its own for a name that it "
        "knows, and is then held to the bounds of the decomposition.",
        {
            "composite.attention": f"The name is {ATTENTION}.",
            "composite.attention.grouped": "Several heads of the query share one of the key.",
            "composite.attention.one-head": "The key has one head.",
            "composite.attention.batch": "The batch has several members.",
            "composite.attention.masked": "There is a mask.",
            "composite.attention.scale": "The attributes give a scale.",
            "composite.attention.capped": "They give a logit_cap.",
            "composite.rms-norm": f"The name is {RMS_NORM}.",
        },
    ),
)
CONDITION_RULES = (
    Validity("control.condition", "A condition is one bool."),
    Gap(
        "control.odd",
        "A condition has more than one axis, or arithmetic leaves it open. Or an output has another type in one "
        "branch than in the other, or after an iteration than before.",
    ),
    IDLE_GAP,
)


def _is_true(condition: Operand, notes: Notes) -> bool:
    if condition.dtype != "bool" or condition.value.size != 1:
        notes.stop("control.condition", f"the condition is {condition.dtype}{list(condition.shape)}")
    if condition.rank > 1 or (condition.bounds and (condition.bounds.low != condition.bounds.high).any()):
        notes.give_up("control.odd")
    return bool(condition.value.item())


def _count(call: Call, option: str) -> int:
    """The number of a subgraph's outputs."""
    graph: Graph | None = call.options[option]
    return len(graph.outputs) if graph else 0


def _passed(call: Call, results: Sequence[Operand], graphs: Sequence[Graph], notes: Notes) -> list[Passed]:
    """A size is open if any of the subgraphs declares another."""

    def signature(place: int, shape: Shape) -> Shape | None:
        tensors = [graph.tensors[graph.outputs[place]] for graph in graphs]
        others = [tensor.signature or tensor.shape for tensor in tensors if len(tensor.shape) == len(shape)]
        sizes = tuple(size if all(other[axis] == size for other in others) else -1 for axis, size in enumerate(shape))
        return sizes if -1 in sizes else None

    outputs = [Passed(result, signature(place, result.shape)) for place, result in enumerate(results)]
    check_passed_scales(call, outputs, notes)
    for graph in graphs:
        note_wiring(graph, notes)
    return outputs


def branch(call: Call, notes: Notes) -> list[Passed]:
    (condition, *operands), callee = call.operands, Callee(call, notes)
    is_true, count = _is_true(condition, notes), _count(call, "then_subgraph")
    graphs = [callee.checked(option, operands, outputs=count) for option in ("then_subgraph", "else_subgraph")]
    for a, b in zip(*([graph.tensors[index] for index in graph.outputs] for graph in graphs), strict=True):
        if (a.dtype, a.quantization) != (b.dtype, b.quantization):
            notes.give_up("control.odd")
        notes.feature("if.shapes-differ", a.shape != b.shape)
    notes.feature("if.else", not is_true)
    notes.feature("if.constant", condition.constant)
    results = callee.run("then_subgraph" if is_true else "else_subgraph", operands)
    callee.check_idle()
    return _passed(call, results, graphs, notes)


def loop(call: Call, notes: Notes) -> list[Passed]:
    carried, callee, iterations = list(call.operands), Callee(call, notes), 0
    callee.checked("cond_subgraph", carried, outputs=1)
    body = callee.checked("body_subgraph", carried, outputs=len(carried))
    if any(body.tensors[index].dtype != x.dtype for index, x in zip(body.outputs, carried, strict=True)):
        notes.give_up("control.odd")
    while _is_true(callee.run("cond_subgraph", carried)[0], notes):
        carried, iterations = callee.run("body_subgraph", carried), iterations + 1
    callee.check_idle()
    notes.feature("while.none", not iterations)
    notes.feature("while.twice", iterations > 1)
    notes.feature("while.resized", [x.shape for x in carried] != [x.shape for x in call.operands])
    return _passed(call, carried, [body], notes)


def composite(call: Call, notes: Notes) -> list[Passed]:
    callee, option, operands = Callee(call, notes), "decomposition_subgraph", call.operands
    graph = callee.checked(option, operands, outputs=_count(call, option))
    notes.feature("composite.rms-norm", call.options["name"] == RMS_NORM)
    if call.options["name"] == ATTENTION and [x.rank for x in operands[:2]] == [4, 4]:
        (queries, keys), attributes = (x.shape[2] for x in operands[:2]), call.options["composite_attributes"] or b""
        notes.feature("composite.attention")
        notes.feature("composite.attention.grouped", queries > keys)
        notes.feature("composite.attention.one-head", keys == 1)
        notes.feature("composite.attention.batch", operands[0].shape[0] > 1)
        notes.feature("composite.attention.masked", len(operands) > 3)
        notes.feature("composite.attention.scale", b"scale\0" in attributes)
        notes.feature("composite.attention.capped", b"logit_cap\0" in attributes)
    return _passed(call, callee.run(option, operands), [graph], notes)


def spec(
    op: str, outputs: Callable[[Call, Notes], list[Passed]], rules: tuple[Rule, ...], *first: Input, **more: Any
) -> Spec:
    return Spec(
        op,
        inputs=(*first, Input("inputs", arity="many")),
        outputs=outputs,
        rules=(*rules, SUBGRAPH_RULE, *SUBGRAPH_VALIDITY, DECLARED_GAP),
        examples=(),
        ranks=range(5),
        many_outputs=True,
        family="control",
        types=ANY_DATA,
        only_picks=True,
        never=() if op == "WHILE" else ("subgraph.open",),
        **more,
    )


SPECS = [
    spec(
        "IF",
        branch,
        (IF_RULE, *CONDITION_RULES),
        Input("condition", "condition", ("bool",), decides=True),
        options={"then_subgraph": None, "else_subgraph": None},
    ),
    spec(
        "WHILE",
        loop,
        (WHILE_RULE, *CONDITION_RULES),
        options={"cond_subgraph": None, "body_subgraph": None},
    ),
    spec(
        "STABLEHLO_COMPOSITE",
        composite,
        COMPOSITE_RULES,
        options={
            "name": None,
            "decomposition_subgraph": None,
            "composite_attributes": None,
            "composite_attributes_format": 0,
            "version": 0,
        },
    ),
]
