"""What every kind of run does: start the backends, review their entries, finish the findings, and report."""

import platform
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar
from uuid import uuid4

from ...oracle.registry import MOVEMENT
from ...oracle.vocabulary import FEATURES
from ...strategies.restriction import UNRESTRICTED
from ..attribution.bug import Bug, Example, group_of
from ..backends.registry import split_name
from ..causes import Harm, by_cause, harm_of
from ..diagnosis.finishing import plain_finding
from ..diagnosis.mapping import needs_mapping
from ..events import Found, Listener, Phase, Progress
from ..jobs import interrupts, plan
from ..jobs.backend_set import BackendSet, describe
from ..jobs.pools import Pool, open_pool
from ..jobs.tasks import FinishingTask, MappingTask, ReviewTask, run_finishing, run_mapping, run_review
from ..results import Finding, Report, in_order
from ..settings import DEFAULT_PROFILE, Settings
from ..storage.files import check_writable
from .recording import record_finding
from .state import BackendState, other_entries, own_entries
from .untested import unsupported_operators

T = TypeVar("T")
R = TypeVar("R")

_MAPPING_ROUNDS = 2  # the chains of the first may show more bugs of single operators


class Run:
    def __init__(self, settings: Settings, listener: Listener, backends: BackendSet, pool: Pool) -> None:
        self.settings, self.listener, self.backends, self.pool = settings, listener, backends, pool
        self.restriction = backends.restriction
        self.started = time.monotonic()
        self.problems: list[str] = []
        self.unfinished = 0  # findings that were neither shrunk nor confirmed once more, as time ran out
        self.findings: dict[Bug, Finding] = {}
        mine, self.notes = own_entries(settings, settings.backend_names)
        listener(Phase("starting " + ", ".join(settings.backend_names), None, ""))
        infos = next(pool.map(describe, [backends]), None)
        self.infos = infos or []
        self.states = [
            BackendState(i.name, mine, settings, other_entries(settings, i.profile), i.version, self.restriction)
            for i in self.infos
        ]

    def _each(self, phase: str, function: Callable[[T], R | None], tasks: list[T]) -> Iterator[tuple[T, R | None]]:
        """Each task with its result, which is None after an interrupt."""
        if tasks and phase:
            self.listener(Phase(phase, len(tasks), "steps"))
        results = self.pool.map(function, tasks)
        for done, task in enumerate(tasks, 1):
            yield task, next(results, None)
            if phase:
                self.listener(Progress(done))

    def review(self, ops: Collection[str], suites: Collection[str], *, pinned: Collection[str] = ()) -> None:
        """Run the stored cases of these operators' entries, to see which are alive; in `pinned` suites, pins too."""
        tasks = []
        for position, state in enumerate(self.states):
            for bug in state.ledger:
                if bug.known and bug not in state.reviews and bug.suite in suites and bug.operators <= {*ops}:
                    stored, pins = state.read_own_cases(bug)
                    if stored or pins:
                        due = pins if bug.suite in pinned else []
                        tasks.append(ReviewTask(self.backends, position, bug, stored, due))
        for task, review in self._each("checking known findings" if pinned else "", run_review, tasks):
            if review:
                self.states[task.backend].enter_review(task.bug, review)

    def enter(self, state: BackendState, bug: Bug) -> None:
        if state.ledger.add(bug) is bug:
            self._announce(state, bug)

    def _announce(self, state: BackendState, bug: Bug) -> None:
        if bug.example and bug.example.result.kind:
            self.listener(Found(state.name, bug.op, bug.example.result.kind, bug.trigger.terms))

    def map_new_bugs(self, deadline: float | None = None) -> None:
        """Single operators go first, so that chains are judged by their final triggers."""
        chained = plan.operators(self.settings, "chain") or MOVEMENT
        for chains in (False, True) * _MAPPING_ROUNDS:
            if deadline is not None and time.time() > deadline:
                return
            tasks = []
            for position, state in enumerate(self.states):
                due = [bug for bug in state.ledger if needs_mapping(bug) and bug.is_chain == chains]
                for op in dict.fromkeys(group_of(bug.op) for bug in due):
                    bugs = (bug.blank() if bug.known else bug for bug in state.ledger if chains or bug.op == op)
                    tasks.append(MappingTask(self.backends, position, op, chained, tuple(bugs), deadline))
            for task, mapped in self._each("mapping", run_mapping, tasks):
                if mapped is not None:
                    self.states[task.backend].ledger.exchange([bug for bug in task.bugs if not bug.known], mapped)

    def finish(
        self,
        *,
        shrink: bool = True,
        shrink_known: bool = False,
        only_leads: bool = False,
        probed: Collection[Any] = (),
        deadline: float | None = None,
    ) -> None:
        """Turn bugs into findings on disk. A known one is shown if it was hit, or its operator and suite `probed`."""
        tasks = []
        for position, state in enumerate(self.states):
            for bug in state.add_displacing_bugs():
                self._announce(state, bug)
            minor = _minor_bugs(state) if only_leads else set()
            for bug in (bug for bug in state.ledger if bug.example and not bug.limit):
                if bug in minor:
                    self._record(state, bug, None)
                elif not bug.known or (shrink_known and bug.hits):
                    others = tuple(other.blank() for other in state.ledger if other is not bug)
                    tasks.append(FinishingTask(self.backends, position, bug, others, shrink, deadline))
                elif bug.hits or all((op, bug.suite) in probed for op in bug.operators):
                    self._record(state, bug, None)
        for task, finished in self._each("shrinking and confirming" if shrink else "confirming", run_finishing, tasks):
            self.unfinished += finished is None
            self._record(self.states[task.backend], task.bug, finished)

    def _record(self, state: BackendState, bug: Bug, finished: tuple[Finding, Example] | None) -> None:
        assert bug.example is not None
        finding, example = finished or (plain_finding(state.name, bug, bug.example), bug.example)
        self.findings[bug] = record_finding(self.settings.out, state, bug, finding, example, self.findings.values())

    def report(self, command: Any, cases: int, seed: int | None = None, **more: Any) -> Report:
        tallies = tuple(tally for state in self.states for tally in state.tallies())
        for state in self.states:
            self.notes += (*state.notes, *state.profile_notes(), *state.caveat_notes(self.settings.bit_exact_with))
        # A shard sees only some of an operator's cases, so `merge` speaks for it.
        searched = command in ("check", "sweep") and not more.get("shard")
        own_profile = self.settings.profile != DEFAULT_PROFILE
        return Report(
            command,
            seed,
            cases,
            in_order(self.findings.values()),
            backends={info.name: info.version for info in self.infos},
            versions=versions(),
            tallies=tallies,
            gone=tuple(gone for state in self.states for gone in state.gone()),
            notes=(*dict.fromkeys(self.notes), *(unsupported_operators(tallies) if searched else ())),
            problems=tuple(self.problems),
            interrupted=interrupts.requested(),
            seconds=round(time.monotonic() - self.started, 2),
            replay_options=(
                *(("--profile", str(self.settings.profile)) if own_profile else ()),
                *(("--timeout", f"{self.settings.timeout:g}") if self.settings.timeout != Settings.timeout else ()),
                *(("--memory", str(self.settings.memory)) if self.settings.memory != Settings.memory else ()),
                *(("--bit-exact-with", self.settings.bit_exact_with) if self.settings.bit_exact_with else ()),
                *(("--value-policy", ",".join(self.settings.value_policy)) if self.settings.value_policy else ()),
                *(() if self.settings.known else ("--no-known",)),
                *(() if self.settings.shipped_profiles else ("--no-shipped-profiles",)),
            ),
            specs={name: spec for name, spec in map(split_name, self.settings.backends) if name != spec},
            value_policy=self.settings.value_policy,
            excluded=tuple(sorted(FEATURES.keys() - self.restriction.targets(FEATURES))) if self.restriction else (),
            **more,
        )


