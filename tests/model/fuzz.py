"""Feeds damaged files to the reader and the runtime. Either may refuse, with a `ModelError` and nothing else.

    python -m tests.model.fuzz SECONDS [--seed N]

Each trial has a seed of its own, which a failure prints: `--seed THAT` starts with the same file.
"""

import argparse
import struct
import time
import warnings
from collections import Counter
from contextlib import contextmanager
from math import prod
from random import Random
from unittest.mock import patch

import numpy as np

from opsieve.model import Model, ModelError, Quantization, Tensor, read_model, write_model
from opsieve.model.dtypes import DTYPES, NUMPY_TYPES
from opsieve.model.graph import FORMATS, Signature
from opsieve.model.schema import schema
from opsieve.runtime import Interpreter

from ..runtime.examples import CALLS

EDGES = [0, 0, 1, 1, -1, -1, 2, -2, 3, 4, 5, 17, 127, 255, 2**15, 2**16, 2**28, 2**31 - 1, -(2**31)]
SCALES = [0.5, 1.0, 0.0, -1.0, 1e-45, 3e38, float("inf"), float("nan")]
MAX_ELEMENTS = 2**20


@contextmanager
def strict():
    """Warnings are failures, and a damaged file that is still valid cannot ask for a gigabyte."""
    with warnings.catch_warnings(action="error"), patch("opsieve.model.limits.MAX_TENSOR_ELEMENTS", MAX_ELEMENTS):
        yield


def healthy_graph(r):
    """One or more operators side by side; damage to the wiring joins them."""
    tensors, operators, inputs, outputs, dtype = [], [], [], [], r.choice([*DTYPES, "uint8", "float32", "int32"])
    quantization = r.choice([None, Quantization.per_tensor(0.5, 3)]) if dtype == "uint8" else None
    for name in r.choices(list(CALLS), k=r.choice([1, 1, 1, 2, 3])):
        call = CALLS[name](r)
        graph, _ = call.build(name, call.data(r, dtype), lambda x: x.size < 50 and r.random() < 0.7)
        shift, operator = len(tensors), graph.operators[0]
        reads, writes, feeds = (tuple(i + shift for i in x) for x in (operator.inputs, operator.outputs, graph.inputs))
        tensors += [t._replace(quantization=quantization) if t.dtype == dtype else t for t in graph.tensors]
        operators.append(operator._replace(inputs=reads, outputs=writes))
        inputs += feeds
        outputs += writes
    if r.random() < 0.7:  # so that damage reaches the kernels, and is not stopped at the declared shape
        tensors = [t._replace(shape=(), has_rank=False) if i in outputs else t for i, t in enumerate(tensors)]
    return graph._replace(tensors=tensors, operators=operators, inputs=inputs, outputs=outputs)


def edited(r, items, choices):
    items, at = list(items), r.randint(0, max(0, len(items) - 1))
    items[at : at + r.randint(0, 1)] = r.choices(choices, k=r.choice([0, 1, 1, 1]))
    return tuple(items)


def extreme_values(r, dtype, count):
    bounds = np.iinfo(dtype)
    pool = [value for value in (*EDGES, bounds.min, bounds.max) if bounds.min <= value <= bounds.max]
    return np.array(r.choices(r.choice([pool, [0, 1], [1, 2]]), k=count), dtype)


def damage_tensor(r, tensor):
    if tensor.data and tensor.dtype in ("int32", "int64") and len(tensor.data) % 8 == 0 and r.random() < 0.7:
        values = np.frombuffer(tensor.data, tensor.dtype).copy()
        values[r.randrange(values.size)] = extreme_values(r, tensor.dtype, 1)[0]
        return tensor._replace(data=values.tobytes())
    shape, count = tuple(r.choices([0, 1, 2, 3], k=r.randint(0, 2))), r.choice([1, 1, 2])
    return r.choice([
        tensor._replace(shape=edited(r, tensor.shape, EDGES)),
        tensor._replace(signature=edited(r, tensor.shape, [-1, -1, *EDGES])),
        tensor._replace(dtype=r.choice([*DTYPES, "string", "complex64"])),
        tensor._replace(data=r.choice([None, b"", r.randbytes(r.randint(1, 64))])),
        tensor._replace(quantization=Quantization(r.choices(SCALES, k=count), r.choices(EDGES, k=count))),
        Tensor.constant(extreme_values(r, r.choice(["int32", "int64"]), prod(shape)).reshape(shape)),
    ])  # fmt: skip


