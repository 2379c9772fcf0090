"""Parameters that another operator computes, as the shape of a RESHAPE is in models of any batch size."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..oracle.call import Call, Operand
from ..oracle.registry import SPECS
from .draft import Draft, Port
from .recipe import integers
from .source import Source

_MAX_ROWS = 6


def with_computed_parameter(source: Source, chain: Draft, ops: Sequence[str]) -> Draft:
    """Puts a call in front of the chain that computes one of its parameters, if one of `ops` can."""
    choices = [
        (Port(step + 1, "operand", i), producer)
        for step, call in enumerate(chain.calls)
        for i in SPECS[call.op].indices(call, "parameter")
        for producer in _producers(call.operands[i])
        if producer.op in ops
    ]
    if not choices:
        return chain
    reader, producer = source.pick(choices)

    def later(port: Port) -> Port:
        return port._replace(call=port.call + 1)

    links = {later(operand): later(origin) for operand, origin in chain.links.items()}
    return Draft((producer, *chain.calls), links | {reader: Port(0, "output", 0)}, frozenset(map(later, chain.exposed)))


def with_producers_updated(chain: Draft, step: int) -> Draft:
    """After an edit of one call, update the calls that compute its parameters."""
    for reader, origin in chain.links.items():
        call = chain.calls[step]
        if reader.call == step and reader.position in SPECS[call.op].indices(call, "parameter"):
            alike = (
                each for each in _producers(call.operands[reader.position]) if each.op == chain.calls[origin.call].op
            )
            if origin.side == "output" and (producer := next(alike, None)):
                chain = chain.with_call(origin.call, producer)
    return chain


def _producers(parameter: Operand) -> Iterator[Call]:
    """Calls that give this value. Only their first input is fed, as only the batch size is unknown."""
    value = parameter.value
    if parameter.dtype != "int32" or not value.size:
        return
    yield Call("RESHAPE", (Operand(value.ravel()), integers(value.shape)), {"new_shape": None})
    if value.ndim and len(value) <= _MAX_ROWS:
        rows = tuple(Operand(np.asarray(row), constant=i > 0) for i, row in enumerate(value))
        yield Call("PACK", rows, {"values_count": len(rows), "axis": 0})
        joined = tuple(row._replace(value=row.value[np.newaxis]) for row in rows)
        yield Call("CONCATENATION", joined, {"axis": 0, "fused_activation_function": 0})
