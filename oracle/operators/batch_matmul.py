"""BATCH_MATMUL: matrix products over the last two axes."""

import numpy as np

from ...model.graph import Array
from ..arithmetic.broadcasting import (
    BROADCAST_INCIDENTAL,
    BROADCAST_RULES,
    OWN_SCALES_RULE,
    broadcast,
    note_own_scales,
)
from ..arithmetic.estimate import Estimate
from ..arithmetic.hybrid import HYBRID_RULES, rounded_to_int8
from ..arithmetic.operand_types import FLOATS, scale_of
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE, dot_product
from ..arithmetic.weights import HYBRID, SCALE_RULES, check_weight_scales
from ..call import Call
from ..notes import Notes
from ..spec import Example, Input, Meaning, Spec, Types, Validity

RULES = (
    Meaning(
        "matmul.result",
        "The last two axes of each operand are a matrix, which adj_x or adj_y transposes first. Each result is the "
        "product of two such matrices, and the other axes are broadcast. Circle calls the options adjoint_lhs and "
        "adjoint_rhs. Beside float32 data, y may be int8 weights, with one scale or one for each column.",
        {
            "matmul.adj-x": "adj_x is set.",
            "matmul.adj-y": "adj_y is set.",
            "matmul.rows": "The product has more than one row.",
            "matmul.columns": "The product has more than one column.",
            "matmul.batch": "There is more than one product.",
        },
    ),
    Validity("matmul.rank", "Each operand has at least two axes."),
    Validity("matmul.depth", "The first matrix has as many columns as the second has rows."),
)


def outputs(call: Call, notes: Notes) -> list[Computed]:
    x, y = call.operands
    if min(x.rank, y.rank) < 2:
        notes.stop("matmul.rank", f"the shapes are {list(x.shape)} and {list(y.shape)}")
    adj_x, adj_y = call.options["adj_x"], call.options["adj_y"]
    (rows, depth), (other_depth, columns) = x.shape[-2:][:: -1 if adj_x else 1], y.shape[-2:][:: -1 if adj_y else 1]
    if depth != other_depth:
        notes.invalid("matmul.depth", f"the first matrix has {depth} column(s), and the second {other_depth} row(s)")
    batch = broadcast(x.shape[:-2], y.shape[:-2], notes)
    note_own_scales(x, y, notes)
    notes.feature("matmul.adj-x", adj_x)
    notes.feature("matmul.adj-y", adj_y)
    notes.feature("matmul.rows", rows > 1)
    notes.feature("matmul.columns", columns > 1)
    notes.feature("matmul.batch", max(batch, default=1) > 1)
    unit, is_hybrid = scale_of(x) * scale_of(y), (x.dtype, y.dtype) == HYBRID[:2]
    if is_hybrid:
        notes.feature("weights.runtime", not y.constant)
        check_weight_scales(call, HYBRID, y, y.rank - 1 - adj_y, notes)

    def multiply(a: Array, b: Array) -> Array:
        return np.asarray(np.einsum(f"...{'dr' if adj_x else 'rd'},...{'cd' if adj_y else 'dc'}->...rc", a, b))

    def as_rows(a: Estimate) -> Estimate:
        return a.mapped(lambda part: part.swapaxes(-1, -2)) if adj_x else a

    def compute() -> Estimate:
        limit, first = unit * 2.0 ** (47 if x.dtype == "int16" else 31), real(x)
        if is_hybrid:
            first = as_rows(rounded_to_int8(as_rows(first), depth, depth))
        return dot_product(multiply, (first, real(y)), None, x, terms=depth, limit=limit)

    return [Computed(call, x, (*batch, rows, columns), compute, unit)]


SPECS = [
    Spec(
        "BATCH_MATMUL",
        inputs=(Input("x"), Input("y")),
        options={"adj_x": False, "adj_y": False, "asymmetric_quantize_inputs": False},
        outputs=outputs,
        rules=(*RULES, *BROADCAST_RULES, OWN_SCALES_RULE, SUM_RULE, *HYBRID_RULES, *SCALE_RULES),
        ranks=range(2, 6),
        family="matrices",
        types=Types(FLOATS, ("int8", "int16"), mixed=True),
        schemes=(HYBRID,),
        incidental=("matmul.rows", "matmul.columns", "matmul.batch", *BROADCAST_INCIDENTAL),
        never=("output.scalar",),
        examples=(
            Example("A row times a column", [[1, 2]], [[1], [10]]),
            Example("adj_y makes the second operand's rows its columns", [[1, 2]], [[1, 10], [0, 1]], adj_y=True),
            Example("One matrix serves a whole batch", [[[1, 2]], [[3, 4]]], [[1], [10]]),
        ),
    )
]
