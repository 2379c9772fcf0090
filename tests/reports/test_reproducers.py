"""The scripts are run as a maintainer would: from elsewhere, and where opsieve cannot be imported."""

import base64
import re
import shlex
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from opsieve.conformance.backends.endings import MEMORY_LIMIT
from opsieve.reports.reproducers import write_reproducers
from support.findings import (
    backward,
    finding,
    floats,
    hostile_report,
    idle_ellipsis,
    negative_padding,
    padded,
    report_of,
    stored,
    twice,
)
from support.models import Fed, counting, padding, single

WITHOUT_OPSIEVE = "import runpy, sys; sys.modules['opsieve'] = None; runpy.run_path(sys.argv[1], run_name='__main__')"


def script(out, case, backend, options=(), **fields):
    found = stored(out, case, backend=backend, **fields)
    write_reproducers(report_of(found, replay_options=options), out)
    return out / found.case / "reproduce.py"


def run(path):
    command = [sys.executable, "-B", "-c", WITHOUT_OPSIEVE, path]
    return subprocess.run(command, capture_output=True, text=True, cwd=path.parent, timeout=120, check=False)


def assert_fails(path, evidence):
    result = run(path)
    assert result.returncode != 0 and evidence in result.stderr, result.stderr


def assert_passes(path):
    result = run(path)
    assert result.returncode == 0 and "passed" in result.stdout, result.stderr


def slicing(x, begin, end, stride, size, **options):
    return single("STRIDED_SLICE", [Fed(x), [begin], [end], [stride]], [(size,)], **options)


RESIZED = replace(padding(counting(2), signature=(-1,)), feeds=((counting(2),), (counting(4),)))
NEGATIVE_ZERO = single("PADV2", [Fed(counting(1)), [[1, 0]], np.float32(-0.0)], [(2,)])
HUGE_STRIDE = slicing(counting(3), 1, 3, 2**31 - 1, 1)
MISDECLARED = single("PAD", [Fed(counting(2)), [[1, 2]]], [(4,)])
UNSPECIFIED = single("STRIDED_SLICE", [Fed(counting(3)), [2], [3], [1]], [()], shrink_axis_mask=1, begin_mask=1)
WRONG_NUM = single("UNPACK", [Fed(counting(3))], [(), ()], num=2, axis=0)
OVERRUN = single("STRIDED_SLICE", [Fed(counting(3)), [0], [1], [1]], [()], shrink_axis_mask=1, end_mask=1)
BFLOAT16 = padding(np.array([np.nan, -1], "bfloat16"))
runtimes = pytest.mark.runtimes


@pytest.mark.parametrize(
    ("backend", "case", "evidence"),
    [
        ("litert", idle_ellipsis(), "received [array([1., 2.]"),
        ("litert", NEGATIVE_ZERO, "expected [array([-0.,"),
        ("litert-xnnpack", slicing(counting(2), 0, 0, 1, 0, begin_mask=1), "received [array([1., 2.]"),
        ("litert-compiled", slicing(counting(2), 0, 0, 1, 0, begin_mask=1), "received [array([1., 2.]"),
        ("tflite", idle_ellipsis(), "received [array([1., 2.]"),
        pytest.param("tflm", HUGE_STRIDE, "Segmentation fault", marks=runtimes),
        pytest.param("tflm", padding(counting(2, dtype="int64")), "was refused", marks=runtimes),
        pytest.param("tflm", WRONG_NUM, "but it ran", marks=runtimes),
        pytest.param("onert", HUGE_STRIDE, "Segmentation fault", marks=runtimes),
        pytest.param("onert", OVERRUN, "wrote outside output 0", marks=runtimes),
        pytest.param("onert", slicing(counting(1), 1, 0, 1, 0, end_mask=1), "FAILED\nexpected", marks=runtimes),
    ],
)
def test_a_real_bug_fails(tmp_path, backend, case, evidence):
    assert_fails(script(tmp_path, case, backend), evidence)


