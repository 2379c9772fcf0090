"""Shows, without the audit, that a fault changes a network's output by clearly more than rounding."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from opsieve.conformance.backends import Crash
from opsieve.model import Array, Graph, Tensor, read

from . import backend
from .executor import LiteRT

MARGIN = 4  # a fault must change the output by at least so many times the rounding
FLOAT_ROUNDING = 1e-4  # of the largest output: the least that is attributed to rounding


class Proof(NamedTuple):
    holds: bool
    evidence: str


def _random(graph: Graph, tensor: Tensor, batch: int, rng: np.random.Generator) -> Array:
    shape = [batch if size == -1 else size for size in tensor.signature or tensor.shape]
    if tensor.dtype == "float32":
        return rng.uniform(-1, 1, shape).astype(np.float32)
    if tensor.dtype == "int8":
        return rng.integers(-128, 128, shape, np.int8)
    table = next(graph.tensors[op.inputs[0]] for op in graph.operators if op.name == "GATHER")
    return rng.integers(0, table.shape[0], shape, np.int32)


def _distance(a: Array, b: Array) -> float:
    return float(np.abs(a - b).max())


class Baseline:
    """A network's right outputs for three invocations. The last has a larger batch, if the network allows one."""

    def __init__(self, model: bytes) -> None:
        self.model, graph, rng = model, read(model), np.random.default_rng(0)
        self.feeds = [[_random(graph, graph.tensors[i], batch, rng) for i in graph.inputs] for batch in (1, 1, 2)]
        self.right = self.outputs(LiteRT(model).invoke)
        is_quantized = graph.tensors[graph.outputs[0]].dtype == "int8"
        least = 1.0 if is_quantized else FLOAT_ROUNDING * float(np.abs(self.right).max())
        # Two right runtimes differ by this much.
        self.rounding = max(least, _distance(self.right, self.outputs(LiteRT(model, reference=True).invoke)))

    def outputs(self, invoke: Callable[[Sequence[Array]], list[Array]]) -> Array:
        return np.concatenate([y.ravel() for feed in self.feeds for y in invoke(feed)], dtype=np.float64)

    def prove(self, fault: str) -> Proof:
        """Shows that the fault changes the output. With no fault, shows that the backend is right."""
        model = bytes(bytearray(self.model))  # another object, which the backend loads anew
        try:
            with patch.dict(os.environ, {backend.VARIABLE: fault}):
                change = _distance(self.right, self.outputs(lambda feed: backend.run(model, feed)))
        except Crash:
            return Proof(bool(fault), "crash")
        holds = change >= MARGIN * self.rounding if fault else change <= self.rounding
        return Proof(holds, f"change {change:.2g}, rounding {self.rounding:.2g}")
