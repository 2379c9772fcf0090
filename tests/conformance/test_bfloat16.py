"""bfloat16, which NumPy and .npy lack, on its way through comparison, files and reports."""

import json
from dataclasses import replace

import numpy as np
import pytest

from opsieve.conformance.backends.raw import read_raw_outputs, write_raw_inputs
from opsieve.conformance.errors import UsageError
from opsieve.conformance.execute.comparison import difference
from opsieve.conformance.runs.invoke import run_once
from opsieve.conformance.storage.case_files import load_cases, write_case_file
from opsieve.conformance.storage.cases import StoredCase, load_case, save_case
from opsieve.oracle import judge
from opsieve.reports.evidence import array_text
from opsieve.reports.html.grids import grid
from opsieve.runtime import gradients
from support.models import Fed, padding, single


def bits(*numbers):
    return np.array(numbers, np.uint16).view("bfloat16")


X = bits(0x3F80, 0x8000, 0x7FC0)  # 1, -0.0 and NaN
CASE = padding(X, 0, 0)


@pytest.mark.filterwarnings("error")
def test_any_nan_equals_any_nan_but_the_zeros_differ():
    assert difference([X], [bits(0x3F80, 0x8000, 0xFF81)]) is None
    assert difference([X], [bits(0x3F80, 0, 0x7FC0)]).summary.endswith("[1] is 0.0, not -0.0")
    assert difference([X], [bits(0x3F80, 0x8000, 0x7F80)]).summary.endswith("[2] is inf, not nan")
    assert difference([X], [X.view("uint16")]).kind == "wrong-dtype"


def test_it_is_shown_like_any_float():
    assert array_text(X) == "bfloat16[3] = [1.0, -0.0, nan]"
    ((_, cells),) = grid("x", X, {}, 0).planes[0].rows
    assert [cell.text for cell in cells] == ["1.0", "-0.0", "nan"]


def test_gradients_are_not_summed_in_bfloat16():
    case = single("TILE", [Fed(X[:1]), [1024]], [(1024,)])
    seeds = (np.ones(1024, "bfloat16"),)
    due = [np.array([1024], "bfloat16")]
    assert difference(due, judge(replace(case, output_gradients=seeds)).expected[0]) is None
    assert difference(due, gradients(case.model(), case.inputs, seeds)) is None


@pytest.mark.parametrize("case", [replace(CASE, feeds=((X,), (X[::-1],))), replace(CASE, output_gradients=(X,))])
def test_a_case_folder_holds_uint16_and_is_read_by_the_declared_type(tmp_path, case):
    save_case(tmp_path, case)
    assert {np.load(file).dtype.name for file in tmp_path.rglob("*.npy")} == {"uint16"}
    assert np.load(tmp_path / "input_0.npy").tolist() == [0x3F80, 0x8000, 0x7FC0]
    loaded = load_case(tmp_path).case
    assert loaded.digest() == case.digest() and loaded.inputs[0].dtype == X.dtype


@pytest.mark.parametrize(("declared", "answered"), [("bfloat16",) * 2, ("bfloat16", "uint16"), ("uint16", "bfloat16")])
def test_an_answer_keeps_its_own_type(tmp_path, declared, answered):
    save_case(tmp_path, padding(X.view(declared), 0, 0), received=[[X.view(answered)]])
    assert difference([X.view(answered)], load_case(tmp_path).received[0]) is None


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("input_0.npy", X.view("int16"), r"input 0 is int16\[3\], but the model takes bfloat16\[3\]"),
        ("expected_0.npy", np.uint16([0x4000, 0x8000, 0x7FC0]), r"disagrees with the oracle.*is 2\.0, not 1\.0"),
    ],
)
def test_a_wrong_file_is_an_error(tmp_path, name, array, cause):
    save_case(tmp_path, CASE)
    np.save(tmp_path / name, array)
    with pytest.raises(UsageError, match=cause):
        load_case(tmp_path)


@pytest.mark.parametrize("damaged", [3, ["bfloat16"], [[[]]]])
def test_damaged_received_dtypes_are_an_error(tmp_path, damaged):
    save_case(tmp_path, CASE)
    (tmp_path / "case.json").write_text(json.dumps({"received_dtypes": damaged}))
    with pytest.raises(UsageError, match=r"case\.json: received_dtypes must be"):
        load_case(tmp_path)


def test_a_case_file(tmp_path):
    path = tmp_path / "one.cases.json"
    write_case_file(path, StoredCase(path, CASE, judge(CASE), {}, ""))
    (loaded,) = load_cases(path)
    assert loaded.case.digest() == CASE.digest() and difference([X], loaded.case.inputs) is None


def test_raw_files(tmp_path):
    write_raw_inputs(tmp_path / "x", [X])
    assert (tmp_path / "x0").read_bytes() == bytes.fromhex("803f 0080 c07f")
    assert difference([X], read_raw_outputs(tmp_path / "x", CASE.graph)) is None


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("bits.npy", lambda file: np.save(file, X.view("uint16"))),
        ("opaque.npy", lambda file: np.save(file, X)),
        ("x.raw", X.tofile),
    ],
)
def test_run_reads_each_form_of_input(tmp_path, name, write):
    (tmp_path / "model").write_bytes(CASE.model())
    write(tmp_path / name)
    assert difference([X], run_once(tmp_path / "model", [tmp_path / name], "runtime", 60, 4096).outputs) is None
