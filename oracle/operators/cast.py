"""CAST: plain numbers in another type."""

from functools import partial

import numpy as np

from ...model.dtypes import DTYPES, TYPES, DType
from ...model.graph import Array
from ..arithmetic.precision import FLOAT32
from ..arithmetic.result import Computed, Stored, ends
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types

USUAL = "int32"  # the output type that has no feature
CAST_TYPES = tuple(name for name in DTYPES if name != "uint64")
RULES = (
    Meaning(
        "cast.result",
        "Each output is x in the type that the output tensor states. The options are not read. To an integer, a "
        "fraction is cut off, towards zero. To bool, all but zero is true. To a float, it is the nearest value, or the "
        "one nearest to the nearest float32. A value that the type cannot hold may become anything.",
        {f"to.{name}": f"The output is {name}." for name in CAST_TYPES if name != USUAL},
    ),
)


def _to_integer(x: Operand, type: DType) -> tuple[Array, Array, Array]:
    def whole(part: Array) -> tuple[Array, Array]:
        """The truncated value, and whether the type holds it. float64 holds max + 1 exactly, but maybe not max."""
        source = TYPES[x.dtype]
        if source.kind != "float":
            return part, (part >= max(type.min, source.min)) & (part <= min(type.max, source.max))
        part = np.trunc(part.astype(np.float64))
        return part, (part >= type.min) & (part < float(type.max + 1))

    (value, has_value), (low, has_low), (high, has_high) = map(whole, ends(x))
    least, most = np.array([type.min, type.max], type.numpy)
    return (
        np.where(has_value, value, 0),
        np.where(has_low & has_high, low.astype(type.numpy), least),
        np.where(has_low & has_high, high.astype(type.numpy), most),
    )


def _smallest_normal(*dtypes: str) -> float:
    """Below it, a number may become 0 on its way through these types. Kernels widen float16 to float32."""
    return 2.0**-1022 if set(dtypes) == {"float64"} else FLOAT32.smallest_normal


def _nearest(part: Array, type: DType) -> Array:
    """ml_dtypes rounds to float32 first. That does no harm if an inexact float32 is odd, and so no tie in bfloat16."""
    if type is not TYPES["bfloat16"]:
        return part.astype(type.numpy)
    single = part.astype(np.float32)
    back = single.astype(part.dtype)
    other = np.nextafter(single, np.where(part > back, np.inf, -np.inf).astype(np.float32))
    return np.where((part != back) & (single.view(np.uint32) % 2 == 0), other, single).astype(type.numpy)


def _to_bool(x: Operand) -> tuple[Array, Array, Array]:
    value, low, high = (part.astype(np.float64) for part in ends(x))
    normal = _smallest_normal(x.dtype)
    return value != 0, ~((low < normal) & (high > -normal)), (low != 0) | (high != 0)


def _to_float(x: Operand, type: DType) -> tuple[Array, Array, Array]:
    normal = _smallest_normal(x.dtype, type.numpy.name)

    def roundings(part: Array) -> list[Array]:
        direct = _nearest(part, type).astype(np.float64)
        twice = part.astype(np.float32).astype(type.numpy).astype(np.float64) if type.numpy.itemsize < 4 else direct
        return [direct, twice, np.where(abs(part.astype(np.float64)) < normal, 0, direct)]

    value, low, high = ends(x)
    least, most = np.min(roundings(low), 0), np.max(roundings(high), 0)
    overflows = (np.isinf(least) & np.isfinite(low)) | (np.isinf(most) & np.isfinite(high))
    return _nearest(value, type), np.where(overflows, np.nan, least), np.where(overflows, np.nan, most)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    (x,), dtype = call.operands, call.output_dtype or USUAL
    if dtype not in CAST_TYPES or (call.output_quantization and TYPES[dtype].quantizable):
        notes.give_up("types.other")
    notes.feature(f"to.{dtype}", dtype != USUAL)
    type = TYPES[dtype]
    cast = _to_bool if dtype == "bool" else partial(_to_float if type.kind == "float" else _to_integer, type=type)
    return [Stored(call, x, x.shape, lambda: cast(x), dtype)]


SPECS = [
    Spec(
        "CAST",
        inputs=(Input("input"),),
        outputs=outputs,
        rules=RULES,
        family="conversions",
        types=Types(CAST_TYPES, (), converts=True),
        only_picks=True,
        examples=(
            Example("Towards zero", [-1.7, 1.7], to="int32"),
            Example("All but zero is true", [-0.0, 0.5, 256], to="bool"),
        ),
    )
]
