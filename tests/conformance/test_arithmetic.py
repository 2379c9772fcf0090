"""Bounds, from the search to the files that apply them without opsieve."""

import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.execute.subject import Subject
from opsieve.conformance.isolation import Sandbox
from opsieve.conformance.settings import Settings
from opsieve.oracle.registry import GROUPS, SPECS
from opsieve.strategies.registry import RECIPES
from opsieve.strategies.restriction import Restriction
from support.arithmetic import f32, one
from support.commands import check, environment, opsieve, planted, search
from support.drafts import fixed

pytestmark = pytest.mark.usefixtures("inline")


def test_the_default_is_all_operators_and_those_that_move_data_are_a_group():
    assert Settings().selected_ops == tuple(SPECS)
    movement = Settings().updated(ops=["movement"]).ops
    assert len(movement) == 24 and not any(SPECS[op].types for op in movement)


def test_groups_stand_for_their_operators():
    assert Settings().updated(ops=["Matrices,pad"]).ops == ("PAD", "BATCH_MATMUL", "FULLY_CONNECTED")
    assert Settings().updated(ops=["movement", "arithmetic", "recurrent", "variables", "control"]).ops == GROUPS["all"]


def test_arithmetic_has_chains_but_no_gradients():
    ran = check("sound", op="ADD PAD", suite="valid chain gradient", cases=10)
    assert {(t["op"], t["suite"]) for t in ran.report["tallies"]} == {*product(("ADD", "PAD"), ("valid", "chain"))}


@pytest.mark.parametrize("backend", ["runtime", "tensorflow"])
def test_the_runtime_and_tensorflow_agree_with_the_oracle(backend):
    """In one worker, since TensorFlow is slow to start in each."""
    with Sandbox(backend, timeout=60) as sandbox:
        for op in GROUPS["arithmetic"]:
            results = Subject(sandbox).run(fixed(op, "valid", 20), full_timeout=True)
            assert [result.summary for result in results if result.grade.is_failure] == [], op
            assert sum(result.is_right for result in results) > 10, op


def test_an_answer_inside_the_bounds_passes_and_its_share_of_them_is_reported():
    backends = "sound", "at_the_upper_bound"
    nearest, highest = (check(name, "--verbose", op="FULLY_CONNECTED", cases=50) for name in backends)
    assert nearest.code == highest.code == 0
    (near,), (high,) = ([tally["bound_used"] for tally in ran.report["tallies"]] for ran in (nearest, highest))
    assert near["quantized"] <= round(2 / 3, 4) < high["quantized"] <= 1
    assert near["float32"] < high["float32"] <= 1
    assert f"FULLY_CONNECTED {high['float32']:.0%} {high['quantized']:.0%}" in highest.text


def test_one_step_beyond_the_bounds_is_a_finding_which_shows_them_and_whose_reproducer_applies_them(monkeypatch):
    monkeypatch.setenv("BEYOND", "1")
    ran = check("at_the_upper_bound", "--dtype", "float32", "--no-shrink", op="DIV", cases=20)
    assert "not between" in ran.findings[0]["summary"] and "at least float32" in ran.text
    script = [sys.executable, Path("opsieve-out", ran.findings[0]["case"], "reproduce.py")]
    assert subprocess.run(script, capture_output=True, env=environment()).returncode == 1
    monkeypatch.delenv("BEYOND")
    assert subprocess.run(script, capture_output=True, text=True, env=environment()).stdout == "passed\n"


def test_other_bits_fail_only_on_request_and_accepting_them_hides_no_wrong_value(monkeypatch):
    def run(*more):
        return check("at_the_upper_bound", "--dtype", "int8", "--no-shrink", *more, op="MEAN", cases=20)

    exact = "--bit-exact-with", planted("sound")
    assert run().code == 0
    ran = run(*exact)
    assert {finding["kind"] for finding in ran.findings} == {"wrong-bits"}
    assert f"within the bounds, but unlike {planted('sound')}" in ran.text and "--bit-exact-with" in ran.text
    assert "but the reference returns" in ran.text and "reference int8[" in ran.text
    opsieve("accept")
    assert run(*exact).code == 0
    ran = run()
    assert (ran.code, ran.report["gone"]) == (2, []) and "Give --bit-exact-with" in ran.text
    monkeypatch.setenv("BEYOND", "1")
    assert "wrong-value" in {finding["kind"] for finding in run(*exact).new}


def test_cases_that_the_reference_does_not_answer_are_counted():
    ran = check("sound", "--bit-exact-with", planted("supports_nothing"), op="ADD", cases=10)
    assert ran.code == 0 and f"{ran.total('passed')} case(s) passed on their bounds alone" in ran.text


