"""Running the `opsieve` command, in this process or in one of its own."""

import io
import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from opsieve.cli import main
from opsieve.oracle.registry import SPECS

TFLITE_OPS = [op for op, spec in SPECS.items() if "tflite" in spec.formats]
PATIENCE = 120  # seconds; only a test that is failing waits this long
OPSIEVE = [sys.executable, "-m", "opsieve.cli"]


def planted(name):
    return f"py:support.planted:{name}"


class Ran(NamedTuple):
    code: int
    text: str  # both streams, with the terminal's line breaks undone
    report: dict | None

    @property
    def findings(self):
        return self.report["findings"]

    @property
    def triggers(self):
        return sorted(finding["trigger"] for finding in self.findings)

    @property
    def new(self):
        return [finding for finding in self.findings if not finding["known"]]

    @property
    def outcomes(self):
        return [item["outcome"] for item in self.report["items"]]

    @property
    def gone(self):
        return sorted(gone["trigger"] for gone in self.report["gone"])

    def total(self, *standings):
        return sum(tally[standing] for tally in self.report["tallies"] for standing in standings)


def read_report(out="opsieve-out"):
    path = Path(out, "report.json")
    return json.loads(path.read_text()) if path.exists() else None


def opsieve(*arguments):
    words, stream = list(map(str, arguments)), io.StringIO()
    with redirect_stdout(stream), redirect_stderr(stream):
        code = main(words)
    out = words[words.index("--out") + 1] if "--out" in words else "opsieve-out"
    return Ran(code, " ".join(stream.getvalue().split()), read_report(out))


def search(backend, *more, op="UNPACK", suite="valid", cases=150, seed=1, jobs=1):
    """The arguments of a small `check`."""
    ops = [word for name in op.split() for word in ("--op", name)]
    suites = [word for name in suite.split() for word in ("--suite", name)]
    return ["check", "-b", backend, *ops, *suites, "--cases", cases, "--seed", seed, "--jobs", jobs, *more]


def check(name, *more, **given):
    return opsieve(*search(planted(name), *more, **given))


def gate(backend, *more):
    """A bare `check`, which runs the cases of the baseline."""
    return opsieve("check", "-b", backend, "--jobs", 1, *more)


def environment(**more):
    """For a process that is to import all that this one can, such as the planted backends."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | more


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@contextmanager
def started(*arguments, until):
    """The command in a process group of its own, once the file `until` exists. It must leave no process behind."""
    command = [*OPSIEVE, *map(str, arguments)]
    with Path("log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(), start_new_session=True)
    try:
        wait_until(lambda: Path(until).exists() or process.poll() is not None)
        assert process.poll() is None, Path("log").read_text()
        family = psutil.Process(process.pid).children(recursive=True)
        yield process
        process.wait(PATIENCE)
        wait_until(lambda: not any(map(is_alive, family)))
        assert "Traceback" not in Path("log").read_text()
    finally:
        process.kill()
        process.wait()


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
