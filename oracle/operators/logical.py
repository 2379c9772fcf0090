"""LOGICAL_AND, LOGICAL_OR and LOGICAL_NOT."""

from functools import partial

import numpy as np

from ..arithmetic.elementwise import Function, unary
from ..arithmetic.pairwise import Binary, pairwise, rounded
from ..spec import Example, Meaning, Types

BOOL = Types(("bool",), ())
_ROW, _COLUMN = np.array([False, True]), np.array([[False], [True]])

SPECS = [
    pairwise(
        f"LOGICAL_{name.upper()}",
        Binary(partial(rounded, pick)),
        (Meaning(f"logical-{name}.result", f"Each output is true where {which}."),),
        BOOL,
        Example("Every pair", _COLUMN, _ROW),
    )
    for name, pick, which in (("and", np.minimum, "both operands are"), ("or", np.maximum, "either operand is"))
] + [unary("LOGICAL_NOT", "true where x is false", Function(lambda x: 1 - x, is_exact=True), BOOL, _ROW)]
