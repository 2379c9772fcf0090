"""Single calls, written briefly, and what the oracle says of them."""

import numpy as np

from opsieve.oracle.call import Call, Operand
from opsieve.oracle.registry import SPECS
from opsieve.oracle.ruling import examine
from opsieve.strategies.maker import Maker, Scope
from opsieve.strategies.source import Seeded
from opsieve.strategies.valid import draw_call


def ruling(op, shape, *parameters, quantization=None, **options):
    """The ruling on an input that counts 1, 2, 3, ... through this shape."""
    data = np.arange(1, np.prod(shape, dtype=int) + 1, dtype=np.int8 if quantization else np.float32).reshape(shape)
    constants = [Operand(np.asarray(p, getattr(p, "dtype", np.int32)), constant=True) for p in parameters]
    return examine(Call(op, (Operand(data, False, quantization), *constants), {**SPECS[op].options, **options}))


def result(*arguments, **options):
    found = ruling(*arguments, **options)
    assert found.status == "valid", found.rule
    (output,) = found.values()
    return output


def faults(*arguments, **options):
    notes = ruling(*arguments, **options).notes
    return [*notes.breaches, *notes.gaps]


def features(prefix, *arguments, **options):
    """The features that start with a prefix, without it."""
    found = ruling(*arguments, **options).notes.features
    return {name.removeprefix(prefix) for name in found if name.startswith(prefix)}


def assert_agrees(op, reference):
    """The oracle gives what `reference(x, *parameters, **options)` does, over drawn calls."""
    source = Seeded("reference", op)
    for _ in range(200):
        call = draw_call(Maker(source, Scope(dtypes=("int32",))), op)
        x, *parameters = call.operands
        expected = reference(x.value, *(parameter.numbers() for parameter in parameters), **call.options)
        np.testing.assert_array_equal(examine(call).values()[0], expected, strict=True)
