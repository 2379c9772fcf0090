"""Broadcasting two shapes. NumPy stretches the operands themselves."""

import numpy as np

from ...model.errors import InvalidModelError
from ...model.graph import Shape


def broadcast_shape(first: Shape, second: Shape) -> Shape:
    try:
        return np.broadcast_shapes(first, second)
    except ValueError:
        raise InvalidModelError(f"the shapes {list(first)} and {list(second)} do not broadcast") from None
