"""A row: which case was run, its features, and its outcome. All that follows a run works on rows."""

from dataclasses import replace
from typing import Literal, NamedTuple

from ...editing.from_graph import drafts_of
from ...model import Case
from ...strategies.arithmetic.max_error import max_error_case
from ...strategies.draft import Draft
from ...strategies.lists import Selection, explored_case, fixed_case
from ...strategies.registry import RECIPES
from .assessment import Judged, Result, Trial, op_of, suite_of
from .coverage import as_bits
from .outcome import Grade, Outcome

CHAINS = "+"  # the group of every chain
BATCH = 500  # cases of one list that share a worker

_SUMMARIES = dict.fromkeys(Grade, "") | {
    Grade.WRONG: "its answer is wrong", Grade.OTHER_BITS: "its bits are not the reference's",
    Grade.REFUSED: "it refused a valid model", Grade.CRASHED: "it crashed or hung",
}  # fmt: skip


class CaseList(NamedTuple):
    """Numbered cases that can be made again. Hypothesis draws the "usual", "rare" and "max-error" ones."""

    op: str
    suite: str
    selection: Selection
    origin: Literal["fixed", "usual", "rare", "max-error", "sweep"] = "fixed"
    seed: int = 0  # in a sweep, the number of the box

    def case(self, number: int) -> Draft | None:
        """None where the list ends."""
        if self.origin == "fixed":
            return fixed_case(self.op, self.suite, number, self.selection)
        if self.origin == "max-error":
            return max_error_case(self.op, self.selection.scope(self.suite, self.op).dtypes, number)
        if self.origin == "sweep":
            return Draft(tuple(RECIPES[self.op].boxes[self.seed].calls(range(number, number + 1))))
        return explored_case(self.op, self.suite, number, self.selection, self.seed, rare=self.origin == "rare")


class Address(NamedTuple):
    cases: CaseList
    number: int
    draft: Draft | None = None  # of a failure that Hypothesis drew, since it would have to draw the cases before it too

    @property
    def name(self) -> str:
        """Such as `PAD/valid/137`. Only the fixed suite's cases have one."""
        return f"{self.cases.op}/{self.cases.suite}/{self.number}" if self.cases.origin == "fixed" else ""

    def load(self) -> Trial:
        draft = replace(self.draft) if self.draft else self.cases.case(self.number)  # a copy, for what it will cache
        assert draft is not None
        return draft


class Given(NamedTuple):
    """A stored case, or a part of a user's model."""

    name: str
    case: Case
    result: Result | None = None  # of a case that cannot be run again

    def load(self) -> Trial:
        return Judged.of(self.case)


def as_draft(trial: Trial) -> Draft | None:
    return trial if isinstance(trial, Draft) else next(drafts_of(trial.case, trial.verdict), None)


class Traits(NamedTuple):
    """What a trigger is matched against."""

    op: str  # for a chain, its operators joined by "+"
    suite: str
    features: int  # as bits. Of a case that is not valid, the rule that it breaks
    calls: tuple["Traits", ...] = ()  # of a chain

    @classmethod
    def of(cls, trial: Trial) -> "Traits":
        case, verdict = trial.case, trial.verdict
        op, suite = op_of(case.graph), suite_of(case, verdict)
        if suite == "invalid":
            return cls(op, suite, as_bits([verdict.rule]))
        calls: tuple[Traits, ...] = ()
        if "+" in op and (draft := as_draft(trial)):
            pairs = zip(draft.calls, draft.call_features, strict=True)
            calls = tuple(cls(call.op, "gradient" if draft.backward else "valid", as_bits(own)) for call, own in pairs)
        return cls(op, suite, as_bits(verdict.features), calls)

    @property
    def group(self) -> str:
        """Failures are explained in groups: one for each operator, and one for all chains."""
        return CHAINS if "+" in self.op else self.op


class Row(NamedTuple):
    source: Address | Given
    digest: str
    size: int  # of the model and its inputs, in bytes
    traits: Traits
    outcome: Outcome
    cases: int = 1  # in a sweep, one row stands for all cases with these traits and this outcome

    @property
    def grade(self) -> Grade:
        return self.outcome.grade

    @property
    def result(self) -> Result:
        """Without outputs, unless the case came with its result."""
        return (isinstance(self.source, Given) and self.source.result) or Result(self.outcome, _SUMMARIES[self.grade])

    @property
    def is_fixed(self) -> bool:
        return isinstance(self.source, Address) and self.source.cases.origin == "fixed"
