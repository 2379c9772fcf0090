"""Running the parts of a real model on a run's backends. Parts that are alike are run once."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ...model import ModelError
from ...oracle.bounds import tells_little
from ...oracle.notation import expression
from ...oracle.verdict import first_trace
from ..attribution.bug import Bug
from ..attribution.symptoms import symptom_of
from ..auditing.cutting import Cut
from ..auditing.extent import LARGE_BYTES
from ..auditing.parts import Part
from ..judging import Judged, Result
from ..results import Item, Outcome
from .run import Run
from .stored_case import answer_stored, enter_stored

_WORST_FIRST = ("failed", "unsupported", "could not run", "compiled", "passed")


class _Tried(NamedTuple):
    """One case on one backend."""

    item: Item
    bugs: list[Bug]


class Auditor:
    def __init__(self, run: Run) -> None:
        self.run, self.items = run, list[Item]()
        self.checked = 0  # operators that were run on their own
        self.tried_several = False  # feeds, on some part
        self.not_resized = Counter[str]()  # by backend, the parts that it supports only at their stored sizes
        self.needing_weights: set[Bug] = set()  # those that some part showed only on the model's own values
        self._done: dict[bytes, list[_Tried]] = {}

    @property
    def cases(self) -> int:
        return len(self._done)

    def audit(self, part: Part) -> None:
        """A part counts by its worst try."""
        tries, is_resized, fault = list[list[_Tried]](), list[bool](), part.fault
        for cuts in _cases_of(part):
            try:
                tries.append(self._try(part.name, cuts))
                is_resized.append(cuts[0].shapes != part.cuts[0].shapes)
            except ModelError as error:
                fault = str(error)
        items = []
        for own in zip(*tries, strict=True):  # on one backend
            items.append(worst := min((each.item for each in own), key=lambda item: _WORST_FIRST.index(item.outcome)))
            stored = {each.item.outcome for each, resized in zip(own, is_resized, strict=True) if not resized}
            self.not_resized[worst.backend] += worst.outcome == "unsupported" and stored == {"passed"}
        self.items += items or [Item(part.name, "", "could not run", detail=fault)]
        self.checked += len(part.ops) == 1 and any(item.outcome != "could not run" for item in items)
        self.tried_several |= len(part.cuts) > 1

    def _try(self, name: str, cuts: list[Cut]) -> list[_Tried]:
        key = b"".join(cut.key for cut in cuts)
        if key not in self._done:
            trial = _trial(cuts)
            self._done[key] = [self._on_backend(i, name, cuts, trial) for i in range(len(self.run.states))]
        for tried in self._done[key]:
            for bug in tried.bugs:
                bug.names.append(name)
        return [tried._replace(item=replace(tried.item, name=name)) for tried in self._done[key]]

    def _on_backend(self, position: int, name: str, cuts: list[Cut], trial: Judged) -> _Tried:
        item = Item(name, self.run.states[position].name, "passed", expression(first_trace(trial.verdict)))
        result = answer_stored(self.run, position, trial)
        if result.is_slow and cuts[0].constant_bytes >= LARGE_BYTES:  # its size is the likelier cause
            return _Tried(replace(item, outcome="could not run", detail=f"{result.summary}: {result.message}"), [])
        shareable = self._on_made_up_values(position, cuts[0], result) if result.kind and cuts[0].private else None
        standing, bugs = enter_stored(self.run, position, name, *shareable or (trial, result))
        self.needing_weights.update(bugs if cuts[0].private and not shareable else ())
        # The user's model needs the operator, even if TFLite does not ask a runtime for it.
        standing = "unsupported" if result.declined else standing
        outcome: Outcome = standing if standing in ("passed", "compiled", "unsupported") else "failed"
        detail = result.message or result.summary if standing == "unsupported" else result.summary
        return _Tried(replace(item, outcome=outcome, detail=detail), bugs)

    def _on_made_up_values(self, position: int, cut: Cut, like: Result) -> tuple[Judged, Result] | None:
        """The same failure without the user's weights and activations, so that none can end up in a finding."""
        trial = Judged.of(cut.without_weights().case())
        result = answer_stored(self.run, position, trial)
        return (trial, result) if result.kind and symptom_of(result.outcome) == symptom_of(like.outcome) else None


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
