"""Sections of a whole model: shorter stretches if its bound is too wide, and the fewest operators that still fail."""

from collections.abc import Callable, Iterator
from math import ceil
from typing import NamedTuple

from .comparison import Comparer, Comparison
from .pieces import Piece, cut_piece
from .wiring import Wiring

_TRIES = 400


class Section(NamedTuple):
    positions: list[int]
    comparison: Comparison


class Sections:
    """What the other operators would have computed is fed instead, as a reference has it."""

    def __init__(self, whole: Piece, comparer: Comparer) -> None:
        self._model, self._comparer, self._wiring = whole.model, comparer, Wiring(whole.graph, whole.secret)
        wanted = list(filter(self._wiring.is_passable, self._wiring.writers))
        seen = comparer.references.expected(whole.with_outputs(wanted))
        self._runs = [
            (dict(zip((*whole.graph.inputs, *wanted), (*invocation.inputs, *outputs), strict=True)), invocation.widths)
            for invocation, outputs in (zip(seen.piece.invocations, seen.outputs, strict=True) if seen else ())
        ]

    def _compared(self, some: list[int]) -> Section | None:
        """None if it has no output or no reference. It may then well be invalid."""
        positions = self._wiring.with_variables(some)
        piece = cut_piece(self._model, self._wiring, positions, self._runs) if self._runs else None
        comparison = self._comparer.compare(piece) if piece and piece.graph.outputs else None
        return Section(positions, comparison) if comparison and comparison.expected else None

    def stretches(self, positions: list[int]) -> Iterator[Section]:
        """Their two halves, which overlap. A half whose bound is too wide is halved again."""
        half = len(positions) // 2
        overlap = 1 if len(positions) > 2 else 0
        for some in (positions[: half + overlap], positions[half:]) if half else ():
            section = self._compared(some)
            if section and not section.comparison.why_not and not section.comparison.result.grade.is_rejection:
                yield section
            else:
                yield from self.stretches(some)

    def reduced(self, failure: Section) -> Section | None:
        """None if only the user's own file shows the failure."""
        found: list[Section] = []

        def fails(some: list[int]) -> bool:
            section = self._compared(some)
            if section and section.comparison.result.grade == failure.comparison.result.grade:
                found[:] = [section]
                return True
            return False

        if fails(failure.positions):
            fewest(failure.positions, fails)
        return found[0] if found else None


def fewest(kept: list[int], fails: Callable[[list[int]], bool]) -> list[int]:
    """Takes away ever shorter stretches, the last ones first: an early tensor shows a fault more plainly."""
    size, tries = len(kept), iter(range(_TRIES))
    while True:
        size, before, end = ceil(min(size, len(kept)) / 2), len(kept), len(kept)
        while end > 0 and next(tries, None) is not None:
            rest = kept[: max(end - size, 0)] + kept[end:]
            kept, end = rest if rest and fails(rest) else kept, end - size
        if size == 1 and len(kept) == before:
            return kept
