"""Valid models that TFLite's operator definitions do not provide for: a refusal passes, a wrong answer does not."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from opsieve.model import Case, Graph, Operator, Quantization, Tensor
from opsieve.oracle import judge
from opsieve.testing import assert_conforms
from support.commands import opsieve, search

pytestmark = pytest.mark.usefixtures("inline")

BACKEND = """
import numpy as np
from opsieve import oracle
from opsieve.model import read

def is_wide(model):
    graph = read(model)
    return any(graph.tensors[op.inputs[1]].dtype == "int64" for op in graph.operators)

def refuses(model, inputs):
    assert not is_wide(model)
    return oracle.run(model, inputs)

def errs(model, inputs):
    return [np.zeros_like(y) if is_wide(model) else y for y in oracle.run(model, inputs)]

def refuses_all(model, inputs):
    raise ValueError("no")
"""


def check(function, op):
    Path("wide.py").write_text(BACKEND)
    return opsieve(*search(f"py:wide.py:{function}", op=op, cases=100))


def transpose(dtype="float32", quantization=None, perm="int32"):
    x = Tensor(dtype, (2,), quantization)
    graph = Graph((x, Tensor.constant(np.zeros(1, perm)), x), (Operator("TRANSPOSE", (0, 1), (2,)),), (0,), (2,))
    return Case(graph, ((np.ones(2, dtype),),))


def refuse(model, inputs):
    raise ValueError("no")


@pytest.mark.parametrize("case", [transpose(perm="int64"), transpose("int16", Quantization.per_tensor(1, 3))])
def test_a_refusal_passes(case):
    assert (judge(case).status, judge(case).convertible) == ("valid", False)
    assert_conforms(refuse, case)
    with pytest.raises(AssertionError, match="wrong-value"):
        assert_conforms(lambda model, inputs: [inputs[0] * 2], case)


def test_a_type_that_no_converter_writes_is_marked_but_not_excused():
    assert judge(transpose()).convertible
    assert not judge(transpose("float64")).convertible
    with pytest.raises(AssertionError, match="refused"):
        assert_conforms(refuse, transpose("float64"))


def test_a_form_that_no_converter_writes_is_marked():
    case = transpose()
    unused = replace(case, graph=case.graph._replace(tensors=case.graph.tensors * 2))
    assert (judge(unused).convertible, judge(unused).beyond_tflite) == (False, "")


def test_a_search_excuses_only_the_refusals_beyond_tflite():
    assert check("refuses", "TRANSPOSE").code == 0
    (finding,) = check("refuses", "PAD").findings
    assert (finding["trigger"], finding["convertible"]) == (["index.int64"], True)
    (finding,) = check("errs", "TRANSPOSE").findings
    assert (finding["trigger"], finding["convertible"]) == (["index.int64"], False)


def test_excused_refusals_alone_do_not_pass_a_backend():
    Path("opsieve-profile.toml").write_text('[[known]]\nop = "TRANSPOSE"\ntrigger = []\nkinds = ["refused"]')
    ran = check("refuses_all", "TRANSPOSE")
    assert (ran.code, "passed no valid case" in ran.text) == (2, True)
