"""What TFLite's operator definitions admit, which is less than the schema can hold and the rules give a meaning to.

The source is tfl_ops.td, against which TensorFlow's converter verifies what it writes.
"""

from typing import NamedTuple

from .arithmetic.activation import has_far_end
from .arithmetic.result import is_quantized
from .call import Call
from .registry import SPECS, data_of


class Definition(NamedTuple):
    plain: frozenset[str]  # the data's dtypes without quantization
    quantized: frozenset[str]
    index_types: frozenset[str]  # no definition gives two of its parameters different ones
    max_rank: int | None


_DTYPES = {
    "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "bool": "bool",
    "i8": "int8", "i16": "int16", "i32": "int32", "i64": "int64",
    "u8": "uint8", "u16": "uint16", "u32": "uint32", "u64": "uint64",
}  # fmt: skip
_ANY = " ".join(_DTYPES)
_DTYPES |= {"i4": "int4", "i2": "int2"}
_LONGEST_AXIS = 2**24

# Quantized i16 is not listed for the starred operators, but the quantizer writes it, after the verifier has run.
_TABLE = {
    # operator               plain data                               quantized    parameters     rank
    "BATCH_TO_SPACE_ND":    ("f32 i8 u8 i32 i64",                     "i8 u8 i16", "i32",         4),
    "BROADCAST_TO":         ("f32 i8 u8 i16 i32 u32 i64 bool",        "i8 u8 i16", "i32 i64",     8),
    "CONCATENATION":        ("f32 f16 i8 u8 i16 i32 u32 i64 bool",    "i8 u8 i16", "",            None),  # *
    "DEPTH_TO_SPACE":       ("f32 i8 u8 i32 i64",                     "i8 u8",     "",            4),
    "DYNAMIC_UPDATE_SLICE": ("f32 f16 bf16 i8 i16 i32 i64 bool",      "i8",        "i32 i64",     None),
    "EXPAND_DIMS":          (_ANY,                                    "i8 u8 i16", "i32 i64",     None),
    "GATHER":               ("f32 i8 u8 i16 i32 i64 bool",            "i8 u8 i16", "i16 i32 i64", None),
    "GATHER_ND":            ("f32 i8 u8 i16 i32 i64 bool",            "i8 i16",    "i16 i32 i64", None),  # *
    "MIRROR_PAD":           ("f32 i8 u8 i32 i64",                     "i8 u8 i16", "i32 i64",     None),
    "PACK":                 ("f32 i8 u8 i16 i32 u32 i64",             "i8 u8 i16", "",            None),
    "PAD":                  ("f32 i32 i64 bool",                      "i8 u8 i16", "i32 i64",     5),
    "PADV2":                ("f32 u8 i32 i64 bool",                   "i8 u8",     "i32 i64",     5),
    "RESHAPE":              (_ANY,                                    "i8 u8 i16", "i32",         None),
    "REVERSE_V2":           ("f32 u8 i16 i32 i64 bool",               "i8 u8 i16", "i32",         None),
    "SLICE":                ("f32 f16 i8 u8 i32 u32 i64 bool",        "i8 u8 i16", "i32 i64",     6),
    "SPACE_TO_BATCH_ND":    ("f32 i32 i64",                           "i8 u8 i16", "i32",         4),
    "SPACE_TO_DEPTH":       ("f32 i32 i64",                           "i8 u8",     "",            4),
    "SPLIT":                ("f32 i8 u8 i16 i32",                     "i8 u8 i16", "i32",         None),
    "SPLIT_V":              ("f32 i8 u8 i16 i32 i64",                 "i8 u8 i16", "i32",         None),
    "SQUEEZE":              (_ANY,                                    "i8 u8 i16", "",            None),
    "STRIDED_SLICE":        ("f32 f16 i8 u8 i16 i32 u32 i64 bool",    "i8 u8 i16", "i32",         6),
    "TILE":                 ("f32 u8 i32 i64 bool",                   "i8 u8 i16", "i32 i64",     None),  # *
    "TRANSPOSE":            ("f32 f16 bf16 i8 u8 i32 i64 bool",       "i8 u8 i16", "i32",         8),
    "UNPACK":               ("f32 f16 bf16 i8 u8 i16 i32 bool",       "i8 u8 i16", "",            None),

    "ADD":                  ("f32 f16 i16 i32 i64",                   "i8 u8 i16", "",            6),
    "ARG_MAX":              ("f32 i8 u8 i32 bool",                    "i8 u8",     "i32 i64",     None),
    "ARG_MIN":              ("f32 i8 u8 i32 bool",                    "i8 u8",     "i32 i64",     None),
    "AVERAGE_POOL_2D":      ("f32",                                   "i8 u8 i16", "",            None),
    "BATCH_MATMUL":         ("f32 f16",                               "i8 i16",    "",            5),
    "CONV_2D":              ("f32",                                   "i8 u8 i16", "",            None),
    "DEPTHWISE_CONV_2D":    ("f32 f16",                               "i8 u8 i16", "",            None),
    "DIV":                  ("f32 f16 i32",                           "i8 u8 i16", "",            6),
    "FULLY_CONNECTED":      ("f32 f16",                               "i8 u8 i16", "",            None),
    "L2_POOL_2D":           ("f32",                                   "",          "",            None),
    "MAXIMUM":              ("f32 f16 i32 i64",                       "i8 u8 i16", "",            5),
    "MAX_POOL_2D":          ("f32",                                   "i8 u8 i16", "",            None),
    "MEAN":                 ("f32 f16 i32 i64",                       "i8 u8 i16", "i32",         None),
    "MINIMUM":              ("f32 i32 i64",                           "i8 u8 i16", "",            5),
    "MUL":                  ("f32 f16 i16 i32 u32 i64",               "i8 u8 i16", "",            6),
    "REDUCE_MAX":           ("f32 f16 i32 i64",                       "i8 u8 i16", "i32",         None),
    "REDUCE_MIN":           ("f32 i32 i64",                           "i8 u8 i16", "i32",         None),
    "REDUCE_PROD":          ("f32 i32 i64",                           "i8 u8 i16", "i32",         None),
    "RESIZE_BILINEAR":      ("f32",                                   "i8 u8 i16", "i32",         None),
    "RESIZE_NEAREST_NEIGHBOR": ("f32",                                "i8 u8 i16", "i32",         None),
    "SUB":                  ("f32 f16 i32 i64",                       "i8 u8 i16", "",            6),
    "SUM":                  ("f32 f16 i32 i64",                       "i8 u8 i16", "i32",         None),
    "TRANSPOSE_CONV":       ("f32",                                   "i8 u8 i16", "i32",         None),

    "ABS":                  ("f32 i16 i32",                            "i8 i16",    "",            None),
    "ADD_N":                ("f32 i32",                                "",          "",            None),
    "CAST":                 (_ANY.removesuffix(" u64"),                "",          "",            None),
    "CEIL":                 ("f32",                                    "",          "",            None),
    "COS":                  ("f32 f16",                                "",          "",            None),
    "CUMSUM":               ("f32 i32 i64",                            "",          "i32",         None),
    "DEQUANTIZE":           ("f16",                                    "i8 u8 i16 i4 i2", "",      None),
    "ELU":                  ("f32",                                    "",          "",            None),
    "EQUAL":                ("f32 u8 i16 i32 i64 bool",                "i8 u8 i16", "",            4),
    "EXP":                  ("f32 f16",                                "i8 i16",    "",            None),
    "FILL":                 ("f16 f32 bool i32 i64",                   "i8 i16",    "i32 i64",     None),
    "FLOOR":                ("f32",                                    "",          "",            None),
    "FLOOR_DIV":            ("f32 i8 i16 i32",                         "",          "",            4),
    "FLOOR_MOD":            ("f32 i8 i16 i32 i64",                     "",          "",            4),
    "GREATER":              ("f32 i32 i64",                            "i8 u8",     "",            4),
    "GREATER_EQUAL":        ("f32 i16 i32 i64",                        "i8 u8",     "",            4),
    "HARD_SWISH":           ("f32",                                    "i8 u8",     "",            None),
    "L2_NORMALIZATION":     ("f32",                                    "i8 u8",     "",            None),
    "LEAKY_RELU":           ("f32",                                    "i8 u8 i16", "",            None),
    "LESS":                 ("f32 i16 i32 i64",                        "i8 u8",     "",            4),
    "LESS_EQUAL":           ("f32 i32 i64",                            "i8 u8",     "",            4),
    "LOG":                  ("f32",                                    "i8 i16",    "",            None),  # *
    "LOGICAL_AND":          ("bool",                                   "",          "",            None),
    "LOGICAL_NOT":          ("bool",                                   "",          "",            None),
    "LOGICAL_OR":           ("bool",                                   "",          "",            None),
    "LOGISTIC":             ("f32",                                    "i8 u8 i16", "",            None),
    "LOG_SOFTMAX":          ("f32",                                    "i8 u8",     "",            None),
    "NEG":                  ("f32 i32 i64",                            "",          "",            None),
    "NOT_EQUAL":            ("f32 i32 i64 bool",                       "i8 u8 i16", "",            4),
    "PRELU":                ("f32",                                    "i8 u8",     "",            4),
    "QUANTIZE":             ("f32",                                    "i8 u8 i16", "",            None),
    "RELU":                 ("f32",                                    "i8 u8 i16", "",            None),
    "RELU6":                ("f32",                                    "i8 u8 i16", "",            None),  # *
    "ROUND":                ("f32",                                    "",          "",            None),
    "RSQRT":                ("f32",                                    "i8 i16",    "",            None),
    "SELECT_V2":            ("f32 i8 i16 i32 i64 bool",                "i8 u8 i16", "",            5),
    "SHAPE":                (_ANY,                                     "i8 u8 i16", "",            None),
    "SIN":                  ("f32 f16",                                "",          "",            None),
    "SOFTMAX":              ("f32 f16",                                "i8 u8 i16", "",            None),
    "SQRT":                 ("f32",                                    "i8 i16",    "",            None),
    "SQUARE":               ("f32",                                    "",          "",            None),
    "SQUARED_DIFFERENCE":   ("f32 i32",                                "i8",        "",            4),
    "TANH":                 ("f32 f16",                                "i8 u8 i16", "",            None),
    "ZEROS_LIKE":           ("f32 i32 i64",                            "",          "",            None),

    "BROADCAST_ARGS":       ("i32 i64",                                "",          "",            None),
    "EMBEDDING_LOOKUP":     ("f32 i8 u8",                              "i8 i4 i2",  "i32",         None),
    "GELU":                 ("f32 f16",                                "i8 u8 i16", "",            None),  # *
    "LOCAL_RESPONSE_NORMALIZATION": ("f32",                            "",          "",            None),
    "ONE_HOT":              ("f32 i8 u8 i32 i64 bool",                 "",          "i32 i64",     None),
    "POW":                  ("f32 i32",                                "",          "",            4),
    "RANGE":                ("f32 i32 i64",                            "",          "",            None),
    "REDUCE_ALL":           ("bool",                                   "",          "i32",         None),
    "REDUCE_ANY":           ("bool",                                   "",          "i32",         None),
    "RELU_0_TO_1":          ("f32",                                    "i8 u8",     "",            None),
    "RELU_N1_TO_1":         ("f32",                                    "i8 u8",     "",            None),
    "SELECT":               ("f32 i8 i16 i32 i64 bool",                "i8 u8 i16", "",            None),
    "SIGN":                 ("f32 i32",                                "",          "",            None),
    "TOPK_V2":              ("f32 i8 u8 i16 i32 i64",                  "i8 u8",     "i16 i32",     None),

    "SVDF":                 ("f32",                                    "i8",        "",            None),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": ("f32",                            "i8",        "",            None),
    "ASSIGN_VARIABLE":      ("f32 f64 i8 u8 i32 i64 bool",             "i8 u8 i16", "",            None),
    **dict.fromkeys(
        ("CALL_ONCE", "IF", "READ_VARIABLE", "STABLEHLO_COMPOSITE", "VAR_HANDLE", "WHILE"),
        (_ANY, "i8 u8 i16", "", None),
    ),
}  # fmt: skip


