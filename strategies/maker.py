"""What an operator's recipe draws with: a source, and the choices that hold for the whole call."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..model.dtypes import DTYPES, NUMPY_TYPES
from ..model.graph import Shape
from ..oracle.call import Operand
from .source import Source
from .values import DTYPE_WEIGHTS, draw_flavour, draw_quantization, draw_values


class Scope(NamedTuple):
    """Bounds on what is drawn."""

    dtypes: tuple[str, ...] = DTYPES
    max_rank: int = 6
    fed_parameters: bool = True
    modest: bool = False  # small and ordinary, as the links of a chain and the twins of invalid cases are


class Unfit(Exception):
    """The operator cannot be applied to the tensor that a recipe was given."""


@cache
def _by_weight(dtypes: tuple[str, ...]) -> list[str]:
    """A list to pick from, so that a bold source too keeps to the types that kernels have fast paths for."""
    return [name for name, weight in DTYPE_WEIGHTS.items() if name in dtypes for _ in range(weight)]


class Maker:
    def __init__(self, source: Source, scope: Scope) -> None:
        self.source, self.scope = source, scope
        self.dtype = source.pick(_by_weight(scope.dtypes))
        self.quantization = draw_quantization(source, self.dtype)
        self.flavour = "plain" if scope.modest else draw_flavour(source)
        self.index_type = "int32"
        self._percent_fed = 0
        self._start = source.below(20)

    def begin_call(self, index_types: tuple[str, ...]) -> None:
        """Choose the type of the next call's parameters, and whether they are constant."""
        others = [name for name in index_types if name != "int32"]
        self.index_type = self.source.pick(others) if others and self.source.chance(self._scaled(20)) else "int32"
        fed = self.scope.fed_parameters and self.source.chance(self._scaled(32))
        self._percent_fed = self.source.pick((100, 50)) if fed else 0

    def _scaled(self, percent: int) -> int:
        return percent // 5 if self.scope.modest else percent

    def rarely(self, percent: int) -> bool:
        """A chance for something large or extreme, which a modest call never takes."""
        return not self.scope.modest and self.source.chance(percent)

    @property
    def index_range(self) -> tuple[int, int]:
        high = 2 ** (8 * NUMPY_TYPES[self.index_type].itemsize - 1) - 1
        return -high - 1, high

    def data(self, shape: Shape) -> Operand:
        """A data operand whose elements differ from those of the ones made before."""
        values = draw_values(self.source, self.dtype, shape, self.flavour, self._start)
        self._start += values.size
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
