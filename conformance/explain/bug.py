"""A bug while it is being worked out, and the finding that it becomes."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ...oracle.notation import declarations, expression
from ...oracle.verdict import first_trace
from ...oracle.vocabulary import rule_for
from ..execute.assessment import Result, Trial, op_of
from ..execute.outcome import Grade
from ..gate.entries import ANY, Entry
from ..gate.scoreboard import Failure
from ..gate.trigger import Trigger
from ..results import KINDS, Finding, Kind
from .effect import effect
from .hints import provenance

_RULES = {"wrong-mean": "result.mean", "wrong-input": "graph.invoke"}  # of the kinds that only one rule forbids


def harm(grade: Grade) -> int:
    """Wrong answers come first, and then crashes."""
    return {Grade.WRONG: 0, Grade.CRASHED: 1, Grade.UNSUPPORTED: 3}.get(grade, 2)


class Counterexample(NamedTuple):
    trial: Trial
    result: Result


@dataclass(eq=False)
class Bug:
    entry: Entry  # what `accept` would record of it
    example: Counterexample
    is_worse: bool = False  # it was found in cases that have a grade in the baseline
    failures: list[Failure] = field(default_factory=list)  # those that are attributed to it
    passes: int = 0  # cases that carry its trigger and passed
    is_shrinkable: bool = False  # its example is a draft that experiments can go on from
    shrinks_left: int = 0  # how many more of its failures are to be shrunk, to see whether they are other bugs
    calls: int = 0  # spent on it so far
    boundary: str = ""

    def offer(self, other: "Bug") -> None:
        """Take the example of what has turned out to be the same bug, if that shows a worse symptom."""
        is_worse = harm(other.example.result.grade) < harm(self.example.result.grade)
        if is_worse and other.is_shrinkable and other.entry.suite == self.entry.suite:
            self.example, self.is_shrinkable = other.example, True

    def finding(self, backend: str) -> Finding:
        rows, graded = [row for row, _ in self.failures], [each for each in self.failures if each.was and self.is_worse]
        kinds = {*self.entry.kinds, *(row.outcome.kind for row in rows if row.grade in self.entry.grades)}
        return replace(
            finding_of(backend, self.entry, self.example),
            hits=max(sum(row.cases for row in rows), 1),
            kinds=tuple(kind for kind in KINDS if kind in kinds),
            limit=self.entry.grades == {Grade.REFUSED} and self._may_be_limit(),
            any_symptom=self.entry.any_symptom or any(row.outcome.corrupts for row in rows),
            boundary=self.boundary,
            passes=self.passes,
            was=dict(Counter(was.word for _, was in graded if was)),
            address=min(graded, key=self._likeness).row.source.name if graded else "",
        )

    def _likeness(self, failure: Failure) -> tuple[bool, int]:
        return not self.entry.is_carried_by(failure.row.traits), failure.row.size

    def _may_be_limit(self) -> bool:
        """Whether it is only what a runtime may fairly leave out, and all of that."""
        return self.entry.suite == "valid" and self.entry.trigger.is_limit and not (self.passes or self.is_worse)


def finding_of(backend: str, entry: Entry, example: Counterexample) -> Finding:
    """What can be said of one failing case. It has no folder yet."""
    (trial, result), trigger = example, entry.trigger
    verdict, op = trial.verdict, op_of(trial.case.graph)
    # A case that passed, and is now only compiled, has lost its support too.
    kind: Kind = next((kind for kind in KINDS if kind == result.outcome.kind), "unsupported")
    return Finding(
        backend=backend,
        op=op,
        suite=entry.suite,
        kind=kind,
        trigger=trigger.terms,
        known=False,
        case="",
        expression=expression(first_trace(verdict)),
        rule=verdict.rule
        or _RULES.get(kind)
        or rule_for(op, map(min, trigger.choices), wrong_shape=kind == "wrong-shape").name,
        summary=result.summary,
        message=result.outcome.message,
        kinds=(kind,),
        intermittent=entry.intermittent,
        note=entry.note,
        provenance=provenance(trial.case, verdict, result),
        needs=entry.op if entry.op != op else "",
        any_symptom=entry.any_symptom,
        convertible=verdict.convertible or verdict.status != "valid",
        place=result.outcome.place,
        effect=effect(trial.case, verdict, result),
        data="; ".join(line for line in declarations(first_trace(verdict)) if line.startswith("x")),
    )


def with_trigger(entry: Entry, trigger: Trigger) -> Entry:
    """A chain's trigger says which operators it needs."""
    if "+" not in entry.op:
        return replace(entry, trigger=trigger)
    sides = ("chain.from.", "chain.into.")
    ops = [name.removeprefix(side).upper() for side in sides for name in trigger.terms if name.startswith(side)]
    ops = [op for op in dict.fromkeys(ops) if "|" not in op]
    return replace(entry, op="+".join([*ops, ANY, ANY][: max(len(ops), 2)]), trigger=trigger)
