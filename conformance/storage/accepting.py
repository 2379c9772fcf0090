"""Accepting a run: its new findings go into a profile and a corpus. Nothing that is there is removed."""

import os
import tomllib
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from ..attribution.bug import Bug
from ..attribution.symptoms import symptom_of
from ..errors import UsageError
from ..results import Finding, Gone, Report
from .corpus import add_case
from .files import read_bytes, read_text, slug, write_bytes, write_text
from .locks import locked
from .pins import PINS_FILE
from .profile import VERSION, Entry, printable, read_profile
from .upgrading import upgraded

_HEADER = """\
# What these backends do not support, and the bugs that they are known to have. A run fails only on what is not here.
# Edit it freely: `opsieve accept` adds to the end. Delete an entry once its bug is fixed.
"""


class Accepted(NamedTuple):
    added: list[Finding]
    upgraded: bool  # the profile was of an earlier version
    has_cases: bool  # some of the new entries name files in the corpus


def accept(report: Report, out: Path, profile: Path, corpus: Path) -> Accepted:
    if report.problems and not report.findings:
        raise UsageError(f"{out}: that run could not be made, so there is nothing to accept: {report.problems[0]}")
    with locked(profile.resolve().parent):
        entries = read_profile(profile) if profile.exists() else []
        new = (finding for finding in report.findings if not finding.known)
        added = [finding for finding in new if not any(_holds(entry, finding, report) for entry in entries)]
        backends = list(dict.fromkeys(printable(finding.backend) for finding in added))
        start = _HEADER + tomlkit.dumps({"version": VERSION, "backends": backends})
        old = read_text(profile) if profile.exists() else start
        text = upgraded(old, entries, report)
        tables = [table_of(finding, report, out, profile, corpus) for finding in added]
        if added or text != old:
            default = {key.lower(): value for key, value in tomllib.loads(text).items()}.get("backends")
            addition = as_toml(tables, default)
            addition = ("" if text.endswith("\n") else "\n") + addition
            _replace(profile, text + (addition.replace("\n", "\r\n") if "\r\n" in text else addition))
    return Accepted(added, text != old, any("case" in table or "pins" in table for table in tables))


def _replace(profile: Path, text: str) -> None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise UsageError(
            f"{profile}: cannot add to `known = [...]` or `limit = [...]`; start each entry with [[known]] or [[limit]]"
        ) from None
    write_text(profile.resolve(), text)  # a link stays a link


def _holds(entry: Entry, finding: Finding, report: Report) -> bool:
    """Whether the finding has been accepted before, even if its entry has since been made wider."""
    known, found = entry.bug(0), Bug.of_finding(finding)
    # The run may have seen an older entry die, or its pins break. That says nothing of the finding's own entry.
    if entry.case and entry.case.name.endswith(finding.case.rpartition("-")[2]) and entry.trigger == found.trigger:
        found.displaces = ""
    else:
        known.alive = Gone(finding.backend, entry.op, entry.trigger.terms, entry.limit) not in report.gone
    # An entry of version 1 is about to be narrowed to its kinds.
    narrowed = entry.kinds and entry.version < VERSION and symptom_of(finding.kind) not in map(symptom_of, entry.kinds)
    return entry.applies_to(finding.backend) and known.covers(found) and not narrowed


def table_of(finding: Finding, report: Report, out: Path, profile: Path, corpus: Path) -> dict[str, Any]:
    """A finding's entry. The files that it names are copied to the corpus."""
    table: dict[str, Any] = {
        "op": finding.needs or finding.op,
        "trigger": list(finding.trigger),
        "backends": [printable(finding.backend)],
    }
    pinned = (out / finding.case / PINS_FILE).exists()
    if finding.limit and not pinned:
        return table
    name = Path(finding.case).name.removeprefix(slug(finding.backend, 24) + "-")
    folder = add_case(out / finding.case, corpus, name)
    pins = pinned and _relative(_add_pins(out / finding.case / PINS_FILE, folder), profile)
    if finding.limit:  # without `case`, since a limit stays when part of it is lifted
        return table | {"pins": pins}
    version = report.backends.get(finding.backend)
    optional = {
        "suite": finding.suite != "valid" and finding.suite,
        "kinds": list(finding.kinds or [finding.kind]),
        "messages": [printable(line) for line in finding.messages],
        "any_symptom": finding.any_symptom,
        "intermittent": finding.intermittent,
        "note": printable(f"{finding.expression}: {finding.summary}"),
        "seen": version and [printable(version)],
        "case": _relative(folder, profile),
        "pins": pins,
    }
    return table | {key: value for key, value in optional.items() if value}


def _add_pins(source: Path, case: Path) -> Path:
    """Named by content, since backends that share a case need not share its pins."""
    data = read_bytes(source)
    path = case / f"{blake2b(data, digest_size=4).hexdigest()}.{PINS_FILE}"
    write_bytes(path, data)
    return path


def _relative(path: Path, profile: Path) -> str:
    relative = Path(os.path.relpath(path, profile.parent)).as_posix()
    if printable(relative) != relative:
        raise UsageError(f"{printable(relative)}: a profile cannot hold this path; give --corpus a plainer one")
    return relative


def as_toml(tables: list[dict[str, Any]], default_backends: object) -> str:
    """Limits come first, one for all the operators that have it and no pins."""
    limits: dict[str, dict[str, Any]] = {}
    for table in (table for table in tables if "kinds" not in table):
        limits.setdefault(repr(table | {"op": None}), table | {"op": []})["op"].append(table["op"])
    return "".join(
        f"\n[[{'known' if 'kinds' in table else 'limit'}]]\n"
        + tomlkit.dumps({key: value for key, value in table.items() if key != "backends" or value != default_backends})
        for table in (*limits.values(), *(table for table in tables if "kinds" in table))
    )
