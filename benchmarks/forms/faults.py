"""The files on which each planted loader goes wrong, as LiteRT's own bindings see them rather than opsieve's reader."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ai_edge_litert import schema_py_generated as schema

from opsieve.model import Array


def listed(vector: Any) -> list[Any]:
    return [] if vector is None else list(vector)


class File:
    """A model with the values of a right run of it."""

    def __init__(self, data: bytes, inputs: Sequence[Array], outputs: Sequence[Array]) -> None:
        self.data, self.model = data, schema.ModelT.InitFromPackedBuf(data, 0)
        self.graph, self.codes, self.buffers = self.model.subgraphs[0], self.model.operatorCodes, self.model.buffers
        self.tensors, self.operators = self.graph.tensors, self.graph.operators
        self.inputs, self.outputs = listed(self.graph.inputs), listed(self.graph.outputs)
        self.reads = [index for operator in self.operators for index in operator.inputs]
        self.results = [index for operator in self.operators for index in operator.outputs]
        self.parameters = [index for operator in self.operators for index in operator.inputs[1:] if index >= 0]
        self.fed = [(self.tensors[index], x) for index, x in zip(self.inputs, inputs, strict=True)]
        self.fetched = [(self.tensors[index], y) for index, y in zip(self.outputs, outputs, strict=True)]
        self.constants = [i for i in range(len(self.tensors)) if self.buffers[self.tensors[i].buffer].data is not None]
        self.quantization = [tensor.quantization for tensor in self.tensors if tensor.quantization]

    @cached_property
    def root(self) -> Any:
        return schema.Model.GetRootAs(self.data)

    def data_starts(self) -> Iterator[int]:
        for index in self.constants:
            table = self.root.Buffers(self.tensors[index].buffer)._tab
            if table.VectorLen(table.Offset(4)):
                yield table.Vector(table.Offset(4))


def _has_placeholder(pairs: list[tuple[Any, Array]]) -> bool:
    return any(-1 in listed(t.shapeSignature) and listed(t.shape) != list(value.shape) for t, value in pairs)


def _has_unknown_rank(pairs: list[tuple[Any, Array]]) -> bool:
    return any(not listed(tensor.shape) and value.ndim for tensor, value in pairs)


def _repeats(items: Sequence[Any]) -> bool:
    return len(set(items)) < len(items)


def _is_shared_across(file: File) -> bool:
    return _repeats([index for operator in file.operators for index in set(operator.inputs[1:])])


def _is_unsorted(items: list[int]) -> bool:
    return items != sorted(items)


def _has_old_version(file: File) -> bool:
    return file.tensors[file.reads[0]].type == schema.TensorType.INT8 and file.codes[0].version == 1


def _has_new_version(file: File) -> bool:
    data = file.tensors[file.reads[0]]
    return data.type == schema.TensorType.FLOAT32 and file.codes[0].version == 2


def _lacks_bias_type(file: File) -> bool:
    options = file.operators[0].builtinOptions
    is_unset = getattr(options, "quantizedBiasType", None) == 0
    return is_unset and file.tensors[file.reads[0]].type == schema.TensorType.INT16


def _has_int16_version(file: File) -> bool:
    return file.tensors[file.reads[0]].type == schema.TensorType.INT16 and file.codes[0].version == 3


class Fault(NamedTuple):
    form: str
    op: str  # the search is restricted to it
    effect: Literal["wrong", "crash", "refusal"]
    shows: Callable[[File], object]


_FAULTS = (
    Fault("data.repeated", "CONCATENATION", "wrong", lambda f: any(_repeats(op.inputs) for op in f.operators)),
    Fault("params.shared", "SLICE", "wrong", lambda f: _repeats(f.parameters)),
    Fault("params.shared", "PAD", "wrong", _is_shared_across),
    Fault("params.computed", "RESHAPE", "wrong", lambda f: set(f.parameters) & set(f.results)),
    Fault("input.left-out", "RESHAPE", "crash", lambda f: -1 in f.reads),
    Fault("input.unread", "PAD", "refusal", lambda f: set(f.inputs) - {*f.reads, *f.outputs}),
    Fault("output.unread", "SPLIT", "wrong", lambda f: set(f.results) - {*f.reads, *f.outputs}),
    Fault("output.repeated", "PAD", "wrong", lambda f: _repeats(f.outputs)),
    Fault("output.is-input", "TILE", "wrong", lambda f: set(f.inputs) & set(f.outputs)),
    Fault("output.constant", "SLICE", "crash", lambda f: set(f.constants) & set(f.outputs)),
    Fault(
        "tensor.unused",
        "PACK",
        "crash",
        lambda f: {*range(len(f.tensors))} - {*f.reads, *f.results, *f.inputs, *f.outputs},
    ),
    Fault("order.tensors", "PAD", "wrong", lambda f: sorted(f.inputs) != list(range(len(f.inputs)))),
    Fault("order.inputs", "PACK", "wrong", lambda f: _is_unsorted(f.inputs)),
    Fault(
        "order.outputs",
        "UNPACK",
        "wrong",
        lambda f: _is_unsorted([*dict.fromkeys(i for i in f.outputs if i in f.results)]),
    ),
    Fault("shape.dynamic", "PAD", "refusal", lambda f: any(-1 in listed(t.shapeSignature) for t in f.tensors)),
    Fault("shape.dynamic.placeholder", "CONCATENATION", "wrong", lambda f: _has_placeholder(f.fetched + f.fed)),
    Fault("shape.dynamic.placeholder.input", "PAD", "wrong", lambda f: _has_placeholder(f.fed)),
    Fault("shape.unknown-rank", "RESHAPE", "wrong", lambda f: _has_unknown_rank(f.fetched + f.fed)),
    Fault("shape.unknown-rank.input", "TRANSPOSE", "wrong", lambda f: _has_unknown_rank(f.fed)),
    Fault(
        "shape.fixed-signature",
        "PAD",
        "wrong",
        lambda f: any(min(listed(t.shapeSignature), default=-1) >= 0 for t in f.tensors),
    ),
    Fault("shape.no-rank-flag", "GATHER", "wrong", lambda f: any(listed(t.shape) and not t.hasRank for t in f.tensors)),
    Fault("shape.no-vector", "SPLIT", "crash", lambda f: any(t.shape is None for t in f.tensors)),
    Fault("options.none", "RESHAPE", "crash", lambda f: any(op.builtinOptions is None for op in f.operators)),
    Fault("options.omitted", "STRIDED_SLICE", "crash", lambda f: any(op.builtinOptions is None for op in f.operators)),
    Fault(
        "options.omitted.foreign",
        "PAD",
        "wrong",
        lambda f: {op.builtinOptionsType for op in f.operators} - {0, schema.BuiltinOptions.PadOptions},
    ),
    Fault("options.added", "TRANSPOSE", "refusal", lambda f: any(op.builtinOptions for op in f.operators)),
    Fault(
        "options.no-vector",
        "SQUEEZE",
        "crash",
        lambda f: any(getattr(op.builtinOptions, "squeezeDims", ()) is None for op in f.operators),
    ),
    Fault("bias.unlisted", "FULLY_CONNECTED", "crash", lambda f: any(len(op.inputs) == 2 for op in f.operators)),
    Fault("options.no-bias-type", "FULLY_CONNECTED", "wrong", _lacks_bias_type),
    Fault("version.int16", "RELU", "wrong", _has_int16_version),
    Fault("version.lower", "PAD", "wrong", _has_old_version),
    Fault("version.higher", "PAD", "wrong", _has_new_version),
    Fault("code.old-field", "SLICE", "refusal", lambda f: any(code.builtinCode == 0 for code in f.codes)),
    Fault("code.new-field", "SLICE", "refusal", lambda f: any(code.deprecatedBuiltinCode == 0 for code in f.codes)),
    Fault("code.unused", "PAD", "crash", lambda f: len({op.opcodeIndex for op in f.operators}) < len(f.codes)),
    Fault("buffer.zero", "PAD", "wrong", lambda f: any(t.buffer == 0 for t in f.tensors)),
    Fault("buffer.shared", "SLICE", "wrong", lambda f: _repeats([t.buffer for t in f.tensors if t.buffer])),
    Fault(
        "buffer.unused",
        "PAD",
        "wrong",
        lambda f: (
            len({0, *(t.buffer for g in f.model.subgraphs for t in g.tensors)}) + len(listed(f.model.metadata))
            < len(f.buffers)
        ),
    ),
    Fault("buffer.unaligned", "GATHER", "crash", lambda f: any(start % 16 for start in f.data_starts())),
    Fault("buffer.outside", "PAD", "wrong", lambda f: any(buffer.offset > 1 for buffer in f.buffers)),
    Fault(
        "buffer.no-vector",
        "RESHAPE",
        "crash",
        lambda f: any(0 in listed(f.tensors[i].shape) for i in {*f.parameters} - {*f.constants, *f.inputs, *f.results}),
    ),
    Fault("names.empty", "PAD", "refusal", lambda f: not all(t.name for t in f.tensors)),
    Fault("names.empty.absent", "PAD", "crash", lambda f: any(t.name is None for t in f.tensors)),
    Fault(
        "names.repeated",
        "PACK",
        "wrong",
        lambda f: max(Counter(t.name for t in f.tensors if t.name).values(), default=0) > 1,
    ),
    Fault("file.no-signature", "PAD", "refusal", lambda f: not f.model.signatureDefs),
    Fault("file.no-description", "PAD", "crash", lambda f: f.model.description is None),
    Fault("file.metadata", "PAD", "wrong", lambda f: f.model.metadata),
    Fault("file.subgraphs", "PAD", "wrong", lambda f: len(f.model.subgraphs) > 1),
    Fault("file.stored-defaults", "PAD", "wrong", lambda f: f.root.Subgraphs(0).Operators(0)._tab.Offset(4)),
    Fault("quantization.no-table", "PAD", "crash", lambda f: len(f.quantization) < len(f.tensors)),
    Fault(
        "quantization.empty-vectors",
        "PAD",
        "crash",
        lambda f: any(
            (q.min is not None and not len(q.min)) or (q.scale is not None and not len(q.scale)) for q in f.quantization
        ),
    ),
    Fault("quantization.ranges", "PAD", "wrong", lambda f: any(listed(q.min) for q in f.quantization)),
    Fault("quantization.idle-axis", "PAD", "wrong", lambda f: any(q.quantizedDimension for q in f.quantization)),
)
FAULTS = {f"{fault.form}_in_{fault.op}".replace(".", "_").replace("-", "_"): fault for fault in _FAULTS}
