"""The operators that compute, as TensorFlow ops. Those have no quantized tensors, so such data goes through float64."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from ...model import Tensor
from ...model.dtypes import QUANTIZABLE, TYPES
from .eager_ops import Node, raw

_ACTIVATIONS = {1: (0, None), 2: (-1, 1), 3: (0, 6)}


def _is_quantized(tensor: Tensor) -> bool:
    return tensor.quantization is not None and tensor.dtype in QUANTIZABLE


def _real(value: Any, tensor: Tensor) -> Any:
    """A quantized bias has its scale stated, too."""
    if (used := tensor.quantization) is None:
        return value
    scales, zero_points = used.laid_over(tuple(value.shape))
    return (tf.cast(value, tf.float64) - np.asarray(zero_points, np.float64)) * scales


def _over_the_reals(compute: Callable[..., Any], node: Node, *operands: Any) -> Any:
    reals, output = [*map(_real, operands, node.inputs)], node.output
    if any(each.dtype == tf.float32 for each in reals):  # beside which the weights of a hybrid call are float32 too
        reals = [
            tf.cast(each, tf.float32) if t.quantization else each for each, t in zip(reals, node.inputs, strict=True)
        ]
    result = compute(node, *reals)
    low, high = _ACTIVATIONS.get(node.options.get("fused_activation_function", 0), (None, None))
    result = (
        result if low is None else tf.maximum(result, low if result.dtype.is_floating else max(low, result.dtype.min))
    )
    result = result if high is None else tf.minimum(result, high)
    if output.quantization and (_is_quantized(output) or (output.dtype == "int32" and result.dtype.is_floating)):
        scales, zero_points = output.quantization.laid_over(tuple(result.shape))
        steps = tf.round(tf.cast(result, tf.float64) / scales) + np.asarray(zero_points, np.float64)
        return tf.cast(tf.clip_by_value(steps, TYPES[output.dtype].min, TYPES[output.dtype].max), output.dtype)
    return result


def _sliding(node: Node) -> dict[str, Any]:
    options = node.options
    return {
        "strides": [1, options["stride_h"], options["stride_w"], 1],
        "padding": ("SAME", "VALID")[options["padding"]],
    }


def _dilated(node: Node, x: Any, filter: Any) -> Any:
    """As [height, width, channels, outputs], with zeros between the taps: TensorFlow cannot both dilate and stride."""
    steps = [node.options["dilation_h_factor"], node.options["dilation_w_factor"], 1, 1]
    if max(steps) > 1 and not np.isfinite(x).all():
        raise NotImplementedError("the zeros of a dilated filter would spread a NaN or an infinity")
    filter = tf.transpose(filter, [1, 2, 3, 0])
    shape = [(size - 1) * step + 1 for size, step in zip(filter.shape, steps, strict=True)]
    return raw.StridedSliceGrad(shape=shape, begin=[0] * 4, end=shape, strides=steps, dy=filter)


def _biased(x: Any, bias: Any) -> Any:
    return x if bias is None else x + bias


def _convolved(op: Callable[..., Any], node: Node, x: Any, filter: Any) -> Any:
    """The float32 kernels give an empty batch the input's shape, so that goes to the float64 ones."""
    dtype = x.dtype if x.shape[0] else tf.float64
    return tf.cast(op(input=tf.cast(x, dtype), filter=tf.cast(filter, dtype), **_sliding(node)), x.dtype)


def _conv(node: Node, x: Any, filter: Any, bias: Any = None) -> Any:
    return _biased(_convolved(raw.Conv2D, node, x, _dilated(node, x, filter)), bias)


def _depthwise(node: Node, x: Any, filter: Any, bias: Any = None) -> Any:
    """The op needs equal strides. With unequal ones, this is a convolution with a group for each channel."""
    if node.options["stride_h"] != node.options["stride_w"]:
        return _conv(node, x, tf.transpose(filter, [3, 1, 2, 0]), bias)
    filter = _dilated(node, x, filter)
    filter = tf.reshape(filter, [*filter.shape[:2], x.shape[3], -1])
    return _biased(_convolved(raw.DepthwiseConv2dNative, node, x, filter), bias)


def _transpose_conv(node: Node, shape: Any, filter: Any, x: Any, bias: Any = None) -> Any:
    filter = tf.transpose(filter, [1, 2, 0, 3])
    return _biased(raw.Conv2DBackpropInput(input_sizes=shape, filter=filter, out_backprop=x, **_sliding(node)), bias)


