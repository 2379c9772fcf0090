"""Graph optimizations that fuse or cancel two operators when they must not."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np

from opsieve.model import Array, Graph, Operator, Tensor, write

from ..mutant import Runtime, mutant
from ..witness import apply, data, single


def is_static(*tensors: Tensor) -> bool:
    return all(tensor.has_rank and -1 not in (tensor.signature or ()) for tensor in tensors)


def replaced(graph: Graph, old: Operator, new: Operator, *constants: Array) -> Graph:
    """The constants become the graph's last tensors."""
    operators = tuple(new if each is old else each for each in graph.operators)
    return graph._replace(tensors=(*graph.tensors, *map(Tensor.constant, constants)), operators=operators)


class Pair(NamedTuple):
    """Two operators with static shapes, of which the second reads the first."""

    graph: Graph
    first: Operator
    second: Operator

    @property
    def source(self) -> Tensor:
        return self.graph.tensors[self.first.inputs[0]]

    @property
    def result(self) -> Tensor:
        return self.graph.tensors[self.second.outputs[0]]

    def constants(self, operator: Operator) -> list[Array]:
        """Every input but the first, as int64. Raises `NotConstant`."""
        tensors = [self.graph.tensors[index] for index in operator.inputs[1:]]
        if any(tensor.data is None for tensor in tensors):
            raise NotConstant
        return [tensor.array().astype(np.int64) for tensor in tensors]

    def fused(self, name: str, *parameters: Array, **options: object) -> Graph:
        """The second operator replaced by one that reads the source. The first stays, for any other reader."""
        count = len(self.graph.tensors)
        inputs = (self.first.inputs[0], *range(count, count + len(parameters)))
        return replaced(self.graph, self.second, Operator(name, inputs, self.second.outputs, options), *parameters)

    def cancelled(self) -> Graph:
        return self.fused("RESHAPE", np.array(self.result.shape, np.int32))


class NotConstant(Exception):
    pass


class Fusing(Runtime):
    """Rewrites the first pair that matches, when the model is loaded."""

    pattern: tuple[str, str]

    def __init__(self, model: bytes) -> None:
        super().__init__(model)  # an invalid model is refused as it stands
        for pair in self.pairs(self._graph):
            with suppress(NotConstant):
                if graph := self.fuse(pair):
                    super().__init__(write(graph))
                    return

    def pairs(self, graph: Graph) -> Iterator[Pair]:
        for first, second in combinations(graph.operators, 2):
            if (first.name, second.name) == self.pattern and second.inputs[0] in first.outputs:
                tensors = [graph.tensors[index] for index in (first.inputs[0], second.inputs[0], *second.outputs)]
                if is_static(*tensors):
                    yield Pair(graph, first, second)

    def fuse(self, pair: Pair) -> Graph | None:
        raise NotImplementedError


@mutant("PAD SLICE RESHAPE TRANSPOSE", single("SLICE", *apply("PAD", data(2), [[1, 0]]), [0], [2]))
class CancelsPadThenSlice(Fusing):
    """Cancels a pad and a slice that restores the shape, wherever the slice begins."""

    pattern = "PAD", "SLICE"

    def fuse(self, pair: Pair) -> Graph | None:
        return pair.cancelled() if pair.result.shape == pair.source.shape else None


@mutant("SLICE PAD RESHAPE TRANSPOSE", single("PAD", *apply("SLICE", data(2), [1], [1]), [[1, 0]]))
class CancelsSliceThenPad(Fusing):
    """Cancels a slice and a pad that restores the shape, which brings back what was cut."""

    pattern = "SLICE", "PAD"

    def fuse(self, pair: Pair) -> Graph | None:
        return pair.cancelled() if pair.result.shape == pair.source.shape else None


@mutant("SLICE PAD RESHAPE", single("SLICE", *apply("SLICE", data(3), [1], [2]), [1], [1]))
class MergesSlicesByLargerBegin(Fusing):
    """Merges a slice of a slice by taking the larger begin, not the sum."""

    pattern = "SLICE", "SLICE"

    def fuse(self, pair: Pair) -> Graph | None:
        (outer, _), (inner, _) = pair.constants(pair.first), pair.constants(pair.second)
        return pair.fused("SLICE", np.maximum(outer, inner), np.array(pair.result.shape, np.int64))


