"""Has TensorFlow convert our valid cases, and judges its files. From the checkout: python -m benchmarks.converter

The oracle must find each file valid, give it the outputs of the case from which it came, and find its calls within
TFLite's definitions. Our writer must choose the file's operator versions and options tables.

The converter has bugs too. A difference in meaning is put down to it only on two second opinions: TensorFlow's eager
ops side with the oracle on our case, and LiteRT sides with the oracle on the converted file.
"""

import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from dataclasses import dataclass, field
from multiprocessing import get_context
from typing import Any, TypeVar

import click
import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.schema_py_generated import Model as RawModel
from tensorflow.compiler.tf2xla.python import xla

from opsieve.conformance.backends.eager_ops import OPERATORS, Node
from opsieve.conformance.comparison import difference
from opsieve.model import Array, Case, Graph, LimitError, ModelError, Operator, Tensor, read, write
from opsieve.model.graph import ABSENT
from opsieve.oracle import judge
from opsieve.oracle.definitions import beyond_tflite, is_defined
from opsieve.oracle.evaluation import trace
from opsieve.oracle.registry import SPECS
from opsieve.strategies.source import Seeded
from opsieve.strategies.suites import drawer

T = TypeVar("T")
Sizes = list[int | None]
Runs = Sequence[Sequence[Array]]  # the inputs or outputs of each invocation

DRAWS_PER_MODEL = 30  # before an operator is given up

# What the converter is told of the data's shape.
SHAPES: dict[str, Callable[[Sizes], Sizes | None]] = {
    "static": lambda sizes: sizes,
    "dynamic batch": lambda sizes: [size if axis else None for axis, size in enumerate(sizes)],
    "unknown sizes": lambda sizes: [None] * len(sizes),
    "unknown rank": lambda _: None,
}

# The eager translations of these need values or ranks that tracing lacks, or hide the operator from the converter.
TRACEABLE: dict[str, Callable[..., Any]] = {
    **OPERATORS,
    "CONCATENATION": lambda node, *parts: tf.concat(parts, node.options["axis"]),
    "DYNAMIC_UPDATE_SLICE": lambda _, *operands: xla.dynamic_update_slice(*operands),
    "GATHER": lambda node, x, indices: tf.raw_ops.GatherV2(params=x, indices=indices, **node.options),
    "GATHER_ND": lambda _, x, indices: tf.raw_ops.GatherNd(params=x, indices=indices),
    "SPLIT_V": lambda node, x, sizes, axis: tf.raw_ops.SplitV(
        value=x, size_splits=sizes, axis=tf.reshape(axis, []), num_split=node.options["num_splits"]
    ),
    "TILE": lambda _, x, multiples: tf.tile(x, multiples),
}


# From a case to TensorFlow's file


def with_role(graph: Graph, role: str) -> set[int]:
    return {i for each in graph.operators for n, i in enumerate(each.inputs) if SPECS[each.name].input(n).role == role}


def is_fed(graph: Graph, role: str) -> bool:
    return not with_role(graph, role).isdisjoint(graph.inputs)


def is_quantized(graph: Graph) -> bool:
    return any(tensor.quantization for tensor in graph.tensors)


def expressible(case: Case) -> Case:
    """The case with plain integers, unless calibration can give its quantization back: that of fed int8 values."""
    graph = case.graph
    fed = {
        index for index, array in zip(graph.inputs, case.inputs, strict=True) if array.size and array.dtype == "int8"
    }
    if with_role(graph, "data") <= fed:
        return case
    return Case(graph._replace(tensors=tuple(each._replace(quantization=None) for each in graph.tensors)), case.feeds)


