"""For each finding, a script that shows it without opsieve, and the text of a bug report."""

from pathlib import Path

from ...conformance.results import Report
from ...conformance.storage.files import write_text
from ..evidence import gather
from .issue import issue
from .script import write_script


def write_reproducers(report: Report, out: Path) -> None:
    """A finding whose folder is missing or damaged gets none."""
    for finding in report.findings:
        if evidence := gather(finding, out):
            if report.command != "judge":  # no script can reach that target
                write_script(report, finding, evidence)
            write_text(out / finding.case / "issue.md", issue(report, finding, evidence))
