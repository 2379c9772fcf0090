"""`junit.xml`, for CI servers. It has a failure or an error exactly when the run's exit code is not 0."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..conformance.results import Finding, Item, Report, Tally, grouped
from ..conformance.storage.files import write_text
from . import digest
from .evidence import gather, plain_block
from .headlines import headline
from .text import one_line, visible

_OWN_SUITE = "opsieve"  # for what belongs to no backend


class _Test(NamedTuple):
    backend: str
    group: str
    name: str
    result: Literal["failure", "error", "skipped", "system-out"]
    message: str = ""
    body: str = ""
    kind: str = ""


def write_junit(report: Report, out: Path) -> None:
    tests = list(_tests(report, out))
    root = Element("testsuites", name=f"opsieve {report.command}", time=f"{report.seconds:.3f}")
    # Jenkins' schema has no `skipped` here.
    root.attrib.update((name, count) for name, count in _counts(tests).items() if name != "skipped")
    for backend, own in grouped(tests, lambda test: test.backend).items():
        suite = SubElement(root, "testsuite", _counts(own), name=one_line(backend))
        facts = {"seed": report.seed, "version": report.backends.get(backend), **report.versions}
        facts["value policy"] = ", ".join(report.value_policy)
        properties = SubElement(suite, "properties")
        for name, value in facts.items():
            if value not in (None, ""):
                SubElement(properties, "property", name=one_line(name), value=one_line(str(value)))
        suite.extend([_element(test) for test in own])
    indent(root)
    write_text(out / "junit.xml", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n')


def _counts(tests: list[_Test]) -> dict[str, str]:
    results = Counter(test.result for test in tests)
    counts = {"tests": len(tests), "failures": results["failure"], "errors": results["error"]}
    return {name: str(count) for name, count in (counts | {"skipped": results["skipped"]}).items()}


def _element(test: _Test) -> Element:
    element = Element("testcase", classname=one_line(f"{test.backend}.{test.group}"), name=one_line(test.name))
    result = SubElement(element, test.result)
    result.text = visible(test.body)
    for name, value in (("message", test.message), ("type", test.kind)):
        if value:
            result.set(name, one_line(value, 400))
    return element


def _tests(report: Report, out: Path) -> Iterator[_Test]:
    for warning in report.warnings:
        yield _Test(_OWN_SUITE, report.command, digest.WARNINGS_HEADING, "skipped", warning)
    for finding in report.findings:
        yield _of_finding(finding, report, out)
    if report.items:
        yield from (_of_item(item, report) for item in report.items if not _has_finding(item, report))
    else:
        yield from (_of_tally(tally) for tally in report.tallies if not tally.new)
    for gone in report.gone if not report.shard else ():
        name = f"{gone.op} [{digest.trigger_text(gone.trigger)}]"
        yield _Test(
            gone.backend, "fixed", name, "failure", f"{digest.gone_text(gone)}; accept this run to keep the fix"
        )
    if report.notes:
        yield _Test(_OWN_SUITE, report.command, "notes", "skipped", report.notes[-1], "\n".join(report.notes))
    for number, problem in enumerate(report.problems, 1):
        yield _Test(_OWN_SUITE, report.command, f"problem {number}", "error", problem, problem)
    if report.interrupted:
        yield _Test(_OWN_SUITE, report.command, "runs to the end", "error", "the run was interrupted")


def _has_finding(item: Item, report: Report) -> bool:
    return item.outcome in ("failed", "still failing") and (bool(item.finding) or report.command != "audit")


def _of_finding(finding: Finding, report: Report, out: Path) -> _Test:
    # The trigger names the test, since the kind and the case may differ from one seed to the next.
    test = finding.backend, finding.suite, f"{finding.op} [{digest.trigger_text(finding.trigger)}]"
    message = ": ".join(filter(None, [headline(finding), digest.detail(finding)]))
    if not digest.counts_against(report, finding):
        return _Test(*test, "skipped", f"known: {finding.note or message}")
    body = plain_block(finding, gather(finding, out), digest.replay_command(report, finding, out))
    return _Test(*test, "failure", message, body, finding.kind)


def _of_tally(tally: Tally) -> _Test:
    counts = f"{tally.passed:,} passed, {tally.unsupported:,} unsupported, {tally.known:,} known"
    counts += f", {tally.compiled:,} compiled and not run" if tally.compiled else ""
    counts += f", {tally.unspecified:,} unspecified" if tally.unspecified else ""
    if tally.passed:
        return _Test(tally.backend, tally.suite, tally.op, "system-out", body=counts)
    return _Test(tally.backend, tally.suite, tally.op, "skipped", counts)


def _of_item(item: Item, report: Report) -> _Test:
    test = item.backend or _OWN_SUITE, report.command, item.name
    message = ": ".join(filter(None, [item.outcome, item.detail]))
    if item.outcome in ("passed", "fixed"):
        return _Test(*test, "system-out", body=message)
    fails = item.outcome in ("unsupported", "failed") and report.command == "audit"
    return _Test(*test, "failure" if fails else "skipped", message, item.expression)
