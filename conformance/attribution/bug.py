"""A bug, and the rule that says whether a failure is that bug's."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from ...model import Case
from ...oracle import Verdict
from ...strategies.draft import Draft
from ..judging import Result, op_of, suite_of
from ..results import Finding, Kind
from .symptoms import ANY_SYMPTOM, TURNED_DOWN, Symptom, message_lines, symptom_of, symptoms_of
from .trigger import Trigger

ANY = "ANY"  # among a chain's operators: whichever
CHAINS = "+"  # the group of every chain


def group_of(op: str) -> str:
    """Bugs are kept and mapped in groups: one for each operator, and one for all chains."""
    return CHAINS if "+" in op else op


class Site(NamedTuple):
    """Where a bug may show: a whole case, or one call of a chain."""

    op: str  # for a chain, its operators joined by "+"
    suite: str
    features: frozenset[str]  # in the invalid suite, the rule that is broken
    case: Case

    @classmethod
    def of(cls, case: Case, verdict: Verdict) -> "Site":
        features = verdict.features if verdict.status == "valid" else frozenset({verdict.rule})
        return cls(op_of(case.graph), suite_of(case, verdict), features, case)

    @classmethod
    def of_draft(cls, draft: Draft) -> "Site":
        """The same, without working out the expected values."""
        if draft.calls[0].declared is not None:
            return cls.of(draft.case, draft.verdict)
        suite = "gradient" if draft.backward else "chain" if len(draft.calls) > 1 else "valid"
        return cls("+".join(call.op for call in draft.calls), suite, draft.features, draft.case)

    @classmethod
    def of_calls(cls, draft: Draft) -> list["Site"]:
        suite, pairs = "gradient" if draft.backward else "valid", zip(draft.calls, draft.call_features, strict=True)
        return [cls(call.op, suite, features, draft.case) for call, features in pairs]


class Example(NamedTuple):
    case: Case
    result: Result
    telling: int = 99  # how many telling features it has, where they were counted

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """The best example shows the worst symptom in the plainest and smallest model."""
        kind = self.result.outcome
        return kind == "refused", kind == "accepted-invalid", self.telling, size_of(self.case)


def size_of(case: Case) -> int:
    return len(case.model()) + sum(array.nbytes for feed in case.feeds for array in feed)


Refusal: TypeAlias = frozenset[str] | None  # the lines with which a pinned case was refused; None if it passed


class Pin(NamedTuple):
    """A case that carries a bug's trigger, and has passed or only been refused."""

    case: Case
    refusal: Refusal = None


def is_as_pinned(result: Result, refusal: Refusal) -> bool:
    if result.outcome == "refused":
        return refusal is not None and message_lines(result.message) <= refusal
    return not result.kind


