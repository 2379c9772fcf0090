"""What every kind of run does: start the backends, keep the books, finish the findings, and report."""

import platform
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any
from uuid import uuid4

from ...model import Case
from ..errors import UsageError
from ..events import Found, Listener, Phase, Progress
from ..isolation import BackendInfo
from ..jobs import interrupts
from ..jobs.bench import Bench, describe
from ..jobs.pools import Pool, open_pool
from ..jobs.tasks import Finishing, run_finishing
from ..results import Finding, Gone, Report, Tally, in_order
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.cases import load_case, save_case
from ..storage.files import check_writable, slug
from ..storage.profile import Entry, entries_for, read_profile, shipped_entries
from ..triage.finishing import Finished, plain_finding
from ..triage.ledger import Cause, Ledger, Sighting

RAN_NO_CASE = " ran no case: "
_CLEARS_FOR_GONE = 5  # passes, and no failure, before an entry without a stored case is called gone


class Books:
    """Everything about one backend."""

    def __init__(self, info: BackendInfo, entries: list[Entry]) -> None:
        self.info, self.entries = info, entries
        self.ledger = Ledger(entry.cause(position) for position, entry in enumerate(entries))
        self.counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # by operator and suite
        self.excuse = ""

    @property
    def causes(self) -> list[Cause]:
        return [sighting.cause for sighting in self.ledger.sightings]

    def entry(self, sighting: Sighting) -> Entry | None:
        return None if sighting.cause.entry is None else self.entries[sighting.cause.entry]


