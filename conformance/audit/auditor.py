"""Running the parts of a real model on a run's backends. Parts that are alike are run once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...model import ModelError
from ...oracle.bounds import tells_little
from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..execute.backend_set import subjects
from ..execute.batch import Rows
from ..execute.judging import Judged, Result
from ..execute.rows import Given
from ..execute.subject import Subject
from ..results import Item
from ..runs.backend_run import BackendRun
from ..runs.run import Run
from ..runs.stored import item_of
from .cuts import Cut
from .extent import LARGE_BYTES
from .parts import Part

_WORST_FIRST = ("failed", "unsupported", "could not run", "compiled", "passed")


class _Try(NamedTuple):
    """A part on one set of inputs."""

    key: str  # the name of its row
    is_resized: bool


class Auditor:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.tried_several = False  # feeds, on some part
        self.private: set[tuple[str, str]] = set()  # by backend and key: what failed only on the model's own values
        self._parts: list[tuple[str, int, list[_Try], str]] = []  # each with its operators, and why it has no try
        self._texts: dict[str, str] = {}  # by key
        self._too_large: dict[tuple[str, str], str] = {}

    def audit(self, part: Part) -> None:
        tries, fault = [], part.fault
        for cuts in _cases_of(part):
            try:
                tries.append(_Try(self._try(cuts), cuts[0].shapes != part.cuts[0].shapes))
            except ModelError as error:
                fault = str(error)
        self._parts.append((part.name, len(part.ops), tries, fault))
        self.tried_several |= len(part.cuts) > 1

    def _try(self, cuts: list[Cut]) -> str:
        if (key := b"".join(cut.key for cut in cuts).hex()) not in self._texts:
            trial = _trial(cuts)
            assert self._run.backends is not None
            for own, subject in zip(self._run.each, subjects(self._run.backends), strict=True):
                self._on_backend(own, subject, key, cuts[0], trial)
            self._texts[key] = expression(first_trace(trial.verdict))
            self._run.cases["stored"] += 1
        return key

    def _on_backend(self, own: BackendRun, subject: Subject, key: str, cut: Cut, trial: Judged) -> None:
        result = _answer(subject, trial)
        if result.outcome.is_slow and cut.constant_bytes >= LARGE_BYTES:  # its size is the likelier cause
            self._too_large[own.name, key] = f"{result.summary}: {result.outcome.message}"
            return
        if result.grade.is_failure and cut.private:
            # The same failure without the user's weights and activations, so that none can end up in a finding.
            made_up = Judged.of(cut.without_weights().case())
            if (again := _answer(subject, made_up)).grade == result.grade:
                trial, result = made_up, again
            else:
                self.private.add((own.name, key))
        rows = Rows()
        rows.add(Given(key, trial.case), trial, result)
        own.add(rows)

    def items(self) -> Iterator[tuple[Item, list[str]]]:
        """Once the failures are explained. A part counts by its worst try, and comes with all its findings' folders."""
        for name, _, tries, fault in self._parts:
            if not tries:
                yield Item(name, "", "could not run", detail=fault), []
            for own in self._run.each if tries else ():
                items = [self._item(own, each.key) for each in tries]
                worst = min(items, key=lambda item: _WORST_FIRST.index(item.outcome))
                yield replace(worst, name=name), [item.finding for item in items]

    def _item(self, own: BackendRun, key: str) -> Item:
        if detail := self._too_large.get((own.name, key)):
            return Item(key, own.name, "could not run", self._texts[key], detail)
        return item_of(own, key, self._texts[key])

    @property
    def checked(self) -> int:
        """The operators that were run on their own."""
        singles = (tries for _, operators, tries, _ in self._parts if operators == 1)
        return sum(any(each.key in own.board.given for each in tries for own in self._run.each) for tries in singles)

    def not_resized(self) -> Counter[str]:
        """By backend, the parts that it supports only at their stored sizes."""
        counts = Counter[str]()
        for own in self._run.each:
            for _, _, tries, _ in self._parts:
                outcomes = {each: self._item(own, each.key).outcome for each in tries}
                stored = {outcome for each, outcome in outcomes.items() if not each.is_resized}
                counts[own.name] += stored == {"passed"} and {*outcomes.values()} == {"passed", "unsupported"}
        return +counts


def _answer(subject: Subject, trial: Judged) -> Result:
    (result,) = subject.run([trial], patient=True)
    if result.grade.is_failure and not result.outcome.is_slow:  # an earlier part may have corrupted the worker
        subject.sandbox.restart()
        (result,) = subject.run([trial], patient=True)
    return result


def _cases_of(part: Part) -> Iterator[list[Cut]]:
    """Each cut is a case of its own, unless the model is large: then it is loaded once, and invoked with each."""
    if part.cuts and part.cuts[0].constant_bytes >= LARGE_BYTES:
        return iter([part.cuts])
    return ([cut] for cut in part.cuts)


def _trial(cuts: list[Cut]) -> Judged:
    """Raises ModelError if there is nothing to hold a backend to."""
    trial = Judged.of(cuts[0].case(*cuts[1:]))
    if trial.verdict.status != "valid":
        raise ModelError("the shapes that the model declares between these operators do not fit together")
    if trial.verdict.bounds and all(map(tells_little, trial.verdict.bounds[0])):
        raise ModelError("the errors that these operators may make add up to nearly any result")
    return trial