@dataclass(eq=False)
class Bug:
    """An entry of a profile, or something that this run has found."""

    op: str  # for a chain, the operators that it needs, joined by "+"
    suite: str
    trigger: Trigger
    symptoms: frozenset[Symptom]
    messages: frozenset[str] = frozenset()  # the lines of its refusals; for an entry, none stands for any
    limit: bool = False  # what it explains counts as unsupported
    entry: int | None = None  # its place in the profile
    alive: bool = True  # False once an entry's stored case is seen to pass
    stored: bytes = b""  # the digest of an entry's stored case
    # An entry's pins, by digest. They are without their cases, because every task is sent the entries.
    pinned: dict[bytes, Refusal] = field(default_factory=dict)
    pins: dict[bytes, Pin] = field(default_factory=dict)  # those chosen for a new bug, by digest
    mapped: bool = False
    loose: bool = False  # most cases that were aimed at the trigger passed, so no features describe the bug
    displaces: str = ""  # the trigger of the entry whose stored or pinned cases show it

    # The evidence.
    example: Example | None = None
    kinds: set[Kind] = field(default_factory=set)
    hits: int = 0  # failing cases that were put down to it
    passes: int = 0  # cases that carried the trigger and passed
    signals: int = 0  # failures in which a signal killed the backend
    hangs: int = 0
    names: list[str] = field(default_factory=list)  # of the stored cases, or the parts of a model, that hit it

    @classmethod
    def shown_by(cls, site: Site, trigger: Trigger, example: Example) -> "Bug":
        result = example.result
        bug = cls(site.op, site.suite, trigger, symptoms_of([result.outcome]), limit=result.outcome == "unsupported")
        bug.observe(example)
        return bug

    @classmethod
    def of_finding(cls, finding: Finding) -> "Bug":
        kinds = {finding.kind, *finding.kinds}
        return cls(
            finding.needs or finding.op,
            finding.suite,
            Trigger(tuple(sorted("|".join(sorted(term.split("|"))) for term in finding.trigger))),
            ANY_SYMPTOM if finding.any_symptom else symptoms_of(kinds),
            frozenset(finding.messages),
            displaces=finding.displaces,
            kinds=kinds,
            hits=finding.hits,
            passes=finding.passes,
        )

    @property
    def known(self) -> bool:
        return self.entry is not None

    @property
    def is_chain(self) -> bool:
        return "+" in self.op

    @property
    def operators(self) -> frozenset[str]:
        return frozenset(self.op.split("+")) - {ANY}

    @property
    def only_turns_down(self) -> bool:
        return self.symptoms <= TURNED_DOWN

    @property
    def may_be_limit(self) -> bool:
        """Whether it only turns down what a runtime may fairly leave out, and all of that."""
        return self.only_turns_down and self.trigger.is_limit and not self.passes

    def is_on(self, op: str) -> bool:
        return self.operators.issubset(op.split("+")) and "+" in op if self.is_chain else op == self.op

    def is_carried_by(self, site: Site) -> bool:
        # Back-propagation runs the graph forwards first.
        in_suite = site.suite == self.suite or (site.suite == "gradient" and self.suite != "invalid")
        return self.alive and in_suite and self.trigger.matches(site.features) and self.is_on(site.op)

    def explains(self, site: Site, result: Result) -> bool:
        """Whether a failure may be this bug's.

        Where the backend can be asked, one experiment must bear that out: the case passes with the trigger rewritten
        away, or else it still carries the trigger when it is shrunk.
        """
        symptom = symptom_of(result.outcome)
        # Which models a missing check kills changes with as little as the environment's size. So only the stored case
        # can show that it has got worse.
        if result.by_signal and self.suite == "invalid" and self.stored and self.stored != site.case.digest():
            return self.is_carried_by(site)
        return (
            self.is_carried_by(site)
            and (site.suite == self.suite or self.only_turns_down)
            and symptom in self.symptoms
            and (symptom != "refusal" or self._has_said(message_lines(result.message)))
            and not self.has_broken_pin(site.case, result)
        )

    def has_broken_pin(self, case: Case, result: Result) -> bool:
        is_pinned = bool(self.pinned) and case.digest() in self.pinned
        return is_pinned and not is_as_pinned(result, self.pinned[case.digest()])

    def covers(self, other: "Bug") -> bool:
        """`explains`, for every failure of another bug."""
        return (
            self.spans(other)
            and other.symptoms <= self.symptoms
            and self._has_said(other.messages)
            and other.displaces in ("", self.displaces)
        )

    def spans(self, other: "Bug") -> bool:
        """Whether every case that carries the other bug's trigger carries this one's."""
        return self.alive and self.suite == other.suite and self.is_on(other.op) and self.trigger.covers(other.trigger)

    def _has_said(self, lines: frozenset[str]) -> bool:
        """A bug of this run is still collecting its messages."""
        return not self.known or not self.messages or lines <= self.messages

    def observe(self, example: Example) -> None:
        """Take note of a failure that is put down to this bug."""
        result = example.result
        self.count_cost(result)
        if result.kind and not self.limit:
            self.kinds.add(result.kind)
            self._offer(example)
            if result.kind == "refused" and not self.known:
                self.messages |= message_lines(result.message)

    def count_cost(self, result: Result) -> None:
        self.signals += result.by_signal
        self.hangs += result.kind == "hang"

    def take(self, other: "Bug") -> None:
        """Add the evidence of what has turned out to be the same bug."""
        self.hits += other.hits
        self.passes += other.passes
        self.signals += other.signals
        self.hangs += other.hangs
        self.kinds |= other.kinds
        self.names += other.names
        if not self.known:
            self.symptoms |= other.symptoms
            self.messages |= other.messages
        if other.example:
            self._offer(other.example)

    def _offer(self, example: Example) -> None:
        if self.example is None or example.rank < self.example.rank:
            self.example = example

    def blank(self) -> "Bug":
        """A copy in which a job collects evidence of its own."""
        return replace(self, example=None, kinds=set(), hits=0, passes=0, signals=0, hangs=0, names=[])
