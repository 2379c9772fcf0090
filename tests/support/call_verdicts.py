"""Asking the oracle about calls that are written as plain lists."""

import numpy as np

from opsieve.model import Quantization
from opsieve.oracle.call import Call, Operand
from opsieve.oracle.call_verdict import examine
from opsieve.oracle.registry import SPECS
from opsieve.strategies.calls import draw_call
from opsieve.strategies.factory import OperandFactory, Scope
from opsieve.strategies.source import Seeded


def call_verdict(op, *operands, output=None, **options):
    """Lists become float32 data and int32 parameters; arrays and operands stay as they are."""
    spec = SPECS[op]

    def operand(index, value):
        if isinstance(value, Operand):
            return value
        is_parameter = spec.input(index).role == "parameter"
        dtype = value.dtype if isinstance(value, np.ndarray) else np.int32 if is_parameter else np.float32
        return Operand(np.asarray(value, dtype), constant=is_parameter)

    return examine(Call(op, tuple(operand(*pair) for pair in enumerate(operands)), {**spec.options, **options}, output))


def quantized(values, dtype, scale, zero_point):
    return Operand(np.array(values, dtype), False, Quantization.per_tensor(scale, zero_point))


def results(found):
    assert found.status == "valid", found.rule
    return [value.tolist() for value in found.values()]


def result(found):
    (only,) = results(found)
    return only


def faults(found):
    """The status, and every rule that is broken or gap that is met."""
    return found.status, *dict.fromkeys((*found.notes.breaches, *found.notes.gaps))


def features(found, *prefixes):
    return {name for name in found.features if name.startswith(prefixes)}


def assert_agrees(op, reference):
    """On drawn calls, the oracle gives the bits that `reference(*arrays, **options)` gives."""
    source = Seeded("reference", op)
    for _ in range(200):
        call = draw_call(OperandFactory(source, Scope(dtypes=("float32", "int64", "bool"))), op)
        expected = reference(*(operand.value for operand in call.operands), **call.options)
        expected = expected if isinstance(expected, list) else [expected]
        for got, due in zip(examine(call).values(), expected, strict=True):
            assert (got.dtype, got.shape, got.tobytes()) == (due.dtype, due.shape, due.tobytes()), call
