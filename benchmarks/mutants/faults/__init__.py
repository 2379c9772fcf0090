"""The mutants, by family. Each is a class whose docstring says what it gets wrong."""

from ..mutant import MUTANTS
from . import (
    broadcasting,
    conversions,
    elementwise,
    fusion,
    gradients,
    halves,
    hybrid,
    indexing,
    joining,
    layout,
    matrices,
    mixed_fusion,
    normalization,
    packing,
    padding,
    pairwise,
    picking,
    planning,
    pointwise,
    precision,
    reductions,
    rows,
    scales,
    sizes,
    slicing,
    state,
    validation,
    windows,
)

__all__ = [
    "MUTANTS", "broadcasting", "conversions", "elementwise", "fusion", "gradients", "halves", "hybrid", "indexing",
    "joining", "layout", "matrices", "mixed_fusion", "normalization", "packing", "padding", "pairwise", "picking",
    "planning", "pointwise", "precision", "reductions", "rows", "scales", "sizes", "slicing", "state", "validation",
    "windows",
]  # fmt: skip
