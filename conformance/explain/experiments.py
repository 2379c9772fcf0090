"""Experiments on one backend: is a failure real, and does a smaller case fail in the same way?"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from math import inf

from ...strategies.draft import Draft
from ...strategies.restriction import Restriction
from ..execute.assessment import NOT_RUN, Result, Trial
from ..execute.batch import allows
from ..execute.outcome import Outcome, message_lines
from ..execute.subject import Subject

LAUNCHES = 20  # before an outcome that may be luck turns a gate red
_ATTEMPTS, _STEADY = 8, 3
_SLOW_SECONDS = 0.05  # for one call
_COST_OF_SLOW = 25  # a call that uses up its time or its memory counts as so many


class OutOfTime(KeyboardInterrupt):
    """It ends the experiments as Ctrl-C does: what has been found so far is kept."""


@dataclass
class Attempts:
    """One case, run alone in fresh workers with different layouts of the heap."""

    bad: list[Result]
    good: list[Result]

    @property
    def shows_garbage(self) -> bool:
        """Whether the wrong answers differ, as they do after a read of stray or unwritten memory."""
        wrong = (result.received for result in self.bad if result.outcome.kind == "wrong-value")
        return len({tuple(array.tobytes() for outputs in received for array in outputs) for received in wrong}) > 1


class Experiments:
    def __init__(self, subject: Subject, restrictions: Collection[Restriction] = (), deadline: float = inf) -> None:
        self.subject, self._restrictions, self._deadline = subject, restrictions, deadline
        self.calls = 0

    @property
    def is_slow(self) -> bool:
        return (self.subject.usual_seconds or 0) > _SLOW_SECONDS

    def allows(self, trial: Trial) -> bool:
        return allows(self._restrictions, trial)

    def run(self, trial: Trial, *, layout: int | None = None, full_timeout: bool = False) -> Result:
        return self.run_all([trial], layout=layout, full_timeout=full_timeout)[0]

    def run_all(
        self, trials: Sequence[Trial], *, layout: int | None = None, full_timeout: bool = False
    ) -> list[Result]:
        """With a `layout`, in a fresh worker. No case outside the restrictions reaches the backend."""
        if time.time() > self._deadline:
            raise OutOfTime
        if not all(map(self.allows, trials)):
            return [NOT_RUN] * len(trials)
        if layout is not None:
            self.subject.sandbox.restart(layout)
        results = self.subject.run(trials, full_timeout=full_timeout)
        self.calls += sum(_COST_OF_SLOW if result.outcome.is_slow else 1 for result in results)
        return results

    def attempts(self, trial: Trial, is_bad: Callable[[Result], bool], *, until_good: bool = False) -> Attempts:
        """A few, if all are bad, and otherwise more. A case that runs for seconds gets fewer, as a hang does."""
        attempts = Attempts([], [])
        end = time.monotonic() + _ATTEMPTS * self.subject.short_timeout
        for layout in range(_ATTEMPTS):
            result = self.run(trial, layout=layout, full_timeout=True)
            (attempts.bad if is_bad(result) else attempts.good).append(result)
            is_steady = not attempts.good and (layout + 1 == _STEADY or result.grade.is_rejection)
            is_costly = (attempts.bad and result.outcome.is_slow) or time.monotonic() > end
            if is_steady or is_costly or (until_good and attempts.good):
                break
        return attempts

    def relaunched(self, trial: Trial, launches: int = LAUNCHES) -> Iterator[Result]:
        """In new processes: what a stray access does can depend on where the system puts libraries and the stack."""
        for layout in range(launches):
            self.subject.sandbox.relaunch()
            yield self.run(trial, layout=layout)


class Probe:
    """Whether a draft fails as another did. None: it fails otherwise, may be another bug, or the calls are used up."""

    def __init__(
        self, experiments: Experiments, like: Outcome, is_explained: Callable[[Draft, Outcome], bool], calls: float
    ) -> None:
        self._experiments, self._like, self._is_explained = experiments, like, is_explained
        self._last_call = experiments.calls + calls
        self._answers: dict[bytes, bool | None] = {}
        self.allows = experiments.allows
        self.uses_fresh_workers = False  # each call gets a fresh worker

    def __call__(self, draft: Draft) -> bool | None:
        key = draft.case.digest(self._experiments.subject.sandbox.info.format) + bytes([self.uses_fresh_workers])
        if key not in self._answers:
            self._answers[key] = self._ask(draft)
        return self._answers[key]

    def _ask(self, draft: Draft) -> bool | None:
        if self._experiments.calls >= self._last_call or self._is_explained(draft, self._like):
            return None
        result = self._experiments.run(draft, layout=0 if self.uses_fresh_workers else None)
        if result.is_right or (self._like.grade.is_rejection and result.answered):
            return False
        return is_like(result.outcome, self._like) or None


def is_like(outcome: Outcome, like: Outcome) -> bool:
    """Whether two failures have one symptom, crash site and message."""
    if (outcome.grade, outcome.place, outcome.kind == "hang") != (like.grade, like.place, like.kind == "hang"):
        return False
    # A runtime may log some lines only for its first model.
    said, said_before = message_lines(outcome.message), message_lines(like.message)
    return not like.grade.is_rejection or said <= said_before or said_before <= said
