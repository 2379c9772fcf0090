"""`opsieve_test.cc`: a GoogleTest test for each case, which runs it on the callbacks of a `pipe:` driver."""

import re
from collections.abc import Sequence

from ...model import Array, Format
from ...model.dtypes import FLOATS
from ...oracle import Bounds
from ...oracle.notation import declarations, expression
from ...oracle.verdict import first_trace
from ..jinja import environment
from .header import ArrayPool, JudgedCase, c_string, tensor_facts

BANNER = "// GoogleTest tests exported by opsieve."


def gtest(cases: Sequence[JudgedCase], format: Format) -> str:
    pool = ArrayPool()
    names = _identifiers([each.name for each in cases])
    tests = [_test(name, each, format, pool) for name, each in zip(names, cases, strict=True)]
    template = environment(__package__).get_template("opsieve_test.cc.jinja")
    return template.render(banner=BANNER, format=format, definitions=pool.definitions, tests=tests, **tensor_facts())


def _identifiers(names: Sequence[str]) -> list[str]:
    """GoogleTest reserves underscores. The number keeps the names apart."""
    words = (re.findall("[A-Za-z0-9]+", name) for name in names)
    return [f"Case{number}{''.join(map(str.capitalize, each))}" for number, each in enumerate(words, 1)]


def _test(name: str, judged: JudgedCase, format: Format, pool: ArrayPool) -> dict[str, object]:
    _, case, verdict = judged
    trace, model = first_trace(verdict), case.model(format)

    def tensors(arrays: Sequence[Array], bounds: Sequence[Bounds | None] = ()) -> str:
        return f"{{{pool.tensors(arrays, bounds)}, {len(arrays)}}}"

    shapes, invocations = [case.graph.tensors[index].shape for index in case.graph.inputs], []
    for run, feed in enumerate(case.feeds):
        resized = [position for position, array in enumerate(feed) if array.shape != shapes[position]]
        expected = verdict.expected[run] if verdict.expected and run < len(verdict.expected) else []
        invocations.append((tensors(feed), ", ".join(map(str, resized)), tensors(expected, verdict.bounds_in(run))))
        shapes = [array.shape for array in feed]
    backward = case.output_gradients is not None
    floats = [position for position, array in enumerate(case.inputs) if array.dtype.name in FLOATS]
    return {
        "name": name,
        # As literals, since no text can break out of one.
        "remarks": [c_string(line) for line in (expression(trace), *declarations(trace), verdict.detail) if line],
        "verdict": "kMayRefuse" if verdict.beyond_tflite else f"k{verdict.status.capitalize()}",
        "model": f"{pool.data(model)}, {len(model)}",
        "results": len(case.inputs if backward else case.graph.outputs),
        "invocations": invocations[:1] if backward else invocations,
        "backward": backward and (tensors(case.output_gradients or ()), ", ".join(map(str, floats))),
    }
