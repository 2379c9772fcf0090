"""How much memory a worker and its child processes use.

Resident memory is sampled, because a limit on address space would stop any sanitized program from starting.
"""

from contextlib import suppress
from time import monotonic

import psutil

from .reaper import descendants

# Finding the children reads the whole process table, so their list is reused for this many seconds.
_RESCAN_SLOW = 0.1  # during a slow request, which may have started a program
_RESCAN_QUICK = 1.0  # among quick ones, where only a long-lived child can have grown


def resident(pid: int) -> int:
    """In bytes; 0 for a process that has ended."""
    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss
    return 0


class MemoryMeter:
    """For one worker. `baseline` is what it inherits from the import, which does not count."""

    def __init__(self, worker: int, baseline: int) -> None:
        self._worker, self._baseline = worker, baseline
        self._children: list[psutil.Process] = []
        self._scanned = monotonic()

    def used(self, *, slow_request: bool) -> int:
        if monotonic() - self._scanned >= (_RESCAN_SLOW if slow_request else _RESCAN_QUICK):
            self._children, self._scanned = descendants(self._worker), monotonic()
        children = sum(resident(child.pid) for child in self._children if child.is_running())
        return resident(self._worker) + children - self._baseline
