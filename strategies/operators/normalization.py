"""LOCAL_RESPONSE_NORMALIZATION, INSTANCE_NORM and RMS_NORM."""

from collections.abc import Iterator
from functools import partial
from math import prod

import numpy as np

from ...model.graph import Shape
from ...oracle.call import Call, Operand
from ...oracle.registry import SPECS
from ..arithmetic.broadcasting import with_shapes
from ..arithmetic.elementwise import CASES, draw, recipe
from ..arithmetic.numbers import uniform
from ..arithmetic.operands import finished, first_operand, require_type, second_operand
from ..factory import OperandFactory, Unfit
from ..recipe import Axes, Box, Recipe, counted, make_call, signed
from ..shape import every_shape, with_size

LOCAL, INSTANCE = "LOCAL_RESPONSE_NORMALIZATION", "INSTANCE_NORM"
_FEW = 100
_EPSILONS = np.array([1e-3, 1e-5, 1e-6, 0.5], np.float32).tolist()
_ALPHAS = np.array([1, 0.5, 1e-4, 0.02], np.float32).tolist()


def draw_local(factory: OperandFactory, x: Operand) -> Call:
    if x.rank != 4:
        raise Unfit
    source = factory.source
    radius, bias = source.weighted({0: 1, 1: 3, 2: 4, 5: 2}), source.pick((1.0, 2.0, 0.25))
    return draw(
        LOCAL, factory, x, radius=radius, bias=bias, alpha=source.pick(_ALPHAS), beta=source.pick((0.5, 0.75, 1.0))
    )


def channels(op: str, shape: Shape) -> int:
    return shape[1] if op == INSTANCE and len(shape) == 3 else shape[-1]


def draw_data(op: str, factory: OperandFactory) -> Operand:
    """Sometimes so small that epsilon counts."""
    shape = factory.shape(SPECS[op].ranks, huge=False)
    # A variance that is tiny beside the squared mean leaves the bound open, so few elements are in such instances.
    is_large = op == INSTANCE and prod(shape) > _FEW
    x = first_operand(factory, with_size(shape, 2, max(shape[2], 3)) if is_large else shape)
    if is_large and factory.flavour == "full-scale":
        x = x.holding(np.copysign(x.value, uniform(x.shape, 0)))
    return x.holding(x.value / 1024) if factory.rarely(20) else x


def draw_norm(op: str, factory: OperandFactory, x: Operand) -> Call:
    require_type(op, x)
    if x.rank not in SPECS[op].ranks:
        raise Unfit
    sizes = (1 if factory.source.chance(15) else channels(op, x.shape) for _ in SPECS[op].inputs[1:])
    vectors = (second_operand(factory, op, x, (size,)) for size in sizes)
    return finished(factory, op, (x, *vectors), epsilon=factory.source.pick(_EPSILONS))


def reshape(call: Call, _axes: Axes, shape: Shape) -> Call | None:
    if len(shape) not in SPECS[call.op].ranks:
        return None
    x, *vectors = call.operands
    sizes = (channels(call.op, shape) if each.value.size == channels(call.op, x.shape) else 1 for each in vectors)
    return with_shapes(call, shape, *zip(sizes))


def unshared(call: Call) -> Iterator[Call]:
    x, *vectors = call.operands
    yield with_shapes(call, x.shape, *[(channels(call.op, x.shape),)] * len(vectors))


def box_call(op: str, shape: Shape) -> Call:
    vectors = [counted((channels(op, shape),)) for _ in SPECS[op].inputs[1:]]
    return make_call(op, signed(shape), *vectors, epsilon=_EPSILONS[0])


def norm_recipe(op: str) -> Recipe:
    shapes = every_shape((3, 4), range(5))
    return Recipe(
        op,
        partial(draw_norm, op),
        reshape,
        (Box("every shape of rank 3 and 4 with sizes 0 to 4", ([op], shapes), box_call),),
        data=partial(draw_data, op),
        rewrites={"norm.": unshared},
        invalidate=lambda call: [call.with_options(epsilon=-1.0)],
        default_cases=CASES,
    )


def local_call(count: int, radius: int, beta: float) -> Call:
    return make_call(LOCAL, counted((1, 1, 2, count)), radius=radius, bias=1.0, alpha=0.5, beta=beta)


RECIPES = [
    recipe(
        LOCAL,
        draw=draw_local,
        boxes=(
            Box("0 to 20 channels, radii 0 to 7, three powers", (range(21), range(8), (0.5, 0.75, 1.0)), local_call),
        ),
        rewrites={"lrn.": lambda call: [call.with_options(radius=radius) for radius in (0, 1)]},
        invalidate=lambda call: [call.with_options(bias=-1.0)],
    ),
    *map(norm_recipe, (INSTANCE, "RMS_NORM")),
]
