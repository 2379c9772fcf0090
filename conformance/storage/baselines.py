"""The file of a baseline: TOML with one character for each case, so that a reviewer can read its diff."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import tomlkit

from ...model.dtypes import DTYPES
from ...oracle.registry import SPECS
from ...oracle.vocabulary import FEATURES
from ..execute.outcome import Grade
from ..gate.baseline import LINE
from ..results import SUITES, Outcomes
from .files import check_version, write_text
from .toml_table import TomlTable

VERSION = 1

_HEADER = f"""\
# The outcome of each case when it was accepted. `opsieve accept` writes this file; commit it, and do not edit it.
# A line has the address of its first case, a hash of its cases, and a character for each:
#   {"  ".join(f"{grade} {grade.word}" for grade in Grade)}
"""
_GRADE = f"[{re.escape(''.join(Grade))}]"
_FORMS = {
    "lines": (
        re.compile(rf"(?:{'|'.join(SPECS)})/(?:{'|'.join(SUITES)})/(?:0|[1-9]\d{{0,8}}00)"),
        re.compile(rf"[0-9a-f]{{8}} {_GRADE}{{1,{LINE}}}"),
    ),
    "stored": (re.compile("[0-9a-f]{16}"), re.compile(rf"{_GRADE}(?: .+)?")),
}


def baseline_beside(profile: Path) -> Path:
    """Where a profile that names no baseline gets one."""
    return profile.with_name(f"{profile.stem.removesuffix('-profile')}-baseline.toml")


def fault_of(section: Outcomes) -> str:
    """The first key that cannot be read, if there is one."""
    for table, (key_form, value_form) in _FORMS.items():
        for key, value in getattr(section, table).items():
            if not (key_form.fullmatch(key) and isinstance(value, str) and value_form.fullmatch(value)):
                return str(key) or '""'
    names = (section.ops, SPECS), (section.dtypes, DTYPES), (section.without, FEATURES)
    return next((name for given, known in names for name in given if name not in known), "")


def read_baseline(path: Path) -> list[Outcomes]:
    top = TomlTable.read(path, 2**26)
    check_version(path, top.get("version", int, "a whole number"), VERSION)
    top.allow("version", "cases", "outcomes")
    sections = list(map(_section, top.children("outcomes")))
    if (stated := top.get("cases", int, "a whole number")) != (count := _count(sections)):
        top.fail(f"damaged: it has {count:,} cases, and says that it has {stated}", "cases")
    return sections


def _section(table: TomlTable) -> Outcomes:
    table.allow("backend", "ops", "dtypes", "without", "folding", *_FORMS)
    ops, dtypes, without = (table.words(key) or () for key in ("ops", "dtypes", "without"))
    lines, stored = (table.get(key, dict, "a table") or {} for key in _FORMS)
    backend, folding = table.get("backend", str, "a string") or "", bool(table.get("folding", bool, "true or false"))
    section = Outcomes(backend, ops, dtypes, without, folding, lines, stored)
    if fault := fault_of(section):
        table.fail(f"damaged at {fault}", fault)
    return section


def _count(sections: Iterable[Outcomes]) -> int:
    grades = "".join(line[9:] for section in sections for line in section.lines.values())
    return len(grades) - grades.count(Grade.NOT_RUN) + sum(len(section.stored) for section in sections)


def write_baseline(path: Path, sections: list[Outcomes]) -> None:
    """Stored cases without a grade are left out."""
    kept = [
        replace(section, stored={digest: text for digest, text in section.stored.items() if text != Grade.NOT_RUN})
        for section in sections
    ]
    tables = [{key: value for key, value in vars(section).items() if value} for section in kept]
    text = tomlkit.dumps({"version": VERSION, "cases": _count(kept)})
    write_text(path.resolve(), _HEADER + text + "".join(map(_table_text, tables)))


def _table_text(table: dict[str, object]) -> str:
    """tomlkit slows down as a table grows, so it is given one key at a time."""
    text = "\n[[outcomes]]\n" + tomlkit.dumps({key: value for key, value in table.items() if key not in _FORMS})
    for name, rows in table.items():
        if isinstance(rows, dict):
            text += f"\n[outcomes.{name}]\n" + "".join(tomlkit.dumps({key: value}) for key, value in rows.items())
    return text
