"""How a process ended."""

import signal
from typing import NamedTuple

from .base import Crash

MEMORY_LIMIT = "the memory limit"  # the place of a crash that opsieve itself caused


class Ending(NamedTuple):
    message: str
    signal: int = 0  # that killed it
    place: str = ""  # such as `Pad.cpp:45`, if a sanitizer or a fault handler named it


class ProgramCrash(Crash):
    """A driver died, or its sanitizer or fault handler made a report."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(ending.message)
        self.ending = ending


def ending_of(code: int) -> Ending:
    """Of a process's return code."""
    if code >= 0:
        return Ending(f"exited with status {code}")
    try:
        return Ending(f"killed by {signal.Signals(-code).name}", -code)
    except ValueError:
        return Ending(f"killed by signal {-code}", -code)
