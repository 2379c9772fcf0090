"""Checking the parts of a real model, and then the whole, on one backend. Parts that are alike are run once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ...model import ModelError
from ...oracle.bounds import is_too_wide
from ...oracle.verdict import judge_trusted
from ..execute.assessment import NOT_RUN, PASSED, Judged, Result
from ..execute.batch import Rows
from ..execute.outcome import Grade
from ..execute.rows import Given
from ..execute.subject import Subject
from ..runs.backend_run import BackendRun
from .comparison import Comparer, Comparison, judged
from .cuts import Cut
from .findings import anonymous
from .parts import Part, part_name
from .pieces import Piece
from .reduction import Section, Sections
from .resources import LARGE_BYTES

WHOLE = "whole model"


class Check(NamedTuple):
    """A part on one set of inputs."""

    result: Result
    by: str = ""  # the oracle or a reference; empty if nothing was checked
    why_not: str = ""
    row: str = ""  # its name, if the oracle judged it
    failure: Comparison | None = None  # if it failed against a reference


class Checked(NamedTuple):
    part: Part  # without its values
    checks: list[Check]


class Auditor:
    def __init__(self, own: BackendRun, subject: Subject, comparer: Comparer) -> None:
        self.own, self.subject, self.comparer = own, subject, comparer
        self.parts: list[Checked] = []
        self.whole = Check(NOT_RUN, why_not="no input that was tried suits it")
        self.where = ""  # the operators that the whole model's failure was reduced to
        self.invocations, self.caveat, self.fallback = 0, "", set[int]()  # of the whole model
        self.is_split = False  # its bound is too wide, so shorter stretches stand in for it
        self.compared: set[int] = set()  # the operators in what was compared, of the whole or its stretches
        self.private: set[str] = set()  # the rows that failed only on the model's own values
        self._checks: dict[str, Check] = {}  # by row
        self._rejected: dict[str, Rows] = {}  # these count only if the whole model is rejected too

    @property
    def cases(self) -> int:
        """The models that the backend was given, reducing aside."""
        return len(self._checks) + sum(not check.row for _, own in self.parts for check in own if check.by) + 1

    def check_part(self, part: Part) -> None:
        checks = list(map(self._judged, _cases_of(part)))
        if part.specified and (trial := judged(part.specified)) and not _is_vague(trial):
            checks.append(self._judged_piece(part.specified, trial))
        if part.piece and not any(check.result.grade.is_failure for check in checks if part.specified):
            comparison = self.comparer.compare(part.piece, part.expected, part.samples)
            checks.append(_check_of(comparison, "oracle (sample)" if part.samples else ""))
        self.parts.append(
            Checked(replace(part, cuts=[], piece=None, specified=None, expected=None, samples=[]), checks)
        )

    def _judged(self, cuts: list[Cut]) -> Check:
        if (row := b"".join(cut.key for cut in cuts).hex()) not in self._checks:
            try:
                made_up = (lambda: Judged.of(cuts[0].without_own_values().case())) if cuts[0].private else None
                self._checks[row] = self._run(row, _trial(cuts), cuts[0].constant_bytes, made_up)
            except ModelError as error:
                self._checks[row] = Check(NOT_RUN, why_not=str(error))
        return self._checks[row]

    def _judged_piece(self, piece: Piece, trial: Judged) -> Check:
        if (row := trial.case.digest().hex()) not in self._checks:
            self._checks[row] = self._run(
                row, trial, len(trial.case.model()), lambda: judged(piece.without_own_values())
            )
        return self._checks[row]

    def _run(self, row: str, trial: Judged, size: int, made_up: Callable[[], Judged | None] | None) -> Check:
        """`made_up` gives the trial without the user's values, if it has any, so that none ends up in a report."""
        result = self._answer(trial)
        if result.outcome.is_slow and size >= LARGE_BYTES:  # its size is the likelier cause
            return Check(NOT_RUN, why_not=f"{result.summary}: {result.outcome.message}")
        if not result.is_right and made_up:
            other = made_up()
            if other and other.verdict.status == "valid" and (again := self._answer(other)).grade == result.grade:
                trial, result = other, again
            else:
                self.private.add(row)
        return self._enter(row, trial, result)

    def _answer(self, trial: Judged) -> Result:
        (result,) = self.subject.run([trial], full_timeout=True)
        if result.grade.is_failure and not result.outcome.is_slow:  # an earlier part may have corrupted the worker
            self.subject.sandbox.restart()
            (result,) = self.subject.run([trial], full_timeout=True)
        return result

    def _enter(self, row: str, trial: Judged, result: Result) -> Check:
        rows = Rows()
        rows.add(Given(row, trial.case), trial, result)
        if result.grade.is_rejection:
            self._rejected[row] = rows
        else:
            self.own.add(rows)
        return Check(replace(result, received=[]), "oracle", row=row)

    def check_whole(self, piece: Piece) -> None:
        comparison, everything = self.comparer.compare(piece), list(range(len(piece.graph.operators)))
        self.whole, self.caveat = _check_of(comparison)._replace(failure=None), comparison.caveat
        self.invocations, self.fallback = len(comparison.result.received), set(comparison.result.fallback)
        grade = comparison.result.grade
        if grade.is_failure or grade.is_rejection:
            self._reduce(Section(everything, comparison), comparison.piece)
        elif not comparison.why_not:
            self.compared.update(everything)
        elif comparison.expected and comparison.result.answered:
            self._check_stretches(comparison.piece, everything)
        for rows in self._rejected.values() if grade.is_rejection else ():
            self.own.add(rows)

    def _check_stretches(self, whole: Piece, positions: list[int]) -> None:
        self.is_split = True
        for section in Sections(whole, self.comparer).stretches(positions):
            if (result := section.comparison.result).grade.is_failure:
                summary = f"in operators {section.positions[0]} to {section.positions[-1]}, {result.summary}"
                self.whole = Check(replace(result, summary=summary, received=[]), _check_of(section.comparison).by)
                self._reduce(section, whole)
                return
            self.compared.update(section.positions)

    def counts(self, check: Check) -> bool:
        """A rejected part does not count if the whole model runs: the runtime may fold what computes a parameter."""
        is_rejected_alone = check.result.grade.is_rejection and not self.whole.result.grade.is_rejection
        return check.result.grade != Grade.NOT_RUN and not is_rejected_alone

    def _reduce(self, failure: Section, whole: Piece) -> None:
        """Reduce the whole model's failure to a few operators, unless a part has failed already."""
        grades = (check.result.grade for _, own in self.parts for check in own if self.counts(check))
        if any(grade.is_failure or grade.is_rejection for grade in grades):
            return
        if not (smallest := Sections(whole, self.comparer).reduced(failure)):
            self.whole = self.whole._replace(failure=failure.comparison)
            return
        self.where = part_name(whole.graph, smallest.positions)
        shown, is_private = anonymous(smallest.comparison, self.comparer)
        trial = judged(shown.piece)
        result = self._answer(trial) if trial else NOT_RUN
        if trial and result.grade.is_failure:
            self.whole = self.whole._replace(row=self._enter(WHOLE, trial, result).row)
            if is_private:
                self.private.add(WHOLE)
        elif trial and result.is_right and shown.result.answered and not _is_vague(trial):
            self.is_split = False
            self.whole = Check(PASSED, why_not=f"it differs from its reference in {self.where}, as the oracle allows")
        else:
            self.whole = self.whole._replace(failure=smallest.comparison)


