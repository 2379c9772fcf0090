"""How a pair's second fault differs from its first, whatever the later run says."""

from collections.abc import Sequence
from functools import cache
from typing import Literal, TypeAlias

from opsieve.conformance.results import Finding

from ..mutants.faults import MUTANTS
from .pairs import Pair
from .probes import Probe, of_every_suite, witness
from .release import Release
from .symptoms import Symptom

Category: TypeAlias = Literal["another symptom", "outside the trigger", "replaces", "inside"]


def categorize(pair: Pair, accepted: Sequence[Finding]) -> Category:
    """The first category that applies."""
    if pair.change == "worsen":
        second, known = pair.later, witness(pair.first)
    else:
        second, known = Release((pair.second,)), witness(pair.second)
    # Where the second fault fails alone, and the later release fails in the same way.
    shown = [
        (probe, symptom)
        for probe in (known, *of_every_suite(MUTANTS[pair.first].ops))
        if (symptom := probe.symptom(second)) and symptom == probe.symptom(pair.later)
    ]
    before = {*_symptoms(pair.first), known.symptom(Release((pair.first,)))}
    if any(symptom not in before for _, symptom in shown):
        return "another symptom"
    # A chain has none of its operators' features, so only cases of the witness's own sort are held to the triggers.
    alike = [probe for probe, _ in shown if (probe.suite, len(probe.ops) > 1) == (known.suite, len(known.ops) > 1)]
    if any(not any(carries(probe, finding) for finding in accepted) for probe in alike):
        return "outside the trigger"
    return "replaces" if pair.change == "swap" else "inside"


def carries(probe: Probe, finding: Finding) -> bool:
    """In the invalid suite, a trigger names the rule that is broken."""
    features = {*probe.verdict.features, probe.verdict.rule}
    return (
        probe.suite == finding.suite
        and set(finding.op.split("+")) <= set(probe.ops)
        and all(features.intersection(term.split("|")) for term in finding.trigger)
    )


@cache
def _symptoms(name: str) -> set[Symptom | None]:
    return {probe.symptom(Release((name,))) for probe in (witness(name), *of_every_suite(MUTANTS[name].ops))}
