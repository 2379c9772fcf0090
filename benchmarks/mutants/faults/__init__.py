"""The mutants, by family. Each is a class whose docstring says what it gets wrong."""

from ..mutant import MUTANTS
from . import (
    broadcasting,
    conversions,
    elementwise,
    fusion,
    gradients,
    indexing,
    joining,
    layout,
    matrices,
    mixed_fusion,
    padding,
    pairwise,
    planning,
    precision,
    reductions,
    rows,
    slicing,
    state,
    validation,
    windows,
)

__all__ = [
    "MUTANTS", "broadcasting", "conversions", "elementwise", "fusion", "gradients", "indexing", "joining", "layout",
    "matrices", "mixed_fusion", "padding", "pairwise", "planning", "precision", "reductions", "rows", "slicing",
    "state", "validation", "windows",
]  # fmt: skip
