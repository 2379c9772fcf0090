"""A backend that does not check UNPACK's axis. $EFFECTS says what follows from one too low, and from one too high."""

import os

import numpy as np

from opsieve.model import read

from .planted import sound


def run(model, inputs):
    graph = read(model)
    (unpack,) = graph.operators
    axis = unpack.options.get("axis", 0)
    if len(unpack.inputs) == len(inputs) == 1 and not -inputs[0].ndim <= axis < inputs[0].ndim:
        effect = os.environ["EFFECTS"].split()[axis > 0]
        if effect == "crash":
            os.abort()
        if effect == "accept":
            return [np.zeros(1) for _ in graph.outputs]
    return sound(model, inputs)
