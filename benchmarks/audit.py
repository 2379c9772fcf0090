"""The time and memory of `audit` on a real network, on a large model, and on ones of many operators. Linux only.

Memory is the peak of the sum over all of a command's processes, sampled every 10 ms. Shared pages count once.
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from opsieve.model import Graph, Operator, Tensor, write

from .networks.models import mobilenet_v2
from .speed import HEADER, row

ROWS, WIDTH, TOKENS = 151_936, 1024, 8  # the embedding table of a language model
OPERATORS, SHAPE, LAYERS = 5000, (128, 128), 500
LITERT = f"""
import sys, numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
interpreter = Interpreter(model_content=open(sys.argv[1], "rb").read(), experimental_op_resolver_type=kernels)
interpreter.allocate_tensors()
interpreter.set_tensor(0, np.arange({TOKENS}, dtype="int32"))
interpreter.invoke()
interpreter.get_tensor(2)
"""


def embedding() -> Graph:
    table = Tensor.constant(np.resize(np.linspace(-1, 1, 10_007, dtype=np.float32), (ROWS, WIDTH)))
    tensors = Tensor("int32", (TOKENS,)), table, Tensor("float32", (TOKENS, WIDTH))
    return Graph(tensors, (Operator("GATHER", (1, 0), (2,)),), (0,), (2,))


def long_run(count: int) -> Graph:
    """One tensor, transposed and reversed in turn."""
    parameters = Tensor.constant(np.int32([1, 0])), Tensor.constant(np.int32([0]))
    operators = (Operator(("TRANSPOSE", "REVERSE_V2")[i % 2], (i + 2, i % 2), (i + 3,)) for i in range(count))
    return Graph((*parameters, *[Tensor("float32", SHAPE)] * (count + 1)), tuple(operators), (2,), (count + 2,))


def deep_network(count: int) -> Graph:
    """Convolutions of one image, each with weights of its own."""
    image, random = Tensor("float32", (1, 32, 32, 16)), np.random.default_rng(0)
    filters = [Tensor.constant(np.float32(random.normal(size=(16, 3, 3, 16)) / 12)) for _ in range(count)]
    options, bias = {"stride_w": 1, "stride_h": 1}, Tensor.constant(np.zeros(16, np.float32))
    operators = (Operator("CONV_2D", (count + 1 + i, i, count), (count + 2 + i,), options) for i in range(count))
    return Graph((*filters, bias, *[image] * (count + 1)), tuple(operators), (count + 1,), (2 * count + 1,))


def seconds_of(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, capture_output=True, check=True)
    return time.perf_counter() - started


def measure(*arguments: object) -> tuple[list[float], int]:
    """The seconds of three runs in a row, and the MiB of another, since sampling takes time."""
    command, peak = [sys.executable, "-P", *map(str, arguments)], 0
    seconds = [seconds_of(command) for _ in range(3)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(True))))
            time.sleep(0.01)
    return seconds, peak >> 20


def main() -> None:
    print(HEADER)
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.tflite")

        def audit(model: Graph | bytes) -> tuple[list[float], int]:
            path.write_bytes(model if isinstance(model, bytes) else write(model))
            return measure("-m", "opsieve.cli", "audit", path, "-b", "litert", "--out", Path(folder, "out"))

        seconds, _ = audit(mobilenet_v2())
        row("MobileNetV2 at 224x224, against 30 s", f"{min(seconds):.1f} s", min(seconds) / 30, 1)
        (slow, large), (quick, small) = audit(deep_network(LAYERS)), audit(deep_network(LAYERS // 10))
        figures = f"{min(slow):.1f} and {min(quick):.1f} s"
        row(f"Time for {LAYERS} convolutions, against a tenth", figures, min(slow) / min(quick), 10)
        row(f"Memory for {LAYERS} convolutions, against a tenth", f"{large} and {small} MiB", large / small, 10)
        (seconds, memory), (own_seconds, own_memory) = audit(embedding()), measure("-c", LITERT, path)
        # A virtual machine may be slow to hand out memory that it has not used lately, which hits the first run alone.
        for which, ours, own in (("first", seconds[0], own_seconds[0]), ("best", min(seconds), min(own_seconds))):
            row(f"Time for the GATHER, against LiteRT's: {which} run", f"{ours:.1f} and {own:.1f} s", ours / own, 5)
        row("Memory for the GATHER, against LiteRT's", f"{memory} and {own_memory} MiB", memory / own_memory, 3)
        (_, many), (_, few) = audit(long_run(OPERATORS)), audit(long_run(OPERATORS // 10))
        row(f"Memory for {OPERATORS:,} operators, against a tenth", f"{many} and {few} MiB", many / few, 1.5)


if __name__ == "__main__":
    main()
