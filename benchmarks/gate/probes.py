"""The cases on which the benchmark compares releases, to choose and classify its pairs."""

from functools import cache
from typing import NamedTuple

import numpy as np

from opsieve.model import Case
from opsieve.oracle import Verdict, judge
from opsieve.strategies.suites import unit_drafts

from ..mutants.faults import MUTANTS
from .release import Release
from .symptoms import Symptom, observe

CASES = {"valid": 400, "invalid": 100, "chain": 100, "gradient": 100}  # for each operator
SEED, UNIT = 0, 100  # the unit lies beyond the default budget, so the searches draw other cases


class Probe(NamedTuple):
    case: Case
    verdict: Verdict

    @property
    def ops(self) -> list[str]:
        return [operator.name for operator in self.case.graph.operators]

    @property
    def suite(self) -> str:
        if self.verdict.status != "valid":
            return "invalid"
        return "gradient" if self.case.output_gradients is not None else "chain" if len(self.ops) > 1 else "valid"

    def symptom(self, release: Release) -> Symptom | None:
        with np.errstate(all="ignore"):  # faults overflow
            return observe(release.backend(), self.case, self.verdict)


@cache
def witness(name: str) -> Probe:
    return Probe(MUTANTS[name].witness, judge(MUTANTS[name].witness))


@cache
def drawn(suite: str, op: str, ops: tuple[str, ...]) -> list[Probe]:
    return [Probe(draft.case, draft.verdict) for draft in unit_drafts(suite, op, ops, SEED, UNIT, CASES[suite])]


def aimed_at(name: str) -> list[Probe]:
    """A mutant's witness, and then drawn cases of the same suite and operator."""
    known = witness(name)
    return [known, *drawn(known.suite, known.ops[-1], MUTANTS[name].ops)]


def of_every_suite(ops: tuple[str, ...]) -> list[Probe]:
    return [probe for suite in CASES for op in ops for probe in drawn(suite, op, ops)]
