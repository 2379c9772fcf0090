"""Sweeps, shards and clusters."""

import os
import signal
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opsieve.conformance.gate.baseline import Baseline
from opsieve.conformance.isolation import BackendInfo
from opsieve.conformance.runs.plan import Plan
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.cases import load_case
from opsieve.oracle.call_verdict import examine
from opsieve.oracle.registry import MOVEMENT
from opsieve.strategies.registry import RECIPES
from support.commands import check, gate, opsieve, planted, wait_until

pytestmark = pytest.mark.usefixtures("inline")

OP = "SPACE_TO_DEPTH"


@pytest.fixture(scope="module")
def box():
    """The block size and input shape of each valid case."""
    calls = (call for box in RECIPES[OP].boxes for call in box.calls(range(len(box))))
    return [(call.options["block_size"], call.operands[0].shape) for call in calls if examine(call).status == "valid"]


def sweep(name, *more):
    return opsieve("sweep", "-b", planted(name), "--op", OP, "--jobs", 1, *more)


@pytest.mark.parametrize("name", ["sound", "one_at_a_time"])
def test_a_sweep_runs_its_whole_box_and_says_so(name, box):
    Path("opsieve.toml").write_text("time = 0.001")
    ran = sweep(name)
    assert (ran.code, ran.report["cases"], ran.total("passed")) == (0, len(box), len(box))
    assert all(swept["complete"] and swept["box"] in ran.text for swept in ran.report["swept"])


def test_a_sweep_s_failures_are_one_shrunk_finding(box):
    ran = sweep("wrong_blocks")
    (finding,) = ran.findings
    wrong = sum(block == 3 and 0 not in shape for block, shape in box)
    assert (finding["trigger"], finding["hits"], ran.total("passed")) == (["block.above-2"], wrong, len(box) - wrong)
    assert load_case(Path("opsieve-out", finding["case"])).case.inputs[0].shape == (1, 3, 3, 1)


def test_a_crash_in_a_sweep_costs_no_other_case_its_verdict(box):
    ran = sweep("deadly_blocks")
    deadly = sum(block == 3 and shape[1:] == (3, 3, 1) for block, shape in box)
    assert {finding["kind"] for finding in ran.findings} == {"crash"}
    assert (ran.total("new"), ran.total("passed")) == (deadly, len(box) - deadly)


def comparable(ran):
    """A case with the triggers of two findings may count for either."""
    findings = sorted((f["op"], f["trigger"], f["kind"]) for f in ran.findings), sum(f["hits"] for f in ran.findings)
    tallies = sorted(tuple(tally.values()) for tally in ran.report["tallies"])
    return ran.code, findings, tallies, *(ran.report[key] for key in ("cases", "drawn", "coverage", "pairs"))


def test_merged_shards_are_the_whole_run():
    given = {"op": "PAD UNPACK", "suite": "valid invalid", "cases": 60}
    for number in (1, 2, 3):
        check("two_bugs", "--shard", f"{number}/3", "--out", f"s{number}", **given)
    merged = opsieve("merge", "s1", "s2", "s3", "--out", "all")
    assert len(merged.findings) == 3
    assert all(Path("all", finding["case"], "case.json").exists() for finding in merged.findings)
    assert comparable(merged) == comparable(check("two_bugs", **given))

    for folders, said in ((["s1", "s3"], "Missing shards: 2/3"), (["s1", "s1"], "not a further shard")):
        ran = opsieve("merge", *folders)
        assert ran.code == 2
        assert said in ran.text


def test_shards_merged_and_accepted_give_the_baseline_of_the_whole_run():
    given = {"op": "PAD UNPACK", "suite": "valid invalid chain", "cases": 20}
    for number in (1, 2, 3):
        check("one_bug", "--shard", f"{number}/3", "--out", f"s{number}", **given)
    assert "only shard 1/3" in opsieve("accept", "s1").text
    assert (opsieve("merge", "s1", "s2").code, opsieve("accept").code) == (2, 2)
    opsieve("merge", "s1", "s2", "s3")
    assert opsieve("accept", "--profile", "merged-profile.toml").code == 0
    check("one_bug", **given)
    assert opsieve("accept").code == 0
    whole, merged = (tomllib.loads(Path(f"{name}-baseline.toml").read_text()) for name in ("opsieve", "merged"))
    assert [each["lines"] for each in merged["outcomes"]] == [each["lines"] for each in whole["outcomes"]]
    assert gate(planted("one_bug"), "--profile", "merged-profile.toml").code == 0


