"""Finds the encodings that a file uses. The graph that is read from it does not show them."""

import struct
from collections import Counter
from collections.abc import Iterator

from .encoding import Encoding
from .errors import ModelError
from .flatbuffer import DATA_ALIGNMENT, File, Table, bad_offset_error
from .reader import format_of, read_in_place
from .schema import LAST_BYTE_CODE, Schema, schema
from .subgraphs import every_graph, linked


def read_encoding(data: bytes) -> frozenset[Encoding]:
    """The encodings that occur anywhere in the file."""
    try:
        return frozenset(_of_file(File(data), schema(format_of(data))))
    except (struct.error, IndexError):
        raise bad_offset_error() from None


def _of_file(file: File, layouts: Schema) -> Iterator[Encoding]:
    root = file.root(layouts["Model"])
    graphs, buffers = root.tables("subgraphs", layouts["SubGraph"]), root.tables("buffers", layouts["Buffer"])
    codes, metadata = (
        root.tables("operator_codes", layouts["OperatorCode"]),
        root.tables("metadata", layouts["Metadata"]),
    )
    operators, named = list[Table](), Counter[int]()
    for graph in graphs:
        operators += (own := graph.tables("operators", layouts["Operator"]))
        written = {*(graph.numbers("inputs") or ()), *(i for table in own for i in table.numbers("outputs") or ())}
        inner = {index for table in own for index in table.numbers("intermediates") or ()}
        for index, tensor in enumerate(graph.tables("tensors", layouts["Tensor"])):
            buffer = tensor.scalar("buffer")
            named[buffer] += 1
            yield from _of_tensor(tensor, layouts)
            yield from _of_data(tensor, buffers[buffer] if buffer else None, index in written or index in inner)
    for code in codes:
        old, new = code.scalar("deprecated_builtin_code"), code.scalar("builtin_code")
        if old != min(new, LAST_BYTE_CODE) and 0 in (old, new):
            yield Encoding.OLD_CODE_ONLY if old else Encoding.NEW_CODE_ONLY
    unused = set(range(1, len(buffers))).difference(named, (table.scalar("buffer") for table in metadata))
    found = {
        Encoding.SHARED_BUFFER: any(count > 1 for buffer, count in named.items() if buffer),
        Encoding.UNUSED_BUFFER: unused,
        Encoding.UNUSED_CODE: len({table.scalar("opcode_index") for table in operators}) < len(codes),
        Encoding.NO_SIGNATURE: not root.tables("signature_defs", layouts["SignatureDef"]),
        Encoding.NO_DESCRIPTION: not (root.has("description") and all(graph.has("name") for graph in graphs)),
        Encoding.METADATA: metadata,
        Encoding.SUBGRAPHS: len(graphs) > 1 and len(graphs) > _count_called(file.data),
        Encoding.STORED_DEFAULTS: any(table.stores_a_default() for table in operators),
    }
    yield from (encoding for encoding, present in found.items() if present)


def _count_called(data: bytes) -> int:
    """The main graph, and the subgraphs that it calls."""
    try:
        return len(every_graph(linked(read_in_place(data).graphs)))
    except ModelError:
        return 1


def _of_tensor(tensor: Table, layouts: Schema) -> Iterator[Encoding]:
    if not tensor.has("name"):
        yield Encoding.NO_NAMES
    if not tensor.has("shape"):
        yield Encoding.NO_SHAPE_VECTOR
    if not tensor.scalar("has_rank") and tensor.numbers("shape"):
        yield Encoding.NO_RANK_FLAG
    quantization = tensor.table("quantization", layouts["QuantizationParameters"])
    if quantization is None:
        yield Encoding.NO_QUANTIZATION_TABLE
        return
    scales, minima = quantization.numbers("scale", "f"), quantization.numbers("min", "f")
    if () in (scales, minima):
        yield Encoding.EMPTY_QUANTIZATION_VECTORS
    if minima:
        yield Encoding.RANGES
    if len(scales or ()) < 2 and quantization.scalar("quantized_dimension"):
        yield Encoding.IDLE_AXIS


def _of_data(tensor: Table, buffer: Table | None, is_written: bool) -> Iterator[Encoding]:
    span = buffer and buffer.span("data")
    if span:
        if span[1] and span[0] % DATA_ALIGNMENT:
            yield Encoding.UNALIGNED
    elif buffer and buffer.scalar("offset") > 1:
        yield Encoding.OUTSIDE
    elif not is_written and 0 in (tensor.numbers("shape") or ()):
        yield Encoding.NO_DATA_VECTOR
    elif buffer is None:
        yield Encoding.BUFFER_ZERO
