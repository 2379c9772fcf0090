"""The checks on a converted file, and the second opinions that attribute a difference."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from opsieve.conformance.backends.eager import Eager
from opsieve.conformance.execute.comparison import difference
from opsieve.model import Array, Case, Graph, Tensor, read
from opsieve.oracle import Verdict, judge
from opsieve.oracle.call import Call
from opsieve.oracle.definitions import beyond_tflite, is_defined
from opsieve.oracle.forms import HANDMADE
from opsieve.oracle.registry import SPECS

from .conversion import feedable
from .samples import Sample, dequantized
from .translations import evaluate
from .ways import PLAIN, SAME_SCALES
from .worker import Worker

Runs = Sequence[Sequence[Array]]  # the inputs or outputs of each invocation


def as_declared(tensors: Sequence[Tensor], stored: Runs, real: Runs) -> Runs:
    """The quantizer leaves as floats the inputs and outputs that no operator touches."""
    return [
        [a if tensor.quantization else b for tensor, a, b in zip(tensors, *pair, strict=True)]
        for pair in zip(stored, real, strict=True)
    ]


def feeds_for(graph: Graph, sample: Sample) -> Runs:
    inputs, feeds = [graph.tensors[i] for i in graph.inputs], dequantized(sample.case).feeds
    if sample.way == SAME_SCALES:
        return [list(map(feedable, feed)) for feed in as_declared(inputs, sample.case.feeds, feeds)]
    return [[_stored(tensor, feedable(x)) for tensor, x in zip(inputs, feed, strict=True)] for feed in feeds]


def _stored(tensor: Tensor, real: Array) -> Array:
    if not (q := tensor.quantization):
        return real
    limits = np.iinfo(tensor.dtype)
    return np.asarray(np.clip(np.rint(real / q.scale) + q.zero_point, limits.min, limits.max), tensor.dtype)


def outputs_due(graph: Graph, case: Case) -> Runs:
    stored, real = judge(case).expected, judge(dequantized(case)).expected
    assert stored is not None and real is not None
    return as_declared([graph.tensors[i] for i in graph.outputs], stored, real)


def after_casts(graph: Graph, feeds: Runs) -> Case:
    """A case in which each CAST of an input is done beforehand. One narrows a fed parameter, or makes bfloat16."""
    inputs, operators, arrays = list(graph.inputs), [], [list(feed) for feed in feeds]
    for operator in graph.operators:
        if operator.name == "CAST" and operator.inputs[0] in inputs:
            inputs += operator.outputs
            for feed in arrays:
                feed.append(feed[inputs.index(operator.inputs[0])].astype(graph.tensors[inputs[-1]].dtype))
        else:
            operators.append(operator)
    return Case(graph._replace(operators=tuple(operators), inputs=tuple(inputs)), tuple(map(tuple, arrays)))


def outputs_difference(verdict: Verdict, got: Runs | None) -> str:
    """How `got` differs from the verdict's outputs or bounds; empty if it does not."""
    if verdict.expected is None or got is None:
        return "the model is refused, or crashes, or has no outputs"
    pairs = enumerate(zip(verdict.expected, got, strict=True))
    return next((wrong.summary for n, pair in pairs if (wrong := difference(*pair, bounds=verdict.bounds_in(n)))), "")


def definition_differences(graph: Graph, verdict: Verdict, calls: Sequence[Call]) -> Iterator[str]:
    # The converter cannot check a rank that it does not know against a definition's limit.
    ranked = all(graph.tensors[index].has_rank for index in graph.inputs)
    for call in calls:
        if reason := beyond_tflite(call):
            yield f"its {call.op} is called beyond TFLite: {reason}"
        elif ranked and not is_defined(call):
            yield f"its {call.op} is called undefined"
    yield from (f"its form {form} is called handmade" for form in sorted(verdict.features & HANDMADE))


def added_bias(case: Case, calls: Sequence[Call]) -> Iterator[str]:
    """The other direction: a case is not convertible if the converter gives its operator a bias."""
    (operator,) = case.graph.operators
    for call in calls:
        has_bias = call.op == operator.name and SPECS[call.op].indices(call, "bias")
        if has_bias and "bias.none" in (verdict := judge(case)).features and verdict.convertible:
            yield f"the converter adds a bias, but {call.op} without one is called convertible"


# Second opinions


def run_eagerly(case: Case) -> Runs:
    return [[np.asarray(x) for x in evaluate(case.graph, *map(tf.constant, feed))] for feed in case.feeds]


def run_file_eagerly(model: bytes, feeds: Runs) -> Runs:
    return list(map(Eager().load(model), feeds))


def run_on_litert(model: bytes, feeds: Runs) -> Runs:
    outputs = []
    for feed in feeds:
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
        inputs = [(each["index"], array) for each, array in zip(interpreter.get_input_details(), feed, strict=True)]
        for index, array in inputs:
            interpreter.resize_tensor_input(index, np.array(array.shape, np.int32))
        interpreter.allocate_tensors()
        for index, array in inputs:
            if array.size:  # an empty tensor may have no buffer
                interpreter.set_tensor(index, array)
        interpreter.invoke()
        outputs.append(
            [
                np.empty(each["shape"], each["dtype"]) if 0 in each["shape"] else interpreter.get_tensor(each["index"])
                for each in interpreter.get_output_details()
            ]
        )
    return outputs


def is_converters_bug(worker: Worker, sample: Sample, model: bytes, verdict: Verdict | None) -> bool:
    """`verdict` is the oracle's on the file: None if the file is too wrong to have one."""
    real, graph = dequantized(sample.case), read(model)
    if outputs_difference(judge(real), worker(run_eagerly, real)):
        return False
    answers = worker(run_on_litert, model, feeds_for(graph, sample))
    if verdict is None or verdict.expected is None:
        return answers is None
    if answers is None or outputs_difference(verdict, answers):
        return False
    declared = [graph.tensors[index] for index in graph.outputs]
    misdeclared = any(
        t.has_rank and not t.admits(x.shape) for run in answers for t, x in zip(declared, run, strict=True)
    )
    return misdeclared or (keeps_values(sample) and bool(outputs_difference(verdict, outputs_due(graph, sample.case))))


def keeps_values(sample: Sample) -> bool:
    """Whether the file must give the case's own outputs. With other scales it need not."""
    return sample.way in (PLAIN, SAME_SCALES)
