"""A batch: some cases of one list, run on some backends. It is what a job is given, and it touches no file."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import inf
from typing import NamedTuple

from ...model import Format
from ...oracle.registry import SPECS
from ...strategies.arithmetic.max_error import max_error_numbers
from ...strategies.draft import Draft
from ...strategies.engine import maximize
from ...strategies.restriction import UNRESTRICTED, Restriction
from ..results import largest
from . import interrupts
from .assessment import NOT_RUN, Result, Trial
from .backend_set import BackendSet, subjects
from .coverage import Coverage
from .outcome import Grade
from .rows import Address, CaseList, Given, Row, Traits

_LARGEST_CHUNK = 50  # cases that are sent to a worker at once


class Batch(NamedTuple):
    backends: BackendSet
    positions: tuple[int, ...]  # of the backends that run it
    cases: CaseList | None
    numbers: Sequence[int] = ()
    given: Sequence[Given] = ()
    # A baseline's hash covers a stretch of a list. So cases that these two leave out are drawn, though not run.
    restriction: Restriction = UNRESTRICTED
    only: frozenset[int] | None = None
    deadline: float = inf  # by the wall clock, which the jobs of a cluster share
    seconds: float = inf  # its share of `--time`


@dataclass
class Rows:
    """One backend's results for a batch."""

    rows: list[Row] = field(default_factory=list)
    caveats: Counter[str] = field(default_factory=Counter)
    bound_used: dict[str, float] = field(default_factory=dict)  # as in `Tally`
    summaries: dict[str, str] = field(default_factory=dict)  # of the given cases, by name
    bad_exits: set[str] = field(default_factory=set)  # as in `Sandbox`

    def add(self, source: Address | Given, trial: Trial, result: Result, format: Format = "tflite") -> None:
        self.rows.append(row_of(source, trial, result, format))
        if result.caveat:
            self.caveats[result.caveat] += 1
        if isinstance(source, Given):
            self.summaries[source.name] = result.summary_or_reason
        elif result.bound_used is not None and not SPECS[source.cases.op].only_picks:
            self.bound_used = largest(self.bound_used, {_number_kind(trial): round(result.bound_used, 4)})


@dataclass
class BatchResult:
    backends: list[Rows]  # beside `Batch.positions`
    coverage: Coverage = field(default_factory=Coverage)
    cases: int = 0  # that were run
    complete: bool = False


def run_batch(batch: Batch) -> BatchResult:
    execution = Execution(batch)
    try:
        with interrupts.interruptible():
            if batch.cases and batch.cases.origin == "max-error":
                execution.maximize_errors(batch.cases)
            else:
                execution.run_in_chunks()
            execution.stop_drivers()
    except KeyboardInterrupt:
        execution.result.complete = False
    return execution.result


