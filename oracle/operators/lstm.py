"""UNIDIRECTIONAL_SEQUENCE_LSTM."""

from functools import cache, reduce
from math import frexp, inf

import numpy as np

from ...model.dtypes import TYPES
from ...model.graph import Quantization, Shape
from ..arithmetic.activation import NONE, RELU, RELU6, RELU_N1_TO_1, activated
from ..arithmetic.elementwise import FUNCTION_RULE, approximated
from ..arithmetic.estimate import Estimate, combined, hull, joined, relative_error, through
from ..arithmetic.hybrid import HYBRID_RULES
from ..arithmetic.operand_types import is_valid_quantization, scale_of
from ..arithmetic.precision import precision
from ..arithmetic.recurrent import (
    BATCH_RULE,
    NEVER,
    OPERAND_RULES,
    STATE_RULE,
    TANH,
    bias_in,
    check_dtypes,
    check_shapes,
    clipped,
    fake_quantized,
    float_sum,
    plus,
    products,
    result_like,
    sigmoid,
    tanh,
    times,
    unit_of,
)
from ..arithmetic.result import SHORT_MULTIPLIER, TWO_ROUNDINGS, Computed, real
from ..arithmetic.sums import SUM_RULE
from ..call import LEFT_OUT, Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types, Validity

OP, GATES = "UNIDIRECTIONAL_SEQUENCE_LSTM", ("input", "forget", "cell", "output")
PEEPHOLES = tuple(f"cell_to_{gate}" for gate in GATES if gate != "cell")
NORMS = tuple(f"{gate}_norm" for gate in GATES)
OF_INPUT_GATE = ("input_to_input", "recurrent_to_input", "input_bias", "cell_to_input", "input_norm")
PROJECTION = ("projection", "projection_bias")
# In the file's order, each with its axes.
AXES: dict[str, tuple[str, ...]] = {
    **{f"input_to_{gate}": ("cells", "depth") for gate in GATES},
    **{f"recurrent_to_{gate}": ("cells", "units") for gate in GATES},
    **dict.fromkeys((*PEEPHOLES, *(f"{gate}_bias" for gate in GATES)), ("cells",)),
    "projection": ("units", "cells"),
    "projection_bias": ("units",),
    "output_state": ("batch", "units"),
    "cell_state": ("batch", "cells"),
    **dict.fromkeys(NORMS, ("cells",)),
}
NAMES = ("input", *AXES)

_GATE_STEP, _GATE_END = 2.0**-12, 8
_EPSILON = 1e-8
_ACTIVATIONS = (TANH, NONE, RELU, RELU6, RELU_N1_TO_1)

