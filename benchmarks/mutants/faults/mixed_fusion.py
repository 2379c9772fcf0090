"""Graph optimizations that go wrong in chains with arithmetic."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from opsieve.model import Array, Graph, Operator
from opsieve.model.graph import ABSENT, Shape

from ..mutant import mutant
from ..witness import INT32, RELU, RELU6, SAME, VALID, apply, data, fed, floats, ramp, row, single, sliding, typed
from .fusion import Fusing, NotConstant, Pair, is_static, replaced

_PRODUCTS = "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED"
_ONE_COLUMN_EACH_SIDE = [[0, 0], [0, 0], [1, 1], [0, 0]]


class Rewriting(Fusing):
    """Each side of the pattern may list several operators, and the second may read the first at any input."""

    def pairs(self, graph: Graph) -> Iterator[Pair]:
        firsts, seconds = (side.split() for side in self.pattern)
        for first, second in combinations(graph.operators, 2):
            if first.name in firsts and second.name in seconds and self.are_linked(first, second):
                yield Pair(graph, first, second)

    def are_linked(self, first: Operator, second: Operator) -> bool:
        return first.outputs[0] in second.inputs


def _changed(operator: Operator, position: int = 0, index: int | None = None, **options: object) -> Operator:
    """The operator with other options, and with the tensor `index` as its input at `position`."""
    before, after = operator.inputs[:position], operator.inputs[position + 1 :]
    inputs = operator.inputs if index is None else (*before, index, *after)
    return Operator(operator.name, inputs, operator.outputs, {**operator.options, **options})


def _constant(graph: Graph, index: int) -> Array:
    if graph.tensors[index].data is None or index in graph.inputs:
        raise NotConstant
    return graph.tensors[index].array()


def _both_axes(operator: Operator, option: str) -> Shape:
    return tuple(operator.options[option.format(axis)] for axis in "hw")


def _looks_like_same(pair: Pair) -> bool:
    """Whether PAD adds only rows and columns, and the VALID window after it gives the shape that SAME would."""
    (paddings,), strides = pair.constants(pair.first), _both_axes(pair.second, "stride_{}")
    windows = tuple(-(-size // stride) for size, stride in zip(pair.source.shape[1:3], strides, strict=True))
    return pair.second.options["padding"] == VALID and not paddings[::3].any() and pair.result.shape[1:3] == windows


def _with_same_padding(pair: Pair) -> Graph:
    return replaced(pair.graph, pair.second, _changed(pair.second, 0, pair.first.inputs[0], padding=SAME))


@mutant(
    "PAD CONV_2D",
    sliding(
        "CONV_2D", *apply("PAD", data(1, 1, 4, 1), _ONE_COLUMN_EACH_SIDE), row(1, 1, 1), stride=(1, 2), padding=VALID
    ),
)
class PadIsFoldedIntoSameConv(Fusing):
    """Turns PAD and a VALID convolution into a SAME one of that shape, though SAME may split the padding otherwise."""

    pattern = "PAD", "CONV_2D"

    def fuse(self, pair: Pair) -> Graph | None:
        return _with_same_padding(pair) if _looks_like_same(pair) else None


@mutant(
    "PAD MAX_POOL_2D",
    sliding("MAX_POOL_2D", *apply("PAD", fed(row(-1, -2)), _ONE_COLUMN_EACH_SIDE), size=(1, 3), padding=VALID),
)
class PadIsFoldedIntoMaxPool(Fusing):
    """Folds a PAD that matches SAME into a pool, which skips its padding rather than reading zeros."""

    pattern = "PAD", "MAX_POOL_2D"

    def fuse(self, pair: Pair) -> Graph | None:
        if not _looks_like_same(pair):
            return None
        (paddings,), options = pair.constants(pair.first), pair.second.options
        starts = (np.array(pair.result.shape[1:3]) - 1) * _both_axes(pair.second, "stride_{}")
        excess = starts + np.array([options["filter_height"], options["filter_width"]]) - pair.source.shape[1:3]
        return _with_same_padding(pair) if np.array_equal(paddings[1:3, 0], excess.clip(0) // 2) else None


@mutant(
    "TRANSPOSE BATCH_MATMUL", single("BATCH_MATMUL", data(2, 2), *apply("TRANSPOSE", data(2, 2), [1, 0]), adj_y=True)
)
class TransposeSetsAdjointFlag(Rewriting):
    """Folds a swap of an operand's last two axes into its adj flag by setting that, where it must be toggled."""

    pattern = "TRANSPOSE", "BATCH_MATMUL"

    def fuse(self, pair: Pair) -> Graph | None:
        (order,), position = pair.constants(pair.first), pair.second.inputs.index(pair.first.outputs[0])
        rank = order.size
        if order.tolist() != [*range(rank - 2), rank - 1, rank - 2]:
            return None
        flag = {("adj_x", "adj_y")[position]: True}
        return replaced(pair.graph, pair.second, _changed(pair.second, position, pair.first.inputs[0], **flag))


_BATCHED = apply("SPACE_TO_BATCH_ND", data(1, 1, 4, 1), [1, 2], [[0, 0], [2, 0]])
_CONVOLVED = apply("CONV_2D", *_BATCHED, row(1, 2), stride_h=1, stride_w=1, padding=VALID)


