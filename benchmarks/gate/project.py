"""A user's project, whose releases are checked and accepted."""

import os
import traceback
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from opsieve.cli import main
from opsieve.conformance.errors import UsageError
from opsieve.conformance.results import Finding, Report
from opsieve.conformance.runs.check import check
from opsieve.conformance.settings import Settings
from opsieve.reports.json_report import write_report

from ..mutants.table import describe
from ..mutants.trial import search_settings
from .release import RELEASE_VARIABLE, Release

BACKEND = f"py:{__package__}.backend:run"
SEED = 1


class Run(NamedTuple):
    exit_code: int | None  # None: opsieve itself failed
    worse: int = 0  # cases, by the gate's count
    new: tuple[Finding, ...] = ()
    problem: str = ""  # why the run could not be made

    @classmethod
    def of(cls, report: Report) -> "Run":
        new = tuple(finding for finding in report.findings if not finding.known)
        return cls(report.exit_code, report.worse, new, "\n".join(report.problems))

    @property
    def is_red(self) -> bool:
        """For a case that got worse. A fix that is yet to be accepted exits 1 too, and does not count."""
        return self.exit_code == 1 and bool(self.worse or self.new)

    def __str__(self) -> str:
        if self.problem:
            return f"could not run: {self.problem.strip().splitlines()[-1]}"
        return f"exit {self.exit_code}, {self.worse:,} worse, {'; '.join(map(describe, self.new)) or 'nothing new'}"


class Project:
    def __init__(self, folder: Path, ops: tuple[str, ...], **choices: object) -> None:
        """`choices` are further settings of the first run."""
        self.settings = search_settings(BACKEND, ops, SEED, folder).updated(**choices)

    def accept(self, release: Release) -> Run:
        """Check the release as a first run does, and accept that run."""
        report, settings = _check(release, self.settings), self.settings
        write_report(report, settings.out)
        paths = [str(settings.out), "--profile", str(settings.profile), "--corpus", str(settings.corpus)]
        with redirect_stdout(StringIO()):
            if status := main(["accept", *paths]):
                raise RuntimeError(f"opsieve accept exited with {status}")
        return Run.of(report)

    def check(self, release: Release, *, bare: bool = True) -> Run:
        """A `bare` check chooses no operator, budget or seed, so the baseline decides what is run."""
        settings = replace(self.settings, ops=(), suites=(), cases=None, seed=None) if bare else self.settings
        try:
            return Run.of(_check(release, replace(settings, shrink=False)))
        except UsageError as error:
            return Run(2, problem=str(error))
        except Exception:  # one broken run must not cost the others their results
            return Run(None, problem=traceback.format_exc())


def _check(release: Release, settings: Settings) -> Report:
    with patch.dict(os.environ, {RELEASE_VARIABLE: release.as_json()}):
        report = check(settings, lambda _event: None)
    if report.interrupted:
        raise KeyboardInterrupt
    return report
