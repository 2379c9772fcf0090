"""A sample of a large layer is what the oracle would give for those outputs of the whole layer."""

import numpy as np
import pytest

from opsieve.conformance.audit.samples import samples_of
from opsieve.conformance.execute.comparison import difference
from opsieve.oracle.call import Call, Operand
from opsieve.oracle.call_verdict import examine
from opsieve.oracle.registry import SPECS
from opsieve.strategies.lists import Selection, fixed_case


def assert_samples_agree(call):
    (whole,) = examine(call).values()
    samples = samples_of(call, whole.shape)
    is_hybrid = call.operands[0].is_float and any(x.quantization for x in call.operands[1:2])
    assert bool(samples) != (is_hybrid and "CONV" in call.op)
    for sample in samples:
        picked = sample.pick(whole)
        assert picked.shape == sample.expected.shape
        assert not difference([sample.expected], [picked], bounds=[sample.bounds])


@pytest.mark.parametrize(
    "op", ["CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "FULLY_CONNECTED", "MUL", "QUANTIZE", "DEQUANTIZE"]
)
def test_on_drawn_calls(op):
    drafts = (fixed_case(op, "valid", number, Selection()) for number in range(0, 180, 3))
    calls = [draft.call_verdicts[0].call for draft in drafts if "output.empty" not in draft.features]
    assert calls
    for call in calls:
        assert_samples_agree(call)


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize(("height", "stride", "dilation"), [(60, 1, 1), (61, 2, 1), (62, 3, 2), (64, 5, 1)])
def test_on_tall_images(padding, height, stride, dilation):
    random = np.random.default_rng(0)
    image, filter = (Operand(np.float32(random.normal(size=shape))) for shape in ((2, height, 3, 2), (2, 4, 2, 2)))
    options = {"padding": padding, "stride_h": stride, "stride_w": 1, "dilation_h_factor": dilation}
    assert_samples_agree(Call("CONV_2D", (image, filter), SPECS["CONV_2D"].options | options))
