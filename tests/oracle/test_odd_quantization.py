"""No operator computes with scales before it has checked them."""

import pytest

from opsieve.model import Case, Graph, Operator, Quantization, Tensor
from opsieve.oracle import judge
from opsieve.oracle.registry import GROUPS, SPECS
from opsieve.oracle.survey import survey
from opsieve.strategies.lists import Selection, fixed_case

ZERO_SCALE, TOO_MANY_SCALES = Quantization((0.0,), (0,)), Quantization((0.5,) * 1001, (0,) * 1001)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("op", [op for op in GROUPS["arithmetic"] if "int8" in SPECS[op].types.quantized])
def test_data_with_unusable_scales_is_not_valid(op):
    drafts = (fixed_case(op, "valid", number, Selection()) for number in range(0, 100, 2))
    case = next(draft.case for draft in drafts if "quantized" in draft.features)
    tensors, data = list(case.graph.tensors), case.graph.operators[-1].inputs[SPECS[op].data_index]
    for quantization in (ZERO_SCALE, TOO_MANY_SCALES):
        tensors[data] = tensors[data]._replace(quantization=quantization)
        graph = case.graph._replace(tensors=tuple(tensors))
        assert judge(Case(graph, case.feeds)).status != "valid"
        assert [*survey(graph)][-1].status != "valid"


def test_a_survey_does_not_read_the_rows_of_an_l2_normalization():
    x, y = (Tensor("int8", (4096, 4096), Quantization.per_tensor(scale, 0)) for scale in (1, 1 / 128))
    graph = Graph((x, y), (Operator("L2_NORMALIZATION", (0,), (1,)),), (0,), (1,))
    assert next(survey(graph)).status == "valid"