def damage_operator(r, operator, indices):
    name = r.choice([operator.name] * 4 + [r.choice([*CALLS, "ADD"])])
    options = dict(operator.options) if name == operator.name else {}
    if (found := schema("tflite").own_table(name)) and schema("tflite")[found].fields and r.random() < 0.6:
        option, field = r.choice(list(schema("tflite")[found].fields.items()))
        value = {"offset": edited(r, (1,), EDGES), "i": r.choice(EDGES)}.get(field.code, r.randint(0, 2))
        return operator._replace(name=name, options={**options, option: value})
    side = r.choice(["inputs", "inputs", "outputs"])
    return operator._replace(name=name, options=options, **{side: edited(r, getattr(operator, side), indices)})


def damage_structure(r, graph):
    indices, choice = range(-2, len(graph.tensors) + 1), r.random()
    if choice < 0.55:
        at = r.randrange(len(graph.tensors))
        graph.tensors[at] = damage_tensor(r, graph.tensors[at])
    elif choice < 0.93:
        at = r.randrange(len(graph.operators))
        graph.operators[at] = damage_operator(r, graph.operators[at], indices)._replace(version=1)
    else:
        side = r.choice(["inputs", "outputs"])
        return graph._replace(**{side: edited(r, getattr(graph, side), indices)})
    return graph


def damage_bytes(r, data):
    data, at, choice = bytearray(data), r.randrange(len(data) + 1), r.random()
    if choice < 0.45:
        data[at : at + 1] = [r.choice([0, 1, 4, 8, 0x7F, 0x80, 0xFF, r.randrange(256)])]
    elif choice < 0.85:
        at -= at % 4
        data[at : at + 4] = struct.pack("<i", r.choice([*EDGES, r.randrange(-64, len(data) + 1)]))
    elif choice < 0.95:
        source = r.randrange(len(data) + 1)
        data[at : at + r.randint(0, 32)] = data[source : source + r.randint(0, 32)]
    else:
        del data[at:]
    return bytes(data)


def damaged_file(r):
    graph, (structural, bytewise) = healthy_graph(r), r.choice([(0, 1), (0, 4), (1, 0), (1, 0), (3, 0), (1, 1)])
    for _ in range(structural):
        graph = damage_structure(r, graph)
    signatures = (Signature("main", 0, (("x", 0),), ()),)
    data = write_model(Model((graph,), r.choice(FORMATS), "fuzz", (("note", b"1"),), signatures))
    for _ in range(bytewise):
        data = damage_bytes(r, data)
    return data


def some_input(r, tensor):
    shape = tuple(r.randint(0, 3) if size < 0 else size for size in tensor.signature or tensor.shape)
    if prod(size or 1 for size in shape) > MAX_ELEMENTS:
        return np.zeros(())
    if tensor.dtype.startswith("int") and prod(shape) < 100:
        return extreme_values(r, tensor.dtype, prod(shape)).reshape(shape)
    return np.zeros(shape, NUMPY_TYPES[tensor.dtype])


def exercise(r, data):
    """How far a file gets: "ran", or the name of the error that refuses it."""
    try:
        graph = read_model(data).graphs[0]
        interpreter = Interpreter(data, checking=True)
        inputs = [some_input(r, graph.tensors[index]) for index in graph.inputs]
        interpreter.gradients(inputs, interpreter.invoke(inputs))
    except ModelError as error:
        return type(error).__name__
    return "ran"


def trial(seed):
    """The outcome of one damaged file, and the CPU seconds that it took."""
    r = Random(seed)
    try:
        data = damaged_file(r)
        start = time.process_time()
        return exercise(r, data), time.process_time() - start
    except Exception as error:
        error.add_note(f"fuzz seed: {seed}")
        raise


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    outcomes, slowest, seed, deadline = Counter(), (0.0, 0), arguments.seed, time.monotonic() + arguments.seconds
    with strict():
        while time.monotonic() < deadline:
            outcome, seconds = trial(seed)
            outcomes[outcome] += 1
            slowest, seed = max(slowest, (seconds, seed)), seed + 1
    print(f"{outcomes.total():,} files: {dict(outcomes.most_common())}; slowest {slowest[0]:.2f} s (seed {slowest[1]})")
    return slowest[0] > 1


if __name__ == "__main__":
    raise SystemExit(main())
