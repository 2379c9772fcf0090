"""Make memory that a native runtime never wrote look the same every time, and unlike any likely answer."""

import ctypes
import platform

POISON = 0xA5

_M_PERTURB = -6
_mallopt = ctypes.CDLL(None).mallopt if platform.libc_ver()[0] == "glibc" else lambda *_: 0


class _PoisonedHeap:
    """While this is entered, glibc fills what it allocates with POISON. Other C libraries are left as they are."""

    def __enter__(self) -> None:
        _mallopt(_M_PERTURB, POISON ^ 0xFF)

    def __exit__(self, *_: object) -> None:
        _mallopt(_M_PERTURB, 0)


poisoned_heap = _PoisonedHeap()
