"""TFLite or Circle bytes to graphs. Whatever the bytes, the only error is a `ModelError`."""

import struct
from collections.abc import Sequence
from math import prod
from typing import TypeVar, cast

from .blocks import with_block_scales
from .dtypes import PACKED, TYPES
from .errors import LimitError, MalformedModelError
from .flatbuffer import File, Table, bad_offset_error
from .graph import Format, Graph, Model, Operator, Quantization, Signature, Tensor, wrong_length
from .limits import MAX_FILE_BYTES, MAX_RANK
from .options import read_options, usual_table
from .schema import IDENTIFIERS, LAST_BYTE_CODE, schema
from .subgraphs import linked
from .wiring import check_wiring

T = TypeVar("T")

_BLOCKWISE = "quantized in blocks of another kind"  # until its scales are found


def read(data: bytes) -> Graph:
    """The main graph of a file of either format, linked to the subgraphs that it calls."""
    return linked(read_model(data).graphs)


def read_model(data: bytes) -> Model:
    """A whole file of either format, with operators in or out of scope."""
    if not isinstance(data, bytes | bytearray | memoryview):
        raise MalformedModelError(f"a model is the bytes of a file, not a {type(data).__name__}")
    return _read(bytes(data), in_place=False)


def read_in_place(data: bytes) -> Model:
    """Like `read_model`, but tensor data is a view of the file rather than a copy, and cannot be pickled."""
    return _read(data, in_place=True)


def _read(data: bytes, in_place: bool) -> Model:
    try:
        return _Reader(data, format_of(data), in_place).model()
    except struct.error:
        raise bad_offset_error() from None


def format_of(data: bytes) -> Format:
    if len(data) > MAX_FILE_BYTES:
        raise LimitError(f"the file has {len(data):,} bytes; the limit is {MAX_FILE_BYTES:,}")
    for format, identifier in IDENTIFIERS.items():
        if data[4:8] == identifier:
            return format
    raise MalformedModelError(
        "not a TFLite or Circle model: bytes 4 to 7 are neither TFL3 nor CIR0" if data else "the file is empty"
    )


def _at(items: Sequence[T], index: int, what: str) -> T:
    if not 0 <= index < len(items):
        raise MalformedModelError(f"{what} {index} is out of range: the file has {len(items)}")
    return items[index]


