"""What an operator's recipe draws with: a source, and the choices that hold for the whole call."""

from collections.abc import Sequence
from functools import cache
from math import prod
from typing import Any, Literal, NamedTuple

import numpy as np

from ..model.dtypes import DTYPES, NUMPY_TYPES
from ..model.graph import Quantization, Shape
from ..oracle.call import Operand
from ..oracle.spec import Scheme, Types
from .arithmetic.numbers import ARITHMETIC_FLAVOURS, EXACT_FLAVOURS, draw_scale
from .layers import draw_layer_shape
from .shape import draw_high_rank_shape, draw_shape
from .source import MinimalSource, Source
from .values import DTYPE_WEIGHTS, MOVEMENT_FLAVOURS, draw_quantization, draw_values

_LAYER_ROOM = 100


class Scope(NamedTuple):
    """Bounds on what is drawn."""

    dtypes: tuple[str, ...] = DTYPES
    max_rank: int = 6
    fed_parameters: bool = True
    small: bool = False  # no large or extreme choices, as for the calls of a chain and the twins of invalid cases
    forms: bool = False  # also wired and written in other ways than the converter's
    biases: bool = True
    int2: bool = False  # whether int2 is allowed; a Circle file cannot hold it
    folding: bool = False  # with much constant data, for tools that fold it
    # The data's shape may instead be that of a real network's layer, have more axes than most kernels take,
    # or be an image as small as the window.
    shapes: Literal["usual", "layer", "deep layer", "high rank", "one window"] = "usual"

    @property
    def is_layer(self) -> bool:
        return self.shapes in ("layer", "deep layer")

    @property
    def max_output_rank(self) -> int:
        """For an operator that adds axes."""
        return min(self.max_rank, 4) if self.small else self.max_rank


class Unfit(Exception):
    """The operator cannot be applied to the tensor that a recipe was given."""


@cache
def _weights(dtypes: tuple[str, ...]) -> dict[str, int]:
    return {name: weight for name, weight in DTYPE_WEIGHTS.items() if name in dtypes}


def _draw_type(source: Source, dtypes: tuple[str, ...]) -> tuple[str, Quantization | None]:
    # Even a rare-biased source keeps these odds, which favour the types that kernels have fast paths for.
    dtype = source.in_proportion(_weights(dtypes))
    return dtype, source.part(draw_quantization, source, dtype)


def _draw_filling(source: Source, flavours: dict[str, int], small: bool) -> tuple[str, int]:
    """The flavour of the data, and where its values and its noise begin."""
    flavour = "plain" if small else source.weighted(flavours)
    return flavour, source.below(20 if flavour == "plain" else 1000)


def _draw_arithmetic_type(
    source: Source, dtypes: tuple[str, ...], types: Types, flavour: str
) -> tuple[str, Quantization | None]:
    pairs = ((dtype, quantized) for dtype in _weights(dtypes) for quantized in (False, True))
    dtype, quantized = source.in_proportion({pair: DTYPE_WEIGHTS[pair[0]] for pair in pairs if types.admit(*pair)})
    return dtype, draw_scale(source, dtype, flavour) if quantized else None