@mutant("SLICE PAD RESHAPE", single("SLICE", *apply("SLICE", data(3), [0], [2]), [1], [-1]))
class MergesSlicesKeepingOpenEnd(Fusing):
    """Merges a slice of a slice, and keeps a size of -1, which now runs to the end of the source."""

    pattern = "SLICE", "SLICE"

    def fuse(self, pair: Pair) -> Graph | None:
        (outer, _), (inner, size) = pair.constants(pair.first), pair.constants(pair.second)
        return pair.fused("SLICE", outer + inner, size)


@mutant(
    "STRIDED_SLICE PAD RESHAPE",
    single("STRIDED_SLICE", *apply("STRIDED_SLICE", data(3), [0], [3], [2]), [1], [2], [1]),
)
class MergesStridedSlicesUnscaled(Fusing):
    """Merges two plain forward slices without scaling the second begin by the first stride."""

    pattern = "STRIDED_SLICE", "STRIDED_SLICE"

    def fuse(self, pair: Pair) -> Graph | None:
        middle = pair.graph.tensors[pair.first.outputs[0]]
        outer, inner = self.plain(pair, pair.first, pair.source), self.plain(pair, pair.second, middle)
        if outer is None or inner is None or not pair.result.size:
            return None
        begin, strides = outer[0] + inner[0], outer[1] * inner[1]
        return pair.fused("STRIDED_SLICE", begin, begin + (np.array(pair.result.shape) - 1) * strides + 1, strides)

    def plain(self, pair: Pair, operator: Operator, source: Tensor) -> tuple[Array, Array] | None:
        """The first position and the stride on each axis, if the slice keeps its axes and walks forwards."""
        begin, _, strides = pair.constants(operator)
        masks = [operator.options[name] for name in ("ellipsis_mask", "new_axis_mask", "shrink_axis_mask")]
        if any(masks) or not source.shape or (strides < 1).any() or (strides >= 2**15).any():
            return None
        first, steps = np.zeros(len(source.shape), np.int64), np.ones(len(source.shape), np.int64)
        for axis, start in enumerate(begin.tolist()):
            masked = operator.options["begin_mask"] >> axis & 1
            first[axis] = 0 if masked else slice(start, None).indices(source.shape[axis])[0]
            steps[axis] = strides[axis]
        return first, steps


@mutant(
    "UNPACK PACK RESHAPE TRANSPOSE",
    single("PACK", *apply("UNPACK", data(2, 2), axis=0, num=2), axis=1, values_count=2),
)
class CancelsUnpackPackOnAnyAxis(Fusing):
    """Cancels an unpack and a pack of all its outputs, without comparing the axes."""

    pattern = "UNPACK", "PACK"

    def fuse(self, pair: Pair) -> Graph | None:
        return pair.cancelled() if pair.second.inputs == pair.first.outputs else None


@mutant(
    "UNPACK PACK RESHAPE TRANSPOSE",
    single("PACK", *reversed(apply("UNPACK", data(2), axis=0, num=2)), axis=0, values_count=2),
)
class CancelsUnpackPackInAnyOrder(Fusing):
    """Cancels an unpack and a pack on one axis, without comparing the order of the pieces."""

    pattern = "UNPACK", "PACK"

    def fuse(self, pair: Pair) -> Graph | None:
        same_axis = (pair.first.options["axis"] - pair.second.options["axis"]) % len(pair.source.shape) == 0
        return pair.cancelled() if same_axis and sorted(pair.second.inputs) == sorted(pair.first.outputs) else None


@mutant(
    "SPLIT_V CONCATENATION RESHAPE TRANSPOSE",
    single("CONCATENATION", *apply("SPLIT_V", data(2), [1, 1], 0, num_splits=2)[:1] * 2, axis=0),
)
class CancelsSplitConcatenationByShape(Fusing):
    """Cancels a split and a concatenation of its pieces that restores the shape, whichever pieces those are."""

    pattern = "SPLIT_V", "CONCATENATION"

    def fuse(self, pair: Pair) -> Graph | None:
        restored = (pair.result.shape, pair.result.quantization) == (pair.source.shape, pair.source.quantization)
        return pair.cancelled() if restored and set(pair.second.inputs) <= set(pair.first.outputs) else None


