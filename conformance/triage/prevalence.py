"""Joining causes that only the numbers show to be one.

A kernel that misreads int64 permutations fails on those that move the last axis, and on those that keep it. No
edit shows that neither matters, since every case has one of the two. That most int64 cases fail does.
"""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from ..judging import Result
from .ledger import Cause, Ledger, Nature, Sighting

_SHARE = 0.6  # of the drawn cases that carry the joint trigger, at least this many must fail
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
    causes = [sighting.cause for sighting in ledger.sightings]
    for first, second in combinations(ledger.sightings, 2):
        if _are_one(first, second, causes, evidence):
            ledger.join(first, second)
            return join_prevalent(ledger, evidence)
    return None


def _are_one(first: Sighting, second: Sighting, causes: list[Cause], evidence: Evidence) -> bool:
    a, b = first.cause, second.cause
    if a.entry is not None or b.entry is not None or (a.op, a.suite, a.nature) != (b.op, b.suite, b.nature):
        return False
    if a.suite == "invalid" or not first.hits + second.hits or not a.trigger.shares_dtype(b.trigger):
        return False
    joint = a.trigger.joined(b.trigger)
    telling = joint.core or joint.dtypes
    if not telling and a.deadly != b.deadly:
        return False

    # One case that runs disproves a limit; and one that passes, other than by being empty, that all is broken.
    runs = evidence.ran[a.op] if a.nature != "fault" else [] if telling else evidence.passed[a.op]
    if any(joint.matches(features) and (a.nature != "fault" or "output.empty" not in features) for features in runs):
        return False
    alike = [
        cause.trigger
        for cause in causes
        if (cause.op, cause.suite, cause.entry) == (a.op, a.suite, None)
        and cause.nature == a.nature
        and (not joint.terms or joint.covers(cause.trigger))
    ]
    carriers = [sample for sample in evidence.samples if sample.op == a.op and joint.matches(sample.features)]
    carriers = [sample for sample in carriers if sample.nature in (None, a.nature)]
    passed = sum(sample.nature is None for sample in carriers)
    failed = sum(
        sample.nature is not None and any(each.matches(sample.features) for each in alike) for sample in carriers
    )
    return failed >= max(_FAILURES if telling else _FAILURES_UNTOLD, (failed + passed) * _SHARE)