def test_judge_applies_the_bounds_of_an_export():
    opsieve("export", "--out", "cases", "--op", "MEAN", "--suite", "valid")
    folders = [path.parent for path in Path("cases").glob("*/high_0.bin")]
    for folder in folders:
        (folder / "output_0").write_bytes((folder / "high_0.bin").read_bytes())
    assert opsieve("judge", "cases").code == 0
    folder = next(
        each for each in folders if (high := np.load(each / "high_0.npy")).dtype == "f4" and 0 < high.sum() < 1e9
    )
    (folder / "output_0").write_bytes(np.nextafter(np.load(folder / "high_0.npy"), np.float32("inf")).tobytes())
    assert [finding["kind"] for finding in opsieve("judge", "cases").findings] == ["wrong-value"]


def test_the_shipped_cases_of_all_operators_are_replayed_unless_some_are_chosen(monkeypatch):
    opsieve("export", "--out", "cases", "--op", "ARG_MAX,UNPACK", "--suite", "valid")
    monkeypatch.setattr("opsieve.conformance.runs.replay.SHIPPED_CORPUS", Path("cases"))

    def replayed(*more):
        return {tally["op"] for tally in opsieve("replay", "-b", "runtime", *more).report["tallies"]}

    assert (replayed("--op", "movement"), replayed()) == ({"UNPACK"}, {"ARG_MAX", "UNPACK"})


WHOLE_IMAGE = {"filter.whole-image", "padding.same.after.uneven"}


@pytest.mark.parametrize(
    ("backend", "op", "kind", "terms"),
    [
        ("litert-xnnpack", "MUL", "wrong-shape", {"operand.constant"}),
        ("litert", "CONV_2D", "wrong-value", {*WHOLE_IMAGE, "invoke.threads"}),
        pytest.param("onert", "CONV_2D", "wrong-value", WHOLE_IMAGE, marks=pytest.mark.runtimes),
        pytest.param(
            "onert", "FULLY_CONNECTED", "wrong-shape", {"dense.keep-dims.no-matrix"}, marks=pytest.mark.runtimes
        ),
    ],
)
@pytest.mark.usefixtures("sandboxed")
def test_real_bugs_are_found_unaided_and_once(backend, op, kind, terms):
    ran = opsieve(*search(backend, "--no-known", op=op, cases=500))
    # onert's resized convolution is another bug. It overruns a buffer, so its smallest case varies with the heap.
    findings = [finding for finding in ran.findings if "invoke.twice.resized" not in finding["trigger"]]
    assert [finding["kind"] for finding in findings if terms <= {*finding["trigger"]}] == [kind]


@pytest.mark.parametrize("op", ["CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED"])
def test_the_bias_type_of_int16_data_is_stated_as_a_converter_does(op):
    stated = {"bias.int32": set(), "options.no-bias-type": set(), "dtype.int16": set(), "": set()}
    for draft in fixed(op, "valid", 200):
        if "options.omitted" not in draft.features:
            feature = next(name for name in stated if name in draft.features or not name)
            stated[feature].add(draft.case.graph.operators[0].options["quantized_bias_type"])
    assert stated == {"bias.int32": {2}, "options.no-bias-type": {0}, "dtype.int16": {4}, "": {0}}


@pytest.mark.parametrize(("op", "inputs"), [("CONV_2D", 3), ("ARG_MAX", 2)])
def test_a_dtype_restricts_the_data_and_not_the_bias_or_the_indices_that_go_with_it(op, inputs):
    drafts = fixed(op, "valid", 40, restriction=Restriction(dtypes=("int8",)))
    assert {draft.calls[0].operands[0].dtype for draft in drafts} == {"int8"}
    assert sum(len(draft.calls[0].operands) == inputs for draft in drafts) > 20


@pytest.mark.parametrize(("given", "code"), [(0.3000001, 0), (0.301, 2)])
def test_expected_values_from_elsewhere_need_only_lie_near_the_bounds(given, code):
    Path("case").mkdir()
    Path("case/model.tflite").write_bytes(one("ADD", f32([0.1]), f32([0.2])).model())
    np.save("case/input_0.npy", f32([0.1]))
    np.save("case/expected_0.npy", f32([given]))
    assert opsieve("replay", "case", "-b", "runtime").code == code


@pytest.mark.parametrize("op", [op for op in GROUPS["unary"] if SPECS[op].types.quantized])
def test_a_sweep_tries_every_value_of_a_narrow_type(op):
    seen = {}
    for box in RECIPES[op].boxes[1:]:
        for call in box.calls(range(16)):
            x = call.operands[0]
            seen.setdefault(x.dtype, set()).update(x.value.view(f"u{x.value.itemsize}").tolist())
    assert {dtype: len(values) for dtype, values in seen.items()} == {
        dtype: 256**width for dtype in SPECS[op].dtypes if (width := np.dtype(dtype).itemsize) <= 2
    }
