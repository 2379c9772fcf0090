"""Configure: work out every shape, and refuse what is invalid, before the arena exists."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np

from ..model.dtypes import INNER_TYPES, TYPES
from ..model.errors import InvalidModelError, LimitError, ModelError
from ..model.graph import ABSENT, Array, Shape
from ..model.limits import MAX_ARENA_BYTES, MAX_COMPUTED_PARAMETER_BYTES, check_size
from .dynamic import Dynamic
from .execution import Executor
from .loader import Program, Step, labelled
from .parameter import Parameter


class Configuration:
    """One pass over the operators, which leaves each kernel ready to execute.

    A shape may depend on a parameter that an earlier operator computes. Such operators are run during the
    pass, outside the arena, so that the whole graph can still be planned at once. So are
    dynamic kernels, and all that they read.
    """

    def __init__(
        self, program: Program, executor: Executor, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]
    ) -> None:
        self.program, self.executor, self.tensors = program, executor, program.graph.tensors
        self.shapes = {index: self.tensors[index].shape for index in program.constants} | dict(input_shapes)
        self.values = {**program.constants, **fed}
        self.bytes_left = self.limit = MAX_ARENA_BYTES if program.is_dynamic else MAX_COMPUTED_PARAMETER_BYTES

    def run(self) -> dict[int, Shape]:
        """The shape of every tensor in use."""
        for step in self.program.steps:
            try:
                if isinstance(step.kernel, Dynamic):
                    self.run_dynamic(step, step.kernel)
                    continue
                self.configure(step)
                if not self.program.parameter_sources.isdisjoint(step.outputs):
                    self.run_ahead(step)
            except ModelError as error:
                raise labelled(step.label, error) from None
        return self.shapes

    def configure(self, step: Step) -> None:
        kernel = step.kernel
        kernel.input_shapes = [self.shapes[index] for index in step.data]
        inputs = [
            Parameter(port.name, self.shapes[index], self.values.get(index)) if port.index_types else self.shapes[index]
            for port, index in zip(kernel.ports, step.inputs, strict=False)
            if index != ABSENT
        ]
        self.enter_shapes(step, kernel.configure(*inputs), static=self.is_static(step))

    def run_dynamic(self, step: Step, kernel: Dynamic) -> None:
        inputs = (self.values[i].reshape(self.shapes[i]) if i in step.data else None for i in step.inputs)
        with np.errstate(all="ignore"):
            outputs = kernel.session.run(kernel, inputs)
        is_chosen = any(index not in self.program.constants for index in step.inputs[: kernel.deciding_inputs])
        self.enter_shapes(step, [y.shape for y in outputs], static=self.is_static(step) and not is_chosen)
        self.values.update(zip(step.outputs, (y.ravel() for y in outputs), strict=True))

    def enter_shapes(self, step: Step, shapes: Sequence[Shape], *, static: bool) -> None:
        for position, (index, shape) in enumerate(zip(step.outputs, shapes, strict=True)):
            tensor = self.tensors[index]
            check_size(shape, INNER_TYPES[tensor.dtype].itemsize, f"output {position}")
            binds = tensor.signature is not None or (static and tensor.has_rank)
            if binds and not tensor.admits(shape):
                declared = list(tensor.signature or tensor.shape)
                raise InvalidModelError(f"output {position} has shape {list(shape)}, but is declared as {declared}")
            self.shapes[index] = shape

    def is_static(self, step: Step) -> bool:
        """Whether the file's writer could know the output shapes."""
        return all(index in self.program.constants for index in step.parameters) and all(
            self.shapes[index] == self.tensors[index].shape for index in step.data
        )

    def run_ahead(self, step: Step) -> None:
        """Compute a step's outputs now, if the values that it reads are known."""
        data = step.data if step.kernel.reads_data else ()
        if not all(index in self.values for index in (*data, *step.parameters)):
            return
        sizes = [TYPES[self.tensors[index].dtype].bytes_for(prod(self.shapes[index])) for index in step.outputs]
        self.bytes_left -= sum(sizes)
        if self.bytes_left < 0:
            raise LimitError(f"computing parameters takes more than {self.limit:,} bytes")
        frames = [np.empty(size + 2 * self.executor.guard, np.uint8) for size in sizes]
        outputs = self.executor.run(step, [self.values[index] for index in data], frames)
        self.values.update(zip(step.outputs, outputs, strict=True))
