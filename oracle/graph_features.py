"""The features of a whole case: those of its call, or how its calls are connected; and how it is invoked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ..model import Case, Graph, Operator
from ..model.graph import ABSENT
from .call_verdict import CallVerdict
from .forms import graph_forms, operator_forms, reads_as
from .registry import SPECS
from .spec import Meaning

_PADS = {"PAD", "PADV2", "MIRROR_PAD"}
_SLICES = {"SLICE", "STRIDED_SLICE"}
_RESHAPES = {"RESHAPE", "SQUEEZE", "EXPAND_DIMS"}
_CONVOLUTIONS = {"CONV_2D", "DEPTHWISE_CONV_2D"}
_WINDOWS = {*_CONVOLUTIONS, "AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"}
_PRODUCTS = {*_CONVOLUTIONS, "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL", "MUL"}
_ACTIVATIONS = {"RELU", "RELU6", "LEAKY_RELU", "PRELU", "HARD_SWISH", "LOGISTIC", "TANH"}

# The pairs that optimisers fuse or cancel: the first operators, the second ones, and a description.
PAIRS: dict[str, tuple[set[str], set[str], str]] = {
    "chain.pad-then-slice": (_PADS, _SLICES, "A padded tensor is sliced."),
    "chain.slice-then-pad": (_SLICES, {"PAD", "PADV2"}, "A slice is padded."),
    "chain.batch-and-back": ({"SPACE_TO_BATCH_ND"}, {"BATCH_TO_SPACE_ND"}, "Blocks go into the batch and back."),
    "chain.pad-twice": (_PADS, _PADS, "A padded tensor is padded again."),
    "chain.slice-twice": (_SLICES, _SLICES, "A slice is sliced again."),
    "chain.split-then-join": ({"UNPACK", "SPLIT", "SPLIT_V"}, {"PACK", "CONCATENATION"}, "Parts are joined again."),
    "chain.join-then-split": ({"PACK", "CONCATENATION"}, {"UNPACK", "SPLIT", "SPLIT_V"}, "A join is taken apart."),
    "chain.transpose-twice": ({"TRANSPOSE"}, {"TRANSPOSE"}, "A transposed tensor is transposed again."),
    "chain.reshape-twice": (_RESHAPES, _RESHAPES, "A reshaped tensor is reshaped again."),
    "chain.pad-then-window": ({"PAD", "PADV2"}, _WINDOWS, "A padded image is convolved or pooled."),
    "chain.transpose-then-matmul": ({"TRANSPOSE"}, {"BATCH_MATMUL"}, "A transposed tensor is multiplied."),
    "chain.batch-then-conv": ({"SPACE_TO_BATCH_ND"}, _CONVOLUTIONS, "Blocks in the batch are convolved."),
    "chain.conv-then-space": (_CONVOLUTIONS, {"BATCH_TO_SPACE_ND"}, "A convolution's batch goes back into blocks."),
    "chain.product-then-bias": (_PRODUCTS, {"ADD", "SUB", "MUL"}, "A product is shifted or scaled."),
    "chain.product-then-activation": ({*_PRODUCTS, "ADD"}, _ACTIVATIONS, "A product or a sum is activated."),
    "chain.dequantize-then-product": ({"DEQUANTIZE"}, _PRODUCTS - {"MUL"}, "A dequantized tensor is multiplied."),
    "chain.shape-then-reshape": ({"SHAPE"}, {"RESHAPE"}, "RESHAPE reads what SHAPE gave."),
}

CHAIN_RULE = Meaning(
    "graph.compose",
    "A graph gives what its operators give one after another, however they are fused, cancelled or planned.",
    {
        "chain.initializer-shared": "Two CALL_ONCE operators call one subgraph.",
        "chain.fan-out": "A data tensor is read more than once.",
        "chain.exposed": "A result that an operator reads is also a graph output.",
        "chain.residual": "An ADD reads a tensor, and another that is computed from it.",
        "chain.refused-alone": "The backend refuses one of the operators on its own, but not in this graph.",
    }
    | {name: text for name, (_, _, text) in PAIRS.items()}
    | {f"chain.from.{op.lower()}": f"An operator reads the output of {op}." for op in SPECS}
    | {f"chain.into.{op.lower()}": f"{op} reads the output of an operator." for op in SPECS},
)
INVOKE_RULE = Meaning(
    "graph.invoke",
    "Each invocation depends only on its own inputs and on the model's variables. It leaves the inputs as they are. "
    "Sizes marked -1 follow them.",
    {
        "invoke.twice": "The loaded model is invoked a second time.",
        "invoke.twice.more": "It is invoked a third time.",
        "invoke.twice.new-params": "The second invocation feeds other parameters.",
        "invoke.twice.resized": "The second invocation feeds a tensor of another shape.",
        "shape.dynamic": "A tensor's shape_signature has a -1, or an input is resized.",
        "invoke.threads": "The runtime is asked to use several threads.",
        "invoke.unrepeatable": "The failure comes and goes, or needs other models to have run before it.",
    },
)


def case_features(case: Case, call_verdicts: Sequence[CallVerdict], later: Iterable[CallVerdict]) -> list[str]:
    """Each feature, once for each place that has it.

    `call_verdicts` are those of the first invocation, and `later` the first operator's in the others.
    """
    graph = case.graph
    found = (
        call_features(graph.operators[0], (*call_verdicts, *later))
        if len(graph.operators) == 1
        else _chain_features(graph)
    )
    for operator, call_verdict in zip(graph.operators, call_verdicts, strict=False):
        found += operator_forms(graph, operator, call_verdict)
        if SPECS[operator.name].family == "variables":  # none of these can be cut out of its chain
            found += call_verdict.notes.features
    return found + graph_forms(case) + invocation_features(case)


def call_features(operator: Operator, call_verdicts: Iterable[CallVerdict]) -> list[str]:
    """The features of one operator, given its call verdict in each invocation."""
    data = [index for i, index in enumerate(operator.inputs) if SPECS[operator.name].input(i).role == "data"]
    repeats = ["data.repeated"] * (len(data) - len(set(data)))
    return [feature for call_verdict in call_verdicts for feature in call_verdict.features] + repeats


def _chain_features(graph: Graph) -> list[str]:
    producers = {index: operator.name for operator in graph.operators for index in operator.outputs}
    reads = [
        (index, operator.name)
        for operator in graph.operators
        for position, index in enumerate(operator.inputs)
        if SPECS[operator.name].input(position).role == "data" or producers.get(index) in ("SHAPE", "DEQUANTIZE")
    ]
    found = ["chain.fan-out" for count in Counter(index for index, _ in reads).values() if count > 1]
    results = [graph.tensors[index].dtype for operator in graph.operators for index in operator.outputs[:1]]
    found += [f"dtype.{dtype}" for dtype in results if dtype != "resource"][-1:]
    found += ("params.runtime" for i in reads_as(graph.operators, "parameter") if i in graph.inputs or i in producers)
    initializers = [id(each.options["init_subgraph"]) for each in graph.operators if each.name == "CALL_ONCE"]
    found += ["chain.initializer-shared"] * (len(initializers) - len(set(initializers)))
    for index, reader in reads:
        if producer := producers.get(index):
            if index in graph.outputs:
                found.append("chain.exposed")
            found += (f"chain.from.{producer.lower()}", f"chain.into.{reader.lower()}")
            found += (name for name, (first, second, _) in PAIRS.items() if producer in first and reader in second)
    return found + (_residuals(graph) if "ADD" in producers.values() else [])


def _residuals(graph: Graph) -> list[str]:
    sources, found = defaultdict[int, set[int]](set), []
    for operator in graph.operators:
        inputs = {*operator.inputs} - {ABSENT}
        earlier = set[int]().union(*(sources[index] for index in inputs))
        if operator.name == "ADD" and not earlier.isdisjoint(inputs):
            found.append("chain.residual")
        sources.update(dict.fromkeys(operator.outputs, earlier | inputs))
    return found


def invocation_features(case: Case) -> list[str]:
    graph, (first, *later) = case.graph, case.feeds
    found = ["shape.dynamic"] if any(tensor.signature and -1 in tensor.signature for tensor in graph.tensors) else []
    if case.threads > 1:
        found.append("invoke.threads")
    if not later:
        return found
    found += ["invoke.twice", *["invoke.twice.more"] * (len(later) - 1)]
    conditions = (index for operator in graph.operators if operator.name == "IF" for index in operator.inputs[:1])
    parameters = {*reads_as(graph.operators, "parameter"), *conditions}
    pairs = [pair for feed in later for pair in zip(graph.inputs, first, feed, strict=True)]
    if any(before.shape != after.shape for _, before, after in pairs):
        found.append("invoke.twice.resized")
        if "shape.dynamic" not in found:
            found.append("shape.dynamic")
    if any(index in parameters and not np.array_equal(before, after) for index, before, after in pairs):
        found.append("invoke.twice.new-params")
    return found
