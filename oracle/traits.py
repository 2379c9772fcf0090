"""The features that any operator's call can have: its types, sizes and values."""

from collections.abc import Sequence
from functools import cache, lru_cache
from math import isfinite, isnan, prod

import numpy as np

from ..model.dtypes import RESOURCE, TYPES, dtype_name, type_of
from ..model.graph import Array
from .arithmetic.result import Computed, is_quantized
from .call import Call
from .index_map import Output
from .spec import Meaning, Spec

# Each step is past a width or a fixed-size array that kernels are known to have.
STEPS = {
    "rank": (1, 2, 3, 4, 5, 6, 8),
    "size": (3, 7, 15, 63, 127, 255, 511, 32767, 2**24),
    "elements": (255, 32767),
    "count": (1, 2, 4, 5, 10, 127, 255),
    "params": (127, 32767, 2147483647),
}
MAX_NAMED_RANK = 8
_MOST_READ = 2**18  # elements of one tensor, for the features of its values


def _steps(family: str, text: str) -> dict[str, str]:
    return {f"{family}.above-{step}": text.format(f"{step:,}") for step in STEPS[family]}


def value_features(prefix: str, subject: str) -> dict[str, str]:
    return {
        f"{prefix}.negative": f"{subject} below zero.",
        f"{prefix}.negative-zero": f"{subject} -0.0.",
        f"{prefix}.awkward": f"{subject} a value that a detour through another type would change.",
        f"{prefix}.awkward.nan": f"{subject} NaN.",
        f"{prefix}.awkward.infinity": f"{subject} infinite.",
        f"{prefix}.awkward.fraction": f"{subject} not a whole number.",
        f"{prefix}.awkward.wide": f"{subject} so large that it needs the full width of its type.",
    }


TRAIT_RULES = (
    Meaning(
        "any.dtype",
        "The rules hold for every type that the operator takes.",
        {f"dtype.{name}": f"The data is {name}." for name in TYPES}
        | {
            "quantized": "The data has a scale and a zero point.",
            "quantized.zero-point": "The zero point is not 0.",
            "unquantized": "The data has no scale and no zero point.",
        },
        only_values=True,
    ),
    Meaning(
        "any.value",
        "The rules hold whatever the data is, and whether it is fed or constant. "
        "An operator that moves data copies it bit for bit; only one NaN may stand for another. "
        f"These features look at the first {_MOST_READ:,} elements of a tensor.",
        value_features("data", "An element of the data, the weights or the bias is")
        | {
            "data.constant": "A data input is a constant.",
            "data.repeated": "One tensor is several of the data inputs.",
        },
        only_values=True,
    ),
    Meaning(
        "any.shape",
        "The rules hold at every rank and size, empty tensors included.",
        {f"rank.{rank}": f"The first data input has rank {rank}." for rank in range(MAX_NAMED_RANK + 1)}
        | _steps("rank", "A data input or an output has a rank above {}.")
        | {"size.one": "A data input has an axis of size 1."}
        | _steps("size", "A data input or an output has an axis longer than {}.")
        | _steps("elements", "A data input or an output has more than {} elements.")
        | _steps("count", "The number of data inputs, or of outputs, is above {}.")
        | {
            "input.empty": "A data input has no elements.",
            "output.empty": "An output has no elements.",
            "output.scalar": "An output has rank 0.",
        },
    ),
    Meaning(
        "any.parameter",
        "A parameter means the same whether constant or fed at run time, and in each of its integer types.",
        {"params.runtime": "A parameter is not a constant."}
        | {f"index.{name}": f"A parameter is {name}." for name in ("int8", "int16", "int64")}
        | _steps("params", "A parameter holds a number of magnitude above {}."),
    ),
)