def _minor_bugs(state: BackendState) -> set[Bug]:
    """The new bugs but for the one that best shows each cause on valid models."""
    new = [bug for bug in state.ledger if not (bug.known or bug.limit)]
    findings = {bug: plain_finding(state.name, bug, bug.example) for bug in new if bug.example}
    leads = [alike[0] for alike in by_cause([*findings.values()]) if harm_of(alike[0]) < Harm.INVALID]
    return {bug for bug, finding in findings.items() if finding not in leads}


def backends_for(settings: Settings, name: str, restricted: bool = False) -> BackendSet:
    restriction = settings.restriction() if restricted else UNRESTRICTED
    return BackendSet(
        name,
        settings.backends,
        settings.timeout,
        settings.memory,
        restriction,
        settings.unsupported,
        settings.bit_exact_with,
        settings.value_policy,
    )


@contextmanager
def open_run(
    settings: Settings, listener: Listener, jobs: int = 1, *, shared: str = "", restricted: bool = False
) -> Iterator[Run]:
    """Runs with the same `shared` name use the same backends, in this process, until the caller closes those."""
    check_writable(settings.out)
    backends = backends_for(settings, shared or uuid4().hex, restricted)
    with interrupts.held(), nullcontext(Pool()) if shared else open_pool(backends, jobs, settings.dask) as pool:
        yield Run(settings, listener, backends, pool)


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
