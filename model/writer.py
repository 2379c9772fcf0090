"""Graphs to TFLite or Circle bytes: as TensorFlow's converter would write them, or in other encodings."""

from collections.abc import Collection
from functools import lru_cache

from .blocks import scale_tensors
from .encoding import Encoding
from .errors import UnsupportedModelError
from .flatbuffer import DATA_ALIGNMENT, Builder, pieces_of
from .graph import ABSENT, Format, Graph, Model, Operator, Signature, Tensor
from .options import write_options
from .schema import IDENTIFIERS, LAST_BYTE_CODE, MODEL_VERSIONS, Schema, schema
from .subgraphs import numbered
from .versions import operator_version

_IDENTITY = Graph((Tensor("float32", (1,), name="unchanged"),), (), (0,), (0,), "identity")
_METADATA = (("min_runtime_version", b"2.20.0".ljust(16, b"\0")),)


def write(graph: Graph, format: Format = "tflite") -> bytes:
    """A file with a graph, its subgraphs and its signature. It is written as given, even if it is invalid."""
    return encode(graph, format, ())


def write_model(model: Model) -> bytes:
    """A file in `model.format`."""
    return _written(model, ())


def encode(graph: Graph, format: Format, encoding: Collection[Encoding]) -> bytes:
    """Like `write`, but with these encodings wherever they apply to the graph."""
    inputs = tuple((f"input_{i}", index) for i, index in enumerate(graph.inputs) if index >= 0)
    outputs = tuple((f"output_{i}", index) for i, index in enumerate(graph.outputs) if index >= 0)
    model = Model(
        numbered(graph) + ((_IDENTITY,) if Encoding.SUBGRAPHS in encoding else ()),
        format,
        metadata=_METADATA if Encoding.METADATA in encoding else (),
        signatures=() if Encoding.NO_SIGNATURE in encoding else (Signature("serving_default", 0, inputs, outputs),),
    )
    return _written(model, encoding)


def _written(model: Model, encoding: Collection[Encoding]) -> bytes:
    writer = _Writer(model.format, encoding, DATA_ALIGNMENT)
    flatbuffer = writer.model(model)
    if not writer.outside:
        return flatbuffer
    # Only now is it known where the flatbuffer ends, and so where the data after it lies.
    return b"".join([_Writer(model.format, encoding, len(flatbuffer)).model(model), *writer.outside])


