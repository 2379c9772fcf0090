"""Stored cases: `replay`, `keep`, and `export` with `judge`."""

import json
import re
import shutil
import subprocess
from ctypes.util import find_library
from pathlib import Path

import numpy as np
import pytest

from opsieve.conformance.storage.cases import load_case, save_case
from support.commands import OPSIEVE, environment, opsieve, planted, read_report
from support.models import Fed, counting, single
from support.paths import CHECKOUT

pytestmark = pytest.mark.usefixtures("inline")


def saved(name, axis=-1, **given):
    save_case(Path(name), single("UNPACK", [Fed(counting(2, 2))], [(2,), (2,)], num=2, axis=axis), **given)
    return Path(name)


def test_several_jobs_give_the_same_report_as_one():
    saved("corpus/a", 0)
    saved("corpus/b", -1)
    one, two = (
        opsieve("replay", "corpus", "UNPACK/valid/0", "-b", planted("one_bug"), "-j", n, "--out", n) for n in (1, 2)
    )
    assert (two.code, two.outcomes, two.triggers) == (1, ["passed", "failed"], one.triggers)
    assert two.report["tallies"] == one.report["tallies"]


def test_fixed_still_failing_failed_and_passed():
    saved("corpus/a", 0, failed_on={planted("one_bug"): "crash"})
    saved("corpus/b", -1, failed_on={planted("one_bug"): "wrong-value"})
    saved("corpus/deeper/c", -2)
    saved("corpus/deeper/d", 1)
    ran = opsieve("replay", "corpus", "-b", planted("one_bug"))
    assert (ran.code, ran.outcomes) == (1, ["fixed", "still failing", "failed", "passed"])
    assert (ran.report["cases"], ran.triggers) == (4, [["axis.negative"]])


@pytest.mark.parametrize(("intermittent", "outcome"), [("false", "fixed"), ("true", "passed")])
def test_one_pass_of_an_intermittent_case_is_no_fix(intermittent, outcome):
    saved("a", 0, failed_on={planted("one_bug"): "crash"})
    entry = f'op = "UNPACK"\ntrigger = ["rank.2"]\nkinds = ["crash"]\ncase = "a"\nintermittent = {intermittent}'
    Path("opsieve-profile.toml").write_text(f"version = 3\n[[known]]\n{entry}\n")
    assert opsieve("replay", "a", "-b", planted("one_bug")).outcomes == [outcome]


def test_a_model_is_enough():
    whole = saved("whole")
    Path("bare").mkdir()
    shutil.copy(whole / "model.circle", "bare")
    shutil.copy(whole / "model.tflite", "lone.tflite")
    (whole / "input_0.npy").unlink()
    for expected in whole.glob("expected_*"):
        expected.unlink()
    ran = opsieve("replay", "bare", "lone.tflite", "whole", "-b", "runtime", "-b", planted("one_bug"))
    assert ran.outcomes == ["passed", "failed"] * 3


def test_each_damaged_case_is_named_and_costs_no_other_its_verdict():
    damage = {
        "expected_0.npy": (lambda file: np.save(file, np.float32([9, 9])), "disagrees with the oracle"),
        "expected_1.npy": (Path.unlink, "disagrees with the oracle"),
        "input_0.npy": (lambda file: np.save(file, np.int8([1])), "int8"),
        "input_1.npy": (Path.touch, "only 1 input"),
        "model.circle": (lambda file: file.write_bytes(file.read_bytes()[:40]), "model.circle"),
        "model.tflite": (lambda file: shutil.copy(saved("other", 0) / file.name, file), "different graphs"),
        "case.json": (lambda file: file.write_text('{"version": 9}'), "newer opsieve"),
    }
    for name, (spoil, _) in damage.items():
        spoil(saved(f"corpus/{name}-x") / name)
    saved("corpus/sound")
    ran = opsieve("replay", "corpus", "-b", "runtime")
    assert (ran.code, ran.outcomes) == (2, ["passed"] + ["could not run"] * len(damage))
    for item in ran.report["items"][1:]:
        assert item["name"] in item["detail"]
        assert damage[Path(item["name"]).name.removesuffix("-x")][1] in item["detail"]


def test_a_folder_without_cases_exits_2():
    Path("empty").mkdir()
    ran = opsieve("replay", "empty", "-b", "runtime")
    assert ran.code == 2
    assert "holds no case" in ran.text


def test_a_case_saved_again_has_nothing_of_the_earlier_answer():
    saved("case", received=[[counting(2), counting(2)]])
    assert load_case(saved("case")).received == []


def test_keep_stores_a_case_once_and_remembers_who_fails_on_it():
    opsieve("keep", saved("first", failed_on={"a": "crash"}, note="mine"))
    opsieve("keep", saved("second", failed_on={"b": "hang"}))
    (kept,) = Path("opsieve-corpus").iterdir()
    description = json.loads((kept / "case.json").read_text())
    assert (description["failed_on"], description["note"]) == ({"a": "crash", "b": "hang"}, "mine")
    assert (kept / "model.tflite").read_bytes() == Path("first/model.tflite").read_bytes()


