"""Entries: the limits and findings of a profile, and which failures each may explain."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...oracle.forms import UNSTORED_SHAPES
from ..execute.coverage import as_bits
from ..execute.outcome import Grade, grade_of
from ..execute.rows import CHAINS, Traits
from ..results import Finding
from .trigger import REFUSED_ALONE, UNREPEATABLE, Trigger

ANY = "ANY"  # among a chain's operators: whichever


@dataclass(frozen=True, eq=False)
class Entry:
    """A limit or a finding, for one operator and trigger."""

    op: str  # for a chain, the operators that it needs, joined by "+"
    suite: str
    trigger: Trigger
    kinds: tuple[str, ...] = ()  # none: any
    limit: bool = False  # the refusals that it explains count as unsupported
    any_symptom: bool = False  # it corrupts memory, so it may fail in any way
    intermittent: bool = False
    note: str = ""
    seen: tuple[str, ...] = ()  # the versions that it was seen in
    backends: tuple[str, ...] = ()  # none: every backend
    case: Path | None = None
    pins: Path | None = None
    table: int = 0  # its place in its file. The entries of one table are one cause
    is_own: bool = False  # it is in the user's profile
    is_new: bool = False  # it is a finding of this run

    @classmethod
    def of(cls, finding: Finding) -> "Entry":
        op, trigger = finding.needs or finding.op, Trigger.parse(finding.trigger)
        kinds = finding.kinds or (finding.kind,)
        return cls(op, finding.suite, trigger, kinds, finding.limit, finding.any_symptom, finding.intermittent)

    def applies_to(self, backend: str) -> bool:
        return not self.backends or any(printable(backend) in (name, name.lower()) for name in self.backends)

    @cached_property
    def operators(self) -> frozenset[str]:
        return frozenset(self.op.split("+")) - {ANY}

    @property
    def group(self) -> str:
        return CHAINS if "+" in self.op else self.op

    @cached_property
    def grades(self) -> frozenset[Grade]:
        if self.limit:
            return frozenset({Grade.REFUSED})
        return frozenset(map(grade_of, self.kinds) if self.kinds else (grade for grade in Grade if grade.is_failure))

    @property
    def is_unsteady(self) -> bool:
        """Whether its cases may pass in one run and fail in the next."""
        return self.any_symptom or self.intermittent

    @property
    def may_corrupt(self) -> bool:
        """Whether its cases may have undefined behaviour, as after a stray access or a missing check."""
        overruns = Grade.WRONG in self.grades and not self.trigger.certain.isdisjoint(UNSTORED_SHAPES)
        return self.is_unsteady or overruns or Grade.CRASHED in self.grades or self.suite == "invalid"

    def is_on(self, op: str) -> bool:
        if "+" not in self.op:
            return op == self.op
        return "+" in op and self.operators.issubset(op.split("+"))

    def is_carried_by(self, traits: Traits) -> bool:
        """Whether the case as a whole has the trigger. A gradient case also runs the graph forwards."""
        in_suite = traits.suite == self.suite or (traits.suite == "gradient" and self.suite != "invalid")
        return in_suite and self.trigger.matches(traits.features) and self.is_on(traits.op)

    def explains(self, traits: Traits, grade: Grade) -> bool:
        """Whether a failure has this entry's operator, symptom and trigger."""
        has_symptom = grade in self.grades or (self.any_symptom and grade.is_failure)
        if self.is_carried_by(traits):
            return has_symptom
        # A wrong answer can do anything to the operators that read it.
        spreads = grade.is_failure and not self.grades.isdisjoint({Grade.WRONG, Grade.CRASHED})
        return (has_symptom or spreads) and any(map(self.is_carried_by, traits.calls))

    def covers(self, other: "Entry") -> bool:
        """Whether it explains every failure that the other does."""
        has_symptoms = other.grades <= self.grades or self.any_symptom
        return (
            self.suite == other.suite and self.is_on(other.op) and self.trigger.covers(other.trigger) and has_symptoms
        )


class Entries:
    """Those of one backend, indexed by operator."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self._groups: dict[str, list[Entry]] = {}
        for entry in entries:
            self.add(entry)

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entries in self._groups.values() for entry in entries)

    def add(self, entry: Entry) -> None:
        self._groups.setdefault(entry.group, []).append(entry)

    def _near(self, traits: Traits) -> Iterator[Entry]:
        for group in dict.fromkeys([traits.group, *(call.op for call in traits.calls)]):
            yield from self._groups.get(group, ())

    def carried_by(self, traits: Traits) -> list[Entry]:
        """By the case, or by one of its calls."""
        return [entry for entry in self._near(traits) if any(map(entry.is_carried_by, (traits, *traits.calls)))]

    def is_refused_alone(self, chain: Traits) -> bool:
        """Whether one of its calls would be refused in a model of its own."""
        refusals = (entry for call in chain.calls for entry in self.carried_by(call))
        return any(entry.grades == {Grade.REFUSED} for entry in refusals)

    def observed(self, traits: Traits) -> Traits:
        """Adds `chain.refused-alone`, which depends on the entries and not only on the case."""
        return with_feature(traits, REFUSED_ALONE) if self.is_refused_alone(traits) else traits

    def explaining(self, traits: Traits, grade: Grade) -> list[Entry]:
        """Limits first, and then the longest triggers."""
        traits = self.observed(traits)
        found = (entry for entry in self._near(traits) if entry.explains(traits, grade))
        return sorted(found, key=lambda entry: (not entry.limit, -len(entry.trigger.terms)))

    def unrepeatable(self, traits: Traits, grade: Grade) -> list[Entry]:
        """Those that explain a failure which does not show when its case runs alone."""
        marked = with_feature(traits, UNREPEATABLE)._replace(suite="chain" if "+" in traits.op else "valid")
        return [entry for entry in self.explaining(marked, grade) if entry.trigger == UNREPEATABLE]


def with_feature(traits: Traits, trigger: Trigger) -> Traits:
    return traits._replace(features=traits.features | as_bits(trigger.terms))


def printable(text: str) -> str:
    """The text as a profile holds it: what cannot be printed, and so may not be valid in TOML, is spelled out."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
