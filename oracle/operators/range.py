"""RANGE and BROADCAST_ARGS, which compute with sizes and positions."""

from fractions import Fraction
from itertools import zip_longest
from math import ceil, isfinite

import numpy as np

from ..arithmetic.estimate import Estimate, relative_error
from ..arithmetic.precision import FLOAT32, precision
from ..arithmetic.result import Computed, Stored
from ..call import Call
from ..notes import Notes, Stop
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity

RANGE_RULES = (
    Meaning(
        "range.result",
        "The output is start, start + delta, and so on, up to but without limit. A float32 kernel may add delta again "
        "and again, so element i may be off by i + 2 roundings of |start| + |limit|. Whole numbers are exact below "
        "2^24.",
        {
            "range.downward": "delta is negative.",
            "range.remainder": "delta does not divide limit - start.",
            "range.wide": "|limit - start| + |delta| does not fit an integer's type.",
            "range.runtime": "An operand is not a constant, so the output's size is known only at run time.",
        },
    ),
    Validity("range.scalars", "start, limit and delta are scalars."),
    Validity("range.direction", "delta is not 0, and does not lead away from limit."),
    Gap(
        "range.uncertain-size",
        "A float32 operand is subnormal or not finite, or rounding limit - start or its quotient by delta changes the "
        "number of elements.",
    ),
)
BROADCAST_RULES = (
    Meaning(
        "broadcast-args.result",
        "The operands are two shapes, and the output is the shape to which both are stretched, as for ADD.",
        {"broadcast-args.unequal": "The two have different lengths.", "broadcast-args.zero": "A size is 0."},
    ),
    Validity("broadcast-args.vectors", "Both operands are vectors."),
    Validity("broadcast-args.sizes", "Counted from the last, two sizes are equal, or one of them is 1."),
    Gap("broadcast-args.negative", "A size is negative. LiteRT takes it for any other, and TensorFlow does not."),
)


def _count(call: Call, notes: Notes) -> int:
    start, limit, delta = (x.value.item() for x in call.operands)
    is_float = call.operands[0].is_float
    if is_float and not all(isfinite(x) and not 0 < abs(x) < FLOAT32.smallest_normal for x in (start, limit, delta)):
        notes.give_up("range.uncertain-size")
    if not delta or (limit != start and (limit > start) != (delta > 0)):
        notes.stop("range.direction", f"it goes from {start} to {limit} by {delta}")
    quotient = (Fraction(limit) - Fraction(start)) / Fraction(delta)
    if is_float:
        with np.errstate(all="ignore"):
            span = np.float32(limit) - np.float32(start)
            if {np.ceil(span / np.float32(delta)), np.ceil(np.float64(span) / delta)} != {ceil(quotient)}:
                notes.give_up("range.uncertain-size")
    notes.feature("range.downward", delta < 0)
    notes.feature("range.remainder", quotient.denominator > 1)
    notes.feature("range.wide", not is_float and abs(limit - start) + abs(delta) > np.iinfo(call.operands[0].dtype).max)
    notes.feature("range.runtime", not all(x.constant for x in call.operands))
    return ceil(quotient)


def range_of(call: Call, notes: Notes) -> list[Computed]:
    if any(x.rank for x in call.operands):
        notes.stop("range.scalars", f"the shapes are {[list(x.shape) for x in call.operands]}")
    if notes.breaches or notes.gaps:
        raise Stop
    count, (start, limit, delta) = _count(call, notes), (x.value.item() for x in call.operands)

    def compute() -> Estimate:
        if not call.operands[0].is_float:
            return Estimate.exactly(np.array(range(start, limit, delta), object))
        values, largest = Estimate.exactly(start + np.arange(count) * delta), abs(start) + abs(limit)
        if start.is_integer() and delta.is_integer() and largest < precision().exact_below:
            return values
        return values.widened(relative_error(np.arange(count) + 2) * largest + precision().smallest_normal)

    return [Computed(call, call.operands[0], (count,), compute)]


def broadcast_args(call: Call, notes: Notes) -> list[Computed]:
    first, second = call.operands
    if (first.rank, second.rank) != (1, 1):
        notes.stop("broadcast-args.vectors", f"the shapes are {list(first.shape)} and {list(second.shape)}")
    pairs = list(zip_longest(first.numbers()[::-1], second.numbers()[::-1], fillvalue=1))[::-1]
    if any(min(pair) < 0 for pair in pairs):
        notes.unspecified("broadcast-args.negative")
    elif any(a != b and 1 not in (a, b) for a, b in pairs):
        notes.invalid("broadcast-args.sizes", f"the shapes are {first.numbers()} and {second.numbers()}")
    notes.feature("broadcast-args.unequal", first.shape != second.shape)
    notes.feature("broadcast-args.zero", any(0 in pair for pair in pairs))
    return [Stored(call, first, (len(pairs),), lambda: (np.array([b if a == 1 else a for a, b in pairs]),) * 3)]


_NO_OPEN_SHAPES = ("invoke.twice.resized", "shape.dynamic.placeholder.input", "shape.unknown-rank.input")
SPECS = [
    Spec(
        "RANGE",
        inputs=tuple(Input(name, decides=True) for name in ("start", "limit", "delta")),
        outputs=range_of,
        rules=RANGE_RULES,
        ranks=range(1),
        family="conversions",
        types=Types(("float32", "int32", "int64"), ()),
        only_picks=True,
        incidental=("range.runtime",),
        never=(
            "input.empty",
            "output.scalar",
            "rank.above-1",
            "size.one",
            "data.awkward.nan",
            "data.awkward.infinity",
            *_NO_OPEN_SHAPES,
        ),
        examples=(Example("limit is left out", 1, 7, 2), Example("Downwards", 1, -0.75, -0.5)),
    ),
    Spec(
        "BROADCAST_ARGS",
        inputs=(Input("s0", decides=True), Input("s1", decides=True)),
        outputs=broadcast_args,
        rules=BROADCAST_RULES,
        ranks=range(1, 2),
        family="conversions",
        types=Types(("int32", "int64"), ()),
        only_picks=True,
        never=("output.scalar", "size.above-15", "elements.above-255", "data.negative"),
        examples=(Example("A column and a row", np.array([4, 1], np.int32), np.array([3], np.int32)),),
    ),
]
