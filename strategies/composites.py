"""The composites that delegates replace with kernels of their own: attention, and RMS normalisation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
from flatbuffers import flexbuffers

from ..model import Graph
from ..model.graph import Shape
from ..oracle.call import Call, Operand
from ..oracle.operators.control import ATTENTION, RMS_NORM
from .arithmetic.numbers import uniform
from .arithmetic.recurrent import draw_outer_size, draw_width, noise, weight_magnitude
from .factory import OperandFactory, Unfit
from .recipe import make_call, resized
from .subgraphs import Subgraph

KNOWN, GENERIC = (ATTENTION, RMS_NORM), "opsieve.generic"
COMPOSITE = "STABLEHLO_COMPOSITE"
_MAX_ELEMENTS = 2000


def draw_known_data(factory: OperandFactory) -> Operand:
    """A query: [batch, positions, heads, depth]."""
    shape = (
        factory.source.weighted({1: 4, 2: 1}),
        draw_outer_size(factory),
        factory.source.pick((1, 2, 4, 6)),
        draw_width(factory),
    )
    return noise(factory, shape, 4)._replace(constant=False)


def draw_known(factory: OperandFactory, x: Operand) -> Call:
    source = factory.source
    if x.dtype != "float32" or x.rank != 4 or not 0 < x.value.size <= _MAX_ELEMENTS:
        raise Unfit
    if source.chance(20):
        return _call(RMS_NORM, [x, noise(factory, x.shape[-1:], 2)], {"epsilon": source.pick((2.0**-20, 2.0**-10))})
    (batch, positions, heads, depth), length = x.shape, draw_width(factory)
    shape = batch, length, source.pick([size for size in range(heads, 0, -1) if heads % size == 0]), depth
    operands = [x, noise(factory, shape, 2 * weight_magnitude(x)), noise(factory, shape, 4)]
    if source.chance(65):
        is_hidden = (np.arange(length) > 0) & (uniform((1, 1, positions, length), 5) > 0)
        operands.append(Operand(np.where(is_hidden, source.pick((-np.inf, -100.0)), 0).astype(np.float32)))
    attributes = {name: source.pick((0.5, 1.5)) for name in ("scale", "logit_cap") if source.chance(35)}
    return _call(
        ATTENTION, [each._replace(constant=False) if i else each for i, each in enumerate(operands)], attributes
    )


def _call(name: str, operands: Sequence[Operand], attributes: Mapping[str, float]) -> Call:
    graph = (_attention if name == ATTENTION else _rms_norm)(Subgraph(operands), attributes)
    return composite(name, operands, graph, attributes)


def composite(name: str, operands: Sequence[Operand], decomposition: Graph, attributes: Mapping[str, float]) -> Call:
    encoded = bytes(flexbuffers.Dumps(attributes))
    return make_call(
        COMPOSITE, *operands, name=name, decomposition_subgraph=decomposition, composite_attributes=encoded
    )


def _attention(graph: Subgraph, attributes: Mapping[str, float]) -> Graph:
    query, key, value, *mask = graph.inputs
    (_, _, heads, depth), shared = graph.operands[query].shape, graph.operands[key].shape[2]

    def by_head(index: int) -> int:
        return graph.add("TRANSPOSE", index, graph.constant([0, 2, 1, 3], "int32"))

    if shared < heads:
        owners = graph.constant(np.arange(heads) * shared // heads, "int32")
        key, value = (graph.add("GATHER", each, owners, axis=2) for each in (key, value))
    query = graph.add("MUL", query, graph.constant(attributes.get("scale", depth**-0.5)))
    logits = graph.add("BATCH_MATMUL", by_head(query), by_head(key), adj_y=True)
    if "logit_cap" in attributes:
        cap = graph.constant(attributes["logit_cap"])
        logits = graph.add("MUL", graph.add("TANH", graph.add("DIV", logits, cap)), cap)
    shares = graph.add("SOFTMAX", graph.add("ADD", logits, *mask) if mask else logits, beta=1.0)
    return graph.graph([by_head(graph.add("BATCH_MATMUL", shares, by_head(value)))])


def _rms_norm(graph: Subgraph, attributes: Mapping[str, float]) -> Graph:
    x, gamma = graph.inputs
    mean = graph.add("MEAN", graph.add("MUL", x, x), graph.constant([-1], "int32"), keep_dims=True)
    factor = graph.add("RSQRT", graph.add("ADD", mean, graph.constant(attributes["epsilon"])))
    return graph.graph([graph.add("MUL", graph.add("MUL", x, factor), gamma)])


def _rebuilt(call: Call, shapes: Sequence[Shape], without: str = "") -> Iterator[Call]:
    """The call on other shapes. Yields nothing if the call is not one that this module draws."""
    with suppress(Unfit, ValueError, LookupError, TypeError):
        attributes = flexbuffers.Loads(call.options["composite_attributes"])
        kept = {name: value for name, value in attributes.items() if name != without}
        yield _call(call.options["name"], list(map(resized, call.operands, shapes)), kept)


def _attention_shapes(query: Shape, length: int, shared: int) -> list[Shape]:
    batch, positions, heads, depth = query
    key = batch, length, heads if heads % shared else shared, depth
    return [query, key, key, (1, 1, positions, length)]


def _key_sizes(call: Call) -> Shape:
    """The key's length and its number of heads; empty if the call is not attention."""
    return call.operands[1].shape[1:3] if call.options["name"] == ATTENTION and len(call.operands) > 2 else ()


def reshape_known(call: Call, shape: Shape) -> Call | None:
    is_attention = len(sizes := _key_sizes(call)) == 2 and len(shape) == 4
    return next(_rebuilt(call, _attention_shapes(shape, *sizes) if is_attention else [shape, shape[-1:]]), None)


def plainer_known(call: Call) -> Iterator[Call]:
    shapes = [x.shape for x in call.operands]
    yield call.with_options(name=GENERIC)  # only then may its decomposition be edited
    if len(sizes := _key_sizes(call)) == 2 and len(shapes[0]) == 4:
        yield from _rebuilt(call, shapes[:3])
        yield from (other for name in ("scale", "logit_cap") for other in _rebuilt(call, shapes, name))
        yield from _rebuilt(call, _attention_shapes((*shapes[0][:2], 2, shapes[0][3]), sizes[0], 2))
        for others in ((sizes[0], shapes[0][2]), (sizes[0], 2), (1, sizes[1]), (2, sizes[1]), (3, sizes[1])):
            yield from _rebuilt(call, _attention_shapes(shapes[0], *others))
