"""A case that failed in the run and passes alone: which earlier case in its worker is to blame?"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..execute.assessment import Result, Trial
from ..execute.outcome import Grade, Outcome
from ..execute.rows import BATCH, Address, Given, Row, Traits
from ..gate.entries import ANY, Entry
from ..gate.trigger import UNREPEATABLE
from .bug import Bug, Counterexample
from .experiments import Experiments


def earlier_cause(row: Row, carried_by: Callable[[Traits], list[Entry]], experiments: Experiments) -> Bug | str:
    """A bug of its own; or else the name of an earlier case that shows a stray access."""
    if isinstance(row.source, Given) and row.outcome.signal:  # most stored cases are there because they show a bug
        return "another stored case"
    trial, harmful, clean = row.source.load(), list[Address](), list[tuple[Address, Trial]]()
    for address in _earlier_cases(row):
        own = address.load()
        if any(_may_harm(entry, row.outcome) for entry in carried_by(Traits.of(own))):
            harmful.append(address)
        else:
            clean.append((address, own))
    if found := _shortest_run([own for _, own in clean], trial, row.outcome, experiments):
        count, result = found
        cause = f"only after {source_name(clean[-count][0])} has run in the same process"
    elif harmful:
        return source_name(harmful[-1])
    else:
        result, cause = Result(row.outcome, "it failed once in the run"), "but never alone"
    op, suite = (f"{ANY}+{ANY}", "chain") if "+" in row.traits.op else (row.traits.op, "valid")
    entry = Entry(op, suite, UNREPEATABLE, (row.outcome.kind,), intermittent=True)
    return Bug(entry, Counterexample(trial, replace(result, summary=f"{result.summary}, {cause}")))


def source_name(source: Address | Given) -> str:
    return source.name or "a case that Hypothesis drew"


def _earlier_cases(row: Row) -> list[Address]:
    if not isinstance(row.source, Address) or row.source.cases.origin in ("sweep", "max-error"):
        return []
    cases, number, _ = row.source
    return [Address(cases, earlier) for earlier in range(number // BATCH * BATCH, number)]


def _may_harm(entry: Entry, outcome: Outcome) -> bool:
    """After any wrong answer, a signal is no surprise."""
    return entry.may_corrupt or (bool(outcome.signal) and entry.grades != {Grade.REFUSED})


def _shortest_run(
    earlier: Sequence[Trial], trial: Trial, like: Outcome, experiments: Experiments
) -> tuple[int, Result] | None:
    """If `trial` fails again after the `earlier` cases: how many of the last ones that takes, and how it fails."""

    def after(count: int) -> Result | None:
        result = experiments.run_all([*earlier[len(earlier) - count :], trial], layout=0)[-1]
        return result if result.grade == like.grade else None

    too_few, enough = 0, len(earlier)
    if not (earlier and (result := after(enough))):
        return None
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough, result = (too_few, middle, again) if (again := after(middle)) else (middle, enough, result)
    return enough, result
