"""`check` and `sweep`: units go out in waves, and their outcomes are entered in order."""

import os
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from itertools import islice

import numpy as np

from ...oracle.vocabulary import reachable
from ...strategies.registry import RECIPES
from ...strategies.steering import Coverage
from ...strategies.suites import chain_targets
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..jobs import interrupts, plan
from ..jobs.journal import Journal
from ..jobs.tasks import run_unit
from ..jobs.units import Outcome, Task, Unit, relevant
from ..results import Report, Swept
from ..settings import Settings
from .run import Run, open_run, versions
from .shards import save_shard

_CASES_PER_JOB = 400  # fewer are done sooner than another job has started


def check(settings: Settings, listener: Listener) -> Report:
    journal = Journal(settings.out)
    seed = settings.seed if settings.seed is not None else journal.seed() if settings.resume else None
    if seed is None and settings.shard[1] > 1:
        raise UsageError("--shard needs --seed, so that the shards share one run between them")
    seed = secrets.randbelow(10**6) if seed is None else seed
    opening = islice(plan.of_shard(plan.search_units(settings, settings.suites), settings.shard), 1000)
    with open_run(settings, listener, _jobs(settings, list(opening))) as run:
        return check_in(run, seed)


def check_in(run: Run, seed: int) -> Report:
    settings = run.settings
    infos = [books.info for books in run.books]
    offered = {"gradient": any(i.gradients for i in infos), "invalid": any(i.checks_models for i in infos)}
    suites = [suite for suite in settings.suites if offered.get(suite, True)]
    search = Search(run, Journal(settings.out), seed)
    total = None if settings.time and not settings.cases else sum(unit.size for unit in search.units(suites))
    search.go("searching", search.units(suites), total)
    targets = {op: reachable(op) for op in settings.ops if "valid" in suites}
    targets |= {"chain": tuple(chain_targets(settings.ops))} if "chain" in suites else {}
    return run.report(
        "check",
        len(np.unique(np.frombuffer(search.digests, np.uint64))),
        seed,
        coverage={key: {name: search.coverage[key].counts[name] for name in names} for key, names in targets.items()},
        pairs={key: search.coverage[key].pairs for key in targets},
        shard=_shard_name(settings),
    )


def sweep(settings: Settings, listener: Listener) -> Report:
    settings = replace(settings, time=None)  # a settings file's is meant for `check`; a sweep runs its whole box
    units = list(plan.of_shard(plan.sweep_units(settings), settings.shard))
    with open_run(settings, listener, _jobs(settings, units)) as run:
        search = Search(run, Journal(settings.out), 0)
        search.go("sweeping", units, sum(unit.size for unit in units))
        swept = tuple(
            Swept(op, box.description, search.cases[op, number], search.points[op, number] == len(box))
            for op in settings.ops
            for number, box in enumerate(RECIPES[op].boxes)
        )
        return run.report("sweep", search.cases.total(), swept=swept, shard=_shard_name(settings))


def _shard_name(settings: Settings) -> str:
    return "{}/{}".format(*settings.shard) if settings.shard[1] > 1 else ""


def _jobs(settings: Settings, units: list[Unit]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = settings.jobs or min(cores, sum(unit.size for unit in units) // _CASES_PER_JOB)
    return max(1, min(wanted, len(units)))


class Search:
    def __init__(self, run: Run, journal: Journal, seed: int) -> None:
        self.run, self.journal, self.seed = run, journal, seed
        self.digests = bytearray()
        self.coverage: dict[str, Coverage] = defaultdict(Coverage)
        self.cases: Counter[tuple[str, int]] = Counter()  # in a sweep, by operator and box
        self.points: Counter[tuple[str, int]] = Counter()
        self.probed: set[tuple[str, str]] = set()
        self.done = 0

    def units(self, suites: list[str]) -> Iterable[Unit]:
        return plan.of_shard(plan.search_units(self.run.settings, suites), self.run.settings.shard)

    def go(self, phase: str, units: Iterable[Unit], total: int | None) -> None:
        run, settings = self.run, self.run.settings
        if interrupts.requested():
            return
        self.journal.begin(self._plan(phase), settings.resume)
        run.listener(Phase(phase, total, "points" if phase == "sweeping" else "cases"))
        deadline = time.time() + settings.time if settings.time else None
        for wave in plan.waves(units):
            self._run_wave(wave, deadline)
            if interrupts.requested() or (deadline and time.time() > deadline):
                break
        if self.done or settings.shard[1] == 1:  # a shard may be dealt nothing
            run.require_cases()
        run.finish(probed=self.probed)
        if settings.shard[1] > 1:
            save_shard(run, self._plan(phase), self.digests, self.coverage)
        if interrupts.requested():
            run.notes.append("To go on from here, run the same command with --resume.")
        else:
            self.journal.remove()

    def _plan(self, phase: str) -> dict[str, object]:
        settings, books = self.run.settings, self.run.books
        profiles = repr([[(e.op, e.suite, e.trigger, e.limit, e.kinds) for e in each.entries] for each in books])
        return {
            "command": phase,
            "seed": self.seed,
            "backends": {each.info.name: each.info.version for each in books},
            "operators": settings.ops,
            "suites": settings.suites,
            "budget": [settings.cases, bool(settings.time)],
            "shard": settings.shard,
            "profiles": blake2b(profiles.encode(), digest_size=8).hexdigest(),
            "version": versions().get("opsieve"),
        }

    def _run_wave(self, wave: list[Unit], deadline: float | None) -> None:
        run, causes = self.run, [books.causes for books in self.run.books]
        tasks = [
            Task(run.bench, unit, self.seed, run.settings.ops, tuple(relevant(unit, c) for c in causes), deadline)
            for unit in wave
            if unit not in self.journal
        ]
        fresh = run.pool.map(run_unit, tasks)
        for unit in wave:
            if unit in self.journal:
                self._enter(self.journal.take(unit))
            elif outcome := next(fresh, None):
                gained = self._enter(outcome)
                if outcome.complete and not gained:
                    self.journal.add(outcome)

    def _enter(self, outcome: Outcome) -> bool:
        """True if a finding now has an example that it did not have before."""
        unit, gained = outcome.unit, False
        suite = "valid" if unit.suite == "sweep" else unit.suite
        for books, share in zip(self.run.books, outcome.shares, strict=False):
            books.counts[unit.op, suite].update(share.counts)
            books.excuse = books.excuse or share.excuse
            for sighting in share.sightings:
                home = books.ledger.find(sighting.cause)
                gained |= sighting.example is not None and (home is None or home.example is None)
                self.run.enter(books, sighting)
        self.digests += outcome.digests
        self.coverage["chain" if suite == "chain" else unit.op].merge(outcome.coverage)
        if unit.suite == "sweep":
            self.cases[unit.op, unit.number] += outcome.cases
            self.points[unit.op, unit.number] += unit.size * outcome.complete
        if outcome.cases:
            self.probed.add((unit.op, suite))
            self.done += unit.size if outcome.complete else outcome.cases
            self.run.listener(Progress(self.done, f"{unit.suite} {unit.op}"))
        return gained