def _pool(op: Callable[..., Any], node: Node, x: Any) -> Any:
    return op(x, ksize=[1, node.options["filter_height"], node.options["filter_width"], 1], **_sliding(node))


def _resize(op: Callable[..., Any], node: Node, x: Any, size: Any) -> Any:
    return op(images=x, size=size, **node.options)


def _fully_connected(node: Node, x: Any, weights: Any, bias: Any = None) -> Any:
    rows = _biased(raw.MatMul(a=tf.reshape(x, [-1, weights.shape[1]]), b=weights, transpose_b=True), bias)
    return tf.reshape(rows, [*x.shape[:-1], weights.shape[0]]) if node.options["keep_num_dims"] else rows


def _floor_mod(x: Any, y: Any) -> Any:
    # The kernel reads a subnormal x as 0, and yet returns it, even against the sign of y. A product flushes it.
    return raw.FloorMod(x=x * 1, y=y)


def _binary(op: Callable[..., Any], _: Node, x: Any, y: Any) -> Any:
    return op(x=x, y=y)


def _reduce(op: Callable[..., Any], node: Node, x: Any, axis: Any) -> Any:
    """TFLite lets an axis be named twice."""
    distinct = {each % x.shape.rank: each for each in np.ravel(axis).tolist()}
    return op(input=x, axis=tf.constant([*distinct.values()], axis.dtype), keep_dims=node.options["keep_dims"])


def _arg(op: Callable[..., Any], node: Node, x: Any, axis: Any) -> Any:
    return op(input=x, dimension=tf.reshape(axis, []), output_type=node.output.dtype)


def _unary(op: Callable[..., Any], _: Node, x: Any) -> Any:
    return op(x)


def _cast(node: Node, x: Any) -> Any:
    return tf.cast(x, node.output.dtype)


def _cumsum(node: Node, x: Any, axis: Any) -> Any:
    return raw.Cumsum(x=x, axis=tf.reshape(axis, []), **node.options)


def _embedding_lookup(node: Node, rows: Any, table: Any) -> Any:
    return tf.cast(tf.gather(table, rows), node.output.dtype)


def _one_hot(node: Node, indices: Any, *scalars: Any) -> Any:
    depth, on, off = (tf.reshape(each, []) for each in scalars)
    return raw.OneHot(indices=indices, depth=depth, on_value=on, off_value=off, axis=node.options["axis"])


def _top_k(_: Node, x: Any, k: Any) -> list[Any]:
    """Quantization keeps the order."""
    return list(raw.TopKV2(input=x, k=tf.reshape(k, [])))


def _local_response(node: Node, x: Any) -> Any:
    options = dict(node.options)
    return raw.LRN(input=x, depth_radius=options.pop("radius"), **options)


def _instance_norm(node: Node, x: Any, gamma: Any, beta: Any) -> Any:
    gamma, beta, axes = (gamma, beta, [1, 2]) if x.shape.rank == 4 else (gamma[:, None], beta[:, None], [2])
    return tf.nn.batch_normalization(x, *tf.nn.moments(x, axes, keepdims=True), beta, gamma, node.options["epsilon"])


def _rms_norm(node: Node, x: Any, gamma: Any) -> Any:
    return x * tf.math.rsqrt(tf.reduce_mean(x * x, -1, keepdims=True) + node.options["epsilon"]) * gamma


def _rope(_: Node, x: Any, sin: Any, cos: Any) -> Any:
    first, second = tf.split(x, 2, -1)
    return x * cos + tf.concat([-second, first], -1) * sin


