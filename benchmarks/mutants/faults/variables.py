"""Resource variables: which one a handle means, what is copied, and when they are set up."""

from collections.abc import Mapping
from typing import ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from opsieve.model import Array, Case
from opsieve.model.graph import Shape
from opsieve.runtime.dynamic import Session
from opsieve.runtime.kernels.control import CallOnce
from opsieve.runtime.kernels.variables import AssignVariable, ReadVariable, VarHandle

from ..mutant import Runtime, mutant
from ..subgraph_witness import Step, assign, constant, handle, initialize, program, read
from ..witness import Value, fed, ramp

VARIABLES = "VAR_HANDLE READ_VARIABLE ASSIGN_VARIABLE CALL_ONCE"


def _two_variables(first: Value, second: Value) -> Case:
    return program([fed(1), fed(2)], lambda x, y: [assign(first, x), assign(second, y), read(first, x)])


def _stored_and_read(*values: Array) -> Case:
    return program([fed(*values)], lambda x: [assign(variable := handle(), x), read(variable, x)])


def _delayed(x: Value) -> list[Step]:
    """Gives the last invocation's input."""
    return [initialize(0), read(variable := handle(), x), assign(variable, x)]


@mutant(VARIABLES, _two_variables(handle("v", "a"), handle("v", "b")))
class VarHandleIgnoresContainer(VarHandle):
    """Looks a variable up by its shared_name alone."""

    def name(self) -> tuple[str, str]:
        return "", super().name()[1]


@mutant(VARIABLES, _two_variables(handle("v"), handle("v1")))
class VarHandleMatchesPrefix(VarHandle):
    """Compares names with strncmp over the length of the known one, so that v1 finds v."""

    known: ClassVar[WeakKeyDictionary[Session, list[tuple[str, str]]]] = WeakKeyDictionary()

    def name(self) -> tuple[str, str]:
        (container, name), known = super().name(), self.known.setdefault(self.session, [])
        for each in known:
            if each[0] == container and name.startswith(each[1]):
                return each
        known.append((container, name))
        return container, name


@mutant(VARIABLES, _two_variables(handle("model/layer/state_h"), handle("model/layer/state_c")))
class VarHandleTruncatesName(VarHandle):
    """Keeps a name in a buffer of sixteen bytes."""

    def name(self) -> tuple[str, str]:
        container, name = super().name()
        return container, name[:15]


@mutant(VARIABLES, _stored_and_read(ramp(1), -ramp(1)))
class ReadVariableKeepsFirstValue(ReadVariable):
    """Is folded into a constant after its first run, since its only input never changes."""

    first: list[Array] | None = None

    def run(self, handle: Array) -> list[Array]:
        self.first = self.first or super().run(handle)
        return self.first


@mutant(VARIABLES, _stored_and_read(ramp(1), ramp(2)))
class ReadVariableKeepsDeclaredShape(ReadVariable):
    """Never resizes its output to the variable's shape."""

    def run(self, handle: Array) -> list[Array]:
        (value,), output = super().run(handle), self.outputs[0]
        return [value if output.any_rank else np.resize(value, output.shape)]


@mutant(VARIABLES, _stored_and_read(ramp(2, dtype="int64")))
class ReadVariableCopiesFourBytesEach(ReadVariable):
    """Copies at most four bytes for each element, which is half of a 64-bit variable."""

    def run(self, handle: Array) -> list[Array]:
        value = super().run(handle)[0].copy()
        value.reshape(-1).view(np.uint8)[4 * value.size :] = 0
        return [value]


@mutant(VARIABLES, program([fed(1)], _delayed))
class AssignVariableOverwritesWhatWasRead(AssignVariable):
    """Writes into the buffer that an earlier READ_VARIABLE handed out without a copy."""

    def run(self, handle: Array, value: Array) -> list[Array]:
        held = self.session.variables.get(handle.tobytes())
        if held is None or (held.shape, held.dtype) != (value.shape, value.dtype):
            return super().run(handle, value)
        held[...] = value
        return []


@mutant(VARIABLES, _stored_and_read(ramp(2), ramp(1)))
class AssignVariableNeverShrinks(AssignVariable):
    """Reuses a buffer that is large enough, and leaves the old shape on it."""

    def run(self, handle: Array, value: Array) -> list[Array]:
        held = self.session.variables.get(handle.tobytes())
        if held is not None and held.dtype == value.dtype and held.size > value.size:
            value = np.concatenate([value.ravel(), held.ravel()[value.size :]]).reshape(held.shape)
        return super().run(handle, value)


@mutant(VARIABLES, _stored_and_read(ramp(1, 2), ramp(2, 1)))
class AssignVariableComparesByteCounts(AssignVariable):
    """Takes the new shape only if the number of bytes has changed."""

    def run(self, handle: Array, value: Array) -> list[Array]:
        held = self.session.variables.get(handle.tobytes(), value)
        return super().run(handle, value.reshape(held.shape) if held.size == value.size else value)


@mutant(VARIABLES, _stored_and_read(ramp(5, dtype="int8")))
class AssignVariableCopiesWholeWords(AssignVariable):
    """Copies four bytes at a time if there are that many, and forgets the rest."""

    def run(self, handle: Array, value: Array) -> list[Array]:
        value = value.copy()
        if value.nbytes > 4:
            value.reshape(-1).view(np.uint8)[value.nbytes // 4 * 4 :] = 0
        return super().run(handle, value)


@mutant(VARIABLES, program([fed(1, 2)], lambda x: [assign(v := handle(), constant(0)), read(v, x), assign(v, x)]))
class AssignVariableStoresConstantOnce(AssignVariable):
    """Stores a constant only the first time, as if it were an initial value."""

    has_run = False

    def run(self, handle: Array, value: Array) -> list[Array]:
        declared = self.inputs[1]
        if self.has_run and declared and declared.data is not None:
            return []
        self.has_run = True
        return super().run(handle, value)


@mutant(VARIABLES, program([fed(1, 2)], _delayed))
class CallOnceRunsEveryTime(CallOnce):
    """Never sets its flag, so that each invocation starts from the initial values."""

    def run(self) -> list[Array]:
        return self.session.call(self.initializer, ())


@mutant(VARIABLES, program([fed(0)], lambda x: [initialize(1), initialize(2), read(handle(), x)]))
class CallOnceHasOneFlag(CallOnce):
    """Has one flag for the whole model, so that a second initializer never runs."""

    def run(self) -> list[Array]:
        return [] if self.session.initializers else super().run()


@mutant(VARIABLES, program([fed(0)], lambda x: [once := initialize(1), assign(v := handle(), x), once, read(v, x)]))
class CallOnceHasFlagPerOperator(CallOnce):
    """Keeps its flag in the operator, so that a second operator runs the same initializer again."""

    has_run = False

    def run(self) -> list[Array]:
        if not self.has_run:
            self.session.call(self.initializer, ())
        self.has_run = True
        return []


@mutant(VARIABLES, program([fed(1, 2), fed(ramp(1), ramp(2))], lambda x, other: [*_delayed(x), other]))
class CallOnceRunsAgainAfterResize(Runtime):
    """Clears CALL_ONCE's flag in Prepare, which runs again when an input is resized."""

    def _configure(self, input_shapes: Mapping[int, Shape], fed: Mapping[int, Array]) -> None:
        if input_shapes != self._configured_for:
            for step in self._program.steps:
                if isinstance(step.kernel, CallOnce):
                    step.kernel.session.initializers.clear()
        super()._configure(input_shapes, fed)
