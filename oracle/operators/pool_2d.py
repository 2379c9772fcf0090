"""AVERAGE_POOL_2D, MAX_POOL_2D and L2_POOL_2D: one value for each window and channel."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION, ACTIVATION_RULES, note_activation
from ..arithmetic.estimate import Estimate, through
from ..arithmetic.operand_types import FLOAT_OR_QUANTIZED, scale_of
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE, summed
from ..arithmetic.windows import SLIDING, WINDOW_INCIDENTAL, WINDOW_RULES, Axis, check_image, patches, row, slide
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Input, Meaning, Rule, Spec, Types

AVERAGE_RULE = Meaning(
    "average-pool.result",
    "Each output is the mean of its window's pixels inside the image; the padding is not counted. Dividing, or "
    "multiplying by a reciprocal, adds two roundings to the sum's, so a float32 mean is never taken to be exact.",
)
MAX_RULE = Meaning("max-pool.result", "Each output is the largest of its window's pixels inside the image, exactly.")
L2_RULE = Meaning(
    "l2-pool.result",
    "Each output is the root of the mean square of its window's pixels inside the image. The mean has the error of a "
    "sum of products and two more roundings. The root may add four, as one made from a reciprocal root does.",
)


def maximum(image: Operand, rows: Axis, columns: Axis) -> Estimate:
    return real(image).mapped(lambda x: patches(x, rows.covered(), columns.covered(), -np.inf).max((2, 4)))


def _mean(x: Estimate, image: Operand, rows: Axis, columns: Axis, products: bool) -> Estimate:
    def add(x: Array) -> Array:
        return np.asarray(patches(x, rows.covered(), columns.covered()).sum((2, 4)))

    counts = add(np.ones((1, rows.size, columns.size, 1)))
    total = summed(add, x, image, counts + 1 if products else counts, divided=True)
    return total.mapped(lambda part: part / counts)


def average(image: Operand, rows: Axis, columns: Axis) -> Estimate:
    return _mean(real(image), image, rows, columns, products=False)


def l2(image: Operand, rows: Axis, columns: Axis) -> Estimate:
    squares = through(np.square, real(image), 0)
    root = _mean(squares, image, rows, columns, products=True).mapped(lambda part: np.sqrt(np.maximum(part, 0)))
    return root.rounded(4)


def outputs(pool: Callable[[Operand, Axis, Axis], Estimate], call: Call, notes: Notes) -> list[Computed]:
    (image,) = call.operands
    check_image(image, notes)
    note_activation(call, notes)
    taps = call.options["filter_height"], call.options["filter_width"]
    rows, columns = slide(call, image.shape[1:3], taps, notes)
    shape = image.shape[0], rows.windows, columns.windows, image.shape[3]
    unit = None if pool is maximum else scale_of(image)
    return [Computed(call, image, shape, lambda: pool(image, rows, columns), unit)]


def spec(op: str, pool: Callable[[Operand, Axis, Axis], Estimate], rules: tuple[Rule, ...], caption: str) -> Spec:
    return Spec(
        op,
        inputs=(Input("input"),),
        options=SLIDING | {"filter_width": 0, "filter_height": 0} | ACTIVATION,
        outputs=partial(outputs, pool),
        rules=(*rules, *WINDOW_RULES, *ACTIVATION_RULES),
        ranks=range(4, 5),
        family="windows",
        types=Types(("float32",), ()) if pool is l2 else FLOAT_OR_QUANTIZED._replace(keep_quantization=True),
        only_picks=pool is maximum,
        incidental=WINDOW_INCIDENTAL,
        examples=(Example(caption, row(1, 7, -2), stride_w=2, stride_h=1, filter_width=2, filter_height=1),),
    )


SPECS = [
    spec("AVERAGE_POOL_2D", average, (AVERAGE_RULE, SUM_RULE), "The last window has one pixel, and is divided by 1"),
    spec("MAX_POOL_2D", maximum, (MAX_RULE,), "The padding is not 0"),
    spec("L2_POOL_2D", l2, (L2_RULE, SUM_RULE), "The last window has one pixel, and is divided by 1"),
]
