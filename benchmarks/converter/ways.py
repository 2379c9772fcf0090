"""The ways of quantizing, and which of them the converter has for each operator."""

from typing import NamedTuple

from opsieve.oracle.registry import SPECS


class Way(NamedTuple):
    name: str
    dtype: str = ""  # of the quantized data
    per_channel: bool = False
    bias: str = "int32"
    edges: str = "float32"  # the type of the model's inputs and outputs
    weights: str = ""  # their type, if only they are quantized


PLAIN = Way("plain")
SAME_SCALES = Way("int8", "int8", edges="int8")  # of data movement, whose file gets the case's own scales
_16X8 = Way("16x8", "int16", bias="int64")
_ANY = (Way("int8", "int8"), _16X8, Way("uint8", "uint8"))
_WITH_WEIGHTS = (
    Way("int8 per channel", "int8", per_channel=True),
    Way("16x8 per channel", "int16", per_channel=True, bias="int64"),
    Way("16x8, int32 bias", "int16"),
    Way("16x8 per channel, int32 bias", "int16", per_channel=True),
)
_REQUANTIZING = Way("int8, uint8 edges", "int8", edges="uint8")
_FLOAT16 = Way("float16 weights", weights="float16")
_HYBRID = (Way("dynamic range", weights="int8"), Way("dynamic range per channel", per_channel=True, weights="int8"))

# The converter refuses these, or writes other operators, or leaves the operator in float32.
UNWRITTEN = {
    "plain": "EMBEDDING_LOOKUP L2_POOL_2D",
    "int8": "ELU EMBEDDING_LOOKUP NOT_EQUAL",
    "uint8": "NOT_EQUAL PRELU",
    "16x8": "DEPTHWISE_CONV_2D DEPTH_TO_SPACE DIV DYNAMIC_UPDATE_SLICE EQUAL NOT_EQUAL SELECT_V2 SPACE_TO_DEPTH",
    "16x8, int32 bias": "DEPTHWISE_CONV_2D",
}


def ways_of(op: str) -> list[Way]:
    """The ways of quantizing `op` that the oracle specifies."""
    spec = SPECS[op]
    if not spec.types:
        return [PLAIN, _16X8]
    has_weights = any(entry.role == "weights" for entry in spec.inputs)
    ways = [*_ANY, *(_WITH_WEIGHTS if has_weights else ()), *([_REQUANTIZING] if op == "QUANTIZE" else ())]
    ways = [way for way in ways if way.dtype in spec.types.quantized]
    ways += [*_HYBRID, _FLOAT16] if spec.schemes else []
    return ways if op in ("QUANTIZE", "DEQUANTIZE") else [PLAIN, *ways]


def is_written(op: str, way: Way) -> bool:
    return op not in UNWRITTEN.get(way.name, "").split()
