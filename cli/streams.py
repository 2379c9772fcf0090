"""Standard output and error that never raise, so that a closed pipe or a full disk cannot cut a command short."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class Guard(io.RawIOBase):
    """Writes to a descriptor. The first failure is kept in `error`, and all later output is dropped."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.error: OSError | None = None

    def write(self, data: "ReadableBuffer") -> int:
        if self.error is None:
            try:
                return os.write(self._descriptor, data)
            except OSError as error:
                self.error = error
        return memoryview(data).nbytes

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)


@contextmanager
def guarded(name: Literal["stdout", "stderr"]) -> Iterator[Guard]:
    """Send that stream of `sys` through a `Guard`, unless a caller in this process has redirected it."""
    guard, original = Guard(1 if name == "stdout" else 2), getattr(sys, name)
    if original is not getattr(sys, f"__{name}__"):
        yield guard
        return
    if original is None:
        _fill_closed_descriptors()
    else:
        original.flush()
    encoding = original.encoding if original else "utf-8"
    stream = io.TextIOWrapper(io.BufferedWriter(guard), encoding, "backslashreplace", line_buffering=True)
    setattr(sys, name, stream)
    try:
        yield guard
    finally:
        stream.flush()
        setattr(sys, name, original)


def _fill_closed_descriptors() -> None:
    """After `>&-`, the next file opened would get descriptor 1, and our output. These take no writes either."""
    while (descriptor := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
