"""Causes in words: their titles, their headings, and what the backend said."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..conformance.execute.outcome import message_lines
from ..conformance.explain.causes import Harm, broken_rule, by_cause, harm_of, main_terms
from ..conformance.results import Finding, grouped
from .digest import operators, trigger_text
from .headlines import headline
from .text import listed

_ASSERTION = re.compile(r"^\S+ (\S+:\d+: ).*: (?=Assertion )")  # glibc's: program, place, function, condition


class Cause(NamedTuple):
    harm: Harm
    findings: list[Finding]  # the one that shows it best comes first

    @property
    def lead(self) -> Finding:
        return self.findings[0]

    @property
    def title(self) -> str:
        """What happens, with its case."""
        if self.harm == Harm.UNSUPPORTED:
            return f"{self.lead.backend} lacks some operators, types or ranks"
        return headline(self.lead)

    @property
    def scope(self) -> str:
        """Such as "PAD and PADV2 on litert"."""
        ops = dict.fromkeys(op for finding in self.findings for op in operators(finding))
        return f"{listed(ops, limit=2) if self.findings[1:] else self.lead.op} on {self.lead.backend}"

    @property
    def detail(self) -> str:
        """The scope, with the trigger or the missing checks."""
        if self.harm == Harm.INVALID:
            return f"{self.scope}: no check of {listed(dict.fromkeys(map(broken_rule, self.findings)), limit=3)}"
        terms = main_terms(self.lead) if self.findings[1:] else self.lead.trigger
        return f"{self.scope}, with {trigger_text(terms)}" if terms and self.harm != Harm.UNSUPPORTED else self.scope


HEADINGS = {
    Harm.WORSE: "Worse than the baseline",
    Harm.WRONG: "Wrong results and crashes",
    Harm.CRASH: "Wrong results and crashes",
    Harm.REFUSAL: "Valid models refused",
    Harm.UNUSUAL: "Unusual models",
    Harm.INVALID: "Invalid models",
    Harm.UNSUPPORTED: "What is supported",
}


def causes_of(findings: Sequence[Finding]) -> list[Cause]:
    return [Cause(harm_of(alike[0]), alike) for alike in by_cause(findings)]


def sections(causes: Iterable[Cause]) -> dict[str, list[Cause]]:
    return grouped(causes, lambda cause: "Known findings" if cause.lead.known else HEADINGS[cause.harm])


def line_counts(findings: Iterable[Finding]) -> Counter[str]:
    return Counter(line for each in findings if each.kind == "refused" for line in message_lines(each.message))


def rarest_line(refusal: Finding, counts: Counter[str]) -> str:
    """The line of its message that the fewest refusals have, without folders and a failed assertion's function."""
    lines = [line for line in refusal.message.split("\n") if message_lines(line)]
    rarest = min(lines, key=lambda line: (counts[min(message_lines(line))], -len(line)), default="")
    return _ASSERTION.sub(r"\1", re.sub(r"(?:[\w.+-]*/){2,}", "", rarest[:1000]))
