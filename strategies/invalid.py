"""Cases that break one rule alone, or fall in one gap: each is a single edit away from a valid twin."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from typing import TypeAlias

import numpy as np

from ..model import LimitError, Quantization, Tensor
from ..model.graph import Shape
from ..oracle.call import Call, Operand
from ..oracle.call_verdict import CallVerdict, examine
from ..oracle.registry import SPECS, data_of
from .call_edits import number_options, with_element
from .calls import draw_call
from .draft import Draft
from .factory import OperandFactory, Scope
from .recipe import resized
from .registry import RECIPES
from .shape import with_size
from .source import Source
from .variable_graphs import draw_program

# Types and ranks that nearly every runtime takes, so that a refusal is about the broken rule.
TWIN_SCOPE = Scope(dtypes=("float32", "int8"), max_rank=4, small=True)
_MAX_NUMBERS = 8
_MAX_DECLARED = 2**20  # elements
# Options of one byte.
_ENUMS = (
    "padding",
    "fused_activation_function",
    "mode",
    "weights_format",
    "quantized_bias_type",
    "output_type",
    "out_type",
    "composite_attributes_format",
)
_INT32_ENDS = (2**31 - 1, -(2**31))


# How an edit makes a call invalid. Each way comes with a list of calls, ordered by their distance from the twin.
Way: TypeAlias = tuple[object, ...]
Edits: TypeAlias = Iterator[tuple[Way, Iterable[Call]]]


def draw_invalid(source: Source, op: str) -> dict[str, list[Draft]]:
    """The invalid versions of one valid twin, by the rule that they break or the gap that they fall in."""
    found: dict[str, list[Draft]] = {}
    dtypes = tuple(dtype for dtype in TWIN_SCOPE.dtypes if dtype in SPECS[op].dtypes) or SPECS[op].dtypes
    for rule, _, draft in draw_invalid_ways(source, op, TWIN_SCOPE._replace(dtypes=dtypes)):
        found.setdefault(rule, []).append(draft)
    return found


def draw_invalid_ways(source: Source, op: str, scope: Scope) -> Iterator[tuple[str, Way, Draft]]:
    """Invalid drafts with their rules and ways. Each list of edits gives only its first call that breaks a rule."""
    factory = OperandFactory(source, scope, SPECS[op].types)
    if SPECS[op].family == "variables":
        yield from _invalid_calls_of_graph(op, draw_program(factory, op))
        return
    twin = examine(draw_call(factory, op))
    valid, of_twin = Draft((twin.call,)), twin.tensors()
    own: Edits = ((("own", i), [call]) for i, call in enumerate(RECIPES[op].invalidate(twin.call)))
    for way, calls in chain(own, _edits(twin)):
        broken: set[tuple[str, int]] = set()
        for call in calls:
            with suppress(LimitError):
                if (call_verdict := examine(call)).status == "valid":
                    continue
                for guess, invalid in enumerate(_declared(call_verdict, of_twin)):
                    notes = call_verdict.notes if invalid is call else examine(invalid).notes
                    rule, *more = *notes.breaches, *notes.gaps
                    if not more and (rule, guess) not in broken:
                        broken.add((rule, guess))
                        yield rule, (*way, guess), Draft((invalid,), twin=valid)


def _invalid_calls_of_graph(op: str, twin: Draft) -> Iterator[tuple[str, Way, Draft]]:
    """For an operator that is valid only in a graph. Its recipe gives calls that declare their outputs."""
    for way, call in enumerate(RECIPES[op].invalidate(next(call for call in twin.calls if call.op == op))):
        yield examine(call).rule, (way,), Draft((call,), twin=twin)


def _declared(call_verdict: CallVerdict, of_twin: tuple[Tensor, ...]) -> list[Call]:
    """Declare the outputs that a kernel without the check would give, so that no shape check rejects the model instead.

    Such a kernel either computes them from the invalid values, or ignores those and gives the twin's outputs.
    """
    call = call_verdict.call
    if call.declared is not None:
        return [call]
    tensors = of_twin if call_verdict.outputs is None else call_verdict.tensors()
    computed = tuple(map(_without_negative_sizes, map(_wrapped, tensors)))
    computed = computed if all(tensor.size <= _MAX_DECLARED for tensor in computed) else of_twin
    return [call.declaring(outputs) for outputs in dict.fromkeys((computed, of_twin))]


def _wrapped(tensor: Tensor) -> Tensor:
    """The tensor with its sizes wrapped to int32."""
    return tensor._replace(shape=tuple((size + 2**31) % 2**32 - 2**31 for size in tensor.shape))


def _without_negative_sizes(tensor: Tensor) -> Tensor:
    if min(tensor.shape, default=0) >= 0:
        return tensor
    return tensor._replace(shape=tuple(max(size, 0) for size in tensor.shape))


def _edits(twin: CallVerdict) -> Edits:
    call, spec = twin.call, SPECS[twin.call.op]
    data = data_of(call)
    yield ("fewer",), [call.with_operands(call.operands[:-1])]
    yield ("more",), [call.with_operands((*call.operands, *extra)) for extra in (call.operands[-1:], (data, data))]
    for how, outputs in _wrong_declarations(twin.tensors()):
        quantization, dtype = outputs[0].quantization, outputs[0].dtype
        yield (how,), [replace(call, declared=outputs, output_quantization=quantization, output_dtype=dtype)]
    edges = {edge for size in (*data.shape, data.rank) for edge in (size, size + 1, -size - 1, -size - 2)} | {0, -1, -2}
    for name, option in number_options(call).items():
        for sign in (1, -1):
            yield (name, sign), [call.with_options(**{name: number}) for number in _numbers_beyond(option, sign, edges)]
        yield from (((name, end), [call.with_options(**{name: end})]) for end in _INT32_ENDS if name not in _ENUMS)
    for i, operand in enumerate(call.operands[:_MAX_NUMBERS]):
        entry = spec.input(i)
        for how, other in (*_other_shapes(operand), *_other_types(operand, entry.role)):
            yield (entry.name, i > len(spec.inputs) - 1, how), [call.with_operand(i, other)]
        numbers = operand.value.ravel().tolist()[:_MAX_NUMBERS] if entry.role == "parameter" else []
        for (position, number), sign in product(enumerate(numbers), (1, -1)):
            yield (entry.name, sign), with_element(call, i, position, _numbers_beyond(number, sign, edges))
        for end in _INT32_ENDS if numbers and operand.value.itemsize >= 4 else ():  # sums and products then overflow
            yield (
                (entry.name, end),
                chain(*(with_element(call, i, position, [end]) for position in range(len(numbers)))),
            )
            yield (entry.name, end, "all"), [call.with_values(i, np.full(operand.shape, end))]


def _numbers_beyond(number: int, sign: int, edges: set[int]) -> list[int]:
    return sorted((edge for edge in edges | {number + sign} if sign * (edge - number) > 0), reverse=sign < 0)


def _shifted(quantization: Quantization) -> Iterator[Quantization]:
    yield Quantization.per_tensor(2 * quantization.scale, quantization.zero_point)
    yield Quantization.per_tensor(quantization.scale, quantization.zero_point ^ 1)


def _near(shape: Shape) -> Iterator[tuple[str, Shape]]:
    for axis, size in enumerate(shape):
        which = "later" if axis else "first"
        yield f"longer {which} axis", with_size(shape, axis, size + 1)
        if size > 1:
            yield f"shorter {which} axis", with_size(shape, axis, size - 1)
    yield "another axis", (*shape, 2)


def _wrong_declarations(outputs: tuple[Tensor, ...]) -> Iterator[tuple[str, tuple[Tensor, ...]]]:
    *others, last = outputs
    yield "another output", (*outputs, last)
    if others:
        yield "an output less", tuple(others)
    yield "output type", (*others, last._replace(dtype="int32", quantization=None))
    for how, shape in _near(last.shape):
        yield how.split()[0], (*others, last._replace(shape=shape))
    for how, shape in _other_ranks(last.shape):
        if shape != last.shape:
            yield how, (*others, last._replace(shape=shape))
    for i, quantization in enumerate(_shifted(last.quantization) if last.quantization else ()):
        yield f"quantization {i}", tuple(tensor._replace(quantization=quantization) for tensor in outputs)


def _other_shapes(operand: Operand) -> Iterator[tuple[str, Operand]]:
    return ((how, resized(operand, shape)) for how, shape in (*_near(operand.shape), *_other_ranks(operand.shape)))


def _other_ranks(shape: Shape) -> list[tuple[str, Shape]]:
    return [
        ("a unit axis", (1, *shape)),
        ("an axis less", shape[1:]),
        ("a scalar", ()),
        ("ten axes", (1,) * (10 - len(shape)) + shape),
    ]


def _other_types(operand: Operand, role: str) -> Iterator[tuple[str, Operand]]:
    with np.errstate(all="ignore"):
        yield "type", Operand(operand.value.astype(np.float32 if role == "parameter" else np.int32), operand.constant)
    for i, quantization in enumerate(_shifted(operand.quantization) if operand.quantization else ()):
        yield f"quantization {i}", operand._replace(quantization=quantization)
