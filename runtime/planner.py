"""Plan: give each tensor a place in one arena, which it holds only while it is alive."""

from bisect import bisect_left, insort
from collections.abc import Mapping
from math import prod
from types import MappingProxyType
from typing import NamedTuple

from ..model.dtypes import INNER_TYPES
from ..model.errors import LimitError
from ..model.graph import Shape
from ..model.limits import MAX_ARENA_BYTES
from .loader import Program

ALIGNMENT = 64  # a cache line


class Placement(NamedTuple):
    """Where a tensor lives, in bytes, and when, in operator positions."""

    offset: int
    size: int
    first: int  # the operator that writes it; -1 for a graph input
    last: int  # the last one that reads it; the number of operators for a graph output
    shares: int | None  # the tensor whose bytes it takes over in place


class Plan(NamedTuple):
    arena_size: int
    tensors: Mapping[int, Placement]  # by tensor index; constants stay outside the arena


def plan_memory(program: Program, shapes: Mapping[int, Shape], guard: int) -> Plan:
    """`guard` bytes are kept free on both sides of every tensor."""

    def size_of(index: int) -> int:
        return prod(shapes[index]) * INNER_TYPES[program.graph.tensors[index].dtype].itemsize

    lifetimes, shares = _lifetimes(program), _sharing(program)
    owners: dict[int, int] = {}
    deaths: dict[int, int] = {}  # a block is needed until the last tensor that shares it has died
    for index, (_, last) in lifetimes.items():
        owner = owners[index] = owners[shares[index]] if index in shares else index
        deaths[owner] = max(deaths.get(owner, last), last)

    allocator, placements = _Allocator(), {}
    dying = sorted(deaths, key=deaths.__getitem__, reverse=True)
    blocks: dict[int, tuple[int, int]] = {}
    for index, (first, last) in lifetimes.items():
        while deaths[dying[-1]] < first:
            allocator.release(*blocks[dying.pop()])
        size = size_of(index)
        if index not in shares:
            length = size + -size % ALIGNMENT + 2 * guard
            blocks[index] = allocator.take(length), length
        placements[index] = Placement(blocks[owners[index]][0] + guard, size, first, last, shares.get(index))
    if allocator.top > MAX_ARENA_BYTES:
        raise LimitError(f"the arena would take {allocator.top:,} bytes; the limit is {MAX_ARENA_BYTES:,}")
    results = sum(size_of(index) for index in program.graph.outputs)
    if results > MAX_ARENA_BYTES:  # each is copied out, even one that shares its bytes or is listed twice
        raise LimitError(f"the outputs would take {results:,} bytes; the limit is {MAX_ARENA_BYTES:,}")
    return Plan(allocator.top, MappingProxyType(placements))


def _lifetimes(program: Program) -> dict[int, tuple[int, int]]:
    """The first and last position of each tensor that is not constant, in the order they are written."""
    first = dict.fromkeys(program.graph.inputs, -1)
    last: dict[int, int] = {}
    for position, step in enumerate(program.steps):
        first.update(dict.fromkeys(step.outputs, position))
        last.update(dict.fromkeys(step.inputs, position))
    last.update(dict.fromkeys(program.graph.outputs, len(program.steps)))
    return {index: (born, last.get(index, born)) for index, born in first.items()}


def _sharing(program: Program) -> dict[int, int]:
    """No kernel changes its input, so sharing is safe even while the input has other readers."""
    return {
        step.outputs[0]: step.data[0]
        for step in program.steps
        if step.kernel.in_place and step.data[0] not in program.constants
    }


class _Allocator:
    """Best fit. Free neighbours are merged, and the arena grows only when no gap will do."""

    def __init__(self) -> None:
        self.top = 0
        self._gaps: list[tuple[int, int]] = []  # (length, start), sorted
        self._end_of: dict[int, int] = {}
        self._start_of: dict[int, int] = {}

    def take(self, length: int) -> int:
        if not length:
            return 0
        best = bisect_left(self._gaps, (length, 0))
        start = self._gaps[best][1] if best < len(self._gaps) else self._start_of.get(self.top, self.top)
        end = self._remove(start) if start in self._end_of else start
        if end > start + length:
            self._add(start + length, end)
        self.top = max(self.top, start + length)
        return start

    def release(self, start: int, length: int) -> None:
        if not length:
            return
        end = start + length
        if end in self._end_of:
            end = self._remove(end)
        if start in self._start_of:
            start = self._start_of[start]
            self._remove(start)
        self._add(start, end)

    def _add(self, start: int, end: int) -> None:
        insort(self._gaps, (end - start, start))
        self._end_of[start], self._start_of[end] = end, start

    def _remove(self, start: int) -> int:
        end = self._end_of.pop(start)
        del self._start_of[end], self._gaps[bisect_left(self._gaps, (end - start, start))]
        return end
