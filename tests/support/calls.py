"""`rulings` for operators with one data input, which is given by its shape."""

import numpy as np

from opsieve.oracle.call import Operand
from support import rulings


def ruling(op, shape, *parameters, quantization=None, **options):
    """The ruling on an input that counts 1, 2, 3, ... through this shape."""
    data = np.arange(1, np.prod(shape, dtype=int) + 1, dtype=np.int8 if quantization else np.float32).reshape(shape)
    return rulings.ruling(op, Operand(data, False, quantization), *parameters, **options)


def result(*arguments, **options):
    found = ruling(*arguments, **options)
    assert found.status == "valid", found.rule
    (output,) = found.values()
    return output


def faults(*arguments, **options):
    return list(rulings.faults(ruling(*arguments, **options))[1:])


def features(prefix, *arguments, **options):
    """The features that start with a prefix, without it."""
    return {name.removeprefix(prefix) for name in rulings.features(ruling(*arguments, **options), prefix)}


def assert_agrees(op, reference):
    """`reference` gets the parameters as lists."""
    rulings.assert_agrees(op, lambda x, *rest, **options: reference(x, *(each.tolist() for each in rest), **options))
