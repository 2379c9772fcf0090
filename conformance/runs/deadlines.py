"""How `--time` is shared between the search and the analysis of what it finds."""

import time
from typing import NamedTuple

_LEAST_FOR_ANALYSIS = 10.0  # seconds


class Deadlines(NamedTuple):
    """By the wall clock, which the jobs of a cluster share."""

    search: float | None = None
    mapping: float | None = None
    shrinking: float | None = None

    @classmethod
    def from_now(cls, seconds: float | None) -> "Deadlines":
        """Analysis gets half as long again. Mapping comes first, and may take only half of that."""
        if not seconds:
            return cls()
        end, analysis = time.time() + seconds, max(seconds / 2, _LEAST_FOR_ANALYSIS)
        return cls(end, end + analysis / 2, end + analysis)