_UNARY = {
    "ABS": tf.abs, "CEIL": tf.math.ceil, "COS": tf.cos, "ELU": tf.nn.elu, "EXP": tf.exp, "FLOOR": tf.floor,
    "LOG": tf.math.log, "LOGICAL_NOT": tf.logical_not, "LOGISTIC": tf.sigmoid, "LOG_SOFTMAX": tf.nn.log_softmax,
    "NEG": tf.negative, "RELU": tf.nn.relu, "RELU6": tf.nn.relu6, "ROUND": tf.round, "RSQRT": tf.math.rsqrt,
    "SIN": tf.sin, "SQRT": tf.sqrt, "SQUARE": tf.square, "TANH": tf.tanh, "ZEROS_LIKE": tf.zeros_like,
    "SIGN": tf.sign, "RELU_0_TO_1": lambda x: tf.clip_by_value(x, 0, 1),
    "RELU_N1_TO_1": lambda x: tf.clip_by_value(x, -1, 1),
    "QUANTIZE": tf.identity, "DEQUANTIZE": partial(tf.cast, dtype=tf.float32),
    "HARD_SWISH": lambda x: x * (tf.nn.relu6(x + 3) / 6), "L2_NORMALIZATION": partial(tf.math.l2_normalize, axis=-1),
}  # fmt: skip
_BINARY = {
    "ADD": raw.AddV2, "SUB": raw.Sub, "MUL": raw.Mul, "DIV": raw.Div, "MAXIMUM": raw.Maximum, "MINIMUM": raw.Minimum,
    "SQUARED_DIFFERENCE": raw.SquaredDifference, "FLOOR_DIV": raw.FloorDiv, "FLOOR_MOD": _floor_mod,
    "EQUAL": raw.Equal, "NOT_EQUAL": raw.NotEqual, "LESS": raw.Less, "LESS_EQUAL": raw.LessEqual,
    "GREATER": raw.Greater, "GREATER_EQUAL": raw.GreaterEqual, "LOGICAL_AND": raw.LogicalAnd,
    "LOGICAL_OR": raw.LogicalOr, "POW": raw.Pow,
}  # fmt: skip
_COMPUTED: dict[str, Callable[..., Any]] = {
    **{name: partial(_unary, op) for name, op in _UNARY.items()},
    **{name: partial(_binary, op) for name, op in _BINARY.items()},
    "ADD_N": lambda _, *terms: raw.AddN(inputs=terms),
    "BROADCAST_ARGS": lambda _, s0, s1: raw.BroadcastArgs(s0=s0, s1=s1),
    "EMBEDDING_LOOKUP": _embedding_lookup,
    "GELU": lambda node, x: tf.nn.gelu(x, **node.options),
    "INSTANCE_NORM": _instance_norm,
    "LOCAL_RESPONSE_NORMALIZATION": _local_response,
    "ONE_HOT": _one_hot,
    "RANGE": lambda _, start, limit, delta: raw.Range(start=start, limit=limit, delta=delta),
    "REDUCE_ALL": partial(_reduce, raw.All),
    "REDUCE_ANY": partial(_reduce, raw.Any),
    "RMS_NORM": _rms_norm,
    "ROPE": _rope,
    "SELECT": lambda _, condition, x, y: raw.Select(condition=condition, x=x, y=y),
    "CAST": _cast,
    "CUMSUM": _cumsum,
    "FILL": lambda _, dims, value: raw.Fill(dims=dims, value=value),
    "LEAKY_RELU": lambda node, x: raw.LeakyRelu(features=x, **node.options),
    "PRELU": lambda _, x, slopes: tf.where(x < 0, x * slopes, x),
    "SELECT_V2": lambda _, condition, x, y: raw.SelectV2(condition=condition, t=x, e=y),
    "SHAPE": lambda node, x: raw.Shape(input=x, out_type=node.output.dtype),
    "SOFTMAX": lambda node, x: raw.Softmax(logits=x * node.options["beta"]),
    "ARG_MAX": partial(_arg, raw.ArgMax),
    "ARG_MIN": partial(_arg, raw.ArgMin),
    "AVERAGE_POOL_2D": partial(_pool, tf.nn.avg_pool2d),
    "BATCH_MATMUL": lambda node, x, y: raw.BatchMatMulV2(
        x=x, y=y, adj_x=node.options["adj_x"], adj_y=node.options["adj_y"]
    ),
    "CONV_2D": _conv,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _fully_connected,
    "L2_POOL_2D": lambda node, x: tf.sqrt(_pool(tf.nn.avg_pool2d, node, x * x)),
    "MAX_POOL_2D": partial(_pool, tf.nn.max_pool2d),
    "MEAN": partial(_reduce, raw.Mean),
    "REDUCE_MAX": partial(_reduce, raw.Max),
    "REDUCE_MIN": partial(_reduce, raw.Min),
    "REDUCE_PROD": partial(_reduce, raw.Prod),
    "RESIZE_BILINEAR": partial(_resize, raw.ResizeBilinear),
    "RESIZE_NEAREST_NEIGHBOR": partial(_resize, raw.ResizeNearestNeighbor),
    "SUM": partial(_reduce, raw.Sum),
    "TRANSPOSE_CONV": _transpose_conv,
}
ARITHMETIC = {op: partial(_over_the_reals, compute) for op, compute in _COMPUTED.items()} | {"TOPK_V2": _top_k}
