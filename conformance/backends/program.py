"""A user's program, as `cmd:` and `pipe:` backends run it: its start, what it prints, and its end."""

import os
import select
import shlex
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from ..errors import BackendError
from . import sanitizers
from .base import Refusal
from .endings import Ending, ProgramCrash, ending_of

Process: TypeAlias = "subprocess.Popen[bytes]"

EXIT_UNSUPPORTED = 77

# How a wrapper script, or a remote shell, passes on the death of the program that it ran.
_SHELL_FAULTS = {128 + fault for fault in (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGSEGV)}
_REPORT_BYTES = 2**15


def split_words(scheme: str, command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError as error:
        raise BackendError(f"cannot split {scheme}:{command} into words: {str(error).lower()}") from None


def find_program(name: str) -> str:
    path = Path(name).expanduser() if name.startswith("~") else name
    if found := shutil.which(path):
        return str(found)
    exists = os.sep in name and Path(path).exists()
    raise BackendError(f"{name} " + ("is not executable" if exists else "was not found"))


def start(words: Sequence[str], **streams: Any) -> Process:
    """In a process group of its own, which `stop` ends."""
    command = list(map(sanitizers.without_log_path, words))
    return subprocess.Popen(command, env=os.environ | sanitizers.environment(), process_group=0, **streams)


def stop(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def failure(code: int, report: Ending | None) -> Exception | None:
    """What a return code and a sanitizer's report stand for."""
    if report:
        return ProgramCrash(report)
    if code < 0 or code in _SHELL_FAULTS:
        return ProgramCrash(ending_of(code if code < 0 else 128 - code))
    return (NotImplementedError if code == EXIT_UNSUPPORTED else Refusal)(ending_of(code).message) if code else None


class OutputRelay:
    """Passes what a program prints on to standard error, as if it were linked in, and spots sanitizer reports."""

    def __init__(self, descriptor: int) -> None:
        self.ended = False
        self.descriptor = descriptor
        self._poll = select.poll()
        self._poll.register(descriptor, select.POLLIN)
        self._text = b""
        self._reported = False

    def relay(self, seconds: float) -> bool:
        """Whether anything came."""
        if self.ended or not self._poll.poll(seconds * 1000):
            return False
        chunk = os.read(self.descriptor, 2**16)
        self.ended = not chunk
        self.add(chunk)
        return bool(chunk)

    def add(self, chunk: bytes) -> None:
        text = self._text + chunk
        if not self._reported and (match := sanitizers.REPORT_START.search(text)):
            # From the start of the line, but without the process id that some reports put there.
            start = match.start() if match[0][:1].isalpha() else text.rfind(b"\n", 0, match.start()) + 1
            self._reported, text, chunk = True, text[start:], chunk[: max(start - len(self._text), 0)]
        elif self._reported:
            chunk = b""  # its summary stands for it; the end of a report is a dump of memory
        with suppress(OSError):
            os.write(2, sanitizers.PREAMBLE.sub(b"", chunk))
        self._text = text[:_REPORT_BYTES] if self._reported else text[-500:]

    def tail(self) -> str:
        """The last that it printed, unless that is a sanitizer's report."""
        return "" if self._reported else self._text.decode(errors="replace")

    def report(self) -> Ending | None:
        return sanitizers.summary(self._text.decode(errors="replace")) if self._reported else None