def dequantized(case: Case) -> Case:
    def real(tensor: Tensor, stored: Array) -> Array:
        q = tensor.quantization
        return np.asarray((stored.astype(np.float32) - q.zero_point) * q.scale) if q else stored

    def declared(tensor: Tensor) -> Tensor:
        data = tensor.data and real(tensor, tensor.array()).tobytes()
        return tensor._replace(dtype="float32", quantization=None, data=data) if tensor.quantization else tensor

    graph = case.graph
    inputs = [graph.tensors[index] for index in graph.inputs]
    feeds = tuple(tuple(map(real, inputs, feed)) for feed in case.feeds)
    return Case(graph._replace(tensors=tuple(map(declared, graph.tensors))), feeds)


def feedable(array: Array) -> Array:
    """The converter takes bfloat16 inside a model, but not as an input."""
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def evaluate(graph: Graph, *fed: Any) -> list[Any]:
    """The graph as TensorFlow's ops, eager or traced."""
    values = {i: tf.constant(x.array()) for i, x in enumerate(graph.tensors) if x.data is not None}
    values |= {i: tf.cast(x, graph.tensors[i].dtype) for i, x in zip(graph.inputs, fed, strict=True)}
    for operator in graph.operators:
        present = [index for index in operator.inputs if index != ABSENT]
        options = {**SPECS[operator.name].options, **operator.options}
        node = Node(options, [graph.tensors[i] for i in present], graph.tensors[operator.outputs[0]], False)
        results = TRACEABLE[operator.name](node, *(values[index] for index in present))
        values.update(zip(operator.outputs, tf.nest.flatten(results), strict=True))
    return [values[index] for index in graph.outputs]


def traced(case: Case, shapes: str) -> Any:
    graph, data, specs = case.graph, with_role(case.graph, "data"), []
    for index, *arrays in zip(graph.inputs, *case.feeds, strict=True):
        sizes: Sizes = [axis[0] if len({*axis}) == 1 else None for axis in zip(*(x.shape for x in arrays), strict=True)]
        specs.append(tf.TensorSpec(SHAPES[shapes](sizes) if index in data else sizes, feedable(arrays[0]).dtype))
    return tf.function(lambda *fed: evaluate(graph, *fed), autograph=False).get_concrete_function(*specs)


def calibration(case: Case) -> Iterator[list[Array]]:
    """The ends of int8's range, from which the quantizer arrives at the case's own scale and zero point."""
    pairs = [(case.graph.tensors[index], array) for index, array in zip(case.graph.inputs, case.inputs, strict=True)]
    for end in (-128, 127):
        feed = tuple(np.full_like(array, end) if tensor.quantization else array for tensor, array in pairs)
        yield dequantized(Case(case.graph, (feed,))).inputs


def convert(case: Case, shapes: str) -> bytes:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced(dequantized(case), shapes)])
    converter.canonicalizing_inf_as_min_max_float = False  # by default, infinite constants are made finite
    if is_quantized(case.graph):
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: calibration(case)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


class Worker:
    """Calls TensorFlow and LiteRT in a process of their own. Some valid cases crash them, even in calibration."""

    def __init__(self) -> None:
        self.start()

    def start(self) -> None:
        self.pool = ProcessPoolExecutor(1, get_context("fork"), initializer=silence)

    def __call__(self, function: Callable[..., T], *arguments: object) -> T | None:
        """None for a refusal or a crash."""
        try:
            return self.pool.submit(unless_refused, function, *arguments).result()
        except BrokenProcessPool:
            self.close()
            self.start()
            return None

    def close(self) -> None:
        self.pool.shutdown()


def unless_refused(function: Callable[..., T], *arguments: object) -> T | None:
    try:
        return function(*arguments)
    except Exception:  # their refusals share no narrower class
        return None


def silence() -> None:
    """The converter logs to both streams, partly from C++."""
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)


# What is said of the file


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
    for ruling in trace(graph, converted.inputs).rulings:
        if reason := beyond_tflite(ruling.call):
            yield f"its {ruling.call.op} is called beyond TFLite: {reason}"
        elif ranked and not is_defined(ruling.call):
            yield f"its {ruling.call.op} is called undefined"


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


# The run

