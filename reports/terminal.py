"""A finished run on standard output: what matters most comes first, and the conclusion last."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from ..conformance.results import Finding, Report
from . import digest
from .digest import FATAL, Counts, grouped
from .evidence import all_rows, gather
from .refusals import refusals
from .screen import Screen
from .text import counted, excerpt, listed, one_line

_STYLES = {
    "expected": "green", "received": "red", "beware": "yellow", "message": "italic",
    "fixed": "green", "still failing": "yellow", "failed": "red", "could not run": "red", "unsupported": "yellow",
}  # fmt: skip
_COUNT_STYLES = ("green", "", "yellow", "bold red")
_LABEL = 10  # columns for a label in a block
_LONGEST_NAME = 28  # of a backend in the table; a longer one gets a line to itself
_UNSEEN_LINES = 6
_FEW = 3  # so few findings in a compact section each get their message and their replay command


def print_report(report: Report, out: Path, *, verbose: bool = False) -> None:
    screen = Screen()
    in_full = verbose or report.command in ("audit", "shrink")
    new = [finding for finding in report.findings if not finding.known]
    known = [finding for finding in report.findings if finding.known]
    wrong, invalid, refused = digest.triage(new)
    _blocks(screen, "Wrong results and crashes", wrong, report, out)
    if in_full:
        _blocks(screen, "Invalid models", invalid, report, out)
        _blocks(screen, "Valid models refused", refused, report, out)
        _blocks(screen, "Known findings", known, report, out)
    else:
        _invalid(screen, invalid, report, out)
        _refusals(screen, refused, report, out)
        _known(screen, known)
    _gone(screen, report)
    _items(screen, report, verbose)
    _swept(screen, report)
    _unseen(screen, report, verbose)
    _remarks(screen, "Notes", report.notes, "")
    _remarks(screen, "Problems", report.problems, "red")
    _table(screen, report)
    _closing(screen, report, out)


def _blocks(screen: Screen, heading: str, findings: Sequence[Finding], report: Report, out: Path) -> None:
    if findings:
        screen.heading(f"{heading} ({len(findings):,})")
    for finding in findings:
        screen.line()
        screen.row("", digest.title(finding), "bold yellow" if finding.known else "bold red")
        if detail := digest.detail(finding):
            screen.row("", one_line(detail, 400))
        for label, text in all_rows(finding, gather(finding, out)):
            screen.row(f"  {label:{_LABEL}}", text, _STYLES.get(label, ""))
        screen.line((f"  {'replay':{_LABEL}}", "dim"), (digest.replay_command(report, finding, out), "cyan"))


def _invalid(screen: Screen, findings: Sequence[Finding], report: Report, out: Path) -> None:
    if not findings:
        return
    screen.heading(f"Invalid models ({len(findings):,})")
    column = min(max(len(_broken_rule(finding)) for finding in findings), screen.width // 2) + 2
    ordered = sorted(findings, key=lambda finding: finding.kind not in FATAL)
    for (backend, fatal), alike in grouped(ordered, lambda f: (f.backend, f.kind in FATAL)).items():
        verb = listed(sorted({"crashes" if f.kind == "crash" else "hangs" for f in alike}), "or")
        deed = f"{verb} on invalid or unspecified models" if fatal else "quietly accepts models that break these rules"
        screen.line()
        screen.row("", f"{backend} {deed}:", "bold red" if fatal else "bold")
        for rule, own in sorted(grouped(alike, _broken_rule).items()):
            text = ", ".join(dict.fromkeys(finding.op for finding in own))
            if fatal and own[0].expression:
                text += f"{':' if len(own) == 1 else ', such as'} {one_line(own[0].expression, 160)}"
            screen.row(f"  {rule:{column - 2}}  ", text, lead_style="")
            for finding in own if len(findings) <= _FEW else ():
                _follow_up(screen, finding, report, out)
    screen.line()
    hint = "; --suite valid leaves these out" if report.command == "check" else ""
    screen.row("", f"--verbose shows each in full{hint}.", "dim")


def _broken_rule(finding: Finding) -> str:
    return one_line(" + ".join(finding.trigger) or finding.rule)


def _refusals(screen: Screen, findings: Sequence[Finding], report: Report, out: Path) -> None:
    if not findings:
        return
    screen.heading(f"Valid models refused ({len(findings):,})")
    for backend, lines in grouped(refusals(findings), lambda line: line.backend).items():
        screen.line()
        screen.row("", backend, "bold")
        for line in lines:
            text, example = line.text.removeprefix("refuses "), line.findings[0]
            if example.expression and not example.limit:
                text += f": {one_line(example.expression, 60)}"
            screen.row("  refuses ", text, lead_style="")
            if len(findings) <= _FEW:
                _follow_up(screen, example, report, out)
    screen.line()
    screen.row("", "--verbose shows each in full.", "dim")


def _follow_up(screen: Screen, finding: Finding, report: Report, out: Path) -> None:
    if finding.message:
        screen.row("    ", excerpt(finding.message, 3), "dim")
    screen.line("    ", (digest.replay_command(report, finding, out), "cyan"))


def _known(screen: Screen, findings: Sequence[Finding]) -> None:
    if findings:
        screen.heading(f"Known findings ({len(findings):,})")
        screen.line()
        counts = ", ".join(f"{len(own):,} on {name}" for name, own in grouped(findings, lambda f: f.backend).items())
        screen.row("", f"{counts}. --verbose shows them.")


def _gone(screen: Screen, report: Report) -> None:
    _remarks(screen, "Gone: these can leave the profile", [digest.gone_text(gone) for gone in report.gone], "green")


def _items(screen: Screen, report: Report, verbose: bool) -> None:
    if not report.items:
        return
    screen.heading("Parts of the model" if report.command == "audit" else "Stored cases")
    screen.line()
    # A replay meets many limits, but an audit is about just those.
    routine = () if verbose else ("passed",) if report.command == "audit" else ("passed", "unsupported")
    notable = [item for item in report.items if item.outcome not in routine]
    for outcome, items in grouped(notable, lambda item: item.outcome).items():
        for item in items:
            screen.row(f"  {outcome:15}", digest.item_text(item), lead_style=_STYLES.get(outcome, "dim"))
            if item.detail and (verbose or outcome != "still failing"):
                screen.row(" " * 17, one_line(item.detail, 400), "dim")
    if notable:
        screen.line()
    screen.row("", digest.outcomes_text(report.items))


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


def _unseen(screen: Screen, report: Report, verbose: bool) -> None:
    if not (missed := digest.unseen(report)):
        return
    screen.heading(f"Features that no case had ({sum(map(len, missed.values())):,})")
    screen.line()
    shown = list(missed)[: None if verbose else _UNSEEN_LINES]
    column = max(map(len, shown))
    for op in shown:
        screen.row(f"  {op:{column}}  ", listed(missed[op], limit=None if verbose else 5), "dim", "")
    if len(missed) > len(shown):
        screen.row("  ", f"and some of {counted(len(missed) - len(shown), 'more operator')}", "dim")


def _remarks(screen: Screen, heading: str, remarks: Sequence[str], style: str) -> None:
    if remarks:
        screen.heading(heading, f"bold {style}")
        screen.line()
    for remark in remarks:
        screen.row("- ", remark)


def _table(screen: Screen, report: Report) -> None:
    screen.heading("Cases")
    screen.line()
    if totals := digest.totals(report):
        names = max(len(name) for name in ("backend", *totals) if len(name) <= _LONGEST_NAME)
        widths = [max(len(head), *(len(f"{c[i]:,}") for c in totals.values())) for i, head in enumerate(Counts._fields)]
        heads = "".join(f"  {head:>{width}}" for head, width in zip(Counts._fields, widths, strict=True))
        screen.line((f"  {'backend':{names}}{heads}  version", "dim"))
        for name, counts in totals.items():
            if len(name) > names:
                screen.line(f"  {name}")
            cells = [
                (f"  {count:{width},}", style if count else "dim")
                for count, width, style in zip(counts, widths, _COUNT_STYLES, strict=True)
            ]
            version = one_line(report.backends.get(name, ""))
            screen.line(f"  {'' if len(name) > names else name:{names}}", *cells, f"  {version}")
        screen.line()
    screen.row("  ", digest.run_text(report))
    if report.versions:
        screen.row("  ", digest.versions_text(report), "dim")


def _closing(screen: Screen, report: Report, out: Path) -> None:
    style = ("bold green", "bold red", "bold yellow")[report.exit_code]
    parts: list[str | tuple[str, str]] = [(f"{digest.conclusion(report)}.", style)]
    if (page := out / "report.html").exists():
        parts += [" See ", (str(page), "cyan")]
    has_news = not all(finding.known for finding in report.findings)
    if report.command in ("check", "sweep", "judge") and has_news and not report.problems:
        options = report.replay_options
        profile = options[options.index("--profile") :][:2] if "--profile" in options else ()
        command = shlex.join(["opsieve", "accept", digest.shell_path(out), *profile])
        parts += [" or accept" if len(parts) > 1 else " Accept", " as known with: ", (command, "cyan")]
    screen.line()
    screen.line(*parts)
