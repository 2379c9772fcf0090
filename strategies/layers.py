"""The shapes of real networks' layers, for which optimised libraries have kernels of their own."""

from ..model.graph import Shape
from .source import Source

# On both sides of the multiples of 8 and 16 in which kernels work.
CHANNELS = (8, 16, 15, 17, 23, 24, 31, 32, 33, 48, 63, 64, 65, 96)
_FIRST = ((96, 96, 1), (96, 96, 3), (112, 112, 3), (128, 128, 3), (160, 120, 1), (224, 224, 1), (97, 99, 2))
_DEPTHS = (520, 576, 767, 1024, 1025, 1280, 2049, 4096)  # 517 products of int16 and int8 can reach 2^31


def draw_layer_shape(source: Source, ranks: range, *, deep: bool) -> Shape:
    """An image; or its pixels as rows, for an operator that does not need four axes."""
    height, width, channels = _draw_deep(source) if deep else _draw_image(source)
    shapes = [(1, height, width, channels)] * 3 + [(1, height * width, channels), (height * width, channels)]
    return source.pick([shape for shape in shapes if len(shape) in ranks])


def _draw_image(source: Source) -> Shape:
    kind = source.in_proportion({"inner": 5, "audio": 3, "first": 2})
    if kind == "inner":
        size = source.pick((7, 14, 13, 10, 20))
        return size, size, source.pick(CHANNELS)
    if kind == "audio":  # one row, along which time runs
        return 1, source.pick((32, 49, 96, 125, 224)), source.pick((4, 8, 12, 16, 40, 3, 10))
    return source.pick(_FIRST)


def _draw_deep(source: Source) -> Shape:
    return source.pick((1, 1, 2, 3)), source.pick((1, 2, 3)), source.pick(_DEPTHS)
