"""FULLY_CONNECTED: rows of the input times a matrix of weights."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.activation import ACTIVATION
from ..arithmetic.operand_types import FLOAT_OR_QUANTIZED
from ..arithmetic.result import Computed, zero_of
from ..arithmetic.weights import BIAS, HYBRID, bias_of, check_weights, weighted, with_weights
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Scheme, Spec, Validity

RULES = (
    Meaning(
        "fully-connected.result",
        "The weights are [outputs, depth]. The input, of any shape, is read as rows of that depth, and each output is "
        "a row times a row of the weights. The result is [rows, outputs]; with keep_num_dims, it has the input's "
        "shape but for the last axis.",
        {
            "dense.rows": "There is more than one row.",
            "dense.keep-dims": "keep_num_dims is set.",
            "dense.keep-dims.no-matrix": "The input has another rank than 2, so that changes the result's shape.",
            "dense.flattened": "The depth is not the size of the input's last axis.",
        },
    ),
    Validity("fully-connected.matrix", "The weights have two axes."),
    Validity(
        "fully-connected.depth",
        "The depth divides the number of input elements. With keep_num_dims, it is the size of the last axis.",
    ),
    Gap(
        "fully-connected.no-depth",
        "Weights without elements. With a depth of 0 the input does not say how many rows it has.",
    ),
    Gap(
        "fully-connected.shuffled",
        "weights_format is not DEFAULT. Only one uint8 kernel of LiteRT reads shuffled weights, with a second output.",
    ),
)
SCHEMES = (
    HYBRID,
    Scheme("float32", "int4"),
    Scheme("float32", "int4", has_blocks=True),
    Scheme("float32", "int2"),
    Scheme("int8", "int4"),
    Scheme("int8", "int2"),
    Scheme("int16", "int4"),
)
OPTIONS = {"weights_format": 0, "keep_num_dims": False, "asymmetric_quantize_inputs": False, "quantized_bias_type": 0}


def outputs(call: Call, notes: Notes) -> list[Computed]:
    x, weights, bias = *call.operands[:2], bias_of(call, 2)
    if call.options["weights_format"]:
        notes.give_up("fully-connected.shuffled")
    if weights.rank != 2:
        notes.stop("fully-connected.matrix", f"the weights have rank {weights.rank}")
    if 0 in weights.shape:
        notes.give_up("fully-connected.no-depth")
    (units, depth), keeps = weights.shape, call.options["keep_num_dims"]
    if x.value.size % depth or (keeps and x.shape[-1:] != (depth,)):
        notes.invalid("fully-connected.depth", f"the input is {list(x.shape)}, and the depth is {depth}")
    check_weights(call, (x, weights, bias), 0, SCHEMES, notes)
    notes.feature("dense.rows", x.value.size > depth)
    notes.feature("dense.keep-dims", keeps)
    notes.feature("dense.keep-dims.no-matrix", keeps and x.rank != 2)
    notes.feature("dense.flattened", x.shape[-1:] != (depth,))
    shape = (*x.shape[:-1], units) if keeps else (x.value.size // depth, units)

    def multiply(rows: Array, w: Array) -> Array:
        return np.asarray(np.einsum("rd,od->ro", rows.reshape(-1, depth), w)).reshape(shape)

    return weighted(call, (x, weights, bias), shape, multiply, depth, depth)


def may_refuse(call: Call) -> str:
    weights = call.operands[1]
    is_asymmetric = weights.dtype == "int8" and zero_of(weights)
    return "int8 weights have a zero point, and TFLite defines only 0" if is_asymmetric else ""


SPECS = [
    Spec(
        "FULLY_CONNECTED",
        inputs=(Input("input"), Input("weights", "weights"), BIAS),
        options=ACTIVATION | OPTIONS,
        outputs=outputs,
        **with_weights(RULES, *SCHEMES, never=("output.scalar",)),
        ranks=range(1, 6),
        family="matrices",
        types=FLOAT_OR_QUANTIZED,
        incidental=("dense.rows", "units.several"),
        may_refuse=may_refuse,
        examples=(
            Example("Each row of the weights makes one output", [[1, 2]], [[1, 10], [100, 1000]], [5, 0]),
            Example("The input is cut into rows of the weights' depth", [1, 2, 3, 4], [[1, 10]]),
            Example("keep_num_dims keeps the outer axes", [[[1, 2]], [[3, 4]]], [[1, 10]], keep_num_dims=True),
        ),
    )
]
