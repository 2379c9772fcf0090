"""Accepting a run: its new findings go into a profile and a corpus. Nothing that is there is changed or removed."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from ..errors import UsageError
from ..results import Finding, Report
from ..triage.trigger import Trigger
from .corpus import add_case
from .files import read_text, slug, write_text
from .profile import VERSION, Entry, read_profile

_HEADER = """\
# What these backends do not support, and the bugs that they are known to have. A run fails only on what is not here.
# Edit it freely: `opsieve accept` only adds to the end. Delete an entry once its bug is fixed.
"""


class Accepted(NamedTuple):
    limits: int
    known: int
    already: int
    broad: list[Finding]  # those with an empty trigger, which hide other bugs of their operator


def accept(report: Report, out: Path, profile: Path, corpus: Path) -> Accepted:
    if report.problems and not report.findings:
        raise UsageError(f"{out}: that run could not be made, so there is nothing to accept: {report.problems[0]}")
    entries = read_profile(profile) if profile.exists() else []
    new = [finding for finding in report.findings if not finding.known]
    fresh = [finding for finding in new if not any(_holds(entry, finding) for entry in entries)]
    if fresh:
        backends = list(dict.fromkeys(finding.backend for finding in fresh))
        text = (
            read_text(profile)
            if profile.exists()
            else _HEADER + tomlkit.dumps({"version": VERSION, "backends": backends})
        )
        default = {key.lower(): value for key, value in tomlkit.parse(text).unwrap().items()}.get("backends")
        tables = [_table(finding, report, out, profile, corpus) for finding in fresh]
        addition = "".join(_toml(table, default) for table in _joined(tables))
        addition = ("" if text.endswith("\n") else "\n") + addition
        _replace(profile, text + (addition.replace("\n", "\r\n") if "\r\n" in text else addition))
    limits = sum(finding.limit for finding in fresh)
    broad = [finding for finding in fresh if not finding.trigger and not finding.limit]
    return Accepted(limits, len(fresh) - limits, len(new) - len(fresh), broad)


def _replace(profile: Path, text: str) -> None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise UsageError(
            f"{profile}: cannot add to `known = [...]` or `limit = [...]`; start each entry with [[known]] or [[limit]]"
        ) from None
    write_text(profile.resolve(), text)  # a link stays a link


def _holds(entry: Entry, finding: Finding) -> bool:
    """Also if the user has since made the entry wider."""
    covered = entry.trigger.covers(Trigger(finding.trigger)) or (entry.limit and not entry.trigger.terms)
    same = covered and (entry.op, entry.suite) == (finding.op, finding.suite)
    kinds = {"refused"} if entry.limit else set(entry.kinds) or {finding.kind}
    return same and entry.applies_to(finding.backend) and finding.kind in kinds


def _table(finding: Finding, report: Report, out: Path, profile: Path, corpus: Path) -> dict[str, Any]:
    table: dict[str, Any] = {"op": finding.op, "trigger": list(finding.trigger), "backends": [finding.backend]}
    if finding.limit:
        return table
    name = Path(finding.case).name.removeprefix(slug(finding.backend, 24) + "-")
    folder = add_case(out / finding.case, corpus, name)
    version = report.backends.get(finding.backend)
    return table | {
        **({"suite": finding.suite} if finding.suite != "valid" else {}),
        "kinds": list(finding.kinds or [finding.kind]),
        "note": f"{finding.expression}: {finding.summary}",
        **({"seen": [version]} if version else {}),
        "case": Path(os.path.relpath(folder, profile.parent)).as_posix(),
    }


def _joined(tables: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """One limit for all the operators that have it."""
    limits: dict[str, dict[str, Any]] = {}
    for table in (table for table in tables if "kinds" not in table):
        limits.setdefault(repr((table["trigger"], table["backends"])), table | {"op": []})["op"].append(table["op"])
    return [*limits.values(), *(table for table in tables if "kinds" in table)]


def _toml(table: dict[str, Any], default_backends: object) -> str:
    shown = {key: value for key, value in table.items() if key != "backends" or value != default_backends}
    return f"\n[[{'known' if 'kinds' in table else 'limit'}]]\n" + tomlkit.dumps(shown)
