"""`doctor`, on the example driver with the usual mistakes put in, and on functions."""

from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.doctor import probes
from opsieve.conformance.doctor.checks import examine
from opsieve.conformance.execute.subject import Subject
from opsieve.conformance.isolation import Sandbox
from opsieve.oracle import judge
from opsieve.oracle.registry import SPECS
from support.commands import opsieve, planted, search
from support.drivers import EXAMPLE, FILES, RUNTIME, compiled, needs

COUNTS_OUT = "size_t size = byte_count(&tensor->shape, tensor->width);", "size_t size = byte_count(&tensor->shape, 1);"
NO_SHAPES = '".shape"', '".ignored"'
COUNTS_IN = (
    "    require(size == byte_count",
    "    for (size_t at = size / 4; at < size; at++) tensor->data[at] = 0;\n    require(size == byte_count",
)
ONE_OUTPUT = "i < graph.outputs.count", "i < 1"
NO_STATUS = "exit(status);", "exit(status * 0);"
ABORTS = "exit(status);", "(void)status, abort();"
NO_77 = "exit(status);", "exit(!!status);"


def driver(*mistakes):
    source = (EXAMPLE / "main.c").read_text()
    for old, new in mistakes:
        assert old in source
        source = source.replace(old, new)
    Path("main.c").write_text(source)
    return f"cmd:./{compiled('driver', 'main.c', *RUNTIME, f'-I{EXAMPLE}')} {FILES}"


@pytest.mark.native
@needs("cc")
@pytest.mark.parametrize(
    ("mistakes", "said"),
    [
        ([], []),
        ([NO_77], []),
        ([COUNTS_IN], ["takes an input's element count for its byte count"]),
        ([ABORTS], ["crashes on an unknown operator"]),
        (
            [COUNTS_OUT, NO_SHAPES, ONE_OUTPUT, NO_STATUS],
            ["takes element counts for byte counts", "gives only the first output", "ignores statuses"],
        ),
    ],
)
def test_each_mistake_is_named_and_no_other(mistakes, said):
    ran = opsieve("doctor", "-b", driver(*mistakes))
    assert ran.code == bool(said)
    assert (f"{len(said)} mistake" if said else "No mistake found") in ran.text
    assert all(f"mistake {words}" in ran.text for words in said)
    assert ("advice refuses an unknown operator" in ran.text) == (mistakes == [NO_77])


@pytest.mark.native
@needs("cc")
def test_the_other_format_is_tried():
    ran = opsieve("doctor", "-b", driver().replace("cmd:", "cmd+circle:"))
    assert ran.code == 1 and "reads tflite files, and is given circle ones Name it with cmd:" in ran.text


@pytest.mark.native
@needs("cc")
def test_a_declared_abort_is_no_mistake():
    Path("opsieve.toml").write_text('unsupported = ["only PAD"]')
    assert opsieve("doctor", "-b", driver(ABORTS)).code == 0


@pytest.mark.native
@needs("cc")
def test_a_search_points_to_the_doctor():
    ran = opsieve(*search(f"mine={driver(ONE_OUTPUT)}", "--no-shrink", cases=10))
    (note,) = (note for note in ran.report["notes"] if "doctor" in note)
    assert "gives only the first output" in note and note.endswith(f"opsieve doctor -b 'mine=cmd:./driver {FILES}'")


FUNCTIONS = """
from opsieve import runtime
kept = {}
def one_input(model, inputs):
    return runtime.run(model, [inputs[0], *(0 * x for x in inputs[1:])])
def stale(model, inputs):
    return kept.setdefault(model, runtime.run(model, inputs))
def one_output(model, inputs):
    first, *others = runtime.run(model, inputs)
    return [first, *(y[:0] for y in others)]
def swapped(model, inputs):
    return [y.byteswap() for y in runtime.run(model, inputs)]
"""


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("one_input", "feeds only the first"),
        ("stale", "gives the first invocation's"),
        ("swapped", "gives big-endian"),
        ("one_output", "gives only the first output"),
    ],
)
def test_a_function_s_mistakes(name, said):
    Path("functions.py").write_text(FUNCTIONS)
    ran = opsieve("doctor", "-b", f"py:functions.py:{name}")
    assert ran.code == 1 and f"mistake {said}" in ran.text and "1 mistake." in ran.text


NARROW = """
import functions
from opsieve import model, runtime
def run(data, inputs):
    graph = model.read(data)
    if {{each.name for each in graph.operators}} - {ops} or inputs[0].dtype != "{dtype}":
        raise NotImplementedError
    return {function}(data, inputs)
"""


def remarks_on(ops, dtype, function="runtime.run"):
    """Of a runtime that has only these operators, on one type."""
    Path("functions.py").write_text(FUNCTIONS)
    Path("narrow.py").write_text(NARROW.format(ops=set(ops), dtype=dtype, function=function))
    with Sandbox("py:narrow.py:run") as sandbox:
        return {remark.text: remark.level for remark in examine(Subject(sandbox))}


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_a_runtime_with_only_arithmetic_is_examined_in_full(dtype):
    remarks = remarks_on(["CONV_2D", "SUB"], dtype)
    assert set(remarks.values()) == {"ok"}
    assert {"runs a plain model (CONV_2D)", "gives every output", "feeds every input"} <= remarks.keys()


@pytest.mark.parametrize(
    ("dtype", "name", "said"),
    [
        ("int8", "one_input", "feeds only the first input"),
        ("int8", "one_output", "gives only the first output"),
        ("int8", "stale", "gives the first invocation's outputs again"),
        ("float32", "swapped", "gives big-endian outputs"),
    ],
)
def test_the_mistakes_of_a_runtime_with_only_arithmetic_are_named(dtype, name, said):
    remarks = remarks_on(["ADD"], dtype, f"functions.{name}")
    assert [text for text, level in remarks.items() if level in ("mistake", "advice")] == [said]


def test_every_probe_is_valid_and_arithmetic_gives_its_input_back():
    for draft in (*probes.ONE_INPUT, *probes.TWO_INPUTS, *map(probes.side_by_side, probes.ONE_INPUT)):
        assert judge(draft.case).status == "valid"
    for draft in (each for each in probes.ONE_INPUT if SPECS[each.calls[0].op].types):
        assert np.array_equal(draft.verdict.expected[0][0], draft.case.inputs[0])


def test_real_runtimes_have_no_mistake_and_an_empty_one_is_not_vouched_for():
    ran = opsieve("doctor", "-b", "runtime", "-b", "litert")
    assert ran.code == 0 and "advice" not in ran.text
    assert opsieve("doctor", "-b", planted("supports_nothing")).code == 2
