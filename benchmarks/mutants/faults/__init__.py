"""The mutants, by family. Each is a class whose docstring says what it gets wrong."""

from ..mutant import MUTANTS
from . import (
    broadcasting,
    fusion,
    gradients,
    indexing,
    joining,
    layout,
    matrices,
    padding,
    planning,
    precision,
    reductions,
    slicing,
    state,
    validation,
    windows,
)

__all__ = [
    "MUTANTS", "broadcasting", "fusion", "gradients", "indexing", "joining", "layout", "matrices", "padding",
    "planning", "precision", "reductions", "slicing", "state", "validation", "windows",
]  # fmt: skip
