"""The heap of a native runtime: what memory holds before it is written, and where blocks come to lie."""

import ctypes
import mmap
import os
import platform
from contextlib import suppress
from random import Random

import numpy as np

from ...model import Array
from ...model.limits import MAX_TENSOR_BYTES
from .base import Crash

POISON = 0xA5
FILLS = POISON, 0xBE  # of memory that was never written: ours, and AddressSanitizer's default `malloc_fill_byte`
MARGIN = 16 * 1024  # bytes

_SMALL_PAGES = 2**22  # bytes at the start of an output, so that a small one stays cheap
_M_PERTURB = -6
_mallopt = ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else lambda *_: 0


class _PoisonedHeap:
    """While this is entered, glibc fills what it allocates with POISON. Other C libraries are left as they are."""

    def __enter__(self) -> None:
        _mallopt(_M_PERTURB, POISON ^ 0xFF)

    def __exit__(self, *_: object) -> None:
        _mallopt(_M_PERTURB, 0)


poisoned_heap = _PoisonedHeap()


def vary_heap(layout: int) -> None:
    """Leave blocks and holes, so that a stray access meets other neighbours. Layout 0 is the heap as it is."""
    if not layout:
        return
    library, random = ctypes.CDLL(None), Random(layout)
    library.malloc.restype = ctypes.c_void_p
    blocks = [library.malloc(int(2 ** random.uniform(4, 15))) for _ in range(200)]
    for block in random.sample(blocks, len(blocks) // 2):
        library.free(ctypes.c_void_p(block))
    os.environ["OPSIEVE_PADDING"] = "." * random.randrange(4096)  # moves the stack of a driver


def with_margins(array: Array) -> Array:
    """A contiguous copy with poison on both sides, so that a read past its ends does not depend on its neighbours."""
    copy: Array = np.ndarray(array.shape, array.dtype, np.full(array.nbytes + 2 * MARGIN, POISON, np.uint8), MARGIN)
    copy[...] = array
    return copy


class OutputBuffer:
    """Room for the largest tensor. Only the `likely` size and its margins are poisoned, and so take up memory."""

    def __init__(self, position: int, likely: int) -> None:
        self._position = position
        pages = mmap.mmap(-1, MAX_TENSOR_BYTES + 2 * MARGIN, mmap.MAP_PRIVATE)
        # A runaway loop fills all of the room before it crashes. In small pages, that is slow enough to seem a hang.
        with suppress(AttributeError, OSError):  # the system has no huge pages
            pages.madvise(mmap.MADV_HUGEPAGE, _SMALL_PAGES)
        self._memory = np.frombuffer(pages, np.uint8)
        self._poisoned = self._memory[: (likely if 0 <= likely <= MAX_TENSOR_BYTES else 0) + 2 * MARGIN]
        self._poisoned[:] = POISON
        self.room = self._memory[MARGIN:-MARGIN]

    def read(self, size: int) -> bytes:
        """A write outside the output does no harm here, but would in a buffer of the exact size."""
        beyond = self._memory[max(len(self._poisoned), MARGIN + size) : size + 2 * MARGIN]
        margins = self._poisoned[:MARGIN], self._poisoned[MARGIN + size :]
        if beyond.any() or any((margin != POISON).any() for margin in margins):
            raise Crash(f"it wrote outside output {self._position}")
        return self.room[:size].tobytes()
