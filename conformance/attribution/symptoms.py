"""Symptoms: the ways of failing that the gate tells apart."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from ...oracle.registry import SPECS

Symptom: TypeAlias = Literal["unsupported", "refusal", "wrong answer", "other bits", "crash"]

ANY_SYMPTOM: frozenset[Symptom] = frozenset({"refusal", "wrong answer", "other bits", "crash"})
TURNED_DOWN: frozenset[Symptom] = frozenset({"unsupported", "refusal"})

_SYMPTOMS: dict[str, Symptom] = {
    "unsupported": "unsupported", "refused": "refusal", "crash": "crash", "hang": "crash", "wrong-bits": "other bits",
}  # fmt: skip
_LONGEST_LINE = 200
# What one check prints differently from case to case: our temporary files, addresses, types, operators and numbers.
_VARIABLE = re.compile(
    r"\S*opsieve-\S+|0x[0-9a-f]+|(?:u?int|b?float)\d+(?:_t)?|\b(?:bool(?:ean)?|float|double|half)\b"
    rf"|(?-i:\b(?:{'|'.join(SPECS)})\b)|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?",
    re.IGNORECASE,
)
# TFLite logs this once in a process, so it is in a refusal's message only by chance.
_SAY_NOTHING = {"", "INFO: Created TensorFlow Lite XNNPACK delegate for CPU."}
_LIST = re.compile(r"#(?:[, x]+#)*,?")
_EMPTY_LIST = re.compile(r"(?<=\[)(?=\])|(?<=\()(?=\))")


def symptom_of(outcome: str) -> Symptom:
    """Of a kind of failure, or of "unsupported". A hang counts as a crash, and accepting an invalid model as wrong."""
    return _SYMPTOMS.get(outcome, "wrong answer")


def symptoms_of(outcomes: Iterable[str]) -> frozenset[Symptom]:
    return frozenset(map(symptom_of, outcomes))


def message_lines(message: str) -> frozenset[str]:
    """The lines of a refusal's message, with `#` for whatever depends on the case."""
    printable = "".join(char if char.isprintable() or char == "\n" else " " for char in message)
    general = _LIST.sub("#", _EMPTY_LIST.sub("#", _VARIABLE.sub("#", printable)))
    return frozenset(" ".join(line.split())[:_LONGEST_LINE].strip() for line in general.split("\n")) - _SAY_NOTHING
