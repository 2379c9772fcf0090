"""The dtype records, held against the types themselves."""

import numpy as np
import pytest

from opsieve.model import read
from opsieve.model.dtypes import DTYPES, FLOATS, INTEGERS, TYPES, is_float
from support.models import Fed, counting, single


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_limits_of_a_float(dtype):
    type = TYPES[dtype]

    def rounded(number):
        with np.errstate(over="ignore"):
            return float(np.array(number, np.float64).astype(dtype))

    exact = [type.min, type.max, type.smallest, type.wide - 1]
    assert [rounded(number) for number in exact] == exact
    assert (rounded(type.max * 1.01), rounded(type.smallest / 4)) == (np.inf, 0)
    assert rounded(type.wide + 1) == type.wide


@pytest.mark.parametrize("dtype", INTEGERS)
def test_the_limits_of_an_integer(dtype):
    type = TYPES[dtype]
    assert (np.array([type.max], dtype) + np.ones(1, dtype)).tolist() == [type.min]
    assert [type.holds(n) for n in (type.min - 1, type.min, type.max, type.max + 1)] == [False, True, True, False]


def test_floats_with_and_without_a_record():
    names = (*DTYPES, "longdouble", "complex64", "V2")
    floats = {name for name in names if is_float(np.dtype(name))}
    assert floats == {"float16", "float32", "float64", "bfloat16", "longdouble"}


@pytest.mark.parametrize(
    ("op", "shape", "parameters", "version"),
    [
        ("UNPACK", (1,), [], 5),
        ("TRANSPOSE", (1,) * 6, [list(range(6))], 8),
        ("DYNAMIC_UPDATE_SLICE", (1,), [counting(1, dtype="bfloat16"), np.int64([0])], 6),
        ("GATHER", (1,), [[0]], 1),
    ],
)
def test_operator_versions_for_bfloat16(op, shape, parameters, version):
    case = single(op, [Fed(counting(*shape, dtype="bfloat16")), *parameters], [shape])
    assert read(case.model()).operators[0].version == version