def _dtypes(names: str) -> frozenset[str]:
    return frozenset(_DTYPES[name] for name in names.split())


DEFINITIONS = {
    op: Definition(_dtypes(plain), _dtypes(quantized), _dtypes(index_types), max_rank)
    for op, (plain, quantized, index_types, max_rank) in _TABLE.items()
}


def _definition(op: str) -> Definition:
    """An operator without a row admits all that its rules do, so a runtime may refuse none of its calls."""
    every = _dtypes(_ANY)
    return DEFINITIONS.get(op) or Definition(every, every, frozenset(SPECS[op].index_types), None)


def beyond_tflite(call: Call) -> str:
    """Why a runtime may refuse this valid call and still implement TFLite; empty if there is no such reason."""
    index_types = _definition(call.op).index_types
    for entry, operand in zip(SPECS[call.op].entries(call), call.operands, strict=True):
        if entry.role == "parameter":
            if operand.dtype not in index_types:
                return f"{entry.name} is {operand.dtype}, and TFLite defines only {' or '.join(sorted(index_types))}"
        # TFLite's int16 is symmetric, although the converter passes on an asymmetric 16-bit FakeQuant unchecked.
        elif operand.quantization and any(operand.quantization.zero_points) and operand.dtype == "int16":
            return f"{entry.name} is int16 with zero point {operand.quantization.zero_point}, and TFLite defines only 0"
    if call.output_quantization and any(call.output_quantization.zero_points) and _is_int16(call):
        return f"the output is int16 with zero point {call.output_quantization.zero_point}, and TFLite defines only 0"
    if max(data_of(call).shape, default=0) > _LONGEST_AXIS:
        return f"an axis has more than {_LONGEST_AXIS:,} elements, which a runtime may have no room for"
    if has_far_end(call):
        return "an end of the activation is 2^31 steps of the output's scale, or more"
    return SPECS[call.op].may_refuse(call)


