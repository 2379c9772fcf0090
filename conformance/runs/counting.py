"""Counting a run's cases, each once, however many units or shards drew it."""

import numpy as np


def count_drawn(digests: bytes | bytearray, fixed: bytes | bytearray) -> dict[str, int]:
    """Of eight-byte digests, and those among them that are fixed. A case that came both ways counts as fixed."""
    every, own = (len(np.unique(np.frombuffer(each, np.uint64))) for each in (digests, fixed))
    return {"hypothesis": every - own, "fixed": own}


def count_swept(cases: int) -> dict[str, int]:
    return {"hypothesis": 0, "fixed": cases}
