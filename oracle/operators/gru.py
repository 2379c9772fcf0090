"""Circle's GRU."""

import numpy as np

from ..arithmetic.activation import ACTIVATION, NONE
from ..arithmetic.elementwise import FUNCTION_RULE
from ..arithmetic.estimate import Estimate, combined, relative_error
from ..arithmetic.recurrent import (
    NEVER,
    OPERAND_RULES,
    TANH,
    bias_in,
    check_dtypes,
    check_shapes,
    float_sum,
    plus,
    products,
    result_like,
    sigmoid,
    tanh,
    times,
)
from ..arithmetic.result import Computed, real
from ..arithmetic.sums import SUM_RULE
from ..call import Call, Operand
from ..notes import Notes
from ..spec import Example, Gap, Input, Meaning, Spec, Types

INPUTS = (
    Input("input"),
    Input("input_weights", "weights"),
    Input("input_bias", "bias", arity="optional"),
    Input("recurrent_weights", "weights"),
    Input("recurrent_bias", "bias", arity="optional"),
    Input("initial", "weights"),
)
RULES = (
    Meaning(
        "gru.result",
        "The input is [time, 1, depth], and h starts as initial [1, units] in every invocation. At each step, a is x "
        "times the input weights [3 units, depth] plus their bias, and b is h times the recurrent weights "
        "[3 units, units] plus theirs. Each is cut in three: z = sigmoid(a1 + b1), r = sigmoid(a2 + b2), and "
        "n = tanh(a3 + r b3). Then h = z h + (1 - z) n. The output [1, 1, units] is the last h.",
        {
            "gru.steps": "There is more than one time step.",
            "gru.units": "There is more than one unit.",
            "gru.no-bias": "A bias is left out.",
        },
    ),
    SUM_RULE,
    FUNCTION_RULE,
    *OPERAND_RULES,
    Gap(
        "gru.odd",
        "The input's second axis is not 1, return_sequences is set, or the activation is neither NONE nor TANH. "
        "onert-micro's is the only kernel, and it reads no option.",
    ),
)


def _step(data: Operand, a: Estimate, b: Estimate, h: Estimate) -> Estimate:
    (a1, a2, a3), (b1, b2, b3) = (
        [Estimate(*third) for third in zip(*(np.split(p, 3, -1) for p in each), strict=True)] for each in (a, b)
    )
    update, reset = sigmoid(float_sum(a1, b1), data), sigmoid(float_sum(a2, b2), data)
    new = tanh(float_sum(a3, times(reset, b3)), data)
    mixed = plus(new, times(update, combined(np.subtract, h, new)))
    return mixed.widened(relative_error(4) * (new.magnitude + h.magnitude))


def outputs(call: Call, notes: Notes) -> list[Computed]:
    x, weights, bias, recurrent, recurrent_bias, initial = call.operands
    if (x.rank, initial.rank) != (3, 2):
        notes.stop("recurrent.shapes", f"the input has rank {x.rank}, and initial has rank {initial.rank}")
    if (
        x.shape[1] != 1
        or call.options["return_sequences"]
        or call.options["fused_activation_function"] not in (NONE, TANH)
    ):
        notes.give_up("gru.odd")
    units, names = initial.shape[1], [entry.name for entry in INPUTS]
    expected = x.shape, (3 * units, x.shape[2]), (3 * units,), (3 * units, units), (3 * units,), (1, units)
    operands = dict(zip(names, call.operands, strict=True))
    check_shapes(operands, dict(zip(names, expected, strict=True)), notes)
    check_dtypes(operands, dict.fromkeys(names, "float32"), notes)
    notes.feature("gru.steps", x.shape[0] > 1)
    notes.feature("gru.units", units > 1)
    notes.feature("gru.no-bias", bias.absent or recurrent_bias.absent)

    def compute() -> Estimate:
        h, inputs = real(initial), products(x, [(real(x), weights)], bias_in(bias, 1))
        for a in zip(*inputs, strict=True):
            h = _step(x, Estimate(*a), products(x, [(h, recurrent)], bias_in(recurrent_bias, 1)), h)
        return h.mapped(lambda part: part[None])

    return [result_like(call, x, (1, 1, units), compute)]


SPECS = [
    Spec(
        "GRU",
        inputs=INPUTS,
        options=ACTIVATION | {"return_sequences": False, "time_major": False},
        outputs=outputs,
        rules=RULES,
        ranks=range(3, 4),
        family="recurrent",
        never=NEVER,
        types=Types(("float32",), ()),
        incidental=("gru.units",),
        examples=(
            Example("Without weights, h halves at each step", [[[1]], [[1]]], [[0]] * 3, None, [[0]] * 3, None, [[8]]),
        ),
    )
]