def _is_int16(call: Call) -> bool:
    return (call.output_dtype if call.op == "QUANTIZE" else data_of(call).dtype) == "int16"


def is_defined(call: Call) -> bool:
    """Whether the definition admits this valid call altogether, so that a converter could write it."""
    definition, data = _definition(call.op), data_of(call)
    return (
        data.dtype in (definition.quantized if is_quantized(data) else definition.plain)
        and (definition.max_rank is None or _limited_rank(call) <= definition.max_rank)
        and _has_defined_operands(call)
        and not beyond_tflite(call)
    )


def _limited_rank(call: Call) -> int:
    """The rank to which `max_rank` applies."""
    data = call.operands[0]
    if SPECS[call.op].family == "broadcasting" and len({operand.shape for operand in call.operands}) == 1:
        return 0  # the limit is that of broadcasting
    match call.op:
        case "BROADCAST_TO":  # the output's
            return call.operands[1].value.size
        case "STRIDED_SLICE":  # with the new axes
            entries = (1 << call.operands[1].value.size) - 1
            return data.rank + int(call.options["new_axis_mask"] & ~call.options["ellipsis_mask"] & entries).bit_count()
        case "TRANSPOSE":  # without the axes of size 1
            return data.rank - data.shape.count(1)
    return max(call.operands[i].rank for i in SPECS[call.op].indices(call, "data", "condition"))


def _has_defined_operands(call: Call) -> bool:
    """Kernels also take a vector of one element for a scalar, and a RESHAPE whose shape is only in its options."""
    ranks = [operand.rank for operand in call.operands[1:]]
    return ranks == _OPERAND_RANKS.get(call.op, ranks)


# Of the operands after the data. The converter gives a convolution without a bias one of zeros.
_OPERAND_RANKS = {
    "CONV_2D": [4, 1], "CUMSUM": [0], "DEPTHWISE_CONV_2D": [4, 1], "PADV2": [2, 0], "RESHAPE": [1], "SPLIT_V": [1, 0],
}  # fmt: skip
