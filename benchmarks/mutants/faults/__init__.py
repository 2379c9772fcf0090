"""The mutants, by family. Each is a class whose docstring says what it gets wrong."""

from ..mutant import MUTANTS
from . import (
    broadcasting,
    control,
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
    recurrent,
    reductions,
    rows,
    scales,
    sizes,
    slicing,
    state,
    validation,
    variables,
    windows,
)

__all__ = [
    "MUTANTS", "broadcasting", "control", "conversions", "elementwise", "fusion", "gradients", "halves", "hybrid",
    "indexing", "joining", "layout", "matrices", "mixed_fusion", "normalization", "packing", "padding", "pairwise",
    "picking", "planning", "pointwise", "precision", "recurrent", "reductions", "rows", "scales", "sizes", "slicing",
    "state", "validation", "variables", "windows",
]  # fmt: skip
