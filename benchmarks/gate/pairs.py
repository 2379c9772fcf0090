"""Which faults are paired: a seeded rule, with experiments that never run the gate."""

from collections.abc import Iterator
from random import Random
from typing import Literal, NamedTuple, TypeAlias

from opsieve.oracle.registry import MOVEMENT

from ..mutants.registry import MUTANTS
from .probes import aimed_at, witness
from .release import Release
from .worsening import OF_REFUSALS, OF_WRONG_ANSWERS

Change: TypeAlias = Literal["add", "swap", "worsen"]
Exclusion: TypeAlias = Literal["masked", "unobservable"]

SEED = "gate"
FIRSTS = {"operator": 46, "chain": 4, "gradient": 4, "state": 4, "validation": 4}  # by family
ADDS, SWAPS = 2, 1  # the most for one first fault

# Symptoms are judged bit for bit, which suits only the operators that move data.
CANDIDATES = [name for name, each in MUTANTS.items() if {*each.ops} <= {*MOVEMENT}]


class Pair(NamedTuple):
    first: str
    change: Change
    second: str  # the first again, if that worsens
    later: Release
    overlapping: bool  # both faults are in one operator, and some case fails under each alone

    def __str__(self) -> str:
        return f"{self.first}, {self.change} {f'to {self.later.worsening}' if self.later.worsening else self.second}"


class Pairing(NamedTuple):
    """The pairs of one first fault."""

    pairs: list[Pair]
    left_out: list[Exclusion]  # why, for each addition that was tried and left out


def family(name: str) -> str:
    """The kind of a mutant's witness. "operator" is a valid model of one operator, invoked once."""
    known = witness(name)
    if len(known.case.feeds) > 1:
        return "state"
    return {"valid": "operator", "invalid": "validation"}.get(known.suite, known.suite)


def first_faults() -> list[str]:
    names = [name for name in _shuffled("first") if _partners(name)]
    return [name for kind, count in FIRSTS.items() for name in [n for n in names if family(n) == kind][:count]]


def pair_up(first: str) -> Pairing:
    """A fault of the "operator" family is paired only with those that overlap it."""
    failing = [probe for probe in aimed_at(first) if probe.symptom(Release((first,)))]
    adds: list[Pair] = []
    swaps: list[Pair] = []
    left_out: list[Exclusion] = []
    for second in _partners(first):
        if len(adds) == ADDS:
            break
        overlapping = len(MUTANTS[first].ops) == 1 and (
            witness(second).symptom(Release((first,))) is not None
            or any(probe.symptom(Release((second,))) for probe in failing)
        )
        if family(first) == "operator" and not overlapping:
            continue
        if len(swaps) < SWAPS:
            swaps.append(Pair(first, "swap", second, Release((second,)), overlapping))
        if reason := exclusion(first, second):
            left_out.append(reason)
        else:
            adds.append(Pair(first, "add", second, Release((first, second)), overlapping))
    return Pairing([*adds, *swaps, *_worsenings(first)], left_out)


def exclusion(first: str, second: str) -> Exclusion | None:
    """Why adding the second fault to the first would be no test of a gate."""
    both = Release((first, second))
    if not (witness(first).symptom(both) and witness(second).symptom(both)):
        return "masked"  # one replaces the other's code
    for probe in aimed_at(second):
        alone = probe.symptom(Release((second,)))
        if alone and alone == probe.symptom(both) != probe.symptom(Release((first,))):
            return None
    return "unobservable"  # wherever the second fails, the first already decides the symptom


def _worsenings(first: str) -> Iterator[Pair]:
    symptom = witness(first).symptom(Release((first,)))
    assert symptom is not None
    choices = {"refusal": OF_REFUSALS, "wrong answer": [Random(f"{SEED} {first}").choice(OF_WRONG_ANSWERS)]}
    for worsening in choices.get(symptom.kind, ()):
        yield Pair(first, "worsen", first, Release((first,), worsening), len(MUTANTS[first].ops) == 1)


def _partners(first: str) -> list[str]:
    """The mutants that need no other operators, so that one accepted run serves all. Its own family comes first."""
    kind, ops = family(first), set(MUTANTS[first].ops)
    names = [name for name in _shuffled(first) if name != first and ops.issuperset(MUTANTS[name].ops)]
    names = [name for name in names if (family(name) == "operator") == (kind == "operator")]
    return sorted(names, key=lambda name: family(name) != kind)


def _shuffled(purpose: str) -> list[str]:
    """Each name draws its own place, so that a new mutant leaves the others in their order."""
    return sorted(CANDIDATES, key=lambda name: Random(f"{SEED} {purpose} {name}").random())
