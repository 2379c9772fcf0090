"""Compares our files with the converter's, field by field. The official bindings read both."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert.schema_py_generated import ModelT

from opsieve.model import Graph, Operator, Quantization, read, write
from opsieve.model.graph import ABSENT
from opsieve.oracle.arithmetic.weights import STATED_BIAS_TYPES
from opsieve.oracle.call import Call
from opsieve.oracle.registry import SPECS, data_of
from opsieve.strategies.arithmetic.operands import finished
from opsieve.strategies.draft import Draft
from opsieve.strategies.factory import OperandFactory, Scope
from opsieve.strategies.registry import RECIPES
from opsieve.strategies.source import MinimalSource

_DERIVED_OPTIONS = ("depth_multiplier", "pot_scale_int16", "quantized_bias_type")  # our pipeline works these out
_SCALE_TOLERANCE = 2.0**-22  # the converter multiplies two scales before it rounds them to float32, and we do after


def header_differences(model: bytes) -> Iterator[str]:
    """Where our writer, left to choose, gives the file's operators another version or options table."""
    graph = read(model)
    fresh = [Operator(each.name, each.inputs, each.outputs, each.options) for each in graph.operators]
    ours = {
        position: _headers(write(graph._replace(operators=(operator,))))[0]
        for position, operator in enumerate(fresh)
        if operator.name in SPECS
    }
    theirs = _headers(model)
    for position, (_, has_table) in ours.items():
        name = fresh[position].name
        # The converter gives all operators of one name the highest version that one of them needs.
        version = max(header[0] for other, header in ours.items() if fresh[other].name == name)
        for what, a, b in zip(("version", "options table"), theirs[position], (version, has_table), strict=True):
            if a != b:
                yield f"{name}'s {what}: {a} in the file, {b} from our writer"


def _headers(model: bytes) -> list[tuple[int, bool]]:
    root = ModelT.InitFromPackedBuf(model, 0)
    return [
        (root.operatorCodes[operator.opcodeIndex].version, operator.builtinOptions is not None)
        for operator in root.subgraphs[0].operators or ()
    ]


def field_differences(model: bytes, position: int, call: Call, drawn: Graph) -> Iterator[str]:
    """Compares one operator of the file, which makes this call, with our own file for the same call."""
    data = data_of(call)
    is_16x8 = data.dtype == "int16" and data.quantization  # that quantizer packs the file anew, without empty vectors
    draft = Draft((_like(call, drawn),), forms=frozenset({"options.no-vector"} if is_16x8 else ()))
    if not draft.is_sound:
        yield f"our pipeline has no valid call like its {call.op}"
        return
    theirs, ours = _fields(model, position), _fields(draft.case.model("tflite"), 0)
    for name in theirs | ours:
        if not _is_same(name, a := theirs.get(name), b := ours.get(name)):
            yield f"{call.op}'s {name}: {a} in the file, {b} from our pipeline"


def _like(call: Call, drawn: Graph) -> Call:
    """Only what a strategy may choose freely is taken from the call: values, shapes, scales and most options."""
    spec, operands = SPECS[call.op], list(call.operands)
    options = {name: call.options[name] for name in spec.options if name not in _DERIVED_OPTIONS}
    if call.options.get("quantized_bias_type") == STATED_BIAS_TYPES["int32"] and not spec.indices(call, "bias"):
        options["quantized_bias_type"] = STATED_BIAS_TYPES["int32"]  # no operand says what was asked for
    for i in spec.indices(call, "bias"):
        operands[i] = operands[i]._replace(quantization=None)
    for i in spec.indices(call, "weights"):
        if (theirs := operands[i].quantization) and (ours := _drawn_layout(call, drawn, i)):
            count = len(ours.scales)
            scales, zero_points = (tuple(np.resize(v, count).tolist()) for v in (theirs.scales, theirs.zero_points))
            operands[i] = operands[i]._replace(quantization=Quantization(scales, zero_points, ours.axis))
    like = Call(call.op, tuple(x._replace(bounds=None) for x in operands), options)
    if spec.types:
        like = finished(OperandFactory(MinimalSource(), Scope(), spec.types), call.op, like.operands, **options)
        like = RECIPES[call.op].mend(like).with_options(**options)
    return replace(like, output_quantization=call.output_quantization, output_dtype=call.output_dtype)


def _drawn_layout(call: Call, drawn: Graph, position: int) -> Quantization | None:
    """How our strategy quantized the weights that the call has there; None if they are others."""
    operator = drawn.operators[0]
    if operator.name != call.op:
        return None
    weights = drawn.tensors[operator.inputs[position]]
    return weights.quantization if weights.shape == call.operands[position].shape else None


def _fields(model: bytes, position: int) -> dict[str, Any]:
    graph = ModelT.InitFromPackedBuf(model, 0).subgraphs[0]
    operator = graph.operators[position]
    table = operator.builtinOptions
    fields: dict[str, Any] = {"options table": table and type(table).__name__}
    fields |= {f"option {name}": np.asarray(value).tolist() for name, value in (vars(table) if table else {}).items()}
    fields["number of inputs"] = len(operator.inputs)
    fields["inputs of -1"] = [i for i, index in enumerate(operator.inputs) if index == ABSENT]
    for side, indices in (("input", operator.inputs), ("output", operator.outputs)):
        for i, index in enumerate(indices):
            if index != ABSENT:
                fields |= {f"{side} {i}, {name}": value for name, value in _layout(graph.tensors[index]).items()}
    return fields


def _layout(tensor: Any) -> dict[str, Any]:
    quantization = tensor.quantization
    if quantization is None or quantization.scale is None:
        return {"type": tensor.type}
    return {
        "type": tensor.type,
        "scales": quantization.scale.tolist(),
        "zero points": quantization.zeroPoint.tolist(),
        "quantized_dimension": quantization.quantizedDimension,
    }


def _is_same(name: str, theirs: Any, ours: Any) -> bool:
    if name.endswith("scales") and theirs and ours and len(theirs) == len(ours):
        return bool(np.allclose(theirs, ours, _SCALE_TOLERANCE, 0))
    return bool(theirs == ours)
