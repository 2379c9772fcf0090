"""A finished run on standard output: what matters most comes first, and the conclusion last."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ..conformance.results import Report, grouped
from . import digest, layers, precision
from .causes import causes_of
from .screen import Screen
from .terminal_causes import print_briefly, print_in_full
from .terminal_known import print_known
from .text import counted, listed, one_line

_STYLES = {
    "fixed": "green", "still failing": "yellow", "failed": "red", "could not run": "red", "unsupported": "yellow",
}  # fmt: skip
_COUNT_STYLES = {"passed": "green", "known": "yellow", "new": "bold red"}
_LONGEST_NAME = 28  # of a backend in the table; a longer one gets a line to itself
_MOST_LAYERS, _LONGEST_CELL = 70, 48


def print_report(report: Report, out: Path, *, verbose: bool = False) -> None:
    screen = Screen()
    _remarks(screen, digest.WARNINGS_HEADING, report.warnings, "yellow")
    causes = causes_of(report.findings)
    new = [cause for cause in causes if not cause.lead.known]
    if verbose or report.command in ("audit", "shrink"):
        print_in_full(screen, causes, report, out)
    else:
        print_briefly(screen, new, report, out)
        print_known(screen, report)
    _gone(screen, report)
    (_layers if report.command == "audit" else _items)(screen, report, verbose)
    _swept(screen, report)
    if verbose:
        _precision(screen, report)
        _unseen(screen, report)
    _remarks(screen, "Notes", report.notes, "")
    _remarks(screen, "Problems", report.problems, "red")
    _table(screen, report)
    _closing(screen, report, out, len(new))


def _gone(screen: Screen, report: Report) -> None:
    _remarks(screen, digest.GONE_HEADING, [digest.gone_text(gone) for gone in report.gone], "green")


def _items(screen: Screen, report: Report, verbose: bool) -> None:
    if not report.items:
        return
    screen.heading("Stored cases")
    screen.line()
    notable = report.items if verbose else digest.notable_items(report)
    for outcome, items in grouped(notable, lambda item: item.outcome).items():
        for item in items:
            screen.row(f"  {outcome:15}", digest.item_text(item), lead_style=_STYLES.get(outcome, "dim"))
            if item.detail and (verbose or outcome != "still failing"):
                screen.row(" " * 17, one_line(item.detail, 400), "dim")
    if notable:
        screen.line()
    screen.row("", digest.outcomes_text(report.items))


def _layers(screen: Screen, report: Report, verbose: bool) -> None:
    for backend, items in layers.by_backend(report).items():
        screen.heading(one_line(f"The model on {backend} {report.backends.get(backend, '')}", screen.width - 5))
        screen.line()
        whole, *parts = items
        is_whole = verbose or len(parts) <= _MOST_LAYERS
        shown = [whole, *(item for item in parts if is_whole or item.outcome not in ("passed", "compiled"))]
        rows = [[one_line(cell, _LONGEST_CELL) for cell in layers.row(item)] for item in shown]
        widths = [max(map(len, column)) for column in zip(layers.HEADS, *rows, strict=True)]
        screen.line(("  " + "  ".join(map(str.ljust, layers.HEADS, widths)), "dim"))
        for item, row in zip(shown, rows, strict=True):
            screen.line(("  " + "  ".join(map(str.ljust, row, widths)), _STYLES.get(item.outcome, "")))
            if item.detail and (verbose or item is whole or item.outcome != "passed"):
                screen.row("    ", one_line(item.detail, 400), "dim")
        screen.line()
        screen.row("", f"{layers.counts_text(items)}." + ("" if is_whole else " --verbose lists those that passed."))


def _swept(screen: Screen, report: Report) -> None:
    if not report.swept:
        return
    screen.heading("Boxes swept")
    screen.line()
    names, digits = max(len(box.op) for box in report.swept), max(len(f"{box.cases:,}") for box in report.swept)
    for box in report.swept:
        lead = f"  {box.op:{names}}  {box.cases:{digits},}  "
        screen.row(
            lead, box.box if box.complete else f"{box.box} (not completed)", "" if box.complete else "yellow", ""
        )


def _precision(screen: Screen, report: Report) -> None:
    if not (tables := precision.tables(report)):
        return
    screen.heading(precision.TITLE)
    screen.line()
    for backend, rows in tables.items():
        names = max(len(row[0]) for row in (precision.HEADS, *rows))
        screen.row("", backend, "bold")
        for op, plain, quantized in (precision.HEADS, *rows):
            screen.line((f"  {op:{names}}  {plain:>7}  {quantized:>9}", "dim" if op == precision.HEADS[0] else ""))


def _unseen(screen: Screen, report: Report) -> None:
    if not (missed := digest.unseen(report)):
        return
    screen.heading(f"Features that no case had ({sum(map(len, missed.values())):,})")
    screen.line()
    column = max(map(len, missed))
    for op, names in missed.items():
        screen.row(f"  {op:{column}}  ", listed(names), "dim", "")


def _remarks(screen: Screen, heading: str, remarks: Sequence[str], style: str) -> None:
    if remarks:
        screen.heading(heading, f"bold {style}")
        screen.line()
    for remark in remarks:
        screen.row("- ", remark)


def _table(screen: Screen, report: Report) -> None:
    if totals := digest.totals(report):
        screen.heading("Cases")
        screen.line()
        names = max(len(name) for name in ("backend", *totals) if len(name) <= _LONGEST_NAME)
        widths = {
            head: max(len(head), *(len(f"{getattr(counts, head):,}") for counts in totals.values()))
            for head in digest.count_names(report)
        }
        heads = "".join(f"  {head:>{width}}" for head, width in widths.items())
        screen.line((f"  {'backend':{names}}{heads}  version", "dim"))
        for name, counts in totals.items():
            if len(name) > names:
                screen.line(f"  {name}")
            cells = [
                (f"  {getattr(counts, head):{width},}", _COUNT_STYLES.get(head, "") if getattr(counts, head) else "dim")
                for head, width in widths.items()
            ]
            version = one_line(report.backends.get(name, ""))
            screen.line(f"  {'' if len(name) > names else name:{names}}", *cells, f"  {version}")
    screen.line()
    screen.row("  ", digest.run_text(report))
    if report.versions:
        screen.row("  ", digest.versions_text(report), "dim")


def _closing(screen: Screen, report: Report, out: Path, causes: int) -> None:
    style = ("bold green", "bold red", "bold yellow")[report.exit_code]
    parts: list[str | tuple[str, str]] = [(f"{digest.conclusion(report)}.", style)]
    new = digest.new_findings(report)
    if causes < len(new):
        parts.append((f" They come down to {counted(causes, 'cause')}.", style))
    if (page := out / "report.html").exists():
        parts += [" See ", (str(page), "cyan")]
    is_news = bool(report.exit_code or report.improved) and (report.command != "replay" or bool(report.problems))
    if is_news and report.outcomes and report.command not in ("audit", "shrink") and not report.shard:
        options = report.replay_options
        profile = options[options.index("--profile") :][:2] if "--profile" in options else ()
        command = shlex.join(["opsieve", "accept", digest.shell_path(out), *profile])
        parts += [" or accept" if page.exists() else " Accept", " this run with: ", (command, "cyan")]
    screen.line()
    screen.line(*parts)
