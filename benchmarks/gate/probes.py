"""The cases on which the benchmark compares releases by itself: those of the fixed suite, and the witnesses."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from opsieve.conformance.execute.rows import CaseList
from opsieve.conformance.gate.baseline import Baseline
from opsieve.conformance.isolation import BackendInfo
from opsieve.conformance.runs.plan import Plan
from opsieve.conformance.settings import Settings
from opsieve.model import Case
from opsieve.oracle import Verdict, judge
from opsieve.strategies.lists import Selection

from ..mutants.registry import MUTANTS
from .release import Release
from .symptoms import Outcome, Symptom, observe, outcome_of

CASES = {"valid": 400, "invalid": 100, "chain": 100, "gradient": 100}  # on which the pairs are chosen


class Probe(NamedTuple):
    case: Case
    verdict: Verdict
    control: "Probe | None" = None  # of an invalid case: a valid one like it

    @property
    def ops(self) -> list[str]:
        return [operator.name for operator in self.case.graph.operators]

    @property
    def suite(self) -> str:
        if self.verdict.status != "valid":
            return "invalid"
        return "gradient" if self.case.output_gradients is not None else "chain" if len(self.ops) > 1 else "valid"

    def symptom(self, release: Release) -> Symptom | None:
        return observe(release.backend(), self.case, self.verdict)


def outcomes(release: Release, probes: Sequence[Probe]) -> list[Outcome]:
    """One backend runs them in order, so a case may leave state for the next."""
    backend = release.backend()
    controls = {id(probe.control.case): probe.control for probe in probes if probe.control}
    of_controls = {key: outcome_of(release.backend(), each.case, each.verdict) for key, each in controls.items()}
    return [
        outcome_of(backend, case, verdict, of_controls[id(control.case)] if control else "passed")
        for case, verdict, control in probes
    ]


@cache
def witness(name: str) -> Probe:
    return Probe(MUTANTS[name].witness, judge(MUTANTS[name].witness))


@lru_cache(maxsize=20_000)
def _fixed(cases: CaseList, number: int) -> Probe | None:
    if not (draft := cases.case(number)):
        return None
    return Probe(draft.case, draft.verdict, draft.twin and Probe(draft.twin.case, draft.twin.verdict))


def aimed_at(name: str) -> list[Probe]:
    """A mutant's witness, and then fixed cases of the same suite and operator."""
    known, ops = witness(name), Settings().updated(ops=MUTANTS[name].ops).ops
    cases = CaseList(known.ops[-1], known.suite, Selection(ops))
    return [known, *filter(None, (_fixed(cases, number) for number in range(CASES[known.suite])))]


def fixed_suite(settings: Settings) -> list[Probe]:
    """The cases that a first run is to record. They come from the plan, so a baseline cannot lose one unseen."""
    info = BackendInfo("", "tflite", "", reinvokes=True, gradients=True, checks_models=True, profile=None)
    stretches = Plan(settings, info, Baseline(), lambda _op, _suite: True).further(seed=0)
    probes = (_fixed(cases, n) for cases, numbers in stretches if cases.origin == "fixed" for n in numbers)
    return list(filter(None, probes))