RULES = (
    Meaning(
        "lstm.result",
        "The input is [batch, time, depth], or [time, batch, depth] with time_major. At each step, a gate is x times "
        "its input weights [cells, depth], plus h times its recurrent weights [cells, units], plus its bias. The "
        "gates i, f and o pass through a sigmoid, and g through the activation. Then c = f c + i g, and "
        "h = o activation(c). The output has h for each step. The states are h [batch, units] and c [batch, cells].",
        {
            "lstm.steps": "There is more than one time step.",
            "lstm.time-major": "time_major is set.",
            "lstm.other-activation": "The activation is not TANH.",
            "lstm.other-activation.none": "It is NONE.",
        },
    ),
    STATE_RULE,
    BATCH_RULE,
    Meaning(
        "lstm.optional",
        "Without the input gate's weights, i is 1 - f. With peepholes, i and f also get their own times the old c, "
        "and o its own times the new c. With norms, a gate's sum over the cells is brought to a mean of 0 and a "
        "variance of 1, with an epsilon of 1e-8. It is then scaled by its norm, before the bias is added. With a "
        "projection [units, cells], h is multiplied by it, and gets its bias. The inputs may end before the norms.",
        {
            "lstm.coupled": "The input gate has no weights.",
            "lstm.peephole": "There are peepholes.",
            "lstm.norm": "There are norms.",
            "lstm.projection": "There is a projection.",
            "lstm.projection.wider": "It gives more units than there are cells.",
            "lstm.projection.zero-point": "The h that it reads has a zero point other than 0.",
            "lstm.projection.no-bias": "It has no bias.",
            "lstm.twenty-inputs": "The norms are cut off, rather than given as -1.",
        },
    ),
    Meaning(
        "lstm.clip",
        "A cell_clip above 0 clamps each new c to that magnitude, and a proj_clip each projected h. A quantized "
        "kernel may round a clip down to a step.",
        {"lstm.cell-clip": "cell_clip is above 0.", "lstm.projection.clip": "proj_clip is above 0."},
        only_values=True,
    ),
    Meaning(
        "lstm.types",
        "Beside float32 data, all weights but the norms may be int8. Beside int8 or int16 data, the weights are int8, "
        "the peepholes and c int16, and the biases int32, or int64 for int16. The scale of c is a power of two from "
        "2^-15 to 2^-9. The fifth intermediate has the scale of h before any projection. Each product is rescaled to "
        "steps of 2^-12, and it and each partial sum may saturate at 8. A sigmoid or a tanh may be off by 2^-11. The "
        "terms of c are rescaled apart. A runtime may refuse int16 data, which only TFLite Micro takes.",
        only_values=True,
    ),
    SUM_RULE,
    FUNCTION_RULE,
    *HYBRID_RULES,
    Validity(
        "lstm.complete",
        "There are 20 or 24 inputs. The input gate's weights and bias come together or not at all, and so do the "
        "peepholes and the norms of the gates that are there. A projection's bias needs the projection. Without a "
        "projection, there are as many units as cells.",
    ),
    Validity("lstm.not-negative", "Neither clip is negative."),
    *OPERAND_RULES,
    Gap(
        "lstm.odd",
        "The input has two axes, the recurrent weights are diagonal, a clip is not finite, the activation is "
        "SIGN_BIT, or an input gate without weights has a peephole or a norm. Or quantized data has norms, another "
        "activation than TANH, a clip of less than a step, or other scales than lstm.types gives. "
        "Few kernels have these, and they differ.",
    ),
)


def named(call: Call) -> dict[str, Operand]:
    return dict.fromkeys(NAMES, LEFT_OUT) | dict(zip(NAMES, call.operands, strict=False))


def sizes_of(call: Call) -> dict[str, int]:
    operands = named(call)
    *outer, depth = operands["input"].shape
    time, batch = outer if call.options["time_major"] else outer[::-1]
    cells, units = operands["input_to_output"].shape[0], operands["recurrent_to_output"].shape[1]
    return {"time": time, "batch": batch, "depth": depth, "cells": cells, "units": units}


def shapes_for(sizes: dict[str, int]) -> dict[str, Shape]:
    return {name: tuple(map(sizes.__getitem__, axes)) for name, axes in AXES.items()}


def dtypes_for(data: str, weights: str) -> dict[str, str]:
    biases = [name for name in AXES if name.endswith("bias")]
    if data == "float32":
        return dict.fromkeys(AXES, weights) | dict.fromkeys((*biases, *NORMS, "output_state", "cell_state"), data)
    wide = dict.fromkeys(biases, "int64" if data == "int16" else "int32")
    return (
        dict.fromkeys(AXES, "int8")
        | dict.fromkeys((*PEEPHOLES, *NORMS, "cell_state"), "int16")
        | wide
        | {"output_state": data}
    )


