"""The processes that a backend starts: counted, ended, and not searched for more often than needed."""

import sys

import psutil
import pytest

from opsieve.conformance.backends.endings import MEMORY_LIMIT
from opsieve.conformance.isolation import Answer, Request, Sandbox, memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="detached processes are tracked only on Linux")

BACKEND = """
import os, subprocess, sys
import numpy as np
import psutil

HOG = [sys.executable, "-c", "import time; hoard = b'x' * 2**27; print(flush=True); time.sleep(600)"]

def detached():
    return int(subprocess.check_output(["sh", "-c", "sleep 600 >/dev/null & echo $!"], start_new_session=True))

def run(model, inputs):
    return [np.array(eval(model))]
"""
# Each scan of the process table in the forkserver leaves a mark.
TALLY = """
def children(*arguments, scan=psutil.Process.children, **keywords):
    with open(os.path.join(os.path.dirname(__file__), "scans"), "a") as tally:
        tally.write("x")
    return scan(*arguments, **keywords)
psutil.Process.children = children
"""


@pytest.fixture
def opened(tmp_path):
    def open_sandbox(more="", **limits):
        (tmp_path / "parent.py").write_text(BACKEND + more)
        return Sandbox(f"py:{tmp_path}/parent.py:run", timeout=60, **limits)

    return open_sandbox


def ask(sandbox, expression):
    return sandbox.ask([Request(expression.encode(), [[]])])[0]


def value(sandbox, expression):
    return ask(sandbox, expression).outputs[0][0].item()


@pytest.mark.parametrize("more", ["", "del os.fork"], ids=["forks", "no fork"])
def test_a_restart_ends_what_the_worker_started(opened, more):
    with opened(more) as sandbox:
        pids = [value(sandbox, "detached()"), value(sandbox, "subprocess.Popen(['sleep', '600']).pid")]
        assert all(map(psutil.pid_exists, pids))
        sandbox.restart()
        ask(sandbox, "0")
        assert not any(map(psutil.pid_exists, pids))


def test_what_the_import_started_lasts_as_long_as_the_sandbox(opened):
    with opened("server = subprocess.Popen(['sleep', '600'])") as sandbox:
        server, stray = value(sandbox, "server.pid"), value(sandbox, "detached()")
        sandbox.restart()
        ask(sandbox, "0")
        assert (psutil.pid_exists(server), psutil.pid_exists(stray)) == (True, False)
    assert not psutil.pid_exists(server)


def test_the_memory_of_a_child_counts(opened):
    with opened(memory=2**26) as sandbox:
        assert ask(sandbox, "subprocess.call(HOG)") == Answer(
            "crash", [], "used more than 64 MiB of memory", place=MEMORY_LIMIT
        )


def test_a_child_that_stays_between_quick_requests_counts(opened, monkeypatch):
    with opened() as sandbox:
        ask(sandbox, "len(subprocess.Popen(HOG, stdout=subprocess.PIPE).stdout.readline())")
        worker = value(sandbox, "os.getpid()")
        monkeypatch.setattr(memory, "monotonic", lambda: 0.0)
        meter = memory.MemoryMeter(worker, memory.resident(worker))
        monkeypatch.setattr(memory, "monotonic", lambda: 0.5)
        assert meter.used(slow_request=False) < 2**26
        monkeypatch.setattr(memory, "monotonic", lambda: 1.5)
        assert meter.used(slow_request=False) > 2**26


def test_restarts_and_crashes_do_not_scan_the_process_table(opened, tmp_path, monkeypatch):
    scans = []
    with opened(TALLY) as sandbox:
        ask(sandbox, "0")
        at_import = (tmp_path / "scans").read_text()
        monkeypatch.setattr(memory, "monotonic", lambda: 0.0)
        monkeypatch.setattr(psutil.Process, "children", lambda *_, **__: scans.append(1) or [])
        for _ in range(3):
            sandbox.restart()
            assert [ask(sandbox, each).status for each in ("0", "os.abort()", "0")] == ["ran", "crash", "ran"]
        assert (scans, (tmp_path / "scans").read_text()) == ([], at_import)
