"""Writers of what a run found. They consume events, results and case folders, and none of them is public API."""

from pathlib import Path

from ..conformance.results import Report

__all__: list[str] = []


def write_all(report: Report, out: Path) -> None:
    """Every file of a report. The JSON comes first, since the others can be rebuilt from it."""
    from .json_report import write_report

    write_report(report, out)

    from .reproducers import write_reproducers

    write_reproducers(report, out)
    write_views(report, out)


def write_views(report: Report, out: Path) -> None:
    """The files that only present a report, leaving `report.json` and the case folders as they are."""
    from .html import write_html
    from .junit import write_junit
    from .markdown import write_summary

    write_junit(report, out)
    write_summary(report, out)
    write_html(report, out)
