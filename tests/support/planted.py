"""`py:` backends with planted bugs: the oracle, operator by operator, with something done to some results."""

import ctypes
import os
import sys
import time
from functools import cache, wraps
from pathlib import Path

import numpy as np

from opsieve import oracle
from opsieve.model import Case, read
from opsieve.oracle.call_verdict import examine
from opsieve.oracle.evaluation import lift

__version__ = "3.1"


def interpret(graph, inputs, kernel):
    values = {i: tensor.array() for i, tensor in enumerate(graph.tensors) if tensor.data is not None}
    values.update(zip(graph.inputs, inputs, strict=True))
    for operator in graph.operators:
        call_verdict = examine(lift(graph, operator, values))
        if call_verdict.status != "valid":
            raise ValueError(f"breaks {call_verdict.rule}")
        outputs = call_verdict.values()
        values.update(zip(operator.outputs, kernel(call_verdict.call, outputs) or outputs, strict=True))
    return [values[index] for index in graph.outputs]


def backend(kernel):
    """`kernel(call, outputs)` gets the right outputs, and may return others."""

    @wraps(kernel)
    def run(model, inputs):
        return interpret(read(model), inputs, kernel)

    return run


def spoilt(outputs):
    """With a bit changed in each element."""
    return [(x.ravel().view(np.uint8) ^ 1).view(x.dtype).reshape(x.shape) for x in outputs]


def negative_axis(call):
    return call.op == "UNPACK" and call.options["axis"] < 0


def of_type(call, dtype):
    return call.operands[0].dtype == dtype


@backend
def sound(call, outputs):
    return outputs


@backend
def one_bug(call, outputs):
    return negative_axis(call) and spoilt(outputs)


@backend
def two_bugs(call, outputs):
    return (negative_axis(call) or of_type(call, "int16")) and spoilt(outputs)


@backend
def changing(call, outputs):
    """A runtime between releases: PLANTED lists what is wrong with this one."""
    planted = os.environ["PLANTED"].split()
    if "limit" in planted and of_type(call, "int64"):
        raise ValueError("no 64-bit kernels")
    wrong = ("axis" in planted and negative_axis(call)) or ("int16" in planted and of_type(call, "int16"))
    return wrong and spoilt(outputs)


@backend
def segfaults(call, outputs):
    if negative_axis(call):
        print("last words")
        ctypes.string_at(0)


@backend
def hangs(call, outputs):
    if negative_axis(call):
        time.sleep(600)


@backend
def prints(call, outputs):
    print("chatter " * 1000)
    print("chatter", file=sys.stderr)


def rubbish(model, inputs):
    return "rubbish" if read(model).operators[0].options["axis"] < 0 else sound(model, inputs)


@backend
def flaky(call, outputs):
    """Wrong two times in three. The count is kept in a file, so that it outlives a worker."""
    with Path("calls").open("ab") as file:
        file.write(b"." * negative_axis(call))
        return negative_axis(call) and file.tell() % 3 and spoilt(outputs)


_models = set()


def wears_out(model, inputs):
    """Right for every model on its own, but not for the twentieth in one process."""
    _models.add(model)
    return spoilt(sound(model, inputs)) if len(_models) % 20 == 0 else sound(model, inputs)


def supports_nothing(model, inputs):
    raise NotImplementedError("no kernels were linked in")


@backend
def only_unpacks(call, outputs):
    if call.op != "UNPACK":
        raise NotImplementedError


@backend
def takes_one_row(call, outputs):
    if len(call.operands[0].value) > 1:
        raise NotImplementedError


@backend
def refuses_pad(call, outputs):
    if call.op == "PAD":
        raise ValueError("no such kernel")


@backend
def stalls(call, outputs):
    """Has a bug in PAD. While the file `stall` exists, it stops at the first UNPACK, and says so."""
    while call.op == "UNPACK" and Path("stall").exists():
        Path("stalled").touch()
        time.sleep(0.05)
    with Path(f"ran-{call.op}").open("ab") as file:
        file.write(b".")
    return call.op == "PAD" and of_type(call, "int16") and spoilt(outputs)


def cancels_pad_and_slice(model, inputs):
    """An optimiser that takes any SLICE which restores the shape from before a PAD to undo that PAD."""
    before = {}

    def kernel(call, outputs):
        if call.op == "PAD":
            before[id(outputs[0])] = outputs[0], call.operands[0].value
        _, source = before.get(id(call.operands[0].value), (None, None))
        return call.op == "SLICE" and source is not None and source.shape == outputs[0].shape and [source]

    return interpret(read(model), inputs, kernel)


