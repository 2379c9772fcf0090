"""One first fault: check and accept it, and then check each later release, and the same one again."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from opsieve.conformance.results import FATAL, Finding
from opsieve.strategies.registry import RECIPES

from ..mutants.registry import MUTANTS
from .pairs import Exclusion, Pair, pair_up
from .probes import Probe, fixed_suite, outcomes, witness
from .project import Project, Run
from .release import Release
from .symptoms import is_worse

MAX_CASES = 1000


class Checked(NamedTuple):
    pair: Pair
    worse_cases: int  # of the fixed suite, by the benchmark's own count
    worse_witnesses: int
    run: Run


@dataclass
class Trial:
    name: str
    accepted: Run
    left_out: list[Exclusion] = field(default_factory=list)
    checked: list[Checked] = field(default_factory=list)
    unchanged: Run | None = None


class WorseCounter:
    """Counts the cases that are worse than in the accepted release, without the gate."""

    def __init__(self, probes: Sequence[Probe], accepted: Release, findings: Sequence[Finding]) -> None:
        self._probes, self._accepted = probes, outcomes(accepted, probes)
        both = [finding for finding in findings if {kind in FATAL for kind in _harms(finding)} == {True, False}]
        self._may_move = [any(_may_have(probe, finding) for finding in both) for probe in probes]

    def count_worse(self, later: Release) -> int:
        rows = zip(self._accepted, outcomes(later, self._probes), self._may_move, strict=True)
        return sum(is_worse(was, now, recorded_with_both=both) for was, now, both in rows)


def _harms(finding: Finding) -> set[str]:
    return set(finding.kinds) - {"refused", "unsupported"}


def _may_have(probe: Probe, finding: Finding) -> bool:
    """Whether the case may belong to the finding. A chain has none of its operators' features."""
    features = {*probe.verdict.features, probe.verdict.rule}
    has_trigger = all(features.intersection(term.split("|")) for term in finding.trigger)
    return has_trigger or (len(probe.ops) > 1 and finding.op in probe.ops)


def run_trial(name: str, say: Callable[[str], None]) -> Trial:
    try:
        with TemporaryDirectory(prefix="opsieve-gate-") as folder:
            return _run_trial(name, Path(folder), say)
    except Exception:  # the other trials go on
        trial = Trial(name, Run(None, problem=traceback.format_exc()))
        say(f"{name}: {trial.accepted}")
        return trial


def _run_trial(name: str, folder: Path, say: Callable[[str], None]) -> Trial:
    """To save time, only the suites of the faults' witnesses are run, and a very long default list is cut."""
    first, pairing = Release((name,)), pair_up(name)
    suites = [witness(fault).suite for fault in (name, *(pair.second for pair in pairing.pairs))]
    is_long = "valid" in suites and any(RECIPES[op].default_cases > MAX_CASES for op in MUTANTS[name].ops)
    project = Project(folder, MUTANTS[name].ops, suites=suites, cases=MAX_CASES if is_long else None)
    trial = Trial(name, project.accept(first), pairing.left_out)
    say(f"{name}: {trial.accepted}")
    suite = WorseCounter(fixed_suite(project.settings), first, trial.accepted.new)
    for pair in pairing.pairs:
        witnesses = WorseCounter([witness(pair.first), witness(pair.second)], first, trial.accepted.new)
        each = Checked(
            pair, suite.count_worse(pair.later), witnesses.count_worse(pair.later), project.check(pair.later)
        )
        trial.checked.append(each)
        is_missed = each.worse_cases and not each.run.is_red
        say(f"{pair}: {each.worse_cases:,} worse; the gate{' MISSED it' if is_missed else ''}: {each.run}")
    trial.unchanged = project.check(first)
    say(f"{name}, unchanged: {'green' if trial.unchanged.exit_code == 0 else f'RED, {trial.unchanged}'}")
    return trial
