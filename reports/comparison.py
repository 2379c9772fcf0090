"""Two runs side by side: what is new, what is fixed, and what is unchanged."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from ..conformance.execute.outcome import Grade, grade_of
from ..conformance.gate.baseline import Baseline, changes, is_worse
from ..conformance.gate.entries import Entry, printable
from ..conformance.results import Finding, Report, grouped
from . import digest
from .headlines import title
from .markdown import findings_table
from .markup import bullets, document, escaped, folded, section
from .text import counted, one_line

_UNCHECKED = "Not exercised by the later run"


@dataclass(frozen=True)
class RunComparison:
    new: tuple[Finding, ...]  # of the later run
    fixed: tuple[Finding, ...]  # of the earlier run
    unchanged: tuple[Finding, ...]  # of the later run; or of the earlier, if a new one covers it
    unchecked: tuple[Finding, ...]  # of the earlier run; the later one gives no evidence either way
    worse: tuple[str, ...] = ()  # a sentence for each list and change of grade

    @property
    def is_worse(self) -> bool:
        return bool(self.new or self.worse)

    def headline(self) -> str:
        counts = f"{len(self.new):,} new, {len(self.fixed):,} fixed, {len(self.unchanged):,} unchanged"
        counts = f"Cases got worse; {counts}" if self.worse else counts
        return counts + (f", {len(self.unchecked):,} not exercised" if self.unchecked else "")

    def text(self) -> str:
        parts = {"New": self.new, "Fixed": self.fixed, _UNCHECKED: self.unchecked, "Unchanged": self.unchanged}
        passages = ["\n".join([heading, *map(_line, findings)]) for heading, findings in parts.items() if findings]
        passages[:0] = ["\n  ".join(["Worse", *map(one_line, self.worse)])] if self.worse else []
        return "\n\n".join([*passages, self.headline()]) + "\n"

    def markdown(self) -> str:
        return document(
            f"## opsieve compare: {self.headline()}",
            section("Worse", bullets(map(escaped, self.worse))),
            section("New", findings_table(self.new)),
            section("Fixed", findings_table(self.fixed)),
            section(_UNCHECKED, findings_table(self.unchecked)),
            folded("Unchanged", findings_table(self.unchanged)),
        )


def compare(before: Report, after: Report) -> RunComparison:
    """Cases are compared as in a gate, with the earlier run for its baseline. Findings are matched by trigger."""
    earlier, later = digest.backend_names(before), digest.backend_names(after)
    # Two builds of one runtime often go by two names, such as the paths of their drivers.
    renamed = {earlier[0]: later[0]} if len(earlier) == len(later) == 1 else {}
    pairs = [
        (old, now)
        for old in before.findings
        for now in after.findings
        if renamed.get(old.backend, old.backend) == now.backend
    ]
    compared = [move for old in earlier for move in _moves(before, old, after, renamed.get(old, old))]
    moves = [move for move in compared if move.was != move.now]
    again = [(old, now) for old, now in pairs if Entry.of(old).covers(Entry.of(now)) and not now.was]
    met, repeated = [old for old, _ in again], [now for _, now in again]
    # A failure that needs less than before, or has another symptom, is news. But the earlier one is not fixed either.
    widened = [
        old for old, now in pairs if replace(Entry.of(now), any_symptom=now not in repeated).covers(Entry.of(old))
    ]
    absent = [finding for finding in before.findings if finding not in met and finding not in widened]
    # A failure that gives way to "unsupported" is not fixed.
    dropped = {(move.backend, move.place) for move in moves if move.was.is_failure and move.now == Grade.UNSUPPORTED}
    # Nor is one whose cases may fail as they did, and be grouped with others now.
    failing = {(move.backend, move.place, move.was) for move in compared if move.was == move.now}
    new = tuple(finding for finding in after.findings if finding not in repeated)
    better = {(move.backend, move.place, move.was) for move in moves if not move.now.is_failure}
    stuck = failing - (better - {(f.backend, f"{f.op}/{f.suite}", grade_of(f.kind)) for f in new})
    tested = [(f, renamed.get(f.backend, f.backend), f"{f.op}/{f.suite}") for f in absent]
    fixed = [
        f
        for f, name, place in tested
        if (name, place) not in dropped and (name, place, grade_of(f.kind)) not in stuck
        if _was_exercised(f, name, before, after)
    ]
    worse = grouped((move for move in moves if is_worse(move.was, move.now)), lambda move: move._replace(name=""))
    return RunComparison(
        new=new,
        fixed=tuple(fixed),
        unchanged=(
            *(finding for finding in after.findings if finding in repeated),
            *(finding for finding in before.findings if finding in widened and finding not in met),
        ),
        unchecked=tuple(finding for finding in absent if finding not in fixed),
        worse=tuple(min(alike).text(len(alike)) for alike in worse.values()),
    )


class _Move(NamedTuple):
    """A case that has a grade in both runs."""

    backend: str
    place: str  # its list, such as "PAD/valid"
    was: Grade
    now: Grade
    name: str

    def text(self, count: int) -> str:
        change = f"went from {self.was.word} to {self.now.word}"
        return f"{self.place} on {self.backend}: {counted(count, 'case')} {change}, such as {self.name}"


def _moves(before: Report, old: str, after: Report, new: str) -> list[_Move]:
    earlier, later = (
        Baseline(section for section in report.outcomes if section.backend == printable(name))
        for report, name in ((before, old), (after, new))
    )
    return [
        _Move(new, name.rpartition("/")[0] or "stored cases", was, now, name)
        for name, was, now in changes(earlier, later)
    ]


def _is_gone(finding: Finding, backend: str, after: Report) -> bool:
    key = backend, finding.needs or finding.op, _terms(finding.trigger)
    return any((gone.backend, gone.op, _terms(gone.trigger)) == key for gone in after.gone)


def _terms(trigger: tuple[str, ...]) -> frozenset[frozenset[str]]:
    return frozenset(frozenset(term.split("|")) for term in trigger)


def _was_exercised(finding: Finding, backend: str, before: Report, after: Report) -> bool:
    """Whether the later run would have met the finding, had it still been there."""
    terms = _terms(finding.trigger)
    if _is_gone(finding, backend, after):
        return True
    if after.items:
        return _passed_again(finding, backend, before, after)
    if after.interrupted or after.shard not in ("", before.shard) or any(term <= {*after.excluded} for term in terms):
        return False
    ops = digest.operators(finding)
    tallies = [t for t in after.tallies if (t.backend, t.suite) == (backend, finding.suite) and t.op in ops]
    counts = digest.total(tallies)
    # A refusal may have been accepted as a limit.
    if not counts.passed + counts.compiled or (finding.limit and counts.unsupported):
        return False
    seen = after.coverage.get("chain" if finding.suite == "chain" else finding.op)
    if seen is None:
        return before.command == after.command or after.command == "check"
    return all(any(seen.get(feature, 1) for feature in term - {*after.excluded}) for term in terms)


def _passed_again(finding: Finding, backend: str, before: Report, after: Report) -> bool:
    """A run of stored cases says nothing about any other case."""
    names = {PurePath(item.name).name for item in before.items if item.finding == finding.case}
    names.add(PurePath(finding.case).name)
    outcomes = {item.outcome for item in after.items if item.backend == backend and PurePath(item.name).name in names}
    return bool(outcomes) and outcomes <= {"passed", "compiled", "fixed"}


def _line(finding: Finding) -> str:
    line = f"  {one_line(title(finding))} ({one_line(digest.trigger_text(finding.trigger))})"
    return f"{line}\n    {one_line(finding.expression, 160)}" if finding.expression else line
