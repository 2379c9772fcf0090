"""Cases written as Python."""

from contextlib import suppress

import numpy as np
from flatbuffers import flexbuffers

from ..model import Graph, Quantization, Tensor
from ..model.dtypes import TYPES, is_float
from ..model.graph import ABSENT, Array, Shape
from ..model.wiring import computed_tensors
from .call import Call
from .call_verdict import CallVerdict
from .evaluation import Trace
from .registry import SPECS

_SHOWN = 12  # numbers in a list, or names in a row, before the rest is left out
_LONGEST = 400  # characters of one expression in a subgraph
_ENUMERATIONS: dict[str, dict[object, str]] = {
    "padding": dict(enumerate(("SAME", "VALID"))),
    "fused_activation_function": dict(enumerate(("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"))),
    **dict.fromkeys(("output_type", "out_type", "quantized_bias_type"), {0: "FLOAT32", 2: "INT32", 4: "INT64"}),  # noqa: RUF024 (read only)
}


def type_text(dtype: str, shape: Shape, quantization: Quantization | None = None) -> str:
    """Such as `int8[2, ?] (scale 0.5, zero point 3)`."""
    text = f"{dtype}[{', '.join('?' if size < 0 else str(size) for size in shape)}]"
    if quantization is None:
        return text
    if not quantization.is_per_tensor:
        scales = ", ".join(f"{scale:.6g}" for scale in quantization.scales[:4])
        if len(quantization.scales) > 4:
            scales += ", ..."
        layout = f"for blocks of {quantization.block}" if quantization.block else f"along axis {quantization.axis}"
        if any(quantization.zero_points):
            layout += f", zero points {value_text(np.array(quantization.zero_points), 4)}"
        return f"{text} (scales {scales} {layout})"
    return f"{text} (scale {quantization.scale:.6g}, zero point {quantization.zero_point})"


def element_text(element: np.generic) -> str:
    """A float always looks like one: ml_dtypes alone would write -0.0 as `-0`."""
    text = str(element)
    return f"{text}.0" if is_float(element.dtype) and text.lstrip("-").isdigit() else text


def declared_text(tensor: Tensor) -> str:
    """As the file declares it; `float32[*]` has any rank."""
    text = type_text(tensor.dtype, tensor.signature or tensor.shape, tensor.quantization)
    return text.replace("[]", "[*]") if tensor.any_rank else text


def value_text(value: Array, shown: int = 2 * _SHOWN) -> str:
    """Nested lists, or the first elements in a row where there are more than `shown`."""
    if value.ndim == 0:
        return element_text(value.flat[0])
    if value.size > shown or len(value) > shown:
        return f"[{', '.join(map(element_text, value.ravel()[:shown]))}, ...]" if value.size else "[]"
    return f"[{', '.join(value_text(row, shown) for row in value)}]"


def call_text(call_verdict: CallVerdict, names: list[str]) -> str:
    """The call as an expression, given a name for each operand."""
    spec = SPECS[call_verdict.call.op]
    if spec.notation and call_verdict.outputs is not None and not call_verdict.notes.breaches:
        return names[spec.data_index] + spec.notation(call_verdict.call)
    return raw_text(call_verdict.call, names)


def raw_text(call: Call, names: list[str]) -> str:
    """The call as a function call, with everything that the file says."""
    spec = SPECS[call.op]
    arguments = [_row([names[i] for i in spec.indices(call, "data")])]
    arguments += (names[i] for i in spec.indices(call, "weights", "bias", "state"))
    arguments[:0] = (names[i] for i in spec.indices(call, "condition", "handle"))
    for i in spec.indices(call, "parameter", "fill"):
        arguments.append(f"{spec.input(i).name}={value_text(call.operands[i].value)}")
    for name, value in call.options.items():
        if name in spec.options and ((value != spec.options[name] and value != "") or name in ("axis", "padding")):
            arguments.append(f"{name}={list(value) if type(value) is tuple else option_text(name, value)}")
    if call.op in ("CAST", "QUANTIZE"):
        arguments.append(call.output_dtype)
    return f"{call.op.lower()}({', '.join(filter(None, arguments))})"


def option_text(name: str, value: object) -> str:
    if isinstance(value, Graph):
        return lambda_text(value)
    if name == "composite_attributes":
        with suppress(Exception):  # the library raises whatever a damaged buffer leads it to
            return str(flexbuffers.Loads(value))
    return repr(value) if isinstance(value, str | bytes) else _ENUMERATIONS.get(name, {}).get(value, str(value))


