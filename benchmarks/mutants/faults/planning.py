"""Memory shared between tensors that are alive together."""

from contextlib import suppress

from opsieve.runtime.execution import Arena
from opsieve.runtime.kernels import KERNELS
from opsieve.runtime.kernels.dynamic_update_slice import DynamicUpdateSlice
from opsieve.runtime.kernels.pad import Pad
from opsieve.runtime.loader import Program

from ..mutant import Planning, Runtime, mutant
from ..witness import Value, apply, case, data, single
from .shared import Buffers

OPS = "REVERSE_V2 TRANSPOSE RESHAPE CONCATENATION"


def _flipped(value: Value) -> Value:
    return apply("REVERSE_V2", value, [0])[0]


def _without_outputs(program: Program, dropped: set[int]) -> Program:
    outputs = tuple(index for index in program.graph.outputs if index not in dropped)
    return program._replace(graph=program.graph._replace(outputs=outputs))


@mutant(OPS, case(middle := _flipped(data(2)), _flipped(middle), _flipped(data(3)), _flipped(data(4))))
class PlannerFreesExposedIntermediate(Planning):
    """Frees a graph output after its last reader, like any other intermediate."""

    def as_planned(self, program: Program) -> Program:
        return _without_outputs(program, {index for step in program.steps for index in step.inputs})


@mutant(OPS, single("CONCATENATION", _flipped(shared := data(2)), _flipped(data(3)), shared, axis=0))
class PlannerFreesAfterFirstReader(Planning):
    """Frees a tensor after its first reader, though it has others."""

    def as_planned(self, program: Program) -> Program:
        steps, seen = [], set[int]()
        for step in program.steps:
            steps.append(step._replace(inputs=tuple(index for index in step.inputs if index not in seen)))
            seen.update(step.data)
        return program._replace(steps=steps)


@mutant(OPS, case(*apply("RESHAPE", data(2), [2, 1]), _flipped(data(2))))
class PlannerForgetsExposedView(Planning):
    """Frees a buffer although an in-place reshape of it is a graph output."""

    def as_planned(self, program: Program) -> Program:
        return _without_outputs(program, {step.outputs[0] for step in program.steps if step.kernel.in_place})


@mutant(
    "SPLIT UNPACK REVERSE_V2 CONCATENATION",
    case((halves := apply("SPLIT", 0, data(4), num_splits=2))[1], _flipped(halves[0]), _flipped(halves[0])),
)
class PlannerKeepsOnlyFirstOutput(Planning):
    """Keeps only an operator's first output until the end of the graph."""

    def as_planned(self, program: Program) -> Program:
        return _without_outputs(program, {index for step in program.steps for index in step.outputs[1:]})


@mutant(
    "DYNAMIC_UPDATE_SLICE REVERSE_V2 CONCATENATION",
    case(*apply("DYNAMIC_UPDATE_SLICE", shared := data(2), data(1), [1]), _flipped(shared)),
)
class UpdateWorksInPlaceDespiteReaders(DynamicUpdateSlice):
    """Updates its input in place, though others still read it."""

    def execute(self, inputs: Buffers, outputs: Buffers) -> None:
        super().execute(inputs, outputs)
        target = inputs[0].view()
        with suppress(ValueError):  # a constant is outside the arena, and stays as it is
            target.setflags(write=True)
            target[:] = outputs[0]


@mutant("PAD REVERSE_V2 TRANSPOSE", single("PAD", _flipped(data(2)), [[1, 0]]))
class PadTrustsClearedArena(Runtime):
    """Clears the arena before each invocation and never writes PAD's zeros, though memory is reused."""

    class Unfilled(Pad):
        def execute(self, inputs: Buffers, outputs: Buffers) -> None:
            if len(inputs) == 1 and self.default == 0:
                self.borders = []
            super().execute(inputs, outputs)

    def __init__(self, model: bytes) -> None:
        super().__init__(model, kernels={**KERNELS, "PAD": self.Unfilled})

    def _allocate(self) -> Arena:
        arena = super()._allocate()
        arena.memory.fill(0)
        return arena
