"""What a file holds that reading it and writing it again would leave out.

A field counts as lost unless it is listed here, so one that a later schema adds is never dropped silently.
"""

import struct
from collections.abc import Iterator

from .flatbuffer import MAX_SLOTS, OFFSET, Field, File, Layout, Table, bad_offset_error
from .graph import Model
from .schema import OPTION_FIELDS, schema

# For each table: the fields that are kept, or whose loss the reader itself reports.
_ACCOUNTED = {
    "Model": "version operator_codes subgraphs description buffers metadata_buffer metadata signature_defs",
    "SubGraph": "tensors inputs outputs operators name data_format",
    "Tensor": "shape type buffer name quantization shape_signature has_rank "
    "is_variable sparsity external_buffer compression_type",
    "QuantizationParameters": "min max scale zero_point quantized_dimension details_type details",
    "Operator": "opcode_index inputs outputs builtin_options_type builtin_options custom_options intermediates "
    "builtin_options2_type builtin_options2 large_custom_options_offset large_custom_options_size",
    "OperatorCode": "deprecated_builtin_code builtin_code version",
    "Buffer": "data offset size",
    "Metadata": "name buffer",
    "SignatureDef": "inputs outputs signature_key subgraph_index",
    "TensorMap": "name tensor_index",
}
_SPARE_BUFFERS = "buffers that no tensor or metadata names"
_IDLE_AXIS = "a quantized_dimension without a scale for each slice"
# These change no result, and converters leave them in valid models.
HARMLESS = ("SubGraph.debug_metadata_index", "Operator.debug_metadata_index", _SPARE_BUFFERS, _IDLE_AXIS)


def lost_fields(data: bytes, model: Model) -> list[str]:
    """`data` is the file that `model` was read from."""
    try:
        return list(dict.fromkeys(_Walk(data, model).losses()))
    except struct.error:
        raise bad_offset_error() from None


def _widened(layout: Layout) -> Layout:
    """The layout, plus a field for each slot that the schema does not name."""
    named = {field.slot for field in layout.fields.values()}
    others = {f"field_{slot}": Field(slot, OFFSET, 0) for slot in range(MAX_SLOTS) if slot not in named}
    return Layout(layout.name, layout.fields | others, layout.vectors)


def _is_set(table: Table, layout: Layout, name: str) -> bool:
    """A default value or an empty vector counts as unset."""
    if not table.has(name):
        return False
    if layout.fields[name].code != OFFSET:
        return bool(table.scalar(name) != layout.fields[name].default)
    return bool(table.data(name)) if name in layout.vectors or name == "custom_code" else True


class _Walk:
    def __init__(self, data: bytes, model: Model) -> None:
        self.model, self.schema = model, schema(model.format)
        self.layouts = {name: _widened(self.schema[name]) for name in _ACCOUNTED}
        self.root = File(data).root(self.layouts["Model"])
        self.lost: list[str] = []

    def losses(self) -> Iterator[str]:
        root, used = self.check(self.root, "Model"), {0}
        self.tables(root, "operator_codes", "OperatorCode")
        used.update(table.scalar("buffer") for table in self.tables(root, "metadata", "Metadata"))
        for signature in self.tables(root, "signature_defs", "SignatureDef"):
            self.tables(signature, "inputs", "TensorMap")
            self.tables(signature, "outputs", "TensorMap")
        for graph, subgraph in zip(self.model.graphs, self.tables(root, "subgraphs", "SubGraph"), strict=True):
            for tensor in self.tables(subgraph, "tensors", "Tensor"):
                used.add(tensor.scalar("buffer"))
                if table := tensor.table("quantization", self.layouts["QuantizationParameters"]):
                    yield from _idle_quantization(self.check(table, "QuantizationParameters"))
            for operator, table in zip(graph.operators, self.tables(subgraph, "operators", "Operator"), strict=True):
                yield from self.options(table, operator.name)
        used.update(root.numbers("metadata_buffer") or ())
        for index, table in enumerate(self.tables(root, "buffers", "Buffer")):
            if index not in used and (table.scalar("size") or table.data("data")):
                yield _SPARE_BUFFERS
        yield from self.lost

    def tables(self, parent: Table, field: str, kind: str) -> list[Table]:
        return [self.check(table, kind) for table in parent.tables(field, self.layouts[kind])]

    def check(self, table: Table, kind: str) -> Table:
        layout, accounted = self.layouts[kind], _ACCOUNTED[kind].split()
        self.lost += (
            f"{kind}.{name}" for name in layout.fields if name not in accounted and _is_set(table, layout, name)
        )
        return table

    def options(self, table: Table, operator: str) -> Iterator[str]:
        name = self.schema.own_table(operator)
        for field in OPTION_FIELDS:
            is_own = name == self.schema.tagged.get((field, table.scalar(f"{field}_type")))
            own = self.schema[name] if is_own else Layout("options", {}, {})  # no other table's fields are read
            layout = _widened(own)
            options = table.table(field, layout)
            if options and any(options.has(each) for each in layout.fields if each not in own.fields):
                yield f"options that {operator} does not have"


def _idle_quantization(table: Table) -> Iterator[str]:
    scales = table.numbers("scale", "f") or ()
    if not scales and any(table.numbers("zero_point", "q") or ()):
        yield "zero points without a scale"
    if len(scales) < 2 and table.scalar("quantized_dimension"):
        yield _IDLE_AXIS
