"""One `py:` backend in many releases: $FAULTS lists what is wrong with it, each as `condition:effect`."""

import ctypes
import os
import random
import time
from pathlib import Path

import numpy as np

from opsieve.model import read

from .planted import interpret, negative_axis, sound, spoilt

BACKEND = "py:support.releases:run"
WORKER = {}  # what one case leaves to the next, until the worker is replaced


def _first(call):
    return call.operands[0]


def _reads_twice(graph):
    return any(len(set(operator.inputs)) < len(operator.inputs) for operator in graph.operators)


def _feeds(graph, writer, reader):
    written = {index for operator in graph.operators if operator.name == writer for index in operator.outputs}
    return any(operator.name == reader and written & set(operator.inputs) for operator in graph.operators)


CONDITIONS = {
    "always": lambda call, out, graph: True,
    "negative": lambda call, out, graph: negative_axis(call),
    "negative-filled": lambda call, out, graph: negative_axis(call) and out[0].size > 0,
    "negative-deep": lambda call, out, graph: negative_axis(call) and _first(call).rank > 3,
    "negative-many": lambda call, out, graph: negative_axis(call) and len(out) > 5,
    # No feature names these two, so their triggers are wider than they are.
    "negative-even": lambda call, out, graph: negative_axis(call) and len(out) % 2 == 0,
    "negative-odd": lambda call, out, graph: negative_axis(call) and len(out) % 2 == 1,
    "int16": lambda call, out, graph: _first(call).dtype == "int16",
    "int32": lambda call, out, graph: _first(call).dtype == "int32",
    "plain-int8": lambda call, out, graph: _first(call).dtype == "int8" and not _first(call).quantization,
    "int8-before": lambda call, out, graph: _first(call).dtype == "int8" and call.operands[1].value[:, 0].any(),
    "same-tensor": lambda call, out, graph: _reads_twice(graph),
    "identity": lambda call, out, graph: _first(call).shape == out[0].shape,
    "stride-overflow": lambda call, out, graph: (
        out[0].size > 0 and (call.operands[3].value.astype(object) > 2**31 - 4).any()
    ),
    "tile-transpose": lambda call, out, graph: call.op == "TRANSPOSE" and _feeds(graph, "TILE", "TRANSPOSE"),
    "pad": lambda call, out, graph: call.op == "PAD",
    # As with a stray write, which the heap of a worker that has run other cases may absorb.
    "negative-unabsorbed": lambda call, out, graph: _is_first_or_deep(call) and negative_axis(call),
    "after-damage": lambda call, out, graph: WORKER.pop("damaged", False),
    "by-chance": lambda call, out, graph: random.Random(_count_call()).random() < 0.03,
}


def _is_first_or_deep(call):
    is_used, WORKER["used"] = "used" in WORKER, True
    return not is_used or _first(call).rank > 2


def _count_call():
    """The calls so far, in all workers: a seed that no case and no fresh worker predicts."""
    with Path("calls").open("ab") as file:
        file.write(b".")
        return file.tell()


def _refuse(outputs, graph):
    raise ValueError(f"check failed at {id(outputs):#x} for {len(outputs)} outputs")


def _refuse_otherwise(outputs, graph):
    raise ValueError("out of scratch memory")


def _refuse_if_alone(outputs, graph):
    """A status that only a model's sole operator passes on."""
    return _refuse(outputs, graph) if len(graph.operators) == 1 else spoilt(outputs)


def _unsupported(outputs, graph):
    raise NotImplementedError("no such kernel")


def _refuse_and_damage(outputs, graph):
    WORKER["damaged"] = True
    _refuse(outputs, graph)


EFFECTS = {
    "wrong": lambda outputs, graph: spoilt(outputs),
    "crash": lambda outputs, graph: ctypes.string_at(0),
    "abort": lambda outputs, graph: os.abort(),
    "unsupported": _unsupported,
    "refuse": _refuse,
    "refuse-and-damage": _refuse_and_damage,
    "refuse-otherwise": _refuse_otherwise,
    "refuse-if-alone": _refuse_if_alone,
    "hang": lambda outputs, graph: time.sleep(600),
    "slow": lambda outputs, graph: time.sleep(0.1),
}


def run(model, inputs):
    graph, faults = read(model), [fault.split(":") for fault in os.environ["FAULTS"].split()]

    def kernel(call, outputs):
        effect = next((effect for condition, effect in faults if CONDITIONS[condition](call, outputs, graph)), None)
        return effect and EFFECTS[effect](outputs, graph)

    return interpret(graph, inputs, kernel)


def divides_by_num_splits(model, inputs):
    """Crashes on `num_splits=0` before it checks anything else."""
    if any(not operator.options.get("num_splits") for operator in read(model).operators):
        os.abort()
    return sound(model, inputs)


def reuses_a_buffer(model, inputs):
    """Right for any one operator, but every output of one size shares the memory of the first."""
    first = {}
    outputs = sound(model, inputs)
    return [np.array(first.setdefault(x.shape, x)) for x in outputs] if len(read(model).operators) > 1 else outputs
