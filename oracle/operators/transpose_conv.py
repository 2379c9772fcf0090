"""TRANSPOSE_CONV: a convolution run backwards, from its windows to its pixels."""

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION
from ..arithmetic.operand_types import FLOAT_OR_QUANTIZED
from ..arithmetic.result import Computed
from ..arithmetic.weights import BIAS, HYBRID, bias_of, check_weights, weighted, with_weights
from ..arithmetic.windows import (
    SLIDING,
    UNIT_STRIDES,
    VALID,
    WINDOW_INCIDENTAL,
    WINDOW_RULES,
    check_image,
    convolved,
    patches,
    row,
    slide,
)
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Validity, parameter

RULES = (
    Meaning(
        "transpose-conv.result",
        "The filter is [outputs, height, width, channels]. Take the convolution that slides over an image of "
        "output_shape: each input pixel stands for one of its windows, and adds itself times the filter to the pixels "
        "that this window reads. The rules and features of windows speak of that image.",
    ),
    *SHAPE_RULES,
    Validity(
        "transpose-conv.output-shape",
        "output_shape has the input's batch and the filter's outputs, and as many windows as the input has pixels.",
    ),
    Validity("transpose-conv.channels", "The filter has the input's channels."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    output_shape, filter, image, bias = *call.operands[:3], bias_of(call, 3)
    check_shape(output_shape, "output_shape", (4,), notes)
    check_image(image, notes, filter)
    shape, (units, *taps, depth) = tuple(output_shape.numbers()), filter.shape
    if depth != image.shape[3]:
        notes.invalid("transpose-conv.channels", f"the input has {image.shape[3]} channel(s), and the filter {depth}")
    check_weights(call, (image, filter, bias), 0, (HYBRID,), notes)
    misfit = f"it is {list(shape)}, for the input {list(image.shape)} and the filter {list(filter.shape)}"
    if min(shape) < 0:
        notes.stop("transpose-conv.output-shape", misfit)
    rows, columns = slide(call, shape[1:3], tuple(taps), notes)
    if (shape[0], rows.windows, columns.windows, shape[3]) != (*image.shape[:3], units):
        notes.invalid("transpose-conv.output-shape", misfit)

    def multiply(x: Array, w: Array) -> Array:
        return convolved(patches(x, rows.readers(), columns.readers()), w[None])

    terms = -(-rows.taps // rows.stride) * -(-columns.taps // columns.stride) * depth
    return weighted(call, (image, filter, bias), shape, multiply, terms)


SPECS = [
    Spec(
        "TRANSPOSE_CONV",
        inputs=(parameter("output_shape", "int32"), Input("filter", "weights"), Input("input"), BIAS),
        options=SLIDING | ACTIVATION | {"quantized_bias_type": 0},
        outputs=outputs,
        **with_weights((*RULES, *WINDOW_RULES), HYBRID),
        ranks=range(4, 5),
        family="windows",
        types=FLOAT_OR_QUANTIZED,
        incidental=WINDOW_INCIDENTAL,
        examples=(
            Example("Windows that overlap add up", [1, 1, 3, 1], row(1, 10), row(1, 2), padding=VALID, **UNIT_STRIDES),
            Example(
                "A pixel that no window reads holds the bias",
                [1, 1, 4, 1],
                row(10),
                row(1, 2),
                [5],
                stride_w=2,
                stride_h=1,
            ),
        ),
    )
]
