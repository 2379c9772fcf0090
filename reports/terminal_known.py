"""Known findings in a terminal. A run that has nothing new shows a few of those that it reproduced."""

from itertools import chain, zip_longest

from ..conformance.explain.causes import gravity
from ..conformance.results import Finding, Report, grouped
from ..oracle.registry import MOVEMENT
from . import digest
from .headlines import headline
from .screen import Screen
from .text import listed, one_line

_MOST_CASES = 12


def print_known(screen: Screen, report: Report) -> None:
    if not (known := [finding for finding in report.findings if finding.known]):
        return
    screen.heading(f"Known findings ({len(known):,})")
    screen.line()
    for alike in (shown := [] if report.exit_code else samples(report)):
        lead = alike[0]
        screen.row("", headline(lead), "bold")
        backends = listed(dict.fromkeys(finding.backend for finding in alike))
        where = f"a limit of {backends}" if lead.limit else f"on {backends}"
        facts = [where, lead.data, digest.trigger_text(lead.trigger)]
        screen.line((f"    {one_line('; '.join(filter(None, facts)), screen.width - 4)}", "dim"))
    if shown:
        screen.line()
    counts = ", ".join(f"{len(own):,} on {name}" for name, own in grouped(known, lambda f: f.backend).items())
    screen.row("", f"{counts}. --verbose shows {'them all' if shown else 'them'}.")


def samples(report: Report) -> list[list[Finding]]:
    """Each is one bug, on all the backends that have it. A green gate has none, since its findings have no folder.

    Operators take turns. Those that only move data go first, since their cases can be read at a glance.
    """
    if not (reproduced := [f for f in report.findings if f.known and f.case and f.suite == "valid"]):
        return []
    ranked = sorted((*reproduced, *report.limits), key=lambda f: (*gravity(f), -f.hits))
    bugs = grouped(ranked, lambda f: (f.op, f.note or f.trigger)).values()
    chosen: list[list[Finding]] = []
    for moves in (True, False):
        by_op = grouped((alike for alike in bugs if (alike[0].op in MOVEMENT) == moves), lambda alike: alike[0].op)
        chosen += filter(None, chain.from_iterable(zip_longest(*by_op.values())))
    return sorted(chosen[:_MOST_CASES], key=lambda alike: ranked.index(alike[0]))
