"""The operator version that TensorFlow's converter would write, given types, ranks and options."""

from collections.abc import Callable

from .dtypes import PACKED
from .graph import ABSENT, Graph, Operator, Tensor

_LSTM = "UNIDIRECTIONAL_SEQUENCE_LSTM"
_PAD = (("bool", 5), ("rank>4", 4), ("int16", 3), ("int8", 2))
_BATCH = (("int16", 4), ("rank!=4", 3), ("int8", 2))
_INT16_INT8 = (("int16", 3), ("int8", 2))
_MAXIMUM = (("int16", 4), ("stretched rank>4", 3), ("int8", 2))
_CASTS = (("bfloat16", 7), ("float64", 5), ("float16", 5), ("uint16", 4), ("int8", 3), ("uint32", 2))

# TFLite's table, op_version.cc. The first trait that the operator has decides. Without one, or without a row, the
# version is 1. A trait is a type, a rank, the second input's type after "by", an option that is set,
# or a key of `_CONDITIONS`.
_VERSIONS: dict[str, tuple[tuple[str, int], ...]] = {
    "STRIDED_SLICE": (
        ("offset", 8), ("uint32", 7), ("ellipsis_mask", 6), ("new_axis_mask", 6), ("rank>4", 4), ("bool", 3),
        ("int8", 2),
    ),
    "PAD": _PAD,
    "PADV2": _PAD,
    "MIRROR_PAD": _INT16_INT8,
    "UNPACK": (("int8", 2), ("uint8", 2), ("bool", 3), ("int16", 4), ("float16", 5), ("bfloat16", 5)),
    "PACK": (("int8", 2), ("int16", 3), ("uint32", 4)),
    "SLICE": (("float16", 8), ("uint32", 6), ("rank>4", 5), ("int16", 4), ("int8", 2)),
    "SPLIT": (("int16", 4), ("int32", 3), ("int8", 2)),
    "SPLIT_V": (("int8", 2),),
    "CONCATENATION": (("float16", 6), ("uint32", 4), ("int16", 3), ("int8", 2)),
    "GATHER": (("int16 indices", 6), ("batch_dims", 5), ("int16", 4), ("bool", 3), ("int8", 2)),
    "GATHER_ND": (("bool", 5), ("int16 indices", 4), ("int16", 3)),
    "TRANSPOSE": (
        ("float16", 9), ("rank>6", 8), ("bfloat16", 8), ("rank>5", 6), ("int16", 5), ("rank>4", 4), ("bool", 3),
        ("int8", 2),
    ),
    "REVERSE_V2": (("int8", 3), ("bool", 2)),
    "TILE": (("int8", 3),),
    "BROADCAST_TO": (("int8", 3), ("int16", 3), ("always", 2)),
    "SPACE_TO_BATCH_ND": _BATCH,
    "BATCH_TO_SPACE_ND": _BATCH,
    "SPACE_TO_DEPTH": (("int8", 2),),
    "DEPTH_TO_SPACE": (("int8", 2),),
    "DYNAMIC_UPDATE_SLICE": (("bfloat16", 6), ("int16", 4), ("float16", 3), ("int64 indices", 2)),
    # The table's other tests for int16 convolutions never hold.
    "CONV_2D": (
        ("stated bias", 8), ("grouped", 6), ("int8 by int4", 7), ("int8", 3), ("hybrid per axis", 5),
        ("float32 by int8", 2),
    ),
    "DEPTHWISE_CONV_2D": (
        ("hybrid per axis", 6), ("float32 by int8", 4), ("int8 by int4", 7), ("int8", 3), ("dilated", 2),
    ),
    "TRANSPOSE_CONV": (("fused_activation_function", 4), ("4 inputs", 3), ("int8 weights", 2)),
    "AVERAGE_POOL_2D": _INT16_INT8,
    "MAX_POOL_2D": _INT16_INT8,
    "RESIZE_BILINEAR": (("int16", 4), ("half_pixel_centers", 3), ("int8", 2)),
    "RESIZE_NEAREST_NEIGHBOR": (("int16", 4), ("half_pixel_centers", 3), ("align_corners", 3), ("int8", 2)),
    "FULLY_CONNECTED": (
        ("by int2", 14), ("int16 by int4", 13), ("hybrid per axis", 12), ("stated bias", 11), ("2 inputs", 6),
        ("keep_num_dims", 5), ("int8 by int4", 10), ("int8", 4), ("hybrid asymmetric", 9), ("float32 by int8", 3),
    ),
    "BATCH_MATMUL": (*_INT16_INT8, ("hybrid asymmetric", 4)),
    "EMBEDDING_LOOKUP": (("by int4", 4), ("by per axis", 4), ("by int2", 5)),
    "SVDF": (("int8", 3), ("hybrid asymmetric", 4), ("float32 by int8", 2)),
    _LSTM: (("int16", 5), ("diagonal_recurrent_tensors", 4), ("hybrid asymmetric", 3), ("float32 by int8", 2)),
    "ADD": (("float16", 6), ("plain int16", 5), ("int64", 4), ("rescaled int16", 3), ("int8", 2)),
    "SUB": (("rescaled int16", 5), ("int64", 4), ("stretched rank>4", 3), ("int8", 2)),
    "MUL": (
        ("float16", 8), ("plain int16", 7), ("uint32", 7), ("int64", 5), ("int16", 4), ("scales up", 3), ("int8", 2),
    ),
    "DIV": (("stretched rank>4", 2),),
    "MAXIMUM": _MAXIMUM,
    "MINIMUM": _MAXIMUM,
    "MEAN": _INT16_INT8,
    "SUM": (("int8", 2),),
    "REDUCE_MAX": _INT16_INT8,
    "REDUCE_MIN": _INT16_INT8,
    "REDUCE_PROD": (("int8", 2), ("int16", 2)),
    "ARG_MAX": (("bool", 3), ("int8", 2)),
    "ARG_MIN": (("bool", 3), ("int8", 2)),
    **dict.fromkeys(("SQUARED_DIFFERENCE", "GREATER", "LESS_EQUAL", "LOG_SOFTMAX", "L2_NORMALIZATION"), (("int8", 2),)),
    **dict.fromkeys(("LESS", "GREATER_EQUAL", "RELU6", "LOGISTIC", "TANH", "RSQRT"), _INT16_INT8),
    **dict.fromkeys(("FLOOR_MOD", "SQRT", "EXP", "LOG"), (("int8", 2), ("int16", 2))),
    "FLOOR_DIV": (("int16", 3), ("int8", 3), ("float32", 2)),
    "EQUAL": (("int16", 5), ("int8", 2)),
    "NOT_EQUAL": (("int16", 4), ("int8", 2)),
    "SOFTMAX": (("float16", 4), *_INT16_INT8),
    **dict.fromkeys(("SIN", "COS"), (("float16", 2),)),
    "GELU": (("float16", 3), ("int8", 2), ("uint8", 2)),
    "SIGN": (("int32", 2),),
    "RANGE": (("int64", 2),),
    "SELECT": (("rank 5", 3),),
    "TOPK_V2": (("int16", 3), ("int16 indices", 3), ("to int16", 3), ("int8", 2)),
    "QUANTIZE": (("to per axis", 3), ("to int16", 2)),
    "DEQUANTIZE": (("int2", 7), ("int4", 6), ("int16", 3), ("float16", 3), ("int8 per axis", 5), ("int8", 2)),
    "CAST": tuple((side + dtype, version) for dtype, version in _CASTS for side in ("", "to ")),
    "FILL": (("float16", 4), ("int8", 3), ("int16", 3), ("bool", 2)),
    "RELU": (("int16", 3), ("int8", 2), ("uint8", 2)),
    "LEAKY_RELU": (("int16", 2),),
    "ABS": (("int32", 5), ("plain int16", 4), ("int16", 3), ("int8", 2)),
}  # fmt: skip

