"""Cases that only one format can hold, and those with packed, block-wise or float16 tensors, through each interface."""

import shlex
import subprocess
import sys
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given, settings

from opsieve import runtime, strategies
from opsieve.conformance.storage.cases import save_case
from opsieve.oracle.registry import SPECS
from opsieve.strategies.lists import Selection, fixed_case
from opsieve.testing import assert_conforms
from support.commands import environment, gate, opsieve, search
from support.drivers import EXAMPLE, FILES, PERSISTENT, RUNTIME, compiled, needs

pytestmark = pytest.mark.usefixtures("inline")

KINDS = {
    "rope": ("ROPE", {"dtype.float32"}),
    "int4": ("FULLY_CONNECTED", {"weights.int4", "packed.odd-depth"}),
    "int2": ("FULLY_CONNECTED", {"weights.int2"}),
    "blocks": ("FULLY_CONNECTED", {"weights.blocks"}),
    "float16": ("ADD", {"dtype.float16"}),
}
LACKS = {"tflite": "rope", "circle": "int2"}
MATCHES = """
#include "cases/cases.h"
int main(void) {
    int right = 0;
    for (const opsieve_case *c = opsieve_cases; c->name; c++)
        right += opsieve_matches(c->expected, c->expected->data, c->expected->bytes);
    return right;
}
"""
WRONG = """
import numpy as np
from opsieve import oracle

def run(model, inputs):
    return [np.full_like(y, 77) for y in oracle.run(model, inputs)]
"""


@cache
def case_of(kind):
    op, features = KINDS[kind]
    drafts = (fixed_case(op, "valid", number, Selection()) for number in count())
    return next(each.case for each in drafts if features <= each.features and "output.empty" not in each.features)


@pytest.fixture
def stored():
    for kind in KINDS:
        save_case(Path("stored", kind), case_of(kind))
    return "stored"


@pytest.mark.native
@needs("cc")
@pytest.mark.parametrize("format", LACKS)
def test_an_export_leaves_out_what_its_format_cannot_hold(stored, format):
    ran = opsieve("export", stored, "--out", "cases", "--format", format)
    assert ran.code == 0 and f"Left out: a {format} file cannot hold 1 case(s)" in ran.text
    assert {path.name for path in Path("cases").iterdir()} == {*KINDS, "cases.h"} - {LACKS[format]}
    Path("main.c").write_text(MATCHES)
    assert subprocess.run([compiled("./main", "main.c")]).returncode == len(KINDS) - 1
    assert "Exported 4 test(s)" in opsieve("export", stored, "--out", "tests", "--format", format, "--gtest").text
    ran = opsieve("export", f"stored/{LACKS[format]}", "--out", "none", "--format", format)
    assert ran.code == 2 and "they need --format" in ran.text


def test_a_circle_only_finding_of_judge_can_be_exported_again(stored):
    opsieve("export", "stored/rope", "--out", "cases", "--format", "circle")
    Path("cases/rope/status").write_text("crash")
    command = opsieve("judge", "cases").text.partition("replay opsieve ")[2].partition(" circle")[0]
    assert opsieve(*shlex.split(command), "circle").code == 0


@pytest.mark.parametrize("command", ["check", "sweep"])
def test_a_search_says_why_a_tflite_backend_gets_no_circle_operator(command):
    reason = "litert reads tflite files, and that format has no ROPE."
    ran = opsieve(command, "-b", "litert", "--op", "ROPE", "--jobs", 1)
    assert (ran.code, ran.findings, ran.report["problems"]) == (2, [], [f"There is nothing to run: {reason}"])


def test_a_circle_operator_among_others_is_a_note_and_the_baseline_does_not_count_it():
    ran = opsieve(*search("py:opsieve.oracle:run", op="ROPE SIGN", cases=5))
    assert ran.code == 0 and "that format has no ROPE." in ran.text
    assert opsieve("accept").code == 0
    assert (
        f"has 1 of the {sum('tflite' in spec.formats for spec in SPECS.values())} operators"
        in gate("py:opsieve.oracle:run").text
    )


