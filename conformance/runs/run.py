"""What every kind of run does: start the backends, execute batches, explain the failures, and report."""

import os
import platform
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import tee
from math import inf
from typing import Any
from uuid import uuid4

from ..backends.registry import split_name
from ..events import Found, Listener, Phase, Progress
from ..execute import interrupts
from ..execute.backend_set import BackendSet, describe
from ..execute.batch import Batch, BatchResult, run_batch
from ..execute.coverage import Coverage
from ..execute.journal import Journal
from ..execute.pools import Pool, open_pool
from ..execute.reruns import Reruns, rerun
from ..explain.task import explain
from ..isolation import BackendInfo
from ..results import Report, in_order
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.files import check_writable
from .backend_run import BackendRun
from .records import Records

_CASES_PER_JOB = 400  # fewer are done sooner than another job has started


class Run:
    def __init__(
        self, settings: Settings, listener: Listener, backends: BackendSet | None, pool: Pool, records: Records
    ) -> None:
        self.settings, self.listener, self.backends, self.pool = settings, listener, backends, pool
        self.records, self.notes = records, records.notes
        self.problems: list[str] = []  # those that `accept` does not clear
        self.started = time.monotonic()
        self.per_backend: list[BackendRun] = []
        self.cases = Counter[str]()  # by origin
        self.coverage: dict[str, Coverage] = defaultdict(Coverage)  # by operator, and for "chain"
        self._sighted: set[tuple[str, str]] = set()

    def start(self, infos: Iterable[BackendInfo]) -> None:
        self.per_backend = [BackendRun(info, self.records) for info in infos]

    def execute(
        self,
        phase: Phase,
        batches: Iterable[Batch],
        journal: Journal | None = None,
        function: Callable[[Batch], BatchResult] = run_batch,
    ) -> list[tuple[Batch, int, bool]]:
        """Each batch that had its turn, with the cases that it ran, and whether those were all."""
        marked = ((batch, journal is not None and batch in journal) for batch in batches)
        mine, theirs = tee(marked)
        fresh, turns, done = self.pool.map(function, (batch for batch, is_done in theirs if not is_done)), [], 0
        self.listener(phase)
        for batch, is_done in mine:
            if not (result := journal.take(batch) if journal and is_done else next(fresh, None)):
                break
            if journal and not is_done and batch.cases:
                journal.add(batch, result)
            self._enter(batch, result)
            turns.append((batch, result.cases, result.complete))
            done += len(batch.numbers) + len(batch.given) if result.complete else result.cases
            self.listener(Progress(done, f"{batch.cases.suite} {batch.cases.op}" if batch.cases else ""))
        return turns

    def _enter(self, batch: Batch, result: BatchResult) -> None:
        for position, rows in zip(batch.positions, result.backends, strict=True):
            own = self.per_backend[position]
            for row in own.add(rows, complete=result.complete):
                if (key := (own.name, row.traits.group)) not in self._sighted:
                    self._sighted.add(key)
                    self.listener(Found(own.name, row.traits.op, row.outcome.kind))
        self.cases[batch.cases.origin if batch.cases else "stored"] += result.cases
        if batch.cases:
            self.coverage["chain" if batch.cases.suite == "chain" else batch.cases.op].merge(result.coverage)

    def explain(self, *, deadline: float = inf, keeps_cases: bool = False) -> None:
        """Single operators go first, since most chains fail by one of their calls."""
        for chains in (False, True):
            tasks = [
                task._replace(backends=self.backends, position=position, keeps_cases=keeps_cases, deadline=deadline)
                for position, own in enumerate(self.per_backend)
                for task in own.tasks(chains=chains)
            ]
            tasks.sort(key=lambda task: task.urgency)
            if tasks:
                self.listener(Phase("explaining chains" if chains else "explaining", len(tasks), "steps"))
            results = self.pool.map(explain, tasks)
            for done, task in enumerate(tasks, 1):
                self.per_backend[task.position].enter(
                    task, next(results, None) or explain(task._replace(backends=None))
                )
                self.listener(Progress(done))

    def grade_alone(self, deadline: float = inf) -> None:
        """Rerun the cases whose grade may be luck, each alone as a gate would, and keep the worse grade."""
        assert self.backends is not None
        tasks = [
            Reruns(self.backends, position, cases, layouts, deadline)
            for position, own in enumerate(self.per_backend)
            for cases, layouts in own.lucky()
        ]
        if tasks:
            self.listener(Phase("rerunning cases that may have been lucky", len(tasks), "steps"))
        for done, (task, grades) in enumerate(zip(tasks, self.pool.map(rerun, tasks), strict=False), 1):
            for address, grade in grades:
                self.per_backend[task.position].board.record_if_worse(address, grade)
            self.listener(Progress(done))

    def report(self, command: Any, seed: int | None = None, **more: Any) -> Report:
        settings, cleared_by_accept = self.settings, [*self.records.problems]
        for own in self.per_backend:
            self.notes += own.notes()
            cleared_by_accept += own.problems(command)
        is_whole = not (self.problems or interrupts.requested())
        return Report(
            command,
            seed,
            self.cases.total(),
            in_order(finding for own in self.per_backend for finding in own.findings()),
            backends={own.name: own.info.version for own in self.per_backend},
            versions=versions(),
            tallies=tuple(tally for own in self.per_backend for tally in own.board.tallies()),
            notes=tuple(dict.fromkeys(self.notes)),
            problems=(*self.problems, *cleared_by_accept),
            interrupted=interrupts.requested(),
            seconds=round(time.monotonic() - self.started, 2),
            replay_options=tuple(_replay_options(settings)),
            specs={name: spec for name, spec in map(split_name, settings.backends) if name != spec and self.backends},
            value_policy=settings.value_policy,
            worse=sum(own.board.worse for own in self.per_backend),
            improved=sum(len(own.board.improved) for own in self.per_backend),
            outcomes=tuple(section for own in self.per_backend for section in own.outcomes()) if is_whole else (),
            limits=in_order(finding for own in self.per_backend for finding in own.limits()),
            **more,
        )