@pytest.mark.parametrize(
    ("backend", "case"),
    [
        ("litert", RESIZED),
        ("litert", negative_padding()),
        ("litert", MISDECLARED),
        ("litert-ref", NEGATIVE_ZERO),
        ("litert", slicing(counting(2), 1, 1, 1, 0)),
        ("litert", padding(counting(2, dtype="bfloat16"))),
        pytest.param("tflm", twice(padded()), marks=runtimes),
        pytest.param("onert", twice(padded()), marks=runtimes),
        pytest.param("onert", RESIZED, marks=runtimes),
        pytest.param("onert-python", RESIZED, marks=runtimes),
        ("litert-compiled", RESIZED),
    ],
)
def test_a_case_that_a_real_runtime_gets_right_passes(tmp_path, backend, case):
    assert_passes(script(tmp_path, case, backend))


RIGHT = "return [np.pad(x, (1, 2))]"
REFUSE = "raise ValueError('no')"


def function(folder, body, gradient="pass"):
    (folder / "kernel.py").write_text(
        "import os, sys, time\nimport numpy as np\ncalls = []\n"
        f"def run(model, inputs):\n    (x,) = inputs\n    calls.append(x)\n    {body}\n"
        f"def gradients(model, inputs, dys):\n    {gradient}\n"
    )


@pytest.mark.parametrize(
    ("case", "bug", "evidence", "fix"),
    [
        (padding(floats(np.nan, 0)), "return [-np.pad(x, (1, 2))]", "received", "return [np.pad(abs(-x), (1, 2))]"),
        (BFLOAT16, "return [-np.pad(x, (1, 2))]", "bfloat16", "return [np.pad(-abs(x), (1, 2))]"),
        (padded(), "return [np.pad(x, (1, 2))[None]]", "received", None),
        (padded(), "return [np.pad(x, (1, 2)).view('int32')]", "received", None),
        (padded(), "return [np.pad(x, (1, 2))] * 2", "received", None),
        (padded(), "return None", "not a list of arrays", None),
        (padded(), "sys.exit(0)", "was refused", "raise NotImplementedError"),
        (padded(), "time.sleep(100)", "Timeout", None),
        (twice(padded()), "return [np.pad(calls[0], (1, 2))]", "11.", RIGHT),
        (negative_padding(), RIGHT, "but it ran", REFUSE),
        (negative_padding(), "os.abort()", "Aborted", None),
        (MISDECLARED, "return [np.pad(x, 1)]", "received", RIGHT),
        (UNSPECIFIED, "os.abort()", "Aborted", RIGHT),
    ],
)
def test_a_function_fails_until_it_is_fixed(tmp_path, case, bug, evidence, fix):
    path = script(tmp_path, case, "py:kernel.py:run", ("--timeout", "0.2") if "sleep" in bug else ())
    function(tmp_path, bug)
    assert_fails(path, evidence)
    if fix:
        function(tmp_path, fix)
        assert_passes(path)


def test_gradients(tmp_path):
    path = script(tmp_path, backward(padded()), "py+circle:kernel:run")
    function(tmp_path, RIGHT, "return [dys[0][:2]]")
    assert_fails(path, "expected [array([2., 3.]")
    function(tmp_path, REFUSE, "assert model[4:8] == b'CIR0'; return [dys[0][1:3]]")
    assert_passes(path)


def test_an_intermittent_failure_gets_several_attempts(tmp_path):
    function(tmp_path, "return [np.pad(x, (1, 2)) + np.float32(len(calls) == 5)]")
    assert_fails(script(tmp_path, padded(), f"py:{tmp_path}/kernel.py:run", intermittent=True), "received")


@pytest.mark.parametrize("backend", ["py:absent.py:run", "cmd:./absent {model} {input_prefix} {output_prefix}"])
def test_a_missing_backend_is_no_refusal(tmp_path, backend):
    assert_fails(script(tmp_path, negative_padding(), backend), "absent")


