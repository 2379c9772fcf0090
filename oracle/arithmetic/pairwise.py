"""The base of the operators that make each result from one element of each of two operands."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from ...model.graph import Array
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Input, Meaning, Rule, Spec, Types
from .activation import ACTIVATION, ACTIVATION_RULES, note_activation
from .broadcasting import BROADCAST_INCIDENTAL, BROADCAST_RULES, OWN_SCALES_RULE, broadcast, note_own_scales
from .estimate import Estimate, combined
from .operand_types import scale_of
from .result import Computed, elements, real, zero_of

ROUNDED_RULE = Meaning(
    "binary.rounded", "In float32, the result is the real one rounded to the nearest value, as IEEE 754 requires."
)


class Binary(NamedTuple):
    compute: Callable[[Operand, Operand], Estimate]
    unit: Callable[[float, float], float] | None = None  # from the operands' scales
    note: Callable[[Call, Computed, Notes], None] = lambda _call, _output, _notes: None  # applies its own rules
    is_fused: bool = False  # it has a fused activation
    dtype: str = ""  # of the output, if not the data's


def rounded(function: Callable[[Array, Array], Array], x: Operand, y: Operand) -> Estimate:
    return combined(function, real(x), real(y)).rounded_for(x.dtype)


def has_zero(y: Operand) -> bool:
    """Whether an element is zero, or may be zero within the bounds that an earlier operator left."""
    low, high = (y.bounds.low, y.bounds.high) if y.bounds else (elements(y),) * 2
    return bool(((low <= zero_of(y)) & (high >= zero_of(y))).any())


def _outputs(binary: Binary, has_own_scales: bool, call: Call, notes: Notes) -> list[Computed]:
    x, y = call.operands
    shape = broadcast(x.shape, y.shape, notes)
    if binary.is_fused:
        note_activation(call, notes)
    if has_own_scales:
        note_own_scales(x, y, notes)
    unit = None if notes.gaps or notes.breaches or not binary.unit else binary.unit(scale_of(x), scale_of(y))
    output = Computed(call, x, shape, lambda: binary.compute(x, y), unit, binary.dtype)
    binary.note(call, output, notes)
    return [output]


def pairwise(op: str, binary: Binary, rules: tuple[Rule, ...], types: Types, *examples: Example, **more: Any) -> Spec:
    """`more` are further fields of the `Spec`."""
    has_own_scales = bool(types.quantized) and not types.keep_quantization
    return Spec(
        op,
        inputs=(Input("x"), Input("y")),
        options=(ACTIVATION if binary.is_fused else {}) | more.pop("options", {}),
        outputs=partial(_outputs, binary, has_own_scales),
        rules=(
            *rules,
            *BROADCAST_RULES,
            *([OWN_SCALES_RULE] if has_own_scales else []),
            *(ACTIVATION_RULES if binary.is_fused else []),
        ),
        family="broadcasting",
        types=types,
        only_picks=not binary.unit,
        incidental=BROADCAST_INCIDENTAL,
        examples=examples,
        **more,
    )
