"""Sweeps, shards and clusters."""

import json
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opsieve.conformance.jobs.plan import budget
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.cases import load_case
from opsieve.oracle.ruling import examine
from opsieve.strategies.registry import RECIPES
from support.commands import check, opsieve, planted, wait_until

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


def essence(ran):
    findings = sorted((f["op"], f["trigger"], f["kind"], f["hits"]) for f in ran.findings)
    tallies = sorted(tuple(tally.values()) for tally in ran.report["tallies"])
    return ran.code, findings, tallies, *(ran.report[key] for key in ("cases", "drawn", "coverage", "pairs"))


def test_merged_shards_are_the_whole_run():
    given = {"op": "PAD UNPACK", "suite": "valid invalid", "cases": 60}
    for number in (1, 2, 3):
        check("two_bugs", "--shard", f"{number}/3", "--out", f"s{number}", **given)
    merged = opsieve("merge", "s1", "s2", "s3", "--out", "all")
    assert len(merged.findings) == 3
    assert all(Path("all", finding["case"], "case.json").exists() for finding in merged.findings)
    assert essence(merged) == essence(check("two_bugs", **given))

    for folders, said in ((["s1", "s3"], "Missing shards: 2/3"), (["s1", "s1"], "not a further shard")):
        ran = opsieve("merge", *folders)
        assert ran.code == 2
        assert said in ran.text


def test_a_case_that_two_shards_draw_counts_once():
    first = check("sound", "--shard", "1/2", "--out", "s1", cases=20)
    shutil.copytree("s1", "s2")
    Path("s2/report.json").write_text(json.dumps(first.report | {"shard": "2/2"}))
    merged = opsieve("merge", "s1", "s2")
    assert (merged.report["cases"], merged.report["pairs"]) == (first.report["cases"], first.report["pairs"])


def test_a_limit_is_gone_only_if_no_shard_met_it(monkeypatch):
    """As on a matrix of machines, one of which has the kernels."""
    monkeypatch.setattr("opsieve.conformance.jobs.plan.UNIT_CASES", 60)
    Path("opsieve-profile.toml").write_text('[[limit]]\nop = "UNPACK"\ntrigger = ["dtype.float32|dtype.int64"]')
    for number, wrong in ((1, ""), (2, "limit")):
        monkeypatch.setenv("PLANTED", wrong)
        ran = check("changing", "--shard", f"{number}/2", "--out", f"s{number}", cases=120)
        assert bool(ran.report["gone"]) == (not wrong)
    assert opsieve("merge", "s1", "s2").report["gone"] == []
    assert opsieve("merge", "s1").report["gone"] == []
    monkeypatch.setenv("PLANTED", "")
    check("changing", "--shard", "2/2", "--out", "s2", cases=120)
    assert [gone["trigger"] for gone in opsieve("merge", "s1", "s2").report["gone"]] == [["dtype.float32|dtype.int64"]]


def test_shards_of_unlike_runs_are_not_merged():
    for number in (1, 2):
        check("sound", "--shard", f"{number}/2", "--out", f"s{number}", op="PAD UNPACK", cases=5 * number)
    assert "s2: not of the same run as s1: it differs in its budget" in opsieve("merge", "s1", "s2").text
    Path("s1/shard.json").write_text('{"version": 1, "plan": 3}')
    assert "s1: its shard.json or shard.npy is damaged" in opsieve("merge", "s1", "s2").text
    Path("s1/shard.json").unlink()
    assert "needs the whole output folder" in opsieve("merge", "s1", "s2").text


def test_a_shard_of_unsupported_operators_does_not_fail_the_merged_run():
    shards = [check("only_unpacks", "--shard", f"{n}/2", "--out", f"s{n}", op="PAD UNPACK", cases=10) for n in (1, 2)]
    assert [ran.code for ran in shards] == [2, 0]
    assert opsieve("merge", "s1", "s2").code == 0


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
    assert essence(ran) == essence(check("stalls", **given))


@pytest.mark.parametrize(
    ("ops", "cases"), [(("PAD",), 2000), (("PAD", "TILE"), 1000), (("STRIDED_SLICE",), 3000), (Settings.ops[:9], 500)]
)
def test_a_run_of_few_operators_goes_deeper(ops, cases):
    assert budget(Settings(ops=ops), "valid", ops[0]) == cases