def test_exported_cases_are_judged_by_what_the_target_wrote_back():
    assert opsieve("export", "--out", "cases", "--op", "unpack", "--suite", "valid").code == 0
    folders = sorted(path.parent for path in Path("cases").glob("*/case.json"))
    assert opsieve("judge", "cases").code == 2
    for folder in folders:
        Path("results", folder.name).mkdir(parents=True)
        for file in folder.glob("expected_*.bin"):
            shutil.copy(file, Path("results", folder.name, file.stem.replace("expected", "output")))
    ran = opsieve("judge", "cases", "--outputs", "results")
    assert (ran.code, ran.total("passed")) == (0, len(folders))

    wrong = next(f for f in sorted(Path("results").glob("*/output_0"), reverse=True) if f.stat().st_size)
    wrong.write_bytes(bytes(byte ^ 1 for byte in wrong.read_bytes()))
    Path("results", folders[0].name, "status").write_text("crash hard fault")
    ran = opsieve("judge", "cases", "--outputs", "results", "--name", "board")
    assert (ran.code, sorted(finding["kind"] for finding in ran.findings)) == (1, ["crash", "wrong-value"])
    assert not list(Path("opsieve-out").rglob("reproduce.py"))
    again = re.search(r"replay opsieve (export \S+ --out (\S+))", ran.text)
    assert opsieve(*again[1].split()).code == 0
    assert len(list(Path(again[2]).glob("*/input_0.bin"))) == 1

    assert opsieve(*ran.text.rpartition("this run with: opsieve ")[2].split()).code == 0
    ran = opsieve("judge", "cases", "--outputs", "results", "--name", "board")
    assert (ran.code, [bool(finding["note"]) for finding in ran.findings]) == (0, [True, True])
    assert "has no outcomes of target" in opsieve("judge", "cases", "--outputs", "results").text


def test_a_target_s_refusal_may_be_declared_to_mean_unsupported():
    assert opsieve("export", saved("case"), "--out", "cases").code == 0
    (folder,) = (path.parent for path in Path("cases").glob("*/case.json"))
    (folder / "status").write_text("refused Unsupported type")
    assert opsieve("judge", "cases").outcomes == ["failed"]
    Path("opsieve.toml").write_text('unsupported = ["Unsupported t"]')
    assert opsieve("judge", "cases").outcomes == ["unsupported"]


@pytest.mark.skipif(not find_library("c_malloc_debug"), reason="needs glibc's heap checks")
@pytest.mark.parametrize(
    ("backend", "name"),
    [
        ("litert", "mul-data-constant-dtype-float32-input-empty-output-empty-994590"),
        ("tflite", "log_softmax-row-rank-c9178e"),
        pytest.param("onert", "resize_bilinear-image-rank-f6fd4d", marks=pytest.mark.runtimes),
    ],
)
def test_a_stray_write_that_only_some_heaps_show_is_a_known_crash(backend, name):
    checked = environment(LD_PRELOAD=find_library("c_malloc_debug"), MALLOC_CHECK_="3")
    command = [*OPSIEVE, "replay", CHECKOUT / "corpus" / f"{name}.cases.json", "-b", backend]
    # glibc guards a block with one byte of its address, which a stray write matches in about one launch of 256.
    for _ in range(4):
        assert subprocess.run(command, env=checked).returncode == 0
        if kinds := [finding["kind"] for finding in read_report()["findings"]]:
            break
    assert kinds == ["crash"]


def test_an_address_replays_one_case_of_the_fixed_suite():
    assert opsieve("replay", "unpack/valid/7", "-b", planted("sound"), "--out", "one").total("passed") == 1
    addresses = (f"UNPACK/valid/{number}" for number in range(12))
    ran = opsieve("replay", *addresses, "-b", planted("one_bug"), "--out", "some")
    assert (ran.code, ran.report["cases"]) == (1, 12)
    ran = opsieve("replay", "ADD/gradient/0", "-b", planted("sound"))
    assert ran.code == 2 and "the fixed suite has no such case" in ran.text


def test_a_case_file_without_cases_is_no_pass():
    Path("empty.cases.json").write_text('{"version": 1, "cases": []}')
    for command in (["replay", "-b", planted("one_bug")], ["export", "--out", "exported"], ["keep"]):
        ran = opsieve(*command, "empty.cases.json")
        assert ran.code == 2
        assert "holds no case" in ran.text


def test_an_operator_without_a_shipped_case_is_no_pass(monkeypatch):
    monkeypatch.setattr("opsieve.conformance.runs.replay.SHIPPED_CORPUS", saved("corpus/a").parent)
    ran = opsieve("replay", "-b", "runtime", "--op", "PAD")
    assert ran.code == 2
    assert "no case to replay in the shipped corpus for PAD" in ran.text
