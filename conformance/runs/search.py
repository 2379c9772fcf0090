"""`check` and `sweep`: units go out in waves, and their outcomes are entered in order."""

import os
import secrets
import shlex
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from hashlib import blake2b
from itertools import islice

from ...oracle.vocabulary import reachable
from ...strategies.registry import RECIPES
from ...strategies.steering import Coverage
from ...strategies.suites import chain_targets
from ..attribution.bug import Bug
from ..diagnosis.mapping import needs_mapping
from ..errors import UsageError
from ..events import Listener, Phase, Progress
from ..jobs import interrupts, plan
from ..jobs.journal import Journal
from ..jobs.tasks import FIRST_CASES, find_mistakes, find_unresponsive, run_unit
from ..jobs.units import Task, Unit, UnitRun, relevant
from ..results import Report, Swept, largest
from ..settings import Settings
from .counting import count_drawn, count_swept
from .deadlines import Deadlines
from .first_look import as_first_look, is_first_look_due
from .run import Run, open_run, versions
from .shards import save_shard
from .untested import (
    without_a_case,
    without_a_diagnosis,
    without_a_pass,
    without_a_turn,
    without_analysis,
    without_any_case,
)

_CASES_PER_JOB = 400  # fewer are done sooner than another job has started


def check(settings: Settings, listener: Listener) -> Report:
    journal = Journal(settings.out)
    seed = settings.seed if settings.seed is not None else journal.seed() if settings.resume else None
    if seed is None and settings.shard[1] > 1:
        raise UsageError("--shard needs --seed, so that the shards share one run between them")
    seed = secrets.randbelow(10**6) if seed is None else seed
    opening = islice(plan.of_shard(plan.search_units(settings, settings.suites), settings.shard), 1000)
    with open_run(settings, listener, _jobs(settings, list(opening)), restricted=True) as run:
        if not is_first_look_due(run):
            return check_in(run, seed)
        report = check_in(run, seed, first_look=True)
    # A first look vouches for nothing, so it must not be the last word on a backend.
    return as_first_look(report, settings) if report.exit_code else check(replace(settings, first_look=False), listener)


def check_in(run: Run, seed: int, *, first_look: bool = False) -> Report:
    settings = run.settings
    infos = run.infos
    offered = {"gradient": any(i.gradients for i in infos), "invalid": any(i.checks_models for i in infos)}
    suites = [suite for suite in settings.suites if offered.get(suite, True)]
    search = Search(run, Journal(settings.out), seed, first_look)
    total = None if settings.time and not settings.cases else sum(unit.size for unit in search.units(suites))
    search.go("searching", search.units(suites), total, suites)
    targets = {op: reachable(op) for op in settings.ops if "valid" in suites}
    if "chain" in suites and (chained := plan.operators(settings, "chain")):
        targets["chain"] = tuple(chain_targets(chained))
    targets = {key: run.restriction.targets(names) for key, names in targets.items()}
    drawn = count_drawn(search.digests, search.fixed)
    return run.report(
        "check",
        sum(drawn.values()),
        seed,
        drawn=drawn,
        coverage={key: {name: search.coverage[key].counts[name] for name in names} for key, names in targets.items()},
        pairs={key: search.coverage[key].pairs for key in targets},
        shard=_shard_name(settings),
    )


def sweep(settings: Settings, listener: Listener) -> Report:
    settings = replace(settings, time=None, bit_exact_with=None)  # a settings file's are meant for `check`
    units = list(plan.of_shard(plan.sweep_units(settings), settings.shard))
    with open_run(settings, listener, _jobs(settings, units), restricted=True) as run:
        search = Search(run, Journal(settings.out), 0)
        search.go("sweeping", units, sum(unit.size for unit in units), ["valid"])
        swept = tuple(
            Swept(op, box.description, search.cases[op, number], search.points[op, number] == len(box))
            for op in settings.ops
            for number, box in enumerate(RECIPES[op].boxes)
        )
        cases = search.cases.total()
        return run.report("sweep", cases, drawn=count_swept(cases), swept=swept, shard=_shard_name(settings))


def _shard_name(settings: Settings) -> str:
    return "{}/{}".format(*settings.shard) if settings.shard[1] > 1 else ""


