"""Element types. Each has NumPy's name, or else the schema's in lower case."""

from dataclasses import dataclass
from typing import Any, Literal

import ml_dtypes
import numpy as np
import numpy.typing as npt


@dataclass(frozen=True, slots=True)
class DType:
    """What is known of an element type. Use it rather than NumPy, which does not count bfloat16 as a float."""

    numpy: np.dtype[Any]
    kind: Literal["float", "signed", "unsigned", "bool"]
    min: float  # finite; an int unless the type is a float
    max: float
    smallest: float  # above zero
    wide: int  # magnitudes from here on need the type's full width; every whole number below it is exact
    npy: np.dtype[Any]  # what holds its bits in a .npy file
    quantizable: bool = False
    per_byte: int = 1  # elements that a file packs into one byte. In an array each has its own

    def holds(self, number: float) -> bool:
        """Whether a number is within the type's range."""
        return self.min <= number <= self.max

    def bytes_for(self, count: int) -> int:
        """The bytes that so many elements take in a file."""
        return -(-count * self.numpy.itemsize // self.per_byte)


def _float(scalar: type[Any], npy: type[Any] | None = None) -> DType:
    info = ml_dtypes.finfo(scalar)  # type: ignore[no-untyped-call, unused-ignore]
    low, high, smallest = map(float, (info.min, info.max, info.smallest_subnormal))
    return DType(np.dtype(scalar), "float", low, high, smallest, 2 ** (info.nmant + 1), np.dtype(npy or scalar))


def _integer(scalar: type[Any], quantizable: bool = False) -> DType:
    info, dtype = np.iinfo(scalar), np.dtype(scalar)
    wide = max(128, 2 ** (info.bits - 2))
    return DType(dtype, "signed" if info.min else "unsigned", info.min, info.max, 1, wide, dtype, quantizable)


def _packed(scalar: type[Any], bits: int) -> DType:
    limit = 2 ** (bits - 1)
    return DType(np.dtype(scalar), "signed", -limit, limit - 1, 1, 128, np.dtype(np.int8), True, 8 // bits)


# A new type goes last: exported C headers number them in this order.
TYPES: dict[str, DType] = {
    "float32": _float(np.float32),
    "float16": _float(np.float16),
    "float64": _float(np.float64),
    "int32": _integer(np.int32),
    "int8": _integer(np.int8, quantizable=True),
    "uint8": _integer(np.uint8, quantizable=True),
    "int16": _integer(np.int16, quantizable=True),
    "uint16": _integer(np.uint16),
    "uint32": _integer(np.uint32),
    "int64": _integer(np.int64),
    "uint64": _integer(np.uint64),
    "bool": DType(np.dtype(bool), "bool", 0, 1, 1, 2, np.dtype(bool)),
    "bfloat16": _float(ml_dtypes.bfloat16, npy=np.uint16),
    "int4": _packed(ml_dtypes.int4, 4),
    "int2": _packed(ml_dtypes.int2, 2),
}

PACKED = tuple(name for name, type in TYPES.items() if type.per_byte > 1)  # only constants have these
DTYPES = tuple(name for name in TYPES if name not in PACKED)
FLOATS = tuple(name for name, type in TYPES.items() if type.kind == "float")
INTEGERS = tuple(name for name in DTYPES if TYPES[name].kind in ("signed", "unsigned"))
QUANTIZABLE = tuple(name for name, type in TYPES.items() if type.quantizable)
NUMPY_TYPES = {name: type.numpy for name, type in TYPES.items()}
# A variable's handle, which only operators pass to each other. It holds a hash of the variable's name.
RESOURCE = np.dtype([("name", np.uint64)])
INNER_TYPES = {**NUMPY_TYPES, "resource": RESOURCE}

# `dtype.name` is computed on every access, at twenty times the cost of this look-up.
_NAMES = {dtype: name for name, dtype in INNER_TYPES.items()}


def dtype_name(dtype: np.dtype[Any]) -> str:
    return _NAMES.get(dtype) or str(dtype)


def type_of(dtype: np.dtype[Any]) -> DType:
    return TYPES[_NAMES[dtype]]


def is_float(dtype: np.dtype[Any]) -> bool:
    """Takes any dtype, since a backend may answer with one that is not in `TYPES`."""
    return dtype.kind == "f" or _NAMES.get(dtype) in FLOATS


def to_bytes(array: npt.NDArray[Any]) -> bytes:
    """As a file holds it. Packed elements fill each byte from its low bits, and rows are not padded."""
    type = TYPES.get(dtype_name(array.dtype))
    if type is None or type.per_byte == 1:
        return array.tobytes()
    bits = np.unpackbits(array.astype(np.int8).view(np.uint8).reshape(-1, 1), 1, 8 // type.per_byte, "little")
    return np.packbits(bits, bitorder="little").tobytes()


def from_bytes(data: bytes, dtype: str, count: int) -> npt.NDArray[Any]:
    type = TYPES[dtype]
    if type.per_byte == 1:
        return np.frombuffer(data, type.numpy)
    width = 8 // type.per_byte
    fields = (np.frombuffer(data, np.uint8)[:, None] >> np.arange(0, 8, width, dtype=np.uint8)) & (2**width - 1)
    return np.asarray(fields.ravel()[:count].view(type.numpy))
