"""What is said of a converted file, and whose fault a difference is."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.schema_py_generated import Model as RawModel

from opsieve.conformance.execute.comparison import difference
from opsieve.model import Array, Case, Graph, LimitError, Operator, Tensor, read, write
from opsieve.oracle import judge
from opsieve.oracle.definitions import beyond_tflite, is_defined
from opsieve.oracle.evaluation import trace
from opsieve.oracle.registry import SPECS

from .converting import dequantized, evaluate, feedable
from .worker import Worker

Runs = Sequence[Sequence[Array]]  # the inputs or outputs of each invocation


def as_declared(tensors: Sequence[Tensor], stored: Runs, real: Runs) -> Runs:
    """The quantizer leaves as floats the inputs and outputs that no operator touches."""
    return [
        [a if tensor.quantization else b for tensor, a, b in zip(tensors, *pair, strict=True)]
        for pair in zip(stored, real, strict=True)
    ]


def feeds_for(graph: Graph, case: Case) -> Runs:
    feeds = as_declared([graph.tensors[i] for i in graph.inputs], case.feeds, dequantized(case).feeds)
    return [list(map(feedable, feed)) for feed in feeds]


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


def outputs_difference(due: Runs | None, got: Runs | None) -> str:
    if due is None or got is None:
        return "there are no outputs"
    return next((wrong.summary for pair in zip(due, got, strict=True) if (wrong := difference(*pair))), "")


def meaning_difference(case: Case, converted: Case) -> tuple[str, Runs | None]:
    """How the file's meaning differs from the case's, and the outputs that the oracle gives the file."""
    try:
        verdict = judge(converted)
    except LimitError as error:  # a miscompiled size can be huge
        return str(error), None
    if verdict.status != "valid":
        return f"it is called {verdict.status} under {verdict.rule}: {verdict.detail}", verdict.expected
    return outputs_difference(outputs_due(converted.graph, case), verdict.expected), verdict.expected


def definition_differences(converted: Case) -> Iterator[str]:
    graph = converted.graph
    # The converter cannot hold a definition's limit against a rank that it does not know.
    ranked = all(graph.tensors[index].has_rank for index in graph.inputs)
    for call_verdict in trace(graph, converted.inputs).call_verdicts:
        if reason := beyond_tflite(call_verdict.call):
            yield f"its {call_verdict.call.op} is called beyond TFLite: {reason}"
        elif ranked and not is_defined(call_verdict.call):
            yield f"its {call_verdict.call.op} is called undefined"


def headers(model: bytes) -> Iterator[tuple[int, bool]]:
    """Each operator's version and whether it has an options table, by the official bindings."""
    root = RawModel.GetRootAs(model)
    for operator in map(root.Subgraphs(0).Operators, range(root.Subgraphs(0).OperatorsLength())):
        yield root.OperatorCodes(operator.OpcodeIndex()).Version(), operator.BuiltinOptions() is not None


def writing_differences(model: bytes) -> Iterator[str]:
    """Where our writer, left to choose, does not do as the converter did."""
    graph = read(model)
    for operator, theirs in zip(graph.operators, headers(model), strict=True):
        if operator.name in SPECS:
            fresh = Operator(operator.name, operator.inputs, operator.outputs, operator.options)
            (ours,) = headers(write(graph._replace(operators=(fresh,))))
            for what, written, chosen in zip(("version", "options table"), theirs, ours, strict=True):
                if written != chosen:
                    yield f"{operator.name}'s {what}: {written} in the file, {chosen} from our writer"


# Second opinions


def run_eagerly(case: Case) -> Runs:
    return [[np.asarray(x) for x in evaluate(case.graph, *map(tf.constant, feed))] for feed in case.feeds]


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


def is_converters_bug(worker: Worker, case: Case, model: bytes, expected: Runs | None) -> bool:
    """`expected` is what the oracle gives the file: None if it is too wrong to have outputs."""
    real, graph = dequantized(case), read(model)
    if outputs_difference(judge(real).expected, worker(run_eagerly, real)):
        return False
    answers = worker(run_on_litert, model, feeds_for(graph, case))
    if answers is None or expected is None:
        return answers is expected
    declared = [graph.tensors[index] for index in graph.outputs]
    misdeclared = any(
        t.has_rank and not t.admits(x.shape) for run in answers for t, x in zip(declared, run, strict=True)
    )
    changed = outputs_difference(outputs_due(graph, case), answers)
    return not outputs_difference(expected, answers) and (misdeclared or bool(changed))
