"""One search of one mutant."""

import time
import traceback
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from opsieve.conformance.events import Event, Found, Phase, Progress
from opsieve.conformance.results import Finding
from opsieve.conformance.runs.check import check, check_in
from opsieve.conformance.runs.run import open_run
from opsieve.conformance.settings import Settings
from opsieve.conformance.storage.cases import load_case
from opsieve.model import Case

from .registry import MUTANTS


@dataclass(frozen=True)
class Trial:
    name: str
    seed: int
    findings: tuple[Finding, ...] = ()
    elements: tuple[int, ...] = ()  # of each finding's shrunk case
    cases: int = 0  # to the first catch
    seconds: float = 0.0  # likewise
    total_seconds: float = 0.0  # of the whole run, shrinking included
    problem: str = ""  # why the run could not be made

    @property
    def caught(self) -> bool:
        return bool(self.findings) and not self.problem


class Stopwatch:
    """Listens for the first failure. That is announced when its batch ends, so both figures are upper bounds."""

    def __init__(self) -> None:
        self.started, self.seconds, self.cases = 0.0, 0.0, 0

    def __call__(self, event: Event) -> None:
        if isinstance(event, Phase) and event.name == "searching":
            self.started = time.perf_counter()
        elif isinstance(event, Found) and not self.seconds:
            self.seconds = time.perf_counter() - self.started
        elif isinstance(event, Progress) and self.seconds and not self.cases:
            self.cases = event.done


def input_elements(case: Case) -> int:
    """The elements fed to the largest invocation."""
    return max(sum(array.size for array in feed) for feed in case.feeds)


def search_settings(backend: str, ops: tuple[str, ...], seed: int, folder: Path) -> Settings:
    """One job and the default budget, with the output, the profile and the corpus in `folder`."""
    # An operator gets no more valid cases than it does in a run of all of them.
    settings = Settings(seed=seed, least_cases=0, jobs=1, shipped_profiles=False)
    paths = {"out": folder / "out", "profile": folder / "profile.toml", "corpus": folder / "corpus"}
    return settings.updated(backends=(backend,), ops=ops, **paths)


class _Caught(Exception):
    """Ends a search."""


def is_caught(name: str, seed: int) -> bool:
    """The same search as `run_trial`'s, ended at its first confirmed failure."""

    def confirm(event: Event) -> None:
        if isinstance(event, Found):  # not confirmed yet
            run.explain()
            if run.per_backend[0].new:
                raise _Caught

    with TemporaryDirectory(prefix="opsieve-mutant-") as folder:
        try:
            with open_run(replace(_settings_for(name, seed, Path(folder)), shrink=False), confirm) as run:
                report = check_in(run)
        except _Caught:
            return True
    if report.interrupted:
        raise KeyboardInterrupt
    return bool(report.findings)


def _settings_for(name: str, seed: int, folder: Path) -> Settings:
    return search_settings(MUTANTS[name].backend, MUTANTS[name].ops, seed, folder)


def run_trial(name: str, seed: int) -> Trial:
    watch = Stopwatch()
    with TemporaryDirectory(prefix="opsieve-mutant-") as folder:
        settings = _settings_for(name, seed, Path(folder))
        try:
            report = check(settings, watch)
            elements = tuple(input_elements(load_case(settings.out / each.case).case) for each in report.findings)
        except Exception:  # one broken run must not cost the others their results
            return Trial(name, seed, problem=traceback.format_exc())
    if report.interrupted:
        raise KeyboardInterrupt
    problem = "\n".join(report.problems)
    return Trial(name, seed, report.findings, elements, watch.cases, watch.seconds, report.seconds, problem)