class Execution:
    def __init__(self, batch: Batch) -> None:
        self.batch, self.result = batch, BatchResult([Rows() for _ in batch.positions])
        self.subjects = [subjects(batch.backends)[position] for position in batch.positions]
        self._started = time.time()
        self._end = min(batch.deadline, self._started + batch.seconds)
        for subject in self.subjects:  # so that a batch's outcomes do not depend on which job runs it
            subject.sandbox.restart()

    def stop_drivers(self) -> None:
        for subject, rows in zip(self.subjects, self.result.backends, strict=True):
            rows.bad_exits = subject.sandbox.bad_exits()

    def _is_over(self) -> bool:
        # Hypothesis has a garbage-collector callback, in which Python would swallow a KeyboardInterrupt.
        return time.time() > self._end or interrupts.requested()

    def _trials(self) -> Iterator[tuple[Address | Given, Trial]]:
        yield from ((given, given.load()) for given in self.batch.given)
        for number in self.batch.numbers:
            if not (self.batch.cases and (draft := self.batch.cases.case(number))):
                return
            yield Address(self.batch.cases, number), draft

    def run_in_chunks(self) -> None:
        """Chunks start small: until the backend's pace is known, each hang costs the full time limit."""
        trials, size = self._trials(), 1
        while not self._is_over():
            if not (chunk := list(islice(trials, size))):
                self.result.complete = True
                return
            results = self.run(chunk)
            if self.batch.given:  # many stored cases show a stray access, so they go one by one
                for subject, own in zip(self.subjects, results, strict=True):
                    if any(result.grade == Grade.WRONG for result in own):
                        subject.sandbox.restart()
                continue
            pace = max(time.time() - self._started, 1e-6) / max(self.result.cases, 1)
            size = int(max(min(2 * size, _LARGEST_CHUNK, (self._end - time.time()) / pace), 1))

    def maximize_errors(self, cases: CaseList) -> None:
        """Hypothesis chooses these cases by how much of their bounds the backends used on the earlier ones."""
        seen: set[int] = set()

        def score(number: int) -> dict[str, float]:
            draft = None if number in seen or self._is_over() else cases.case(number)
            seen.add(number)
            if not (draft and cases.selection.restriction.allows(draft)):
                return {}
            results = self.run([(Address(cases, number), draft)])
            return {
                f"{i} {_number_kind(draft)}": each.bound_used or 0.0 for i, own in enumerate(results) for each in own
            }

        if not self._is_over():
            maximize(max_error_numbers(), score, len(self.batch.numbers), cases.seed, cases.op, self.batch.numbers[0])
        self.result.complete = not self._is_over()

    def run(self, chunk: Sequence[tuple[Address | Given, Trial]]) -> list[list[Result]]:
        """The results of the cases that are run, for each backend."""
        is_due = [self._is_due(*pair) for pair in chunk]
        due = [trial for (_, trial), wanted in zip(chunk, is_due, strict=True) if wanted]
        # One step for all cases, and then the next, keeps each step's code in the processor's caches.
        for step in ("case", "verdict"):
            for trial in due:
                getattr(trial, step)
        results = [subject.run(due, full_timeout=bool(self.batch.given)) for subject in self.subjects]
        for subject, rows, own in zip(self.subjects, self.result.backends, results, strict=True):
            supply = iter(own)
            for (source, trial), wanted in zip(chunk, is_due, strict=True):
                rows.add(source, trial, next(supply) if wanted else NOT_RUN, subject.sandbox.info.format)
        self.result.cases += len(due)
        if self.batch.cases and self.batch.cases.suite in ("valid", "chain"):
            for trial in due:
                self.result.coverage.add(trial.verdict.features)
        return results

    def _is_due(self, source: Address | Given, trial: Trial) -> bool:
        is_chosen = self.batch.only is None or (isinstance(source, Address) and source.number in self.batch.only)
        return is_chosen and allows([self.batch.restriction], trial)


def row_of(source: Address | Given, trial: Trial, result: Result, format: Format = "tflite") -> Row:
    """A drawn case is written only in the backend's `format`. A stored one is known by its TFLite file."""
    case, format = trial.case, "tflite" if isinstance(source, Given) else format
    size = len(case.model(case.format_for(format))) + sum(array.nbytes for feed in case.feeds for array in feed)
    if result.grade.is_failure and isinstance(source, Address) and source.cases.origin in ("usual", "rare"):
        assert isinstance(trial, Draft)
        source = source._replace(draft=replace(trial))
    return Row(source, case.digest(format).hex(), size, Traits.of(trial), result.outcome)


def allows(restrictions: Iterable[Restriction], trial: Trial) -> bool:
    if isinstance(trial, Draft):
        return all(each.allows(trial) for each in restrictions)
    return all(each.allows_case(trial.case) and (not trial.twin or each.allows(trial.twin)) for each in restrictions)


def _number_kind(trial: Trial) -> str:
    return "quantized" if "quantized" in trial.verdict.features else "float32"
