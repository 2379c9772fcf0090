"""The blocks of a transformer, as converters spell them out. Delegates match these, to run each as one kernel."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..model.graph import Shape
from ..oracle.call import Operand
from ..oracle.registry import SPECS
from .arithmetic.numbers import numbers
from .arithmetic.scales import signed_weights
from .chain_builder import ChainBuilder
from .draft import Draft
from .factory import OperandFactory, Scope
from .recipe import integers
from .source import Source

_MASKS = (-np.inf, -1e9, -1e4, float(np.finfo(np.float32).min))


class _Block:
    def __init__(self, source: Source, scope: Scope) -> None:
        self.source = source
        self.factory = OperandFactory(source, scope._replace(dtypes=("float32",), small=True))
        self.chain = ChainBuilder(self.factory)
        self.batch, self.tokens, self.width = source.pick((1, 1, 2)), source.integer(1, 6), source.pick((4, 8, 6, 17))

    def tensor(self, shape: Shape, *, constant: bool = False) -> Operand:
        """Values below 1, so that no softmax picks just one element."""
        return Operand(numbers("rough", "float32", shape, self.factory.take(shape), None) / 4, constant)

    def apply(self, op: str, *operands: Operand | float, **options: Any) -> Operand:
        given = (x if isinstance(x, Operand) else Operand(np.array(x, np.float32), True) for x in operands)
        return self.chain.apply(op, *given, **options)

    def mean(self, x: Operand) -> Operand:
        return self.apply("MEAN", x, integers([self.source.pick((-1, x.rank - 1))]), keep_dims=True)

    def dense(self, x: Operand, units: int, *, hybrid: bool = False) -> Operand:
        shape = units, x.shape[-1]
        weights = (
            signed_weights(self.factory, "int8", shape, 0, "signed") if hybrid else self.tensor(shape, constant=True)
        )
        return self.apply("FULLY_CONNECTED", x, weights, keep_num_dims=True)


def _attention(block: _Block) -> None:
    heads, keys = block.source.integer(1, 3), block.tokens + block.source.below(4)
    query, key, value = (block.tensor((block.batch, heads, count, block.width)) for count in (block.tokens, keys, keys))
    scores = block.apply("MUL", block.apply("BATCH_MATMUL", query, key, adj_y=True), block.width**-0.5)
    is_later = np.arange(keys) > np.arange(keys - block.tokens, keys)[:, None]
    mask = np.where(is_later, block.source.pick(_MASKS), 0).astype(np.float32)[None, None]
    weights = block.apply("SOFTMAX", block.apply("ADD", scores, Operand(mask, constant=True)), beta=1.0)
    block.apply("BATCH_MATMUL", weights, value)


def _scaled(block: _Block, x: Operand, squares: Operand) -> Operand:
    factor = block.apply("RSQRT", block.apply("ADD", block.mean(squares), block.source.pick((1e-5, 1e-6, 1e-3))))
    return block.apply("MUL", block.apply("MUL", x, factor), block.tensor(x.shape[-1:], constant=True))


def _layer_norm(block: _Block) -> None:
    x = block.tensor((block.batch, block.tokens, block.width))
    mean = block.mean(x)
    scaled = _scaled(block, block.apply("SUB", x, mean), block.apply("SQUARED_DIFFERENCE", x, mean))
    block.apply("ADD", scaled, block.tensor(x.shape[-1:], constant=True))


def _rms_norm(block: _Block) -> None:
    x = block.tensor((block.batch, block.tokens, block.width))
    _scaled(block, x, block.apply("MUL", x, x))


def _gated_feed_forward(block: _Block) -> None:
    """With GELU or SiLU. Only the first two products may be hybrid, since their data is exact."""
    x, units, hybrid = block.tensor((block.batch, block.tokens, block.width)), 2 * block.width, block.source.chance(40)
    x = x.holding(np.where(x.value > 0, 0.125, 0)) if hybrid else x
    gate = block.dense(x, units, hybrid=hybrid)
    if block.source.chance(50):
        gate = block.apply("MUL", gate, block.apply("LOGISTIC", gate))
    else:
        gate = block.apply("GELU", gate, approximate=block.source.chance(50))
    block.dense(block.apply("MUL", gate, block.dense(x, units, hybrid=hybrid)), block.width)


def _cache_update(block: _Block) -> None:
    """New keys go into the cache at a position that is fed, and a query meets all of it."""
    length = block.tokens + block.source.integer(1, 8)
    cache, keys, query = (block.tensor((block.batch, count, block.width)) for count in (length, *[block.tokens] * 2))
    position = integers([0, block.source.below(length - block.tokens + 1), 0])._replace(constant=False)
    block.apply("BATCH_MATMUL", query, block.apply("DYNAMIC_UPDATE_SLICE", cache, keys, position), adj_y=True)


_BLOCKS: dict[Callable[[_Block], None], set[str]] = {
    _attention: {"BATCH_MATMUL", "MUL", "ADD", "SOFTMAX"},
    _layer_norm: {"MEAN", "SUB", "SQUARED_DIFFERENCE", "ADD", "RSQRT", "MUL"},
    _rms_norm: {"MUL", "MEAN", "ADD", "RSQRT"},
    _gated_feed_forward: {"FULLY_CONNECTED", "GELU", "LOGISTIC", "MUL"},
    _cache_update: {"DYNAMIC_UPDATE_SLICE", "BATCH_MATMUL"},
}


def blocks_with(op: str, ops: Sequence[str], scope: Scope) -> list[Callable[[_Block], None]]:
    """The blocks that contain `op`, and only operators of `ops`."""
    is_possible = "float32" in scope.dtypes and SPECS[op].types
    return [build for build, own in _BLOCKS.items() if is_possible and op in own and own.issubset(ops)]


def draw_block(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    block = _Block(source, scope)
    source.pick(blocks_with(op, ops, scope))(block)
    return block.chain.draft().with_repeat("new-data")