_first = {}


def keeps_its_plan(model, inputs):
    """After a resize, the outputs still have the sizes of the first invocation."""
    outputs = sound(model, inputs)
    if model not in _first:
        _first.clear()
        _first[model] = [output.shape for output in outputs]
    shapes = _first[model]
    return [x if x.shape == shape else np.resize(x, shape) for x, shape in zip(outputs, shapes, strict=True)]


def backward_bug(model, inputs):
    return oracle.run(model, inputs)


def _gradients(model, inputs, output_gradients):
    right = oracle.gradients(model, inputs, output_gradients)
    return [2 * gradient for gradient in right] if read(model).operators[0].options["axis"] < 0 else right


backward_bug.gradients = _gradients


def unchecked(model, inputs):
    """Crashes on an axis out of range, and never compares `num` with the axis's size."""
    try:
        return sound(model, inputs)
    except ValueError as error:
        if "axis" in str(error):
            os.abort()
        if "num" in str(error):
            graph = read(model)
            return [np.zeros(graph.tensors[i].shape, graph.tensors[i].dtype) for i in graph.outputs]
        raise


@backend
def wrong_transposes(call, outputs):
    """Only relabels the axes."""
    return call.op == "TRANSPOSE" and [call.operands[0].value.reshape(outputs[0].shape)]


@backend
def wrong_slices(call, outputs):
    """Always starts at the origin."""
    return call.op == "SLICE" and [np.asarray(call.operands[0].value[tuple(map(slice, outputs[0].shape))])]


@backend
def wrong_blocks(call, outputs):
    return call.options["block_size"] == 3 and spoilt(outputs)


@backend
def deadly_blocks(call, outputs):
    if call.options["block_size"] == 3 and call.operands[0].shape[1:] == (3, 3, 1):
        os.abort()


@backend
def only_int32_paddings(call, outputs):
    if call.operands[1].dtype != "int32":
        raise ValueError("paddings must be int32")


def cannot_resize(model, inputs):
    graph = read(model)
    if [x.shape for x in inputs] != [graph.tensors[i].shape for i in graph.inputs]:
        raise ValueError("another size")
    return sound(model, inputs)


def only_static_shapes(model, inputs):
    if any(tensor.signature for tensor in read(model).tensors):
        raise ValueError("a size is left open")
    return sound(model, inputs)


def one_at_a_time(model, inputs):
    if len(read(model).operators) > 1:
        raise ValueError("too many operators")
    return sound(model, inputs)


def at_the_upper_bound(model, inputs):
    """As wrong as the rules allow; with $BEYOND, one value more. Few integers are, or their mean would be off."""
    verdict = oracle.judge(Case(read(model), (tuple(inputs),)))
    outputs = []
    for nearest, bounds in zip(verdict.expected[0], verdict.bounds[0], strict=True):
        high = nearest if bounds is None else bounds.high
        if high.dtype.kind != "f":
            high = np.where(np.arange(high.size).reshape(high.shape) % 16, nearest, high)
        if "BEYOND" in os.environ:
            high = np.nextafter(high, np.float32("inf")) if high.dtype == np.float32 else high + 1
        outputs.append(np.asarray(high))
    return outputs


@cache
def _wrapped():
    from opsieve.conformance.backends.registry import open_backend

    return open_backend(os.environ["WRAPPED"])


if "WRAPPED" in os.environ:
    _wrapped()  # now, so that each worker does not import the runtime again


def wrapper(model, inputs):
    """The real backend in $WRAPPED, with one more bug for the dtype in $PLANTED."""
    outputs = _wrapped().load(model)(inputs)
    return spoilt(outputs) if outputs[0].dtype.name == os.environ.get("PLANTED") else outputs


def in_float16(model, inputs):
    """Every float32 tensor is rounded to float16."""

    def rounded(x):
        with np.errstate(over="ignore"):
            return x.astype(np.float16).astype(x.dtype) if x.dtype == np.float32 else x

    def kernel(call, _outputs):
        operands = [x._replace(value=rounded(x.value)) for x in call.operands]
        return list(map(rounded, examine(call.with_operands(operands)).values()))

    return interpret(read(model), inputs, kernel)
