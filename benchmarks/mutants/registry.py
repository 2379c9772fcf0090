"""All mutants. Each registers itself when its family is imported."""

from importlib import import_module
from pkgutil import iter_modules

from . import faults
from .mutant import MUTANTS

__all__ = ["MUTANTS"]

for _family in iter_modules(faults.__path__, f"{faults.__name__}."):
    import_module(_family.name)
