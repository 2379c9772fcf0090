"""The cost of `check`, a gate and `sweep` on LiteRT, mostly as ratios to baselines of the same run. Linux only.

CPU time is that of the whole command: start-up, every process, shrinking and reports.
Memory is that of the process that does the search. A worker is replaced for each batch, so nothing builds up in it, but
one of LiteRT's bugs allocates until it is stopped. The peak of the largest process is printed too, and shows that.
"""

import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

CHECK = ("check", "-b", "litert", "--op", "STRIDED_SLICE", "--suite", "valid", "--seed", "1")
CASES = 12_000  # fixed ones; Hypothesis adds 0.7 times as many
OPSIEVE = str(Path(sys.executable).with_name("opsieve"))
PR_SET_CHILD_SUBREAPER = 36
HEADER = "| Measure | Figures | Ratio | Target | |\n|---|---|---|---|---|"  # of the table that `row` fills

BASELINES = {
    "hypothesis": """
from hypothesis import HealthCheck, given, settings, strategies as st
COUNT = 2000
@settings(max_examples=COUNT, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.tuples(*[st.integers(-8, 8)] * 16))
def loop(numbers): pass
""",
    "litert": """
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from opsieve.model import Graph, Operator, Tensor, write
COUNT, x = 20000, np.arange(6, dtype="float32")
vectors = [Tensor.constant(np.array([n], "int32")) for n in (1, 5, 2)]
tensors = (Tensor("float32", (6,)), *vectors, Tensor("float32", (2,)))
model = write(Graph(tensors, (Operator("STRIDED_SLICE", (0, 1, 2, 3), (4,)),), (0,), (4,)))
def loop():
    for _ in range(COUNT):
        kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = Interpreter(model_content=model, experimental_op_resolver_type=kernels)
        interpreter.allocate_tensors()
        interpreter.set_tensor(0, x)
        interpreter.invoke()
        interpreter.get_tensor(4)
""",
    "converter": """
import numpy as np, tensorflow as tf
COUNT, x = 100, np.ones((4, 200), "float32")
def one(n):
    function = tf.function(lambda x: x[1:, n::2]).get_concrete_function(tf.TensorSpec(x.shape))
    model = tf.lite.TFLiteConverter.from_concrete_functions([function]).convert()
    interpreter = tf.lite.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], x)
    interpreter.invoke()
    interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
one(0)
def loop():
    for n in range(COUNT):
        one(n + 1)
""",
}
# The command, which leaves its own peak memory in the output folder.
OBSERVED = """
import pathlib, resource, sys
from opsieve.cli import main
status = main()
pathlib.Path(sys.argv[-1], "peak").write_text(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss))
sys.exit(status)
"""
TIMED = "import time\nstart = time.process_time()\nloop()\nprint((time.process_time() - start) / COUNT)"


class Usage(NamedTuple):
    cpu: float
    wall: float
    largest: int  # KiB, the peak of the largest process
    memory: int = 0  # KiB, the peak of the first process


def adopt_orphans() -> None:
    """So that the CPU time of a worker counts even if it outlives its parent."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)


def measure(*command: str) -> Usage:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {process.returncode}")
    with suppress(ChildProcessError):
        while True:
            os.wait()  # orphans count too
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Usage(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall, usage.ru_maxrss)


def run(*arguments: str) -> tuple[Usage, int]:
    with tempfile.TemporaryDirectory() as out:
        return run_into(out, *arguments)


def run_into(out: str, *arguments: str) -> tuple[Usage, int]:
    usage = measure(sys.executable, "-P", "-c", OBSERVED, *arguments, "--out", out)
    usage = usage._replace(memory=int(Path(out, "peak").read_text()))
    return usage, json.loads(Path(out, "report.json").read_text())["cases"]


def gate(*first: str) -> tuple[Usage, int]:
    """A bare `check` on two jobs, once a first run with these arguments has been accepted."""
    with tempfile.TemporaryDirectory() as folder:
        out, profile = f"{folder}/out", ("--profile", f"{folder}/profile.toml")
        check = ("check", "-b", "litert", "--jobs", "2", *profile)
        run_into(out, *check, "--seed", "1", *first)
        measure(OPSIEVE, "accept", out, *profile, "--corpus", f"{folder}/corpus")
        return run_into(out, *check)


def baseline(name: str) -> float:
    done = subprocess.run([sys.executable, "-c", BASELINES[name] + TIMED], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def row(measure: str, figures: str, ratio: float, bound: float, at_least: bool = False) -> None:
    met = ratio >= bound if at_least else ratio <= bound
    target = f"at {'least' if at_least else 'most'} {bound}"
    print(f"| {measure} | {figures} | {ratio:.2f} | {target} | {'met' if met else 'missed'} |", flush=True)


def main() -> None:
    adopt_orphans()
    print(HEADER)
    one, cases = run(*CHECK, "--cases", str(CASES), "--jobs", "1")
    each, converter, hypothesis = one.cpu / cases, baseline("converter"), baseline("hypothesis")
    row("Converter loop against `check`", f"{converter * 1e3:.1f} and {each * 1e3:.2f} ms", converter / each, 25, True)
    row("`check` against bare Hypothesis", f"{each * 1e3:.2f} and {hypothesis * 1e3:.2f} ms", each / hypothesis, 4)
    two, _ = run(*CHECK, "--cases", str(CASES), "--jobs", "2")
    row("One job against two", f"{one.wall:.1f} and {two.wall:.1f} s", one.wall / two.wall, 1.7, True)
    tenth, _ = run(*CHECK, "--cases", str(CASES // 10), "--jobs", "1")
    figures = f"{one.memory >> 10} and {tenth.memory >> 10} MiB"
    figures += f" (largest process: {one.largest >> 10} and {tenth.largest >> 10})"
    row("Memory at ten times the cases", figures, one.memory / tenth.memory, 1.3)
    gated, cases = gate()
    each = gated.cpu / cases
    row("CPU of a gate's case over all operators, against 1 ms", f"{each * 1e3:.2f} ms, {cases:,} cases", each * 1e3, 1)
    row("That gate on two jobs, against a minute", f"{gated.wall:.1f} s", gated.wall / 60, 1)
    swept, cases = run("sweep", "-b", "litert")
    each, bare = swept.cpu / cases, baseline("litert")
    row(f"`sweep` of {cases:,} against bare LiteRT", f"{each * 1e3:.3f} and {bare * 1e3:.3f} ms", each / bare, 3)
    commands = (OPSIEVE, "--help"), (sys.executable, "-c", "import numpy")
    ours, numpy = (min(measure(*command).wall for _ in range(10)) for command in commands)
    row("`--help` against importing NumPy", f"{ours * 1e3:.0f} and {numpy * 1e3:.0f} ms", ours / numpy, 3)


if __name__ == "__main__":
    main()