def lambda_text(graph: Graph, depth: int = 0) -> str:
    """A subgraph, such as `lambda a, b: (add(a, 2.0), b)`."""
    if len(graph.operators) > _SHOWN or len(graph.inputs) > _SHOWN or depth > 1:
        return f"<{len(graph.operators)} operators>"
    texts = {index: chr(ord("a") + place) + "_" * depth for place, index in enumerate(graph.inputs)}
    head, effects = " ".join(filter(None, ["lambda", ", ".join(texts.values())])), []

    def text(index: int) -> str:
        tensor = graph.tensors[index]
        is_readable = index != ABSENT and tensor.data and tensor.dtype in TYPES and not tensor.unsupported_reason
        return texts.get(index) or (
            value_text(tensor.array(), 6) if is_readable else "None" if index == ABSENT else "..."
        )

    for operator in graph.operators:
        usual = SPECS[operator.name].options if operator.name in SPECS else {}
        options = (
            f"{name}={lambda_text(value, depth + 1) if isinstance(value, Graph) else option_text(name, value)}"
            for name, value in operator.options.items()
            if value not in (usual.get(name), "") and name in usual
        )
        call = f"{operator.name.lower()}({', '.join([*map(text, operator.inputs), *options])})"
        call = call if len(call) < _LONGEST else f"{operator.name.lower()}(...)"
        for place, index in enumerate(operator.outputs):
            texts[index] = f"{call}[{place}]" if len(operator.outputs) > 1 else call
        if not operator.outputs:
            effects.append(call)
    results = [*effects, *map(text, graph.outputs)]
    return f"{head}: {results[0] if len(results) == 1 else '(' + ', '.join(results) + ')'}"


def _row(names: list[str]) -> str:
    return ", ".join(names if len(names) <= _SHOWN // 2 else [*names[:2], "...", names[-1]])


def tensor_names(graph: Graph) -> dict[int, str]:
    """Short names for the tensors in use: x for data, y for outputs, t between, and parameters by their role."""
    wanted: dict[int, str] = {}
    for operator in graph.operators:
        for position, index in enumerate(operator.inputs):
            entry = SPECS[operator.name].input(position)
            wanted.setdefault(index, "x" if entry.role == "data" else entry.name)
        stem = "v" if operator.name == "VAR_HANDLE" else "t"
        wanted.update((index, "y" if index in graph.outputs else stem) for index in operator.outputs)
    for index in (*graph.inputs, *graph.outputs):
        wanted.setdefault(index, "x")
    names = {}
    for stem in set(wanted.values()):
        alike = [index for index, name in wanted.items() if name == stem]
        names.update({index: f"{stem}{i if len(alike) > 1 else ''}" for i, index in enumerate(alike)})
    return names


def expression(trace: Trace) -> str:
    """The graph on one line: `x[..., 1:]`, or assignments for a chain."""
    names, steps = tensor_names(trace.graph), []
    for operator, call_verdict in zip(trace.graph.operators, trace.call_verdicts, strict=False):
        text = call_text(call_verdict, [names[index] for index in operator.inputs])
        targets = _row([names[index] for index in operator.outputs])
        steps.append(f"{targets} = {text}" if len(trace.graph.operators) > 1 and targets else text)
    return "; ".join(steps)


def declarations(trace: Trace) -> list[str]:
    """A line for each data tensor, `x: float32[2] = [1.0, 2.0]`, and for each parameter that is not int32 constant.

    A result has one if its stored shape is not the real one, or if it is computed and quantized.
    """
    graph, names, lines = trace.graph, tensor_names(trace.graph), []
    computed = computed_tensors(graph)
    for index in sorted(trace.values.keys() & names.keys() - computed):
        tensor, fed, is_data = graph.tensors[index], index in graph.inputs, names[index].rstrip("0123456789") == "x"
        if is_data or fed or tensor.dtype != "int32" or names[index].startswith("bias"):
            note = " (constant)" if is_data and not fed else " (fed at run time)" if fed and not is_data else ""
            declared, shape = declared_text(tensor), trace.values[index].shape
            if shape != (tensor.signature or tensor.shape):
                declared += f", fed as {list(shape)}"
            lines.append(f"{names[index]}: {declared} = {value_text(trace.values[index])}{note}")
    for operator, call_verdict in zip(graph.operators, trace.call_verdicts, strict=False):
        for index, x in zip(operator.inputs, call_verdict.call.operands, strict=False):
            if x.variable:
                lines.append(f"{names[index]}: {declared_text(graph.tensors[index])} = {value_text(x.value)} (state)")
        lines += (
            f"intermediate: {declared_text(each)}" for each in call_verdict.call.intermediates if each.quantization
        )
        for index, output in zip(operator.outputs, call_verdict.outputs or (), strict=False):
            if call_verdict.status == "valid" and (tensor := graph.tensors[index]).shape != output.shape:
                lines.append(f"{names[index]}: {declared_text(tensor)}, stored as {list(tensor.shape)}")
            elif SPECS[operator.name].types and graph.tensors[index].quantization:
                lines.append(f"{names[index]}: {declared_text(graph.tensors[index])}")
    shown = 3 * _SHOWN if len(graph.operators) == 1 and SPECS[graph.operators[0].name].keeps_absent_inputs else _SHOWN
    return lines if len(lines) <= shown else [*lines[: _SHOWN // 2], f"... and {len(lines) - _SHOWN // 2} more"]
