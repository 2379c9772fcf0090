"""Valid calls of one operator."""

from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from .factory import OperandFactory
from .registry import RECIPES


def draw_call(factory: OperandFactory, op: str, data: Operand | None = None) -> Call:
    """A valid call, on the given data or on data of its own."""
    spec, recipe = SPECS[op], RECIPES[op]
    factory.begin_call(spec.index_types)
    factory.choose_scheme(spec.schemes, factory.dtype if data is None else data.dtype)
    if data is None and recipe.data:
        data = recipe.data(factory)
    elif data is None:
        data = factory.data(recipe.shape(factory, factory.shape(spec.ranks)))
    return recipe.draw(factory, data)
