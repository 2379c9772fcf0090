"""CONV_2D and DEPTHWISE_CONV_2D: a filter slides over an image."""

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION
from ..arithmetic.operand_types import FLOAT_OR_QUANTIZED
from ..arithmetic.result import Computed
from ..arithmetic.weights import BIAS, HYBRID, bias_of, check_weights, weighted, with_weights
from ..arithmetic.windows import (
    DILATION,
    DILATION_RULE,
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
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Scheme, Spec, Validity

CONV_RULES = (
    Meaning(
        "conv.result",
        "The filter is [outputs, height, width, channels]. Each output is the sum of its window's pixels times the "
        "filter, where the padding counts as 0. A filter with fewer channels than the input splits the input's "
        "channels and its own outputs into as many equal groups, and each output reads only its group.",
        {"conv.grouped": "There is more than one group.", "conv.grouped.depthwise": "Each group has one channel."},
    ),
    Validity(
        "conv.channels", "The filter's channels divide the input's, and the number of groups divides the outputs."
    ),
)
DEPTHWISE_RULES = (
    Meaning(
        "depthwise.result",
        "The filter is [1, height, width, channels * multiplier]. Output channel c * multiplier + m is the sum of the "
        "window's pixels in channel c times that channel of the filter, where the padding counts as 0.",
        {"depthwise.multiplied": "The multiplier is above 1."},
    ),
    Validity("depthwise.channels", "The filter's first axis has size 1, and its last is a multiple of the channels."),
    Gap(
        "depthwise.other-multiplier",
        "depth_multiplier is not what the shapes give. LiteRT goes by the shapes, TFLite Micro by the option, and "
        "XNNPACK declines.",
    ),
)
DEPTHWISE_SCHEMES = (HYBRID, Scheme("int8", "int4"))
CONV_SCHEMES = (*DEPTHWISE_SCHEMES, Scheme("float32", "int4"), Scheme("int16", "int4"))


def conv(call: Call, notes: Notes) -> list[Computed]:
    image, filter, bias = *call.operands[:2], bias_of(call, 2)
    check_image(image, notes, filter)
    (batch, *sizes, channels), (units, *taps, depth) = image.shape, filter.shape
    groups = max(channels // depth, 1)
    if channels % depth or units % groups:
        notes.invalid("conv.channels", f"the input has {channels} channel(s), and the filter is {list(filter.shape)}")
    notes.feature("conv.grouped", groups > 1)
    notes.feature("conv.grouped.depthwise", groups > 1 and depth == 1)
    check_weights(call, (image, filter, bias), 0, CONV_SCHEMES, notes)
    rows, columns = slide(call, tuple(sizes), tuple(taps), notes)
    shape = batch, rows.windows, columns.windows, units

    def multiply(x: Array, w: Array) -> Array:
        return convolved(patches(x, rows.pixels(), columns.pixels()), w.reshape(groups, -1, *w.shape[1:]))

    return weighted(call, (image, filter, bias), shape, multiply, rows.taps * columns.taps * depth)


def depthwise(call: Call, notes: Notes) -> list[Computed]:
    image, filter, bias = *call.operands[:2], bias_of(call, 2)
    check_image(image, notes, filter)
    (batch, *sizes, channels), (one, *taps, units) = image.shape, filter.shape
    if one != 1 or units % channels:
        detail = f"the input has {channels} channel(s), and the filter is {list(filter.shape)}"
        notes.invalid("depthwise.channels", detail)
    elif call.options["depth_multiplier"] != units // channels:
        notes.unspecified("depthwise.other-multiplier")
    notes.feature("depthwise.multiplied", units > channels)
    check_weights(call, (image, filter, bias), 3, DEPTHWISE_SCHEMES, notes)
    rows, columns = slide(call, tuple(sizes), tuple(taps), notes)
    shape = batch, rows.windows, columns.windows, units

    def multiply(x: Array, w: Array) -> Array:
        by_channel = w.reshape(*taps, channels, -1, 1).transpose(2, 3, 0, 1, 4)
        return convolved(patches(x, rows.pixels(), columns.pixels()), by_channel)

    return weighted(call, (image, filter, bias), shape, multiply, rows.taps * columns.taps)


SPECS = [
    Spec(
        "CONV_2D",
        inputs=(Input("input"), Input("filter", "weights"), BIAS),
        options=SLIDING | ACTIVATION | DILATION | {"quantized_bias_type": 0},
        outputs=conv,
        **with_weights((*CONV_RULES, *WINDOW_RULES, DILATION_RULE), *CONV_SCHEMES),
        ranks=range(4, 5),
        family="windows",
        types=FLOAT_OR_QUANTIZED,
        incidental=WINDOW_INCIDENTAL,
        examples=(
            Example("The filter is not flipped", row(1, 2, 3), row(1, 10), [100], padding=VALID, **UNIT_STRIDES),
            Example("SAME puts an odd pixel of padding after", row(1, 2, 3), row(1, 10), **UNIT_STRIDES),
            Example(
                "With a stride, less padding may be needed", row(1, 2, 3, 4), row(1, 10, 100), stride_w=2, stride_h=1
            ),
        ),
    ),
    Spec(
        "DEPTHWISE_CONV_2D",
        inputs=(Input("input"), Input("filter", "weights"), BIAS),
        options=SLIDING | {"depth_multiplier": 0} | ACTIVATION | DILATION,
        outputs=depthwise,
        **with_weights((*DEPTHWISE_RULES, *WINDOW_RULES, DILATION_RULE), *DEPTHWISE_SCHEMES),
        ranks=range(4, 5),
        family="windows",
        types=FLOAT_OR_QUANTIZED,
        incidental=WINDOW_INCIDENTAL,
        examples=(
            Example(
                "The multiplier is innermost",
                [[[[1, 2]]]],
                [[[[1, 10, 100, 1000]]]],
                depth_multiplier=2,
                **UNIT_STRIDES,
            ),
            Example(
                "A dilated filter skips pixels",
                row(1, 2, 3),
                row(1, 10),
                padding=VALID,
                depth_multiplier=1,
                dilation_w_factor=2,
                **UNIT_STRIDES,
            ),
        ),
    ),
]
