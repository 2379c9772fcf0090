"""The first run on a backend with hundreds of findings: a short search, which `accept` completes."""

from dataclasses import replace
from pathlib import Path

from ..jobs.tasks import fails_at_once
from ..results import Report
from ..settings import Settings
from .run import Run

_FAILING_OPERATORS = 12
_LIST_FLAGS = {"backends": "-b", "ops": "--op", "suites": "--suite", "dtypes": "--dtype", "without": "--without"}


def is_first_look_due(run: Run) -> bool:
    """Whether a backend that has no known finding fails at once on many operators."""
    settings = run.settings
    has_usual_budget = not (settings.cases or settings.time or settings.shard[1] > 1)
    if not (settings.first_look and has_usual_budget and "valid" in settings.suites):
        return False
    unknown = (position for position, state in enumerate(run.states) if all(bug.limit for bug in state.ledger))
    return len(settings.ops) >= _FAILING_OPERATORS and any(_fails_widely(run, position) for position in unknown)


def _fails_widely(run: Run, backend: int) -> bool:
    limits = tuple(bug.blank() for bug in run.states[backend].ledger)
    tasks = [(run.backends, backend, op, limits) for op in run.settings.ops]
    return sum(map(bool, run.pool.map(fails_at_once, tasks))) >= _FAILING_OPERATORS


def as_first_look(report: Report, settings: Settings) -> Report:
    if report.interrupted or report.problems:
        return report
    note = (
        "This was a first look: a third of the cases, with one finding of each cause shrunk. `opsieve accept` makes "
        "the full run before it records anything, and so does --full; that takes minutes."
    )
    arguments = _arguments(settings, report)
    return replace(report, notes=(note, *report.notes), full_run=arguments, place=place_mark(settings.out))


def _arguments(settings: Settings, report: Report) -> tuple[str, ...]:
    words = ["--full", "--seed", str(report.seed), *report.replay_options]
    for key, flag in _LIST_FLAGS.items():
        if key == "backends" or getattr(settings, key) != getattr(Settings, key):
            words += (word for value in getattr(settings, key) for word in (flag, value))
    words += ("--jobs", str(settings.jobs)) if settings.jobs else ()
    return (*words, *(("--dask", settings.dask) if settings.dask else ()))


def place_mark(out: Path) -> str:
    """It differs for a copy of the folder, and in another working directory.

    A report that came from elsewhere must not get to start a program, and its paths would mean other files.
    """
    return "-".join(f"{status.st_dev:x}.{status.st_ino:x}" for status in (out.stat(), Path().stat()))