def _replay_options(settings: Settings) -> Iterator[str]:
    if settings.profile != DEFAULT_PROFILE:
        yield from ("--profile", str(settings.profile))
    if settings.timeout != Settings.timeout:
        yield from ("--timeout", f"{settings.timeout:g}")
    if settings.memory != Settings.memory:
        yield from ("--memory", str(settings.memory))
    if settings.bit_exact_with:
        yield from ("--bit-exact-with", settings.bit_exact_with)
    if settings.value_policy:
        yield from ("--value-policy", ",".join(settings.value_policy))
    if not settings.known:
        yield "--no-known"
    if not settings.shipped_profiles:
        yield "--no-shipped-profiles"


def backends_for(settings: Settings, name: str) -> BackendSet:
    limits, policy = (settings.timeout, settings.memory), settings.value_policy
    return BackendSet(name, settings.backends, *limits, settings.declared, settings.bit_exact_with, policy)


def jobs_for(settings: Settings, cases: float) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return settings.jobs or int(max(1, min(cores, cases / _CASES_PER_JOB)))


@contextmanager
def open_run(
    settings: Settings,
    listener: Listener,
    jobs: int = 1,
    *,
    shared: str = "",
    allows_fallback: bool = False,
) -> Iterator[Run]:
    """Runs with the same `shared` name use the same backends, in this process, until the caller closes those."""
    check_writable(settings.out)
    records = Records.read(settings, settings.backend_names)
    backends = backends_for(settings, shared or uuid4().hex)._replace(allows_fallback=allows_fallback)
    with interrupts.held(), nullcontext(Pool()) if shared else open_pool(backends, jobs, settings.dask) as pool:
        run = Run(settings, listener, backends, pool, records)
        listener(Phase("starting " + ", ".join(settings.backend_names), None, ""))
        infos = next(pool.map(describe, [backends]), None)
        run.start(infos or [])
        yield run


def versions() -> dict[str, str]:
    """What a seed's cases and their verdicts depend on, the backends aside."""
    found = {
        "hypothesis": version("hypothesis"),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    with suppress(PackageNotFoundError):  # in a checkout that is not installed
        found = {"opsieve": version("opsieve")} | found
    return found
