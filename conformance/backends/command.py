"""`cmd:` backends: a user's program, run once for each case."""

import os
import re
import select
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic

from ...model import Array, Format, read
from ...model.schema import schema
from ..errors import BackendError
from .base import Backend, Crash, Invoke, MalformedOutputError
from .raw import MAX_EXCESS_BYTES, declared_bytes, read_raw_outputs, write_raw_inputs

EXIT_UNSUPPORTED = 77

_PLACEHOLDERS = ("{model}", "{input_prefix}", "{output_prefix}")
_PLACEHOLDER = re.compile("|".join(map(re.escape, _PLACEHOLDERS)))
_SANITIZER = re.compile(rb"(?:ERROR|WARNING|SUMMARY): \w+Sanitizer:|:\d+:\d+: runtime error: ")
_REPORT_LINES = 8
# How a wrapper script, or a remote shell, passes on the death of the program that it ran.
_SHELL_FAULTS = {128 + fault for fault in (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)}
_TICK = 0.02
_FILE_COST = 4096  # so that endless empty files use up the allowance too


def split_command(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise BackendError(f"cannot split cmd:{command} into words: {str(error).lower()}") from None
    if missing := [name for name in _PLACEHOLDERS if not any(name in word for word in words[1:])]:
        example = " ".join(["cmd:./driver", *_PLACEHOLDERS])
        raise BackendError(f"cmd:{command} lacks {' and '.join(missing)}; an example is '{example}'")
    return words


def describe_exit(code: int) -> str:
    """A process's return code in words."""
    if code >= 0:
        return f"exited with status {code}"
    try:
        return f"killed by {signal.Signals(-code).name}"
    except ValueError:
        return f"killed by signal {-code}"


class Command(Backend):
    reinvokes = False
    _protocol = "cmd"

    def __init__(self, command: str, format: Format) -> None:
        self.format = format
        program, *self._arguments = split_command(command)
        path = Path(program).expanduser() if program.startswith("~") else program
        found = shutil.which(path)
        if found is None:
            exists = os.sep in program and Path(path).exists()
            raise BackendError(f"{program} " + ("is not executable" if exists else "was not found"))
        self._program = str(found)
        schema(format)  # imports the bindings now, rather than in every worker
        # A short-lived driver need not free its memory. The user's own options come later, and so win.
        options = "detect_leaks=0:print_legend=0:" + os.environ.get("ASAN_OPTIONS", "")
        self._environment = {"ASAN_OPTIONS": options}

    def load(self, model: bytes) -> Invoke:
        graph = read(model)
        expected = sum(declared_bytes(graph.tensors[index]) + 2 * _FILE_COST for index in graph.outputs)

        def invoke(inputs: Sequence[Array]) -> list[Array]:
            with tempfile.TemporaryDirectory(prefix="opsieve-", ignore_cleanup_errors=True) as name:
                folder = Path(name)
                paths = folder / f"model.{self.format}", folder / "input", folder / "output"
                paths[0].write_bytes(model)
                write_raw_inputs(paths[1], inputs)
                values = dict(zip(_PLACEHOLDERS, map(str, paths), strict=True))
                arguments = [_PLACEHOLDER.sub(lambda match: values[match[0]], word) for word in self._arguments]
                self._run(arguments, folder, _disk_use(folder) + expected + 2 * MAX_EXCESS_BYTES)
                return read_raw_outputs(paths[2], graph)

        return invoke

    def _run(self, arguments: list[str], folder: Path, allowance: int) -> None:
        with subprocess.Popen(
            [self._program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=os.environ | self._environment,
            process_group=0,
        ) as process:
            assert process.stdout is not None
            output = _Output(process.stdout.fileno())
            try:
                _watch(process, output, folder, allowance)
            finally:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            output.relay(0)
        code = process.returncode
        if report := output.report():
            raise Crash(report)
        if code < 0 or code in _SHELL_FAULTS:
            raise Crash(describe_exit(code if code < 0 else 128 - code))
        if code:
            raise (NotImplementedError if code == EXIT_UNSUPPORTED else RuntimeError)(describe_exit(code))


class _Output:
    """Passes what a program prints on to standard error, as if it were linked in, and spots sanitizer reports."""

    def __init__(self, descriptor: int) -> None:
        self.ended = False
        self._descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        self._text = b""
        self._reported = False

    def relay(self, seconds: float) -> None:
        if self.ended or not self._poll.poll(seconds * 1000):
            return
        chunk = os.read(self._descriptor, 2**16)
        self.ended = not chunk
        with suppress(OSError):
            os.write(2, chunk)
        text = self._text + chunk
        if not self._reported and (match := _SANITIZER.search(text)):
            # From the start of the line, but without the process id that some reports put there.
            start = match.start() if match[0][:1].isalpha() else text.rfind(b"\n", 0, match.start()) + 1
            self._reported, text = True, text[start:]
        self._text = text[:2000] if self._reported else text[-500:]

    def report(self) -> str:
        lines = self._text.decode(errors="replace").splitlines()
        return "\n".join(lines[:_REPORT_LINES]).strip() if self._reported else ""


def _watch(process: "subprocess.Popen[bytes]", output: _Output, folder: Path, allowance: int) -> None:
    """Wait for the program itself: something that it left running may hold its output open for ever."""
    due = monotonic() + _TICK
    while process.poll() is None:
        if output.ended:
            with suppress(subprocess.TimeoutExpired):
                process.wait(_TICK)
        else:
            output.relay(_TICK)
        if monotonic() > due:
            if _disk_use(folder) > allowance:
                raise MalformedOutputError("the command was stopped: it kept writing far more than the model's outputs")
            due = monotonic() + _TICK


def _disk_use(folder: Path) -> int:
    total = 0
    for parent, folders, files in os.walk(folder):
        for name in folders + files:
            with suppress(OSError):
                total += Path(parent, name).lstat().st_size + _FILE_COST
    return total