# The 16x8 quantizer does not go by that table. It raises the float operator's version to this, mostly that for int8.
_AFTER_16X8 = {
    "FULLY_CONNECTED": 4,
    **dict.fromkeys((
        "BROADCAST_TO", "CONV_2D", "DEPTHWISE_CONV_2D", "FILL", "GATHER_ND", "REVERSE_V2", "TILE", "TRANSPOSE_CONV",
    ), 3),
    **dict.fromkeys((
        "ABS", "ADD", "AVERAGE_POOL_2D", "BATCH_MATMUL", "BATCH_TO_SPACE_ND", "CONCATENATION", "DEQUANTIZE", "EXP",
        "GATHER", "GELU", "LEAKY_RELU", "LOG", "LOGISTIC", "MAXIMUM", "MAX_POOL_2D", "MEAN", "MINIMUM", "MIRROR_PAD",
        "MUL", "PACK", "PAD", "PADV2", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "RELU", "RELU6", "RESIZE_BILINEAR",
        "RESIZE_NEAREST_NEIGHBOR", "RSQRT", "SLICE", "SOFTMAX", "SPACE_TO_BATCH_ND", "SPLIT", "SPLIT_V", "SQRT",
        "SQUARED_DIFFERENCE", "STRIDED_SLICE", "SUB", "SUM", "TANH", "TRANSPOSE",
    ), 2),
    "UNPACK": 1,
}  # fmt: skip


def operator_version(operator: Operator, graph: Graph) -> int:
    if operator.version is not None:
        return operator.version
    if not operator.inputs:
        return 1
    data = _data(operator, graph)
    if operator.name == "QUANTIZE" and data.dtype == "float32":
        return table_version(operator, graph) if any(_is_per_axis(graph.tensors[i]) for i in operator.outputs) else 1
    if any(graph.tensors[index].dtype in PACKED for index in operator.inputs[1:2]):  # other quantizers write these
        return table_version(operator, graph)
    if data.dtype != "int16" or (data.quantization and operator.name not in _AFTER_16X8):
        return table_version(operator, graph)
    if not data.quantization:  # the converter gives every tensor a quantization table, and takes that for a scale
        return _looked_up(operator, graph, ())
    floats = tuple(t._replace(dtype="float32", quantization=None) if t.quantization else t for t in graph.tensors)
    return max(table_version(operator, graph._replace(tensors=floats)), _AFTER_16X8[operator.name])


