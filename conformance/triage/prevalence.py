"""Joining causes that only the numbers show to be one.

A kernel that misreads int64 permutations fails on those that move the last axis, and on those that keep it. No
edit shows that neither matters, since every case has one of the two. That most int64 cases fail does.
"""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

from ..judging import Result
from .ledger import Cause, Ledger, Sighting

_SHARE = 0.6  # of the drawn cases that carry the joint trigger, at least this many must fail
_FAILURES = 5
_FAILURES_UNTOLD = 12  # where the two triggers have only circumstances in common, or nothing


class Sample(NamedTuple):
    op: str
    features: frozenset[str]
    blamed: list[Cause]  # empty if it passed


class Evidence:
    """The cases that a unit has seen."""

    def __init__(self) -> None:
        self.samples: list[Sample] = []  # as they were drawn, so that shares mean something
        # By operator, the features of all cases, rewritten ones too, that gave an answer, and that gave the right one.
        self.ran: dict[str, set[frozenset[str]]] = defaultdict(set)
        self.passed: dict[str, set[frozenset[str]]] = defaultdict(set)

    def add(self, op: str, features: frozenset[str], result: Result) -> None:
        if result.outcome == "passed":
            self.passed[op].add(features)
        if result.outcome == "passed" or result.outcome.startswith("wrong"):
            self.ran[op].add(features)


def join_prevalent(ledger: Ledger, evidence: Evidence) -> None:
    while pair := next((pair for pair in combinations(ledger.sightings, 2) if _are_one(*pair, evidence)), None):
        ledger.join(*pair)


def _are_one(first: Sighting, second: Sighting, evidence: Evidence) -> bool:
    a, b = first.cause, second.cause
    if a.entry is not None or b.entry is not None or (a.op, a.suite, a.nature) != (b.op, b.suite, b.nature):
        return False
    if a.suite == "invalid" or not first.hits + second.hits or not a.trigger.shares_dtype(b.trigger):
        return False
    joint = a.trigger.joined(b.trigger)
    telling = joint.core or joint.dtypes
    if not telling and a.deadly != b.deadly:
        return False

    def counts(cause: Cause) -> bool:
        alike = cause.nature == a.nature or (a.nature, cause.nature) == ("fault", "refusal")
        return alike and cause.entry is None and (not joint.terms or joint.covers(cause.trigger))

    # One case that runs disproves a limit; and one that passes, other than by being empty, that all is broken.
    runs = evidence.ran[a.op] if a.nature != "fault" else [] if telling else evidence.passed[a.op]
    if any(joint.matches(features) and (a.nature != "fault" or "output.empty" not in features) for features in runs):
        return False
    carriers = [sample.blamed for sample in evidence.samples if sample.op == a.op and joint.matches(sample.features)]
    failed, passed = sum(any(map(counts, blamed)) for blamed in carriers), carriers.count([])
    return failed >= max(_FAILURES if telling else _FAILURES_UNTOLD, (failed + passed) * _SHARE)
