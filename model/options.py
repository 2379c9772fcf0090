"""An operator's options table: which one it has, and its fields of every type."""

import struct
from typing import Any

import numpy as np

from .errors import UnsupportedModelError
from .flatbuffer import OFFSET, Builder, Layout, Table
from .graph import Operator, Options
from .schema import OPTION_FIELDS, SHARED_TABLES, Schema, formats_with, schema

# The schema has a table for each of these, but TensorFlow's converter writes none.
_WITHOUT_TABLE = frozenset({
    "BATCH_TO_SPACE_ND", "BROADCAST_TO", "DYNAMIC_UPDATE_SLICE", "GATHER_ND", "RESHAPE", "REVERSE_V2", "SLICE",
    "SPACE_TO_BATCH_ND", "TILE", "TRANSPOSE", "MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD",
    "ADD_N", "EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "LOGICAL_AND", "LOGICAL_OR",
    "LOGICAL_NOT", "QUANTIZE", "DEQUANTIZE", "CAST", "FILL", "HARD_SWISH", "ABS", "COS",
    "POW", "RANGE", "SIGN", "READ_VARIABLE", "ASSIGN_VARIABLE",
    # These have none in the schema either.
    "PRELU", "RELU", "RELU6", "ELU", "LOGISTIC", "TANH", "SQRT", "RSQRT", "LOG", "SIN", "CEIL", "FLOOR", "ROUND",
    "RELU_0_TO_1", "RELU_N1_TO_1", "EMBEDDING_LOOKUP", "BROADCAST_ARGS",
})  # fmt: skip
_NO_OPTIONS = Layout("", {}, {})
_CIRCLE_NAMES = {"adj_x": "adjoint_lhs", "adj_y": "adjoint_rhs"}
_TFLITE_NAMES = {circle: tflite for tflite, circle in _CIRCLE_NAMES.items()}


def converter_omits_table(operator: str, options: Options) -> bool:
    return operator in _WITHOUT_TABLE and all(value in (None, 0) for value in options.values())


def portable_options(options: Options) -> Options:
    """Options that are equal in both formats: under TFLite's names, and without an unset TFLite-only field."""
    if "quant_spec" not in options and _TFLITE_NAMES.keys().isdisjoint(options):
        return options
    kept = (name for name, value in options.items() if name != "quant_spec" or value is not None)
    return {_TFLITE_NAMES.get(name, name): options[name] for name in kept}


def own_table(operator: str) -> str:
    return schema(formats_with(operator)[0]).own_table(operator)


def is_own_table(operator: str, table: str) -> bool:
    return table == SHARED_TABLES.get(operator) or table.upper() == operator.replace("_", "") + "OPTIONS"


def usual_table(schema: Schema, operator: str, options: Options) -> str:
    """The options table that the converter writes; empty for none."""
    return "" if converter_omits_table(operator, options) else schema.own_table(operator)


def read_options(schema: Schema, operator: Table, name: str, dropped: set[str]) -> tuple[str, dict[str, Any]]:
    """The name of the table that is stored, and every option by name.

    As in LiteRT, a missing table, or another operator's, means the defaults of its own.
    """
    stored, table = "", None
    for field in OPTION_FIELDS:
        if not operator.has(field) or not (tag := operator.scalar(field + "_type")):
            continue
        if stored or (field, tag) not in schema.tagged:
            dropped.add(f"an options table of {name}")
        else:
            stored = schema.tagged[field, tag]
            table = operator.table(field, schema[stored])
    own = schema.own_table(name) or stored
    if table and own != stored and any(map(table.has, schema[stored].fields)):
        dropped.add(f"options that {name} does not have")
    return stored, _values(schema[own], table if own == stored else None) if own else {}


def _values(layout: Layout, table: Table | None) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name, field in layout.fields.items():
        if field.code != OFFSET:
            values[name] = table.scalar(name) if table else field.default
        elif table is None or not table.has(name):
            values[name] = None
        elif name not in layout.vectors:
            values[name] = table.string(name)
        else:
            values[name] = (
                table.data(name) if layout.vectors[name] == "B" else table.numbers(name, layout.vectors[name])
            )
    return values


def write_options(schema: Schema, out: Builder, operator: Operator) -> dict[str, int]:
    """Writes the options table, and returns the fields of the Operator table that point to it."""
    stored = usual_table(schema, operator.name, operator.options) if operator.table is None else operator.table
    if stored and stored not in schema.unions:
        raise UnsupportedModelError(f"{schema.format} has no options table {stored!r}")
    own = schema.own_table(operator.name) or stored
    layout, fields = schema[own] if own else _NO_OPTIONS, {}
    for given, value in portable_options(operator.options).items():
        name = given if given in layout.fields else _CIRCLE_NAMES.get(given, given)
        if name not in layout.fields:
            raise UnsupportedModelError(f"{operator.name} has no option {name!r}")
        if own == stored and value is not None:
            try:
                fields[name] = _written(out, layout, name, value)
            except (struct.error, TypeError, OverflowError):
                expected = _describe_field(layout, name)
                raise UnsupportedModelError(f"{operator.name}'s option {given} is {value!r}, not {expected}") from None
        elif value and value != layout.defaults[name]:
            raise UnsupportedModelError(f"{operator.name} needs its own options table to hold {name}")
    if not stored:
        return {}
    field, tag = schema.unions[stored]
    return {field + "_type": tag, field: out.table(schema[stored], **fields)}


def _written(out: Builder, layout: Layout, name: str, value: Any) -> Any:
    """Raises `struct.error`, TypeError or OverflowError if the field cannot hold the value."""
    code, element = layout.fields[name].code, layout.vectors.get(name)
    if code != OFFSET:
        struct.pack("<" + code, value)
        if code == "?" and not isinstance(value, int | np.integer | np.bool_):  # `struct` takes any object for one
            raise TypeError
        return value
    if isinstance(value, str) != (element is None):
        raise TypeError
    if element is None:
        return out.string(value)
    return out.data(struct.pack(f"{len(value)}B", *value)) if element == "B" else out.numbers(value, element)


def _describe_field(layout: Layout, name: str) -> str:
    """What a field holds, in words."""
    if name in layout.vectors:
        return f"a list of {np.dtype(layout.vectors[name])}"
    code = layout.fields[name].code
    return "a string" if code == OFFSET else f"a value of type {np.dtype(code)}"