def table_version(operator: Operator, graph: Graph) -> int:
    """The version that TFLite's table gives. It differs from the converter's only where there is int16."""
    if not operator.inputs:
        return 1
    data = _data(operator, graph)
    return _looked_up(operator, graph, () if data.quantization else (f"plain {data.dtype}",))


def _data(operator: Operator, graph: Graph) -> Tensor:
    position = -1 if operator.name in ("SPLIT", "FILL") else 0
    if operator.name == "TRANSPOSE_CONV" and len(operator.inputs) > 2:
        position = 2
    return graph.tensors[operator.inputs[position]]


def _looked_up(operator: Operator, graph: Graph, more_traits: tuple[str, ...]) -> int:
    if operator.name == _LSTM:  # its first weights are optional
        operator = operator._replace(inputs=(operator.inputs[0], *operator.inputs[2:]))
    data, last = _data(operator, graph), graph.tensors[operator.inputs[-1]]
    traits = [data.dtype, last.dtype + " indices", *_RANK_TRAITS[min(len(data.shape), 7)], *more_traits]
    for result in (graph.tensors[index] for index in operator.outputs[:2]):
        traits += [f"to {result.dtype}", "to per axis" if _is_per_axis(result) else ""]
    for second in (graph.tensors[index] for index in operator.inputs[1:2]):
        traits += [
            f"by {second.dtype}",
            f"{data.dtype} by {second.dtype}",
            "by per axis" if _is_per_axis(second) else "",
        ]
    traits += [f"{data.dtype} per axis"] if _is_per_axis(data) else []
    for trait, version in _VERSIONS.get(operator.name, ()):
        if trait in traits or operator.options.get(trait) or (trait in _CONDITIONS and _has(trait, operator, graph)):
            return version
    return 1


def _is_per_axis(tensor: Tensor) -> bool:
    return tensor.quantization is not None and len(tensor.quantization.scales) > 1 and not tensor.quantization.block


def _has_own_scales(weights: Tensor, op: str) -> bool:
    """Whether there is a scale for each output channel, even if there is only one channel."""
    units = weights.shape[3:] if op == "DEPTHWISE_CONV_2D" else weights.shape[:1]
    return weights.quantization is not None and (len(weights.quantization.scales),) == units


def _is_hybrid(x: Tensor, weights: Tensor) -> bool:
    return (x.dtype, weights.dtype) == ("float32", "int8")


def _has(trait: str, operator: Operator, graph: Graph) -> bool:
    """The operator need not be valid."""
    if len(operator.inputs) < 2 or not operator.outputs:
        return False
    x, y, result = (graph.tensors[index] for index in (*operator.inputs[:2], operator.outputs[0]))
    return bool(_CONDITIONS[trait](operator, x, y, result))


def _scales_up(*tensors: Tensor) -> bool:
    """Whether MUL's multiplier is 1 or more."""
    x, y, result = (tensor.quantization.scale if tensor.quantization else 0 for tensor in tensors)
    return x * y >= result > 0


# Each takes an operator, its first two inputs and its output.
_CONDITIONS: dict[str, Callable[[Operator, Tensor, Tensor, Tensor], object]] = {
    "2 inputs": lambda op, *_: len(op.inputs) == 2,
    "4 inputs": lambda op, *_: len(op.inputs) == 4 and op.inputs[3] != ABSENT,
    "grouped": lambda _, x, w, __: len(x.shape) == len(w.shape) == 4 and x.shape[3] > w.shape[3],
    "dilated": lambda op, *_: {op.options.get(f"dilation_{axis}_factor", 1) for axis in "hw"} != {1},
    "stated bias": lambda op, x, *_: x.dtype == "int16" and op.options.get("quantized_bias_type"),
    "hybrid per axis": lambda op, x, w, __: _is_hybrid(x, w) and _has_own_scales(w, op.name),
    "hybrid asymmetric": lambda op, x, w, _: _is_hybrid(x, w) and op.options.get("asymmetric_quantize_inputs"),
    "rank 5": lambda _, *tensors: any(len(tensor.shape) == 5 for tensor in tensors),
    "int8 weights": lambda _, __, w, ___: w.dtype == "int8",
    "rescaled int16": lambda op, x, *_: x.dtype == "int16" and not op.options.get("pot_scale_int16", True),
    "stretched rank>4": lambda _, x, y, __: x.shape != y.shape and max(len(x.shape), len(y.shape)) > 4,
    "scales up": lambda _, *tensors: _scales_up(*tensors),
}
_RANK_TRAITS = [
    ("always", *(f"rank>{lower}" for lower in range(4, rank)), *(["rank!=4"] if rank != 4 else [])) for rank in range(8)
]
