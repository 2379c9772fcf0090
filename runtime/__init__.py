"""A small interpreter for TFLite and Circle models, built as a device runtime is.

`interpreter` runs the phases in order, and `kernels/` has the operators. A bad model or input raises a `ModelError`
before the arena is allocated. Only the size limit of an operator that computes is checked when it runs.

float16 is computed in float32 and rounded once. Quantized data is computed in integers. A hybrid kernel quantizes each
row or image of its data to int8; weights in blocks are dequantized instead.

Where the specification leaves a case open, the runtime chooses:

- STRIDED_SLICE ignores `begin_mask` on an axis that shrinks, as TensorFlow does. With `offset`, the stop is the
  normalised begin plus `end`, and is then wrapped, clamped and masked.
- PAD may have a third input, and PADV2 may lack it. The fill is that input, or else the zero point.
- It refuses CONCATENATION with a fused activation, and unequal quantization where data is only moved or picked.
  Only CONCATENATION requantizes, and only uint8.
- The shapes of DEPTHWISE_CONV_2D decide, not its `depth_multiplier`.
- int8, int4 and int2 weights go with float32, int8 or int16 data, but BATCH_MATMUL takes no packed weights.
- float16 goes wherever float32 does, except in RANGE.
- An LSTM's state starts again when its input is resized, as in LiteRT.
- Most other gaps in the rules of arithmetic are refused.
"""

from .checking import MemoryFault
from .interpreter import Interpreter, gradients, run
from .planner import Placement, Plan

__all__ = ["Interpreter", "MemoryFault", "Placement", "Plan", "gradients", "run"]
