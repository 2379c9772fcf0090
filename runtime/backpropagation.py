"""Back-propagate: carry gradients from the graph's outputs to its inputs."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from ..model.graph import Array, Shape
from .loader import Program, Step


class Backpropagation:
    """One pass in reverse order. Gradients are flat and float64, so that a long sum is rounded once.

    Moving data is linear: a gradient depends on shapes and parameters alone, and needs no forward pass.
    """

    def __init__(self, program: Program, shapes: Mapping[int, Shape], sources: Sequence[int]) -> None:
        self.program, self.shapes, self.sources = program, shapes, sources
        self.gradients: dict[int, Array] = {}
        self.wanted = set(sources)
        for step in program.steps:
            if not self.wanted.isdisjoint(step.data):
                self.wanted.update(step.outputs)

    def run(self, output_gradients: Sequence[Array | None]) -> list[Array]:
        """The gradient of each source, in its own dtype and shape."""
        graph = self.program.graph
        with np.errstate(all="ignore"):  # infinities and NaN flow like any other value
            for index, gradient in zip(graph.outputs, output_gradients, strict=True):
                if gradient is not None and gradient.size and index in self.wanted:
                    self.accumulate(index, np.asarray(gradient, np.float64).ravel())
            for step in reversed(self.program.steps):
                if any(index in self.gradients for index in step.outputs):
                    self.step_back(step)
            return [self.gradient(i).astype(graph.tensors[i].dtype).reshape(self.shapes[i]) for i in self.sources]

    def step_back(self, step: Step) -> None:
        gradients = [self.gradient(index) for index in step.outputs]
        for position, index in enumerate(step.data):
            if index in self.wanted and 0 not in self.shapes[index]:
                self.accumulate(index, step.kernel.backward(gradients, position))
        for index in step.outputs:
            self.gradients.pop(index, None)

    def accumulate(self, index: int, gradient: Array) -> None:
        # Never `+=`: a gradient may be a view of another, or of the caller's array.
        self.gradients[index] = self.gradients[index] + gradient if index in self.gradients else gradient

    def gradient(self, index: int) -> Array:
        return self.gradients[index] if index in self.gradients else np.zeros(prod(self.shapes[index]))
