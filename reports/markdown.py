"""`summary.md`, for the page of a CI job. Long lists are cut short, since such pages have a size limit."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..conformance.explain.causes import Harm
from ..conformance.results import Finding, Item, Report
from ..conformance.storage.files import write_text
from . import digest, layers, precision
from .causes import Cause, causes_of, line_counts, rarest_line, sections
from .headlines import effect, subject
from .markup import bullets, code, document, escaped, folded, section, table
from .support import CAPTION, HEADS, support
from .text import counted, listed


def write_summary(report: Report, out: Path) -> None:
    write_text(out / "summary.md", summary(report))


def summary(report: Report) -> str:
    causes = causes_of([finding for finding in report.findings if digest.counts_against(report, finding)])
    known = [finding for finding in report.findings if not digest.counts_against(report, finding)]
    conclusion = digest.conclusion(report)
    heads = digest.count_names(report)
    totals = [
        (code(name), *(getattr(counts, head) for head in heads), escaped(report.backends.get(name, "")))
        for name, counts in digest.totals(report).items()
    ]
    boxes = [
        (escaped(b.op), b.cases, escaped(b.box) + ("" if b.complete else " (not completed)")) for b in report.swept
    ]
    errors = [(code(name), *map(escaped, row)) for name, rows in precision.tables(report).items() for row in rows]
    unseen = (f"{escaped(op)}: {listed(map(code, names), limit=8)}" for op, names in digest.unseen(report).items())
    return document(
        f"## opsieve {report.command}: {conclusion[0].lower()}{conclusion[1:]}",
        section(digest.WARNINGS_HEADING, bullets(map(escaped, report.warnings))),
        escaped("; ".join(filter(None, [digest.run_text(report), digest.versions_text(report)]))),
        table(("Backend", *map(str.title, heads), "Version"), totals),
        section("Problems", bullets(map(escaped, report.problems))),
        *(section(heading, *_causes(report, own)) for heading, own in sections(causes).items()),
        section(digest.GONE_HEADING, bullets(escaped(digest.gone_text(gone)) for gone in report.gone)),
        section("Stored cases", *_items(report)) if report.command != "audit" else "",
        *(_layers(backend, items) for backend, items in layers.by_backend(report).items()),
        section("Boxes swept", table(("Operator", "Cases", "Box"), boxes)),
        folded(precision.TITLE, table(("Backend", *precision.HEADS), errors)),
        section("Notes", bullets(map(escaped, report.notes))),
        folded(counted(len(known), "known finding"), findings_table(known)),
        folded("Features that no case had", bullets(unseen)),
    )


def findings_table(findings: Sequence[Finding]) -> str:
    rows = [(code(f.backend), escaped(f.op), _headline(f), code(digest.trigger_text(f.trigger))) for f in findings]
    return table(("Backend", "Operator", "What happens", "Trigger"), rows)


def _headline(finding: Finding) -> str:
    return f"{code(subject(finding))} {escaped(effect(finding))}"


def _causes(report: Report, causes: Sequence[Cause]) -> Iterator[str]:
    counts = line_counts(report.findings)
    yield bullets(_entry(cause, counts) for cause in causes if cause.harm != Harm.UNSUPPORTED)
    for own in (support(report, cause.findings) for cause in causes if cause.harm == Harm.UNSUPPORTED):
        yield f"{code(own.backend)} {CAPTION}:" if own.rows else ""
        yield table(HEADS, (list(map(escaped, row)) for row in own.rows))
        yield bullets(f"{code(own.backend)} {escaped(line.text, 1000)}" for line in own.refusals)


def _entry(cause: Cause, counts: Counter[str]) -> str:
    lead = cause.lead
    facts = [
        escaped(cause.detail),
        "" if lead.expression == subject(lead) else code(lead.expression, 200),
        ": ".join(filter(None, [code(lead.data, 200), escaped(digest.detail(lead))])),
        code(rarest_line(lead, counts) if lead.kind == "refused" else lead.message.partition("\n")[0]),
        lead.where and f"In the model: {escaped(lead.where)}",
        escaped(digest.change_text(lead)),
        lead.case and f"Case folder: {code(lead.case)}",
    ]
    marks = ["intermittent"] if lead.intermittent else []
    marks += [counted(len(cause.findings), "finding")] if cause.findings[1:] else []
    heading = f"**{_headline(lead)}**" + (f" ({', '.join(marks)})" if marks else "")
    return "\n  - ".join(filter(None, [heading, *facts]))


def _layers(backend: str, items: list[Item]) -> str:
    """Those that passed come last, since a long table is cut short."""
    whole, *parts = items
    ordered = [whole, *sorted(parts, key=lambda item: item.outcome == "passed")]
    rows = [[*map(escaped, layers.row(item)), escaped(item.detail)] for item in ordered]
    return section(f"The model on {code(backend)}", layers.counts_text(items), table((*layers.HEADS, "Detail"), rows))


def _items(report: Report) -> tuple[str, str]:
    items = digest.notable_items(report)
    rows = [(item.outcome, code(item.name), code(item.backend), escaped(item.detail)) for item in items]
    return digest.outcomes_text(report.items), table(("Outcome", "Name", "Backend", "Detail"), rows)
