"""The inner loop of every kernel."""

from ..model.graph import Array


def copy(target: Array, source: Array) -> None:
    target[...] = source