class _Writer:
    def __init__(self, format: Format, encoding: Collection[Encoding], end: int) -> None:
        self.schema, self.encoding, self.end = schema(format), encoding, end
        self.out = Builder(store_defaults=Encoding.STORED_DEFAULTS in encoding)
        # All the tables without fields can be one.
        self.empty = self.out.table(self.schema["Buffer"])
        self.buffers = [self.empty]  # buffer 0 stands for "no data"
        self.shared: dict[bytes, int] = {}
        self.outside: list[bytes] = []  # the data that follows the flatbuffer
        self.codes: dict[tuple[str, int], int] = {}

    def model(self, model: Model) -> bytes:
        out, fields = self.out, {}
        if Encoding.UNUSED_BUFFER in self.encoding:
            self.buffer(data=out.data(b"unused"))
        fields["subgraphs"] = out.tables([self.graph(graph) for graph in model.graphs])
        if model.metadata:
            fields["metadata"] = out.tables([self.metadata(*entry) for entry in model.metadata])
        if model.signatures:
            fields["signature_defs"] = out.part(_signatures(model.signatures, model.format, out.store_defaults))
        # The spare code repeats another, since a runtime may refuse any code that it has no kernel for.
        codes = [*self.codes, *([*self.codes][:1] if Encoding.UNUSED_CODE in self.encoding else ())]
        root = out.table(
            self.schema["Model"],
            version=MODEL_VERSIONS[model.format],
            description=self.string(model.description, Encoding.NO_DESCRIPTION),
            operator_codes=out.tables([self.code(*code) for code in codes]),
            buffers=out.tables(self.buffers),
            **fields,
        )
        return out.finish(root, IDENTIFIERS[model.format])

    def string(self, text: str, left_out_by: Encoding) -> int:
        return 0 if left_out_by in self.encoding else self.out.string(text)

    def graph(self, graph: Graph) -> int:
        out, scales = self.out, scale_tensors(graph)
        places = {index: place for place, index in enumerate(scales, len(graph.tensors))}
        tensors = enumerate((*graph.tensors, *scales.values()))
        return out.table(
            self.schema["SubGraph"],
            tensors=out.tables([self.tensor(tensor, places.get(index)) for index, tensor in tensors]),
            operators=out.tables([self.operator(operator, graph) for operator in graph.operators]),
            inputs=out.numbers(graph.inputs),
            outputs=out.numbers(graph.outputs),
            name=self.string(graph.name, Encoding.NO_DESCRIPTION),
        )

    def tensor(self, tensor: Tensor, scales: int | None) -> int:
        """`scales` is the index of the tensor that holds its block scales."""
        out, encoding = self.out, self.encoding
        if tensor.unsupported_reason or tensor.dtype not in self.schema.dtype_codes:
            kind = tensor.unsupported_reason or tensor.dtype
            raise UnsupportedModelError(f"cannot write the {kind} tensor {tensor.name!r} as {self.schema.format}")
        return out.table(
            self.schema["Tensor"],
            shape=0 if not tensor.shape and Encoding.NO_SHAPE_VECTOR in encoding else out.numbers(tensor.shape),
            type=self.schema.dtype_codes[tensor.dtype],
            buffer=self.buffer_of(tensor.data),
            name=self.string(tensor.name, Encoding.NO_NAMES),
            quantization=self.quantization(tensor) if scales is None else self.blocks(tensor, scales),
            is_variable=tensor.is_variable,
            shape_signature=0 if tensor.signature is None else out.numbers(tensor.signature),
            has_rank=tensor.has_rank and not (tensor.shape and Encoding.NO_RANK_FLAG in encoding),
        )

    def buffer_of(self, data: bytes | None) -> int:
        if data is None:
            return 0 if Encoding.BUFFER_ZERO in self.encoding else self.buffer()
        if not data:
            return self.buffer(data=0 if Encoding.NO_DATA_VECTOR in self.encoding else self.out.data(data))
        if Encoding.SHARED_BUFFER in self.encoding:
            return self.shared.get(data) or self.shared.setdefault(data, self.filled_buffer(data))
        return self.filled_buffer(data)

    def filled_buffer(self, data: bytes) -> int:
        if Encoding.OUTSIDE not in self.encoding:
            return self.buffer(data=self.out.data(data, skew=4 if Encoding.UNALIGNED in self.encoding else 0))
        offset, padding = self.end, bytes(-len(data) % DATA_ALIGNMENT)
        self.outside += [*pieces_of(data), padding]
        self.end += len(data) + len(padding)
        return self.buffer(offset=offset, size=len(data))

    def buffer(self, **fields: int) -> int:
        self.buffers.append(self.out.table(self.schema["Buffer"], **fields) if fields else self.empty)
        return len(self.buffers) - 1

    def quantization(self, tensor: Tensor) -> int:
        """Even a tensor that is not quantized has the table."""
        quant, encoding, layout = tensor.quantization, self.encoding, self.schema["QuantizationParameters"]
        if not quant and not encoding:
            return self.empty
        if not quant and Encoding.NO_QUANTIZATION_TABLE in encoding:
            return 0
        vectors: dict[str, tuple[float, ...]] = dict.fromkeys(("min", "max", "scale", "zero_point"), ())
        if quant:
            vectors = {"min": quant.minima, "max": quant.maxima, "scale": quant.scales, "zero_point": quant.zero_points}
        if Encoding.RANGES in encoding and not vectors["min"]:
            vectors |= {"min": (-1.0,), "max": (1.0,)}
        idle = Encoding.IDLE_AXIS in encoding and len(vectors["scale"]) == 1
        fields = {
            name: self.out.numbers(values, layout.vectors[name])
            for name, values in vectors.items()
            if values or Encoding.EMPTY_QUANTIZATION_VECTORS in encoding
        }
        axis = max(len(tensor.shape) - 1, 0) if idle else quant.axis if quant else 0
        return self.out.table(layout, quantized_dimension=axis, **fields)

    def blocks(self, tensor: Tensor, scales: int) -> int:
        assert tensor.quantization is not None
        kind, size = "BlockwiseQuantization", tensor.quantization.block
        details = self.out.table(self.schema[kind], scales=scales, zero_points=ABSENT, block_size=size)
        layout = self.schema["QuantizationParameters"]
        return self.out.table(layout, details_type=self.schema.details_codes[kind], details=details)

    def operator(self, operator: Operator, graph: Graph) -> int:
        out = self.out
        code = (operator.name, operator_version(operator, graph))
        return out.table(
            self.schema["Operator"],
            opcode_index=self.codes.setdefault(code, len(self.codes)),
            inputs=out.numbers(operator.inputs),
            outputs=out.numbers(operator.outputs),
            custom_options=0 if operator.custom_options is None else out.data(operator.custom_options),
            intermediates=out.numbers(operator.intermediates) if operator.intermediates else 0,
            **write_options(self.schema, out, operator),
        )

    def code(self, name: str, version: int) -> int:
        builtin, custom, custom_code = name.partition(":")
        code = self.schema.operator_codes.get(builtin)
        if code is None or (custom and builtin != "CUSTOM"):
            raise UnsupportedModelError(f"{self.schema.format} has no builtin operator {name!r}")
        old, new = min(code, LAST_BYTE_CODE), code
        if Encoding.OLD_CODE_ONLY in self.encoding and code < LAST_BYTE_CODE:
            new = 0
        elif Encoding.NEW_CODE_ONLY in self.encoding and self.schema.format == "tflite":  # Circle needs the old one
            old = 0
        return self.out.table(
            self.schema["OperatorCode"],
            deprecated_builtin_code=old,
            builtin_code=new,
            custom_code=self.out.string(custom_code) if custom else 0,
            version=version,
        )

    def metadata(self, name: str, data: bytes) -> int:
        buffer = self.buffer(data=self.out.data(data))
        return self.out.table(self.schema["Metadata"], name=self.out.string(name), buffer=buffer)


@lru_cache(maxsize=256)
def _signatures(signatures: tuple[Signature, ...], format: Format, store_defaults: bool) -> bytes:
    """They are a quarter of a small file's tables, and the same in most files."""
    out = Builder(store_defaults=store_defaults)
    out.tables([_signature(out, schema(format), signature) for signature in signatures])
    return out.contents()


def _signature(out: Builder, layouts: Schema, signature: Signature) -> int:
    entry = layouts["TensorMap"]
    inputs, outputs = (
        out.tables([out.table(entry, name=out.string(name), tensor_index=index) for name, index in side])
        for side in (signature.inputs, signature.outputs)
    )
    return out.table(
        layouts["SignatureDef"],
        inputs=inputs,
        outputs=outputs,
        signature_key=out.string(signature.key),
        subgraph_index=signature.graph,
    )
