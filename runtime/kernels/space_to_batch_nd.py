"""SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND: one correspondence between two tensors, followed either way.

Position p of a padded spatial axis is position p // block of the batched tensor, in the batch for p % block.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from math import prod
from operator import add, mul
from typing import NamedTuple

from ...model.errors import InvalidModelError
from ...model.graph import Array, Shape
from ..fast_copy import copy
from ..kernel import DATA, INT32_64, Kernel, Port
from ..parameter import Parameter
from ..window import Window


class Run(NamedTuple):
    """A rectangle of positions on one padded axis: `blocks` whole or partial blocks, `width` positions of each."""

    first: int
    blocks: int
    width: int


class Batching(Kernel):
    def block_sizes(self, shape: Shape, block_shape: Parameter) -> list[int]:
        count = block_shape.length()
        if not 1 <= count < len(shape):
            raise InvalidModelError(f"block_shape has {count} entries, which does not fit rank {len(shape)}")
        return block_shape.vector(count, at_least=1)

    def relate(self, spatial: Shape, batched: Shape, block: list[int], margins: list[tuple[int, int]]) -> None:
        self.spatial, self.batched, self.block, self.margins = spatial, batched, block, margins

    def runs(self, first: int, stop: int, block: int) -> Iterator[Run]:
        """Cover a range with at most three runs: the end of a block, whole blocks, and the start of one."""
        while first < stop:
            width = min(block - first % block, stop - first)
            blocks = (stop - first) // block if width == block else 1
            yield Run(first, blocks, width)
            first += blocks * width

    def batched_window(self, runs: Iterable[tuple[int, Run]]) -> Window:
        """Where runs on some spatial axes lie in the batched tensor, seen as (*place in block, n, *block, rest)."""
        count = len(self.block)
        window = Window.whole((*self.block, self.spatial[0], *self.batched[1:]))
        for axis, run in runs:
            block, place = divmod(run.first, self.block[axis])
            window = window.narrow(axis, place, run.width).narrow(count + 1 + axis, block, run.blocks)
        return window

    def pairs(self) -> Iterator[tuple[Window, Window]]:
        """Windows on the spatial and on the batched tensor that hold the same elements."""
        if 0 in self.spatial:
            return
        batch, *strides = Window.whole(self.spatial).strides
        places, rest = strides[: len(self.block)], strides[len(self.block) :]
        steps = (*places, batch, *map(mul, places, self.block), *rest)
        starts = [before for before, _ in self.margins]
        stops = map(add, starts, self.spatial[1:])
        for runs in product(*map(self.runs, starts, stops, self.block)):
            there = self.batched_window(enumerate(runs))
            offset = sum((run.first - start) * place for run, start, place in zip(runs, starts, places, strict=True))
            yield Window(offset, there.shape, steps), there

    def padding(self) -> Iterator[Window]:
        """The rest of the batched tensor."""
        for axis, (before, after) in enumerate(self.margins):
            end, block = before + self.spatial[axis + 1], self.block[axis]
            for run in (*self.runs(0, before, block), *self.runs(end, end + after, block)):
                yield self.batched_window([(axis, run)])

    def to_batch(self, spatial: Array, batched: Array, fill: int) -> Array:
        for window in self.padding():
            window.view(batched).fill(fill)
        for here, there in self.pairs():
            copy(there.view(batched), here.view(spatial))
        return batched

    def to_space(self, batched: Array, spatial: Array) -> Array:
        for here, there in self.pairs():
            copy(here.view(spatial), there.view(batched))
        return spatial


class SpaceToBatchNd(Batching):
    operators = ("SPACE_TO_BATCH_ND",)
    ports = (DATA, Port("block_shape", INT32_64), Port("paddings", INT32_64))

    def configure(self, shape: Shape, block_shape: Parameter, paddings: Parameter) -> list[Shape]:
        block = self.block_sizes(shape, block_shape)
        margins, sizes = paddings.margins(len(block)), [shape[0] * prod(block)]
        for size, step, margin in zip(shape[1:], block, margins, strict=False):
            padded = size + sum(margin)
            if padded % step:
                raise InvalidModelError(f"the block size {step} does not divide the padded size {padded}")
            sizes.append(padded // step)
        self.relate(shape, (*sizes, *shape[len(sizes) :]), block, margins)
        self.fill = self.zero()
        return [self.batched]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self.to_batch(inputs[0], outputs[0], self.fill)

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        return self.to_space(gradients[0], self.zero_gradient())


class BatchToSpaceNd(Batching):
    operators = ("BATCH_TO_SPACE_ND",)
    ports = (DATA, Port("block_shape", INT32_64), Port("crops", INT32_64))

    def configure(self, shape: Shape, block_shape: Parameter, crops: Parameter) -> list[Shape]:
        block = self.block_sizes(shape, block_shape)
        if shape[0] % prod(block):
            raise InvalidModelError(f"the block's {prod(block)} elements do not divide the batch size {shape[0]}")
        margins, sizes = crops.margins(len(block)), [shape[0] // prod(block)]
        for size, step, margin in zip(shape[1:], block, margins, strict=False):
            if sum(margin) > size * step:
                raise InvalidModelError(f"crops {list(margin)} exceed the size {size * step}")
            sizes.append(size * step - sum(margin))
        self.relate((*sizes, *shape[len(sizes) :]), shape, block, margins)
        return [self.spatial]

    def execute(self, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self.to_space(inputs[0], outputs[0])

    def backward(self, gradients: Sequence[Array], position: int) -> Array:
        return self.to_batch(gradients[0], self.zero_gradient(), 0)
