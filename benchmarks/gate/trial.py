"""One first fault: search and accept it, then search each later release, and the same one with further seeds."""

import json
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

from opsieve.cli import main
from opsieve.conformance.results import Finding, Report
from opsieve.conformance.runs.check import check
from opsieve.conformance.settings import Settings
from opsieve.reports.json_report import write_report

from ..mutants.faults import MUTANTS
from ..mutants.table import describe
from ..mutants.trial import search_settings
from .categories import Category, categorize
from .pairs import Exclusion, Pair, pair_up
from .release import RELEASE_VARIABLE, Release

BACKEND = f"py:{__package__}.backend:run"
ACCEPTED_SEED, LATER_SEED = 1, 2


class Run(NamedTuple):
    seed: int
    exit_code: int
    new: tuple[Finding, ...] = ()
    problem: str = ""  # why the run could not be made

    def __str__(self) -> str:
        if self.problem:
            return f"could not run: {self.problem.strip().splitlines()[-1]}"
        return "; ".join(map(describe, self.new)) or "nothing new"


class Checked(NamedTuple):
    pair: Pair
    category: Category | None  # None if the first fault was not accepted
    run: Run

    @property
    def noticed(self) -> bool:
        return self.run.exit_code == 1


@dataclass
class Trial:
    name: str
    accepted: Run
    left_out: list[Exclusion] = field(default_factory=list)
    checked: list[Checked] = field(default_factory=list)
    unchanged: list[Run] = field(default_factory=list)


def run_trial(name: str, seeds: int, say: Callable[[str], None]) -> Trial:
    try:
        return _run_trial(name, seeds, say)
    except Exception:  # in choosing or categorizing the pairs; the other trials go on
        trial = Trial(name, Run(ACCEPTED_SEED, 2, problem=traceback.format_exc()))
        say(f"{name}: {trial.accepted}")
        return trial


def _run_trial(name: str, seeds: int, say: Callable[[str], None]) -> Trial:
    """The further seeds begin with the later runs' own, which shows whether those would have failed anyway."""
    first, pairing = Release((name,)), pair_up(name)
    with TemporaryDirectory(prefix="opsieve-gate-") as folder:
        settings = search_settings(BACKEND, MUTANTS[name].ops, ACCEPTED_SEED, Path(folder))
        accepted = _guarded(ACCEPTED_SEED, lambda: _search_and_accept(first, settings))
        trial = Trial(name, accepted, pairing.left_out)
        say(f"{name}: {len(accepted.new)} finding(s): {accepted}")

        def search(release: Release, seed: int, out: str) -> Run:
            if accepted.problem:
                return Run(seed, 2, problem="the first fault was not accepted")
            return _guarded(seed, lambda: _search(release, settings.updated(seed=seed, out=Path(folder, out))))

        for number, pair in enumerate(pairing.pairs):
            category = None if accepted.problem else categorize(pair, accepted.new)
            trial.checked.append(checked := Checked(pair, category, search(pair.later, LATER_SEED, f"pair-{number}")))
            say(f"{pair} ({category}): {'noticed' if checked.noticed else f'MISSED, {checked.run}'}")
        for seed in range(LATER_SEED, LATER_SEED + seeds):
            trial.unchanged.append(run := search(first, seed, f"seed-{seed}"))
            say(f"{name}, unchanged, seed {seed}: {f'RED, {run}' if run.exit_code else 'green'}")
    return trial


def _guarded(seed: int, search: Callable[[], Report]) -> Run:
    try:
        report = search()
    except Exception:  # one broken run must not cost the others their results
        return Run(seed, 2, problem=traceback.format_exc())
    new = tuple(finding for finding in report.findings if not finding.known)
    return Run(seed, report.exit_code, new, "\n".join(report.problems))


@contextmanager
def _serving(release: Release) -> Iterator[None]:
    with patch.dict(os.environ, {RELEASE_VARIABLE: json.dumps(release)}):
        yield


def _search(release: Release, settings: Settings) -> Report:
    with _serving(release):
        report = check(settings, lambda event: None)
    if report.interrupted:
        raise KeyboardInterrupt
    return report


def _search_and_accept(release: Release, settings: Settings) -> Report:
    report = _search(release, settings)
    if report.problems:
        return report
    if not report.findings:  # with an empty profile, any second fault would be noticed
        raise RuntimeError("the first fault escaped")
    write_report(report, settings.out)
    arguments = ["accept", str(settings.out), "--profile", str(settings.profile), "--corpus", str(settings.corpus)]
    with _serving(release), redirect_stdout(StringIO()):
        if status := main(arguments):
            raise RuntimeError(f"opsieve accept exited with {status}")
    return report
