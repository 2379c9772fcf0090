"""The mutants, by family. Each is a class whose docstring says what it gets wrong."""

from ..mutant import MUTANTS
from . import fusion, gradients, indexing, joining, layout, padding, planning, slicing, state, validation

__all__ = [
    "MUTANTS", "fusion", "gradients", "indexing", "joining", "layout", "padding", "planning", "slicing", "state",
    "validation",
]  # fmt: skip