def traits(spec: Spec, call: Call, outputs: Sequence[Output | Computed]) -> list[str]:
    first = spec.data(call)
    if first.absent or first.dtype == "resource":
        return []
    found = list(_labels(first.value.dtype, first.value.ndim))
    if first.quantization and is_quantized(first):
        found += ("quantized", "quantized.zero-point") if any(first.quantization.zero_points) else ("quantized",)
    else:
        found.append("unquantized")
    inputs = 0
    for entry, operand in zip(spec.entries(call), call.operands, strict=True):
        role, value = entry.role, operand.value
        if role == "data" and value.dtype != RESOURCE:
            inputs += 1
            found += _shape_traits(value.shape, "input")
            found += value_traits("data", value)
            if operand.constant:
                found.append("operand.constant" if spec.types and _has_fed_data(spec, call) else "data.constant")
        elif role in ("weights", "bias"):
            found += value_traits("data", value)
        elif role == "parameter":
            if not operand.constant:
                found.append("params.runtime")
            if value.itemsize != 4:
                found.append(f"index.{operand.dtype}")
            found += _parameter_traits(value)
    for shape in {output.shape: None for output in outputs}:
        found += _shape_traits(shape, "output")
    return found + _above("count", max(inputs, len(outputs)))


def _has_fed_data(spec: Spec, call: Call) -> bool:
    return not all(call.operands[i].constant for i in spec.indices(call, "data"))


@cache
def _labels(dtype: np.dtype[np.generic], rank: int) -> tuple[str, ...]:
    return f"dtype.{dtype_name(dtype)}", *([f"rank.{rank}"] if rank <= MAX_NAMED_RANK else [])


@lru_cache(maxsize=1024)
def _above(family: str, number: int) -> list[str]:
    return [f"{family}.above-{step}" for step in STEPS[family] if number > step]


def _parameter_traits(value: Array) -> list[str]:
    found: list[str] = []
    numbers = value.ravel().tolist()
    for step in STEPS["params"]:
        numbers = [number for number in numbers if abs(number) > step]
        if not numbers:
            break
        found += [f"params.above-{step}"] * len(numbers)
    return found


@lru_cache(maxsize=4096)
def _shape_traits(shape: tuple[int, ...], side: str) -> list[str]:
    found = _above("rank", len(shape)) + _above("elements", prod(shape))
    for size in shape:
        found += _above("size", size)
    found += [f"{side}.empty"] * shape.count(0)
    if side == "input":
        found += ["size.one"] * shape.count(1)
    elif not shape:
        found.append("output.scalar")
    return found


def value_traits(prefix: str, value: Array) -> list[str]:
    if value.nbytes > 1024:
        return _value_traits(prefix, value.flat[:_MOST_READ] if value.size > _MOST_READ else value)
    return _small_value_traits(prefix, value.dtype, value.tobytes())


@lru_cache(maxsize=1024)
def _small_value_traits(prefix: str, dtype: np.dtype[np.generic], data: bytes) -> list[str]:
    return _value_traits(prefix, np.frombuffer(data, dtype))


def _value_traits(prefix: str, value: Array) -> list[str]:
    type = type_of(value.dtype)
    if value.size == 0 or type.kind == "bool":
        return []
    if type.kind == "float" and value.dtype.kind != "f":  # NumPy's own loops are faster, and do not warn of NaN
        value = value.astype(np.float32)
    low, high = value.min().item(), value.max().item()
    is_negative, has_nan, has_infinity = low < 0, isnan(low), False
    if not (isfinite(low) and isfinite(high)):
        is_negative, has_infinity = bool((value < 0).any()), bool(np.isinf(value).any())
        value = value[np.isfinite(value)]
        low, high = value.min(initial=0).item(), value.max(initial=0).item()
    is_float = type.kind == "float"
    present = {
        "negative": is_negative,
        "negative-zero": is_float and low <= 0 and np.count_nonzero(np.signbit(value[value == 0])),
        "awkward.nan": has_nan,
        "awkward.infinity": has_infinity,
        "awkward.fraction": is_float and np.count_nonzero(value != np.rint(value)),
        "awkward.wide": max(high, -low) >= type.wide,
    }
    found = [f"{prefix}.{name}" for name, is_there in present.items() if is_there]
    return [*found, f"{prefix}.awkward"] if any(".awkward." in name for name in found) else found
