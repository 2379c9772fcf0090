"""The bodies of the tests: a run of the engine, turned into pytest's outcomes."""

import io
import shlex
import site
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import replace
from functools import partial
from hashlib import blake2b
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple, NoReturn

import pytest

from ..conformance.backends.registry import split_name
from ..conformance.errors import UsageError
from ..conformance.execute import backend_set, interrupts
from ..conformance.gate.entries import Entry
from ..conformance.results import Report
from ..conformance.runs.check import check_in
from ..conformance.runs.replay import replay_in
from ..conformance.runs.run import Run, backends_for, open_run
from ..conformance.runs.stored import own_cases
from ..conformance.runs.untested import beyond_its_format
from ..conformance.settings import Settings
from ..conformance.storage.case_files import load_cases
from ..conformance.storage.cases import StoredCase
from ..conformance.storage.files import slug
from ..reports import digest, write_all
from ..reports.headlines import title
from ..reports.terminal import print_report
from ..reports.text import one_line, visible

_NOT_RUN = "compiled without fault, but not run"
_CORPORA = pytest.StashKey[dict[object, tuple[list[StoredCase], list[str]]]]()


class Subset(NamedTuple):
    """The operators and suites that one test runs."""

    ops: tuple[str, ...]
    suites: tuple[str, ...]


class KnownFailure(Exception):
    """The only failure that a known finding's xfail mark excuses."""


def search(request: pytest.FixtureRequest, settings: Settings, subset: Subset) -> None:
    with _open_run(request, settings) as run:
        if all(beyond_its_format(run.per_backend[0].info, [op]) for op in subset.ops):
            pytest.skip(beyond_its_format(run.per_backend[0].info, subset.ops))
        report = check_in(run, lambda op, suite: op in subset.ops and suite in subset.suites, 0, _corpus(request, run))
    _fail_if_red(report, run)
    counts = digest.total(report.tallies)
    if not report.cases and not settings.time:
        restriction = settings.restriction()
        pytest.skip(f"no case is left {restriction.text}" if restriction else "no suite applies to it")
    if not counts.passed + counts.known and report.cases:
        pytest.skip(_NOT_RUN if counts.compiled else _unsupported(run.per_backend[0].board.first_rejection))
    if report.problems:
        _fail("\n".join(report.problems))


def _corpus(request: pytest.FixtureRequest, run: Run) -> list[StoredCase]:
    """It is read once for all tests."""
    settings, corpora = run.settings, request.config.stash.setdefault(_CORPORA, {})
    if (key := (settings.backends, settings.profile.resolve(), settings.corpus.resolve())) not in corpora:
        corpora[key] = own_cases(run), run.records.problems
    cases, run.records.problems = corpora[key]
    return cases


def replay_case(request: pytest.FixtureRequest, settings: Settings, path: Path) -> None:
    with _open_run(request, settings) as run:
        cases = load_cases(path)
        report = replay_in(run, cases)
    _fail_if_red(report, run)
    outcomes, board = {item.outcome for item in report.items}, run.per_backend[0].board
    if outcomes <= {"unsupported", "compiled", "unspecified"}:
        reason = _unsupported(report.items[0].detail) if "unsupported" in outcomes else "its result is unspecified"
        pytest.skip(_NOT_RUN if "compiled" in outcomes else reason)
    failing = next((item for item in report.items if item.outcome == "still failing"), None)
    entries = board.hits if failing else [each for each in board.passing_cases if _is_decided_by(cases[0], each, run)]
    if failing or entries:
        reason = "; ".join(f"known: {e.op} with {digest.trigger_text(e.trigger.terms)}" for e in [*entries][:3])
        advice = "" if failing else ". It passes now, so run `opsieve check` and accept that run"
        request.applymarker(pytest.mark.xfail(reason=(reason or "known") + advice, raises=KnownFailure, strict=True))
    if failing:
        raise KnownFailure(visible(f"{failing.expression}: {failing.detail}"))


def _is_decided_by(stored: StoredCase, entry: Entry, run: Run) -> bool:
    """Whether a pass of its case shows that the entry no longer holds. The catalogue's may be another backend's."""
    return not entry.is_unsteady and (entry.is_own or run.per_backend[0].name in stored.failed_on)


@contextmanager
def _open_run(request: pytest.FixtureRequest, settings: Settings) -> Iterator[Run]:
    """With a folder for each test, and a backend that stays imported until pytest ends."""
    tag = blake2b(request.node.nodeid.encode(), digest_size=3).hexdigest()
    out = settings.out / "pytest" / f"{slug(request.node.name)}-{tag}"
    shared = f"pytest in {Path.cwd()}"
    try:
        request.config.add_cleanup(partial(backend_set.close, backends_for(settings, shared)))
        with open_run(replace(settings, out=out), lambda _event: None, shared=shared) as run:
            if not interrupts.requested():
                yield run
            if interrupts.requested():
                raise KeyboardInterrupt
    except UsageError as error:
        problem = str(error)
    else:
        return
    finally:
        with suppress(OSError):
            out.rmdir()  # if it is empty
    _fail(problem)


def _fail_if_red(report: Report, run: Run) -> None:
    """Fail if a case got worse, a finding is new or fixed, or the run needs an `accept`."""
    settings, new = run.settings, tuple(digest.new_findings(report))
    for note in run.per_backend[0].notes_on_exits():
        warnings.warn(visible(note), stacklevel=1)
    cleared_by_accept = [problem for problem in report.problems if problem not in run.problems]
    is_red = bool(new or report.gone or cleared_by_accept)
    if is_red or (settings.out / "report.json").exists():  # an earlier failure's report must not outlive it
        write_all(report, settings.out)
    if is_red:
        with redirect_stdout(io.StringIO()) as text:
            print_report(replace(report, findings=new), settings.out, verbose=True)
        shown = text.getvalue().replace("opsieve replay ", _python_path(settings.backends[0]) + "opsieve replay ")
        titles = [*map(title, new), *map(digest.gone_text, report.gone), *cleared_by_accept]
        _fail(f"{'; '.join(dict.fromkeys(titles))}\n{shown}")


def _python_path(backend: str) -> str:
    """What a command needs in front to import a `py:` module that pytest finds only through its own search path."""
    scheme, _, target = split_name(backend)[1].partition(":")
    module = target.rpartition(":")[0]
    if not scheme.startswith("py") or not module or module.endswith(".py"):
        return ""
    top = module.partition(".")[0]
    found = PathFinder.find_spec(top)
    if not found or PathFinder.find_spec(top, [str(Path.cwd()), *site.getsitepackages()]):
        return ""
    place = next(iter(found.submodule_search_locations or [found.origin or ""]))
    return f"PYTHONPATH={shlex.quote(str(Path(place).parent))} "


def _unsupported(reason: str) -> str:
    return one_line(f"unsupported: {reason}" if reason.strip() else "unsupported", 200)


def _fail(message: str) -> NoReturn:
    pytest.fail(visible(message), pytrace=False)
