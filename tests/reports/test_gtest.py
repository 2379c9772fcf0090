"""Exported GoogleTest files, linked with the example driver."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.errors import UsageError
from opsieve.conformance.storage.cases import save_case
from opsieve.model import Case
from opsieve.model.dtypes import DTYPES, TYPES
from opsieve.reports.export import export_tests
from support.commands import opsieve
from support.drivers import EXAMPLE, PERSISTENT, WARNINGS, compiled, needs
from support.findings import HOSTILE, backward, idle_ellipsis, named, negative_padding, padded, twice
from support.models import Fed, counting, padding, reversal, single

needs_gtest = pytest.mark.skipif(not Path("/usr/include/gtest").exists(), reason="needs GoogleTest")

OPEN = padding(counting(2), signature=(-1,))
FED = single("PAD", [Fed(counting(2)), Fed(np.int32([[1, 1]]))], [(4,)])
CASES = {
    "a-plain": padded(),
    "b-twice": twice(padded()),
    "c-resized": Case(OPEN.graph, (*OPEN.feeds, (counting(3),))),
    "d-invalid": negative_padding(),
    "d-invalid-later": Case(FED.graph, (*FED.feeds, (counting(2), np.int32([[3, -1]])))),
    "e-scalars": single("UNPACK", [Fed(counting(2))], [(), ()], num=2, axis=0),
    "f-unsupported": idle_ellipsis(),
    "g-backward": backward(named(padded(), HOSTILE.replace("\ud800", ""))),
}
# A runtime that pads on the wrong side, checks no padding, and refuses the first axis.
FAULTS = [
    ("output->data, &shape, before);", "output->data, &shape, input->shape.sizes[0] == 3 ? ORIGIN : before);"),
    (
        'check(before[axis] >= 0 && after >= 0, "a padding is negative");',
        "if (before[axis] < 0) before[axis] = 0, after--;",
    ),
    ("op->axis >= -rank", "op->axis > 0"),
]


def outcomes(kernels):
    sources = [path for path in PERSISTENT if path.name != "kernels.c"] + [kernels]
    objects = [compiled(f"{n}.o", "-c", "-DNO_MAIN", f"-I{EXAMPLE}", path) for n, path in enumerate(sources)]
    subprocess.run(["g++", "tests.o", *objects, "-lgtest", "-lgtest_main", "-pthread", "-o", "tests"], check=True)
    subprocess.run(["./tests", "--gtest_output=json:results.json"], capture_output=True)
    tests = json.loads(Path("results.json").read_text())["testsuites"][0]["testsuite"]
    return {test["name"][5:]: "FAILED" if "failures" in test else test["result"] for test in tests}


@pytest.mark.native
@needs("cc", "g++")
@needs_gtest
def test_exported_tests_pass_on_a_sound_runtime_and_fail_on_its_bugs():
    for name, case in CASES.items():
        save_case(Path("findings", name), case)
    assert opsieve("export", "findings", "--gtest", "--out", "suite").code == 0
    subprocess.run(["g++", "-std=c++14", *WARNINGS, "-c", "suite/opsieve_test.cc", "-o", "tests.o"], check=True)
    sound = dict.fromkeys(["APlain", "BTwice", "CResized", "DInvalid", "DInvalidLater", "EScalars"], "COMPLETED")
    sound |= {"FUnsupported": "SKIPPED", "GBackward": "SKIPPED"}
    assert outcomes(EXAMPLE / "kernels.c") == sound

    source = (EXAMPLE / "kernels.c").read_text()
    for old, new in FAULTS:
        assert old in source
        source = source.replace(old, new)
    Path("kernels.c").write_text(source)
    assert outcomes("kernels.c") == sound | dict.fromkeys(
        ["CResized", "DInvalid", "DInvalidLater", "EScalars"], "FAILED"
    )


ECHO = """
#include "opsieve_driver.h"
static opsieve_status load(const void *model, size_t bytes) { return (void)model, (void)bytes, opsieve_ran(); }
static opsieve_status invoke(const opsieve_array *inputs, size_t count, opsieve_array *outputs, size_t output_count) {
    return (void)count, (void)output_count, outputs[0] = inputs[0], opsieve_ran();
}
static void unload(void) {}
const opsieve_driver opsieve_runtime = {NULL, load, invoke, unload, NULL, NULL};
"""


def extremes(dtype):
    type = TYPES[dtype]
    others = [-np.inf, np.nan, -0.0, 0.1] if type.kind == "float" else []
    return np.array([type.min, type.smallest, *others, type.max], type.numpy)


@pytest.mark.native
@needs("cc", "g++")
@needs_gtest
def test_a_mismatch_is_shown_as_values():
    """The runtime returns its input."""
    late = np.zeros((20, 2), "int8")
    late[15] = -3, 4
    cases = [(dtype, reversal(extremes(dtype))) for dtype in DTYPES]
    cases += [
        ("late", reversal(late)),
        ("longer", padded()),
        ("bounded", single("LOGISTIC", [Fed(np.float32([0]))], [(1,)])),
    ]
    source = export_tests(cases, Path())
    Path("echo.c").write_text(ECHO)
    objects = source, compiled("echo.o", "-c", "echo.c")
    subprocess.run(["g++", *objects, "-lgtest", "-lgtest_main", "-pthread", "-o", "tests"], check=True)
    printed = subprocess.run(["./tests"], capture_output=True, text=True).stdout

    for dtype in DTYPES:
        words = re.search(rf"received {dtype} \[(.*)\]", printed)[1].split(", ")
        parse = {"float": float, "bool": ["false", "true"].index}.get(TYPES[dtype].kind, int)
        assert np.array([*map(parse, words)], TYPES[dtype].numpy).tobytes() == extremes(dtype).tobytes()
    assert "element [15, 0] is -3, not 4\n  expected int8 [..., 0, 0, 0, 0, 0, 0, 0, 0, 4, -3, 0," in printed
    assert re.search(r"it has \d+ bytes, not \d+\n  expected float32 \[0, ", printed)
    assert re.search(r"element \[0\] is 0, not between 0\.49\d+ and 0\.50\d+", printed)


@pytest.mark.parametrize("name", ["opsieve_test.cc", "opsieve_driver.h"])
def test_only_an_earlier_export_is_replaced(tmp_path, name):
    for _ in range(2):
        export_tests([("one", padded())], tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="holds something else"):
        export_tests([("one", padded())], tmp_path)
    assert (tmp_path / name).read_text() == "mine"
