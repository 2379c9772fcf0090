"""Any model on the terminal: its operators with the oracle's verdicts, its tensors, and the runtime's arena."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ..model import Graph, Model, ModelError, Operator
from ..model.conversion import signature_faults
from ..model.dtypes import NUMPY_TYPES
from ..model.graph import ABSENT
from ..oracle.notation import call_text, declared_text, value_text
from ..oracle.registry import SPECS
from ..oracle.survey import StaticVerdict, survey
from ..runtime import Interpreter, Plan
from .screen import Screen
from .text import counted, one_line

_STYLES = {"valid": "green", "invalid": "bold red", "unspecified": "yellow", "undecided": "yellow"}
_LONGEST_NAME = 120
_SHOWN = 8  # elements of a constant, or tensors in a row


def print_model(name: str, data: bytes, model: Model) -> None:
    screen = Screen()
    _header(screen, name, data, model)
    statuses: Counter[str] = Counter()
    for number, graph in enumerate(model.graphs):
        static_verdicts = list(survey(graph))
        statuses.update(static_verdict.status for static_verdict in static_verdicts)
        where = f" of subgraph {number}" if len(model.graphs) > 1 else ""
        _operators(screen, f"Operators{where}", graph, static_verdicts)
        _tensors(screen, f"Tensors{where}", graph)
    _arena(screen, data, model.graphs[0])
    _summary(screen, model, statuses)


def _header(screen: Screen, name: str, data: bytes, model: Model) -> None:
    format = "TFLite" if model.format == "tflite" else "Circle"
    screen.line((name, "bold"), f": {format}, {counted(len(data), 'byte')}, {counted(len(model.graphs), 'subgraph')}")
    rows = [("description", _quoted(model.description))] if model.description else []
    rows += [("metadata", f"{_quoted(key)}, {counted(len(content), 'byte')}") for key, content in model.metadata]
    for entry in model.signatures:
        inputs, outputs = (
            ", ".join(f"{_quoted(key)}: t{index}" for key, index in side) for side in (entry.inputs, entry.outputs)
        )
        rows.append(("signature", f"{_quoted(entry.key)} on subgraph {entry.graph}: ({inputs}) -> ({outputs})"))
    rows += [("damaged", one_line(fault, 400)) for fault in signature_faults(model)]
    rows += [("not shown", what) for what in model.dropped]
    for label, text in rows:
        screen.row(f"  {label:13}", text)


def _operators(screen: Screen, heading: str, graph: Graph, static_verdicts: Sequence[StaticVerdict]) -> None:
    screen.heading(f"{heading} ({len(static_verdicts):,})")
    screen.line()
    named = f"{_quoted(graph.name)}: " if graph.name else ""
    screen.row("  ", f"{named}({_row(graph.inputs)}) -> ({_row(graph.outputs)})", "dim")
    digits = len(str(len(static_verdicts)))
    for position, (operator, static_verdict) in enumerate(zip(graph.operators, static_verdicts, strict=True)):
        verdict = static_verdict.status + (f" ({static_verdict.reason})" if static_verdict.reason else "")
        screen.line(
            (f"  {position:{digits}}  ", "dim"),
            f"{_row(operator.outputs) or '_'} = {_expression(graph, operator, static_verdict)}",
            (f"  # {one_line(operator.name, _LONGEST_NAME)}: {verdict}", _STYLES.get(static_verdict.status, "dim")),
        )


def _expression(graph: Graph, operator: Operator, static_verdict: StaticVerdict) -> str:
    if static_verdict.call_verdict and len(static_verdict.call_verdict.call.operands) == len(operator.inputs):
        call, spec = static_verdict.call_verdict.call, SPECS[operator.name]
        # The notation spells out a fill value, which a survey knows only if it is constant.
        if all(call.operands[i].constant for i in spec.indices(call, "fill")):
            return one_line(call_text(static_verdict.call_verdict, [f"t{index}" for index in operator.inputs]), 400)
    arguments = [_row(operator.inputs)]
    if operator.name in SPECS:
        arguments = [_argument(graph, operator, position) for position in range(len(operator.inputs))]
    options = {name: list(value) if isinstance(value, tuple) else value for name, value in operator.options.items()}
    arguments += [f"{name}={value}" for name, value in options.items() if value or name.endswith(("axis", "_index"))]
    kind, colon, code = operator.name.partition(":")
    function = kind.lower() + (f"[{_quoted(code)}]" if colon else "")
    return one_line(f"{function}({', '.join(filter(None, arguments))})", 400)


def _argument(graph: Graph, operator: Operator, position: int) -> str:
    index, entry = operator.inputs[position], SPECS[operator.name].input(position)
    if entry.role == "data":
        return _row([index])
    return f"{entry.name}={(index != ABSENT and _value(graph, index)) or _row([index])}"


def _tensors(screen: Screen, heading: str, graph: Graph) -> None:
    screen.heading(f"{heading} ({len(graph.tensors):,})")
    screen.line()
    roles = {"input": set(graph.inputs), "output": set(graph.outputs)}
    digits = len(str(len(graph.tensors)))
    for index, tensor in enumerate(graph.tensors):
        value = _value(graph, index)
        remarks = [role for role, indices in roles.items() if index in indices]
        remarks += [tensor.unsupported_reason, "constant" if tensor.data is not None and not value else ""]
        remarks.append(tensor.name and _quoted(tensor.name))
        screen.line(
            f"  t{index:<{digits}}  {declared_text(tensor)}{value and f' = {value}'}",
            (f"  # {', '.join(filter(None, remarks))}" if any(remarks) else "", "dim"),
        )


def _value(graph: Graph, index: int) -> str:
    """Of a small constant; otherwise nothing."""
    tensor = graph.tensors[index]
    readable = tensor.data is not None and tensor.dtype in NUMPY_TYPES and not tensor.unsupported_reason
    if not readable or tensor.size > _SHOWN or index in graph.inputs:
        return ""
    return value_text(tensor.array()) if tensor.size else "[]"


def _plan(data: bytes, graph: Graph) -> Plan | str:
    """The plan, or why there is none. The arena itself is not allocated."""
    if any(operator.name not in SPECS for operator in graph.operators):
        return "the main graph has operators out of scope"
    try:
        return Interpreter(data).plan or "the shapes depend on what is fed"
    except ModelError as error:
        return one_line(str(error), 400)


def _arena(screen: Screen, data: bytes, graph: Graph) -> None:
    screen.heading("Arena")
    screen.line()
    if isinstance(plan := _plan(data, graph), str):
        screen.row("  ", f"No plan: {plan}.")
        return
    rows = [("tensor", "offset", "bytes", "alive")]
    for index, place in plan.tensors.items():
        born = "the start" if place.first < 0 else f"operator {place.first}"
        dies = "the end" if place.last == len(graph.operators) else f"operator {place.last}"
        alive = "never read" if place.last < 0 else f"from {born} to {dies}"
        shared = "" if place.shares is None else f", in place of t{place.shares}"
        rows.append((f"t{index}", f"{place.offset:,}", f"{place.size:,}", alive + shared))
    widths = [max(len(row[column]) for row in rows) for column in range(3)]
    for number, (name, offset, size, alive) in enumerate(rows):
        screen.line(
            (f"  {name:{widths[0]}}  {offset:>{widths[1]}}  {size:>{widths[2]}}  {alive}", "" if number else "dim")
        )
    screen.line()
    screen.row("  ", f"The arena takes {counted(plan.arena_size, 'byte')}.")


def _summary(screen: Screen, model: Model, statuses: Counter[str]) -> None:
    screen.heading("Summary")
    screen.line()
    counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
    screen.row("  ", f"{counted(statuses.total(), 'operator')}{counts and ': ' + counts}.")
    outside = Counter(op.name for graph in model.graphs for op in graph.operators if op.name not in SPECS)
    if outside:
        names = (f"{one_line(name, _LONGEST_NAME)} ({count:,})" for name, count in sorted(outside.items()))
        screen.row("  Out of scope: ", ", ".join(names), lead_style="")


def _row(indices: Iterable[int]) -> str:
    names = ["None" if index == ABSENT else f"t{index}" for index in indices]
    return ", ".join(names if len(names) <= 4 * _SHOWN else [*names[:_SHOWN], "...", names[-1]])


def _quoted(text: str) -> str:
    return repr(text[:_LONGEST_NAME]) + ("..." if len(text) > _LONGEST_NAME else "")