def merged_gate(*releases):
    """One shard for each release."""
    for number, planted_now in enumerate(releases, 1):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PLANTED", planted_now)
            gate(planted("changing"), "--shard", f"{number}/{len(releases)}", "--out", f"s{number}")
    return opsieve("merge", *(f"s{number + 1}" for number in range(len(releases))))


def test_in_a_sharded_gate_any_shard_may_be_worse_and_only_all_can_show_a_fix(monkeypatch):
    """As on a matrix of machines, one of which has the fix."""
    monkeypatch.setattr("opsieve.conformance.runs.plan.BATCH", 100)
    monkeypatch.setenv("PLANTED", "axis")
    check("changing", cases=130)
    opsieve("accept")
    for releases, code, gone in (
        (("axis", "axis"), 0, []),
        (("axis", "axis int16"), 1, []),
        (("", "axis"), 0, []),
        (("axis", ""), 0, []),
        (("", ""), 1, [["axis.negative"]]),
    ):
        ran = merged_gate(*releases)
        assert (ran.code, ran.gone) == (code, gone), releases
    assert opsieve("merge", "s1", "--out", "half").gone == []
    assert "Dropped" in opsieve("accept").text
    assert merged_gate("", "").code == 0


def test_shards_of_unlike_runs_are_not_merged():
    for number in (1, 2):
        check("sound", "--shard", f"{number}/2", "--out", f"s{number}", op="PAD UNPACK", cases=5 * number)
    assert "s2: not of the same run as s1: it differs in its budget" in opsieve("merge", "s1", "s2").text
    Path("s1/shard.json").write_text('{"version": 1, "plan": 3}')
    assert "s1/shard.json: damaged" in opsieve("merge", "s1", "s2").text
    Path("s1/shard.json").unlink()
    assert "needs the whole output folder" in opsieve("merge", "s1", "s2").text


def test_a_shard_of_unsupported_operators_does_not_fail_the_merged_run():
    for name, code in (("only_unpacks", 0), ("supports_nothing", 2)):
        for number in (1, 2, 3, 4):
            check(name, "--shard", f"{number}/4", "--out", f"s{number}", op="PAD UNPACK", cases=10)
        assert opsieve("merge", "s1", "s2", "s3", "s4").code == code


def test_a_cluster_that_loses_a_worker_finds_the_same():
    distributed = pytest.importorskip("distributed")
    given = {"op": "PAD SLICE UNPACK", "cases": 40}
    Path("stall").touch()
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **local) as cluster,
        ThreadPoolExecutor(1) as thread,
    ):

        def kill_the_worker():
            wait_until(Path("stalled").exists)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            Path("stall").unlink()

        killed = thread.submit(kill_the_worker)
        ran = check("stalls", "--dask", cluster.scheduler_address, **given)
        killed.result()
    assert ran.triggers == [["dtype.int16"]]
    assert comparable(ran) == comparable(check("stalls", **given))


@pytest.mark.parametrize(
    ("ops", "cases"),
    [(("PAD",), 2000), (("PAD", "TILE"), 1000), (("STRIDED_SLICE",), 3000), (tuple(MOVEMENT)[:9], 500)],
)
def test_a_run_of_few_operators_goes_deeper(ops, cases):
    info = BackendInfo("mine", "tflite", "", True, False, True, None)
    plan = Plan(Settings(ops=ops, suites=("valid",)), info, Baseline(), lambda op, _suite: op == ops[0])
    assert sum(len(numbers) for own, numbers in plan.further(0) if own.origin == "fixed") == cases