class OperandFactory:
    """Makes operands. Its `flavour` is the kind of values that they hold, such as counting or awkward ones."""

    def __init__(self, source: Source, scope: Scope, types: Types | None = None, flavour: str = "") -> None:
        """`types` are those of an operator that computes, whose `flavour` is drawn unless it is given."""
        self.source, self.scope = source, scope
        if types:
            self.flavour, self._start = source.part(_draw_filling, source, ARITHMETIC_FLAVOURS, scope.small)
            self.flavour = flavour or self.flavour
            self.dtype, self.quantization = source.part(
                _draw_arithmetic_type, source, scope.dtypes, types, self.flavour
            )
        else:
            self.dtype, self.quantization = source.part(_draw_type, source, scope.dtypes)
            self.flavour, self._start = source.part(_draw_filling, source, MOVEMENT_FLAVOURS, scope.small)
        self.index_type = "int32"
        self.scheme: Scheme | None = None  # of the next call's weights, if they are not the usual ones
        self._percent_fed = 0

    def begin_call(self, index_types: tuple[str, ...]) -> None:
        """Choose the type of the next call's parameters, and whether they are constant."""
        self.index_type = self.source.part(self._draw_index_type, [name for name in index_types if name != "int32"])
        self._percent_fed = self.source.part(self._draw_percent_fed) if self.scope.fed_parameters else 0

    def choose_scheme(self, schemes: Sequence[Scheme], dtype: str) -> None:
        """Choose how the next call's weights are quantized, for data of this type."""
        weights = {
            scheme: 4 if scheme.weights == "int8" else 1 if scheme.weights == "int2" else 2
            for scheme in schemes
            if scheme.data == dtype and (self.scope.int2 or scheme.weights != "int2")
        }
        self.scheme = (
            self.source.part(self._draw_scheme, weights, 50 if dtype == "float32" else 25) if weights else None
        )

    def _draw_scheme(self, weights: dict[Scheme, int], percent: int) -> Scheme | None:
        return self.source.in_proportion(weights) if self.rarely(percent) else None

    def _draw_index_type(self, others: list[str]) -> str:
        return self.source.pick(others) if others and self.source.chance(self._scaled(20)) else "int32"

    def _draw_percent_fed(self) -> int:
        return self.source.pick((100, 50)) if self.source.chance(self._scaled(32)) else 0

    def _scaled(self, percent: int) -> int:
        return percent // 5 if self.scope.small else percent

    def rarely(self, percent: int) -> bool:
        """A chance for something large or extreme, which a small call never takes."""
        return not self.scope.small and self.source.chance(percent)

    @property
    def is_exact(self) -> bool:
        """Whether its values are small whole numbers, whose sums and products need no rounding."""
        return self.flavour in EXACT_FLAVOURS

    @property
    def index_range(self) -> tuple[int, int]:
        high = 2 ** (8 * NUMPY_TYPES[self.index_type].itemsize - 1) - 1
        return -high - 1, high

    def shape(self, ranks: range = range(7), *, huge: bool = True) -> Shape:
        """A shape for the data. `huge` allows an axis of over 32,767 elements."""
        if self.scope.is_layer:
            return draw_layer_shape(self.source, ranks, deep=self.scope.shapes == "deep layer")
        if self.scope.shapes == "high rank":
            return draw_high_rank_shape(self.source)
        ranks = range(ranks.start, min(ranks.stop, self.scope.max_rank + 1))
        return draw_shape(self.source, ranks, small=self.scope.small, huge=huge)

    def room(self, usual: int) -> int:
        """A limit on a call's work: the usual one, or more for a layer."""
        return usual * _LAYER_ROOM if self.scope.is_layer else usual

    def take(self, shape: Shape) -> int:
        """Reserves values for an operand, and returns where they begin, so that operands differ."""
        self._start += prod(shape)
        return self._start - prod(shape)

    def data(self, shape: Shape) -> Operand:
        """A data operand whose elements differ from those of the ones made before."""
        # The start has been drawn already. A choice here would be lost with the flavour, and shift all later ones.
        values = draw_values(MinimalSource(), self.dtype, shape, self.flavour, self.take(shape))
        return Operand(values, self.rarely(6), self.quantization)

    def parameter(self, values: Any, dtype: str | None = None) -> Operand:
        """A parameter of the call's index type; widened, if that cannot hold the values."""
        try:
            array = np.array(values, NUMPY_TYPES[dtype or self.index_type])
        except OverflowError:
            array = np.array(values, np.int32)
        return Operand(array, not (self._percent_fed and self.source.chance(self._percent_fed)))

    def scalar(self, value: int, dtype: str | None = None) -> Operand:
        return self.parameter([value] if self.source.chance(20) else value, dtype)
