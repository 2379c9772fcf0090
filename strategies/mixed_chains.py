"""Chains in which arithmetic meets data movement, with the patterns that delegates and optimisers fuse."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from ..oracle.arithmetic.windows import VALID
from ..oracle.call import Call, Operand
from ..oracle.graph_features import PAIRS
from ..oracle.operators.arg_max import INT32
from ..oracle.registry import SPECS, data_of
from .arithmetic.operands import finished, first_operand, require_type, second_operand
from .arithmetic.scales import signed_weights
from .arithmetic.windows import draw_image
from .calls import draw_call
from .chain_builder import ChainBuilder
from .draft import Draft
from .factory import OperandFactory, Scope, Unfit
from .forms.draw import with_forms
from .operators.batch_matmul import column_axis
from .operators.pad import draw_fill
from .operators.space_to_batch_nd import split_in_two
from .recipe import integers
from .source import Source
from .valid import with_repeat

# It builds a chain of the first operator and the second. It may raise Unfit, or leave the chain short.
Pattern = Callable[[ChainBuilder, str, str], object]

_FLAVOURS = {"signed": 6, "plain": 1, "rough": 3}
_ATTEMPTS = 12
_UNDILATED = {"padding": VALID, "stride_h": 1, "stride_w": 1, "dilation_h_factor": 1, "dilation_w_factor": 1}


def draw_mixed_chain(source: Source, op: str, ops: Sequence[str], scope: Scope) -> Draft:
    """A chain that holds `op`, which computes, with the others from `ops`."""
    ops = [other for other in ops if not SPECS[other].needs_trace] or [op]
    factory = OperandFactory(source, scope._replace(small=True), SPECS[op].types, source.weighted(_FLAVOURS))
    chain, own_type = ChainBuilder(factory), (factory.dtype, factory.quantization)
    length, patterns = source.weighted({2: 7, 3: 5, 4: 3}), _patterns(source, op, ops, scope)
    with suppress(Unfit):
        if patterns and source.chance(70):
            pattern, pairs = source.pick(patterns)
            pattern(chain, *source.pick(pairs))
        elif source.chance(50):
            chain.start(source.pick(ops))
    if all(call.op != op for call in chain.calls) and not chain.extend(op):
        factory.dtype, factory.quantization = own_type
        chain.start(op)
    for _ in range(_ATTEMPTS):
        if len(chain.calls) < length:
            chain.extend(source.pick(ops))
    draft = with_repeat(source, chain.draft())
    if draft.calls[0].op == "SHAPE" and source.chance(60) and (resized := draft.with_repeat("resized")).is_sound:
        draft = resized  # only a resize shows that SHAPE was wrongly folded into a constant
    return with_forms(source, draft) if scope.forms else draft


def _patterns(source: Source, op: str, ops: Sequence[str], scope: Scope) -> list[tuple[Pattern, list[tuple[str, str]]]]:
    """The patterns that can contain `op`, each with its pairs of operators."""
    allowed = {op, *ops}
    sides = {pattern: PAIRS[name][:2] for name, pattern in _OF_PAIRS.items()} | {_residual: (allowed, {"ADD"})}
    left_out: dict[Pattern, bool] = {
        _residual: op != "ADD" and source.chance(70),  # it suits any operator
        _weights_behind_dequantize: "float32" not in scope.dtypes,
        _around_convolution: "BATCH_TO_SPACE_ND" not in allowed,
        _shape_then_reshape: not scope.fed_parameters or "int32" not in scope.dtypes,
    }
    found = [
        (pattern, [(a, b) for a in sorted(firsts & allowed) for b in sorted(seconds & allowed) if op in (a, b)])
        for pattern, (firsts, seconds) in sides.items()
        if scope.max_rank >= 4 and not left_out.get(pattern)
    ]
    return [(pattern, pairs) for pattern, pairs in found if pairs]


def _pad_then_window(chain: ChainBuilder, pad: str, window: str) -> None:
    """Mostly pads only the height and the width, which an optimiser may fold into the window's padding."""
    factory, source = chain.factory, chain.factory.source
    factory.begin_call(())
    rows = [[source.below(3), source.below(3)] if axis in (1, 2) or source.chance(10) else [0, 0] for axis in range(4)]
    fill = [draw_fill(factory)] if pad == "PADV2" else []
    fill = [each if np.isfinite(each.value).all() else each.holding(np.full(each.shape, -9)) for each in fill]
    chain.add(Call(pad, (draw_image(factory), factory.parameter(rows), *fill), {}))
    chain.extend(window, newest=True)


def _transpose_then_matmul(chain: ChainBuilder, transpose: str, matmul: str) -> None:
    """Mostly swaps the last two axes, which an optimiser may fold into adj_x or adj_y."""
    factory, source = chain.factory, chain.factory.source
    x = draw_call(factory, matmul).operands[0]
    order = source.shuffled(range(x.rank)) if source.chance(35) else [*range(x.rank - 2), x.rank - 1, x.rank - 2]
    chain.add(Call(transpose, (x, factory.parameter(order)), {}))
    call = draw_call(factory, matmul, chain.newest[0])
    if source.chance(50):  # the transposed product, in which the operands change places
        flags = {"adj_x": not call.options["adj_y"], "adj_y": not call.options["adj_x"]}
        call = call.with_operands(call.operands[::-1]).with_options(**flags)
    chain.add_if_small(call)