WRITE = '{ head -c 4 /dev/zero; cat "$2"0; head -c 8 /dev/zero; } > "$3"0'


@pytest.mark.parametrize(
    ("case", "program", "evidence"),
    [
        (twice(padded()), f'test -s "$1" && {WRITE}', None),
        (padded(), f'{WRITE}; echo 1,5 > "$3"0.shape', "received"),
        (BFLOAT16, '{ head -c 2 /dev/zero; cat "$2"0; head -c 4 /dev/zero; } > "$3"0', None),
        (padded(), "true", "cannot be read"),
        (padded(), "exit 1", "was refused"),
        (padded(), "exec sleep 100", "timed out"),
        (negative_padding(), "exit 1", None),
        (negative_padding(), "echo 'ERROR: AddressSanitizer: overflow'; exit 1", "crashed"),
        (negative_padding(), "exit 139", "crashed"),
    ],
)
def test_a_command(tmp_path, case, program, evidence):
    backend = f"cmd:sh -c {shlex.quote(program)} sh {{model}} {{input_prefix}} {{output_prefix}}"
    path = script(tmp_path, case, backend, ("--timeout=0.2",) if "sleep" in program else ())
    assert_fails(path, evidence) if evidence else assert_passes(path)


@pytest.mark.parametrize(("backend", "place", "status"), [("runtime", "", 0), ("litert", MEMORY_LIMIT, 1)])
def test_a_script_that_needs_opsieve_says_so_and_replays(tmp_path, backend, place, status):
    path = script(tmp_path, idle_ellipsis(), backend, place=place)
    result = subprocess.run([sys.executable, path], capture_output=True, text=True, cwd=tmp_path, check=False)
    assert result.returncode == status and "Stored cases" in result.stdout, result.stderr
    assert "it needs opsieve" in path.read_text() and "and opsieve" in path.with_name("issue.md").read_text()


def test_a_script_that_replays_finds_a_backend_by_its_relative_path(tmp_path):
    (tmp_path / "tool.py").write_text("def same(model): return model")
    path = script(tmp_path, idle_ellipsis(), "py+rewrite:tool.py:same")
    result = subprocess.run([sys.executable, path], capture_output=True, text=True, cwd=path.parent, check=False)
    assert result.returncode == 0 and "Stored cases" in result.stdout, result.stderr


def test_a_script_that_replays_repeats_an_intermittent_case(tmp_path):
    """The tool is right in the first replay, and wrong from the second on."""
    (tmp_path / "tool.py").write_text(
        "from pathlib import Path\nis_first = not Path('ran').exists()\nPath('ran').touch()\n"
        "def rewrite(model): return model if is_first else b''"
    )
    path = script(tmp_path, padded(), "py+rewrite:tool.py:rewrite", intermittent=True)
    result = subprocess.run([sys.executable, path], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stdout.count("Stored cases")) == (1, 2), result.stdout


def test_hostile_text_stays_out_of_the_code(tmp_path):
    function(tmp_path, RIGHT)
    found = replace(hostile_report(tmp_path).findings[0], backend=f"py:{tmp_path}/kernel.py:run", op='"""\nexit(3)')
    write_reproducers(report_of(found), tmp_path)
    assert_passes(tmp_path / found.case / "reproduce.py")


def test_the_issue_has_the_case_the_model_and_the_versions(tmp_path):
    path = script(tmp_path, idle_ellipsis(), "litert", received=[[counting(2)]])
    text = path.with_name("issue.md").read_text()
    assert all(part in text for part in ("x[..., 1:]", "received: float32[2]", "ai-edge-litert: 2.4.1", "opsieve: 0.1"))
    assert base64.b64decode(re.findall(r"```text\n(.*?)```", text, re.DOTALL)[-1]) == idle_ellipsis().model()


def test_a_missing_folder_is_not_made(tmp_path):
    write_reproducers(report_of(finding()), tmp_path)
    assert not list(tmp_path.iterdir())
