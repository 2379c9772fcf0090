"""The page of real divergences, from profiles and their stored cases. Each table of a profile is one cause."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import cast
from urllib.parse import quote

from ...conformance.explain.causes import severity
from ...conformance.gate.entries import Entry
from ...conformance.results import FATAL, Finding, Kind, grouped
from ...conformance.storage.case_files import load_cases
from ...conformance.storage.cases import StoredCase
from ...conformance.storage.profile import Profile
from ...oracle.evaluation import traces
from ...oracle.notation import declarations, expression
from ...oracle.registry import GROUPS, SPECS
from ..evidence import array_text
from ..text import listed
from .operators import page_name
from .pages import Block, Code, CodeBlock, Heading, Link, Page, Paragraph, Prose, Span, Table, joined, section

_EVERY = "every backend"


def divergences_page(profiles: Sequence[Profile], docs: Path) -> Page:
    """`docs` is the folder from which the page links to the stored cases."""
    rows = [_summary(each.entries, each.seen) for each in profiles if each.entries]
    return [
        Heading(1, "Divergences"),
        Paragraph(
            [
                "Where real runtimes depart from ",
                Link("the specification", "operators/README.md"),
                ", by the catalogue that opsieve ships. Each cause stands once, the most harmful first. ",
                Code("opsieve replay CASE -b BACKEND --no-known"),
                " shows one on your own installation, and ",
                Code("opsieve explain NAME"),
                " says what a rule or a feature means.",
            ]
        ),
        Table(("Backends", "Versions", "Causes on valid models", "Missing checks"), rows)
        if rows
        else Paragraph("The profiles have no entry."),
        *(block for each in profiles if each.entries for block in _profile(each.entries, docs)),
    ]


def _backends(entries: Iterable[Entry]) -> str:
    return listed(sorted({name for entry in entries for name in entry.backends or [_EVERY]}))


def _causes(entries: Iterable[Entry]) -> list[list[Entry]]:
    bugs = (entry for entry in entries if not entry.limit and entry.suite != "invalid")
    return list(grouped(bugs, lambda entry: entry.table).values())


def _summary(entries: Sequence[Entry], seen: Sequence[str]) -> list[Prose]:
    versions = sorted(seen, key=lambda text: (text.partition(" ")[0], [*map(int, re.findall(r"\d+", text))]))
    checks = {(entry.op, entry.trigger) for entry in entries if entry.suite == "invalid"}
    anchor = "#" + re.sub(r"[^\w -]", "", _backends(entries).lower()).replace(" ", "-")
    return [Link(_backends(entries), anchor), ", ".join(versions), f"{len(_causes(entries)):,}", f"{len(checks):,}"]


def _profile(entries: Sequence[Entry], docs: Path) -> Page:
    stored = {entry.case: load_cases(entry.case)[0] for alike in _causes(entries) for entry in alike if entry.case}

    def order(entry: Entry) -> tuple[object, ...]:
        case = stored.get(entry.case) if entry.case else None
        kinds = [*(case.failed_on.values() if case else ()), *entry.kinds, "wrong-value"]
        convertible = case is None or case.verdict.convertible
        finding = Finding(
            "", entry.op, entry.suite, cast(Kind, kinds[0]), entry.trigger.terms, True, "", convertible=convertible
        )
        return *severity(finding), len(entry.trigger.terms), entry.op

    causes = sorted(_causes(entries), key=lambda alike: order(alike[0]))
    unchecked = grouped((entry for entry in entries if entry.suite == "invalid"), lambda entry: entry.trigger.terms)
    checks = [
        (_trigger(alike[0]), _ops(e for e in alike if not _is_fatal(e)), _ops(filter(_is_fatal, alike)))
        for _, alike in sorted(unchecked.items())
    ]
    lacking = grouped((entry for entry in entries if entry.limit), lambda entry: (entry.trigger.terms, entry.note))
    limits = [
        (_trigger(alike[0]), _ops(alike), " ".join(filter(None, [note, _only(alike, entries)])))
        for (_, note), alike in sorted(lacking.items())
    ]
    blocks = (block for alike in causes for block in _cause(alike, entries, stored, docs))
    return [
        Heading(2, _backends(entries)),
        *blocks,
        *section(3, "Missing checks", [Table(("Rule that the model breaks", "Accepted", "Crash or hang"), checks)]),
        *section(3, "Limits", [Table(("Unsupported", "Operators", "Note"), limits)]),
    ]


def _only(some: Sequence[Entry], entries: Sequence[Entry]) -> str:
    return f"Only on {_backends(some)}." if _backends(some) != _backends(entries) else ""


def _is_fatal(entry: Entry) -> bool:
    return any(kind in FATAL for kind in entry.kinds)


def _ops(entries: Iterable[Entry]) -> str:
    ops = {entry.op for entry in entries}
    for group, name in (("all", "all"), ("movement", "all that move data")):
        if ops <= {*GROUPS[group]} and len(spared := {*GROUPS[group]} - ops) < len(GROUPS[group]) // 4:
            return f"{name} but {', '.join(sorted(spared))}" if spared else name
    return ", ".join(sorted(ops))


def _trigger(entry: Entry) -> list[Span]:
    return joined((Code(term.replace("|dtype.", "|")) for term in entry.trigger.terms), " and ") or ["any case"]


def _cause(alike: list[Entry], entries: Sequence[Entry], stored: dict[Path, StoredCase], docs: Path) -> Iterator[Block]:
    lead = alike[0]
    name = (
        Link(lead.op, f"operators/{page_name(lead.op)}") if lead.op in SPECS else lead.op.replace("ANY+ANY", "A chain")
    )
    kinds = listed(dict.fromkeys(kind for entry in alike for kind in entry.kinds), "or")
    others = _ops(entry for entry in alike if entry.op != lead.op)
    facts = [lead.note, kinds and f"It shows as {kinds}.", others and f"Also in {others}.", _only(alike, entries)]
    yield Heading(3, ["The gradient of " if lead.suite == "gradient" else "", name, " with ", *_trigger(lead)])
    if not lead.case:
        yield Paragraph(" ".join(filter(None, facts)))
        return
    link = Path(os.path.relpath(lead.case.resolve(), docs.resolve())).as_posix()
    yield Paragraph([" ".join(filter(None, facts)) + " ", Link("The case", quote(link)), ":"])
    yield CodeBlock(_case_text(stored[lead.case]))


def _case_text(stored: StoredCase) -> str:
    case, lines = stored.case, []
    for run, (traced, expected) in enumerate(zip(traces(case), stored.verdict.expected or (), strict=False)):
        lines += ["# then, on the same loaded model"] if run else []
        lines += [*declarations(traced), expression(traced)]
        lines += [f"# given the output gradient {array_text(array)}" for array in case.output_gradients or ()]
        lines += [f"# expected {array_text(array)}" for array in expected[:4]]
        lines += [f"# and {len(expected) - 4} more"] if len(expected) > 4 else []
    if not lines:
        traced = traces(case)[0]
        lines = [*declarations(traced), expression(traced), f"# {stored.verdict.status}: {stored.verdict.rule}"]
    return "\n".join([f"# on {case.threads} threads", *lines] if case.threads > 1 else lines)