def _check_parts(call: Call, sizes: dict[str, int], notes: Notes) -> None:
    given = {name for name, x in named(call).items() if not x.absent}
    missing = set() if "input_to_input" in given else {*OF_INPUT_GATE}
    if given & missing & {"cell_to_input", "input_norm"}:
        notes.give_up("lstm.odd")
    for group in ({*OF_INPUT_GATE[:3]}, {*PEEPHOLES} - missing, {*NORMS} - missing):
        if given & group and group - given:
            notes.stop("lstm.complete", f"it has {min(given & group)}, but no {min(group - given)}")
    if "projection" not in given and ("projection_bias" in given or sizes["units"] != sizes["cells"]):
        notes.stop("lstm.complete", "it needs a projection")
    if len(call.operands) not in (20, 24):
        notes.invalid("lstm.complete", f"it has {len(call.operands)} inputs")
    notes.feature("lstm.coupled", missing)
    notes.feature("lstm.peephole", "cell_to_output" in given)
    notes.feature("lstm.norm", "output_norm" in given)
    notes.feature("lstm.twenty-inputs", len(call.operands) == 20)
    if "projection" in given:
        notes.feature("lstm.projection")
        notes.feature("lstm.projection.wider", sizes["units"] > sizes["cells"])
        notes.feature("lstm.projection.no-bias", "projection_bias" not in given)
        notes.feature("lstm.projection.clip", call.options["proj_clip"] > 0)


def _check_options(call: Call, notes: Notes) -> None:
    clips, activation = (
        (call.options["cell_clip"], call.options["proj_clip"]),
        call.options["fused_activation_function"],
    )
    if min(clips) < 0:
        notes.invalid("lstm.not-negative", f"a clip is {min(clips)}")
    elif not all(clip < inf for clip in clips) or activation not in _ACTIVATIONS:
        notes.unspecified("lstm.odd")
    notes.feature("lstm.cell-clip", clips[0] > 0)
    notes.feature("lstm.time-major", call.options["time_major"])
    notes.feature("lstm.other-activation", activation != TANH)
    notes.feature("lstm.other-activation.none", activation == NONE)


def _hidden_scale(call: Call) -> Quantization | None:
    """The quantization of h before any projection, for quantized data; None if `lstm.odd` applies."""
    operands, inner = named(call), call.intermediates
    x, state, quant = operands["input"], operands["output_state"], inner[4].quantization if len(inner) == 5 else None
    fraction, exponent = frexp(scale_of(operands["cell_state"]))
    is_usual = call.options["fused_activation_function"] == TANH and operands["output_norm"].absent
    is_usual &= fraction == 0.5 and -15 <= exponent - 1 <= -9 and call.quantization_after(x) == state.quantization
    is_usual &= not operands["projection"].absent or quant == state.quantization
    clips = ((call.options["cell_clip"], operands["cell_state"]), (call.options["proj_clip"], state))
    is_usual &= not any(0 < clip < scale_of(like) for clip, like in clips)
    return quant if is_usual and quant and quant.is_per_tensor and is_valid_quantization(quant, x.dtype) else None


