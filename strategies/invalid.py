"""Cases that break one rule alone, or fall in one gap: each is a single edit away from a valid twin."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..model import LimitError, Quantization, Tensor
from ..model.dtypes import NUMPY_TYPES
from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from ..oracle.ruling import Ruling, examine
from .draft import Draft
from .maker import Maker, Scope
from .recipe import resized
from .registry import RECIPES
from .source import Source
from .valid import draw_call

# Types and ranks that nearly every runtime takes, so that a refusal is about the broken rule.
TWIN_SCOPE = Scope(dtypes=("float32", "int8"), max_rank=4, modest=True)
_MAX_NUMBERS = 8


def draw_spoilt(source: Source, op: str) -> dict[str, list[Draft]]:
    """The spoilt versions of one valid twin, by the rule that they break or the gap that they fall in."""
    twin = examine(draw_call(Maker(source, TWIN_SCOPE), op))
    found: dict[str, list[Draft]] = {}
    for call in (*RECIPES[op].spoil(twin.call), *_edits(twin)):
        with suppress(LimitError):
            ruling = examine(call)
            if ruling.status == "valid":
                continue
            call = _declared(ruling, twin.tensors())
            notes = examine(call).notes
            if len(faults := {*notes.breaches, *notes.gaps}) == 1:
                found.setdefault(faults.pop(), []).append(Draft((call,)))
    return found


def _declared(ruling: Ruling, fallback: tuple[Tensor, ...]) -> Call:
    """Declare the outputs that a careless kernel would compute, so that no shape check refuses in the rule's place."""
    call = ruling.call
    if call.declared is not None:
        return call
    tensors = fallback if ruling.outputs is None else ruling.tensors()
    return replace(call, declared=tuple(t._replace(shape=tuple(max(size, 0) for size in t.shape)) for t in tensors))


def _edits(twin: Ruling) -> Iterator[Call]:
    call, spec = twin.call, SPECS[twin.call.op]
    data = call.operands[spec.data_index]
    yield call.with_operands(call.operands[:-1])
    yield call.with_operands((*call.operands, call.operands[-1]))
    yield call.with_operands((*call.operands, data, data))
    for outputs in _wrong_declarations(twin.tensors()):
        yield replace(call, declared=outputs, output_quantization=outputs[0].quantization if outputs else None)
    edges = {edge for size in (*data.shape, data.rank) for edge in (size, size + 1, -size - 1, -size - 2)} | {0, -1, -2}
    for name, option in call.options.items():
        if type(option) is int and not name.endswith("_mask"):
            for number in sorted(edges | {option + 1, option - 1}):
                yield call.with_options(**{name: number})
    for i, operand in enumerate(call.operands[:_MAX_NUMBERS]):
        is_parameter = spec.input(i).role == "parameter"
        for other in (
            *_other_shapes(operand),
            *(_wrong_parameters(operand, edges) if is_parameter else _unlike(operand)),
        ):
            yield call.with_operand(i, other)


def _shifted(quantization: Quantization) -> Iterator[Quantization]:
    yield Quantization.per_tensor(2 * quantization.scale, quantization.zero_point)
    yield Quantization.per_tensor(quantization.scale, quantization.zero_point ^ 1)


def _wrong_declarations(outputs: tuple[Tensor, ...]) -> Iterator[tuple[Tensor, ...]]:
    *others, last = outputs
    yield (*outputs, last)
    if others:
        yield tuple(others)
    yield (*others, last._replace(dtype="int32", quantization=None))
    for axis, size in enumerate(last.shape):
        for other in (size + 1, size - 1) if size > 1 else (size + 1,):
            yield (*others, last._replace(shape=(*last.shape[:axis], other, *last.shape[axis + 1 :])))
    yield (*others, last._replace(shape=(*last.shape, 2)))
    for quantization in _shifted(last.quantization) if last.quantization else ():
        yield tuple(tensor._replace(quantization=quantization) for tensor in outputs)


def _other_shapes(operand: Operand) -> Iterator[Operand]:
    shape = operand.shape
    for axis, size in enumerate(shape):
        for other in (size + 1, size - 1) if size > 1 else (size + 1,):
            yield resized(operand, (*shape[:axis], other, *shape[axis + 1 :]))
    yield resized(operand, (*shape, 2))
    yield resized(operand, (1, *shape))
    if shape:
        yield resized(operand, shape[1:])


def _unlike(operand: Operand) -> Iterator[Operand]:
    with np.errstate(all="ignore"):
        yield Operand(operand.value.astype(np.int32), operand.constant)
    for quantization in _shifted(operand.quantization) if operand.quantization else ():
        yield operand._replace(quantization=quantization)


def _wrong_parameters(operand: Operand, edges: set[int]) -> Iterator[Operand]:
    yield operand._replace(value=operand.value.astype(NUMPY_TYPES["float32"]))
    for position, number in enumerate(operand.value.ravel().tolist()[:_MAX_NUMBERS]):
        for other in sorted(edges | {number + 1, number - 1}):
            changed = operand.value.copy()
            with suppress(OverflowError):
                changed.reshape(-1)[position] = other
                yield operand.holding(changed)