def test_pytest_skips_a_circle_operator_on_a_tflite_backend():
    source = 'from opsieve.testing import operator_tests\ntest = operator_tests("litert", ops="ROPE", suites="valid")'
    Path("test_mine.py").write_text(source)
    done = subprocess.run([sys.executable, "-m", "pytest", "-rs"], env=environment(), capture_output=True, text=True)
    assert "1 skipped" in done.stdout and "that format has no ROPE" in done.stdout


def test_replay_gives_each_backend_what_it_can_read(stored):
    ran = opsieve(
        "replay", stored, "-b", "runtime", "-b", "py:opsieve.oracle:run", "-b", "c=py+circle:opsieve.oracle:run"
    )
    others = {(item["backend"], Path(item["name"]).name) for item in ran.report["items"] if item["outcome"] != "passed"}
    assert (ran.code, others) == (0, {("py:opsieve.oracle:run", "rope"), ("c", "int2")})
    assert opsieve("replay", "stored/rope", "-b", "litert").code == 2


def test_run_and_convert_name_what_the_format_lacks(stored):
    for more in (("run", "-b", "litert"), ("convert", "other.tflite")):
        ran = opsieve(more[0], "stored/rope/model.circle", *more[1:])
        assert ran.code == 2 and "a tflite file cannot hold ROPE" in ran.text
    assert "int2 tensors" in opsieve("convert", "stored/int2/model.tflite", "other.circle").text
    assert opsieve("run", "stored/int2/model.tflite").code == 0


@pytest.mark.parametrize(("kind", "scheme"), [("rope", "py+circle"), ("int2", "py"), ("blocks", "py+circle")])
def test_a_reproducer_fails_until_the_bug_is_fixed(stored, kind, scheme):
    Path("mine.py").write_text(WRONG)
    (finding,) = opsieve("replay", f"stored/{kind}", "-b", f"{scheme}:mine.py:run").findings
    script = Path("opsieve-out", finding["case"], "reproduce.py")
    assert "ml_dtypes" not in script.read_text()
    assert subprocess.run([sys.executable, "-B", script], env=environment()).returncode == 1
    Path("mine.py").write_text("from opsieve.oracle import run")
    assert subprocess.run([sys.executable, "-B", script], env=environment()).returncode == 0


@pytest.mark.native
@needs("cc")
def test_the_example_drivers_support_none_of_the_cases(stored):
    compiled("once", EXAMPLE / "main.c", *RUNTIME)
    compiled("serving", *PERSISTENT)
    ran = opsieve("replay", stored, "-b", f"cmd:./once {FILES}", "-b", "pipe:./serving")
    assert (ran.code, set(ran.outcomes)) == (2, {"unsupported"})


def test_a_program_gets_and_gives_raw_float16_beside_packed_weights(stored):
    Path("driver.py").write_text(
        "import sys, numpy as np\n"
        "from opsieve import model, runtime\n"
        "data = open(sys.argv[1], 'rb').read()\n"
        "graph = model.read(data)\n"
        "fed = enumerate(graph.tensors[index] for index in graph.inputs)\n"
        "inputs = [np.fromfile(f'{sys.argv[2]}{i}', x.dtype).reshape(x.shape) for i, x in fed]\n"
        "for i, y in enumerate(runtime.run(data, inputs)):\n"
        "    y.tofile(f'{sys.argv[3]}{i}')\n"
    )
    ran = opsieve("replay", stored, "-b", f"cmd+circle:{shlex.quote(sys.executable)} driver.py {FILES}")
    assert (ran.code, sorted(ran.outcomes)) == (0, ["passed"] * 4 + ["unsupported"])


def test_assert_conforms_names_the_format_that_a_case_needs():
    assert_conforms(runtime.run, case_of("rope"), format="circle")
    with pytest.raises(ValueError, match="it needs format='circle'"):
        assert_conforms(runtime.run, case_of("rope"))


@settings(max_examples=60, database=None, deadline=None, derandomize=True)
@given(strategies.cases(["DEQUANTIZE", "EMBEDDING_LOOKUP", "RMS_NORM"]))
def test_under_given_a_case_that_the_format_cannot_hold_is_discarded(case):
    for format in LACKS:
        assert_conforms(runtime.run, case, format=format)
