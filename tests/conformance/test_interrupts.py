"""Runs that are cut short."""

import os
import signal
from pathlib import Path

import pytest

from opsieve import reports
from support.commands import check, opsieve, planted, read_report, search, started, wait_until
from support.releases import BACKEND

EVERY_WAY = pytest.mark.parametrize(("jobs", "send"), [(1, os.killpg), (1, os.kill), (2, os.killpg), (2, os.kill)])


@EVERY_WAY
def test_ctrl_c_keeps_what_was_found(jobs, send):
    Path("stall").touch()
    arguments = search(planted("stalls"), "--timeout", 600, op="PAD UNPACK", cases=60, jobs=jobs)
    with started(*arguments, until="stalled") as process:
        wait_until(lambda: "found PAD" in Path("log").read_text())
        send(process.pid, signal.SIGINT)
    report = read_report()
    (finding,) = report["findings"]
    assert (process.returncode, report["interrupted"], finding["trigger"]) == (1, True, ["dtype.int16"])
    assert Path("opsieve-out", finding["case"], "case.json").exists()
    assert "was interrupted" in opsieve("accept").text


@EVERY_WAY
def test_ctrl_c_while_the_backend_is_imported(jobs, send):
    Path("slow.py").write_text("import time\nopen('importing', 'w').close()\ntime.sleep(600)")
    with started(*search("py:slow.py:run", op="PAD UNPACK", jobs=jobs), until="importing") as process:
        send(process.pid, signal.SIGINT)
    assert (process.returncode, read_report()["interrupted"], read_report()["cases"]) == (2, True, 0)


@pytest.mark.usefixtures("inline")
def test_ctrl_c_cannot_stop_the_report_being_written(monkeypatch):
    write_all = reports.write_all
    monkeypatch.setattr(reports, "write_all", lambda *given: (signal.raise_signal(signal.SIGINT), write_all(*given)))
    ran = check("one_bug", cases=20)
    assert (ran.code, ran.triggers) == (1, [["axis.negative"]])


@pytest.mark.usefixtures("inline")
def test_a_killed_run_resumes_where_it_was():
    Path("stall").touch()
    given = {"op": "PAD SLICE UNPACK", "cases": 30}
    with started(*search(planted("stalls"), "--timeout", 600, **given), until="stalled") as process:
        process.kill()
    Path("stall").unlink()
    Path("ran-SLICE").unlink()
    with Path("opsieve-out/journal.jsonl").open("a") as journal:
        journal.write('{"batch": "UNP')

    for what, timeout, seed in (("seed", 600, 2), ("timeout", 5, 1)):
        other = check("stalls", "--resume", "--timeout", timeout, seed=seed, **given)
        assert other.code == 2
        assert f"differs in its {what}" in other.text

    words = search(planted("stalls"), "--resume", "--timeout", 600, seed=-1, **given)
    resumed = opsieve(*(word for word in words if word not in ("--seed", -1)))
    assert not Path("ran-SLICE").exists()
    assert not Path("opsieve-out/journal.jsonl").exists()
    assert resumed.triggers == [["dtype.int16"]]
    assert resumed.report | {"seconds": 0} == check("stalls", "--timeout", 600, **given).report | {"seconds": 0}


@pytest.mark.usefixtures("inline")
def test_a_run_that_resumes_on_a_mended_backend_says_that_its_failures_do_not_repeat(monkeypatch):
    arguments = search(BACKEND, "--no-shrink", op="UNPACK", cases=40)
    monkeypatch.setattr("opsieve.conformance.execute.journal.Journal.remove", lambda _journal: None)  # as after a kill
    monkeypatch.setenv("FAULTS", "negative:wrong")
    assert opsieve(*arguments).code == 1
    monkeypatch.setenv("FAULTS", "")
    resumed = opsieve(*arguments, "--resume")
    assert (resumed.code, resumed.triggers) == (1, [["invoke.unrepeatable"]])