COLUMNS = ("kept", *SHAPES, "fed parameters", "quantized", "replaced", "not judged", "not converted")


@dataclass
class Tally:
    op: str
    counts: Counter[str] = field(default_factory=Counter)
    converter_bugs: list[str] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def examine(self, worker: Worker, label: str, case: Case, shapes: str, model: bytes) -> None:
        graph = read(model)
        self.disagreements += [f"{label}: {text}" for text in writing_differences(model)]
        converted = after_casts(graph, feeds_for(graph, case))
        names = {operator.name for operator in converted.graph.operators}
        if not names <= SPECS.keys():
            self.counts["not judged"] += 1
            return
        if self.op in names:
            self.counts.update(("kept", shapes))
            self.counts["fed parameters"] += is_fed(case.graph, "parameter")
            self.counts["quantized"] += is_quantized(graph)
        else:
            self.counts["replaced"] += 1
        wrong, expected = meaning_difference(case, converted)
        if not wrong:
            self.disagreements += [f"{label}: {text}" for text in definition_differences(converted)]
        elif is_converters_bug(worker, case, model, expected):
            self.converter_bugs.append(f"{label}: {wrong}")
        else:
            self.disagreements.append(f"{label}: {wrong}")


def measure(worker: Worker, op: str, count: int, seed: int) -> Tally:
    tally, draw = Tally(op), drawer("valid", op, ())
    for number in range(DRAWS_PER_MODEL * count):
        source = Seeded(seed, "converter", op, number)
        case = expressible(draw(source).case)
        shapes = source.pick(list(SHAPES)) if is_fed(case.graph, "data") else "static"
        if (model := worker(convert, case, shapes)) is None:
            tally.counts["not converted"] += 1
            continue
        label = f"{op}, draw {number} ({shapes})"
        try:
            tally.examine(worker, label, case, shapes, model)
        except ModelError as error:
            tally.disagreements.append(f"{label}: it is turned down: {error}")
        if tally.counts["kept"] == count:
            return tally
    tally.disagreements.append(f"{op}: only {tally.counts['kept']} of {count} files kept the operator")
    return tally


def render(tallies: Sequence[Tally]) -> str:
    header = ("operator", *COLUMNS, "converter's bugs", "disagreements")
    figures = [[*(t.counts[name] for name in COLUMNS), len(t.converter_bugs), len(t.disagreements)] for t in tallies]
    rows: list[Sequence[object]] = [
        [name.capitalize() for name in header],
        ["---", *["---:"] * (len(header) - 1)],
        *([tally.op, *row] for tally, row in zip(tallies, figures, strict=True)),
        ["All", *map(sum, zip(*figures, strict=True))],
    ]
    lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
    lines += ["", f"TensorFlow {tf.__version__}. The columns from Static to Quantized describe the kept files.", ""]
    lines += [f"- Converter's bug: {text}" for tally in tallies for text in tally.converter_bugs]
    lines += [f"- DISAGREEMENT: {text}" for tally in tallies for text in tally.disagreements]
    return "\n".join(lines).rstrip()


@click.command()
@click.option("--op", "ops", multiple=True, type=click.Choice(sorted(SPECS)), metavar="NAME", help="May be repeated.")
@click.option("--count", type=click.IntRange(1), default=100, show_default=True, help="Files that keep each operator.")
@click.option("--seed", type=int, default=1, show_default=True)
def main(ops: tuple[str, ...], count: int, seed: int) -> None:
    """Judge models that TensorFlow converts from our own cases. Exits 1 on any disagreement."""
    tallies = []
    with closing(Worker()) as worker:
        for op in dict.fromkeys(ops or sorted(SPECS)):
            tallies.append(measure(worker, op, count, seed))
            click.echo(f"{op}: {len(tallies[-1].disagreements)} disagreement(s)", err=True)
    click.echo(render(tallies))
    sys.exit(1 if any(tally.disagreements for tally in tallies) else 0)


if __name__ == "__main__":
    main()
