"""Trying bugs in other address layouts, since whether a stray access is fatal depends on where things lie in memory.

All workers of a backend share one layout, and the next run has another. An entry must hold in that one too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ...strategies.draft import Draft
from ...strategies.suites import unit_drafts
from ..attribution.bug import Bug, Example, Site
from ..attribution.ledger import Ledger
from ..judging import Judged, Runner, Trial
from ..results import KINDS, Finding
from .experiments import Experiments
from .mapping import INVALID_CASES

LAYOUTS = 6


class Seen(NamedTuple):
    """Of one bug, in one layout."""

    example_passed: bool
    pin_failed: bool
    signal: bool  # a case was killed by one, though none had been before


def may_depend_on_layout(bug: Bug) -> bool:
    """A signal shows a stray access, and a missing check invites one."""
    return bug.mapped and (bool(bug.signals) or bug.suite == "invalid")


def try_bugs(run: Runner, bugs: Iterable[tuple[Bug, Example]]) -> Iterator[Seen]:
    experiments, invalid_suite = Experiments(run, Ledger()), cache(_invalid_suite)
    for bug, example in bugs:
        trials: list[Trial] = [Judged.of(example.case)]
        if not bug.signals:
            trials += [draft for draft, site in invalid_suite(bug.op) if bug.is_carried_by(site)]
        results = run(trials, fresh=True)
        pairs = [] if bug.signals else list(zip(trials, results, strict=True))
        confirmed = (experiments.confirm(trial, result) for trial, result in pairs if result.by_signal)
        yield Seen(
            example_passed=not results[0].kind,
            pin_failed=any(bug.has_broken_pin(trial.case, result) for trial, result in pairs),
            signal=any(each and each[0].by_signal for each in confirmed),
        )


def _invalid_suite(op: str) -> list[tuple[Draft, Site]]:
    return [(draft, Site.of_draft(draft)) for draft in unit_drafts("invalid", op, (), 0, 0, INVALID_CASES)]


def amended(finding: Finding, seen: Seen) -> Finding:
    if seen.signal:
        kinds = tuple(kind for kind in KINDS if kind in finding.kinds or kind == "crash")
        finding = replace(finding, kinds=kinds, any_symptom=True)
    return replace(finding, intermittent=finding.intermittent or seen.example_passed)
