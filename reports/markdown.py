"""`summary.md`, for the page of a CI job. Long lists are cut short, since such pages have a size limit."""

from collections.abc import Sequence
from pathlib import Path

from ..conformance.results import Finding, Report
from ..conformance.storage.files import write_text
from . import digest
from .markup import bullets, code, document, escaped, folded, section, table
from .refusals import refusals
from .text import counted, listed


def write_summary(report: Report, out: Path) -> None:
    write_text(out / "summary.md", summary(report))


def summary(report: Report) -> str:
    wrong, invalid, refused = digest.triage([f for f in report.findings if digest.counts_against(report, f)])
    known = [finding for finding in report.findings if not digest.counts_against(report, finding)]
    conclusion = digest.conclusion(report)
    totals = [
        (code(name), *counts, escaped(report.backends.get(name, ""))) for name, counts in digest.totals(report).items()
    ]
    refusing = (f"{code(line.backend)} {escaped(line.text, 1000)}" for line in refusals(refused))
    boxes = [
        (escaped(b.op), b.cases, escaped(b.box) + ("" if b.complete else " (not completed)")) for b in report.swept
    ]
    unseen = (f"{escaped(op)}: {listed(map(code, names), limit=8)}" for op, names in digest.unseen(report).items())
    return document(
        f"## opsieve {report.command}: {conclusion[0].lower()}{conclusion[1:]}",
        escaped("; ".join(filter(None, [digest.run_text(report), digest.versions_text(report)]))),
        table(("Backend", "Passed", "Unsupported", "Known", "New", "Version"), totals),
        section("Problems", bullets(map(escaped, report.problems))),
        section("Wrong results and crashes", bullets(map(_entry, wrong))),
        section("Invalid models", _invalid(invalid)),
        section("Valid models refused", bullets(refusing)),
        section("Gone: these can leave the profile", bullets(escaped(digest.gone_text(gone)) for gone in report.gone)),
        section("Parts of the model" if report.command == "audit" else "Stored cases", *_items(report)),
        section("Boxes swept", table(("Operator", "Cases", "Box"), boxes)),
        section("Notes", bullets(map(escaped, report.notes))),
        folded(counted(len(known), "known finding"), findings_table(known)),
        folded("Features that no case had", bullets(unseen)),
    )


def findings_table(findings: Sequence[Finding]) -> str:
    rows = [
        (
            code(f.backend),
            escaped(f.op),
            digest.symptom(f),
            code(digest.trigger_text(f.trigger)),
            code(f.expression, 120),
        )
        for f in findings
    ]
    return table(("Backend", "Operator", "Symptom", "Trigger", "Case"), rows)


def _entry(finding: Finding) -> str:
    facts = [
        ": ".join(filter(None, [code(finding.expression, 200), escaped(finding.summary)])),
        f"Trigger: {code(digest.trigger_text(finding.trigger))}",
        finding.where and f"In the model: {escaped(finding.where)}",
        f"Case folder: {code(finding.case)}",
    ]
    marks = ["known"] * finding.known + ["intermittent"] * finding.intermittent
    heading = f"**{escaped(digest.title(finding))}**" + (f" ({', '.join(marks)})" if marks else "")
    return "\n  - ".join(filter(None, [heading, *facts]))


def _invalid(findings: Sequence[Finding]) -> str:
    ordered = sorted(findings, key=lambda finding: finding.kind not in digest.FATAL)
    groups = digest.grouped(ordered, lambda f: (f.backend, f.kind if f.kind in digest.FATAL else "accepted", f.trigger))
    rows = [
        (code(backend), outcome, code(digest.trigger_text(trigger)), escaped(", ".join(f.op for f in alike)))
        for (backend, outcome, trigger), alike in groups.items()
    ]
    return table(("Backend", "Outcome", "Rule", "Operators"), rows)


def _items(report: Report) -> tuple[str, str]:
    routine = ("passed",) if report.command == "audit" else ("passed", "unsupported")
    rows = [
        (item.outcome, code(item.name), code(item.backend), escaped(item.detail))
        for item in report.items
        if item.outcome not in routine
    ]
    return digest.outcomes_text(report.items), table(("Outcome", "Name", "Backend", "Detail"), rows)
