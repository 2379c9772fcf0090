"""The causes that are in hand for one backend, from its profile and from the run, and what was put down to each."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeAlias

from ...model import Case
from ...strategies.draft import Draft
from ..judging import Result
from ..results import Kind
from .trigger import Trigger

# "limit": the backend says it does not support these cases. "refusal": it turns them down with an error, for
# something that a limit may name. "fault": anything else. One bug may show as several kinds, as a wrong shape does
# when a later check refuses it, so a fault explains any failure that needs its trigger.
Nature: TypeAlias = Literal["limit", "refusal", "fault"]

CHAIN = "CHAIN"  # the operator of a cause that needs several
UNREPEATABLE = Trigger(("invoke.unrepeatable",))


def op_of(draft: Draft) -> str:
    return CHAIN if len(draft.calls) > 1 else draft.calls[0].op


def nature_of(result: Result) -> Nature:
    return "limit" if result.outcome == "unsupported" else "refusal" if result.outcome == "refused" else "fault"


@dataclass(frozen=True)
class Cause:
    op: str
    suite: str
    trigger: Trigger
    nature: Nature
    deadly: bool = field(default=False, compare=False)  # first seen as a crash or a hang
    entry: int | None = None  # the place in the profile of the entry that it stands for

    def __post_init__(self) -> None:
        # An index type that is refused only at some ranks is not checked at all, but misread.
        misread = len(self.trigger.terms) > 1 and any(term.startswith("index.") for term in self.trigger.terms)
        if self.nature == "refusal" and (misread or not self.trigger.is_limit):
            object.__setattr__(self, "nature", "fault")

    def explains(self, result: Result) -> bool:
        if result.outcome == "unsupported" or self.nature == "limit":
            # Only a profile can make a refusal a limit.
            return self.nature == "limit" and (
                result.outcome == "unsupported" or (result.outcome == "refused" and self.entry is not None)
            )
        if self.nature == "refusal" or self.trigger.terms:
            return self.nature == "fault" or result.outcome == "refused"
        # With no trigger to take away, the symptom is all there is to go by.
        return result.outcome != "refused" and self.deadly == (result.outcome in ("crash", "hang"))

    def absorbs(self, other: "Cause") -> bool:
        """Whether a cause found later is this one again."""
        if (self.op, self.suite) != (other.op, other.suite):
            return False
        mine, theirs = self.trigger, other.trigger
        if self.nature != other.nature:
            excused = bool(mine.terms) if self.nature == "fault" else self.nature == "limit" and self.entry is not None
            return excused and other.nature == "refusal" and mine.covers(theirs)
        if not mine.terms and self.nature != "fault":
            return True  # it turns down even the plainest case, at every rank and dtype
        if not mine.terms:
            return self.deadly == other.deadly and not theirs.core and not theirs.dtypes
        if mine.covers(theirs):
            return True
        # A failure that needs less than a profile's entry says is news.
        return mine.is_akin(theirs) and not (self.entry is not None and theirs.covers(mine))


class Example(NamedTuple):
    case: Case
    result: Result
    oddities: int = 99  # how many telling features it has, where they were counted

    @property
    def rank(self) -> tuple[bool, bool, int, int]:
        """The best example shows the worst symptom in the plainest and smallest model."""
        size = len(self.case.model()) + sum(array.nbytes for feed in self.case.feeds for array in feed)
        kind = self.result.outcome
        return kind == "refused", kind == "accepted-invalid", self.oddities, size


@dataclass(eq=False)
class Sighting:
    cause: Cause
    hits: int = 0
    kinds: set[Kind] = field(default_factory=set)
    example: Example | None = None
    clears: int = 0  # cases that carried the trigger and passed
    slow: int = 0  # of this unit's hits, those that ran out of time
    names: list[str] = field(default_factory=list)  # of the stored cases, or the parts of a model, that hit it

    def offer(self, example: Example | None) -> None:
        if example and (self.example is None or example.rank < self.example.rank):
            self.example = example

    def take(self, other: "Sighting") -> None:
        self.hits += other.hits
        self.clears += other.clears
        self.kinds |= other.kinds
        self.names += other.names
        self.offer(other.example)


class Ledger:
    def __init__(self, causes: Iterable[Cause] = ()) -> None:
        self._by_op: dict[str, list[Sighting]] = {}
        for cause in causes:
            self._by_op.setdefault(cause.op, []).append(Sighting(cause))

    @property
    def sightings(self) -> list[Sighting]:
        return [sighting for sightings in self._by_op.values() for sighting in sightings]

    def carried_by(self, draft: Draft) -> list[Sighting]:
        """The causes whose triggers a valid draft carries, in itself or in one of its calls."""
        suites = ("valid", "chain", "gradient") if draft.backward else ("valid", "chain")
        places = [(call.op, features) for call, features in zip(draft.calls, draft.call_features, strict=True)]
        if len(draft.calls) > 1:
            places.append((CHAIN, draft.features))
        return [
            sighting
            for op, features in places
            for sighting in self._by_op.get(op, ())
            if sighting.cause.suite in suites and sighting.cause.trigger.matches(features)
        ]

    def spoiling(self, draft: Draft) -> Sighting | None:
        """A bug of valid cases whose trigger an invalid draft carries too."""
        faults = (each for each in self.carried_by(draft) if each.cause.nature == "fault")
        return next((each for each in faults if each.cause.trigger.terms), None)

    def find(self, cause: Cause) -> Sighting | None:
        """The sighting of the cause, or of one that absorbs it; the profile's go first."""
        held = self._by_op.get(cause.op, [])
        if cause.entry is not None:
            return next((each for each in held if each.cause.entry == cause.entry), None)
        return next((each for each in held if each.cause.absorbs(cause)), None)

    def add(self, sighting: Sighting) -> Sighting:
        """Enter a sighting, as part of another where they are one bug."""
        held = self._by_op.setdefault(sighting.cause.op, [])
        home = self.find(sighting.cause)
        if home is None:
            held.append(home := Sighting(sighting.cause))
        self.join(home, sighting)
        return home

    def join(self, home: Sighting, other: Sighting) -> None:
        """Make one of two sightings, and of any more that the wider trigger then absorbs."""
        held = self._by_op[home.cause.op]
        if other in held:
            held.remove(other)
        home.take(other)
        if home.cause.entry is None:
            home.cause = replace(home.cause, trigger=home.cause.trigger.joined(other.cause.trigger))
            unknown = (each for each in held if each is not home and each.cause.entry is None)
            if absorbed := next((each for each in unknown if home.cause.absorbs(each.cause)), None):
                self.join(home, absorbed)
