"""Sanitizer reports: making sure that a program prints them, and cutting one down to what locates the bug."""

import os
import re
from pathlib import PurePath
from typing import NamedTuple

import click

from .endings import Ending

REPORT_START = re.compile(rb"(?:ERROR|WARNING|SUMMARY): \w+Sanitizer:|:\d+:\d+:(?:\x1b\[[\d;]*m)* runtime error: ")
# What comes before that: a rule of equals signs, and the process id.
PREAMBLE = re.compile(rb"^(?:\x1b\[[\d;]*m)*(?:={20,}\n|==\d+==|\w+Sanitizer:DEADLYSIGNAL\n)", re.MULTILINE)

# A short-lived driver need not free its memory. The user's own options come after these, and so win.
_DEFAULTS = {"ASAN": "detect_leaks=0:print_legend=0", "UBSAN": "print_stacktrace=1", "MSAN": "", "TSAN": "", "LSAN": ""}
_LOG_PATH = re.compile(r"\blog_path=[^\s:,]*")
# A frame has a file and a line, or without debugging information a binary and an offset.
_FRAME = re.compile(r"\s*#\d+ +(?:0x\w+ in )?(?!0x)(.+?) \(?(\S+?)(?::(\d+)(?::\d+)?|\+0x\w+\)(?: \(BuildId.*)?)")
_SYSTEM = re.compile(r"^/usr/include/|^(?:/usr)?/lib|sanitizer|/(?:sysdeps|csu|bits|newlib|libgloss|libgcc)/")
_VENDORED = re.compile(r"(?:^|/)(?:flatbuffers|third_party|externals?)/|_generated\.h$")
_ACCESS = re.compile(r"(?:READ|WRITE) of size \d+|caused by a (?:READ|WRITE) memory access")
# The words of checks of memory. A runtime's own "corrupt model" is none of them.
_MEMORY_CHECKS = re.compile(
    r"(?:free|alloc|_chunk|_consolidate|mallinfo|malloc_info|tcache_\w+)\(\): (?!Assertion)|malloc\.c"  # glibc's heap
    r"|double free|corrupted (?:size|double)|memory c(?:orruption|lobbered)|top chunk|fastbin|freed twice|malloc space"
    r"|Fatal (?:glibc )?error: (?:glibc|malloc)|\*\*\* .* detected \*\*\*"  # also stack protectors, _FORTIFY_SOURCE
    r"|/include/c\+\+/.*[Aa]ssertion "  # the C++ library's checks of bounds
    r"|==\d+==ABORTING"  # all that is left of a sanitizer's report, if only the end of a log was kept
)
_FRAMES = 6


class StackFrame(NamedTuple):
    function: str
    file: str
    line: str | None

    def __str__(self) -> str:
        name = re.split(r"[(<]", self.function.replace("(anonymous namespace)::", ""))[0]
        place = f"{PurePath(self.file).name}:{self.line} in " if self.line else ""
        return place + (name.rpartition(" ")[2] or self.function)


def reports_corruption(message: str) -> bool:
    """Whether it comes from a sanitizer, or from the memory checks of the C or C++ library."""
    return bool(REPORT_START.search(message.encode(errors="replace")) or _MEMORY_CHECKS.search(message))


def environment() -> dict[str, str]:
    """A report in a log file would leave only an exit status, which looks like a refusal."""
    names = {f"{tool}_OPTIONS": defaults for tool, defaults in _DEFAULTS.items()}
    return {name: f"{defaults}:{os.environ.get(name, '')}:log_path=stderr" for name, defaults in names.items()}


def without_log_path(word: str) -> str:
    """A word of a command, such as that of `env ASAN_OPTIONS=log_path=asan ./driver`."""
    return _LOG_PATH.sub("log_path=stderr", word) if "SAN_OPTIONS=" in word else word


def summary(report: str) -> Ending:
    headline, *lines = click.unstyle(report).splitlines()
    headline = re.split(r" (?:at|\()\s?pc ", headline)[0].strip()
    access = _ACCESS.search(report)
    return located(headline + (f", {access[0]}" if access else ""), _first_stack(lines))


def located(headline: str, frames: list[StackFrame]) -> Ending:
    """The error, the first frame in the user's own code, and then the frames from the top."""
    # A name that starts with an underscore is the C library's, or the sanitizer's own.
    frames = [frame for frame in frames if not _SYSTEM.search(frame.file) and frame.function[0] != "_"]
    own = next((frame for frame in frames if not _VENDORED.search(frame.file)), frames[0] if frames else None)
    first = 1 if frames and own == frames[0] else 0  # so that it is not named twice
    stack = [f"  {frame}" for frame in frames[first:_FRAMES]]
    message = "\n".join([headline, *([f"at {own}", *stack] if own else [])])
    return Ending(message, place=str(own).partition(" in ")[0] if own else "")


def _first_stack(lines: list[str]) -> list[StackFrame]:
    """Later ones say where the memory was allocated."""
    starts = [at for at, line in enumerate(lines) if line.lstrip().startswith("#0 ")]
    matches = map(_FRAME.fullmatch, lines[: starts[1]] if len(starts) > 1 else lines)
    return [StackFrame(*match.groups()) for match in matches if match]
