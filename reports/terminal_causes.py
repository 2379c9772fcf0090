"""The causes in a terminal: as many in full as a screen or two holds, and the rest in a line or two each."""

from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ..conformance.explain.causes import Harm, broken_rule
from ..conformance.results import FATAL, Finding, Report, grouped
from . import digest
from .causes import HEADINGS, Cause, line_counts, rarest_line, sections
from .evidence import all_rows, gather, piece_rows
from .headlines import title
from .screen import Screen, wrapped
from .support import CAPTION, HEADS, support
from .text import counted, excerpt, listed, one_line

_STYLES = {"expected": "green", "reference": "green", "received": "red", "beware": "yellow", "message": "italic"}
_LABEL_WIDTH = 10
_MOST_LINES = 66  # for the causes on valid models, unless their titles alone take more
_FEW = 3  # so few missing checks, or limits, each get their message and their replay command
_MANY = 8  # more causes on invalid models than this share one paragraph


def print_in_full(screen: Screen, causes: Sequence[Cause], report: Report, out: Path) -> None:
    numbers = count(1)
    for heading, own in sections(causes).items():
        screen.heading(f"{heading} ({len(own):,})")
        for cause, number in zip(own, numbers, strict=False):
            for finding in cause.findings:
                _block(screen, f"{number}. {title(finding)}", finding, _rows(finding, out), report, out)


def print_briefly(screen: Screen, causes: Sequence[Cause], report: Report, out: Path) -> None:
    valid = [cause for cause in causes if cause.harm < Harm.INVALID]
    _valid(screen, valid, report, out)
    _invalid(screen, [cause for cause in causes if cause.harm == Harm.INVALID], report, out)
    for cause in causes:
        if cause.harm == Harm.UNSUPPORTED:
            _support(screen, cause, report, out)


def _valid(screen: Screen, causes: list[Cause], report: Report, out: Path) -> None:
    """Every cause gets its title and brief lines. The lines that are left over go to blocks for the first ones."""
    counts = line_counts(report.findings)
    briefs = [_brief(cause, counts, report) for cause in causes]
    room, number, in_full = _MOST_LINES - sum(map(len, briefs)) - len(causes), 0, 0
    for heading, own in sections(causes).items():
        screen.heading(f"{heading} ({len(own):,})")
        for position, cause in enumerate(own):
            rows = [*_rows(cause.lead, out), *_also_row(cause)] if in_full == number else []
            height = sum(len(wrapped(text, screen.width - _LABEL_WIDTH - 2)) for _, text in rows) + 3
            room -= height - len(briefs[number])
            number += 1
            if rows and (room >= 0 or number == 1):
                in_full += 1
                _block(screen, title(cause.lead, cause.scope), cause.lead, rows, report, out)
                continue
            if not position or number == in_full + 1:
                screen.line()
            screen.row(f"{number:3}. ", one_line(cause.title, 2 * screen.width - 20), "bold")
            for line in briefs[number - 1]:
                screen.line((f"     {one_line(line, screen.width - 5)}", "dim"))
    if in_full < len(causes):
        screen.line()
        screen.row("", "The page has each in full, and so has `opsieve report --verbose`.", "dim")


def _brief(cause: Cause, counts: Counter[str], report: Report) -> list[str]:
    """Where it fails, and then what has changed or what the backend said."""
    lead = cause.lead
    is_alone = len(digest.backend_names(report)) == 1
    detail = cause.detail.replace(f" on {lead.backend}", "", 1) if is_alone else cause.detail
    said = rarest_line(lead, counts) if lead.kind == "refused" else ""
    return [detail, *filter(None, [digest.change_text(lead) or said])]


def _rows(finding: Finding, out: Path) -> list[tuple[str, str]]:
    return [*piece_rows(finding, out), *all_rows(finding, gather(finding, out))]


def _also_row(cause: Cause) -> list[tuple[str, str]]:
    others = [
        f.op if f.op != cause.lead.op else digest.cases_text([f.op], f.trigger, every=False) for f in cause.findings[1:]
    ]
    return [("also", listed(dict.fromkeys(others), limit=8))] if others else []


def _block(
    screen: Screen, heading: str, finding: Finding, rows: list[tuple[str, str]], report: Report, out: Path
) -> None:
    screen.line()
    screen.row("", heading, "bold yellow" if finding.known else "bold red")
    if detail := digest.detail(finding):
        screen.row("", one_line(detail, 400))
    for label, text in rows:
        screen.row(f"  {label:{_LABEL_WIDTH}}", text, _STYLES.get(label, ""))
    screen.line((f"  {'replay':{_LABEL_WIDTH}}", "dim"), (digest.replay_command(report, finding, out), "cyan"))


def _invalid(screen: Screen, causes: list[Cause], report: Report, out: Path) -> None:
    if not causes:
        return
    screen.heading(f"{HEADINGS[Harm.INVALID]} ({len(causes):,})")
    screen.line()
    is_few = sum(len(cause.findings) for cause in causes) <= _FEW
    for backend, own in grouped(causes, lambda cause: cause.lead.backend).items():
        if len(own) > _MANY:
            _missing_checks(screen, backend, own)
        for cause in own if len(own) <= _MANY else ():
            screen.row("- ", cause.title)
            screen.row("  ", cause.detail, "dim")
            for finding in cause.findings if is_few else ():
                _message_and_replay(screen, finding, report, out)
    hint = "; --suite valid leaves these out" if report.command == "check" else ""
    screen.row("", f"--verbose shows each in full{hint}.", "dim")


def _message_and_replay(screen: Screen, finding: Finding, report: Report, out: Path) -> None:
    if finding.message:
        screen.row("    ", excerpt(finding.message, 3), "dim")
    screen.line("    ", (digest.replay_command(report, finding, out), "cyan"))


def _missing_checks(screen: Screen, backend: str, causes: list[Cause]) -> None:
    by_op = all(finding.op == cause.lead.op for cause in causes for finding in cause.findings)
    total = counted(sum(len(cause.findings) for cause in causes), "check")
    screen.row("", f"{backend} lacks {total}, counted for each {'kernel' if by_op else 'rule'}.")
    for is_fatal, own in grouped(causes, lambda cause: cause.lead.kind in FATAL).items():
        names = (f"{cause.lead.op if by_op else broken_rule(cause.lead)} ({len(cause.findings)})" for cause in own)
        screen.row(f"  {'crashes' if is_fatal else 'accepts':{_LABEL_WIDTH}}", ", ".join(names))


def _support(screen: Screen, cause: Cause, report: Report, out: Path) -> None:
    table = support(report, cause.findings)
    screen.heading(HEADINGS[Harm.UNSUPPORTED])
    screen.line()
    screen.row("", f"{table.backend} {CAPTION}:" if table.rows else table.backend, "bold")
    types, ranks = (max(len(row[column]) for row in (HEADS, *table.rows)) for column in range(2))
    for row in (HEADS, *table.rows) if table.rows else ():
        style = "dim" if row is HEADS else ""
        screen.row(f"  {row[0]:{types}}  {row[1]:{ranks}}  ", row[2], style, style)
    for line in table.refusals:
        screen.row("  refuses ", line.text.removeprefix("refuses "), lead_style="")
        if len(cause.findings) <= _FEW:
            _message_and_replay(screen, line.findings[0], report, out)
