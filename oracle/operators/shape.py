"""SHAPE, FILL and ZEROS_LIKE: from a tensor to its shape, and from a shape to a tensor."""

import numpy as np

from ...model.dtypes import DTYPES
from ..arithmetic.operand_types import QUANTIZED
from ..arithmetic.result import Computed, Stored, ends
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity, parameter
from .arg_max import INT32, OUTPUT_TYPES

SHAPE_OP_RULES = (
    Meaning(
        "shape.result",
        "The output is a vector of the sizes that the input has in this invocation, in the type that out_type names.",
        {"to.int64": "The output is int64."},
    ),
    Validity("shape.out-type", "out_type is INT32 or INT64."),
)
FILL_RULES = (
    Meaning("fill.result", "The output has the sizes in the vector dims, and each element is the scalar value."),
    *SHAPE_RULES,
    Validity("fill.not-negative", "No size is negative; -1 has no special meaning."),
    Validity("fill.one-element", "value has exactly one element."),
    Gap(
        "fill.value-rank", "value has one element, but is no scalar. LiteRT refuses it, and TensorFlow takes a vector."
    ),
)
ZEROS_LIKE_RULES = (Meaning("zeros-like.result", "The output has the input's shape and type, and each element is 0."),)
_OF_INPUT_SHAPES = ("shape.dynamic.placeholder.input", "shape.unknown-rank.input")


def shape(call: Call, notes: Notes) -> list[Computed]:
    (x,), dtype = call.operands, OUTPUT_TYPES.get(call.options["out_type"])
    if dtype is None:
        notes.stop("shape.out-type", f"out_type is {call.options['out_type']}")
    notes.feature("to.int64", dtype == "int64")
    return [Stored(call, x, (x.rank,), lambda: (np.array(x.shape),) * 3, dtype)]


def fill(call: Call, notes: Notes) -> list[Computed]:
    dims, value = call.operands
    check_shape(dims, "dims", None, notes)
    if min(dims.numbers(), default=0) < 0:
        notes.invalid("fill.not-negative", f"dims is {dims.numbers()}")
    if value.value.size != 1:
        notes.invalid("fill.one-element", f"value has shape {list(value.shape)}")
    elif value.rank:
        notes.unspecified("fill.value-rank")
    return [Stored(call, value, tuple(dims.numbers()), lambda: ends(value))]


def zeros_like(call: Call, _notes: Notes) -> list[Computed]:
    (x,) = call.operands
    return [Stored(call, x, x.shape, lambda: (np.zeros(()),) * 3)]


SPECS = [
    Spec(
        "SHAPE",
        inputs=(Input("input"),),
        options={"out_type": 0},
        outputs=shape,
        rules=SHAPE_OP_RULES,
        family="conversions",
        types=Types(DTYPES, QUANTIZED, converts=True),
        only_picks=True,
        never=("output.scalar",),
        examples=(Example("A matrix", [[1, 2, 3]], out_type=INT32), Example("A scalar", 5, out_type=INT32)),
    ),
    Spec(
        "FILL",
        inputs=(parameter("dims"), Input("value")),
        outputs=fill,
        rules=FILL_RULES,
        ranks=range(1),
        family="conversions",
        types=Types(("float32", "float16", "int32", "int64", "bool"), ("int8", "int16"), keep_quantization=True),
        only_picks=True,
        never=("input.empty", "size.one", "rank.above-6", "invoke.twice.resized", *_OF_INPUT_SHAPES),
        examples=(Example("A matrix of sevens", [2, 3], 7),),
    ),
    Spec(
        "ZEROS_LIKE",
        inputs=(Input("input"),),
        outputs=zeros_like,
        rules=ZEROS_LIKE_RULES,
        family="conversions",
        types=Types(("float32", "int32", "int64"), ()),
        only_picks=True,
        examples=(Example("Whatever the input holds", [1, np.nan]),),
    ),
]
