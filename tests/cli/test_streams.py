"""A standard stream that cannot be written changes no result, and gives no traceback."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.commands import OPSIEVE, PATIENCE, environment, planted, read_report, search

pytestmark = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")

COMMANDS = {
    "help": (["--help"], 0),
    "explain": (["explain", "PAD"], 0),
    "clean": (search(planted("sound"), cases=5), 0),
    "findings": (search(planted("one_bug"), cases=10), 1),
}
MISTAKES = {"bad option": (["check", "--nonsense"], 2), "bad file": (["inspect", "missing"], 2)}


def run(arguments, redirection):
    """`>&0` sends a stream to a pipe that has no reader."""
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as broken:
        return subprocess.run(
            ["sh", "-c", f'exec "$@" {redirection}', "sh", *OPSIEVE, *map(str, arguments)],
            env=environment(),
            stdin=broken,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )


def complaints(done):
    return [line for line in done.stderr.splitlines() if re.search("opsieve:|Traceback|Err|Exception", line)]


def assert_reported(arguments):
    if arguments[0] == "check":
        assert read_report()["problems"] == []
        assert Path("opsieve-out/report.html").exists()


@pytest.mark.parametrize(("arguments", "status"), COMMANDS.values(), ids=COMMANDS)
def test_a_closed_pipe_is_quiet(arguments, status):
    done = run(arguments, ">&0")
    assert (done.returncode, complaints(done)) == (status, [])
    assert_reported(arguments)


@pytest.mark.parametrize("name", ["help", "clean"])
@pytest.mark.parametrize(
    ("redirection", "cause"), [(">/dev/full", "No space left on device"), (">&-", "Bad file descriptor")]
)
def test_any_other_failure_of_stdout_is_one_line(name, redirection, cause):
    done = run(COMMANDS[name][0], redirection)
    assert (done.returncode, complaints(done)) == (2, [f"opsieve: cannot write to standard output: {cause}"])
    assert_reported(COMMANDS[name][0])


@pytest.mark.parametrize("name", ["clean", *MISTAKES])
@pytest.mark.parametrize("redirection", ["2>&0", "2>/dev/full", "2>&-"])
def test_a_failure_of_stderr_changes_nothing(name, redirection):
    arguments, status = (COMMANDS | MISTAKES)[name]
    done = run(arguments, redirection)
    assert (done.returncode, bool(done.stdout)) == (status, status == 0)
    assert "searching" not in done.stdout


@pytest.mark.parametrize(("redirection", "status"), [(">&0 2>&0", 0), (">/dev/full 2>&1", 2), ("<&- >&- 2>&-", 2)])
def test_both_streams_fail(redirection, status):
    arguments = search(planted("sound"), cases=5, op="PAD UNPACK", jobs=2)
    assert run(arguments, redirection).returncode == status
    assert_reported(arguments)


def test_a_character_that_stdout_cannot_encode(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "latin-1")
    done = run(["export", "--op", "UNPACK", "--out", "\u65e5"], "")
    assert (done.returncode, done.stderr) == (0, "")
    assert r"to \u65e5" in done.stdout
