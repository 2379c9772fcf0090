"""Times the runtime's kernels against LiteRT's builtin ones on 64 MB tensors, and prints Markdown.

    python benchmarks/kernels.py [WORD]...      (only the cases whose name holds one of the words)

Times are CPU time, the best of several turns. The exit status is 1 when a target is missed.
"""

import gc
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from math import prod
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import interpreter as litert

from opsieve.model import Array, Graph, Operator, Tensor, write
from opsieve.model.graph import Shape
from opsieve.runtime import Interpreter

TURNS = 4
IMAGE, MATRIX = (16, 128, 128, 64), (262144, 64)
SMALL_IMAGE, SMALL_MATRIX = (16, 40, 40, 64), (25600, 64)  # a tenth of the size, as near as even sizes allow
MEAN_RATIO, WORST_RATIO, MEMORY_RATIO = 1.2, 2.0, 1.2
GROWTH = 2.0  # of the cost of one element at ten times the size; quadratic work would make it 10


class Workload(NamedTuple):
    operator: str
    variant: str
    inputs: Sequence[Any]  # a tuple is the shape of a float32 input; anything else is a constant
    options: dict[str, Any] = {}  # noqa: RUF012
    outputs: int = 1

    def model(self) -> bytes:
        tensors = [Tensor("float32", x) if isinstance(x, tuple) else constant(x) for x in self.inputs]
        reads, writes = tuple(range(len(tensors))), tuple(range(len(tensors), len(tensors) + self.outputs))
        feeds = tuple(i for i in reads if tensors[i].data is None)
        tensors += [Tensor("float32", (), has_rank=False)] * self.outputs
        return write(Graph(tuple(tensors), (Operator(self.operator, reads, writes, self.options),), feeds, writes))

    def feeds(self, pool: Array) -> list[Array]:
        return [pool[i : i + prod(x)].reshape(x) for i, x in enumerate(self.inputs) if isinstance(x, tuple)]


def constant(value: Any) -> Tensor:
    return Tensor.constant(np.array(value, np.float32 if isinstance(value, float) else np.int32))


