"""Graphs to TFLite or Circle bytes."""

from typing import Any

from .errors import UnsupportedModelError
from .flatbuffer import OFFSET, Builder
from .graph import Format, Graph, Model, Operator, Quantization, Signature, Tensor
from .schema import IDENTIFIERS, LAST_BYTE_CODE, MODEL_VERSIONS, schema
from .versions import operator_version


def write(graph: Graph, format: Format = "tflite") -> bytes:
    """A file that holds one graph. It is written as given, so an invalid graph makes an invalid file."""
    return write_model(Model((graph,), format))


def write_model(model: Model) -> bytes:
    """A file in `model.format`."""
    return _Writer(model.format).model(model)


class _Writer:
    def __init__(self, format: Format) -> None:
        self.schema = schema(format)
        self.out = Builder()
        self.buffers = [self.out.table(self.schema["Buffer"])]  # buffer 0 stands for "no data"
        self.codes: dict[tuple[str, int], int] = {}

    def model(self, model: Model) -> bytes:
        out = self.out
        fields = {"subgraphs": out.tables([self.graph(graph) for graph in model.graphs])}
        if model.metadata:
            fields["metadata"] = out.tables([self.metadata(*entry) for entry in model.metadata])
        if model.signatures:
            fields["signature_defs"] = out.tables([self.signature(entry) for entry in model.signatures])
        root = out.table(
            self.schema["Model"],
            version=MODEL_VERSIONS[model.format],
            description=out.string(model.description),
            operator_codes=out.tables([self.code(*code) for code in self.codes]),
            buffers=out.tables(self.buffers),
            **fields,
        )
        return out.finish(root, IDENTIFIERS[model.format])

    def graph(self, graph: Graph) -> int:
        out = self.out
        return out.table(
            self.schema["SubGraph"],
            tensors=out.tables([self.tensor(tensor) for tensor in graph.tensors]),
            operators=out.tables([self.operator(operator, graph) for operator in graph.operators]),
            inputs=out.numbers(graph.inputs),
            outputs=out.numbers(graph.outputs),
            name=out.string(graph.name),
        )

    def tensor(self, tensor: Tensor) -> int:
        out, fields = self.out, {}
        if tensor.oddity or tensor.dtype not in self.schema.dtype_codes:
            raise UnsupportedModelError(
                f"cannot write the {tensor.oddity or tensor.dtype} tensor {tensor.name!r} as {self.schema.format}"
            )
        if tensor.quantization:
            fields["quantization"] = self.quantization(tensor.quantization)
        if tensor.signature is not None:
            fields["shape_signature"] = out.numbers(tensor.signature)
        return out.table(
            self.schema["Tensor"],
            shape=out.numbers(tensor.shape),
            type=self.schema.dtype_codes[tensor.dtype],
            buffer=0 if tensor.data is None else self.buffer(tensor.data),
            name=out.string(tensor.name),
            has_rank=tensor.has_rank,
            **fields,
        )

    def buffer(self, data: bytes) -> int:
        self.buffers.append(self.out.table(self.schema["Buffer"], data=self.out.data(data)))
        return len(self.buffers) - 1

    def quantization(self, quantization: Quantization) -> int:
        ranges = {"min": quantization.minima, "max": quantization.maxima}
        return self.out.table(
            self.schema["QuantizationParameters"],
            scale=self.out.numbers(quantization.scales, "f"),
            zero_point=self.out.numbers(quantization.zero_points, "q"),
            quantized_dimension=quantization.axis,
            **{name: self.out.numbers(values, "f") for name, values in ranges.items() if values},
        )

    def operator(self, operator: Operator, graph: Graph) -> int:
        out = self.out
        code = (operator.name, operator_version(operator, graph))
        return out.table(
            self.schema["Operator"],
            opcode_index=self.codes.setdefault(code, len(self.codes)),
            inputs=out.numbers(operator.inputs),
            outputs=out.numbers(operator.outputs),
            **self.options(operator),
        )

    def options(self, operator: Operator) -> dict[str, int]:
        """The table is written even when it is all defaults: onert crashes without one."""
        found = self.schema.options(operator.name)
        fields: dict[str, Any] = {}
        for name, value in operator.options.items():
            if found is None or name not in found[1].fields:
                raise UnsupportedModelError(f"{operator.name} has no option {name!r}")
            if value is not None:
                fields[name] = self.out.numbers(value) if found[1].fields[name].code == OFFSET else value
        if found is None:
            return {}
        return {"builtin_options_type": found[0], "builtin_options": self.out.table(found[1], **fields)}

    def code(self, name: str, version: int) -> int:
        code = self.schema.operator_codes.get(name)
        if code is None:
            raise UnsupportedModelError(f"{self.schema.format} has no builtin operator {name!r}")
        return self.out.table(
            self.schema["OperatorCode"],
            deprecated_builtin_code=min(code, LAST_BYTE_CODE),
            builtin_code=code,
            version=version,
        )

    def metadata(self, name: str, data: bytes) -> int:
        return self.out.table(self.schema["Metadata"], name=self.out.string(name), buffer=self.buffer(data))

    def signature(self, signature: Signature) -> int:
        out, entry = self.out, self.schema["TensorMap"]
        inputs, outputs = (
            out.tables([out.table(entry, name=out.string(name), tensor_index=index) for name, index in side])
            for side in (signature.inputs, signature.outputs)
        )
        return out.table(
            self.schema["SignatureDef"],
            inputs=inputs,
            outputs=outputs,
            signature_key=out.string(signature.key),
            subgraph_index=signature.graph,
        )
