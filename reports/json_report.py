"""`report.json`: the one record of a run, from which every other report can be rebuilt.

Besides the keys of `Report`, it has `version`, which is 1, and `causes`, the most important first. A cause has a
`title`, a `detail` with its operators and trigger, and `findings`: indices into the report's findings, the best
example first.

To be read, a report needs only `version`, `cases` and `findings`, and a finding only its first seven keys.
"""

import json
from dataclasses import MISSING, asdict, fields, is_dataclass
from functools import cache
from pathlib import Path, PureWindowsPath
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from ..conformance.errors import UsageError
from ..conformance.results import Report
from ..conformance.storage.baselines import fault_of
from ..conformance.storage.files import check_version, read_json, write_text
from .causes import causes_of

VERSION = 1

_DEFAULTS = {"command": "check", "seed": None}  # `Report` needs these, but a file may leave them out
_NOUNS: dict[Any, str] = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}
_LARGEST_FLOAT = 1e300


def write_report(report: Report, out: Path) -> None:
    """`causes` follow from the findings, so they are written for other programs, and never read."""
    indices = {id(finding): index for index, finding in enumerate(report.findings)}
    causes = [
        {"title": cause.title, "detail": cause.detail, "findings": [indices[id(finding)] for finding in cause.findings]}
        for cause in causes_of(report.findings)
    ]
    data = {"version": VERSION, "warnings": report.warnings, "causes": causes, **asdict(report)}
    write_text(out / "report.json", json.dumps(data, indent=1) + "\n")


def read_report(path: Path) -> Report:
    """From an output folder, or the file itself. Unknown keys are ignored."""
    file = path / "report.json" if path.is_dir() else path
    data = read_json(file)
    check_version(file, data.get("version"), VERSION)
    try:
        report: Report = _decode(Report, _DEFAULTS | data, "")
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None
    if fault := next(filter(None, map(fault_of, report.outcomes)), ""):
        raise UsageError(f"{file}: outcomes are damaged at {fault}")
    for i, finding in enumerate(report.findings):
        if not _is_inside(file.parent, finding.case):
            raise UsageError(f"{file}: findings[{i}].case must be inside the report's folder, but is {finding.case!r}")
    return report


def _is_inside(folder: Path, case: str) -> bool:
    written = PureWindowsPath(case)  # which knows both kinds of slash
    if written.anchor or ".." in written.parts:
        return False
    try:
        return (folder / case).resolve().is_relative_to(folder.resolve())
    except (OSError, RuntimeError, ValueError):  # a loop of links, or a character that no path may hold
        return False


_hints = cache(get_type_hints)


def _decode(kind: Any, value: Any, place: str) -> Any:
    """A JSON value as the annotated type."""
    origin, arguments = get_origin(kind), get_args(kind)

    def require(holds: bool, wanted: str) -> None:
        if not holds:
            raise ValueError(f"{place} must be {wanted}")

    if origin is UnionType:
        return None if value is None else _decode(arguments[0], value, place)
    if origin is Literal:
        require(value in arguments, f"one of {', '.join(arguments)}")
        return value
    if origin is tuple:
        require(isinstance(value, list), "a list")
        return tuple(_decode(arguments[0], each, f"{place}[{i}]") for i, each in enumerate(value))
    if origin is dict:
        require(isinstance(value, dict), "an object")
        return {key: _decode(arguments[1], each, f"{place}[{key!r}]") for key, each in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        require(isinstance(value, dict), "an object")
        return _decode_record(kind, value, f"{place}." if place else "")
    if kind is float:
        require(type(value) in (int, float) and abs(value) < _LARGEST_FLOAT, _NOUNS[kind])
        return float(value)
    require(type(value) is kind, _NOUNS[kind])
    return value


def _decode_record(kind: Any, value: dict[str, Any], prefix: str) -> Any:
    present = {}
    for field in fields(kind):
        if field.name in value:
            present[field.name] = _decode(_hints(kind)[field.name], value[field.name], prefix + field.name)
        elif field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"{prefix}{field.name} is missing")
    return kind(**present)
