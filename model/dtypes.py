"""Element types. They go by their NumPy names, or else by the schema's in lower case."""

from typing import Any

import numpy as np

FLOATS = ("float32", "float16", "float64")
INTEGERS = ("int32", "int8", "uint8", "int16", "uint16", "uint32", "int64", "uint64")
DTYPES = (*FLOATS, *INTEGERS, "bool")
QUANTIZABLE = ("int8", "uint8", "int16")

NUMPY_TYPES: dict[str, np.dtype[Any]] = {name: np.dtype(name) for name in DTYPES}
# `dtype.name` is computed on every access, at twenty times the cost of this look-up.
_NAMES = {dtype: name for name, dtype in NUMPY_TYPES.items()}


def dtype_name(dtype: np.dtype[Any]) -> str:
    return _NAMES.get(dtype) or str(dtype)
