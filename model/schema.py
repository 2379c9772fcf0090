"""What the two formats' official bindings say about their tables and enumerations.

The generated accessors are slow and trust the file, so they are only asked for each field's slot and
type, by letting them write to a recorder. `flatbuffer` does the reading and writing.
"""

import re
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from .flatbuffer import OFFSET, Field, Layout
from .graph import FORMATS, Format

IDENTIFIERS: dict[Format, bytes] = {"tflite": b"TFL3", "circle": b"CIR0"}
MODEL_VERSIONS: dict[Format, int] = {"tflite": 3, "circle": 0}
LAST_BYTE_CODE = 127  # in the old one-byte field, this code says "see the 32-bit field"
OPTION_FIELDS = {"builtin_options": "BuiltinOptions", "builtin_options2": "BuiltinOptions2"}
# The other tables are named after their operators.
SHARED_TABLES = {
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"), "ReducerOptions"),
    **dict.fromkeys(("REDUCE_ALL", "REDUCE_ANY"), "ReducerOptions"),
    **dict.fromkeys(("MAXIMUM", "MINIMUM"), "MaximumMinimumOptions"),
    "L2_NORMALIZATION": "L2NormOptions",
}

_COMMON_TABLES = (
    "Model", "Metadata", "SignatureDef", "TensorMap", "Buffer", "OperatorCode", "SubGraph", "Operator", "Tensor",
    "QuantizationParameters",
)  # fmt: skip
_STRUCT_CODES = {
    "Bool": "?", "Int8": "b", "Uint8": "B", "Int16": "h", "Uint16": "H", "Int32": "i", "Uint32": "I",
    "Int64": "q", "Uint64": "Q", "Float32": "f", "Float64": "d", "UOffsetTRelative": OFFSET,
}  # fmt: skip


class _Recorder:
    """Stands in for a `flatbuffers.Builder`, and answers `Prepend...Slot` with the field it describes."""

    field: Field

    def __getattr__(self, method: str) -> Any:
        def record(slot: int, _value: object, default: Any) -> None:
            code = _STRUCT_CODES[method.removeprefix("Prepend").removesuffix("Slot")]
            self.field = Field(slot, code, bool(default) if code == "?" else default)

        return record


class Schema(dict[str, Layout]):
    """The layout of each table by name, learnt on first use."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self.operator_names = self._enumeration("BuiltinOperator")
        self.operator_codes = {name: code for code, name in self.operator_names.items()}
        self.dtype_names = {code: name.lower() for code, name in self._enumeration("TensorType").items()}
        self.dtype_codes = {name: code for code, name in self.dtype_names.items()}
        self.details_codes = {name: code for code, name in self._enumeration("QuantizationDetails").items()}
        # For each options table: the field of an operator that holds it, and the tag that names it there.
        self.unions = {
            table: (field, tag)
            for field, union in OPTION_FIELDS.items()
            for tag, table in self._enumeration(union).items()
            if tag
        }
        self.tagged = {place: table for table, place in self.unions.items()}
        self._named_tables = {table.upper().removesuffix("OPTIONS"): table for table in self.unions}
        # Loaded at once, so that forked processes do not each load them again.
        self.update((table, self._learn(table)) for table in _COMMON_TABLES)

    def __missing__(self, table: str) -> Layout:
        return self.setdefault(table, self._learn(table))

    def own_table(self, operator: str) -> str:
        """The operator's options table; empty if there is none."""
        return SHARED_TABLES.get(operator) or self._named_tables.get(operator.replace("_", ""), "")

    def _bindings(self, name: str) -> ModuleType:
        if self.format == "tflite":
            return import_module("ai_edge_litert.schema_py_generated")
        return import_module(f"circle_schema.v0_10.circle.{name}")

    def _enumeration(self, name: str) -> dict[int, str]:
        members = vars(getattr(self._bindings(name), name))
        return {code: member for member, code in members.items() if not member.startswith("_")}

    def _learn(self, table: str) -> Layout:
        fields, vectors, recorder, prefix = {}, {}, _Recorder(), f"{table}Add"
        bindings = vars(self._bindings(table))
        for camel in [name.removeprefix(prefix) for name in bindings if name.startswith(prefix)]:
            name = re.sub(r"(?<!^)(?=[A-Z])", "_", camel).lower()
            bindings[prefix + camel](recorder, 0)
            fields[name] = recorder.field
            if f"{table}Start{camel}Vector" in bindings:
                vectors[name] = _element_code(getattr(bindings[table], f"{camel}AsNumpy", None))
        if (self.format, table) == ("circle", "SubGraph"):
            fields["data_format"] = Field(5, "b", 0)  # gone from the bindings, but still set in old files
        return Layout(table, fields, vectors)


def _element_code(accessor: Any) -> str:
    """A vector's element type. Only its accessor's bytecode states it, by a name such as `Float32Flags`."""
    types = (name.removesuffix("Flags") for name in (accessor.__code__.co_names if accessor else ()))
    return next((_STRUCT_CODES[name] for name in types if name in _STRUCT_CODES), OFFSET)


@cache
def schema(format: Format) -> Schema:
    if format not in IDENTIFIERS:
        raise ValueError(f"unknown format {format!r}: use 'tflite' or 'circle'")
    return Schema(format)


@cache
def formats_with(name: str) -> tuple[Format, ...]:
    """The formats that have this operator or dtype. If neither has it, both, so that the writer reports it."""
    found = tuple(each for each in FORMATS if name in schema(each).operator_codes or name in schema(each).dtype_codes)
    return found or FORMATS
