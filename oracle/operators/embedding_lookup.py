"""EMBEDDING_LOOKUP: rows of a table, which may be quantized."""

from ...model.dtypes import PACKED
from ..arithmetic.packing import PACKED_RULE, SCALES_RULES, check_scales, note_packing, rows_of
from ..arithmetic.result import Computed, Stored, ends, is_quantized
from ..axis_rules import SHAPE_RULES, check_shape
from ..call import Call
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity, parameter
from .quantize import dequantized

RULES = (
    Meaning(
        "embedding.result",
        "Each number in the vector lookup picks a row of the table, along its first axis. Rows of a quantized table "
        "are dequantized to float32, as by dequantize.result. A runtime may refuse a zero point, as LiteRT does.",
        {"embedding.several": "More than one row is picked.", "embedding.later-row": "A row but the first is picked."},
    ),
    *SCALES_RULES,
    PACKED_RULE,
    *SHAPE_RULES,
    Validity("embedding.rank", "The table has at least two axes."),
    Validity("embedding.in-range", "Each number in lookup is in [0, rows)."),
    Gap("embedding.other-axis", "The table has scales along another axis than the first. LiteRT refuses that."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    lookup, table = call.operands
    check_shape(lookup, "lookup", None, notes)
    if table.rank < 2:
        notes.stop("embedding.rank", f"the table has shape {list(table.shape)}")
    if outside := [row for row in lookup.numbers() if not 0 <= row < table.shape[0]]:
        notes.invalid("embedding.in-range", f"lookup holds {outside[0]}, and the table has {table.shape[0]} row(s)")
    notes.feature("embedding.several", lookup.value.size > 1)
    notes.feature("embedding.later-row", lookup.value.any())
    shape = lookup.value.size, *table.shape[1:]
    # Only the rows that are picked are read, since a table may be far larger than the oracle computes with.
    if not (table.quantization and is_quantized(table)):
        return [Stored(call, table, shape, lambda: ends(rows_of(table, lookup.value)))]
    if call.declared and call.declared[0].dtype in (table.dtype, "float16"):
        notes.give_up("types.other")
    if table.quantization.axis and not table.quantization.is_per_tensor:
        notes.unspecified("embedding.other-axis")
    check_scales(table, notes)
    note_packing(table, notes)
    return [Computed(call, table, shape, lambda: dequantized(rows_of(table, lookup.value)), dtype="float32")]


def may_refuse(call: Call) -> str:
    table = call.operands[1]
    quant = table.quantization if is_quantized(table) else None
    if quant and quant.block and (table.dtype not in PACKED or table.rank != 2):
        return "the table is in blocks, and TFLite defines those only for a matrix of int4 or int2"
    return "the table has a zero point, and TFLite defines only 0" if quant and any(quant.zero_points) else ""


SPECS = [
    Spec(
        "EMBEDDING_LOOKUP",
        inputs=(parameter("lookup", "int32"), Input("table")),
        outputs=outputs,
        rules=RULES,
        ranks=range(2, 6),
        family="conversions",
        types=Types(("float32", "int8", "uint8"), ("int8", *PACKED), many_scales=True, converts=True),
        only_picks=True,
        may_refuse=may_refuse,
        incidental=("embedding.several", "embedding.later-row"),
        never=("output.scalar",),
        examples=(Example("A row may be picked twice", [2, 0, 2], [[1, 2], [3, 4], [5, 6]]),),
    )
]
