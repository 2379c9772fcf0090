"""Make memory that a native runtime never wrote look the same every time, and unlike any likely answer."""

import ctypes
import platform

import numpy as np

from ...model import Array

POISON = 0xA5
MARGIN = 16 * 1024  # bytes

_M_PERTURB = -6
_mallopt = ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else lambda *_: 0


class _PoisonedHeap:
    """While this is entered, glibc fills what it allocates with POISON. Other C libraries are left as they are."""

    def __enter__(self) -> None:
        _mallopt(_M_PERTURB, POISON ^ 0xFF)

    def __exit__(self, *_: object) -> None:
        _mallopt(_M_PERTURB, 0)


poisoned_heap = _PoisonedHeap()


def with_margins(array: Array) -> Array:
    """A contiguous copy with poison on both sides, so that a read past its ends does not depend on its neighbours."""
    copy: Array = np.ndarray(array.shape, array.dtype, np.full(array.nbytes + 2 * MARGIN, POISON, np.uint8), MARGIN)
    copy[...] = array
    return copy
