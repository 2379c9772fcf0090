"""Accepting a run: its grades go into the baseline, its new findings into the profile and corpus, and fixes out.

Each file is replaced whole, and the profile last. So an `accept` that fails on the way can simply be made again.
"""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomlkit

from ..errors import UsageError
from ..execute.outcome import Grade, grade_of
from ..gate.baseline import Baseline, changes, is_worse, merged
from ..gate.entries import Entry, printable
from ..gate.trigger import UNREPEATABLE
from ..results import Finding, Gone, Outcomes, Report, grouped
from .baselines import baseline_beside, read_baseline, write_baseline
from .cases import load_case
from .corpus import add_case
from .files import read_text, slug, write_text
from .locks import locked
from .profile import VERSION, read_profile_if_any

_HEADER = """\
# What these backends do not support, and the bugs that they are known to have. Edit the notes freely:
# `opsieve accept` adds to the end, and drops an entry once its bug is fixed.
"""
_TABLE = re.compile(r"^(?=[ \t]*\[\[\s*(?:known|limit)\s*\]\])", re.IGNORECASE | re.MULTILINE)


@dataclass
class Accepted:
    """What has changed."""

    added: list[Finding] = field(default_factory=list)
    dropped: list[Entry] = field(default_factory=list)
    baseline: Path | None = None
    cases: Counter[str] = field(default_factory=Counter)  # of the baseline: "new", "dropped", or by `_change`
    has_cases: bool = False  # some of the new entries name files in the corpus


def accept(report: Report, out: Path, path: Path, corpus: Path) -> Accepted:
    _check_acceptable(report, out)
    with locked(path.resolve().parent):
        profile, done = read_profile_if_any(path), Accepted()
        tables = grouped(profile.entries, lambda entry: entry.table)
        dropped = {number for number, entries in tables.items() if any(_is_gone(entries[0], g) for g in report.gone)}
        done.dropped = [tables[number][0] for number in sorted(dropped)]
        kept = [entry for entry in profile.entries if entry.table not in dropped]
        new = [finding for finding in report.findings if not finding.known]
        due = [finding for finding in new if finding.kind != "unsupported" and not _is_recorded(finding, kept)]
        done.added = [alike[0] for alike in grouped(due, _identity).values()]
        stored = list[Outcomes]()
        added = [_table_of(finding, report, out, path, corpus, stored) for finding in done.added]
        done.has_cases = any("case" in table for table in added)
        if report.outcomes:
            done.baseline = profile.baseline or baseline_beside(path)
        backends = list(dict.fromkeys(map(printable, [*report.backends, *(each.backend for each in new)])))
        old = read_text(path) if path.exists() else _HEADER + tomlkit.dumps({"version": VERSION, "backends": backends})
        text = _edited(path, old, len(tables), dropped, added, done.baseline if not profile.baseline else None)
        if done.baseline:
            done.cases = _update_baseline(done.baseline, [*report.outcomes, *stored], is_named=bool(profile.baseline))
        if text != old:
            write_text(path.resolve(), text)  # a link stays a link
    return done


def _check_acceptable(report: Report, out: Path) -> None:
    """Refuse a partial run: later gates would check only that part."""
    if report.interrupted:
        raise UsageError(f"{out}: that run was interrupted; finish it with --resume, and accept it then")
    if report.shard:
        raise UsageError(f"{out}: that is only shard {report.shard}; accept what `opsieve merge` makes of all")
    if report.problems and not report.outcomes:
        raise UsageError(f"{out}: that run could not be made, so there is nothing to accept: {report.problems[0]}")


def _is_gone(entry: Entry, gone: Gone) -> bool:
    same = (entry.op, entry.trigger.terms, entry.limit, entry.suite, entry.kinds)
    return same == (gone.op, gone.trigger, gone.limit, gone.suite, gone.kinds) and entry.applies_to(gone.backend)


def _is_recorded(finding: Finding, entries: list[Entry]) -> bool:
    """Whether the profile has it, as when a run is accepted twice. A regression needs its own trigger there."""
    found, own = Entry.of(finding), (entry for entry in entries if entry.applies_to(finding.backend))
    alike = (entry for entry in own if entry.trigger == found.trigger or not finding.was)
    return any(entry.covers(found) and (entry.is_unsteady or not found.is_unsteady) for entry in alike)


def _identity(finding: Finding) -> object:
    """A limit does not say which check refuses, so several findings may make the same one."""
    return finding.backend, finding.needs or finding.op, finding.trigger, finding.limit or finding.case


