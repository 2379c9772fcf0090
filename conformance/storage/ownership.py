"""Telling a run's output folder from a folder whose files only have the same names."""

import json
import os
from pathlib import Path

from ..errors import UsageError
from .files import read_bytes, read_json

_REPORT_FILES = ("report.json", "report.html", "junit.xml", "summary.md")
_SHARD_FILE = "shard.json"


def check_no_foreign_files(out: Path) -> None:
    """Refuse a folder where a run would replace a file that no run wrote."""
    # A run that was killed has a journal, and perhaps a shard file, but no reports yet.
    names = _REPORT_FILES if _is_journal(out / "journal.jsonl") else (*_REPORT_FILES, _SHARD_FILE)
    present = [str(out / name) for name in names if os.path.lexists(out / name)]
    if present and not _is_report(out / "report.json"):
        them = "it" if len(present) == 1 else "them"
        raise UsageError(
            f"{', '.join(present)}: would be overwritten, but the folder holds no report.json from opsieve; "
            f"move {them} away, or use another folder"
        )


def _is_report(path: Path) -> bool:
    """Goes by the keys that every version of the format has."""
    try:
        report = read_json(path)
    except UsageError:
        return False
    return [type(report.get(key)) for key in ("version", "cases", "findings")] == [int, int, list]


def _is_journal(path: Path) -> bool:
    try:
        return bool(json.loads(read_bytes(path).partition(b"\n")[0])["journal"] == "opsieve")
    except (UsageError, ValueError, LookupError, TypeError, RecursionError):
        return False
