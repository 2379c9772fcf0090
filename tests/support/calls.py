"""`call_verdicts` for operators with one data input, which is given by its shape."""

import numpy as np

from opsieve.oracle.call import Operand
from support import call_verdicts


def call_verdict(op, shape, *parameters, quantization=None, **options):
    """The call verdict on an input that counts 1, 2, 3, ... through this shape."""
    data = np.arange(1, np.prod(shape, dtype=int) + 1, dtype=np.int8 if quantization else np.float32).reshape(shape)
    return call_verdicts.call_verdict(op, Operand(data, False, quantization), *parameters, **options)


def result(*arguments, **options):
    found = call_verdict(*arguments, **options)
    assert found.status == "valid", found.rule
    (output,) = found.values()
    return output


def faults(*arguments, **options):
    return list(call_verdicts.faults(call_verdict(*arguments, **options))[1:])


def features(prefix, *arguments, **options):
    """The features that start with a prefix, without it."""
    return {name.removeprefix(prefix) for name in call_verdicts.features(call_verdict(*arguments, **options), prefix)}


def assert_agrees(op, reference):
    """`reference` gets the parameters as lists."""
    call_verdicts.assert_agrees(
        op, lambda x, *rest, **options: reference(x, *(each.tolist() for each in rest), **options)
    )