def _jobs(settings: Settings, units: list[Unit]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = settings.jobs or min(cores, sum(unit.size for unit in units) // _CASES_PER_JOB)
    return max(1, min(wanted, len(units)))


class Search:
    def __init__(self, run: Run, journal: Journal, seed: int, first_look: bool = False) -> None:
        self.run, self.journal, self.seed, self.first_look = run, journal, seed, first_look
        self.digests, self.fixed = bytearray(), bytearray()
        self.coverage: dict[str, Coverage] = defaultdict(Coverage)
        self.cases: Counter[tuple[str, int]] = Counter()  # in a sweep, by operator and box
        self.points: Counter[tuple[str, int]] = Counter()
        self.due: dict[tuple[str, str], None] = {}  # the operators and suites that are to have a turn
        self.probed: set[tuple[str, str]] = set()  # and those that have had one
        self.drew: dict[tuple[str, str], bool] = {}  # whether their finished units had any case
        self.done = 0

    @property
    def empty(self) -> list[tuple[str, str]]:
        """The operators and suites to which the restriction leaves no case."""
        return [key for key, drew in self.drew.items() if not drew and self.run.restriction]

    def units(self, suites: list[str]) -> Iterable[Unit]:
        units = plan.of_shard(plan.search_units(self.run.settings, suites), self.run.settings.shard)
        return plan.for_a_first_look(units) if self.first_look else units

    def go(self, phase: str, units: Iterable[Unit], total: int | None, suites: list[str]) -> None:
        run, settings = self.run, self.run.settings
        if interrupts.requested():
            return
        if names := next(run.pool.map(find_unresponsive, [(run.backends, settings.ops)]), None):
            hung = f"hung on each of its first {FIRST_CASES} cases, for {settings.timeout:g} s"
            raise UsageError(f"{' and '.join(names)} {hung}; if it is only slow, raise --timeout")
        self.journal.begin(
            self._plan(phase) | {"timeout": settings.timeout, "memory": settings.memory}, settings.resume
        )
        # Whatever the suite, a failure may come down to a bug of one valid operator, or of a chain.
        run.review(settings.ops, {*suites, *(("valid", "chain") if suites != ["invalid"] else ())}, pinned=suites)
        run.listener(Phase(phase, total, "points" if phase == "sweeping" else "cases"))
        deadlines = Deadlines.from_now(settings.time)
        self._run_waves(units, deadlines)
        if settings.shrink and not self.first_look:
            run.map_new_bugs(deadlines.mapping)
        probed = self.probed - {*self.empty}
        run.finish(shrink=settings.shrink, only_leads=self.first_look, probed=probed, deadline=deadlines.shrinking)
        if run.restriction:
            run.notes.append(f"This run had only cases {run.restriction.text}.")
        if settings.shard[1] > 1:
            save_shard(run, self._plan(phase), self.digests, self.fixed, self.coverage)
        if interrupts.requested():
            run.notes.append("To go on from here, run the same command with --resume.")
        else:
            self._tell_what_is_untested()
            self._tell_mistakes_of_drivers()
            self.journal.remove()

    def _tell_what_is_untested(self) -> None:
        run = self.run
        problems, notes = without_a_turn(self.due, self.probed)
        if (run.settings.time or not run.settings.shrink) and not self.first_look:
            unmapped = sum(needs_mapping(bug) for bug in run.findings)
            run.notes += without_analysis(unmapped, run.unfinished, run.settings.shrink)
        for state in run.states:
            if unexplained := sum(counts["unexplained"] for counts in state.counts.values()):
                is_red = any(not finding.known for finding in run.findings.values())
                (run.notes if is_red else run.problems).append(without_a_diagnosis(state.name, unexplained))
        run.problems += problems
        run.notes += notes + without_a_case(self.empty, run.settings.ops)
        if self.empty and not any(self.drew.values()):
            run.problems += (without_any_case(state.name, run.restriction.text) for state in run.states)
        elif self.done or not (problems or run.settings.shard[1] > 1):  # a shard may be dealt nothing
            unproven = (state for state in run.states if not state.valid_passed)
            run.problems += (without_a_pass(state.name, state.tallies(), state.excuse) for state in unproven)

    def _tell_mistakes_of_drivers(self) -> None:
        """The models of `doctor` may lie outside a restriction, so they are not tried under one."""
        run = self.run
        failing = {finding.backend for finding in run.findings.values() if not finding.known}
        for position, (info, spec) in enumerate(zip(run.infos, run.settings.backends, strict=True)):
            is_due = info.protocol in ("cmd", "pipe") and info.name in failing and not run.restriction
            if is_due and (mistakes := next(run.pool.map(find_mistakes, [(run.backends, position)]), None)):
                command = shlex.join(["opsieve", "doctor", "-b", spec])
                run.notes.append(f"Findings may be the driver's own: it {'; it '.join(mistakes)}. See: {command}")

    def _plan(self, phase: str) -> dict[str, object]:
        run, settings = self.run, self.run.settings
        entries = [
            [(e.op, e.suite, e.trigger, e.limit, e.binding_kinds, e.messages) for e in s.entries] for s in run.states
        ]
        return {
            "command": phase,
            "seed": self.seed,
            "backends": {info.name: info.version for info in run.infos},
            "operators": settings.ops,
            "suites": settings.suites,
            "dtypes": settings.dtypes,
            "excluded features": settings.without,
            "patterns for unsupported": settings.unsupported,
            "reference for bits": settings.bit_exact_with,
            "value policy": settings.value_policy,
            "budget": [settings.cases, bool(settings.time), self.first_look],
            "shard": settings.shard,
            "profiles": blake2b(repr(entries).encode(), digest_size=8).hexdigest(),
            "version": versions().get("opsieve"),
            "version of Hypothesis": versions().get("hypothesis"),
        }

    def _run_waves(self, units: Iterable[Unit], deadlines: Deadlines) -> None:
        for wave in plan.waves(plan.with_turns(units, self.run.pool.jobs)):
            late = deadlines.search is not None and time.time() > deadlines.search
            if interrupts.requested() or (late and next(iter(wave)).number):
                return
            self.due |= {(unit.op, _suite(unit)): None for unit in wave}
            # This never skips a unit of the suite "sweep", whose next box may well have cases.
            empty = set(self.empty)
            wave = {unit: turns for unit, turns in wave.items() if (unit.op, unit.suite) not in empty}
            if not wave:
                return
            self._run_wave(wave, deadlines)

    def _run_wave(self, wave: dict[Unit, int], deadlines: Deadlines) -> None:
        run, bugs = self.run, [[bug.blank() for bug in state.ledger] for state in self.run.states]
        journalled = {unit for unit in wave if unit in self.journal}

        def task(unit: Unit) -> Task:
            ops, own = plan.operators(run.settings, "chain"), tuple(relevant(unit, each) for each in bugs)
            timing = deadlines.search, wave[unit], deadlines.mapping
            return Task(run.backends, unit, self.seed, ops, own, *timing, self.first_look)

        fresh = run.pool.map(run_unit, (task(unit) for unit in wave if unit not in journalled))
        for unit in wave:
            if unit in journalled and not self._is_outdated(recorded := self.journal.take(unit)):
                self._enter(recorded)
            elif done := next(run.pool.map(run_unit, [task(unit)]) if unit in journalled else fresh, None):
                gained = self._enter(done)
                if done.complete and not gained:
                    self.journal.add(done)

    def _is_outdated(self, recorded: UnitRun) -> bool:
        """Whether it counts on a new bug that this run has not met, as when the backend was mended in between."""
        for state, result in zip(self.run.states, recorded.results, strict=False):
            new = (bug for bug in result.bugs if not (bug.known or bug.limit))
            if not _shown(state.ledger).issuperset(map(_key, new)):
                return True
        return False

    def _enter(self, done: UnitRun) -> bool:
        """True if the unit has a new bug, or an example of a known one that had none."""
        unit, suite, gained = done.unit, _suite(done.unit), False
        for state, result in zip(self.run.states, done.results, strict=False):
            state.counts[unit.op, suite].update(result.counts)
            state.ran[unit.op, suite].update(result.ran if suite == "valid" else ())
            state.bound_used[unit.op, suite] = largest(state.bound_used[unit.op, suite], result.bound_used)
            state.valid_passed |= result.valid_passed
            state.excuse = state.excuse or result.excuse
            shown = _shown(state.ledger)
            for bug in result.bugs:
                gained |= bug.example is not None and _key(bug) not in shown
                self.run.enter(state, bug)
        self.digests += done.digests
        self.fixed += done.fixed
        self.coverage["chain" if suite == "chain" else unit.op].merge(done.coverage)
        if unit.suite == "sweep":
            self.cases[unit.op, unit.number] += done.cases
            self.points[unit.op, unit.number] += unit.size * done.complete
        if done.cases or done.complete:
            self.probed.add((unit.op, suite))
            self.drew[unit.op, suite] = self.drew.get((unit.op, suite), False) or done.cases > 0
            self.done += unit.size if done.complete else done.cases
            self.run.listener(Progress(self.done, f"{unit.suite} {unit.op}"))
        return gained


def _key(bug: Bug) -> object:
    return bug.op, bug.suite, bug.trigger


def _shown(bugs: Iterable[Bug]) -> set[object]:
    """The keys of those that have an example."""
    return {_key(bug) for bug in bugs if bug.example}


def _suite(unit: Unit) -> str:
    return "valid" if unit.suite == "sweep" else unit.suite