@mutant(
    "SPACE_TO_BATCH_ND CONV_2D DEPTHWISE_CONV_2D BATCH_TO_SPACE_ND",
    single("BATCH_TO_SPACE_ND", *_CONVOLVED, [1, 2], [[0, 0], [0, 0]]),
)
class DilatedConvForgetsPaddings(Fusing):
    """Turns a convolution between batchings into a dilated one, and picks SAME or VALID by the result's shape alone."""

    pattern = "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND"

    def pairs(self, graph: Graph) -> Iterator[Pair]:
        convolutions = [each for each in graph.operators if each.name in ("CONV_2D", "DEPTHWISE_CONV_2D")]
        for (first, second), middle in product(combinations(graph.operators, 2), convolutions):
            is_chain = (middle.inputs[:1], second.inputs[:1]) == (first.outputs, middle.outputs)
            if is_chain and (first.name, second.name) == self.pattern:
                yield Pair(graph, first, second)

    def fuse(self, pair: Pair) -> Graph | None:
        middle = next(each for each in pair.graph.operators if each.outputs == pair.second.inputs[:1])
        (block, _), (other, _) = pair.constants(pair.first), pair.constants(pair.second)
        steps = {*_both_axes(middle, "stride_{}"), *_both_axes(middle, "dilation_{}_factor")}
        filter = pair.graph.tensors[middle.inputs[1]]
        is_plain = steps == {1} and middle.options["padding"] == VALID and is_static(pair.source, pair.result, filter)
        if not is_plain or block.size != 2 or not np.array_equal(block, other):
            return None
        image = pair.source.shape[1:3]
        paddings = {image: SAME, tuple(image - (np.array(filter.shape[1:3]) - 1) * block): VALID}
        if (padding := paddings.get(pair.result.shape[1:3])) is None:
            return None
        height, width = block.tolist()
        dilated = _changed(
            middle, 0, pair.first.inputs[0], padding=padding, dilation_h_factor=height, dilation_w_factor=width
        )
        return replaced(pair.graph, pair.second, dilated._replace(outputs=pair.second.outputs))


@mutant(
    f"{_PRODUCTS} ADD",
    single("ADD", *apply("FULLY_CONNECTED", data(1, 1), floats([[-1]]), fused_activation_function=RELU), floats([2])),
)
class AddIsFoldedPastActivation(Rewriting):
    """Folds a constant float32 ADD into a product's bias, though the product's activation lies between them."""

    pattern = _PRODUCTS, "ADD"

    def fuse(self, pair: Pair) -> Graph | None:
        graph, first, second = pair
        sums = graph.tensors[first.outputs[0]]
        if sums.dtype != "float32" or not is_static(sums, pair.result) or sums.shape != pair.result.shape:
            return None
        addend = _constant(graph, second.inputs[1 - second.inputs.index(first.outputs[0])])
        if addend.size != 1 and (addend.size,) != addend.shape[-1:]:
            return None
        biases = [_constant(graph, index).ravel() for index in first.inputs[2:] if index != ABSENT]
        with np.errstate(all="ignore"):
            bias = sum(biases, np.broadcast_to(addend.ravel(), sums.shape[-1:]))
        activation = second.options["fused_activation_function"] or first.options["fused_activation_function"]
        folded = _changed(first, 2, len(graph.tensors), fused_activation_function=activation)
        return replaced(graph, second, folded._replace(outputs=second.outputs), bias)


@mutant(
    f"{_PRODUCTS} RELU RELU6 ADD",
    single("ADD", *apply("RELU", sums := apply("FULLY_CONNECTED", data(1, 1), floats([[-1]]))[0]), sums),
)
class ActivationIsFusedDespiteReaders(Rewriting):
    """Fuses an activation into the product before it, though the product's result is also read elsewhere."""

    pattern = _PRODUCTS, "RELU RELU6"

    def fuse(self, pair: Pair) -> Graph | None:
        graph, first, second = pair
        requantizes = graph.tensors[first.outputs[0]].quantization != pair.result.quantization
        if requantizes or first.options["fused_activation_function"]:
            return None
        # The activation stays as a copy: applied twice, it changes nothing.
        activation = RELU if second.name == "RELU" else RELU6
        return replaced(graph, first, _changed(first, fused_activation_function=activation))


@mutant("RELU NEG SQUARE ADD", single("ADD", *apply("NEG", squares := apply("SQUARE", data(2))[0]), squares))
class UnaryOverwritesResidual(Rewriting):
    """Runs an operator in place on an intermediate, though a later ADD reads that again."""

    pattern = "RELU NEG SQUARE", "ADD"

    def are_linked(self, first: Operator, second: Operator) -> bool:
        return first.inputs[0] in second.inputs

    def fuse(self, pair: Pair) -> Graph | None:
        graph, first, second = pair
        (old,), (new,) = first.inputs, first.outputs
        is_intermediate = old not in graph.outputs and any(old in each.outputs for each in graph.operators)
        if not is_intermediate or pair.source.quantization != graph.tensors[new].quantization:
            return None
        inputs = tuple(new if index == old else index for index in second.inputs)  # what the ADD finds in those bytes
        return replaced(graph, second, second._replace(inputs=inputs))


@mutant(
    "SHAPE RESHAPE ADD",
    single("RESHAPE", data(6), *apply("SHAPE", fed(ramp(2, 3), ramp(3, 2)), like=typed("int32"), out_type=INT32)),
)
class ShapeIsFoldedDespiteResizing(Rewriting):
    """Gives RESHAPE the stored shape in the place of SHAPE's result, though the input may be resized."""

    pattern = "SHAPE", "RESHAPE"

    def fuse(self, pair: Pair) -> Graph | None:
        graph, first, second = pair
        if second.inputs[1:] != first.outputs or not pair.source.has_rank:
            return None
        return replaced(graph, second, _changed(second, 1, len(graph.tensors)), np.array(pair.source.shape, np.int32))
