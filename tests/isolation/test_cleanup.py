"""However the caller ends, no process and no temporary file is left."""

import os
import signal
import subprocess
import sys

import psutil
import pytest

from support.commands import environment, is_alive, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="detached processes are tracked only on Linux")

CALLER = """
import os, signal, sys
from opsieve.conformance.isolation import Request, Sandbox
from support.models import counting, padding
signal.signal(signal.SIGINT, signal.default_int_handler)
spec, failure = sys.argv[1], Sandbox._failure
# The time is up once the test has seen the processes, however long that takes it.
Sandbox._failure = lambda self, elapsed, timeout: failure(self, elapsed, 0 if os.path.exists("late") else 600)
case = padding(counting(2))
with Sandbox(spec) as sandbox:
    try:
        print(sandbox.ask([Request(case.model() if "cmd:" in spec else b"litter", case.feeds)])[0].status)
    except KeyboardInterrupt:
        print("interrupted")
"""
SPECS = {
    "worker": "py:support.unruly:run",
    "command": """cmd:sh -c 'sleep 600 & touch "$UNRULY_FLAG"; sleep 600' {model} {input_prefix} {output_prefix}""",
    "import": "py:stuck.py:run",
}


@pytest.mark.parametrize(
    ("stuck", "ending"),
    [(stuck, ending) for stuck in SPECS for ending in ("interrupted", "killed")]
    + [("worker", "hang"), ("command", "hang")],
)
def test_nothing_is_left(tmp_path, stuck, ending):
    flag, scratch = tmp_path / "flag", tmp_path / "scratch"
    scratch.mkdir()
    (tmp_path / "stuck.py").write_text("from support import unruly; unruly.litter()")
    with subprocess.Popen(
        [sys.executable, "-c", CALLER, SPECS[stuck]],
        env=environment(TMPDIR=str(scratch), UNRULY_FLAG=str(flag)),
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as caller:
        try:
            wait_until(flag.exists)
            family = psutil.Process(caller.pid).children(recursive=True)
            assert len(family) >= 3
            assert list(scratch.iterdir())
            if ending == "hang":
                (tmp_path / "late").touch()
            else:
                os.killpg(caller.pid, signal.SIGINT if ending == "interrupted" else signal.SIGKILL)
            said = caller.communicate(timeout=60)[0].strip()
        finally:
            caller.kill()
    if ending == "killed":
        wait_until(lambda: not any(map(is_alive, family)))
    else:
        assert said == ending
    assert not any(map(is_alive, family))
    assert not list(scratch.iterdir())
