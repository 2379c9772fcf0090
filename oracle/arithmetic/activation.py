"""Fused activations."""

import numpy as np

from ..call import Call
from ..notes import Notes
from ..spec import Gap, Meaning
from .estimate import Estimate

NONE, RELU, RELU_N1_TO_1, RELU6 = range(4)
ACTIVATION = {"fused_activation_function": NONE}

# The feature and the range of each.
_CLAMPS = {
    RELU: ("activation.relu", 0, None),
    RELU_N1_TO_1: ("activation.relu-n1-to-1", -1, 1),
    RELU6: ("activation.relu6", 0, 6),
}

ACTIVATION_RULES = (
    Meaning(
        "activation.clamp",
        "A fused activation clamps the real result: RELU to [0, inf), RELU_N1_TO_1 to [-1, 1], and RELU6 to [0, 6]. "
        "A quantized kernel divides each end by the scale in float32, with up to two roundings, and takes the nearest "
        "step. So an end that lies that close to a half may go either way. An end that lies 2^31 steps away may be "
        "refused.",
        {
            "activation": "There is a fused activation.",
            "activation.relu": "It is RELU.",
            "activation.relu-n1-to-1": "It is RELU_N1_TO_1.",
            "activation.relu6": "It is RELU6.",
        },
        only_values=True,
    ),
    Gap(
        "activation.other",
        "A fused TANH or SIGN_BIT, or a number that the schema does not name. LiteRT ignores it, and XNNPACK declines.",
    ),
)


def note_activation(call: Call, notes: Notes) -> None:
    activation = call.options["fused_activation_function"]
    if activation in _CLAMPS:
        notes.features += "activation", _CLAMPS[activation][0]
    elif activation != NONE:
        notes.unspecified("activation.other")


def has_far_end(call: Call) -> bool:
    """TFLite keeps the ends in 32 bits, and refuses those that do not fit."""
    clamp, quant = _CLAMPS.get(call.options.get("fused_activation_function", NONE)), call.output_quantization
    return bool(clamp and quant and (clamp[2] or 0) >= quant.scale * 2**31)


def activated(result: Estimate, activation: int) -> Estimate:
    if activation not in _CLAMPS:
        return result
    _, low, high = _CLAMPS[activation]
    undefined = np.asarray(result.low != result.low)  # clamping Python's numbers would lose a NaN
    return result.mapped(lambda part: np.clip(part, low, high)).undefined_where(undefined)
