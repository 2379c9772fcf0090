"""Execute: run the kernels over their places in the arena."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..model.graph import Array
from .loader import Program, Step
from .planner import ALIGNMENT, Plan


class Executor:
    """Runs one step. A frame is the bytes of one output, with `guard` more on both sides."""

    guard = 0

    def run(self, step: Step, inputs: Sequence[Array], frames: Sequence[Array]) -> list[Array]:
        typed = zip(frames, step.kernel.output_dtypes, strict=True)
        outputs = [frame[self.guard : len(frame) - self.guard].view(dtype) for frame, dtype in typed]
        if any(output.size for output in outputs):
            self.call(step, inputs, outputs, frames)
        for output in outputs:
            output.setflags(write=False)
        return outputs

    def call(self, step: Step, inputs: Sequence[Array], outputs: Sequence[Array], frames: Sequence[Array]) -> None:
        step.kernel.execute(inputs, outputs)


class Arena:
    """The memory of one plan, and the flat buffer of each tensor written so far."""

    def __init__(self, program: Program, plan: Plan, executor: Executor) -> None:
        self.program, self.plan, self.executor = program, plan, executor
        memory = np.empty(plan.arena_size + ALIGNMENT, np.uint8)
        self.memory = memory[-memory.ctypes.data % ALIGNMENT :]
        self.buffers = dict(program.constants)

    def feed(self, inputs: Sequence[Array]) -> None:
        for index, array in zip(self.program.graph.inputs, inputs, strict=True):
            buffer = self.buffers[index] = self.frame(index, 0).view(array.dtype)
            buffer.reshape(array.shape)[...] = array
            buffer.setflags(write=False)

    def execute(self, ready: Mapping[int, Array] = {}) -> None:
        """`ready` has the tensors of the steps that have run already."""
        buffers, guard = self.buffers, self.executor.guard
        buffers.update(ready)
        for step in self.program.steps:
            if self.program.is_dynamic and all(index in ready for index in step.outputs):
                continue
            inputs = [buffers[index] for index in step.data]
            if step.kernel.in_place and self.plan.tensors[step.outputs[0]].shares is not None:
                outputs = inputs
            else:
                outputs = self.executor.run(step, inputs, [self.frame(index, guard) for index in step.outputs])
            buffers.update(zip(step.outputs, outputs, strict=True))

    def frame(self, index: int, guard: int) -> Array:
        place = self.plan.tensors[index]
        return self.memory[place.offset - guard : place.offset + place.size + guard]