class Run:
    def __init__(self, settings: Settings, listener: Listener, bench: Bench, pool: Pool) -> None:
        self.settings, self.listener, self.bench, self.pool = settings, listener, bench, pool
        self.started = time.monotonic()
        self.notes: list[str] = []
        self.problems: list[str] = []
        self.gone: list[Gone] = []
        self.findings: dict[Sighting, Finding] = {}
        own = settings.profile.exists() or settings.profile != DEFAULT_PROFILE
        mine = read_profile(settings.profile) if own and settings.profile.exists() else []
        if own and not settings.profile.exists():
            self.notes.append(f"The profile {settings.profile} does not exist yet; `opsieve accept` creates it.")
        elif mine and not any(entry.applies_to(name) for entry in mine for name in settings.backends):
            self.notes.append(f"No entry of {settings.profile} is for this run's backends; see `backends` in it.")
        listener(Phase("starting " + ", ".join(settings.backends), None, ""))
        infos = next(pool.map(describe, [bench]), None) or []
        self.books = [Books(info, self._entries(info, mine)) for info in infos]

    def _entries(self, info: BackendInfo, mine: list[Entry]) -> list[Entry]:
        entries = list(mine)
        if self.settings.shipped_profiles:
            entries += [*shipped_entries(), *(read_profile(Path(info.profile)) if info.profile else ())]
        return entries_for(info.name, entries, known=self.settings.known)

    def enter(self, books: Books, sighting: Sighting) -> None:
        if sighting.example and sighting.example.result.kind and books.ledger.find(sighting.cause) is None:
            cause = sighting.cause
            self.listener(Found(books.info.name, cause.op, sighting.example.result.kind, cause.trigger.terms))
        books.ledger.add(sighting)

    def finish(
        self, *, shrink: bool = True, shrink_known: bool = False, probed: set[tuple[str, str]] | None = None
    ) -> None:
        """Turn sightings into findings on disk. Entries for the `probed` operators and suites are checked too."""
        tasks = []
        for position, books in enumerate(self.books):
            causes = tuple(books.causes)
            for sighting in books.ledger.sightings:
                entry, cause = books.entry(sighting), sighting.cause
                due = entry is not None and all((op, cause.suite) in (probed or ()) for op in entry.op.split("+"))
                stored = self._stored(entry) if entry and due else None
                if cause.nature != "limit" and (sighting.example or stored):
                    wanted = shrink_known if entry else shrink
                    tasks.append(Finishing(self.bench, position, sighting, causes, stored, wanted))
                elif entry and due and not sighting.hits and sighting.clears >= _CLEARS_FOR_GONE:
                    self.gone.append(Gone(books.info.name, entry.op, entry.trigger.terms, entry.limit))
        self.listener(Phase("shrinking and confirming", len(tasks), "findings"))
        results = self.pool.map(run_finishing, tasks)
        for done, task in enumerate(tasks, 1):
            self._record(self.books[task.backend], task.sighting, next(results, None))
            self.listener(Progress(done))

    def _stored(self, entry: Entry) -> Case | None:
        try:
            return load_case(entry.case).case if entry.case else None
        except UsageError as error:
            self.notes.append(f"The stored case of a known {entry.op} finding was not run: {error}")
            return None

    def _record(self, books: Books, sighting: Sighting, finished: Finished | None) -> None:
        name, entry = books.info.name, books.entry(sighting)
        if finished is None and sighting.example:
            finished = plain_finding(name, sighting, sighting.example)
        if finished is None:
            if entry and not sighting.hits and not interrupts.requested():
                self.gone.append(Gone(name, entry.op, entry.trigger.terms, limit=False))
            return
        finding, (case, result, _) = finished
        folder = f"findings/{slug(name, 24)}-{case_name(finding, case)}"
        folder += "-again" * any(other.case == folder for other in self.findings.values())
        save_case(self.settings.out / folder, case, failed_on={name: finding.kind}, received=result.received)
        self.findings[sighting] = replace(finding, case=folder, note=entry.note if entry else "")

    def report(self, command: Any, cases: int, seed: int | None = None, **more: Any) -> Report:
        tallies = [
            Tally(books.info.name, op, suite, counts["passed"], counts["unsupported"], counts["known"], counts["new"])
            for books in self.books
            for (op, suite), counts in books.counts.items()
            if counts.total()
        ]
        for books in self.books:
            if unconfirmed := sum(counts["unconfirmed"] for counts in books.counts.values()):
                self.notes.append(
                    f"{books.info.name}: {unconfirmed} failure(s) did not show again in a fresh worker, and count as "
                    "passed. Each came after a failing case, which may have corrupted the worker's memory."
                )
        own_profile = self.settings.profile != DEFAULT_PROFILE
        return Report(
            command,
            seed,
            cases,
            in_order(self.findings.values()),
            backends={books.info.name: books.info.version for books in self.books},
            versions=versions(),
            tallies=tuple(tallies),
            gone=tuple(self.gone),
            notes=tuple(self.notes),
            problems=tuple(self.problems),
            interrupted=interrupts.requested(),
            seconds=round(time.monotonic() - self.started, 2),
            replay_options=(
                *(("--profile", str(self.settings.profile)) if own_profile else ()),
                *(("--timeout", f"{self.settings.timeout:g}") if self.settings.timeout != Settings.timeout else ()),
                *(("--memory", str(self.settings.memory)) if self.settings.memory != Settings.memory else ()),
                *(() if self.settings.known else ("--no-known",)),
                *(() if self.settings.shipped_profiles else ("--no-shipped-profiles",)),
            ),
            **more,
        )

    def require_cases(self) -> None:
        """A backend that ran nothing has not passed."""
        for books in self.books if not interrupts.requested() else ():
            if not any(counts[standing] for counts in books.counts.values() for standing in ("passed", "known", "new")):
                tried = sum(counts["unsupported"] for counts in books.counts.values())
                cause = f"all {tried:,} were unsupported" if tried else "none of those asked for applies to it"
                said = f" It said: {books.excuse.strip()}" if books.excuse.strip() else ""
                self.problems.append(f"{books.info.name}{RAN_NO_CASE}{cause}.{said}")


def bench_for(settings: Settings, name: str) -> Bench:
    return Bench(name, settings.backends, settings.timeout, settings.memory)


@contextmanager
def open_run(settings: Settings, listener: Listener, jobs: int = 1, *, shared: str = "") -> Iterator[Run]:
    """Runs with the same `shared` name use the same backends, in this process, until the caller closes that bench."""
    check_writable(settings.out)
    bench = bench_for(settings, shared or uuid4().hex)
    with interrupts.held(), nullcontext(Pool()) if shared else open_pool(bench, jobs, settings.dask) as pool:
        yield Run(settings, listener, bench, pool)


def case_name(finding: Finding, case: Case) -> str:
    telling = "-".join(term for term in finding.trigger if "|" not in term)
    return slug(f"{finding.op}-{telling}", 56) + "-" + case.digest().hex()[:6]


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "platform": f"{platform.system()} {platform.machine()}"}
    with suppress(PackageNotFoundError):  # in a checkout that is not installed
        found = {"opsieve": version("opsieve")} | found
    return found
