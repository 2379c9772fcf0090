"""The operators in scope: whatever the files in `operators/` specify."""

from importlib import import_module
from pkgutil import iter_modules

from . import operators
from .spec import Spec

SPECS: dict[str, Spec] = {
    spec.op: spec
    for module in iter_modules(operators.__path__)
    for spec in import_module(f"{operators.__name__}.{module.name}").SPECS
}
