"""SPACE_TO_DEPTH and DEPTH_TO_SPACE: trade square blocks of an NHWC image for channels, and back."""

from ...model.errors import InvalidModelError
from ...model.graph import Options, Shape
from ..families import Selection
from ..window import Window

SWAP = (0, 1, 3, 2, 4, 5)  # (n, row, row in block, column, column in block, channel), with the middle two swapped


class Blocking(Selection):
    def load(self, options: Options) -> None:
        self.block: int = options["block_size"]
        if self.block < 1:
            raise InvalidModelError(f"block_size must be at least 1, but is {self.block}")

    def nhwc(self, shape: Shape) -> Shape:
        if len(shape) != 4:
            raise InvalidModelError(f"the input must have rank 4, but has shape {list(shape)}")
        return shape

    def divide(self, size: int, divisor: int, name: str) -> int:
        if size % divisor:
            raise InvalidModelError(f"with block_size {self.block}, the {name} {size} must be a multiple of {divisor}")
        return size // divisor


class SpaceToDepth(Blocking):
    operators = ("SPACE_TO_DEPTH",)

    def configure(self, shape: Shape) -> list[Shape]:
        (batch, height, width, depth), block = self.nhwc(shape), self.block
        rows, columns = self.divide(height, block, "height"), self.divide(width, block, "width")
        self.windows = [Window.whole((batch, rows, block, columns, block, depth)).permute(SWAP)]
        return [(batch, rows, columns, block * block * depth)]


class DepthToSpace(Blocking):
    operators = ("DEPTH_TO_SPACE",)

    def configure(self, shape: Shape) -> list[Shape]:
        (batch, rows, columns, depth), block = self.nhwc(shape), self.block
        channels = self.divide(depth, block * block, "depth")
        self.windows = [Window.whole((batch, rows, columns, block, block, channels)).permute(SWAP)]
        return [(batch, rows * block, columns * block, channels)]
