"""The versions of operators on int16, where the converter and TFLite's table differ."""

import numpy as np
import pytest

from opsieve.model import Case, Graph, Operator, Quantization, Tensor
from opsieve.model.versions import operator_version, table_version
from opsieve.oracle import judge

SCALE = Quantization.per_tensor(1, 0)
X, WEIGHTS = Tensor("int16", (1, 1, 1, 1), SCALE), Tensor("int8", (1, 1, 1, 1), SCALE)
PLAIN, FLOAT = Tensor("int16", (1,)), Tensor("float32", (1,))


def graph_of(name, inputs, output, version=None, **options):
    fed = tuple(range(len(inputs)))
    return Graph((*inputs, output), (Operator(name, fed, (len(fed),), options, version),), fed, (len(fed),))


@pytest.mark.parametrize(
    ("graph", "converters", "tables"),
    [
        (graph_of("CONV_2D", [X, WEIGHTS], X, quantized_bias_type=4), 3, 8),
        (graph_of("CONV_2D", [X, WEIGHTS], X), 3, 1),
        (graph_of("FULLY_CONNECTED", [X, WEIGHTS, PLAIN], X, quantized_bias_type=4), 4, 11),
        (graph_of("FULLY_CONNECTED", [X, WEIGHTS, PLAIN], X, keep_num_dims=True), 5, 5),
        (graph_of("TRANSPOSE_CONV", [Tensor("int32", (4,)), WEIGHTS, X], X, quantized_bias_type=4), 3, 2),
        (graph_of("MUL", [X, X], X), 2, 4),
        (graph_of("MUL", [PLAIN, PLAIN], PLAIN), 4, 7),
        (graph_of("QUANTIZE", [FLOAT], X), 1, 2),
        (graph_of("DEQUANTIZE", [X], FLOAT), 2, 3),
        (graph_of("EQUAL", [X, X], Tensor("bool", X.shape)), 5, 5),
    ],
)
def test_int16_versions(graph, converters, tables):
    (operator,) = graph.operators
    assert (operator_version(operator, graph), table_version(operator, graph)) == (converters, tables)


@pytest.mark.parametrize(("indices", "version"), [("int32", 1), ("int16", 3)])
def test_the_version_of_top_k_follows_the_type_of_its_indices(indices, version):
    tensors = FLOAT, Tensor("int32", ()), FLOAT, Tensor(indices, (1,))
    operator = Operator("TOPK_V2", (0, 1), (2, 3))
    assert operator_version(operator, Graph(tensors, (operator,), (0, 1), (2, 3))) == version


@pytest.mark.parametrize(
    ("version", "forms"), [(1, {"version.lower"}), (2, set()), (3, {"version.int16"}), (4, {"version.higher"})]
)
def test_only_a_version_above_both_may_be_refused(version, forms):
    verdict = judge(Case(graph_of("RELU", [X], X, version), ((np.ones(X.shape, np.int16),),)))
    assert {name for name in verdict.features if name.startswith("version.")} == forms
    assert bool(verdict.beyond_tflite) == (version == 4)
