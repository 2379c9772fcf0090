"""A bound that admits a grossly wrong value tests nothing, so few drawn elements may have one."""

from collections import Counter

import numpy as np
import pytest

from opsieve.model.dtypes import DTYPES, type_of
from opsieve.oracle.registry import GROUPS, SPECS
from opsieve.oracle.vocabulary import ARITHMETIC_RULES
from opsieve.strategies.registry import RECIPES
from support.drafts import fixed

# The rule that says why more elements are open, by operator and type.
EXCUSED = {
    "ADD_N": {"int32": "result.real"},  # overflow
    "BATCH_MATMUL": {"float16": "result.float16"},
    "CAST": dict.fromkeys(DTYPES, "cast.result"),  # out of the output's range
    "CONV_2D": {"float16": "result.infinite"},
    "DEPTHWISE_CONV_2D": {"float32": "result.infinite"},
    "DEQUANTIZE": {"float16": "result.real"},  # NaN
    "LESS_EQUAL": {"float16": "result.real"},  # NaN
    "LOG": {"quantized int16": "function.table"},
    "MEAN": {"int64": "result.real"},  # overflow
    "MUL": {"int16": "result.real"},  # overflow
    "NOT_EQUAL": {"quantized uint8": "compare.exact"},
    "POW": {"int32": "pow.result"},  # overflow, or a negative exponent
    "REDUCE_PROD": {"quantized uint8": "reduce-prod.result"},
    "RESIZE_BILINEAR": {"quantized int8": "bilinear.result"},
    "RESIZE_NEAREST_NEIGHBOR": {"float32": "nearest.result"},
    "RSQRT": {"quantized int16": "function.table"},
    "SOFTMAX": {"float32": "row.last-axis"},
    "TRANSPOSE_CONV": {"float16": "result.infinite"},
}


def is_loose(bounds, expected, zero_point):
    """Wider than a rounding, and than a quarter of the output's largest magnitude."""
    type = type_of(expected.dtype)
    if type.kind == "bool":
        return bounds.low != bounds.high
    with np.errstate(invalid="ignore"):
        low, high, values = (each.astype(np.float64) for each in (bounds.low, bounds.high, expected))
    size = abs(values[np.isfinite(values)] - zero_point).max(initial=0)
    width = high.clip(type.min, type.max) - low.clip(type.min, type.max)
    return width > max(size / 4, 2**-10 if type.kind == "float" else 4)


def loose_shares(op):
    loose, total = Counter(), Counter()
    for draft in fixed(op, "valid", RECIPES[op].default_cases):
        verdict, output = draft.verdict, draft.assembled.graph.tensors[draft.assembled.graph.outputs[0]]
        data, bounds = draft.calls[0].operands[SPECS[op].data_index], draft.call_verdicts[0].bounds()[0]
        kind = f"{'quantized ' * ('quantized' in verdict.features)}{data.dtype}"
        zero_point = output.quantization.zero_point if output.quantization else 0
        loose[kind] += np.count_nonzero(is_loose(bounds, draft.call_verdicts[0].values()[0], zero_point))
        total[kind] += bounds.low.size
    return {kind: loose[kind] / total[kind] for kind in +total}


@pytest.mark.parametrize("op", [*GROUPS["arithmetic"], *GROUPS["recurrent"]])
def test_under_two_percent_of_the_elements_admit_a_gross_error_or_a_rule_says_why(op):
    excused, rules = EXCUSED.get(op, {}), {rule.name for rule in (*SPECS[op].rules, *ARITHMETIC_RULES)}
    shares = loose_shares(op)
    assert {kind for kind, share in shares.items() if share >= 0.02} <= excused.keys(), shares
    assert set(excused.values()) <= rules and max(shares.values()) < 0.5
