"""Joining causes that only the numbers show to be one.

A kernel that misreads int64 permutations fails on those that move the last axis, and on those that keep it. No
edit shows that neither matters, since every case has one of the two. That most int64 cases fail does.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ..judging import Result
from .ledger import Cause, Ledger, Nature
from .trigger import Trigger

_SHARE = 0.6  # of the drawn cases that carry the joint trigger, at least this many must fail
_SHARE_OF_LARGE = 0.3  # if it names a large parameter: cut to a narrow type, many still clamp to the right bound
_SHARE_OF_FRINGE = 0.3
_FAILURES = 5
_FAILURES_UNTOLD = 12  # where the two triggers have only circumstances in common, or nothing


class Sample(NamedTuple):
    op: str
    features: frozenset[str]
    nature: Nature | None  # None if it passed


class Evidence:
    """The cases that a unit has seen."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []  # drawn ones and their stand-ins, so that shares mean something
        # By operator, the features of all cases, rewritten ones too, that gave an answer, and that gave the right one.
        self.ran: dict[str, set[frozenset[str]]] = defaultdict(set)
        self.passed: dict[str, set[frozenset[str]]] = defaultdict(set)

    def add(self, op: str, features: frozenset[str], result: Result) -> None:
        if result.outcome == "passed":
            self.passed[op].add(features)
        if result.outcome == "passed" or result.outcome.startswith("wrong"):
            self.ran[op].add(features)


def join_prevalent(ledger: Ledger, evidence: Evidence) -> None:
    _join_total_refusals(ledger, evidence)
    _join_pairs(ledger, evidence)
    _join_fringes(ledger, evidence)


def _join_total_refusals(ledger: Ledger, evidence: Evidence) -> None:
    """Where no case has run, however plain it was made, the operator is missing."""
    for op, count in Counter(sample.op for sample in evidence.samples).items():
        held = [each for each in ledger.sightings if each.cause.op == op and each.cause.entry is None]
        refusals = [each for each in held if each.kinds == {"refused"} and each.cause.suite == "valid"]
        if refusals and count >= _FAILURES_UNTOLD and not evidence.ran[op]:
            home, *others = refusals
            home.cause = replace(home.cause, trigger=Trigger(()), nature="refusal")
            for other in others:
                if other in ledger.sightings:
                    ledger.join(home, other)


def _join_pairs(ledger: Ledger, evidence: Evidence) -> None:
    causes = [sighting.cause for sighting in ledger.sightings]
    new = [each for each in ledger.sightings if each.cause.entry is None and each.cause.suite != "invalid"]
    # A fault comes first, and so takes in the refusals that are only another symptom of it.
    for first, second in combinations(sorted(new, key=lambda each: each.cause.nature != "fault"), 2):
        if first.hits + second.hits and _are_one(first.cause, second.cause, causes, evidence):
            ledger.join(first, second)
            return _join_pairs(ledger, evidence)
    return None


def _join_fringes(ledger: Ledger, evidence: Evidence) -> None:
    """A failure that needs less than a known one is news, unless only circumstances differ and it is rare without them.

    How far a write strays before it does harm is a matter of luck, which a trigger cannot state.
    """
    for new in [each for each in ledger.sightings if each.cause.entry is None]:
        cause = new.cause
        for known in ledger.sightings:
            kin = (known.cause.op, known.cause.suite, known.cause.nature) == (cause.op, cause.suite, cause.nature)
            if kin and known.cause.entry is not None and known.cause.trigger.is_akin(cause.trigger):
                beyond = [
                    sample.nature is not None
                    for sample in evidence.samples
                    if sample.op == cause.op
                    and cause.trigger.matches(sample.features)
                    and not known.cause.trigger.matches(sample.features)
                ]
                if sum(beyond) < len(beyond) * _SHARE_OF_FRINGE:
                    ledger.join(known, new)
                    break


def _are_one(a: Cause, b: Cause, causes: list[Cause], evidence: Evidence) -> bool:
    if (a.op, a.suite) != (b.op, b.suite) or not a.trigger.shares_dtype(b.trigger):
        return False
    joint, natures = a.trigger.joined(b.trigger), {a.nature, b.nature}
    large = "params.above-127" in joint.certain
    if len(natures) > 1 and ("limit" in natures or not joint.core):
        return False
    if not joint.core and not large and _is_disproved(a, b, joint, evidence):
        return False
    if joint.core and "fault" in natures:
        natures.add("refusal")
    alike = [
        cause.trigger
        for cause in causes
        if (cause.op, cause.suite, cause.entry) == (a.op, a.suite, None)
        and cause.nature in natures
        and (not joint.terms or joint.covers(cause.trigger))
    ]
    carriers = [sample for sample in evidence.samples if sample.op == a.op and joint.matches(sample.features)]
    passed = sum(sample.nature is None for sample in carriers)
    failed = sum(s.nature in natures and any(each.matches(s.features) for each in alike) for s in carriers)
    least = _FAILURES if joint.core or joint.dtypes or large else _FAILURES_UNTOLD
    return failed >= max(least, (failed + passed) * (_SHARE_OF_LARGE if large else _SHARE))


def _is_disproved(a: Cause, b: Cause, joint: Trigger, evidence: Evidence) -> bool:
    """A trigger with no telling feature is a sweeping claim, so one case to the contrary is enough."""
    if a.nature != "fault":
        return any(map(joint.matches, evidence.ran[a.op]))
    passes = (features for features in evidence.passed[a.op] if "output.empty" not in features)
    return not joint.dtypes and (a.deadly != b.deadly or any(map(joint.matches, passes)))
