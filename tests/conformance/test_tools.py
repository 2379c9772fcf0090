"""Backends that rewrite or compile a model, and do not run it."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.backends.registry import canonical
from opsieve.conformance.execute.rewritten import with_outputs
from opsieve.conformance.isolation import Answer, Request
from opsieve.model import read
from opsieve.strategies.valid import minimal_case
from support import tools
from support.commands import environment, opsieve, search
from support.drafts import fixed

pytestmark = pytest.mark.usefixtures("inline")


def check(name, *more, scheme="py+rewrite", op="REVERSE_V2", **given):
    return opsieve(*search(f"{scheme}:support.tools:{name}", *more, op=op, **given))


@pytest.mark.parametrize("scheme", ["py+rewrite", "py+circle+rewrite"])
def test_a_rewriter_that_changes_nothing_passes_and_gets_no_invalid_model(scheme):
    ran = check("unchanged", scheme=scheme, op="PAD CONV_2D EXP", suite="valid invalid chain gradient", cases=15)
    assert ran.code == 0 and ran.total("passed", "unspecified") == ran.report["cases"] and ran.total("passed") > 120
    assert {tally["suite"] for tally in ran.report["tallies"]} == {"valid", "chain"}


def test_a_wrong_fold_is_found_and_its_finding_keeps_and_shows_both_models():
    ran = check("folds_constants")
    (finding,) = ran.findings
    assert finding["kind"] == "wrong-value" and {"axis.negative", "data.constant"} <= {*finding["trigger"]}
    folder = Path("opsieve-out", finding["case"])
    models = (read((folder / name).read_bytes()) for name in ("model.tflite", "rewritten.tflite"))
    assert [len(graph.operators) for graph in models] == [1, 0]
    assert "reverse_v2(x, axis=[-1])" in ran.text and "rewritten return c c: float32[2] =" in ran.text
    assert all("return c" in path.read_text() for path in (folder / "issue.md", Path("opsieve-out/report.html")))
    replayed = subprocess.run([sys.executable, folder / "reproduce.py"], capture_output=True, env=environment())
    assert replayed.returncode == 1
    assert opsieve("accept").code == 0
    assert check("folds_constants", seed=2).code == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("truncates", "its model is malformed"),
        ("drops_the_axis", "its model is invalid: it breaks "),
        ("adds_an_input", "its model has another interface: there are"),
        ("drops_quantization", "its model has another interface: input 0 is int8"),
        ("returns_nothing", "it gave no model"),
        ("appends_custom", "neither the first model nor LiteRT has the operator npu"),
    ],
)
def test_a_bad_model_is_a_wrong_answer(name, words):
    ran = check(name, "--no-shrink", "--dtype", "int8", "--without", "data.constant", cases=15)
    assert {finding["kind"] for finding in ran.findings} == {"wrong-model"}
    assert words in ran.findings[0]["summary"]


def test_a_model_beyond_the_oracle_runs_on_litert_or_is_untested():
    wrong = check("appends_atan2", "--dtype", "float32", "--no-shrink", cases=10)
    assert wrong.findings[0]["kind"] == "wrong-value" and "run on LiteRT" in wrong.findings[0]["message"]
    assert "y = atan2(t, t)" in wrong.text
    untested = check("appends_atan2", "--dtype", "uint8", cases=5)
    assert (untested.code, untested.findings, untested.total("passed")) == (2, [], 0)
    assert "rewritten model(s) are untested" in untested.text


def test_a_bug_of_litert_is_not_held_against_the_rewriter():
    case = minimal_case("REVERSE_V2").case
    answer = Answer("ran", [[np.frombuffer(tools.appends_atan2(case.model()), np.uint8)]])
    always_wrong = Answer("ran", [[np.float32([7, 7, 7])]])
    judged = with_outputs(Request(case.model(), case.feeds), answer, lambda _: always_wrong, ())
    assert judged.status == "unsupported" and "fails on the first model too" in judged.message


def test_a_rewriter_may_narrow_its_interface_under_a_value_policy():
    assert check("narrows", "--dtype", "int64", "--no-shrink", cases=20).findings[0]["kind"] == "wrong-model"
    assert check("narrows", "--dtype", "int64", "--value-policy", "narrow-64", cases=40).code == 0


def test_a_program_may_be_the_rewriter():
    assert opsieve(*search("cmd+rewrite:cp {model} {output}", cases=10)).total("passed") == 17
    silent = opsieve(*search("cmd+rewrite+circle:true {model} {output}", "--no-shrink", cases=5))
    assert silent.findings[0]["summary"] == "it gave no model"
    assert "lacks {output}" in opsieve("check", "-b", "cmd+rewrite:cp {model}").text
    assert "rewrites a plain model" in opsieve("doctor", "-b", "cmd+rewrite:cp {model} {output}").text


def test_the_words_of_a_scheme_may_be_in_any_order():
    assert canonical("CMD+Circle+Rewrite: opt {model} {output}") == "cmd+rewrite+circle:opt {model} {output}"


@pytest.mark.parametrize(("suite", "op"), [("valid", "GATHER"), ("chain", "PAD"), ("chain", "CONV_2D")])
def test_rewriters_get_more_constants(suite, op):
    def without_inputs(folding):
        drafts = fixed(op, suite, 60, ops=(op, "ADD", "PAD"), folding=folding)
        assert all(draft.verdict.status == "valid" for draft in drafts)
        return sum(not draft.case.graph.inputs for draft in drafts)

    assert without_inputs(folding=True) > max(12, 2 * without_inputs(folding=False))


def test_what_was_only_compiled_is_never_shown_as_passed():
    ran = check("compiles", scheme="py+compile", cases=10)
    assert (ran.code, ran.total("passed"), ran.total("compiled")) == (0, 0, 17)
    assert "17 case(s) went no further than compiling" in ran.text and "passed compiled unsupported" in ran.text
    assert "<skipped" in Path("opsieve-out/junit.xml").read_text()
    assert "<system-out" not in Path("opsieve-out/junit.xml").read_text()
    assert 'td class="compiled"' in Path("opsieve-out/report.html").read_text()
    Path("model.tflite").write_bytes(minimal_case("PAD").case.model())
    for command in ("replay", "audit"):
        assert {*opsieve(command, "model.tflite", "-b", "cmd+compile:true {model}").outcomes} == {"compiled"}


def test_a_compiler_s_crashes_and_refusals_count(monkeypatch):
    monkeypatch.setenv("FRAGILE", "1")
    (crash,) = check("compiles", scheme="py+compile", cases=60).findings
    assert crash["kind"] == "crash" and "axis.negative" in crash["trigger"]
    assert crash["boundary"].startswith("compiles with")
    refusing = opsieve(*search("cmd+compile:false {model}", "--no-shrink", cases=5))
    assert refusing.findings[0]["kind"] == "refused"


def test_a_compiler_that_rightly_refuses_invalid_models_has_no_pass_either():
    ran = check("validates", scheme="py+compile", suite="invalid", cases=20)
    assert (ran.code, ran.total("passed")) == (0, 0) and ran.total("compiled") > 10


def test_a_backend_may_run_some_models_and_only_compile_others():
    ran = check("runs_only_floats", scheme="py", cases=40)
    assert ran.code == 0 and ran.total("passed") > 5 and ran.total("compiled") > 5
