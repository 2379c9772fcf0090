"""Joining causes that only the numbers show to be one.

A kernel that misreads int64 permutations fails on those that move the last axis, and on those that keep it. No
edit shows that neither matters, since every case has one of the two. That most int64 cases fail does.
"""

from itertools import combinations
from typing import NamedTuple

from .ledger import Cause, Ledger, Sighting

# How many of the cases that carry the joint trigger must fail, and what share of them.
_ENOUGH = 5, 0.6
_ENOUGH_UNTOLD = 12, 0.9  # where the two triggers have only circumstances in common, or nothing


class Sample(NamedTuple):
    op: str
    features: frozenset[str]
    blamed: list[Cause]  # empty if it passed


def join_prevalent(ledger: Ledger, samples: list[Sample]) -> None:
    while pair := next((pair for pair in combinations(ledger.sightings, 2) if _are_one(*pair, samples)), None):
        ledger.join(*pair)


def _are_one(first: Sighting, second: Sighting, samples: list[Sample]) -> bool:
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

    carriers = [sample.blamed for sample in samples if sample.op == a.op and joint.matches(sample.features)]
    failed, passed = sum(any(map(counts, blamed)) for blamed in carriers), carriers.count([])
    count, share = _ENOUGH if telling else _ENOUGH_UNTOLD
    return failed >= max(count, (failed + passed) * share)