def _around_convolution(chain: ChainBuilder, to_batch: str, convolution: str) -> None:
    """As TensorFlow writes a dilated convolution."""
    factory, source = chain.factory, chain.factory.source
    factory.begin_call(())
    x, blocks = draw_image(factory), [source.pick((2, 3, 1)), source.pick((2, 3, 1))]
    totals = [-size % block + block * source.below(3) for size, block in zip(x.shape[1:3], blocks, strict=True)]
    paddings = [split_in_two(source, total) for total in totals]
    chain.add(Call(to_batch, (x, factory.parameter(blocks), factory.parameter(paddings)), {}))
    call = draw_call(factory, convolution, chain.newest[0])
    if not chain.add_if_small(call if source.chance(20) else call.with_options(**_UNDILATED)):
        chain.add_if_small(call.with_options(stride_h=1, stride_w=1))
    if len(chain.calls) > 1:
        y, crops = chain.newest[0], []
        for size, result, block, total in zip(x.shape[1:3], y.shape[1:3], blocks, totals, strict=True):
            # Mostly down to what the dilated convolution would give with SAME or with VALID padding.
            fitting = [crop for crop in (result * block - size, total) if 0 <= crop < result * block]
            crops.append(split_in_two(source, fitting[0] if fitting and source.chance(80) else source.below(block)))
        chain.add_if_small(Call("BATCH_TO_SPACE_ND", (y, *map(factory.parameter, (blocks, crops))), {}))


def _product_then_bias(chain: ChainBuilder, product: str, op: str) -> None:
    """Mostly a constant for each channel, which an optimiser may fold into the bias or the weights."""
    chain.start(product)
    factory, source, x = chain.factory, chain.factory.source, chain.newest[0]
    require_type(op, x)
    columns = [(*x.shape[-2:-1], 1)] * 2 if x.rank else []
    shape = source.pick([x.shape[-1:]] * 6 + [()] + columns)
    operands = x, second_operand(factory, op, x, shape)._replace(constant=not source.chance(15))
    chain.add_if_small(finished(factory, op, operands[::-1] if source.chance(25) else operands))


def _weights_behind_dequantize(chain: ChainBuilder, dequantize: str, product: str) -> None:
    """Weights as float16 and weight-only models store them. A float16 model stores its bias that way too."""
    factory = chain.factory
    factory.dtype, factory.quantization = "float32", None
    call, dtype = draw_call(factory, product), factory.source.pick(("float16", "int8", "int4"))
    axis = 3 if product == "DEPTHWISE_CONV_2D" else 0  # of the output channels
    if product == "BATCH_MATMUL":
        axis = column_axis(call.operands[1].rank, call.options["adj_y"])
    for i in (1, *SPECS[product].indices(call, "bias")) if dtype == "float16" else (1,):
        weights = call.operands[i]
        if dtype == "float16":
            stored = Operand(weights.value.astype(dtype), True)
        else:
            stored = signed_weights(factory, dtype, weights.shape, axis, factory.flavour)
        chain.add(Call(dequantize, (stored,), {}))
        call = call.with_operand(i, chain.newest[0])
    chain.add_if_small(call)


def _then(chain: ChainBuilder, first: str, second: str) -> None:
    chain.start(first)
    chain.extend(second, newest=True)


def _residual(chain: ChainBuilder, op: str, add: str) -> None:
    """What `op` read is needed again after it, so it must not be overwritten."""
    factory, source = chain.factory, chain.factory.source
    for _ in range(_ATTEMPTS):
        chain.start(op)
        x, y = data_of(chain.calls[0]), chain.newest[0]
        if (x.shape, x.dtype) == (y.shape, y.dtype):
            if source.chance(40) and chain.add_if_small(chain.calls[0].with_operand(SPECS[op].data_index, y)):
                x, y = y, chain.newest[0]
            require_type(add, x)
            chain.add_if_small(finished(factory, add, (y, x) if source.chance(50) else (x, y)))
            return


def _shape_then_reshape(chain: ChainBuilder, shape: str, reshape: str) -> None:
    """As a model of any batch size flattens a tensor, and later gives it its shape back."""
    factory = chain.factory
    x = first_operand(factory, draw_call(factory, shape).operands[0].shape)
    chain.add(Call(shape, (x,), {"out_type": INT32}))
    sizes = chain.newest[0]
    chain.add(Call(reshape, (x, integers([-1])), {"new_shape": None}))
    chain.add(Call(reshape, (chain.newest[0], sizes), {"new_shape": None}))


_OF_PAIRS: dict[str, Pattern] = {
    "chain.pad-then-window": _pad_then_window,
    "chain.transpose-then-matmul": _transpose_then_matmul,
    "chain.batch-then-conv": _around_convolution,
    "chain.product-then-bias": _product_then_bias,
    "chain.product-then-activation": _then,
    "chain.dequantize-then-product": _weights_behind_dequantize,
    "chain.shape-then-reshape": _shape_then_reshape,
}
