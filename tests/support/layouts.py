"""A backend that does not check UNPACK's axis. What follows from a positive one differs from one import to the next.

Imports take turns among the $EFFECTS, as if each had another address layout.
"""

import os
from pathlib import Path

import numpy as np

from opsieve.model import read

from .planted import sound

with Path("imports").open("ab") as _counter:
    _effects = os.environ["EFFECTS"].split()
    EFFECT = _effects[_counter.tell() % len(_effects)]
    _counter.write(b".")


def run(model, inputs):
    graph = read(model)
    (unpack,) = graph.operators
    axis = unpack.options.get("axis", 0)
    if len(unpack.inputs) == len(inputs) == 1 and not -inputs[0].ndim <= axis < inputs[0].ndim:
        if axis > 0 and EFFECT == "crash":
            os.abort()
        if axis <= 0 or EFFECT == "accept":
            return [np.zeros(1) for _ in graph.outputs]
    return sound(model, inputs)
