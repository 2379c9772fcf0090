"""Known findings in a terminal. A run that has nothing new shows a few of those that it reproduced."""

from itertools import chain, zip_longest

from ..conformance.results import FATAL, Finding, Report, grouped
from . import digest
from .headlines import headline, subject
from .screen import Screen
from .text import listed, one_line

_MOST_CASES, _MOST_OPERATORS = 9, 7
_PLAINEST = ("STRIDED_SLICE", "SLICE", "PAD", "PADV2", "MIRROR_PAD", "UNPACK")  # their cases can be read at a glance
_LONGEST_DATA = 75  # characters


def print_known(screen: Screen, report: Report) -> None:
    if not (known := [finding for finding in report.findings if finding.known]):
        return
    screen.heading(f"Known findings ({len(known):,})")
    screen.line()
    shown = [] if report.exit_code else _samples(report)
    for alike in shown:
        lead, backends = alike[0], listed(dict.fromkeys(finding.backend for finding in alike))
        facts = [lead.data, f"on {backends}", digest.trigger_text(lead.trigger)]
        screen.row("", headline(lead), "bold")
        screen.row("    ", one_line("; ".join(filter(None, facts)), 200), "dim")
    if shown:
        screen.line()
    counts = ", ".join(f"{len(own):,} on {name}" for name, own in grouped(known, lambda f: f.backend).items())
    screen.row("", f"{counts}. --verbose shows {'them all' if shown else 'them'}.")


def _samples(report: Report) -> list[list[Finding]]:
    """Each is one bug, on all the backends that have it. A green gate has none, since its findings have no folder."""
    if not (reproduced := [f for f in report.findings if f.known and f.case and f.suite == "valid"]):
        return []
    ranked = sorted(filter(_is_short, (*reproduced, *report.limits)), key=_rank)
    by_op = grouped(grouped(ranked, lambda f: (f.op, f.note or f.trigger)).values(), lambda alike: alike[0].op)
    ops = sorted(by_op, key=lambda op: op not in _PLAINEST)[:_MOST_OPERATORS]
    turns = zip_longest(*(by_op[op] for op in ops))
    return sorted([*filter(None, chain.from_iterable(turns))][:_MOST_CASES], key=lambda alike: _rank(alike[0]))


def _is_short(finding: Finding) -> bool:
    return bool(finding.effect) and subject(finding) == finding.expression and len(finding.data) <= _LONGEST_DATA


def _rank(finding: Finding) -> tuple[int, ...]:
    """Wrong answers, crashes, refusals; of those, first the simplest cases that a converter may write."""
    symptom = finding.kind == "refused", finding.kind in FATAL
    return *symptom, not finding.convertible, len(finding.trigger), len(finding.expression)
