"""The cases that are too costly or too rare to leave to chance. Each kind has its own places in a fixed list."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ..oracle.registry import SPECS, data_of
from .calls import draw_call
from .deep_graphs import draw_deep_graph, has_deep_graphs
from .draft import Draft
from .factory import OperandFactory, Scope
from .registry import RECIPES
from .source import MostlyMinimalSource, RareBiasedSource, Source
from .transformer_blocks import blocks_with, draw_block

# Periods: each kind has one place in so many. Even places are for what converters write, and odd ones for the rest.
_LAYERS = 50
_LAYERS_OF_PRODUCTS = _DEEP_GRAPHS = _BLOCKS = 8
_UNBIASED = _FED_WEIGHTS = _ONE_WINDOW = 10
_RARE = 20
_FIRST_RARE = 140  # after the cases that aim at a feature
_LONG_AXES = (151, 251, 351)
_FLOAT16_LAYERS = (145, 195, 245, 345, 445)
_HIGHEST_RANK, _ATTEMPTS = 10, 6
_WITHOUT_BIAS = frozenset({"bias.unlisted", "options.no-bias-type"})


def extreme_draw_function(
    op: str, suite: str, number: int, ops: Sequence[str], scope: Scope
) -> Callable[[Source], Draft] | None:
    """The function that draws a list's case at `number`; None for an ordinary case. `scope` is the everyday one."""
    if suite == "chain" and _is_last_even(number, _DEEP_GRAPHS) and has_deep_graphs(op, scope):
        return partial(draw_deep_graph, op=op, ops=ops, scope=scope)
    if suite == "chain" and number % _BLOCKS == 2 and blocks_with(op, ops, scope):
        return partial(draw_block, op=op, ops=ops, scope=scope)
    if suite != "valid" or SPECS[op].family == "variables":
        return None
    spec = SPECS[op]
    has_products = spec.family in ("windows", "matrices")  # for which optimised libraries have several kernels each
    period = _LAYERS_OF_PRODUCTS if has_products or spec.family == "recurrent" else _LAYERS
    if _is_last_even(number, period) and spec.ranks[-1] > 1:
        is_deep = number // period % 3 == 2 and (has_products or spec.family == "axes")
        return partial(_deep_layer if is_deep else _layer, op, scope)
    if number in _LONG_AXES and RECIPES[op].draw_long and "int8" in scope.dtypes:
        return partial(_long_axis, op, scope)
    if number % _UNBIASED == 3 and number > _FIRST_RARE and spec.last.role == "bias":
        return partial(_unbiased_layer, op, scope)
    if number % _FED_WEIGHTS == 7 and number > _FIRST_RARE and has_products and spec.schemes:
        return partial(_fed_weights, op, scope)
    if number % _ONE_WINDOW == 9 and number > _FIRST_RARE and spec.family == "windows":
        return partial(_one_window, op, scope)
    if number in _FLOAT16_LAYERS and spec.types and "float16" in spec.types.plain and not has_products:
        return partial(_float16_layer, op, scope)
    if number % _RARE != 1 or number < _FIRST_RARE:
        return None
    if has_products:
        return partial(_one_infinity, op, scope) if "float32" in scope.dtypes else None
    return partial(_high_rank, op, scope) if spec.ranks[-1] > 4 else None


def _is_last_even(number: int, period: int) -> bool:
    return number % period == period - 2


def _drawn(op: str, scope: Scope, source: Source, flavour: str = "") -> Draft:
    call = draw_call(OperandFactory(source, scope, SPECS[op].types, flavour), op)
    return Draft((call,), repeat="new-data" if SPECS[op].has_state else "once")


def _layer(op: str, scope: Scope, source: Source) -> Draft:
    return _drawn(op, scope._replace(shapes="layer"), source)


def _deep_layer(op: str, scope: Scope, source: Source) -> Draft:
    """Most have full-scale values, to overflow a narrow accumulator. int16 data does so first."""
    scope = scope._replace(shapes="deep layer")
    if not source.chance(65):
        return _drawn(op, scope, source)
    is_int16 = "int16" in scope.dtypes and "int16" in SPECS[op].dtypes and source.chance(65)
    return _drawn(op, scope._replace(dtypes=("int16",)) if is_int16 else scope, source, "full-scale")


def _unbiased_layer(op: str, scope: Scope, source: Source) -> Draft:
    """A layer without a bias or `quantized_bias_type`, as older converters wrote it."""
    draft = source.pick((_layer, _layer, _deep_layer))(op, scope._replace(biases=False), source)
    return draft.with_forms(_WITHOUT_BIAS & draft.with_forms(_WITHOUT_BIAS).features)


def _fed_weights(op: str, scope: Scope, source: Source) -> Draft:
    """Kernels pack or sum int8 weights once, which they must do again when other weights are fed."""
    for _ in range(_ATTEMPTS):
        (call,) = _drawn(op, scope, source).calls
        if (weights := call.operands[1]).dtype == "int8":
            return Draft((call.with_operand(1, weights._replace(constant=False)),), repeat="new-data")
    return Draft((call,))


def _one_window(op: str, scope: Scope, source: Source) -> Draft:
    """When the window covers the image, kernels take a shortcut, such as one matrix product. It must still pad."""
    return _drawn(op, scope._replace(shapes="one window"), source)


def _float16_layer(op: str, scope: Scope, source: Source) -> Draft:
    """It has enough results to meet the rare steps of rounding by hand, such as a carry into the exponent."""
    return _drawn(op, scope._replace(dtypes=("float16",), shapes="layer"), source, "rough")


def _long_axis(op: str, scope: Scope, source: Source) -> Draft:
    factory, draw = OperandFactory(source, scope._replace(dtypes=("int8",), small=True)), RECIPES[op].draw_long
    assert draw is not None
    return Draft((draw(factory, factory.data((2**24 + source.pick((1, 3, 5)),))),))


def _high_rank(op: str, scope: Scope, source: Source) -> Draft:
    return _drawn(op, scope._replace(shapes="high rank", max_rank=_HIGHEST_RANK + 1), source)


def _one_infinity(op: str, scope: Scope, source: Source) -> Draft:
    """One infinity in the data. A kernel that reads past a row and multiplies by zero turns it into stray NaNs."""
    biased = source.pick((MostlyMinimalSource, RareBiasedSource))(source.below(2**30))
    (call,) = _drawn(op, scope._replace(dtypes=("float32",)), biased, "signed").calls
    values = data_of(call).value.copy()
    if values.size:
        values.flat[source.below(values.size)] = np.inf
    return Draft((call.with_values(SPECS[op].data_index, values),))
