"""The checking mode catches faulty kernels, and only those."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from opsieve.model import ModelError, write
from opsieve.model.dtypes import DTYPES
from opsieve.runtime import Interpreter, MemoryFault
from opsieve.runtime.checking import POISONS
from opsieve.runtime.kernels import KERNELS
from support.arithmetic import i32
from support.models import counting

from .examples import assert_same, evaluate, fed, single


def invoke_with(execute, x):
    faulty = type("Faulty", (KERNELS["TILE"],), {"execute": staticmethod(execute)})
    model = write(single("TILE", [fed(x), i32([1])]))
    return Interpreter(model, checking=True, kernels={"TILE": faulty}).invoke([x])


@pytest.mark.parametrize("dtype", DTYPES)
def test_an_unwritten_element(dtype):
    with pytest.raises(MemoryFault, match=r"\(TILE\) left 1 of the 4 elements of output 0 unwritten.* index 3"):
        invoke_with(lambda inputs, outputs: np.copyto(outputs[0][:3], inputs[0][:3]), counting(4, dtype=dtype))


@pytest.mark.parametrize("value", [0, *POISONS[1:]])
@pytest.mark.parametrize(("step", "side"), [(1, "past the end"), (-1, "before the start")])
def test_a_stray_write(step, side, value):
    def execute(inputs, outputs):
        as_strided(outputs[0][::step], (4,), (step,))[...] = value

    with pytest.raises(MemoryFault, match=side):
        invoke_with(execute, counting(3, dtype="uint8"))


def test_inputs_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        invoke_with(lambda inputs, outputs: inputs[0].fill(0), counting(3))


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "bool"])
def test_data_that_looks_like_poison_is_no_fault(dtype):
    x = np.repeat(np.uint8(POISONS), 8).view(dtype)
    assert_same(evaluate(single("REVERSE_V2", [fed(x), i32([0])]), x), [x[::-1]])


def test_a_fault_is_not_a_refusal():
    assert not issubclass(MemoryFault, ModelError)
