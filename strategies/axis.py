"""How axes are drawn."""

from .source import Source


def spell_axis(source: Source, axis: int, rank: int) -> int:
    """The axis, counted from either end."""
    return axis - rank if source.chance(40) else axis


def draw_axis(source: Source, rank: int) -> int:
    """The last axis more often than the others, since it has kernels of its own."""
    return spell_axis(source, min(source.below(rank + 1), rank - 1), rank)
