"""How weights are stored more tightly: several to a byte, and with a scale for each slice or block."""

from dataclasses import replace

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Array, Quantization, Shape
from ..call import Operand
from ..notes import Notes
from ..spec import Meaning, Validity
from .result import is_quantized

PACKED_RULE = Meaning(
    "packed.layout",
    "int4 and int2 are signed, and only constants have them. Their elements are packed in row-major order, from the "
    "low bits of each byte up. Rows are not padded, so one may begin inside a byte.",
    {
        "packed.odd-depth": "The last axis ends inside a byte.",
        "packed.odd-depth.odd-count": "So does the whole tensor.",
    },
    only_values=True,
)
SCALES_RULES = (
    Meaning(
        "scales.several",
        "The data may have a scale and a zero point for each index of one axis. Or it has a scale for each block of "
        "consecutive elements along the last axis, and no zero point.",
        {
            "quantized.per-axis": "Each index of an axis has a scale of its own.",
            "quantized.blocks": "Each block has a scale of its own.",
        },
        only_values=True,
    ),
    Validity("scales.fit", "There is one scale, or one for each index of the axis, or one for each whole block."),
)


def note_packing(x: Operand, notes: Notes) -> None:
    per_byte = TYPES[x.dtype].per_byte
    notes.feature("packed.odd-depth", x.shape[-1] % per_byte if x.rank else per_byte > 1)
    notes.feature("packed.odd-depth.odd-count", x.value.size % per_byte)


def check_scales(x: Operand, notes: Notes) -> None:
    if quant := x.quantization:
        check_fit(quant, x.shape, "scales.fit", notes)
        notes.feature("quantized.blocks" if quant.block else "quantized.per-axis", not quant.is_per_tensor)


def check_fit(quant: Quantization, shape: Shape, rule: str, notes: Notes) -> None:
    if not quant.fits(shape):
        notes.invalid(rule, quant.describe_misfit(shape))


def rows_of(table: Operand, rows: Array) -> Operand:
    """The given rows of a table, with their scales."""
    quant = table.quantization if is_quantized(table) else None
    if quant and not quant.is_per_tensor:
        scales = np.reshape(quant.scales, (table.shape[0], -1))[rows].ravel().tolist()
        zero_points = (0,) if quant.block else np.resize(quant.zero_points, table.shape[0])[rows].tolist()
        quant = replace(quant, scales=tuple(scales), zero_points=tuple(zero_points))
    bounds = table.bounds and replace(table.bounds, low=table.bounds.low[rows], high=table.bounds.high[rows])
    return Operand(table.value[rows], table.constant, quant, bounds)