class _Reader:
    def __init__(self, data: bytes, format: Format, in_place: bool) -> None:
        self.schema = schema(format)
        self.file = File(data)
        self.constants = cast(bytes, memoryview(data)) if in_place else data
        self.root = self.file.root(self.schema["Model"])
        self.buffers = [self.buffer(table) for table in self.root.tables("buffers", self.schema["Buffer"])]
        self.codes = [self.code(t) for t in self.root.tables("operator_codes", self.schema["OperatorCode"])]
        self.dropped: set[str] = set()

    def model(self) -> Model:
        root = self.root
        graphs = tuple(self.graph(table) for table in root.tables("subgraphs", self.schema["SubGraph"]))
        if not graphs:
            raise MalformedModelError("the file has no subgraph")
        metadata = tuple(
            (table.string("name"), _at(self.buffers, table.scalar("buffer"), "metadata buffer") or b"")
            for table in root.tables("metadata", self.schema["Metadata"])
        )
        signatures = tuple(map(self.signature, root.tables("signature_defs", self.schema["SignatureDef"])))
        if root.numbers("metadata_buffer"):
            self.dropped.add("the deprecated metadata_buffer list")
        description = root.string("description")
        return Model(graphs, self.schema.format, description, metadata, signatures, tuple(sorted(self.dropped)))

    def buffer(self, table: Table) -> bytes | None:
        start, size = table.span("data") or (0, 0)
        self.file.claim(start, size, "Buffer.data")
        return self.constants[start : start + size] or self.outside(table, "")

    def outside(self, table: Table, prefix: str) -> bytes | None:
        """The bytes that a table keeps after the flatbuffer, if it does."""
        offset, size = table.scalar(prefix + "offset"), table.scalar(prefix + "size")
        if offset <= 1:
            return None
        self.file.claim(offset, size, "a buffer stored after the flatbuffer")
        return (self.file.data if prefix else self.constants)[offset : offset + size]

    def code(self, table: Table) -> tuple[str, int]:
        old, new = table.scalar("deprecated_builtin_code"), table.scalar("builtin_code")
        # Circle's own operators have negative codes, and its oldest files have only the one-byte field.
        circle_only = self.schema.format == "circle" and old != LAST_BYTE_CODE and min(old, new) < 0
        code = min(old, new) if circle_only else max(old, new)
        name = self.schema.operator_names.get(code, f"UNKNOWN:{code}")
        return f"CUSTOM:{table.string('custom_code')}" if name == "CUSTOM" else name, table.scalar("version")

    def graph(self, table: Table) -> Graph:
        tables = table.tables("tensors", self.schema["Tensor"])
        tensors = [self.tensor(t, i) for i, t in enumerate(tables)]
        operators = tuple(map(self.operator, table.tables("operators", self.schema["Operator"])))
        inputs, outputs = table.numbers("inputs") or (), table.numbers("outputs") or ()
        if table.scalar("data_format"):
            self.dropped.add("a channels-first data_format")
        # An empty constant has no marker of its own: it is whatever is empty and neither fed nor computed.
        written = {*inputs, *(index for operator in operators for index in operator.outputs)}
        for index, tensor in enumerate(tensors):
            if 0 in tensor.shape and tensor.data is None and index not in written and not tensor.is_variable:
                tensors[index] = tensor._replace(data=b"")
        graph = Graph(tuple(tensors), operators, inputs, outputs, table.string("name"))
        check_wiring(graph)
        blocks = {i: self.blocks(tables[i]) for i, t in enumerate(tensors) if t.unsupported_reason == _BLOCKWISE}
        return with_block_scales(graph, blocks, self.file) if blocks else graph

    def blocks(self, tensor: Table) -> Table | None:
        parameters = tensor.table("quantization", self.schema["QuantizationParameters"])
        return parameters and parameters.table("details", self.schema["BlockwiseQuantization"])

    def tensor(self, table: Table, index: int) -> Tensor:
        shape, signature = table.numbers("shape") or (), table.numbers("shape_signature") or None
        if len(shape) > MAX_RANK:
            raise LimitError(f"tensor {index} has rank {len(shape)}; the limit is {MAX_RANK}")
        if shape and min(shape) == -1:  # old converters put unknown sizes in the shape itself
            shape, signature = tuple(map(abs, shape)), signature or shape
        if shape and min(shape) < 0:
            raise MalformedModelError(f"tensor {index} has a negative size: {list(shape)}")
        if signature and (len(signature) != len(shape) or min(signature) < -1):
            raise MalformedModelError(f"tensor {index} has a shape_signature that does not fit {list(shape)}")
        code = table.scalar("type")
        dtype = self.schema.dtype_names.get(code, f"type {code}")
        parameters = table.table("quantization", self.schema["QuantizationParameters"])
        unsupported_reason = self.unsupported_reason(table, parameters)
        buffer = table.scalar("buffer")
        data = (_at(self.buffers, buffer, f"tensor {index}'s buffer") if buffer else None) or None
        if data and dtype in TYPES and unsupported_reason in ("", _BLOCKWISE):
            needed = TYPES[dtype].bytes_for(prod(shape))
            # Packed data that is too long was most likely not packed, or was packed row by row.
            if len(data) < needed or (len(data) > needed and dtype in PACKED):
                raise wrong_length(f"tensor {index}", dtype, shape, len(data))
            self.file.claim(0, needed if needed < len(data) else 0, "a buffer")
            data = data[:needed]
        quantization = self.quantization(parameters, index) if parameters else None
        if table.has("variant_tensors") and table.data("variant_tensors"):
            self.dropped.add("the element types of variant tensors")
        has_rank = bool(shape) or table.scalar("has_rank")
        name, is_variable = table.string("name"), table.scalar("is_variable")
        return Tensor(dtype, shape, quantization, data, signature, name, has_rank, unsupported_reason, is_variable)

    def unsupported_reason(self, table: Table, quantization: Table | None) -> str:
        if table.has("sparsity"):
            return "sparse"
        if table.scalar("external_buffer"):
            return "externally stored"
        if table.scalar("compression_type"):
            return "compressed"
        if not (details := quantization and quantization.scalar("details_type")):
            return ""
        return _BLOCKWISE if details == self.schema.details_codes["BlockwiseQuantization"] else "custom-quantized"

    def quantization(self, table: Table, index: int) -> Quantization | None:
        scales, minima, maxima = (table.numbers(name, "f") or () for name in ("scale", "min", "max"))
        if not scales:
            if minima or maxima:
                self.dropped.add("calibration ranges of tensors that are not quantized")
            return None
        zero_points = table.numbers("zero_point", "q") or (0,) * len(scales)
        if len(zero_points) not in (1, len(scales)):
            raise MalformedModelError(f"tensor {index} has {len(scales)} scales and {len(zero_points)} zero points")
        axis = table.scalar("quantized_dimension") if len(scales) > 1 else 0
        return Quantization(scales, zero_points, axis, minima, maxima)

    def operator(self, table: Table) -> Operator:
        name, version = _at(self.codes, table.scalar("opcode_index"), "operator code")
        if table.numbers("mutating_variable_inputs", "?") or table.scalar("custom_options_format"):
            self.dropped.add("the mutating_variable_inputs or custom_options_format of operators")
        inputs, outputs = table.numbers("inputs") or (), table.numbers("outputs") or ()
        stored, options = read_options(self.schema, table, name, self.dropped)
        custom = self.outside(table, "large_custom_options_") or table.data("custom_options") or None
        unusual = None if stored == usual_table(self.schema, name, options) else stored
        return Operator(name, inputs, outputs, options, version, unusual, custom, table.numbers("intermediates") or ())

    def signature(self, table: Table) -> Signature:
        inputs, outputs = (
            tuple((t.string("name"), t.scalar("tensor_index")) for t in table.tables(side, self.schema["TensorMap"]))
            for side in ("inputs", "outputs")
        )
        return Signature(table.string("signature_key"), table.scalar("subgraph_index"), inputs, outputs)
