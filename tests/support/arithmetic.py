"""Small models of the operators that compute, and the intervals that the oracle gives them."""

import numpy as np

from opsieve import runtime
from opsieve.model import Case, Graph, Operator, Quantization, Tensor
from opsieve.oracle import judge
from opsieve.oracle.bounds import Bounds
from opsieve.oracle.call import Operand

from .call_verdicts import quantized

SAME, VALID = 0, 1
RELU, RELU_N1_TO_1, RELU6 = 1, 2, 3
UNIT = {"stride_h": 1, "stride_w": 1}
U = 2.0**-24
TINY = 2.0**-130  # subnormal in float32
ANYTHING = [-np.inf, np.inf]
LARGEST = float(np.finfo(np.float32).max)
HIGHEST, LOWEST = [LARGEST, np.inf], [-np.inf, -LARGEST]
ANY_INT32, ANY_INT64 = [-(2**31), 2**31 - 1], [-(2**63), 2**63 - 1]
NO, YES, EITHER = [False, False], [True, True], [False, True]

scaled = Quantization.per_tensor
FIXED_INT8_OUTPUTS = {
    "LOGISTIC": scaled(1 / 256, -128),
    "SOFTMAX": scaled(1 / 256, -128),
    "TANH": scaled(1 / 128, 0),
    "L2_NORMALIZATION": scaled(1 / 128, 0),
    "LOG_SOFTMAX": scaled(1 / 16, 127),
}


def f32(values):
    return np.array(values, np.float32)


def i32(values):
    return np.array(values, np.int32)


def i64(values):
    return np.array(values, np.int64)


def int8(values, scale=1, zero_point=0):
    return quantized(values, "int8", scale, zero_point)


def row(*values, dtype=np.float32):
    """An image or a filter of one row."""
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def pixel(*channels):
    return f32(channels).reshape(1, 1, 1, -1)


def ones(*shape, dtype="float32"):
    return np.ones(shape, dtype)


def pool(height, width, **options):
    return {**UNIT, "filter_height": height, "filter_width": width, **options}


def between(low, high, dtype=np.float32, quantization=None):
    """An operand that an earlier operator left somewhere in these intervals."""
    low, high = np.array(low, dtype), np.array(high, dtype)
    return Operand(low, False, quantization, Bounds(low, high))


def bounds(found):
    assert found.status == "valid", found.rule
    (only,) = found.bounds()
    return only


def intervals(found):
    """[low, high] for each element of a call verdict's output, or of some bounds, in row-major order."""
    ends = found if isinstance(found, Bounds) else bounds(found)
    return np.stack([ends.low.ravel(), ends.high.ravel()], 1).tolist()


def chain(first, *steps):
    """Each step is (operator, other operands, options, output). Its first input is the result so far.

    Only `first` is fed. Operands are arrays or `Operand`s, and ... marks another place for the result so far.
    An output is its dtype, or a `Tensor`.
    """
    first = first if isinstance(first, Operand) else Operand(first)
    tensors, operators = [Tensor(first.dtype, first.shape, first.quantization)], []
    for name, others, options, output in steps:
        latest, inputs = len(tensors) - 1, []
        for each in others if any(each is ... for each in others) else (..., *others):
            inputs.append(latest if each is ... else len(tensors))
            if each is not ...:
                each = each if isinstance(each, Operand) else Operand(each)
                tensors.append(Tensor.constant(each.value, each.quantization))
        operators.append(Operator(name, tuple(inputs), (len(tensors),), options))
        tensors.append(output if isinstance(output, Tensor) else undeclared(output))
    return Case(Graph(tuple(tensors), tuple(operators), (0,), (len(tensors) - 1,)), ((first.value,),))


def undeclared(dtype="float32", quantization=None):
    """An output that may have any shape."""
    return Tensor(dtype, (), quantization, has_rank=False)


def one(name, first, *others, output=None, **options):
    """A case of one operator. The output is like the first operand, unless it is given."""
    first = first if isinstance(first, Operand) else Operand(first)
    return chain(first, (name, others, options, output or undeclared(first.dtype, first.quantization)))


def run(case):
    (output,) = runtime.run(case.model("tflite"), case.feeds[0])
    return output


def judged(case):
    """The bounds of a valid case's output."""
    verdict = judge(case)
    assert verdict.status == "valid", verdict.rule
    return verdict.bounds[0][0]
