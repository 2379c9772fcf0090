"""The cases of a fixed list that are too costly to leave to chance. Each kind has its own places in the list."""

from collections.abc import Iterator, Sequence

from ..oracle.registry import SPECS
from .deep_graphs import draw_deep_graph, has_deep_graphs
from .draft import Draft
from .factory import OperandFactory, Scope
from .registry import RECIPES
from .source import Source
from .valid import draw_call

# One case in so many. Optimised libraries choose among several kernels for windows and matrices.
_LAYERS, _LAYERS_OF_PRODUCTS, _HIGH_RANKS, _DEEP_GRAPHS = 50, 8, 20, 8
_HIGHEST_RANK = 10
_FIRST_HIGH_RANK = 140  # after the cases that aim at a feature
_LONG_AXES = (151, 251, 351)
_DRAWS = 12  # after so many, the restriction is taken to allow no such case


def extreme_cases(
    source: Source, op: str, suite: str, number: int, ops: Sequence[str], scope: Scope
) -> Iterator[Draft]:
    """Candidates for a place in a list; none if it is for an ordinary case. `scope` is that of everyday cases."""
    spec = SPECS[op]
    has_products = spec.family in ("windows", "matrices")
    period = _LAYERS_OF_PRODUCTS if has_products else _LAYERS
    if suite == "chain" and number % _DEEP_GRAPHS == _DEEP_GRAPHS - 2 and has_deep_graphs(op, scope):
        yield from (draw_deep_graph(source, op, ops, scope) for _ in range(_DRAWS))
    elif suite != "valid":
        return
    elif number % period == period - 2:
        is_deep = number // period % 3 == 2 and (has_products or spec.family == "axes")
        yield from (_layer(source, op, scope, is_deep) for _ in range(_DRAWS))
    elif number in _LONG_AXES and (draw := RECIPES[op].draw_long) and "int8" in scope.dtypes:
        factory = OperandFactory(source, scope._replace(dtypes=("int8",), small=True))
        yield Draft((draw(factory, factory.data((2**24 + source.pick((1, 3, 5)),))),))
    elif number % _HIGH_RANKS == 1 and number > _FIRST_HIGH_RANK and not has_products and spec.ranks[-1] > 4:
        scope = scope._replace(shapes="high rank", max_rank=_HIGHEST_RANK + 1)
        yield from (Draft((draw_call(OperandFactory(source, scope, spec.types), op),)) for _ in range(_DRAWS))


def _layer(source: Source, op: str, scope: Scope, is_deep: bool) -> Draft:
    """Most deep ones strain the accumulator."""
    flavour = "full-scale" if is_deep and source.chance(60) else ""
    scope = scope._replace(shapes="deep layer" if is_deep else "layer")
    return Draft((draw_call(OperandFactory(source, scope, SPECS[op].types, flavour), op),))
