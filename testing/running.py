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
from ..conformance.isolation import BackendInfo
from ..conformance.jobs import backend_set, interrupts
from ..conformance.results import Report
from ..conformance.runs.replay import replay_folders, with_findings
from ..conformance.runs.run import Run, backends_for, open_run
from ..conformance.runs.search import check_in
from ..conformance.settings import Settings
from ..conformance.storage.cases import read_description
from ..conformance.storage.files import slug
from ..conformance.storage.profile import Entry, shipped_entries
from ..reports import digest, write_all
from ..reports.terminal import print_report
from ..reports.text import one_line, visible

_NOT_RUN = "compiled without fault, but not run"


class Selection(NamedTuple):
    """One test's part of a search."""

    ops: tuple[str, ...]
    suites: tuple[str, ...]


class KnownFailure(Exception):
    """The only failure that a known finding's xfail mark excuses."""


def search(request: pytest.FixtureRequest, settings: Settings, selection: Selection) -> None:
    # Together the tests are a run of all operators, so none takes the larger budget of a run of one.
    settings = replace(settings, ops=selection.ops, suites=selection.suites, least_cases=0)
    with _open_run(request, settings, restricted=True) as run:
        report = check_in(run, settings.seed or 0)
    _fail_if_new(report, run.settings)
    if uncovered := run.states[0].uncovered:
        warnings.warn(uncovered, stacklevel=1)
    for gone in report.gone:
        warnings.warn(f"{digest.gone_text(gone)}: that entry can leave the profile", stacklevel=1)
    counts = digest.total(report.tallies)
    if run.restriction and not report.cases:
        pytest.skip(f"no case is left {run.restriction.text}")
    if not counts.passed + counts.known:
        pytest.skip(_NOT_RUN if counts.compiled else _unsupported(run.states[0].excuse))
    if report.problems:
        _fail("\n".join(report.problems))


def replay_case(request: pytest.FixtureRequest, settings: Settings, folder: Path) -> None:
    with _open_run(request, settings) as run:
        (state,) = run.states
        items, digests = replay_folders(run, [folder], keep=True)
        if any(counts["new"] for counts in state.counts.values()):
            run.finish(shrink=False)
        report = run.report("replay", len(digests), items=with_findings(run, items))
    (item,) = items
    if item.outcome == "could not run":
        _fail(item.detail)
    _fail_if_new(report, run.settings)
    if item.outcome in ("unsupported", "compiled"):
        pytest.skip(_NOT_RUN if item.outcome == "compiled" else _unsupported(item.detail))
    failing = item.outcome in ("failed", "still failing")
    if failing:
        entries = [entry for each in state.ledger if each.names and (entry := state.entry(each))]
    else:
        entries = [entry for entry in state.entries if _decides_entry(folder, entry, run.infos[0])]
    if entries:
        reason = "; ".join(f"known: {e.op} with {digest.trigger_text(e.trigger.terms)}" for e in entries)
        advice = "" if failing else ". It passes now, so remove that entry from the profile"
        request.applymarker(pytest.mark.xfail(reason=reason + advice, raises=KnownFailure, strict=True))
    if failing:
        raise KnownFailure(visible(f"{item.expression}: {item.detail}"))


def _decides_entry(folder: Path, entry: Entry, info: BackendInfo) -> bool:
    """Whether a pass of this case shows that the entry no longer holds."""
    if entry.case is None or not entry.is_decided_by_case or entry.case.resolve() != folder.resolve():
        return False
    if entry not in shipped_entries():
        return True
    # Users cannot edit a shipped profile, so it binds only the backends and versions that were seen to fail.
    versions = {seen.rpartition(" ")[2] for seen in entry.seen}
    return info.version in versions and info.name in read_description(folder).get("failed_on", {})


@contextmanager
def _open_run(request: pytest.FixtureRequest, settings: Settings, *, restricted: bool = False) -> Iterator[Run]:
    """With a folder for each test, and a backend that stays imported until pytest ends."""
    tag = blake2b(request.node.nodeid.encode(), digest_size=3).hexdigest()
    out = settings.out / "pytest" / f"{slug(request.node.name)}-{tag}"
    shared = f"pytest in {Path.cwd()}"
    try:
        request.config.add_cleanup(partial(backend_set.close, backends_for(settings, shared, restricted)))
        with open_run(replace(settings, out=out), lambda _event: None, shared=shared, restricted=restricted) as run:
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


def _fail_if_new(report: Report, settings: Settings) -> None:
    new = tuple(digest.new_findings(report))
    if new or (settings.out / "report.json").exists():  # an earlier failure's report must not outlive it
        write_all(report, settings.out)
    if new:
        with redirect_stdout(io.StringIO()) as text:
            print_report(replace(report, findings=new), settings.out, verbose=True)
        shown = text.getvalue().replace("opsieve replay ", _python_path(settings.backends[0]) + "opsieve replay ")
        if "--profile" in report.replay_options:
            shown = shown.replace("opsieve accept ", f"opsieve accept --profile {shlex.quote(str(settings.profile))} ")
        titles = "; ".join(dict.fromkeys(map(digest.title, new)))
        _fail(f"{titles}\n{shown}")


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


def _unsupported(excuse: str) -> str:
    return one_line(f"unsupported: {excuse}" if excuse.strip() else "unsupported", 200)


def _fail(message: str) -> NoReturn:
    pytest.fail(visible(message), pytrace=False)
