"""Seeded random calls of every operator, each with what NumPy makes of it, and ways to build graphs."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np

from opsieve.model import Graph, Operator, Tensor, write
from opsieve.runtime import Interpreter

from ..support.arithmetic import i32, i64, undeclared


def fed(array, **fields):
    return Tensor(array.dtype.name, array.shape, **fields)


def single(name, inputs, outputs=None, **options):
    """One operator. An array is a constant, a `Tensor` without data is fed, and None is left out."""
    tensors = [x if isinstance(x, Tensor) else Tensor.constant(x) for x in inputs if x is not None]
    numbers = iter(range(len(tensors)))
    reads = tuple(-1 if x is None else next(numbers) for x in inputs)
    outputs = [undeclared(tensors[0].dtype)] if outputs is None else outputs
    writes = tuple(range(len(tensors), len(tensors) + len(outputs)))
    feeds = tuple(i for i, tensor in enumerate(tensors) if tensor.data is None)
    return Graph((*tensors, *outputs), (Operator(name, reads, writes, options),), feeds, writes)


def evaluate(graph, *inputs):
    return Interpreter(write(graph), checking=True).invoke(inputs)


def assert_same(received, expected):
    assert [(a.dtype, a.shape) for a in received] == [(a.dtype, a.shape) for a in expected]
    assert [a.tobytes() for a in received] == [a.tobytes() for a in expected]


class Call(NamedTuple):
    inputs: list  # a tuple is the shape of a data input, an array is a parameter
    reference: Callable  # data arrays to one output, or a list of them
    options: dict = {}  # noqa: RUF012

    def data(self, random, dtype):
        """Random bits, so NaN payloads and full-width integers are among them."""
        shapes, item = [x for x in self.inputs if isinstance(x, tuple)], np.dtype(dtype).itemsize
        arrays = [np.frombuffer(random.randbytes(prod(shape) * item), np.uint8) for shape in shapes]
        return [(a & 1 if dtype == "bool" else a).view(dtype).reshape(s) for a, s in zip(arrays, shapes, strict=True)]

    def expected(self, data):
        outputs = self.reference(*data)
        return [np.asarray(x) for x in (outputs if isinstance(outputs, list) else [outputs])]

    def build(self, name, data, is_constant):
        """The graph and its feeds. `is_constant(array)` chooses for each input."""
        rest = iter(data)
        arrays = [next(rest) if isinstance(x, tuple) else x for x in self.inputs]
        inputs = [array if is_constant(array) else fed(array) for array in arrays]
        outputs = [Tensor(data[0].dtype.name, x.shape) for x in self.expected(data)]
        feeds = [array for array, x in zip(arrays, inputs, strict=True) if isinstance(x, Tensor)]
        return single(name, inputs, outputs, **self.options), feeds


def shape_of(r, low=0, high=8, empty=True):
    rank = r.randint(low, max(low, r.choice([3, 4, high])))
    sizes = [1, 2, 3, 4, 5] if rank < 4 else [1, 1, 2, 3]
    return tuple(0 if empty and r.random() < 0.04 else r.choice(sizes) for _ in range(rank))


def index(r, values):
    return np.array(values, r.choice([np.int32, np.int64]))


def spelled(r, axis, rank):
    return axis - rank * r.randint(0, 1)


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


def strided_slice(r):
    shape, key = shape_of(r), []
    for size in shape:
        bounds = [r.choice([None, r.randint(-size - 2, size + 2)]) for _ in range(2)]
        key.append(
            r.randrange(-size, size) if size and r.random() < 0.2 else slice(*bounds, r.choice([1, 1, -1, 2, -3]))
        )
    at = r.randint(0, len(key))
    key = r.choice([key, key[:at], [*key[:at], ..., *key[r.randint(at, len(key)) :]]])
    for _ in range(r.choice([0, 0, 1, 2])):
        key.insert(r.randint(0, len(key)), None)
    rows = [
        (k.start or 0, k.stop or 0, k.step) if isinstance(k, slice) else (k, 0, 1) if isinstance(k, int) else (7, 7, 0)
        for k in key
    ]
    marks = {
        "begin_mask": lambda k: isinstance(k, slice) and k.start is None,
        "end_mask": lambda k: isinstance(k, slice) and k.stop is None,
        "ellipsis_mask": lambda k: k is ...,
        "new_axis_mask": lambda k: k is None,
        "shrink_axis_mask": lambda k: isinstance(k, int),
    }
    masks = {name: sum(mark(k) << i for i, k in enumerate(key)) for name, mark in marks.items()}
    return Call([shape, *index(r, rows).reshape(-1, 3).T], lambda x: x[tuple(key)], masks)


def padding(r, shape, most):
    return index(r, [[r.randint(0, most(size)) * r.randint(0, 1) for _ in range(2)] for size in shape]).reshape(-1, 2)


def pad(r):
    shape = shape_of(r)
    amounts = padding(r, shape, lambda _: 2)
    return Call([shape, amounts], lambda x: np.pad(x, amounts) if shape else x)


def padv2(r):
    shape, amounts = pad(r).inputs

    def reference(x, fill):
        padded = np.full(tuple(amounts.sum(1) + index(r, shape)), fill.reshape(()))
        padded[tuple(slice(before, before + size) for before, size in zip(amounts[:, 0], shape, strict=True))] = x
        return padded

    return Call([shape, amounts, r.choice([(), (1,), (1, 1)])], reference)


def mirror_pad(r):
    mode = r.randint(0, 1)
    shape = shape_of(r, high=6, empty=mode)
    amounts = padding(r, shape, lambda size: size - 1 + mode)
    name = ["reflect", "symmetric"][mode]
    return Call([shape, amounts], lambda x: np.pad(x, amounts, name) if shape else x, {"mode": mode})


def with_axis(r):
    shape = shape_of(r, 1)
    axis = r.randrange(len(shape))
    return shape, axis, spelled(r, axis, len(shape))


def unpack(r):
    shape, axis, written = with_axis(r)
    return Call([shape], lambda x: list(np.moveaxis(x, axis, 0)), {"num": shape[axis], "axis": written})


def pack(r):
    shape, count = shape_of(r), r.randint(1, 4)
    axis = r.randint(-len(shape) - 1, len(shape))
    return Call([shape] * count, lambda *xs: np.stack(xs, axis), {"values_count": count, "axis": axis})


def box(r):
    shape = shape_of(r)
    begin = [r.randint(0, size) * r.randint(0, 1) // r.randint(1, 2) for size in shape]
    sizes = [r.choice([-1, r.randint(min(1, d - b), d - b)]) for b, d in zip(begin, shape, strict=True)]
    key = tuple(slice(b, None if size < 0 else b + size) for b, size in zip(begin, sizes, strict=True))
    return Call([shape, *index(r, [begin, sizes])], lambda x: x[key])


def split(r):
    (shape, axis, written), count = with_axis(r), r.randint(1, 4)
    shape = resized(shape, axis, shape[axis] * count)
    return Call([i32(written), shape], lambda x: np.split(x, count, axis), {"num_splits": count})


def split_v(r):
    (shape, axis, written), sizes = with_axis(r), [r.randint(0, 3) for _ in range(r.randint(1, 4))]
    given = resized(sizes, r.randrange(len(sizes)), -1) if r.random() < 0.5 else sizes
    inputs = [resized(shape, axis, sum(sizes)), index(r, given), i32([written])]
    return Call(inputs, lambda x: np.split(x, np.cumsum(sizes)[:-1], axis), {"num_splits": len(sizes)})


def concatenation(r):
    shape, axis, written = with_axis(r)
    shapes = [resized(shape, axis, r.randint(0, 3)) for _ in range(r.randint(1, 4))]
    return Call(shapes, lambda *xs: np.concatenate(xs, axis), {"axis": written})


def gather(r):
    shape, axis, written = with_axis(r)
    shape, batch = resized(shape, axis, shape[axis] or 1), r.randint(0, axis)
    picks = shape[:batch] + shape_of(r, high=2)[:2]
    indices = index(r, [r.randrange(shape[axis]) for _ in range(prod(picks))]).reshape(picks)

    def reference(x):
        result = np.empty(shape[:axis] + picks[batch:] + shape[axis + 1 :], x.dtype)
        for at in np.ndindex(shape[:batch]):
            result[at] = np.take(x[at], indices[at], axis - batch)
        return result

    batch_dims = spelled(r, batch, len(picks)) if batch < len(picks) else batch
    return Call([shape, indices], reference, {"axis": written, "batch_dims": batch_dims})


def gather_nd(r):
    shape, picks = shape_of(r, 1, empty=False), shape_of(r)[:2]
    depth = r.randint(0, len(shape))
    rows = [tuple(r.randrange(size) for size in shape[:depth]) for _ in range(prod(picks))]
    indices = index(r, rows).reshape(*picks, depth)
    return Call([shape, indices], lambda x: np.array([x[row] for row in rows], x.dtype).reshape(picks + shape[depth:]))


def transpose(r):
    shape = shape_of(r)
    order = [spelled(r, axis, len(shape)) for axis in r.sample(range(len(shape)), len(shape))]
    return Call([shape, index(r, order)], lambda x: x.transpose(order))


def reverse_v2(r):
    shape, order = transpose(r).inputs
    axes = order[: r.randint(0, len(order))]
    return Call([shape, axes], lambda x: np.flip(x, axes.tolist()))


def tile(r):
    shape = shape_of(r, high=6)
    counts = [r.choice([0, *[1, 1, 2, 3] * 5]) for _ in shape]
    return Call([shape, index(r, counts)], lambda x: np.tile(x, counts))


def reshape(r):
    shape = shape_of(r)
    target = given = (*r.sample(shape, len(shape)), *[1] * r.randint(0, 1))
    if target and 0 not in shape and r.random() < 0.5:
        given = resized(target, r.randrange(len(target)), -1)
    if r.random() < 0.3:
        return Call([shape], lambda x: x.reshape(target), {"new_shape": given})
    return Call([shape, index(r, given)], lambda x: x.reshape(target))


def squeeze(r):
    shape = shape_of(r)
    axes = tuple(spelled(r, axis, len(shape)) for axis, size in enumerate(shape) if size == 1 and r.random() < 0.5)
    return Call([shape], lambda x: x.squeeze(axes or None), {"squeeze_dims": axes * r.randint(1, 2)})


def expand_dims(r):
    shape = shape_of(r)
    axis = r.randint(-len(shape) - 1, len(shape))
    return Call([shape, index(r, axis)], lambda x: np.expand_dims(x, axis))


def broadcast_to(r):
    target = shape_of(r)
    shape = tuple(r.choice([1, size]) for size in target[r.randint(0, len(target)) :])
    return Call([shape, index(r, target)], lambda x: np.broadcast_to(x, target))


def batching(r):
    """A spatial shape and a batched one, their parameters, and the strided view that is each group of batches."""
    block = [r.randint(1, 4) for _ in range(r.randint(1, 3))]
    batch, rest = r.choice([0, 1, 1, 1, 2, 2, 3]), shape_of(r)[: r.randint(0, 2)]
    sizes, margins = [r.randint(1, 3) for _ in block], []
    for size, step in zip(sizes, block, strict=True):
        before = r.randint(0, min(size * step, 5)) // r.randint(1, 3)
        margins.append((before, r.randint(0, size * step - before) // r.randint(1, 3)))
    inner = [size * step - sum(margin) for size, step, margin in zip(sizes, block, margins, strict=True)]
    keys = [(slice(None), *map(slice, at, [None] * len(block), block)) for at in np.ndindex(*block)]
    return (batch, *inner, *rest), (batch * prod(block), *sizes, *rest), block, margins, keys


def space_to_batch_nd(r):
    spatial, _, block, margins, keys = batching(r)
    amounts = [(0, 0), *margins, *[(0, 0)] * (len(spatial) - len(block) - 1)]
    inputs = [spatial, index(r, block), index(r, margins)]
    return Call(inputs, lambda x: np.concatenate([np.pad(x, amounts)[key] for key in keys]))


def batch_to_space_nd(r):
    spatial, batched, block, margins, keys = batching(r)

    def reference(x):
        sizes = [size * step for size, step in zip(batched[1:], block, strict=False)]
        whole = np.empty((spatial[0], *sizes, *spatial[len(block) + 1 :]), x.dtype)
        for key, part in zip(keys, np.split(x, len(keys)), strict=True):
            whole[key] = part
        return whole[(slice(None), *(slice(a, size - b) for (a, b), size in zip(margins, sizes, strict=True)))]

    return Call([batched, index(r, block), index(r, margins)], reference)


def space_to_depth(r):
    (n, h, w, c), b = shape_of(r, 4)[:4], r.randint(1, 3)
    keys = [np.s_[:, row::b, column::b] for row, column in np.ndindex(b, b)]
    return Call([(n, h * b, w * b, c)], lambda x: np.concatenate([x[key] for key in keys], 3), {"block_size": b})


def depth_to_space(r):
    (n, h, w, c), b = shape_of(r, 4)[:4], r.randint(1, 3)

    def reference(x):
        result = np.empty((n, h * b, w * b, c), x.dtype)
        for (row, column), part in zip(np.ndindex(b, b), np.split(x, b * b, 3), strict=True):
            result[:, row::b, column::b] = part
        return result

    return Call([(n, h, w, c * b * b)], reference, {"block_size": b})


def dynamic_update_slice(r):
    shape = shape_of(r)
    part, start = tuple(r.randint(min(1, size), size) for size in shape), [r.randint(-2, size + 1) for size in shape]

    def reference(x, update):
        result, corner = x.copy(), np.clip(i64(start), 0, i64(shape) - i64(part))
        result[tuple(map(slice, corner, corner + i64(part)))] = update
        return result

    return Call([shape, part, index(r, start)], reference)


CALLS = {"SLICE": box} | {
    make.__name__.upper(): make
    for make in (
        strided_slice, pad, padv2, mirror_pad, unpack, pack, split, split_v, concatenation, gather, gather_nd,
        transpose, reverse_v2, tile, reshape, squeeze, expand_dims, broadcast_to, space_to_batch_nd,
        batch_to_space_nd, space_to_depth, depth_to_space, dynamic_update_slice,
    )
}  # fmt: skip
