"""`target[...] = source` for the kernels that move data, made faster for large tensors."""

from collections.abc import Sequence

from ..model.graph import Array

CACHE_LINE = 64
LARGE = 4096  # elements; below this, looking for a better way costs more than it saves
SHORT_RUN = 1024  # bytes
BAND = 2048  # rows; enough to hide the cost of a call, and few enough to stay in the cache


def copy(target: Array, source: Array) -> None:
    if target.size < LARGE or source.shape != target.shape:
        target[...] = source
        return
    target, source = _fuse_runs(target, source)
    if _is_transposed(source):
        for start in range(0, source.shape[-1], BAND):
            target[..., start : start + BAND] = source[..., start : start + BAND]
    else:
        target[...] = source


def copy_pieces(pairs: Sequence[tuple[Array, Array]]) -> None:
    """Copy (target, source) pairs that interleave in one buffer, which is then walked once, not once for each.

    If there are several, their first axes have one length.
    """
    if len(pairs) == 1 or len(pairs[0][0]) <= BAND:
        for target, source in pairs:
            copy(target, source)
        return
    fused = [_fuse_runs(target, source) for target, source in pairs if target.size]
    for start in range(0, len(pairs[0][0]), BAND):
        for target, source in fused:
            target[start : start + BAND] = source[start : start + BAND]


def _fuse_runs(target: Array, source: Array) -> tuple[Array, Array]:
    """Treat each short contiguous run as one wide element: NumPy is slow to start an inner loop."""
    axis, run = target.ndim, target.itemsize
    while axis > 1 and (target.shape[axis - 1] == 1 or target.strides[axis - 1] == source.strides[axis - 1] == run):
        axis -= 1
        run *= target.shape[axis]
    if axis == target.ndim or run > SHORT_RUN:
        return target, source
    shape, wide = (*target.shape[:axis], -1), f"V{run}"
    return target.reshape(shape).view(wide)[..., 0], source.reshape(shape).view(wide)[..., 0]


def _is_transposed(source: Array) -> bool:
    """Whether the last axis strides over whole cache lines, while another axis moves within one."""
    *outer, last = map(abs, source.strides)
    return last >= CACHE_LINE and any(0 < stride < CACHE_LINE for stride in outer)
