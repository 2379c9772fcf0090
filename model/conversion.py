"""From one format to the other, or a refusal that names what would be lost."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from .errors import LimitError, MalformedModelError, UnsupportedModelError
from .graph import Format, Graph, Model
from .limits import MAX_FILE_BYTES
from .lost_fields import HARMLESS, lost_fields
from .reader import read_model
from .schema import schema
from .writer import write_model

_MOST_NAMED = 20  # how many operators a message lists
_REPLACEMENT = "\ufffd"  # what the reader makes of bytes that are not UTF-8


class Converted(NamedTuple):
    data: bytes
    left_out: list[str]  # what no result depends on, for the caller to tell the user


def convert(data: bytes, format: Format, scope: Collection[str]) -> Converted:
    """The same model in `format`. `scope` names the operators whose options and meaning are the same in both."""
    model = read_model(data)
    if faults := list(signature_faults(model)):
        raise MalformedModelError(faults[0])
    lost = list(dict.fromkeys(_losses(data, model, format, scope)))
    if any(loss not in HARMLESS for loss in lost):
        raise UnsupportedModelError(f"converting it to {format} would lose {'; '.join(lost)}")
    # Tensors may share a buffer, but each is written with its own.
    constants = sum(len(tensor.data or b"") for graph in model.graphs for tensor in graph.tensors)
    if (size := constants + sum(len(content) for _, content in model.metadata)) > MAX_FILE_BYTES:
        raise LimitError(f"as {format} it would take {size:,} bytes; the limit is {MAX_FILE_BYTES:,}")
    return Converted(written_as(model, format), lost)


def written_as(model: Model, format: Format) -> bytes:
    """Like `convert`, but it does not check what is lost."""
    graphs = tuple(map(_loadable, model.graphs)) if (model.format, format) == ("circle", "tflite") else model.graphs
    return write_model(model._replace(format=format, graphs=graphs))


def signature_faults(model: Model) -> Iterator[str]:
    """The indices in signatures that point nowhere. The reader accepts them, since a model runs without them."""
    for signature in model.signatures:
        owner = f"signature {signature.key!r}"
        if signature.graph >= len(model.graphs):
            yield f"{owner} names subgraph {signature.graph}, but there are {len(model.graphs)}"
            continue
        count = len(model.graphs[signature.graph].tensors)
        for _, index in (*signature.inputs, *signature.outputs):
            if index >= count:
                yield f"{owner} names tensor {index}, but there are {count}"


def _losses(data: bytes, model: Model, format: Format, scope: Collection[str]) -> Iterator[str]:
    outside = sorted({operator.name for graph in model.graphs for operator in graph.operators}.difference(scope))
    if outside:
        more = f" and {len(outside) - _MOST_NAMED} more" if len(outside) > _MOST_NAMED else ""
        yield f"operators out of scope: {', '.join(outside[:_MOST_NAMED])}{more}"
    kinds: dict[str, str] = {}
    for number, graph in enumerate(model.graphs):
        for index, tensor in enumerate(graph.tensors):
            if tensor.unsupported_reason or tensor.dtype == "variant" or tensor.dtype not in schema(format).dtype_codes:
                place = f"tensor {index}" + (f" of subgraph {number}" if number else "")
                kinds.setdefault(tensor.unsupported_reason or tensor.dtype, place)
    yield from (f"{kind} tensors, such as {place}" for kind, place in kinds.items())
    yield from model.dropped
    if not outside:  # their options would fill the message
        yield from lost_fields(data, model)
    if any(_REPLACEMENT in name for name in _names(model)) and _REPLACEMENT.encode() not in data:
        yield "names that are not UTF-8"
    if data[-22:-18] == b"PK\x05\x06":  # how a zip archive ends
        yield "the files, such as labels, that are zipped onto its end"


def _names(model: Model) -> Iterator[str]:
    yield model.description
    yield from (name for name, _ in model.metadata)
    for graph in model.graphs:
        yield from (graph.name, *(tensor.name for tensor in graph.tensors))
    for signature in model.signatures:
        yield from (signature.key, *(name for name, _ in (*signature.inputs, *signature.outputs)))


def _loadable(graph: Graph) -> Graph:
    """A Circle file may give BROADCAST_TO version 1, but TFLite's versions of it start at 2."""
    operators = (
        operator._replace(version=None) if (operator.name, operator.version) == ("BROADCAST_TO", 1) else operator
        for operator in graph.operators
    )
    return graph._replace(operators=tuple(operators))