class _Cell:
    """The arithmetic of one call."""

    def __init__(self, call: Call, hidden: Quantization | None) -> None:
        self.options, self.operands, self.data, self.hidden = call.options, named(call), call.operands[0], hidden

    def step(self, x: Estimate, h: Estimate, c: Estimate) -> tuple[Estimate, Estimate]:
        forget = sigmoid(self.gate("forget", x, h, c), self.data)
        if self.operands["input_to_input"].absent:
            input_gate = through(lambda part: 1 - part, forget).widened(relative_error(1))
        else:
            input_gate = sigmoid(self.gate("input", x, h, c), self.data)
        terms, state = (
            (times(forget, c), times(input_gate, self.activated(self.gate("cell", x, h, c)))),
            self.operands["cell_state"],
        )
        if self.hidden and (quant := state.quantization):
            c = plus(*(fake_quantized(term, quant, "int16") for term in terms))
            c = clipped(c, TYPES["int16"].min * quant.scale, TYPES["int16"].max * quant.scale)
        else:
            c = float_sum(*terms)
        c = self.clipped(c, "cell_clip", state)
        return self.projected(times(sigmoid(self.gate("output", x, h, c), self.data), self.activated(c))), c

    def activated(self, x: Estimate) -> Estimate:
        activation = self.options["fused_activation_function"]
        return tanh(x, self.data) if activation == TANH else activated(x, activation)

    def clipped(self, x: Estimate, option: str, like: Operand) -> Estimate:
        if not (clip := float(np.float32(self.options[option]))):
            return x
        ends = [clip] if like.is_float else [max(clip - scale_of(like), 0), clip + scale_of(like) / 2]
        return hull(np.clip(x.value, -clip, clip), [np.clip(part, -end, end) for part in x[1:] for end in ends])

    def gate(self, name: str, x: Estimate, h: Estimate, c: Estimate) -> Estimate:
        """A gate's value before its sigmoid or activation."""
        keys = f"input_to_{name}", f"recurrent_to_{name}", f"{name}_bias", f"cell_to_{name}", f"{name}_norm"
        weights, recurrent, bias, peephole, norm = (self.operands.get(key, LEFT_OUT) for key in keys)
        peephole_terms = [] if peephole.absent else [times(real(peephole), c)]
        if self.hidden:
            unit, of_state = unit_of(self.data, weights), unit_of(self.operands["output_state"], recurrent)
            terms = (
                products(self.data, [(x, weights)], bias_in(bias, unit), unit),
                products(self.data, [(h, recurrent)], None, of_state),
            )
            return reduce(lambda a, b: _saturated(plus(a, b)), map(_in_gate_steps, (*terms, *peephole_terms)))
        addends = [*(each.rounded(2) for each in peephole_terms), *([real(bias)] if norm.absent else [])]
        total = products(
            self.data, [(x, weights), (h, recurrent)], _any_order(addends, x.value.shape[-1] + h.value.shape[-1])
        )
        return total if norm.absent else float_sum(times(_normalized(total), real(norm)), real(bias), 4)

    def projected(self, h: Estimate) -> Estimate:
        weights, bias, state = (self.operands[name] for name in (*PROJECTION, "output_state"))
        h = fake_quantized(h, self.hidden, self.data.dtype) if self.hidden else h.rounded(1)
        if weights.absent:
            return h
        unit = scale_of(weights) * (self.hidden.scale if self.hidden else 1)
        h = products(self.data, [(h, weights)], bias_in(bias, unit), unit)
        h = fake_quantized(h, state.quantization, state.dtype) if self.hidden and state.quantization else h
        return self.clipped(h, "proj_clip", state)


def _any_order(addends: list[Estimate], products: int) -> Estimate | None:
    """The addends as one, for a sum of so many products. Two may cancel only after one was added to the products."""
    return float_sum(addends[0], addends[1], products + 2) if len(addends) == 2 else next(iter(addends), None)


def _in_gate_steps(x: Estimate) -> Estimate:
    return _saturated(x.widened(TWO_ROUNDINGS * _GATE_STEP + SHORT_MULTIPLIER * x.finite_magnitude))


def _saturated(x: Estimate) -> Estimate:
    """The interval of a gate's term, which a kernel may or may not saturate."""
    return Estimate(x.value, np.minimum(x.low, _GATE_END - _GATE_STEP), np.maximum(x.high, -_GATE_END))


def _normalized(x: Estimate) -> Estimate:
    """The variance may be the mean square less the squared mean."""
    count = x.value.shape[-1]
    mean = x.mapped(lambda part: part.mean(-1, keepdims=True))
    centred = combined(np.subtract, x, mean).widened(relative_error(count + 2) * x.magnitude.max(-1, keepdims=True))
    variance = through(np.square, centred, 0).mapped(lambda part: part.mean(-1, keepdims=True) + _EPSILON)
    variance = variance.widened(relative_error(3 * count + 6) * np.square(x.magnitude).mean(-1, keepdims=True))
    is_defined = (variance.low > 0) & (np.square(2 * x.magnitude).sum(-1, keepdims=True) < precision().largest)
    return times(centred, approximated(lambda part: part**-0.5, variance.undefined_where(~is_defined)))