def _check_of(comparison: Comparison, sampled: str = "") -> Check:
    result, expected = replace(comparison.result, received=[]), comparison.expected
    by = " and ".join(filter(None, [sampled, expected and expected.reference])) if not comparison.why_not else ""
    has_failed = result.grade.is_failure or result.grade.is_rejection
    return Check(result, by, comparison.why_not, failure=comparison if has_failed else None)


def _cases_of(part: Part) -> Iterator[list[Cut]]:
    """Each cut is a case of its own, unless the model is large: then it is loaded once, and invoked with each."""
    if part.cuts and part.cuts[0].constant_bytes >= LARGE_BYTES:
        return iter([part.cuts])
    return ([cut] for cut in part.cuts)


def _is_vague(trial: Judged) -> bool:
    return bool(trial.verdict.bounds and all(map(is_too_wide, trial.verdict.bounds[0])))


def _trial(cuts: list[Cut]) -> Judged:
    """Raises ModelError if the oracle has no useful result for them."""
    case = cuts[0].case(*cuts[1:])
    if known := cuts[0].call_verdict:
        return Judged(case, judge_trusted(case, [known]))
    trial = Judged.of(case)
    if trial.verdict.status != "valid":
        raise ModelError("the shapes that the model declares between these operators do not fit together")
    if _is_vague(trial):
        raise ModelError("the errors that these operators may make add up to nearly any result")
    return trial
