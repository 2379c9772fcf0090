"""The outcome of one case on one backend."""

import re
import signal
from enum import StrEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from ...oracle.registry import SPECS
from ..backends.endings import MEMORY_LIMIT
from ..backends.sanitizers import reports_corruption
from ..results import Kind


class Grade(StrEnum):
    """The outcomes that the gate tells apart, each with its character in a baseline."""

    PASSED = "."
    COMPILED = "c"
    UNSPECIFIED = "?"
    UNSUPPORTED = "-"
    REFUSED = "r"
    OTHER_BITS = "b"
    WRONG = "w"  # or it ran an invalid model
    CRASHED = "x"  # or hung
    NOT_RUN = "_"

    @property
    def is_failure(self) -> bool:
        return self in (Grade.REFUSED, Grade.OTHER_BITS, Grade.WRONG, Grade.CRASHED)

    @property
    def is_rejection(self) -> bool:
        return self in (Grade.REFUSED, Grade.UNSUPPORTED)

    @property
    def word(self) -> str:
        return self.name.lower().replace("_", " ")


_GRADES = {grade.word: grade for grade in Grade} | {
    "wrong-bits": Grade.OTHER_BITS, "crash": Grade.CRASHED, "hang": Grade.CRASHED,
}  # fmt: skip


def grade_of(kind: str) -> Grade:
    return _GRADES.get(kind, Grade.WRONG)


class Outcome(NamedTuple):
    kind: Kind | Literal["passed", "compiled", "unspecified", "not run"]
    message: str = ""  # what the backend said or printed
    signal: int = 0  # that killed it
    place: str = ""  # of a crash or a failed assertion, such as `Pad.cpp:45`

    @property
    def grade(self) -> Grade:
        return grade_of(self.kind)

    @property
    def is_slow(self) -> bool:
        """Whether the backend used up its time or its memory."""
        return self.kind == "hang" or self.place == MEMORY_LIMIT

    @property
    def corrupts(self) -> bool:
        """Whether it shows a stray access, whose effect depends on the layout of the heap."""
        is_fault = self.signal in (signal.SIGSEGV, signal.SIGBUS)
        return self.kind == "crash" and (is_fault or reports_corruption(self.message))


_LONGEST_LINE = 200
# What one check prints differently from case to case: our temporary files, addresses, types, operators and numbers.
_VARIABLE = re.compile(
    r"\S*opsieve-\S+|0x[0-9a-f]+|(?:u?int|b?float)\d+(?:_t)?|\b(?:bool(?:ean)?|float|double|half)\b"
    rf"|(?-i:\b(?:{'|'.join(SPECS)})\b)|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?",
    re.IGNORECASE,
)
# TFLite logs this once in a process, so it is in a refusal's message only by chance.
_IGNORED_LINES = {"", "INFO: Created TensorFlow Lite XNNPACK delegate for CPU."}
_LIST = re.compile(r"#(?:[, x]+#)*,?")
_EMPTY_LIST = re.compile(r"(?<=\[)(?=\])|(?<=\()(?=\))")


@lru_cache(maxsize=1024)
def message_lines(message: str) -> frozenset[str]:
    """The lines of a refusal's message, with `#` for whatever depends on the case."""
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in message)
    general = _LIST.sub("#", _EMPTY_LIST.sub("#", _VARIABLE.sub("#", printable)))
    return frozenset(" ".join(line.split())[:_LONGEST_LINE].strip() for line in general.split("\n")) - _IGNORED_LINES
