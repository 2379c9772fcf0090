"""How far apart the results of two correct kernels may be, for each element of a layer's output."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from math import prod

import numpy as np

from ...model import Array, Graph, Model, Operator
from ...model.dtypes import NUMPY_TYPES, QUANTIZABLE
from ...model.graph import ABSENT
from ...oracle import Bounds
from ...oracle.arithmetic.elementwise import ARGUMENT_ROUNDINGS, RESULT_ROUNDINGS
from ...oracle.arithmetic.precision import FLOAT16, FLOAT32
from ...oracle.registry import GROUPS
from ...oracle.value_policy import policy_bounds
from .wiring import reached

# Each kernel may be a step from the real value. A 16-bit one may be as far as the rule sigmoid.fixed-point allows.
_STEPS = {"int8": 2, "uint8": 2, "int16": 32}
_HYBRID_STEPS = 127  # to which a hybrid kernel rounds the largest magnitude of its data
_ONLY_READ_WEIGHTS = ("DEQUANTIZE", "EMBEDDING_LOOKUP", "GATHER", "CAST")


def has_width(graph: Graph, index: int) -> bool:
    """Whether noise can be added to it. A result of another type is taken to be exact."""
    tensor = graph.tensors[index]
    is_quantized = tensor.dtype in _STEPS and tensor.quantization is not None and tensor.quantization.is_per_tensor
    return tensor.dtype in ("float32", "float16") or is_quantized


def from_bounds(value: Array, bounds: Bounds) -> Array:
    """Where the oracle admits any float, or an infinity, the width is that of any other function."""
    with np.errstate(all="ignore"):
        width = np.subtract(bounds.high, bounds.low, dtype=np.promote_types(value.dtype, np.float32))
    is_finite = np.isfinite(width)
    return np.asarray(width if is_finite.all() else np.where(is_finite, width, _of_floats(value, value.shape[-1:], [])))


def of_judged(value: Array, bounds: Bounds, policy: Collection[str]) -> Array:
    """`one-step` applies to the kernel that rounds, and the other policies to each tensor that is held."""
    return from_bounds(value, ("one-step" in policy and policy_bounds(value, bounds, ["one-step"])) or bounds)


def under_policy(value: Array, width: Array | None, policy: Collection[str]) -> Array | None:
    """A value policy may let a tensor be held less exactly, and make each rounding coarser."""
    if width is not None and "float16" in policy and value.dtype == np.float32:
        width = width * np.float32(FLOAT16.roundoff / FLOAT32.roundoff)
    if not ({*policy} - {"one-step"} and (bounds := policy_bounds(value, None, policy))):
        return width
    return from_bounds(value, bounds) + (0 if width is None else width)


def of_unknown(
    model: Model, operator: Operator, values: Mapping[int, Array], policy: Collection[str]
) -> Iterator[tuple[int, Array]]:
    """For an operator of the main graph that the oracle cannot judge: some of its tensors, each with its widths.

    A float result may be off like a function of a sum, by the rules sum.error and function.error.
    """
    graph = model.graphs[0]
    called = [model.graphs[number] for number in reached(model, [operator])]
    layers = [(graph, operator), *((own, inner) for own in called for inner in own.operators)]
    is_hybrid = any(_is_hybrid(*layer) for layer in layers)
    data = [
        i for i in operator.inputs if i in values and graph.tensors[i].data is None and values[i].dtype == "float32"
    ]
    if is_hybrid:
        yield from ((index, _step_of(values[index])) for index in data)
    for index in (index for index in operator.outputs if index in values and has_width(graph, index)):
        value = values[index]
        if value.dtype.kind != "f":
            steps = _STEPS[graph.tensors[index].dtype] + (2 if "one-step" in policy else 0)
            yield index, np.full(value.shape, steps, np.float32)
            continue
        width = _of_floats(value, [_terms(*layer) for layer in layers], [values[i] for i in data])
        # A recurrent operator also quantizes its own results, to read them again.
        requantizes = is_hybrid and operator.name not in GROUPS["matrices"] + GROUPS["windows"]
        yield index, width + _step_of(value) if requantizes else width


def _is_hybrid(graph: Graph, operator: Operator) -> bool:
    inputs = [graph.tensors[index] for index in operator.inputs if index != ABSENT]
    has_weights = any(each.data and (each.dtype in QUANTIZABLE or each.dtype not in NUMPY_TYPES) for each in inputs)
    return has_weights and operator.name not in _ONLY_READ_WEIGHTS and any(each.dtype == "float32" for each in inputs)


def _terms(graph: Graph, operator: Operator) -> int:
    """The most that one of its sums can have: a row of its data or its weights, or all that it reduces."""
    inputs = [graph.tensors[index] for index in operator.inputs if index != ABSENT]
    results = max((graph.tensors[index].size for index in operator.outputs), default=1)
    rows = (prod(each.shape[1:] if each.data else each.shape[-1:]) for each in inputs)
    return max([1, *rows, *(each.size // max(results, 1) for each in inputs if not each.data)])


def _of_floats(value: Array, terms: Iterable[int], operands: list[Array]) -> Array:
    """Terms may cancel, so a small result is off by as much as a usual one, or as 1."""
    own = _magnitudes(value)
    usual = max(1, float(np.quantile(own[own > 0], 0.25))) if own.any() else 1
    sizes = own + usual + sum(_magnitudes(each) for each in operands[:1] if each.shape == value.shape)
    roundings = sum(terms) + ARGUMENT_ROUNDINGS + RESULT_ROUNDINGS
    roundoff = (FLOAT16 if value.dtype == np.float16 else FLOAT32).roundoff
    return np.asarray(2 * roundings * roundoff * sizes, np.float32)


def _step_of(value: Array) -> Array:
    """The step of a hybrid kernel, for each element. Zero is always quantized exactly."""
    step = _magnitudes(value).max(initial=0) / _HYBRID_STEPS
    return np.asarray(np.where(value != 0, step, 0), np.float32)


def _magnitudes(value: Array) -> Array:
    return np.asarray(np.nan_to_num(abs(value.astype(np.float64)), nan=0, posinf=0))
