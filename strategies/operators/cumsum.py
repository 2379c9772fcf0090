"""CUMSUM."""

from itertools import product

from ...model.dtypes import TYPES
from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ..arithmetic.operands import finished, first_operand, require_type
from ..axis import spell_axis
from ..factory import OperandFactory, Unfit
from ..recipe import Box, Recipe, counted, integers
from .arg_max import reshape

OP, FLAGS = "CUMSUM", (False, True)


def draw_data(factory: OperandFactory) -> Operand:
    shape = factory.shape(range(1, 7), huge=False)
    return first_operand(factory, shape, TYPES[factory.dtype].max // max(*shape, 1))


def draw(factory: OperandFactory, x: Operand) -> Call:
    require_type(OP, x)
    if not x.rank:
        raise Unfit
    source = factory.source
    axis = factory.scalar(spell_axis(source, source.below(x.rank), x.rank))
    return finished(factory, OP, (x, axis), exclusive=source.chance(40), reverse=source.chance(40))


def box_call(shape: Shape, axis: int, exclusive: bool, reverse: bool) -> Call:
    return Call(OP, (counted(shape), integers(axis)), {"exclusive": exclusive, "reverse": reverse})


BOXES = tuple(
    Box(
        f"rank {rank}, sizes {sizes[0]} to {sizes[-1]}, every axis from either end, both options",
        (list(product(sizes, repeat=rank)), range(-rank, rank), FLAGS, FLAGS),
        box_call,
    )
    for rank, sizes in ((1, range(70)), (2, range(10)), (3, range(4)), (4, range(1, 4)))
)
RECIPES = [Recipe(OP, draw, reshape, BOXES, data=draw_data, default_cases=300)]
