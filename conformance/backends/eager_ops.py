"""Each operator as TensorFlow ops. TFLite's extensions are translated thinly, and the meaning is left to TensorFlow."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from ...model import Tensor
from ...model.dtypes import QUANTIZABLE
from ...model.graph import Options

raw = tf.raw_ops

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


class Node(NamedTuple):
    options: Options
    inputs: list[Tensor]
    output: Tensor  # the first
    differentiating: bool

    @property
    def zero_point(self) -> int:
        quantized = self.output.dtype in QUANTIZABLE
        return self.output.quantization.zero_point if quantized and self.output.quantization else 0


def _index(value: Any) -> Any:
    """Narrow index types are widened."""
    return (
        value if value.dtype in (tf.int32, tf.int64) else tf.cast(value, tf.int32 if value.dtype.size < 4 else tf.int64)
    )


def _scalar(value: Any) -> Any:
    """A one-element tensor stands for a scalar."""
    return raw.Reshape(tensor=value, shape=[]) if value.shape.rank else value


def _lacks(what: str, condition: object) -> None:
    if condition:
        raise NotImplementedError(f"TensorFlow has no equivalent of {what}")


def _strided_slice(node: Node, x: Any, begin: Any, end: Any, strides: Any) -> Any:
    _lacks("offset", node.options["offset"])
    masks = {name: node.options[name] for name in _MASKS}
    return raw.StridedSlice(input=x, begin=_index(begin), end=_index(end), strides=_index(strides), **masks)


def _pad(node: Node, x: Any, paddings: Any, fill: Any = None) -> Any:
    paddings = _index(paddings)
    if fill is None and not node.zero_point:
        return raw.Pad(input=x, paddings=paddings)
    fill = tf.constant(node.zero_point, x.dtype) if fill is None else _scalar(fill)
    padded = raw.PadV2(input=x, paddings=paddings, constant_values=fill)
    if not node.differentiating:
        return padded
    # PadV2 passes no gradient to its fill, but choosing the fill again wherever it landed does.
    inside = raw.Pad(input=tf.ones(x.shape, tf.bool), paddings=paddings)
    return tf.reshape(tf.where(tf.reshape(inside, [-1]), tf.reshape(padded, [-1]), fill), padded.shape)


def _mirror_pad(node: Node, x: Any, paddings: Any) -> Any:
    _lacks("MIRROR_PAD's gradient for empty data", node.differentiating and 0 in x.shape)
    return raw.MirrorPad(input=x, paddings=_index(paddings), mode={0: "REFLECT", 1: "SYMMETRIC"}[node.options["mode"]])


def _split_v(node: Node, x: Any, sizes: Any, axis: Any) -> Any:
    _lacks("a size of -1 for the only output", sizes.numpy().tolist() == [-1])
    return raw.SplitV(value=x, size_splits=_index(sizes), axis=_scalar(axis), num_split=node.options["num_splits"])


def _concatenation(node: Node, *parts: Any) -> Any:
    _lacks("a fused activation", node.options["fused_activation_function"])
    _lacks("concatenating scalars", not parts[0].shape.rank)
    rescaled = any(tensor.quantization != node.output.quantization for tensor in node.inputs)
    _lacks("requantization", rescaled and node.output.dtype == "uint8")
    return raw.ConcatV2(values=parts, axis=node.options["axis"]) if len(parts) > 1 else parts[0]


def _gather(node: Node, x: Any, indices: Any) -> Any:
    axis, batch_dims = node.options["axis"], node.options["batch_dims"]
    if node.differentiating and batch_dims < 0:  # the op counts from the end, but its gradient does not
        batch_dims += indices.shape.rank
    _lacks("GATHER's gradient for empty data", node.differentiating and 0 in x.shape)
    return raw.GatherV2(params=x, indices=_index(indices), axis=axis, batch_dims=batch_dims)


def _gather_nd(node: Node, x: Any, indices: Any) -> Any:
    _lacks("gathering from empty data", 0 in x.shape and (node.differentiating or 0 not in indices.shape[:-1]))
    indices = _index(indices)
    if not node.differentiating:
        return raw.GatherNd(params=x, indices=indices)
    # The gradient op needs a batch of indices, each with at least one coordinate, so both get a leading axis.
    zeros = tf.zeros([*indices.shape[:-1], 1], indices.dtype)
    indices = tf.expand_dims(tf.concat([zeros, indices], -1), 0)
    return tf.squeeze(raw.GatherNd(params=tf.expand_dims(x, 0), indices=indices), 0)


def _tile(node: Node, x: Any, multiples: Any) -> Any:
    # TensorFlow's gradient gives each multiple an axis of its own, and the product of those sizes overflows.
    huge = max(multiples.numpy().ravel().tolist(), default=0) >= 2**30
    _lacks("TILE's gradient for empty data with huge multiples", node.differentiating and 0 in x.shape and huge)
    return raw.Tile(input=x, multiples=_index(multiples))


def _transpose(node: Node, x: Any, order: Any) -> Any:
    if node.differentiating:  # the op takes negative axes, but its gradient does not
        order = tf.where(order < 0, order + x.shape.rank, order)
    return raw.Transpose(x=x, perm=_index(order))


def _reshape(node: Node, x: Any, shape: Any = None) -> Any:
    if shape is None or shape.shape.rank != 1:
        sizes = node.options["new_shape"] or ()
        shape = tf.constant(() if sizes == (0,) else sizes, tf.int32)  # old files write a scalar's shape as [0]
    return raw.Reshape(tensor=x, shape=_index(shape))


def _space_to_batch(node: Node, x: Any, block: Any, paddings: Any) -> Any:
    if node.zero_point:  # TensorFlow's op can only fill with 0
        x = _pad(node, x, tf.pad(paddings, [[1, x.shape.rank - 1 - paddings.shape[0]], [0, 0]]))
        paddings = tf.zeros_like(paddings)
    return raw.SpaceToBatchND(input=x, block_shape=_index(block), paddings=_index(paddings))


def _block_size(node: Node) -> Any:
    _lacks("block size 1", node.options["block_size"] == 1)
    return node.options["block_size"]


def _dynamic_update_slice(_: Node, x: Any, update: Any, start: Any) -> Any:
    """XLA has this very op, but compiles it anew for each shape."""
    size = tf.shape(update, tf.int64)
    begin = tf.clip_by_value(tf.cast(start, tf.int64), 0, tf.shape(x, tf.int64) - size)
    return raw.TensorStridedSliceUpdate(
        input=x, begin=begin, end=begin + size, strides=tf.ones_like(size), value=update
    )


OPERATORS: dict[str, Callable[..., Any]] = {
    "BATCH_TO_SPACE_ND": lambda _, x, block, crops: raw.BatchToSpaceND(
        input=x, block_shape=_index(block), crops=_index(crops)
    ),
    "BROADCAST_TO": lambda _, x, shape: raw.BroadcastTo(input=x, shape=_index(shape)),
    "CONCATENATION": _concatenation,
    "DEPTH_TO_SPACE": lambda node, x: raw.DepthToSpace(input=x, block_size=_block_size(node)),
    "DYNAMIC_UPDATE_SLICE": _dynamic_update_slice,
    "EXPAND_DIMS": lambda _, x, axis: raw.ExpandDims(input=x, axis=_index(_scalar(axis))),
    "GATHER": _gather,
    "GATHER_ND": _gather_nd,
    "MIRROR_PAD": _mirror_pad,
    "PACK": lambda node, *parts: raw.Pack(values=parts, axis=node.options["axis"]),
    "PAD": _pad,
    "PADV2": _pad,
    "RESHAPE": _reshape,
    "REVERSE_V2": lambda _, x, axes: raw.ReverseV2(tensor=x, axis=_index(axes)),
    "SLICE": lambda _, x, begin, size: raw.Slice(input=x, begin=_index(begin), size=_index(size)),
    "SPACE_TO_BATCH_ND": _space_to_batch,
    "SPACE_TO_DEPTH": lambda node, x: raw.SpaceToDepth(input=x, block_size=_block_size(node)),
    "SPLIT": lambda node, axis, x: raw.Split(axis=_scalar(axis), value=x, num_split=node.options["num_splits"]),
    "SPLIT_V": _split_v,
    "SQUEEZE": lambda node, x: raw.Squeeze(input=x, axis=node.options["squeeze_dims"] or ()),
    "STRIDED_SLICE": _strided_slice,
    "TILE": _tile,
    "TRANSPOSE": _transpose,
    "UNPACK": lambda node, x: raw.Unpack(value=x, num=node.options["num"], axis=node.options["axis"]),
}
