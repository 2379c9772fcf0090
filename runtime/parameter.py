"""A parameter (an integer input such as an axis or paddings), as a kernel's `configure` sees it."""

from math import prod
from typing import NamedTuple

from ..model.errors import InvalidModelError
from ..model.graph import Array, Shape
from ..model.limits import MAX_RANK


class NotFedYet(Exception):
    """A shape depends on a value that only an invocation will bring."""


class Parameter(NamedTuple):
    """Values come out as Python integers, which cannot overflow, and only once their count is checked."""

    name: str
    shape: Shape
    buffer: Array | None  # None before the first invocation, unless the value follows from constants

    def values(self) -> Array:
        if self.buffer is None:
            raise NotFedYet
        return self.buffer

    def scalar(self) -> int:
        if prod(self.shape) != 1:
            raise InvalidModelError(f"{self.name} must have one element, but has shape {list(self.shape)}")
        return int(self.values()[0])

    def length(self, at_most: int = MAX_RANK) -> int:
        if len(self.shape) != 1:
            raise InvalidModelError(f"{self.name} must be a vector, but has shape {list(self.shape)}")
        if self.shape[0] > at_most:
            raise InvalidModelError(f"{self.name} has {self.shape[0]} entries, but can have at most {at_most}")
        return self.shape[0]

    def expect(self, *shape: int) -> None:
        if self.shape != shape:
            raise InvalidModelError(f"{self.name} must have shape {list(shape)}, but has {list(self.shape)}")

    def vector(self, length: int, at_least: int | None = None) -> list[int]:
        self.expect(length)
        return self._integers(at_least)

    def margins(self, rows: int) -> list[tuple[int, int]]:
        """An amount before and an amount after, for each of `rows` axes."""
        self.expect(rows, 2)
        amounts = self._integers(at_least=0)
        return list(zip(amounts[::2], amounts[1::2], strict=True))

    def _integers(self, at_least: int | None) -> list[int]:
        values: list[int] = self.values().tolist() if prod(self.shape) else []
        if at_least is not None and values and min(values) < at_least:
            raise InvalidModelError(f"{self.name} must be at least {at_least}, but holds {min(values)}")
        return values