def _table_of(
    finding: Finding, report: Report, out: Path, profile: Path, corpus: Path, stored: list[Outcomes]
) -> dict[str, Any]:
    """A finding's entry. Its case goes into the corpus, and that case's grade into `stored`."""
    backend = printable(finding.backend)
    table: dict[str, Any] = {"op": finding.needs or finding.op, "trigger": list(finding.trigger), "backends": [backend]}
    if finding.limit:
        return table
    case = load_case(out / finding.case)
    name = Path(finding.case).name.removeprefix(slug(finding.backend, 24) + "-")
    path = relative_to(add_case(case, corpus, name), profile)
    if finding.trigger != UNREPEATABLE.terms:  # the report does not say what such a case does alone
        stored.append(Outcomes(backend, stored={case.case.digest().hex(): f"{grade_of(finding.kind)} {path}"}))
    version = report.backends.get(finding.backend)
    optional = {
        "suite": finding.suite != "valid" and finding.suite,
        "kinds": list(finding.kinds or [finding.kind]),
        "any_symptom": finding.any_symptom,
        "intermittent": finding.intermittent,
        "note": printable(finding.note or f"{finding.expression}: {finding.summary}"),
        "seen": version and [printable(version)],
        "case": path,
    }
    return table | {key: value for key, value in optional.items() if value}


def relative_to(path: Path, profile: Path) -> str:
    return printable(Path(os.path.relpath(path, profile.parent)).as_posix())


def _update_baseline(path: Path, sections: list[Outcomes], *, is_named: bool) -> Counter[str]:
    if path.exists() and not is_named and not read_text(path).startswith("# The outcome of each case"):
        raise UsageError(f"{path}: would be overwritten with the baseline; move it away")
    old = read_baseline(path) if path.exists() and is_named else []
    new, counts = merged([*old, *sections]), Counter[str]()
    for backend, own in grouped(new, lambda section: section.backend).items():
        before, after = Baseline(each for each in old if each.backend == backend), Baseline(own)
        pairs = [(was, now) for _, was, now in changes(before, after)]
        counts.update(_change(was, now) for was, now in pairs if was != now)
        counts.update(new=after.size - len(pairs), dropped=before.size - len(pairs))
    write_baseline(path, new)
    return +counts


def _change(was: Grade, now: Grade) -> str:
    """A move between two equally severe failures, as from a wrong answer to a crash, is neither better nor worse."""
    if is_worse(was, now) == is_worse(now, was):
        return "other"
    return "worse" if is_worse(was, now) else "better"


def _edited(
    path: Path, text: str, count: int, dropped: Collection[int], added: list[dict[str, Any]], baseline: Path | None
) -> str:
    """The profile's text, with its comments and layout. `count` is how many tables `read_profile` found."""
    head, *tables = _TABLE.split(text)
    # `read_profile` numbers the limits first.
    numbers = sorted(range(len(tables)), key=lambda place: "limit" not in tables[place].partition("]]")[0].lower())
    problem = f"{path}: cannot edit it; start each entry with [[known]] or [[limit]], on a line of its own"
    if dropped and len(tables) != count:  # the numbers would then stand for other tables
        raise UsageError(problem)
    try:
        for number, place in enumerate(numbers):
            tables[place] = (
                _comments_of(tables[place]) if number in dropped else _without_missing_files(tables[place], path)
            )
        document = tomlkit.parse(head)
        if baseline:
            document[_key(document, "version")], document["baseline"] = VERSION, baseline.name
        default = document.get(_key(document, "backends"))
        edited = "".join([tomlkit.dumps(document), *tables])
        addition = "".join(_as_toml(added, default))
        edited += ("\n" if addition and not edited.endswith("\n") else "") + addition
        tomllib.loads(edited)
    except (ValueError, tomlkit.exceptions.TOMLKitError):  # the text between two headers is not one valid table
        raise UsageError(problem) from None
    return re.sub(r"\r?\n", "\r\n", edited) if "\r\n" in text else edited


def _comments_of(table: str) -> str:
    return "".join(line for line in table.splitlines(keepends=True) if line.lstrip().startswith("#"))


def _without_missing_files(table: str, profile: Path) -> str:
    """Without the keys that name files which are no longer there."""
    ((entry,),) = tomllib.loads(table).values()
    keys = (key for key in entry if key.strip().lower() in ("case", "pins"))
    if not (lost := [key for key in keys if not (profile.parent / entry[key].replace("\\", "/")).exists()]):
        return table
    document = tomlkit.parse(table)
    ((entry,),) = document.values()
    for key in lost:
        del entry[key]
    return tomlkit.dumps(document)


def _key(table: Collection[str], name: str) -> str:
    """The key as the file spells it."""
    return next((key for key in table if key.strip().lower() == name), name)


def _as_toml(tables: list[dict[str, Any]], default_backends: object) -> Iterator[str]:
    for table in sorted(tables, key=lambda table: "kinds" in table):
        yield f"\n[[{'known' if 'kinds' in table else 'limit'}]]\n"
        yield tomlkit.dumps(
            {key: value for key, value in table.items() if key != "backends" or value != default_backends}
        )
