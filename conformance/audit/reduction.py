"""Cutting a model that fails down to the fewest operators that still do."""

from collections.abc import Callable
from math import ceil

from .comparison import Comparer, Comparison
from .pieces import cut_piece
from .wiring import Wiring

_TRIES = 400


def reduced(whole: Comparison, comparer: Comparer) -> tuple[list[int], Comparison] | None:
    """The positions of those operators, and how they fail. None if only the model as it is shows the failure.

    What the other operators would have computed is fed instead, as the reference has it.
    """
    wiring = Wiring(whole.piece.graph, whole.piece.secret)
    wanted = list(filter(wiring.is_passable, wiring.writers))
    if not (seen := comparer.references.expected(whole.piece.with_outputs(wanted))):
        return None
    runs = [
        (dict(zip((*wiring.graph.inputs, *wanted), (*invocation.inputs, *outputs), strict=True)), invocation.widths)
        for invocation, outputs in zip(seen.piece.invocations, seen.outputs, strict=True)
    ]
    found: list[tuple[list[int], Comparison]] = []

    def fails(some: list[int]) -> bool:
        piece = cut_piece(whole.piece.model, wiring, positions := wiring.with_variables(some), runs)
        if not piece.graph.outputs:
            return False
        comparison = comparer.compare(piece)
        # A piece that no reference runs may well be invalid.
        is_alike = comparison.result.grade == whole.result.grade and bool(comparison.expected or not whole.expected)
        found[:] = [(positions, comparison)] if is_alike else found
        return is_alike

    if fails(everything := list(range(len(wiring.graph.operators)))):
        fewest(everything, fails)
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
