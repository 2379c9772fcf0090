"""The page of real divergences, from profiles and their stored cases."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from ...conformance.storage.cases import load_case
from ...conformance.storage.profile import Entry
from ...oracle.evaluation import trace
from ...oracle.notation import declarations, expression
from ...oracle.registry import SPECS
from ..digest import FATAL, grouped
from ..evidence import array_text
from ..text import listed
from .operators import page_name
from .pages import Block, Code, Heading, Link, Listing, Page, Paragraph, Prose, Span, Table, joined, section

_EVERY = "every backend"


def divergences_page(entries: Sequence[Entry], docs: Path) -> Page:
    """`docs` is the folder from which the page links to the stored cases."""
    backends = sorted({name for entry in entries for name in entry.backends or [_EVERY]})
    runtimes = {name: [each for each in entries if name in (each.backends or [_EVERY])] for name in backends}
    bugs = grouped(sorted(filter(_is_bug, entries), key=lambda entry: entry.op), _essence)
    titles = {essence: f"{number}. {essence.op}" for number, essence in enumerate(bugs, 1)}
    rows = [_summary(name, own) for name, own in runtimes.items()]
    return [
        Heading(1, "Divergences"),
        Paragraph(
            [
                "Where real runtimes depart from ",
                Link("the specification", "operators/README.md"),
                ", by the profiles that opsieve ships. ",
                Code("opsieve replay CASE -b BACKEND --no-known"),
                " shows a finding on your own installation, and ",
                Code("opsieve explain NAME"),
                " says what a rule or a feature of a trigger means.",
            ]
        ),
        Table(("Backend", "Versions", "Findings on valid models", "Missing checks", "Limits"), rows)
        if rows
        else Paragraph("The profiles have no entry."),
        *(block for name, own in runtimes.items() for block in _runtime(name, own, titles)),
        *section(2, "The findings", (b for key, alike in bugs.items() for b in _finding(titles[key], alike, docs))),
    ]


def _is_bug(entry: Entry) -> bool:
    return not entry.limit and entry.suite != "invalid"


def _essence(entry: Entry) -> Entry:
    """What entries have in common if they are one finding on several backends."""
    return replace(entry, backends=(), seen=(), kinds=(), messages=(), any_symptom=False, pins=None, table=0)


def _versions(backend: str, entries: Iterable[Entry]) -> list[str]:
    """`seen` holds "litert 2.4.1", which goes for litert-ref too, or a version alone."""
    named = (seen.rpartition(" ") for entry in entries for seen in entry.seen)
    own = {version for name, _, version in named if name.lower() in ("", backend, backend.partition("-")[0])}
    return sorted(own, key=lambda version: ([int(number) for number in re.findall(r"\d+", version)], version))


def _summary(backend: str, entries: list[Entry]) -> list[Prose]:
    counts = (
        sum(map(_is_bug, entries)),
        sum(entry.suite == "invalid" for entry in entries),
        len({entry.trigger for entry in entries if entry.limit}),
    )
    return [Link(backend, _anchor(backend)), ", ".join(_versions(backend, entries)), *(f"{n:,}" for n in counts)]


def _anchor(heading: str) -> str:
    return "#" + re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def _runtime(backend: str, entries: list[Entry], titles: dict[Entry, str]) -> Page:
    versions = _versions(backend, entries)

    def seen(entry: Entry) -> str:
        return ", ".join(_versions(backend, [entry]))

    def table(heads: Sequence[str], rows: Iterable[Sequence[Prose]]) -> list[Table]:
        """Each row ends in its versions, which are worth a column only if there are several."""
        end = None if len(versions) > 1 else -1
        return [Table((*heads, "Seen in")[:end], [row[:end] for row in rows])]

    bugs = (
        (Link(title, _anchor(title)), _trigger(entry), _kinds([entry]), seen(entry))
        for entry in sorted(filter(_is_bug, entries), key=lambda entry: entry.op)
        for title in [titles[_essence(entry)]]
    )
    unchecked = grouped((e for e in entries if e.suite == "invalid"), lambda e: (e.trigger.terms, seen(e)))
    checks = (
        (_trigger(alike[0]), _ops(e for e in alike if not _is_fatal(e)), _ops(filter(_is_fatal, alike)), version)
        for (_, version), alike in sorted(unchecked.items())
    )
    lacking = grouped((e for e in entries if e.limit), lambda e: (e.trigger.terms, e.note, seen(e)))
    limits = ((_trigger(own[0]), _ops(own), note, version) for (_, note, version), own in sorted(lacking.items()))
    return [
        Heading(2, backend),
        *([Paragraph(f"Seen in {listed(versions)}.")] if versions else []),
        *section(3, "Valid models", table(("Finding", "Trigger", "Fails as"), bugs)),
        *section(3, "Missing checks", table(("Rule that the model breaks", "Accepted", "Crash or hang"), checks)),
        *section(3, "Limits", table(("Unsupported", "Operators", "Note"), limits)),
    ]


def _is_fatal(entry: Entry) -> bool:
    return any(kind in FATAL for kind in entry.kinds)


def _ops(entries: Iterable[Entry]) -> str:
    ops = {entry.op for entry in entries}
    if ops <= SPECS.keys() and len(spared := SPECS.keys() - ops) < len(SPECS) // 4:
        return f"all but {', '.join(sorted(spared))}" if spared else "all"
    return ", ".join(sorted(ops))


def _trigger(entry: Entry) -> list[Span]:
    return joined(map(Code, entry.trigger.terms), " and ") or ["any case"]


def _kinds(entries: Iterable[Entry]) -> str:
    return ", ".join(dict.fromkeys(kind for entry in entries for kind in entry.kinds))


def _finding(title: str, alike: list[Entry], docs: Path) -> Iterator[Block]:
    entry = alike[0]
    backends = sorted({name for each in alike for name in each.backends or [_EVERY]})
    where = listed(f"{name} {' / '.join(_versions(name, alike))}".strip() for name in backends)
    ops = joined(
        Link(op, f"operators/{page_name(op)}") if op in SPECS else "any operator"
        for op in dict.fromkeys(entry.op.split("+"))
    )
    yield Heading(3, title)
    if entry.note:
        yield Paragraph(entry.note)
    gradient = "The gradient of " * (entry.suite == "gradient")
    kinds = f" ({_kinds(alike)})" if _kinds(alike) else ""
    yield Paragraph([gradient, *ops, " with ", *_trigger(entry), f" fails on {where}{kinds}."])
    if entry.case:
        yield Listing(_case_text(entry.case))
        link = Path(os.path.relpath(entry.case.resolve(), docs.resolve())).as_posix()
        yield Paragraph(["Case: ", Code(entry.case.name, quote(link))])


def _case_text(folder: Path) -> str:
    stored, lines = load_case(folder), []
    case = stored.case
    for run, (feed, expected) in enumerate(zip(case.feeds, stored.verdict.expected or (), strict=False)):
        traced = trace(case.graph, feed)
        lines += ["# then, on the same loaded model"] * bool(run)
        lines += [*declarations(traced), expression(traced)]
        lines += [f"# given the output gradient {array_text(array)}" for array in case.output_gradients or ()]
        lines += [f"# expected {array_text(array)}" for array in expected[:4]]
        lines += [f"# and {len(expected) - 4} more"] * (len(expected) > 4)
    if not lines:
        traced = trace(case.graph, case.feeds[0])
        lines = [*declarations(traced), expression(traced), f"# {stored.verdict.status}: {stored.verdict.rule}"]
    return "\n".join(lines)
