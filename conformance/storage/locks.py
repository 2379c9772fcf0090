"""One writer at a time in a folder.

The lock is `flock` on the folder itself. So it leaves no file, and it ends with the process, however that ends.
"""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import UsageError
from .files import check_writable
from .ownership import check_no_foreign_files

_held: set[tuple[int, int, int]] = set()  # the thread, device and inode of each lock in this process


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Create the folder, and wait for its lock. A thread that already holds it goes straight on."""
    with _lock(folder, wait=True):
        yield


@contextmanager
def claimed_output(out: Path) -> Iterator[None]:
    """Create and lock a run's folder. Refuses one that is in use, or where a report would replace a user's file."""
    with _lock(out, wait=False):
        check_no_foreign_files(out)
        yield


@contextmanager
def _lock(folder: Path, *, wait: bool) -> Iterator[None]:
    check_writable(folder)
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # not inheritable, so no worker keeps the lock
    except OSError as error:
        raise UsageError(f"cannot lock {folder}: {error.strerror}") from None
    try:
        status = os.fstat(descriptor)
        key = threading.get_ident(), status.st_dev, status.st_ino
        if wait and key in _held:  # a second `flock` would wait for the first for ever
            yield
            return
        _flock(descriptor, folder, wait=wait)
        _held.add(key)
        try:
            yield
        finally:
            _held.discard(key)
    finally:
        os.close(descriptor)


def _flock(descriptor: int, folder: Path, *, wait: bool) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UsageError(
            f"{folder}: another opsieve run is writing there; wait for it to end, or give each run its own --out"
        ) from None
    except OSError:
        pass  # some network file systems have no locks, and must stay usable
