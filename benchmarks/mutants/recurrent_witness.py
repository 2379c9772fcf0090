"""Witnesses for LSTM, SVDF and GRU, with weights that differ from one place to the next."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from opsieve.model import Array, Case, Graph, Operator, Quantization, Tensor
from opsieve.model.graph import ABSENT, Options, Shape
from opsieve.runtime.arithmetic.recurrent import TANH
from opsieve.runtime.kernels.lstm import Lstm

from .witness import Value, fed

_WEIGHT_STEP = 2.0**-7
_STEPS = {"int8": 2.0**-7, "int16": 2.0**-15}  # for values up to 1


def wave(*shape: int, phase: float = 0) -> Array:
    """Values between -1 and 1."""
    return np.cos(phase + 1.1 * np.arange(prod(shape))).astype(np.float32).reshape(shape)


def signal(*shape: int, runs: int = 1, dtype: str = "float32", zero_point: int = 0, peak: float = 1) -> Value:
    """A graph input with another wave in each invocation."""
    waves = [wave(*shape, phase=run / 2) for run in range(runs)]
    if dtype == "float32":
        return fed(*(each * peak for each in waves))
    step = 2 * _STEPS[dtype]  # leaves room for the zero point
    stored = (np.rint(each / step + zero_point).astype(dtype) for each in waves)
    return fed(*stored, quantization=Quantization.per_tensor(step * peak, zero_point))


def lstm(
    x: Value,
    cells: int = 1,
    *,
    extras: str = "",
    hybrid: bool = False,
    zero_point: int = 0,
    cell_step: float = 2.0**-11,
    **options: Any,
) -> Case:
    """`extras` names optional inputs by the kernel's letters: P for peepholes, N for norms, p for a projection."""
    options = {"fused_activation_function": TANH, **options}
    dtype, (*outer, depth) = x.tensor.dtype, x.tensor.shape
    batch, is_float = outer[1 if options.get("time_major") else 0], dtype == "float32"
    h = _state(dtype, (batch, cells), _STEPS.get(dtype, 0), zero_point)
    c = _state(dtype if is_float else "int16", (batch, cells), cell_step)
    weights = "float32" if is_float and not hybrid else "int8"
    biases = {"float32": "float32", "int8": "int32", "int16": "int64"}[dtype]

    def operand(name: str, phase: int) -> Tensor | None:
        kind = "p" if name == "bp" else name[0]
        if kind in "PNp" and kind not in extras:
            return None
        match name[0]:
            case "W" | "R" | "p":
                return _constant(wave(cells, depth if kind == "W" else cells, phase=phase), weights)
            case "P":
                return _constant(wave(cells, phase=phase), weights if is_float else "int16")
            case "b" | "N":
                return _constant(
                    wave(cells, phase=phase), biases, _step(h if name == "bp" else x.tensor) * _WEIGHT_STEP
                )
        return h if name == "h" else c

    operands = [operand(port.name, phase) for phase, port in enumerate(Lstm.ports[1:], 4)]
    output = Tensor(dtype, (*outer, cells), h.quantization)
    intermediates = [] if is_float else [Tensor(dtype, (0,), h.quantization)] * 5
    return _case("UNIDIRECTIONAL_SEQUENCE_LSTM", x, operands, output, options, intermediates)


def svdf(
    x: Value,
    units: int = 1,
    memory: int = 1,
    *,
    rank: int = 1,
    hybrid: bool = False,
    state: str = "int16",
    zero_point: int = 0,
    **options: Any,
) -> Case:
    """`state` and its `zero_point` are for int8 data. The state then holds values up to 2."""
    dtype, (batch, depth), filters = x.tensor.dtype, x.tensor.shape, units * rank
    is_float = dtype == "float32"
    weights = "float32" if is_float and not hybrid else "int8"
    kept = _state(dtype if is_float else state, (batch, filters * memory), 2 * _STEPS[state], zero_point)
    operands = [
        _constant(wave(filters, depth), weights),
        _constant(wave(filters, memory, phase=2.5), weights if is_float else state, _WEIGHT_STEP * 1.5),
        _constant(wave(units, phase=1), dtype if is_float else "int32", _step(kept) * _WEIGHT_STEP * 1.5),
        kept,
    ]
    output = Tensor(dtype, (batch, units), None if is_float else Quantization.per_tensor(2.0**-5, 0))
    return _case("SVDF", x, operands, output, {"rank": rank, **options})


def gru(x: Value, units: int = 1, *, input_bias: bool = True) -> Case:
    rows = 3 * units
    shapes = (rows, x.tensor.shape[2]), (rows,), (rows, units), (rows,), (1, units)
    operands: list[Tensor | None] = [Tensor.constant(wave(*shape, phase=phase)) for phase, shape in enumerate(shapes)]
    if not input_bias:
        operands[1] = None
    return _case("GRU", x, operands, Tensor("float32", (1, 1, units)), {})


def _step(tensor: Tensor) -> float:
    return tensor.quantization.scale if tensor.quantization else 1


def _constant(values: Array, dtype: str, step: float = _WEIGHT_STEP) -> Tensor:
    if dtype == "float32":
        return Tensor.constant(values)
    return Tensor.constant(np.rint(0.99 * values / step).astype(dtype), Quantization.per_tensor(step, 0))


def _state(dtype: str, shape: Shape, step: float, zero_point: int = 0) -> Tensor:
    quantization = None if dtype == "float32" else Quantization.per_tensor(step, zero_point)
    return Tensor(dtype, shape, quantization, is_variable=True)


def _case(
    name: str,
    x: Value,
    operands: Sequence[Tensor | None],
    output: Tensor,
    options: Options,
    intermediates: Sequence[Tensor] = (),
) -> Case:
    tensors: list[Tensor] = []

    def index(tensor: Tensor | None) -> int:
        if tensor is None:
            return ABSENT
        tensors.append(tensor)
        return len(tensors) - 1

    inputs, outputs = tuple(map(index, (x.tensor, *operands))), (index(output),)
    operator = Operator(name, inputs, outputs, options, intermediates=tuple(map(index, intermediates)))
    return Case(Graph(tuple(tensors), (operator,), inputs[:1], outputs), tuple((feed,) for feed in x.feeds))