def cases(image: Shape, matrix: Shape) -> Iterator[Workload]:
    (n, h, w, c), (rows, columns) = image, matrix
    zeros, ones, none, random = [0] * 4, [1] * 4, [0, 0], np.random.default_rng(0)
    yield Workload("STRIDED_SLICE", "crop height, width", [image, [0, 1, 1, 0], [n, -1, -1, c], ones])
    yield Workload("STRIDED_SLICE", "outer step 2", [matrix, none, [*matrix], [2, 1]])
    yield Workload("STRIDED_SLICE", "inner step 2", [image, zeros, [*image], [1, 1, 1, 2]])
    yield Workload("STRIDED_SLICE", "inner reversed", [matrix, none, none, [1, -1]], {"begin_mask": 3, "end_mask": 3})
    yield Workload("SLICE", "outer", [image, [1, 0, 0, 0], [-1] * 4])
    yield Workload("SLICE", "inner", [matrix, [0, 8], [-1, 48]])
    for variant, shape, paddings in (
        ("height, width", image, [none, [1, 1], [1, 1], none]),
        ("outer", matrix, [[8, 8], none]),
        ("inner", matrix, [none, [1, 1]]),
    ):
        yield Workload("PAD", variant, [shape, paddings])
        yield Workload("PADV2", variant, [shape, paddings, 1.5])
        yield Workload("MIRROR_PAD", variant, [shape, paddings])
    for variant, shape, axis in (("outer", image, 0), ("inner", matrix, 1)):
        size, before, after = shape[axis], shape[:axis], shape[axis + 1 :]
        yield Workload("UNPACK", variant, [shape], {"num": size, "axis": axis}, size)
        yield Workload("PACK", variant, [before + after] * size, {"values_count": size, "axis": axis})
        yield Workload("SPLIT", variant, [axis, shape], {"num_splits": 4}, 4)
        yield Workload("SPLIT_V", variant, [shape, [3, -1, 5], axis], {"num_splits": 3}, 3)
        yield Workload("CONCATENATION", variant, [(*before, size // 4, *after)] * 4, {"axis": axis})
    for variant, axis in (("outer", 0), ("inner", 1)):
        half = (rows // 2, columns) if axis == 0 else (rows, columns // 2)
        yield Workload("GATHER", variant, [matrix, random.permutation(matrix[axis])], {"axis": axis})
        yield Workload("REVERSE_V2", variant, [matrix, [axis]])
        yield Workload("TILE", variant, [half, [2 - axis, 1 + axis]])
        yield Workload("BROADCAST_TO", variant, [(rows, 1) if axis else (1, columns), [*matrix]])
        yield Workload("DYNAMIC_UPDATE_SLICE", variant, [matrix, half, [1, 1]])
    yield Workload("GATHER", "batched", [image, random.integers(w, size=(n, w))], {"axis": 2, "batch_dims": 1})
    yield Workload("GATHER_ND", "rows", [image, random.integers([n, h, w], size=(rows, 3))])
    yield Workload("TRANSPOSE", "height with width", [image, [0, 2, 1, 3]])
    yield Workload("TRANSPOSE", "to channels first", [image, [0, 3, 1, 2]])
    yield Workload("TRANSPOSE", "matrix", [matrix, [1, 0]])
    yield Workload("SPACE_TO_BATCH_ND", "padded", [image, [2, 2], [[1, 1], [1, 1]]])
    yield Workload("BATCH_TO_SPACE_ND", "cropped", [image, [2, 2], [[1, 1], [1, 1]]])
    yield Workload("SPACE_TO_DEPTH", "block 2", [image], {"block_size": 2})
    yield Workload("DEPTH_TO_SPACE", "block 2", [image], {"block_size": 2})


def best(*jobs: Callable[[], object]) -> list[float]:
    """Milliseconds. The jobs take turns, so that a busy moment hits them alike."""
    times = [float("inf")] * len(jobs)
    for _ in range(TURNS):
        for i, job in enumerate(jobs):
            start = time.process_time()
            job()
            times[i] = min(times[i], 1000 * (time.process_time() - start))
    return times


def execute_phase(ours: Interpreter) -> Callable[[], None]:
    """The kernels alone, like LiteRT's `invoke`: inputs are already in the arena, and outputs stay there."""
    return ours._allocate().execute


class Result(NamedTuple):
    ours: float
    theirs: float
    memory: float
    growth: float


def measure(case: Workload, small: Workload, pool: Array) -> Result:
    model, feeds = case.model(), case.feeds(pool)
    tracemalloc.start()
    ours = Interpreter(model)
    outputs = ours.invoke(feeds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ours.plan is not None
    memory = peak / (ours.plan.arena_size + sum(output.nbytes for output in outputs))

    resolver = litert.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    theirs = litert.Interpreter(model_content=model, num_threads=1, experimental_op_resolver_type=resolver)
    theirs.allocate_tensors()
    for detail, array in zip(theirs.get_input_details(), feeds, strict=True):
        theirs.set_tensor(detail["index"], array)
    theirs.invoke()
    for detail, output in zip(theirs.get_output_details(), outputs, strict=True):
        if not np.array_equal(theirs.tensor(detail["index"])(), output):
            raise SystemExit(f"{case.operator} {case.variant}: the two runtimes disagree")

    tenth = Interpreter(small.model())
    share = sum(x.size for x in tenth.invoke(small.feeds(pool))) / sum(x.size for x in outputs)
    our_time, their_time, small_time = best(execute_phase(ours), theirs.invoke, execute_phase(tenth))
    return Result(our_time, their_time, memory, our_time * share / small_time)


def chain(length: int) -> bytes:
    """Transposes, each reading the one before."""
    tensors = (constant([1, 0]), *[Tensor("float32", (2, 2))] * (length + 1))
    operators = tuple(Operator("TRANSPOSE", (i + 1, 0), (i + 2,)) for i in range(length))
    return write(Graph(tensors, operators, (1,), (length + 1,)))


def main(words: Sequence[str]) -> int:
    gc.freeze()
    pool = np.random.default_rng(0).random(prod(IMAGE) + 64, np.float32)
    print("| Operator | Case | opsieve, ms | LiteRT, ms | Ratio | Peak / (arena + outputs) | Growth |")
    print("|---|---|--:|--:|--:|--:|--:|")
    results = []
    for case, small in zip(cases(IMAGE, MATRIX), cases(SMALL_IMAGE, SMALL_MATRIX), strict=True):
        if not words or any(word in f"{case.operator} {case.variant}" for word in words):
            results.append(measure(case, small, pool))
            ours, theirs, memory, growth = results[-1]
            figures = f"{ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} | {memory:.2f} | {growth:.2f}"
            print(f"| {case.operator} | {case.variant} | {figures} |", flush=True)
    if not results:
        raise SystemExit(f"no case matches {' or '.join(words)}")

    short, long = chain(1000), chain(10_000)
    short_time, long_time = best(lambda: Interpreter(short), lambda: Interpreter(long))
    ratios = [result.ours / result.theirs for result in results]
    targets = [
        ("Time against LiteRT, geometric mean", geometric_mean(ratios), MEAN_RATIO),
        ("Time against LiteRT, worst", max(ratios), WORST_RATIO),
        ("Peak memory against arena plus outputs, worst", max(result.memory for result in results), MEMORY_RATIO),
        ("Growth of the time per element from a tenth of the size, worst", max(r.growth for r in results), GROWTH),
        ("Growth of the load time per operator, from 1,000 to 10,000", long_time / short_time / 10, GROWTH),
    ]
    print("\n| Measure | Figure | Target | Met |\n|---|--:|--:|---|")
    for name, figure, target in targets:
        print(f"| {name} | {figure:.2f} | {target} | {'yes' if figure <= target else 'NO'} |")
    print(f"\nA chain of 1,000 operators loads in {short_time:.0f} ms, and one of 10,000 in {long_time:.0f} ms.")
    return any(figure > target for _, figure, target in targets)


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1:]))
