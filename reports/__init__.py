"""Writers of what a run found. They consume events, results and case folders, and none of them is public API."""

from pathlib import Path

from ..conformance.results import Report

__all__: list[str] = []


def write_all(report: Report, out: Path) -> None:
    """Every file of a report. The JSON comes first, since the others can be rebuilt from it."""
    from .json_report import write_report

    write_report(report, out)