@mutant("TRANSPOSE RESHAPE SLICE", single("TRANSPOSE", *apply("TRANSPOSE", data(2, 2, 2), [1, 0, 2]), [0, 2, 1]))
class ComposesTransposesBackwards(Fusing):
    """Composes two permutations in the wrong order."""

    pattern = "TRANSPOSE", "TRANSPOSE"

    def fuse(self, pair: Pair) -> Graph | None:
        (first,), (second,) = pair.constants(pair.first), pair.constants(pair.second)
        return pair.fused("TRANSPOSE", second[first])


@mutant("TRANSPOSE RESHAPE SLICE", single("TRANSPOSE", *apply("TRANSPOSE", data(2, 2, 2), [1, 2, 0]), [1, 2, 0]))
class CancelsEqualTransposes(Fusing):
    """Cancels two transposes with one permutation, as if each were its own inverse."""

    pattern = "TRANSPOSE", "TRANSPOSE"

    def fuse(self, pair: Pair) -> Graph | None:
        (first,), (second,) = pair.constants(pair.first), pair.constants(pair.second)
        return pair.cancelled() if np.array_equal(first, second) else None


@mutant(
    "PADV2 SLICE RESHAPE",
    single("PADV2", *apply("PADV2", data(1), [[1, 0]], np.float32(7)), [[1, 0]], np.float32(8)),
)
class MergesPadsWithOtherValues(Fusing):
    """Merges two pads by adding their paddings, without comparing their values."""

    pattern = "PADV2", "PADV2"

    def fuse(self, pair: Pair) -> Graph | None:
        (inner,), (outer,) = (pair.constants(each._replace(inputs=each.inputs[:2])) for each in pair[1:])
        graph = pair.fused("PADV2", inner + outer)
        operators = [
            each._replace(inputs=(*each.inputs, *pair.second.inputs[2:]))
            if each.outputs == pair.second.outputs
            else each
            for each in graph.operators
        ]
        return graph._replace(operators=tuple(operators))


@mutant(
    "MIRROR_PAD SLICE RESHAPE",
    single("MIRROR_PAD", *apply("MIRROR_PAD", data(2), [[1, 0]], mode=1), [[1, 0]], mode=1),
)
class MergesMirrorPads(Fusing):
    """Merges two mirror pads of one mode by adding their paddings, where the sum still fits."""

    pattern = "MIRROR_PAD", "MIRROR_PAD"

    def fuse(self, pair: Pair) -> Graph | None:
        (inner,), (outer,) = pair.constants(pair.first), pair.constants(pair.second)
        mode, total = pair.first.options["mode"], inner + outer
        fits = all(max(row) < size + mode for row, size in zip(total, pair.source.shape, strict=True))
        return pair.fused("MIRROR_PAD", total, mode=mode) if fits and mode == pair.second.options["mode"] else None


@mutant("REVERSE_V2 TRANSPOSE SLICE", single("REVERSE_V2", *apply("REVERSE_V2", data(2, 2), [0]), [0, 1]))
class MergesReversalsByUnion(Fusing):
    """Cancels two reversals of the same axes, but merges any others by the union of theirs."""

    pattern = "REVERSE_V2", "REVERSE_V2"

    def fuse(self, pair: Pair) -> Graph | None:
        first, second = (
            {axis % len(pair.source.shape) for axis in pair.constants(each)[0].tolist()} for each in pair[1:]
        )
        return pair.cancelled() if first == second else pair.fused("REVERSE_V2", np.array(sorted(first | second)))


@mutant(
    "SPACE_TO_BATCH_ND BATCH_TO_SPACE_ND RESHAPE SLICE",
    single("BATCH_TO_SPACE_ND", *apply("SPACE_TO_BATCH_ND", data(1, 1, 1), [2], [[1, 0]]), [2], [[0, 1]]),
)
class CancelsBatchingByShape(Fusing):
    """Cancels SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND that restore the shape, without comparing crops and paddings."""

    pattern = "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"

    def fuse(self, pair: Pair) -> Graph | None:
        return pair.cancelled() if pair.result.shape == pair.source.shape else None
