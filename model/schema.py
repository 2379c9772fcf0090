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
from .graph import Format

IDENTIFIERS: dict[Format, bytes] = {"tflite": b"TFL3", "circle": b"CIR0"}
MODEL_VERSIONS: dict[Format, int] = {"tflite": 3, "circle": 0}
LAST_BYTE_CODE = 127  # in the old one-byte field, this code says "see the 32-bit field"

_COMMON_TABLES = ("Model", "Metadata", "SignatureDef", "Buffer", "OperatorCode", "SubGraph", "Operator", "Tensor")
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
        self._option_tables = {
            name.upper().removesuffix("OPTIONS"): (tag, name)
            for tag, name in self._enumeration("BuiltinOptions").items()
        }
        # Now, so that forked processes do not each learn them again.
        self.update((table, self._learn(table)) for table in _COMMON_TABLES)

    def __missing__(self, table: str) -> Layout:
        return self.setdefault(table, self._learn(table))

    def options(self, operator: str) -> tuple[int, Layout] | None:
        """The union tag and layout of the options table that is named after an operator."""
        found = self._option_tables.get(operator.replace("_", ""))
        return (found[0], self[found[1]]) if found else None

    def _bindings(self, name: str) -> ModuleType:
        if self.format == "tflite":
            return import_module("ai_edge_litert.schema_py_generated")
        return import_module(f"circle_schema.v0_10.circle.{name}")

    def _enumeration(self, name: str) -> dict[int, str]:
        members = vars(getattr(self._bindings(name), name))
        return {code: member for member, code in members.items() if not member.startswith("_")}

    def _learn(self, table: str) -> Layout:
        fields, vectors, recorder, prefix = {}, set(), _Recorder(), f"{table}Add"
        bindings = vars(self._bindings(table))
        for camel in [name.removeprefix(prefix) for name in bindings if name.startswith(prefix)]:
            name = re.sub(r"(?<!^)(?=[A-Z])", "_", camel).lower()
            bindings[prefix + camel](recorder, 0)
            fields[name] = recorder.field
            if f"{table}Start{camel}Vector" in bindings:
                vectors.add(name)
        if (self.format, table) == ("circle", "SubGraph"):
            fields["data_format"] = Field(5, "b", 0)  # gone from the bindings, but still set in old files
        return Layout(table, fields, vectors)


@cache
def schema(format: Format) -> Schema:
    if format not in IDENTIFIERS:
        raise ValueError(f"unknown format {format!r}: use 'tflite' or 'circle'")
    return Schema(format)
