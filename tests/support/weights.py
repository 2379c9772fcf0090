"""Constants with packed elements or several scales."""

import numpy as np

from opsieve.model import Quantization
from opsieve.model.dtypes import NUMPY_TYPES
from opsieve.oracle.call import Operand


def stored(values, dtype="int8", scales=(1,), zero_points=(0,), axis=0, block=0):
    used = Quantization(tuple(map(float, scales)), tuple(zero_points), axis, block=block)
    return Operand(np.array(values).astype(NUMPY_TYPES[dtype]), True, used)
