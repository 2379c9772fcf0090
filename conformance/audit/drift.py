"""How far correct runtimes drift apart on a piece: the reference runs it with each result moved within its width."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from ...model import Array, Graph, Operator, Quantization, Tensor
from ...model.dtypes import TYPES
from .pieces import Invocation
from .reference import Expected, References
from .widths import has_width

MARGIN = 2  # a bound is so many times the largest drift
_SAMPLES = 16


def distances(expected: Sequence[Sequence[Array]], received: Sequence[Sequence[Array]]) -> Array:
    """For each output, the largest over all invocations. Where the reference is not finite, anything is right."""
    found = np.zeros(len(expected[0]))
    for due_arrays, got_arrays in zip(expected, received, strict=False):
        for i, (due, got) in enumerate(zip(due_arrays, got_arrays, strict=False)):
            if due.shape != got.shape:
                found[i] = np.inf
                continue
            with np.errstate(all="ignore"):
                exact = due.astype(np.float64)
                gaps = np.nan_to_num(abs(got.astype(np.float64) - exact), nan=np.inf, posinf=np.inf)
            found[i] = max(found[i], gaps[np.isfinite(exact)].max(initial=0))
    return found


def bounds_for(errors: Array, expected: Expected, references: References) -> Array:
    """For each output, how far off a correct runtime may be; infinite if that cannot be found.

    Samples are drawn until they settle whether these errors are within it. A correct runtime is t times further off
    than all of n samples with a chance of about t^-n, so that must be below 2^-16 for a mismatch.
    """
    drift = np.zeros(len(errors))
    for drawn, sample in zip(range(1, _SAMPLES + 1), _samples(expected, references), strict=False):
        drift = np.maximum(drift, sample)
        is_far = (drift > 0) & (errors > drift * MARGIN ** (_SAMPLES / drawn))
        if (errors <= MARGIN * drift).all() or is_far.any():
            break
    return np.asarray(MARGIN * drift)


def _samples(expected: Expected, references: References) -> Iterator[Array]:
    """Each is the distance of one noisy run from the reference's own."""
    piece = expected.piece
    widths = list(map(_by_tensor, piece.invocations))
    shapes = {index: [own[index].shape for own in widths] for index in widths[0] if all(index in own for own in widths)}
    moved = {index: own for index, own in shapes.items() if any(each[index].any() for each in widths)}
    if not moved:
        return
    if not all(has_width(piece.graph, index) for index in moved):  # such as an integer that the rules leave open
        yield np.full(len(piece.graph.outputs), np.inf)
        return
    noisy = piece.with_graph(_with_noise(piece.graph, moved))
    for random in map(np.random.default_rng, count()):
        invocations = [
            Invocation((*feed, *(_noise(piece.graph.tensors[index], own[index], random) for index in moved)), {})
            for feed, own in zip(piece.feeds, widths, strict=True)
        ]
        answer = references.answer(expected.reference, replace(noisy, invocations=invocations))
        is_known = answer.status == "ran"
        yield distances(expected.outputs, answer.outputs) if is_known else np.full(len(piece.graph.outputs), np.inf)


def _by_tensor(invocation: Invocation) -> dict[int, Array]:
    widths: dict[int, Array] = {}
    for (_, index), width in invocation.widths.items():
        widths[index] = widths[index] + width if index in widths else width
    return widths


def _noise(tensor: Tensor, width: Array, random: np.random.Generator) -> Array:
    noise, type = width * (2 * random.random(width.shape, np.float32) - 1), TYPES[tensor.dtype]
    if type.kind == "float":
        return np.asarray(noise, tensor.dtype)
    return np.asarray((np.rint(noise) + _zero_of(tensor)).clip(type.min, type.max), tensor.dtype)


def _zero_of(tensor: Tensor) -> int:
    """The zero point of the noise for a tensor."""
    return 128 if tensor.dtype == "uint8" else 0


def _with_noise(graph: Graph, shapes: dict[int, list[tuple[int, ...]]]) -> Graph:
    """With one more input for each of these tensors, which an ADD joins to it before anything reads it."""
    tensors, operators, inputs, moved = list(graph.tensors), list[Operator](), list(graph.inputs), dict[int, int]()
    for index, (first, *later) in shapes.items():
        tensor = graph.tensors[index]
        scale = tensor.quantization and Quantization(tensor.quantization.scales[:1], (_zero_of(tensor),))
        noise = Tensor(tensor.dtype, first, scale, signature=(-1,) * len(first) if {*later} - {first} else None)
        is_ranked = all(len(shape) == len(first) for shape in later)
        inputs.append(len(tensors))
        moved[index] = len(tensors) + 1
        tensors += (noise if is_ranked else Tensor(tensor.dtype, (), scale, has_rank=False), tensor)

    def additions(indices: Sequence[int]) -> Iterator[Operator]:
        for index in filter(moved.__contains__, indices):
            yield Operator("ADD", (index, moved[index] - 1), (moved[index],), {"pot_scale_int16": False})

    def renumbered(indices: Sequence[int]) -> tuple[int, ...]:
        return tuple(moved.get(index, index) for index in indices)

    operators += additions(graph.inputs)
    for operator in graph.operators:
        operators += (operator._replace(inputs=renumbered(operator.inputs)), *additions(operator.outputs))
    return Graph(tuple(tensors), tuple(operators), tuple(inputs), renumbered(graph.outputs))