def outputs(call: Call, notes: Notes) -> list[Computed]:
    operands = named(call)
    x, h, c = operands["input"], operands["output_state"], operands["cell_state"]
    if x.rank == 2 or call.options["diagonal_recurrent_tensors"] or operands["recurrent_to_output"].rank == 1:
        notes.give_up("lstm.odd")
    if (ranks := (x.rank, operands["input_to_output"].rank, operands["recurrent_to_output"].rank)) != (3, 2, 2):
        notes.stop("recurrent.shapes", f"the input and the output gate's weights have the ranks {list(ranks)}")
    sizes, is_hybrid = sizes_of(call), x.is_float and not operands["input_to_output"].is_float
    _check_parts(call, sizes, notes)
    _check_options(call, notes)
    check_shapes(operands, shapes_for(sizes), notes)
    check_dtypes(operands, dtypes_for(x.dtype, "int8" if is_hybrid else "float32"), notes)
    hidden = None if x.is_float else _hidden_scale(call)
    if not (x.is_float or hidden):
        notes.unspecified("lstm.odd")
    notes.feature("lstm.projection.zero-point", hidden and hidden.zero_point and not operands["projection"].absent)
    notes.feature("weights.hybrid", is_hybrid)
    notes.feature("weights.hybrid.asymmetric", is_hybrid and call.options["asymmetric_quantize_inputs"])
    notes.feature("lstm.steps", sizes["time"] > 1)
    notes.feature("recurrent.batch", sizes["batch"] > 1)
    notes.feature("recurrent.units", sizes["units"] > 1)
    axis = 0 if call.options["time_major"] else 1

    @cache
    def states() -> list[tuple[Estimate, Estimate]]:
        found, cell, rows = [(real(h), real(c))], _Cell(call, hidden), real(x)
        for time in range(sizes["time"]):
            found.append(cell.step(rows.mapped(lambda part: part.take(time, axis)), *found[-1]))  # noqa: B023
        return found[1:]

    notes.written[NAMES.index("output_state")] = result_like(call, h, h.shape, lambda: states()[-1][0])
    notes.written[NAMES.index("cell_state")] = result_like(call, c, c.shape, lambda: states()[-1][1])
    shape = (*x.shape[:2], sizes["units"])
    output = result_like(call, h, shape, lambda: joined(np.stack, [each for each, _ in states()], axis))
    output.unit = scale_of(h)
    return [output]


def _may_refuse(call: Call) -> str:
    return "the data is int16, which TFLite does not define" if call.operands[0].dtype == "int16" else ""


def _input(name: str) -> Input:
    role = "bias" if name.endswith("bias") else "state" if name.endswith("state") else "weights"
    is_optional = name in (*OF_INPUT_GATE, *PEEPHOLES, *PROJECTION, *NORMS)
    return Input(name, role, arity="optional" if is_optional else "one")  # type: ignore[arg-type]


SPECS = [
    Spec(
        OP,
        inputs=(Input("input"), *map(_input, AXES)),
        options={
            "fused_activation_function": NONE,
            "cell_clip": 0.0,
            "proj_clip": 0.0,
            "time_major": False,
            "asymmetric_quantize_inputs": False,
            "diagonal_recurrent_tensors": False,
        },
        outputs=outputs,
        rules=RULES,
        ranks=range(3, 4),
        family="recurrent",
        never=(*NEVER, "output.saturated"),
        types=Types(("float32",), ("int8", "int16")),
        incidental=("recurrent.units",),
        implies={"lstm.projection.zero-point": ("quantized",)},
        may_refuse=_may_refuse,
        examples=(
            Example(
                "With gates of one half and no activation, c halves at each step",
                [[[8], [0], [0]]],
                *([[0]], [[0]], [[1]], [[0]]),
                *[[[0]]] * 4,
                *[None] * 3,
                *[[0]] * 4,
                *[None] * 2,
                *[[[0]]] * 2,
            ),
        ),
    )
]
