"""The operators in scope: whatever the files in `operators/` specify."""

from importlib import import_module
from pkgutil import iter_modules

from . import operators
from .call import Call, Operand
from .spec import Spec

FAMILIES = (
    "movement", "windows", "matrices", "broadcasting", "axes", "conversions", "unary", "recurrent", "variables",
    "control",
)  # fmt: skip
_FOUND: list[Spec] = [
    spec
    for module in iter_modules(operators.__path__)
    for spec in import_module(f"{operators.__name__}.{module.name}").SPECS
]

SPECS = {spec.op: spec for family in FAMILIES for spec in _FOUND if spec.family == family}
# The names that stand for several operators.
GROUPS = {family: tuple(op for op, spec in SPECS.items() if spec.family == family) for family in FAMILIES}
GROUPS["arithmetic"] = tuple(op for op, spec in SPECS.items() if spec.types and not spec.needs_trace)
GROUPS["all"] = tuple(SPECS)
MOVEMENT = GROUPS["movement"]


def data_of(call: Call) -> Operand:
    """The first data operand, which is not always the first operand."""
    return SPECS[call.op].data(call)
